"""Significance tests for comparing models and methods. P-values are two-sided, and 1 where there is no evidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from autofs.metrics.intervals import compute_percentile_interval, compute_weighted_group_size
from autofs.metrics.jackknife import JackknifeMetric, assign_blocks, compute_jackknife_error, compute_t_quantile
from autofs.metrics.metric import Metric

SIGNIFICANCE_LEVEL = 0.05
# Scores that agree to this many decimals are tied: the rest is floating-point noise.
_DECIMALS = 12


class Difference(NamedTuple):
    """The first model's score minus the second's, with its 95% interval."""

    difference: float
    low: float
    high: float
    p: float


def run_mcnemar_test(
    correct_a: ArrayLike, correct_b: ArrayLike, group_ids: np.ndarray | None = None, weights: np.ndarray | None = None
) -> float:
    """Return the exact p-value for two models' accuracy on the same rows (Dietterich 1998).

    With `group_ids`, each group's net disagreement is one observation, and the counts are divided by their
    design effect (Eliasziw and Donner 1991). That is still exact if the net disagreements are of one size.
    """
    from scipy.special import betainc

    differences = np.asarray(correct_a, dtype=float) - np.asarray(correct_b, dtype=float)
    if weights is not None:
        # Scaled so that no weight is below 1, which is the minimum design effect.
        differences = differences * weights / np.min(weights)
    if group_ids is not None:
        differences = np.bincount(np.unique(group_ids, return_inverse=True)[1], weights=differences)
    if not differences.any():
        return 1.0
    design_effect = compute_weighted_group_size(np.abs(differences))
    wins = differences[differences > 0].sum() / design_effect
    losses = -differences[differences < 0].sum() / design_effect
    # The binomial tail, for counts that need not be integers.
    return min(1.0, 2 * float(betainc(max(wins, losses), min(wins, losses) + 1, 0.5)))


def bootstrap_difference(
    metric: Metric,
    y_true: np.ndarray,
    y_pred_a: np.ndarray,
    y_pred_b: np.ndarray,
    group_ids: np.ndarray | None = None,
    seed: int = 0,
    weights: np.ndarray | None = None,
) -> Difference:
    """Compare two models under `metric` by a paired bootstrap of the groups of rows (Efron 1979).

    A JackknifeMetric uses the jackknife, the bootstrap's linear approximation.
    """
    if isinstance(metric, JackknifeMetric):
        return _compute_jackknife_difference(metric, y_true, y_pred_a, y_pred_b, group_ids, weights)
    difference = metric(y_true, y_pred_a, weights) - metric(y_true, y_pred_b, weights)
    # The pseudo-group counts against one model and for the other, so half of one is enough (Jeffreys' prior).
    scores_a, scores_b = metric.resample(
        y_true, [y_pred_a, y_pred_b], group_ids, seed, pseudo_count=0.5, weights=weights
    )
    pessimistic = _round_scores(scores_a.pessimistic - scores_b.optimistic)
    optimistic = _round_scores(scores_a.optimistic - scores_b.pessimistic)
    contrary_count = int(min(np.count_nonzero(pessimistic <= 0), np.count_nonzero(optimistic >= 0)))
    p_value = min(1.0, 2 * (contrary_count + 1) / (len(pessimistic) + 1))
    low, high = compute_percentile_interval(pessimistic, optimistic, difference)
    if low == high:
        # The metric is undefined on these rows, as MCC is on a single class.
        return Difference(difference, low=-1.0, high=1.0, p=p_value)
    return Difference(difference, low, high, p_value)


def name_difference_test(metric: Metric) -> str:
    """Return the name of the test that `bootstrap_difference` runs."""
    return "paired jackknife" if isinstance(metric, JackknifeMetric) else "paired bootstrap"


def _compute_jackknife_difference(
    metric: JackknifeMetric,
    y_true: np.ndarray,
    y_pred_a: np.ndarray,
    y_pred_b: np.ndarray,
    group_ids: np.ndarray | None,
    weights: np.ndarray | None,
) -> Difference:
    from scipy.special import stdtr

    difference = metric(y_true, y_pred_a, weights) - metric(y_true, y_pred_b, weights)
    blocks = assign_blocks(group_ids, len(y_true))
    replicates_a = metric.compute_replicates(y_true, y_pred_a, blocks, weights)
    replicates_b = metric.compute_replicates(y_true, y_pred_b, blocks, weights)
    # A pseudo-group against the better model keeps the error above 0 on few rows.
    better_prediction = y_pred_a if difference >= 0 else y_pred_b
    pseudo_effect = metric.compute_pseudo_row_effects(y_true, better_prediction, group_ids, weights).wrong
    standard_error = float(np.hypot(compute_jackknife_error(replicates_a - replicates_b), pseudo_effect))
    half_width = compute_t_quantile(len(replicates_a)) * standard_error
    p_value = 1.0
    if standard_error and len(replicates_a) > 1:
        p_value = 2 * float(stdtr(len(replicates_a) - 1, -abs(difference) / standard_error))
    return Difference(difference, difference - half_width, difference + half_width, p_value)


def run_corrected_t_test(differences: ArrayLike, n_test: float, n_train: float) -> float:
    """Return the corrected resampled t-test's p-value for per-fold `differences` (Nadeau and Bengio 2003)."""
    from scipy.stats import t

    values = _round_scores(differences)
    if len(values) < 2 or not values.any():
        return 1.0
    standard_error = np.sqrt((1 / len(values) + n_test / n_train) * values.var(ddof=1))
    return float(2 * t.sf(abs(values.mean()) / standard_error, len(values) - 1)) if standard_error else 0.0


def run_wilcoxon_test(differences: ArrayLike) -> float:
    """Return the signed-rank p-value for the differences between two methods, by corpus.

    It takes six corpora to get below 0.05 (Demšar 2006).
    """
    from scipy import stats

    differences = _round_scores(differences)
    return float(stats.wilcoxon(differences).pvalue) if np.count_nonzero(differences) > 1 else 1.0


def compute_mean_ranks(scores: ArrayLike) -> list[float]:
    """Return each method's mean rank, 1 being the best, from a table of corpora by methods."""
    from scipy.stats import rankdata

    return rankdata(-_round_scores(scores), axis=1).mean(axis=0).tolist()


def run_friedman_test(scores: ArrayLike) -> float:
    """Return Friedman's tie-corrected p-value, from a table of corpora by three or more methods."""
    from scipy.stats import friedmanchisquare

    table = _round_scores(scores)
    if not table.size or (table == table[:, :1]).all():
        return 1.0
    return float(friedmanchisquare(*table.T).pvalue)


def compute_critical_difference(method_count: int, corpus_count: int, alpha: float = SIGNIFICANCE_LEVEL) -> float:
    """Return Nemenyi's critical difference, the smallest significant difference in mean rank (Demšar 2006)."""
    from scipy.stats import studentized_range

    if method_count < 2 or corpus_count < 1:
        return float("inf")
    quantile = studentized_range.ppf(1 - alpha, method_count, np.inf) / np.sqrt(2)
    return float(quantile * np.sqrt(method_count * (method_count + 1) / (6 * corpus_count)))


def adjust_holm(p_values: ArrayLike) -> list[float]:
    """Return `p_values`, in their original order, adjusted for multiple comparisons (Holm 1979)."""
    values = np.asarray(p_values, dtype=float)
    order = np.argsort(values)
    adjusted = np.empty(len(values))
    adjusted[order] = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.minimum(adjusted, 1).tolist()


def _round_scores(values: ArrayLike) -> np.ndarray:
    return np.round(np.asarray(values, dtype=float), _DECIMALS)
