"""Train-test splits and cross-validation folds, stratified or chronological.

Splits assign whole groups: rows that are linked by duplicate or near-duplicate texts, or by the group column.
"""

import numpy as np

from autofs.corpus.corpus import Corpus, factorize
from autofs.corpus.partitioning import GroupPartitioner
from autofs.errors import InputError

Split = tuple[np.ndarray, np.ndarray]
"""The row indices of the training set, and those of the validation or test set."""

_HOLDOUT_FRACTION = 0.2
# A group with a larger fraction of the rows leaves too few for a test set and folds.
_MAX_GROUP_FRACTION = 0.5


def compute_group_ids(corpus: Corpus) -> np.ndarray:
    """Return an id for each row, shared by the rows that must stay on one side of a split."""
    duplicate_ids = corpus.duplicate_ids
    if corpus.groups is None:
        return duplicate_ids
    # A row with an empty value in the group column is a group of its own.
    column_ids = factorize(group or row for row, group in enumerate(corpus.groups))
    group_ids = _merge_partitions(column_ids, duplicate_ids)
    if np.bincount(group_ids).max(initial=0) <= _MAX_GROUP_FRACTION * len(corpus):
        return group_ids
    # Near-duplicates chain the groups together. Only equal texts may then link two groups.
    has_group = np.array(list(map(bool, corpus.groups)))
    pairs = np.unique(np.array([duplicate_ids, column_ids])[:, has_group], axis=1)
    spans_groups = np.bincount(pairs[0], minlength=len(corpus))[duplicate_ids] > 1
    fallback_ids = _merge_partitions(column_ids, np.where(spans_groups, len(corpus) + corpus.text_ids, duplicate_ids))
    return fallback_ids if np.bincount(fallback_ids).max() < np.bincount(group_ids).max() else group_ids


def split_train_test(corpus: Corpus, test_size: float, seed: int) -> Split:
    """Split off the fraction `test_size` of the rows, which may be 0. Every class keeps a training row."""
    if not 0 <= test_size < 1:
        raise InputError(f"--test-size is a fraction of the rows, from 0 to below 1, not {test_size:g}.")
    if test_size == 0:
        return np.arange(len(corpus)), np.arange(0)
    partitioner = GroupPartitioner(corpus.encode_targets(), compute_group_ids(corpus), corpus.order)
    return _make_holdout_split(partitioner, test_size, seed)


def make_folds(corpus: Corpus, n_folds: int, seed: int) -> list[Split]:
    """Return the training and validation indices of each fold of `corpus`; see `make_group_folds`."""
    return make_group_folds(corpus.encode_targets(), compute_group_ids(corpus), n_folds, seed, order=corpus.order)


def make_group_folds(
    targets: np.ndarray, group_ids: np.ndarray, n_folds: int, seed: int, order: np.ndarray | None = None
) -> list[Split]:
    """Return stratified group k-fold splits or, given each row's time rank in `order`, expanding-window splits.

    `n_folds=1` gives one 20% holdout split. With few groups, there are fewer than `n_folds` folds.
    """
    if n_folds < 1:
        raise InputError(f"--folds must be at least 1, not {n_folds}.")
    partitioner = GroupPartitioner(targets, group_ids, order)
    if n_folds == 1:
        return [_make_holdout_split(partitioner, _HOLDOUT_FRACTION, seed)]
    n_folds = min(n_folds, partitioner.group_count)
    if order is None:
        fold_of_group = partitioner.assign_stratified(np.full(n_folds, 1 / n_folds), seed)
        _fill_empty_folds(fold_of_group, n_folds)
        fold_of_row = fold_of_group[partitioner.group_of_row]
        masks = [(fold_of_row != fold, fold_of_row == fold) for fold in range(n_folds)]
    else:
        fold_of_group = partitioner.assign_chronological(np.full(n_folds + 1, 1 / (n_folds + 1)))
        fold_of_row = fold_of_group[partitioner.group_of_row]
        masks = [(fold_of_row < fold, fold_of_row == fold) for fold in range(1, n_folds + 1)]
    folds = [
        (np.flatnonzero(is_train), np.flatnonzero(is_validation))
        for is_train, is_validation in masks
        if is_train.any() and is_validation.any()
    ]
    return folds or [_make_holdout_split(partitioner, _HOLDOUT_FRACTION, seed)]


def _merge_partitions(first_ids: np.ndarray, second_ids: np.ndarray) -> np.ndarray:
    """Return the finest partition in which rows that share either id are together."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    row_count = len(first_ids)
    node_count = row_count + second_ids.max(initial=0) + 1
    edges = coo_array((np.ones(row_count, bool), (first_ids, row_count + second_ids)), shape=(node_count, node_count))
    return factorize(connected_components(edges, directed=False)[1][first_ids].tolist())


def _fill_empty_folds(fold_of_group: np.ndarray, n_folds: int) -> None:
    """Move one group from the fold with the most groups to each empty fold, in place."""
    for empty_fold in np.setdiff1d(np.arange(n_folds), fold_of_group):
        largest_fold = np.bincount(fold_of_group).argmax()
        fold_of_group[np.argmax(fold_of_group == largest_fold)] = empty_fold


def _make_holdout_split(partitioner: GroupPartitioner, test_fraction: float, seed: int) -> Split:
    is_test = partitioner.select_test_groups(test_fraction, seed)[partitioner.group_of_row]
    return np.flatnonzero(~is_test), np.flatnonzero(is_test)
