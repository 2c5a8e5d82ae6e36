"""Locating the records in a JSON document, in the layouts that pandas and dataset sites write."""

from itertools import islice
from typing import Any

from autofs.corpus import limits
from autofs.corpus.formats.flattening import build_depth_error
from autofs.corpus.formats.listing import find_training_name
from autofs.corpus.inference.column_names import is_common_name
from autofs.corpus.messages import format_list, format_option, quote_value
from autofs.corpus.table import format_cell
from autofs.errors import InputError, build_unknown_name_error

_RECORD_LIST_KEYS = ("data", "rows", "common_examples")


def extract_records(document: Any, name: str, selected_key: str | None, depth: int = 0) -> list[Any]:
    """Return the records of `document`. `selected_key` chooses among several lists; `name` is the file's."""
    if depth > limits.MAX_JSON_DEPTH:
        raise build_depth_error(name)
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        return [document]
    values = list(document.values())
    if selected_key in document:
        return extract_records(document[selected_key], name, None, depth + 1)
    if len(values) == 1 and isinstance(values[0], dict):
        return extract_records(values[0], name, selected_key, depth + 1)
    if selected_key is not None:
        raise build_unknown_name_error("key", selected_key, map(quote_value, islice(document, 40)))
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        rows = (row for row in document["data"] if isinstance(row, list))
        return [dict(zip(map(format_cell, document["columns"]), row, strict=False)) for row in rows]
    records = _extract_from_lists(document, name)
    if records is not None:
        return records
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for key in values[0]):
            return [{key: column.get(index) for key, column in document.items()} for index in values[0]]
        return values
    return [document] if document else []


def _extract_from_lists(document: dict[str, Any], name: str) -> list[Any] | None:
    """Return the records if the lists in `document` are columns, a list of records, or the texts of each class."""
    lists = {key: value for key, value in document.items() if isinstance(value, list) and value}
    has_only_lists = bool(lists) and len(lists) == len(document)
    if has_only_lists and len(lists) == 1:
        return next(iter(lists.values()))
    if has_only_lists and _are_columns(lists):
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    table_keys = [key for key, value in lists.items() if isinstance(value[0], dict | list)]
    table_keys = [key for key in table_keys if key in _RECORD_LIST_KEYS] or table_keys
    if len(table_keys) > 1:
        raise InputError(
            f"{name} holds several lists of rows: {format_list(table_keys)}. "
            f"Choose with {format_option('--sheet', find_training_name(table_keys))}."
        )
    if table_keys:
        return lists[table_keys[0]]
    if has_only_lists:
        return [{"text": text, "label": label} for label, texts in lists.items() for text in texts]
    return None


def _are_columns(lists: dict[str, list[Any]]) -> bool:
    """Return whether `lists` are a table's columns, rather than the texts of each class or several tables."""
    if len(set(map(len, lists.values()))) > 1 or all(isinstance(cells[0], dict | list) for cells in lists.values()):
        return False
    return any(map(is_common_name, lists)) or any(
        len(set(map(repr, cells))) <= len(cells) / 2 for cells in lists.values()
    )
