"""Vectorized term matching: the result of `TermMatcher.find`, for a whole `TokenStream`."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from autofs.runtime.text.batch_splitter import concatenate_ranges
from autofs.runtime.text.matcher import TermMatcher
from autofs.runtime.text.terms import MAX_NGRAM_TOKENS
from autofs.runtime.text.token_stream import TokenStream

PositionsAndColumns = tuple[np.ndarray, np.ndarray]


class BatchMatcher:
    """Matches the terms of `matcher`. A word n-gram's key has its symbols as digits, in base `_base`."""

    def __init__(self, matcher: TermMatcher) -> None:
        self._matcher = matcher
        self._base = len(matcher.symbols) + 1
        column_by_key = {
            sum(symbol * self._base**index for index, symbol in enumerate(ngram)): column
            for ngram, column in matcher.word_ngrams.items()
        }
        keys = sorted(column_by_key)
        # The sentinel keeps every result of `searchsorted` in range.
        self._ngram_keys = np.array([*keys, np.iinfo(np.int64).max])
        self._ngram_columns = np.array([column_by_key[key] for key in keys], np.int64)

    def find_occurrences(self, stream: TokenStream) -> PositionsAndColumns:
        """Return the position in `stream` and the column of each occurrence."""
        token_features = list(map(self._matcher.get_token_features, stream.vocabulary))
        # Tokens are renumbered, with 0 for those that are part of no term.
        is_relevant = np.fromiter(map(bool, token_features), bool, len(token_features))
        ids = (is_relevant.cumsum(dtype=np.int32) * is_relevant).take(stream.ids)
        token_columns, word_symbols, root_symbols = zip(((), 0, 0), *filter(None, token_features), strict=True)
        matches = [_match_within_tokens(ids, token_columns)]
        if self._matcher.space_column is not None:
            positions = np.flatnonzero(stream.after_space)
            matches.append((positions, np.full(len(positions), self._matcher.space_column)))
        if self._matcher.word_ngrams:
            matches += self._match_word_ngrams(ids, word_symbols, root_symbols)
        positions, columns = map(np.concatenate, zip(*matches, strict=True))
        return positions, columns

    def _match_word_ngrams(
        self, ids: np.ndarray, word_symbols: Sequence[int], root_symbols: Sequence[int]
    ) -> Iterator[PositionsAndColumns]:
        # One row of words and one of roots. The zero padding ends every n-gram.
        row_length = len(ids) + MAX_NGRAM_TOKENS
        symbol_rows = np.zeros((2, row_length), np.int64)
        symbol_rows[:, : len(ids)] = np.array([word_symbols, root_symbols])[:, ids]
        symbols = symbol_rows.ravel()
        starts = np.flatnonzero(symbols)
        keys = symbols[starts]
        # If every token is its own root, the n-gram of roots duplicates the n-gram of words.
        is_distinct = (starts < row_length) | (keys != symbols[starts % row_length])
        for offset in range(1, MAX_NGRAM_TOKENS):
            continues = symbols[starts + offset] > 0
            starts = starts[continues]
            next_symbols = symbols[starts + offset]
            keys = keys[continues] + next_symbols * self._base**offset
            is_distinct = is_distinct[continues] | (next_symbols != symbols[starts % row_length + offset])
            key_indices = self._ngram_keys.searchsorted(keys)
            is_match = (self._ngram_keys[key_indices] == keys) & is_distinct
            yield starts[is_match] % row_length, self._ngram_columns[key_indices[is_match]]


def _match_within_tokens(ids: np.ndarray, token_columns: Sequence[tuple[int, ...]]) -> PositionsAndColumns:
    """Return the occurrences of single-token terms. `token_columns` lists the columns of each id."""
    column_counts = np.fromiter(map(len, token_columns), np.intp, len(token_columns))
    column_offsets = column_counts.cumsum() - column_counts
    flat_columns = np.fromiter(chain.from_iterable(token_columns), np.int64)
    positions = np.flatnonzero(ids != 0)
    relevant_ids = ids.take(positions)
    match_counts = column_counts[relevant_ids]
    return positions.repeat(match_counts), flat_columns[concatenate_ranges(column_offsets[relevant_ids], match_counts)]
