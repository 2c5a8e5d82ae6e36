"""Counts terms that are all single words, without producing the other tokens, positions or lengths of a text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, filterfalse

import numpy as np

from autofs.runtime.sparse_arrays import SparseArrays
from autofs.runtime.text.batch_splitter import hash_integers, read_prefixes
from autofs.runtime.text.token_stream import split_into_batches
from autofs.runtime.text.tokenizer import ADDRESS, ADDRESS_MARKERS, Tokenizer

_ASCII_WORD = re.compile(r"[a-z0-9D]+")
# Within a text, another control character replaces the terminator.
_TERMINATOR = "\0"
_TERMINATOR_SUBSTITUTE = "\1"
_TERMINATOR_ID = -1
_SEPARATORS_TO_SPACES = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) == _TERMINATOR else ord(" ") for code in range(256)
)
# Keeps the arrays of one batch in the CPU cache.
_MAX_BATCH_CHARACTERS = 200_000
_PREFIX_BYTES = 8
_HASH_BITS = 16
# Non-ASCII chunks are tokenized one by one. Above this many UTF-8 continuation bytes a character, `TokenStream` wins.
_MAX_CONTINUATION_RATE = 0.05


class WordScanner:
    """Gives the counts of `TermMatcher`, for `terms` that `supports_terms` accepts. A word's id is its column + 1."""

    def __init__(self, tokenizer: Tokenizer, terms: Sequence[str]) -> None:
        self._tokenizer = tokenizer
        self._column_count = len(terms)
        self._id_by_word = {term.encode(): column + 1 for column, term in enumerate(terms)}
        self._id_by_word[_TERMINATOR.encode()] = _TERMINATOR_ID
        # Masking long numbers can only remove a match of a term with a digit, or add one of a term with a mask.
        self._numeral_ids = {column + 1 for column, term in enumerate(terms) if not term.isalpha()}
        self._has_masked_terms = any("D" in term for term in terms)
        self._preprocess_ascii = tokenizer.preprocess if self._numeral_ids or self._has_masked_terms else str.lower

    @staticmethod
    def supports_terms(tokenizer: Tokenizer, terms: Sequence[str]) -> bool:
        """Return whether each of `terms` is one token, and neither a placeholder nor ASCII punctuation."""
        return bool(terms) and all(
            (_ASCII_WORD.fullmatch(term) or not term.isascii()) and tokenizer.tokenize_chunk(term) == [term]
            for term in terms
        )

    @staticmethod
    def is_faster_for(texts: Sequence[str]) -> bool:
        """Return whether `texts` are nearly all ASCII."""
        non_ascii_text = "".join(filterfalse(str.isascii, texts))
        continuation_count = len(non_ascii_text.encode(errors="surrogatepass")) - len(non_ascii_text)
        return not continuation_count or continuation_count <= _MAX_CONTINUATION_RATE * sum(map(len, texts))

    def count_words(self, texts: Sequence[str]) -> SparseArrays:
        """Return the counts, of shape (texts, terms)."""
        if len(texts) == 1:
            return self._count_text(texts[0])
        keys, counts = np.unique(np.concatenate(list(self._iter_entry_keys(texts))), return_counts=True)
        rows, columns = np.divmod(keys, self._column_count)
        indptr = rows.searchsorted(np.arange(len(texts) + 1))
        shape = len(texts), self._column_count
        return SparseArrays(counts.astype(np.float32), columns.astype(np.int32), indptr, shape)

    def _count_text(self, text: str) -> SparseArrays:
        """Count one text. Each NumPy call of the batch path costs as much as scanning a sentence."""
        if self._has_masked_terms or not (text.isascii() and self._tokenizer.only_lowercases_ascii):
            count_by_id = self._count_ids(self._separate_non_ascii_tokens(text))
        else:
            count_by_id = self._count_ids(text.lower())
            if not self._numeral_ids.isdisjoint(count_by_id):
                count_by_id = self._count_ids(self._tokenizer.preprocess(text))
        ids = sorted(count_by_id)
        return SparseArrays(
            np.array([count_by_id[word_id] for word_id in ids], np.float32),
            np.array([word_id - 1 for word_id in ids], np.int32),
            np.array([0, len(ids)], np.int32),
            (1, self._column_count),
        )

    def _iter_entry_keys(self, texts: Sequence[str]) -> Iterator[np.ndarray]:
        """Yield `row * column count + column` of each occurrence, in batches."""
        is_plain = np.fromiter(map(str.isascii, texts), bool, len(texts)) & self._tokenizer.only_lowercases_ascii
        plain_texts = list(compress(texts, is_plain.tolist()))
        other_texts = list(map(self._separate_non_ascii_tokens, compress(texts, (~is_plain).tolist())))
        for mask, group, preprocess in ((is_plain, plain_texts, self._preprocess_ascii), (~is_plain, other_texts, str)):
            joined_batches = map(_join_texts, split_into_batches(group, _MAX_BATCH_CHARACTERS))
            ids = np.concatenate(
                [self._word_table.find_ids(_separate_words(preprocess(text))) for text in joined_batches]
            )
            is_word = ids != _TERMINATOR_ID
            rows = np.flatnonzero(mask)[(~is_word).cumsum()[is_word]]
            yield rows * self._column_count + ids[is_word] - 1

    def _count_ids(self, preprocessed_text: str) -> Counter[int]:
        words = _separate_words(preprocessed_text.replace(_TERMINATOR, _TERMINATOR_SUBSTITUTE)).split()
        return Counter(filter(None, map(self._id_by_word.get, words)))

    def _separate_non_ascii_tokens(self, text: str) -> str:
        """Return `text` preprocessed, with spaces between the tokens of each non-ASCII chunk."""
        tokenize_chunk = self._tokenizer.tokenize_chunk
        chunks = self._tokenizer.preprocess(text).split()
        return " ".join([chunk if chunk.isascii() else " ".join(tokenize_chunk(chunk)) for chunk in chunks])

    @cached_property
    def _word_table(self) -> "_WordTable":
        return _WordTable(self._id_by_word)


