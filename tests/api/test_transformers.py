import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import spearmanr
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from autofs import InputError, TermReducer, TermSelector
from autofs.methods import list_methods


def list_builtin_names(kind):
    return [method.name for method in list_methods(kind) if method.is_built_in]


@pytest.fixture(scope="module")
def data():
    """Counts in which column c, for the first three, marks class c."""
    rng = np.random.default_rng(0)
    y = np.arange(90) % 3
    counts = rng.poisson(0.3, (90, 16))
    counts[:, :3] = (y[:, None] == np.arange(3)) * rng.poisson(3, (90, 3))
    return sparse.csr_matrix(counts), y


@pytest.mark.parametrize("name", list_builtin_names("selector"))
def test_selector_keeps_at_most_k_columns(name, data):
    X, y = data
    selector = TermSelector(name, k=3).fit(X, y)
    kept = selector.get_support(indices=True)
    assert 1 <= len(kept) <= 3
    assert (selector.transform(X) != X[:, kept]).nnz == 0
    assert "sampling" in name or kept[0] < 3


@pytest.mark.parametrize("name", list_builtin_names("reducer"))
def test_reducer_outputs_at_most_requested_dimensions(name, data):
    X, y = data
    reducer = pickle.loads(pickle.dumps(TermReducer(name, dimensions=4).fit(X, y)))
    reduced = reducer.transform(X)
    assert 1 <= reduced.shape[1] == len(reducer.get_feature_names_out()) <= 4
    np.testing.assert_allclose(reducer.transform(X.toarray()), sparse.csr_matrix(reduced).toarray(), atol=1e-5)


def test_top_k_follows_mutual_information_and_ignores_stored_zeros(data):
    X = data[0].astype(np.float32).tocsc()
    y = data[1]
    X.data[::5] = 0
    entry_count = X.nnz
    information = np.array([mutual_info_score(column > 0, y) for column in X.toarray().T])
    selector = TermSelector("top-k", k=5, scorer="ig").fit(X, y)
    assert set(selector.get_support(indices=True)) == set(np.argsort(-information)[:5])
    assert np.corrcoef(selector.scores_, information)[0, 1] == pytest.approx(1, abs=1e-4)
    assert X.nnz == entry_count


@pytest.mark.parametrize("scorer", ["ig", "chi2", "bns", "anova", "auc"])
def test_selector_scores_every_continuous_column(scorer):
    X, y = load_breast_cancer(return_X_y=True)
    scores = TermSelector("top-k", k=5, scorer=scorer).fit(X, y).scores_
    assert (scores > 0).all()
    assert spearmanr(scores, f_classif(X, y)[0]).statistic > 0.8


def test_selector_accepts_negative_and_missing_values():
    rng = np.random.default_rng(0)
    X = rng.normal(-5, 1, (200, 6))
    y = X[:, 1] - X[:, 4] > 0
    X[rng.random(X.shape) < 0.05] = np.nan
    assert TermSelector(k=2).fit(X, y).get_support(indices=True).tolist() == [1, 4]


def test_count_scorer_rejects_negative_values():
    with pytest.raises(ValueError, match="Negative values"):
        TermSelector("top-k", scorer="df").fit(-np.eye(4), [0, 1, 0, 1])


def test_pca_reducer_spans_scikit_learn_components(data):
    X, y = data
    actual = TermReducer("pca", 2).fit_transform(X, y)
    expected = PCA(2).fit_transform(X.toarray())
    residual = expected - actual @ np.linalg.lstsq(actual, expected)[0]
    assert np.linalg.norm(residual) < 0.01 * np.linalg.norm(expected)


def test_selector_works_in_grid_search(tickets):
    frame = pd.read_csv(tickets)
    pipeline = make_pipeline(CountVectorizer(), TermSelector("top-k"), MultinomialNB())
    search = GridSearchCV(pipeline, {"termselector__k": [2, 60]}, cv=2).fit(frame.text, frame.label)
    assert search.best_params_ == {"termselector__k": 60}
    assert "password" in search.best_estimator_[:-1].get_feature_names_out()


def test_pool_limits_input_columns(data):
    X, y = data
    assert list(TermSelector("rfe", 10, settings={"pool": 3}).fit(X, y).get_support(indices=True)) == [0, 1, 2]
    wide = sparse.hstack([sparse.csr_matrix((90, 600)), X])
    assert {600, 601, 602} < set(TermReducer("double", 3).fit(wide, y).columns_) < set(range(616))


@pytest.mark.parametrize(
    "step", [TermSelector(k=2), TermSelector("top-k", k=2, scorer="df"), TermReducer(), TermReducer("lsa", 2)], ids=str
)
@pytest.mark.filterwarnings("ignore")
def test_transformers_pass_check_estimator(step):
    check_estimator(step)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (TermSelector("stepwize"), "Did you mean 'stepwise'"),
        (TermSelector(k=0), "at least 1"),
        (TermSelector("rfe", settings={"steps": 1}), "Did you mean 'step'"),
        (TermSelector("pos-neg", scorer="ig"), "signed score"),
        (TermReducer("lsa", settings={"C": 1}), "no settings"),
    ],
)
def test_fit_rejects_invalid_parameters(step, message, data):
    with pytest.raises(InputError, match=message):
        step.fit(*data)
