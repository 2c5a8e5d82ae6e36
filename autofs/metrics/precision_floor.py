"""The threshold for `--min-precision`, chosen by a confidence bound, and what rows can show of the floor."""

import math
from typing import NamedTuple

import numpy as np

from autofs.metrics.intervals import (
    Z_95,
    compute_proportion_interval,
    compute_wilson_lower_bound,
    estimate_design_effect,
)
from autofs.metrics.metric import Metric
from autofs.metrics.thresholds import compute_margins, list_thresholds

# The floor should fail in at most 1 run of 10. Each bound gets a much smaller error rate, because the search
# takes the maximum over many correlated thresholds and candidates.
BOUND_ERROR_RATE = 0.01
# The threshold is then raised until this fraction of the accepted rows is left. That allows for the refitted
# model, whose scores are not distributed quite as the fold models' are.
RETAINED_FRACTION = 0.85
# Where the rows are too few for the bound, this margin is all that protects the floor, so it is larger.
UNPROVEN_RETAINED_FRACTION = 0.75
# The rows count as too few only if this much of the class ranks above every other row. Among many candidates,
# a short prefix without a false positive occurs by chance.
MIN_UNPROVEN_RECALL = 0.3
# Candidates that miss the floor score at most this, in the order of their precision bounds. It prints as 0.000.
MAX_MISSED_FLOOR_SCORE = 1e-4


class FloorThreshold(NamedTuple):
    """A threshold on the class's margin, and the validated score: its recall, or about 0 if it misses the floor."""

    threshold: float
    score: float


def select_floor_threshold(
    metric: Metric,
    y_true: np.ndarray,
    scores: np.ndarray,
    group_ids: np.ndarray | None = None,
    row_weight: float = 1.0,
) -> FloorThreshold:
    """Choose the threshold from out-of-fold `scores`, each row counting as `row_weight` rows.

    It starts from the lowest threshold whose Clopper-Pearson lower bound on precision reaches the floor.
    If there is none, it starts from the lowest that has no false positive. If that has little recall too,
    the floor is missed, and it starts from the highest bound.
    """
    assert metric.target is not None
    margins = compute_margins(metric, np.asarray(scores, dtype=float), metric.target)
    if not y_true[:, metric.target].any() or not np.isfinite(margins).any():
        return FloorThreshold(threshold=0.0, score=0.0)
    order = np.argsort(-margins, kind="stable")
    is_positive = y_true[order, metric.target]
    predicted_counts, thresholds = list_thresholds(margins[order])
    true_positives = np.append(0, np.cumsum(is_positive))[predicted_counts]
    false_positives = predicted_counts - true_positives

    index = _find_proven_threshold(true_positives * row_weight, false_positives * row_weight, metric.floor)
    if index is not None and group_ids is not None:
        accepted = slice(predicted_counts[index])
        weight = row_weight / estimate_design_effect(is_positive[accepted], group_ids[order[accepted]])
        index = _find_proven_threshold(true_positives * weight, false_positives * weight, metric.floor)
    retained_fraction = UNPROVEN_RETAINED_FRACTION if index is None else RETAINED_FRACTION
    missed_floor_score = None
    if index is None:
        index = int(np.argmax(true_positives * (false_positives == 0)))
        if false_positives[index] or true_positives[index] < MIN_UNPROVEN_RECALL * is_positive.sum():
            bounds = compute_wilson_lower_bound(true_positives * row_weight, predicted_counts * row_weight, Z_95)
            index = int(np.argmax(bounds))
            missed_floor_score = MAX_MISSED_FLOOR_SCORE * float(bounds[index])

    # Rounding up keeps a block of tied rows, which may be all that a small model accepts.
    index = min(index, int(np.searchsorted(predicted_counts, retained_fraction * predicted_counts[index])))
    recall = float(true_positives[index] / is_positive.sum())
    return FloorThreshold(float(thresholds[index]), recall if missed_floor_score is None else missed_floor_score)


