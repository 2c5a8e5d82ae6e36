"""Decides which columns of a table can be features, and whether each is numeric or categorical."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from autofs.corpus.inference import column_names
from autofs.corpus.inference.column_profile import ColumnProfile
from autofs.corpus.inference.columns import ColumnSelector
from autofs.runtime.cells import parse_number

NUMBER = "number"
CATEGORY = "category"
# A mostly numeric column with up to this many values, such as 2, 4 and "more", is categorical.
_MAX_MIXED_CATEGORY_COUNT = 20
_MIN_IDENTIFIER_ROW_COUNT = 20
# With this many feature columns, a column of short unique strings is the rows' name rather than their text.
_MIN_COLUMNS_BESIDE_NAMES = 4


def infer_column_type(profile: ColumnProfile, allows_decimal_comma: bool = True) -> str:
    """Return NUMBER or CATEGORY. A few other strings among many numbers are errors, which parsing reports."""
    numbers = (parse_number(cell.replace(",", ".") if allows_decimal_comma else cell) for cell in profile.value_counts)
    if profile.has_only_plain_numbers or None not in numbers:
        return NUMBER
    return NUMBER if profile.is_numeric and len(profile.value_counts) > _MAX_MIXED_CATEGORY_COUNT else CATEGORY


def find_exclusion_reason(name: str, profile: ColumnProfile, column_type: str) -> str | None:
    """Return why a column is not a feature unless --feature names it, or None if it is one."""
    if not profile.filled_count:
        return "empty"
    if column_type == NUMBER:
        return "an id" if _is_identifier(name, profile.value_counts) else None
    if profile.is_date:
        return "dates"
    if profile.is_free_text and profile.has_phrases:
        return "text"
    return None if profile.is_categorical else "mostly unique values"


def is_text_column(name: str, profile: ColumnProfile) -> bool:
    """Return whether a column of strings clearly holds texts, rather than categories or names."""
    rank = column_names.rank_text_name(name)
    return rank == column_names.EXACT_RANK or (profile.is_free_text and (rank > 0 or profile.has_phrases))


def has_no_text(selector: ColumnSelector, role_columns: Sequence[int], feature_columns: Sequence[int]) -> bool:
    """Return whether the columns outside `role_columns` are features alone, so that no text column is inferred."""
    if selector.table.roles and selector.table.roles[0] is not None:
        return False
    excluded = {*role_columns, *feature_columns}
    label_column = selector.table.default_label_column
    if label_column is not None and not is_text_column(selector.header[label_column], selector.profiles[label_column]):
        excluded.add(label_column)
    columns = [
        column
        for column, name in enumerate(selector.header)
        if column not in excluded and column_names.rank_label_name(name) < column_names.STRONG_RANK
    ]
    profiles = selector.profiles
    types = {column: infer_column_type(profiles[column]) for column in columns}
    strings = [column for column in columns if types[column] == CATEGORY and not profiles[column].is_date]
    if not strings:
        has_numbers = any(types[column] == NUMBER and profiles[column].filled_count for column in columns)
        has_text_name = (
            any(name.casefold() == "text" for name in selector.header) and len(columns) < _MIN_COLUMNS_BESIDE_NAMES
        )
        return bool(feature_columns) or (has_numbers and not has_text_name and len(selector.header) > 1)
    if any(is_text_column(selector.header[column], profiles[column]) for column in strings):
        return False
    if feature_columns:
        return not any(profiles[column].is_free_text for column in strings)
    feature_count = sum(
        not column_names.is_metadata(selector.header[column])
        and not find_exclusion_reason(selector.header[column], profiles[column], types[column])
        for column in columns
    )
    # An unrecognized label is one of the columns.
    feature_count -= len(columns) == len(selector.header)
    has_names = any(
        not profiles[column].is_categorical or column_names.rank_text_name(selector.header[column])
        for column in strings
    )
    return feature_count >= (_MIN_COLUMNS_BESIDE_NAMES if has_names else 2)


def _is_identifier(name: str, value_counts: Counter[str]) -> bool:
    """Return whether the values are unique integers, under the name of an id or in ascending row order."""
    if len(value_counts) < max(value_counts.total(), _MIN_IDENTIFIER_ROW_COUNT):
        return False
    if not all(map(str.isdecimal, value_counts)):
        return False
    is_unnamed = name == "column 1" and all(left < right for left, right in pairwise(map(float, value_counts)))
    return is_unnamed or column_names.is_identifier(name)
