"""Boosted trees."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from autofs.methods.classifiers._tree_conversion import get_node_probabilities, pack_trees, to_column_major
from autofs.methods.classifiers.naive_bayes import compute_log_priors
from autofs.methods.fitting import build_class_map, compute_class_priors, get_sklearn_seed, subsample, to_row_major
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.component import Transform
from autofs.runtime.maps import Chain, LinearMap

_MAX_ROWS = 20_000
_SKETCH_DIMENSIONS = 5
_MIN_SPLIT_FEATURES = 4
_MAX_SPLIT_FEATURES = 100
_LEAF_L2_PENALTY = 1.0
_MAX_NEWTON_STEP = 4.0
_MAX_INITIAL_LOGIT = 20


@register(
    "classifier",
    "adaboost",
    "Freund and Schapire 1997; Zhu et al. 2009",
    settings={"rounds": (100, 30), "depth": (1, 3)},
    cost=200,
    accepts_multilabel=False,
    pool=1000,
)
def fit_adaboost(sample: Sample, rounds: int, depth: int) -> Transform:
    """Multi-class AdaBoost (SAMME) on decision stumps or shallow trees, trained on at most 20,000 rows.

    A stump predicts only two classes, so many classes need a greater `depth`, or `gradient-boosting`.
    """
    from sklearn.ensemble import AdaBoostClassifier
    from sklearn.tree import DecisionTreeClassifier

    sample = subsample(sample, _MAX_ROWS)
    model = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=depth), n_estimators=rounds, random_state=get_sklearn_seed(sample)
    )
    try:
        model.fit(to_column_major(sample), sample.labels, sample.weights.astype(float))
    except ValueError as error:
        if "worse than random" not in str(error):
            raise
        return build_class_map(sample, np.zeros((sample.n_columns, sample.n_classes)), compute_class_priors(sample))
    one_hot = np.eye(sample.n_classes)
    vote_weights = model.estimator_weights_ / model.estimator_weights_.sum()
    # Boosting may stop early, which leaves fewer estimators than weights.
    return pack_trees(
        (tree, vote_weight * one_hot[get_node_probabilities(tree, sample.n_classes).argmax(axis=1)])
        for tree, vote_weight in zip(model.estimators_, vote_weights, strict=False)
    )


@register(
    "classifier",
    "gradient-boosting",
    "Friedman 2001; Iosipoi and Vakhrushev 2022",
    settings={"rounds": (100, 30), "leaves": (16, 4, 32), "rate": (0.2, 0.1)},
    cost=450,
    accepts_soft=True,
    pool=1000,
)
def fit_gradient_boosting(sample: Sample, rounds: int, leaves: int, rate: float) -> Chain:
    """Gradient-boosted trees on the log loss, with a Newton step in each leaf, trained on at most 20,000 rows.

    `rate` is the learning rate. Each round grows one multi-output tree, where scikit-learn grows one tree
    per class. With many classes, splits are chosen on a random projection of the gradient (SketchBoost).
    """
    from scipy.special import expit, softmax
    from sklearn.tree import DecisionTreeRegressor

    sample = subsample(sample, _MAX_ROWS)
    X_column_major = to_column_major(sample)
    X_row_major = to_row_major(sample)
    rng = sample.rng()
    max_features = min(max(sample.n_columns // 4, _MIN_SPLIT_FEATURES), sample.n_columns, _MAX_SPLIT_FEATURES)
    initial_logits = np.clip(compute_log_priors(sample), -_MAX_INITIAL_LOGIT, _MAX_INITIAL_LOGIT).astype(np.float32)

    def grow_trees() -> Iterator[tuple[Any, np.ndarray]]:
        logits = np.tile(initial_logits, (len(sample), 1))
        for _ in range(rounds):
            probabilities = expit(logits) if sample.multilabel else softmax(logits, axis=1)
            residuals = sample.targets - probabilities
            split_targets = residuals
            if sample.n_classes > _SKETCH_DIMENSIONS:
                split_targets = residuals @ rng.standard_normal((sample.n_classes, _SKETCH_DIMENSIONS), np.float32)
            seed = rng.integers(2**32)
            tree = DecisionTreeRegressor(max_leaf_nodes=leaves, max_features=max_features, random_state=seed)
            leaf_indices = tree.fit(X_column_major, split_targets, sample.weights).apply(X_row_major)
            leaf_membership = sparse.csc_matrix(
                (sample.weights, leaf_indices, np.arange(len(sample) + 1)), shape=(tree.tree_.node_count, len(sample))
            )
            hessians = leaf_membership @ (probabilities * (1 - probabilities))
            newton_steps = leaf_membership @ residuals / (hessians + _LEAF_L2_PENALTY)
            leaf_values = rate * np.clip(newton_steps, -_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
            logits += leaf_values[leaf_indices]
            yield tree, leaf_values

    return Chain([pack_trees(grow_trees()), LinearMap(np.eye(sample.n_classes, dtype=np.float32), initial_logits)])
