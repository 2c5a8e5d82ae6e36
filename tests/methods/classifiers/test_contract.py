from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from autofs.methods import get_method, list_methods
from autofs.runtime.maps import Chain, LinearMap, Presence

from . import contract
from .contract import make_topic_sample

pytestmark = pytest.mark.filterwarnings("error")
for_each_method = contract.parametrize_methods("classifier")

TRAIN = make_topic_sample()
TEST = make_topic_sample(seed=1)
# For tests that check only the form of the result.
FAST_SETTINGS = {"trees": 3, "rounds": 3, "generations": 1}


@cache
def fit_cached(name):
    return get_method("classifier", name)(TRAIN)


def fit_fast(method, sample, **settings):
    fast_settings = {name: value for name, value in FAST_SETTINGS.items() if name in method.settings}
    return method(sample, **(fast_settings | settings))


def compute_accuracy(model, sample):
    return (model.transform(sample.X).argmax(axis=1) == sample.labels).mean()


@for_each_method
def test_classifier_learns_separable_classes(method):
    assert compute_accuracy(fit_cached(method.name), TEST) > 0.8
    assert (
        compute_accuracy(fit_fast(method, make_topic_sample(class_count=2)), make_topic_sample(class_count=2, seed=1))
        > 0.8
    )


@for_each_method
def test_classifier_learns_from_every_accepted_input(method):
    if method.accepts_signed:
        assert compute_accuracy(method(contract.rotate_to_dense(TRAIN)), contract.rotate_to_dense(TEST)) > 0.8
    if method.accepts_multilabel:
        train, test = (make_topic_sample(200, seed=seed, multilabel=True) for seed in (0, 1))
        assert ((method(train).transform(test.X) > 0) == test.targets).mean() > 0.8
    if method.accepts_soft:
        # Every row has the same most probable class, so only the probabilities carry information.
        soft_targets = np.column_stack([np.full(len(TRAIN), 0.55), 0.45 * TRAIN.targets]).astype(np.float32)
        scores = method(replace(TRAIN, targets=soft_targets)).transform(TEST.X)
        assert (scores[:, 1:].argmax(axis=1) == TEST.labels).mean() > 0.85


@for_each_method
def test_classifier_respects_row_weights(method):
    X = np.tile(np.eye(2), (20, 1))
    labels = np.arange(40) // 2 % 2
    for favoured_class in (0, 1):
        weights = np.where((labels == X[:, 1]) == favoured_class, 1.8, 0.2).astype(np.float32)
        sample = replace(contract.make_sample(X, np.eye(2)[labels]), weights=weights)
        if method.name != "boundary-svm":  # It drops duplicates with conflicting labels.
            assert method(sample).transform(sample.X[:2]).argmax(axis=1).tolist() == [
                1 - favoured_class,
                favoured_class,
            ]


@for_each_method
def test_classifier_is_deterministic_without_side_effects(method):
    contract.check_deterministic_without_side_effects(
        lambda sample: fit_fast(method, sample), contract.randomize_weights(make_topic_sample())
    )


@for_each_method
def test_classifier_scores_rows_independently(method):
    contract.check_row_independence(fit_cached(method.name), TEST.X[:12])


@for_each_method
def test_classifier_handles_edge_cases(method, subtests):
    for case, sample in contract.make_edge_cases(method).items():
        with subtests.test(case):
            X = contract.append_empty_row(sample.X)
            scores = fit_fast(method, sample).transform(X)
            assert type(scores) is np.ndarray
            assert scores.shape == (len(sample) + 1, sample.n_classes)
            assert np.isfinite(scores).all()
            is_present = sample.targets.any(axis=0)
            if sample.multilabel:
                assert (scores[:, ~is_present] <= 0).all()
                assert (scores[:, sample.targets.all(axis=0)] > 0).all()
            else:
                assert is_present[scores[:-1].argmax(axis=1)].all()


@for_each_method
def test_classifier_responds_to_every_hyperparameter(method):
    noisy_sample = make_topic_sample(60, contrast=0.5)
    default_scores = fit_fast(method, noisy_sample).transform(TEST.X)
    for settings in contract.list_nondefault_settings(method):
        model = fit_fast(method, noisy_sample, **settings)
        assert compute_accuracy(model, TEST) > 0.45, settings
        # A small sample may converge before either iteration limit.
        if not settings.keys() & {"generations", "rows_seen", "steps"}:
            assert not np.array_equal(model.transform(TEST.X), default_scores), settings


@for_each_method
def test_classifier_round_trips_through_serialization(method):
    contract.check_serialization_round_trip(fit_cached(method.name), TEST.X)


@for_each_method
def test_classifier_matches_declared_traits(method):
    model = fit_cached(method.name)
    step_types = [type(step) for step in model.parts] if isinstance(model, Chain) else [type(model)]
    assert method.linear == (step_types in ([LinearMap], [Presence, LinearMap]))
    assert method.keeps_documents == contract.contains_training_rows(model)
    assert method.description
    assert method.citation


def test_classifiers_unpickle_without_training_libraries():
    contract.check_unpickles_without_training_libraries(
        [fit_cached(method.name) for method in list_methods("classifier")], TEST.X
    )
