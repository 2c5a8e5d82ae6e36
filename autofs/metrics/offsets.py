"""Decision-threshold tuning: an offset to each class's score that maximizes a metric."""

import numpy as np

from autofs.metrics.confusion import ConfusionCounts
from autofs.metrics.metric import Metric
from autofs.metrics.precision_floor import select_floor_threshold
from autofs.metrics.thresholds import compute_margins, list_thresholds
from autofs.metrics.weights import resample_by_weight
from autofs.runtime.decision import scores_to_indicators

# An offset must improve the metric by this many standard errors.
_MIN_GAIN_STANDARD_ERRORS = 0.7
_TIE_TOLERANCE = 1e-12
# A class with this many rows gets the midpoint of the shared threshold and its own optimum.
_SHRINKAGE_ROW_COUNT = 10
# Multi-class offsets are halved at this many rows per class, where class frequencies are largely noise.
_SHRINKAGE_ROWS_PER_CLASS = 3
# The ranges of the offsets in a line search, in units of the median gap below a row's top score.
_STEP_SIZES = (0, -0.1, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.1, 1.6, 2.5)
_GAP_SAMPLE_SIZE = 256
# The multi-label grid predicts between these multiples of the true label count.
_MIN_LABEL_RATIO = 1 / 8
_MAX_LABEL_RATIO = 6
_GRID_SIZE = 48


