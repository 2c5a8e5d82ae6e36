import numpy as np
import pytest

from autofs.methods.weightings.normalization import NORMS, fit_normalization

from ..scorers.samples import (
    assert_unchanged,
    list_edge_cases,
    list_nondefault_settings,
    make_sample,
    make_topic_sample,
    parametrize_methods,
    randomize_weights,
    shuffle_rows,
)

pytestmark = pytest.mark.filterwarnings("error")


def compute_values(method, sample, norm="none", counts=None, **settings):
    weighter = fit_normalization(method(sample, **settings), sample, norm, length_power=0.3)
    return weighter.apply_weights(sample.X if counts is None else counts, sample.lengths).toarray()


@parametrize_methods("weighting")
def test_weighting_is_finite_and_preserves_sparsity(method):
    for name, sample in list_edge_cases(method):
        for norm in NORMS:
            weighted = compute_values(method, sample, norm)
            assert np.isfinite(weighted).all(), name
            assert weighted.dtype == np.float32, name
            assert not weighted[sample.X.toarray() == 0].any(), name
            assert method.signed or weighted.min() >= 0, name


@parametrize_methods("weighting")
def test_weighting_handles_unseen_terms(method):
    sample = make_topic_sample()
    without_first_terms = make_sample(sample.X.toarray() * (np.arange(sample.n_columns) > 3), sample.labels)
    assert np.isfinite(compute_values(method, without_first_terms, counts=sample.X)).all()


@parametrize_methods("weighting")
def test_weighting_is_deterministic_without_side_effects(method):
    sample = randomize_weights(make_topic_sample())
    with assert_unchanged(sample):
        np.testing.assert_array_equal(compute_values(method, sample, "l2"), compute_values(method, sample, "l2"))


@parametrize_methods("weighting")
def test_weighting_is_documented_and_responds_to_every_hyperparameter(method):
    assert method.description
    assert method.citation
    sample = make_topic_sample()
    for settings in list_nondefault_settings(method):
        weighted = compute_values(method, sample, **settings)
        assert np.isfinite(weighted).all()
        assert not np.allclose(weighted, compute_values(method, sample)), settings


@parametrize_methods("weighting")
def test_weighting_ignores_row_order_and_sparse_format(method):
    sample = randomize_weights(make_topic_sample())
    weighter = fit_normalization(method(shuffle_rows(sample)), shuffle_rows(sample), "length", length_power=0.3)
    csr_values = weighter.apply_weights(sample.csr, sample.lengths).toarray()
    np.testing.assert_allclose(csr_values, compute_values(method, sample, "length"), rtol=1e-3)


@parametrize_methods("weighting")
@pytest.mark.parametrize(("norm", "order"), [("l1", 1), ("l2", 2)])
def test_normalization_gives_unit_row_norms(method, norm, order):
    sample = make_topic_sample()
    lengths = np.linalg.norm(compute_values(method, sample, norm), order, axis=1)
    np.testing.assert_allclose(lengths, sample.X.getnnz(axis=1) > 0, atol=1e-5)
