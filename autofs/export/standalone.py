"""Prediction from a model's JSON data. What this file uses needs only the standard library.

Sums are rounded to single precision in the order that NumPy and SciPy round them, so that ties break identically.
"""

import base64
import math
import sys
import zlib
from array import array
from collections.abc import Callable
from itertools import chain, compress, pairwise
from typing import Any

from autofs.runtime.evidence import MIN_EVIDENCE_LOGIT, MIN_ODDS
from autofs.runtime.formulas import LENGTH_LIMIT, compute_length_measures, compute_position_weight, transform_frequency
from autofs.runtime.inputs import extract_texts
from autofs.runtime.packing import unpack_rows
from autofs.runtime.text.matcher import TermMatcher, group_positions_by_term
from autofs.runtime.text.tokenizer import Tokenizer

Vector = dict[int, Any]
_TYPE_CODES = {"float32": "f", "int8": "b", "int32": "i", "int64": "q"}


def _round_operation(operation: Callable[[float, float], float]) -> Any:
    return lambda a, b: to_float32(operation(a, to_float32(b)))


class Float32(float):
    """A number whose arithmetic is in single precision."""

    __add__ = __radd__ = _round_operation(float.__add__)
    __mul__ = __rmul__ = _round_operation(float.__mul__)
    __sub__ = _round_operation(float.__sub__)
    __pow__ = _round_operation(float.__pow__)
    __truediv__ = _round_operation(float.__truediv__)
    __rtruediv__ = _round_operation(float.__rtruediv__)


def to_float32(number: float) -> Any:
    return Float32(array("f", [number])[0])


def _compute_log(number: float) -> Any:
    return to_float32(math.log(number))


def decode_numbers(data: dict[str, Any]) -> array:
    """Return the values of an array, which has one of three keys.

    "values" is a list. "quantized" is the encoding of `packing.py`. "packed" is deflated after byte shuffling: all the
    lowest bytes, then all the next, and so on.
    """
    code = _TYPE_CODES.get(data["dtype"], "d")
    if "quantized" in data:
        shape = [1, *data["shape"]][-2:]
        return array(code, chain(*unpack_rows(_decode_base85(data["quantized"]), *shape)))
    if "packed" in data:
        planes = zlib.decompress(_decode_base85(data["packed"]))
        values = array(code)
        count = len(planes) // values.itemsize
        values.frombytes(b"".join(planes[index::count] for index in range(count)))
        if sys.byteorder == "big":
            values.byteswap()
        return values
    return array(code, map(float, data["values"]) if code in "fd" else data["values"])


def _decode_base85(text: str) -> bytes:
    return base64.b85decode("".join(text.split()))


def _compile_linear_map(component: dict[str, Any]) -> Callable[[Vector], Vector]:
    weights = component["weights"]
    bias = component["bias"] and decode_numbers(component["bias"])
    height, width = weights["shape"]
    layout = weights["type"]
    if layout == "csr":
        values, columns, starts = (decode_numbers(weights[name]) for name in ("data", "indices", "indptr"))
        rows = [(columns[start:stop], values[start:stop]) for start, stop in pairwise(starts)]
    else:
        values = decode_numbers(weights)
        rows = [(array("i", range(width)), values[row * width : (row + 1) * width]) for row in range(height)]
    code = "f" if values.typecode == "f" else "d"

    def apply_linear_map(vector: Vector) -> Vector:
        sums = array(code, [0]) * width
        for row, value in sorted(vector.items()):
            products = array(code, map(float(value).__mul__, rows[row][1]))
            for column, product in zip(rows[row][0], products, strict=True):
                sums[column] += product
        if bias:
            sums = array(code if bias.typecode == "f" else "d", map(float.__add__, sums, bias))
        return dict(enumerate(sums))

    return apply_linear_map


def _compile_trees(component: dict[str, Any]) -> Callable[[Vector], Vector]:
    keys = ("roots", "columns", "thresholds", "children")
    roots, columns, thresholds, children = (decode_numbers(component[key]) for key in keys)
    sum_leaves = _compile_linear_map({"weights": component["values"], "bias": None})

    def apply_trees(vector: Vector) -> Vector:
        leaves = {}
        for node in roots:
            while children[2 * node] >= 0:
                node = children[2 * node + (vector.get(columns[node], 0) > thresholds[node])]
            leaves[node] = 1
        return sum_leaves(leaves)

    return apply_trees


def _compile_transform(component: dict[str, Any]) -> Callable[[Vector], Vector]:
    """Return the function that `component` applies to a sparse vector."""
    kind = component["type"]
    if kind == "LinearMap":
        return _compile_linear_map(component)
    if kind == "Trees":
        return _compile_trees(component)
    steps = [_compile_transform(step) for step in component.get("parts", ())]

    def transform_vector(vector: Vector) -> Vector:
        if kind == "Presence":
            return {column: 1.0 for column, value in vector.items() if value > 0}
        if kind == "Rectifier":
            return {column: value for column, value in vector.items() if value > 0}
        if kind == "Shares":
            total = sum(map(abs, vector.values())) or 1
            return {column: to_float32(value) / total for column, value in vector.items()}
        if kind == "Sum":
            outputs = [step(vector) for step in steps]
            return {key: to_float32(sum(output.get(key, 0) for output in outputs)) for key in set().union(*outputs)}
        for step in steps:
            vector = step(vector)
        return vector

    return transform_vector


