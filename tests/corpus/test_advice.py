"""The options that a message advises, parsed as a shell would parse them, give the expected result."""

import json
import re
import shlex

import pandas as pd
import pytest

from autofs.corpus import ReadOptions, limits, make_folds, read_corpus, split_train_test, stream_rows
from autofs.errors import InputError

_OPTION = r"""--[a-z-]+ (?:none|(?:'[^']*'|"'")+)"""


def parse_advice(message):
    """Return the ReadOptions keywords of each run of options in `message`."""
    choices = []
    for command_line in re.findall(rf"{_OPTION}(?: {_OPTION})*", message):
        arguments = shlex.split(command_line)
        keywords = {}
        for option, value in zip(arguments[::2], arguments[1::2], strict=True):
            name = option.removeprefix("--").replace("-", "_")
            keywords[name] = (*keywords.get(name, ()), value) if name == "text" else value
        choices.append(keywords)
    return choices


def get_note(corpus, option):
    (note,) = (note for note in corpus.notes if option in note)
    return note


def parse_alternative(corpus, option):
    """Return the value that a note offers for `option`."""
    return re.search(rf"{option} could also choose '([^']*)'", get_note(corpus, option))[1]


def get_error_message(function, *arguments, **keywords):
    with pytest.raises(InputError) as error:
        function(*arguments, **keywords)
    return str(error.value)


@pytest.fixture
def read_texts(save_file, to_csv):
    def read_stream(table, text_columns=("text",), **options):
        _, rows = stream_rows(save_file(to_csv(table)), ReadOptions(**options), text_columns)
        return [text for _, text in rows]

    return read_stream


@pytest.mark.parametrize("name", ["Queue", "Who's $HOME, really?", "A very long survey question " * 3, "a\\b", "a\nb"])
def test_ambiguous_label_advice(read, rows, get_pairs, name):
    table = [("text", name, "Priority"), *((*row, "ab"[index % 2]) for index, row in enumerate(rows))]
    (advice,) = parse_advice(get_error_message(read, table))
    assert get_pairs(read(table, **advice)) == rows


def test_sparse_label_advice(read, rows, get_pairs):
    tags = ["old", "new", *[""] * 7] * 4
    table = [("Narrative", "Product", "Tags"), *((*row, tag) for row, tag in zip(rows, tags, strict=True))]
    dense, sparse = parse_advice(get_error_message(read, table))
    assert get_pairs(read(table, **dense)) == rows
    assert read(table, **sparse).class_counts == {"new": 4, "old": 4}


def test_sparse_text_advice(read, rows, get_pairs):
    table = [
        ("Wording", "label", "comment"),
        *((*row, f"see {index}" if index < 9 else "") for index, row in enumerate(rows)),
    ]
    dense, sparse = parse_advice(get_error_message(read, table))
    assert get_pairs(read(table, **dense)) == rows
    assert len(read(table, **sparse)) == 9


def test_ambiguous_text_advice(read, rows, get_pairs):
    table = [("premise", "hypothesis", "label"), *((text, text.upper(), label) for text, label in rows)]
    first, both = parse_advice(get_error_message(read, table))
    assert get_pairs(read(table, **first)) == rows
    assert read(table, **both).texts == [f"{text}\n{text.upper()}" for text, _ in rows]


@pytest.mark.parametrize("template", ["{}", "[{}]"])
@pytest.mark.parametrize("separator", ["|", "; ", " "])
def test_label_separator_advice(read, separator, template):
    labels = [("a",), ("b",), ("c",), ("a", "b"), ("a", "c"), ("b", "c")] * 2
    table = [("text", "label"), *(("some words", template.format(separator.join(names))) for names in labels)]
    split, whole = parse_advice(get_error_message(read, table))
    assert read(table, **split).labels == labels
    assert read(table, **whole).labels == [(cell,) for _, cell in table[1:]]


