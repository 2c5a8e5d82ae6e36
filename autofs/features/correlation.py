"""Find terms whose counts nearly equal those of other terms."""

import numpy as np
from scipy import sparse

from autofs.features.matrix import TermCounts

_MIN_COSINE = 0.9
# Two binary columns with a lower ratio of document frequencies cannot reach _MIN_COSINE.
_MIN_DF_RATIO = _MIN_COSINE**2


def find_redundant_columns(
    counts: TermCounts, rows: np.ndarray, df: np.ndarray, columns: np.ndarray, reference_columns: np.ndarray
) -> np.ndarray:
    """Return a mask over `columns`: True where the counts in `rows` nearly equal those of a reference column.

    `df` has every term's document frequency in `rows`. Comparing only similar frequencies keeps products sparse.
    """
    is_redundant = np.zeros(len(columns), bool)
    reference_columns = reference_columns[df[reference_columns] > 0]
    buckets = np.log2(df[reference_columns]).astype(int)
    for bucket in np.unique(buckets):
        references = reference_columns[buckets == bucket]
        min_df = df[references].min() * _MIN_DF_RATIO
        max_df = df[references].max() / _MIN_DF_RATIO
        indices = np.flatnonzero((df[columns] >= min_df) & (df[columns] <= max_df))
        if len(indices):
            candidates = _normalize_columns(counts.take(rows, columns[indices]))
            cosines = (candidates.T @ _normalize_columns(counts.take(rows, references))).tocoo()
            is_redundant[indices[cosines.row[cosines.data >= _MIN_COSINE]]] = True
    return is_redundant


def _normalize_columns(matrix: sparse.csc_matrix) -> sparse.csc_matrix:
    from scipy.sparse.linalg import norm  # Deferred, because it imports all of scipy.linalg.

    return matrix @ sparse.diags(1 / norm(matrix, axis=0))
