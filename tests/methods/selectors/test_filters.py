from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import RFE
from sklearn.linear_model import Lasso
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score
from sklearn.svm import LinearSVC

from autofs.methods import get_method
from autofs.methods.selectors._pairwise import compute_covariances
from autofs.methods.selectors.chiclust import run_kernel_k_means
from autofs.methods.selectors.correlation import compute_compression_index
from autofs.methods.selectors.embedded import iter_lasso_path

from ..scorers.samples import make_sample, make_topic_sample, randomize_weights
from .helpers import compute_path, make_unranked_selection


def select_terms(name, sample, size=1000, scores=None, **settings):
    return compute_path(get_method("selector", name), make_unranked_selection(sample, [size], scores), **settings)[size]


def make_redundant_sample(groups=3, copies=3):
    """Return a sample with `groups` blocks of adjacent columns that are noisy duplicates."""
    rng = np.random.default_rng(0)
    sample = make_topic_sample(rows=300, terms=groups)
    X = np.repeat(sample.X.toarray(), copies, axis=1)
    return make_sample(X + (rng.random(X.shape) < 0.01), sample.labels)


@pytest.mark.parametrize("density", [0.01, 0.5])
def test_covariances_match_numpy(density):
    rng = np.random.default_rng(0)
    X = sparse.random(200, 300, density, "csr", random_state=rng)
    weights = rng.random(200)
    expected = np.cov(X.toarray().T, aweights=weights, ddof=0)
    np.testing.assert_allclose(compute_covariances(X, weights), expected, atol=1e-12)


def test_top_k_and_threshold_follow_scores():
    sample = make_topic_sample(terms=4)
    scores = [10, 6, 2, 1]
    assert select_terms("top-k", sample, 3) == [0, 1, 2]
    assert select_terms("threshold", sample, scores=scores, cutoff=0.5) == [0, 1]
    assert select_terms("threshold", sample, scores=scores, cutoff=1, relative=False) == [0, 1, 2]
    assert select_terms("threshold", sample, scores=scores, cutoff=99, relative=False) == [0]


@pytest.mark.parametrize(("fraction", "expected"), [(1, [0, 1, 2, 3]), (0.5, [0, 2, 5]), (0, [1, 4, 5])])
def test_pos_neg_selects_both_tails_of_nonempty_classes(fraction, expected):
    scores = np.array([[5, 4, 3, 2, 1, -1], [0] * 6, [1, -2, 5, 4, 0, -3]]).T
    selection = replace(make_unranked_selection(make_topic_sample(terms=6), [4]), load_class_scores=lambda: scores)
    assert compute_path(get_method("selector", "pos-neg"), selection, positive_share=fraction)[4] == expected


def test_kernel_k_means_matches_scikit_learn():
    points = np.random.default_rng(0).normal(size=(80, 3))
    seeds = [3, 14, 15, 9]
    oracle = KMeans(4, init=points[seeds], n_init=1, tol=0).fit(points)
    clusters, distances = run_kernel_k_means(points @ points.T, seeds)
    np.testing.assert_array_equal(clusters, oracle.labels_)
    np.testing.assert_allclose(distances, oracle.transform(points).min(axis=1) ** 2)


def test_chiclust_keeps_term_nearest_each_centroid():
    sample = make_redundant_sample()
    groups = TfidfTransformer().fit_transform(sample.X).toarray().T.reshape(3, 3, -1)
    nearest = np.linalg.norm(groups - groups.mean(axis=1, keepdims=True), axis=2).argmin(axis=1)
    assert select_terms("chiclust", sample, 3) == list(nearest + np.array([0, 3, 6]))