def test_leak_advice(read, rows, get_pairs):
    table = [
        ("subject", "body", "label"),
        *((f"[{label}] {index}", text, label) for index, (text, label) in enumerate(rows)),
    ]
    (note,) = (note for note in read(table).notes if "leak" in note)
    assert "'subject'" in note
    assert "'billing'" in note
    assert get_pairs(read(table, **parse_advice(note)[0])) == rows


@pytest.mark.parametrize(
    ("header", "text_columns", "expected_indices"),
    [
        (("Subject line", "body"), ("subject", "body"), (0, 1)),
        (("Re", "body"), ("subject", "body"), (0, 1)),
        (("body",), ("subject", "body"), (0,)),
        (("subject",), ("subject", "body"), (0,)),
        (("subject", "id"), ("body",), (0,)),
    ],
)
def test_missing_trained_column_advice(read_texts, rows, header, text_columns, expected_indices):
    table = [header, *((text[:20].strip(), text)[: len(header)] for text, _ in rows)]
    if "id" in header:
        table[1:] = [(text, index) for index, (text, _) in enumerate(rows)]
    (advice,) = parse_advice(get_error_message(read_texts, table, text_columns))
    expected = ["\n".join(row[index] for index in expected_indices) for row in table[1:]]
    assert read_texts(table, text_columns, **advice) == expected


def test_missing_column_of_test_file_advises_no_shared_option(read, rows):
    data_rows = [(text[:20], text * 2, label) for text, label in rows]
    train = read([("subject", "body", "label"), *data_rows])
    message = get_error_message(read, [("Re", "body", "label"), *data_rows], like=train)
    assert "rename" in message
    assert "--text" not in message


def test_ambiguous_header_advice(read_texts, rows):
    texts = ["Customer feedback", *(text for text, _ in rows)]
    table = [[text] for text in texts]
    assert re.search("--header.*--no-header", get_error_message(read_texts, table))
    assert read_texts(table, header=True) == texts[1:]
    assert read_texts(table, header=False) == texts


def test_separator_advice(read, rows, get_pairs):
    content = "".join(f"{label} => word{index}\n" for index, (_, label) in enumerate(rows))
    assert "--separator" in get_error_message(read, content)
    assert get_pairs(read(content, separator="=>")) == [
        (f"word{index}", label) for index, (_, label) in enumerate(rows)
    ]


@pytest.mark.parametrize("invalid_label", ["constant", "id {}"])
def test_invalid_label_column_advice(read, rows, get_pairs, invalid_label):
    table = [("text", "Queue", "label"), *((*row, invalid_label.format(index)) for index, row in enumerate(rows))]
    assert "--label" in get_error_message(read, table)
    assert get_pairs(read(table, label="Queue")) == rows


def test_numeric_column_is_a_feature_unless_named_as_text(read):
    table = [("code", "label"), *((1000 + index, "ab"[index % 2]) for index in range(10))]
    assert read(table).feature_names == ["code"]
    assert read(table, text="code").texts[:2] == ["1000", "1001"]


def test_unknown_column_advice(read, rows, get_pairs):
    message = get_error_message(read, rows, label="topic")
    position = re.search(r"--label: .* A position from 1 to (\d+)", message)[1]
    assert get_pairs(read(rows, label=position)) == rows


def test_unread_text_column_advice(read, rows):
    table = [("text", "Reply", "label"), *((text, text.upper(), label) for text, label in rows)]
    column = re.match("Text in '(.*)' is not read", get_note(read(table), "--text"))[1]
    assert read(table, text=column).texts == [text.upper() for text, _ in rows]


def test_no_remaining_text_column_advice(read, rows, get_pairs):
    table = [("message", "label"), *rows]
    options = {"label": "label", "group": "message"}
    assert "Name one with --text" in get_error_message(read, table, **options)
    assert get_pairs(read(table, text="message", **options)) == rows


