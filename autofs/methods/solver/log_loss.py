"""The L2-penalized log loss, and its minimization by preconditioned L-BFGS from a warm start."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from autofs.methods.solver import kernels
from autofs.methods.solver.simd import pad_columns

_INTERCEPT_PENALTY = 1e-2
_PADDING_LOGIT_MAGNITUDE = 1e4
_HISTORY_SIZE = 6
_PRECONDITIONER_UPDATE_ITERATIONS = (0, 3, 8, 20, 50)
_PRECONDITIONER_DAMPING = 0.1
_MAX_BACKTRACKS = 10
_MIN_BACKTRACK_FACTOR = 0.1
_MAX_BACKTRACK_FACTOR = 0.5
_ARMIJO_CONSTANT = 1e-4
_EPSILON = 1e-12


class _Iterate(NamedTuple):
    W: np.ndarray
    loss: float
    gradient: np.ndarray


class _CorrectionPair(NamedTuple):
    """One iteration's change in weights `s`, its change in gradient `y`, and their inner product."""

    s: np.ndarray
    y: np.ndarray
    sy: float


def prepend_intercept(X: Any) -> Any:
    """Return the sparse matrix X with a leading column of ones, in the same format."""
    ones = type(X)(np.ones((X.shape[0], 1), np.float32))
    return sparse.hstack([ones, X], format=X.format)


def build_padding_logits(n_classes: int) -> np.ndarray:
    """Return the row that, added to padded logits, gives the padding columns zero probability."""
    return (pad_columns(np.ones((1, n_classes))) - 1) * _PADDING_LOGIT_MAGNITUDE


class LogLoss:
    """The softmax loss, or one sigmoid loss per class if not `multinomial`, plus `penalty / 2 * |W|²`.

    Column 0 of a design matrix is the intercept. `probabilities` is overwritten by each evaluation.
    """

    def __init__(self, targets: np.ndarray, weights: np.ndarray, penalty: float, multinomial: bool = True) -> None:
        self.targets = pad_columns(targets * weights[:, None])
        self.row_weights = self.targets.sum(axis=1) if multinomial else weights.astype(np.float32)
        self.penalty = penalty
        self.multinomial = multinomial
        self.padding_logits = build_padding_logits(targets.shape[1])
        self.probabilities = np.zeros_like(self.targets)

    def make_zero_weights(self, n_columns: int) -> np.ndarray:
        return np.zeros((n_columns, self.targets.shape[1]), np.float32)

    def add_hessian_diagonal(self, X: kernels.SparseArrays, out: np.ndarray) -> None:
        """Add the diagonal of the unpenalized Hessian at the last evaluated weights to `out`."""
        indptr, indices, data = X
        kernels.add_hessian_diagonal((indptr, indices, data * data), self.probabilities, self.row_weights, out)

    def minimize(self, X: kernels.SparseArrays, W: np.ndarray, max_iterations: int, tolerance: float) -> np.ndarray:
        """Run L-BFGS from W on the CSR matrix X, until the relative decrease in loss is below `tolerance`.

        SciPy's L-BFGS takes no preconditioner, and needs several times as many iterations when term
        frequencies are unequal.
        """
        penalties = np.full((len(W), 1), self.penalty, np.float32)
        penalties[0] = _INTERCEPT_PENALTY
        _, indices, data = X
        column_means = (np.bincount(indices, data, len(W)) / len(self.row_weights)).astype(np.float32)
        column_means[0] = 0

        evaluate_loss = partial(self._evaluate, X, penalties)
        current = evaluate_loss(W)
        history: deque[_CorrectionPair] = deque(maxlen=_HISTORY_SIZE)
        for iteration in range(max_iterations):
            if iteration in _PRECONDITIONER_UPDATE_ITERATIONS:
                # Damping keeps steps short where a rare class has almost no curvature yet.
                curvature = penalties + _PRECONDITIONER_DAMPING * np.abs(current.gradient)
                curvature[0] += 1
                self.add_hessian_diagonal(X, curvature)
                precondition = partial(_apply_preconditioner, curvature, column_means)
            direction = _compute_direction(current.gradient, history, precondition)
            accepted = _search_line(evaluate_loss, current, direction)
            if accepted is None:
                evaluate_loss(current.W)  # Restores `probabilities`.
                break
            s = accepted.W - current.W
            y = accepted.gradient - current.gradient
            sy = float(np.vdot(s, y))
            if sy > _EPSILON:
                history.append(_CorrectionPair(s, y, sy))
            has_converged = iteration > 1 and current.loss - accepted.loss < tolerance * accepted.loss
            current = accepted
            if has_converged:
                break
        return current.W

    def _evaluate(self, X: kernels.SparseArrays, penalties: np.ndarray, W: np.ndarray) -> _Iterate:
        gradient = penalties * W
        regularization = float(np.vdot(gradient, W)) / 2
        data_loss = kernels.compute_loss_and_gradient(
            X, W, self.padding_logits, self.targets, self.row_weights, self.multinomial, self.probabilities, gradient
        )
        return _Iterate(W, regularization + data_loss, gradient)


def _apply_preconditioner(curvature: np.ndarray, column_means: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """Divide `vector` by the diagonal `curvature`, in the coordinates of centered columns."""
    scaled = (vector - column_means[:, None] * vector[0]) / curvature
    scaled[0] -= column_means @ scaled
    return scaled


def _compute_direction(
    gradient: np.ndarray, history: deque[_CorrectionPair], precondition: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Return the approximate inverse Hessian times `gradient`, by the L-BFGS two-loop recursion."""
    if not history:
        return precondition(gradient) / 2
    direction = gradient.copy()
    alphas = []
    for s, y, sy in reversed(history):
        alpha = float(np.vdot(s, direction)) / sy
        direction -= alpha * y
        alphas.append(alpha)
    latest = history[-1]
    direction = precondition(direction) * (latest.sy / float(np.vdot(latest.y, precondition(latest.y))))
    for (s, y, sy), alpha in zip(history, reversed(alphas), strict=True):
        direction += (alpha - float(np.vdot(y, direction)) / sy) * s
    return direction


def _search_line(
    evaluate_loss: Callable[[np.ndarray], _Iterate], start: _Iterate, direction: np.ndarray
) -> _Iterate | None:
    """Backtrack along `-direction` by quadratic interpolation until the Armijo condition holds; None on failure."""
    step_size = 1.0
    slope = float(np.vdot(start.gradient, direction))
    for _ in range(_MAX_BACKTRACKS):
        candidate = evaluate_loss(start.W - step_size * direction)
        if candidate.loss <= start.loss - _ARMIJO_CONSTANT * step_size * slope:
            return candidate
        factor = step_size * slope / (2 * (candidate.loss - start.loss + step_size * slope) + _EPSILON)
        step_size *= min(_MAX_BACKTRACK_FACTOR, max(_MIN_BACKTRACK_FACTOR, factor))
    return None
