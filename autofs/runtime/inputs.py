"""Extracts texts from the containers that `predict` accepts. Standard library only."""

from collections.abc import Mapping, Sequence
from typing import Any

from autofs.errors import InputError


def extract_texts(X: Any, text_columns: Sequence[str]) -> list[str]:
    """Return one text for each row of X: a sequence of texts, or a DataFrame or dict that holds `text_columns`."""
    if isinstance(X, list):
        columns = [X]
    elif isinstance(X, str | bytes):
        raise InputError("Pass a list of texts, not one text: model.predict([text]).")
    elif isinstance(X, Mapping) or hasattr(X, "columns"):
        columns = _select_text_columns(X, text_columns)
    else:
        columns = list(X.T) if getattr(X, "ndim", 1) == 2 else [X]
    if len(columns) == 1:
        return list(map(_convert_to_text, columns[0]))
    return ["\n".join(filter(None, map(_convert_to_text, cells))) for cells in zip(*columns, strict=True)]


def _select_text_columns(table: Any, text_columns: Sequence[str]) -> list[Any]:
    key_by_name = {str(key): key for key in getattr(table, "columns", table)}
    if text_columns and all(name in key_by_name for name in text_columns):
        names = text_columns
    elif len(key_by_name) == 1:
        names = list(key_by_name)
    else:
        raise InputError(
            f"The table has the columns {list(key_by_name)}, but the model reads {text_columns}. "
            "Rename them, or pass the column of texts alone."
        )
    columns = [table[key_by_name[name]] for name in names]
    for name, column in zip(names, columns, strict=True):
        if isinstance(column, str | bytes | Mapping) or not hasattr(column, "__iter__"):
            raise InputError(f"The column {name!r} must be a list of texts, not {type(column).__name__}.")
    return columns


def _convert_to_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes | list | tuple | dict):
        raise InputError(f"Each text must be a string, not {type(cell).__name__}. Pass a flat list of strings.")
    # A missing value is an empty text. NaN, NaT and NA are the values for which `==` is not True.
    return str(cell) if cell is not None and str(cell == cell) == "True" else ""
