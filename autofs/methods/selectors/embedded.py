"""Embedded methods, which select terms by the coefficients of a linear model."""

from collections.abc import Iterator

import numpy as np

from autofs.methods.classifiers.linear_svm import fit_linear_svm
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.methods.scorers.counts import compute_class_covariances
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes
from autofs.methods.selectors._elimination import eliminate_recursively
from autofs.methods.selectors._pairwise import compute_covariances
from autofs.methods.weightings.normalization import to_unit_log_tf_idf
from autofs.utils.jit import jit_kernel

_PENALTY_DECAY = 0.92
_PENALTY_COUNT = 110
_MAX_EPOCHS = 100
_TOLERANCE = 1e-3
# Keeps rounding error from activating a duplicate of an active term.
_ACTIVATION_MARGIN = 1e-9


@register(
    "selector",
    "rfe",
    "Guyon et al. 2002",
    settings={"pool": (20_000, 5000), "step": (0.3, 0.1), "C": (0.5, 0.15)},
    cost=100,
    extends=True,
    flat_cost=True,
)
def select_rfe(selection: Selection, pool: int, step: float, C: float) -> SubsetPath:
    """Recursive feature elimination with a linear SVM (SVM-RFE).

    Each iteration refits the SVM and removes the fraction `step` of terms with the smallest squared coefficients.
    """

    def compute_importances(sample: Sample) -> np.ndarray:
        return (fit_linear_svm(sample, C).weights ** 2).sum(axis=1)

    return eliminate_recursively(selection, to_unit_log_tf_idf(selection.sample_with_kept), step, compute_importances)


@register(
    "selector", "l1", "Tibshirani 1996", settings={"pool": (2000, 500, 4000)}, cost=30, extends=True, flat_cost=True
)
def select_l1(selection: Selection, pool: int) -> SubsetPath:
    """The terms with a nonzero coefficient in a one-versus-rest lasso on L2-normalized log TF-IDF.

    The L1 penalty decreases until enough terms are active, and any excess with the smallest coefficients is
    dropped. Quadratic in `pool`.
    """
    lasso_path = iter_lasso_path(to_unit_log_tf_idf(selection.sample))
    importances = np.zeros(selection.n_terms)
    for size in selection.sizes:
        while np.count_nonzero(importances) < min(size, selection.n_terms):
            solution = next(lasso_path, None)
            if solution is None:
                break
            _, coefficients = solution
            importances = np.square(coefficients).sum(axis=0)
        ranking = np.argsort(-importances, kind="stable")
        yield from iter_prefixes(ranking[: np.count_nonzero(importances)], [size])


def iter_lasso_path(sample: Sample) -> Iterator[tuple[float, np.ndarray]]:
    """Yield decreasing penalties (scikit-learn's `alpha`), each with coefficients of shape (n_classes, n_terms).

    scikit-learn's `lasso_path` fits one class at a time, so it cannot stop once their union has enough terms.
    """
    covariances = compute_covariances(sample.X, sample.weights)
    residual_covariances = np.ascontiguousarray(compute_class_covariances(sample.X, sample).T)
    coefficients = np.zeros_like(residual_covariances)
    max_penalty = np.abs(residual_covariances).max()
    for penalty in max_penalty * _PENALTY_DECAY ** np.arange(1, _PENALTY_COUNT + 1):
        _run_coordinate_descent(covariances, penalty, coefficients, residual_covariances)
        yield penalty, coefficients.copy()


@jit_kernel
def _run_coordinate_descent(
    covariances: np.ndarray, penalty: float, coefficients: np.ndarray, residual_covariances: np.ndarray
) -> None:
    """Solve the lasso of each class by covariance updates. `covariances` has shape (n_terms, n_terms).

    Overwrites `coefficients` and `residual_covariances`, both of shape (n_classes, n_terms).
    """
    for class_index in range(len(coefficients)):
        for _ in range(_MAX_EPOCHS):
            max_change = 0.0
            for term in range(len(covariances)):
                variance = covariances[term, term]
                previous = coefficients[class_index, term]
                partial_covariance = residual_covariances[class_index, term] + variance * previous
                coefficient = 0.0
                if variance > 0 and abs(partial_covariance) > penalty * (1 + _ACTIVATION_MARGIN):
                    coefficient = (partial_covariance - np.sign(partial_covariance) * penalty) / variance
                step = coefficient - previous
                if step != 0:
                    coefficients[class_index, term] = coefficient
                    for other_term in range(len(covariances)):
                        residual_covariances[class_index, other_term] -= step * covariances[term, other_term]
                    max_change = max(max_change, abs(step) * variance)
            if max_change <= _TOLERANCE * penalty:
                break
