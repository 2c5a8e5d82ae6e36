"""Each class's strongest terms, with near-copies such as `would`, `would*` and `*ould` grouped under one."""

from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from autofs.inspection.weights import compute_term_effects
from autofs.runtime.columns import get_column_types
from autofs.runtime.model import Model
from autofs.runtime.text.terms import WORD_BOUNDARY, parse_character_ngram

# Grouping takes quadratic time, so it covers only this many of a class's strongest terms.
MAX_GROUPED_TERMS = 60


class _Spelling(NamedTuple):
    pattern: str
    """The characters that the term matches, with WORD_BOUNDARY where it requires one."""
    top_match: str
    """Its most frequent match in the training texts, or the term itself if none is stored."""
    is_fragment: bool


def list_top_terms(model: Model, max_ranked_terms: int) -> dict[str, list[str]]:
    """Return, for each class, the terms that raise its probability: one per group of near-copies, strongest first.

    Only the model's first `max_ranked_terms` terms are ranked. A group's strength is the sum of its weights.
    """
    terms = model.counter.terms
    effects = compute_term_effects(model, max_ranked_terms)
    weights = np.where(effects.signs > 0, effects.weights, 0)
    column_names = get_column_names(model)
    top_terms = {}
    for label, class_weights in zip(model.classifier.class_names, weights.T, strict=True):
        weight_by_term = {terms[index]: float(class_weights[index]) for index in np.flatnonzero(class_weights)}
        groups = group_near_copies(weight_by_term, model.metadata.example_words or {}, column_names)
        top_terms[label] = [group[0] for group in groups]
    return top_terms


def get_column_names(model: Model) -> set[str]:
    """Return those of the model's terms that are input columns, whose names have no term notation."""
    column_types = get_column_types(model.counter)
    return {name for name, column_type in zip(model.counter.terms, column_types, strict=True) if column_type}


def group_near_copies(
    weight_by_term: Mapping[str, float], example_words: Mapping[str, Sequence[str]], column_names: Container[str] = ()
) -> list[list[str]]:
    """Group the MAX_GROUPED_TERMS strongest terms, and return the groups by descending total weight.

    A group's first term is its most readable: a word or phrase if it has one, and otherwise its longest fragment.
    Each of `column_names` is a group of its own.
    """
    # Ties go by name: the term order of a 0.2.0 model can be the word order of a training text.
    terms = sorted(weight_by_term, key=lambda term: (-weight_by_term[term], term))[:MAX_GROUPED_TERMS]
    column_groups = [[term] for term in terms if term in column_names]
    terms = [term for term in terms if term not in column_names]
    spellings = {term: _get_spelling(term, example_words.get(term)) for term in terms}
    terms.sort(key=lambda term: _get_readability_rank(spellings[term]))
    groups: list[list[str]] = []
    for term in terms:
        group = next((group for group in groups if _are_near_copies(spellings[group[0]], spellings[term])), None)
        if group:
            group.append(term)
        else:
            groups.append([term])
    return sorted(groups + column_groups, key=lambda group: -sum(weight_by_term[term] for term in group))


def _get_spelling(term: str, example_words: Sequence[str] | None) -> _Spelling:
    fragment = parse_character_ngram(term)
    pattern = fragment or f"{WORD_BOUNDARY}{term}{WORD_BOUNDARY}".replace(f"~{WORD_BOUNDARY}", WORD_BOUNDARY)
    return _Spelling(pattern, example_words[0] if example_words else term, is_fragment=fragment is not None)


def _get_readability_rank(spelling: _Spelling) -> tuple[bool, int]:
    return spelling.is_fragment, -len(spelling.pattern) if spelling.is_fragment else 0


def _are_near_copies(first: _Spelling, second: _Spelling) -> bool:
    return first.top_match == second.top_match or first.pattern in second.pattern or second.pattern in first.pattern
