"""Row weights. Throughout the package, `weights` has a positive number for each row, or is None for equal weights."""

import numpy as np


def normalize_row_weights(weights: np.ndarray | None, row_count: int) -> np.ndarray:
    """Return `weights` scaled to a mean of 1."""
    if weights is None or not row_count:
        return np.ones(row_count)
    return np.asarray(weights, float) / np.mean(weights, dtype=float)


def take_weights(weights: np.ndarray | None, rows: np.ndarray | slice) -> np.ndarray | None:
    return None if weights is None else np.asarray(weights)[rows]


def sum_group_weights(weights: np.ndarray | None, group_ids: np.ndarray | None, row_count: int) -> np.ndarray:
    """Return each group's total normalized weight. Without `group_ids`, each row is a group."""
    row_weights = normalize_row_weights(weights, row_count)
    if group_ids is None:
        return row_weights
    return np.bincount(np.unique(group_ids, return_inverse=True)[1], row_weights)


def resample_by_weight(weights: np.ndarray | None) -> np.ndarray | slice:
    """Return an index that repeats each row in proportion to its weight, for a fit that takes no weights.

    This is systematic resampling: it is deterministic, keeps the row count, and is exact to within one row.
    """
    if weights is None:
        return slice(None)
    cumulative_weights = np.cumsum(normalize_row_weights(weights, len(weights)))
    return np.searchsorted(cumulative_weights, np.arange(len(weights)) + 0.5)
