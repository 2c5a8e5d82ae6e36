import random

import pytest

from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, Trial
from autofs.search.incumbents import IncumbentFront


def build_trial(number, scores, paired_error=0.01, origin="start", **choices):
    """Return a trial whose paired standard error against any other trial is `paired_error`."""
    sketch = [paired_error / 2**0.5 * (index == number) for index in range(20)]
    candidates = [Candidate(number, size, size, size, score, [score], error_sketch=sketch) for size, score in scores]
    recipe = Recipe.from_choices(**{"terms": "words+characters", "classifier": "mlp", "lead": number} | choices)
    return Trial(number, recipe, "complete", candidates, origin=origin)


def get_front_ids(*trials):
    front = IncumbentFront("terms")
    for trial in trials:
        front.add_trial(trial)
    return [candidate.id for candidate in front.candidates]


@pytest.mark.parametrize(
    ("size", "score", "expected_ids"),
    [
        (100, 0.805, ["0-10", "0-100"]),
        (100, 0.815, ["0-10", "2-100"]),
        (70, 0.805, ["0-10", "0-100"]),
        (70, 0.79, ["0-10", "2-70", "0-100"]),
        (20, 0.805, ["0-10", "2-20"]),
        (500, 0.801, ["0-10", "0-100", "2-500"]),
    ],
)
def test_challenger_needs_a_significant_lead_only_to_replace_a_point_of_similar_size(size, score, expected_ids):
    assert get_front_ids(build_trial(0, [(10, 0.6), (100, 0.8)]), build_trial(2, [(size, score)])) == expected_ids


@pytest.mark.parametrize("choices", [{"terms": "words"}, {"classifier": "logistic"}])
def test_more_readable_challenger_wins_a_near_tie(choices):
    assert get_front_ids(build_trial(0, [(100, 0.8)]), build_trial(2, [(100, 0.801)], **choices)) == ["2-100"]
    assert get_front_ids(build_trial(0, [(100, 0.8)], **choices), build_trial(2, [(100, 0.805)])) == ["0-100"]


@pytest.mark.parametrize(("origin", "score", "expected_id"), [("start", 0.87, 2), ("tpe", 0.87, 0), ("tpe", 0.93, 2)])
def test_sampled_challenger_needs_a_larger_lead_on_few_rows(origin, score, expected_id):
    trials = build_trial(0, [(100, 0.8)], 0.05), build_trial(2, [(100, score)], 0.05, origin)
    assert get_front_ids(*trials) == [f"{expected_id}-100"]


def test_nonsignificant_small_challenger_does_not_truncate_front():
    trials = build_trial(0, [(2, 0.8), (100, 0.802)]), build_trial(2, [(6, 0.805)])
    assert get_front_ids(*trials) == ["0-2", "0-100"]


def test_second_start_wins_a_near_tie_with_the_first():
    assert get_front_ids(build_trial(0, [(100, 0.8)]), build_trial(1, [(100, 0.801)])) == ["1-100"]


def test_longer_path_of_an_earlier_recipe_wins_a_near_tie():
    first_trial = build_trial(0, [(100, 0.7)], k=100)
    extension = build_trial(3, [(1000, 0.801)], k=1000, lead=0)
    assert get_front_ids(first_trial, build_trial(2, [(1000, 0.8)]), extension) == ["0-100", "3-1000"]


def test_evolved_subset_wins_a_near_tie_with_its_seed():
    seed_trial = build_trial(0, [(10, 0.8)], selector="stepwise")
    assert get_front_ids(seed_trial, build_trial(2, [(10, 0.801)], selector="nsga2")) == ["2-10"]


def test_discarding_an_incumbent_admits_the_challenger_that_it_blocked():
    discarded_ids = set()
    front = IncumbentFront("terms", discarded_ids)
    front.add_trial(build_trial(0, [(100, 0.8)]))
    front.add_trial(build_trial(2, [(100, 0.805)]))
    discarded_ids.add("0-100")
    front.replay_trials()
    assert [candidate.id for candidate in front.candidates] == ["2-100"]


@pytest.mark.parametrize("seed", range(5))
def test_front_does_not_depend_on_the_order_in_which_trials_finish(seed):
    rng = random.Random(seed)
    trials = []
    for number in range(20):
        scores = [(size, rng.gauss(0.7 + size / 2000, 0.01)) for size in rng.sample(range(10, 200, 10), 5)]
        trials.append(build_trial(number, scores, lead=rng.randrange(8), classifier=rng.choice(["mlp", "logistic"])))
    assert get_front_ids(*rng.sample(trials, len(trials))) == get_front_ids(*trials)
