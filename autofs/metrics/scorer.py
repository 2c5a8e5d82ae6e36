"""A scikit-learn scorer as a metric. Importing this module imports scikit-learn, which is slow."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from loky import wrap_non_picklable_objects
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import make_scorer

from autofs.errors import InputError
from autofs.metrics.jackknife import JackknifeMetric

# The second parameter of scikit-learn's metric functions that score probabilities.
_PROBABILITY_PARAMETERS = ("y_score", "y_prob", "y_proba")


class _StoredPredictions(ClassifierMixin, BaseEstimator):
    """What a scorer receives as its estimator. Its input X is a column of row indices."""

    def __init__(self, classes: Any, labels: np.ndarray, probabilities: np.ndarray) -> None:
        self.classes_ = classes
        self._labels = labels
        self._probabilities = probabilities
        self.has_given_probabilities = False

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._labels[X[:, 0]]

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        self.has_given_probabilities = True
        return self._probabilities[X[:, 0]]


@dataclass(frozen=True, kw_only=True)
class ScorerMetric(JackknifeMetric):
    """The value of `scorer(estimator, X, y)`, or NaN where the scorer is undefined. Use `build_scorer_metric`."""

    scorer_name: str
    scorer: Callable[..., float] = field(repr=False)
    class_values: tuple[Any, ...]
    """The labels that `scorer` receives, in the order of `classes`."""
    reads_probabilities: bool = False

    # A scorer's call takes about a millisecond, which is as long as many fits.
    interval_block_count: ClassVar[int] = 12
    validation_block_count: ClassVar[int] = 5

    @property
    def name(self) -> str:
        return self.scorer_name

    @property
    def needs_probabilities(self) -> bool:
        return self.reads_probabilities

    def __call__(self, y_true: np.ndarray, y_pred: np.ndarray, weights: np.ndarray | None = None) -> float:
        try:
            return self.call_scorer(self.build_estimator(y_pred), y_true, weights)
        except ValueError:  # As scikit-learn's metrics raise on rows that lack a class.
            return np.nan

    def check_rows(self, y_true: np.ndarray, weights: np.ndarray | None, description: str) -> None:
        y_pred = np.eye(len(self.classes), dtype=bool)[y_true.argmax(axis=1)]
        try:
            value = self.call_scorer(self.build_estimator(y_pred), y_true, weights)
        except Exception as error:
            raise InputError(f"The metric {self.name} cannot score the {description}: {error}") from None
        if not np.isfinite(value):
            raise InputError(f"The metric {self.name} is {value} on the {description}. Choose another metric.")

    def build_estimator(self, y_pred: np.ndarray) -> _StoredPredictions:
        probabilities = y_pred.astype(float)
        if self.multilabel:
            binary_classes = [np.array([0, 1])] * len(self.classes)
            return _StoredPredictions(binary_classes, (probabilities > 0.5).astype(int), probabilities)
        classes = np.array(self.class_values)
        # scikit-learn expects the columns in the order of the sorted labels.
        order = np.argsort(classes)
        return _StoredPredictions(classes[order], classes[y_pred.argmax(axis=1)], probabilities[:, order])

    def call_scorer(self, estimator: _StoredPredictions, y_true: np.ndarray, weights: np.ndarray | None) -> float:
        y = y_true.astype(int)
        if not self.multilabel:
            y = self._labels_with_unseen[np.where(y_true.any(axis=1), y_true.argmax(axis=1), -1)]
        weight_arguments = {} if weights is None else {"sample_weight": weights}
        with warnings.catch_warnings(action="ignore"):
            return float(self.scorer(estimator, np.arange(len(y))[:, None], y, **weight_arguments))

    @cached_property
    def _labels_with_unseen(self) -> np.ndarray:
        """`class_values`, and then a placeholder for every label that is absent from the training set."""
        last_label = max(self.class_values)
        return np.array([*self.class_values, last_label + (" (unseen)" if isinstance(last_label, str) else 1)])

    def _get_range(self, y_true: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        perfect_value = self(y_true, y_true, weights)
        return -np.inf, perfect_value if np.isfinite(perfect_value) else np.inf


def build_scorer_metric(
    name: str, function: Callable[..., float], classes: tuple[str, ...], class_values: Sequence[Any], multilabel: bool
) -> ScorerMetric:
    """Return the metric of a scorer or of a `function(y_true, y_pred)`, after trying it on synthetic rows."""
    metric = ScorerMetric(
        "scorer",
        classes,
        multilabel,
        scorer_name=name,
        # Workers share the dataset through the standard pickle, which cannot store a lambda.
        scorer=wrap_non_picklable_objects(_convert_to_scorer(function)),
        class_values=tuple(class_values),
    )
    y_true = np.tile(np.eye(len(classes), dtype=bool), (2, 1))
    perfect_estimator = metric.build_estimator(y_true)
    wrong_estimator = metric.build_estimator(np.roll(y_true, 1, axis=1))
    try:
        perfect_value = metric.call_scorer(perfect_estimator, y_true, None)
        wrong_value = metric.call_scorer(wrong_estimator, y_true, None)
    except Exception as error:
        raise InputError(
            f"The metric {name} cannot score these classes ({type(error).__name__}: {error}). A scorer may call "
            "predict and predict_proba; sklearn.metrics.make_scorer sets options such as pos_label and average."
        ) from None
    if perfect_value < wrong_value:
        raise InputError(
            f"The metric {name} is lower for correct predictions than for wrong ones, and a search maximizes it. "
            "Pass make_scorer(function, greater_is_better=False)."
        )
    return replace(metric, reads_probabilities=perfect_estimator.has_given_probabilities)


def _convert_to_scorer(function: Callable[..., float]) -> Callable[..., float]:
    """Wrap a metric function, which has two required parameters. A scorer has three."""
    parameters = inspect.signature(function).parameters.values()
    required_names = [
        parameter.name
        for parameter in parameters
        if parameter.default is parameter.empty and parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
    ]
    if len(required_names) >= 3:
        return function
    reads_probabilities = any(parameter.name in _PROBABILITY_PARAMETERS for parameter in parameters)
    return make_scorer(function, response_method="predict_proba" if reads_probabilities else "predict")
