import numpy as np
import pytest
from scipy import stats
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score, roc_auc_score
from sklearn.svm import LinearSVC

from autofs.methods import get_method
from autofs.methods.scorers.ranking import rank_terms

from ...worked_example import OVERALL, SPORT
from .samples import make_sample, make_topic_sample, make_worked_example, randomize_weights

# A scorer with per-class values is checked on the class sport.
WORKED_EXAMPLE_SCORES = OVERALL | SPORT | {"wdf": [4, 3, 4, 3, 7.5]}


@pytest.mark.parametrize("name", WORKED_EXAMPLE_SCORES)
def test_scorer_matches_worked_example(name):
    sport_scores = get_method("scorer", name)(make_worked_example()).reshape(5, -1)[:, 0]
    np.testing.assert_allclose(sport_scores, WORKED_EXAMPLE_SCORES[name], atol=1e-4)


@pytest.mark.parametrize(
    ("combine", "scores", "best"),
    [
        ("max", [2.7225, 3.6, 5.625, 5.1429, 0], {2, 3, 1}),
        ("round-robin", [2.7225, 3.6, 5.625, 5.1429, 0], {2, 3, 0}),
        ("weighted-mean", [1.7421, 2.4171, 2.8221, 2.7429, 0], {2, 3, 1}),
    ],
)
def test_rank_terms_matches_worked_example(combine, scores, best):
    sample = make_worked_example()
    order, combined = rank_terms(get_method("scorer", "chi2")(sample), combine, sample.table.class_sizes)
    np.testing.assert_allclose(combined, scores, atol=1e-4)
    assert set(order[:3]) == best


@pytest.mark.parametrize(
    ("name", "oracle"),
    [
        ("auc", lambda x, y, w: 0.5 + abs(roc_auc_score(y, x, sample_weight=w) - 0.5)),
        (
            "pearson",
            lambda x, y, w: (
                abs(np.cov(x, y, aweights=w)[0, 1]) / np.sqrt(np.cov(x, aweights=w) * np.cov(y, aweights=w))
            ),
        ),
        ("chi2", lambda x, y, w: stats.chi2_contingency(np.histogram2d(x > 0, y, 2, weights=w)[0], False)[0]),
    ],
)
def test_class_scorer_matches_oracle(name, oracle):
    sample = randomize_weights(make_topic_sample(terms=5))
    expected = [[oracle(x, y, sample.weights) for y in sample.targets.T] for x in sample.X.toarray().T]
    np.testing.assert_allclose(get_method("scorer", name)(sample), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("name", "oracle"), [("ig", mutual_info_score), ("su", normalized_mutual_info_score)])
def test_information_scorer_matches_scikit_learn(name, oracle):
    sample = make_topic_sample()
    expected = [oracle(x > 0, sample.labels) for x in sample.X.toarray().T]
    np.testing.assert_allclose(get_method("scorer", name)(sample), expected, atol=1e-9)


def test_svm_weight_matches_scikit_learn():
    sample = make_topic_sample()
    svm = LinearSVC(C=0.5).fit(TfidfTransformer(sublinear_tf=True).fit_transform(sample.X), sample.labels)
    np.testing.assert_allclose(get_method("scorer", "svm-weight")(sample), abs(svm.coef_.T), atol=0.06)


def test_forest_importance_detects_interactions():
    X = np.random.default_rng(0).integers(2, size=(300, 4))
    scores = get_method("scorer", "forest-importance")(make_sample(X, X[:, 0] ^ X[:, 1]))
    assert scores.sum() == pytest.approx(1)
    assert scores[:2].sum() > 0.8
