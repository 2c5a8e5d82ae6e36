"""Errors for a search whose budget ended before it had a useful model."""

from autofs.errors import InputError
from autofs.metrics import compute_majority_score
from autofs.search.state import SearchState
from autofs.utils.formatting import format_count
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.plan import SearchPlan

_STARTUP_SECONDS = 10
# Counting takes about a second for three million characters, and a first front as long again.
_SECONDS_PER_CHARACTER = 1e-6
_SECONDS_PER_ROW_AND_CLASS = 2e-5
# Margins over the majority-class score.
_USELESS_MARGIN = 0.01
_LEARNABLE_MARGIN = 0.1


def make_no_model_error(state: SearchState, plan: SearchPlan, config: SearchConfig) -> InputError:
    errors = state.get_trial_errors()
    if errors and len(errors) == len(state.trials):
        return InputError(f"Every trial failed. The first one's error: {errors[0]}. Check the search space's settings.")
    return InputError(
        f"--time {config.seconds or 0:g} ended before any model was ready. "
        f"This corpus needs about --time {estimate_required_seconds(plan, config):.0f}."
    )


def check_front_is_useful(state: SearchState, plan: SearchPlan, config: SearchConfig, start_count: int) -> None:
    """Raise InputError if the best model is at the majority-class score because the budget ended too early.

    `start_count` is the number of starting recipes. Unlearnable labels are no error: their front is the result.
    """
    targets = plan.train.encode_targets(plan.metric.classes)
    majority_score = compute_majority_score(plan.metric, targets, targets, plan.train.weights, plan.train.weights)
    best_score = state.get_fitted_front()[-1].score
    if best_score > majority_score + _USELESS_MARGIN or config.max_features:
        return
    finished_count = sum(trial.state != "failed" for trial in state.trials.values())
    candidates = [*state.front, *state.baseline_candidates]
    is_learnable = any(candidate.score > majority_score + _LEARNABLE_MARGIN for candidate in candidates)
    is_baseline_late = bool(config.seconds) and not state.baseline_candidates
    has_untried_starts = finished_count < start_count
    if not (has_untried_starts and (is_learnable or is_baseline_late)):
        return
    if config.trials and len(state.trials) >= config.trials:
        if not is_learnable or best_score > _USELESS_MARGIN:
            return
        budget = f"--trials {config.trials}"
        required_budget = f"--trials {max(start_count, 2 * config.trials)}"
    else:
        budget = f"--time {config.seconds or 0:g}"
        required_budget = f"--time {estimate_required_seconds(plan, config):.0f}"
    raise InputError(
        f"{budget} ended after {format_count(finished_count, 'trial')}, before any model beat the majority class "
        f"({plan.metric.name} {best_score:.3f} against {majority_score:.3f}). "
        f"With {len(plan.metric.classes):,} classes and {len(plan.train):,} training rows, "
        f"this corpus needs about {required_budget}."
    )


def estimate_required_seconds(plan: SearchPlan, config: SearchConfig) -> float:
    """Estimate the `--time` that gives a useful model. It is at least twice the value that failed."""
    counting_seconds = _SECONDS_PER_CHARACTER * sum(map(len, plan.train.texts))
    fitting_seconds = _SECONDS_PER_ROW_AND_CLASS * len(plan.train) * len(plan.metric.classes)
    return max(_STARTUP_SECONDS + counting_seconds + fitting_seconds, 2 * (config.seconds or 0))
