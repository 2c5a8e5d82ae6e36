from functools import partial

import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit, softmax

from autofs.evaluation.downstream import DownstreamModel
from autofs.methods.sample import Sample
from autofs.records.recipe import Recipe


def build_sample(multilabel):
    rng = np.random.default_rng(0)
    classes = rng.integers(4, size=300)
    counts = rng.poisson(rng.exponential(0.3, (4, 30))[classes]).astype(np.float32)
    token_counts = counts.sum(axis=1) + rng.integers(1, 9, 300)
    return Sample(
        X=sparse.csc_matrix(counts),
        targets=np.eye(4, dtype=np.float32)[classes],
        weights=np.ones(300, np.float32),
        lengths=np.column_stack([token_counts, 5 * token_counts]).astype(np.float32),
        multilabel=multilabel,
        seed=0,
    )


@pytest.mark.parametrize(
    ("choices", "multilabel", "is_folded"),
    [
        ({"classifier": "logistic", "norm": "length", "length_power": 0.5, "length_features": True}, False, True),
        ({"classifier": "logistic", "norm": "none"}, True, True),
        ({"classifier": "logistic", "norm": "l2"}, False, False),
        ({"classifier": "multinomial-nb", "norm": "none"}, False, True),
        ({"classifier": "bernoulli-nb", "norm": "none"}, False, True),
        ({"classifier": "mlp", "mlp.hidden": 16, "norm": "length"}, False, True),
    ],
)
def test_quantized_model_approximates_float_model_in_fewer_bytes(choices, multilabel, is_folded):
    sample = build_sample(multilabel)
    models = [DownstreamModel.fit(Recipe.from_choices(**choices, precision=bits), sample) for bits in (None, 8, 4)]
    to_probabilities = expit if multilabel else partial(softmax, axis=1)
    expected, *outputs = [to_probabilities(model.compute_scores(sample)) for model in models]
    assert np.abs(outputs[0] - expected).mean() < 0.02
    assert np.mean((outputs[1] > 0.5) == (expected > 0.5)) > 0.9
    assert (models[1].weighter.factors is None) == is_folded
    float_size, eight_bit_size, four_bit_size = [model.compute_packed_size([]) for model in models]
    assert four_bit_size < eight_bit_size < float_size / 3
