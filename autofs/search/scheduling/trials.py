"""Choose the next trial, under a budget of trials or of time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Protocol

from autofs.evaluation.trial_runner import TrialTask
from autofs.records.recipe import Recipe
from autofs.search.sampler import DEFAULT_MUTATION_PROBABILITY, Proposal, RecipeSampler
from autofs.search.scheduling.cost_model import CostModel
from autofs.search.scheduling.refits import RefitTask
from autofs.search.state import SearchState
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

# Trial n is proposed from the trials before n - lag. The lag grows with n, so long runs can use many workers.
_MIN_LAG = 6
_MAX_LAG = 256
_TRIALS_PER_LAG_STEP = 4
# In the units of a CostModel without measurements: about two `stepwise` trials of 200 terms.
_ALWAYS_ACCEPTED_COST = 4.0
# Quick trials explore the space; slow ones almost always mutate a recipe on the front.
_SLOW_TRIAL_MUTATION_PROBABILITY = 0.97
_MAX_FAILED_PROPOSALS = 3
_RETRY_SEED_STRIDE = 1000


@dataclass(frozen=True)
class Decision:
    """What an idle worker does next. It waits if `task` is None."""

    task: TrialTask | RefitTask | None = None
    is_quick: bool = False
    """Whether the trial counts towards `TimePolicy.exploration_fraction`."""
    is_exhausted: bool = False
    """Whether there is no task because no new recipe fits the budget."""


class TrialScheduler(Protocol):
    @property
    def is_finished(self) -> bool:
        """Whether, in the current state, no further trial will start."""

    def choose_trial(self, running_trials: Sequence[TrialTask], seconds: float) -> Decision:
        """Choose a trial that should take at most `seconds`, including its refit. This changes no state."""

    def record_start(self, task: TrialTask, is_quick: bool) -> None:
        """Record that the chosen trial is starting."""

    def record_exhaustion(self) -> None:
        """Record a decision that had `is_exhausted` set."""


class FixedTrialScheduler:
    """Runs `max_trials` trials. It reads no clock, so the trials are the same for any number of workers."""

    def __init__(self, state: SearchState, sampler: RecipeSampler, max_trials: int) -> None:
        self.is_finished = False
        self._state = state
        self._sampler = sampler
        self._max_trials = max_trials
        self._next_number = 0
        self._tried_keys: set[str] = set()
        self._lagged_state = SearchState(state.count)
        # This model is never updated, so its estimates depend on the methods' declared costs alone.
        self._estimate_cost = CostModel(cell_count=0, fold_count=1, refit_row_ratio=1).estimate_trial_seconds
        # A trial far slower than the starting recipes would leave every other worker waiting for it.
        self._max_cost = max(_ALWAYS_ACCEPTED_COST, *map(self._estimate_cost, sampler.starting_recipes))
        self._skip_finished_trials()

    def choose_trial(self, running_trials: Sequence[TrialTask], seconds: float) -> Decision:
        number = self._next_number
        if number >= self._max_trials:
            return Decision(is_exhausted=True)
        lagged_state = self._get_lagged_state(number)
        if lagged_state is None:
            return Decision()
        proposal = self._choose_recipe(number, lagged_state)
        if proposal is None:
            return Decision(is_exhausted=True)
        return Decision(TrialTask(number, proposal.recipe, lagged_state.snapshot_front(), origin=proposal.origin))

    def record_start(self, task: TrialTask, is_quick: bool) -> None:
        self._tried_keys.add(task.recipe.key)
        self._next_number += 1
        self._skip_finished_trials()

    def record_exhaustion(self) -> None:
        self.is_finished = True

    def _skip_finished_trials(self) -> None:
        """Advance past the trials that a resumed run already has."""
        while self._next_number in self._state.trials:
            self._tried_keys.add(self._state.trials[self._next_number].recipe.key)
            self._next_number += 1

    def _get_lagged_state(self, number: int) -> SearchState | None:
        """Return the memoized state after trials 0 to `number` - lag - 1, or None if one of them is running."""
        lag = min(max(_MIN_LAG, number // _TRIALS_PER_LAG_STEP), _MAX_LAG)
        for earlier_number in range(len(self._lagged_state.trials), number - lag):
            if earlier_number not in self._state.trials:
                return None
            self._lagged_state.add_trial(self._state.trials[earlier_number])
        return self._lagged_state

    def _choose_recipe(self, number: int, state: SearchState) -> Proposal | None:
        if number < len(self._sampler.starting_recipes):
            return Proposal(self._sampler.starting_recipes[number], "start")

        def is_new(recipe: Recipe) -> bool:
            return recipe.key not in self._tried_keys

        def is_new_and_affordable(recipe: Recipe) -> bool:
            return is_new(recipe) and self._estimate_cost(recipe) <= self._max_cost

        propose_recipe = partial(self._sampler.propose_recipe, number, state.trials, state.front)
        return propose_recipe(is_new_and_affordable) or propose_recipe(is_new)


class DeadlineScheduler:
    """Proposes each trial from all finished trials, and gives it a budget within the remaining time.

    `total_seconds` is the run's time budget, and `row_count` the number of training rows.
    """

    def __init__(
        self,
        state: SearchState,
        sampler: RecipeSampler,
        cost_model: CostModel,
        total_seconds: float,
        row_count: int,
        policy: TimePolicy = DEFAULT_TIME_POLICY,
    ) -> None:
        self._state = state
        self._sampler = sampler
        self._cost_model = cost_model
        self._policy = policy
        self._quick_trial_seconds = policy.quick_trial_fraction * total_seconds
        self._long_trial_seconds = policy.long_trial_fraction * total_seconds
        self._max_trials_without_improvement = policy.compute_max_trials_without_improvement(total_seconds, row_count)
        self._tried_keys = {trial.recipe.key for trial in state.trials.values()}
        self._next_number = self._find_unused_number(0)
        self._quick_trial_numbers: set[int] = set()
        self._failed_proposal_count = 0
        self._result_count_at_failure = -1

    @property
    def is_finished(self) -> bool:
        """Whether the front has stopped improving, or no new recipe has fitted the time since the last result."""
        has_new_results = self._result_count != self._result_count_at_failure
        is_exhausted = self._failed_proposal_count >= _MAX_FAILED_PROPOSALS and not has_new_results
        return is_exhausted or self._state.trials_without_improvement > self._max_trials_without_improvement

    @property
    def _result_count(self) -> int:
        return len(self._state.trials) + len(self._state.points)

    def choose_trial(self, running_trials: Sequence[TrialTask], seconds: float) -> Decision:
        policy = self._policy
        refit_ratio = policy.refit_reserve_fraction * self._cost_model.refit_row_ratio / self._cost_model.fold_count
        max_seconds = seconds / (1 + refit_ratio)
        # A path that another worker is computing will soon be in the cache.
        busy_path_keys = {task.recipe.path_key for task in running_trials if task.recipe.get_method("selector").cost}

        def is_available(recipe: Recipe) -> bool:
            path_keys = {recipe.path_key, (recipe.seed_recipe or recipe).path_key}
            return recipe.key not in self._tried_keys and busy_path_keys.isdisjoint(path_keys)

        starting_recipes = self._sampler.starting_recipes
        for recipe in filter(is_available, starting_recipes):
            if not self._tried_keys or self._can_afford_start(recipe, max_seconds):
                # No time is reserved for its refit's path, because a starting recipe is worth more than that.
                budget_seconds = max(policy.start_budget_factor * seconds, policy.min_start_seconds)
                task = self._build_task(Proposal(recipe, "start"), budget_seconds)
                return Decision(replace(task, refines=not _is_placeholder(recipe, starting_recipes)))
        return self._propose_trial(lambda recipe: is_available(recipe) and recipe not in starting_recipes, max_seconds)

    def record_start(self, task: TrialTask, is_quick: bool) -> None:
        self._tried_keys.add(task.recipe.key)
        self._next_number = self._find_unused_number(task.number + 1)
        if is_quick:
            self._quick_trial_numbers.add(task.number)
        if task.origin != "start":
            self._failed_proposal_count = 0

    def record_exhaustion(self) -> None:
        self._failed_proposal_count += 1
        self._result_count_at_failure = self._result_count

    def _find_unused_number(self, min_number: int) -> int:
        return next(number for number in count(min_number) if number not in self._state.trials)

    def _can_afford_start(self, recipe: Recipe, max_seconds: float) -> bool:
        """The test is lenient, because a trial that is short of time still validates its smaller sizes."""
        if max_seconds <= self._policy.min_start_seconds:
            return False
        # A selector that does not extend its path yields nothing until it ends.
        if recipe.get_method("selector").extends and not self._cost_model.has_measurements(recipe):
            return True
        return self._cost_model.estimate_shortest_trial_seconds(recipe) <= max_seconds

    def _needs_quick_trial(self) -> bool:
        trials = self._state.trials.values()
        quick_seconds = sum(trial.seconds for trial in trials if trial.number in self._quick_trial_numbers)
        return quick_seconds < self._policy.exploration_fraction * sum(trial.seconds for trial in trials)

    def _propose_trial(self, is_allowed: Callable[[Recipe], bool], max_seconds: float) -> Decision:
        """Ask the sampler for a recipe under successively looser limits on its estimated first-fold time."""
        fold_count = self._cost_model.fold_count
        estimate_seconds = self._cost_model.estimate_trial_seconds
        default_budget = min(max_seconds, self._long_trial_seconds)
        limits = [min(default_budget / fold_count, max_seconds), max_seconds]
        if self._needs_quick_trial():
            limits.insert(0, min(self._quick_trial_seconds, max_seconds))

        def is_acceptable(limit: float, recipe: Recipe) -> bool:
            return is_allowed(recipe) and estimate_seconds(recipe) <= limit

        for limit in limits:
            is_quick = limit <= self._quick_trial_seconds
            proposal = self._sampler.propose_recipe(
                proposal_seed=len(self._tried_keys) + _RETRY_SEED_STRIDE * self._failed_proposal_count,
                trials=self._state.trials,
                front=self._state.front,
                is_acceptable=partial(is_acceptable, limit),
                mutation_probability=DEFAULT_MUTATION_PROBABILITY if is_quick else _SLOW_TRIAL_MUTATION_PROBABILITY,
            )
            if proposal:
                padded_seconds = self._policy.trial_budget_factor * fold_count * estimate_seconds(proposal.recipe)
                budget_seconds = max(default_budget, min(max_seconds, padded_seconds))
                return Decision(self._build_task(proposal, budget_seconds), is_quick=is_quick)
        return Decision(is_exhausted=True)

    def _build_task(self, proposal: Proposal, seconds: float) -> TrialTask:
        return TrialTask(
            number=self._next_number,
            recipe=proposal.recipe,
            front_snapshot=self._state.snapshot_front(),
            seconds=seconds,
            origin=proposal.origin,
            policy=self._policy,
        )


def _is_placeholder(recipe: Recipe, starting_recipes: Sequence[Recipe]) -> bool:
    """Return whether `recipe` is a filter that goes first only to give a front until a costlier selector ends."""
    selector_costs = [start.get_method("selector").cost for start in starting_recipes[:2]]
    return recipe is starting_recipes[0] and selector_costs[0] == 0 < selector_costs[-1]
