import csv
import random

import pytest

from autofs.errors import InputError

HEADER = ("text", "label")


@pytest.mark.parametrize("delimiter", [",", "\t", ";", "|"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("step", [1, -1])
def test_reader_detects_separator_line_ending_and_header(
    read, rows, to_csv, get_pairs, delimiter, line_end, header, step
):
    rows[4] = ("two\nlines", "delivery")
    content = to_csv([row[::step] for row in [HEADER] * header + rows], delimiter=delimiter)
    assert get_pairs(read(content.replace("\n", line_end), "data")) == rows


@pytest.mark.parametrize(
    "dialect",
    [
        {"quoting": csv.QUOTE_ALL},
        {"quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"},
        {"quoting": csv.QUOTE_ALL, "quotechar": "'"},
        {"quotechar": "'"},
        {"quoting": csv.QUOTE_NONE, "quotechar": None, "delimiter": "\t"},
        {"lineterminator": ",,,\r\n"},
        {"lineterminator": "\r\r\n"},
    ],
)
def test_reader_detects_quoting(read, rows, to_csv, get_pairs, dialect):
    assert get_pairs(read(to_csv([HEADER, *rows], **dialect))) == rows


@pytest.mark.parametrize("template", ["{label},{text}", "{text},{label}", "{text}@{label}", "{label} ::: {text}"])
def test_reader_accepts_unquoted_lines(read, rows, get_pairs, template):
    lines = [template.format(text=text, label=label) for text, label in [HEADER, *rows]]
    assert get_pairs(read("\n".join(lines))) == rows


def test_reader_accepts_padded_separator(read, rows, get_pairs):
    quoted = [(text.replace('"', '""'), label) for text, label in rows]
    assert get_pairs(read("label, text\n" + "".join(f'{label}, "{text}"\n' for text, label in quoted))) == rows


def test_reader_accepts_label_then_space(read, rows):
    corpus = read("".join(f"{len(label)} {text}\n" for text, label in rows), "data.txt")
    assert corpus.texts == [text for text, _ in rows]
    assert corpus.classes == ("7", "8")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
def test_reader_detects_unicode_and_western_encodings(read, rows, to_csv, get_pairs, encoding):
    assert get_pairs(read(to_csv([HEADER, *rows]).encode(encoding))) == rows


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("посылка так и не пришла, где она сейчас", "cp1251"),
        ("荷物がまだ届いていません。確認してください", "cp932"),
        ("我的包裹还没有到，请帮我查一下", "gb18030"),
        ("택배가 아직 도착하지 않았습니다 확인해 주세요", "cp949"),
    ],
)
def test_reader_detects_legacy_encodings(read, to_csv, get_pairs, text, encoding):
    rows = [(f"{text} {index}", "ab"[index % 2]) for index in range(20)]
    assert get_pairs(read(to_csv([HEADER, *rows]).encode(encoding))) == rows


def test_reader_detects_encoding_of_single_row(read, rows, to_csv, get_pairs):
    rows = [(text.replace("ù", "u"), label) for text, label in rows]
    rows.append(("我的包裹还没有到，请帮我查一下它现在在哪里，谢谢你们的帮助", "delivery"))
    assert get_pairs(read(to_csv([HEADER, *rows]).encode("gb18030"))) == rows


@pytest.mark.parametrize(("text", "line"), [("我的名字是错的，请帮我改一下", 3), ("un été à côté du café", 400)])
def test_reader_refuses_invalid_utf8_byte(read, text, line):
    lines = [b"text,label", *(f"{text} {index},{'ab'[index % 2]}".encode() for index in range(500))]
    lines[line - 1] = b"caf\xe9 au lait,a"
    with pytest.raises(InputError, match=f"not all utf-8 text .byte 0xe9 in line {line}"):
        read(b"\n".join(lines))


def test_reader_refuses_wrong_or_unknown_encoding(read):
    with pytest.raises(InputError, match="--encoding"):
        read(b"text,label\ncaf\xe9,a\ntea,b\n", encoding="utf-8")
    with pytest.raises(InputError, match="no encoding 'rot13'"):
        read("text,label\n", encoding="rot13")


@pytest.mark.parametrize(
    "title",
    ["Tickets of 2024\n\n", "Reviews,\n,\n", "sep=,\n", "Exported,2024-05-01\nRows,36\n\n", "# a comment\n"],
)
@pytest.mark.parametrize("header", [HEADER, ("v1", "v2")])
def test_reader_skips_preamble(read, rows, to_csv, get_pairs, title, header):
    corpus = read(title + to_csv([header, *rows]))
    assert get_pairs(corpus) == rows
    assert corpus.text_columns == header[:1]
    assert any("above the table" in note for note in corpus.notes)


