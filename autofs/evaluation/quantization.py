"""Post-training quantization of a recipe's fitted steps, for recipes that have a `precision`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from autofs.runtime.component import Transform
from autofs.runtime.maps import Chain, LinearMap, Presence, Sum
from autofs.runtime.packing import quantize_array
from autofs.runtime.weighter import Weighter

# A bias is one row, and its error affects every text.
_BIAS_BIT_COUNT = 8
# These norms depend on the factors, which therefore cannot move into the weights.
_FACTOR_DEPENDENT_NORMS = ("l1", "l2")
_INPUT_LAYER = 0
_OUTPUT_LAYER = -1


def quantize_factors(weighter: Weighter, bit_count: int) -> Weighter:
    """Quantize factors that cannot be folded. This precedes training, so the classifier adapts to the rounding."""
    if weighter.factors is None or weighter.norm not in _FACTOR_DEPENDENT_NORMS:
        return weighter
    return replace(weighter, factors=quantize_array(weighter.factors, bit_count))


def fold_factors(weighter: Weighter, transform: Transform) -> tuple[Weighter, Transform]:
    """Multiply the weighter's factors into the weights of `transform`, if that leaves its output unchanged."""
    factors = weighter.factors
    if factors is None or weighter.norm in _FACTOR_DEPENDENT_NORMS:
        return weighter, transform
    if isinstance(transform, Chain) and isinstance(transform.parts[0], Presence) and (factors > 0).all():
        return replace(weighter, factors=None), transform

    def scale_rows(layer: LinearMap) -> LinearMap:
        weights = layer.weights.copy()
        weights[: len(factors)] *= factors[:, None]
        return replace(layer, weights=weights)

    folded_transform = _replace_layer(transform, _INPUT_LAYER, scale_rows)
    if folded_transform is None:
        return weighter, transform
    return replace(weighter, factors=None), folded_transform


def center_class_weights(scoring: Transform) -> Transform:
    """Subtract each input's median weight over the classes, which changes no softmax and leaves most codes near 0."""

    def center_layer(layer: LinearMap) -> LinearMap:
        bias = None if layer.bias is None else _subtract_median(layer.bias)
        return LinearMap(_subtract_median(layer.weights), bias)

    return _replace_layer(scoring, _OUTPUT_LAYER, center_layer) or scoring


def quantize_weights(transform: Transform, bit_count: int) -> Transform:
    """Quantize each dense linear layer of `transform`, with one scale for each input."""
    if isinstance(transform, Chain | Sum):
        return replace(transform, parts=[quantize_weights(part, bit_count) for part in transform.parts])
    if not (isinstance(transform, LinearMap) and isinstance(transform.weights, np.ndarray)):
        return transform
    bias = None if transform.bias is None else quantize_array(transform.bias, _BIAS_BIT_COUNT)
    return LinearMap(quantize_array(transform.weights, bit_count), bias)


def _subtract_median(array: np.ndarray) -> np.ndarray:
    """The lower median is an element of the row, so one weight in each row becomes exactly 0."""
    median_index = (array.shape[-1] - 1) // 2
    return array - np.sort(array, axis=-1)[..., [median_index]]


def _replace_layer(transform: Transform, index: int, function: Callable[[LinearMap], LinearMap]) -> Transform | None:
    """Apply `function` to the layer at `index` of every branch. Return None unless each is a dense linear layer."""
    if isinstance(transform, LinearMap):
        return function(transform) if isinstance(transform.weights, np.ndarray) else None
    if not isinstance(transform, Chain | Sum):
        return None
    parts: list[Any] = list(transform.parts)
    for part_index in range(len(parts)) if isinstance(transform, Sum) else [index]:
        parts[part_index] = _replace_layer(parts[part_index], index, function)
    return None if None in parts else replace(transform, parts=parts)
