"""The decision rule that maps class scores to predictions."""

import numpy as np


def scores_to_indicators(scores: np.ndarray, multilabel: bool, allow_empty: bool = False) -> np.ndarray:
    """Return the predictions as a boolean indicator matrix of shape (rows, classes).

    Each row gets its top class (the first, in a tie) and, if `multilabel`, every class that scores above 0.
    With `allow_empty`, a multi-label row gets only the classes above 0, which may be none.
    """
    if multilabel and allow_empty:
        return scores > 0
    predicted = scores > 0 if multilabel else np.zeros(scores.shape, dtype=bool)
    predicted[np.arange(len(scores)), scores.argmax(axis=1)] = True
    return predicted


def compute_confidence(indicators: np.ndarray, probabilities: np.ndarray, multilabel: bool) -> np.ndarray:
    """Return each predicted label's probability or, if `multilabel`, that of the least certain binary decision."""
    if multilabel:
        return np.where(indicators, probabilities, 1 - probabilities).min(axis=1)
    return probabilities[indicators]