def test_labels_like_column_names_are_not_a_header(read, rows, get_pairs):
    rows = [(text, {"billing": "question", "account": "comment"}.get(label, "spam")) for text, label in rows]
    assert get_pairs(read(rows)) == rows


def test_header_option_overrides_detection(read, rows):
    assert len(read([("hi", "rare"), *rows], header=False)) == 37
    assert read([("What did they write to us about?", "What was it, then?"), *rows], header=True).label_column.endswith(
        "?"
    )


def test_reader_counts_skipped_rows(read, rows, get_pairs):
    corpus = read([HEADER, *rows[:9], (), ("", ""), (" ", "billing"), ("unlabelled",), HEADER, *rows[9:]])
    assert get_pairs(corpus) == rows
    assert corpus.skipped == {"no text": 1, "no label": 1, "repeated header": 1}


@pytest.mark.parametrize("separator", ["\t", ","])
@pytest.mark.parametrize("rows_before", [0, 1200])
def test_stray_quotes_do_not_merge_rows(read, get_pairs, separator, rows_before):
    rows = [(f"plain text {index}", "ab"[index % 2]) for index in range(rows_before + 30)]
    for index, text in {
        -25: '"opens here',
        -15: 'closes here"',
        -10: '"Hi" she said',
        -3: '"never closed',
    }.items():
        rows[index] = (text, "a")
    assert get_pairs(read("".join(f"{label}{separator}{text}\n" for text, label in rows), "data")) == rows


def test_reader_recovers_unescaped_quotes(read, rows, to_csv, get_pairs):
    corpus = read(to_csv([HEADER, *rows]) + '"he said "no", and left",account\n')
    assert get_pairs(corpus)[:-1] == rows
    assert get_pairs(corpus)[-1] == ('he said "no", and left', "account")


def test_reader_refuses_truncated_quoted_text(read, rows, to_csv):
    content = to_csv([HEADER, *[(f"{text}\nregards,\nme", label) for text, label in rows]])
    with pytest.raises(InputError, match="line 107"):
        read(content[:-15])


def test_reader_rejoins_split_text(read, rows, to_csv):
    content = to_csv([("v1", "v2", "", ""), *[(label, text, "", "") for text, label in rows]])
    corpus = read(content + "billing,one, two, three\n")
    assert corpus.texts[-1] == "one, two, three"
    assert any("Rejoined 1 text" in note for note in corpus.notes)


def test_overflow_cell_is_not_a_label(read, rows, get_pairs):
    assert get_pairs(read([HEADER, (*rows[0], "check this"), *rows[1:]])) == rows


def test_reader_accepts_long_text(read, rows):
    assert len(read([HEADER, ("word, " * 300_000 + "end", "billing"), *rows]).texts[0]) == 1_800_003


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("text,label\n", "no rows"),
        ("text\nhello there\ngood day\n", "only one column"),
        ("<!DOCTYPE html><html>", "HTML"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (bytes(range(128)) * 9, "not text"),
    ],
    ids=range(6),
)
def test_reader_refuses_non_corpus_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_repeated_header_with_byte_order_mark_is_skipped(read, rows, to_csv, get_pairs, quoting):
    part = "\ufeff" + to_csv([HEADER, *rows], quoting=quoting)
    corpus = read(part * 2)
    assert (get_pairs(corpus), corpus.skipped) == (rows * 2, {"repeated header": 1})


@pytest.mark.parametrize("seed", range(40))
def test_valid_rfc_4180_round_trips(read, to_csv, get_pairs, seed):
    rng = random.Random(seed)
    fragments = ["word", "'", '"', ",", ", ", ";", "|", "\t", "\\", "@", "\n", "\n1,", ",2\n", ' "quoted"']
    fragments = rng.sample(fragments, rng.randint(1, 4))
    quote = rng.choice(["", "'"])
    texts = [f"{quote}text {''.join(rng.choices(fragments, k=rng.randint(0, 3)))} end{quote}" for _ in range(12)]
    expected = [(text, str(index % 2 + 1)) for index, text in enumerate(texts)]
    step = rng.choice([1, -1])
    assert get_pairs(read(to_csv([row[::step] for row in [HEADER, *expected]], lineterminator="\r\n"))) == expected


def test_sparse_last_column_of_headerless_file_is_not_text(read, rows, get_pairs):
    table = [(label, text, "checked" * (index == 5)) for index, (text, label) in enumerate(rows)]
    assert get_pairs(read(table)) == rows
