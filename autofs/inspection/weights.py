"""The effect of each term, and of document length, on each class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from autofs.inspection.columns import HIGH, Probe, get_output_features, list_probes
from autofs.runtime.columns import ColumnType, FeatureReader, get_column_types
from autofs.runtime.component import Transform
from autofs.runtime.maps import Chain, LinearMap, Presence, Sum
from autofs.runtime.model import Model

_CHARACTERS_PER_TOKEN = 4
# Values of the two length features, which are scaled so that 0.5 is about one standard deviation.
LENGTH_CHANGES = {
    "longer texts": (0.5, 0),
    "shorter texts": (-0.5, 0),
    "longer words": (0, 0.5),
    "shorter words": (0, -0.5),
}


@dataclass(frozen=True)
class Effects:
    """Features by classes, relative to a text of average length with no term or category, and median numbers."""

    weights: np.ndarray
    """The change in the class's centred score."""
    signs: np.ndarray
    """1 where both that score and the class's probability rise, -1 where both fall, and otherwise 0.

    Under a softmax, a class whose centred score rises still loses probability if that of a likely class rises more.
    """


def is_linear(model: Model) -> bool:
    """Return whether the class scores are additive in the terms."""
    steps = _flatten_chains(Chain([*filter(None, [model.reducer]), model.classifier.scoring]))
    if isinstance(steps[0], Presence):
        steps = steps[1:]
    return all(map(_is_linear_map, steps))


def is_scaled_by_length(model: Model) -> bool:
    """Return whether the values of terms depend on document length."""
    weighter = model.weighter
    if isinstance(model.counter, FeatureReader) and not model.counter.text_columns:
        return False
    return weighter.frequency == "bm25" or (weighter.norm == "length" and weighter.length_power != 0)


def compute_term_effects(model: Model, max_terms: int | None = None) -> Effects:
    """Return the effect of each of the first `max_terms` terms, alone in a text of average length.

    A numeric column's is that of a high value, and a categorical column's that of each class's best category.
    """
    weighter = model.weighter
    average_lengths = [weighter.mean_length, _CHARACTERS_PER_TOKEN * weighter.mean_length]
    if weighter.length_features is not None:
        average_lengths = np.expm1(np.cumsum(weighter.length_features[0])).tolist()
    term_count = len(model.counter.terms)
    row_count = min(term_count, max_terms or term_count)
    counts = sparse.eye(row_count, term_count, format="csr", dtype=np.float32)
    counts.resize(row_count + 1, term_count)
    lengths = np.tile(np.array(average_lengths, np.float32), (row_count + 1, 1))
    if weighter.encoder:
        counts = weighter.encoder.remove_columns(counts)
    effects = _compare_with_last_row(model, replace(weighter, encoder=None).apply_weights(counts, lengths))
    if weighter.encoder is None:
        return effects

    probes = [probe for probe in list_probes(model) if probe.feature < row_count]
    probe_effects = compute_probe_effects(model, probes)
    types = get_column_types(model.counter)
    for probe, weights, signs in zip(probes, probe_effects.weights, probe_effects.signs, strict=True):
        if types[probe.feature] == ColumnType.CATEGORICAL:
            is_used = weights > effects.weights[probe.feature]
        else:
            is_used = np.full(len(weights), probe.description == HIGH)
        effects.weights[probe.feature, is_used] = weights[is_used]
        effects.signs[probe.feature, is_used] = signs[is_used]
    return effects


def compute_probe_effects(model: Model, probes: Sequence[Probe]) -> Effects:
    """Return the effect of each of `probes`."""
    columns = [probe.output_column for probe in probes]
    changes = [probe.change for probe in probes]
    shape = (len(probes) + 1, len(get_output_features(model)))
    return _compare_with_last_row(model, sparse.csr_matrix((changes, (range(len(probes)), columns)), shape))


def compute_length_effects(model: Model) -> Effects | None:
    """Return the effect of each of LENGTH_CHANGES, or None if the model has no length features."""
    if model.weighter.length_features is None:
        return None
    no_terms = sparse.csr_matrix((len(LENGTH_CHANGES) + 1, len(model.counter.terms)))
    lengths = sparse.csr_matrix([*LENGTH_CHANGES.values(), (0, 0)])
    return _compare_with_last_row(model, sparse.hstack([no_terms, lengths], format="csr"))


def _compare_with_last_row(model: Model, values: sparse.csr_matrix) -> Effects:
    """Return the effect of each other row of `values`, the weighter's output, which may omit trailing columns."""
    values = values.astype(np.float32)
    values.resize(values.shape[0], len(get_output_features(model)))
    scores = compute_scores(model, values)
    return _compare_scores(model, scores[:-1], scores[-1:])


def compute_scores(model: Model, values: Any) -> np.ndarray:
    """Return the class scores of `values`, the weighter's output."""
    return model.classifier.compute_class_scores(model.reduce(values))


def compute_intercepts(model: Model) -> np.ndarray:
    """Return one row of class scores, for a text of average length with no term."""
    column_count = len(get_output_features(model))
    return compute_scores(model, sparse.csr_matrix((1, column_count), dtype=np.float32))


def compute_probabilities(model: Model, scores: np.ndarray) -> np.ndarray:
    """Return the probabilities, before any evidence, of class scores that already include the offsets."""
    return model.classifier.calibrate_scores(scores)


def centre_scores(model: Model, scores: np.ndarray, reference: np.ndarray | float = 0.0) -> np.ndarray:
    """Return `scores - reference`, minus each row's mean unless multi-label. Infinite differences count as 0."""
    with np.errstate(invalid="ignore"):
        difference = np.nan_to_num(scores - reference, posinf=0, neginf=0)
    return difference if model.classifier.multilabel else difference - difference.mean(axis=1, keepdims=True)


def _compare_scores(model: Model, scores: np.ndarray, reference: np.ndarray) -> Effects:
    weights = centre_scores(model, scores, reference)
    probability_changes = compute_probabilities(model, scores) - compute_probabilities(model, reference)
    signs = np.sign(weights)
    return Effects(weights, np.where(signs == np.sign(probability_changes), signs, 0))


def _flatten_chains(transform: Transform) -> list[Transform]:
    if isinstance(transform, Chain):
        return [step for part in transform.parts for step in _flatten_chains(part)]
    return [transform]


def _is_linear_map(transform: Transform) -> bool:
    if isinstance(transform, Chain | Sum):
        return all(map(_is_linear_map, transform.parts))
    return isinstance(transform, LinearMap)
