"""Reads lists, arrays, sparse matrices, Series and DataFrames."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np

from autofs.corpus.formats.matrix import FeatureMatrix
from autofs.corpus.inference import column_names
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Table, format_cell
from autofs.errors import InputError
from autofs.runtime.cells import is_frame, normalize_column_name
from autofs.runtime.feature_table import InputLayout

_TABLE_NAME = "data"
_NUMERIC_DTYPE = re.compile(r"(u?int|float)\d+|bool(ean)?", re.IGNORECASE)
_NamedColumns = list[tuple[str, list[Any]]]


@dataclass
class MemoryTable(Table):
    columns: list[list[Any]] = field(default_factory=list)
    """The original objects, from which labels take their type."""


@dataclass(frozen=True)
class RowValues:
    """What accompanies the input: for each, a value for every row, the name of a DataFrame's column, or None."""

    labels: Any = None
    groups: Any = None
    weights: Any = None


def read_objects(data: Any, values: RowValues, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Return the table of texts, a matrix, a DataFrame or a dict of columns, and the options that name its columns."""
    if is_frame(data):
        return _read_frame(data, values, options)
    if values.labels is None:
        raise InputError("There are no labels. Pass one for each row, or a DataFrame that holds the labels too.")
    matrix = convert_to_matrix(data)
    if matrix is None:
        texts = _to_list(data, "texts")
        if any(isinstance(text, list | tuple | dict | np.ndarray) for text in texts[:100]):
            raise InputError("Each text must be one string. Pass raw texts, or a DataFrame for several columns.")
        return _build_table([("text", texts)], values, replace(options, text=("text",)))
    layout = InputLayout(matrix.shape[1])
    if matrix.dtype.kind in "biuf":
        return _build_table([], values, options, FeatureMatrix.from_values(matrix, layout, "X"))
    return _build_table(list(zip(layout.get_feature_names(), matrix.T.tolist(), strict=True)), values, options)


def convert_to_matrix(data: Any) -> Any:
    """Return `data` as a sparse matrix or a 2-dimensional array, numeric if possible. Return None for texts."""
    if hasattr(data, "toarray"):
        return data
    is_nested_list = isinstance(data, list | tuple) and data and isinstance(data[0], list | tuple | np.ndarray)
    if not is_nested_list and not hasattr(data, "__array__"):
        return None
    matrix = np.array(data, dtype=object) if is_nested_list else np.asarray(data)
    if matrix.ndim != 2:
        return None
    if matrix.dtype.kind == "c":
        raise InputError("Complex data not supported. Pass the real and imaginary parts as separate columns.")
    if matrix.dtype.kind in "biuf":
        return matrix
    if not any(isinstance(cell, str) for cell in matrix.flat):
        return matrix.astype(np.float64) if all(isinstance(cell, Real | None) for cell in matrix.flat) else matrix
    # Lists of tokens and a single column of strings are texts.
    is_token_list = is_nested_list and all(isinstance(cell, str) for cell in matrix.flat)
    return None if is_token_list or matrix.shape[1] == 1 else matrix


def _read_frame(frame: Any, values: RowValues, options: ReadOptions) -> tuple[Table, ReadOptions]:
    for attribute, option in (("labels", "label"), ("groups", "group"), ("weights", "weight")):
        if isinstance(getattr(values, attribute), str):
            options = replace(options, **{option: getattr(values, attribute)})
            values = replace(values, **{attribute: None})
    if values.labels is not None and _is_numeric_frame(frame, options):
        names = list(map(normalize_column_name, frame.columns))
        layout = InputLayout(len(names), names=names, feature_names=names)
        return _build_table([], values, options, FeatureMatrix.from_values(frame.to_numpy().astype(float), layout, "X"))
    columns = _get_columns(frame)
    table, options = _build_table(columns, values, options)
    dtypes = enumerate(getattr(frame, "dtypes", ()))
    table.categorical_columns = {index for index, dtype in dtypes if str(dtype).lower().startswith(("categor", "enum"))}
    return table, options


def _is_numeric_frame(frame: Any, options: ReadOptions) -> bool:
    """Return whether every column is a numeric feature, so that no cell needs to be inspected."""
    if not hasattr(frame, "dtypes") or options.text or options.group or options.order_by or options.weight:
        return False
    names = list(map(normalize_column_name, frame.columns))
    if len(set(names)) < len(names) or not all(names) or any(map(column_names.is_identifier, names)):
        return False
    return all(_NUMERIC_DTYPE.fullmatch(str(dtype)) for dtype in frame.dtypes) and frame.to_numpy().dtype.kind in "biuf"


def _get_columns(frame: Any) -> _NamedColumns:
    if hasattr(frame, "to_pydict"):
        frame = frame.to_pydict()
    items = frame.items() if hasattr(frame, "items") else ((name, frame[name]) for name in frame.columns)
    return [(str(name), _to_list(column, f"column {name!r}")) for name, column in items]


def _to_list(sequence: Any, description: str) -> list[Any]:
    if isinstance(sequence, str | bytes | Mapping | set) or not hasattr(sequence, "__iter__"):
        raise InputError(
            f"The {description} must be a list, array or Series with one item per row, not {type(sequence).__name__}."
        )
    if hasattr(sequence, "to_pylist"):  # Iterating over an Arrow array yields Arrow scalars.
        return list(sequence.to_pylist())
    if hasattr(sequence, "toarray"):
        sequence = sequence.toarray()
    if isinstance(sequence, np.ndarray) and sequence.ndim == 2 and sequence.shape[1] == 1:
        sequence = sequence[:, 0]
    return list(sequence)


def _build_table(
    columns: _NamedColumns, row_values: RowValues, options: ReadOptions, matrix: FeatureMatrix | None = None
) -> tuple[Table, ReadOptions]:
    labels = row_values.labels
    label_start = len(columns)
    if labels is not None:
        columns += _get_columns(labels) if hasattr(labels, "columns") else [("label", _to_list(labels, "labels"))]
    label_end = len(columns)
    index_by_option = {}
    for option, name, sequence in (
        ("group", "group", row_values.groups),
        ("weight", "sample_weight", row_values.weights),
    ):
        if sequence is not None:
            index_by_option[option] = len(columns)
            columns.append((name, _to_list(sequence, f"{option}s")))
    for name, values in columns:
        first_name, first_values = ("X", matrix.features) if matrix else columns[0]
        if len(values) != len(first_values):
            raise InputError(
                f"There are {len(first_values):,} rows of {first_name!r} but {len(values):,} of {name!r}. "
                "Pass one of each for every row."
            )
    objects = [values for _, values in columns]
    rows = map(list, zip(*(map(format_cell, values) for values in objects), strict=True))
    table = MemoryTable(_TABLE_NAME, [name for name, _ in columns], rows, matrix=matrix, columns=objects)
    if labels is not None:
        options = replace(options, label=",".join(table.header[label_start:label_end]))
    names: dict[str, Any] = {option: table.header[index] for option, index in index_by_option.items()}
    return table, replace(options, **names)
