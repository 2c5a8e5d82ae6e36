"""Term weighting and normalization."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from autofs.runtime.component import Transform, check_input_features
from autofs.runtime.encoder import ColumnEncoder
from autofs.runtime.formulas import LENGTH_LIMIT, compute_length_measures, transform_frequency
from autofs.runtime.sparse_arrays import SparseArrays

LENGTH_FEATURE_NAMES = ("<LENGTH>", "<TOKEN_LENGTH>")


@dataclass(eq=False, repr=False)
class Weighter(Transform):
    """A count's value is `transform_frequency` of it, times its term's factor; then each row is normalised.

    norm: `l1` and `l2` use the kept terms only. `length` divides by the text's tokens over `mean_length`,
    to the power `length_power`.
    length_features: None, or rows of centres and scales for two more columns, from `compute_length_measures`.
    encoder: None, or the encoder of the numeric and categorical columns, which are not weighted or normalised.
    """

    frequency: str = "count"
    factors: np.ndarray | None = None
    norm: str = "none"
    mean_length: float = 1.0
    length_power: float = 0.0
    length_features: np.ndarray | None = None
    k1: float = 1.2
    b: float = 0.75
    encoder: ColumnEncoder | None = None

    @property
    def reads_lengths(self) -> bool:
        """Whether any output depends on the texts' lengths."""
        return self.frequency == "bm25" or self.norm == "length" or self.length_features is not None

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return `input_features`, then any LENGTH_FEATURE_NAMES, then the names of the encoder's indicators."""
        length_names = () if self.length_features is None else LENGTH_FEATURE_NAMES
        input_names = check_input_features(input_features)
        indicator_names = self.encoder.get_indicator_names(input_names) if self.encoder else ()
        return np.array([*input_names, *length_names, *indicator_names], dtype=object)

    def transform(self, X: Any) -> sparse.csr_matrix:
        """X holds a column for each term, and then the text's token count and character count."""
        X = X if isinstance(X, sparse.csr_matrix) else sparse.csr_matrix(X)
        row_count = X.shape[0]
        term_count = X.shape[1] - 2
        is_term = X.indices < term_count
        length_offsets = np.flatnonzero(~is_term)
        length_rows = X.indptr.searchsorted(length_offsets, "right") - 1
        lengths = np.zeros((row_count, 2), X.dtype)
        lengths[length_rows, X.indices[length_offsets] - term_count] = X.data[length_offsets]
        indptr = X.indptr - length_offsets.searchsorted(X.indptr).astype(X.indptr.dtype)
        return self.apply_weights(
            SparseArrays(X.data[is_term], X.indices[is_term], indptr, (row_count, term_count)), lengths
        )

    def apply_weights(self, counts: Any, lengths: np.ndarray) -> Any:
        """Return the weighted matrix, in the format of `counts`: a CSR or CSC matrix, or SparseArrays."""
        values = self._weigh_terms(counts, lengths)
        if self.length_features is not None:
            values = values.append_columns(self.compute_length_values(lengths))
        return self.encoder.insert_columns(counts, values.to_matrix()) if self.encoder else values.to_matrix()

    def compute_term_values(self, counts: Any, lengths: np.ndarray) -> Any:
        """Return `apply_weights(counts, lengths)` without the length features and the encoder's indicators."""
        values = self._weigh_terms(counts, lengths).to_matrix()
        return self.encoder.insert_columns(counts, values)[:, : counts.shape[1]] if self.encoder else values

    def _weigh_terms(self, counts: Any, lengths: np.ndarray) -> SparseArrays:
        if self.encoder:
            counts = self.encoder.remove_columns(counts)
        entry_counts = counts.indptr[1:] - counts.indptr[:-1]

        def broadcast_to_entries(values: np.ndarray, axis: str) -> np.ndarray:
            """Return one of `values` for each stored entry, selected by its "row" or its "column"."""
            values = values.astype(np.float32, copy=False)
            is_major_axis = (counts.format == "csr") == (axis == "row")
            return values.repeat(entry_counts) if is_major_axis else values.take(counts.indices)

        def replace_data(data: np.ndarray) -> SparseArrays:
            return SparseArrays(data, counts.indices, counts.indptr, counts.shape, counts.format)

        relative_lengths = np.maximum(lengths[:, 0], 1) / self.mean_length
        entry_lengths = broadcast_to_entries(relative_lengths, "row") if self.frequency == "bm25" else None
        data = counts.data.astype(np.float32, copy=False)
        data = transform_frequency(self.frequency, data, entry_lengths, np.log, self.k1, self.b)
        if self.factors is not None:
            data = data * broadcast_to_entries(self.factors, "column")
        if self.norm == "length":
            data = data * broadcast_to_entries(relative_lengths**-self.length_power, "row")
        elif self.norm != "none":
            power = 2 if self.norm == "l2" else 1
            sums = replace_data(np.abs(data) ** power).sum_rows()
            data = data * broadcast_to_entries(np.where(sums > 0, sums, 1) ** (-1 / power), "row")
        return replace_data(data)

    def compute_length_values(self, lengths: np.ndarray) -> np.ndarray:
        assert self.length_features is not None
        centres, scales = self.length_features
        measures = np.array(compute_length_measures(lengths[:, 0], lengths[:, 1], np.log)).T
        return ((measures - centres) * scales).clip(-LENGTH_LIMIT, LENGTH_LIMIT).astype(np.float32)
