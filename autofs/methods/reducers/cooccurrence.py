"""Unsupervised word clusterings, which represent each term by the documents that it occurs in."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from autofs.methods.fitting import get_sklearn_seed, ignore_convergence_warnings, subsample
from autofs.methods.reducers._clusters import (
    EPSILON,
    agglomerate,
    assign_nearest_centroids,
    build_cluster_map,
    build_indicator,
    compute_weighted_entropy,
)
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.maps import LinearMap, to_dense

_SETTINGS = {"document_clusters": (30, 10, 100)}
_MAX_ROWS = 30_000
_MAX_KMEANS_ROWS = 10_000
_MAX_DOUBLE_CLUSTERING_ROWS = 2000
_MAX_AGGLOMERATED_ROWS = 300
_MAX_ITERATIONS = 15
_RESTART_COUNT = 4


class CoClustering(NamedTuple):
    """The cluster index of each document and of each term."""

    documents: np.ndarray
    terms: np.ndarray


@register(
    "reducer",
    "kmeans",
    "Jain 2010",
    settings={"unit_length": (True, False)},
    cost=6,
    accepts_signed=False,
    pool=5000,
)
def fit_kmeans(sample: Sample, dimensions: int, unit_length: bool) -> LinearMap:
    """Unsupervised word clustering by Euclidean k-means on the weighted term columns of at most 10,000 rows.

    Unless `unit_length` normalizes the columns, most rare terms fall into one cluster.
    """
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from threadpoolctl import threadpool_limits

    if sample.n_columns <= dimensions:
        return build_cluster_map(np.arange(sample.n_columns))
    sample = subsample(sample, _MAX_KMEANS_ROWS)
    term_vectors = sample.csc.T.multiply(np.sqrt(sample.weights)).tocsr()
    if unit_length:
        term_vectors = normalize(term_vectors)
    model = KMeans(dimensions, n_init=1, max_iter=20, random_state=get_sklearn_seed(sample))
    # Multiple threads would sum the centroids in a non-deterministic order.
    with ignore_convergence_warnings(), threadpool_limits(1, "openmp"):
        return build_cluster_map(model.fit_predict(term_vectors))


@register("reducer", "double", "Slonim and Tishby 2000", cost=20, accepts_signed=False, pool=500)
def fit_double_clustering(sample: Sample, dimensions: int) -> LinearMap:
    """The word clusters of double clustering: an unsupervised `aib` on the documents that terms occur in.

    The second stage, which clusters the documents, affects the word clusters only in `iterative-double`.
    The cost is quadratic, so it uses a pool of terms and at most 2,000 rows.
    """
    return build_cluster_map(_cluster_terms_by_documents(sample, dimensions))


@register(
    "reducer",
    "iterative-double",
    "after El-Yaniv and Souroujon 2001",
    settings=_SETTINGS,
    cost=60,
    accepts_signed=False,
    pool=500,
)
def fit_iterative_double_clustering(sample: Sample, dimensions: int, document_clusters: int) -> LinearMap:
    """Iterative double clustering, which alternates between clustering documents and clustering terms.

    It starts from `double` and runs up to 15 iterations. The cost is quadratic, so it uses a pool of
    terms, and agglomerates only 300 documents; the others join the nearest cluster.
    """
    term_assignments = _cluster_terms_by_documents(sample, dimensions)
    X = _compute_weighted_occurrences(subsample(sample, _MAX_ROWS))
    if sample.n_columns <= dimensions or not X.nnz:
        return build_cluster_map(term_assignments)
    seed_indices = sample.rng().permutation(X.shape[0])[:_MAX_AGGLOMERATED_ROWS]
    for _ in range(_MAX_ITERATIONS - 1):
        document_vectors = to_dense(X @ build_indicator(term_assignments))
        seed_vectors = document_vectors[seed_indices] + EPSILON
        centroids = build_indicator(agglomerate(seed_vectors, document_clusters)).T @ seed_vectors
        document_assignments = assign_nearest_centroids(document_vectors, centroids)
        term_vectors = to_dense(X.T @ build_indicator(document_assignments))
        previous_assignments = term_assignments
        term_assignments = agglomerate(term_vectors + EPSILON, dimensions)
        is_same_partition = len(np.unique(previous_assignments * dimensions + term_assignments)) == dimensions
        if is_same_partition:
            break
    return build_cluster_map(term_assignments)


@register(
    "reducer",
    "co-cluster",
    "Dhillon, Mallela and Modha 2003",
    settings=_SETTINGS,
    cost=25,
    accepts_signed=False,
    pool=20_000,
)
def fit_co_clustering(sample: Sample, dimensions: int, document_clusters: int) -> LinearMap:
    """Information-theoretic co-clustering, which maximizes the mutual information of document and word clusters.

    It is unsupervised, keeps the best of four random initializations, and uses at most 30,000 rows.
    """
    X = _compute_weighted_occurrences(subsample(sample, _MAX_ROWS))
    if sample.n_columns <= dimensions or not X.nnz:
        return build_cluster_map(np.arange(sample.n_columns) % dimensions)

    def compute_mutual_information(clustering: CoClustering) -> float:
        joint = to_dense(build_indicator(clustering.documents).T @ X @ build_indicator(clustering.terms)) + EPSILON
        return float(compute_weighted_entropy(joint.sum(axis=0)) - compute_weighted_entropy(joint).sum())

    rng = sample.rng()
    candidates = (list(iter_co_clusterings(X, document_clusters, dimensions, rng))[-1] for _ in range(_RESTART_COUNT))
    return build_cluster_map(max(candidates, key=compute_mutual_information).terms)


def iter_co_clusterings(
    X: sparse.csr_matrix, document_cluster_count: int, term_cluster_count: int, rng: np.random.Generator
) -> Iterator[CoClustering]:
    """Yield a random co-clustering of X, then the result of each iteration until convergence."""
    documents = rng.permutation(X.shape[0]) % document_cluster_count
    terms = rng.permutation(X.shape[1]) % term_cluster_count
    yield CoClustering(documents, terms)
    for _ in range(_MAX_ITERATIONS):
        previous_terms = terms
        documents = _reassign_rows(X, row_assignments=documents, column_assignments=terms)
        terms = _reassign_rows(X.T, row_assignments=terms, column_assignments=documents)
        yield CoClustering(documents, terms)
        if np.array_equal(previous_terms, terms):
            return


def _reassign_rows(X: sparse.spmatrix, row_assignments: np.ndarray, column_assignments: np.ndarray) -> np.ndarray:
    row_vectors = to_dense(X @ build_indicator(column_assignments))
    return assign_nearest_centroids(row_vectors, build_indicator(row_assignments).T @ row_vectors)


def _compute_weighted_occurrences(sample: Sample) -> sparse.csr_matrix:
    """Return the non-empty rows, multiplied by their weights."""
    X = sparse.csr_matrix(sample.csr.multiply(sample.weights[:, None]), dtype=float).maximum(0)
    return X[X.getnnz(axis=1) > 0]


def _cluster_terms_by_documents(sample: Sample, cluster_count: int) -> np.ndarray:
    X = _compute_weighted_occurrences(subsample(sample, _MAX_DOUBLE_CLUSTERING_ROWS))
    if not X.nnz:
        return np.arange(sample.n_columns) % cluster_count
    return agglomerate(X.T.toarray(order="C") + EPSILON, cluster_count)
