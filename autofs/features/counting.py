"""Count every candidate term in every text, once."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf

import numpy as np
from scipy import sparse

from autofs.features.kinds import NO_KIND, TermKind
from autofs.features.matrix import ENTRY_DTYPE, MIN_TEXT_COUNT, NO_SYNONYMS, TermCounts, encode_names
from autofs.features.synonyms import substitute_synonyms
from autofs.features.vocabulary import CandidateVocabulary
from autofs.runtime.counter import TermCounter
from autofs.runtime.formulas import compute_position_weight
from autofs.runtime.text.batch_matcher import BatchMatcher
from autofs.runtime.text.token_stream import END_ID, TokenStream
from autofs.runtime.text.tokenizer import Tokenizer
from autofs.utils.clock import read_clock
from autofs.utils.jit import jit_inline, jit_kernel
from autofs.utils.time_policy import DEFAULT_TIME_POLICY

_EXAMPLE_COUNT = 3
# Its multiples modulo 1 are a low-discrepancy sequence.
_INVERSE_GOLDEN_RATIO = 0.6180339887


def count_terms(
    texts: Sequence[str],
    tokenizer: Tokenizer,
    kinds: TermKind,
    augmentation_pairs: np.ndarray | None = None,
    optional_kinds: TermKind = NO_KIND,
    seconds: float = inf,
    duplicate_ids: np.ndarray | None = None,
    find_synonyms: Callable[[list[str], np.ndarray], np.ndarray] | None = None,
) -> TermCounts:
    """Count the terms of `kinds`. Each of the `augmentation_pairs` of rows adds a row joined from parts of both.

    Candidates come from the real texts alone, and their order does not depend on where they first occur. The
    `optional_kinds` kinds are omitted if the time spent tokenizing predicts that counting would exceed `seconds`.
    Rows with equal `duplicate_ids` are one distinct text; by default every row is distinct. `find_synonyms` maps
    the tokens and their text counts to `TermCounts.synonyms`.
    """
    start_time = read_clock()
    stream = TokenStream.from_texts(texts, tokenizer)
    is_too_slow = DEFAULT_TIME_POLICY.counting_to_tokenizing_ratio * (read_clock() - start_time) > seconds
    omitted_kinds = kinds & optional_kinds if is_too_slow else NO_KIND
    augmentation_pairs = np.zeros((0, 2), np.intp) if augmentation_pairs is None else augmentation_pairs
    duplicate_ids = np.arange(len(texts)) if duplicate_ids is None else duplicate_ids
    real_stream = _sort_vocabulary(stream)
    token_text_counts = _count_token_texts(real_stream, duplicate_ids)
    synonyms = NO_SYNONYMS
    if find_synonyms and len(augmentation_pairs):
        synonyms = find_synonyms(real_stream.vocabulary, token_text_counts)
    stream = _append_augmented_texts(real_stream, augmentation_pairs, synonyms)
    candidates = CandidateVocabulary(stream, tokenizer, kinds & ~omitted_kinds, len(texts))
    tokens, terms = candidates.token_term_pairs
    starts, entries = _count_entries(stream, candidates, tokens, terms)
    return TermCounts(
        starts=starts,
        entries=entries,
        kinds=candidates.kinds,
        encoded_names=encode_names(candidates.names),
        lengths=stream.compute_lengths(),
        augmentation_pairs=augmentation_pairs,
        duplicate_ids=duplicate_ids.astype(np.int32),
        examples=_find_example_words(tokens, terms, token_text_counts, candidates.kinds),
        skipped_kinds=omitted_kinds,
        synonyms=synonyms,
    )


def append_terms(counts: TermCounts, counter: TermCounter, texts: Sequence[str]) -> TermCounts:
    """Return `counts` with a column for each term of `counter`, counted in `texts` and in the augmented rows."""
    real_stream = _sort_vocabulary(TokenStream.from_texts(texts, counter.matcher.tokenizer))
    stream = _append_augmented_texts(real_stream, counts.augmentation_pairs, counts.synonyms)
    positions, terms = BatchMatcher(counter.matcher).find_occurrences(stream)
    rows = np.searchsorted(stream.starts, positions, side="right") - 1
    row_count = len(counts.lengths)
    cells, cell_indices, cell_counts = np.unique(terms * row_count + rows, return_inverse=True, return_counts=True)
    entries = np.empty(len(cells), ENTRY_DTYPE)
    entries["row"] = cells % row_count
    entries["count"] = cell_counts
    entries["earliness"] = np.bincount(
        cell_indices, compute_position_weight((positions - stream.starts[rows]).astype(np.float32))
    )
    return counts.append_columns(counter.terms, np.bincount(cells // row_count, minlength=len(counter.terms)), entries)


def _sort_vocabulary(stream: TokenStream) -> TokenStream:
    """Renumber tokens by code point order. Ties follow the ids, and first occurrence would disclose word order."""
    anchor_count = END_ID + 1
    order = [
        *range(anchor_count),
        *sorted(range(anchor_count, len(stream.vocabulary)), key=stream.vocabulary.__getitem__),
    ]
    new_ids = np.empty(len(order), stream.ids.dtype)
    new_ids[order] = np.arange(len(order))
    return replace(stream, vocabulary=list(map(stream.vocabulary.__getitem__, order)), ids=new_ids.take(stream.ids))


def _append_augmented_texts(stream: TokenStream, augmentation_pairs: np.ndarray, synonyms: np.ndarray) -> TokenStream:
    if not len(augmentation_pairs):
        return stream
    # Each cut point depends on its own pair alone, so that no other pairing can change it.
    cut_fractions = 0.25 + 0.5 * (augmentation_pairs.sum(axis=1) * _INVERSE_GOLDEN_RATIO % 1)
    augmented_stream = stream.append_augmented_texts(augmentation_pairs, cut_fractions)
    return substitute_synonyms(augmented_stream, len(stream.starts) - 1, synonyms)


def _count_entries(
    stream: TokenStream, candidates: CandidateVocabulary, tokens: np.ndarray, terms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the column offsets and the entries. `terms[i]` occurs in every occurrence of `tokens[i]`."""
    token_starts = np.concatenate([[0], np.cumsum(np.bincount(tokens, minlength=len(stream.vocabulary)))])
    token_terms = np.sort(tokens.astype(np.int64) << 32 | terms).astype(np.int32)
    terms_by_position = np.array(candidates.terms_by_position, np.int32).reshape(-1, len(stream.ids))
    weights = compute_position_weight(np.arange(np.diff(stream.starts).max(initial=0), dtype=np.float32))
    inputs = stream.ids, stream.starts, token_starts, token_terms, terms_by_position, weights

    column_sizes = np.zeros(len(candidates.names), np.int64)
    _accumulate_entries(*inputs, column_sizes, np.empty(0, ENTRY_DTYPE))
    starts = np.concatenate([[0], np.cumsum(column_sizes)])
    entries = np.empty(starts[-1], ENTRY_DTYPE)
    _accumulate_entries(*inputs, starts[:-1].copy(), entries)
    return starts, entries


