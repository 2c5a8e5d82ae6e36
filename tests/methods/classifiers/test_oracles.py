"""Classifiers against scikit-learn, or against direct implementations of their formulas."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, softmax
from sklearn import ensemble, linear_model, naive_bayes, svm
from sklearn.metrics import log_loss, mutual_info_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from autofs.methods import get_method
from autofs.methods.classifiers import linear
from autofs.methods.classifiers.naive_bayes import binarize_sample, find_auxiliary_terms
from autofs.runtime import blocks

from .contract import make_sample, make_topic_sample, randomize_weights, rotate_to_dense

TRAIN = randomize_weights(make_topic_sample(150, contrast=0.6))
TEST = make_topic_sample(seed=1, contrast=0.6)
MULTILABEL = randomize_weights(make_topic_sample(150, contrast=0.6, multilabel=True))


def compute_scores(name, train=TRAIN, test=TEST, **settings):
    return get_method("classifier", name)(train, **settings).transform(test.X)


def fit_reference(estimator, train=TRAIN, y=None):
    return estimator.fit(train.X.astype(float), train.labels if y is None else y, sample_weight=train.weights)


@pytest.mark.parametrize(
    ("name", "estimator"),
    [
        ("multinomial-nb", naive_bayes.MultinomialNB),
        ("bernoulli-nb", naive_bayes.BernoulliNB),
        ("complement-nb", naive_bayes.ComplementNB),
    ],
)
def test_naive_bayes_matches_sklearn(name, estimator):
    expected = fit_reference(estimator(alpha=0.3)).predict_log_proba(TEST.X)
    assert_allclose(log_softmax(compute_scores(name, alpha=0.3), axis=1), expected, atol=1e-4)
    if get_method("classifier", name).accepts_multilabel:
        per_label = [
            fit_reference(estimator(), MULTILABEL, y).predict_log_proba(TEST.X) @ [-1, 1] for y in MULTILABEL.targets.T
        ]
        assert_allclose(compute_scores(name, MULTILABEL), np.transpose(per_label), atol=1e-4)


def test_weighted_nb_scales_each_term_by_its_score():
    sample = make_topic_sample(150, contrast=0.6)
    gains = np.array([mutual_info_score(column > 0, sample.labels) for column in sample.X.toarray().T])
    reference = fit_reference(naive_bayes.MultinomialNB(), sample)
    expected = TEST.X @ (reference.feature_log_prob_ * gains / gains.mean()).T + reference.class_log_prior_
    assert_allclose(compute_scores("weighted-nb", sample, scorer="ig"), expected, atol=1e-4)


def test_auxiliary_nb_conditions_on_most_informative_term():
    sample = make_topic_sample(120, term_count=6, contrast=0.6)
    test = make_topic_sample(term_count=6, seed=1)
    X = sample.X.toarray() > 0
    y = sample.labels
    X_test = test.X.toarray() > 0
    information = np.full((6, 6), -1.0)
    for a, b in permutations(range(6), 2):
        information[a, b] = sum(mutual_info_score(X[y == c, a], X[y == c, b]) for c in range(3))
    assert find_auxiliary_terms(binarize_sample(sample)).tolist() == information.argmax(axis=1).tolist()

    expected = np.full((len(X_test), 3), np.log(1 / 3))
    for row, c, term in np.ndindex(len(X_test), 3, 6):
        auxiliary = information[term].argmax()
        matching = X[(y == c) & (X[:, auxiliary] == X_test[row, auxiliary]), term]
        expected[row, c] += np.log(((matching == X_test[row, term]).sum() + 1) / (len(matching) + 2))
    assert_allclose(compute_scores("auxiliary-nb", sample, test), expected, atol=1e-4)


@pytest.mark.parametrize("class_count", [2, 3])
def test_logistic_matches_sklearn(class_count):
    train = randomize_weights(make_topic_sample(150, class_count, contrast=0.6))
    expected = fit_reference(linear_model.LogisticRegression(C=2, tol=1e-8), train).predict_proba(TEST.X)
    assert_allclose(softmax(compute_scores("logistic", train, C=2), axis=1), expected, atol=0.02)


def test_multilabel_logistic_matches_sklearn():
    per_label = [fit_reference(linear_model.LogisticRegression(C=2), MULTILABEL, y) for y in MULTILABEL.targets.T]
    expected = np.transpose([model.decision_function(TEST.X) for model in per_label])
    assert_allclose(compute_scores("logistic", MULTILABEL, C=2), expected, atol=0.1)


def test_linear_svm_matches_sklearn():
    expected = fit_reference(svm.LinearSVC(C=0.3, tol=1e-8)).decision_function(TEST.X)
    assert_allclose(compute_scores("linear-svm", C=0.3), expected, atol=0.06)


def test_nbsvm_matches_definition():
    X = TRAIN.X.toarray() > 0
    X_test = TEST.X.toarray() > 0
    actual = compute_scores("nbsvm", C=0.1)
    for c, y in enumerate(TRAIN.targets.T):
        p = 1 + (TRAIN.weights * y) @ X
        q = 1 + (TRAIN.weights * (1 - y)) @ X
        r = np.log(p / p.sum() / (q / q.sum()))
        model = svm.LinearSVC(C=0.1).fit(X * r, y, TRAIN.weights)
        w = 0.75 * np.abs(model.coef_[0]).mean() + 0.25 * model.coef_[0]
        assert_allclose(actual[:, c], (X_test * r) @ w + model.intercept_, atol=0.06)


@pytest.mark.parametrize("max_cholesky_columns", [0, 100])
def test_ridge_matches_sklearn_with_both_solvers(max_cholesky_columns, monkeypatch):
    monkeypatch.setattr(linear, "_MAX_CHOLESKY_COLUMNS", max_cholesky_columns)
    model = linear_model.RidgeClassifier(alpha=3).fit(TRAIN.X.toarray(), TRAIN.labels, TRAIN.weights)
    assert_allclose(compute_scores("ridge", alpha=3), model.decision_function(TEST.X), atol=0.01)


def test_perceptron_converges_on_separable_data():
    separable = make_topic_sample()
    assert (
        (compute_scores("perceptron", separable, separable, averaged=False, passes=30) > 0) == separable.targets
    ).all()


@pytest.mark.parametrize("layout", [lambda sample: sample, rotate_to_dense], ids=["sparse", "dense"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rbf-svm", {"kernel": "rbf", "gamma": 1}),
        ("poly-svm", {"kernel": "poly", "gamma": 1, "coef0": 1, "degree": 2}),
        ("sigmoid-svm", {"kernel": "sigmoid", "gamma": 0.5}),
    ],
)
def test_kernel_svm_matches_sklearn(name, options, layout, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_CELLS", 5000)
    train = layout(TRAIN.rows(np.flatnonzero(TRAIN.X.getnnz(axis=1))))
    test = layout(TEST)
    per_label = [fit_reference(svm.SVC(**options), train, y).decision_function(test.X) for y in train.targets.T]
    assert_allclose(compute_scores(name, train, test), np.transpose(per_label), atol=0.04)


def test_knn_matches_sklearn():
    train = make_topic_sample(150)
    test = make_topic_sample(seed=1)
    model = KNeighborsClassifier(5, metric="cosine", weights=lambda distance: 1 - distance)
    expected = model.fit(train.X, train.labels).predict_proba(test.X)
    assert_allclose(compute_scores("knn", train, test, neighbours=5), expected, atol=1e-5)


def test_knn_falls_back_to_majority_class():
    train = make_sample([[1, 0, 0], [0, 1, 0], [0, 1, 0]], np.eye(2)[[0, 1, 1]])
    assert get_method("classifier", "knn")(train).transform(np.eye(3)).argmax(axis=1).tolist() == [0, 1, 1]


def test_decision_tree_matches_sklearn():
    expected = fit_reference(DecisionTreeClassifier(min_samples_leaf=3, random_state=0)).predict_proba(TEST.X)
    assert_allclose(compute_scores("tree", leaf=3), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "estimator"),
    [("forest", ensemble.RandomForestClassifier), ("extra-trees", ensemble.ExtraTreesClassifier)],
)
def test_forest_approximates_sklearn(name, estimator):
    train = make_topic_sample(150, contrast=0.6)
    expected = fit_reference(estimator(150, random_state=1), train).predict_proba(TEST.X)
    assert np.abs(compute_scores(name, train, trees=150) - expected).mean() < 0.045


def test_adaboost_matches_sklearn():
    model = fit_reference(ensemble.AdaBoostClassifier(n_estimators=30, random_state=0))
    # scikit-learn also counts a vote as half a vote against each of the other two classes.
    assert_allclose(1.5 * compute_scores("adaboost", rounds=30) - 0.5, model.decision_function(TEST.X), atol=1e-5)


@pytest.mark.parametrize("class_count", [2, 8])
def test_gradient_boosting_loss_is_close_to_sklearn(class_count):
    train, test = (make_topic_sample(240, class_count, seed=seed, contrast=1) for seed in (0, 1))
    model = fit_reference(ensemble.GradientBoostingClassifier(n_estimators=30, random_state=0), train)
    actual = softmax(compute_scores("gradient-boosting", train, test, rounds=30).astype(float), axis=1)
    assert log_loss(test.labels, actual) < 1.15 * log_loss(test.labels, model.predict_proba(test.X))


def test_mlp_learns_xor():
    X = np.random.default_rng(0).integers(2, size=(600, 4))
    sample = make_sample(X, np.eye(2)[X[:, 0] ^ X[:, 1]])
    expected = MLPClassifier(32, solver="lbfgs", random_state=0).fit(X, sample.labels).predict(X)
    assert (compute_scores("mlp", sample, sample).argmax(axis=1) == expected).all()
    assert (compute_scores("logistic", sample, sample).argmax(axis=1) == expected).mean() < 0.9


def test_gradient_boosting_takes_a_newton_step():
    sample = replace(make_sample([[0], [0], [1], [1]], [[1], [1], [1], [0]]), multilabel=True)
    # From the prior of 3/4, each leaf has a gradient of ±1/2 and a curvature of 3/8, plus 1 of penalty.
    expected = np.log(3) + np.array([[1], [1], [-1], [-1]]) * 0.5 / 1.375
    assert_allclose(compute_scores("gradient-boosting", sample, sample, rounds=1, rate=1), expected, atol=1e-5)
