from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from autofs.corpus import read_corpus
from autofs.features import TermKind, parse_kinds
from autofs.features.counting import count_terms
from autofs.runtime.counter import TermCounter, TextRules

TEXT_FRAGMENTS = [
    "run",
    "runs",
    "running",
    "un",
    " ",
    "  ",
    "\n",
    "*",
    "~",
    "?",
    "中",
    "文",
    "भाषा",
    "👍",
    "7",
    "12345",
    "a@b.cd",
]


def count_texts(texts, kinds="all", augmentation_pairs=None):
    counts = count_terms(texts, TextRules().build_tokenizer(), parse_kinds(kinds), augmentation_pairs)
    return counts, np.flatnonzero(np.diff(counts.starts))


def assert_matches_term_counter(texts):
    counts, columns = count_texts(texts)
    assert len(set(counts.names)) == counts.n_terms
    expected = TermCounter(counts.names[columns].tolist(), TextRules(), lead=2.0).transform(texts).toarray()
    np.testing.assert_allclose(counts.take(np.arange(len(texts)), columns, 2).toarray(), expected[:, :-2], rtol=1e-5)
    np.testing.assert_array_equal(counts.lengths, expected[:, -2:])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.lists(
        st.lists(st.sampled_from(TEXT_FRAGMENTS) | st.text(max_size=3), max_size=10).map("".join),
        min_size=1,
        max_size=6,
    )
)
def test_count_terms_matches_term_counter_on_any_text(texts):
    assert_matches_term_counter(texts * 2)


def test_count_terms_matches_term_counter_on_tickets(tickets):
    assert_matches_term_counter(read_corpus(tickets).texts)


def test_count_terms_matches_count_vectorizer():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["aa", "bb", "cc", "dd", "ee"], rng.integers(1, 20))) for _ in range(100)]
    counts, columns = count_texts(texts, "words+pairs")
    oracle = CountVectorizer(ngram_range=(1, 2))
    expected = oracle.fit_transform(texts)[:, [oracle.vocabulary_[name] for name in counts.names[columns]]]
    assert len(columns) == len(oracle.vocabulary_)
    np.testing.assert_array_equal(counts.take(np.arange(100), columns).toarray(), expected.toarray())


@pytest.mark.parametrize(
    ("name", "kinds"),
    [
        ("card", TermKind.WORDS),
        ("card~", TermKind.STEMS),
        ("credit~ card~", TermKind.STEMS | TermKind.PAIRS),
        ("<START> my card", TermKind.WORDS | TermKind.TRIPLES | TermKind.ANCHORS),
        ("?", TermKind.SIGNS),
        ("<EMAIL>", TermKind.SHAPES),
        ("<NUMBER>", TermKind.SHAPES),
        ("charg*", TermKind.CHARACTERS),
    ],
)
def test_count_terms_assigns_kinds(tickets, name, kinds):
    counts, _ = count_texts([*read_corpus(tickets).texts, *["my card, a credit card"] * 3])
    assert counts.kinds[counts.names.tolist().index(name)] == kinds


def test_augmented_row_joins_prefix_and_suffix():
    counts, _ = count_texts(["a " * 8, "b " * 8], "words", np.array([[0, 1]]))
    a, b = counts.take(np.array([2]), [counts.names.tolist().index(word) for word in "ab"]).toarray()[0]
    assert a + b == 8
    assert 2 <= a <= 6


def test_compute_statistics_counts_given_rows_only():
    counts, columns = count_texts(["a a b", "b", "a", "a b c"], "words")
    class_df, df, *_ = counts.compute_statistics(np.array([0, 1, 3]), np.array([[1, 0], [0, 1], [1, 1]]))
    assert class_df[columns].tolist() == [[2, 1], [2, 2], [1, 1]]
    assert df[columns].tolist() == [2, 3, 1]


def test_count_terms_skips_optional_kinds_on_timeout():
    count = partial(
        count_terms, ["red reed", "read red"], TextRules().build_tokenizer(), ~TermKind(0), None, TermKind.CHARACTERS
    )
    for seconds, skipped_kinds in ((1e9, TermKind(0)), (-1, TermKind.CHARACTERS)):
        counts = count(seconds)
        assert (counts.skipped_kinds, any("*" in name for name in counts.names)) == (skipped_kinds, not skipped_kinds)


def test_count_terms_order_ignores_first_occurrence(tickets):
    texts = read_corpus(tickets).texts
    forward, _ = count_texts(texts)
    backward, _ = count_texts(texts[::-1])
    assert forward.names.tolist() == backward.names.tolist()
    np.testing.assert_array_equal(forward.examples, backward.examples)
