import numpy as np
import pytest
from scipy.stats import binomtest, norm

from autofs.metrics import compute_majority_score, parse_metric, tune_offsets
from autofs.metrics.precision_floor import (
    BOUND_ERROR_RATE,
    count_required_rows,
    describe_missed_validation,
    describe_validation_shortage,
    select_floor_threshold,
)

pytestmark = pytest.mark.filterwarnings("error")


def make_metric(floor):
    return parse_metric(None, "ab", False, f"b={floor}")


def select_threshold(floor, is_positive, margins, group_ids=None):
    y_true = np.column_stack([~is_positive, is_positive])
    return select_floor_threshold(make_metric(floor), y_true, np.column_stack([margins * 0, margins]), group_ids)


def simulate_search(rng, floor, row_count, prevalence, separation, copy_count=1):
    """Return the population precision and recall of the best of 40 correlated, equally good candidates.

    The refitted model's margins are 5% larger than the fold models'.
    """
    is_positive = rng.random(row_count) < prevalence
    shared_noise = rng.normal(size=row_count)
    group_ids = np.repeat(np.arange(row_count), copy_count)
    candidates = []
    for _ in range(40):
        margins = separation * (is_positive - 0.5) + 0.8 * shared_noise + 0.6 * rng.normal(size=row_count)
        candidates.append(select_threshold(floor, is_positive[group_ids], margins[group_ids], group_ids))
    threshold = max(candidates, key=lambda candidate: candidate.score).threshold / 1.05
    recall = norm.sf(threshold - separation / 2)
    false_positive_rate = norm.sf(threshold + separation / 2)
    return prevalence * recall / (prevalence * recall + (1 - prevalence) * false_positive_rate), recall


@pytest.mark.parametrize(
    ("floor", "row_count", "prevalence", "separation", "copy_count", "min_recall"),
    [(0.9, 1000, 0.5, 1.7, 1, 0.3), (0.99, 3000, 0.13, 4.0, 1, 0.5), (0.9, 400, 0.5, 2.0, 5, 0.3)],
)
def test_floor_holds_in_nine_of_ten_searches(floor, row_count, prevalence, separation, copy_count, min_recall):
    rng = np.random.default_rng(0)
    results = [simulate_search(rng, floor, row_count, prevalence, separation, copy_count) for _ in range(30)]
    precisions, recalls = np.transpose(results)
    assert np.mean(precisions >= floor) >= 0.9
    assert np.median(recalls) > min_recall


def test_missed_floor_scores_rank_by_precision_and_print_as_zero():
    margins = np.repeat([1.0, -1.0], 100)
    scores = [select_threshold(0.95, np.arange(200) < count, margins).score for count in (30, 60, 90, 100)]
    assert 0 < scores[0] < scores[1] < scores[2] < 0.0005
    assert scores[3] == 1


def test_threshold_excludes_every_negative_when_rows_are_too_few():
    y_true = np.eye(2, dtype=bool)[[0, 0, 1, 0, 1, 1, 1]]
    scores = np.column_stack([np.zeros(7), np.arange(7.0)])
    assert tune_offsets(make_metric(0.99), y_true, scores).tolist() == [0, -3.5]


def test_short_error_free_run_counts_as_missed_floor():
    is_positive = np.concatenate([np.ones(20, bool), np.arange(980) % 2 == 1])
    score = select_threshold(0.9, is_positive, -np.arange(1000.0)).score
    assert score < 0.0005
    assert "needs 44 independent predictions" in describe_missed_validation(make_metric(0.9), score)
    assert describe_missed_validation(make_metric(0.9), 0.2) is None


def test_majority_score_is_zero_when_it_misses_floor():
    y_true = np.eye(2, dtype=bool)[[0, 1, 1]]
    assert compute_majority_score(make_metric(0.9), y_true, y_true) == 0


@pytest.mark.parametrize("floor", [0.8, 0.99])
def test_required_row_count_matches_binomial_test(floor):
    count = count_required_rows(floor)
    enough, too_few = (binomtest(size, size, floor, alternative="greater").pvalue for size in (count, count - 1))
    assert enough <= BOUND_ERROR_RATE < too_few


def test_validation_shortage_counts_independent_rows():
    y_true = np.eye(2, dtype=bool)[[0, 1] * 500]
    assert describe_validation_shortage(make_metric(0.99), y_true, np.arange(1000)) is None
    warning = describe_validation_shortage(make_metric(0.99), y_true, np.arange(1000) // 10)
    assert "at least 459 independent validation rows of the class, and there are 100" in warning
