"""Class directories, class files, shards and Hive partitions."""

import re
import shlex

import pandas as pd
import pytest

from autofs.corpus import ReadOptions, read_corpus, stream_rows
from autofs.corpus.table import get_record
from autofs.errors import InputError


@pytest.fixture
def save_table(save_file):
    def write(rows, name):
        frame = pd.DataFrame(rows, columns=["text", "label"])
        return save_file(frame.to_parquet() if name.endswith("parquet") else frame.to_csv(index=False), name)

    return write


def get_advised_arguments(directory):
    with pytest.raises(InputError) as error:
        read_corpus(directory)
    return shlex.split(re.search(r"as in (.*)\.$", str(error.value))[1])


def test_class_directories_read_text_and_html_files(save_file, tmp_path, get_pairs):
    save_file("first\r\nletter", "mail/ham/1.txt")
    save_file("deuxième lettre, très agréable".encode("utf-16"), "mail/ham/2024/2")
    save_file("<html><style>p{}</style><p>Win <b>big</b>\n&amp; fast</p><p>now<script>x()</script>", "mail/spam/3.html")
    for name in ("spam/4.png", "spam/.DS_Store", "README", "unsup/5.txt"):
        save_file("x", f"mail/{name}")
    corpus = read_corpus(tmp_path / "mail")
    assert get_pairs(corpus) == [
        ("first\nletter", "ham"),
        ("deuxième lettre, très agréable", "ham"),
        ("Win big & fast\nnow", "spam"),
    ]
    assert corpus.skipped == {"not a text file": 1, "outside the class folders": 1, "no label": 1}


@pytest.mark.parametrize(
    "names", [["{}/a/1.txt", "{}/b/1.txt"], ["{}.csv"], ["{}.txt"]], ids=["directories", "tables", "fasttext"]
)
def test_split_advice_reads_training_and_test_data(save_file, tmp_path, names):
    templates = {"{}.csv": "text,label\n{0} one,a\n{0} two,b\n", "{}.txt": "__label__a {0} one\n__label__b {0} two\n"}
    for split in ("train", "test", "dev"):
        for name in names:
            save_file(templates.get(name, "{0} text").format(split), name.format(split))
    training_path, option, test_path = get_advised_arguments(tmp_path)
    assert option == "--test"
    assert [text.split()[0] for text in read_corpus(training_path).texts] == ["train"] * 2
    assert [text.split()[0] for text in read_corpus(test_path).texts] == ["test"] * 2


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["neg.txt", "pos.txt"], ("neg", "pos")),
        (["reviews.neg", "reviews.pos"], ("neg", "pos")),
        (["sci.med", "sci.space.txt"], ("sci.med", "sci.space")),
        (["payroll.txt", "training.txt"], ("payroll", "training")),
    ],
)
def test_class_files_read_one_text_per_line(save_file, tmp_path, get_pairs, names, classes):
    for name in names:
        save_file('one, "two"\r\n\r\nthree\tfour\r\n', name)
    save_file("About this data\n", "README.md")
    assert get_pairs(read_corpus(tmp_path)) == [
        (text, name) for name in classes for text in ('one, "two"', "three\tfour")
    ]


@pytest.mark.parametrize("content", ["one line", "two\nlines"])
def test_class_files_reject_numbered_documents(save_file, tmp_path, content):
    for index in range(5):
        save_file(content, f"{index}.txt")
    with pytest.raises(InputError, match="subdirectory named after it"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    "pattern",
    [
        "data/{split}-0000{index}-of-00002-{index}fe3a.parquet",
        "{split}/000{index}.parquet",
        "split={split}/part-{index}.snappy.parquet",
        "{split}-0000{index}-of-00002.csv",
    ],
)
def test_shards_keep_splits_apart(save_file, save_table, tmp_path, rows, get_pairs, pattern):
    for split, index, shard_rows in [("train", 0, rows[:12]), ("train", 1, rows[12:24]), ("test", 0, rows[24:])]:
        save_table(shard_rows, pattern.format(split=split, index=index))
    for name in ("README.md", "dataset_infos.json", "_SUCCESS"):
        save_file("{}", name)
    corpus = read_corpus(tmp_path)
    assert get_pairs(corpus) == rows[:24]
    assert any("'train', not 'test'" in note for note in corpus.notes)
    assert get_pairs(read_corpus(tmp_path, like=corpus)) == rows[24:]
    assert get_pairs(read_corpus(tmp_path, ReadOptions(sheet="test"))) == rows[24:]


def test_shards_advice_selects_split_for_prediction(save_table, tmp_path, rows, retry_with_advice):
    save_table(rows[:9], "train-0.parquet")
    save_table(rows[9:], "test-0.parquet")
    _, streamed_rows = retry_with_advice(tmp_path, stream_rows)
    assert [tuple(row) for row, _ in streamed_rows] == rows[9:]


def test_shards_reject_training_split_as_test_data(save_table, tmp_path, rows):
    save_table(rows, "train-0.parquet")
    save_table(rows, "unsupervised-0.parquet")
    with pytest.raises(InputError, match="no test or validation split"):
        read_corpus(tmp_path, like=read_corpus(tmp_path))


def test_partitions_restore_columns_from_paths(tmp_path, rows, get_pairs):
    names = {"billing": "test", "delivery": "a/b c", "account": "train"}
    frame = pd.DataFrame([(text, names[label]) for text, label in rows], columns=["text", "label"])
    frame.to_parquet(tmp_path, partition_cols=["label"], index=False)
    assert sorted(get_pairs(read_corpus(tmp_path))) == sorted(frame.itertuples(index=False, name=None))
    header, streamed_rows = stream_rows(tmp_path)
    records = [get_record(header, row) for row, _ in streamed_rows]
    assert sorted(records, key=lambda record: record["text"]) == frame.sort_values("text").to_dict("records")


@pytest.mark.parametrize(
    "names", [["en/train-0.parquet", "fr/train-0.parquet"], ["ham.parquet", "spam.parquet"], ["a.parquet", "b.parquet"]]
)
def test_shards_reject_unrelated_tables(save_table, tmp_path, rows, get_pairs, names):
    save_table(rows[:18], names[0])
    save_table(rows[18:], names[1])
    (path,) = get_advised_arguments(tmp_path)
    assert get_pairs(read_corpus(path)) == rows[:18]


def test_shards_align_columns_by_name(save_file, save_table, tmp_path, rows, get_pairs):
    save_table(rows[:18], "part-0.parquet")
    frame = pd.DataFrame(rows[18:], columns=["text", "label"])
    save_file(frame[["label", "text"]].to_parquet(), "part-1.parquet")
    assert get_pairs(read_corpus(tmp_path)) == rows
    save_file(frame[["text"]].to_parquet(), "part-2.parquet")
    with pytest.raises(InputError, match=r"part-2\.parquet has the columns 'text', but"):
        read_corpus(tmp_path)


def test_advice_for_one_table_per_class_reads_every_class(save_file, tmp_path, get_pairs):
    paths = [save_file(f"text\n{name} one\n{name} two\n", f"news/{name}.csv") for name in ("fake", "real")]
    with pytest.raises(InputError, match="subdirectory such as 'label=fake'"):
        read_corpus(tmp_path / "news")
    for path in paths:
        save_file(path.read_bytes(), f"news/label={path.stem}/{path.name}")
        path.unlink()
    assert get_pairs(read_corpus(tmp_path / "news"))[1:3] == [("fake two", "fake"), ("real one", "real")]