def _count_token_texts(stream: TokenStream, duplicate_ids: np.ndarray) -> np.ndarray:
    """Return the number of distinct texts that contain each token."""
    row_count = len(duplicate_ids)
    tokens_by_row = sparse.csr_matrix(
        (np.ones(len(stream.ids), bool), stream.ids, stream.starts), (row_count, len(stream.vocabulary))
    )
    rows_by_text = sparse.csr_matrix((np.ones(row_count, bool), (duplicate_ids, np.arange(row_count))))
    return np.bincount((rows_by_text @ tokens_by_row).indices, minlength=len(stream.vocabulary))


def _find_example_words(
    tokens: np.ndarray, terms: np.ndarray, text_counts: np.ndarray, kinds: np.ndarray
) -> np.ndarray:
    """Return `TermCounts.examples`. `text_counts` has each token's number of distinct texts."""
    is_subword = np.isin(kinds, [TermKind.STEMS, TermKind.CHARACTERS])
    is_example = is_subword[terms] & (text_counts[tokens] >= MIN_TEXT_COUNT)
    tokens_by_rank = np.argsort(-text_counts, kind="stable")
    token_ranks = np.argsort(tokens_by_rank)
    keys = np.sort(terms[is_example].astype(np.int64) << 32 | token_ranks[tokens[is_example]])
    # A character n-gram can occur twice in one word.
    keys = keys[np.diff(keys, prepend=-1) > 0]
    terms = keys >> 32
    tokens = tokens_by_rank[keys & 0xFFFFFFFF]
    ranks = np.arange(len(terms)) - np.searchsorted(terms, terms)
    is_listed = ranks < _EXAMPLE_COUNT
    examples = np.full((len(kinds), _EXAMPLE_COUNT), -1, np.int32)
    examples[terms[is_listed], ranks[is_listed]] = tokens[is_listed]
    return examples


