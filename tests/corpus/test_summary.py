import json
import random
import string

import pytest

from autofs.cli.views.corpus import format_corpus_summary
from autofs.corpus import describe_corpus, find_novel_rows, from_memory


def extract_shingles(text):
    text = text.replace(" ", "")
    return {text[offset : offset + 6] for offset in range(len(text) - 5)}


def compute_jaccard(first_text, second_text):
    first = extract_shingles(first_text)
    second = extract_shingles(second_text)
    return len(first & second) / len(first | second)


@pytest.mark.parametrize("length", [12, 300])
def test_novel_rows_agree_with_exact_similarity(length):
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(2000)]
    train = [rng.choices(words, k=length) for _ in range(200)]
    test = [
        " ".join(text[: length - replaced_count] + rng.choices(words, k=replaced_count))
        for text in train
        for replaced_count in [rng.randrange(length)]
    ]
    train = list(map(" ".join, train))
    results = list(zip(map(compute_jaccard, train, test), find_novel_rows(train, test), strict=True))
    assert {is_novel for similarity, is_novel in results if similarity > 0.8} == {False}
    assert {is_novel for similarity, is_novel in results if similarity < 0.4} == {True}


def test_novel_rows_exclude_near_duplicates_in_any_script():
    train = [
        "Call 0800 123 to claim your prize!",
        "我的包裹还没有到，请帮我查一下物流信息",
        ":-)",
        "",
        "Straße",
    ]
    test = [
        "call 0911 456 to claim your PRIZE",
        "我的包裹还没有到，请帮我查一下物流信息吧",
        " :-)",
        "",
        "STRASSE",
        "?!",
        "no",
    ]
    assert find_novel_rows(train, test).tolist() == [False] * 5 + [True] * 2
    assert find_novel_rows([], ["a"]).tolist() == [True]


def test_describe_corpus_counts_duplicates_and_overlap():
    prize = "you have won a wonderful prize, call us on 0800"
    corpus = from_memory(["Hello", "hello ", "bye", "bye", prize, prize + " now", ""], list("abaabba"))
    test = from_memory(["HELLO", prize + "1", "something new"], list("abc"), like=corpus)
    summary = json.loads(json.dumps(describe_corpus(corpus, test)))
    expected = {
        "rows": 6,
        "text": ["text"],
        "label": "label",
        "classes": {"a": 3, "b": 3},
        "skipped": {"no text": 1},
    }
    expected |= {"duplicates": 2, "conflicting_duplicates": 2, "near_duplicates": 1}
    assert summary.items() >= expected.items()
    assert summary["test"].items() >= {"rows": 3, "overlap": 1, "near_overlap": 1, "unseen_classes": ["c"]}.items()
    assert describe_corpus(corpus, near=False)["near_duplicates"] is None


def test_summary_reports_near_duplicates_without_exact_duplicates(read):
    rows = [(f"Your order {index} has been sent to the address that you gave", "ab"[index % 2]) for index in range(4)]
    lines = format_corpus_summary(describe_corpus(read([("text", "label"), *rows])))
    assert any("3 nearly repeat an earlier text" in line for line in lines)


def test_inspect_shows_sample_rows(autofs, tmp_path):
    (tmp_path / "data.csv").write_text('text,label\n"first, \x1b[2J [bold]row",10\nsecond row,2\n')
    assert "first, \\x1b[2J [bold]row" in autofs("inspect", "data.csv").stdout
    sample_rows = json.loads(autofs("inspect", "data.csv", "--json").stdout)["sample_rows"]
    assert sample_rows[1:] == [{"row": 2, "label": 2, "text": "second row"}]
