"""Texts as one array of token ids."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, count, starmap

import numpy as np

from autofs.runtime.text.batch_splitter import LINE_BREAK, MARKERS, concatenate_ranges, split_fragments
from autofs.runtime.text.tokenizer import END, NEWLINE, START, Tokenizer

START_ID = 0
END_ID = 1
# Keeps the arrays of one `split_fragments` call in the CPU cache.
_MAX_SPLIT_CHARACTERS = 500_000


@dataclass(frozen=True)
class TokenStream:
    """Text `i` is `ids[starts[i] : starts[i + 1]]`, which opens with START_ID and closes with END_ID."""

    vocabulary: list[str]
    ids: np.ndarray
    after_space: np.ndarray
    starts: np.ndarray

    @classmethod
    def from_texts(cls, texts: Sequence[str], tokenizer: Tokenizer) -> "TokenStream":
        id_by_string = defaultdict(count(2).__next__, zip(MARKERS, (START_ID, END_ID), strict=True))
        fragment_batches = [
            split_fragments(map(tokenizer.preprocess, batch), id_by_string.__getitem__)
            for batch in split_into_batches(texts, _MAX_SPLIT_CHARACTERS)
        ]
        names, token_ids, lengths = _tokenize_fragments(id_by_string, tokenizer)
        token_offsets = lengths.cumsum() - lengths

        def expand_fragments(fragment_ids: np.ndarray, follows_space: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            token_counts = lengths.take(fragment_ids)
            ids = token_ids.take(concatenate_ranges(token_offsets.take(fragment_ids), token_counts))
            after_space = np.zeros(len(ids), bool)
            after_space[(token_counts.cumsum() - token_counts)[follows_space]] = True
            return ids, after_space

        ids, after_space = map(np.concatenate, zip(*starmap(expand_fragments, fragment_batches), strict=True))
        after_space[1:] &= ids[:-1] != START_ID
        after_space &= ids > END_ID
        starts = np.append(np.flatnonzero(ids == START_ID), len(ids))[: len(texts) + 1]
        return cls(names, ids[: starts[-1]], after_space[: starts[-1]], starts)

    def compute_lengths(self) -> np.ndarray:
        """Return each text's token count and character count."""
        token_lengths = np.fromiter(map(len, self.vocabulary), np.int64, len(self.vocabulary))
        token_lengths[: END_ID + 1] = 0
        lengths = np.empty((len(self.starts) - 1, 2), np.float32)
        lengths[:, 0] = self.starts[1:] - self.starts[:-1] - 2
        lengths[:, 1] = np.add.reduceat(token_lengths.take(self.ids), self.starts[:-1])
        return lengths

    def append_augmented_texts(self, parents: np.ndarray, cuts: np.ndarray) -> "TokenStream":
        """Append texts made of a prefix of `parents[:, 0]` and a suffix of `parents[:, 1]`.

        Both parents are split at the same fraction of their length, given by `cuts`.
        """
        first = self.starts[parents]
        stop = self.starts[parents + 1]
        split_positions = first + 1 + np.rint((stop - first - 2) * cuts[:, None]).astype(np.int64)
        starts = np.column_stack([first[:, 0], split_positions[:, 1]])
        lengths = np.column_stack([split_positions[:, 0], stop[:, 1]]) - starts
        positions = concatenate_ranges(starts.ravel(), lengths.ravel())
        return TokenStream(
            self.vocabulary,
            np.concatenate([self.ids, self.ids[positions]]),
            np.concatenate([self.after_space, self.after_space[positions]]),
            np.concatenate([self.starts, self.starts[-1] + np.cumsum(lengths.sum(axis=1))]),
        )


def _tokenize_fragments(
    id_by_string: defaultdict[str, int], tokenizer: Tokenizer
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the distinct tokens, the concatenated token ids of the fragments, and each fragment's token count."""
    fragments = list(id_by_string)
    # A fragment of letters and digits is one token, unless the tokenizer drops it.
    is_single_token = np.fromiter(map(str.isalnum, fragments), bool, len(fragments)) & tokenizer.keeps_all_tokens
    is_single_token[: END_ID + 1] = True
    if LINE_BREAK in id_by_string:
        is_single_token[id_by_string[LINE_BREAK]] = False
        fragments[id_by_string[LINE_BREAK]] = NEWLINE
    split_ids = [
        tuple(map(id_by_string.__getitem__, tokenizer.tokenize_chunk(fragment)))
        for fragment in compress(fragments, (~is_single_token).tolist())
    ]
    lengths = np.ones(len(fragments), np.int32)
    lengths[~is_single_token] = list(map(len, split_ids))
    token_ids = np.arange(len(fragments), dtype=np.int32).repeat(lengths)
    token_ids[~is_single_token.repeat(lengths)] = list(chain.from_iterable(split_ids))

    is_token = np.zeros(len(id_by_string), bool)
    is_token[token_ids] = True
    names = list(compress(id_by_string, is_token.tolist()))
    return [START, END, *names[END_ID + 1 :]], (is_token.cumsum(dtype=np.int32) - 1).take(token_ids), lengths


def split_into_batches(texts: Sequence[str], max_characters: int) -> Iterator[Sequence[str]]:
    """Yield at least one batch. Each ends with the text that takes it past `max_characters`."""
    start = character_count = 0
    for stop, text in enumerate(texts):
        if character_count > max_characters:
            yield texts[start:stop]
            start = stop
            character_count = 0
        character_count += len(text) + 1
    yield texts[start:]
