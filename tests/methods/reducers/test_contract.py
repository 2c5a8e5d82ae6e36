from functools import cache

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from autofs.methods import get_method, list_methods
from autofs.runtime.maps import to_dense

from ..classifiers import contract
from ..classifiers.contract import make_topic_sample

pytestmark = pytest.mark.filterwarnings("error")
for_each_method = contract.parametrize_methods("reducer")

TRAIN = make_topic_sample()
TEST = make_topic_sample(seed=1)
DIMENSIONS = 5


@cache
def fit_cached(name):
    return get_method("reducer", name)(TRAIN, DIMENSIONS)


def compute_accuracy(reducer):
    model = LogisticRegression(C=10).fit(reducer.transform(TRAIN.X), TRAIN.labels)
    return model.score(reducer.transform(TEST.X), TEST.labels)


def check_output(method, sample, dimensions):
    values = to_dense(method(sample, dimensions).transform(contract.append_empty_row(sample.X)))
    assert len(values) == len(sample) + 1
    assert 1 <= values.shape[1] <= dimensions
    assert np.isfinite(values).all()
    assert method.signed or sample.X.min() < 0 or values.min() >= 0


@for_each_method
def test_reducer_keeps_classes_separable(method):
    assert compute_accuracy(fit_cached(method.name)) > (0.6 if method.name == "hashing" else 0.9)


@for_each_method
def test_reducer_is_deterministic_without_side_effects(method):
    contract.check_deterministic_without_side_effects(
        lambda sample: method(sample, 4), contract.randomize_weights(make_topic_sample(40))
    )


@for_each_method
def test_reducer_transforms_rows_independently(method):
    contract.check_row_independence(fit_cached(method.name), TEST.X[:12])


@for_each_method
def test_reducer_handles_edge_cases(method, subtests):
    for case, sample in contract.make_edge_cases(method).items():
        with subtests.test(case):
            check_output(method, sample, 3)


@for_each_method
@pytest.mark.parametrize("dimensions", [1, 2, 18, 50])
def test_reducer_respects_dimension_limit(method, dimensions):
    check_output(method, make_topic_sample(24), dimensions)


@pytest.mark.parametrize("name", ["lsa", "pca", "lda", "mmc", "lle", "laplacian"])
def test_projection_keeps_wide_input_separable(name):
    train, test = (make_topic_sample(45, term_count=1200, seed=seed, contrast=0.3) for seed in (0, 1))
    reducer = get_method("reducer", name)(train, 3)
    model = LogisticRegression(C=10).fit(reducer.transform(train.X), train.labels)
    assert model.score(reducer.transform(test.X), test.labels) > 0.9


@for_each_method
def test_reducer_accepts_every_hyperparameter_value(method):
    for settings in contract.list_nondefault_settings(method):
        reducer = method(TRAIN, DIMENSIONS, **settings)
        assert reducer.transform(TEST.X).shape[1] <= DIMENSIONS
        assert compute_accuracy(reducer) > 0.6, settings


@for_each_method
def test_reducer_round_trips_through_serialization(method):
    contract.check_serialization_round_trip(fit_cached(method.name), TEST.X)


@for_each_method
def test_reducer_matches_declared_traits(method):
    reducer = fit_cached(method.name)
    assert method.signed == (reducer.transform(TEST.X).min() < 0)
    assert method.keeps_documents == contract.contains_training_rows(reducer)
    assert method.description
    assert method.citation


@pytest.mark.parametrize(
    "name",
    ["distributional", "aib", "divisive", "double", "iterative-double", "co-cluster", "kmeans", "fuzzy-hard"],
)
def test_hard_clustering_sums_terms_of_one_topic(name):
    reducer = fit_cached(name)
    assert sparse.issparse(reducer.transform(TEST.X))
    weights = reducer.weights.toarray()
    assert np.isin(weights, [0, 1]).all()
    assert (weights.sum(axis=1) == 1).all()
    assert all(len(set(np.flatnonzero(members) % 3)) == 1 for members in weights.T)


def test_reducers_unpickle_without_training_libraries():
    contract.check_unpickles_without_training_libraries(
        [fit_cached(method.name) for method in list_methods("reducer")], TEST.X
    )