class _WordTable:
    """A vectorized lookup in `id_by_word`. A bitmap of hashed prefixes rules out most words that are not in it."""

    def __init__(self, id_by_word: dict[bytes, int]) -> None:
        self._id_by_word = id_by_word
        prefixes, _, _ = _locate_words(b" ".join(id_by_word))
        order = prefixes.argsort()
        self._prefixes = prefixes[order]
        self._ids = np.array(list(id_by_word.values()))[order]
        self._is_hash_present = np.zeros(2**_HASH_BITS, bool)
        self._is_hash_present[hash_integers(prefixes, _HASH_BITS)] = True

    def find_ids(self, data: bytes) -> np.ndarray:
        """Return the ids of the space-separated words in `data`, skipping the words that have none."""
        prefixes, starts, stops = _locate_words(data)
        candidates = np.flatnonzero(self._is_hash_present.take(hash_integers(prefixes, _HASH_BITS)))
        prefixes, starts, stops = prefixes[candidates], starts[candidates], stops[candidates]
        indices = self._prefixes[:-1].searchsorted(prefixes)
        ids = self._ids[indices] * (self._prefixes[indices] == prefixes)
        is_long = stops - starts >= _PREFIX_BYTES
        long_spans = zip(starts[is_long].tolist(), stops[is_long].tolist(), strict=True)
        ids[is_long] = [self._id_by_word.get(data[start:stop], 0) for start, stop in long_spans]
        return ids[ids != 0]


def _locate_words(data: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the prefix, from `read_prefixes`, and the start and stop offsets of each space-separated word."""
    padded_data = b"".join([b" ", data, b" " * _PREFIX_BYTES])
    is_space = np.frombuffer(padded_data, np.uint8) == ord(" ")
    boundaries = np.flatnonzero(is_space[:-1] != is_space[1:])
    starts, stops = boundaries[::2], boundaries[1::2]
    return read_prefixes(padded_data, starts + 1, stops - starts), starts, stops


def _separate_words(text: str) -> bytes:
    """Return the preprocessed `text` in UTF-8, with spaces in place of addresses and ASCII punctuation."""
    for marker in ADDRESS_MARKERS:
        text = _remove_addresses(text, marker)
    return text.encode().translate(_SEPARATORS_TO_SPACES)


def _join_texts(texts: Sequence[str]) -> str:
    """Return `texts` concatenated, each followed by _TERMINATOR as a word of its own."""
    escaped_texts = [text.replace(_TERMINATOR, _TERMINATOR_SUBSTITUTE) for text in texts]
    return f" {_TERMINATOR} ".join([*escaped_texts, ""])


def _remove_addresses(text: str, marker: str) -> str:
    """Replace the matches of ADDRESS with spaces, searching only the space-delimited spans that contain `marker`."""
    # A search for one character is much faster than one for several.
    if marker[0] not in text or marker[-1] not in text:
        return text
    parts = []
    stop = 0
    while (offset := text.find(marker, stop)) >= 0:
        start = text.rfind(" ", stop, offset) + 1
        parts.append(text[stop:start])
        stop = text.find(" ", offset)
        if stop < 0:
            stop = len(text)
        parts.append(ADDRESS.sub(" ", text[start:stop]))
    return "".join([*parts, text[stop:]])
