"""The Python export: one file that needs only the standard library."""

import ast
import base64
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from autofs.errors import InputError
from autofs.export.components import describe_unsupported_step, has_roots, iter_components
from autofs.export.json_file import decode_array, decode_model, encode_array, encode_model
from autofs.export.python_source import LINE_WIDTH, build_runtime_source, build_stemmer_source, format_multiline_string
from autofs.export.standalone import decode_numbers
from autofs.runtime.columns import FeatureReader
from autofs.runtime.maps import LinearMap
from autofs.runtime.model import Model
from autofs.runtime.packing import pack_array
from autofs.runtime.trees import Trees

TARGET_BYTES = 100_000
# More weights than this exceed TARGET_BYTES as decimal literals, and are slow to format.
_MAX_UNPACKED_WEIGHTS = 10_000
_MIN_PACKED_SIZE = 100
_INDENT = "    "
# Columns that a line reserves for the key in front of a value.
_KEY_WIDTH = 24
_LENGTH_ROW_NAMES = ("length in tokens", "length of tokens")
_TEXT_DESCRIPTION = "A text classifier from autofs: predict(texts), predict_proba(texts)."
_TABLE_DESCRIPTION = (
    "A classifier from autofs: predict(rows), predict_proba(rows). A row is a dict or a full-width list."
)

# Users' text enters this template only through `repr`, as a string or a comment in MODEL.
_TEMPLATE = '''\
"""{description}"""
MODEL = {model}
{stemmer}{runtime}
'''


def find_unsupported_reason(model: Model) -> str | None:
    """Return the reason why `model` cannot be written as Python, or None if it can."""
    rules = model.counter.rules
    if has_roots(model) and rules.roots == "lemmas":
        return "its lemmas need a dictionary"
    if has_roots(model) and not build_stemmer_source(rules.language):
        return f"the installed snowballstemmer has no {rules.language} stemmer"
    return describe_unsupported_step(model)


def dumps(model: Model) -> bytes:
    """Return the most readable module under TARGET_BYTES, or else the smallest. The weights are always exact."""
    reason = find_unsupported_reason(model)
    if reason:
        raise InputError(f"This model cannot be written as Python: {reason}. Choose another --format.")
    for source in _render_variants(model):
        if len(source) < TARGET_BYTES:
            break
    return source


def _render_variants(model: Model) -> Iterator[bytes]:
    """Yield equivalent modules, each smaller and less readable than the last."""
    components = list(iter_components(model))
    weight_count = sum(component.weights.size for component in components if isinstance(component, LinearMap))
    node_count = sum(len(component.columns) for component in components if isinstance(component, Trees))
    if weight_count + node_count <= _MAX_UNPACKED_WEIGHTS:
        yield _render_module(model, _encode_plain_array)
    yield _render_module(model, _pack_array)
    if has_roots(model):
        yield _render_module(model, _pack_array, packed_stemmer=True)


def _render_module(model: Model, array_encoder: Callable[[np.ndarray], Any], packed_stemmer: bool = False) -> bytes:
    data = encode_model(model, array_encoder)
    stemmer = build_stemmer_source(model.counter.rules.language, packed_stemmer) if has_roots(model) else None
    return _TEMPLATE.format(
        description=_TABLE_DESCRIPTION if isinstance(model.counter, FeatureReader) else _TEXT_DESCRIPTION,
        model=_format_literal(data, indent="", terms=model.counter.terms),
        stemmer=f"{stemmer.code}\n" if stemmer else "",
        runtime=build_runtime_source(data, stemmer.class_name if stemmer else None),
    ).encode()


def loads(data: bytes) -> Model:
    """Read the literal MODEL. The file is not run."""
    for node in ast.parse(data).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "MODEL":
            return decode_model(ast.literal_eval(node.value), _unpack_array)
    raise ValueError("it defines no MODEL")


def _encode_quantized_array(array: np.ndarray) -> dict[str, Any] | None:
    data = pack_array(array) if array.size >= _MIN_PACKED_SIZE else None
    if data is None:
        return None
    return {"dtype": array.dtype.name, "shape": list(array.shape), "quantized": base64.b85encode(data).decode()}


