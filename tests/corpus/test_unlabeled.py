import numpy as np
import pandas as pd
import pytest

from autofs.corpus import from_memory, unlabeled
from autofs.corpus.unlabeled import read_unlabeled
from autofs.errors import InputError

NAN = [np.nan] * 3
LABELED_TEXTS = ["pay the bill", "it crashes", "late parcel", "bill for a crash"]
SINGLE_LABEL = from_memory(LABELED_TEXTS, ["billing", "bug", "shipping", "bug"])
MULTI_LABEL = from_memory(LABELED_TEXTS, [["billing"], ["bug"], ["shipping"], ["billing", "bug"]])


@pytest.fixture
def read_file(tmp_path):
    def read(name, content, like=SINGLE_LABEL, **options):
        (tmp_path / name).write_text(content, encoding="utf-8")
        return read_unlabeled(tmp_path / name, like, **options)

    return read


def sort_targets(sample):
    return sample.soft_targets[np.argsort(sample.texts)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("lines.txt", "Hello\n\nsorry, it is late\nwhere is it\n"),
        ("column.csv", 'text\nHello\n"sorry, it is late"\nwhere is it\n'),
        ("table.tsv", "id\ttext\tlabel\n1\tHello\t\n2\tsorry, it is late\t-1\n3\twhere is it\t\n4\t\t\n"),
        ("records.jsonl", '{"text": "Hello"}\n{"text": "sorry, it is late"}\n{"text": "where is it"}\n'),
    ],
)
def test_read_unlabeled_reads_every_format_alike(read_file, name, content):
    sample = read_file(name, content)
    expected = read_unlabeled(["Hello", None, "sorry, it is late", "where is it"], SINGLE_LABEL)
    assert sorted(sample.texts) == ["Hello", "sorry, it is late", "where is it"]
    assert (sample.digest, sample.soft_targets) == (expected.digest, None)


def test_read_unlabeled_ignores_subdirectory_names(tmp_path):
    for name in ("2025", "2026"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "mail.txt").write_text(f"a text of {name}")
    sample = read_unlabeled(tmp_path, SINGLE_LABEL)
    assert (sorted(sample.texts), sample.soft_targets) == (["a text of 2025", "a text of 2026"], None)


@pytest.mark.parametrize(
    ("content", "like", "expected"),
    [
        (
            "text,label,p(shipping),p(Billing),p(bug)\na b,bug,0.5,0.25,0.25\nb c,bug,,,\nc d,,,,\n",
            SINGLE_LABEL,
            [[0.25, 0.25, 0.5], [0, 1, 0], NAN],
        ),
        ("text;p(bug)\na b;0,8\nb c;0\n", SINGLE_LABEL, [[0.1, 0.8, 0.1], [0.5, 0, 0.5]]),
        ("text,label,predicted_label\na b,old,BUG\nb c,old,\n", SINGLE_LABEL, [[0, 1, 0], NAN]),
        ("text,label\na b,billing|bug\nb c,[]\nc d,\n", MULTI_LABEL, [[1, 1, 0], [0, 0, 0], NAN]),
        ("text,p(billing),p(bug),p(shipping)\na b,0.9,0.8,0\n", MULTI_LABEL, [[0.9, 0.8, 0]]),
    ],
)
def test_read_unlabeled_parses_soft_targets(read_file, content, like, expected):
    np.testing.assert_allclose(sort_targets(read_file("predictions.csv", content, like)), expected, atol=1e-6)


def test_read_unlabeled_matches_integer_classes_in_data_frame():
    like = from_memory(LABELED_TEXTS, [2, 10, 2, 10])
    frame = pd.DataFrame({"text": ["a b", "b c", "c d"], "label": [10, None, 2]})
    np.testing.assert_array_equal(sort_targets(read_unlabeled(frame, like)), [[0, 1], NAN[:2], [1, 0]])


@pytest.mark.parametrize(
    ("content", "like", "message"),
    [
        ("text,label\na b,refund\n", SINGLE_LABEL, "has the labels 'refund', but the corpus's classes are"),
        ("text,p(refund),p(bug)\na b,0.5,0.5\n", SINGLE_LABEL, r"p\(CLASS\) columns for 'refund'"),
        ("text,p(bug)\na b,80\n", SINGLE_LABEL, "has '80'. A probability is a number from 0 to 1"),
        ("text,p(bug)\na b,high\n", SINGLE_LABEL, "has 'high'"),
        ("text,p(bug)\na b,0.5\n", MULTI_LABEL, r"no p\(CLASS\) column for 'billing'"),
        ("text\n\n", SINGLE_LABEL, "has no texts"),
    ],
)
def test_read_unlabeled_rejects_invalid_file(read_file, content, like, message):
    with pytest.raises(InputError, match=message):
        read_file("predictions.csv", content, like)


@pytest.mark.parametrize(("limit", "value"), [("MAX_SAMPLE_TEXTS", 300), ("MAX_SAMPLE_CHARACTERS", 1200)])
def test_read_unlabeled_draws_uniform_seeded_sample(monkeypatch, limit, value):
    monkeypatch.setattr(unlabeled, limit, value)
    texts = [f"{number:04}" for number in range(3000)]
    sample = read_unlabeled(texts[1000:], SINGLE_LABEL, 1, corpus_texts=texts[:1000])
    numbers = np.array(sample.texts, int)
    assert (len(set(numbers)), sample.total_count) == (300, 3000)
    assert np.bincount(numbers // 1000).min() > 75
    assert abs(np.corrcoef(numbers, np.arange(300))[0, 1]) < 0.2
    assert read_unlabeled(texts, SINGLE_LABEL, 1).texts == sample.texts != read_unlabeled(texts, SINGLE_LABEL, 2).texts


def test_read_unlabeled_row_limit_reproduces_stopped_reading():
    texts = [f"text {number}" for number in range(2000)]
    stopped = read_unlabeled(texts, SINGLE_LABEL, should_stop=lambda: True)
    assert stopped.row_limit == len(stopped.texts) < 2000
    assert read_unlabeled(texts, SINGLE_LABEL, row_limit=stopped.row_limit).digest == stopped.digest
