import numpy as np
import pytest

from autofs.metrics import parse_metric
from autofs.metrics.standard_errors import estimate_standard_error, estimate_typical_standard_error

ONE_HOT = np.eye(3, dtype=bool)


def draw_rows(rng):
    labels = np.sort(rng.choice(3, 1000, p=[0.9, 0.07, 0.03]))
    return ONE_HOT[labels], ONE_HOT[np.where(rng.random(1000) < 0.8, labels, 0)]


@pytest.mark.parametrize("name", ["accuracy", "macro-f1", "balanced-accuracy", "mcc", "micro-f1", "f1:c"])
@pytest.mark.parametrize("multilabel", [False, True])
def test_standard_error_matches_sampling_distribution(name, multilabel):
    rng = np.random.default_rng(0)
    metric = parse_metric(name, "abc", multilabel)
    samples = [draw_rows(rng) for _ in range(300)]
    expected = np.std([metric(*sample) for sample in samples])
    estimates = [estimate_standard_error(metric, *sample, np.arange(1000)) for sample in samples[:20]]
    assert np.mean(estimates) == pytest.approx(expected, rel=0.2)


def test_typical_standard_error_follows_rows_that_metric_reads():
    y_true = ONE_HOT[np.repeat([0, 1, 2], [1400, 100, 100])]
    errors = {
        name: estimate_typical_standard_error(parse_metric(name, "abc", False), y_true)
        for name in ("accuracy", "f1:c", "balanced-accuracy")
    }
    balanced_error = np.sqrt(0.16 / 1400 + 2 * 0.16 / 100) / 3
    assert errors == pytest.approx({"accuracy": 0.01, "f1:c": 0.04, "balanced-accuracy": balanced_error})
