"""How the numeric and categorical columns of a model appear in the weighter's output."""

from typing import NamedTuple

import numpy as np

from autofs.runtime.columns import ColumnType, FeatureReader
from autofs.runtime.model import Model

HIGH = "high"
LOW = "low"
MISSING = "(missing)"
OTHER_CATEGORY = "(other)"
# One standard deviation of an encoded number.
_PROBE_CHANGE = 0.5


class Probe(NamedTuple):
    """One value of an input column, as a change to one column of the weighter's output."""

    feature: int
    description: str
    output_column: int
    change: float


def get_output_features(model: Model) -> np.ndarray:
    """Return the index in `counter.terms` of each output column of the weighter. A length's is `len(terms)`."""
    weighter = model.weighter
    term_count = len(model.counter.terms)
    length_features = np.full(0 if weighter.length_features is None else 2, term_count)
    indicator_features = weighter.encoder.indicator_indices if weighter.encoder else ()
    return np.concatenate([np.arange(term_count), length_features, indicator_features]).astype(np.intp)


def list_probes(model: Model) -> list[Probe]:
    """Return a high and a low value of each numeric column, and each category and missing value with an indicator."""
    encoder = model.weighter.encoder
    reader = model.counter
    if encoder is None or not isinstance(reader, FeatureReader):
        return []
    probes = []
    for feature, lower, upper in zip(encoder.indices.tolist(), encoder.lower, encoder.upper, strict=True):
        if reader.types[feature] == ColumnType.NUMERIC:
            probes.append(Probe(feature, HIGH, feature, min(_PROBE_CHANGE, upper)))
            probes.append(Probe(feature, LOW, feature, max(-_PROBE_CHANGE, lower)))
    first_column = len(get_output_features(model)) - len(encoder.indicator_indices)
    indicators = zip(encoder.indicator_indices.tolist(), encoder.indicator_values.tolist(), strict=True)
    for index, (feature, code) in enumerate(indicators):
        probes.append(Probe(feature, str(describe_value(reader, feature, code)), first_column + index, 1.0))
    return probes


def describe_value(reader: FeatureReader, feature: int, raw_value: float) -> str | float:
    """Return the category or number that `reader` output as `raw_value`."""
    if np.isnan(raw_value):
        return MISSING
    categories = reader.categories.get(reader.terms[feature])
    if categories is None:
        return float(str(np.float32(raw_value)))  # The shortest decimal of the float32.
    return [OTHER_CATEGORY, *categories][int(raw_value)]
