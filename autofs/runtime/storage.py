"""Serialization of components as JSON data and arrays. Deserialization runs no code from the data."""

import io
import json
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from scipy import sparse

from autofs.runtime import schema
from autofs.runtime.component import ModelComponent


def encode(value: Any, encode_array: Callable[[np.ndarray], Any]) -> Any:
    """Return JSON data for a component or one of its fields. `encode_array` returns the JSON of an array."""

    def encode_fields(fields: dict[str, Any]) -> dict[str, Any]:
        return {key: encode(field, encode_array) for key, field in fields.items()}

    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [item if type(item) is str else encode(item, encode_array) for item in value]
    if isinstance(value, dict):
        return {"type": "dict", "items": encode_fields(value)}
    if isinstance(value, ModelComponent):
        return {"type": schema.get_tag(type(value)), **encode_fields(schema.get_stored_fields(value))}
    if isinstance(value, np.ndarray):
        return {"type": "array", **encode_array(value)}
    if sparse.issparse(value):
        matrix = sparse.csr_matrix(value)
        arrays = {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr}
        return {"type": "csr", "shape": list(matrix.shape), **encode_fields(arrays)}
    import skops.io

    return {"type": "skops", **encode_fields({"bytes": np.frombuffer(skops.io.dumps(value), np.uint8)})}


def decode(data: Any, decode_array: Callable[[dict[str, Any]], np.ndarray]) -> Any:
    """The inverse of `encode`."""
    if isinstance(data, list):
        return [item if type(item) is str else decode(item, decode_array) for item in data]
    if not isinstance(data, dict):
        return data
    tag = data["type"]
    if tag == "array":
        return decode_array(data)
    if tag == "dict":
        return {key: decode(item, decode_array) for key, item in data["items"].items()}
    fields = {key: decode(field, decode_array) for key, field in data.items() if key != "type"}
    if tag == "csr":
        matrix = sparse.csr_matrix((fields["data"], fields["indices"], fields["indptr"]), tuple(fields["shape"]))
        matrix.check_format(full_check=True)
        return matrix
    if tag == "skops":
        import skops.io

        return skops.io.loads(fields["bytes"].tobytes())
    component_class = schema.get_class(tag)
    return component_class(**schema.get_init_arguments(component_class, fields))


def is_portable(value: Any) -> bool:
    """Return whether `load` restores `value` from `save` in a process that has imported no plugin."""
    if value is None or isinstance(value, str | int | float | np.number | np.bool_) or sparse.issparse(value):
        return True
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    if isinstance(value, list | tuple):
        return all(map(is_portable, value))
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_portable(item) for key, item in value.items())
    if isinstance(value, ModelComponent):
        return schema.is_builtin(type(value)) and is_portable(schema.get_stored_fields(value))
    if not type(value).__module__.startswith("sklearn."):
        return False
    import skops.io

    return not skops.io.get_untrusted_types(data=skops.io.dumps(value))


def save(component: ModelComponent, file: IO[bytes]) -> None:
    """Write an .npz archive: `component` as UTF-8 JSON in the member `json`, and each array in a numbered member."""
    arrays: dict[str, Any] = {}

    def encode_array(array: np.ndarray) -> dict[str, str]:
        key = str(len(arrays))
        arrays[key] = array
        return {"key": key}

    text = json.dumps({"format": schema.FORMAT, "part": encode(component, encode_array)})
    np.savez(file, allow_pickle=False, json=np.frombuffer(text.encode(), np.uint8), **arrays)


def load(file: IO[bytes]) -> Any:
    """Read an archive from `save`. Pickles name this function."""
    with np.load(file, allow_pickle=False) as archive:
        data = json.loads(archive["json"].tobytes())
        schema.check_format(data["format"], "This model")
        return decode(data["part"], lambda array: archive[array["key"]])


class DeferredCall:
    """An object that unpickles as `function(argument)`."""

    def __init__(self, function: Callable[[Any], Any], argument: Any) -> None:
        self._function = function
        self._argument = argument

    def __reduce__(self) -> tuple[Any, ...]:
        return self._function, (self._argument,)


def defer_load(component: ModelComponent) -> DeferredCall:
    """Return an object that unpickles as `component`, through `load`, and so names none of its classes."""
    archive = io.BytesIO()
    save(component, archive)
    return DeferredCall(load, DeferredCall(io.BytesIO, archive.getvalue()))
