"""Word clusterings against direct implementations of their definitions."""

from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy
from sklearn.metrics import adjusted_rand_score, mutual_info_score

from autofs.methods import get_method
from autofs.methods.reducers.cooccurrence import iter_co_clusterings
from autofs.methods.reducers.distributional import iter_divisive_clusterings
from autofs.methods.reducers.fuzzy import construct_clusters

from ..classifiers.contract import make_topic_sample, randomize_weights

SAMPLE = make_topic_sample(60, class_count=4, term_count=16, contrast=0.4)
COUNTS = SAMPLE.X.T @ SAMPLE.targets.astype(float)
DISTRIBUTIONS = COUNTS / COUNTS.sum(axis=1, keepdims=True)


def fit_weights(name, dimensions, sample=SAMPLE, **settings):
    return get_method("reducer", name)(sample, dimensions, **settings).weights.toarray()


def to_partition(weights):
    return {frozenset(np.flatnonzero(column).tolist()) for column in weights.T}


def compute_mutual_information(joint):
    joint = joint / joint.sum()
    return entropy(joint.sum(axis=0)) + entropy(joint.sum(axis=1)) - entropy(joint.ravel())


def merge_cheapest(clusters, counts):
    def compute_merge_cost(pair):
        a, b = (counts[list(cluster)].sum(axis=0) for cluster in pair)
        return a.sum() * entropy(a, a + b) + b.sum() * entropy(b, a + b)

    a, b = min(combinations(clusters, 2), key=compute_merge_cost)
    return clusters - {a, b} | {a | b}


@pytest.mark.parametrize(
    ("name", "sample", "get_term_vectors"),
    [
        ("aib", randomize_weights(SAMPLE), lambda sample: sample.X.T @ sample.weighted_targets),
        ("double", SAMPLE, lambda sample: sample.X.T.toarray()),
    ],
)
def test_agglomeration_always_merges_the_cheapest_pair(name, sample, get_term_vectors):
    clusters = {frozenset([term]) for term in range(16)}
    counts = get_term_vectors(sample).astype(float)
    while len(clusters) > 2:
        clusters = merge_cheapest(clusters, counts)
        assert to_partition(fit_weights(name, len(clusters), sample)) == clusters


def test_distributional_adds_terms_by_information_gain():
    gains = [mutual_info_score(column > 0, SAMPLE.labels) for column in SAMPLE.X.toarray().T]
    ranked_terms = [frozenset([term]) for term in np.argsort(gains)[::-1].tolist()]
    clusters = set(ranked_terms[:5])
    for term in ranked_terms[5:]:
        clusters = merge_cheapest(clusters, COUNTS) | {term}
    assert to_partition(fit_weights("distributional", 5)) == clusters


@pytest.mark.parametrize("cluster_count", [3, 6, 25])
def test_divisive_loss_is_non_increasing(cluster_count):
    counts = np.random.default_rng(0).gamma(0.5, size=(400, 6)) + 1e-6
    losses = []
    for clusters, loss in iter_divisive_clusterings(counts, cluster_count):
        retained_information = compute_mutual_information(np.eye(cluster_count)[clusters].T @ counts)
        assert loss / counts.sum() == pytest.approx(compute_mutual_information(counts) - retained_information)
        losses.append(loss)
    assert len(set(clusters)) == cluster_count
    assert len(losses) > 1
    assert (np.diff(losses) <= 1e-9).all()


def test_co_clustering_information_is_non_decreasing():
    sample = make_topic_sample(120, class_count=4, term_count=40, contrast=0.5)
    iterations = iter_co_clusterings(sample.X, 6, 4, sample.rng())
    retained_information = [
        compute_mutual_information(np.eye(6)[rows].T @ sample.X.toarray() @ np.eye(4)[terms])
        for rows, terms in iterations
    ]
    assert (np.diff(retained_information) >= -1e-9).all()
    assert retained_information[-1] > 3 * retained_information[0]


def test_iterative_double_recovers_topics_better_than_double():
    sample = make_topic_sample(200, class_count=4, term_count=80, contrast=0.3)
    topics = np.arange(80) % 4
    single_pass_score, iterated_score = (
        adjusted_rand_score(topics, fit_weights(name, 4, sample).argmax(axis=1))
        for name in ("double", "iterative-double")
    )
    assert iterated_score > single_pass_score


def test_kmeans_assigns_terms_to_nearest_centroid():
    members = fit_weights("kmeans", 4, unit_length=False)
    terms = SAMPLE.X.T.toarray()
    centroids = members.T @ terms / members.sum(axis=0)[:, None]
    assert (np.linalg.norm(terms[:, None] - centroids, axis=2).argmin(axis=1) == members.argmax(axis=1)).all()


def test_fuzzy_c_means_reaches_its_fixed_point():
    memberships = fit_weights("fuzzy-c-means", 4, iterations=300)
    centroids = memberships.T**2 @ DISTRIBUTIONS / (memberships**2).sum(axis=0)[:, None]
    inverse_distances = 1 / ((DISTRIBUTIONS[:, None] - centroids) ** 2).sum(axis=2)
    assert_allclose(memberships, inverse_distances / inverse_distances.sum(axis=1, keepdims=True), atol=1e-4)


def fit_gaussian(members):
    return np.mean(members, axis=0), (np.std(members, axis=0, ddof=1) if len(members) > 1 else 0) + 0.25


def compute_membership(distribution, members):
    mean, deviation = fit_gaussian(members)
    return np.prod(np.exp(-(((distribution - mean) / deviation) ** 2)))


@pytest.mark.parametrize("threshold", [0.1, 0.6, 0.9])
def test_construct_clusters_matches_definition(threshold):
    clusters = []
    for distribution in DISTRIBUTIONS:
        best = max(clusters, key=lambda members: compute_membership(distribution, members), default=None)
        if best is None or compute_membership(distribution, best) < threshold:
            clusters.append([distribution])
        else:
            best.append(distribution)
    means, precisions = construct_clusters(DISTRIBUTIONS, -np.log(threshold), 0.25, 16)
    for mean, precision, members in zip(means, precisions, clusters, strict=True):
        assert_allclose(mean, fit_gaussian(members)[0])
        assert_allclose(precision**-0.5, fit_gaussian(members)[1])
    assert not len(construct_clusters(DISTRIBUTIONS, -np.log(threshold), 0.25, len(clusters) - 1)[0])


def test_fuzzy_weightings_share_their_clusters():
    hard = fit_weights("fuzzy-hard", 6)
    soft = fit_weights("fuzzy-soft", 6)
    assert hard.shape[1] == 6
    np.testing.assert_array_equal(hard, np.eye(6)[soft.argmax(axis=1)])
    assert_allclose(fit_weights("fuzzy-mixed", 6, hardness=0.2), 0.2 * hard + 0.8 * soft, atol=1e-5)
    # With as many dimensions as terms, every cluster is a singleton.
    expected = [
        sorted(compute_membership(distribution, [other]) for other in DISTRIBUTIONS) for distribution in DISTRIBUTIONS
    ]
    assert_allclose(np.sort(fit_weights("fuzzy-soft", 16)), expected, atol=1e-5)
