"""FS-CHICLUST: k-means clustering of terms, with one representative per cluster."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from scipy import sparse

from autofs.methods.registry import register
from autofs.methods.sample import divide_or_zero
from autofs.methods.selection import Selection, SubsetPath
from autofs.methods.selectors._pairwise import compute_gram_matrix
from autofs.methods.weightings.normalization import compute_unit_tf_idf

_MAX_ITERATIONS = 30
_TOLERANCE = 1e-6


@register(
    "selector",
    "chiclust",
    "Dey Sarkar et al. 2014",
    settings={"unit_columns": (False, True)},
    cost=10,
    pool=3000,
    clusters=True,
    extends=True,
    flat_cost=True,
)
def select_chiclust(selection: Selection, unit_columns: bool) -> SubsetPath:
    """Clusters the top k terms by k-means on their TF-IDF columns, and keeps the term nearest each centroid.

    With the scorer `chi2` this is FS-CHICLUST. `unit_columns` departs from the paper by L2-normalizing each
    column, so that terms cluster by co-occurrence rather than by frequency. Quadratic in k.
    """
    sample = selection.sample
    gram = compute_gram_matrix(compute_unit_tf_idf(sample), sample.weights)
    scales = np.sqrt(gram.diagonal() if unit_columns else gram.diagonal().mean(keepdims=True))
    gram = divide_or_zero(gram, np.outer(scales, scales))
    seed_iterator = _iter_k_means_seeds(gram, sample.rng())
    seeds: list[int] = []
    for size in selection.sizes:
        seeds += islice(seed_iterator, size - len(seeds))
        clusters, distances = run_kernel_k_means(gram, seeds)
        yield size, _find_representatives(clusters, distances)


def _iter_k_means_seeds(gram: np.ndarray, rng: np.random.Generator) -> Iterator[int]:
    """Yield k-means++ seeds until every term coincides with one."""
    squared_norms = gram.diagonal()
    min_distances = np.full(len(gram), np.inf)
    sampling_weights = np.ones(len(gram))
    while sampling_weights.any():
        seed = int(rng.choice(len(gram), p=sampling_weights / sampling_weights.sum()))
        yield seed
        min_distances = np.minimum(min_distances, squared_norms - 2 * gram[seed] + squared_norms[seed])
        sampling_weights = np.where(min_distances > _TOLERANCE, min_distances, 0)


def run_kernel_k_means(gram: np.ndarray, seeds: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return each term's cluster and squared distance to its centroid, by Lloyd's algorithm on the `gram` matrix."""
    terms = np.arange(len(gram))
    squared_norms = gram.diagonal()
    assignments = (squared_norms[seeds, None] - 2 * gram[seeds]).argmin(axis=0)
    for _ in range(_MAX_ITERATIONS):
        _, clusters, cluster_sizes = np.unique(assignments, return_inverse=True, return_counts=True)
        centroid_products = sparse.csr_matrix((1 / cluster_sizes[clusters], (clusters, terms))) @ gram
        centroid_squared_norms = np.bincount(clusters, centroid_products[clusters, terms]) / cluster_sizes
        # These omit the term's own squared norm, which is the same for every centroid.
        distances = centroid_squared_norms[:, None] - 2 * centroid_products
        assigned_distances = distances[clusters, terms]
        reassigned_terms = np.flatnonzero(distances.min(axis=0) < assigned_distances - _TOLERANCE)
        if not len(reassigned_terms):
            break
        assignments = clusters.copy()
        assignments[reassigned_terms] = distances[:, reassigned_terms].argmin(axis=0)
    return clusters, assigned_distances + squared_norms


def _find_representatives(clusters: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Return the term nearest each centroid. Ties, as in every two-term cluster, go to the higher score."""
    min_distances = np.full(clusters.max() + 1, np.inf)
    np.minimum.at(min_distances, clusters, distances)
    nearest_terms = np.flatnonzero(distances <= min_distances[clusters] + _TOLERANCE)
    _, first_indices = np.unique(clusters[nearest_terms], return_index=True)
    return np.sort(nearest_terms[first_indices])
