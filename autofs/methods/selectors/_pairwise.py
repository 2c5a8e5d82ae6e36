"""Pairwise column statistics, for the selectors that are quadratic in their pool size."""

from typing import Any

import numpy as np
from scipy import sparse

from autofs.methods.sample import normalize_weights

_CELLS_PER_BLOCK = 4_000_000
# BLAS does about this many multiplications in the time that a sparse product does one.
_DENSE_SPEEDUP = 150
_MIN_RELATIVE_VARIANCE = 1e-10


def compute_gram_matrix(X: Any, weights: np.ndarray) -> np.ndarray:
    """Return the dense matrix X.T @ diag(weights) @ X."""
    if not sparse.issparse(X):
        return (X.T * weights.astype(float)) @ X
    scaled = sparse.csr_matrix(sparse.diags(np.sqrt(weights, dtype=float)) @ X)
    row_count, column_count = scaled.shape
    sparse_multiplications = np.square(np.diff(scaled.indptr), dtype=float).sum()
    if _DENSE_SPEEDUP * sparse_multiplications < row_count * column_count**2:
        return (scaled.T @ scaled).toarray()
    gram = np.zeros((column_count, column_count))
    block_size = max(1, _CELLS_PER_BLOCK // column_count)
    for start in range(0, row_count, block_size):
        block = scaled[start : start + block_size].toarray()
        gram += block.T @ block
    return gram


def compute_covariances(X: Any, weights: np.ndarray) -> np.ndarray:
    """Return the weighted covariance matrix of the columns of `X`, exactly zero for a constant column."""
    weights = normalize_weights(weights)
    means = X.T @ weights
    covariances = compute_gram_matrix(X, weights)
    covariances -= np.outer(means, means)
    is_constant = covariances.diagonal() <= _MIN_RELATIVE_VARIANCE * means**2
    covariances[is_constant] = 0
    covariances[:, is_constant] = 0
    return covariances
