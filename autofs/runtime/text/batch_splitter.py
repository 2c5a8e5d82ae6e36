"""Splits a batch of texts into fragments that no token spans, so that each distinct one is tokenized once."""

from collections.abc import Callable, Iterable

import numpy as np

from autofs.runtime.text.tokenizer import ADDRESS_MARKERS, CHARACTER_CLASSES

# Masked text has no capital but D, so no text contains these.
MARKERS = ("S", "E")
LINE_BREAK = "N"

# Adjacent characters are joined if their kinds share a bit, unless both are _STANDALONE. _OTHER has both bits.
_SPACE = 0b00
_WORD = 0b01
_STANDALONE = 0b10
_OTHER = 0b11
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# UTF-8 has no byte 0xFF, so it can pad a fragment to a 64-bit word.
_PADDING_MASKS = np.array([2**64 - 256**size for size in range(9)], np.uint64)


def split_fragments(masked_texts: Iterable[str], get_id: Callable[[str], int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the id of each fragment of texts from `Tokenizer.preprocess`, and whether white space precedes it.

    `get_id` is called on fragments in order, skipping most duplicates. Each text lies between MARKERS.
    """
    start, end = MARKERS
    text = f" {start} " + f" {end} {start} ".join(masked_texts) + f" {end:16} "
    data = text.replace("\n", f" {LINE_BREAK} ").encode(errors="surrogatepass")
    kinds, is_continuation = _classify_bytes(data)
    is_joined = (kinds[:-1] & kinds[1:] != 0) & (kinds[:-1] | kinds[1:] != _STANDALONE) | is_continuation[1:]
    is_non_space = kinds != _SPACE
    is_joined[_find_address_bytes(data, is_non_space)] = True
    starts = np.flatnonzero(is_non_space[1:] & ~is_joined) + 1
    ends = np.flatnonzero(is_non_space[:-1] & ~is_joined) + 1
    sizes = ends - starts

    first_indices = _find_first_duplicates(data, starts, sizes)
    unique_indices = np.flatnonzero(first_indices == np.arange(len(first_indices)))
    unique_bytes = np.frombuffer(data, np.uint8)[concatenate_ranges(starts[unique_indices], sizes[unique_indices] + 1)]
    unique_bytes[(sizes[unique_indices] + 1).cumsum() - 1] = ord(" ")
    ids = np.empty(len(first_indices), np.int32)
    ids[unique_indices] = np.fromiter(
        map(get_id, unique_bytes.tobytes().decode(errors="surrogatepass").split()), np.int32
    )
    return ids.take(first_indices), ~is_non_space.take(starts - 1)


def concatenate_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the concatenation of `arange(start, start + length)` for each pair."""
    return (starts - (lengths.cumsum() - lengths)).repeat(lengths) + np.arange(lengths.sum())


def _classify_character(code: int) -> int:
    return _SPACE if chr(code).isspace() else {"w": _WORD, "s": _STANDALONE}.get(CHARACTER_CLASSES[code], _OTHER)


_ASCII_KINDS = bytes(map(_classify_character, range(128))).ljust(256, b"\0")


def _classify_bytes(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return the kind of each byte's character, and whether it is a continuation byte of a non-space character."""
    kinds = np.frombuffer(bytearray(data).translate(_ASCII_KINDS), np.uint8)
    is_continuation = np.zeros(len(data), bool)
    if not data.isascii():
        octets = np.frombuffer(data, np.uint8)
        non_ascii_offsets = np.flatnonzero(octets > 127)
        text = octets[non_ascii_offsets].tobytes().decode(errors="surrogatepass")
        codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)
        kind_by_code = np.zeros(codes.max() + 1, np.uint8)
        kind_by_code[codes] = 1
        present_codes = np.flatnonzero(kind_by_code)
        kind_by_code[present_codes] = list(map(_classify_character, present_codes.tolist()))
        kinds[non_ascii_offsets] = kind_by_code[codes].repeat(2 + (codes > 0x7FF) + (codes > 0xFFFF))
        is_continuation = (octets >> 6 == 2) & (kinds != _SPACE)
    return kinds, is_continuation


def _find_address_bytes(data: bytes, is_non_space: np.ndarray) -> np.ndarray:
    """Return the offsets of all but the last byte of each chunk that may hold a URL or an e-mail address."""
    octets = np.frombuffer(data, np.uint8)
    marker_offsets = []
    for marker in (marker.encode() for marker in ADDRESS_MARKERS):
        offsets = np.flatnonzero(octets == marker[-1])
        for distance, octet in enumerate(reversed(marker[:-1]), 1):
            offsets = offsets[octets[offsets - distance] == octet]
        marker_offsets.append(offsets)
    all_offsets = np.concatenate(marker_offsets)
    if not len(all_offsets):
        return all_offsets
    spaces = np.flatnonzero(~is_non_space)
    next_spaces = np.unique(spaces.searchsorted(all_offsets))
    return concatenate_ranges(spaces[next_spaces - 1] + 1, spaces[next_spaces] - spaces[next_spaces - 1] - 2)


def read_prefixes(data: bytes, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the first 8 of the `sizes` bytes at each of `starts` as a padded integer. `data` has 7 spare bytes."""
    return np.ndarray(len(data) - 7, "<u8", data, strides=(1,))[starts] | _PADDING_MASKS.take(sizes, mode="clip")


def hash_integers(integers: np.ndarray, bit_count: int) -> np.ndarray:
    """Return a multiplicative hash, of `bit_count` bits, of each of the uint64 `integers`."""
    return (integers * _HASH_MULTIPLIER >> np.uint64(64 - bit_count)).view(np.int64)


def _find_first_duplicates(data: bytes, starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the index of each fragment's first duplicate; its own index on a hash collision or from 16 bytes."""
    low_words = read_prefixes(data, starts, sizes)
    high_words = np.zeros(len(starts), np.uint64)
    long_indices = np.flatnonzero(sizes >= 8)
    high_words[long_indices] = read_prefixes(data, starts[long_indices] + 8, sizes[long_indices] - 8)

    indices = np.arange(len(starts))
    hash_bits = len(starts).bit_length()
    slots = hash_integers(low_words * _HASH_MULTIPLIER + high_words, hash_bits)
    first_by_slot = np.empty(2**hash_bits, np.intp)
    first_by_slot[slots[::-1]] = indices[::-1]
    first_indices = first_by_slot.take(slots)
    is_equal = (low_words.take(first_indices) == low_words) & (high_words.take(first_indices) == high_words)
    return np.where((sizes < 16) & is_equal, first_indices, indices)
