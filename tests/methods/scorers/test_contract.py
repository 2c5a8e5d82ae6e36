from dataclasses import replace

import numpy as np
import pytest

from .samples import (
    assert_unchanged,
    list_edge_cases,
    list_nondefault_settings,
    make_topic_sample,
    parametrize_methods,
    randomize_weights,
    shuffle_rows,
)

pytestmark = pytest.mark.filterwarnings("error")

MODEL_BASED = {"svm-weight", "perceptron-weight", "forest-importance", "relieff"}
UNSUPERVISED = {"df", "tf-idf-sum", "wdf"}


@parametrize_methods("scorer")
def test_scorer_returns_finite_score_per_term(method):
    for name, sample in list_edge_cases(method):
        scores = method(sample)
        assert scores.shape in {(sample.n_columns,), (sample.n_columns, sample.n_classes)}, name
        assert np.isfinite(scores).all(), name
        assert method.signed or scores.min() >= 0, name


@parametrize_methods("scorer")
def test_scorer_is_deterministic_and_pure(method):
    sample = randomize_weights(make_topic_sample())
    for settings in [{}, *list_nondefault_settings(method)]:
        with assert_unchanged(sample):
            np.testing.assert_array_equal(method(sample, **settings), method(sample, **settings))


@parametrize_methods("scorer")
def test_scorer_traits_match_behavior(method):
    sample = make_topic_sample()
    assert method.description
    assert method.citation
    assert method.signed == (method(sample).min() < 0)
    relabelled = replace(sample, targets=shuffle_rows(sample).targets)
    assert np.allclose(method(sample), method(relabelled)) == (method.name in UNSUPERVISED)


@parametrize_methods("scorer", lambda method: method.pool is None)
def test_scorer_without_pool_reads_only_table(method):
    sample = make_topic_sample()
    np.testing.assert_array_equal(method(replace(sample, X=None, counted=sample.table)), method(sample))


@parametrize_methods("scorer", lambda method: method.pool is None)
def test_scorer_without_pool_is_block_invariant(method):
    sample = make_topic_sample(classes=30)
    copies = 100
    tiled = replace(sample, counted=sample.table.terms(np.tile(np.arange(sample.n_columns), copies)))
    np.testing.assert_allclose(method(tiled), np.concatenate([method(sample)] * copies), atol=1e-9)


@parametrize_methods("scorer", lambda method: method.name not in MODEL_BASED)
def test_scorer_is_row_order_invariant(method):
    sample = randomize_weights(make_topic_sample())
    np.testing.assert_allclose(method(shuffle_rows(sample)), method(sample), rtol=1e-4, atol=1e-4)


@parametrize_methods("scorer", lambda method: method.name not in {*MODEL_BASED, "tf-idf-sum"})
def test_scorer_weight_equals_row_repetition(method):
    sample = make_topic_sample()
    copies = 1 + np.arange(len(sample)) % 4
    weighted = replace(sample, weights=copies.astype(np.float32))
    repeated = sample.rows(np.repeat(np.arange(len(sample)), copies))
    np.testing.assert_allclose(method(weighted), method(repeated), atol=1e-6)


@parametrize_methods("scorer", lambda method: method.name not in UNSUPERVISED)
def test_scorer_ranks_informative_terms_above_noise(method):
    scores = method(make_topic_sample(rows=300)).reshape(12, -1).max(axis=1)
    assert scores[:3].mean() > scores[-3:].mean()
