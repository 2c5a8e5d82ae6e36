"""Reads the predictions in a file of unlabeled texts as soft targets: `p(CLASS)` columns, or a label column."""

import re
from collections.abc import Collection, Sequence
from math import nan

import numpy as np

from autofs.corpus.corpus import CorpusLike, make_equality_key
from autofs.corpus.formats.listing import UNLABELLED_NAME
from autofs.corpus.inference.labels import NO_CLASS, parse_label_cells
from autofs.corpus.messages import format_list, quote_value
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row
from autofs.errors import InputError

# `autofs predict` adds this prefix to a name that its input already has.
_PROBABILITY_COLUMN = re.compile(r"((?:predicted_)*)p\((.+)\)", re.IGNORECASE | re.DOTALL)
_PREDICTION_NAMES = ("predicted_label", "predicted label", "prediction", "predicted")
_LABEL_NAMES = ("label", "labels")
# scikit-learn's semi-supervised estimators and many Hugging Face datasets mark an unlabeled row so.
_MISSING_LABEL = "-1"


class SoftTargetReader:
    """Finds the prediction columns in the `header` of the file `name`, and parses them into `like.classes`."""

    def __init__(self, name: str, header: Row, like: CorpusLike, label_column: int | None = None) -> None:
        self._name = name
        self._header = header
        self._like = like
        self._probability_columns = self._find_probability_columns()
        self._label_column = self._find_label_column(label_column)

    @property
    def columns(self) -> list[int]:
        """The indices of the columns whose cells `parse_rows` takes."""
        label_columns = [] if self._label_column is None else [self._label_column]
        return [*self._probability_columns, *label_columns]

    def parse_rows(self, rows: Sequence[Sequence[str]]) -> np.ndarray:
        """Return probabilities of shape (rows, classes), with NaN for a row whose cells are empty.

        Each of `rows` has the cells of `columns`. Its probabilities take precedence over its label.
        """
        targets = np.full((len(rows), len(self._like.classes)), np.nan, np.float32)
        if self._probability_columns:
            targets[:] = self._parse_probabilities(rows)
        if self._label_column is not None:
            indices = np.flatnonzero(np.isnan(targets[:, 0]))
            targets[indices] = self._parse_labels([rows[index][-1] for index in indices.tolist()])
        return targets

    def _find_probability_columns(self) -> dict[int, int]:
        """Return the class index of each `p(CLASS)` column. Of several sets, the last that was predicted is used."""
        matches = {column: _PROBABILITY_COLUMN.fullmatch(name) for column, name in enumerate(self._header)}
        prefix_length = max((len(match[1]) for match in matches.values() if match), default=0)
        names = {column: match[2] for column, match in matches.items() if match and len(match[1]) == prefix_length}
        classes = list(self._like.classes)
        parsed_names = parse_label_cells(list(names.values()), ReadOptions(label_separator="none"), self._like, [])
        class_by_column = {
            column: name if name in classes else "".join(labels or ())
            for (column, name), labels in zip(names.items(), parsed_names.rows, strict=True)
        }
        self._check_classes(class_by_column.values(), "has p(CLASS) columns for")
        missing_classes = [name for name in classes if name not in class_by_column.values()]
        if names and missing_classes and self._like.multilabel:
            raise InputError(
                f"{self._name} has no p(CLASS) column for {format_list(missing_classes)}. "
                "Multi-label data needs one for every class."
            )
        return {column: classes.index(name) for column, name in class_by_column.items()}

    def _find_label_column(self, format_column: int | None) -> int | None:
        column_by_key = {make_equality_key(name): column for column, name in enumerate(self._header)}
        # A generated name identifies no column in another file.
        trained_names = [name for name in [self._like.label_column] if not re.fullmatch(r"column \d+|folder", name)]
        keys = map(make_equality_key, (*_PREDICTION_NAMES, *trained_names, *_LABEL_NAMES))
        return next((column_by_key[key] for key in keys if key in column_by_key), format_column)

    def _parse_probabilities(self, rows: Sequence[Sequence[str]]) -> np.ndarray:
        class_count = len(self._like.classes)
        values = np.zeros((len(rows), class_count))
        is_given = np.zeros((len(rows), class_count), bool)
        for offset, (column, class_index) in enumerate(self._probability_columns.items()):
            column_values = np.array([self._parse_probability(row[offset], column) for row in rows])
            values[:, class_index] = np.nan_to_num(column_values)
            is_given[:, class_index] = ~np.isnan(column_values)
        if not self._like.multilabel:
            # The classes without a value share the remaining probability, so `p(spam)` alone is enough.
            remainders = np.maximum(1 - values.sum(axis=1, keepdims=True), 0)
            values += ~is_given * remainders / np.maximum((~is_given).sum(axis=1, keepdims=True), 1)
            with np.errstate(invalid="ignore"):
                values /= values.sum(axis=1, keepdims=True)
        values[~is_given.any(axis=1)] = np.nan
        return values

    def _parse_probability(self, cell: str, column: int) -> float:
        try:
            value = float(cell.replace(",", ".")) if cell.strip() else nan
        except ValueError:
            value = -1.0
        if value < 0 or value > 1:
            raise InputError(
                f"The column {quote_value(self._header[column])} of {self._name} has {quote_value(cell)}. "
                "A probability is a number from 0 to 1, or an empty cell."
            )
        return value

    def _parse_labels(self, cells: list[str]) -> np.ndarray:
        classes = self._like.classes
        index_by_class = {name: index for index, name in enumerate(classes)}
        cells = [self._clean_label_cell(cell, index_by_class) for cell in cells]
        label_rows = parse_label_cells(cells, ReadOptions(), self._like, []).rows
        self._check_classes({name for labels in label_rows for name in labels or ()}, "has the labels")
        targets = np.full((len(cells), len(classes)), np.nan)
        for row, labels in enumerate(label_rows):
            if labels == () and not self._like.multilabel:
                labels = (NO_CLASS,) if NO_CLASS in index_by_class else None
            if labels is not None:
                targets[row] = 0
                targets[row, [index_by_class[name] for name in labels]] = 1
        return targets if self._like.multilabel else targets / targets.sum(axis=1, keepdims=True)

    @staticmethod
    def _clean_label_cell(cell: str, classes: Collection[str]) -> str:
        """Remove a placeholder for a missing label, and the quote that keeps a cell from being a formula."""
        cell = cell.strip()
        if cell in classes:
            return cell
        if cell == _MISSING_LABEL or UNLABELLED_NAME.fullmatch(cell):
            return ""
        return re.sub(r"^'(?=[=+@-])", "", cell)

    def _check_classes(self, names: Collection[str], description: str) -> None:
        unknown_names = sorted(set(names).difference(self._like.classes))
        if unknown_names:
            raise InputError(
                f"{self._name} {description} {format_list(unknown_names)}, but the corpus's classes are "
                f"{format_list(self._like.classes)}. Correct those names, or remove the predictions from the file."
            )