def test_alternative_label_advice(read, rows):
    table = [("text", "label", "category"), *((*row, "ab"[index % 2]) for index, row in enumerate(rows))]
    assert read(table, label=parse_alternative(read(table), "--label")).classes == ("a", "b")


def test_no_label_column_advice(read, rows):
    table = [("text", "id", "user_id"), *((text, index // 2, index // 3) for index, (text, _) in enumerate(rows))]
    assert "name one with --label" in get_error_message(read, table)
    assert len(read(table, label="id").classes) == len(rows) // 2


def test_class_limit_advice(read, rows, get_pairs, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLASSES", 5)
    table = [("text", "Queue", "label"), *((*row, f"c{index // 3}") for index, row in enumerate(rows))]
    assert re.search("the limit is 5.*--label", get_error_message(read, table))
    assert get_pairs(read(table, label="Queue")) == rows


def test_same_text_and_label_column_advice(read, rows, get_pairs):
    table = [("message", "topic"), *rows]
    assert "both --text and --label" in get_error_message(read, table, text="topic", label="topic")
    assert get_pairs(read(table, text="message", label="topic")) == rows


def test_no_usable_row_advice(read, rows, get_pairs):
    table = [("message", "topic", "unused"), *((*row, "") for row in rows)]
    assert "Check --text and --label" in get_error_message(read, table, text="message", label="unused")
    assert get_pairs(read(table, text="message", label="topic")) == rows


def test_indicator_columns_advice(read, rows):
    table = [
        ("text", "ham", "spam"),
        *((text, int(index >= 9), int(index < 9)) for index, (text, _) in enumerate(rows)),
    ]
    assert "is a class" in get_note(read(table), "--label")
    assert read(table, label="spam").class_counts == {"0": 27, "1": 9}


def test_non_indicator_columns_advice(read, rows, get_pairs):
    table = [("text", "topic", "urgent"), *((*row, index % 2) for index, row in enumerate(rows))]
    assert "Name a single label column" in get_error_message(read, table, label="topic,urgent")
    assert get_pairs(read(table, label="topic")) == rows


def test_split_labels_advice(read):
    cells = ["a", "b", "c", "a#b", "a#c", "b#c"] * 2
    table = [("text", "label"), *(("some words", cell) for cell in cells)]
    (advice,) = parse_advice(get_note(read(table), "--label-separator"))
    assert read(table, **advice).labels == [(cell,) for cell in cells]


def test_label_case_advice(read):
    table = [("text", "label"), *(("some words", label) for label in ["us", "US", "uk"] * 3)]
    assert "keeps them apart" in get_note(read(table), "--keep-label-case")
    assert read(table, keep_label_case=True).classes == ("US", "uk", "us")


def test_undetected_header_advice(read, rows, get_pairs):
    table = [("What did the customer write to us about?", "billing"), *rows]
    assert "Found no header" in get_note(read(table), "--header")
    assert get_pairs(read(table, header=True)) == rows


def test_inferred_header_advice(read, rows, get_pairs):
    table = [("Thanks", "praise"), *rows]
    assert "as column names" in get_note(read(table), "--no-header")
    assert get_pairs(read(table, header=False)) == table


def test_unknown_encoding_advice(read, rows, to_csv, get_pairs):
    encodings = re.search(r"--encoding (\S+) or (\S+)\.$", get_error_message(read, rows, encoding="ansi-ish")).groups()
    for encoding in encodings:
        assert get_pairs(read(to_csv(rows).encode(encoding), encoding=encoding)) == rows


def test_alternative_sheet_advice(tmp_path, rows, get_pairs):
    path = tmp_path / "data.xlsx"
    with pd.ExcelWriter(path) as writer:
        pd.DataFrame(rows, columns=["text", "label"]).to_excel(writer, sheet_name="Data", index=False)
        pd.DataFrame(rows[2:4]).to_excel(writer, sheet_name="Notes", index=False, header=False)
    sheet = parse_alternative(read_corpus(path), "--sheet")
    assert get_pairs(read_corpus(path, ReadOptions(sheet=sheet, header=False))) == rows[2:4]


def test_alternative_split_advice(save_file, to_csv, tmp_path, rows, get_pairs):
    save_file(to_csv([("text", "label"), *rows[:27]]), "train-00000-of-00001.csv")
    save_file(to_csv([("text", "label"), *rows[27:]]), "test-00000-of-00001.csv")
    corpus = read_corpus(tmp_path)
    split = re.search("not '(.*)'", get_note(corpus, "--sheet chooses"))[1]
    assert get_pairs(read_corpus(tmp_path, ReadOptions(sheet=split))) == rows[27:]
    assert "same directory" in get_note(read_corpus(tmp_path, ReadOptions(sheet="train")), "--test")
    assert get_pairs(read_corpus(tmp_path, like=corpus)) == rows[27:]


def test_alternative_label_studio_column_advice(read, rows):
    records = [
        {"text": text, "source": "xy"[index % 2], "id": index, "topic": label, "annotator": 1, "annotation_id": index}
        for index, (text, label) in enumerate(rows)
    ]
    content = json.dumps(records)
    label = parse_alternative(read(content, "export.json"), "--label")
    assert read(content, "export.json", label=label).classes == ("x", "y")


def make_dated_table(dates):
    return [("text", "label", "date"), *(("some words", "ab"[index % 2], date) for index, date in enumerate(dates))]


@pytest.mark.parametrize(
    "template",
    [
        "{}/{}/2020",
        "{}.{}.2020",
        "{}-{}-20",
        "{}/{}/2020 14:30",
        "{}/{}/20 2:30:15 PM",
        "{}/{}/2020 14:30:15.25 +01:00",
    ],
)
def test_ambiguous_date_advice(read, template):
    table = make_dated_table(template.format(*pair) for pair in [("01", "02"), ("02", "01"), ("03", "03")])
    day_first, month_first = parse_advice(get_error_message(read, table, order_by="date"))
    assert read(table, order_by="date", **day_first).order.tolist() == [1, 0, 2]
    assert read(table, order_by="date", **month_first).order.tolist() == [0, 1, 2]


@pytest.mark.parametrize("invalid_format", ["%Q", "%Y-%m-%d"])
def test_invalid_date_format_advice(read, invalid_format):
    table = make_dated_table(["01/02/2020", "02/01/2020"])
    assert "--date-format" in get_error_message(read, table, order_by="date", date_format=invalid_format)
    assert read(table, order_by="date", date_format="%d/%m/%Y").order.tolist() == [1, 0]


def test_unrecognized_date_advice(read):
    table = make_dated_table(["day 9 of 2020", "day 200 of 2019"])
    assert re.search("--order-by needs.*--date-format", get_error_message(read, table, order_by="date"))
    assert read(table, order_by="date", date_format="day %j of %Y").order.tolist() == [1, 0]


@pytest.mark.parametrize(("keyword", "option"), [("group", "--group"), ("order_by", "--order-by")])
def test_constant_split_column_advice(read, keyword, option):
    table = [("text", "label", "year", "day"), *((f"text {day}", "ab"[day % 2], 2020, day) for day in range(20))]
    assert option in get_error_message(split_train_test, read(table, **{keyword: "year"}), 0.2, seed=0)
    for options in ({keyword: "day"}, {}):
        _, test_indices = split_train_test(read(table, **options), 0.2, seed=0)
        assert len(test_indices) == 4


def test_split_size_advice(read):
    corpus = read([("text", "label"), *((f"text {index}", "ab"[index % 2]) for index in range(20))])
    assert "--test-size is a fraction" in get_error_message(split_train_test, corpus, 20, seed=0)
    assert len(split_train_test(corpus, 0.2, seed=0)[1]) == 4
    assert "--folds must be at least 1" in get_error_message(make_folds, corpus, 0, seed=0)
    assert len(make_folds(corpus, 1, seed=0)) == 1
