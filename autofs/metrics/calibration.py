"""Probability calibration of decision values: temperature scaling and Platt scaling."""

from collections.abc import Callable
from functools import cache

import numpy as np

from autofs.metrics.weights import resample_by_weight

# Temperature scaling subsamples to this many scores, but keeps at least this many rows.
_MAX_SCORE_COUNT = 100_000
_MIN_ROW_COUNT = 2000
_MEDIAN_SAMPLE_SIZE = 4999
_UNCOMPRESSED_MARGIN_COUNT = 1000
# In units of the median score magnitude: the slope for uninformative scores, and the magnitude beyond which
# a score only marks a class as excluded.
_MIN_SLOPE = 1e-3
_EXCLUSION_MAGNITUDE = 1e4
# The root finder tries this bracket first, because a narrow one saves evaluations.
_INITIAL_SLOPE_BRACKET = (1.0, 12.0)
_MIN_LOGIT = -60


def fit_calibration(
    y_true: np.ndarray, scores: np.ndarray, multilabel: bool, weights: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """Return a positive scale and a shift per class, fitted to out-of-fold `scores` of any magnitude.

    Probabilities are the softmax of `scale * scores + shift` (temperature scaling; the shift is 0), or its
    sigmoid if `multilabel` (Platt 1999, shared by all classes). Both use Platt's smoothed targets, so that
    n rows without an error give a confidence near (n + 1) / (n + 2) rather than 1.
    """
    resampled_rows = resample_by_weight(weights)
    y_true = y_true[resampled_rows]
    scores = scores[resampled_rows]
    class_count = scores.shape[1]
    if multilabel:
        scale, shift = _fit_sigmoid(y_true, scores)
        return scale, np.full(class_count, shift)
    rows = np.flatnonzero(y_true.any(axis=1))
    max_row_count = max(_MIN_ROW_COUNT, _MAX_SCORE_COUNT // class_count)
    if len(rows) > max_row_count:
        rows = np.random.default_rng(0).choice(rows, max_row_count, replace=False)
    return _fit_inverse_temperature(y_true[rows].argmax(axis=1), scores[rows]), np.zeros(class_count)


def compute_calibrated_probabilities(
    y_true: np.ndarray, scores: np.ndarray, multilabel: bool, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the probabilities of the out-of-fold `scores` under `fit_calibration`."""
    from scipy.special import expit, softmax

    scale, shift = fit_calibration(y_true, scores, multilabel, weights)
    logits = scale * scores.astype(float) + shift
    return expit(logits) if multilabel else softmax(logits, axis=1)


def _estimate_median_magnitude(values: np.ndarray) -> float:
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(magnitudes):
        return 1.0
    stride = 1 + len(magnitudes) // _MEDIAN_SAMPLE_SIZE
    return float(np.median(magnitudes[::stride]))


def _fit_inverse_temperature(labels: np.ndarray, scores: np.ndarray) -> float:
    """Return the scale that minimizes log loss: there, the expected logit equals that of the smoothed targets."""
    # Classes by rows, because NumPy reduces a short last axis slowly.
    logits = np.array(scores.T, dtype=float, order="C")
    logits -= logits.max(axis=0)
    magnitude = _estimate_median_magnitude(logits)
    logits = np.maximum(logits / magnitude, -_EXCLUSION_MAGNITUDE)
    true_logits = logits[labels, np.arange(len(labels))]
    is_usable = true_logits > -_EXCLUSION_MAGNITUDE
    logits = logits.compress(is_usable, axis=1)
    true_logits = true_logits[is_usable]
    is_included = logits > -_EXCLUSION_MAGNITUDE
    if not logits[is_included].any():
        return 1 / magnitude
    other_logits = ((logits * is_included).sum(axis=0) - true_logits) / np.maximum(is_included.sum(axis=0) - 1, 1)
    smoothing = 1 / (len(true_logits) + 2)
    target_logit = min((1 - smoothing) * true_logits.mean() + smoothing * other_logits.mean(), -1e-12)

    @cache
    def compute_residual(log_slope: float) -> float:
        """Return log(expected logit / target_logit), which is almost linear in `log_slope`."""
        weights = np.exp(np.maximum(np.exp(log_slope) * logits, _MIN_LOGIT))
        expected_logit = (np.einsum("ij,ij->j", weights, logits) / weights.sum(axis=0)).mean()
        return float(np.log(expected_logit / target_logit))

    return float(np.exp(_solve_log_slope(compute_residual)) / magnitude)


def _solve_log_slope(compute_residual: Callable[[float], float]) -> float:
    """Return the root of the decreasing `compute_residual`, clipped to the range of valid slopes."""
    from scipy.optimize import brentq

    low, high = np.log(_INITIAL_SLOPE_BRACKET)
    if compute_residual(low) < 0:
        high = low
        low = np.log(_MIN_SLOPE)
    elif compute_residual(high) > 0:
        low = high
        high = np.log(_EXCLUSION_MAGNITUDE)
    if compute_residual(low) <= 0:
        return low
    if compute_residual(high) >= 0:
        return high
    return brentq(compute_residual, low, high, xtol=1e-4)


def _fit_sigmoid(y_true: np.ndarray, scores: np.ndarray) -> tuple[float, float]:
    """Return the slope and intercept of a logistic regression of all cells of `y_true` on `scores`."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_expit

    magnitude = _estimate_median_magnitude(scores)
    is_usable = np.abs(scores) < _EXCLUSION_MAGNITUDE * magnitude
    if not is_usable.any():
        return 1 / magnitude, 0.0
    positive_margins, positive_weights = _compress_margins(scores[is_usable & y_true].astype(float) / magnitude)
    negative_margins, negative_weights = _compress_margins(scores[is_usable & ~y_true].astype(float) / -magnitude)
    positive_count = positive_weights.sum()
    negative_count = negative_weights.sum()
    values = np.concatenate([positive_margins, -negative_margins])
    weights = np.concatenate([positive_weights, negative_weights]) / (positive_count + negative_count)
    smoothed_targets = [(positive_count + 1) / (positive_count + 2), 1 / (negative_count + 2)]
    targets = np.repeat(smoothed_targets, [len(positive_margins), len(negative_margins)])
    mean_value = weights @ values
    design_matrix = np.stack([values - mean_value, np.ones(len(values))])

    def compute_loss_and_gradient(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = coefficients @ design_matrix
        loss = weights @ ((1 - targets) * logits - log_expit(logits))
        return loss, design_matrix @ (weights * (expit(logits) - targets))

    base_rate = weights @ targets
    result = minimize(
        compute_loss_and_gradient,
        x0=[1.0, np.log(base_rate / (1 - base_rate))],
        jac=True,
        method="L-BFGS-B",
        bounds=[(_MIN_SLOPE, None), (None, None)],
        options={"ftol": 1e-10, "gtol": 1e-7},
    )
    slope, intercept = result.x
    return float(slope / magnitude), float(intercept - slope * mean_value)


def _compress_margins(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return values and weights: the lowest `margins`, which dominate the loss, and bin means of the others."""
    margins = np.sort(margins)
    if len(margins) <= 2 * _UNCOMPRESSED_MARGIN_COUNT:
        return margins, np.ones(len(margins))
    geometric_starts = np.geomspace(
        _UNCOMPRESSED_MARGIN_COUNT, len(margins), num=_UNCOMPRESSED_MARGIN_COUNT, endpoint=False
    )
    bin_starts = np.unique(np.concatenate([np.arange(_UNCOMPRESSED_MARGIN_COUNT), geometric_starts]).astype(int))
    bin_sizes = np.diff(bin_starts, append=len(margins))
    return np.add.reduceat(margins, bin_starts) / bin_sizes, bin_sizes.astype(float)
