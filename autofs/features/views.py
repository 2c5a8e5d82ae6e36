"""Dense representations of every row, computed without labels, from which a teacher learns."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from autofs.features.extra_data import ExtraTrainingData
from autofs.features.kinds import TermKind
from autofs.features.matrix import TermCounts
from autofs.features.neighbors import find_nearest_neighbors, normalize_rows
from autofs.runtime.text.token_stream import END_ID

# Fewer unlabeled rows reveal no structure that the labelled rows lack.
_MIN_UNLABELED_ROWS = 300
_MAX_UNLABELED_ROWS = 8000
_NEIGHBOR_COUNT = 10
_LSA_DIMENSIONS = 128
_LSA_MIN_DF = 3
_LSA_MAX_TERMS = 20_000
_LSA_LEAD = 2
_LSA_POWER_ITERATIONS = 2


@dataclass(frozen=True, eq=False)
class DenseView:
    """A centered unit vector for each row of a `TermCounts`."""

    vectors: np.ndarray
    is_pretrained: bool


def build_views(counts: TermCounts, extra: ExtraTrainingData, seed: int) -> list[DenseView]:
    """Return the pretrained embedding and the LSA projection, each also smoothed over its unlabeled neighbors.

    The projection and the neighbors come from unlabeled rows alone, so a validation row is treated as a new text is.
    """
    views = []
    if extra.encoder is not None:
        views.append(DenseView(_center_rows(_embed_rows(counts, extra), counts.n_texts), is_pretrained=True))
    unlabeled_rows = np.arange(counts.n_texts - len(extra.unlabeled_texts), counts.n_texts)[:_MAX_UNLABELED_ROWS]
    if len(unlabeled_rows) < _MIN_UNLABELED_ROWS:
        return views
    columns = _choose_lsa_columns(counts, unlabeled_rows)
    if len(columns) > _LSA_DIMENSIONS:
        projections = _project_rows(counts, unlabeled_rows, columns, seed)
        views.append(DenseView(_center_rows(projections, counts.n_texts), is_pretrained=False))
    return views + [DenseView(_smooth_rows(view.vectors, unlabeled_rows), view.is_pretrained) for view in views]


def _embed_rows(counts: TermCounts, extra: ExtraTrainingData) -> np.ndarray:
    """Return the embeddings of the real rows, followed by those of the augmented rows."""
    assert extra.encoder is not None
    assert extra.corpus_embeddings is not None
    embeddings = extra.corpus_embeddings
    if extra.unlabeled_embeddings is not None:
        embeddings = np.vstack([embeddings, extra.unlabeled_embeddings])
    if len(counts.synonyms):
        # A static embedding is a sum over tokens, which are the first columns.
        token_columns = np.arange(END_ID + 1, len(counts.synonyms))
        token_counts = counts.take(np.arange(counts.n_texts, len(counts.lengths)), token_columns)
        is_present = token_counts.getnnz(axis=0) > 0
        token_vectors = extra.encoder.sum_token_vectors(counts.names[token_columns[is_present]].tolist())
        augmented_embeddings = token_counts[:, is_present] @ token_vectors
    else:
        # A transformer is too slow to encode the augmented rows.
        augmented_embeddings = embeddings[counts.augmentation_pairs].sum(axis=1)
    return np.vstack([embeddings, normalize_rows(augmented_embeddings)])


def _choose_lsa_columns(counts: TermCounts, rows: np.ndarray) -> np.ndarray:
    """Return the most frequent terms in `rows`, except the kinds that mostly repeat other terms."""
    df = counts.count_texts(rows).df
    is_repetitive = counts.kinds & np.uint8(TermKind.CHARACTERS | TermKind.TRIPLES) != 0
    columns = np.flatnonzero((df >= _LSA_MIN_DF) & ~is_repetitive)
    return np.sort(columns[np.argsort(-df[columns], kind="stable")[:_LSA_MAX_TERMS]])


def _project_rows(counts: TermCounts, fitting_rows: np.ndarray, columns: np.ndarray, seed: int) -> np.ndarray:
    """Return every row's sublinear TF-IDF vector, projected on the leading singular vectors of `fitting_rows`."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    X = counts.take(np.arange(len(counts.lengths)), columns, _LSA_LEAD).tocsr().log1p()
    idf = np.log((len(fitting_rows) + 1) / X[fitting_rows].getnnz(axis=0))
    X = normalize(X @ sparse.diags(idf.astype(np.float32)))
    _, _, components = randomized_svd(
        X[fitting_rows], _LSA_DIMENSIONS, n_iter=_LSA_POWER_ITERATIONS, random_state=seed % 2**32
    )
    return X @ components.T


def _center_rows(vectors: np.ndarray, real_row_count: int) -> np.ndarray:
    return normalize_rows(vectors - vectors[:real_row_count].mean(axis=0))


def _smooth_rows(vectors: np.ndarray, pool_rows: np.ndarray) -> np.ndarray:
    """Return the normalized rows of (I + A + A²) `vectors`, where A averages a row's nearest `pool_rows`."""
    neighbors = find_nearest_neighbors(vectors, pool_rows, _NEIGHBOR_COUNT).ravel()
    weights = np.full(len(neighbors), 1 / _NEIGHBOR_COUNT, np.float32)
    starts = np.arange(len(vectors) + 1) * _NEIGHBOR_COUNT
    adjacency = sparse.csr_matrix((weights, neighbors, starts), (len(vectors), len(vectors)))
    return normalize_rows(vectors + adjacency @ (vectors + adjacency @ vectors))
