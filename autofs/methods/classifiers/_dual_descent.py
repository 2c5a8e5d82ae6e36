"""Dual coordinate descent for the L2-regularized squared hinge loss (Hsieh et al. 2008)."""

from functools import lru_cache
from itertools import cycle, islice

import numpy as np

from autofs.methods.sample import Sample
from autofs.methods.solver.kernels import Array, SparseArrays, add_outer_product, get_sparse_arrays, multiply_row
from autofs.methods.solver.log_loss import prepend_intercept
from autofs.methods.solver.simd import VECTOR_WIDTH, load, maximum, pad_columns, reduce_sum, store
from autofs.utils.jit import jit_kernel

_MAX_EPOCHS = 40
_TOLERANCE = 1e-3
_MIN_ROW_WEIGHT = 1e-9
# A shuffle costs a sixth of an epoch, and cycling through a few permutations converges as fast as new ones.
_PERMUTATION_COUNT = 5


def solve_svm_dual(sample: Sample, C: float) -> np.ndarray:
    """Return the padded one-versus-rest weights, with the intercept in row 0."""
    y = pad_columns(np.where(sample.targets > 0.5, 1, -1))
    W = np.zeros((sample.n_columns + 1, y.shape[1]), np.float32)
    alphas = np.zeros_like(y)
    X = get_sparse_arrays(prepend_intercept(sample.csr))
    indptr, _, data = X
    diagonal = (0.5 / (C * np.maximum(sample.weights, _MIN_ROW_WEIGHT))).astype(np.float32)
    curvatures = diagonal + np.add.reduceat(data**2, indptr[:-1])
    total_gain = 0.0
    for permutation in islice(cycle(_draw_permutations(len(y), sample.seed)), _MAX_EPOCHS):
        gain = _run_epoch(X, y, diagonal, curvatures, permutation, alphas, W)
        total_gain += gain
        if gain <= _TOLERANCE * total_gain:
            break
    return W


@lru_cache(4)
def _draw_permutations(row_count: int, seed: int) -> list[Array]:
    rng = np.random.default_rng(seed)
    return [rng.permutation(row_count).astype(np.uint32) for _ in range(_PERMUTATION_COUNT)]


@jit_kernel
def _run_epoch(
    X: SparseArrays, y: Array, diagonal: Array, curvatures: Array, permutation: Array, alphas: Array, W: Array
) -> float:
    """Update the dual variables `alphas` and W in place, and return twice the gain in the dual objective.

    `y` (±1) and `alphas` are (rows, classes). `diagonal` and `curvatures` are the paper's D_ii and Q_ii + D_ii.
    """
    gain = 0.0
    # Holds a row's decision values, and then its updates.
    buffer = np.empty((1, W.shape[1]), np.float32)
    for i in permutation:
        curvature = curvatures[i]
        multiply_row(X, i, W, buffer, 0)
        for c in range(0, W.shape[1], VECTOR_WIDTH):
            label = load(y, i, c)
            old_alpha = load(alphas, i, c)
            gradient = label * (load(buffer, 0, c) - label) + diagonal[i] * old_alpha
            new_alpha = maximum(old_alpha - gradient / curvature, 0)
            update = (new_alpha - old_alpha) * label
            store(alphas, i, c, new_alpha)
            store(buffer, 0, c, update)
            gain += curvature * reduce_sum(update * update)
        add_outer_product(X, i, W, buffer)
    return gain
