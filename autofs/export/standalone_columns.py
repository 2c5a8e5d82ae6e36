"""Prediction from the JSON data of a model that reads columns. Standard library only.

It mirrors `runtime/columns.py` and `runtime/encoder.py`.
"""

import math
from collections.abc import Callable
from typing import Any

from autofs.export.standalone import StandalonePredictor, Vector, decode_numbers, to_float32
from autofs.runtime.cells import encode_categories, extract_columns, normalize_column_name, require_number
from autofs.runtime.inputs import extract_texts

_COUNT_TYPE = 1
_ENCODER_KEYS = ("indices", "fills", "is_logged", "centers", "scales", "lower", "upper")


class ColumnPredictor(StandalonePredictor):
    """Its rows are pairs of a text and the raw value of each input column."""

    def __init__(self, model: dict[str, Any], root: Callable[[str], str]) -> None:
        counter = model["counter"]
        # The empty term matches no text.
        text_terms = ["" if kind else term for term, kind in zip(counter["terms"], counter["types"], strict=True)]
        StandalonePredictor.__init__(self, {**model, "counter": {**counter, "terms": text_terms}}, root)
        self._column_names = {column: counter["terms"][column] for column, kind in enumerate(counter["types"]) if kind}
        encoder = model["weighter"]["encoder"]
        self._scalings = []
        self._indicators = []
        if encoder:
            self._scalings = list(zip(*(decode_numbers(encoder[key]) for key in _ENCODER_KEYS), strict=True))
            indices = decode_numbers(encoder["indicator_indices"])
            self._indicators = list(zip(indices, decode_numbers(encoder["indicator_values"]), strict=True))

    def map_texts(self, function: Callable[[list[float], Vector], Any], texts: Any) -> list[Any]:
        return StandalonePredictor.map_texts(self, function, self._read_rows(texts))

    def _read_rows(self, X: Any) -> list[Any]:
        layout = self._counter["layout"]
        text_names = self._counter["text_columns"]
        names = [*self._column_names.values(), *map(normalize_column_name, text_names)]
        if layout["names"]:
            positions = list(map(layout["names"].index, names))
        else:
            positions = [int(name[1:]) - layout["first_index"] for name in names]
            if hasattr(X, "to_numpy") and not set(names) <= set(map(str, X.columns)):
                X = X.to_numpy()
        columns = extract_columns(X, names, positions, layout["width"] if layout["has_fixed_width"] else 0)
        texts = [""] * len(columns[0])
        if text_names:
            texts = extract_texts(dict(zip(text_names, columns[len(self._column_names) :], strict=True)), text_names)
        rows: list[Any] = [(text, {}) for text in texts]
        categories = self._counter["categories"]["items"]
        for (column, name), cells in zip(self._column_names.items(), columns, strict=False):
            if name in categories:
                numbers = encode_categories(cells, categories[name])
            else:
                numbers = [require_number(cell, name) for cell in cells]
            for row, number in zip(rows, numbers, strict=True):
                row[1][column] = to_float32(number)
        return rows

    def _compute_values(self, row: Any) -> Vector:
        text, raw_values = row
        types = self._counter["types"]
        counts = {key: count for key, count in raw_values.items() if types[key] == _COUNT_TYPE and count > 0}
        values = StandalonePredictor._compute_values(self, text if self._reads_text else counts)
        for column, fill, is_logged, center, scale, lower, upper in self._scalings:
            value = fill if math.isnan(raw_values[column]) else float(raw_values[column])
            if is_logged:
                value = math.copysign(math.log1p(abs(value)), value)
            values[column] = to_float32(min(max((value - center) * scale, lower), upper))
        first_indicator = len(types) + (2 if self._length_features else 0)
        for index, (column, code) in enumerate(self._indicators):
            if raw_values[column] == code or (math.isnan(code) and math.isnan(raw_values[column])):
                values[first_indicator + index] = to_float32(1)
        return values
