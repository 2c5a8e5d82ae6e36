"""JSON serialization that preserves the source values of typed formats."""

import base64
import datetime
import json
import math
from decimal import Decimal
from typing import Any


class JsonFloat(float):
    """A JSON number that keeps its `literal`, so `1.50` and `1e400` survive a round trip."""

    __slots__ = ("literal",)
    literal: str

    def __new__(cls, literal: str) -> "JsonFloat":
        number = float.__new__(cls, literal)
        number.literal = literal
        return number


def encode_json(value: Any, ensure_ascii: bool = True) -> str:
    """Serialize `value` like `json.dumps`, with number literals and decimals exact.

    Dates and times become ISO 8601 strings, bytes that are not UTF-8 become Base64, and a
    non-finite float without a JSON literal becomes null.
    """
    if isinstance(value, dict):
        members = (
            f"{encode_json(str(key), ensure_ascii)}: {encode_json(item, ensure_ascii)}" for key, item in value.items()
        )
        return "{" + ", ".join(members) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(encode_json(item, ensure_ascii) for item in value) + "]"
    if isinstance(value, JsonFloat):
        return value.literal
    if isinstance(value, float | Decimal):
        return str(value) if math.isfinite(value) else "null"
    return (_ASCII_ENCODER if ensure_ascii else _UNICODE_ENCODER).encode(value)


def _convert_to_string(value: Any) -> str:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return base64.b64encode(value).decode()
    return str(value)


_ASCII_ENCODER = json.JSONEncoder(default=_convert_to_string)
_UNICODE_ENCODER = json.JSONEncoder(default=_convert_to_string, ensure_ascii=False)
