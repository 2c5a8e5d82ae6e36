"""Unsupervised filters that sample terms at random."""

import numpy as np
from scipy import sparse

from autofs.methods.fitting import get_sklearn_seed
from autofs.methods.registry import register
from autofs.methods.sample import Sample, divide_or_zero
from autofs.methods.selection import Selection, SubsetPath
from autofs.methods.weightings.normalization import compute_unit_tf_idf

_CITATION = "after Dasgupta et al. 2007"
_POOL_SIZES = (20_000, 2000)
_POWER_ITERATIONS = 4
_MIN_RELATIVE_SINGULAR_VALUE = 1e-4


@register("selector", "uniform-sampling", _CITATION, settings={"pool": _POOL_SIZES}, cost=1, extends=True)
def select_uniform_sampling(selection: Selection, pool: int) -> SubsetPath:
    """Samples each term of the pool with equal probability.

    The number of terms is random, but at most the size. The paper's scaling of columns by 1/√p is omitted.
    """
    return _sample_terms(np.ones(selection.n_terms), selection)


@register("selector", "weight-sampling", _CITATION, settings={"pool": _POOL_SIZES}, cost=2, extends=True)
def select_weight_sampling(selection: Selection, pool: int) -> SubsetPath:
    """Samples each term with probability proportional to the squared norm of its TF-IDF column.

    The number of terms is random, but at most the size. The paper's scaling of columns by 1/√p is omitted.
    """
    squared_norms = _compute_weighted_tf_idf(selection.sample).power(2).sum(axis=0)
    return _sample_terms(np.asarray(squared_norms, float).ravel(), selection)


@register(
    "selector",
    "subspace-sampling",
    _CITATION,
    settings={"pool": _POOL_SIZES, "rank": (30, 10, 100)},
    cost=10,
    extends=True,
)
def select_subspace_sampling(selection: Selection, pool: int, rank: int) -> SubsetPath:
    """Samples each term with probability proportional to its leverage score in a truncated SVD of TF-IDF.

    The SVD has `rank` components. The number of terms is random, but at most the size. The paper's scaling of
    columns by 1/√p is omitted. The method is the subject of US patent application 2009/0171870, whose status has
    not been checked, so it is not in the default space.
    """
    from sklearn.utils.extmath import randomized_svd

    X = _compute_weighted_tf_idf(selection.sample)
    _, singular_values, components = randomized_svd(
        X, min(rank, *X.shape), n_iter=_POWER_ITERATIONS, random_state=get_sklearn_seed(selection.sample)
    )
    components = components[singular_values > _MIN_RELATIVE_SINGULAR_VALUE * singular_values[0]]
    leverage_scores = np.square(components, dtype=float).sum(axis=0)
    return _sample_terms(leverage_scores, selection)


def _compute_weighted_tf_idf(sample: Sample) -> sparse.csr_matrix:
    return sparse.diags(np.sqrt(sample.weights)) @ compute_unit_tf_idf(sample)


def _sample_terms(sampling_weights: np.ndarray, selection: Selection) -> SubsetPath:
    """At size k, keep each term with probability min(1, kp). All sizes share one draw, so subsets are nested."""
    probabilities = divide_or_zero(sampling_weights, sampling_weights.sum())
    priorities = probabilities / (1 - selection.sample.rng().random(len(probabilities)))
    ranking = np.argsort(-priorities, kind="stable")
    for size in selection.sizes:
        term_count = np.clip(np.count_nonzero(size * priorities >= 1), 1, size)
        yield size, ranking[:term_count]
