"""Supervised reducers that represent each term by its class distribution, P(class | term)."""

from collections.abc import Iterator

import numpy as np

from autofs.methods.fitting import compute_class_priors
from autofs.methods.reducers._clusters import (
    EPSILON,
    agglomerate,
    build_cluster_map,
    build_indicator,
    compute_class_counts,
    normalize_to_distributions,
    renumber_clusters,
)
from autofs.methods.registry import get_method, register
from autofs.methods.sample import Sample
from autofs.runtime.maps import Chain, LinearMap
from autofs.runtime.shares import Shares

_MAX_ITERATIONS = 20
_TOLERANCE = 3e-3
_CELLS_PER_BLOCK = 200_000


@register("reducer", "distributional", "after Baker and McCallum 1998", cost=2, accepts_signed=False, pool=20_000)
def fit_distributional_clustering(sample: Sample, dimensions: int) -> LinearMap:
    """Distributional word clustering, which merges terms with similar class distributions.

    Terms are added in order of information gain, each after merging the two most similar clusters.
    """
    ranking = np.argsort(-get_method("scorer", "ig")(sample), kind="stable")
    assignments = agglomerate(compute_class_counts(sample)[ranking], dimensions, window_size=max(dimensions, 2))
    return build_cluster_map(assignments[np.argsort(ranking)])


@register("reducer", "aib", "Slonim and Tishby 1999", cost=2, accepts_signed=False, pool=2000)
def fit_information_bottleneck(sample: Sample, dimensions: int) -> LinearMap:
    """The agglomerative information bottleneck, which merges the word clusters that lose least class information.

    The cost is quadratic, so it uses a pool of terms.
    """
    return build_cluster_map(agglomerate(compute_class_counts(sample), dimensions))


@register(
    "reducer",
    "bayes-vector",
    "after Isa et al. 2008",
    settings={"smoothing": (1.0, 0.3, 4.0)},
    accepts_signed=False,
)
def fit_bayes_vector(sample: Sample, dimensions: int, smoothing: float) -> Chain:
    """Represents a text by the mean of P(class | term) over its terms.

    An empty text gets the class priors. With fewer dimensions than classes, the most similar classes are
    merged. There is no cross-fitting: the classifier trains on the rows that gave the probabilities, and
    `smoothing` shrinks those of rare terms.
    """
    counts = compute_class_counts(sample, smoothing)
    class_clusters = build_indicator(agglomerate(counts.T, dimensions))
    weights = normalize_to_distributions(counts) @ class_clusters
    # This bias only matters for a text with none of the terms.
    bias = EPSILON * compute_class_priors(sample) @ class_clusters
    return Chain([LinearMap(np.ascontiguousarray(weights, np.float32), bias.astype(np.float32)), Shares()])


@register(
    "reducer",
    "divisive",
    "after Dhillon, Mallela and Kumar 2003",
    settings={"smoothing": (0.0, 1.0, 4.0)},
    accepts_signed=False,
)
def fit_divisive_clustering(sample: Sample, dimensions: int, smoothing: float) -> LinearMap:
    """Divisive information-theoretic word clustering: k-means on class distributions under the KL divergence.

    It is initialized from each term's most probable class. `smoothing` adds that many uninformative
    pseudo-occurrences to each term, which separates rare terms from reliable ones.
    """
    if sample.n_columns <= dimensions:
        return build_cluster_map(np.arange(sample.n_columns))
    iterations = list(iter_divisive_clusterings(compute_class_counts(sample, smoothing), dimensions))
    assignments, _ = iterations[-1]
    return build_cluster_map(assignments)


def iter_divisive_clusterings(counts: np.ndarray, cluster_count: int) -> Iterator[tuple[np.ndarray, float]]:
    """Yield each iteration's assignments and their non-increasing loss of mutual information, until convergence."""
    distributions = normalize_to_distributions(counts)
    assignments = _initialize_clusters(counts, distributions, cluster_count)
    unclustered_log_likelihood = float(np.vdot(counts, np.log(distributions)))
    block_count = 1 + len(distributions) * cluster_count // _CELLS_PER_BLOCK
    blocks = np.array_split(distributions.astype(np.float32), block_count)
    previous_loss = np.inf
    for _ in range(_MAX_ITERATIONS):
        cluster_counts = build_indicator(assignments).T @ counts
        log_centroids = np.log(normalize_to_distributions(cluster_counts))
        loss = unclustered_log_likelihood - float(np.vdot(cluster_counts, log_centroids))
        yield assignments, loss
        if previous_loss - loss <= _TOLERANCE * abs(loss):
            return
        previous_loss = loss
        centroid_columns = log_centroids.T.astype(np.float32)
        assignments = np.concatenate([(block @ centroid_columns).argmax(axis=1) for block in blocks])


def _initialize_clusters(counts: np.ndarray, distributions: np.ndarray, cluster_count: int) -> np.ndarray:
    """Group terms by most probable class, then merge or split the groups to reach `cluster_count`."""
    groups = renumber_clusters(distributions.argmax(axis=1))
    group_count = groups.max() + 1
    if group_count >= cluster_count:
        return agglomerate(build_indicator(groups).T @ counts, cluster_count)[groups]
    # Terms of equal probability would end in one cluster, so splits fall between distinct levels of it.
    probabilities = distributions.max(axis=1).round(4)
    levels, term_levels = np.unique(2 * groups + probabilities, return_inverse=True)
    level_groups = (levels // 2).astype(int)
    level_counts = np.bincount(level_groups)
    level_offsets = np.cumsum(level_counts) - level_counts
    # Each group gets one cluster, and the remainder in proportion to its number of levels.
    bin_counts = 1 + np.diff(np.cumsum(level_counts) * (cluster_count - group_count) // len(levels), prepend=0)
    bin_offsets = np.cumsum(bin_counts) - bin_counts
    level_ranks = np.arange(len(levels)) - level_offsets[level_groups]
    level_bins = level_ranks * bin_counts[level_groups] // level_counts[level_groups]
    return (bin_offsets[level_groups] + level_bins)[term_levels]
