"""The common result of every format reader: named columns of strings."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from autofs.corpus import limits
from autofs.corpus.messages import build_count_limit_error

if TYPE_CHECKING:
    from autofs.corpus.formats.matrix import FeatureMatrix

Row = list[str]


@dataclass
class Table:
    """Rows of cells. A row may be shorter or longer than the header, and `rows` may be a one-shot iterator."""

    name: str
    header: Row
    rows: Iterable[Row]
    notes: list[str] = field(default_factory=list)
    """Messages for the user. Iterating over `rows` may append to `notes` and update `skipped`."""
    skipped: dict[str, int] = field(default_factory=dict)
    """The number of records that the reader omitted from `rows`, by reason."""
    separator: str = ","
    """The delimiter that rejoins a text that was split over several cells."""
    roles: tuple[int | None, int | None] | None = None
    """The indices of the text and label columns, where the format defines them. None is left to inference.

    A cell of that label column is empty, one whole label, or a JSON list of labels.
    """
    header_row: Row | None = None
    """For a grid, its header as written, or empty if it has none. None for a format made of records."""
    multilabel: bool = False
    """Whether the format declares the task multi-label, so that `[]` is a negative example."""
    unlabeled_rows: list[Row] = field(default_factory=list)
    """The records in `skipped` that only lack an annotation."""
    categorical_columns: set[int] = field(default_factory=set)
    """The columns that the format declares categorical, even if their values are numbers."""
    default_label_column: int | None = None
    """The label column by the format's convention, if the table has no text."""
    matrix: "FeatureMatrix | None" = None

    def __post_init__(self) -> None:
        if len(self.header) > limits.MAX_COLUMNS:
            raise build_count_limit_error(self.name, limits.MAX_COLUMNS, "columns")
        self.header = make_unique_names(self.header)

    def count_skipped(self, reason: str) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1


class TypedCell(str):
    """The text of a cell from a typed format, with its source `value`: a string, number, date, list or None."""

    __slots__ = ("value",)
    value: Any

    def __new__(cls, text: str, value: Any = None) -> "TypedCell":
        cell = str.__new__(cls, text)
        cell.value = value
        return cell


class TypedRow(list[str]):
    """The flattened cells of a row, with the source `record`: nested objects intact, missing keys absent."""

    __slots__ = ("record",)

    def __init__(self, cells: Iterable[str], record: dict[str, Any]) -> None:
        super().__init__(cells)
        self.record = record


def get_cell_value(cell: str) -> Any:
    """Return the source value of `cell`: the string itself unless it is a `TypedCell`."""
    return cell.value if isinstance(cell, TypedCell) else cell


def get_record(header: Sequence[str], row: Row) -> dict[str, Any]:
    """Return a new dict with the source values of `row`, by key or column name."""
    if isinstance(row, TypedRow):
        return dict(row.record)
    return dict(zip(header, map(get_cell_value, row), strict=False))


def format_labels(labels: Sequence[str]) -> str:
    """Return the cell for `labels` in a label column that `Table.roles` defines."""
    if len(labels) == 1 and not labels[0].startswith(("[", "{", "(")):
        return labels[0]
    return format_cell(list(labels))


def make_unique_names(header: Sequence[str]) -> Row:
    """Return `header` with a default for each empty name, and a position after each repeated one."""
    unique_names: dict[str, None] = {}
    for index, raw_name in enumerate(header):
        name = raw_name.strip() or make_column_name(index)
        while name in unique_names:
            name = f"{name} ({index + 1})"
        unique_names[name] = None
    return list(unique_names)


def make_column_name(index: int) -> str:
    """Return the default name of the column at the zero-based `index`."""
    return f"column {index + 1}"


def is_blank(row: Row) -> bool:
    return not any(map(str.strip, row))


def format_cell(value: Any) -> str:
    """Format `value` as a cell: missing values are empty, and collections become JSON."""
    if isinstance(value, str):
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, np.ndarray):
        return format_cell(value.tolist())
    if isinstance(value, list | tuple | dict):
        return json.dumps(value, ensure_ascii=False, default=format_cell, skipkeys=True)
    # NaN and NaT are unequal to themselves; pandas' NA raises on comparison.
    if value is None or type(value).__name__ == "NAType" or value != value:
        return ""
    return str(value)
