"""Measures of confidence: calibration error, and the thresholds that reject texts."""

import numpy as np

from autofs.metrics.reports import compute_coverage_curve

REFERENCE_COVERAGE = 0.9
_CALIBRATION_BIN_COUNT = 10
_THRESHOLD_RESOLUTION = 10_000


def floor_confidence(confidence: np.ndarray) -> np.ndarray:
    """Round down to four decimals, so that a row's value, used as a threshold, admits the row."""
    steps = np.rint(confidence * _THRESHOLD_RESOLUTION)
    # Flooring the product would fail just below a step, where the product itself rounds up.
    return np.where(steps / _THRESHOLD_RESOLUTION > confidence, steps - 1, steps) / _THRESHOLD_RESOLUTION


def find_admission_threshold(confidence: np.ndarray, coverage: float = REFERENCE_COVERAGE) -> float:
    """Return the highest value of `confidence` that at least the fraction `coverage` of the values reach."""
    return float(-np.quantile(-confidence, coverage, method="inverted_cdf"))


def compute_threshold_curve(
    is_correct: np.ndarray, confidence: np.ndarray, max_points: int = 100
) -> list[tuple[float, float, float]]:
    """Return `compute_coverage_curve` with four-decimal thresholds, as `--min-confidence` takes them."""
    return compute_coverage_curve(is_correct, floor_confidence(confidence), max_points)


def compute_calibration_error(is_correct: np.ndarray, confidence: np.ndarray) -> float:
    """Return the expected calibration error: the mean of |accuracy - confidence| over ten equal-width bins, by rows."""
    bins = np.minimum(confidence * _CALIBRATION_BIN_COUNT, _CALIBRATION_BIN_COUNT - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidence - is_correct)).sum() / len(confidence))