@pytest.mark.parametrize("name", ["decorrelate", "mrmr", "stepwise"])
def test_selector_skips_duplicates_of_selected_term(name):
    assert [term // 3 for term in select_terms(name, make_redundant_sample(), 3)] == [0, 1, 2]


def test_decorrelate_skips_terms_above_limit():
    sample = make_topic_sample(terms=30)
    is_correlated = abs(np.corrcoef(sample.X.toarray().T)) > 0.2
    expected = []
    for term in range(30):
        if not is_correlated[term, expected].any():
            expected.append(term)
    assert select_terms("decorrelate", sample, limit=0.2) == expected


def test_mrmr_matches_reference_implementation():
    sample = make_topic_sample()
    expected = []
    presence = sample.X.toarray().T > 0

    def compute_mrmr_score(term):
        redundancies = [mutual_info_score(presence[term], presence[other]) for other in expected]
        return mutual_info_score(presence[term], sample.labels) - np.mean(redundancies or 0)

    while len(expected) < 5:
        expected.append(max(set(range(12)) - set(expected), key=compute_mrmr_score))
    assert list(next(get_method("selector", "mrmr")(make_unranked_selection(sample, [5])))[1]) == expected


def test_cfs_maximizes_merit():
    sample = make_topic_sample(terms=8)
    columns = [*(sample.X.toarray().T > 0), sample.labels]
    su = np.array([[normalized_mutual_info_score(x, y) for x in columns] for y in columns[:-1]])
    subsets = [list(subset) for size in range(1, 9) for subset in combinations(range(8), size)]
    best = max(subsets, key=lambda subset: su[subset, -1].sum() / np.sqrt(su[np.ix_(subset, subset)].sum()))
    assert select_terms("cfs", sample) == best


def test_compression_index_is_smaller_eigenvalue():
    covariances = np.cov(make_topic_sample().X.toarray().T)
    expected = np.linalg.eigvalsh(covariances[np.ix_([2, 7], [2, 7])])[0]
    assert compute_compression_index(covariances)[2, 7] == pytest.approx(expected)


def test_mici_drops_duplicate_and_constant_terms():
    sample = make_topic_sample(terms=3)
    X = np.c_[np.repeat(sample.X.toarray(), [4, 3, 1], axis=1), np.ones(len(sample))]
    assert select_terms("mici", make_sample(X, sample.labels), neighbour_share=0.4) == [0, 4, 7]


@pytest.mark.parametrize("seed", range(6))
def test_fai_matches_exhaustive_enumeration(seed):
    sample = make_topic_sample(terms=14, seed=seed)
    presence = sample.X.toarray() > 0
    confidences = {}
    expected = set()
    for items in (items for size in (1, 2, 3) for items in combinations(range(14), size)):
        rows = presence[:, items].all(axis=1)
        if rows.sum() >= 4 and rows.sum() / presence[:, items].sum(axis=0).max() >= 0.15:
            confidences[items] = np.bincount(sample.labels[rows]).max() / rows.sum()
            subsets = [part for size in range(1, len(items)) for part in combinations(items, size)]
            if 0.85 <= confidences[items] > max(map(confidences.get, subsets), default=0):
                expected |= set(items)
    assert select_terms("fai", sample, support=4, all_confidence=0.15, confidence=0.85) == sorted(expected or {0})


def test_per_document_matches_reference_implementation():
    sample = make_topic_sample(rows=9, terms=30)
    expected = set()
    scores = np.sort(np.random.default_rng(0).normal(size=30))[::-1]
    for row in sample.X.toarray():
        terms = np.flatnonzero(row)
        score_fractions = np.cumsum(scores[terms].clip(0)) / (scores[terms].clip(0).sum() or 1)
        expected |= set(terms[: 1 + np.argmax(score_fractions - np.arange(1, len(terms) + 1) / len(terms))])
    assert select_terms("per-document", sample, scores=scores) == sorted(expected)


def test_htf_wdf_adds_rare_term_with_high_term_frequency():
    X = [[1, 1, 0, 0, 0]] * 4 + [[1, 0, 0, 0, 0], [0, 0, 2, 0, 0], [5, 0, 0, 3, 4]]
    assert select_terms("htf-wdf", make_sample(X, [0, 1, 0, 1, 0, 1, 0]), 4, wdf_share=0.5) == [0, 1, 4]


@pytest.mark.parametrize("name", ["uniform-sampling", "weight-sampling", "subspace-sampling"])
def test_sampling_frequencies_match_probabilities(name):
    # 500 rare terms, then 500 frequent ones.
    rng = np.random.default_rng(0)
    sample = make_sample(rng.poisson(np.repeat([0.05, 0.3], 500), (60, 1000)), np.arange(60) % 2)
    values = TfidfTransformer().fit_transform(sample.X).toarray()
    rows = {"uniform": np.ones((1, 1000)), "weight": values, "subspace": np.linalg.svd(values, False)[2][:30]}
    sampling_weights = (rows[name.removesuffix("-sampling")] ** 2).sum(axis=0)
    draws = [np.array(select_terms(name, replace(sample, seed=seed), 200)) for seed in range(10)]
    assert len({tuple(draw) for draw in draws}) == 10
    assert np.mean([len(draw) for draw in draws]) == pytest.approx(200, rel=0.08)
    assert np.mean(np.concatenate(draws) < 500) == pytest.approx(
        sampling_weights[:500].sum() / sampling_weights.sum(), abs=0.03
    )


def test_lasso_path_matches_scikit_learn():
    sample = randomize_weights(make_topic_sample())
    for penalty, weights in list(iter_lasso_path(sample))[:60:12]:
        oracle = Lasso(penalty, tol=1e-10).fit(sample.X.toarray().astype(float), sample.targets, sample.weights)
        np.testing.assert_allclose(weights, oracle.coef_, atol=1e-3)


def test_l1_finds_informative_terms_at_end_of_pool():
    assert select_terms("l1", make_topic_sample(rows=600).columns(np.arange(12)[::-1]), 3) == [9, 10, 11]


def test_rfe_matches_scikit_learn():
    sample = make_topic_sample(rows=600).columns(np.arange(12)[::-1])
    values = TfidfTransformer(sublinear_tf=True).fit_transform(sample.X)
    oracle = RFE(LinearSVC(C=0.5), n_features_to_select=3).fit(values, sample.labels)
    assert select_terms("rfe", sample, 3, step=0.01) == list(oracle.get_support(indices=True))
