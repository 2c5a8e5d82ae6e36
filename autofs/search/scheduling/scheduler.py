"""Choose the next job: a refit, the baseline or a trial."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from autofs.evaluation.trial_runner import TrialTask
from autofs.methods.sizes import ANCHOR_SIZES
from autofs.records.recipe import BASELINE_RECIPE
from autofs.records.trial import BASELINE_NUMBER, Candidate, Trial
from autofs.search.scheduling.cost_model import CostModel
from autofs.search.scheduling.refits import RefitTask, estimate_total_seconds, plan_refits
from autofs.search.scheduling.trials import Decision, TrialScheduler
from autofs.search.state import SearchState
from autofs.utils.clock import Deadline
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

Task = TrialTask | RefitTask

_TRIALS_BEFORE_BASELINE = 2
_FIRST_REFIT_CANDIDATE_COUNT = 4


class JobScheduler:
    """Divides the time before `deadline` between trials and the refits that turn their candidates into models.

    `choose_job` is a pure function of the recorded state, the running tasks and the time. Only `advance_time`,
    `request_stop` and the `record_` methods change that state. `now` is in seconds elapsed on `deadline`.
    """

    def __init__(
        self,
        state: SearchState,
        trial_scheduler: TrialScheduler,
        cost_model: CostModel,
        worker_count: int,
        deadline: Deadline,
        policy: TimePolicy = DEFAULT_TIME_POLICY,
    ) -> None:
        self.state = state
        self.trial_scheduler = trial_scheduler
        self.deadline = deadline
        self.policy = policy
        self._cost_model = cost_model
        self._worker_count = worker_count
        self._start_time = deadline.elapsed_seconds
        self._checkpoint_time = self._start_time + min(
            policy.first_checkpoint_fraction * (deadline.seconds - self._start_time),
            policy.max_first_checkpoint_seconds,
        )
        self._is_checkpointing = False
        self._is_baseline_started = state.history.baseline_trial is not None
        self._is_stop_requested = False
        # By path key, the size up to which the selection path on all rows is cached.
        self._cached_path_sizes: dict[str, int] = {}

    @property
    def is_searching(self) -> bool:
        """Whether further trials may start. A stop request takes effect once a trial has finished."""
        is_stopped = self._is_stop_requested and bool(self.state.trials)
        return not (is_stopped or self.trial_scheduler.is_finished)

    def choose_job(self, running_tasks: Sequence[Task], now: float) -> Decision:
        """Return the task for an idle worker: a refit if one is due, else the baseline, else a trial."""
        running_trials = [task for task in running_tasks if isinstance(task, TrialTask)]
        running_refits = [task for task in running_tasks if isinstance(task, RefitTask)]
        remaining_seconds = self.deadline.seconds - now
        refits = self._plan_refits(self._get_pending_candidates(running_tasks), running_tasks, remaining_seconds)
        refit_seconds = estimate_total_seconds(refits, self._worker_count, self.policy)
        spare_seconds = remaining_seconds - (refit_seconds + self.policy.refit_margin_seconds)

        is_urgent = spare_seconds < self.policy.refit_urgency_seconds
        needs_first_model = not (self.state.points or running_refits)
        are_trials_over = not (self.is_searching or running_trials)
        if is_urgent or are_trials_over:
            due_refits = refits
        elif self._is_checkpointing or needs_first_model:
            due_refits = self._plan_refits(
                self._get_checkpoint_candidates(running_tasks), running_tasks, remaining_seconds
            )
        else:
            due_refits = []
        busy_path_keys = {refit.recipe.path_key for refit in running_refits if refit.path_seconds}
        for refit in due_refits:
            if refit.recipe.path_key not in busy_path_keys:
                return Decision(_shorten_refit(refit) if needs_first_model and not is_urgent else refit)

        started_trial_count = len(self.state.trials) + len(running_trials)
        is_baseline_due = started_trial_count >= _TRIALS_BEFORE_BASELINE or not self.is_searching
        if is_baseline_due and not self._is_baseline_started:
            return Decision(TrialTask(BASELINE_NUMBER, BASELINE_RECIPE, policy=self.policy))
        if self.is_searching:
            return self.trial_scheduler.choose_trial(running_trials, spare_seconds)
        return Decision()

    def advance_time(self, running_tasks: Sequence[Task], now: float) -> None:
        """Discard the candidates that can no longer be refitted in time, and start or end a checkpoint."""
        # Discarding a candidate restores those that it dominated, which may be late too.
        while late_candidates := self._find_late_candidates(running_tasks, now):
            self.state.discard_candidates(late_candidates)
        if now > self._checkpoint_time:
            self._is_checkpointing = True
            self._checkpoint_time = self._start_time + self.policy.checkpoint_growth * (now - self._start_time)
        if not self._get_checkpoint_candidates(running_tasks):
            self._is_checkpointing = False

    def request_stop(self) -> None:
        self._is_stop_requested = True

    def record_decision(self, decision: Decision) -> None:
        """Record that `decision`, which `choose_job` returned, is being carried out."""
        if not isinstance(decision.task, TrialTask):
            if decision.is_exhausted:
                self.trial_scheduler.record_exhaustion()
        elif decision.task.number == BASELINE_NUMBER:
            self._is_baseline_started = True
        else:
            self.trial_scheduler.record_start(decision.task, decision.is_quick)

    def record_trial(self, trial: Trial) -> None:
        self._cost_model.update(trial)
        self.state.add_trial(trial)
        # A refit may take longer than estimated, so a large gain is not left until the deadline.
        if self.deadline.seconds < inf and self.state.latest_gain > self.policy.checkpoint_gain:
            self._is_checkpointing = True

    def record_refit(self, task: RefitTask, fitted_count: int, seconds: float) -> None:
        """Record that the first `fitted_count` candidates of `task` took `seconds`."""
        fitted_candidates = task.candidates[:fitted_count]
        # A worker's first refit also loads code, and a path's time would hide the overhead.
        if self._cached_path_sizes.get(task.recipe.path_key, -1) >= task.path_size:
            self._cost_model.update_refit(self.state.get_trial(fitted_candidates[0]), fitted_candidates, seconds)
        path_key = task.recipe.path_key
        self._cached_path_sizes[path_key] = max(task.path_size, self._cached_path_sizes.get(path_key, 0))

    def _get_pending_candidates(self, running_tasks: Sequence[Task]) -> list[Candidate]:
        """Return the candidates whose refit has not started."""
        running_ids = {
            candidate.id for task in running_tasks if isinstance(task, RefitTask) for candidate in task.candidates
        }
        return [candidate for candidate in self.state.get_unfitted_candidates() if candidate.id not in running_ids]

    def _get_checkpoint_candidates(self, running_tasks: Sequence[Task]) -> list[Candidate]:
        """Return the pending anchor sizes and each trial's largest. Most others are replaced before the end."""
        return [
            candidate
            for candidate in self._get_pending_candidates(running_tasks)
            if candidate.size in ANCHOR_SIZES or candidate is self.state.get_trial(candidate).candidates[-1]
        ]

    def _find_late_candidates(self, running_tasks: Sequence[Task], now: float) -> list[Candidate]:
        if not self.state.points:  # Any model is better than none.
            return []
        max_seconds = self.policy.late_refit_factor * (self.deadline.seconds - now)
        return [
            candidate
            for candidate in self._get_pending_candidates(running_tasks)
            if self._cost_model.estimate_refit_seconds(self.state.get_trial(candidate), [candidate]) > max_seconds
        ]

    def _plan_refits(
        self, candidates: Sequence[Candidate], running_tasks: Sequence[Task], remaining_seconds: float
    ) -> list[RefitTask]:
        running_path_sizes = {
            task.recipe.path_key: task.path_size
            for task in running_tasks
            if isinstance(task, RefitTask) and task.path_seconds
        }
        return plan_refits(
            candidates=candidates,
            state=self.state,
            cost_model=self._cost_model,
            cached_path_sizes=self._cached_path_sizes | running_path_sizes,
            seconds=remaining_seconds - self.policy.refit_margin_seconds,
            policy=self.policy,
        )


def _shorten_refit(refit: RefitTask) -> RefitTask:
    """A job returns its models together, so a short one gives the first model sooner."""
    return replace(refit, candidates=refit.candidates[:_FIRST_REFIT_CANDIDATE_COUNT])
