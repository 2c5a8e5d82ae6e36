"""What a search needs to know of its metric in advance: that it can score the rows, and how long that takes."""

from collections.abc import Callable

from autofs.metrics.jackknife import JackknifeMetric, compute_t_quantile
from autofs.metrics.reports import predict_majority
from autofs.metrics.weights import take_weights
from autofs.workflows.optimize.plan import SearchPlan

# A large front's test scores take about as long as this many intervals.
_INTERVALS_PER_FRONT = 60
_MAX_SCORING_FRACTION = 0.3


def check_metric_is_defined(plan: SearchPlan) -> None:
    """Raise InputError now, and not after the search, if a scorer cannot score the validation or the test rows."""
    metric = plan.metric
    _, validation_indices = plan.folds[0]
    y_validation = plan.train.encode_targets(metric.classes)[validation_indices]
    metric.check_rows(y_validation, take_weights(plan.train.weights, validation_indices), "first fold")
    if plan.test:
        metric.check_rows(plan.test.encode_targets(metric.classes), plan.test.weights, "test rows")


def estimate_jackknife_seconds(plan: SearchPlan, budget_seconds: float | None, clock: Callable[[], float]) -> float:
    """Return the time to reserve for the front's test intervals, by timing one. It is 0 for other metrics."""
    if not (budget_seconds and plan.test and isinstance(plan.metric, JackknifeMetric)):
        return 0.0
    y_test = plan.test.encode_targets(plan.metric.classes)
    y_pred = predict_majority(plan.metric, y_test, len(y_test))
    compute_t_quantile(1)  # Its first call imports a module, which must not be timed.
    start_time = clock()
    plan.metric.compute_interval(y_test, y_pred, weights=plan.test.weights)
    return min(_INTERVALS_PER_FRONT * (clock() - start_time), _MAX_SCORING_FRACTION * budget_seconds)
