import numpy as np
import pytest
from scipy import stats

from autofs.metrics import (
    adjust_holm,
    bootstrap_difference,
    compute_critical_difference,
    compute_mean_ranks,
    compute_wilson_interval,
    parse_metric,
    run_corrected_t_test,
    run_friedman_test,
    run_mcnemar_test,
    run_wilcoxon_test,
)

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(("successes", "trials"), [(0, 1), (1, 1), (0, 30), (17, 30), (9990, 10_000)])
def test_wilson_matches_scipy(successes, trials):
    expected = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    assert compute_wilson_interval(successes, trials) == pytest.approx(tuple(expected))


def test_mcnemar_uses_only_discordant_pairs():
    correct_a, correct_b = np.repeat([[1, 0, 1, 0], [0, 1, 1, 0]], [9, 1, 70, 20], axis=1)
    assert (
        run_mcnemar_test(correct_a, correct_b) == run_mcnemar_test(correct_b, correct_a) == pytest.approx(2 * 11 / 1024)
    )


@pytest.mark.parametrize("name", ["accuracy", "macro-f1", "micro-f1", "f1:a"])
def test_bootstrap_difference_is_paired(name):
    rng = np.random.default_rng(0)
    y_true = np.eye(3, dtype=bool)[rng.integers(0, 3, 400)]
    noise = rng.random((400, 1))
    y_pred_a, y_pred_b = (np.where(noise < accuracy, y_true, np.roll(y_true, 1, axis=1)) for accuracy in (0.75, 0.7))
    metric = parse_metric(name, "abc", False)
    resampled = [
        metric(y_true[rows], y_pred_a[rows]) - metric(y_true[rows], y_pred_b[rows])
        for rows in rng.integers(0, 400, (1000, 400))
    ]
    result = bootstrap_difference(metric, y_true, y_pred_a, y_pred_b)
    assert result.difference == metric(y_true, y_pred_a) - metric(y_true, y_pred_b)
    assert (result.low, result.high) == pytest.approx(np.percentile(resampled, [2.5, 97.5]), abs=0.006)
    assert result.p < 0.01
    null_result = bootstrap_difference(metric, y_true, y_pred_a, y_pred_a)
    assert (null_result.difference, null_result.p) == (0, 1)
    assert -0.03 < null_result.low < 0 < null_result.high < 0.03


def test_corrected_t_test_inflates_variance():
    differences = [0.02, 0.01, 0.03, -0.005, 0.015]
    plain = stats.ttest_1samp(differences, 0)
    assert run_corrected_t_test(differences, 0, 80) == pytest.approx(plain.pvalue)
    # (1/5 + 1/4) / (1/5) is 1.5 squared.
    assert run_corrected_t_test(differences, 20, 80) == pytest.approx(2 * stats.t.sf(plain.statistic / 1.5, 4))
    assert run_corrected_t_test([0.5, 0.5], 20, 80) == 0


def test_wilcoxon_needs_six_corpora():
    assert run_wilcoxon_test([1, 2, 3, 4, 5]) == pytest.approx(2 / 32)
    assert run_wilcoxon_test([1, 2, 3, 4, 5, 6]) == pytest.approx(2 / 64)


@pytest.mark.parametrize("method_count", [3, 4])
def test_friedman_matches_formula(method_count):
    table = np.random.default_rng(0).random((9, method_count)) + np.linspace(0, 0.7, method_count)
    ranks = np.array(compute_mean_ranks(table))
    statistic = (
        12 * 9 / (method_count * (method_count + 1)) * ((ranks**2).sum() - method_count * (method_count + 1) ** 2 / 4)
    )
    assert run_friedman_test(table) == pytest.approx(stats.chi2.sf(statistic, method_count - 1))
    assert compute_mean_ranks([[0.9, 0.5, 0.5]]) == [1, 2.5, 2.5]


def test_critical_difference_matches_published_quantiles():
    assert compute_critical_difference(2, 1) == pytest.approx(1.960, abs=1e-3)
    assert compute_critical_difference(4, 14) == pytest.approx(2.569 * np.sqrt(20 / 84), abs=1e-3)


def test_holm_preserves_input_order():
    assert adjust_holm([0.04, 0.01, 0.03, 0.6, 0.7]) == pytest.approx([0.12, 0.05, 0.12, 1, 1])
    assert adjust_holm([]) == []


def test_p_values_are_one_without_evidence():
    assert compute_wilson_interval(0, 0) == (0, 1)
    assert run_mcnemar_test([True], [True]) == run_mcnemar_test([], []) == 1
    assert run_corrected_t_test([0, 0.1 + 0.2 - 0.3], 1, 4) == run_corrected_t_test([0.1], 1, 4) == 1
    assert run_wilcoxon_test([0, 0]) == run_wilcoxon_test([]) == run_wilcoxon_test([0.3]) == 1
    assert run_friedman_test(np.ones((4, 3))) == run_friedman_test([[0.5], [0.7]]) == run_friedman_test([]) == 1
