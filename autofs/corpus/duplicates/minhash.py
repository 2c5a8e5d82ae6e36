"""One-permutation MinHash of byte shingles, with LSH banding to find candidate pairs in linear time."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_SHINGLE_BYTES = 6
_PREFIX = bytes(_SHINGLE_BYTES - 1)
_SUFFIX = b"\0"
_BIN_COUNT = 64
# A band is four bins, this far apart: adjacent bins are correlated after densification.
_BAND_STRIDES = (16, 13)
_BANDS_PER_STRIDE = 16
# Small enough for a batch's arrays to stay in the CPU cache.
_BATCH_BYTES = 2**17
_EMPTY_BIN = np.uint32(2**32 - 1)


def hash_shingles(documents: Sequence[bytes]) -> Iterator[tuple[slice, np.ndarray, np.ndarray]]:
    """Yield batches: a slice of `documents`, each shingle's document index within it, and each shingle's hash.

    Documents are padded with zero bytes, so no shingle spans two. A shingle of padding alone has the hash 0.
    """
    sizes = np.fromiter(map(len, documents), np.int64, len(documents)) + len(_PREFIX) + len(_SUFFIX)
    starts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // _BATCH_BYTES, prepend=-1)).tolist()
    for batch in map(slice, starts, [*starts[1:], len(documents)]):
        data = _PREFIX + (_SUFFIX + _PREFIX).join(documents[batch]) + _SUFFIX + bytes(8)
        windows = np.ndarray(len(data) - 8, dtype="<u8", buffer=data, strides=(1,))
        hashes = windows & np.uint64(256**_SHINGLE_BYTES - 1)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0xD6E8FEB86659FD93)
        yield batch, np.repeat(np.arange(batch.stop - batch.start), sizes[batch]), hashes


def compute_signatures(
    documents: Sequence[bytes], salts: np.ndarray | None = None, excluded: "pd.Index | None" = None
) -> np.ndarray:
    """Return documents by bins: 15 bits of the bin's minimum hash, and a low bit that is set if the bin is empty.

    A shingle is ignored if its hash XOR its document's entry in `salts` is in `excluded`.
    """
    signatures = np.empty((len(documents), _BIN_COUNT), dtype=np.uint16)
    for batch, document_indices, hashes in hash_shingles(documents):
        values = (hashes >> np.uint64(26)).astype(np.uint32)
        values[hashes == 0] = _EMPTY_BIN
        if salts is not None and excluded is not None:
            salted = hashes ^ salts[batch].take(document_indices)
            values[excluded.get_indexer(salted) >= 0] = _EMPTY_BIN
        bins = document_indices * _BIN_COUNT + (hashes >> np.uint64(58)).view(np.int64)
        minima = np.full((batch.stop - batch.start, _BIN_COUNT), _EMPTY_BIN)
        np.minimum.at(minima.ravel(), bins, values)
        signatures[batch] = _densify_bins(minima)
    return signatures


def _densify_bins(minima: np.ndarray) -> np.ndarray:
    """Fill each empty bin from the previous non-empty one, so that short documents have complete bands."""
    is_empty = minima == _EMPTY_BIN
    sources = np.maximum.accumulate(np.where(is_empty, np.int8(-1), np.arange(_BIN_COUNT, dtype=np.int8)), axis=1)
    sources = np.where(sources < 0, sources[:, -1:], sources)
    return (np.take_along_axis(minima, sources, axis=1).astype(np.uint16) << 1) | is_empty


def compute_band_keys(signatures: np.ndarray) -> Iterator[np.ndarray]:
    """Yield keys that similar documents are likely to share. The first hashes the whole signature."""
    weights = np.random.default_rng(0).integers(2**63, size=_BIN_COUNT // 4, dtype=np.uint64)
    words = signatures.view(np.uint64)
    yield (words ^ (words >> np.uint64(29))) @ (weights * np.uint64(2) + np.uint64(1))
    hashes_by_bin = np.right_shift(signatures.T, 1, order="C")
    for stride in _BAND_STRIDES:
        for first_bin in range(_BANDS_PER_STRIDE):
            bins = (first_bin + stride * np.arange(4)) % _BIN_COUNT
            yield np.column_stack(list(hashes_by_bin[bins])).view(np.uint64).ravel()


def estimate_similarity(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return the Jaccard similarity of each pair of signatures, or 0 where both documents have no shingles."""
    is_used = (first & second & 1) == 0
    return np.count_nonzero((first == second) & is_used, axis=1) / np.maximum(np.count_nonzero(is_used, axis=1), 1)
