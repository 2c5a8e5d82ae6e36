"""Detects several labels joined by a separator in one cell."""

from collections import defaultdict
from collections.abc import Collection

from autofs.corpus.corpus import CorpusLike
from autofs.corpus.inference.column_profile import NUMBER
from autofs.corpus.messages import format_option, quote_value
from autofs.errors import InputError

_DOCCANO_SEPARATOR = "#"
_SEPARATORS = ("|", ";", "\n", _DOCCANO_SEPARATOR, ",", " ", "/", "+")
# These also join the levels of hierarchical class names, so only combinations of whole classes are evidence.
_HIERARCHY_SEPARATORS = ("/", "+")
_MIN_HIERARCHY_COMBINATION_COUNT = 3
_NAMED_SEPARATORS = {"none": None, "space": " ", "tab": "\t", "\\t": "\t", "newline": "\n"}
_MAX_CELL_LENGTH = 300
_SMALL_VALUE_COUNT = 10
_MIN_SHORT_LIST_COUNT = 3


def resolve_separator(
    values: Collection[str], requested: str | None, like: CorpusLike | None, notes: list[str]
) -> str | None:
    """Return the separator between labels, or None. Raise InputError if `values` are ambiguous."""
    if requested is not None:
        return _NAMED_SEPARATORS.get(requested, requested)
    if like and not like.multilabel:
        return None
    known_classes = set(like.classes if like else ())
    candidates = {value for value in values if 0 < len(value) < _MAX_CELL_LENGTH} - known_classes
    for separator in _SEPARATORS:
        parts_by_value = _split_values(candidates, separator)
        if like:
            if any(parts <= known_classes for parts in parts_by_value.values()):
                return separator
        elif parts_by_value and _is_separator(separator, parts_by_value, candidates):
            notes.append(f"Labels are split at {separator!r} (--label-separator none keeps each cell whole).")
            return separator
    return None


def _split_values(values: set[str], separator: str) -> dict[str, set[str]]:
    """Return the parts of each value that has more than one."""
    joined_values = sorted(value for value in values if separator in value and not NUMBER.fullmatch(value))
    parts_by_value = {value: set(map(str.strip, value.split(separator))) - {""} for value in joined_values}
    return {value: parts for value, parts in parts_by_value.items() if len(parts) > 1}


def _is_separator(separator: str, parts_by_value: dict[str, set[str]], values: set[str]) -> bool:
    """Return True for doccano's convention and False for class names; raise InputError in between."""
    single_values = values - parts_by_value.keys()
    if separator == "|":  # Stack Exchange writes one tag as "|a|".
        single_values = {value.strip("|") for value in single_values}
    combinations = [value for value, parts in parts_by_value.items() if parts <= single_values]
    parts_seen_alone = single_values & set().union(*parts_by_value.values())
    # Spaces are common inside class names, so they need more evidence.
    min_combination_count, max_part_ratio = (3, 0.4) if separator == " " else (1, 0.8)
    has_combinations = len(combinations) >= max(min_combination_count, len(parts_by_value) / 3)
    if separator == _DOCCANO_SEPARATOR:
        if has_combinations:
            return True
        # If no part is a label by itself, these are compound class names such as FOOD#QUALITY.
        is_ambiguous = bool(parts_seen_alone)
    elif separator in _HIERARCHY_SEPARATORS:
        is_ambiguous = has_combinations and len(combinations) >= _MIN_HIERARCHY_COMBINATION_COUNT
    else:
        part_count = len(single_values.union(*parts_by_value.values()))
        has_few_parts = len(values) > _SMALL_VALUE_COUNT and part_count < max_part_ratio * len(values)
        # Class names rarely contain "|" or ";", unless all of them do or they are sentences.
        short_list_count = sum(len(value.split()) <= 2 * len(parts) for value, parts in parts_by_value.items())
        has_short_lists = separator in "|;" and short_list_count >= _MIN_SHORT_LIST_COUNT and bool(single_values)
        is_ambiguous = has_combinations or has_few_parts or has_short_lists
        if separator != " ":
            is_ambiguous |= _has_recurring_part(parts_by_value, parts_seen_alone)
    if is_ambiguous:
        separator_name = "newline" if separator == "\n" else separator
        example = next(iter(combinations or parts_by_value))
        raise InputError(
            f"Labels such as {quote_value(example)} look like several labels in one cell. "
            f"Pass {format_option('--label-separator', separator_name)} to split them, or --label-separator none "
            f"to keep {len(values):,} classes as they are."
        )
    return False


def _has_recurring_part(parts_by_value: dict[str, set[str]], parts_seen_alone: set[str]) -> bool:
    """Return whether one part is joined to several different labels that also occur alone."""
    partners_by_part: defaultdict[str, set[str]] = defaultdict(set)
    for parts in parts_by_value.values():
        for part in parts:
            partners_by_part[part] |= (parts & parts_seen_alone) - {part}
    return any(len(partners) > 1 for partners in partners_by_part.values())
