"""The count matrix of all candidate terms, with fast slicing and column statistics."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from autofs.features.kinds import TermKind
from autofs.runtime.text.batch_splitter import concatenate_ranges
from autofs.utils.jit import jit_kernel

# A term or example word from fewer distinct texts than this would disclose one row.
MIN_TEXT_COUNT = 2
# `earliness` is summed over the occurrences. Interleaved, the three fields cost one cache miss.
ENTRY_DTYPE = np.dtype([("row", np.int32), ("count", np.float32), ("earliness", np.float32)], align=True)
NO_SYNONYMS = np.zeros((0, 0), np.int32)
_NEUTRAL_EARLINESS = 0.5


def encode_names(names: list[str]) -> np.ndarray:
    """Return the UTF-8 bytes of `names`, each terminated by a newline."""
    return np.frombuffer("\n".join([*names, ""]).encode(), np.uint8)


class TermStatistics(NamedTuple):
    """Each term's statistics over a set of real rows."""

    class_df: np.ndarray
    """Terms by classes: the rows of the class that contain the term."""
    df: np.ndarray
    text_counts: np.ndarray
    """As `df`, but duplicates and near-duplicates count once."""
    fingerprints: np.ndarray
    """Equal for terms with the same count in every row."""


@dataclass(frozen=True, eq=False)
class TermCounts:
    """A CSC matrix with one column for each term. All fields are flat arrays, so that workers can share one copy.

    The real rows come first, labelled and then unlabeled. An augmented row follows for each pair of parents in
    `augmentation_pairs`.
    """

    starts: np.ndarray
    """The offset of each column in `entries`, like SciPy's `indptr`."""
    entries: np.ndarray
    kinds: np.ndarray
    encoded_names: np.ndarray
    lengths: np.ndarray
    augmentation_pairs: np.ndarray
    duplicate_ids: np.ndarray
    """An id for each real row, shared by duplicates and near-duplicates."""
    examples: np.ndarray
    """For each stem or character n-gram, the columns of the most frequent words that contain it, padded with -1."""
    skipped_kinds: TermKind
    """The kinds that were requested, but omitted for lack of time."""
    synonyms: np.ndarray = field(default_factory=NO_SYNONYMS.copy)
    """For each token, the tokens that may replace it in augmented rows. Token i is column i."""
    input_types: np.ndarray = field(default_factory=lambda: np.zeros(0, np.uint8))
    """A prefix of `column_types` that covers every input column."""

    @cached_property
    def column_types(self) -> np.ndarray:
        """The ColumnType of each column. An input column's entries are raw values, with NaN if missing."""
        return np.pad(self.input_types, (0, self.n_terms - len(self.input_types)))

    @property
    def n_terms(self) -> int:
        return len(self.kinds)

    @property
    def n_texts(self) -> int:
        return len(self.lengths) - len(self.augmentation_pairs)

    @cached_property
    def names(self) -> np.ndarray:
        return np.array(self.encoded_names.tobytes().decode().split("\n")[:-1], dtype=object)

    def take(self, rows: np.ndarray, columns: np.ndarray, lead: float = 0.0) -> sparse.csc_matrix:
        """Return the submatrix of ascending `rows` and `columns`, as a `TermCounter` with `lead` would count it."""
        columns = np.array(columns, np.int64)
        capacity = int((self.starts[columns + 1] - self.starts[columns]).sum())
        starts = np.zeros(len(columns) + 1, np.int64)
        indices = np.empty(capacity, np.int32)
        values = np.empty(capacity, np.float32)
        _take_submatrix(*self._arrays, _invert_rows(rows), columns, np.float32(lead), starts, indices, values)
        return sparse.csc_matrix((values[: starts[-1]], indices[: starts[-1]], starts), (len(rows), len(columns)))

    def append_columns(self, names: list[str], column_sizes: np.ndarray, entries: np.ndarray) -> "TermCounts":
        """Return a copy with a column for each of `names`. `entries` is sorted by column and then by row."""
        return replace(
            self,
            starts=np.concatenate([self.starts, self.starts[-1] + column_sizes.cumsum()]),
            entries=np.concatenate([self.entries, entries], dtype=ENTRY_DTYPE),
            kinds=np.pad(self.kinds, (0, len(names))),
            encoded_names=np.concatenate([self.encoded_names, encode_names(names)]),
            examples=np.pad(self.examples, ((0, len(names)), (0, 0)), constant_values=-1),
        )

    def erase_positions(self, columns: np.ndarray) -> None:
        """Give every occurrence in `columns` the same earliness, in place."""
        indices = concatenate_ranges(self.starts[columns], self.starts[columns + 1] - self.starts[columns])
        self.entries["earliness"][indices] = _NEUTRAL_EARLINESS * self.entries["count"][indices]

    def count_texts(self, rows: np.ndarray) -> TermStatistics:
        """Return the statistics over the ascending real `rows`, with no classes."""
        return self.compute_statistics(rows, np.zeros((len(rows), 0)))

    def compute_statistics(self, rows: np.ndarray, targets: np.ndarray) -> TermStatistics:
        """Return the statistics over the ascending real `rows`, whose indicator matrix is `targets`."""
        labels = sparse.csr_matrix(targets)
        statistics = TermStatistics(
            class_df=np.zeros((self.n_terms, targets.shape[1]), np.float32),
            df=np.zeros(self.n_terms),
            text_counts=np.zeros(self.n_terms, np.int32),
            fingerprints=np.zeros(self.n_terms),
        )
        row_hashes = np.random.default_rng(0).integers(1, 2**32, len(rows)).astype(float)
        text_ids = np.array(self.duplicate_ids[rows])
        last_terms = np.full(text_ids.max(initial=0) + 1, -1, np.int32)
        _accumulate_statistics(
            *self._arrays,
            _invert_rows(rows),
            labels.indptr.astype(np.int32),
            labels.indices.astype(np.int32),
            row_hashes,
            text_ids,
            last_terms,
            *statistics,
        )
        return statistics

    @cached_property
    def _arrays(self) -> list[np.ndarray]:
        # Always read-only, as a mapped file is: Numba would otherwise compile each kernel twice.
        views = [np.asarray(array).view() for array in (self.starts, self.entries)]
        for view in views:
            view.flags.writeable = False
        return views


