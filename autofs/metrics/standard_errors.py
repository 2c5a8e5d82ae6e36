"""Standard errors that are cheap enough to compute for every candidate."""

import numpy as np

from autofs.metrics.confusion import ConfusionCounts
from autofs.metrics.intervals import compute_weighted_group_size
from autofs.metrics.jackknife import JackknifeMetric, assign_blocks, compute_jackknife_error
from autofs.metrics.metric import Metric
from autofs.metrics.weights import normalize_row_weights

_TYPICAL_SCORE = 0.8


def compute_binomial_standard_error(proportion: float, row_count: float) -> float:
    return float(np.sqrt(proportion * (1 - proportion) / max(row_count, 1)))


def estimate_standard_error(
    metric: Metric, y_true: np.ndarray, y_pred: np.ndarray, group_ids: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """Return the standard error of `metric(y_true, y_pred, weights)`.

    It is binomial for accuracy. Other metrics use a delete-a-group jackknife (Kott 2001), whose blocks keep
    together the rows that share an entry of `group_ids`.
    """
    row_count = len(y_true)
    if isinstance(metric, JackknifeMetric):
        blocks = assign_blocks(group_ids, row_count, metric.validation_block_count)
        return compute_jackknife_error(metric.compute_replicates(y_true, y_pred, blocks, weights))
    row_weights = normalize_row_weights(weights, row_count)
    if metric.is_accuracy:
        effective_row_count = row_count / compute_weighted_group_size(row_weights)
        return compute_binomial_standard_error(min(metric(y_true, y_pred, weights), 1), effective_row_count)
    blocks = assign_blocks(group_ids, row_count)
    block_count = blocks.max() + 1
    if metric.target is not None:
        y_true = y_true[:, [metric.target]]
        y_pred = y_pred[:, [metric.target]]
    class_count = y_true.shape[1]

    def count_outside_blocks(cells: np.ndarray) -> np.ndarray:
        rows, classes = np.divmod(np.flatnonzero(cells), class_count)
        counts = np.bincount(blocks[rows] * class_count + classes, row_weights[rows], block_count * class_count)
        counts = counts.reshape(block_count, class_count).astype(float)
        return counts.sum(axis=0) - counts

    replicates = ConfusionCounts(
        true_positives=count_outside_blocks(y_true & y_pred),
        actual_positives=count_outside_blocks(y_true),
        predicted_positives=count_outside_blocks(y_pred),
        row_count=row_count - np.bincount(blocks, row_weights),
    )
    return compute_jackknife_error(metric.compute_from_counts(replicates))


def estimate_typical_standard_error(metric: Metric, y_true: np.ndarray) -> float:
    """Return the standard error to expect of a good model on the rows `y_true`, before there is a model."""
    class_counts = y_true.sum(axis=0)
    if metric.target is not None:
        row_count = class_counts[metric.target]
    elif metric.kind in ("macro-f1", "balanced-accuracy") or (metric.kind == "mcc" and len(class_counts) == 2):
        # The effective sample size of an unweighted mean over classes.
        class_counts = class_counts[class_counts > 0]
        row_count = len(class_counts) ** 2 / np.sum(1 / class_counts)
    else:
        row_count = len(y_true)
    return compute_binomial_standard_error(_TYPICAL_SCORE, row_count)
