"""Selectors with a non-linear model, for columns that matter only jointly."""

from collections.abc import Callable
from functools import partial

import numpy as np

from autofs.methods.classifiers._tree_conversion import to_column_major
from autofs.methods.fitting import get_sklearn_seed, subsample
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection, SubsetPath
from autofs.methods.selectors._elimination import eliminate_recursively
from autofs.methods.selectors._pairwise import compute_covariances
from autofs.methods.weightings.normalization import to_scaled_values
from autofs.runtime.maps import to_dense

_MAX_ROWS = 4000
_TREE_COUNT = 30
_MIN_SAMPLES_PER_LEAF = 3
_HIDDEN_SIZE = 32
_MLP_PENALTY = 2.0
_MLP_ROWS_SEEN = 30_000
# Added to each column's variance, as a fraction of the mean variance, so that the covariances are invertible.
_RIDGE_FRACTION = 0.02
_MIN_RIDGE = 1e-9
_BACKWARD_STEP = 1 / 6
_CROSSOVER_RATE = 0.5
_MUTATION_RATE = 0.9
_STARTING_FRACTION = 0.5


@register(
    "selector",
    "tree-rfe",
    "after Granitto et al. 2006",
    settings={"pool": (1000, 200, 3000), "step": (0.35, 0.2)},
    cost=150,
    extends=True,
    flat_cost=True,
)
def select_tree_rfe(selection: Selection, pool: int, step: float) -> SubsetPath:
    """Recursive feature elimination by the impurity importances of extremely randomized trees.

    Each iteration grows 30 trees on at most 4,000 rows, and removes the least important fraction `step`.
    """
    return eliminate_recursively(selection, _get_scaled_sample(selection), step, _compute_tree_importances)


@register(
    "selector",
    "mlp-rfe",
    "after Hassibi and Stork 1993",
    settings={"pool": (400, 100, 1000), "step": (0.25, 0.12)},
    cost=100,
    accepts_multilabel=False,
    extends=True,
    flat_cost=True,
)
def select_mlp_rfe(selection: Selection, pool: int, step: float) -> SubsetPath:
    """Recursive feature elimination by the input saliencies of a multilayer perceptron.

    A column's saliency estimates the loss from replacing it with its linear regression on the other columns, so
    redundant columns are removed early. Each iteration trains on at most 4,000 rows, and removes the fraction
    `step`. Cubic in `pool`.
    """
    rank_inputs = partial(_rank_mlp_inputs, kept_count=selection.kept_count, step=step)
    return eliminate_recursively(selection, _get_scaled_sample(selection), step, rank_inputs)


@register(
    "selector",
    "knn-nsga2",
    "after Siedlecki and Sklansky 1989; Deb et al. 2002",
    settings={"pool": (30, 15, 50), "generations": (8, 25), "population": (20, 40)},
    cost=250,
)
def select_knn_nsga2(selection: Selection, pool: int, generations: int, population: int) -> SubsetPath:
    """NSGA-II on a non-linear fitness: the leave-one-out Brier score of 8 nearest neighbours on at most 1,500 rows.

    The initial population is the path of backward elimination on the same fitness, and random subsets. Each size
    gets the fittest subset within that size. With the scorer `relieff`, it finds columns that matter only jointly.
    """
    from autofs.methods.selectors._evolution import Nsga2Search
    from autofs.methods.selectors._neighbor_fitness import NeighborFitness

    compute_fitness = NeighborFitness(selection)
    seeds = [terms for terms in _eliminate_backward(selection, compute_fitness) if len(terms) <= max(selection.sizes)]
    fitnesses = Nsga2Search(selection, compute_fitness).run(
        seeds,
        generations=generations,
        population=population,
        crossover=_CROSSOVER_RATE,
        mutation=_MUTATION_RATE,
        starting_share=_STARTING_FRACTION,
    )
    for size in selection.sizes:
        yield size, np.array(max((terms for terms in fitnesses if len(terms) <= size), key=fitnesses.__getitem__))


def _get_scaled_sample(selection: Selection) -> Sample:
    return to_scaled_values(subsample(selection.sample_with_kept, _MAX_ROWS))


def _eliminate_backward(selection: Selection, compute_fitness: Callable[[np.ndarray], float]) -> list[np.ndarray]:
    """Return the subsets, from the whole pool to one term, left by removing the terms whose removal costs least."""
    subsets = [np.arange(selection.n_terms)]
    while len(subsets[-1]) > 1:
        terms = subsets[-1]
        fitnesses = [compute_fitness(np.delete(terms, index)) for index in range(len(terms))]
        removal_count = max(1, int(_BACKWARD_STEP * len(terms)))
        subsets.append(np.delete(terms, np.argsort(fitnesses, kind="stable")[-removal_count:]))
    return subsets


def _compute_tree_importances(sample: Sample) -> np.ndarray:
    """A multi-label row counts once for each label."""
    from sklearn.ensemble import ExtraTreesClassifier

    rows, y = np.nonzero(sample.weighted_targets)
    forest = ExtraTreesClassifier(
        _TREE_COUNT, min_samples_leaf=_MIN_SAMPLES_PER_LEAF, random_state=get_sklearn_seed(sample)
    )
    X = to_column_major(sample.with_values(to_dense(sample.X)).rows(rows))
    return forest.fit(X, y, sample.weighted_targets[rows, y]).feature_importances_


def _rank_mlp_inputs(sample: Sample, kept_count: int, step: float) -> np.ndarray:
    """Return the order in which columns are removed, as in Optimal Brain Surgeon. The last removed is the highest.

    The first `kept_count` columns are never removed. After the fraction `step`, the rest are ordered by saliency.
    """
    from autofs.methods.classifiers._mlp_training import compute_input_gradients, train_mlp

    X = to_dense(sample.X)
    gradients = compute_input_gradients(
        train_mlp(sample, _HIDDEN_SIZE, _MLP_PENALTY, _MLP_ROWS_SEEN), X, sample.targets
    )
    fisher = ((gradients.T * sample.weights) @ gradients).astype(float)
    covariances = compute_covariances(X, sample.weights)
    ridge = _RIDGE_FRACTION * covariances.diagonal().mean() + _MIN_RIDGE
    precision = np.linalg.inv(covariances + ridge * np.eye(sample.n_columns))
    remaining = np.arange(kept_count, sample.n_columns)
    removed = []
    for _ in range(int(np.ceil(step * len(remaining)))):
        # The reciprocal of a diagonal entry of `precision` is the column's residual variance.
        index = (fisher.diagonal()[remaining] / precision.diagonal()[remaining]).argmin()
        column = remaining[index]
        coefficients = -precision[column] / precision[column, column]
        # The other columns take over the removed one's gradient in proportion to `coefficients`.
        update = np.outer(coefficients, fisher[column] + fisher[column, column] / 2 * coefficients)
        fisher += update + update.T
        precision += np.outer(coefficients, precision[column])
        removed.append(column)
        remaining = np.delete(remaining, index)
    remaining = remaining[np.argsort(fisher.diagonal()[remaining] / precision.diagonal()[remaining], kind="stable")]
    return np.argsort([*removed, *remaining, *range(kept_count)])
