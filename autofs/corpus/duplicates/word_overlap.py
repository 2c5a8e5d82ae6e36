"""Find short texts that have nearly the same set of words.

Shingles miss these near-duplicates: one deleted word, an appended id or a reordering changes most shingles of a
short text, but hardly changes the terms that a model reads.
"""

import zlib
from collections.abc import Sequence
from itertools import chain, combinations

import numpy as np
import pandas as pd
from scipy import sparse

from autofs.corpus.duplicates.overlap import NEIGHBOR_COUNT

_MAX_WORD_COUNT = 40
# The minimum Jaccard similarity, over the words that occur in more than one text.
_MIN_SIMILARITY = 0.7
# The shared words must also be this fraction of all words of each text.
_MIN_SHARED_FRACTION = 0.6
# Independent texts share given words with probability exp(-sum of their IDFs). Among n**2 pairs, a sum of 2 ln n
# therefore occurs by chance; the minimum is this multiple of ln n.
_MIN_IDF_SUM_FACTOR = 2.5
# Texts are compared if they share two of this many rarest words.
_KEY_WORD_COUNT = 4
_PAIR_BATCH_SIZE = 2**16


def find_word_overlap_pairs(keys: Sequence[bytes]) -> np.ndarray:
    """Return a 2-by-n array of indices into the distinct `keys`, which hold words separated by spaces."""
    occurrences = _build_occurrence_matrix(keys)
    word_counts = np.diff(occurrences.indptr)
    frequencies = np.bincount(occurrences.indices, minlength=occurrences.shape[1])
    rarest_first = np.argsort(frequencies, kind="stable")
    recurring_words = rarest_first[frequencies[rarest_first] > 1]
    occurrences = occurrences[:, recurring_words].sorted_indices()
    recurring_counts = np.diff(occurrences.indptr)
    idfs = np.log(len(keys) / frequencies[recurring_words])

    # Without rare words in common, the texts of one template would form long chains.
    rare_word_count = np.count_nonzero(frequencies[recurring_words] <= np.sqrt(len(keys)))
    pairs = _find_candidate_pairs(occurrences[:, :rare_word_count])
    is_similar = np.empty(pairs.shape[1], bool)
    for start in range(0, pairs.shape[1], _PAIR_BATCH_SIZE):
        batch = pairs[:, start : start + _PAIR_BATCH_SIZE]
        shared = occurrences[batch[0]].multiply(occurrences[batch[1]])
        shared_counts = shared.sum(axis=1)
        union_counts = recurring_counts[batch].sum(axis=0) - shared_counts
        is_similar[start : start + _PAIR_BATCH_SIZE] = (
            (shared_counts >= _MIN_SIMILARITY * union_counts)
            & (shared_counts >= _MIN_SHARED_FRACTION * word_counts[batch].max(axis=0))
            & (shared @ idfs >= _MIN_IDF_SUM_FACTOR * np.log(len(keys)))
        )
    return pairs[:, is_similar]


def _build_occurrence_matrix(keys: Sequence[bytes]) -> sparse.csr_array:
    """Return a boolean matrix of texts by words. The row of a long text is empty."""
    word_counts = np.fromiter((key.count(b" ") + 1 for key in keys), np.intp, len(keys))
    word_counts[word_counts > _MAX_WORD_COUNT] = 0
    words = chain.from_iterable(keys[index].split(b" ") for index in np.flatnonzero(word_counts).tolist())
    # Checksums take far less memory than the words themselves.
    checksums = np.fromiter(map(zlib.crc32, words), np.uint32, word_counts.sum())
    columns, vocabulary = pd.factorize(checksums)
    row_starts = np.append(0, word_counts.cumsum())
    matrix = sparse.csr_array((np.ones(len(columns), bool), columns, row_starts), (len(keys), len(vocabulary)))
    matrix.sum_duplicates()
    return matrix


def _find_candidate_pairs(occurrences: sparse.csr_array) -> np.ndarray:
    """Return the distinct pairs of rows that are neighbors among those with two rare words in common.

    The columns of `occurrences` are in ascending order of frequency.
    """
    row_count, column_count = occurrences.shape
    word_counts = np.diff(occurrences.indptr)
    row_parts = []
    bucket_parts = []
    for first_rank, second_rank in combinations(range(_KEY_WORD_COUNT), 2):
        rows = np.flatnonzero(word_counts > second_rank)
        first_words = occurrences.indices[occurrences.indptr[rows] + first_rank].astype(np.int64)
        second_words = occurrences.indices[occurrences.indptr[rows] + second_rank]
        row_parts.append(rows)
        bucket_parts.append(first_words * column_count + second_words)
    buckets = np.concatenate(bucket_parts)
    order = np.argsort(buckets, kind="stable")
    buckets = buckets[order]
    rows = np.concatenate(row_parts)[order]
    pair_codes = []
    for distance in range(1, NEIGHBOR_COUNT + 1):
        indices = np.flatnonzero(buckets[distance:] == buckets[:-distance])
        pair_codes.append(rows[indices] * row_count + rows[indices + distance])
    return np.array(np.divmod(pd.unique(np.concatenate(pair_codes)), row_count))
