"""Manifold learning: non-linear embeddings that preserve the neighbourhoods of documents."""

from typing import Any

import numpy as np

from autofs.methods.fitting import subsample
from autofs.methods.reducers.projections import compute_top_eigenpairs, fit_lsa
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.component import Transform
from autofs.runtime.documents import Neighbours
from autofs.runtime.maps import Chain, Stock, to_dense

_TRAITS: dict[str, Any] = {"signed": True, "keeps_documents": True, "pool": 20_000}
_MIN_ROWS = 3
_MAX_ROWS = 1500
_MAX_INPUT_DIMENSIONS = 100
# This fraction of the graph's weight is spread over all pairs, so that the graph is connected.
_UNIFORM_WEIGHT_FRACTION = 0.01


@register("reducer", "lle", "Roweis and Saul 2000", settings={"neighbours": (30, 10, 60)}, cost=180, **_TRAITS)
def fit_lle(sample: Sample, dimensions: int, neighbours: int) -> Transform:
    """Locally linear embedding, which preserves the weights that reconstruct each document from its neighbours.

    The cost is quadratic, so it embeds at most 1,500 distinct rows. Above 100 terms, `lsa` is applied first.
    """
    from sklearn.manifold import LocallyLinearEmbedding

    preprocessing, documents = _prepare_documents(sample, dimensions)
    documents = np.unique(documents, axis=0).astype(float)
    row_count, column_count = documents.shape
    if row_count < _MIN_ROWS:
        return fit_lsa(sample, dimensions)
    model = LocallyLinearEmbedding(
        n_neighbors=min(neighbours, row_count - 1),
        n_components=min(dimensions, column_count, row_count - 2),
        reg=0.01,
        eigen_solver="dense",
        neighbors_algorithm="brute",
    ).fit(documents)
    model.embedding_ = _normalize_embedding(model.embedding_)
    return Chain([*preprocessing, Stock(model, needs_dense=True)])


@register("reducer", "laplacian", "Belkin and Niyogi 2003", settings={"neighbours": (10, 5, 30)}, cost=100, **_TRAITS)
def fit_laplacian_eigenmaps(sample: Sample, dimensions: int, neighbours: int) -> Transform:
    """Laplacian eigenmaps of the cosine nearest-neighbour graph.

    A new text is embedded at the weighted mean of its neighbours. The cost is quadratic, so it embeds at
    most 1,500 distinct rows. Above 100 terms, `lsa` is applied first.
    """
    from sklearn.preprocessing import normalize

    preprocessing, documents = _prepare_documents(sample, dimensions)
    documents = np.unique(normalize(documents), axis=0)
    documents = documents[documents.any(axis=1)]
    row_count = len(documents)
    if row_count < _MIN_ROWS:
        return fit_lsa(sample, dimensions)
    # Each document is its own nearest neighbour, so ask for one more.
    index = Neighbours(documents, np.empty((row_count, 0)), np.empty(0), neighbours + 1)
    affinity = index.compute_weights(documents).toarray()
    affinity = np.maximum(affinity, affinity.T).astype(float) + _UNIFORM_WEIGHT_FRACTION * neighbours / row_count
    np.fill_diagonal(affinity, 0)
    degree_scales = affinity.sum(axis=1)[:, None] ** -0.5
    _, eigenvectors = compute_top_eigenpairs(degree_scales * affinity * degree_scales.T, dimensions + 1)
    # The first eigenvector is trivial.
    embedding = _normalize_embedding(degree_scales * eigenvectors[:, 1:])
    return Chain([*preprocessing, Neighbours(documents, embedding, np.zeros_like(embedding[0]), neighbours)])


def _prepare_documents(sample: Sample, dimensions: int) -> tuple[list[Transform], np.ndarray]:
    """Return the preprocessing steps (LSA, for wide input) and a dense subsample of their output."""
    max_columns = max(_MAX_INPUT_DIMENSIONS, dimensions)
    preprocessing: list[Transform] = [fit_lsa(sample, max_columns)] if sample.n_columns > max_columns else []
    return preprocessing, to_dense(Chain(preprocessing).transform(subsample(sample, _MAX_ROWS).X))


def _normalize_embedding(embedding: np.ndarray) -> np.ndarray:
    """Scale to a mean squared row norm of one, which the classifiers' default penalties assume."""
    return (embedding * np.sqrt(len(embedding) / np.vdot(embedding, embedding))).astype(np.float32)
