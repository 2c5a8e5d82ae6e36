"""Detect label leakage: terms that match a class's name and predict it almost perfectly."""

import re
from dataclasses import dataclass

import numpy as np

from autofs.inspection.top_terms import get_column_names
from autofs.inspection.weights import compute_term_effects
from autofs.records.trial import Point
from autofs.runtime.text.tokenizer import normalize_text
from autofs.storage.run_directory import RunDirectory

# A model this small depends mostly on each class's highest-weighted term.
_MAX_TERMS_PER_CLASS = 2
_MIN_SCORE = 0.95
_MIN_FRAGMENT_LENGTH = 3
_MAX_NAMED_TERMS = 5


@dataclass(frozen=True)
class Leak:
    """`terms` maps each class to the term that matches its name. `columns` is empty if the source is unknown."""

    terms: dict[str, str]
    columns: list[str]
    summary: str


def find_leak(run: RunDirectory) -> Leak | None:
    """Return the likely leak of the smallest point that shows one, or of the columns that the reader flagged."""
    max_terms = _MAX_TERMS_PER_CLASS * len(run.metadata.classes)
    points = [point for point in run.front if point.terms <= max_terms and point.score >= _MIN_SCORE]
    terms = next(filter(None, (_find_label_terms(run, point) for point in points)), {})
    text_columns = run.metadata.corpus.text_columns
    columns = run.metadata.corpus.leaking_columns
    if not terms and not columns:
        return None
    if len(text_columns) == 1:
        columns = text_columns
    return Leak(terms, columns, _describe_leak(terms, columns, text_columns))


def matches_label(term: str, label: str) -> bool:
    """Whether a word of `term` is a word of `label`, or a stem or character n-gram of one."""
    normalized_label = normalize_text(label)
    label_words = re.findall(r"[^\W_]+", normalized_label)
    for token in re.sub(r"<\w+>", " ", term).split():
        letters = token.strip("*~")
        is_fragment = letters != token and len(letters) >= _MIN_FRAGMENT_LENGTH
        if letters in (*label_words, normalized_label) or (is_fragment and letters in normalized_label):
            return True
    return False


def _find_label_terms(run: RunDirectory, point: Point) -> dict[str, str]:
    """Return each class whose highest-weighted term matches its name, with that term."""
    model = run.load_model(point)
    effects = compute_term_effects(model)
    weights = np.where(effects.signs > 0, effects.weights, 0)
    column_names = get_column_names(model)
    label_terms = {}
    for label, class_weights in zip(model.classifier.class_names, weights.T, strict=True):
        term = model.counter.terms[class_weights.argmax()]
        scores = point.test_report.per_class[label] if point.test_report else None
        # A high overall score does not imply a high score on a rare class.
        is_accurate = not scores or not scores.row_count or scores.f1 >= _MIN_SCORE
        if class_weights.max() > 0 and is_accurate and term not in column_names and matches_label(term, label):
            label_terms[label] = term
    return label_terms


def _describe_leak(terms: dict[str, str], columns: list[str], text_columns: list[str]) -> str:
    source = " and ".join(f"'{column}'" for column in columns) or " or ".join(f"'{name}'" for name in text_columns)
    summary = f"Likely label leak: the column {source} spells out the label."
    if terms:
        pairs = [f"'{term}' for '{label}'" for label, term in terms.items()][:_MAX_NAMED_TERMS]
        summary += f" One term nearly decides a class: {', '.join(pairs)}."
    remedy = "name only the other columns with --text" if len(text_columns) > 1 else "remove it with --ban"
    return f"{summary} If new texts will not contain it, these scores are too high: {remedy}."
