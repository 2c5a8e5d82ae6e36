import numpy as np
import pytest
from scipy import stats

from autofs.metrics.sketch import estimate_paired_error, sketch_errors


def sketch_accuracy(is_correct, group_ids):
    y_true = np.tile([True, False], (len(is_correct), 1))
    return sketch_errors(y_true, y_true == is_correct[:, None], group_ids, stats.sem(is_correct))


@pytest.mark.parametrize("disagreement", [0.02, 0.3])
def test_paired_error_matches_the_standard_error_of_the_differences(disagreement):
    rng = np.random.default_rng(0)
    rows = np.arange(2000)
    ratios = []
    for _ in range(30):
        first = rng.random(len(rows)) < 0.8
        second = np.where(rng.random(len(rows)) < disagreement, rng.random(len(rows)) < 0.8, first)
        estimate = estimate_paired_error(sketch_accuracy(first, rows), sketch_accuracy(second, rows))
        ratios.append(estimate / stats.sem(first.astype(float) - second))
    assert np.mean(ratios) == pytest.approx(1, abs=0.1)
    assert np.std(ratios) < 0.2


def test_paired_error_is_zero_for_equal_or_perfect_predictions():
    rows = np.arange(100)
    for is_correct in (rows % 3 > 0, rows >= 0):
        assert estimate_paired_error(sketch_accuracy(is_correct, rows), sketch_accuracy(is_correct, rows)) == 0
