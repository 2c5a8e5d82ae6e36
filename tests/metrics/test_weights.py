import numpy as np
import pytest
from sklearn import metrics

from autofs.metrics import compute_majority_score, parse_metric, run_mcnemar_test, summarize_predictions, tune_offsets
from autofs.metrics.assessment import assess_predictions
from autofs.metrics.weights import resample_by_weight

ORACLES = {
    "accuracy": metrics.accuracy_score,
    "balanced-accuracy": metrics.balanced_accuracy_score,
    "macro-f1": lambda *labels, **options: metrics.f1_score(*labels, average="macro", **options),
    "mcc": metrics.matthews_corrcoef,
    "f1:2": lambda *labels, **options: metrics.f1_score(*labels, average=None, **options)[2],
}
INDICATORS = np.eye(3, dtype=bool)


def make_predictions(row_count, seed=0):
    """Rows of higher weight have more errors."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=row_count)
    weights = rng.gamma(1, size=row_count)
    predicted = np.where(rng.random(row_count) < 0.15 * weights, rng.integers(3, size=row_count), labels)
    return labels, predicted, 1000 * weights


@pytest.mark.parametrize("name", ORACLES)
def test_weighted_metric_matches_scikit_learn(name):
    labels, predicted, weights = make_predictions(200)
    metric = parse_metric(name, "012", False)
    arguments = INDICATORS[labels], INDICATORS[predicted]
    expected = ORACLES[name](labels, predicted, sample_weight=weights)
    assert metric(*arguments, weights) == pytest.approx(expected)
    low, high = metric.compute_interval(*arguments, np.arange(200) // 2, weights=weights)
    assert low < expected < high
    unweighted_interval = metric.compute_interval(*arguments)
    assert metric.compute_interval(*arguments, weights=np.full(200, 7.0)) == pytest.approx(
        unweighted_interval, abs=0.01
    )


def test_weighted_accuracy_interval_covers_population_score():
    labels, predicted, weights = make_predictions(30_000)
    metric = parse_metric("accuracy", "012", False)
    expected = np.average(labels == predicted, weights=weights)
    intervals = [
        metric.compute_interval(INDICATORS[labels[rows]], INDICATORS[predicted[rows]], weights=weights[rows])
        for rows in np.arange(30_000).reshape(200, -1)
    ]
    assert np.mean([low <= expected <= high for low, high in intervals]) >= 0.92


def test_summary_weights_scores_and_counts_rows():
    labels, predicted, weights = make_predictions(200)
    summary = summarize_predictions(INDICATORS[labels], INDICATORS[predicted], "012", False, weights=weights)
    expected_recall = metrics.recall_score(labels, predicted, average=None, sample_weight=weights)
    assert [scores["recall"] for scores in summary["per_class"].values()] == pytest.approx(expected_recall)
    assert [scores["rows"] for scores in summary["per_class"].values()] == np.bincount(labels).tolist()


def test_assessment_counts_effective_rows():
    y_true = INDICATORS[np.arange(90) % 3]
    weights = np.where(np.arange(90) < 6, 1000.0, 1.0)
    assert (
        "too_few_rows" in assess_predictions(parse_metric(None, "012", False), y_true, y_true, weights=weights).problems
    )


def test_majority_class_follows_weights():
    y_true = INDICATORS[[0, 0, 1]]
    weights = np.array([1.0, 1.0, 8.0])
    assert compute_majority_score(parse_metric(None, "012", False), y_true, y_true, weights, weights) == 0.8


def test_mcnemar_test_is_independent_of_weight_scale():
    is_correct = np.arange(20) < 12
    expected = run_mcnemar_test(is_correct, ~is_correct)
    assert run_mcnemar_test(is_correct, ~is_correct, weights=np.full(20, 0.01)) == pytest.approx(expected)


def test_resampling_repeats_rows_in_proportion_to_weights():
    assert resample_by_weight(np.array([6, 2, 0.001, 4, 0.001, 0.001])).tolist() == [0, 0, 0, 1, 3, 3]


def test_threshold_follows_rows_of_high_weight():
    margins = np.tile(np.linspace(-3, 3, 200), 2)
    is_heavy = np.arange(400) < 200
    y_true = np.eye(2, dtype=bool)[(margins > np.where(is_heavy, 1, -1)).astype(int)]
    scores = np.column_stack([np.zeros(400), margins])
    offsets = tune_offsets(parse_metric("macro-f1", "ab", False), y_true, scores, weights=np.where(is_heavy, 9.0, 1.0))
    assert offsets[1] == pytest.approx(-1, abs=0.1)
