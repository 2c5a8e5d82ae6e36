"""Decision trees and forests."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from autofs.methods.classifiers._tree_conversion import get_node_probabilities, pack_trees, to_column_major
from autofs.methods.fitting import get_sklearn_seed, subsample
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.component import Transform
from autofs.runtime.maps import Chain, LinearMap, to_dense

_FOREST_SETTINGS = {"trees": (60, 20), "leaf": (1, 3)}
_MAX_ROWS = 30_000
# Up to this many columns, a forest trains two to four times as fast on a dense matrix.
_MAX_DENSE_COLUMNS = 1000


@register("classifier", "tree", "Breiman et al. 1984", settings={"leaf": (1, 3, 10)}, cost=90, pool=5000)
def fit_decision_tree(sample: Sample, leaf: int) -> Transform:
    """A CART decision tree with Gini splits and at least `leaf` rows per leaf, trained on at most 30,000 rows."""
    return _fit_averaged_trees(sample, tree_count=1, min_samples_leaf=leaf)


@register("classifier", "forest", "Breiman 2001", settings=_FOREST_SETTINGS, cost=250, pool=2000)
def fit_random_forest(sample: Sample, trees: int, leaf: int) -> Transform:
    """A random forest, trained on bootstrap samples of at most 30,000 rows.

    Each split considers the square root of the number of features.
    """
    return _fit_averaged_trees(sample, trees, bootstrap=True, min_samples_leaf=leaf, max_features="sqrt")


@register(
    "classifier",
    "extra-trees",
    "Geurts, Ernst and Wehenkel 2006",
    settings=_FOREST_SETTINGS,
    cost=250,
    pool=2000,
)
def fit_extra_trees(sample: Sample, trees: int, leaf: int) -> Transform:
    """Extremely randomized trees: a forest with random thresholds and no bootstrap, on at most 30,000 rows."""
    return _fit_averaged_trees(sample, trees, splitter="random", min_samples_leaf=leaf, max_features="sqrt")


def _fit_averaged_trees(sample: Sample, tree_count: int, bootstrap: bool = False, **tree_options: Any) -> Transform:
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    sample = subsample(sample, _MAX_ROWS)
    X = to_column_major(sample)
    if tree_count > 1 and sample.n_columns <= _MAX_DENSE_COLUMNS:
        X = np.asfortranarray(to_dense(X))
    rng = sample.rng()
    row_count = len(sample)
    tree_options["random_state"] = np.random.RandomState(get_sklearn_seed(sample))

    # A generator, so that only one unpacked tree is in memory at a time.
    def grow_trees() -> Iterator[tuple[Any, np.ndarray]]:
        for _ in range(tree_count):
            row_weights = sample.weights
            if bootstrap:
                row_weights = row_weights * np.bincount(rng.integers(row_count, size=row_count), minlength=row_count)
            if sample.multilabel:
                # The variance of binary targets is proportional to their Gini impurity.
                tree = DecisionTreeRegressor(**tree_options).fit(X, sample.targets, row_weights)
                yield tree, tree.tree_.value[:, :, 0] / tree_count
            else:
                tree = DecisionTreeClassifier(**tree_options).fit(X, sample.labels, row_weights)
                yield tree, get_node_probabilities(tree, sample.n_classes) / tree_count

    ensemble = pack_trees(grow_trees())
    if not sample.multilabel:
        return ensemble
    # Multi-label scores are thresholded at zero.
    centering = LinearMap(np.eye(sample.n_classes, dtype=np.float32), np.full(sample.n_classes, -0.5, np.float32))
    return Chain([ensemble, centering])