def tune_offsets(
    metric: Metric,
    y_true: np.ndarray,
    scores: np.ndarray,
    group_ids: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Return one offset per class, to add to scores before `metric.decide`. `scores` must be out-of-fold.

    Few parameters are fitted, so that the gain generalizes. A score of -inf excludes a class.
    `group_ids` is used only by a precision floor, and `weights` only without one.
    """
    class_count = scores.shape[1]
    if not metric.tunes_offsets or class_count < 2 or not y_true.any():
        return np.zeros(class_count)
    scores = np.asarray(scores, dtype=float)
    if metric.floor:
        offsets = np.zeros(class_count)
        offsets[metric.target] = -select_floor_threshold(metric, y_true, scores, group_ids).threshold
        return offsets
    resampled_rows = resample_by_weight(weights)
    y_true = y_true[resampled_rows]
    scores = scores[resampled_rows]
    if metric.target is not None:
        return _tune_single_offset(metric, y_true, scores, target=metric.target)
    if metric.multilabel:
        return _tune_multilabel_offsets(metric, y_true, scores)
    if class_count == 2:
        return _tune_single_offset(metric, y_true, scores, target=1)
    return _tune_multiclass_offsets(metric, y_true, scores)


def _tune_single_offset(metric: Metric, y_true: np.ndarray, scores: np.ndarray, target: int) -> np.ndarray:
    """Search all distinct thresholds of the class `target`."""
    offsets = np.zeros(scores.shape[1])
    margins = compute_margins(metric, scores, target)
    if not y_true[:, target].any() or not np.isfinite(margins).any():
        return offsets
    order = np.argsort(-margins)
    predicted_counts, thresholds = list_thresholds(margins[order])
    values = metric.compute_from_counts(_count_top_ranked(metric, y_true, order, predicted_counts, target))
    # Under the null hypothesis, the metric is a random walk with one step per reclassified row.
    variances = np.append(0, np.cumsum(np.diff(values) ** 2 / np.diff(predicted_counts)))
    baseline_index = np.abs(predicted_counts - np.count_nonzero(margins > 0)).argmin()
    lower_bounds = values - _MIN_GAIN_STANDARD_ERRORS * np.sqrt(np.abs(variances - variances[baseline_index]))
    best_index = _find_best_shift(lower_bounds, thresholds)
    if lower_bounds[best_index] > metric(y_true, metric.decide(scores)) + _TIE_TOLERANCE:
        offsets[target] = -thresholds[best_index]
    return offsets


def _count_top_ranked(
    metric: Metric, y_true: np.ndarray, order: np.ndarray, predicted_counts: np.ndarray, target: int
) -> ConfusionCounts:
    """Return the counts when the first n rows of `order` are predicted as `target`, for n in `predicted_counts`."""
    row_count = len(y_true)
    cumulative_positives = np.concatenate([[0], np.cumsum(y_true[order, target])])
    true_positives = cumulative_positives[predicted_counts]
    if metric.target is not None:
        return ConfusionCounts(
            true_positives=true_positives[:, None],
            actual_positives=cumulative_positives[-1:],
            predicted_positives=predicted_counts[:, None],
            row_count=row_count,
        )
    # A binary task. The columns are class 0, class 1 and the unseen labels, which are never predicted.
    cumulative_negatives = np.concatenate([[0], np.cumsum(y_true[order, 0])])
    negative_count = cumulative_negatives[-1]
    positive_count = cumulative_positives[-1]
    true_negatives = negative_count - cumulative_negatives[predicted_counts]
    zeros = np.zeros(len(predicted_counts))
    return ConfusionCounts(
        true_positives=np.column_stack([true_negatives, true_positives, zeros]),
        actual_positives=np.array([negative_count, positive_count, row_count - negative_count - positive_count], float),
        predicted_positives=np.column_stack([row_count - predicted_counts, predicted_counts, zeros]),
        row_count=row_count,
    )


def _find_best_shift(values: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Return the argmax of `values` along the first axis, with ties broken by the smallest absolute shift."""
    is_maximal = values >= values.max(axis=0) - _TIE_TOLERANCE
    return np.where(is_maximal, np.abs(shifts), np.inf).argmin(axis=0)


def _tune_multiclass_offsets(metric: Metric, y_true: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Run two line searches: logit adjustment (Menon et al. 2021), then towards the under-predicted classes."""
    row_count, class_count = scores.shape
    zeros = np.zeros(class_count)
    sample = scores[:: 1 + row_count // _GAP_SAMPLE_SIZE]
    gaps = sample.max(axis=1, keepdims=True) - sample
    gaps = gaps[np.isfinite(gaps) & (gaps > 0)]
    if not len(gaps):
        return zeros
    median_gap = np.median(gaps)
    class_counts = y_true.sum(axis=0)
    has_rows = class_counts > 0
    labels = y_true.argmax(axis=1)
    row_influences = _estimate_row_influences(metric, y_true, class_counts)
    was_correct = scores.argmax(axis=1) == labels

    def predict_classes(offsets: np.ndarray) -> np.ndarray:
        return scores_to_indicators(scores + offsets, False)

    def compute_lower_bound(offsets: np.ndarray) -> float:
        y_pred = predict_classes(offsets)
        is_changed = y_pred[np.arange(row_count), labels] != was_correct
        standard_error = float(np.linalg.norm(row_influences[is_changed]))
        return metric(y_true, y_pred) - _MIN_GAIN_STANDARD_ERRORS * standard_error

    def run_line_search(start: np.ndarray, direction: np.ndarray) -> np.ndarray:
        span = np.ptp(direction[has_rows])
        if not span:
            return start
        # A class without rows stays at the median.
        direction = np.where(has_rows, direction - np.median(direction[has_rows]), 0)
        candidates = [start + step_size * median_gap * direction / span for step_size in _STEP_SIZES]
        return max(candidates, key=compute_lower_bound)

    offsets = run_line_search(zeros, -np.log(class_counts + 1))
    predicted_counts = predict_classes(offsets).sum(axis=0)
    count_ratios = (class_counts + _SHRINKAGE_ROW_COUNT) / (predicted_counts + _SHRINKAGE_ROW_COUNT)
    offsets = run_line_search(offsets, np.log(count_ratios))
    offsets = offsets * (row_count / (row_count + _SHRINKAGE_ROWS_PER_CLASS * class_count))
    return max(zeros, offsets, key=lambda candidate: metric(y_true, predict_classes(candidate)))


def _estimate_row_influences(metric: Metric, y_true: np.ndarray, class_counts: np.ndarray) -> np.ndarray:
    """Return the approximate change in `metric` when each row changes from wrong to correct."""
    if metric.kind == "mcc":
        class_influences = np.full(len(class_counts), 1 / len(y_true))
    else:
        class_influences = 1 / (np.maximum(class_counts, 1) * np.count_nonzero(class_counts))
    return y_true @ class_influences


def _tune_multilabel_offsets(metric: Metric, y_true: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Find each class's best threshold, and shrink it towards the best shared one by the class's row count."""
    class_count = scores.shape[1]
    descending_scores = np.sort(scores[np.isfinite(scores)])[::-1]
    if not len(descending_scores):
        return np.zeros(class_count)
    thresholds = _build_threshold_grid(metric, descending_scores, label_count=int(np.count_nonzero(y_true)))
    counts = _count_by_threshold(metric, y_true, scores, thresholds)
    shared_index = _find_best_shift(metric.compute_from_counts(counts), thresholds)

    def isolate_classes(class_counts: np.ndarray) -> np.ndarray:
        """Return thresholds by classes by 1: one class varies, while the others keep the shared threshold."""
        isolated = class_counts[..., None]
        if metric.pools_classes:
            return isolated - isolated[shared_index] + isolated[shared_index].sum()
        return isolated

    isolated_counts = ConfusionCounts(
        true_positives=isolate_classes(counts.true_positives),
        actual_positives=isolate_classes(counts.actual_positives),
        predicted_positives=isolate_classes(counts.predicted_positives),
        row_count=len(y_true),
    )
    shifts = thresholds - thresholds[shared_index]
    best_indices = _find_best_shift(metric.compute_from_counts(isolated_counts), shifts[:, None])
    row_counts = counts.actual_positives[0]
    shared_offsets = np.full(class_count, -thresholds[shared_index])
    shrunk_offsets = shared_offsets - shifts[best_indices] * row_counts / (row_counts + _SHRINKAGE_ROW_COUNT)
    return max(shared_offsets, shrunk_offsets, key=lambda offsets: metric(y_true, metric.decide(scores + offsets)))


def _build_threshold_grid(metric: Metric, descending_scores: np.ndarray, label_count: int) -> np.ndarray:
    """Return ascending thresholds: 0, and midpoints at geometrically spaced ranks of `descending_scores`."""
    max_rank = len(descending_scores)
    # Only balanced accuracy gains by predicting many times more labels than there are.
    if metric.kind != "balanced-accuracy":
        max_rank = min(max_rank, _MAX_LABEL_RATIO * label_count)
    min_rank = max(min(label_count, max_rank) * _MIN_LABEL_RATIO, 1)
    values = np.unique(descending_scores[np.geomspace(min_rank, max_rank, _GRID_SIZE).astype(int) - 1])
    next_indices = np.minimum(np.searchsorted(-descending_scores, -values, "right"), len(descending_scores) - 1)
    return np.unique(np.append((values + descending_scores[next_indices]) / 2, 0.0))


def _count_by_threshold(
    metric: Metric, y_true: np.ndarray, scores: np.ndarray, thresholds: np.ndarray
) -> ConfusionCounts:
    """Return the counts of `metric.decide` at each of the ascending `thresholds`, as thresholds by classes."""
    class_count = scores.shape[1]
    if not metric.allow_empty:
        scores = np.where(scores_to_indicators(scores, False), np.inf, scores)
    cells = np.flatnonzero(scores > thresholds[0])
    threshold_indices = np.searchsorted(thresholds, scores.ravel()[cells]) - 1
    bins = threshold_indices * class_count + cells % class_count

    def count_above_thresholds(bins: np.ndarray) -> np.ndarray:
        histogram = np.bincount(bins, minlength=len(thresholds) * class_count).reshape(-1, class_count)
        return histogram[::-1].cumsum(axis=0, dtype=float)[::-1]

    return ConfusionCounts(
        true_positives=count_above_thresholds(bins[y_true.ravel()[cells]]),
        actual_positives=np.broadcast_to(y_true.sum(axis=0, dtype=float), (len(thresholds), class_count)),
        predicted_positives=count_above_thresholds(bins),
        row_count=len(y_true),
    )
