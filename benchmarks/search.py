"""Ablation studies of the search. docs/search.md reports the output.

    python benchmarks/search.py CORPORA [CHECK]...

CORPORA contains sms, r8, mr, trec and thucnews, each with train.csv and test.csv.
"""

from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import harness
from harness import Row

from autofs.corpus import read_corpus
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.trial_runner import TrialTask
from autofs.records.recipe import Recipe
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.plan import SearchPlan

CORPUS_NAMES = ("sms", "r8", "mr", "trec", "thucnews")
SEARCH_CORPUS_NAMES = ("r8", "mr", "thucnews")
TERM_BUDGETS = (10, 20, 50, 100, 200)
SEARCH_SECONDS = 30
RECIPE_CHANGES = {
    "Nothing": {},
    "`top-k` for `stepwise`": {"selector": "top-k"},
    "`rfe` for `stepwise`": {"selector": "rfe"},
    "Words alone": {"terms": "words"},
    "No character n-grams": {"terms": "words+signs+shapes+pairs+triples+anchors"},
    "No preference for whole words": {"stepwise.fragment_prior": 1.0},
    "No distillation": {"distil": False},
    "No length features": {"length_features": False, "stepwise.length_features": False},
    "No `lead`": {"lead": 0},
    "`logistic` for `mlp`": {"classifier": "logistic"},
}
SEARCH_SPACES = {
    "Default": "",
    "No `nsga2`": 'selector = ["stepwise", "top-k", "rfe", "l1", "chiclust"]',
    "Random proposals": 'sampler = "random"',
}


def ablate_recipe(corpora: Path) -> Iterator[Row]:
    """The main starting recipe with one choice changed: accuracy on three folds of train.csv, over 10 to 200 terms."""
    scores: dict[str, list[float]] = {change: [] for change in RECIPE_CHANGES}
    for name in CORPUS_NAMES:
        corpus = read_corpus(corpora / name / "train.csv")
        plan = SearchPlan.from_corpus(corpus, None, SearchConfig(test_size=0, folds=3))
        evaluator = Evaluator(plan.dataset_spec.build_dataset())
        recipe = plan.space.find_nearest_recipe({"selector": "stepwise", "k": max(TERM_BUDGETS), "classifier": "mlp"})
        for change, choices in RECIPE_CHANGES.items():
            trial = evaluator.validate(TrialTask(0, Recipe(recipe | choices), sizes=TERM_BUDGETS))
            scores[change].append(100 * mean(candidate.score for candidate in trial.candidates))
    yield from tabulate_differences("Change", CORPUS_NAMES, scores)


def ablate_search(corpora: Path) -> Iterator[Row]:
    """Complete searches of 30 seconds: test accuracy over 10 to 200 terms."""
    scores = {
        label: [compute_mean_test_score(search_front(corpora / name, space)) for name in SEARCH_CORPUS_NAMES]
        for label, space in SEARCH_SPACES.items()
    }
    yield from tabulate_differences("Search", SEARCH_CORPUS_NAMES, scores)


def search_front(corpus_directory: Path, space_toml: str) -> list[dict]:
    options = ("--test", corpus_directory / "test.csv", "--space", "space.toml", "--time", SEARCH_SECONDS)
    with TemporaryDirectory() as directory:
        Path(directory, "space.toml").write_text(space_toml)
        return harness.measure_search(corpus_directory / "train.csv", *options, cwd=directory).output["front"]


def compute_mean_test_score(front: list[dict]) -> float:
    """Return the mean test score, in percent, of the largest point within each of TERM_BUDGETS."""
    points = [[point for point in front if point["terms"] <= budget][-1] for budget in TERM_BUDGETS]
    return 100 * mean(point["test_score"] for point in points)


def tabulate_differences(title: str, corpus_names: tuple[str, ...], scores: dict[str, list[float]]) -> Iterator[Row]:
    """Yield the first row of `scores`, and then each other row's difference from it."""
    rows = {label: [*row, mean(row)] for label, row in scores.items()}
    reference_label = next(iter(rows))
    reference_row = rows.pop(reference_label)
    yield title, *corpus_names, "Mean"
    yield reference_label, *(f"{score:.1f}" for score in reference_row)
    for label, row in rows.items():
        yield label, *(f"{score - reference:+.1f}" for score, reference in zip(row, reference_row, strict=True))


BENCHMARKS = {"parts": ablate_recipe, "strategies": ablate_search}

if __name__ == "__main__":
    harness.main(__doc__, BENCHMARKS)
