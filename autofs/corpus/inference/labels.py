"""Converts label cells to class names."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import chain

from autofs.corpus.corpus import CorpusLike, make_equality_key
from autofs.corpus.inference.label_lists import parse_list_cells
from autofs.corpus.inference.label_separators import resolve_separator
from autofs.corpus.messages import format_list, quote_value
from autofs.corpus.options import ReadOptions
from autofs.errors import InputError
from autofs.utils.formatting import format_count

Labels = tuple[str, ...] | None
"""A row's class names. An empty tuple is a negative example, and None is a missing label."""

NO_CLASS = "none"
"""The class of negative rows where an empty label list cannot represent them: see `resolve_negative_rows`."""

_TRUE_VALUES = {"1", "1.0", "true", "yes", "y", "x"}
_FALSE_VALUES = {"0", "0.0", "false", "no", "n", ""}
_UNKNOWN_VALUE = "-1"
_INDICATOR_ITEMS = {"0", "1", "0.0", "1.0", "true", "false"}
_MAX_LISTED_RENAMES = 5


@dataclass(frozen=True)
class ParsedLabels:
    rows: list[Labels]
    from_indicators: bool = False
    """Whether the class names are column names or indices, rather than cell values."""


def parse_label_cells(
    cells: Sequence[str], options: ReadOptions, like: CorpusLike | None, notes: list[str]
) -> ParsedLabels:
    """Parse one label column. Each row's class names are sorted."""
    cell_counts = Counter(map(str.strip, cells))
    known_classes = like.classes if like else ()
    labels_by_cell = _split_cells(list(cell_counts), options, like, notes)
    from_indicators = _are_indicator_lists([labels for labels in labels_by_cell.values() if labels])
    if from_indicators:
        notes.append("Labels are lists of 0 and 1, so each class is an index from 0.")
        labels_by_cell = {cell: _decode_indicators(labels) for cell, labels in labels_by_cell.items()}
    label_counts: Counter[str] = Counter()
    for cell, labels in labels_by_cell.items():
        for label in labels or ():
            label_counts[label] += cell_counts[cell]
    class_by_label = {label: label for label in label_counts}
    if not options.keep_label_case:
        class_by_label = _merge_case_variants(label_counts, known_classes, notes)
    class_by_label = _match_numeric_classes(class_by_label, known_classes, notes)
    for cell, labels in labels_by_cell.items():
        if labels:
            labels_by_cell[cell] = tuple(sorted({class_by_label[label] for label in labels}))
    return ParsedLabels([labels_by_cell[cell.strip()] for cell in cells], from_indicators)


def parse_indicator_columns(classes: Sequence[str], rows: Sequence[tuple[str, ...]], notes: list[str]) -> ParsedLabels:
    """Parse `rows` that have one 0/1 cell for each of `classes`."""
    labels_by_row: dict[tuple[str, ...], Labels] = {}
    for cells in dict.fromkeys(rows):
        values = [cell.strip().lower() for cell in cells]
        for name, value in zip(classes, values, strict=True):
            if value not in _TRUE_VALUES and value not in _FALSE_VALUES and value != _UNKNOWN_VALUE:
                raise InputError(
                    f"Several --label columns stand for one class each and hold 0 or 1, but {quote_value(name)} "
                    f"holds {quote_value(value)}. Name a single label column."
                )
        labels = tuple(sorted(name for name, value in zip(classes, values, strict=True) if value in _TRUE_VALUES))
        is_missing = not labels and (not any(values) or _UNKNOWN_VALUE in values)
        labels_by_row[cells] = None if is_missing else labels
    notes.append(f"Each of the columns {format_list(classes)} is a class (--label chooses otherwise).")
    return ParsedLabels([labels_by_row[cells] for cells in rows], from_indicators=True)


def resolve_negative_rows(rows: list[Labels], like: CorpusLike | None, notes: list[str]) -> list[Labels]:
    """Keep negative rows as empty tuples, except where the task is not multi-label.

    One class and its negatives are a binary task, with NO_CLASS as the second class. A test file uses NO_CLASS
    if the model has it. Any other single-label model cannot predict a negative, so the label counts as missing.
    """
    negative_count = rows.count(())
    if not negative_count:
        return rows
    if like:
        needs_class = NO_CLASS in like.classes
    else:
        classes = set(chain.from_iterable(filter(None, rows)))
        needs_class = len(classes) == 1 and NO_CLASS not in classes
    replacement: Labels = ()
    if needs_class:
        replacement = (NO_CLASS,)
        notes.append(
            f"The class {NO_CLASS!r} stands for an empty label list, in {format_count(negative_count, 'row')}."
        )
    elif like and not like.multilabel:
        replacement = None
    else:
        notes.append(f"Kept {format_count(negative_count, 'row')} with no class as negative examples of every class.")
    return [replacement if labels == () else labels for labels in rows]


