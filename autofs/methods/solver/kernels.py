"""Numba kernels for the log loss and its derivatives.

Sparse matrices are passed as (indptr, indices, data). Dense matrices are float32 and have one column per
class, padded to a multiple of VECTOR_WIDTH; `c` is the first column of a vector of classes.

W, G, H : (features, classes)
    The weights, the gradient and the diagonal of the Hessian.
P : (rows, classes)
    The predicted probabilities.
targets : (rows, classes)
    The targets, multiplied by `row_weights`.
row_weights : (rows,)
padding_logits : (1, classes)
    Zero for real classes and very negative for padding, which therefore gets no probability.
"""

from typing import Any

import numpy as np

from autofs.methods.solver.simd import (
    VECTOR_WIDTH,
    broadcast,
    exp,
    load,
    maximum,
    reduce_max,
    reduce_product,
    reduce_sum,
    store,
)
from autofs.utils.jit import jit_inline, jit_kernel

Array = np.ndarray
SparseArrays = tuple[Array, Array, Array]

# The modes of `evaluate_column_steps`.
LOSS_ONLY = 0
WITH_DERIVATIVES = 1
UPDATE_PROBABILITIES = 2

# Smaller squared updates are skipped. With many classes, most of a row's residuals are this small.
_MIN_SQUARED_UPDATE = 1e-9
_ROWS_PER_BLOCK = 32
_MIN_CURVATURE_FRACTION = 0.05
_GRADIENT_DAMPING = 0.15


def get_sparse_arrays(matrix: Any) -> SparseArrays:
    """Return the arrays of a CSR or CSC matrix, in the dtypes that the kernels are compiled for."""
    return (
        matrix.indptr.astype(np.int64),
        np.require(matrix.indices, np.int32, ["C", "W"]),
        np.require(matrix.data, np.float32, ["C", "W"]),
    )


@jit_inline
def multiply_row(X: SparseArrays, i: int, matrix: Array, out: Array, out_row: int) -> None:
    """Overwrite `out[out_row]` with `X[i] @ matrix`."""
    indptr, indices, data = X
    width = matrix.shape[1]
    start = 0
    # Four independent accumulators hide the latency of addition. The last block may overlap the previous one.
    while width >= 4 * VECTOR_WIDTH and width - start > VECTOR_WIDTH:
        c = min(start, width - 4 * VECTOR_WIDTH)
        sum0 = broadcast(0)
        sum1 = broadcast(0)
        sum2 = broadcast(0)
        sum3 = broadcast(0)
        for entry in range(indptr[i], indptr[i + 1]):
            j = np.uint32(indices[entry])
            x = data[entry]
            sum0 = sum0 + x * load(matrix, j, c)
            sum1 = sum1 + x * load(matrix, j, c + VECTOR_WIDTH)
            sum2 = sum2 + x * load(matrix, j, c + 2 * VECTOR_WIDTH)
            sum3 = sum3 + x * load(matrix, j, c + 3 * VECTOR_WIDTH)
        store(out, out_row, c, sum0)
        store(out, out_row, c + VECTOR_WIDTH, sum1)
        store(out, out_row, c + 2 * VECTOR_WIDTH, sum2)
        store(out, out_row, c + 3 * VECTOR_WIDTH, sum3)
        start = c + 4 * VECTOR_WIDTH
    for c in range(start, width, VECTOR_WIDTH):
        sum0 = broadcast(0)
        for entry in range(indptr[i], indptr[i + 1]):
            sum0 = sum0 + data[entry] * load(matrix, np.uint32(indices[entry]), c)
        store(out, out_row, c, sum0)


@jit_inline
def add_outer_product(X: SparseArrays, i: int, matrix: Array, updates: Array) -> None:
    """Add `outer(X[i], updates[0])` to `matrix` in place, skipping negligible updates."""
    indptr, indices, data = X
    unrolled_width = matrix.shape[1] // (2 * VECTOR_WIDTH) * 2 * VECTOR_WIDTH
    for c in range(0, unrolled_width, 2 * VECTOR_WIDTH):
        update0 = load(updates, 0, c)
        update1 = load(updates, 0, c + VECTOR_WIDTH)
        if reduce_max(update0 * update0 + update1 * update1) > _MIN_SQUARED_UPDATE:
            for entry in range(indptr[i], indptr[i + 1]):
                j = np.uint32(indices[entry])
                x = data[entry]
                store(matrix, j, c, load(matrix, j, c) + x * update0)
                store(matrix, j, c + VECTOR_WIDTH, load(matrix, j, c + VECTOR_WIDTH) + x * update1)
    if unrolled_width < matrix.shape[1]:
        update0 = load(updates, 0, unrolled_width)
        if reduce_max(update0 * update0) > _MIN_SQUARED_UPDATE:
            for entry in range(indptr[i], indptr[i + 1]):
                j = np.uint32(indices[entry])
                store(matrix, j, unrolled_width, load(matrix, j, unrolled_width) + data[entry] * update0)


