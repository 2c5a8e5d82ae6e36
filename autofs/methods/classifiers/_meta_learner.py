"""The meta-learner of `stacking`: a logistic regression with one weight per model and one intercept per class."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from autofs.methods.sample import Sample

_L2_PENALTY = 1.0
# A zero weight would waste a base model, and a negative one would invert it.
_MIN_MODEL_WEIGHT = 1e-3
_MIN_SCALE = 1e-6
_MIN_LOG_PROBABILITY = -50
_SOLVER_OPTIONS = {"maxiter": 25, "ftol": 1e-4}


@dataclass(frozen=True)
class MetaFeatures:
    """The base models' `scores`, of shape (models, rows, classes), each divided by its entry in `scales`."""

    scores: np.ndarray
    scales: np.ndarray
    targets: np.ndarray
    row_weights: np.ndarray
    multilabel: bool

    @classmethod
    def from_scores(cls, scores: np.ndarray, sample: Sample) -> Self:
        """Standardize each model's `scores` on the rows of `sample`."""
        if not sample.multilabel:
            scores = scores - scores.mean(axis=2, keepdims=True)
        scales = scores.std(axis=(1, 2))
        scales[scales < _MIN_SCALE] = 1
        return cls(
            scores=(scores / scales[:, None, None]).astype(np.float32),
            scales=scales,
            targets=sample.targets,
            row_weights=sample.weights,
            multilabel=sample.multilabel,
        )

    def select_models(self, indices: list[int]) -> Self:
        return replace(self, scores=self.scores[indices], scales=self.scales[indices])

    def select_rows(self, mask: np.ndarray) -> Self:
        scores = self.scores.compress(mask, axis=1)
        return replace(self, scores=scores, targets=self.targets[mask], row_weights=self.row_weights[mask])

    def compute_loss_and_gradient(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the mean log loss and its gradient. `coefficients` holds the model weights, then the intercepts."""
        from scipy.special import expit, log_softmax

        flat_scores = self.scores.reshape(len(self.scores), -1)
        model_weights, intercepts = np.split(coefficients.astype(np.float32), [len(flat_scores)])
        logits = (model_weights @ flat_scores).reshape(self.targets.shape) + intercepts
        if self.multilabel:
            losses = np.logaddexp(0, logits) - self.targets * logits
            probabilities = expit(logits)
        else:
            log_probabilities = log_softmax(logits, axis=1)
            losses = -self.targets * log_probabilities
            probabilities = np.exp(np.maximum(log_probabilities, _MIN_LOG_PROBABILITY))
        normalized_weights = self.row_weights[:, None] / self.row_weights.sum()
        residuals = normalized_weights * (probabilities - self.targets)
        gradient = np.concatenate([flat_scores @ residuals.ravel(), residuals.sum(axis=0)], dtype=float)
        return float((normalized_weights * losses).sum(dtype=float)), gradient

    def fit_coefficients(self) -> np.ndarray:
        """Return the coefficients that minimize the L2-penalized log loss."""
        from scipy.optimize import minimize

        model_count, row_count, class_count = self.scores.shape
        penalty = _L2_PENALTY / row_count

        def compute_objective(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.compute_loss_and_gradient(coefficients)
            return loss + penalty * (coefficients @ coefficients) / 2, gradient + penalty * coefficients

        initial = np.repeat([1 / model_count, 0], [model_count, class_count])
        bounds = [(_MIN_MODEL_WEIGHT, None)] * model_count + [(None, None)] * class_count
        result = minimize(
            compute_objective, initial, jac=True, method="L-BFGS-B", bounds=bounds, options=_SOLVER_OPTIONS
        )
        return result.x
