"""Reads the feature columns and the row weights of a table."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from autofs.corpus.corpus import CorpusLike
from autofs.corpus.formats.matrix import FeatureMatrix
from autofs.corpus.inference.column_profile import sample_evenly
from autofs.corpus.inference.columns import ColumnSelector
from autofs.corpus.inference.feature_columns import CATEGORY, find_exclusion_reason, infer_column_type
from autofs.corpus.inference.feature_leakage import find_leaking_features
from autofs.corpus.messages import format_list, quote_value
from autofs.corpus.table import Row, Table
from autofs.errors import InputError, build_unknown_name_error
from autofs.runtime.cells import check_width, normalize_column_name, parse_number
from autofs.runtime.feature_table import FeatureTable, InputLayout

_DECIMAL_COMMA_NUMBER = re.compile(r"\s*[-+]?\d+,\d+([eE][-+]?\d+)?\s*")
_MAX_LISTED_COLUMNS = 20
_MIN_NOTED_COLUMNS = 5


def find_usable_columns(selector: ColumnSelector, excluded: Sequence[int]) -> tuple[dict[int, str], dict[int, str]]:
    """Return the type of each column outside `excluded` that can be a feature, and why each other cannot."""
    types = {}
    reasons = {}
    for column, name in enumerate(selector.header):
        if column in excluded:
            continue
        column_type = _get_column_type(selector, column)
        reason = find_exclusion_reason(name, selector.profiles[column], column_type)
        if reason:
            reasons[column] = reason
        else:
            types[column] = column_type
    return types, reasons


class UnusedColumn(NamedTuple):
    """A column that --feature could add."""

    name: str
    column_type: str
    distinct_count: int
    """Among the sampled rows."""
    leak_accuracy: float | None
    """Its accuracy alone, if it nearly determines the label."""


def describe_unread_columns(selector: ColumnSelector, used_columns: Sequence[int]) -> list[str]:
    """Return a note if a table that is read as text alone has many columns that could be features."""
    names = [selector.header[column] for column in find_usable_columns(selector, used_columns)[0]]
    if len(names) < _MIN_NOTED_COLUMNS:
        return []
    return [f"Not read: {format_list(names)}. --feature adds a column, and --text none reads them without the text."]


def find_unused_columns(
    table: Table, rows: Sequence[Row], labels: Sequence[tuple[str, ...]], used_columns: Sequence[int]
) -> list[UnusedColumn]:
    """Return the usable columns outside `used_columns`, judged on a sample of the labelled `rows`."""
    sample = sample_evenly(rows)
    selector = ColumnSelector(table, sample)
    unused_columns = []
    for column, column_type in find_usable_columns(selector, used_columns)[0].items():
        name = table.header[column]
        layout = InputLayout(1, categorical_names=[name] if column_type == CATEGORY else [])
        try:
            features = parse_features(table, sample, [column], [name], layout)
        except InputError:  # --feature would report the malformed cell.
            continue
        distinct_count = len(selector.profiles[column].value_counts)
        if distinct_count > 1 or selector.profiles[column].filled_fraction < 1:
            leak_accuracy = find_leaking_features(features, sample_evenly(labels)).get(name)
            unused_columns.append(UnusedColumn(name, column_type, distinct_count, leak_accuracy))
    return unused_columns


def infer_layout(
    selector: ColumnSelector, requested_columns: Sequence[int], role_columns: Sequence[int]
) -> InputLayout:
    """Return the layout of a training table whose features are `requested_columns` or, by default, all usable ones.

    `role_columns` hold the labels, groups, dates and weights.
    """
    table = selector.table
    names = list(map(normalize_column_name, table.header))
    types = {column: _get_column_type(selector, column) for column in sorted(requested_columns)}
    for column, column_type in types.items():
        reason = find_exclusion_reason(names[column], selector.profiles[column], column_type)
        if reason and column_type == CATEGORY:
            table.notes.append(
                f"The feature {quote_value(names[column])} ({reason}) is read as categories, and only those that "
                "occur in several rows can be used."
            )
    if not requested_columns:
        types, reasons = find_usable_columns(selector, role_columns)
        listing = ", ".join(f"{quote_value(names[column])} ({reasons[column]})" for column in list(reasons)[:10])
        if not types:
            raise InputError(f"{table.name} has no text, and no column that can be a feature: {listing}. Use --text.")
        if reasons:
            table.notes.append(f"Not read: {listing}. --feature and --text choose the columns.")
    input_names = [name for column, name in enumerate(names) if column not in role_columns]
    return InputLayout(
        width=len(input_names),
        names=input_names,
        feature_names=[names[column] for column in types],
        categorical_names=[names[column] for column in types if types[column] == CATEGORY],
    )


def find_available_names(table: Table, like: CorpusLike) -> list[str]:
    """Return the training features to read from `table`: the required ones, and any others that it has."""
    required_names = set(getattr(like, "required_feature_names", like.feature_names))
    own_names = set(table.matrix.layout.names if table.matrix else map(normalize_column_name, table.header))
    if own_names.isdisjoint(like.feature_names):  # They are then matched by position.
        return like.feature_names
    return [name for name in like.feature_names if name in own_names or name in required_names]


def find_trained_columns(
    selector: ColumnSelector, layout: InputLayout, names: Sequence[str], label_names: Sequence[str] = ()
) -> list[int]:
    """Return the columns that hold the training features `names`: by name, or by position if one side has no names."""
    header = list(map(normalize_column_name, selector.header))
    column_by_key = {name.casefold(): column for column, name in enumerate(header)}
    column_by_name = {name: column for column, name in enumerate(header)}
    columns = [column_by_name.get(name, column_by_key.get(name.casefold())) for name in names]
    is_headerless = selector.table.header_row == []
    if None not in columns and not (is_headerless and len(header) == layout.width):
        return [column for column in columns if column is not None]
    if is_headerless or not layout.names:
        unlabeled_columns = [column for column, name in enumerate(header) if name not in label_names]
        for candidates in (range(len(header)), unlabeled_columns):
            if len(candidates) == layout.width:
                return [candidates[position] for position in layout.get_positions(names)]
    missing_names = [name for name, column in zip(names, columns, strict=True) if column is None]
    raise InputError(
        f"The training data has the feature columns {format_list(missing_names)}, which {selector.table.name} lacks. "
        f"Its columns are {format_list(header, _MAX_LISTED_COLUMNS)}. Add or rename columns to match."
    )


def parse_features(
    table: Table, rows: Sequence[Row], columns: Sequence[int], names: list[str], layout: InputLayout
) -> FeatureTable:
    """Parse the cells of `columns`, which become the features `names`."""
    cells_by_column = [[row[column] for row in rows] for column in columns]
    categorical_names = set(layout.categorical_names)
    if table.separator == ";":
        cells_by_column = [
            cells if name in categorical_names else list(map(_replace_decimal_comma, cells))
            for name, cells in zip(names, cells_by_column, strict=True)
        ]
    return FeatureTable.from_cells(names, cells_by_column, categorical_names, len(rows))


def select_matrix_features(matrix: FeatureMatrix, requested_names: Sequence[str]) -> FeatureMatrix:
    """Return the training `matrix` with the columns `requested_names` or, by default, all of them."""
    if not requested_names:
        return matrix
    all_names = matrix.features.names
    for name in set(requested_names).difference(all_names):
        raise InputError(f"--feature: {build_unknown_name_error('column', name, all_names[:_MAX_LISTED_COLUMNS])}")
    requested = set(requested_names)
    names = [name for name in all_names if name in requested]
    return FeatureMatrix(matrix.features.select(names), replace(matrix.layout, names=all_names, feature_names=names))


def match_matrix_features(table: Table, layout: InputLayout, names: list[str]) -> FeatureTable:
    """Return the training features `names` from the matrix of `table`."""
    from scipy import sparse

    assert table.matrix is not None
    features = table.matrix.features
    own_layout = table.matrix.layout
    if own_layout.names and (layout.names or set(names) <= set(own_layout.names)):
        features = features.select(names)
    else:
        values = features.values
        if own_layout.has_fixed_width and layout.has_fixed_width:
            check_width(own_layout.width, layout.width)
        positions = np.array(layout.get_positions(names), np.intp)
        if not own_layout.has_fixed_width:
            _check_first_index(table, own_layout, layout)
            # Index 0 of the file, whether or not it occurs, becomes column 0.
            positions += layout.first_index
            shape = (len(features), own_layout.width + own_layout.first_index)
            values = sparse.csr_matrix((values.data, values.indices + own_layout.first_index, values.indptr), shape)
        values = values.copy()
        values.resize(len(features), max(values.shape[1], layout.width + layout.first_index))
        features = FeatureTable(names, values[:, positions])
    if set(layout.categorical_names) & set(names) == set(features.categories):
        return features
    columns = [features.get_column(index).tolist() for index in range(len(names))]
    return FeatureTable.from_cells(names, columns, set(layout.categorical_names), len(features))


def parse_weights(table: Table, rows: Sequence[Row], column: int) -> np.ndarray:
    cells = [row[column] for row in rows]
    numbers = map(parse_number, map(_replace_decimal_comma, cells) if table.separator == ";" else cells)
    weights = np.array([np.nan if number is None else number for number in numbers])
    invalid_indices = np.flatnonzero(~np.isfinite(weights) | (weights < 0))
    if len(invalid_indices):
        raise InputError(
            f"The weights in {quote_value(table.header[column])} must be finite numbers of at least 0, but "
            f"{table.name} has {quote_value(cells[invalid_indices[0]])}. Give every row a weight."
        )
    if len(weights) and not weights.any():
        raise InputError(f"Every weight in {quote_value(table.header[column])} is zero. At least one must be positive.")
    return weights


def _get_column_type(selector: ColumnSelector, column: int) -> str:
    table = selector.table
    if column in table.categorical_columns:
        return CATEGORY
    return infer_column_type(selector.profiles[column], allows_decimal_comma=table.separator == ";")


def _check_first_index(table: Table, own_layout: InputLayout, layout: InputLayout) -> None:
    """Raise InputError if the svmlight indices of `table` evidently start at another number than the training ones."""
    is_shifted_down = own_layout.first_index < layout.first_index and own_layout.width <= layout.width
    is_shifted_up = own_layout.first_index > layout.first_index and own_layout.width == layout.width
    if is_shifted_down or is_shifted_up:
        raise InputError(
            f"The indices of {table.name} seem to start at {own_layout.first_index}, but those of the training data "
            f"start at {layout.first_index}. Write both alike, as with zero_based={not layout.first_index}."
        )
    if own_layout.first_index > layout.first_index and layout.has_fixed_width:
        table.notes.append(
            "Its indices are taken to start at 0, as in the training matrix, though index 0 never occurs."
        )


def _replace_decimal_comma(cell: str) -> str:
    return cell.replace(",", ".") if _DECIMAL_COMMA_NUMBER.fullmatch(cell) else cell
