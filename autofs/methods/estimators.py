"""A user's scikit-learn classifier as a registered method. Importing this module imports scikit-learn."""

import hashlib
import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.ensemble import BaseEnsemble
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from autofs.errors import InputError
from autofs.methods.classifiers._estimator_conversion import check_storable, convert_estimators, convert_to_logits
from autofs.methods.fitting import build_class_map, get_sklearn_seed
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.metrics.weights import resample_by_weight
from autofs.runtime.component import Transform
from autofs.runtime.maps import Chain, LinearMap, Stock, Sum, to_dense

_DIGEST_LENGTH = 6
_MAX_REPR_LENGTH = 100_000
_PROBE_SHAPE = (60, 30)
# The costs and the limit on terms follow the built-in `linear-svm` and `forest`.
_LINEAR_COST = 5
_NONLINEAR_COST = 250
_MAX_DENSE_TERMS = 2000
_ROW_STORING_CLASS_NAMES = (
    *("KNeighborsClassifier", "RadiusNeighborsClassifier", "KNeighborsTransformer", "KNNImputer"),
    *("SVC", "NuSVC", "Nystroem", "KernelPCA", "Isomap", "LocallyLinearEmbedding"),
    *("LabelPropagation", "LabelSpreading"),
)


def register_estimator(estimator: Any) -> str:
    """Register an unfitted copy of `estimator` as a classifier, and return its name.

    It is first fitted on synthetic rows, to raise InputError if it cannot be fitted or stored.
    """
    _check_estimator_type(estimator)
    estimator = clone(estimator)
    with config_context(print_changed_only=True):
        description = " ".join(estimator.__repr__(N_CHAR_MAX=_MAX_REPR_LENGTH).split())
    class_name = type(estimator).__name__
    rng = np.random.default_rng(0)
    X = rng.random(_PROBE_SHAPE, np.float32)
    try:
        with warnings.catch_warnings(action="ignore"):
            component = fit_estimator(estimator, Sample.from_matrix(X, np.eye(2)[np.arange(len(X)) % 2]))
    except Exception as error:
        raise InputError(
            f"The classifier {class_name} cannot be fitted on {X.shape[1]} columns and the class indices 0 and 1 "
            f"({type(error).__name__}: {error}). A search fits it on any number of terms, so check its parameters."
        ) from None
    check_storable(class_name, component)

    # The digest keeps apart the configurations of one class, in a space and in concurrent searches.
    name = f"{class_name}-{hashlib.sha256(description.encode()).hexdigest()[:_DIGEST_LENGTH]}"
    input_tags = get_tags(estimator).input_tags
    is_linear = isinstance(component, LinearMap)
    keeps_documents = _stores_rows(estimator)
    function = partial(fit_estimator, estimator)
    function.__module__ = type(estimator).__module__
    function.__doc__ = f"The scikit-learn estimator {description}."
    register(
        "classifier",
        name,
        # These are recorded in each recipe, for processes in which the method is not registered.
        settings={"estimator": (description,), **({"keeps_documents": (True,)} if keeps_documents else {})},
        cost=_LINEAR_COST if is_linear else _NONLINEAR_COST,
        pool=None if is_linear and input_tags.sparse else _MAX_DENSE_TERMS,
        linear=is_linear,
        accepts_signed=not input_tags.positive_only,
        keeps_documents=keeps_documents,
        in_all=False,
    )(function)
    return name


def fit_estimator(prototype: Any, sample: Sample, **recorded_settings: Any) -> Transform:
    """Fit a copy of `prototype` on class indices or, for multi-label data, one copy for each label."""
    class_count = sample.n_classes
    identity = np.eye(class_count, dtype=np.float32)
    if sample.multilabel:
        is_positive = sample.targets > 0.5
        fits = [
            (is_positive[:, index].astype(int), identity[index] * [[-1], [1]])
            for index in np.flatnonzero(is_positive.any(axis=0) & ~is_positive.all(axis=0))
        ]
    else:
        fits = [(sample.labels, identity)] if np.ptp(sample.labels) else []
    parts = [_fit_class_scores(prototype, sample, y, class_outputs) for y, class_outputs in fits]
    scoring = _sum_parts(parts, sample)
    is_complete = not sample.multilabel and sample.targets.any(axis=0).all()
    return scoring if is_complete else _append_map(scoring, build_class_map(sample, identity, np.zeros(class_count)))


