"""The candidate terms of a token stream, derived from its distinct tokens and its id array."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from autofs.features.kinds import TermKind
from autofs.features.ngrams import NGrams, find_frequent_ngrams
from autofs.runtime.text.terms import (
    MAX_NGRAM_CHARACTERS,
    MAX_NGRAM_TOKENS,
    WORD_BOUNDARY,
    find_number_shapes,
    format_character_ngram,
)
from autofs.runtime.text.token_stream import END_ID, TokenStream
from autofs.runtime.text.tokenizer import EMAIL, SPACE, URL, Tokenizer, is_word

# The minimum count of a token bigram is the square root of the token count over this, and at least 2.
_TOKENS_PER_SQUARED_MIN_COUNT = 150_000


class CandidateVocabulary:
    """Terms and their occurrences. Of two terms with equal counts, the one with the lower index is more readable.

    Each array in `terms_by_position` gives the term that starts at each position of the stream, or -1.
    """

    def __init__(self, stream: TokenStream, tokenizer: Tokenizer, requested_kinds: TermKind, text_count: int) -> None:
        self._stream = stream
        self._requested_kinds = requested_kinds
        self._real_token_count = int(stream.starts[text_count])
        self.names = list(stream.vocabulary)
        self.terms_by_position: list[np.ndarray] = []
        self._token_term_pairs: list[tuple[np.ndarray, np.ndarray]] = []
        self._kinds: list[np.ndarray] = []
        # Except for shapes and masked numbers, a token's first character determines its kind.
        proxy_ids: defaultdict[str, int] = defaultdict(count().__next__)
        proxies = (token if "D" in token or "<" in token else token[0] for token in stream.vocabulary)
        self._proxy_by_token = np.array([proxy_ids[proxy] for proxy in proxies])
        self._proxies = list(proxy_ids)

        roots = self._add_tokens(tokenizer)
        if TermKind.SHAPES in requested_kinds:
            self._add_shapes()
        if TermKind.SIGNS in requested_kinds:
            space = self._add_terms([SPACE], TermKind.SIGNS)[0]
            self.terms_by_position.append(np.where(stream.after_space, np.int32(space), np.int32(-1)))
        if requested_kinds & (TermKind.PAIRS | TermKind.TRIPLES):
            self._add_token_ngrams(stream.ids, required_kinds=0)
            if len(roots):
                self._add_token_ngrams(roots[stream.ids], required_kinds=TermKind.STEMS)
        if TermKind.CHARACTERS in requested_kinds:
            self._add_character_ngrams()

    @property
    def kinds(self) -> np.ndarray:
        return np.concatenate(self._kinds)

    @property
    def token_term_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Token ids and term indices: each term occurs once in every occurrence of its token."""
        tokens, terms = (np.concatenate(arrays) for arrays in zip(*self._token_term_pairs, strict=True))
        is_requested = self._is_requested(self.kinds)[terms]
        return tokens[is_requested], terms[is_requested]

    def _is_requested(self, kinds: np.ndarray) -> np.ndarray:
        return (kinds & np.uint8(~self._requested_kinds)) == 0

    def _map_tokens(self, function: Callable[[str], Any], dtype: type) -> np.ndarray:
        """Return `function` of every token, evaluated once for each proxy."""
        return np.array(list(map(function, self._proxies)), dtype).take(self._proxy_by_token)

    def _add_terms(self, names: list[str], kinds: TermKind | np.ndarray) -> np.ndarray:
        self._kinds.append(np.broadcast_to(np.asarray(kinds, np.uint8), len(names)))
        self.names += names
        return np.arange(len(self.names) - len(names), len(self.names), dtype=np.int32)

    def _add_derived_terms(self, tokens: list[int], names: list[str], kind: TermKind) -> np.ndarray:
        """Add terms that occur inside `tokens`. `names` may repeat; return the term index of each."""
        distinct_names = list(dict.fromkeys(names))
        term_by_name = dict(zip(distinct_names, self._add_terms(distinct_names, kind).tolist(), strict=True))
        terms = np.array([term_by_name[name] for name in names], np.int32)
        self._token_term_pairs.append((np.array(tokens, np.int32), terms))
        return terms

    def _add_tokens(self, tokenizer: Tokenizer) -> np.ndarray:
        """Add the tokens and their roots. Return each token's root, or an empty array if none are requested."""
        tokens = self._stream.vocabulary
        has_root = self._map_tokens(tokenizer.has_root, bool)
        kinds = np.where(has_root, np.uint8(TermKind.WORDS), self._map_tokens(_get_token_kind, np.uint8))
        kinds[: END_ID + 1] = TermKind.ANCHORS
        self._kinds.append(kinds)
        ids = np.arange(len(tokens), dtype=np.int32)
        self._token_term_pairs.append((ids[END_ID + 1 :], ids[END_ID + 1 :]))
        if TermKind.STEMS not in self._requested_kinds or not has_root.any():
            return ids[:0]
        word_ids = np.flatnonzero(has_root).tolist()
        root_names = [tokenizer.get_root(tokens[word_id]) for word_id in word_ids]
        roots = ids.copy()
        roots[word_ids] = self._add_derived_terms(word_ids, root_names, TermKind.STEMS)
        return roots

    def _add_shapes(self) -> None:
        pairs = [
            (token_id, shape)
            for token_id, token in enumerate(self._stream.vocabulary)
            for shape in find_number_shapes(token)
        ]
        self._add_derived_terms([token_id for token_id, _ in pairs], [shape for _, shape in pairs], TermKind.SHAPES)

    def _add_token_ngrams(self, ids: np.ndarray, required_kinds: int) -> None:
        kinds = self.kinds
        # The rarest n-grams are most of the vocabulary and little of the signal, especially in a large corpus.
        min_count = max(2, round((self._real_token_count / _TOKENS_PER_SQUARED_MIN_COUNT) ** 0.5))
        max_length = MAX_NGRAM_TOKENS if TermKind.TRIPLES in self._requested_kinds else 2
        min_counts = [min_count, 2 * min_count - 1][: max_length - 1]
        for ngrams in find_frequent_ngrams(ids, self._stream.ids == END_ID, min_counts, self._real_token_count):
            members = ids[ngrams.positions[:, None] + np.arange(ngrams.length)]
            ngram_kinds = np.bitwise_or.reduce(kinds[members], axis=1)
            ngram_kinds |= np.uint8(TermKind.PAIRS if ngrams.length == 2 else TermKind.TRIPLES)
            is_term = self._is_requested(ngram_kinds) & (ngram_kinds & required_kinds == required_kinds)
            is_term &= members.max(axis=1) > END_ID  # The two anchors of an empty text are not a term.
            names = zip(*np.array(self.names, dtype=object)[members[is_term].T].tolist(), strict=True)
            term_by_ngram = np.full(len(is_term) + 1, -1, np.int32)
            term_by_ngram[:-1][is_term] = self._add_terms(list(map(" ".join, names)), ngram_kinds[is_term])
            self.terms_by_position.append(term_by_ngram[ngrams.index_by_position])

    def _add_character_ngrams(self) -> None:
        tokens = self._stream.vocabulary
        word_ids = np.flatnonzero(self._map_tokens(is_word, bool)).astype(np.int32)
        words = list(map(tokens.__getitem__, word_ids.tolist()))
        text = WORD_BOUNDARY + (2 * WORD_BOUNDARY).join(words) + WORD_BOUNDARY if words else ""
        padded_lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
        code_points = np.frombuffer(text.encode("utf-32-le"), np.int32)
        word_by_position = np.repeat(word_ids, padded_lengths)
        is_last = np.zeros(len(code_points), bool)
        is_last[np.cumsum(padded_lengths) - 1] = True
        character_ids, alphabet = pd.factorize(code_points, sort=True)
        positions = np.empty(len(alphabet), np.int64)
        positions[character_ids] = np.arange(len(character_ids))
        unigrams = NGrams(1, np.where(code_points == ord(WORD_BOUNDARY), -1, character_ids), positions)
        longer_ngrams = find_frequent_ngrams(code_points, is_last, [2] * (MAX_NGRAM_CHARACTERS - 1), len(code_points))
        self._add_distinct_character_ngrams([unigrams, *longer_ngrams], text, word_by_position)

    def _add_distinct_character_ngrams(
        self, ngrams_by_length: list[NGrams], text: str, word_by_position: np.ndarray
    ) -> None:
        # Of the n-grams that occur in the same set of words only the longest is kept, and none that occurs in
        # a single word. A set's hash is the sum of its words' random hashes.
        word_hashes = np.random.default_rng(0).integers(1, 2**40, len(self._stream.vocabulary)).astype(float)
        seen_hashes = np.append(word_hashes, 0)
        for ngrams in reversed(ngrams_by_length):
            indices = ngrams.index_by_position
            is_start = indices >= 0
            set_hashes = np.bincount(indices[is_start], word_hashes[word_by_position[is_start]], len(ngrams.positions))
            distinct_hashes, first_indices = np.unique(set_hashes, return_index=True)
            selected = np.sort(first_indices[~np.isin(distinct_hashes, seen_hashes)])
            seen_hashes = np.concatenate([seen_hashes, set_hashes[selected]])
            starts = ngrams.positions[selected].tolist()
            names = [format_character_ngram(text[start : start + ngrams.length]) for start in starts]
            term_by_ngram = np.full(len(set_hashes) + 1, -1, np.int32)
            term_by_ngram[selected] = self._add_terms(names, TermKind.CHARACTERS)
            terms = term_by_ngram[indices]
            self._token_term_pairs.append((word_by_position[terms >= 0], terms[terms >= 0]))


def _get_token_kind(token: str) -> int:
    if token in (URL, EMAIL) or (is_word(token) and "D" in token):
        return TermKind.SHAPES
    return 0 if unicodedata.category(token[0])[0] in "LN" else TermKind.SIGNS
