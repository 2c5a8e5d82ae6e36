"""Exports of Label Studio, Prodigy, doccano, spaCy and Rasa. All records are model-written."""

import io
import json
import zipfile
import zlib

import pandas as pd
import pytest

from autofs.corpus import ReadOptions, read_corpus, stream_rows
from autofs.corpus.formats.annotations.voting import resolve_votes
from autofs.corpus.table import get_record
from autofs.errors import InputError

TEXTS = [f"message number {index} about an order" for index in range(12)]
LABELS = ["billing", "login"] * 6
EXPECTED = list(zip(TEXTS, LABELS, strict=True))


def dump_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def make_annotation(*labels, control="topic", **fields):
    result = {"from_name": control, "to_name": "text", "type": "choices", "value": {"choices": list(labels)}}
    return {"result": [result] if labels else [], "was_cancelled": False, **fields}


def make_task(text, *annotations, **fields):
    return {"id": 1, "data": {"text": text}, "annotations": list(annotations), **fields}


def make_flat_record(task_id, text, value, **fields):
    return {"text": text, **fields, "id": task_id, "topic": value, "annotator": 1, "annotation_id": 9, "lead_time": 2.5}


def dump_flat_export(records, suffix):
    if suffix == "json":
        return json.dumps(records)
    frame = pd.DataFrame(records).map(lambda value: json.dumps(value) if isinstance(value, dict | list) else value)
    return frame.sort_index(axis=1).to_csv(index=False, sep="\t" if suffix == "tsv" else ",")


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        (["a", "a", "b"], "a"),
        (["a", "b"], None),
        (["a", "a", "b", "c"], "a"),
        (["ab", "a", "ac"], "a"),
        (["ab", "a"], None),
        (["ab", "cd", "e"], None),
        (["ab", "", ""], ""),
    ],
)
def test_resolve_votes_returns_majority(votes, expected):
    assert resolve_votes(list(map(frozenset, votes))) == (None if expected is None else frozenset(expected))


def test_label_studio_uses_only_valid_annotations(read, get_pairs):
    billing = make_annotation("billing")
    login = make_annotation("login")
    cancelled = make_annotation("login", was_cancelled=True)
    tasks = [
        make_task("prediction only", predictions=[login]),
        make_task("majority", login, billing, billing, predictions=[login, login]),
        make_task("one valid", cancelled, cancelled, billing),
        make_task("single", login, drafts=[billing]),
        make_task("tie", login, billing),
        make_task("cancelled", cancelled),
        make_task("rejected", make_annotation("login", reviews=[{"accepted": False}])),
        make_task("empty", make_annotation()),
    ]
    corpus = read(json.dumps(tasks), "export.json")
    assert get_pairs(corpus) == [("majority", "billing"), ("one valid", "billing"), ("single", "login")]
    assert corpus.skipped == {"not annotated": 1, "tied annotations": 1, "cancelled": 1, "rejected": 1, "no label": 1}


def test_label_studio_keeps_empty_multilabel_annotation(read):
    votes = [("a", "b"), ("a",), ("b",), ()]
    tasks = [make_task(text, make_annotation(*labels)) for text, labels in zip(TEXTS, votes, strict=False)]
    assert read(json.dumps(tasks), "export.json").labels == votes


