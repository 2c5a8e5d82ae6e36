"""The HTML report's JSON data for one point: its scores, test metrics and highest-weighted terms."""

from collections import defaultdict
from typing import Any

import numpy as np

from autofs.inspection.top_terms import get_column_names, group_near_copies
from autofs.inspection.weights import (
    LENGTH_CHANGES,
    compute_length_effects,
    compute_term_effects,
    is_linear,
    is_scaled_by_length,
)
from autofs.records.front import get_size
from autofs.records.test_report import TestReport
from autofs.records.trial import Point
from autofs.reporting.summary import (
    clip_point,
    describe_assessment,
    describe_baseline,
    describe_recipe,
    describe_term_notation,
    get_byte_count,
    get_floor_scores,
    uses_length,
)
from autofs.runtime.model import Model
from autofs.storage.run_directory import RunDirectory

# Weights are computed only for this many of a linear model's first terms.
_MAX_RANKED_TERMS = 2000
_MAX_LISTED_TERMS = 300
_MIN_TERMS_PER_CLASS = 6
# A term is also listed under a class for which its weight exceeds this fraction of its maximum weight.
_SECONDARY_WEIGHT_FRACTION = 0.6


def build_point_data(run: RunDirectory, point: Point, index: int | None) -> dict[str, Any]:
    """Return the data of `point`. `index` is its position on the front, or None for the baseline."""
    is_baseline = index is None
    clipped = clip_point(run, point)
    # A baseline with min_df=1 reads words that occur in a single text, which a shared page must not reveal.
    lists_terms = not is_baseline or point.recipe["min_df"] > 1
    return {
        "index": index,
        "trial": point.trial,
        "size": get_size(point, run.size_unit),
        "terms": point.terms,
        "dimensions": point.dimensions,
        "bytes": get_byte_count(run, point),
        "score": clipped.score,
        "test_score": clipped.test_score,
        "test_interval": clipped.test_interval,
        "test": _build_test_data(clipped.test_report) if clipped.test_report else None,
        "uncovered": point.uncovered_fraction,
        "recipe": point.recipe,
        "description": describe_baseline(run) if is_baseline else describe_recipe(point.recipe),
        "floor": get_floor_scores(run, point),
        "assessment": describe_assessment(run, point),
        "uses_length": uses_length(point.recipe),
        **_build_term_data(run.load_model(point), lists_terms),
    }


def _build_test_data(report: TestReport) -> dict[str, Any]:
    # Lists keep the page small when there are thousands of classes.
    per_class = [[scores.precision, scores.recall, scores.f1, scores.row_count] for scores in report.per_class.values()]
    return {
        "macro_f1": report.macro_f1,
        "worst_recall": report.worst_recall,
        "worst_class": report.worst_class,
        "novel_score": report.novel_score,
        "novel_rows": report.novel_row_count,
        "unseen_rows": report.unseen_row_count,
        "floor_report": report.floor_report,
        "per_class": np.round(per_class, 3).tolist(),
        "coverage": report.coverage,
        "confusion": report.confusion_cells,
    }


def _build_term_data(model: Model, lists_terms: bool) -> dict[str, Any]:
    """Each entry of `term_weights` is (class index, index in `listed_terms`, weight)."""
    terms = model.counter.terms
    ranked_term_count = min(len(terms), _MAX_RANKED_TERMS if is_linear(model) else _MAX_LISTED_TERMS)
    term_indices = []
    term_weights = []
    if lists_terms:
        effects = compute_term_effects(model, ranked_term_count)
        positive_weights = np.where(effects.signs > 0, effects.weights, 0)
        # The term order of a 0.2.0 model can be the word order of a training text.
        term_indices = sorted(_select_top_terms(positive_weights).tolist(), key=terms.__getitem__)
        term_weights = _assign_terms_to_classes(positive_weights[term_indices])
    example_words = model.metadata.example_words or {}
    stability = model.metadata.stability
    listed_terms = [
        {
            "name": terms[index],
            "examples": example_words.get(terms[index]),
            "stability": stability[index] if stability else None,
        }
        for index in term_indices
    ]
    names = [terms[index] for index in term_indices]
    column_names = get_column_names(model)
    return {
        "listed_terms": listed_terms,
        "term_weights": term_weights,
        "near_copies": _find_near_copies(names, term_weights, example_words, column_names),
        "ranked_term_count": ranked_term_count,
        "legend": describe_term_notation(set(names) - column_names),
        "length_weights": _list_length_weights(model),
        "is_scaled_by_length": is_scaled_by_length(model),
    }


def _find_near_copies(
    terms: list[str],
    term_weights: list[tuple[int, int, float]],
    example_words: dict[str, list[str]],
    column_names: set[str],
) -> list[tuple[int, int]]:
    """Return (class index, index in `terms`) for each near-copy of a more readable term of the same class."""
    weights_by_class: dict[int, dict[str, float]] = defaultdict(dict)
    for class_index, term_index, weight in term_weights:
        weights_by_class[class_index][terms[term_index]] = weight
    index_by_term = {term: index for index, term in enumerate(terms)}
    return [
        (class_index, index_by_term[term])
        for class_index, weight_by_term in weights_by_class.items()
        for _, *near_copies in group_near_copies(weight_by_term, example_words, column_names)
        for term in near_copies
    ]


def _list_length_weights(model: Model) -> list[tuple[int, str, float]]:
    """Return the class index, name and weight of each change of length that raises a class's probability."""
    effects = compute_length_effects(model)
    if effects is None:
        return []
    names = list(LENGTH_CHANGES)
    pairs = np.argwhere(effects.signs > 0).tolist()
    return [(column, names[row], round(float(effects.weights[row, column]), 3)) for row, column in pairs]


def _select_top_terms(weights: np.ndarray) -> np.ndarray:
    """Return the indices of each class's highest-weighted terms. `weights` has shape (n_terms, n_classes)."""
    term_count, class_count = weights.shape
    if term_count <= _MAX_LISTED_TERMS:
        return np.arange(term_count)
    terms_per_class = max(_MAX_LISTED_TERMS // class_count, _MIN_TERMS_PER_CLASS)
    return np.flatnonzero(_rank_within_classes(weights.argmax(axis=1), weights.max(axis=1)) < terms_per_class)


def _assign_terms_to_classes(weights: np.ndarray) -> list[tuple[int, int, float]]:
    """Return (class index, term index, weight) for each term's primary class and its strong secondary classes."""
    term_indices, class_indices = np.nonzero(weights > _SECONDARY_WEIGHT_FRACTION * weights.max(axis=1, keepdims=True))
    values = weights[term_indices, class_indices].astype(float)
    is_primary = class_indices == weights.argmax(axis=1)[term_indices]
    mask = is_primary | (_rank_within_classes(class_indices, values) < _MIN_TERMS_PER_CLASS)
    columns = (class_indices[mask], term_indices[mask], values[mask].round(3))
    return list(zip(*(column.tolist() for column in columns), strict=True))


def _rank_within_classes(class_indices: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return each weight's rank among those of its class, from 0 for the largest."""
    order = np.argsort(-weights)
    order = order[np.argsort(class_indices[order].astype(np.int16), kind="stable")]
    class_sizes = np.bincount(class_indices)
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.repeat(np.cumsum(class_sizes) - class_sizes, class_sizes)
    return ranks