@jit_inline
def apply_softmax(logits: Array, i: int) -> float:
    """Overwrite `logits[i]` with its softmax, and return its log-sum-exp."""
    maxima = broadcast(-1e30)
    sums = broadcast(0)
    for c in range(0, logits.shape[1], VECTOR_WIDTH):
        maxima = maximum(maxima, load(logits, i, c))
    max_logit = reduce_max(maxima)
    for c in range(0, logits.shape[1], VECTOR_WIDTH):
        exponentials = exp(load(logits, i, c) - max_logit)
        store(logits, i, c, exponentials)
        sums = sums + exponentials
    normalizer = reduce_sum(sums)
    for c in range(0, logits.shape[1], VECTOR_WIDTH):
        store(logits, i, c, load(logits, i, c) * (np.float32(1) / normalizer))
    return max_logit + np.log(normalizer)


@jit_inline
def _apply_sigmoid(logits: Array, i: int) -> float:
    """Overwrite `logits[i]` with its sigmoid, and return the sum of its softplus values."""
    softplus_sum = 0.0
    for c in range(0, logits.shape[1], VECTOR_WIDTH):
        z = load(logits, i, c)
        softplus_sum += reduce_sum(maximum(z, 0)) + np.log(reduce_product(1 + exp(0 - maximum(z, 0 - z))))
        store(logits, i, c, 1 / (1 + exp(0 - z)))
    return softplus_sum


@jit_kernel
def compute_loss_and_gradient(
    X: SparseArrays,
    W: Array,
    padding_logits: Array,
    targets: Array,
    row_weights: Array,
    multinomial: bool,
    P: Array,
    G: Array,
) -> float:
    """Return the log loss of the CSR matrix X at W. Overwrite P, and add the gradient to G."""
    loss = 0.0
    residuals = np.empty((1, W.shape[1]), np.float32)
    # Rows differ in length, so the sparse loops mispredict branches. In a loop of their own, softmaxes pipeline.
    for block_start in range(0, len(row_weights), _ROWS_PER_BLOCK):
        block = range(block_start, min(block_start + _ROWS_PER_BLOCK, len(row_weights)))
        for i in block:
            multiply_row(X, i, W, P, i)
        target_logits = broadcast(0)
        for i in block:
            for c in range(0, W.shape[1], VECTOR_WIDTH):
                z = load(P, i, c)
                target_logits = target_logits + z * load(targets, i, c)
                store(P, i, c, z + load(padding_logits, 0, c))
            loss += row_weights[i] * (apply_softmax(P, i) if multinomial else _apply_sigmoid(P, i))
        loss -= reduce_sum(target_logits)
        for i in block:
            for c in range(0, W.shape[1], VECTOR_WIDTH):
                store(residuals, 0, c, load(P, i, c) * row_weights[i] - load(targets, i, c))
            add_outer_product(X, i, G, residuals)
    return loss


@jit_kernel
def add_hessian_diagonal(X_squared: SparseArrays, P: Array, row_weights: Array, H: Array) -> None:
    """Add the diagonal of the Hessian to H. `X_squared` is the element-wise square of the CSR matrix."""
    variances = np.empty((1, P.shape[1]), np.float32)
    for i in range(len(row_weights)):
        for c in range(0, P.shape[1], VECTOR_WIDTH):
            p = load(P, i, c)
            store(variances, 0, c, p * (1 - p) * row_weights[i])
        add_outer_product(X_squared, i, H, variances)


