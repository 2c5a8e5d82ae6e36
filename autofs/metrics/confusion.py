"""Per-class confusion counts, from which every metric except accuracy is computed."""

from typing import NamedTuple

import numpy as np


class ConfusionCounts(NamedTuple):
    """Counts with classes on the last axis. Leading axes index a batch, such as thresholds or resamples."""

    true_positives: np.ndarray
    actual_positives: np.ndarray
    predicted_positives: np.ndarray
    row_count: float | np.ndarray
    """A scalar for the whole batch, or an array in the shape of the leading axes."""

    @property
    def precision(self) -> np.ndarray:
        return divide_counts(self.true_positives, self.predicted_positives)

    @property
    def recall(self) -> np.ndarray:
        return divide_counts(self.true_positives, self.actual_positives)

    @property
    def f1(self) -> np.ndarray:
        return divide_counts(2 * self.true_positives, self.actual_positives + self.predicted_positives)

    def pool_classes(self) -> "ConfusionCounts":
        """Return the counts summed over classes, as for micro-averaging."""
        return ConfusionCounts(
            true_positives=self.true_positives.sum(axis=-1, keepdims=True),
            actual_positives=self.actual_positives.sum(axis=-1, keepdims=True),
            predicted_positives=self.predicted_positives.sum(axis=-1, keepdims=True),
            row_count=self.row_count,
        )


def count_confusions(
    y_true: np.ndarray, y_pred: np.ndarray, allow_empty: bool = False, weights: np.ndarray | None = None
) -> ConfusionCounts:
    """Return the counts of each class, and of an extra last class: the empty rows of `y_true`, unless `allow_empty`."""
    if weights is not None:
        return _sum_weighted_confusions(y_true, y_pred, allow_empty, weights)
    row_count, class_count = y_true.shape

    def count_by_class(class_indices: np.ndarray) -> np.ndarray:
        return np.bincount(class_indices, minlength=class_count + 1).astype(float)

    # The matrices are sparse, so listing their true cells is several times faster than summing columns.
    true_cells = np.flatnonzero(y_true)
    true_rows = true_cells // class_count
    true_classes = true_cells - true_rows * class_count
    actual_positives = count_by_class(true_classes)
    if not allow_empty:
        actual_positives[-1] = row_count - _count_distinct(true_rows)
    return ConfusionCounts(
        true_positives=count_by_class(true_classes[y_pred.ravel()[true_cells]]),
        actual_positives=actual_positives,
        predicted_positives=count_by_class(np.flatnonzero(y_pred) % class_count),
        row_count=row_count,
    )


def _sum_weighted_confusions(
    y_true: np.ndarray, y_pred: np.ndarray, allow_empty: bool, weights: np.ndarray
) -> ConfusionCounts:
    weights = np.asarray(weights, float)
    unseen_weight = 0.0 if allow_empty else weights @ ~y_true.any(axis=1)
    return ConfusionCounts(
        true_positives=np.append(weights @ (y_true & y_pred), 0),
        actual_positives=np.append(weights @ y_true, unseen_weight),
        predicted_positives=np.append(weights @ y_pred, 0),
        row_count=weights.sum(),
    )


def count_exact_matches(y_true: np.ndarray, y_pred: np.ndarray) -> int:
    """Return the number of rows in which `y_pred` equals `y_true` for every class."""
    row_count, class_count = y_true.shape
    return row_count - _count_distinct(np.flatnonzero(y_true != y_pred) // class_count)


def divide_counts(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Return `numerator / denominator`, with 0 / 0 defined as 0."""
    return numerator / (denominator + (denominator == 0))


def _count_distinct(sorted_values: np.ndarray) -> int:
    if not len(sorted_values):
        return 0
    return 1 + int(np.count_nonzero(sorted_values[1:] != sorted_values[:-1]))
