"""Blockwise dense computation on many rows, in bounded memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from autofs.runtime.maps import to_dense

_BLOCK_CELLS = 500_000


def apply_in_blocks(function: Callable[[np.ndarray], np.ndarray], X: Any, width: int) -> np.ndarray:
    """Apply `function`, which allocates `width` cells for each row, to dense float32 blocks of the rows of X."""
    X = X.tocsr() if sparse.issparse(X) else X
    block_rows = max(1, _BLOCK_CELLS // max(width, X.shape[1]))
    blocks = (to_dense(X[start : start + block_rows]) for start in range(0, max(X.shape[0], 1), block_rows))
    return np.concatenate([function(block.astype(np.float32, copy=False)) for block in blocks])
