"""Projections against scikit-learn, or direct implementations of their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import subspace_angles
from scipy.stats import spearmanr
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.manifold import spectral_embedding
from sklearn.neighbors import kneighbors_graph

from autofs.methods import get_method
from autofs.methods.reducers import projections
from autofs.runtime.maps import to_dense

from ..classifiers.contract import make_sample, make_topic_sample

SAMPLE = make_topic_sample(120, class_count=4, term_count=40)
X = SAMPLE.X.toarray().astype(float)


def fit_reducer(name, dimensions, sample=SAMPLE, **settings):
    return get_method("reducer", name)(sample, dimensions, **settings)


@pytest.mark.parametrize("max_exact_columns", [10, 1000])
@pytest.mark.parametrize(("name", "estimator"), [("lsa", TruncatedSVD(4, algorithm="arpack")), ("pca", PCA(3))])
def test_lsa_and_pca_match_sklearn(name, estimator, max_exact_columns, monkeypatch):
    monkeypatch.setattr(projections, "_MAX_EXACT_COLUMNS", max_exact_columns)
    actual = fit_reducer(name, estimator.n_components).transform(SAMPLE.X)
    assert_allclose(actual, estimator.fit_transform(X), atol=0.02 if max_exact_columns == 10 else 1e-5)


@pytest.mark.parametrize("name", ["lsa", "pca", "lda", "mmc", "bayes-vector"])
def test_reducer_treats_row_weight_as_repetition(name):
    repeat_counts = 1 + np.arange(120) % 5 // 3
    weighted = fit_reducer(name, 3, replace(SAMPLE, weights=repeat_counts.astype(np.float32)))
    repeated = fit_reducer(name, 3, SAMPLE.rows(np.repeat(np.arange(120), repeat_counts)))
    assert_allclose(weighted.transform(X), repeated.transform(X), atol=2e-3)


def test_lda_matches_sklearn():
    actual = fit_reducer("lda", 10, shrinkage=0).weights
    expected = LinearDiscriminantAnalysis(solver="eigen").fit(X, SAMPLE.labels).scalings_[:, :3]
    assert actual.shape == expected.shape
    assert subspace_angles(actual, expected).max() < 0.01


def test_mmc_matches_definition():
    means = np.array([X[SAMPLE.labels == c].mean(axis=0) for c in SAMPLE.labels])
    margins = np.cov(means.T) - np.cov((X - means).T)
    assert subspace_angles(fit_reducer("mmc", 5).weights, np.linalg.eigh(margins)[1][:, -5:]).max() < 1e-3


@pytest.mark.parametrize("name", ["lle", "laplacian"])
def test_manifold_embedding_orders_new_rows_along_helix(name):
    def make_helix(t):
        return np.column_stack([np.cos(t), np.sin(t), 0.1 * t])

    reducer = fit_reducer(name, 1, make_sample(make_helix(np.linspace(0, 5, 80)), np.ones((80, 1))), neighbours=5)
    new_positions = np.linspace(0.2, 4.8, 25)
    assert abs(spearmanr(reducer.transform(make_helix(new_positions))[:, 0], new_positions).statistic) > 0.99


def test_laplacian_matches_spectral_embedding():
    embedder = fit_reducer("laplacian", 3, make_topic_sample(120, class_count=4, term_count=40, contrast=0.4)).parts[-1]
    graph = kneighbors_graph(embedder.documents, 10, mode="distance", metric="cosine")
    graph.data = 1 - graph.data
    expected = spectral_embedding(graph.maximum(graph.T), n_components=3, random_state=0)
    assert subspace_angles(embedder.values, expected).max() < 0.05


def test_autoencoder_error_is_close_to_pca():
    def compute_reconstruction_error(codes):
        return ((LinearRegression().fit(codes, X).predict(codes) - X) ** 2).sum()

    assert compute_reconstruction_error(
        fit_reducer("autoencoder", 6).transform(SAMPLE.X)
    ) < 1.1 * compute_reconstruction_error(PCA(6).fit_transform(X))


def test_topic_proportions_are_scale_invariant():
    proportions = fit_reducer("topics", 4).transform(SAMPLE.X)
    assert_allclose(proportions.sum(axis=1), 1, atol=1e-6)
    assert_allclose(
        fit_reducer("topics", 4, SAMPLE.with_values(8 * SAMPLE.X)).transform(8 * SAMPLE.X), proportions, atol=1e-4
    )


def test_bayes_vector_matches_worked_example():
    sample = make_sample([[1, 0], [1, 1], [1, 0], [0, 1]], np.eye(2)[[0, 0, 0, 1]])
    # Smoothing adds one occurrence per term, divided 4:1 like the class totals.
    first = np.array([3.8, 0.2]) / 4
    second = np.array([1.8, 1.2]) / 3
    actual = fit_reducer("bayes-vector", 2, sample).transform(np.array([[1, 0], [2, 1], [0, 0]]))
    assert_allclose(actual, [first, (2 * first + second) / 3, [0.75, 0.25]], atol=1e-6)


def test_hashing_uses_unsigned_murmurhash3_of_the_names():
    # Their hashes are 0x248bfa47, 0xf6a5c420, 0xba6bd213 and 0x2e4ff723: 7, 0, 3 and 3 in three bits.
    names = ["hello", "foo", "test", "The quick brown fox jumps over the lazy dog"]
    sample = replace(make_topic_sample(term_count=4), names=lambda: names)
    assert to_dense(fit_reducer("hashing", 8, sample).weights).tolist() == [[0, 0, 1], [1, 0, 0], [0, 1, 0], [0, 1, 0]]


def test_hashing_selects_buckets_by_pearson_correlation():
    all_buckets = to_dense(fit_reducer("hashing", 64, bits=6).transform(SAMPLE.X))
    correlations = np.abs(np.corrcoef(all_buckets.T, SAMPLE.targets.T)[:-4, -4:]).max(axis=1)
    assert_allclose(
        to_dense(fit_reducer("hashing", 5, bits=6).transform(SAMPLE.X)),
        all_buckets[:, np.sort(np.argsort(-correlations)[:5])],
    )