@jit_kernel
def _accumulate_entries(
    ids: np.ndarray,
    starts: np.ndarray,
    token_starts: np.ndarray,
    token_terms: np.ndarray,
    terms_by_position: np.ndarray,
    weights: np.ndarray,
    ends: np.ndarray,
    entries: np.ndarray,
) -> None:
    """Advance `ends[term]` for each text that contains the term, and write that entry unless `entries` is empty.

    Text i has the tokens `ids[starts[i]:starts[i + 1]]`. Token t contains the terms
    `token_terms[token_starts[t]:token_starts[t + 1]]`. `terms_by_position`, of shape (layers, len(ids)), holds the
    n-grams at each position, or -1. `weights` is indexed by the position within a text.
    Overwrites `ends`, of shape (terms,), and `entries`.
    """
    # A text's tokens are summed first, and then its terms, in a short list that stays in the CPU cache.
    slot_of_token = np.zeros(len(token_starts), np.uint32)
    slot_of_term = np.zeros(len(ends), np.uint32)
    tokens = np.empty(len(token_starts) + 2, np.uint32)
    token_sums = np.zeros((len(token_starts) + 2, 2), np.float32)
    terms = np.empty(len(ends) + 2, np.uint32)
    term_sums = np.zeros((len(ends) + 2, 2), np.float32)
    for text in range(len(starts) - 1):
        token_count = 0
        term_count = 0
        for position in range(starts[text], starts[text + 1]):
            weight = weights[position - starts[text]]
            token_count = _accumulate_item(
                slot_of_token, tokens, token_sums, token_count, ids[position], np.float32(1), weight
            )
            for layer in range(len(terms_by_position)):
                ngram = terms_by_position[layer, position]
                if ngram >= 0:
                    term_count = _accumulate_item(
                        slot_of_term, terms, term_sums, term_count, ngram, np.float32(1), weight
                    )
        for slot in range(1, token_count + 1):
            token = tokens[slot]
            count = token_sums[slot, 0]
            weight = token_sums[slot, 1]
            _clear_slot(slot_of_token, token_sums, token, slot)
            for pair in range(token_starts[token], token_starts[token + 1]):
                term_count = _accumulate_item(
                    slot_of_term, terms, term_sums, term_count, token_terms[pair], count, weight
                )
        for slot in range(1, term_count + 1):
            term = terms[slot]
            if len(entries):
                entry = entries[ends[term]]
                entry.row = text
                entry.count = term_sums[slot, 0]
                entry.earliness = term_sums[slot, 1]
            _clear_slot(slot_of_term, term_sums, term, slot)
            ends[term] += 1


@jit_inline
def _accumulate_item(
    slot_of: np.ndarray, items: np.ndarray, sums: np.ndarray, slot_count: int, item: int, count: float, weight: float
) -> int:
    """Add to an item's two sums in a list whose slots 1 to `slot_count` are occupied; return the new count."""
    # Branchless, because whether an item is new is unpredictable.
    current_slot = slot_of[np.uint32(item)]
    slot = np.uint32(current_slot + (current_slot == 0) * (slot_count + 1))
    slot_of[np.uint32(item)] = slot
    items[slot] = item
    sums[slot, 0] += count
    sums[slot, 1] += weight
    return slot_count + (current_slot == 0)


@jit_inline
def _clear_slot(slot_of: np.ndarray, sums: np.ndarray, item: int, slot: int) -> None:
    slot_of[item] = 0
    sums[slot, 0] = 0
    sums[slot, 1] = 0