def _check_estimator_type(estimator: Any) -> None:
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise InputError(
            "classifier takes a method's name or an instance of a scikit-learn classifier, "
            f"such as LogisticRegression(), not {estimator!r}."
        )
    for name, value in estimator.get_params().items():
        if name.endswith("class_weight") and isinstance(value, dict) and not value.keys() <= {0, 1}:
            raise InputError(
                f"The classifier is fitted on class indices, so {name} cannot name the labels {list(value)}. "
                'Use class_weight="balanced", or pass sample_weight.'
            )


def _fit_class_scores(prototype: Any, sample: Sample, y: np.ndarray, class_outputs: np.ndarray) -> Transform:
    """Fit the labels `y`. The score of label i is added to the output with the coefficients `class_outputs[i]`."""
    estimator = _configure_clone(prototype, get_sklearn_seed(sample))
    # skops refuses to load a sparse matrix.
    needs_dense = not get_tags(estimator).input_tags.sparse or _stores_rows(estimator)
    is_faster_dense = isinstance(estimator, BaseEnsemble) and sample.n_columns <= _MAX_DENSE_TERMS
    X = np.array(to_dense(sample.X)) if needs_dense or is_faster_dense else sample.csr.sorted_indices()
    _fit_weighted(estimator, X, y, sample.weights)

    method = "decision_function" if hasattr(estimator, "decision_function") else "predict_proba"
    scoring = convert_to_logits(estimator) or convert_estimators(Stock(estimator, method, needs_dense))
    weights = class_outputs[estimator.classes_]
    output_count = scoring.transform(X[:1]).size
    if output_count == 1:  # The margin of the second class.
        weights = (weights[1:] - weights[:1]) / 2
    if output_count != len(weights):
        raise ValueError(f"{method} must give a score for each of the {len(weights)} classes, not {output_count}")
    if np.array_equal(weights, np.eye(sample.n_classes)):
        return scoring
    return _append_map(scoring, LinearMap(weights.astype(np.float32), np.zeros(sample.n_classes, np.float32)))


def _configure_clone(prototype: Any, seed: int) -> Any:
    """Return a copy with `seed` for every unset `random_state`, and with exact neighbors found without a k-d tree."""
    estimator = clone(prototype)
    parameters = estimator.get_params()
    unseeded_names = [name for name in parameters if name.endswith("random_state") and parameters[name] is None]
    estimator.set_params(**dict.fromkeys(unseeded_names, seed))
    # One-versus-one scores are for pairs of classes, and three classes have three pairs.
    estimator.set_params(**{name: "ovr" for name in parameters if name.endswith("decision_function_shape")})
    for part in (estimator, *parameters.values()):
        if isinstance(part, KNeighborsClassifier):
            part.set_params(algorithm="brute")  # skops refuses to load the tree.
    return estimator


def _fit_weighted(estimator: Any, X: Any, y: np.ndarray, weights: np.ndarray) -> None:
    if not np.ptp(weights):
        estimator.fit(X, y)
    elif has_fit_parameter(estimator, "sample_weight"):
        estimator.fit(X, y, sample_weight=weights)
    elif isinstance(estimator, Pipeline) and has_fit_parameter(estimator[-1], "sample_weight"):
        estimator.fit(X, y, **{f"{estimator.steps[-1][0]}__sample_weight": weights})
    else:
        # The first row of each class is added, so that resampling loses no class.
        rows = np.append(np.arange(len(y))[resample_by_weight(weights)], np.unique(y, return_index=True)[1])
        estimator.fit(X[rows], y[rows])


def _sum_parts(parts: list[Transform], sample: Sample) -> Transform:
    """Return the sum of `parts`, as a single LinearMap if all are linear."""
    if len(parts) == 1:
        return parts[0]
    weights = np.zeros((sample.n_columns, sample.n_classes), np.float32)
    bias = np.zeros(sample.n_classes, np.float32)
    for part in parts:
        if not isinstance(part, LinearMap):
            return Sum(parts)
        weights += part.weights
        bias += 0 if part.bias is None else part.bias
    return LinearMap(weights, bias)


def _append_map(component: Transform, linear_map: LinearMap) -> Transform:
    if not isinstance(component, LinearMap):
        return Chain([component, linear_map])
    return LinearMap(component.weights @ linear_map.weights, linear_map.transform(component.bias))


def _stores_rows(estimator: Any) -> bool:
    """Return whether `estimator`, or one that it wraps, keeps training rows, as neighbors and kernel methods do."""
    parts = [estimator, *estimator.get_params().values()]
    return any(type(part).__name__ in _ROW_STORING_CLASS_NAMES for part in parts)
