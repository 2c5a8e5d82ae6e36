"""The metrics of predicted probabilities: ROC AUC, average precision and negated log loss."""

from dataclasses import dataclass

import numpy as np

from autofs.metrics.jackknife import JackknifeMetric
from autofs.metrics.weights import normalize_row_weights

ROC_AUC = "roc-auc"
AVERAGE_PRECISION = "average-precision"
NEGATED_LOG_LOSS = "neg-log-loss"

_MIN_PROBABILITY = np.finfo(float).eps
_CHANCE_VALUES = {ROC_AUC: 0.5, AVERAGE_PRECISION: 0.0, NEGATED_LOG_LOSS: 0.0}


@dataclass(frozen=True)
class ProbabilityMetric(JackknifeMetric):
    """`y_pred` holds probabilities. Log loss is negated, as in scikit-learn's scorer, so that higher is better.

    A ranking metric is that of the class `target`, or of the second of two classes, or else the one-versus-rest
    macro average over the classes for which it is defined. Multi-label log loss is the mean over all cells.
    """

    @property
    def needs_probabilities(self) -> bool:
        return True

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, weights: np.ndarray | None = None) -> float:
        # Every row is in block 0, so leaving out block 1 leaves out none.
        value = self._leave_out_blocks(y_true, y_pred, np.zeros(len(y_true), np.intp), 2, weights)[1]
        return _CHANCE_VALUES[self.kind] if np.isnan(value) else float(value)

    def compute_replicates(
        self, y_true: np.ndarray, y_pred: np.ndarray, blocks: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        return self._leave_out_blocks(y_true, y_pred, blocks, blocks.max() + 1, weights)

    def compute_interval(
        self,
        y_true: np.ndarray,
        y_pred: np.ndarray,
        group_ids: np.ndarray | None = None,
        seed: int = 0,
        weights: np.ndarray | None = None,
    ) -> tuple[float, float]:
        if self.kind != NEGATED_LOG_LOSS and not self._list_ranked_classes(y_true):
            return 0.0, 1.0
        return super().compute_interval(y_true, y_pred, group_ids, seed, weights)

    def _get_range(self, y_true: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        return (-np.inf, 0.0) if self.kind == NEGATED_LOG_LOSS else (0.0, 1.0)

    def _list_ranked_classes(self, y_true: np.ndarray) -> list[int]:
        """Return the indices of the classes that are averaged: those with both positive and negative rows."""
        is_defined = y_true.any(axis=0) & ~y_true.all(axis=0)
        is_binary = len(self.classes) == 2 and not self.multilabel
        target = 1 if self.target is None and is_binary else self.target
        return [index for index in np.flatnonzero(is_defined).tolist() if target in (None, index)]

    def _leave_out_blocks(
        self,
        y_true: np.ndarray,
        probabilities: np.ndarray,
        blocks: np.ndarray,
        block_count: int,
        weights: np.ndarray | None,
    ) -> np.ndarray:
        if probabilities.dtype == bool:
            raise TypeError(f"{self.name} scores probabilities, but y_pred is boolean. See Metric.select_output.")
        rows = _BlockedRows(blocks, block_count, normalize_row_weights(weights, len(y_true)))
        with np.errstate(invalid="ignore", divide="ignore"):
            if self.kind == NEGATED_LOG_LOSS:
                return rows.compute_means(_compute_log_likelihoods(y_true, probabilities, self.multilabel))
            compute_area = _compute_roc_auc if self.kind == ROC_AUC else _compute_average_precision
            classes = self._list_ranked_classes(y_true)
            areas = [compute_area(*rows.count_by_threshold(y_true[:, i], probabilities[:, i])) for i in classes]
            table = np.reshape(areas, (len(classes), block_count))
            return np.nansum(table, axis=0) / np.isfinite(table).sum(axis=0)


@dataclass(frozen=True)
class _BlockedRows:
    """Computes sums for all jackknife replicates at once. The first axis of a result is the block left out."""

    blocks: np.ndarray
    block_count: int
    weights: np.ndarray

    def compute_means(self, values: np.ndarray) -> np.ndarray:
        bins = np.zeros(len(values), np.intp)
        return (self._sum_by_bin(self.weights * values, bins, 1) / self._sum_by_bin(self.weights, bins, 1))[:, 0]

    def count_by_threshold(self, is_positive: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights of the positive and of the negative rows in bins of descending score.

        An odd bin is one distinct score of a positive row. An even bin holds the scores between two of those.
        """
        thresholds = np.unique(-scores[is_positive])
        bins = np.searchsorted(thresholds, -scores, "left") + np.searchsorted(thresholds, -scores, "right")
        bin_count = 2 * len(thresholds) + 1
        positives = self._sum_by_bin(self.weights * is_positive, bins, bin_count)
        negatives = self._sum_by_bin(self.weights * ~is_positive, bins, bin_count)
        return positives, negatives

    def _sum_by_bin(self, values: np.ndarray, bins: np.ndarray, bin_count: int) -> np.ndarray:
        sums = np.bincount(self.blocks * bin_count + bins, values, self.block_count * bin_count)
        sums = sums.reshape(self.block_count, bin_count)
        return sums.sum(axis=0) - sums


def _compute_roc_auc(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    """Return the probability that a positive row outranks a negative one, with a tie counted as one half."""
    outranking_positives = positives.cumsum(axis=1) - positives / 2
    return (negatives * outranking_positives).sum(axis=1) / (positives.sum(axis=1) * negatives.sum(axis=1))


def _compute_average_precision(positives: np.ndarray, negatives: np.ndarray) -> np.ndarray:
    precisions = positives.cumsum(axis=1) / (positives + negatives).cumsum(axis=1)
    return np.nansum(positives * precisions, axis=1) / positives.sum(axis=1)


def _compute_log_likelihoods(y_true: np.ndarray, probabilities: np.ndarray, multilabel: bool) -> np.ndarray:
    """Return each row's log-likelihood. A label that is absent from the training set has the minimum probability."""
    if multilabel:
        likelihoods = np.where(y_true, probabilities, 1 - probabilities)
    else:
        likelihoods = (probabilities * y_true).sum(axis=1, keepdims=True)
    return np.log(np.maximum(likelihoods, _MIN_PROBABILITY, dtype=float)).mean(axis=1)
