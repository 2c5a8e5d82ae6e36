"""Estimate, from a run's own trials, how much lower `--space words` would score than a point that reads fragments."""

from collections.abc import Iterable
from typing import NamedTuple

from autofs.features import TermKind, parse_kinds
from autofs.inspection.top_terms import get_column_names
from autofs.records.front import get_size
from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, FirstFoldResult, Point, Trial
from autofs.runtime.text.terms import parse_character_ngram
from autofs.storage.run_directory import RunDirectory

_WHOLE_WORD_KINDS = TermKind.WORDS | TermKind.PAIRS | TermKind.TRIPLES
# A point counts as reading fragments if at least this fraction of its terms are character n-grams.
_MIN_FRAGMENT_FRACTION = 0.2


class WholeWordComparison(NamedTuple):
    """The best scores within one size limit, of all recipes and of those that `--space words` allows."""

    size: int
    score: float
    whole_word_score: float
    is_first_fold: bool
    """Whether both scores are of the first fold, because every whole-word trial was pruned."""


def describe_whole_word_cost(run: RunDirectory, point: Point) -> str | None:
    """Return a sentence on the cost of `--space words`, or None unless `point` reads many character n-grams."""
    if TermKind.CHARACTERS not in parse_kinds(point.recipe["terms"]):
        return None
    model = run.load_model(point)
    terms = model.counter.terms
    fragment_count = sum(parse_character_ngram(term) is not None for term in set(terms) - get_column_names(model))
    if fragment_count < _MIN_FRAGMENT_FRACTION * len(terms):
        return None
    sentence = f"{fragment_count:,} of its terms are word fragments. --space words reads only whole words and phrases"
    comparison = compare_whole_words(run.trials.values(), run.size_unit, get_size(point, run.size_unit))
    if not comparison:
        return f"{sentence}; this run has no such model to estimate its score from."
    scope = "on the first fold" if comparison.is_first_fold else "in validation"
    return (
        f"{sentence}: with up to {comparison.size:,} {run.size_unit}, such models scored "
        f"{comparison.whole_word_score:.3f} {scope}, against {comparison.score:.3f}."
    )


def compare_whole_words(trials: Iterable[Trial], size_unit: str, max_size: int) -> WholeWordComparison | None:
    """Compare at the largest size up to `max_size` that a whole-word trial reached. Return None if there is none."""
    trials = list(trials)
    whole_word_trials = [trial for trial in trials if _is_whole_word_reference(trial.recipe)]
    for is_first_fold in (False, True):
        whole_word_results = _list_results(whole_word_trials, is_first_fold, size_unit, max_size)
        if whole_word_results:
            size = max(get_size(result, size_unit) for result in whole_word_results)
            return WholeWordComparison(
                size=size,
                score=max(result.score for result in _list_results(trials, is_first_fold, size_unit, size)),
                whole_word_score=max(result.score for result in whole_word_results),
                is_first_fold=is_first_fold,
            )
    return None


def _list_results(
    trials: Iterable[Trial], is_first_fold: bool, size_unit: str, max_size: int
) -> list[Candidate | FirstFoldResult]:
    results: list[Candidate | FirstFoldResult] = []
    for trial in trials:
        results += trial.first_fold if is_first_fold else trial.candidates
    return [result for result in results if get_size(result, size_unit) <= max_size]


def _is_whole_word_reference(recipe: Recipe) -> bool:
    """Whether `--space words` allows `recipe`. Top-k is excluded: alone, it would overstate the cost."""
    reads_whole_words = parse_kinds(recipe["terms"]) in _WHOLE_WORD_KINDS
    reads_other_features = recipe["lead"] or recipe["length_features"]
    is_linear = recipe["classifier"] != "mlp" and not recipe["reducer"]
    return reads_whole_words and is_linear and not reads_other_features and recipe["selector"] != "top-k"
