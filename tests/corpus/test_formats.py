import bz2
import datetime
import gzip
import io
import json
import lzma
import subprocess
import sys
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from autofs.corpus import from_memory, read_corpus, stream_rows
from autofs.corpus.formats.json_values import encode_json
from autofs.corpus.table import get_record
from autofs.errors import InputError


def make_zip(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def make_workbook(sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def make_arff(frame):
    lines = [f"{text!r},{label}" for text, label in frame.to_numpy()]
    return "% tickets\n@RELATION t\n@attribute 'the text' string\n@attribute @@class@@ {a,b}\n\n@data\n" + "\n".join(
        lines
    )


WRITERS = {
    "a.csv.gz": lambda frame: gzip.compress(frame.to_csv().encode()),
    "a.bz2": lambda frame: bz2.compress(frame.to_csv(sep="\t").encode()),
    "a.jsonl.xz": lambda frame: lzma.compress(frame.to_json(orient="records", lines=True).encode()),
    "a.zip": lambda frame: make_zip({"readme": "hello", "a.csv": frame.to_csv()}),
    "numbered.csv": lambda frame: frame.set_axis([0, 1], axis=1).to_csv(),
    "r.csv": lambda frame: frame.to_csv(index_label=False),
    "a.parquet": lambda frame: frame.to_parquet(),
    "a.xlsx": lambda frame: make_workbook(
        {"About": [["Notes"]], "Data": [["Title"], [], list(frame), *frame.to_numpy().tolist()]}
    ),
    "a.arff": make_arff,
    "a.train": lambda frame: "".join(f"__label__{label} {text}\n" for text, label in frame.to_numpy()),
    "lists.json": lambda frame: json.dumps(frame.to_dict("list")),
    "classes.json": lambda frame: json.dumps(frame.groupby("label").text.agg(list).to_dict()),
    "intents.json": lambda frame: json.dumps(
        {"intents": [{"tag": k, "patterns": list(v)} for k, v in frame.groupby("label").text]}
    ),
    "nested": lambda frame: json.dumps({"rows": [{"row": row} for row in frame.to_dict("records")]}, indent=1),
    **{
        f"{orient}.json": lambda frame, orient=orient: frame.to_json(orient=orient)
        for orient in ("records", "columns", "index", "split", "table", "values")
    },
}


@pytest.mark.parametrize("name", WRITERS)
def test_read_corpus_digest_is_independent_of_format(read, rows, name):
    frame = pd.DataFrame(sorted(rows, key=lambda row: row[1]), columns=["text", "label"])
    corpus = read(WRITERS[name](frame), name)
    assert corpus.digest == from_memory(frame.text.tolist(), frame.label.tolist()).digest
    assert (corpus.name, corpus.skipped) == (name, {})


@pytest.mark.parametrize("compress", [bytes, gzip.compress])
def test_read_corpus_reads_standard_input(monkeypatch, rows, to_csv, get_pairs, compress):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(compress(to_csv(rows).encode()))))
    assert get_pairs(read_corpus("-")) == rows


@pytest.mark.parametrize("name", ["a.csv.gz", "a.zip", "a.parquet", "a.xlsx"])
def test_read_corpus_rejects_truncated_files(read, rows, name):
    with pytest.raises(InputError, match="damaged"):
        read(WRITERS[name](pd.DataFrame(rows, columns=["text", "label"]))[:-30], name)


