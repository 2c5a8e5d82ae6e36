"""The last step of a model: class scores, labels and probabilities."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autofs.runtime.component import ModelComponent, Transform
from autofs.runtime.decision import compute_confidence, scores_to_indicators
from autofs.runtime.evidence import Evidence
from autofs.runtime.maps import to_dense
from autofs.runtime.targets import match_targets


@dataclass(eq=False, repr=False)
class Classifier(ModelComponent):
    """`scoring` gives a score for each class, to which `offsets`, the tuned thresholds, are added.

    Probabilities are the softmax of `scale * score + shift`, or its sigmoid if `multilabel`, adjusted by
    `evidence`.
    `allow_empty` lets a multi-label model predict no label. `predict` returns None below `min_confidence`.
    """

    scoring: Transform
    classes: list[Any]
    multilabel: bool
    offsets: np.ndarray
    scale: float
    shift: np.ndarray
    allow_empty: bool = False
    evidence: Evidence | None = None
    min_confidence: float = 0.0

    @property
    def classes_(self) -> np.ndarray:
        is_numeric = set(map(type, self.classes)) in ({int}, {float}, {bool})
        return np.array(self.classes, dtype=None if is_numeric else object)

    @property
    def class_names(self) -> list[str]:
        """The classes as strings, which is how a corpus and a metric name them."""
        return list(map(str, self.classes))

    def compute_class_scores(self, X: Any) -> np.ndarray:
        return to_dense(self.scoring.transform(X)) + self.offsets

    def decision_function(self, X: Any) -> np.ndarray:
        """Return scores of shape (rows, classes); for binary classification, the margin of the second class."""
        scores = self.compute_class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes) == 2 and not self.multilabel else scores

    def predict_indicators(self, X: Any) -> np.ndarray:
        """Return the predictions as a boolean indicator matrix of shape (rows, classes), whatever their confidence."""
        return scores_to_indicators(self.compute_class_scores(X), self.multilabel, self.allow_empty)

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's label or, if multi-label, its list of labels; None below `min_confidence`."""
        if not self.min_confidence:
            return self.decode_labels(self.predict_indicators(X))
        indicators, _, confidence = self.predict_with_confidence(X)
        labels = self.decode_labels(indicators).astype(object)
        labels[confidence < self.min_confidence] = None
        return labels

    def predict_with_confidence(self, X: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return `predict_indicators(X)`, `predict_proba(X)` and each row's confidence, scoring X once."""
        scores = self.compute_class_scores(X)
        indicators = scores_to_indicators(scores, self.multilabel, self.allow_empty)
        probabilities = self._compute_probabilities(X, scores)
        return indicators, probabilities, compute_confidence(indicators, probabilities, self.multilabel)

    def decode_labels(self, indicators: np.ndarray) -> np.ndarray:
        """Return the label, or the list of labels, of each row of `indicators`."""
        classes = self.classes_
        if not self.multilabel:
            return classes[indicators.argmax(axis=1)]
        return np.fromiter((classes[row].tolist() for row in indicators), dtype=object, count=len(indicators))

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._compute_probabilities(X, self.compute_class_scores(X))

    def _compute_probabilities(self, X: Any, scores: np.ndarray) -> np.ndarray:
        """Return `predict_proba(X)`, given the class scores of X."""
        probabilities = self.calibrate_scores(scores)
        if self.evidence is None:
            return probabilities
        return self.evidence.adjust_probabilities(X, scores, probabilities, self.multilabel)

    def calibrate_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return the probabilities of the class scores `scores`, before `evidence` adjusts them."""
        from scipy.special import expit, softmax

        logits = self.scale * scores.astype(float) + self.shift
        return expit(logits) if self.multilabel else softmax(logits, axis=1)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy; if multi-label, the subset accuracy. y holds labels, or is an indicator matrix.

        Every row is predicted, whatever `min_confidence`.
        """
        is_correct = match_targets(self.decode_labels(self.predict_indicators(X)), y, self.classes, self.multilabel)
        return float(np.average(is_correct, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(multi_label=self.multilabel)
        return tags