def _encode_plain_array(array: np.ndarray) -> dict[str, Any]:
    return _encode_quantized_array(array) or encode_array(array)


def _pack_array(array: np.ndarray) -> dict[str, Any]:
    if array.size < _MIN_PACKED_SIZE or array.dtype.name not in ("float32", "float64", "int8", "int32", "int64"):
        return encode_array(array)
    return _encode_quantized_array(array) or _deflate_array(array)


def _deflate_array(array: np.ndarray) -> dict[str, Any]:
    # Byte shuffling: the planes of signs and exponents compress well.
    planes = array.astype(array.dtype.newbyteorder("<")).ravel().view(np.uint8).reshape(array.size, -1).T
    # Huffman coding alone is best on high-entropy weights, and LZ77 on the few distinct values of naive Bayes.
    strategies = (zlib.Z_HUFFMAN_ONLY, zlib.Z_DEFAULT_STRATEGY)
    data = min((_compress_planes(planes, strategy) for strategy in strategies), key=len)
    return {"dtype": array.dtype.name, "shape": list(array.shape), "packed": base64.b85encode(data).decode()}


def _compress_planes(planes: np.ndarray, strategy: int) -> bytes:
    """Return a zlib stream in which each row of `planes` starts a new block."""
    compressor = zlib.compressobj(zlib.Z_BEST_COMPRESSION, strategy=strategy)
    blocks = [compressor.compress(plane.tobytes()) + compressor.flush(zlib.Z_BLOCK) for plane in planes]
    return b"".join(blocks) + compressor.flush()


def _unpack_array(data: dict[str, Any]) -> np.ndarray:
    try:
        return decode_array(data if "values" in data else data | {"values": decode_numbers(data)})
    except zlib.error as error:
        raise ValueError(error) from None


def _format_literal(value: Any, indent: str, terms: list[str]) -> str:
    """Return `value` as a Python literal, wrapped at LINE_WIDTH."""
    if not isinstance(value, dict | list) or len(indent) + len(repr(value)) <= LINE_WIDTH - _KEY_WIDTH:
        return repr(value)
    item_indent = indent + _INDENT
    item_width = LINE_WIDTH - len(item_indent)
    if isinstance(value, dict):
        items = [f"{key!r}: {_format_field(value, key, item_indent, terms)}," for key in value]
        return _format_block("{}", _wrap_items(items, item_width), indent)
    if any(isinstance(item, dict) for item in value):
        return _format_block("[]", [_format_literal(item, item_indent, terms) + "," for item in value], indent)
    return _format_block("[]", _wrap_items([f"{item!r}," for item in value], item_width), indent)


def _format_field(fields: dict[str, Any], key: str, indent: str, terms: list[str]) -> str:
    is_array = fields.get("type") == "array"
    if is_array and key in ("packed", "quantized"):
        return format_multiline_string(fields[key])
    if is_array and key == "values":
        return _format_array_values(fields[key], fields["shape"], indent, terms)
    return _format_literal(fields[key], indent, terms)


def _format_array_values(values: list[Any], shape: list[int], indent: str, terms: list[str]) -> str:
    """Format the values of an array. A matrix with a row for each term gets the terms as comments."""
    if len(shape) != 2 or shape[0] - len(terms) not in (0, len(_LENGTH_ROW_NAMES)):
        return _format_literal(values, indent, terms)
    row_count, width = shape
    row_names = [*map(repr, terms), *_LENGTH_ROW_NAMES]
    lines = []
    for row in range(row_count):
        numbers = " ".join(f"{number!r}," for number in values[row * width : (row + 1) * width])
        lines.append(f"{numbers}  # {row_names[row]}")
    return _format_block("[]", lines, indent)


def _wrap_items(items: list[str], width: int) -> list[str]:
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + len(item) < width and "\n" not in lines[-1] + item:
            lines[-1] += f" {item}"
        else:
            lines.append(item)
    return lines


def _format_block(brackets: str, lines: list[str], indent: str) -> str:
    return "\n".join([brackets[0], *(indent + _INDENT + line for line in lines), indent + brackets[1]])
