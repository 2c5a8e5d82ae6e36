from math import inf

from autofs.records.trial import FirstFoldResult, Trial
from autofs.search.sampler import RecipeSampler
from autofs.search.scheduling.cost_model import CostModel
from autofs.search.scheduling.trials import Decision, FixedTrialScheduler
from autofs.search.space.loading import load_space
from autofs.search.state import SearchState


def build_sampler():
    return RecipeSampler(load_space("default").with_size_limits(50_000, "terms", None), "terms", 0)


def finish_trial(state, task):
    result = FirstFoldResult(terms=10, dimensions=10, score=task.number % 7 / 7)
    state.add_trial(Trial(task.number, task.recipe, "pruned", first_fold=[result]))


def test_fixed_scheduler_proposes_distinct_recipes_no_costlier_than_the_starting_ones():
    sampler = build_sampler()
    state = SearchState("terms")
    scheduler = FixedTrialScheduler(state, sampler, max_trials=60)
    while task := scheduler.choose_trial([], inf).task:
        scheduler.record_start(task, is_quick=False)
        finish_trial(state, task)
    recipes = [trial.recipe for trial in state.trials.values()]
    estimate_cost = CostModel(0, 1, 1).estimate_trial_seconds
    assert len({recipe.key for recipe in recipes}) == 60
    assert max(map(estimate_cost, recipes)) == max(map(estimate_cost, sampler.starting_recipes))


def test_fixed_scheduler_waits_for_the_trial_beyond_its_lag():
    state = SearchState("terms")
    scheduler = FixedTrialScheduler(state, build_sampler(), max_trials=60)
    tasks = []
    while task := scheduler.choose_trial(tasks, inf).task:
        scheduler.record_start(task, is_quick=False)
        tasks.append(task)
    assert len(tasks) == 7
    finish_trial(state, tasks[1])
    assert scheduler.choose_trial([], inf) == Decision()
    finish_trial(state, tasks[0])
    assert scheduler.choose_trial([], inf).task.number == 7