@pytest.mark.parametrize("prefix", ["", "data."])
def test_label_studio_accepts_column_options(read, prefix):
    tasks = [make_task(text, make_annotation(label), file_upload="a.csv") for text, label in EXPECTED]
    for index, task in enumerate(tasks):
        task["data"] |= {"note": f"note {index}", "customer": index // 2, "topic": "xy"[index // 6]}
    corpus = read(json.dumps(tasks), "export.json", text=prefix + "note", group=prefix + "customer")
    assert (corpus.texts[3], corpus.groups[3], corpus.labels[3]) == ("note 3", "1", ("login",))
    assert read(json.dumps(tasks), "export.json", label="data.topic").classes == ("x", "y")


@pytest.mark.parametrize("flat", [False, True])
def test_label_studio_advice_selects_control(save_file, retry_with_advice, get_pairs, flat):
    tasks = []
    for index, (text, label) in enumerate(EXPECTED):
        mood = ["calm", "angry"][index // 6]
        result = make_annotation(label)["result"] + make_annotation(mood, control="sentiment")["result"]
        flat_record = {"text": text, "id": index, "topic": label, "sentiment": mood, "annotator": 1, "annotation_id": 1}
        tasks.append(flat_record if flat else make_task(text, {"result": result}))
    assert get_pairs(retry_with_advice(save_file(json.dumps(tasks), "export.json"))) == EXPECTED


def test_label_studio_rejects_export_without_text_labels(read):
    span = {"result": [{"from_name": "entity", "value": {"start": 0, "end": 1, "labels": ["PER"]}}]}
    tasks = [make_task(text, span, predictions=[make_annotation(label)]) for text, label in EXPECTED]
    with pytest.raises(InputError, match="no Label Studio annotation that classifies"):
        read(json.dumps(tasks), "export.json")


@pytest.mark.parametrize("suffix", ["json", "csv", "tsv"])
def test_label_studio_flat_export_resolves_annotators(read, get_pairs, suffix):
    records = [make_flat_record(index, *pair, label="xy"[index // 6]) for index, pair in enumerate(EXPECTED)]
    records += [records[0], records[0] | {"topic": "login"}, records[1] | {"topic": "billing"}]
    records.append(make_flat_record(20, "both topics", {"choices": ["login", "billing"]}, label="x"))
    records.append({"text": "untouched", "id": 21, "annotator": "", "annotation_id": ""})
    corpus = read(dump_flat_export(records, suffix), f"export.{suffix}")
    assert get_pairs(corpus) == [EXPECTED[0], *EXPECTED[2:], ("both topics", "billing", "login")]
    assert corpus.skipped == {"tied annotations": 1, "not annotated": 1}


@pytest.mark.parametrize("column", ["predicted_label", "source"])
def test_label_studio_csv_ignores_categorical_data_column(read, get_pairs, column):
    records = [make_flat_record(index, *pair, **{column: "xy"[index // 6]}) for index, pair in enumerate(EXPECTED)]
    assert get_pairs(read(dump_flat_export(records, "csv"))) == EXPECTED


def test_label_studio_reads_taxonomy_paths(read):
    records = [make_flat_record(index, TEXTS[index], [{"taxonomy": [["help", LABELS[index]]]}]) for index in range(8)]
    assert read(dump_flat_export(records, "csv")).classes == ("help/billing", "help/login")


def test_prodigy_skips_rejected_and_ignored_answers(read, get_pairs):
    answers = [
        ("one", "billing", "accept"),
        ("one", "login", "reject"),
        ("two", "login", " Accept"),
        ("three", "login", "reject"),
        ("four", "login", "ignore"),
        ("five", "login", "accept"),
        ("five", "login", "reject"),
    ]
    records = [{"text": text, "label": label, "answer": answer} for text, label, answer in answers]
    corpus = read(dump_lines(records), "a.jsonl")
    assert get_pairs(corpus) == [("one", "billing"), ("two", "login")]
    assert corpus.skipped == {"rejected": 1, "ignored": 1, "tied annotations": 1}


def test_prodigy_rejects_unknown_answer(read):
    records = [{"text": "one", "label": "a", "answer": answer} for answer in ("accept", "maybe")]
    with pytest.raises(InputError, match=r"Record 2 .* 'maybe'"):
        read(dump_lines(records), "a.jsonl")


def test_prodigy_resolves_choices_across_sessions(read, get_pairs):
    options = [{"id": 0, "text": "billing"}, {"id": 1, "text": "login"}]
    answers = [("one", 0, "accept"), ("one", 0, "accept"), ("one", 1, "accept"), ("two", 1, "accept")]
    answers += [("two", 0, "reject"), ("two", 0, "ignore")]
    records = [
        {"text": text, "options": options, "accept": [choice], "answer": answer, "meta": {"user": text}}
        for text, choice, answer in answers
    ]
    corpus = read(dump_lines(records), "a.jsonl", group="meta.user")
    assert (get_pairs(corpus), corpus.groups) == ([("one", "billing"), ("two", "login")], ["one", "two"])


def test_prodigy_reads_single_label_as_binary_task(read):
    answers = ["accept", "reject", "ignore"] * 4
    records = [{"text": text, "label": "SPAM", "answer": answer} for text, answer in zip(TEXTS, answers, strict=True)]
    corpus = read(dump_lines(records), "a.jsonl")
    assert (corpus.class_counts, corpus.skipped) == ({"SPAM": 4, "not SPAM": 4}, {"ignored": 4})


DOCCANO_WRITERS = {
    "a.jsonl": lambda rows: dump_lines(
        {"id": index, "text": text, "label": labels, "Comments": []} for index, (text, labels) in enumerate(rows)
    ),
    "data.jsonl": lambda rows: dump_lines(
        {"id": index, "data": text, "label": labels} for index, (text, labels) in enumerate(rows)
    ),
    "a.csv": lambda rows: (
        "id,text,label,Comments\n"
        + "".join(f"{index},{text},{'#'.join(labels)},[]\n" for index, (text, labels) in enumerate(rows))
    ),
    "users.csv": lambda rows: (
        "id,text,label,user\n"
        + "".join(
            f"{index},{text},{label},{user}\n"
            for index, (text, labels) in enumerate(rows)
            for label in labels
            for user in (1, 2)
        )
    ),
    "users.jsonl": lambda rows: dump_lines(
        {"id": index, "text": text, "annotations": [{"label": label, "user": 1} for label in labels]}
        for index, (text, labels) in enumerate(rows)
    ),
}


@pytest.mark.parametrize("name", DOCCANO_WRITERS)
@pytest.mark.parametrize("labels", [[("a",), ("C#",)] * 2, [("a",), ("a", "b"), ("b",), ("b", "c")]])
def test_doccano_reads_each_layout(read, name, labels):
    corpus = read(DOCCANO_WRITERS[name](zip(TEXTS, labels, strict=False)), name)
    assert (corpus.texts, corpus.labels) == (TEXTS[:4], labels)


@pytest.mark.parametrize("archived", [False, True])
@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_doccano_merges_annotator_files(save_file, tmp_path, get_pairs, archived, suffix):
    votes = {"admin": ["a", "b", "a", ""], "kim": ["a", "", "b", ""], "lee": ["b", "", "", ""]}
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for user, labels in votes.items():
            content = DOCCANO_WRITERS[f"a.{suffix}"](zip(TEXTS, map(list, labels), strict=False))
            archive.writestr(f"{user}.{suffix}", content)
            save_file(content, f"export/{user}.{suffix}")
    corpus = read_corpus(save_file(data.getvalue(), "export.zip") if archived else tmp_path / "export")
    assert get_pairs(corpus) == [(TEXTS[0], "a"), (TEXTS[1], "b")]
    assert corpus.skipped == {"tied annotations": 1, "not annotated": 1}


SPACY_WRITERS = {
    "objects.jsonl": lambda rows: dump_lines({"text": text, "cats": cats} for text, cats in rows),
    "pairs.json": lambda rows: json.dumps([[text, {"cats": cats}] for text, cats in rows]),
    "v2.json": lambda rows: json.dumps(
        [
            {
                "id": 0,
                "paragraphs": [
                    {
                        "raw": text if index % 2 else None,
                        "sentences": [{"tokens": [{"orth": word} for word in text.split()]}],
                        "cats": [{"label": label, "value": value} for label, value in cats.items()],
                    }
                    for index, (text, cats) in enumerate(rows)
                ],
            }
        ]
    ),
}


@pytest.mark.parametrize("name", SPACY_WRITERS)
def test_spacy_reads_cats_and_skips_model_scores(save_file, get_pairs, name):
    rows = [(text, {"billing": float(label == "billing"), "login": label == "login"}) for text, label in EXPECTED]
    path = save_file(SPACY_WRITERS[name]([*rows, ("scored", {"billing": 0.9, "login": 0.1}), ("new", {})]), name)
    corpus = read_corpus(path)
    assert (get_pairs(corpus), corpus.skipped) == (EXPECTED, {"model scores": 1, "not annotated": 1})
    assert [text for _, text in stream_rows(path, prefer_text=corpus.text_columns)[1]] == [*TEXTS, "scored", "new"]


def test_spacy_reads_single_category_as_binary_task(read):
    rows = [(text, {"SPAM": index % 2}) for index, text in enumerate(TEXTS)]
    assert read(SPACY_WRITERS["objects.jsonl"](rows), "a.jsonl").class_counts == {"SPAM": 6, "not SPAM": 6}


def test_spacy_docbin_is_rejected_with_conversion_command(read):
    with pytest.raises(InputError, match=r"(?s)spaCy DocBin.*write_jsonl"):
        read(zlib.compress(b"\x80"), "train.spacy")


RASA_YAML = """\
version: "3.1"
nlu:
- intent: yes
  examples: |
    - fly to [Oslo](city) from [Rome]{"entity": "city", "role": "origin"}
    # a comment

    - order #5: a [laptop][{"entity": "a"}, {"entity": "b"}] [today]
- synonym: savings
  examples: |
    - piggy bank
- intent: faq/hours
  examples:
  - text: |
      when are you open
    metadata: {tone: calm}
"""


@pytest.mark.parametrize("name", ["nlu.yml", "stdin"])
def test_rasa_reads_intent_examples_without_entity_markup(read, get_pairs, name):
    corpus = read(RASA_YAML, name)
    assert get_pairs(corpus) == [
        ("fly to Oslo from Rome", "yes"),
        ("order #5: a laptop [today]", "yes"),
        ("when are you open", "faq/hours"),
    ]
    assert corpus.skipped == {"not an example": 1}


@pytest.mark.parametrize(("content", "message"), [("intents:\n- greet\n", "`nlu` key"), ("nlu:\n- a: b: c", "line 2")])
def test_rasa_rejects_other_yaml(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "domain.yml")


@pytest.mark.parametrize(
    "make_record",
    [
        lambda text: make_task(text, make_annotation("a", was_cancelled=True)),
        lambda text: make_flat_record(1, text, "a"),
        lambda text: {"text": text, "label": "a", "answer": "reject"},
        lambda text: {"id": 1, "text": text, "label": ["a"]},
    ],
)
def test_stream_rows_keeps_every_annotation_record(save_file, make_record):
    records = list(map(make_record, TEXTS))
    header, rows = stream_rows(save_file(json.dumps(records), "a.json"), ReadOptions(), ("text",))
    assert [(get_record(header, row), text) for row, text in rows] == list(zip(records, TEXTS, strict=True))


@pytest.mark.parametrize("column", ["label", "accept"])
def test_prodigy_table_skips_rejected_rows(read, get_pairs, column):
    def format_label(label):
        return label if column == "label" else str([label])

    rows = [(text, format_label(label), "accept") for text, label in EXPECTED]
    rows += [("my card was declined", format_label("login"), answer) for answer in ("reject", "ignore")]
    corpus = read([("text", column, "answer"), *rows])
    assert get_pairs(corpus) == EXPECTED
    assert corpus.skipped == {"rejected": 1}


def test_table_with_free_text_answers_is_not_prodigy(read, get_pairs):
    rows = [(text, label, "accept" if label == "login" else "see the manual") for text, label in EXPECTED]
    assert get_pairs(read([("text", "label", "answer"), *rows])) == EXPECTED
