"""Classification reports, the majority-class baseline and the accuracy-coverage curve."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from autofs.metrics.confusion import count_confusions
from autofs.metrics.metric import Metric
from autofs.metrics.parsing import METRIC_NAMES
from autofs.metrics.weights import normalize_row_weights
from autofs.runtime.decision import scores_to_indicators


def summarize_predictions(
    y_true: np.ndarray,
    y_pred: np.ndarray,
    classes: Iterable[str],
    multilabel: bool,
    allow_empty: bool = False,
    *,
    sparse_confusion: bool = False,
    weights: np.ndarray | None = None,
) -> dict[str, Any]:
    """Return every overall metric and the per-class scores, as JSON-serializable data.

    `worst_class` has the lowest recall among the classes with rows. `unseen_rows` counts the rows whose label is
    absent from the training set: the metrics count them as errors, and `confusion` (true classes by predicted
    classes; single-label data only) omits them. With `sparse_confusion`, `confusion_cells` replaces it:
    a [true class, predicted class, row count] list for each nonzero cell. `weights` apply to the scores, and not
    to the row counts.
    """
    labels = tuple(map(str, classes))
    counts = count_confusions(y_true, y_pred, allow_empty, weights)
    precision = counts.precision.tolist()
    recall = counts.recall.tolist()
    f1 = counts.f1.tolist()
    support = count_confusions(y_true, y_pred, allow_empty).actual_positives.astype(int).tolist()
    worst_index = min(np.flatnonzero(support[:-1]), key=recall.__getitem__, default=None)
    report: dict[str, Any] = {
        name.replace("-", "_"): Metric(name, labels, multilabel, allow_empty=allow_empty)(y_true, y_pred, weights)
        for name in METRIC_NAMES
    }
    report["worst_recall"] = 0.0 if worst_index is None else recall[worst_index]
    report["worst_class"] = None if worst_index is None else labels[worst_index]
    report["unseen_rows"] = support[-1]
    report["per_class"] = {
        label: {"precision": precision[index], "recall": recall[index], "f1": f1[index], "rows": support[index]}
        for index, label in enumerate(labels)
    }
    if not multilabel:
        rows, true_classes = np.nonzero(y_true)
        cells = true_classes * len(labels) + y_pred.argmax(axis=1)[rows]
        if sparse_confusion:
            cells, row_counts = np.unique(cells, return_counts=True)
            report["confusion_cells"] = np.column_stack([*np.divmod(cells, len(labels)), row_counts]).tolist()
        else:
            report["confusion"] = np.bincount(cells, minlength=len(labels) ** 2).reshape(len(labels), -1).tolist()
    return report


def predict_majority(
    metric: Metric, y_train: np.ndarray, row_count: int, train_weights: np.ndarray | None = None
) -> np.ndarray:
    """Predict the majority class of `y_train` for `row_count` rows, with any other class that most rows have.

    For a metric of probabilities, the prediction is the class priors.
    """
    class_sizes = y_train.sum(axis=0)
    if train_weights is not None:
        class_sizes = normalize_row_weights(train_weights, len(y_train)) @ y_train
    allow_empty = metric.multilabel and not y_train.any(axis=1).all()
    indicators = scores_to_indicators(class_sizes[None] - len(y_train) / 2, metric.multilabel, allow_empty)
    priors = class_sizes / max(len(y_train) if metric.multilabel else class_sizes.sum(), 1)
    return np.broadcast_to(metric.select_output(indicators, priors), (row_count, y_train.shape[1]))


def compute_majority_score(
    metric: Metric,
    y_train: np.ndarray,
    y_test: np.ndarray,
    train_weights: np.ndarray | None = None,
    test_weights: np.ndarray | None = None,
) -> float:
    """Return the score of `predict_majority`, or 0 if it misses the metric's precision floor or is undefined."""
    y_pred = predict_majority(metric, y_train, len(y_test), train_weights)
    if not metric.meets_floor(y_test, y_pred):
        return 0.0
    return metric.compute_if_defined(y_test, y_pred, test_weights) or 0.0


def compute_coverage_curve(
    correct: ArrayLike, confidence: ArrayLike, max_points: int = 100
) -> list[tuple[float, float, float]]:
    """Return (threshold, coverage, accuracy) for predicting only the rows whose `confidence` reaches the threshold.

    Thresholds ascend, and the first covers every row. Beyond `max_points`, they are evenly spaced in coverage.
    """
    order = np.argsort(confidence)
    thresholds, rejected_counts = np.unique(np.asarray(confidence)[order], return_index=True)
    if len(thresholds) > max_points:
        grid = np.linspace(0, rejected_counts[-1], max_points)
        indices = np.unique(np.searchsorted(rejected_counts, grid))
        thresholds = thresholds[indices]
        rejected_counts = rejected_counts[indices]
    cumulative_correct = np.cumsum(np.asarray(correct, dtype=bool)[order][::-1])
    covered_counts = len(order) - rejected_counts
    return [
        (float(threshold), float(count / len(order)), float(cumulative_correct[count - 1] / count))
        for threshold, count in zip(thresholds, covered_counts, strict=True)
    ]