def _invert_rows(rows: np.ndarray) -> np.ndarray:
    """Return each row's index in the ascending `rows`, or -1, up to the last of them."""
    row_indices = np.full(rows[-1] + 1 if len(rows) else 0, -1, np.int32)
    row_indices[rows] = np.arange(len(rows))
    return row_indices


@jit_kernel
def _take_submatrix(
    starts: np.ndarray,
    entries: np.ndarray,
    row_indices: np.ndarray,
    columns: np.ndarray,
    lead: float,
    new_starts: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
) -> None:
    """Overwrite `new_starts`, `indices` and `values` with the CSC arrays of `columns`, renumbered by `row_indices`."""
    size = 0
    for n in range(len(columns)):
        for offset in range(np.uint64(starts[columns[n]]), np.uint64(starts[columns[n] + 1])):
            entry = entries[offset]
            if entry.row >= len(row_indices):
                break
            # An unconditional write is faster than an unpredictable branch.
            index = row_indices[np.uint32(entry.row)]
            indices[np.uint64(size)] = index
            values[np.uint64(size)] = entry.count + lead * entry.earliness
            size += index >= 0
        new_starts[n + 1] = size


@jit_kernel
def _accumulate_statistics(
    starts: np.ndarray,
    entries: np.ndarray,
    row_indices: np.ndarray,
    label_starts: np.ndarray,
    labels: np.ndarray,
    row_hashes: np.ndarray,
    text_ids: np.ndarray,
    last_terms: np.ndarray,
    class_df: np.ndarray,
    df: np.ndarray,
    text_counts: np.ndarray,
    fingerprints: np.ndarray,
) -> None:
    """Fill the last four arrays. `last_terms` is scratch space: the last term seen in each distinct text."""
    for term in range(len(df)):
        for offset in range(starts[term], starts[term + 1]):
            entry = entries[offset]
            if entry.row >= len(row_indices):
                break
            index = row_indices[entry.row]
            if index >= 0:
                df[term] += 1
                text_counts[term] += last_terms[text_ids[index]] != term
                last_terms[text_ids[index]] = term
                fingerprints[term] += row_hashes[index] * entry.count
                for label in range(label_starts[index], label_starts[index + 1]):
                    class_df[term, labels[label]] += 1
