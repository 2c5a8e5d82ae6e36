"""Cross-validated score estimates from out-of-fold class scores, and their smoothing over sizes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from autofs.metrics import Metric, tune_offsets
from autofs.metrics.precision_floor import MAX_MISSED_FLOOR_SCORE, select_floor_threshold
from autofs.metrics.standard_errors import compute_binomial_standard_error, estimate_standard_error
from autofs.metrics.weights import take_weights
from autofs.records.trial import Candidate

_SCORE_DECIMALS = 6
_CROSS_FITTING_FOLD_COUNT = 3

_MIN_SMOOTHED_SIZE = 3
# The bandwidth on log size grows with the noise, so that on few rows a lucky small size does not end the front.
_MIN_BANDWIDTH = 0.35
_MAX_BANDWIDTH = 1.2
_BANDWIDTH_PER_STANDARD_ERROR = 10
# A candidate has a kernel weight of 1, so a lower total means that it has no close neighbours.
_MIN_TOTAL_KERNEL_WEIGHT = 1.3
_MAX_SHIFT_IN_STANDARD_ERRORS = 0.7
_SLOPE_REGULARIZATION = 1e-9


class ScoreEstimate(NamedTuple):
    score: float
    standard_error: float
    fold_scores: list[float]
    y_pred: np.ndarray


def estimate_score(
    metric: Metric,
    y_true: np.ndarray,
    scores: np.ndarray,
    group_ids: np.ndarray,
    fold_sizes: Sequence[int],
    validation_row_count: int,
    weights: np.ndarray | None = None,
) -> ScoreEstimate:
    """Score the out-of-fold `scores` of consecutive folds. All folds together have `validation_row_count` rows."""
    folds = [slice(end - size, end) for size, end in zip(fold_sizes, np.cumsum(fold_sizes), strict=True)]
    if not metric.floor:
        y_pred = _predict_cross_fitted(metric, y_true, scores, group_ids, weights)
        return _score_predictions(metric, y_true, y_pred, folds, group_ids, weights)

    def score_at_floor(rows: slice) -> float:
        # One fold is usually too small to establish the precision floor, so it is weighted up to all folds.
        row_weight = validation_row_count / len(y_true[rows])
        return select_floor_threshold(metric, y_true[rows], scores[rows], group_ids[rows], row_weight).score

    score = score_at_floor(slice(None))
    recall = score if score > MAX_MISSED_FLOOR_SCORE else 0.0
    return ScoreEstimate(
        score=score,
        standard_error=compute_binomial_standard_error(recall, y_true[:, metric.target].sum()),
        fold_scores=[round(score_at_floor(fold), _SCORE_DECIMALS) for fold in folds],
        y_pred=metric.decide(scores),
    )


def _score_predictions(
    metric: Metric,
    y_true: np.ndarray,
    y_pred: np.ndarray,
    folds: list[slice],
    group_ids: np.ndarray,
    weights: np.ndarray | None,
) -> ScoreEstimate:
    score = metric.compute_if_defined(y_true, y_pred, weights)
    if score is None:
        raise ValueError(f"the metric {metric.name} is undefined for the validation predictions")
    fold_scores = [metric.compute_if_defined(y_true[fold], y_pred[fold], take_weights(weights, fold)) for fold in folds]
    return ScoreEstimate(
        score=score,
        standard_error=estimate_standard_error(metric, y_true, y_pred, group_ids, weights),
        fold_scores=[round(score if value is None else value, _SCORE_DECIMALS) for value in fold_scores],
        y_pred=y_pred,
    )


def _predict_cross_fitted(
    metric: Metric, y_true: np.ndarray, scores: np.ndarray, group_ids: np.ndarray, weights: np.ndarray | None
) -> np.ndarray:
    """Return the metric's `y_pred`, with each row's thresholds tuned on other groups."""
    if not metric.tunes_offsets:
        return metric.convert_scores(y_true, scores, weights)
    adjusted_scores = scores.astype(float)
    fold_by_row = np.unique(group_ids, return_inverse=True)[1] % _CROSS_FITTING_FOLD_COUNT
    for fold in range(_CROSS_FITTING_FOLD_COUNT):
        is_validation = fold_by_row == fold
        rows = ~is_validation
        offsets = tune_offsets(metric, y_true[rows], scores[rows], weights=take_weights(weights, rows))
        adjusted_scores[is_validation] += offsets
    return metric.decide(adjusted_scores)


def smooth_scores(candidates: list[Candidate], standard_errors: Sequence[float]) -> list[Candidate]:
    """Shift each score towards a local linear regression on log size, by less than its standard error.

    Adjacent sizes of one recipe differ mostly by noise. Unsmoothed, the positive errors would dominate the Pareto
    front and bias its scores upwards.
    """
    log_sizes = np.log([candidate.terms for candidate in candidates])
    scores = np.array([candidate.score for candidate in candidates])
    smoothed_candidates = []
    for log_size, candidate, standard_error in zip(log_sizes, candidates, standard_errors, strict=True):
        score = candidate.score
        bandwidth = min(_MIN_BANDWIDTH + _BANDWIDTH_PER_STANDARD_ERROR * standard_error, _MAX_BANDWIDTH)
        weights = np.exp(-0.5 * ((log_sizes - log_size) / bandwidth) ** 2)
        if candidate.terms >= _MIN_SMOOTHED_SIZE and weights.sum() > _MIN_TOTAL_KERNEL_WEIGHT:
            fitted_score = _predict_weighted_linear(log_sizes, scores, weights, log_size)
            max_shift = _MAX_SHIFT_IN_STANDARD_ERRORS * standard_error
            shift = np.clip(fitted_score - score, -max_shift, max_shift)
            score = _shift_within_range(score, float(shift))
        smoothed_candidates.append(replace(candidate, score=round(score, _SCORE_DECIMALS)))
    return smoothed_candidates


def _shift_within_range(score: float, shift: float) -> float:
    """Return `score + shift` without crossing 0 or 1, which bound most metrics."""
    low = max((bound for bound in (0.0, 1.0) if bound < score or bound == score == 0), default=-np.inf)
    high = min((bound for bound in (0.0, 1.0) if bound > low), default=np.inf)
    return min(max(score + shift, low), high)


def _predict_weighted_linear(x: np.ndarray, y: np.ndarray, weights: np.ndarray, query: float) -> float:
    """Return the value at `query` of the weighted least-squares line through `x` and `y`."""
    x_mean = np.average(x, weights=weights)
    y_mean = np.average(y, weights=weights)
    slope = (weights @ ((x - x_mean) * (y - y_mean))) / (weights @ (x - x_mean) ** 2 + _SLOPE_REGULARIZATION)
    return y_mean + slope * (query - x_mean)
