"""Kernel support vector machines."""

from dataclasses import replace
from typing import Any

import numpy as np

from autofs.methods.fitting import fit_one_versus_rest, ignore_convergence_warnings, subsample, to_row_major
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.documents import Kernel, compute_squared_norms
from autofs.runtime.maps import Chain, LinearMap

_CITATION = "Cortes and Vapnik 1995"
_C_VALUES = (1.0, 0.3, 3.0, 10.0)
_TRAITS: dict[str, Any] = {"cost": 190, "keeps_documents": True, "pool": 5000}
_MAX_ROWS = 5000
_MAX_ITERATIONS = 50_000


@register("classifier", "rbf-svm", _CITATION, settings={"C": _C_VALUES, "gamma": (1.0, 0.3, 3.0)}, **_TRAITS)
def fit_rbf_svm(sample: Sample, C: float, gamma: float) -> Kernel:
    """A one-versus-rest SVM with the RBF kernel exp(-γ|x - z|²).

    γ is `gamma` divided by the rows' mean squared norm. The cost is quadratic, so it uses a pool of terms
    and at most 5,000 rows.
    """
    return _fit_kernel_svm(sample, C, "rbf", gamma)


@register("classifier", "poly-svm", _CITATION, settings={"C": _C_VALUES, "degree": (2, 3)}, **_TRAITS)
def fit_polynomial_svm(sample: Sample, C: float, degree: int) -> Kernel:
    """A one-versus-rest SVM with the polynomial kernel (γx·z + 1) to the power `degree`.

    1/γ is the rows' mean squared norm. The cost is quadratic, so it uses a pool of terms and at most
    5,000 rows.
    """
    return _fit_kernel_svm(sample, C, "poly", gamma=1.0, offset=1.0, degree=degree)


@register("classifier", "sigmoid-svm", _CITATION, settings={"C": _C_VALUES, "gamma": (0.5, 0.1, 1.0)}, **_TRAITS)
def fit_sigmoid_svm(sample: Sample, C: float, gamma: float) -> Kernel:
    """A one-versus-rest SVM with the sigmoid kernel tanh(γx·z).

    γ is `gamma` divided by the rows' mean squared norm. The cost is quadratic, so it uses a pool of terms
    and at most 5,000 rows.
    """
    return _fit_kernel_svm(sample, C, "sigmoid", gamma)


def _fit_kernel_svm(sample: Sample, C: float, kind: str, gamma: float, offset: float = 0.0, degree: int = 1) -> Kernel:
    from sklearn import config_context
    from sklearn.svm import SVC

    sample = subsample(sample, _MAX_ROWS)
    X = to_row_major(sample)
    mean_squared_norm = float(compute_squared_norms(X).mean()) or 1
    kernel = Kernel(X, Chain([]), kind, gamma / mean_squared_norm, offset, degree)
    # All classes share one Gram matrix.
    gram = kernel.transform(X)

    def fit_binary(is_positive: np.ndarray) -> tuple[np.ndarray, float]:
        svm = SVC(C=C, kernel="precomputed", max_iter=_MAX_ITERATIONS, random_state=0)
        svm.fit(gram, is_positive, sample.weights)
        return np.bincount(svm.support_, weights=svm.dual_coef_[0], minlength=len(sample)), svm.intercept_[0]

    with ignore_convergence_warnings(), config_context(assume_finite=True):
        dual_map = fit_one_versus_rest(sample, len(sample), fit_binary)
    support = np.flatnonzero(dual_map.weights.any(axis=1))
    return replace(kernel, documents=X[support], then=LinearMap(dual_map.weights[support], dual_map.bias))
