"""Finds a fixed list of terms in a text. Standard library only."""

from collections.abc import Callable, Sequence
from itertools import accumulate, chain, compress, count
from typing import Any

from autofs.runtime.text.terms import (
    MAX_NGRAM_TOKENS,
    WORD_BOUNDARY,
    find_number_shapes,
    is_shape,
    parse_character_ngram,
)
from autofs.runtime.text.tokenizer import END, ROOT_MARK, SPACE, START, Tokenizer, is_word

TermMatch = tuple[int, tuple[int, ...]]
TokenFeatures = tuple[tuple[int, ...], int, int]

_MAX_CACHE_ENTRIES = 200_000
_MAX_CACHED_KEY_LENGTH = 32


class _BoundedCache(dict[Any, Any]):
    """Memoizes `function` for short keys; long keys rarely recur. The cache is cleared when it is full."""

    def __init__(self, function: Callable[[Any], Any], get_length: Callable[[Any], int] = len) -> None:
        self._function = function
        self._get_length = get_length

    def __missing__(self, key: Any) -> Any:
        value = self._function(key)
        if self._get_length(key) <= _MAX_CACHED_KEY_LENGTH:
            if len(self) >= _MAX_CACHE_ENTRIES:
                self.clear()
            self[key] = value
        return value


class TermMatcher:
    """Terms are spelled as `terms.py` describes, and are identified by their column: the index in `terms`.

    `symbols` numbers, from 1, each word or root of a word n-gram. `word_ngrams` maps tuples of symbols to columns.
    """

    def __init__(self, tokenizer: Tokenizer, terms: Sequence[str]) -> None:
        self.tokenizer = tokenizer
        self._column_by_term = {term: column for column, term in enumerate(terms)}
        character_ngrams = map(parse_character_ngram, terms)
        self._column_by_character_ngram = {ngram: column for column, ngram in enumerate(character_ngrams) if ngram}
        self._character_ngram_lengths = sorted(set(map(len, self._column_by_character_ngram)))
        self._has_roots = any(ROOT_MARK in term for term in terms)
        self._has_shapes = any(map(is_shape, terms))
        self.space_column = self._column_by_term.get(SPACE)
        self.symbols: dict[str, int] = {}
        self.word_ngrams = {
            tuple(self.symbols.setdefault(name, len(self.symbols) + 1) for name in term.split(" ")): column
            for column, term in enumerate(terms)
            if " " in term
        }
        self._tokenize_chunk = _BoundedCache(tokenizer.tokenize_chunk).__getitem__
        self._get_ngram_slices = _BoundedCache(self._build_ngram_slices, int).__getitem__
        self.get_token_features: Callable[[str], TokenFeatures | None] = _BoundedCache(
            self._compute_token_features
        ).__getitem__
        if not (self._column_by_character_ngram or self._has_roots or self._has_shapes):
            # Only a token that the terms name can then matter.
            self.get_token_features = {
                name: self._compute_token_features(name) for name in (*terms, *self.symbols) if name
            }.get

    def tokenize(self, text: str) -> list[str]:
        """Return the tokens that the positions of `find` refer to. Position 0 is the text's start."""
        return [
            START,
            *(token for chunk in self.tokenizer.split_chunks(text) for token in self.tokenizer.tokenize_chunk(chunk)),
        ]

    def find_matches(self, text: str) -> tuple[list[TermMatch], int, int]:
        """Return (position, columns of the terms starting there), the token count and character count."""
        chunk_tokens = list(map(self._tokenize_chunk, self.tokenizer.split_chunks(text)))
        tokens = [START, *chain.from_iterable(chunk_tokens), END]
        matches: list[TermMatch] = []
        if self.space_column is not None:
            chunk_ends = accumulate(filter(None, map(len, chunk_tokens)))
            matches += [(chunk_end + 1, (self.space_column,)) for chunk_end in chunk_ends][:-1]
        token_features = list(map(self.get_token_features, tokens))
        for position, (columns, word, root) in zip(
            compress(count(), token_features), filter(None, token_features), strict=True
        ):
            if word or root:
                columns += self._match_word_ngrams(token_features[position : position + MAX_NGRAM_TOKENS])
            if columns:
                matches.append((position, columns))
        return matches, len(tokens) - 2, len("".join(tokens[1:-1]))

    def _match_word_ngrams(self, token_features: list[TokenFeatures | None]) -> tuple[int, ...]:
        if not any(token_features[1:2]):
            return ()
        _, words, roots = zip(*(features or ((), 0, 0) for features in token_features), strict=True)
        candidates = {symbols[:length] for symbols in (words, roots) for length in range(2, MAX_NGRAM_TOKENS + 1)}
        return tuple(self.word_ngrams[ngram] for ngram in sorted(candidates) if ngram in self.word_ngrams)

    def _compute_token_features(self, token: str) -> TokenFeatures | None:
        """Return the columns that `token` matches, its symbol and its root's symbol (0 if absent), or None."""
        names = [token]
        if self._has_roots:
            names += {self.tokenizer.get_root(token)} - {token}
        symbols = self.symbols.get(token, 0), self.symbols.get(names[-1], 0)
        if self._has_shapes:
            names += find_number_shapes(token)
        columns = [self._column_by_term[name] for name in names if name in self._column_by_term]
        if self._column_by_character_ngram and is_word(token):
            ngrams = map((WORD_BOUNDARY + token + WORD_BOUNDARY).__getitem__, self._get_ngram_slices(len(token) + 2))
            columns += map(
                self._column_by_character_ngram.__getitem__,
                filter(self._column_by_character_ngram.__contains__, ngrams),
            )
        features = tuple(columns), *symbols
        return features if any(features) else None

    def _build_ngram_slices(self, length: int) -> list[slice]:
        return [
            slice(start, start + size) for size in self._character_ngram_lengths for start in range(length - size + 1)
        ]


def group_positions_by_term(matches: list[TermMatch]) -> dict[int, list[int]]:
    positions: dict[int, list[int]] = {}
    for position, columns in matches:
        for column in columns:
            positions.setdefault(column, []).append(position)
    return positions
