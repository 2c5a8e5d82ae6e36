import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autofs.corpus import Corpus, compute_group_ids, make_folds, make_group_folds, split_train_test
from autofs.errors import InputError


def build_corpus(labels, texts=None, **fields):
    texts = texts or [f"text {index}" for index in range(len(labels))]
    return Corpus(texts, [label if isinstance(label, tuple) else (label,) for label in labels], **fields)


def test_train_test_split_is_stratified_and_seeded():
    corpus = build_corpus(["a"] * 500 + ["b"] * 95 + ["c"] * 5 + ["singleton"])
    _, test_indices = split_train_test(corpus, 0.2, 0)
    assert corpus.take(test_indices).class_counts == {"a": 100, "b": 19, "c": 1}
    assert (
        test_indices.tolist()
        == split_train_test(corpus, 0.2, 0)[1].tolist()
        != split_train_test(corpus, 0.2, 1)[1].tolist()
    )
    assert [len(indices) for indices in split_train_test(corpus, 0, 0)] == [601, 0]
    assert len(make_folds(corpus, 1, 0)[0][1]) == 120


def test_folds_are_stratified():
    corpus = build_corpus([str(index) for index in range(1, 40) for _ in range(index)])
    class_counts = np.array(
        [corpus.encode_targets()[validation_indices].sum(axis=0) for _, validation_indices in make_folds(corpus, 5, 3)]
    )
    assert np.ptp(class_counts, axis=0).max() <= 1
    assert np.ptp(class_counts.sum(axis=1)) <= 2


def test_folds_balance_groups_of_uneven_size():
    rng = np.random.default_rng(0)
    corpus = build_corpus(rng.choice(list("aaab"), 4000).tolist(), groups=list(map(str, rng.geometric(0.03, 4000))))
    for _, validation_indices in make_folds(corpus, 5, 0):
        assert corpus.encode_targets()[validation_indices].sum(axis=0) / corpus.encode_targets().sum(
            axis=0
        ) == pytest.approx(0.2, abs=0.01)


def test_train_test_split_samples_duplicates_without_bias():
    texts = [f"text {index}" for index in range(1000)] + [f"text {index}" for index in range(500)]
    corpus = build_corpus(["ab"[index % 2] for index in range(1500)], texts)
    _, test_indices = split_train_test(corpus, 0.2, 0)
    assert len(test_indices) == pytest.approx(300, abs=2)
    assert (test_indices >= 1000).sum() == pytest.approx(100, abs=15)


def test_group_ids_link_equal_texts_and_groups():
    texts = ["Ｈello  World", "hello\nworld", "other", "more", "last"]
    assert compute_group_ids(build_corpus("ababa", texts)).tolist() == [0, 0, 1, 2, 3]
    assert compute_group_ids(build_corpus("ababa", texts, groups=["x", "y", "y", "", ""])).tolist() == [0, 0, 0, 1, 2]


def test_ordered_splits_are_chronological():
    order = np.random.default_rng(0).permutation(120) // 2
    corpus = build_corpus("ab" * 60, order=order)
    assert sorted(set(order[split_train_test(corpus, 0.25, 0)[1]])) == list(range(45, 60))
    folds = make_folds(corpus, 3, 0)
    assert [(len(train_indices), len(validation_indices)) for train_indices, validation_indices in folds] == [
        (30, 30),
        (60, 30),
        (90, 30),
    ]
    assert all(
        order[train_indices].max() < order[validation_indices].min() for train_indices, validation_indices in folds
    )


def test_fold_count_is_limited_by_group_count():
    assert len(make_group_folds(np.eye(2, dtype=bool)[[0, 1, 0, 1]], np.array([7, 7, 3, 9]), 5, 0)) == 3


@pytest.mark.parametrize(
    ("corpus", "test_size", "message"),
    [
        (build_corpus("ab"), 0.2, "too few rows"),
        (build_corpus("abab", groups=["g"] * 4), 0.2, "--group"),
        (build_corpus("abab", order=np.zeros(4)), 0.2, "--order-by"),
        (build_corpus("abab"), 20, "--test-size"),
    ],
)
def test_train_test_split_rejects_infeasible_input(corpus, test_size, message):
    with pytest.raises(InputError, match=message):
        split_train_test(corpus, test_size, 0)


ROW = st.tuples(st.integers(0, 40), st.sets(st.sampled_from("abcd"), min_size=1, max_size=2), st.integers(0, 30))


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    st.lists(ROW, min_size=2, max_size=40),
    st.sampled_from(["", "groups", "order"]),
    st.floats(0.01, 0.99),
    st.integers(1, 6),
)
def test_splits_are_disjoint_and_complete(rows, split_by, test_size, n_folds):
    texts, labels, column_values = zip(*rows, strict=True)
    fields = {"": {}, "groups": {"groups": list(map(str, column_values))}, "order": {"order": np.array(column_values)}}[
        split_by
    ]
    corpus = build_corpus([tuple(sorted(row)) for row in labels], list(map(str, texts)), **fields)
    try:
        train_test_split = split_train_test(corpus, test_size, 0)
        folds = make_folds(corpus, n_folds, 0)
    except InputError:
        assert len(set(compute_group_ids(corpus))) <= 4 or split_by == "order"
        return
    assert corpus.take(train_test_split[0]).classes == corpus.classes
    assert sorted(np.concatenate(train_test_split)) == list(range(len(rows)))
    for train_indices, validation_indices in [train_test_split, *folds]:
        assert min(len(train_indices), len(validation_indices)) > 0
        assert not {texts[row] for row in train_indices} & {texts[row] for row in validation_indices}
        assert split_by != "groups" or not {column_values[row] for row in train_indices} & {
            column_values[row] for row in validation_indices
        }
    if n_folds > 1 and split_by != "order":
        assert sorted(np.concatenate([validation_indices for _, validation_indices in folds])) == list(range(len(rows)))
