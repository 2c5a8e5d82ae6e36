"""Metrics, decision thresholds, calibration, intervals and significance tests.

Throughout, `y_true` and `y_pred` are boolean indicator matrices of rows by classes, and `scores` holds decision
values in the same shape. An empty row of `y_true` has a label that is absent from the training set, and counts
as an error, unless `Metric.allow_empty` makes it a negative example. Where `Metric.needs_probabilities`,
`y_pred` holds probabilities instead.
"""

from autofs.metrics.calibration import fit_calibration
from autofs.metrics.intervals import compute_wilson_interval
from autofs.metrics.metric import Metric
from autofs.metrics.offsets import tune_offsets
from autofs.metrics.parsing import parse_metric
from autofs.metrics.reports import compute_coverage_curve, compute_majority_score, summarize_predictions
from autofs.metrics.significance import (
    Difference,
    adjust_holm,
    bootstrap_difference,
    compute_critical_difference,
    compute_mean_ranks,
    run_corrected_t_test,
    run_friedman_test,
    run_mcnemar_test,
    run_wilcoxon_test,
)
from autofs.runtime.decision import scores_to_indicators

__all__ = [
    "Difference",
    "Metric",
    "adjust_holm",
    "bootstrap_difference",
    "compute_coverage_curve",
    "compute_critical_difference",
    "compute_majority_score",
    "compute_mean_ranks",
    "compute_wilson_interval",
    "fit_calibration",
    "parse_metric",
    "run_corrected_t_test",
    "run_friedman_test",
    "run_mcnemar_test",
    "run_wilcoxon_test",
    "scores_to_indicators",
    "summarize_predictions",
    "tune_offsets",
]
