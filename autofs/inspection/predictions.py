"""A batch of predictions with their probabilities and confidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autofs.runtime.model import Model


@dataclass(frozen=True)
class BatchPrediction:
    """A batch of predictions. `indicators` (boolean) and `probabilities` have shape (rows, classes)."""

    indicators: np.ndarray
    probabilities: np.ndarray
    confidence: np.ndarray
    """The predicted label's probability; for multi-label data, that of the least certain binary decision."""

    @classmethod
    def from_values(cls, model: Model, values: Any) -> "BatchPrediction":
        """Predict from `values`, the weighter's output."""
        return cls(*model.classifier.predict_with_confidence(model.reduce(values)))


def compute_weighted_values(model: Model, inputs: Any) -> Any:
    """Return the weighted feature matrix of `inputs`."""
    return model.weighter.transform(model.counter.transform(inputs))
