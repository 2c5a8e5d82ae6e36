"""Reads numbers and categories from the containers that `predict` accepts. Standard library only."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from autofs.errors import InputError

# The markers that pandas reads as missing, and ARFF's. A file and its DataFrame then give the same result.
MISSING_MARKERS = {"", "?", "#N/A", "<NA>", "N/A", "n/a", "NA", "NaN", "nan", "NaT", "NULL", "null", "None"}
_NUMBER_BY_BOOLEAN = {"true": 1.0, "false": 0.0}
MAX_MAGNITUDE = 3.4e38  # The range of float32.


def parse_number(cell: Any) -> float | None:
    """Return the value of `cell`, NaN if it is missing, or None if it is not a number. A boolean is 0 or 1."""
    text = str(cell).strip()
    if text in MISSING_MARKERS:
        return math.nan
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return _NUMBER_BY_BOOLEAN.get(text.lower())


def require_number(cell: Any, column_name: str) -> float:
    """Return `parse_number(cell)`. Raise InputError unless that is NaN or within the range of float32."""
    number = parse_number(cell)
    if number is None or abs(number) > MAX_MAGNITUDE:
        raise InputError(
            f"The numeric column {column_name!r} holds {str(cell)[:40]!r}, which is not a finite number. "
            "Write numbers as in -1234.5, and leave missing values empty."
        )
    return number


def normalize_category(cell: Any) -> str:
    """Return the category of `cell`, or "" if it is missing. Equal numbers, such as 3 and "3.0", are one category."""
    number = parse_number(cell)
    # From 2**53, distinct integers can be equal as floats.
    if number is None or abs(number) >= 2**53:
        return unicodedata.normalize("NFC", str(cell).strip())
    return "" if math.isnan(number) else repr(number + 0.0).removesuffix(".0")


def encode_categories(cells: Sequence[Any], categories: Sequence[str]) -> list[float]:
    """Return each cell's 1-based index in `categories`, 0 for any other category, or NaN if it is missing."""
    code_by_category = {"": math.nan, **{category: index + 1.0 for index, category in enumerate(categories)}}
    return [code_by_category.get(normalize_category(cell), 0.0) for cell in cells]


def normalize_column_name(name: Any) -> str:
    return str(name).strip().replace("\n", " ")


def is_frame(X: Any) -> bool:
    """Return whether X is a DataFrame or a dict of columns. SciPy's DOK matrix is a Mapping too."""
    return not hasattr(type(X), "toarray") and (isinstance(X, Mapping) or hasattr(X, "columns"))


def check_width(actual_width: int, expected_width: int) -> None:
    if actual_width != expected_width:
        raise InputError(
            f"X has {actual_width} features, but the model is expecting {expected_width} features as input. "
            "Pass every column of the training data, in the same order."
        )


def extract_columns(X: Any, names: Sequence[str], positions: Sequence[int], width: int) -> list[list[Any]]:
    """Return the cells of the columns `names` of X, which in a matrix have the indices `positions`.

    X is a DataFrame, a dict of columns, a list of dicts, or a matrix of `width` columns: an array, a sparse matrix
    or a list of lists. If `width` is 0, a matrix may have any width, and absent columns are zero.
    """
    if is_frame(X):
        return _select_named_columns(X, names)
    rows = X.toarray() if hasattr(X, "toarray") else X
    rows = rows.tolist() if hasattr(rows, "tolist") else list(rows)
    if rows and all(isinstance(row, Mapping) for row in rows):
        # A key that only some records have is a missing value in the others.
        keys = dict.fromkeys(key for row in rows for key in row)
        return _select_named_columns({key: [row.get(key) for row in rows] for key in keys}, names)
    for row in rows:
        if isinstance(row, (str, bytes, Mapping)) or not hasattr(row, "__len__"):
            raise InputError(
                "The model reads columns, so X must be 2-dimensional: a DataFrame, a matrix or a list of dicts. "
                "Reshape your data; for one row, pass [row]."
            )
        check_width(len(row), width or len(row))
    return [[row[position] if position < len(row) else 0 for row in rows] for position in positions]


def _select_named_columns(table: Any, names: Sequence[str]) -> list[list[Any]]:
    key_by_name = {normalize_column_name(key): key for key in getattr(table, "columns", table)}
    columns = []
    for name in names:
        if name not in key_by_name:
            raise InputError(f"The model reads the column {name!r}, which X lacks. Add or rename it.")
        column = table[key_by_name[name]]
        if isinstance(column, (str, bytes, Mapping)) or not hasattr(column, "__iter__"):
            raise InputError(f"The column {name!r} must be a list with a value for each row. For one row, pass [row].")
        columns.append(list(column))
    if len(set(map(len, columns))) > 1:
        raise InputError("The columns of X differ in length. Pass a value for each row in every column.")
    return columns
