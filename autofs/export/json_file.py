"""The JSON export: a model as plain data. docs/formats.md describes every field."""

import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from autofs.runtime import storage
from autofs.runtime.metadata import ModelMetadata
from autofs.runtime.model import Model
from autofs.runtime.schema import FORMAT, check_format

_STEPS = ("counter", "weighter", "reducer", "classifier")


def encode_array(array: np.ndarray) -> dict[str, Any]:
    """Return `array` as JSON data, in row-major order. Each float has its shortest round-trip representation."""
    values = array.ravel().tolist()
    if array.dtype.kind == "f":
        values = [float(text) if math.isfinite(float(text)) else text for text in array.ravel().astype(str).tolist()]
    return {"dtype": array.dtype.name, "shape": list(array.shape), "values": values}


def decode_array(data: dict[str, Any]) -> np.ndarray:
    if np.dtype(data["dtype"]).kind not in "biuf":
        raise ValueError(f"an array has the unsupported dtype {data['dtype']}")
    return np.array(data["values"], data["dtype"]).reshape(data["shape"])


def encode_model(model: Model, array_encoder: Callable[[np.ndarray], Any] = encode_array) -> dict[str, Any]:
    steps = {name: storage.encode(getattr(model, name), array_encoder) for name in _STEPS}
    return {"autofs_format": FORMAT, "about": json.loads(json.dumps(model.metadata.to_dict())), **steps}


def decode_model(data: dict[str, Any], array_decoder: Callable[[dict[str, Any]], np.ndarray] = decode_array) -> Model:
    check_format(data["autofs_format"], "This model")
    steps = {name: storage.decode(data[name], array_decoder) for name in _STEPS}
    return Model(**steps, metadata=ModelMetadata.from_dict(data["about"]))


def dumps(model: Model) -> bytes:
    lines = (f'"{key}": {json.dumps(value, ensure_ascii=False)}' for key, value in encode_model(model).items())
    # A lone surrogate, which UTF-8 cannot hold, becomes its JSON escape.
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode(errors="backslashreplace")


def loads(data: bytes) -> Model:
    return decode_model(json.loads(data))
