"""Parses label cells that hold a serialized list: JSON, Python, NumPy, R, PostgreSQL, `<a><b>` or unquoted."""

import ast
import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

_STRING = r"""u?"(?:[^"\\]|\\.)*+"|u?'(?:[^'\\]|\\.)*+'"""
_SCALAR = rf"{_STRING}|-?\d++(?:\.\d*+)?+|true|false|True|False|null|None"
_ITEM = re.compile(rf"np\.\w++\(({_SCALAR})\)|({_SCALAR})")
_ITEMS = re.compile(rf"\s*+(?:(?:{_ITEM.pattern})(?:\s*+,\s*+|\s++|$))*+")
_CONSTRUCTOR = re.compile(r"(?:array|list|set|frozenset)\(([\[{].*[\]}])(?:,\s*dtype=[^()]*)?\)|c(\(.*\))", re.DOTALL)
_EMPTY_CONSTRUCTORS = ("set()", "frozenset()", "list()", "character(0)")
_BRACKETS = ("[]", "()", "{}")
_TAG_LIST = re.compile(r"(?:<[^<>]++>)++")
_NAME_KEYS = ("name", "label")
_MAX_LITERAL_LENGTH = 100_000


def parse_list_cells(
    cells: Collection[str], *, allow_unquoted: bool, known_classes: Collection[str] = ()
) -> dict[str, list[str]]:
    """Return the items of each of the distinct, stripped `cells` that is a list.

    A list of literals is recognized from the cell alone. An unquoted list such as `[a, b]` needs evidence from
    the column or from `known_classes`, because `[masked]` can be a class name.
    """
    candidates = [cell for cell in cells if cell not in known_classes]
    literals = {cell: _parse_literal(cell) for cell in candidates}
    lists = {cell: items for cell, items in literals.items() if items is not None}
    if allow_unquoted:
        lists |= _parse_tag_lists(candidates, known_classes)
        remaining = [cell for cell in candidates if cell and cell not in lists]
        lists |= _parse_unquoted_lists(remaining, {*known_classes}.union(*lists.values()))
    return lists


def _parse_literal(cell: str) -> list[str] | None:
    if cell in _EMPTY_CONSTRUCTORS:
        return []
    constructor = _CONSTRUCTOR.fullmatch(cell)
    if constructor:
        cell = constructor[1] or constructor[2]
    if cell[:1] + cell[-1:] not in _BRACKETS:
        return None
    content = cell[1:-1]
    if not _ITEMS.fullmatch(content):
        return _parse_mapping(cell) if cell[0] == "{" else _parse_named_objects(cell)
    if cell[0] == "(" and content.isdigit():  # "(1)" is a class name; the tuple is "(1,)".
        return None
    items = (wrapped or plain for wrapped, plain in _ITEM.findall(content))
    return [_unquote(item) for item in items if item not in ("null", "None")]


def _evaluate_literal(source: str) -> Any:
    """Return the value of a JSON or Python literal, or None if `source` is neither."""
    if len(source) <= _MAX_LITERAL_LENGTH:
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(source)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return None


def _unquote(item: str) -> str:
    item = item.removeprefix("u")
    if item[0] not in "'\"":
        return item
    value = _evaluate_literal(item) if "\\" in item else None
    return item[1:-1] if value is None else value


def _parse_mapping(cell: str) -> list[str] | None:
    """Parse a list under a single key, as in `{"choices": ["a"]}`, or indicators, as in `{"a": 1, "b": 0}`."""
    mapping = _evaluate_literal(cell)
    if not isinstance(mapping, dict):
        return None
    values = list(mapping.values())
    if len(values) == 1 and isinstance(values[0], list):
        return list(map(str, values[0])) if all(isinstance(item, str | int) for item in values[0]) else None
    if all(value in (0, 1) for value in values):
        return [str(name) for name, is_set in mapping.items() if is_set]
    return None


def _parse_named_objects(cell: str) -> list[str] | None:
    """Parse a list of objects that each name a label, as in an issue tracker's `[{"id": 7, "name": "bug"}]`."""
    objects = _evaluate_literal(cell) if cell[1:].lstrip().startswith("{") else None
    if not isinstance(objects, list) or not all(isinstance(item, dict) for item in objects):
        return None
    for key in _NAME_KEYS:
        # Objects with offsets are spans, which do not classify the whole text.
        if all(key in item and "start" not in item for item in objects):
            return [str(item[key]) for item in objects]
    return None


def _parse_tag_lists(cells: list[str], known_classes: Collection[str]) -> dict[str, list[str]]:
    """Parse Stack Exchange's `<a><b>`. Without a cell of several tags or a known class, `<a>` is a class name."""
    lists = {cell: cell[1:-1].split("><") for cell in cells if _TAG_LIST.fullmatch(cell)}
    has_evidence = any(len(tags) > 1 or tags[0] in known_classes for tags in lists.values())
    return lists if has_evidence else {}


def _parse_unquoted_lists(cells: list[str], known_labels: set[str]) -> dict[str, list[str]]:
    candidates_by_bracket: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)
    for cell in cells:
        bracket = cell[0] + cell[-1]
        content = cell[1:-1]
        if bracket in _BRACKETS and _is_balanced(content, bracket) and len(cell) <= _MAX_LITERAL_LENGTH:
            fields = next(csv.reader([" ".join(content.splitlines())], skipinitialspace=True), [])
            candidates_by_bracket[bracket][cell] = [field.strip() for field in fields]
    lists: dict[str, list[str]] = {}
    for candidates in candidates_by_bracket.values():
        plain_cells = {cell for cell in cells if cell not in candidates}
        if _has_list_evidence(list(candidates.values()), plain_cells, known_labels):
            lists |= candidates
    return lists


def _is_balanced(content: str, bracket: str) -> bool:
    """Return False for the content of a cell such as `(a) or (b)`, whose outer brackets are not a pair."""
    opening = content.find(bracket[0])
    closing = content.find(bracket[1])
    return closing < 0 or 0 <= opening < closing


def _has_list_evidence(lists: list[list[str]], plain_cells: set[str], known_labels: set[str]) -> bool:
    item_counts = Counter(item for items in lists for item in items)
    if not known_labels.isdisjoint(item_counts):
        return True
    multiple_items = [item for items in lists if len(items) > 1 for item in items]
    if multiple_items:
        return not plain_cells or any(item in plain_cells or item_counts[item] > 1 for item in multiple_items)
    # Items joined by another separator, as in `[a b]` or `[a; b]`, next to `[a]` and `[b]`.
    split_items = (re.split(r"[\s;|]+", item) for item in item_counts)
    return any(len(parts) > 1 and all(part in item_counts for part in parts) for parts in split_items)
