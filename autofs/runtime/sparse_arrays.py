"""A sparse matrix as plain arrays. SciPy's constructor costs as much as tokenizing a short text."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

# From this many stored entries, SciPy's faster product outweighs the cost of its constructor.
_MIN_SCIPY_ENTRIES = 5_000


class SparseArrays(NamedTuple):
    """The attributes of a SciPy CSR or CSC matrix, for intermediate results."""

    data: np.ndarray
    indices: np.ndarray
    indptr: np.ndarray
    shape: tuple[int, int]
    format: str = "csr"

    def to_matrix(self) -> Any:
        matrix_class = sparse.csr_matrix if self.format == "csr" else sparse.csc_matrix
        return matrix_class((self.data, self.indices, self.indptr), self.shape)

    def sum_rows(self) -> np.ndarray:
        """Return each row's sum, accumulated in column order and in the dtype of `data`, as SciPy does."""
        row_count, column_count = self.shape
        if len(self.data) >= _MIN_SCIPY_ENTRIES:
            return self.to_matrix() @ np.ones(column_count, self.data.dtype)
        if row_count == 1 and len(self.data):
            return self.data.cumsum()[-1:]
        row_indices = (
            self.indices if self.format == "csc" else np.arange(row_count).repeat(self.indptr[1:] - self.indptr[:-1])
        )
        sums = np.zeros(row_count, self.data.dtype)
        np.add.at(sums, row_indices, self.data)
        return sums

    def append_columns(self, columns: np.ndarray) -> "SparseArrays":
        """Return a copy followed by the dense `columns`. For a few rows, `sparse.hstack` is ten times slower."""
        row_count, column_count = self.shape
        added_count = columns.shape[1]
        added_indices = np.arange(column_count, column_count + added_count, dtype=np.int32)
        if self.format == "csc":
            data = np.concatenate([self.data, columns.T.ravel()])
            indices = np.concatenate([self.indices, np.tile(np.arange(row_count, dtype=np.int32), added_count)])
            indptr = np.concatenate([self.indptr, len(self.data) + row_count * np.arange(1, added_count + 1)])
        elif row_count == 1:
            data = np.concatenate([self.data, columns[0]])
            indices = np.concatenate([self.indices, added_indices])
            indptr = np.array([0, len(data)], np.int32)
        else:
            indptr = self.indptr + added_count * np.arange(row_count + 1)
            added_offsets = indptr[1:, None] + np.arange(-added_count, 0)
            is_original = np.ones(indptr[-1], bool)
            is_original[added_offsets] = False
            data = np.empty(indptr[-1], self.data.dtype)
            data[is_original] = self.data
            data[added_offsets] = columns
            indices = np.empty(indptr[-1], np.int32)
            indices[is_original] = self.indices
            indices[added_offsets] = added_indices
        return SparseArrays(data, indices, indptr, (row_count, column_count + added_count), self.format)
