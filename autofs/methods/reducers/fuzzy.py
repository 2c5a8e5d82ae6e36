"""Fuzzy word clusterings, in which a term can belong to several clusters."""

from typing import Any

import numpy as np
from scipy import sparse

from autofs.methods.fitting import get_sklearn_seed
from autofs.methods.reducers._clusters import compute_class_counts, normalize_to_distributions
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.maps import LinearMap
from autofs.utils.jit import jit_kernel

_CITATION = "after Jiang, Liou and Lee 2011"
_SPREADS = (0.25, 0.1, 0.5)
_TRAITS: dict[str, Any] = {"accepts_signed": False, "pool": 10_000}
_MIN_MEMBERSHIP = 1e-6
_BISECTION_STEPS = 12
_MIN_DISTANCE_LIMIT = 1e-4
# The squared distance between two distributions is at most 2.
_SQUARED_DISTANCE_BOUND = 2.1


@register("reducer", "fuzzy-c-means", "after Bezdek 1981", settings={"fuzziness": (2.0, 1.5, 1.2)}, **_TRAITS)
def fit_fuzzy_c_means(sample: Sample, dimensions: int, fuzziness: float, iterations: int = 15) -> LinearMap:
    """Fuzzy c-means word clustering on the terms' class distributions.

    At `fuzziness` 2, memberships are proportional to inverse squared distance. Many classes need a lower
    value, or the centroids collapse into one.
    """
    from sklearn.cluster import kmeans_plusplus

    distributions = normalize_to_distributions(compute_class_counts(sample))
    distinct = np.unique(distributions.round(6), axis=0)
    centroids, _ = kmeans_plusplus(distinct, min(dimensions, len(distinct)), random_state=get_sklearn_seed(sample))
    for _ in range(iterations):
        distances = np.maximum(_compute_squared_distances(distributions, centroids, np.ones_like(centroids)), 1e-12)
        memberships = normalize_to_distributions(distances ** (-1 / (fuzziness - 1)))
        centroids = normalize_to_distributions(memberships.T**fuzziness) @ distributions
    return _build_membership_map(memberships)


@register("reducer", "fuzzy-hard", _CITATION, settings={"spread": _SPREADS}, **_TRAITS)
def fit_fuzzy_hard(sample: Sample, dimensions: int, spread: float) -> LinearMap:
    """Fuzzy self-constructing feature clustering with hard weighting: each term counts for its best cluster.

    A term joins the Gaussian cluster that best fits its class distribution, or starts a new one if its
    membership is below a threshold. Bisection finds a strict threshold that gives no more clusters than
    dimensions. `spread` is added to every standard deviation.
    """
    return fit_fuzzy_mixed(sample, dimensions, spread, hardness=1.0)


@register("reducer", "fuzzy-soft", _CITATION, settings={"spread": _SPREADS}, **_TRAITS)
def fit_fuzzy_soft(sample: Sample, dimensions: int, spread: float) -> LinearMap:
    """The clusters of `fuzzy-hard` with soft weighting: each term counts for every cluster by its membership."""
    return fit_fuzzy_mixed(sample, dimensions, spread, hardness=0.0)


@register("reducer", "fuzzy-mixed", _CITATION, settings={"spread": _SPREADS, "hardness": (0.5, 0.2, 0.8)}, **_TRAITS)
def fit_fuzzy_mixed(sample: Sample, dimensions: int, spread: float, hardness: float) -> LinearMap:
    """Mixed weighting: `hardness` times `fuzzy-hard` plus 1 - `hardness` times `fuzzy-soft`."""
    distributions = normalize_to_distributions(compute_class_counts(sample))
    means, precisions = _bisect_distance_limit(distributions, spread, max_clusters=min(dimensions, len(distributions)))
    distances = _compute_squared_distances(distributions, means, precisions)
    memberships = (1 - hardness) * np.exp(-distances)
    memberships[np.arange(len(memberships)), distances.argmin(axis=1)] += hardness
    return _build_membership_map(memberships)


def _bisect_distance_limit(
    distributions: np.ndarray, spread: float, max_clusters: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the means and precisions at the lowest distance limit found that gives at most `max_clusters`."""
    ordered = distributions[np.argsort(-distributions.max(axis=1).round(6), kind="stable")]
    lower = _MIN_DISTANCE_LIMIT
    upper = _SQUARED_DISTANCE_BOUND / spread**2
    best = construct_clusters(ordered, upper, spread, max_clusters)
    for _ in range(_BISECTION_STEPS):
        distance_limit = (lower * upper) ** 0.5
        means, precisions = construct_clusters(ordered, distance_limit, spread, max_clusters)
        if len(means):
            upper = distance_limit
            best = (means, precisions)
        else:
            lower = distance_limit
    return best


@jit_kernel
def construct_clusters(
    distributions: np.ndarray, distance_limit: float, spread: float, max_clusters: int
) -> tuple[np.ndarray, np.ndarray]:
    """Cluster `distributions`, of shape (terms, classes), in one pass. `distance_limit` is -log(threshold).

    Return means and precisions of shape (clusters, classes), which are empty if `max_clusters` is exceeded.
    """
    term_count, class_count = distributions.shape
    means = np.zeros((max_clusters, class_count))
    squared_deviations = np.zeros((max_clusters, class_count))
    precisions = np.zeros((max_clusters, class_count))
    sizes = np.zeros(max_clusters)
    cluster_count = 0
    for term in range(term_count):
        best = cluster_count
        min_distance = np.inf
        for cluster in range(cluster_count):
            distance = 0.0
            for c in range(class_count):
                distance += (distributions[term, c] - means[cluster, c]) ** 2 * precisions[cluster, c]
            if distance < min_distance and distance <= distance_limit:
                best = cluster
                min_distance = distance
        if best == max_clusters:
            return means[:0], precisions[:0]
        cluster_count = max(cluster_count, best + 1)
        sizes[best] += 1
        # Welford's online mean and variance.
        for c in range(class_count):
            delta = distributions[term, c] - means[best, c]
            means[best, c] += delta / sizes[best]
            squared_deviations[best, c] += delta * delta * (1 - 1 / sizes[best])
            variance = max(squared_deviations[best, c], 0) / max(sizes[best] - 1, 1)
            precisions[best, c] = 1 / (np.sqrt(variance) + spread) ** 2
    return means[:cluster_count], precisions[:cluster_count]


def _compute_squared_distances(points: np.ndarray, means: np.ndarray, precisions: np.ndarray) -> np.ndarray:
    """Return squared Mahalanobis distances of shape (points, clusters), for diagonal `precisions`."""
    scaled_means = means * precisions
    return np.maximum(points**2 @ precisions.T - 2 * points @ scaled_means.T + (means * scaled_means).sum(axis=1), 0)


def _build_membership_map(memberships: np.ndarray) -> LinearMap:
    return LinearMap(sparse.csr_matrix(np.where(memberships > _MIN_MEMBERSHIP, memberships, 0), dtype=np.float32))
