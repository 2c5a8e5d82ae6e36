"""Synonym substitution in augmented rows. A word's synonyms are its nearest neighbors in a static embedding."""

from dataclasses import replace

import numpy as np

from autofs.features.embeddings.encoder import Encoder
from autofs.features.matrix import MIN_TEXT_COUNT, NO_SYNONYMS
from autofs.features.neighbors import find_nearest_neighbors, normalize_rows
from autofs.runtime.text.token_stream import TokenStream

_SYNONYM_COUNT = 8
_SUBSTITUTION_PROBABILITY = 0.2
_MAX_WORD_COUNT = 6000
# The most frequent words are function words, which have no synonyms.
_FUNCTION_WORD_COUNT = 30
_RANDOM_TABLE_SIZE = 2**20


def find_synonyms(encoder: Encoder, tokens: list[str], text_counts: np.ndarray) -> np.ndarray:
    """Return the token ids that may replace each of `tokens`, with shape (len(tokens), synonyms).

    `text_counts` has each token's number of distinct texts. Only words that a model may read take part. Any other
    token is its own synonym.
    """
    is_word = np.array([token.isalpha() and token == token.lower() for token in tokens])
    word_ids = np.flatnonzero(is_word & (text_counts >= MIN_TEXT_COUNT))
    word_ids = word_ids[np.argsort(-text_counts[word_ids], kind="stable")][_FUNCTION_WORD_COUNT:_MAX_WORD_COUNT]
    vectors = normalize_rows(encoder.sum_token_vectors([tokens[word_id] for word_id in word_ids]))
    has_vector = vectors.any(axis=1)
    word_ids = word_ids[has_vector]
    if len(word_ids) <= _SYNONYM_COUNT:
        return NO_SYNONYMS
    synonyms = np.repeat(np.arange(len(tokens), dtype=np.int32)[:, None], _SYNONYM_COUNT, axis=1)
    synonyms[word_ids] = word_ids[find_nearest_neighbors(vectors[has_vector], np.arange(len(word_ids)), _SYNONYM_COUNT)]
    return synonyms


def substitute_synonyms(stream: TokenStream, first_row: int, synonyms: np.ndarray) -> TokenStream:
    """Return `stream` with a random fraction of the tokens, from `first_row` on, replaced by their `synonyms`."""
    if not len(synonyms):
        return stream
    rng = np.random.default_rng(0)
    random_table = rng.random(_RANDOM_TABLE_SIZE, np.float32)
    starts = stream.starts[first_row:]
    positions = np.arange(starts[0], starts[-1])
    # Each draw depends on its row and its offset in that row alone, so that no other row's pairing can change it.
    row_shifts = rng.integers(_RANDOM_TABLE_SIZE, size=len(starts) - 1) - starts[:-1]
    draws = random_table[(positions + np.repeat(row_shifts, np.diff(starts))) % _RANDOM_TABLE_SIZE]
    choices = (draws * (synonyms.shape[1] / _SUBSTITUTION_PROBABILITY)).astype(np.intp)
    is_replaced = choices < synonyms.shape[1]
    ids = stream.ids.copy()
    ids[positions[is_replaced]] = synonyms[ids[positions[is_replaced]], choices[is_replaced]]
    return replace(stream, ids=ids)
