"""The typed value of each class: from Python objects, or from a file's integer labels."""

import json
import math
import re
from collections.abc import Collection, Sequence
from itertools import chain
from numbers import Integral
from typing import Any

import numpy as np

from autofs.corpus.table import format_cell

# At most 18 digits, so that every value fits in int64.
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def parse_integer_labels(names: Collection[str]) -> dict[str, Any]:
    """Map each name to its integer if all are in canonical form (not "01" or "+1"); otherwise return {}."""
    if all(map(_PLAIN_INTEGER.fullmatch, names)):
        return {name: int(name) for name in names}
    return {}


def convert_label_objects(objects: Sequence[Any]) -> tuple[list[str], dict[str, Any]]:
    """Return a cell for each label or label collection in `objects`, and the typed value of each class name.

    Mixed numeric types are promoted as in NumPy (bool to int to float). If any label is not a finite number,
    all labels are strings and the mapping is empty.
    """
    collections = [_to_list(item) for item in objects]
    rows = [[item] if labels is None else labels for item, labels in zip(objects, collections, strict=True)]
    rows = [[label for label in row if format_cell(label)] for row in rows]
    label_type = _find_numeric_type(list(chain.from_iterable(rows)))
    if label_type is None:
        return list(map(format_cell, objects)), {}
    values = {str(label_type(label)): label_type(label) for label in chain.from_iterable(rows)}
    cells = []
    for row, labels in zip(rows, collections, strict=True):
        names = [str(label_type(label)) for label in row]
        cells.append("".join(names) if labels is None else json.dumps(names))
    return cells, values


def _to_list(item: Any) -> list[Any] | None:
    if isinstance(item, set | frozenset):
        return sorted(item, key=str)
    if isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim):
        return list(item)
    return None


def _find_numeric_type(labels: list[Any]) -> type | None:
    types = set(map(type, labels))
    for python_type, accepted_types in (
        (bool, (bool, np.bool_)),
        (int, (Integral, np.bool_)),
        (float, (Integral, np.bool_, float, np.floating)),
    ):
        if all(issubclass(label_type, accepted_types) for label_type in types):
            is_finite = python_type is not float or all(map(math.isfinite, labels))
            return python_type if is_finite else None
    return None
