"""A softmax regression on an active set of terms, which estimates the effect of adding or dropping each term."""

import copy
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from autofs.methods.sample import Sample
from autofs.methods.solver import kernels
from autofs.methods.solver.log_loss import LogLoss, prepend_intercept
from autofs.methods.weightings.normalization import fit_normalization
from autofs.runtime.weighter import Weighter

_NEWTON_ITERATIONS = 2
_NEWTON_BACKTRACK_FACTOR = 0.4
# The weights of two classes move in opposition, which doubles a step that treats them as independent.
_BINARY_NEWTON_DAMPING = 0.6
_OPTIMISM_PER_DEGREE_OF_FREEDOM = 1.5
# Discounting the gains computed before the last addition avoids recomputing near ties.
_STALE_GAIN_DISCOUNT = 0.9
_COLD_START_ITERATIONS = 36
_REFIT_ITERATIONS = 9
# Dropping the least useful terms changes the other weights little.
_ITERATIONS_AFTER_DROP = 6
_REFIT_TOLERANCE = 5e-4
_FIXED_COLUMN_REMOVAL_COST = 1e30
_MIN_REMOVAL_COST = 1e-6
# A downdate of the inverse Gram matrix skips the rows whose relative coupling is below this.
_MIN_COUPLING = 0.02
# Keeps the Gram matrix positive definite despite rounding.
_GRAM_JITTER = 1e-5


class _ColumnFits(NamedTuple):
    """For each column, added alone: its optimal weights, the reduction in loss, and the optimism penalty."""

    weights: np.ndarray
    gains: np.ndarray
    optimism: np.ndarray


def build_design_matrix(
    sample: Sample, length_power: float, length_features: bool, kept_count: int = 0
) -> tuple[sparse.csc_matrix, int]:
    """Return the design matrix and the number of its leading columns that are always active.

    Those are the intercept, any length features and the first `kept_count` columns of `sample`. Term values
    are length-normalized log counts. None depends on the other terms, so a change of active set needs no
    reweighting.
    """
    weighter = fit_normalization(Weighter("log"), sample, "length", length_power, length_features)
    term_values = weighter.compute_term_values(sample.csc, sample.lengths)
    if length_features:
        length_values = weighter.compute_length_values(sample.lengths)
    else:
        length_values = np.zeros((len(sample), 0), np.float32)
    fixed_values = prepend_intercept(sparse.csc_matrix(length_values))
    return sparse.hstack([fixed_values, term_values], format="csc"), fixed_values.shape[1] + kept_count


def penalize_gains(gains: np.ndarray, optimism: np.ndarray) -> np.ndarray:
    """Return gains² / (gains + optimism), a non-negative approximation of gains - optimism.

    `gains` is each term's reduction in training loss, and `optimism` is its AIC-style penalty. Unlike the
    difference, this ranks a weak frequent term above a useless rare one.
    """
    return gains * gains / (gains + optimism + 1e-12)


def _invert_positive_definite(lower_triangle: np.ndarray) -> np.ndarray:
    """Invert a symmetric matrix by Cholesky factorization, which is several times faster than `inv`."""
    cholesky_factor = lapack.dpotrf(lower_triangle.T)[0]
    upper_triangle = lapack.dpotri(cholesky_factor, overwrite_c=True)[0]
    inverse = np.add(upper_triangle.T, upper_triangle, dtype=np.float32, order="C")
    np.fill_diagonal(inverse, upper_triangle.diagonal())
    return inverse


