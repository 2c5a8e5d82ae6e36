"""Metrics that are not functions of confusion counts, with errors from a delete-a-group jackknife (Kott 2001)."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from autofs.metrics.calibration import compute_calibrated_probabilities
from autofs.metrics.intervals import compute_weighted_group_size
from autofs.metrics.metric import Metric
from autofs.metrics.weights import normalize_row_weights, sum_group_weights, take_weights

BLOCK_COUNT = 32
# A 95% interval allows for this many errors among rows that show none (the Poisson bound).
_UNOBSERVED_ERROR_COUNT = 3.7


class PseudoRowEffects(NamedTuple):
    """The absolute change in a metric from one more group of the rarest class, predicted wrongly or correctly."""

    wrong: float
    correct: float


def assign_blocks(group_ids: np.ndarray | None, row_count: int, max_block_count: int = BLOCK_COUNT) -> np.ndarray:
    """Return each row's jackknife block. Rows that share an entry of `group_ids` share a block."""
    distinct_ids, group_indices = np.unique(
        np.arange(row_count) if group_ids is None else group_ids, return_inverse=True
    )
    # Shuffled, since consecutive groups would give stratified blocks in a file that is sorted by label.
    return np.random.default_rng(0).permutation(len(distinct_ids))[group_indices] % max_block_count


def compute_jackknife_error(replicates: np.ndarray) -> float:
    """Return the standard error from the values with each block left out. Undefined ones, NaN, are ignored."""
    defined_replicates = replicates[np.isfinite(replicates)]
    if not len(defined_replicates):
        return 0.0
    return float(np.sqrt((len(replicates) - 1) * defined_replicates.var()))


def compute_t_quantile(block_count: int) -> float:
    """Return the number of standard errors on each side of a 95% interval."""
    from scipy.special import stdtrit

    return float(stdtrit(max(block_count - 1, 1), 0.975))


@dataclass(frozen=True)
class JackknifeMetric(Metric):
    """A subclass defines `__call__`, and overrides `compute_replicates` if it has a faster method."""

    interval_block_count: ClassVar[int] = BLOCK_COUNT
    validation_block_count: ClassVar[int] = BLOCK_COUNT
    """The number of blocks for the standard error of each candidate."""

    @property
    def tunes_offsets(self) -> bool:
        return False

    def convert_scores(self, y_true: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        if not self.needs_probabilities:
            return self.decide(scores)
        return compute_calibrated_probabilities(y_true, scores, self.multilabel, weights)

    def compute_replicates(
        self, y_true: np.ndarray, y_pred: np.ndarray, blocks: np.ndarray, weights: np.ndarray | None
    ) -> np.ndarray:
        """Return the value with each of `blocks` left out, or NaN where it is undefined."""
        masks = (blocks != block for block in range(blocks.max() + 1))
        return np.array([self(y_true[mask], y_pred[mask], take_weights(weights, mask)) for mask in masks])

    def compute_interval(
        self,
        y_true: np.ndarray,
        y_pred: np.ndarray,
        group_ids: np.ndarray | None = None,
        seed: int = 0,
        weights: np.ndarray | None = None,
    ) -> tuple[float, float]:
        """Return Student's 95% interval, widened by a pseudo-group so that few or perfect rows give a wide one."""
        value = self(y_true, y_pred, weights)
        blocks = assign_blocks(group_ids, len(y_true), self.interval_block_count)
        replicates = self.compute_replicates(y_true, y_pred, blocks, weights)
        half_width = compute_t_quantile(len(replicates)) * compute_jackknife_error(replicates)
        effects = self.compute_pseudo_row_effects(y_true, y_pred, group_ids, weights)
        low = value - max(half_width + effects.wrong, _UNOBSERVED_ERROR_COUNT * effects.wrong)
        high = value + max(half_width + effects.correct, _UNOBSERVED_ERROR_COUNT * effects.correct)
        min_value, max_value = self._get_range(y_true, weights)
        return float(np.fmax(low, min(min_value, value))), float(np.fmin(high, max(max_value, value)))

    def compute_pseudo_row_effects(
        self, y_true: np.ndarray, y_pred: np.ndarray, group_ids: np.ndarray | None, weights: np.ndarray | None
    ) -> PseudoRowEffects:
        row_count = len(y_true)
        value = self(y_true, y_pred, weights)
        pseudo_true, pseudo_wrong = self._make_pseudo_rows(y_true)
        extended_true = np.vstack([y_true, pseudo_true])
        extended_weights = None if weights is None else np.append(normalize_row_weights(weights, row_count), 1)
        group_size = compute_weighted_group_size(sum_group_weights(weights, group_ids, row_count))

        def compute_effect(indicators: np.ndarray) -> float:
            prediction = indicators
            if self.needs_probabilities:
                # Laplace smoothing, since a probability of 0 has an unbounded log loss.
                prediction = (row_count * indicators + 1) / (row_count + (2 if self.multilabel else len(indicators)))
            extended_value = self(extended_true, np.vstack([y_pred, prediction]), extended_weights)
            return group_size * float(np.nan_to_num(abs(extended_value - value)))

        return PseudoRowEffects(wrong=compute_effect(pseudo_wrong), correct=compute_effect(pseudo_true))

    def _get_range(self, y_true: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        """Return the lowest and highest values that an interval on the rows `y_true` may include."""
        raise NotImplementedError
