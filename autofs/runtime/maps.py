"""Fitted maps from one matrix to another. Reducers and classifiers both return these."""

from dataclasses import dataclass
from typing import Any
from warnings import warn

import numpy as np
from scipy import sparse

from autofs.errors import InputError
from autofs.runtime.component import Transform

# Loading a model calls `Stock.method`, so a file must not be able to name any other.
_STOCK_METHODS = ("transform", "predict", "predict_proba", "predict_log_proba", "decision_function")


def to_dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else np.asarray(X)


@dataclass(eq=False, repr=False)
class LinearMap(Transform):
    """`X @ weights + bias`. Sparse weights without a bias keep sparse rows sparse."""

    weights: Any
    bias: np.ndarray | None = None

    def transform(self, X: Any) -> Any:
        product = X @ self.weights
        return product if self.bias is None else to_dense(product) + self.bias


@dataclass(eq=False, repr=False)
class Rectifier(Transform):
    """ReLU: `max(X, 0)`."""

    def transform(self, X: Any) -> np.ndarray:
        return np.maximum(to_dense(X), 0)


@dataclass(eq=False, repr=False)
class Presence(Transform):
    """Binarization: `X > 0`."""

    def transform(self, X: Any) -> Any:
        return (X > 0).astype(np.float32)


@dataclass(eq=False, repr=False)
class Chain(Transform):
    """The composition of `parts`, applied in order."""

    parts: list[Transform]

    def transform(self, X: Any) -> Any:
        for part in self.parts:
            X = part.transform(X)
        return X


@dataclass(eq=False, repr=False)
class Sum(Transform):
    """The sum of the outputs of `parts`."""

    parts: list[Transform]

    def transform(self, X: Any) -> np.ndarray:
        return np.sum([to_dense(part.transform(X)) for part in self.parts], axis=0)


@dataclass(eq=False, repr=False)
class Stock(Transform):
    """A fitted scikit-learn estimator, applied through its `method`."""

    estimator: Any
    method: str = "transform"
    needs_dense: bool = False
    scikit_learn: str = ""

    def __post_init__(self) -> None:
        import sklearn

        if self.method not in _STOCK_METHODS:
            raise InputError(f"A Stock component has method={self.method!r}. Allowed: {', '.join(_STOCK_METHODS)}.")
        self.scikit_learn = self.scikit_learn or sklearn.__version__
        if self.scikit_learn != sklearn.__version__:
            warn(
                f"This model holds a {type(self.estimator).__name__} fitted by scikit-learn "
                f"{self.scikit_learn}, but {sklearn.__version__} is installed. For the scores that were "
                f"measured, install scikit-learn=={self.scikit_learn}.",
                stacklevel=2,
            )

    def transform(self, X: Any) -> Any:
        if X.shape[0] == 0:  # scikit-learn refuses a batch of no rows
            return self.transform(np.zeros((1, X.shape[1]), np.float32))[:0]
        output = getattr(self.estimator, self.method)(to_dense(X) if self.needs_dense else X)
        return output[:, None] if self.method == "decision_function" and output.ndim == 1 else output