def test_read_corpus_rejects_missing_file(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_corpus(tmp_path / "absent.csv")


def test_workbook_selects_sheet_and_keeps_label_spelling(read, rows):
    numbered = [("text", "label"), *[(text, [1, "01", "NA"][n % 3]) for n, (text, _) in enumerate(rows)]]
    book = make_workbook({"Old": rows, "New": numbered})
    with pytest.raises(InputError, match=r"'Old', 'New'.*--sheet"):
        read(book)
    assert read(book, sheet="new").classes == read(book, sheet="2").classes == ("01", "1", "NA")
    with pytest.raises(InputError, match="Did you mean 'New'"):
        read(book, sheet="Neww")


def test_parquet_uses_stored_class_names(read):
    features = {"info": {"features": {"label": {"names": ["neg", "pos"], "_type": "ClassLabel"}}}}
    table = pa.table(
        {"text": ["bad", "good", "hm"], "label": [0, 1, -1]}, metadata={"huggingface": json.dumps(features)}
    )
    data = io.BytesIO()
    pq.write_table(table, data)
    corpus = read(data.getvalue())
    assert (corpus.labels, corpus.skipped) == ([("neg",), ("pos",)], {"no label": 1})


def test_json_keeps_number_literals_and_counts_missing_texts(read):
    lines = [
        '{"text":"a\\r\\nb","label":1}',
        '{"text":"c \\ud83d","label":1.0}',
        '{"text":null,"label":1}',
        "{}",
    ]
    corpus = read("\n".join(lines), "a.jsonl")
    assert (corpus.texts, corpus.classes, corpus.skipped) == (
        ["a\nb", "c \ufffd"],
        ("1", "1.0"),
        {"no text": 2},
    )


def test_json_errors_name_the_line(read):
    with pytest.raises(InputError, match="line 3"):
        read('{"text":"a"}\n{"text":"b"}\n{"text":\n', "a.jsonl")


def test_json_requires_sheet_for_several_lists(read, rows, get_pairs):
    content = json.dumps({"train": rows, "test": rows[:9]})
    with pytest.raises(InputError, match="--sheet 'train'"):
        read(content, "a.json")
    assert get_pairs(read(content, "a.json", sheet="train")) == rows


def test_fasttext_reads_multiple_labels(read, get_pairs):
    corpus = read("__label__b __label__a one, two\n__label__a , three\nfour __label__b\nfive\n", "a.txt")
    assert get_pairs(corpus) == [("one, two", "a", "b"), ("three", "a"), ("four", "b")]
    assert (corpus.multilabel, corpus.skipped) == (True, {"no label": 1})


def test_corpus_import_defers_heavy_dependencies():
    heavy = {"pandas", "pyarrow", "sklearn", "scipy", "chardet", "python_calamine", "yaml"}
    code = f"import sys, autofs.corpus; sys.exit(bool({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_workbook_applies_merged_label_to_each_row(read):
    book = openpyxl.Workbook()
    for row in [("label", "text"), ("a", "one"), (None, "two"), ("b", "three"), (None, "four")]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    data = io.BytesIO()
    book.save(data)
    corpus = read(data.getvalue())
    assert (corpus.class_counts, corpus.skipped) == ({"a": 2, "b": 1}, {"no label": 1})


@pytest.mark.parametrize("name", ["a.xlsx", "a.json"])
def test_sheet_advice_selects_training_rows(save_file, retry_with_advice, rows, get_pairs, name):
    splits = {"test": rows[:18], "train": rows[18:]}
    content = make_workbook(splits) if name == "a.xlsx" else json.dumps({"dataset": splits})
    assert get_pairs(retry_with_advice(save_file(content, name))) == rows[18:]


def test_workbook_rejects_distant_value_but_not_distant_format(read, rows, get_pairs):
    book = openpyxl.load_workbook(io.BytesIO(make_workbook({"Data": rows})))
    book.active["ALL50000"].number_format = "0.00"
    data = io.BytesIO()
    book.save(data)
    assert get_pairs(read(data.getvalue())) == rows
    book.active["ALL50000"] = "x"
    data = io.BytesIO()
    book.save(data)
    with pytest.raises(InputError, match="row 50,000 and column ALL"):
        read(data.getvalue())


def test_fasttext_label_is_whole_token(read, get_pairs):
    corpus = read("__label__Arts,_Crafts glue\n__label__a|b\u00a0c\tshoes\n__label__[x] hat\n", "a.txt")
    assert get_pairs(corpus) == [("glue", "Arts,_Crafts"), ("shoes", "a|b\u00a0c"), ("hat", "[x]")]


def test_arff_follows_specification(read, get_pairs):
    lines = [
        "@relation r % comment",
        "@attribute text string",
        "@attribute class{spam, 'not spam'} % comment",
        "@data",
        "'100% free, {really}',spam % checked",
        "'it\\'s me'\t'not spam', {5}",
        '"?" spam {0.5}',
        "'unknown',?",
        "{0 'sparse one'}",
        "{0 'sparse two', 1 'not spam'}, {2}",
    ]
    assert get_pairs(read("\n".join(lines), "a.arff")) == [
        ("100% free, {really}", "spam"),
        ("it's me", "not spam"),
        ("?", "spam"),
        ("sparse one", "spam"),
        ("sparse two", "not spam"),
    ]


@pytest.mark.parametrize(
    "content",
    [
        "# comment\n+1 1:3 8:0.5\n-1 2:1e-3 # note\n",
        "1,2 qid:4 1:3\n 2:1 7:1\n3\n1 4:1\n",
        "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 3.0\n",
    ],
)
def test_feature_matrix_is_never_read_as_text(read, save_file, content):
    with pytest.raises(InputError, match="feature matrix"):
        read(content, "a.dat", separator="space")
    with pytest.raises(InputError, match="feature matrix"):
        stream_rows(save_file(content, "a.dat"))


def stream_records(path):
    header, rows = stream_rows(path, prefer_text=("text",))
    return [get_record(header, row) for row, _ in rows]


def test_stream_rows_preserves_json_values(save_file):
    lines = [
        '{"id": 7, "text": "a", "paid": true, "note": null, "amount": 1.50, "tags": [1e400, {"a": "1"}]}',
        '{"text": "b \\ud83d", "user": {"id": 12345678901234567890, "empty": {}}, "user.id": "007"}',
    ]
    assert list(map(encode_json, stream_records(save_file("\n".join(lines), "a.jsonl")))) == lines


def test_stream_rows_preserves_parquet_values(save_file):
    record = {
        "text": "a",
        "id": 2**62,
        "price": Decimal("1.10"),
        "day": datetime.date(2024, 1, 2),
        "user": {"tags": [1], "name": None},
    }
    data = io.BytesIO()
    pq.write_table(pa.Table.from_pylist([record]), data)
    assert stream_records(save_file(data.getvalue(), "a.parquet")) == [record]


def test_stream_rows_preserves_workbook_values(save_file):
    record = {"text": "a b", "id": 7, "code": "12", "gap": None, "paid": True, "at": datetime.datetime(2024, 1, 2, 3)}
    path = save_file(make_workbook({"Data": [list(record), list(record.values())]}), "a.xlsx")
    assert repr(stream_records(path)) == repr([record])
