"""Duplicates in a corpus with feature columns. Rows with a text are compared by it, and others by their values."""

import numpy as np

from autofs.corpus.corpus import Corpus, factorize
from autofs.corpus.duplicates.overlap import find_novel_rows
from autofs.runtime.feature_table import FeatureTable

# With this many rows for each possible combination of values, equal rows are coincidences rather than copies.
_MIN_ROWS_PER_COMBINATION = 5


def find_feature_duplicate_ids(corpus: Corpus) -> np.ndarray:
    """Return `Corpus.duplicate_ids` for a corpus that has features."""
    assert corpus.features is not None
    ids = np.arange(len(corpus)) if _has_few_combinations(corpus.features) else corpus.text_ids.copy()
    text_rows = np.flatnonzero(list(map(bool, corpus.texts)))
    if len(text_rows):
        ids[text_rows] = len(corpus) + corpus.without_features().take(text_rows).duplicate_ids
    return factorize(ids.tolist())


def find_novel_test_rows(train: Corpus, test: Corpus, unlabeled_texts: list[str] | None = None) -> np.ndarray:
    """Return True for each row of `test` with no duplicate or near-duplicate in `train` or `unlabeled_texts`."""
    is_novel = find_novel_rows(train.texts + (unlabeled_texts or []) if train.has_text else [], test.texts)
    if train.features is None:
        return is_novel
    is_copy = np.isin(test.text_hashes, train.text_hashes) & (not _has_few_combinations(train.features))
    return np.where(list(map(bool, test.texts)), is_novel, ~is_copy)


def _has_few_combinations(features: FeatureTable) -> bool:
    combination_count = 1
    for index in np.flatnonzero(features.values.getnnz(axis=0)).tolist():
        combination_count *= len(np.unique(features.get_column(index)))
        if combination_count * _MIN_ROWS_PER_COMBINATION > len(features):
            return False
    return True
