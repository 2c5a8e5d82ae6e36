import numpy as np
import pytest
from scipy.stats import binomtest

from autofs.metrics import bootstrap_difference, parse_metric, run_mcnemar_test
from autofs.metrics.parsing import METRIC_NAMES as OVERALL_METRIC_NAMES

pytestmark = pytest.mark.filterwarnings("error")

ONE_HOT = np.eye(2, dtype=bool)
METRIC_NAMES = [*OVERALL_METRIC_NAMES, "f1:b", "b=0.9"]


def make_metric(name, multilabel=False):
    return parse_metric(None, "ab", multilabel, name) if "=" in name else parse_metric(name, "ab", multilabel)


def draw_copies(rng, group_count, accuracy, max_copies):
    """Draw independent rows, 30% of class b, and repeat each up to `max_copies` times."""
    labels = (rng.random(group_count) < 0.3).astype(int)
    predictions = np.where(rng.random(group_count) < accuracy, labels, 1 - labels)
    group_ids = np.repeat(np.arange(group_count), rng.integers(1, max_copies + 1, group_count))
    return ONE_HOT[labels[group_ids]], ONE_HOT[predictions[group_ids]], group_ids


def measure_coverage(name, group_count, accuracy, max_copies, run_count):
    rng = np.random.default_rng(0)
    metric = make_metric(name)
    population_score = metric(*draw_copies(rng, 200_000, accuracy, 1)[:2])
    intervals = [
        metric.compute_interval(*draw_copies(rng, group_count, accuracy, max_copies)) for _ in range(run_count)
    ]
    return np.mean([low <= population_score <= high for low, high in intervals])


@pytest.mark.parametrize("name", ["accuracy", "macro-f1", "balanced-accuracy", "mcc", "f1:b", "b=0.9"])
@pytest.mark.parametrize(("group_count", "accuracy", "max_copies"), [(8, 0.5, 20), (15, 0.95, 1), (60, 0.85, 10)])
def test_interval_covers_population_score(name, group_count, accuracy, max_copies):
    # 0.9 is 2.8 standard errors of this simulation below the nominal 0.95.
    assert measure_coverage(name, group_count, accuracy, max_copies, run_count=150) >= 0.9


def test_accuracy_interval_counts_copies_once():
    correct = np.repeat([True, True, True, True, False, False], 10)
    y_true = ONE_HOT[np.ones(60, int)]
    y_pred = ONE_HOT[correct.astype(int)]
    interval = make_metric("accuracy").compute_interval(y_true, y_pred, np.repeat(np.arange(6), 10))
    assert interval == pytest.approx(tuple(binomtest(4, 6).proportion_ci(method="wilson")))


@pytest.mark.parametrize("name", METRIC_NAMES)
def test_interval_stays_narrow_when_groups_are_uncorrelated(name):
    y_true, y_pred, _ = draw_copies(np.random.default_rng(0), 2000, 0.8, 1)
    metric = make_metric(name)
    grouped_width = np.ptp(metric.compute_interval(y_true, y_pred, np.arange(2000) // 10))
    assert grouped_width < 1.4 * np.ptp(metric.compute_interval(y_true, y_pred))


@pytest.mark.parametrize("name", METRIC_NAMES)
@pytest.mark.parametrize("multilabel", [False, True])
def test_interval_never_has_zero_width(name, multilabel):
    metric = make_metric(name, multilabel)
    for labels in map(np.array, ([0], [1], [0] * 13, [1] * 13, [0] * 12 + [1], [0, 1] * 20)):
        for predictions in np.unique([labels, 1 - labels, labels * 0, labels * 0 + 1], axis=0):
            y_true = ONE_HOT[labels]
            y_pred = ONE_HOT[predictions]
            for group_ids in (None, labels * 0):
                low, high = metric.compute_interval(y_true, y_pred, group_ids)
                assert low - 1e-12 <= metric(y_true, y_pred) <= high + 1e-12
                assert high - low > 0.01
            difference = bootstrap_difference(metric, y_true, y_pred, y_pred)
            assert difference.high - difference.low > 0.01


def test_mcnemar_counts_copies_once():
    correct_a, correct_b = np.repeat([[1, 0, 1], [0, 1, 1]], [9, 1, 20], axis=1)
    group_ids = np.repeat(np.arange(30), 7)
    assert run_mcnemar_test(correct_a[group_ids], correct_b[group_ids], group_ids) == pytest.approx(
        binomtest(9, 10).pvalue
    )


@pytest.mark.parametrize("name", ["accuracy", "macro-f1"])
def test_difference_of_equal_models_is_seldom_significant(name):
    rng = np.random.default_rng(0)
    outcomes = []
    for _ in range(150):
        y_true, y_pred_a, group_ids = draw_copies(rng, 30, 0.7, 15)
        y_pred_b = y_true ^ (rng.random(30) > 0.7)[group_ids, None]
        difference = bootstrap_difference(make_metric(name), y_true, y_pred_a, y_pred_b, group_ids)
        mcnemar_p = run_mcnemar_test((y_pred_a == y_true)[:, 0], (y_pred_b == y_true)[:, 0], group_ids)
        outcomes.append([not difference.low <= 0 <= difference.high, difference.p < 0.05, mcnemar_p < 0.05])
    assert np.mean(outcomes, axis=0).max() <= 0.1
