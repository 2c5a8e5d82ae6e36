"""Validation of the estimators' X, y and random_state."""

from numbers import Integral, Number
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import column_or_1d

from autofs.corpus.formats.memory import convert_to_matrix
from autofs.corpus.inference.column_profile import ColumnProfile, sample_evenly
from autofs.corpus.inference.feature_columns import is_text_column
from autofs.corpus.options import NO_TEXT, ReadOptions
from autofs.corpus.table import format_cell
from autofs.errors import InputError
from autofs.runtime.cells import is_frame
from autofs.runtime.maps import to_dense


def is_text_sequence(X: Any) -> bool:
    """Return whether X is a sequence of texts, rather than a table, a matrix or a vector of numbers."""
    if is_frame(X) or convert_to_matrix(X) is not None:
        return False
    cells = np.asarray(X, dtype=object).ravel() if hasattr(X, "__len__") else ()
    return any(isinstance(cell, str) for cell in cells) or not any(_is_number(cell) for cell in cells)


def select_frame_columns(frame: Any) -> ReadOptions:
    """Return options that read every column of `frame`: free text as text, and the others as features."""
    cells_by_name = {str(name): sample_evenly(list(frame[name])) for name in getattr(frame, "columns", frame)}
    profiles = {
        name: ColumnProfile([[format_cell(cell)] for cell in cells], 0)
        for name, cells in cells_by_name.items()
        if any(isinstance(cell, str) for cell in cells) or not any(map(_is_number, cells))
    }
    text_names = [name for name, profile in profiles.items() if is_text_column(name, profile)]
    has_only_strings = len(profiles) == len(cells_by_name)
    if has_only_strings and (text_names or not all(profile.is_categorical for profile in profiles.values())):
        return ReadOptions(text=tuple(profiles))
    if text_names:
        return ReadOptions(
            text=tuple(text_names), feature=tuple(name for name in cells_by_name if name not in text_names)
        )
    return ReadOptions(text=(NO_TEXT,)) if profiles and len(cells_by_name) > 1 else ReadOptions()


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Number | np.bool_) and cell == cell


def encode_targets(y: Any) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the classes, a boolean indicator matrix of shape (rows, classes), and whether y is multi-label."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None. Pass each row's label.")
    try:
        target_type = type_of_target(y, input_name="y", raise_unknown=True)
    except TypeError:
        raise InputError(
            "y has missing labels, or labels of several types. Give each row a label of one type."
        ) from None
    if target_type == "multilabel-indicator":
        targets = to_dense(y) > 0
        return np.arange(targets.shape[1]), targets, True
    if target_type not in ("binary", "multiclass"):
        raise InputError(
            f"Unknown label type: {target_type}. Pass a class for each row, or a 0/1 matrix of rows by classes."
        )
    classes, class_indices = np.unique(column_or_1d(y, warn=True), return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"y holds {len(classes)} class, but at least 2 are required. Add rows of another class.")
    return classes, class_indices[:, None] == np.arange(len(classes)), False


def resolve_seed(random_state: Any) -> int:
    """Return an integer seed. None draws a new one without touching NumPy's global generator."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(np.random.default_rng(random_state).integers(2**32))
