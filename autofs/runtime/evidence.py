"""The evidence that a text is in scope and correctly classified, which sets a classifier's confidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autofs.runtime.component import ModelComponent

# Below this logit, probabilities would be too close to uniform to keep their order.
MIN_EVIDENCE_LOGIT = -10
# Added to each other class's odds against the top class, so that their sum is never 0.
MIN_ODDS = 1e-9


@dataclass(eq=False, repr=False)
class Evidence(ModelComponent):
    """A logistic model with the logit `bias + margin_weight * margin + step * (X @ codes) + odds_weight * log_odds`.

    X is the classifier's input, and `codes` has an 8-bit weight for each of its columns. The margin is from
    `compute_margins`. `log_odds` is the logit of the top class's probability, which a multi-label model does not use.
    """

    codes: np.ndarray
    step: float
    margin_weight: float
    bias: float
    odds_weight: float = 0.0

    def compute_logits(self, X: Any, scores: np.ndarray) -> np.ndarray:
        """Return the logit, without its `log_odds` term, of each row of X, whose class scores are `scores`."""
        return self.bias + self.margin_weight * compute_margins(scores) + self.step * (X @ self.codes.astype(float))

    def adjust_probabilities(
        self, X: Any, scores: np.ndarray, probabilities: np.ndarray, multilabel: bool
    ) -> np.ndarray:
        """Return the `probabilities` of X given its evidence e. If `multilabel`, e is their upper bound.

        Otherwise the top class gets `e + (1 - e) / classes`. The others share the rest by a mixture of their own
        proportions, with the weight e, and equal ones. That preserves the order of the classes.
        """
        logits = self.compute_logits(X, scores)
        if multilabel:
            return np.minimum(probabilities, compute_evidence(logits)[:, None])
        odds = compute_odds_against_top(scores, probabilities)
        total_odds = odds.sum(axis=1, keepdims=True)
        evidence = compute_evidence(logits[:, None] - self.odds_weight * np.log(total_odds))
        class_count = scores.shape[1]
        excess = evidence * (class_count - 1)
        other_values = (1 - evidence) * (excess * odds / total_odds + 1 - evidence)
        return np.where(odds == 0, 1 + excess, other_values) / class_count


def compute_margins(scores: np.ndarray) -> np.ndarray:
    """Return each row's highest class score minus its mean class score."""
    return scores.max(axis=1) - scores.mean(axis=1, dtype=float)


def compute_evidence(logits: np.ndarray) -> np.ndarray:
    """Return the sigmoid of `logits`, which are first raised to MIN_EVIDENCE_LOGIT."""
    return 1 / (1 + np.exp(-np.maximum(logits, MIN_EVIDENCE_LOGIT)))


def compute_odds_against_top(scores: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return each probability over its row's highest, plus MIN_ODDS; 0 for the class with the highest score."""
    odds = probabilities / probabilities.max(axis=1, keepdims=True) + MIN_ODDS
    odds[np.arange(len(odds)), scores.argmax(axis=1)] = 0
    return odds
