"""Conversion of fitted scikit-learn classifiers to plain arrays, and the check that a component can be stored.

A run stores other estimators with skops, which refuses to load trees, since it cannot validate their indices.
"""

from io import BytesIO
from typing import Any

import numpy as np

from autofs.errors import InputError
from autofs.methods.classifiers._tree_conversion import pack_trees
from autofs.runtime import storage
from autofs.runtime.component import Transform
from autofs.runtime.maps import Chain, LinearMap, Rectifier, Stock, Sum, to_dense

_LINEAR_CLASS_NAMES = ("LinearSVC", "LinearDiscriminantAnalysis")
_checked_method_names: set[str] = set()


def prepare_plugin_output(method_name: str, component: Transform) -> Transform:
    """Return a plugin's fitted `component` in a form that a run can store. Only a method's first one is checked."""
    component = convert_estimators(component)
    if method_name not in _checked_method_names:
        check_storable(method_name, component)
        _checked_method_names.add(method_name)
    return component


def check_storable(name: str, component: Transform) -> None:
    """Raise InputError unless `component` can be loaded without executing code from the file."""
    archive = BytesIO()
    try:
        storage.save(component, archive)
        storage.load(BytesIO(archive.getvalue()))
    except TypeError as error:  # The base class of skops's errors for untrusted and unsupported types.
        reason = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"The classifier {name} cannot be stored safely, since opening a run executes no code from it ({reason}). "
            "Use one of the estimators in docs/python.md, or a built-in classifier from `autofs methods`."
        ) from None


def convert_estimators(component: Transform) -> Transform:
    """Return `component`, with an equivalent of plain arrays in place of each Stock that has one."""
    if type(component) is Chain or type(component) is Sum:
        return type(component)(list(map(convert_estimators, component.parts)))
    if type(component) is not Stock or not type(component.estimator).__module__.startswith("sklearn."):
        return component
    estimator = component.estimator
    match type(estimator).__name__, component.method:
        case "Pipeline", method if method != "transform":
            last_step = convert_estimators(Stock(estimator[-1], method, component.needs_dense))
            if len(estimator) == 1:
                return last_step
            return Chain([Stock(estimator[:-1], needs_dense=component.needs_dense), last_step])
        case "DecisionTreeClassifier" | "ExtraTreeClassifier", "predict_proba" if estimator.n_outputs_ == 1:
            return _average_trees([estimator])
        case "RandomForestClassifier" | "ExtraTreesClassifier", "predict_proba" if estimator.n_outputs_ == 1:
            return _average_trees(estimator.estimators_)
        case "GradientBoostingClassifier", "decision_function" if estimator.init in (None, "zero"):
            return _convert_gradient_boosting(estimator)
        case "AdaBoostClassifier", "decision_function" if hasattr(estimator.estimators_[0], "tree_"):
            return _convert_adaboost(estimator)
        case name, "decision_function" if name in _LINEAR_CLASS_NAMES or "linear_model" in type(estimator).__module__:
            return _build_linear_map(np.atleast_2d(to_dense(estimator.coef_)).T, estimator.intercept_)
    return component


def convert_to_logits(estimator: Any) -> Transform | None:
    """Return the logits of naive Bayes or of a ReLU network, which have no `decision_function`; otherwise None."""
    if not type(estimator).__module__.startswith("sklearn."):
        return None
    match type(estimator).__name__:
        case "MultinomialNB":
            return _build_linear_map(estimator.feature_log_prob_.T, estimator.class_log_prior_)
        case "ComplementNB":
            return _build_linear_map(estimator.feature_log_prob_.T, 0)
        case "MLPClassifier" if estimator.activation == "relu":
            layers = map(_build_linear_map, estimator.coefs_, estimator.intercepts_)
            parts: list[Transform] = [part for layer in layers for part in (layer, Rectifier())]
            return Chain(parts[:-1])
    return None


def _build_linear_map(weights: np.ndarray, bias: Any) -> LinearMap:
    return LinearMap(np.array(weights, np.float32, order="C"), np.full(weights.shape[1], bias, np.float32))


def _average_trees(trees: list[Any]) -> Transform:
    return pack_trees((tree, tree.tree_.value[:, 0] / len(trees)) for tree in trees)


def _convert_gradient_boosting(estimator: Any) -> Transform:
    identity = np.eye(estimator.estimators_.shape[1])
    trees = pack_trees(
        (tree, estimator.learning_rate * tree.tree_.value[:, 0] * identity[output_index])
        for stage in estimator.estimators_
        for output_index, tree in enumerate(stage)
    )
    # The initial prediction is a constant, which any row reveals.
    row = np.zeros((1, estimator.n_features_in_), np.float32)
    bias = np.ravel(estimator.decision_function(row)) - trees.transform(row)[0]
    return Chain([trees, _build_linear_map(identity, bias)])


def _convert_adaboost(estimator: Any) -> Transform:
    """Return SAMME's weighted votes: 1 for a tree's class and -1 / (classes - 1) for each other class."""
    class_count = len(estimator.classes_)
    votes = np.where(np.eye(class_count, dtype=bool), 1, -1 / (class_count - 1))
    if class_count == 2:
        votes = votes[:, 1:] - votes[:, :1]
    weights = estimator.estimator_weights_ / estimator.estimator_weights_.sum()
    # Boosting may stop early, which leaves weights of 0 without a tree.
    weighted_trees = zip(estimator.estimators_, weights, strict=False)
    return pack_trees((tree, weight * votes[tree.tree_.value[:, 0].argmax(axis=1)]) for tree, weight in weighted_trees)
