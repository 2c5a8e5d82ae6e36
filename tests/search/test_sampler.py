import optuna
import pytest

from autofs.evaluation.trial_runner import FrontSnapshot
from autofs.records.recipe import BASELINE_RECIPE
from autofs.records.trial import Candidate, FirstFoldResult, Trial
from autofs.search import sampler as sampler_module
from autofs.search.sampler import RecipeSampler, compute_contribution
from autofs.search.space.loading import load_space


def load_default_space():
    return load_space("default").with_size_limits(50_000, "terms", None)


def test_sampler_defers_starting_recipes_with_fewer_terms_than_classes_only_if_the_first_has():
    space = load_default_space()
    default_recipes = RecipeSampler(space, "terms", 0).starting_recipes
    assert RecipeSampler(space, "terms", 0, class_count=90).starting_recipes == default_recipes
    recipes = RecipeSampler(space, "terms", 0, class_count=2000).starting_recipes
    assert default_recipes[0]["k"] < 2000 <= recipes[0]["k"]
    assert {recipe.key for recipe in recipes} == {recipe.key for recipe in default_recipes}


def test_sampler_proposes_as_a_study_that_was_given_the_history_by_add_trials(monkeypatch):
    def propose_recipes():
        sampler = RecipeSampler(load_default_space(), "terms", 0)
        trials = {}
        for number in range(14):
            front = [Candidate(0, 1, 1, 1, score=0.5, fold_scores=[0.5])] if trials else []
            recipe, origin = sampler.propose_recipe(number, trials, front, is_acceptable=lambda recipe: True)
            result = FirstFoldResult(recipe["k"], recipe["k"], score=number % 7 / 7)
            trials[number] = Trial(number, recipe, "pruned", first_fold=[result], origin=origin)
        return trials

    def create_standard_study(history, sampler):
        study = optuna.create_study(sampler=sampler, direction="maximize")
        study.add_trials(history)
        return study

    trials = propose_recipes()
    assert [trial.origin for trial in trials.values()] == ["random"] * 8 + ["tpe"] * 6
    monkeypatch.setattr(sampler_module, "_HistoryStorage", list)
    monkeypatch.setattr(sampler_module, "_create_study", create_standard_study)
    assert propose_recipes() == trials


def test_contribution_is_the_mean_of_the_three_best_margins_over_the_front():
    snapshot = FrontSnapshot(sizes=[2, 10, 100], scores=[0.5, 0.7, 0.9], first_fold_scores=[0.5, 0.7, 0.9])
    scores = {1: 0.4, 2: 0.3, 10: 0.73, 50: 0.76, 100: 0.87}
    results = [FirstFoldResult(size, size, score) for size, score in scores.items()]
    trial = Trial(0, BASELINE_RECIPE, "pruned", first_fold=results)
    assert compute_contribution(trial, snapshot) == pytest.approx((0.03 + 0.06 - 0.03) / 3)
    assert compute_contribution(Trial(1, BASELINE_RECIPE, "failed"), snapshot) < -1


def test_sampler_learns_to_avoid_a_choice_that_fails():
    space = load_default_space().with_choices(lead=[0], combine=["max", "round-robin"])
    sampler = RecipeSampler(space, "terms", 0)
    front = [Candidate(0, 1, 1, 1, score=0.5, fold_scores=[0.5])]
    trials = {}
    for number in range(40):
        recipe, _ = sampler.propose_recipe(number, trials, front[:number], lambda _: True, mutation_probability=0)
        results = [FirstFoldResult(5, 5, 0.5)] if recipe["classifier"] == "logistic" else []
        trials[number] = Trial(number, recipe, "pruned" if results else "failed", first_fold=results)
    # One of five classifiers works, so random proposals would succeed 4 times in 20.
    assert sum(trials[number].state == "pruned" for number in range(20, 40)) >= 10
