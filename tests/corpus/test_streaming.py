import io
import json
from itertools import islice

import pytest

from autofs.corpus import ReadOptions, stream_rows


@pytest.fixture
def stream(save_file):
    def read_stream(content, name="data", text_columns=("text",), **options):
        header, rows = stream_rows(save_file(content, name), ReadOptions(**options), text_columns)
        return header, list(rows)

    return read_stream


def test_stream_keeps_cells_and_order(stream):
    header, rows = stream('id,Body,Subject\n1,"a\r\nb",hi\n2,,\n\n3,c\n4,d, e,f\n', text_columns=("subject", "body"))
    assert header == ["id", "Body", "Subject"]
    assert rows == [
        (["1", "a\r\nb", "hi"], "hi\na\nb"),
        (["2", "", ""], ""),
        (["3", "c", ""], "c"),
        (["4", "d, e", "f"], "f\nd, e"),
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ["hello, world"],
        ["spam"],
        ["hi, you", "well, no", "yes, please", "ok, bye"],
        ['"Quoted" at first', "", "[INFO] one; two", "1,000 thanks", "@you | me"],
        ["please, help", "my review, text", "what now"],
    ],
)
@pytest.mark.parametrize("name", ["data", "data.txt"])
def test_stream_reads_plain_lines(stream, lines, name):
    assert stream("\n".join(lines) + "\n", name) == (["text"], [([line], line) for line in lines])


@pytest.mark.parametrize("column", ["text", "Zeile"])
def test_stream_reads_single_column(stream, rows, to_csv, column):
    texts = [text for text, _ in rows] + ["two\nlines here", ""]
    header, actual = stream(to_csv([[column], *([text] for text in texts)]), "a.csv")
    assert (header, [text for _, text in actual]) == ([column], texts)


@pytest.mark.parametrize("delimiter", [",", "\t", ";"])
@pytest.mark.parametrize("header", [[], [("words", "kind")]])
def test_stream_texts_match_corpus_reader(stream, rows, to_csv, delimiter, header):
    _, actual = stream(to_csv(header + rows, delimiter=delimiter))
    assert actual == [(list(row), row[0]) for row in rows]


def test_stream_accepts_empty_input(stream):
    assert stream("") == (["text"], [])
    assert stream("id,text\n") == (["id", "text"], [])


def test_stream_reads_json(stream):
    assert stream('["a b", "c"]') == (["text"], [(["a b"], "a b"), (["c"], "c")])
    assert stream('{"id": 1, "text": "a"}') == (["id", "text"], [(["1", "a"], "a")])
    late_key = '{"text": "a"}\n' * 1500 + '{"note": "n"}\n'
    assert stream(late_key)[1][-1] == (["", "n"], "")


def test_stream_detects_late_legacy_encoding(stream):
    content = "id,text\n" + f"1,{'plain ' * 200}\n" * 1000 + "2,un café très agréable\n"
    assert stream(content.encode("cp1252"))[1][-1][1] == "un café très agréable"


@pytest.mark.parametrize("line", ["some words", "7\tsome words", json.dumps({"text": "some words"})])
def test_stream_reads_pipe_incrementally(monkeypatch, line):
    class InfiniteStream(io.RawIOBase):
        offset = 0

        def readable(self):
            return True

        def readinto(self, buffer):
            data = f"{line}\n".encode() * 100
            data = data[self.offset % len(data) :][: len(buffer)]
            buffer[: len(data)] = data
            self.offset += len(data)
            assert self.offset < 2**22
            return len(data)

    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(InfiniteStream())))
    _, rows = stream_rows("-", ReadOptions(), ("text",))
    assert [text for _, text in islice(rows, 2000)] == ["some words"] * 2000


def test_stream_notes_late_rejoined_text(tmp_path):
    lines = [f"{number},some words of text" for number in range(600)]
    path = tmp_path / "late.csv"
    path.write_text("\n".join(["id,text", *lines, "600,well, then"]))
    notes = []
    _, rows = stream_rows(path, notes=notes)
    assert list(rows)[-1][1] == "well, then"
    assert "Rejoined 1 text that had spilled into extra cells." in notes


def test_stream_keeps_quoted_line_that_resembles_a_row(stream):
    _, actual = stream('rating,text\n4,"It cost\n2,500 points"\n5,good\n1,bad\n', "a.csv")
    assert [text for _, text in actual] == ["It cost\n2,500 points", "good", "bad"]


def test_stream_copies_unnamed_trailing_columns(stream):
    header, actual = stream("id,text,\n" + "1,some words,\n" * 9 + "2,well, then\n", "a.csv")
    assert (header, actual[-1]) == (["id", "text", "column 3"], (["2", "well", " then"], "well, then"))


@pytest.mark.parametrize(
    ("content", "text_columns", "expected"),
    [
        ("id,message\n1,where is my parcel\n", ("text",), "where is my parcel"),
        ("where is my parcel\n", ("subject", "body"), "where is my parcel"),
        ("title,body\nparcel,where is my parcel\n", ("subject", "body"), "parcel\nwhere is my parcel"),
    ],
)
def test_stream_substitutes_columns_when_no_input_is_lost(stream, content, text_columns, expected):
    assert stream(content, text_columns=text_columns)[1][0][1] == expected


@pytest.mark.parametrize("line_ending", ["\r\n", "\r"])
@pytest.mark.parametrize("text", ["plain", '"Hi" she said'])
@pytest.mark.parametrize("separator", [",", "\t"])
def test_stream_removes_line_endings(stream, line_ending, text, separator):
    lines = [f"id{separator}text", *[f"1{separator}some words"] * 5, f"2{separator}{text}", ""]
    assert stream(line_ending.join(lines))[1][-1] == (["2", text], text)
