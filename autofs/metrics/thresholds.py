"""Candidate decision thresholds for one class, shared by offset tuning and the precision floor."""

import numpy as np

from autofs.metrics.metric import Metric

# The outermost thresholds lie at least this far beyond the extreme margins.
_RELATIVE_PADDING = 1e-3
_ABSOLUTE_PADDING = 1e-9
# Margins with a smaller relative difference are tied.
_TIE_TOLERANCE = 1e-6


def compute_margins(metric: Metric, scores: np.ndarray, target: int) -> np.ndarray:
    """Return each row's margin for the class `target`, which `metric.decide` predicts where it is positive."""
    if metric.allow_empty:
        return scores[:, target]
    best_other = np.delete(scores, target, axis=1).T.copy().max(axis=0)
    return scores[:, target] - (np.minimum(best_other, 0) if metric.multilabel else best_other)


def list_thresholds(descending_margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the number of margins above each distinct threshold, and those thresholds.

    A threshold is the midpoint of two adjacent margins that differ by more than rounding error.
    """
    infinite_count = np.count_nonzero(descending_margins == np.inf)
    margins = descending_margins[np.isfinite(descending_margins)]
    spacing = (margins[0] - margins[len(margins) // 2]) / len(margins)
    top_padding, bottom_padding = spacing + _RELATIVE_PADDING * np.abs(margins[[0, -1]]) + _ABSOLUTE_PADDING
    padded = np.concatenate([[margins[0] + top_padding], margins, [margins[-1] - bottom_padding]])
    upper = padded[:-1]
    lower = padded[1:]
    indices = np.flatnonzero(upper - lower > _TIE_TOLERANCE * np.abs(upper))
    return infinite_count + indices, (upper[indices] + lower[indices]) / 2
