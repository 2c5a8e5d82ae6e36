"""The numeric and categorical columns of a data set, as one sparse matrix."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from autofs.errors import InputError
from autofs.runtime.cells import MAX_MAGNITUDE, encode_categories, normalize_category, require_number
from autofs.runtime.component import ModelComponent

if TYPE_CHECKING:
    from scipy import sparse  # Deferred, so that reading texts does not import SciPy.


@dataclass(eq=False, repr=False)
class InputLayout(ModelComponent):
    """The columns of the training input, which new input must match."""

    width: int
    names: list[str] = field(default_factory=list)
    """All columns but the label, the groups, the dates and the weights. A matrix has none."""
    feature_names: list[str] = field(default_factory=list)
    """Those of `names` that a search may select."""
    categorical_names: list[str] = field(default_factory=list)
    first_index: int = 0
    """The number in the generated name of a matrix's first column: `x0`, or `x1` for a 1-based svmlight file."""
    has_fixed_width: bool = True
    """False for svmlight, which omits trailing zero columns."""

    def get_feature_names(self) -> list[str]:
        if self.names:
            return self.feature_names
        return [f"x{self.first_index + position}" for position in range(self.width)]

    def get_positions(self, names: Sequence[str]) -> list[int]:
        """Return the index of each of `names` in a full-width matrix."""
        if not self.names:
            return [int(name.removeprefix("x")) - self.first_index for name in names]
        position_by_name = {name: position for position, name in enumerate(self.names)}
        return [position_by_name[name] for name in names]


@dataclass(frozen=True, eq=False, repr=False)
class FeatureTable:
    """Columns by name. A model accepts it as input."""

    names: list[str]
    values: "sparse.csr_matrix"
    """Canonical float32. Zeros are implicit, and a missing value is NaN."""
    categories: Mapping[str, list[str]] = field(default_factory=dict)
    """The sorted categories of each categorical column, whose values are 1-based indices into them."""
    texts: list[str] | None = None

    @classmethod
    def from_matrix(cls, matrix: Any, names: list[str]) -> "FeatureTable":
        """Return a table of a copy of `matrix`, a numeric array or sparse matrix."""
        from scipy import sparse

        values = sparse.csr_matrix(matrix, dtype=np.float64, copy=True)
        values.sum_duplicates()
        overflow_offsets = np.flatnonzero(np.abs(values.data) > MAX_MAGNITUDE)
        if len(overflow_offsets):
            require_number(values.data[overflow_offsets[0]], names[values.indices[overflow_offsets[0]]])
        values = values.astype(np.float32)
        values.data[np.isnan(values.data)] = np.nan  # NaN has many bit patterns, and rows are hashed.
        values.eliminate_zeros()
        return cls(names, values)

    @classmethod
    def from_cells(
        cls, names: list[str], columns: Sequence[Sequence[Any]], categorical_names: Collection[str], row_count: int
    ) -> "FeatureTable":
        """Parse `columns` of strings or Python values."""
        values = np.zeros((row_count, len(names)))
        categories = {}
        for index, (name, cells) in enumerate(zip(names, columns, strict=True)):
            if name in categorical_names:
                categories[name] = sorted(set(map(normalize_category, cells)) - {""})
                values[:, index] = encode_categories(cells, categories[name])
            else:
                values[:, index] = _parse_numbers(cells, name)
        return replace(cls.from_matrix(values, names), categories=categories)

    def __len__(self) -> int:
        return int(self.values.shape[0])

    def take(self, rows: Sequence[int] | np.ndarray) -> "FeatureTable":
        return FeatureTable(self.names, self.values[np.asarray(rows, np.intp)], self.categories)

    def select(self, names: Sequence[str], categories: Mapping[str, list[str]] | None = None) -> "FeatureTable":
        """Return the columns `names`, recoded to `categories` if given. Any other category becomes 0."""
        index_by_name = {name: index for index, name in enumerate(self.names)}
        for name in names:
            if name not in index_by_name:
                raise InputError(f"The model reads the column {name!r}, which the data lacks. Add or rename it.")
        values = self.values[:, np.array([index_by_name[name] for name in names], np.intp)].tocsc()
        if categories is None:
            categories = {name: self.categories[name] for name in names if name in self.categories}
        for name, (start, end) in zip(names, pairwise(values.indptr), strict=True):
            if name in categories:
                new_codes = np.array([np.nan, *encode_categories(self.categories[name], categories[name])])
                values.data[start:end] = new_codes[np.nan_to_num(values.data[start:end]).astype(np.intp)]
        values.eliminate_zeros()
        return FeatureTable(list(names), values.tocsr(), categories)

    def concatenate(self, other: "FeatureTable") -> "FeatureTable":
        """Return these rows followed by those of `other`, which has the same columns."""
        from scipy import sparse

        categories = {name: sorted({*own, *other.categories[name]}) for name, own in self.categories.items()}
        blocks = [table.select(self.names, categories).values for table in (self, other)]
        return FeatureTable(self.names, sparse.vstack(blocks, format="csr"), categories)

    def get_column(self, index: int) -> np.ndarray:
        """Return the dense values of the column at `index`."""
        columns = self._csc
        entries = slice(columns.indptr[index], columns.indptr[index + 1])
        values = np.zeros(len(self), np.float32)
        values[columns.indices[entries]] = columns.data[entries]
        return values

    def compute_row_hashes(self) -> np.ndarray:
        """Return a 64-bit hash of each row, which does not depend on the other rows' categories."""
        values = self.values
        keys = values.data.view(np.uint32).astype("<u8")
        for index, name in enumerate(self.names if self.categories else ()):
            if name in self.categories:
                category_hashes = _hash_bytes([text.encode(errors="replace") for text in ["", *self.categories[name]]])
                is_in_column = values.indices == index
                keys[is_in_column] = category_hashes[np.nan_to_num(values.data[is_in_column]).astype(np.intp)]
        entries = np.column_stack([values.indices.astype("<u8"), keys])
        return _hash_bytes([entries[start:end].tobytes() for start, end in pairwise(values.indptr)])

    @cached_property
    def _csc(self) -> "sparse.csc_matrix":
        return self.values.tocsc()


def _parse_numbers(cells: Sequence[Any], name: str) -> Any:
    try:
        return np.array(cells, np.float64).reshape(len(cells))
    except (TypeError, ValueError, OverflowError):
        return [require_number(cell, name) for cell in cells]


def _hash_bytes(keys: Sequence[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join([hashlib.blake2b(key, digest_size=8).digest() for key in keys]), "<u8")
