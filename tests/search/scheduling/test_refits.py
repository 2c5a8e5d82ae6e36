from math import inf

import pytest

from autofs.records.recipe import BASELINE_RECIPE, Recipe
from autofs.records.trial import BASELINE_NUMBER, Candidate, FirstFoldResult, Trial
from autofs.search.scheduling.cost_model import CostModel
from autofs.search.scheduling.refits import estimate_total_seconds, plan_refits
from autofs.search.state import SearchState


def plan_trial_refits(number, recipe, terms_by_size, selecting_seconds, seconds):
    candidates = [Candidate(number, size, terms, terms, terms / 1e5, [0]) for size, terms in terms_by_size.items()]
    trial = Trial(
        number=number,
        recipe=recipe,
        state="complete",
        candidates=candidates,
        first_fold=[FirstFoldResult(item.terms, item.dimensions, item.score) for item in candidates],
        selection_seconds=selecting_seconds,
        fitting_seconds={str(size): 0.1 for size in terms_by_size},
    )
    state = SearchState("terms")
    state.add_trial(trial)
    cost_model = CostModel(cell_count=1000, fold_count=1, refit_row_ratio=1.25)
    cost_model.update(trial)
    return plan_refits(state.get_unfitted_candidates(), state, cost_model, cached_path_sizes={}, seconds=seconds)


@pytest.mark.parametrize(("seconds", "path_size"), [(inf, 200), (25, 50), (15, 0)])
def test_plan_refits_covers_every_candidate_and_extends_the_path_as_time_allows(seconds, path_size):
    recipe = Recipe.from_choices(selector="stepwise", k=200)
    (task,) = plan_trial_refits(0, recipe, {2: 2, 50: 50, 200: 200}, selecting_seconds=20, seconds=seconds)
    assert (task.path_size, len(task.candidates)) == (path_size, 3)
    assert estimate_total_seconds([task], worker_count=2) < seconds


def test_plan_refits_does_not_extrapolate_the_baseline_path_beyond_the_vocabulary():
    terms_by_size = {BASELINE_RECIPE["k"]: 20_000}
    (task,) = plan_trial_refits(BASELINE_NUMBER, BASELINE_RECIPE, terms_by_size, selecting_seconds=0.1, seconds=inf)
    assert task.path_seconds == pytest.approx(0.125)


def test_cost_model_learns_the_overhead_of_a_refit():
    candidates = [Candidate(0, size, size, size, 0.5, [0.5]) for size in (10, 20)]
    trial = Trial(0, BASELINE_RECIPE, "complete", candidates, fitting_seconds={"10": 0.1, "20": 0.1})
    cost_model = CostModel(cell_count=1000, fold_count=1, refit_row_ratio=1)
    for _ in range(10):
        cost_model.update_refit(trial, candidates, seconds=0.4)
    assert cost_model.estimate_refit_seconds(trial, candidates[:1]) == pytest.approx(0.2, abs=0.001)
