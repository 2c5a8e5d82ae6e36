"""Comparison of predicted labels with the `y` that a caller passes to `score`."""

from typing import Any

import numpy as np
from scipy import sparse

from autofs.errors import InputError

# In a model without `allow_empty`, the class of an all-zero row of the training indicator matrix.
_EMPTY_ROW_CLASS = "none"


def match_targets(predictions: np.ndarray, y: Any, classes: list[Any], multilabel: bool) -> list[bool]:
    """Return whether each of `predictions` equals its row of y. A label also matches its string form."""
    indicators = _convert_to_indicators(y, classes, multilabel)
    if indicators is not None:
        column_names = np.array(_get_column_names(y, indicators.shape[1], list(map(str, classes))))
        ignored_names = {_EMPTY_ROW_CLASS} - set(column_names)
        predicted_sets = [set(map(str, labels if multilabel else [labels])) - ignored_names for labels in predictions]
        return [names == set(column_names[row]) for names, row in zip(predicted_sets, indicators, strict=True)]
    if multilabel:
        return [set(map(str, labels)) == set(map(str, row)) for labels, row in zip(predictions, y, strict=True)]
    pairs = zip(predictions.tolist(), np.asarray(y, dtype=object).ravel(), strict=True)
    return [str(label) == str(expected) or label == expected for label, expected in pairs]


def _convert_to_indicators(y: Any, classes: list[Any], multilabel: bool) -> np.ndarray | None:
    """Return y as a boolean matrix, or None if it holds labels."""
    cells = np.asarray(y.toarray() if sparse.issparse(y) else y, dtype=object)
    if cells.ndim != 2 or cells.shape[1] < 2 or not all(cell in (0, 1) for cell in cells.flat):
        return None
    # Lists such as [[0, 1], [1, 0]] can also be the label sets of a model with integer classes.
    if multilabel and not hasattr(y, "shape") and cells.shape[1] < len(classes) and {0, 1} <= set(classes):
        return None if all(len(set(row)) == len(row) for row in cells) else cells.astype(bool)
    return cells.astype(bool)


def _get_column_names(y: Any, column_count: int, class_names: list[str]) -> list[str]:
    """Return the class of each column of the indicator matrix y."""
    required_names = [name for name in class_names if name != _EMPTY_ROW_CLASS]
    header = list(map(str, getattr(y, "columns", ())))
    index_names = list(map(str, range(column_count)))
    for names in (header, index_names, class_names, required_names):
        if len(names) == column_count and set(required_names) <= set(names):
            return names
    raise InputError(
        f"y has {column_count} columns, but the model has {len(class_names)} classes. "
        "Pass one column for each entry of classes_."
    )
