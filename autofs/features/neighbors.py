"""Nearest neighbors of dense vectors, by cosine similarity."""

import numpy as np

_CELLS_PER_BLOCK = 2_000_000


def normalize_rows(vectors: np.ndarray) -> np.ndarray:
    """Return `vectors` as float32 rows of unit length. A zero row stays zero."""
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return (vectors / np.where(norms > 0, norms, 1)).astype(np.float32)


def find_nearest_neighbors(vectors: np.ndarray, pool_rows: np.ndarray, neighbor_count: int) -> np.ndarray:
    """Return the nearest `pool_rows` of each of the unit `vectors`, with shape (len(vectors), neighbor_count).

    A row is not its own neighbor, so `pool_rows` must be longer than `neighbor_count`.
    """
    pool = vectors[pool_rows]
    block_size = max(_CELLS_PER_BLOCK // len(pool), 1)
    blocks = []
    for start in range(0, len(vectors), block_size):
        similarities = vectors[start : start + block_size] @ pool.T
        own_indices = np.flatnonzero((pool_rows >= start) & (pool_rows < start + block_size))
        similarities[pool_rows[own_indices] - start, own_indices] = -np.inf
        blocks.append(pool_rows[np.argpartition(similarities, -neighbor_count, axis=1)[:, -neighbor_count:]])
    return np.concatenate(blocks)
