"""Any input gives a corpus or an InputError, and what a standard writer wrote is read back exactly."""

import contextlib
import json
import unicodedata

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from autofs.corpus import ReadOptions, describe_corpus, read_corpus, stream_rows
from autofs.errors import InputError

fuzz = settings(
    max_examples=120, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)

PREFIXES = [
    "",
    "text,label\n",
    "a\tb\tc\n",
    "__label__a ",
    "@relation r\n@attribute text string\n@attribute c {a}\n@data\n",
    '{"',
    "nlu:\n- intent: a\n  examples: ",
    "id,annotator,annotation_id,text,label\n",
    "id,text,label,user\n",
]
TOKENS = [
    *",;\t|\"'\\\n\n\n\r {}[]:?%@\0é01",
    '""',
    "text",
    "label",
    "some words",
    "a,b\n",
    "__label__",
    "['a']",
    "\\u",
]
token_sequences = st.builds(
    lambda start, tokens: start + "".join(tokens),
    st.sampled_from(PREFIXES),
    st.lists(st.sampled_from(TOKENS), max_size=40),
)
keys = st.sampled_from(["text", "label", "data", "columns", "patterns", "0", "1", ""])
documents = st.recursive(
    st.none() | st.booleans() | st.integers(0, 2) | st.sampled_from(["a", "b c", ""]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4),
    max_leaves=12,
)


def assert_reads_or_rejects(path):
    with contextlib.suppress(InputError):
        corpus = read_corpus(path)
        assert len(corpus.classes) > 1
        assert all(corpus.texts)
        assert corpus.encode_targets().sum(axis=1).tolist() == list(map(len, corpus.labels))
        assert corpus.multilabel or all(corpus.labels)
        json.dumps(describe_corpus(corpus))
    with contextlib.suppress(InputError):
        header, rows = stream_rows(path, ReadOptions(), ("text",))
        assert all(len(cells) == len(header) for cells, _ in rows)


@fuzz
@given(token_sequences, st.sampled_from(["a", "a.csv"]))
def test_readers_handle_arbitrary_text(save_file, content, name):
    assert_reads_or_rejects(save_file(content, name))


@fuzz
@given(
    st.sampled_from([b"", b"\x1f\x8b", b"PK\x03\x04", b"PAR1\x15", b"\xff\xfe", b"\xd0\xcf\x11\xe0"]),
    st.binary(max_size=60),
)
def test_readers_handle_arbitrary_bytes(save_file, start, content):
    assert_reads_or_rejects(save_file(start + content))


@fuzz
@given(st.lists(documents, min_size=1, max_size=3))
def test_readers_handle_arbitrary_json(save_file, values):
    assert_reads_or_rejects(save_file("\n".join(map(json.dumps, values)), "a.json"))


@fuzz
@given(st.lists(st.sampled_from([*"<>!-[]&#;/ ", "script", "p", "CDATA", "x"]), max_size=20))
def test_directory_reader_handles_malformed_html(save_file, tokens):
    save_file("plain", "pages/a/1.txt")
    path = save_file("start " + "".join(tokens), "pages/b/1.html")
    assert read_corpus(path.parent.parent).texts[1].startswith("start")


@fuzz
@given(
    st.lists(st.lists(st.sampled_from(TOKENS), max_size=8), min_size=2, max_size=8),
    st.sampled_from(",\t;"),
    st.sampled_from([1, -1]),
)
def test_delimited_reader_round_trips_standard_csv(read, to_csv, get_pairs, texts, delimiter, step):
    texts = [
        unicodedata.normalize("NFC", "".join(text)).replace("\r", "").replace("\0", "").strip() or "x" for text in texts
    ]
    rows = [(text, ["yes", "no"][n % 2]) for n, text in enumerate(texts)]
    content = to_csv([row[::step] for row in [("text", "label"), *rows]], delimiter=delimiter)
    assert get_pairs(read(content, "data", encoding="utf-8")) == rows


ANNOTATION_RECORDS = [
    {"data": {"text": "a b"}, "annotations": [{"result": [{"from_name": "c", "value": {"choices": ["x"]}}]}]},
    {"id": 1, "text": "a b", "topic": "x", "annotator": 1, "annotation_id": 1},
    {"text": "a b", "accept": ["x"], "options": [{"id": 0}], "answer": "accept", "config": {}},
    {"text": "a b", "label": "x", "answer": "accept", "_session_id": "s"},
    {"id": 1, "text": "a b", "label": ["x"], "annotations": [{"label": 1, "user": 1}]},
    {"text": "a b", "cats": {"x": 1, "y": 0}},
    {"paragraphs": [{"sentences": [{"tokens": [{"orth": "a"}]}], "cats": [{"label": "x", "value": 1}]}]},
]


def mutate_value(value, data):
    """Return `value` with one nested item replaced by arbitrary JSON."""
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 4)) == 0:
        return data.draw(documents)
    mutated = value.copy()
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    mutated[key] = mutate_value(value[key], data)
    return mutated


@settings(fuzz, max_examples=250)
@given(st.sampled_from(ANNOTATION_RECORDS), st.data())
def test_annotation_readers_handle_malformed_records(save_file, record, data):
    records = data.draw(st.permutations([record, mutate_value(record, data), mutate_value(record, data)]))
    assert_reads_or_rejects(save_file(json.dumps(records), "a.json"))
