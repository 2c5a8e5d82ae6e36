"""Assemble a search from its plan. Importing this module imports Optuna, which is slow."""

from collections.abc import Callable
from dataclasses import replace
from math import inf
from pathlib import Path

from autofs.search.executors.jobs import VocabularyStats
from autofs.search.executors.local import Executor
from autofs.search.loop import Search
from autofs.search.sampler import RecipeSampler
from autofs.search.scheduling.scheduler import JobScheduler
from autofs.search.scheduling.teachers import TeacherQueue
from autofs.search.scheduling.trials import DeadlineScheduler, FixedTrialScheduler, TrialScheduler
from autofs.search.state import SearchState
from autofs.utils.clock import Deadline
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy
from autofs.workflows.optimize.plan import SearchPlan


def build_sampler(plan: SearchPlan, stats: VocabularyStats, count: str, max_size: int | None) -> RecipeSampler:
    """Return a sampler of the plan's space, limited to the vocabulary's size and to `max_size` in units of `count`."""
    space = plan.space.with_size_limits(stats.term_count, count, max_size, stats.kept_term_count)
    return RecipeSampler(space, count, plan.seed, class_count=len(plan.metric.classes))


def build_search(
    plan: SearchPlan,
    state: SearchState,
    sampler: RecipeSampler,
    executor: Executor,
    dataset_directory: Path,
    *,
    max_trials: int | None,
    deadline: Deadline,
    total_seconds: float = inf,
    policy: TimePolicy = DEFAULT_TIME_POLICY,
    should_stop: Callable[[], bool] = lambda: False,
) -> Search:
    """Return a search that continues from `state` until `deadline`.

    `dataset_directory` holds the output of `jobs.prepare_dataset`. Without `max_trials`, trials are scheduled
    by time, in proportion to the run's budget of `total_seconds`.
    """
    cost_model = plan.build_cost_model()
    for trial in filter(None, [state.history.baseline_trial, *state.trials.values()]):
        cost_model.update(trial)
    trial_scheduler: TrialScheduler
    if max_trials:
        trial_scheduler = FixedTrialScheduler(state, sampler, max_trials)
    else:
        trial_scheduler = DeadlineScheduler(state, sampler, cost_model, total_seconds, len(plan.train), policy)
    source = executor.broadcast_dataset(dataset_directory)
    scheduler = JobScheduler(state, trial_scheduler, cost_model, executor.size, deadline, policy)
    teachers = None
    if plan.distil and not plan.extra.is_empty:
        teachers = TeacherQueue(replace(plan.metric, allow_empty=plan.train.has_negative_rows), len(plan.folds))
    return Search(executor, source, scheduler, should_stop, teachers)
