"""Conversion of JSON values to cells. Nested objects become columns with dotted names."""

import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

from autofs.corpus import limits
from autofs.corpus.formats.json_values import JsonFloat, encode_json
from autofs.corpus.messages import build_count_limit_error
from autofs.corpus.table import TypedCell, format_cell
from autofs.errors import InputError

_LONE_SURROGATE = re.compile(r"[\ud800-\udfff]")


def flatten_record(
    record: dict[str, Any], name: str, *, typed: bool = False, prefix: str = "", depth: int = 1
) -> dict[str, str]:
    """Return the cells of `record` by column name. `name` is the file's; `typed` makes each a `TypedCell`."""
    if depth > limits.MAX_JSON_DEPTH:
        raise build_depth_error(name)
    cells: dict[str, str] = {}
    for key, value in record.items():
        column = prefix + replace_surrogates(key)
        if isinstance(value, dict):
            cells |= flatten_record(value, name, typed=typed, prefix=f"{column}.", depth=depth + 1)
        else:
            cells[column] = format_json_cell(value, name, typed=typed, depth=depth)
    return cells


def format_json_cell(value: Any, name: str, *, typed: bool, depth: int = 1) -> str:
    if isinstance(value, str):
        value = replace_surrogates(value)
        text = value
    elif isinstance(value, bool):
        text = str(value).lower()
    elif isinstance(value, int):
        text = str(value)
    elif isinstance(value, JsonFloat):
        text = value.literal if value == value else ""
    elif isinstance(value, list | dict):
        _check_depth(value, name, depth)
        text = replace_surrogates(encode_json(value, ensure_ascii=False) if typed else format_cell(value))
    else:
        text = format_cell(value)
    return TypedCell(text, value) if typed else text


def collect_columns(records: Iterable[dict[str, Any]], name: str) -> list[str]:
    """Return every column that `flatten_record` gives for `records`, in order of first occurrence."""
    columns: dict[str, None] = {}

    def add_columns(record: dict[str, Any], prefix: str, depth: int) -> None:
        if depth > limits.MAX_JSON_DEPTH:
            raise build_depth_error(name)
        for key, value in record.items():
            if isinstance(value, dict):
                add_columns(value, f"{prefix}{key}.", depth + 1)
            else:
                columns[prefix + key] = None

    for record in records:
        add_columns(record, prefix="", depth=1)
        if len(columns) > limits.MAX_COLUMNS:
            raise build_count_limit_error(name, limits.MAX_COLUMNS, "columns")
    return list(dict.fromkeys(map(replace_surrogates, columns)))


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates, which an escape can express (as in a truncated tweet) but UTF-8 cannot."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def build_depth_error(name: str) -> InputError:
    return InputError(f"{name} nests deeper than the limit of {limits.MAX_JSON_DEPTH} levels. Save flat records.")


def _check_depth(value: list[Any] | dict[str, Any], name: str, depth: int) -> None:
    containers = [value]
    for _ in range(depth, limits.MAX_JSON_DEPTH + 1):
        items = chain.from_iterable(item.values() if isinstance(item, dict) else item for item in containers)
        containers = [item for item in items if isinstance(item, list | dict)]
        if not containers:
            return
    raise build_depth_error(name)
