"""Augmented rows for distillation on a count matrix. It has no word order, so each row samples two parents' entries."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from autofs.corpus import Corpus
from autofs.features.matrix import ENTRY_DTYPE, TermCounts

_AUGMENTATION_RATIO = 6
_MIN_AUGMENTATION_RATIO = 0.5
_ENTRY_PROBABILITY = 0.35
_MAX_PARENT_ENTRIES = 2_000_000
_MAX_TOTAL_ROWS = 20_000
_MAX_TARGET_CELLS = 400_000


def count_augmented_rows(corpus: Corpus) -> int:
    """Return the most augmented rows within the size limits, or 0 if they are too few or `corpus` is not counts."""
    if corpus.input_kind != "counts" or corpus.features is None:
        return 0
    row_count = len(corpus)
    max_total_rows = min(_MAX_TARGET_CELLS // len(corpus.classes), _MAX_TOTAL_ROWS)
    ratio = min(_AUGMENTATION_RATIO, _MAX_PARENT_ENTRIES / max(corpus.features.values.nnz, 1))
    augmented_count = min(int(ratio * row_count), max_total_rows - row_count)
    return augmented_count if augmented_count >= _MIN_AUGMENTATION_RATIO * row_count else 0


def append_augmented_rows(counts: TermCounts, pairs: np.ndarray, seed: int) -> TermCounts:
    """Return `counts`, which has no augmented rows, with one for each of the `pairs` of parent rows."""
    X = counts.take(np.arange(counts.n_texts), np.arange(counts.n_terms)).tocsr()
    rng = np.random.default_rng(seed)
    first_parents, second_parents = (_sample_entries(X[rows], rng) for rows in pairs.T)
    X = sparse.vstack([X, first_parents.maximum(second_parents)], "csr").tocsc()
    entries = np.zeros(X.nnz, ENTRY_DTYPE)
    entries["row"] = X.indices
    entries["count"] = X.data
    return replace(
        counts,
        starts=X.indptr.astype(np.int64),
        entries=entries,
        lengths=np.concatenate([counts.lengths, counts.lengths[pairs[:, 0]]]),
        augmentation_pairs=pairs,
    )


def _sample_entries(X: sparse.csr_matrix, rng: np.random.Generator) -> sparse.csr_matrix:
    """Keep each entry of `X` with probability _ENTRY_PROBABILITY, in place."""
    X.data *= rng.random(X.nnz) < _ENTRY_PROBABILITY
    X.eliminate_zeros()
    return X
