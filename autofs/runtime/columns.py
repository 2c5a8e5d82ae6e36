"""The first step of a model that reads columns of a table or matrix, with or without a text."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from autofs.runtime.cells import check_width, extract_columns, normalize_column_name
from autofs.runtime.counter import TermCounter
from autofs.runtime.feature_table import FeatureTable, InputLayout
from autofs.runtime.inputs import extract_texts
from autofs.runtime.sparse_arrays import SparseArrays


class ColumnType(IntEnum):
    """What a feature's values are. The numbers are stored."""

    TERM = 0
    COUNT = 1
    """A column of a document-term matrix, which is weighted like a term."""
    NUMERIC = 2
    CATEGORICAL = 3
    """A 1-based category index, or 0 for a rare or unseen category."""


@dataclass(eq=False, repr=False)
class FeatureReader(TermCounter):
    """A TermCounter whose `terms` also name input columns. Their raw values are output, with NaN if missing.

    Without `text_columns` both lengths are 1, so that no prediction depends on a column outside `terms`.
    """

    layout: InputLayout = field(default_factory=lambda: InputLayout(0))
    types: list[int] = field(default_factory=list)
    """The ColumnType of each of `terms`."""
    categories: dict[str, list[str]] = field(default_factory=dict)

    @cached_property
    def column_names(self) -> list[str]:
        return [name for name, column_type in zip(self.terms, self.types, strict=True) if column_type]

    @cached_property
    def text_counter(self) -> TermCounter:
        """The counter of those `terms` that are not columns."""
        terms = [name for name, column_type in zip(self.terms, self.types, strict=True) if not column_type]
        return TermCounter(terms, self.rules, self.lead, self.text_columns, self.label_column)

    def with_terms(self, terms: list[str], lead: float = 0.0) -> Self:
        """Return a reader of `terms`. Each is one of this reader's columns, or else a term of the text."""
        return replace(
            self,
            terms=terms,
            lead=lead,
            types=[self._type_by_name.get(name, 0) for name in terms],
            categories={name: self.categories[name] for name in terms if name in self.categories},
        )

    def build_blank_input(self) -> Any:
        values = sparse.csr_matrix((1, len(self.column_names)), dtype=np.float32)
        return FeatureTable(self.column_names, values, self.categories, texts=[""])

    def count_arrays(self, X: Any, needs_lengths: bool = True) -> tuple[SparseArrays, np.ndarray]:
        counts, position_sums, lengths = self.count(X)
        data = self.apply_lead(counts.data, position_sums)
        return SparseArrays(data, counts.indices, counts.indptr, counts.shape), lengths

    def count(self, texts: Any) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
        table = self.read_table(texts)
        values = table.values
        types = np.array(self.types, np.uint8)
        is_count = (types[types > 0] == ColumnType.COUNT)[values.indices]
        values.data[is_count] = np.fmax(values.data[is_count], 0)  # A missing or negative count is 0.
        values.eliminate_zeros()
        position_sums = np.zeros(values.nnz, np.float32)
        if table.texts is None:
            return values, position_sums, np.ones((len(table), 2), np.float32)

        counts, text_position_sums, lengths = self.text_counter.count(table.texts)
        blocks = [counts.tocoo(), values.tocoo()]
        rows = np.concatenate([block.row for block in blocks])
        columns = np.concatenate([np.flatnonzero(types == 0)[blocks[0].col], np.flatnonzero(types)[blocks[1].col]])
        order = np.lexsort((columns, rows))
        data = np.concatenate([counts.data, values.data])[order]
        merged = sparse.csr_matrix((data, columns[order], counts.indptr + values.indptr), (len(table), len(types)))
        return merged, np.concatenate([text_position_sums, position_sums])[order], lengths

    def read_table(self, X: Any) -> FeatureTable:
        """Return a new table of `column_names` in X, coded by `categories`, with the texts if the model has any."""
        table = X if isinstance(X, FeatureTable) else self._parse_input(X)
        texts = table.texts if self.text_columns else None
        return replace(table.select(self.column_names, self.categories), texts=texts)

    def _parse_input(self, X: Any) -> FeatureTable:
        layout = self.layout
        if hasattr(X, "columns") and self._is_positional(X):
            X = X.to_numpy()
        elif hasattr(X, "__array__") and not hasattr(X, "columns"):
            X = np.asarray(X)
        is_matrix = sparse.issparse(X) or (isinstance(X, np.ndarray) and X.dtype.kind in "biuf")
        if is_matrix and X.ndim == 2 and not self.categories and not self.text_columns:
            return self._select_matrix_columns(X)
        names = [*self.column_names, *self.text_columns]
        width = layout.width if layout.has_fixed_width else 0
        columns = extract_columns(X, list(map(normalize_column_name, names)), layout.get_positions(names), width)
        column_count = len(self.column_names)
        table = FeatureTable.from_cells(self.column_names, columns[:column_count], self.categories, len(columns[0]))
        if not self.text_columns:
            return table
        text_cells = dict(zip(self.text_columns, columns[column_count:], strict=True))
        return replace(table, texts=extract_texts(text_cells, self.text_columns))

    def _is_positional(self, frame: Any) -> bool:
        """Return whether the model was trained on a matrix, and `frame` does not have its generated names."""
        return not self.layout.names and not set(self.column_names) <= set(map(str, frame.columns))

    def _select_matrix_columns(self, matrix: Any) -> FeatureTable:
        if self.layout.has_fixed_width:
            check_width(matrix.shape[1], self.layout.width)
        elif matrix.shape[1] < self.layout.width:
            matrix = sparse.csr_matrix(matrix, copy=True)
            matrix.resize(matrix.shape[0], self.layout.width)
        if sparse.issparse(matrix):
            matrix = sparse.csr_matrix(matrix)
        return FeatureTable.from_matrix(matrix[:, self.layout.get_positions(self.column_names)], self.column_names)

    @cached_property
    def _type_by_name(self) -> dict[str, int]:
        return dict(zip(self.terms, self.types, strict=True))


def merge_counters(counters: Sequence[TermCounter]) -> TermCounter:
    """Return a counter of the terms of all `counters`, which are from one training set, in order of appearance."""
    type_by_name = {
        name: column_type
        for counter in counters
        for name, column_type in zip(counter.terms, get_column_types(counter), strict=True)
    }
    first = counters[0]
    if not isinstance(first, FeatureReader):
        return first.with_terms(list(type_by_name))
    readers = [counter for counter in counters if isinstance(counter, FeatureReader)]
    categories = {name: values for reader in readers for name, values in reader.categories.items()}
    return replace(first, terms=list(type_by_name), types=list(type_by_name.values()), categories=categories)


def has_encoded_columns(counter: TermCounter) -> bool:
    """Return whether `counter` reads a numeric or categorical column, which has a value in every row."""
    return max(get_column_types(counter), default=0) >= ColumnType.NUMERIC


def get_column_types(counter: TermCounter) -> Sequence[int]:
    """Return the ColumnType of each of `counter.terms`."""
    return counter.types if isinstance(counter, FeatureReader) else [ColumnType.TERM] * len(counter.terms)