class ActiveSet:
    """An L2-penalized softmax regression on a changing subset of the columns of `design`.

    The first `fixed_count` columns are always active. The others are terms, indexed from zero.
    `term_priors` multiplies each term's gain, so that a term with a lower prior must earn more to be selected.
    """

    def __init__(
        self,
        design: sparse.csc_matrix,
        fixed_count: int,
        sample: Sample,
        penalty: float,
        term_priors: np.ndarray | float = 1.0,
    ) -> None:
        self._priors = np.ones(design.shape[1], np.float32)
        self._priors[fixed_count:] = term_priors
        self._design = design
        self._design_arrays = kernels.get_sparse_arrays(design)
        self._fixed_count = fixed_count
        self._loss = LogLoss(sample.targets, sample.weights, penalty)
        self._newton_damping = _BINARY_NEWTON_DAMPING if sample.n_classes == 2 else 1.0
        absolute_sums = np.asarray(abs(design).sum(axis=0)).ravel()
        self._nonzero_means = absolute_sums / np.maximum(np.diff(design.indptr), 1) + 1e-6
        self._refit(np.arange(fixed_count), self._loss.make_zero_weights(fixed_count), _REFIT_ITERATIONS)

    def __len__(self) -> int:
        return len(self._active_columns) - self._fixed_count

    @property
    def terms(self) -> np.ndarray:
        """The indices of the active terms."""
        return self._active_columns[self._fixed_count :] - self._fixed_count

    def copy(self) -> Self:
        """Return an independent model that shares the read-only arrays."""
        clone = copy.copy(self)
        clone._loss = copy.copy(self._loss)
        clone._loss.probabilities = self._loss.probabilities.copy()
        return clone

    def reset(self, terms: np.ndarray, cold_start: bool = False) -> None:
        """Refit on `terms`, starting from the current weights. `cold_start` iterates longer, for many new terms."""
        all_weights = self._loss.make_zero_weights(self._design.shape[1])
        all_weights[self._active_columns] = self._weights
        columns = np.concatenate([np.arange(self._fixed_count), terms + self._fixed_count])
        self._refit(columns, all_weights[columns], _COLD_START_ITERATIONS if cold_start else _REFIT_ITERATIONS)

    def screen_terms(self, count: int, candidates: np.ndarray | None = None) -> np.ndarray:
        """Return the best `count` inactive `candidates` (default: all terms) by penalized score test, best first."""
        is_eligible = np.zeros(self._design.shape[1] - self._fixed_count, bool)
        is_eligible[slice(None) if candidates is None else candidates] = True
        is_eligible[self.terms] = False
        terms = np.flatnonzero(is_eligible)
        loss = self._loss
        statistics, degrees_of_freedom = kernels.compute_score_statistics(
            self._design_arrays,
            terms + self._fixed_count,
            loss.probabilities,
            loss.targets,
            loss.row_weights,
            float(loss.penalty),
        )
        gains = penalize_gains(statistics / 2, _OPTIMISM_PER_DEGREE_OF_FREEDOM * degrees_of_freedom)
        gains *= self._priors[terms + self._fixed_count]
        return terms[np.argsort(-gains, kind="stable")[:count]]

    def add_terms(self, candidates: np.ndarray, count: int) -> None:
        """Add the best `count` of `candidates` by lazy greedy selection, then refit."""
        columns = candidates + self._fixed_count
        weights, gains, optimism = self._fit_single_columns(columns)
        priors = self._priors[columns]
        gains = priors * penalize_gains(gains, optimism)
        is_current = np.ones(len(columns), bool)
        selected: list[int] = []
        while len(selected) < min(count, len(columns)):
            best = int(np.where(is_current, gains, _STALE_GAIN_DISCOUNT * gains).argmax())
            if is_current[best]:
                self._evaluate_steps(columns[[best]], weights[[best]], kernels.UPDATE_PROBABILITIES)
                selected.append(best)
                gains[best] = -np.inf
                is_current[:] = False
            else:
                updated = self._fit_single_columns(columns[[best]], initial_weights=weights[[best]])
                weights[[best]] = updated.weights
                gains[best] = priors[best] * penalize_gains(updated.gains[0], optimism[best])
                is_current[best] = True
        active_columns = np.concatenate([self._active_columns, columns[selected]])
        self._refit(active_columns, np.vstack([self._weights, weights[selected]]), _REFIT_ITERATIONS)

    def drop_terms(self, count: int) -> None:
        """Drop the `count` terms of lowest removal cost, then refit.

        Each cost is divided by the term's variance inflation factor, since correlated terms compensate for it.
        """
        fixed_costs = np.full(self._fixed_count, _FIXED_COLUMN_REMOVAL_COST)
        costs = np.concatenate([fixed_costs, self.compute_removal_costs()])
        curvatures = np.zeros_like(self._weights)
        self._loss.add_hessian_diagonal(self._active_rows, curvatures)
        optimism = self._compute_optimism(curvatures)
        gram = self._compute_lower_gram()
        inverse = _invert_positive_definite(gram)
        priors = self._priors[self._active_columns]
        is_kept = np.ones(len(costs), bool)
        for _ in range(count):
            variance_inflation = np.maximum(gram.diagonal() * inverse.diagonal(), 1)
            gains = priors * penalize_gains(costs / variance_inflation, optimism)
            worst = int(np.argmin(np.where(is_kept, gains, np.inf)))
            is_kept[worst] = False
            coupled = np.flatnonzero(np.abs(inverse[worst]) > _MIN_COUPLING * inverse[worst, worst])
            inverse[coupled] -= np.outer(inverse[worst, coupled] / inverse[worst, worst], inverse[worst])
        self._refit(self._active_columns[is_kept], self._weights[is_kept], _ITERATIONS_AFTER_DROP)

    def compute_removal_costs(self) -> np.ndarray:
        """Return the increase in loss from removing each active term, with all other weights fixed."""
        columns = self._active_columns[self._fixed_count :]
        weights = self._weights[self._fixed_count :]
        loss_changes, _, _ = self._evaluate_steps(columns, -weights, kernels.LOSS_ONLY)
        return np.maximum(loss_changes - self._compute_l2_penalties(weights), _MIN_REMOVAL_COST)

    def _refit(self, columns: np.ndarray, initial_weights: np.ndarray, max_iterations: int) -> None:
        self._active_columns = columns
        self._active_rows = kernels.get_sparse_arrays(self._design[:, columns].tocsr())
        self._weights = self._loss.minimize(self._active_rows, initial_weights, max_iterations, _REFIT_TOLERANCE)

    def _evaluate_steps(
        self, columns: np.ndarray, steps: np.ndarray, mode: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        loss = self._loss
        return kernels.evaluate_column_steps(
            self._design_arrays, columns, steps, loss.probabilities, loss.targets, loss.row_weights, mode
        )

    def _fit_single_columns(self, columns: np.ndarray, initial_weights: np.ndarray | None = None) -> _ColumnFits:
        """Fit each column alone by damped Newton steps, with all other weights fixed."""
        penalty = self._loss.penalty
        scales = self._nonzero_means[columns, None]
        best_weights = self._loss.make_zero_weights(len(columns))
        best_gains = np.full(len(columns), -np.inf)
        step = np.zeros_like(best_weights)
        weights = np.zeros_like(best_weights) if initial_weights is None else initial_weights
        iteration_count = _NEWTON_ITERATIONS if initial_weights is None else 1
        for iteration in range(iteration_count + 1):
            is_last = iteration == iteration_count
            mode = kernels.LOSS_ONLY if is_last else kernels.WITH_DERIVATIVES
            loss_changes, G, H = self._evaluate_steps(columns, weights, mode)
            gains = -loss_changes - self._compute_l2_penalties(weights)
            has_improved = (gains > best_gains)[:, None]
            best_weights = np.where(has_improved, weights, best_weights)
            best_gains = np.fmax(gains, best_gains)
            if is_last:
                break
            curvatures = H
            newton_step = -self._newton_damping * scales * (G + penalty * weights) / (H + penalty)
            # The logarithm of the Newton step is exact for a rare class, where the plain step overshoots.
            log_step = np.copysign(np.log1p(np.abs(newton_step)), newton_step) / scales
            step = np.where(has_improved, log_step, _NEWTON_BACKTRACK_FACTOR * step)
            weights = (best_weights + step).astype(np.float32)
        best_weights[best_gains < 0] = 0
        return _ColumnFits(best_weights, np.maximum(best_gains, 0), self._compute_optimism(curvatures))

    def _compute_l2_penalties(self, weights: np.ndarray) -> np.ndarray:
        return self._loss.penalty / 2 * (weights * weights).sum(axis=1)

    def _compute_optimism(self, curvatures: np.ndarray) -> np.ndarray:
        """Return each term's expected reduction in training loss that does not generalize.

        As in the AIC, it is proportional to the effective degrees of freedom: about one per class for a
        frequent term, and far fewer for a rare one.
        """
        return _OPTIMISM_PER_DEGREE_OF_FREEDOM * (curvatures / (curvatures + self._loss.penalty)).sum(axis=1)

    def _compute_lower_gram(self) -> np.ndarray:
        """Return the penalized Gram matrix of the active columns, with rows weighted by predictive variance."""
        probabilities = self._loss.probabilities
        variances = np.maximum(self._loss.row_weights * (1 - np.einsum("ij,ij->i", probabilities, probabilities)), 0)
        gram = kernels.compute_lower_gram(self._active_rows, len(self._active_columns), variances)
        np.fill_diagonal(gram, gram.diagonal() * (1 + _GRAM_JITTER) + self._loss.penalty)
        return gram
