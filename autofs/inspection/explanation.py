"""Explanations as JSON data: of a model by its weights, and of a prediction by its contributions."""

import json
import unicodedata
from dataclasses import replace
from typing import Any

import numpy as np

from autofs.errors import InputError
from autofs.inspection.columns import describe_value, list_probes
from autofs.inspection.contributions import compute_contributions
from autofs.inspection.occurrences import Occurrence, find_occurrences
from autofs.inspection.predictions import BatchPrediction, compute_weighted_values
from autofs.inspection.weights import (
    LENGTH_CHANGES,
    Effects,
    centre_scores,
    compute_intercepts,
    compute_length_effects,
    compute_probe_effects,
    compute_scores,
    compute_term_effects,
    is_linear,
    is_scaled_by_length,
)
from autofs.runtime.columns import ColumnType, FeatureReader, get_column_types
from autofs.runtime.model import Model


def explain_model(model: Model, top: int | None = None) -> dict[str, Any]:
    """Return, for each class, the `top` terms that raise its probability and the `top` that lower it."""
    terms = model.counter.terms
    example_words = model.metadata.example_words or {}
    stability = model.metadata.stability
    term_effects = compute_term_effects(model)
    length_effects = compute_length_effects(model)
    intercepts = centre_scores(model, compute_intercepts(model))[0]

    probes = list_probes(model)
    probe_effects = compute_probe_effects(model, probes)
    # An encoded column is listed by its values instead.
    text_terms = np.flatnonzero(np.array(get_column_types(model.counter)) < ColumnType.NUMERIC)
    columns = [*text_terms.tolist(), *(probe.feature for probe in probes)]
    value_fields: list[dict[str, str]] = [{}] * len(text_terms) + [{"value": probe.description} for probe in probes]
    effects = Effects(
        np.vstack([term_effects.weights[text_terms], probe_effects.weights]),
        np.vstack([term_effects.signs[text_terms], probe_effects.signs]),
    )
    names = [terms[column] for column in columns]

    def list_terms(class_index: int, sign: int) -> list[dict[str, Any]]:
        return [
            {
                "term": names[index],
                **value_fields[index],
                "weight": weight,
                "words": example_words.get(names[index], []),
                "stability": stability[columns[index]] if stability else None,
            }
            for index, weight in _rank_effects(effects, names, class_index, sign)[:top]
        ]

    def list_lengths(class_index: int) -> list[dict[str, Any]]:
        ranked = _rank_effects(length_effects, list(LENGTH_CHANGES), class_index, 1) if length_effects else []
        return [{"change": list(LENGTH_CHANGES)[index], "weight": weight} for index, weight in ranked]

    return {
        "terms": len(terms),
        **_describe_inputs(model),
        "length_features": length_effects is not None,
        "length_scaling": is_scaled_by_length(model),
        "linear": is_linear(model),
        "uncovered": model.metadata.uncovered_fraction,
        "classes": {
            label: {
                "for": list_terms(index, 1),
                "against": list_terms(index, -1),
                "length": list_lengths(index),
                "intercept": float(intercepts[index]),
            }
            for index, label in enumerate(model.classifier.class_names)
        },
    }


def _describe_inputs(model: Model) -> dict[str, Any]:
    if not isinstance(model.counter, FeatureReader):
        return {}
    return {"columns": model.counter.column_names, "text_columns": model.counter.text_columns}


def _rank_effects(effects: Effects, names: list[str], class_index: int, sign: int) -> list[tuple[int, float]]:
    """Return the index and weight of each feature whose effect on the class has `sign`, strongest first."""
    weights = effects.weights[:, class_index].tolist()
    indices = np.flatnonzero(effects.signs[:, class_index] == sign).tolist()
    # Ties go by name: the term order of a 0.2.0 model can be the word order of a training text.
    indices.sort(key=lambda index: (-sign * weights[index], names[index]))
    return [(index, weights[index]) for index in indices]