@jit_kernel
def compute_score_statistics(
    X: SparseArrays, columns: Array, P: Array, targets: Array, row_weights: Array, penalty: float
) -> tuple[Array, Array]:
    """Return the score statistic and the effective degrees of freedom of each of `columns` of the CSC matrix X.

    The statistic, gradient² / curvature, estimates twice the loss reduction from adding the column.
    """
    indptr, indices, data = X
    statistics = np.zeros(len(columns), np.float32)
    degrees_of_freedom = np.zeros(len(columns), np.float32)
    # Each row holds a vector of residuals, then a vector of variances.
    moments = np.empty((len(P), 2 * VECTOR_WIDTH), np.float32)
    # One vector of classes at a time, so that `moments` stays in the CPU cache.
    for c in range(0, P.shape[1], VECTOR_WIDTH):
        intercept_curvature = broadcast(1e-6)
        for row in range(len(P)):
            p = load(P, row, c)
            store(moments, row, 0, load(targets, row, c) - p * row_weights[row])
            store(moments, row, VECTOR_WIDTH, p * (1 - p) * row_weights[row])
            intercept_curvature = intercept_curvature + load(moments, row, VECTOR_WIDTH)
        for k in range(len(columns)):
            gradient = broadcast(0)
            cross_curvature = broadcast(0)
            curvature = broadcast(0)
            for entry in range(indptr[columns[k]], indptr[columns[k] + 1]):
                i = np.uint32(indices[entry])
                x = data[entry]
                gradient = gradient + x * load(moments, i, 0)
                scaled_variance = x * load(moments, i, VECTOR_WIDTH)
                cross_curvature = cross_curvature + scaled_variance
                curvature = curvature + x * scaled_variance
            # The intercept absorbs part of a frequent term's effect.
            schur_complement = curvature - cross_curvature * cross_curvature / intercept_curvature
            curvature = maximum(schur_complement, _MIN_CURVATURE_FRACTION * curvature)
            # A long Newton step overestimates the gain, because the loss is asymptotically linear.
            damped_curvature = curvature + penalty + _GRADIENT_DAMPING * maximum(gradient, 0 - gradient)
            statistics[k] += reduce_sum(gradient * gradient / damped_curvature)
            degrees_of_freedom[k] += reduce_sum(curvature / (curvature + penalty))
    return statistics, degrees_of_freedom


@jit_kernel
def evaluate_column_steps(
    X: SparseArrays, columns: Array, steps: Array, P: Array, targets: Array, row_weights: Array, mode: int
) -> tuple[Array, Array, Array]:
    """Evaluate the softmax loss after adding `steps[k]` to the weights of `columns[k]` alone, for each k.

    X is CSC. Return the changes in loss, then G and H after each step; these two are zero if `mode` is
    LOSS_ONLY. UPDATE_PROBABILITIES also applies the steps to P in place.
    """
    indptr, indices, data = X
    loss_changes = np.zeros(len(columns))
    G = np.zeros_like(steps)
    H = np.zeros_like(steps)
    unnormalized_probabilities = np.empty((1, P.shape[1]), np.float32)
    for k in range(len(columns)):
        loss_change = 0.0
        squared_step = broadcast(0)
        for c in range(0, P.shape[1], VECTOR_WIDTH):
            squared_step = squared_step + load(steps, k, c) * load(steps, k, c)
        is_zero_step = reduce_sum(squared_step) == 0
        for entry in range(indptr[columns[k]], indptr[columns[k] + 1]):
            i = np.uint32(indices[entry])
            x = data[entry]
            scale = np.float32(1)
            if not is_zero_step:
                sums = broadcast(0)
                target_logits = broadcast(0)
                for c in range(0, P.shape[1], VECTOR_WIDTH):
                    z = x * load(steps, k, c)
                    unnormalized = load(P, i, c) * exp(z)
                    store(unnormalized_probabilities, 0, c, unnormalized)
                    sums = sums + unnormalized
                    target_logits = target_logits + z * load(targets, i, c)
                normalizer = reduce_sum(sums)
                loss_change += row_weights[i] * np.log(normalizer) - reduce_sum(target_logits)
                scale = np.float32(1) / normalizer
            if mode == LOSS_ONLY:
                continue
            for c in range(0, P.shape[1], VECTOR_WIDTH):
                p = load(P, i, c) if is_zero_step else load(unnormalized_probabilities, 0, c) * scale
                if mode == UPDATE_PROBABILITIES:
                    store(P, i, c, p)
                store(G, k, c, load(G, k, c) + x * (p * row_weights[i] - load(targets, i, c)))
                store(H, k, c, load(H, k, c) + (x * x * row_weights[i]) * p * (1 - p))
        loss_changes[k] = loss_change
    return loss_changes, G, H


@jit_kernel
def compute_lower_gram(X: SparseArrays, column_count: int, row_weights: Array) -> Array:
    """Return the lower triangle of `X.T @ diag(row_weights) @ X`, for a CSR matrix with sorted indices."""
    indptr, indices, data = X
    gram = np.zeros((column_count, column_count))
    for i in range(len(row_weights)):
        for entry in range(indptr[i], indptr[i + 1]):
            x = data[entry] * row_weights[i]
            j = np.uint32(indices[entry])
            for other_entry in range(indptr[i], entry + 1):
                gram[j, np.uint32(indices[other_entry])] += x * data[other_entry]
    return gram
