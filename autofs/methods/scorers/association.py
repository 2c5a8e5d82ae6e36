"""Term-class association measures on the 2x2 contingency table. See `Contingency.cells` for A, B, C and D."""

from collections.abc import Callable
from functools import wraps

import numpy as np

from autofs.methods.registry import register
from autofs.methods.sample import Sample, divide_or_zero

Cell = np.ndarray

# Forman's bound, which keeps the inverse normal CDF finite.
_MIN_BNS_RATE = 0.0005


def _make_scorer(formula: Callable[[Cell, Cell, Cell, Cell], np.ndarray]) -> Callable[[Sample], np.ndarray]:
    """Turn a `formula` in A, B, C and D into a function of a `Sample`."""

    @wraps(formula)
    def score_terms(sample: Sample) -> np.ndarray:
        return sample.table.apply_in_blocks(lambda table: formula(*table.cells()))

    return score_terms


@register("scorer", "chi2", "Yang and Pedersen 1997")
@_make_scorer
def score_chi2(A: Cell, B: Cell, C: Cell, D: Cell) -> np.ndarray:
    """The chi-square statistic of term presence and class membership.

    Unlike scikit-learn's `chi2`, it uses the full 2x2 contingency table, so absences count too.
    """
    return divide_or_zero((A + B + C + D) * (A * D - B * C) ** 2, (A + B) * (C + D) * (A + C) * (B + D))


@register("scorer", "ngl", "Ng, Goh and Low 1997", signed=True)
@_make_scorer
def score_ngl(A: Cell, B: Cell, C: Cell, D: Cell) -> np.ndarray:
    """The NGL correlation coefficient: the square root of `chi2`, with the sign of the association."""
    return (A * D - B * C) * np.sqrt(divide_or_zero(A + B + C + D, (A + B) * (C + D) * (A + C) * (B + D)))


@register("scorer", "gss", "Galavotti, Sebastiani and Simi 2000", signed=True)
@_make_scorer
def score_gss(A: Cell, B: Cell, C: Cell, D: Cell) -> np.ndarray:
    """The GSS coefficient: the covariance of term presence and class membership.

    It is `ngl` without the factors that favour rare terms and rare classes.
    """
    return divide_or_zero(A * D - B * C, (A + B + C + D) ** 2)


@register("scorer", "odds-ratio", "Mladenić and Grobelnik 1999", signed=True)
@_make_scorer
def score_odds_ratio(A: Cell, B: Cell, C: Cell, D: Cell) -> np.ndarray:
    """The log odds ratio, smoothed by the class prior so that an independent term scores 0."""
    prior = divide_or_zero(A + C, A + B + C + D)
    complement_prior = divide_or_zero(B + D, A + B + C + D)
    ratio = divide_or_zero((A + prior) * (D + complement_prior), (B + complement_prior) * (C + prior))
    return np.log(np.where(ratio > 0, ratio, 1))


@register("scorer", "mi", "Yang and Pedersen 1997", signed=True)
@_make_scorer
def score_mi(A: Cell, B: Cell, C: Cell, D: Cell) -> np.ndarray:
    """Pointwise mutual information of term and class, which favours rare terms."""
    n = A + B + C + D
    return np.log(np.where(A > 0, divide_or_zero(A * n, (A + B) * (A + C)), 1 / n))


@register("scorer", "pd", "Simeon and Hilderman 2008", signed=True)
@_make_scorer
def score_pd(A: Cell, B: Cell, C: Cell, D: Cell) -> np.ndarray:
    """Categorical proportional difference of the term's document counts inside and outside the class.

    Any term that occurs in only one class has the maximum score of 1, however rare it is, so raise `min_df`.
    """
    return divide_or_zero(A - B, A + B)


@register("scorer", "bns", "Forman 2003", cost=3)
@_make_scorer
def score_bns(A: Cell, B: Cell, C: Cell, D: Cell) -> np.ndarray:
    """Bi-normal separation: the distance between the probits of the true and false positive rates."""
    true_positive_rates = divide_or_zero(A, A + C)
    false_positive_rates = divide_or_zero(B, B + D)
    separation = _compute_probits(true_positive_rates) - _compute_probits(false_positive_rates)
    return np.where((A + C > 0) & (B + D > 0), np.abs(separation), 0)


def _compute_probits(rates: np.ndarray) -> np.ndarray:
    """Return the inverse normal CDF of the clipped `rates`."""
    from scipy.special import ndtri

    # Most rates are clipped to the minimum, whose probit is computed once.
    probits = np.full(rates.shape, ndtri(_MIN_BNS_RATE))
    is_above_min = rates > _MIN_BNS_RATE
    probits[is_above_min] = ndtri(np.minimum(rates[is_above_min], 1 - _MIN_BNS_RATE))
    return probits