class StandalonePredictor:
    """Counts a text's terms, weights them, and scores each class. `root` returns a word's stem.

    `python_source.py` resolves each condition on an attribute, so none may change after `__init__`.
    """

    def __init__(self, model: dict[str, Any], root: Callable[[str], str]) -> None:
        self._counter = counter = model["counter"]
        self._weighter = weighter = model["weighter"]
        self._classifier = classifier = model["classifier"]
        self._evidence = classifier["evidence"]
        self._reads_columns = counter["type"] == "FeatureReader"
        self._reads_text = bool(counter["text_columns"]) or not self._reads_columns
        rules = map(counter["rules"].get, ("banned", "stop_words", "strip", "html", "case_folding"))
        self.matcher = TermMatcher(Tokenizer(root, *rules), counter["terms"])
        self._factors = weighter["factors"] and decode_numbers(weighter["factors"])
        self._length_features = weighter["length_features"] and decode_numbers(weighter["length_features"])
        self._reducer = model["reducer"] and _compile_transform(model["reducer"])
        self._scoring = _compile_transform(classifier["scoring"])
        self._offsets = decode_numbers(classifier["offsets"])
        self._shift = decode_numbers(classifier["shift"])
        self._codes = self._evidence and decode_numbers(self._evidence["codes"])

    def map_texts(self, function: Callable[[list[float], Vector], Any], texts: Any) -> list[Any]:
        """Return `function(scores, values)` for each text, where `values` is the classifier's input."""
        results = []
        for row in texts if self._reads_columns else extract_texts(texts, self._counter["text_columns"]):
            values = self._compute_values(row)
            if self._reducer:
                values = self._reducer(values)
            outputs = self._scoring(values)
            scores = [float(outputs.get(index, 0)) + offset for index, offset in enumerate(self._offsets)]
            results.append(function(scores, values))
        return results

    def select_labels(self, scores: list[float], values: Vector) -> Any:
        """Return the predicted label or, for a multi-label model, the list of labels; None below `min_confidence`."""
        top_index = scores.index(max(scores))
        if self._classifier["multilabel"]:
            is_predicted = [score > 0 for score in scores]
            if not self._classifier["allow_empty"]:
                is_predicted[top_index] = True
            if self._classifier["min_confidence"]:
                pairs = zip(self.compute_probabilities(scores, values), is_predicted, strict=True)
                confidence = min(value if is_chosen else 1 - value for value, is_chosen in pairs)
                if confidence < self._classifier["min_confidence"]:
                    return None
            return list(compress(self._classifier["classes"], is_predicted))
        if self._classifier["min_confidence"]:
            confidence = self.compute_probabilities(scores, values)[top_index]
            if confidence < self._classifier["min_confidence"]:
                return None
        return self._classifier["classes"][top_index]

    def compute_probabilities(self, scores: list[float], values: Vector) -> list[float]:
        """Return the calibrated probabilities, adjusted as in `Evidence.adjust_probabilities`."""
        logits = [self._classifier["scale"] * score + shift for score, shift in zip(scores, self._shift, strict=True)]
        if self._classifier["multilabel"]:
            evidence = self._compute_evidence(scores, values, 1) if self._evidence else 1
            return [min(_compute_sigmoid(logit), evidence) for logit in logits]
        max_logit = max(logits)
        if self._evidence:
            odds = [math.exp(logit - max_logit) + MIN_ODDS for logit in logits]
            odds[logits.index(max_logit)] = 0
            total = sum(odds)
            evidence = self._compute_evidence(scores, values, total)
            excess = evidence * (len(odds) - 1)
            odds = [(1 - evidence) * (excess * value / total + 1 - evidence) if value else 1 + excess for value in odds]
        else:
            odds = [math.exp(logit - max_logit) for logit in logits]
        total = sum(odds)
        return [value / total for value in odds]

    def _compute_evidence(self, scores: list[float], values: Vector, total_odds: float) -> float:
        logit = self._evidence["bias"] + self._evidence["margin_weight"] * (max(scores) - sum(scores) / len(scores))
        logit -= self._evidence["odds_weight"] * math.log(total_odds)
        logit += self._evidence["step"] * sum(self._codes[column] * float(values[column]) for column in values)
        return _compute_sigmoid(max(logit, MIN_EVIDENCE_LOGIT))

    def _compute_values(self, row: Any) -> Vector:
        """`row` is a text or, for a model without text, the count of each column."""
        if self._reads_text:
            matches, token_count, character_count = self.matcher.find_matches(row)
        else:
            token_count = character_count = 1
        weighter = self._weighter
        relative_length = to_float32(token_count or 1) / weighter["mean_length"]
        values = {}
        for column, positions in sorted((group_positions_by_term(matches) if self._reads_text else row).items()):
            count = to_float32(len(positions) if self._reads_text else row[column])
            if self._reads_text and self._counter["lead"]:
                position_weights = map(compute_position_weight, map(to_float32, positions))
                count += self._counter["lead"] * to_float32(math.fsum(position_weights))
            frequency, k1, b = map(weighter.get, ("frequency", "k1", "b"))
            value = transform_frequency(frequency, count, relative_length, _compute_log, k1, b)
            values[column] = value * self._factors[column] if self._factors else value
        if self._weighter["norm"] != "none":
            if self._weighter["norm"] == "length":
                scale = relative_length ** -weighter["length_power"]
            else:
                power = 2 if self._weighter["norm"] == "l2" else 1
                total = sum((to_float32(abs(value)) ** power for value in values.values()), to_float32(0))
                scale = (total or 1) ** (-1 / power)
            values = {column: values[column] * scale for column in values}
        if self._length_features:
            for index, measure in enumerate(compute_length_measures(token_count, character_count, _compute_log)):
                centre, scale = self._length_features[index::2]
                value = min(max((float(measure) - centre) * scale, -LENGTH_LIMIT), LENGTH_LIMIT)
                values[len(self._counter["terms"]) + index] = to_float32(value)
        return values


def _compute_sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2
