"""The objective that a search maximizes, with its confidence interval."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from autofs.metrics.confusion import ConfusionCounts, count_confusions, count_exact_matches, divide_counts
from autofs.metrics.intervals import (
    RESAMPLE_COUNT,
    compute_bootstrap_sums,
    compute_percentile_interval,
    compute_proportion_interval,
    compute_weighted_group_size,
)
from autofs.metrics.weights import normalize_row_weights, sum_group_weights, take_weights
from autofs.runtime.decision import scores_to_indicators

_MIN_INTERVAL_WIDTH = 1e-9
_RELATIVE_ROUNDING_ERROR = 1e-12


class ResampledScores(NamedTuple):
    """A metric's value on each bootstrap resample, with one added pseudo-group that is wrong or correct."""

    pessimistic: np.ndarray
    optimistic: np.ndarray


@dataclass(frozen=True)
class Metric:
    """A callable `metric(y_true, y_pred, weights)`, where higher is better. `parse_metric` creates one.

    Values are scikit-learn's, with all labels unseen in training counted as one more class. Two metrics
    that it lacks for multi-label data are defined here: balanced accuracy is the mean over classes of
    (recall + specificity) / 2, since recall alone rewards predicting everything, and MCC pools all cells.

    Recall at a precision floor is the class's plain recall; `meets_floor` says whether the floor holds.
    """

    kind: str
    classes: tuple[str, ...]
    multilabel: bool
    target: int | None = None
    """The class index, for a metric of one class."""
    floor: float = 0.0
    """The minimum precision of the class `target`, or 0 for none."""
    allow_empty: bool = False
    """Whether a multi-label row with no class is a negative, rather than one with an unseen label."""

    @property
    def name(self) -> str:
        if self.target is None:
            return self.kind
        label = self.classes[self.target]
        return f"recall of {label} at precision {self.floor:g}" if self.kind == "recall" else f"{self.kind}:{label}"

    @property
    def is_accuracy(self) -> bool:
        """Whether the value is the fraction of correct rows, as single-label micro-F1 also is."""
        return self.kind == "accuracy" or (self.kind == "micro-f1" and not self.multilabel)

    @property
    def needs_probabilities(self) -> bool:
        """Whether `y_pred` holds probabilities rather than indicators."""
        return False

    @property
    def tunes_offsets(self) -> bool:
        """Whether tuned decision thresholds can beat the argmax of the scores under this metric."""
        return not self.is_accuracy

    @property
    def pools_classes(self) -> bool:
        """Whether only the counts summed over classes matter."""
        return self.kind == "micro-f1" or (self.kind == "mcc" and self.multilabel)

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, weights: np.ndarray | None = None) -> float:
        if self.kind != "accuracy":
            return float(self.compute_from_counts(self._count_confusions(y_true, y_pred, weights)))
        if weights is None or not len(y_true):
            return count_exact_matches(y_true, y_pred) / max(len(y_true), 1)
        return float(np.average((y_true == y_pred).all(axis=1), weights=weights))

    def compute_if_defined(
        self, y_true: np.ndarray, y_pred: np.ndarray, weights: np.ndarray | None = None
    ) -> float | None:
        """Return the value, or None if there are no rows or a scorer is undefined on them."""
        value = self(y_true, y_pred, weights) if len(y_true) else np.nan
        return value if np.isfinite(value) else None

    def check_rows(self, y_true: np.ndarray, weights: np.ndarray | None, description: str) -> None:
        """Raise InputError if the rows `y_true` cannot be scored. A built-in metric scores any rows."""

    def with_kind(self, kind: str) -> "Metric":
        """Return the metric of confusion counts `kind`, for the same classes."""
        return Metric(kind, self.classes, self.multilabel, allow_empty=self.allow_empty)

    def select_output(self, indicators: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        """Return whichever output of a fitted model is this metric's `y_pred`."""
        return probabilities if self.needs_probabilities else indicators

    def convert_scores(self, y_true: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Return `y_pred` for out-of-fold `scores`. Probabilities are calibrated on `y_true`."""
        return self.decide(scores)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        """Return the predictions that a model trained for this metric makes from `scores`."""
        return scores_to_indicators(scores, self.multilabel, self.allow_empty)

    def compute_from_counts(self, counts: ConfusionCounts) -> np.ndarray:
        """Return the value for each entry of the batch `counts`. With `target`, they are that class's alone."""
        match self.kind:
            case "macro-f1":
                return _compute_masked_mean(counts.f1, counts.actual_positives + counts.predicted_positives > 0)
            case "balanced-accuracy":
                return _compute_balanced_accuracy(counts, self.multilabel)
            case "mcc":
                return _compute_pooled_mcc(counts, len(self.classes)) if self.multilabel else _compute_mcc(counts)
            case "recall":
                return counts.recall[..., 0]
            case _:
                return counts.pool_classes().f1[..., 0]

    def meets_floor(self, y_true: np.ndarray, y_pred: np.ndarray) -> bool:
        """Return whether precision on these rows reaches `floor`. A metric without a floor always meets it."""
        return not self.floor or bool(self._count_confusions(y_true, y_pred).precision[0] >= self.floor)

    def compute_interval(
        self,
        y_true: np.ndarray,
        y_pred: np.ndarray,
        group_ids: np.ndarray | None = None,
        seed: int = 0,
        weights: np.ndarray | None = None,
    ) -> tuple[float, float]:
        """Return a 95% interval: Wilson's for accuracy and recall, and otherwise a percentile bootstrap.

        Rows that share an entry of `group_ids` are not taken as independent.
        """
        if self.is_accuracy or not len(y_true):
            return compute_proportion_interval((y_true == y_pred).all(axis=1), group_ids, weights)
        if self.kind == "recall":
            positives = y_true[:, self.target]
            positive_group_ids = None if group_ids is None else group_ids[positives]
            positive_weights = take_weights(weights, positives)
            return compute_proportion_interval(y_pred[positives, self.target], positive_group_ids, positive_weights)
        (scores,) = self.resample(y_true, [y_pred], group_ids, seed, weights=weights)
        low, high = compute_percentile_interval(scores.pessimistic, scores.optimistic, self(y_true, y_pred, weights))
        if high - low < _MIN_INTERVAL_WIDTH:
            # The metric is undefined on these rows, as MCC is on a single class.
            return (-1.0 if self.kind == "mcc" else 0.0), 1.0
        return low, high

    def resample(
        self,
        y_true: np.ndarray,
        predictions: list[np.ndarray],
        group_ids: np.ndarray | None,
        seed: int,
        pseudo_count: float = 1.0,
        weights: np.ndarray | None = None,
    ) -> list[ResampledScores]:
        """Return the scores of each of `predictions` on the same bootstrap resamples of the groups.

        A plain bootstrap never draws an error that the rows lack, so it is too narrow on few rows and has zero
        width on perfect ones. Each resample therefore gains a pseudo-group, wrong for the lower bound and
        right for the upper, of weight Gamma(`pseudo_count`). With 1, that mirrors the Clopper-Pearson interval.
        """
        row_count = len(y_true)
        pseudo_true, pseudo_wrong = self._make_pseudo_rows(y_true)
        extended_true = np.vstack([y_true, pseudo_true, pseudo_true])
        columns = [np.ones((row_count + 2, 1), bool)]
        for y_pred in predictions:
            columns += self._count_per_row(extended_true, np.vstack([y_pred, pseudo_wrong, pseudo_true]))
        table = np.hstack(columns)
        rows = table[:row_count]
        if weights is not None:
            rows = rows * normalize_row_weights(weights, row_count).astype(np.float32)[:, None]
        sums = compute_bootstrap_sums(rows, seed, group_ids)

        pseudo_weights = np.random.default_rng(seed).gamma(pseudo_count, size=(RESAMPLE_COUNT, 1))
        pseudo_weights *= compute_weighted_group_size(sum_group_weights(weights, group_ids, row_count))
        pessimistic = self._score_sums(sums + pseudo_weights * table[-2], len(predictions))
        optimistic = self._score_sums(sums + pseudo_weights * table[-1], len(predictions))
        return list(map(ResampledScores, pessimistic, optimistic))

    def _make_pseudo_rows(self, y_true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a row of the class with the highest error cost, and a wrong prediction for it."""
        class_counts = y_true.sum(axis=0)
        rarest_first = np.argsort(np.where(class_counts > 0, class_counts, np.inf), kind="stable")
        true_class = rarest_first[0] if self.target is None else self.target
        pseudo_true = np.arange(y_true.shape[1]) == true_class
        pseudo_wrong = np.zeros_like(pseudo_true)
        pseudo_wrong[rarest_first[rarest_first != true_class][:1]] = True
        return pseudo_true, pseudo_wrong

    def _score_sums(self, sums: np.ndarray, model_count: int) -> list[np.ndarray]:
        """Score column sums that hold the row count and then each model's `_count_per_row`."""
        row_counts = sums[:, 0]
        model_sums = np.split(sums[:, 1:], model_count, axis=1)
        if self.kind == "accuracy":
            return [correct[:, 0] / row_counts for correct in model_sums]
        scores = []
        for counts in model_sums:
            true_positives, actual_positives, predicted_positives = np.split(counts, 3, axis=1)
            confusion_counts = ConfusionCounts(true_positives, actual_positives, predicted_positives, row_counts)
            scores.append(self.compute_from_counts(confusion_counts))
        return scores

    def _count_confusions(
        self, y_true: np.ndarray, y_pred: np.ndarray, weights: np.ndarray | None = None
    ) -> ConfusionCounts:
        if self.target is None:
            return count_confusions(y_true, y_pred, self.allow_empty, weights)
        columns = [self.target]
        return count_confusions(y_true[:, columns], y_pred[:, columns], True, weights).pool_classes()

    def _count_per_row(self, y_true: np.ndarray, y_pred: np.ndarray) -> list[np.ndarray]:
        """Return each row's confusion counts, reduced to what this metric reads so that many rows are equal."""
        if self.kind == "accuracy":
            return [(y_true == y_pred).all(axis=1, keepdims=True)]
        if self.target is not None:
            y_true = y_true[:, [self.target]]
            y_pred = y_pred[:, [self.target]]
        elif not self.allow_empty:
            is_unseen = ~y_true.any(axis=1, keepdims=True)
            if is_unseen.any():
                y_true = np.hstack([y_true, is_unseen])
                y_pred = np.hstack([y_pred, np.zeros_like(is_unseen)])
        true_positives = y_true & y_pred
        if self.pools_classes:
            return [cells.sum(axis=1, keepdims=True) for cells in (true_positives, y_true, y_pred)]
        if self.kind == "balanced-accuracy" and not self.multilabel:
            return [true_positives, y_true, true_positives]
        return [true_positives, y_true, y_pred]


def _compute_masked_mean(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return divide_counts((values * mask).sum(axis=-1), mask.sum(axis=-1))


def _compute_balanced_accuracy(counts: ConfusionCounts, multilabel: bool) -> np.ndarray:
    values = counts.recall
    if multilabel:
        negatives = np.expand_dims(counts.row_count, -1) - counts.actual_positives
        specificity = 1 - divide_counts(counts.predicted_positives - counts.true_positives, negatives)
        values = np.where(negatives > 0, (values + specificity) / 2, values)
    return _compute_masked_mean(values, counts.actual_positives > 0)


def _compute_mcc(counts: ConfusionCounts) -> np.ndarray:
    """Return the multi-class Matthews correlation coefficient (Gorodkin 2004)."""
    true_positives, actual_positives, predicted_positives, row_count = counts
    covariance = row_count * true_positives.sum(axis=-1) - (actual_positives * predicted_positives).sum(axis=-1)
    actual_variance = row_count**2 - (actual_positives**2).sum(axis=-1)
    predicted_variance = row_count**2 - (predicted_positives**2).sum(axis=-1)
    # With weighted counts, rounding leaves the variance of a constant prediction near 0, of either sign.
    is_constant = np.minimum(actual_variance, predicted_variance) <= _RELATIVE_ROUNDING_ERROR * row_count**2
    variance_product = np.where(is_constant, 0, actual_variance * predicted_variance)
    return divide_counts(np.where(is_constant, 0, covariance), np.sqrt(variance_product))


def _compute_pooled_mcc(counts: ConfusionCounts, class_count: int) -> np.ndarray:
    """Return the binary Matthews correlation coefficient of all cells of the indicator matrices."""
    true_positives, actual_positives, predicted_positives, row_count = counts.pool_classes()
    cell_count = np.expand_dims(row_count, -1) * class_count
    actual_variance = actual_positives * (cell_count - actual_positives)
    variance_product = actual_variance * predicted_positives * (cell_count - predicted_positives)
    covariance = np.where(variance_product > 0, cell_count * true_positives - actual_positives * predicted_positives, 0)
    return divide_counts(covariance, np.sqrt(np.maximum(variance_product, 0)))[..., 0]
