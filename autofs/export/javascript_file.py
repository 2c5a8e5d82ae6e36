"""The JavaScript export: one ES module without dependencies."""

import base64
import json
import re
import zlib
from typing import Any

import numpy as np

from autofs.errors import InputError
from autofs.export.components import describe_unsupported_step, has_roots
from autofs.export.javascript.patterns import UntranslatableError, translate_pattern
from autofs.export.javascript.program import build_program, format_literal
from autofs.export.json_file import decode_model, encode_model
from autofs.runtime.columns import FeatureReader
from autofs.runtime.model import Model
from autofs.runtime.packing import pack_array, unpack_array
from autofs.runtime.text.tokenizer import compile_banned_pattern

_MAX_SAFE_INTEGER = 2**53 - 1
_QUANTIZED = "quantized"
_DECODERS = {"float32": "decodeFloat32", "float64": "decodeFloat64", "int8": "decodeInt8", "int32": "decodeInt32"}
_JSDOC_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}
_SETTINGS_PREFIX = "// autofs.load: "

_TEMPLATE = """\
// A {kind} classifier from autofs.
export const CLASSES={classes};
export const TERMS={terms};
const ARRAYS={arrays};
{program}
{settings_prefix}{settings}
"""


class _ArrayTable:
    """The module's constant ARRAYS: each distinct array's packed or little-endian bytes, in Base64."""

    def __init__(self) -> None:
        self.index_by_data: dict[str, int] = {}

    def add_array(self, array: np.ndarray) -> dict[str, Any]:
        """Store `array`, and return its description for `_decode_array`."""
        quantized_data = pack_array(array)
        data = quantized_data or array.astype(_get_stored_type(array.dtype)).tobytes()
        index = self.index_by_data.setdefault(base64.b64encode(data).decode(), len(self.index_by_data))
        return {"dtype": _QUANTIZED if quantized_data else array.dtype.name, "shape": list(array.shape), "index": index}

    def embed_array(self, array: np.ndarray) -> str:
        """Store `array`, and return the JavaScript expression that decodes it."""
        description = self.add_array(array)
        if description["dtype"] == _QUANTIZED:
            return f"decodeQuantized({description['index']},{array.size},{array.shape[-1]})"
        return f"{_DECODERS[_get_stored_type(array.dtype).name]}({description['index']})"


def _get_stored_type(dtype: np.dtype) -> np.dtype:
    if dtype.kind != "f":
        return np.dtype("i1" if dtype == np.int8 else "<i4")
    return np.dtype("<f4" if dtype == np.float32 else "<f8")


def _decode_array(description: dict[str, Any], arrays: list[str]) -> np.ndarray:
    data = base64.b64decode(arrays[description["index"]])
    if description["dtype"] == _QUANTIZED:
        return unpack_array(data, description["shape"])
    dtype = np.dtype(description["dtype"])
    if dtype.kind not in "biuf":
        raise ValueError(f"an array has the unsupported dtype {dtype}")
    return np.frombuffer(data, _get_stored_type(dtype)).astype(dtype).reshape(description["shape"])


def find_unsupported_reason(model: Model) -> str | None:
    """Return the reason why `model` cannot be written as JavaScript, or None if it can."""
    rules = model.counter.rules
    if rules.html:
        return "it reads HTML, which needs a table of 2,231 character references"
    if has_roots(model):
        return f"its terms include {rules.roots}, and the module has no code for them"
    for number, pattern in enumerate(rules.banned, 1):
        try:
            translate_pattern(compile_banned_pattern(pattern))
        except UntranslatableError as error:
            return f"its banned pattern {number}, /{pattern}/, has {error}, which has no exact translation"
    for label in model.classifier.classes:
        if isinstance(label, int) and abs(label) > _MAX_SAFE_INTEGER:
            return f"its label {label} is too large for a JavaScript number"
    return describe_unsupported_step(model)


def dumps(model: Model) -> bytes:
    reason = find_unsupported_reason(model)
    if reason:
        raise InputError(f"This model cannot be written as JavaScript: {reason}. Choose another --format.")
    arrays = _ArrayTable()
    program = build_program(model, arrays.embed_array)
    settings = encode_model(model, arrays.add_array)
    terms = settings["counter"].pop("terms")
    classes = settings["classifier"].pop("classes")
    label_type = _format_union([_JSDOC_TYPES[type(label)] for label in classes])
    compressed_settings = zlib.compress(format_literal(settings).encode(), zlib.Z_BEST_COMPRESSION)
    return _TEMPLATE.format(
        kind="table" if isinstance(model.counter, FeatureReader) else "text",
        classes=format_literal(classes),
        terms=format_literal(terms),
        arrays=format_literal(list(arrays.index_by_data)),
        program=_annotate_functions(program, model, label_type),
        settings_prefix=_SETTINGS_PREFIX,
        settings=base64.b64encode(compressed_settings).decode(),
    ).encode()


def build_function_body(model: Model) -> str:
    """Return the module's code as the body of a function, for the report. It omits the settings and metadata.

    The function returns an object with CLASSES, `predict`, `predictProba` and `listMatchingTerms`.
    """
    arrays = _ArrayTable()
    program = build_program(model, arrays.embed_array, is_for_report=True)
    constants = {
        "CLASSES": model.classifier.class_names,
        "TERMS": list(model.counter.terms),
        "ARRAYS": list(arrays.index_by_data),
    }
    declarations = "".join(f"const {name}={format_literal(value)};" for name, value in constants.items())
    code, *functions = program.rsplit("export ", 3)
    return f"{declarations}{code}{''.join(functions)}return{{CLASSES,predict,predictProba,listMatchingTerms}}"


def _format_union(types: list[str]) -> str:
    distinct_types = list(dict.fromkeys(types))
    return f"({'|'.join(distinct_types)})" if len(distinct_types) > 1 else distinct_types[0]


def _annotate_functions(program: str, model: Model, label_type: str) -> str:
    """Add JSDoc types to the two exports that end `program`."""
    prediction_type = f"{label_type}[]" if model.classifier.multilabel else label_type
    if model.classifier.min_confidence:
        prediction_type = f"({prediction_type}|null)"
    parameter = "rows: object[]" if isinstance(model.counter, FeatureReader) else "texts: string[]"
    code, *functions = program.rsplit("export ", 2)
    for function, result_type in zip(functions, (prediction_type, "number[]"), strict=True):
        code += f"\n/** @type {{({parameter}) => {result_type}[]}} */\nexport {function}"
    return code


def loads(data: bytes) -> Model:
    """Read the module's constants and its last comment. The file is not run."""
    source = data.decode("utf-8-sig")
    comment = re.search(f"^{_SETTINGS_PREFIX}(.*)", source, re.MULTILINE)
    if not comment:
        raise ValueError(f"it has no line that starts with {_SETTINGS_PREFIX.strip()!r}")
    try:
        settings = json.loads(zlib.decompress(base64.b64decode(comment[1])))
    except zlib.error as error:
        raise ValueError(error) from None
    settings["counter"]["terms"] = _read_constant(source, "TERMS")
    settings["classifier"]["classes"] = _read_constant(source, "CLASSES")
    arrays = _read_constant(source, "ARRAYS")
    return decode_model(settings, lambda description: _decode_array(description, arrays))


def _read_constant(source: str, name: str) -> Any:
    declaration = re.search(rf"^(?:export )?const {name} ?=\s*", source, re.MULTILINE)
    if not declaration:
        raise ValueError(f"it defines no {name}")
    value, _ = json.JSONDecoder().raw_decode(source, declaration.end())
    return value