def count_required_rows(floor: float) -> int:
    """Return how many independent rows without a false positive bring the bound up to `floor`, which is below 1."""
    return math.ceil(math.log(BOUND_ERROR_RATE) / math.log(floor))


def describe_validation_shortage(metric: Metric, y_true: np.ndarray, group_ids: np.ndarray) -> str | None:
    """Return a warning if the validation rows `y_true` are too few for any model to show the precision floor."""
    if not metric.floor:
        return None
    if metric.floor == 1:
        return f"No number of rows can show that the {_format_floor(metric)} holds on new rows. Use a floor below 1."
    available_count = len(np.unique(group_ids[y_true[:, metric.target]]))
    required_count = count_required_rows(metric.floor)
    if available_count >= required_count:
        return None
    return (
        f"The rows are too few to show that the {_format_floor(metric)} holds on new rows: that needs at least "
        f"{required_count:,} independent validation rows of the class, and there are {available_count:,}. "
        "Add rows, or lower the floor."
    )


def describe_missed_validation(metric: Metric, validated_score: float) -> str | None:
    """Return a sentence if `validated_score` is that of a model whose validation rows did not show the floor."""
    if not metric.floor or validated_score > MAX_MISSED_FLOOR_SCORE:
        return None
    sentence = f"Validation did not show a precision of {metric.floor:g}"
    if metric.floor == 1:
        return f"{sentence}."
    required_count = count_required_rows(metric.floor)
    return f"{sentence}: that needs {required_count:,} independent predictions of the class with no mistake."


def describe_test_precision(
    metric: Metric, y_true: np.ndarray, y_pred: np.ndarray, group_ids: np.ndarray | None = None
) -> str | None:
    """Return a sentence if the test rows miss the precision floor, or are too few to show that it holds."""
    if not metric.floor:
        return None
    is_predicted = y_pred[:, metric.target]
    is_correct = y_true[is_predicted, metric.target]
    if not len(is_correct):
        return f"The {_format_floor(metric)} is unmet: no row was given that label."
    precision = float(is_correct.mean())
    evidence = f"{is_correct.sum():,} of the {len(is_correct):,} rows given that label had it"
    if precision < metric.floor:
        return f"The {_format_floor(metric)} is unmet: {evidence} ({_round_down(precision)})."
    low, _ = compute_proportion_interval(is_correct, None if group_ids is None else group_ids[is_predicted])
    if low >= metric.floor:
        return None
    report = (
        f"The rows are too few to show that the {_format_floor(metric)} holds: {evidence}, "
        f"so the true precision may be as low as {_round_down(low)}."
    )
    if metric.floor < 1:
        # Wilson's lower bound, solved for the row count. A precision at the floor itself needs unboundedly many.
        assumed_precision = precision if precision - metric.floor > 1e-9 else 1.0
        variance = metric.floor * (1 - metric.floor)
        required_count = math.ceil(Z_95**2 * variance / (assumed_precision - metric.floor) ** 2)
        condition = "with no mistake" if assumed_precision == 1 else "at this precision"
        report += f" Showing it takes {required_count:,} such rows, independent and {condition}."
    return report


def _find_proven_threshold(true_positives: np.ndarray, false_positives: np.ndarray, floor: float) -> int | None:
    """Return the index of the most true positives among the thresholds whose bound reaches `floor`."""
    from scipy.special import betainc

    # The bound is below the observed precision, so only these thresholds need the binomial tail.
    indices = np.flatnonzero(true_positives > floor * (true_positives + false_positives))
    p_values = betainc(true_positives[indices], false_positives[indices] + 1, floor)
    indices = indices[p_values <= BOUND_ERROR_RATE]
    return int(indices[np.argmax(true_positives[indices])]) if len(indices) else None


def _format_floor(metric: Metric) -> str:
    assert metric.target is not None
    return f"precision floor of {metric.floor:g} for {metric.classes[metric.target]!r}"


def _round_down(fraction: float) -> str:
    """Format so that a near miss does not print as the floor itself."""
    return f"{math.floor(fraction * 1000 + 1e-9) / 1000:.3f}"