def explain_text(model: Model, text: Any) -> dict[str, Any]:
    """Return the prediction, and each predicted label's `score` split into terms, length, intercept and interaction.

    For a model that reads columns, `text` is one row: a dict, a full-width sequence, or either as JSON.
    """
    inputs, text, value_by_column = _read_row(model, text)
    classes = model.classifier.class_names
    terms = model.counter.terms
    values = compute_weighted_values(model, inputs)
    prediction = BatchPrediction.from_values(model, values)
    occurrences = _find_term_occurrences(model, text)
    occurrences.update((column, []) for column in value_by_column)
    example_words = model.metadata.example_words or {}
    predicted = np.flatnonzero(prediction.indicators[0])
    labels = [classes[index] for index in predicted]
    # A multi-label model may predict no label. Its likeliest one is then explained.
    explained = predicted if labels else prediction.probabilities.argmax(axis=1)

    # The last row is document length.
    score_changes = np.zeros((len(terms) + 1, len(explained)))
    for index, class_weights in enumerate(np.eye(len(classes))[explained]):
        contributions = compute_contributions(model, values, class_weights[None])
        score_changes[contributions.columns, index] = contributions.scores
    scores = centre_scores(model, compute_scores(model, values))[0, explained]
    intercepts = centre_scores(model, compute_intercepts(model))[0, explained]
    linear = is_linear(model)

    def map_labels_to_values(row: np.ndarray) -> dict[str, float]:
        return {classes[index]: value for index, value in zip(explained, row.tolist(), strict=True)}

    return {
        "text": text,
        **_describe_inputs(model),
        "label": labels if model.classifier.multilabel else labels[0],
        "confidence": float(prediction.confidence[0]),
        "probabilities": dict(zip(classes, prediction.probabilities[0].tolist(), strict=True)),
        "linear": linear,
        "terms": [
            {
                "term": terms[column],
                **({"value": value_by_column[column]} if column in value_by_column else {}),
                "count": len(occurrences[column]),
                "spans": [list(span) for _, span in occurrences[column] if span],
                "found": list(dict.fromkeys(text[slice(*span)] for span, _ in occurrences[column] if span)),
                "words": example_words.get(terms[column], []),
                "contributions": map_labels_to_values(score_changes[column]),
            }
            for column in sorted(occurrences, key=lambda column: -score_changes[column].max())
        ],
        "length": None if model.weighter.length_features is None else map_labels_to_values(score_changes[-1]),
        "length_scaling": is_scaled_by_length(model),
        "intercept": map_labels_to_values(intercepts),
        "interaction": None if linear else map_labels_to_values(scores - intercepts - score_changes.sum(axis=0)),
        "score": map_labels_to_values(scores),
    }


def _read_row(model: Model, row: Any) -> tuple[Any, str, dict[int, str | float]]:
    """Return the model's input for one `row`, its text, and the value of each input column that has one."""
    reader = model.counter
    if not isinstance(reader, FeatureReader):
        if not isinstance(row, str):
            raise InputError(f"text must be one string, not {type(row).__name__}. Call explain once for each text.")
        text = unicodedata.normalize("NFC", row)
        return [text], text, {}
    if isinstance(row, str):
        try:
            row = json.loads(row)
        except (ValueError, RecursionError):
            example = json.dumps(dict.fromkeys([*reader.text_columns, *reader.column_names][:3]), ensure_ascii=False)
            raise InputError(f"This model reads columns. Give one row as a JSON object, as in {example}.") from None
    if getattr(row, "ndim", None) == 1 and hasattr(row, "to_dict") and reader.layout.names:
        row = row.to_dict()
    is_batch = getattr(row, "ndim", None) == 2 or hasattr(row, "columns")
    table = reader.read_table(row if is_batch else [row])
    if len(table) != 1:
        raise InputError(f"explain takes one row, not {len(table):,}. Call it once for each row.")
    raw_values = zip(np.flatnonzero(reader.types).tolist(), table.values.toarray()[0].tolist(), strict=True)
    value_by_column = {
        column: describe_value(reader, column, value)
        for column, value in raw_values
        if value > 0 or reader.types[column] != ColumnType.COUNT
    }
    text = unicodedata.normalize("NFC", table.texts[0]) if table.texts else ""
    return replace(table, texts=[text]), text, value_by_column


def _find_term_occurrences(model: Model, text: str) -> dict[int, list[Occurrence]]:
    counter = model.counter.text_counter if isinstance(model.counter, FeatureReader) else model.counter
    columns = np.flatnonzero(np.array(get_column_types(model.counter)) == ColumnType.TERM).tolist()
    return {columns[index]: found for index, found in find_occurrences(counter.matcher, counter.terms, text).items()}
