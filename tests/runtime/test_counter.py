import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from autofs.errors import InputError
from autofs.runtime.counter import TermCounter, TextRules

TEXT = "How do credit cards\ncredit 42 cards?"
COUNTS = {
    "cards": 2,
    "card~": 2,
    "cre*": 2,
    "*edi*": 2,
    "*ds": 2,
    "*d*": 5,
    "credit cards": 1,
    "credit~ card~": 1,
    "<START> how do": 1,
    "card~ ? <END>": 1,
    "<NUMBER>": 1,
    "<DD>": 1,
    "<DDD>": 0,
    "<NEWLINE>": 1,
    "<SPACE>": 7,
    "card": 0,
    "*": 0,
}


def test_transform_counts_every_term_kind_and_lengths():
    row = TermCounter(list(COUNTS), TextRules()).transform([TEXT]).toarray()[0]
    assert row.tolist() == [*COUNTS.values(), 9, 39]


def test_lead_favours_early_occurrences():
    counts = TermCounter(["a"], TextRules(), lead=2.0).transform(["a b b b", "b b b a"]).toarray()[:, 0]
    assert counts == pytest.approx([1 + 2 * 16 / 17, 1 + 2 * 16 / 20])


def test_transform_accepts_every_container():
    counter = TermCounter(["a", "b"], TextRules(), text_columns=["body"])
    texts = ["a b", "b b", ""]
    expected = counter.transform(texts).toarray()
    missing = [pd.Series(["a b", "b b", missing_value], dtype=object) for missing_value in (None, np.nan, pd.NA)]
    tables = [pd.DataFrame({"id": [1, 2, 3], "body": texts}), pd.DataFrame({"other": texts})]
    for X in [np.array(texts), np.array(texts)[:, None], iter(texts), *missing, *tables]:
        np.testing.assert_array_equal(counter.transform(X).toarray(), expected)
    assert counter.transform([]).shape == (0, 4)


@pytest.mark.parametrize("X", ["one text", pd.DataFrame({"x": ["a"], "y": ["b"]}), [["a", "b"]], [b"a"]])
def test_transform_rejects_ambiguous_input(X):
    with pytest.raises(InputError):
        TermCounter(["a"], TextRules(), text_columns=["body"]).transform(X)


def test_pickle_omits_cached_text():
    counter = TermCounter(["a"], TextRules())
    before = pickle.dumps(counter)
    counter.transform(["a confidential text"])
    assert pickle.dumps(counter) == before


def test_setstate_rejects_newer_format():
    with pytest.raises(InputError, match="Upgrade autofs"):
        TextRules().__setstate__({"format": 99})


def test_batch_counts_match_term_matcher(monkeypatch):
    monkeypatch.setattr("autofs.runtime.counter._MAX_BATCH_CHARACTERS", 300)
    rng = np.random.default_rng(0)
    fragments = ["credit", "cards", "card", "?", "42", "how", "do", "中", "é", "\n", "a@b.org", "\x00"]
    texts = ["".join(rng.choice(fragments) + rng.choice([" ", " ", ""]) for _ in range(n % 9)) for n in range(600)]
    terms = [*COUNTS, "? 42", "? 42 ?", "? card~", "? cards", "42 ? card~", "中 中", "<START> ? <END>"]
    counter = TermCounter(terms, TextRules(), lead=2.0)
    expected = np.zeros((len(texts), len(terms) + 2))
    for row, text in zip(expected, texts, strict=True):
        matches, row[-2], row[-1] = counter.matcher.find_matches(text)
        for position, columns in matches:
            np.add.at(row, list(columns), 1 + 2 * 16 / (16 + position))
    np.testing.assert_allclose(counter.transform(texts).toarray(), expected, rtol=1e-6)


@pytest.mark.parametrize("terms", [list(COUNTS), ["cards", "?", "credit cards", "<START> how"]])
def test_single_text_counts_equal_batch_counts_exactly(terms):
    rng = np.random.default_rng(0)
    counter = TermCounter(terms, TextRules(), lead=3.0)
    texts = [" ".join(rng.choice(TEXT.split(" "), n % 60)) for n in range(200)]
    single_rows = [counter.transform([text]).toarray() for text in texts]
    np.testing.assert_array_equal(np.vstack(single_rows), counter.transform(texts).toarray())


def test_cache_skips_long_chunks():
    counter = TermCounter(["中", "*ab*"], TextRules())
    tracemalloc.start()
    for row in range(100):
        counter.transform(["中" * (500 + row) + "ab" * (20 + row)])
    allocated_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert allocated_bytes < 500_000
