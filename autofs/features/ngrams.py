"""The frequent n-grams in a sequence of ids: of tokens in texts, or of characters in words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class NGrams:
    """The n-grams of one length, numbered in lexicographic order of their ids."""

    length: int
    index_by_position: np.ndarray
    """The n-gram that starts at each position, or -1."""
    positions: np.ndarray
    """One start position of each n-gram."""


def find_frequent_ngrams(ids: np.ndarray, is_last: np.ndarray, min_counts: list[int], stop: int) -> Iterator[NGrams]:
    """Yield the n-grams of length 2, 3, ... that start at least `min_counts[n - 2]` times before position `stop`.

    No n-gram extends past a position where `is_last` is true.
    """
    base = int(ids.max(initial=0)) + 1
    indices = np.where((np.bincount(ids[:stop], minlength=base) >= min_counts[0]).take(ids), ids, -1)
    for length, min_count in enumerate(min_counts, 2):
        # Apriori pruning: an n-gram is frequent only if its prefix and its suffix are.
        is_frequent = indices >= 0
        is_candidate = is_frequent[:-1] & is_frequent[1:] & ~is_last[:-1]
        starts = np.flatnonzero(is_candidate)
        codes, keys = pd.factorize(indices.take(starts).astype(np.int64) * base + ids[length - 1 :].take(starts))
        counts = np.bincount(codes[: np.searchsorted(starts, stop)], minlength=len(keys))
        frequent_codes = np.flatnonzero(counts >= min_count)
        # Codes follow first occurrence, which would disclose the word order of a text.
        frequent_codes = frequent_codes[np.argsort(keys[frequent_codes])]
        index_by_code = np.full(len(keys), -1, np.int32)
        index_by_code[frequent_codes] = np.arange(len(frequent_codes))
        positions = np.empty(len(keys), np.int64)
        positions[codes] = starts
        indices = np.full(len(ids), -1, np.int32)
        indices[:-1][is_candidate] = index_by_code.take(codes)
        yield NGrams(length, indices, positions[frequent_codes])
