import random
from dataclasses import replace

import pytest

from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, FirstFoldResult, Point, Trial
from autofs.reporting.choices import ScoreTable, compute_best_by_choice
from autofs.reporting.contributions import Contribution, compute_contributions
from autofs.storage.run_directory import RunDirectory


def build_trial(number, scores, first_fold_scores, state="complete", origin=None, **choices):
    candidates = [Candidate(number, size, size, 3, score, [score]) for size, score in scores.items()]
    first_fold = [FirstFoldResult(size, 3, score) for size, score in first_fold_scores.items()]
    return Trial(number, Recipe.from_choices(**choices), state, candidates, first_fold, origin=origin)


@pytest.fixture
def build_run(released_run):
    def build(*trials, count="terms"):
        run = RunDirectory("unwritten")
        run.metadata = replace(released_run.metadata, settings=replace(released_run.metadata.settings, count=count))
        for trial in trials:
            run.history.add_trial(trial)
        return run

    return build


def test_best_by_choice_separates_first_fold_scores(build_run):
    run = build_run(
        build_trial(0, {5: 0.5, 10: 0.7, 30: 0.6}, {5: 0.4}, selector="top-k"),
        build_trial(1, {4: 0.6}, {4: 0.6, 20: 0.65}, selector="stepwise"),
        build_trial(2, {}, {5: 0.99}, "pruned", selector="rfe"),
        build_trial(3, {}, {}, "failed", selector="rfe"),
    )
    result = compute_best_by_choice(run)
    assert result["sizes"] == [5, 10, 20, 30]
    assert list(result["choices"]) == ["weighting", "scorer", "selector", "classifier"]
    assert [tuple(row.values()) for row in result["choices"]["selector"]] == [
        ("top-k", 1, 0, 0, [0.5, 0.7, None, 0.7], [0.4, None, None, None]),
        ("stepwise", 1, 0, 0, [0.6, None, None, None], [0.6, None, 0.65, None]),
        ("rfe", 2, 1, 1, [None] * 4, [0.99, None, None, None]),
    ]


def test_best_by_choice_matches_reference_loop(build_run):
    rng = random.Random(0)
    trials = []
    for number in range(40):
        scores = {rng.randint(1, 300): rng.uniform(-1, 1) for _ in range(3)}
        trials.append(build_trial(number, scores, {}, reducer=rng.choice([None, "lsa"])))
    result = compute_best_by_choice(build_run(*trials))
    assert len(result["choices"]["reducer"]) == 2
    for row in result["choices"]["reducer"]:
        method_trials = [trial for trial in trials if (trial.recipe["reducer"] or "none") == row["name"]]
        candidates = [candidate for trial in method_trials for candidate in trial.candidates]
        for lower, upper, score in zip([0, *result["sizes"]], result["sizes"], row["scores"], strict=False):
            scores = [candidate.score for candidate in candidates if candidate.terms <= upper]
            has_candidate = any(lower < candidate.terms <= upper for candidate in candidates)
            assert score == (max(scores) if has_candidate else None)


def test_best_by_choice_uses_size_unit_and_accepts_no_results(build_run):
    assert compute_best_by_choice(build_run(build_trial(0, {50: 0.5}, {50: 0.5}), count="dimensions"))["sizes"] == [3]
    assert compute_best_by_choice(build_run()) == {"count": "terms", "sizes": [], "choices": {}}
    assert compute_best_by_choice(build_run(build_trial(0, {}, {}, "failed")))["choices"]["scorer"][0]["scores"] == []


def test_contributions_match_worked_example(build_run):
    run = build_run(
        build_trial(0, {1: 0.25, 10: 0.5}, {}, origin="start"),
        build_trial(1, {10: 0.625, 20: 0.75}, {}, origin="tpe"),
        build_trial(2, {5: 0.375}, {}, origin="tpe", selector="nsga2"),
        build_trial(3, {}, {5: 0.99}, "pruned", origin="random"),
    )
    for trial in run.trials.values():
        for candidate in trial.candidates:
            point = Point(candidate.id, trial.number, candidate.terms, 3, candidate.score, trial.recipe, 0.0)
            run.history.add_point(point)
    assert compute_contributions(run, ScoreTable.from_candidates(run)) == [
        Contribution("start", trial_count=1, point_count=1, max_gain=0.0, max_gain_size=None),
        Contribution("tpe", trial_count=2, point_count=3, max_gain=0.25, max_gain_size=20),
        Contribution("random", trial_count=1, point_count=0, max_gain=0.0, max_gain_size=None),
        Contribution("genetic", trial_count=1, point_count=1, max_gain=0.125, max_gain_size=5),
    ]


def test_contributions_omit_origins_that_the_journal_lacks(released_run):
    contributions = compute_contributions(released_run, ScoreTable.from_candidates(released_run))
    assert [contribution.source for contribution in contributions] == ["genetic"]
