"""Imputation, scaling and one-hot encoding of numeric and categorical columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from autofs.runtime.component import ModelComponent


@dataclass(eq=False, repr=False)
class ColumnEncoder(ModelComponent):
    """Encodes the input columns `indices`, which a Weighter does not weight or normalize.

    For column `indices[j]`, a missing x becomes `fills[j]`. If `is_logged[j]`, x becomes sign(x) * ln(1 + |x|).
    The output is `(x - centers[j]) * scales[j]`, clipped to `lower[j]` and `upper[j]`.
    A categorical column has a scale of 0.

    Indicator i is a further output column. It is 1 where the input column `indicator_indices[i]` equals
    `indicator_values[i]`, which is a category's code, or NaN for a missing value.
    """

    indices: np.ndarray
    fills: np.ndarray
    is_logged: np.ndarray
    centers: np.ndarray
    scales: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    indicator_indices: np.ndarray
    indicator_values: np.ndarray

    def remove_columns(self, counts: Any) -> Any:
        """Return `counts`, a CSR or CSC matrix or SparseArrays, with the columns `indices` emptied."""
        matrix = _to_matrix(counts).copy()
        matrix.data[self._find_slots(matrix.shape[1])[matrix.tocoo().col] >= 0] = 0
        matrix.eliminate_zeros()
        return matrix

    def insert_columns(self, counts: Any, values: Any) -> Any:
        """Return `values` with the encoded columns of the raw `counts`, followed by the indicators."""
        raw = _to_matrix(counts).tocsc()
        encoded = self.encode_columns(raw)
        weighted = values.tocoo()
        indicators = self._compute_indicators(raw)
        data = np.concatenate([weighted.data, encoded.data, indicators.data], dtype=np.float32)
        rows = np.concatenate([weighted.row, encoded.row, indicators.row])
        columns = np.concatenate([weighted.col, self.indices[encoded.col], values.shape[1] + indicators.col])
        shape = (values.shape[0], values.shape[1] + len(self.indicator_indices))
        return sparse.coo_matrix((data, (rows, columns)), shape).asformat(values.format)

    def encode_columns(self, raw: sparse.csc_matrix) -> sparse.coo_matrix:
        """Return the encoded values of `raw[:, indices]`. Only columns that move zero become dense."""
        entries = raw[:, self.indices].tocoo()
        data = self.encode_values(entries.data, entries.col)
        slots = np.arange(len(self.indices))
        zero_values = self.encode_values(np.zeros(len(slots)), slots)
        dense_slots = np.flatnonzero(zero_values)
        block = np.tile(zero_values[dense_slots], (raw.shape[0], 1))
        is_dense = zero_values[entries.col] != 0
        block[entries.row[is_dense], (np.cumsum(zero_values != 0) - 1)[entries.col[is_dense]]] = data[is_dense]
        block_rows, block_columns = block.nonzero()
        is_stored = ~is_dense & (data != 0)
        rows = np.concatenate([entries.row[is_stored], block_rows])
        columns = np.concatenate([entries.col[is_stored], dense_slots[block_columns]])
        data = np.concatenate([data[is_stored], block[block_rows, block_columns]])
        return sparse.coo_matrix((data, (rows, columns)), entries.shape)

    def encode_values(self, raw_values: np.ndarray, slots: np.ndarray) -> np.ndarray:
        """Return the output for each of `raw_values`, which is from the input column `indices[slot]`."""
        values = np.where(np.isnan(raw_values), self.fills[slots], raw_values).astype(np.float64)
        if self.is_logged.any():
            values = np.where(self.is_logged[slots], np.sign(values) * np.log1p(np.abs(values)), values)
        values = (values - self.centers[slots]) * self.scales[slots]
        return values.clip(self.lower[slots], self.upper[slots]).astype(np.float32)

    def get_indicator_names(self, input_features: Any) -> list[str]:
        """Return `NAME=CODE` or `NAME=missing` for each indicator."""
        pairs = zip(self.indicator_indices.tolist(), self.indicator_values.tolist(), strict=True)
        return [f"{input_features[index]}={'missing' if np.isnan(value) else int(value)}" for index, value in pairs]

    def _compute_indicators(self, raw: sparse.csc_matrix) -> sparse.coo_matrix:
        rows_by_indicator = [np.zeros(0, np.int32)]
        for index, value in zip(self.indicator_indices.tolist(), self.indicator_values.tolist(), strict=True):
            entries = slice(raw.indptr[index], raw.indptr[index + 1])
            is_match = np.isnan(raw.data[entries]) if np.isnan(value) else raw.data[entries] == value
            rows_by_indicator.append(raw.indices[entries][is_match])
        rows = np.concatenate(rows_by_indicator)
        indicator_count = len(self.indicator_indices)
        columns = np.arange(indicator_count).repeat(np.fromiter(map(len, rows_by_indicator[1:]), np.intp))
        return sparse.coo_matrix((np.ones(len(rows), np.float32), (rows, columns)), (raw.shape[0], indicator_count))

    def _find_slots(self, column_count: int) -> np.ndarray:
        """Return each input column's position in `indices`, or -1."""
        slots = np.full(column_count, -1)
        slots[self.indices] = np.arange(len(self.indices))
        return slots


def _to_matrix(counts: Any) -> Any:
    return counts if sparse.issparse(counts) else counts.to_matrix()