def _split_cells(
    cells: list[str], options: ReadOptions, like: CorpusLike | None, notes: list[str]
) -> dict[str, Labels]:
    lists = parse_list_cells(
        cells, allow_unquoted=options.label_separator != "none", known_classes=set(like.classes if like else ())
    )
    # Quoted list items are already delimited, so a separator applies only to the other values.
    quoted_cells = {cell for cell in lists if "'" in cell or '"' in cell}
    values_by_cell = {cell: lists.get(cell, [cell]) for cell in cells}
    unquoted_values = {value for cell in cells if cell not in quoted_cells for value in values_by_cell[cell]}
    separator = resolve_separator(unquoted_values, options.label_separator, like, notes)
    labels_by_cell: dict[str, Labels] = {}
    for cell, values in values_by_cell.items():
        if separator and cell not in quoted_cells:
            values = [part for value in values for part in value.split(separator)]
        labels = tuple(filter(None, map(_normalize_label, values)))
        labels_by_cell[cell] = labels if labels or cell in lists else None
    return labels_by_cell


def _normalize_label(label: str) -> str:
    return unicodedata.normalize("NFC", label.strip().strip("\ufeff\u200b\0").strip())


def _are_indicator_lists(lists: list[tuple[str, ...]]) -> bool:
    lengths = set(map(len, lists))
    if len(lengths) != 1 or lengths == {1}:
        return False
    return {item.lower() for item in set(chain.from_iterable(lists))} <= _INDICATOR_ITEMS


def _decode_indicators(items: Labels) -> Labels:
    if not items:
        return None
    return tuple(str(index) for index, item in enumerate(items) if item.lower() in _TRUE_VALUES)


def _merge_case_variants(label_counts: Counter[str], known_classes: Sequence[str], notes: list[str]) -> dict[str, str]:
    """Map each label to its spelling in `known_classes`, or else to its most frequent case variant."""
    variants_by_key = defaultdict(list)
    for label in sorted(label_counts, key=lambda label: (-label_counts[label], label)):
        variants_by_key[make_equality_key(label)].append(label)
    known_by_key = {make_equality_key(name): name for name in known_classes}
    exact_names = set(known_classes)
    class_by_label = {
        label: label if label in exact_names else known_by_key.get(key, variants[0])
        for key, variants in variants_by_key.items()
        for label in variants
    }
    renames = _format_renames(class_by_label)
    if renames:
        notes.append(
            f"Labels that differ only in letter case are one class: read {renames} "
            "(--keep-label-case keeps them apart)."
        )
    return class_by_label


def _match_numeric_classes(
    class_by_label: dict[str, str], known_classes: Sequence[str], notes: list[str]
) -> dict[str, str]:
    """Replace each unknown class by the one known class of equal numeric value, as `0.0` by `0`."""
    known_by_number = defaultdict(list)
    for name in known_classes:
        number = _parse_number(name)
        if number is not None:
            known_by_number[number].append(name)
    if not known_by_number:
        return class_by_label
    replacements = {}
    for name in sorted(set(class_by_label.values()).difference(known_classes)):
        number = _parse_number(name)
        if number is not None and len(known_by_number[number]) == 1:
            replacements[name] = known_by_number[number][0]
    renames = _format_renames(replacements)
    if renames:
        notes.append(f"Labels match the training classes by numeric value: read {renames}.")
    return {label: replacements.get(name, name) for label, name in class_by_label.items()}


def _parse_number(name: str) -> Decimal | None:
    try:
        number = Decimal({"true": "1", "false": "0"}.get(name.lower(), name))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None


def _format_renames(class_by_label: dict[str, str]) -> str:
    renames = [
        f"{quote_value(label)} as {quote_value(name)}" for label, name in class_by_label.items() if label != name
    ]
    omitted_count = len(renames) - _MAX_LISTED_RENAMES
    remainder = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(renames[:_MAX_LISTED_RENAMES]) + remainder
