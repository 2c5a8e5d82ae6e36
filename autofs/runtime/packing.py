"""The packed encoding of quantized arrays, and the packed size of a model. docs/model-size.md gives the format.

Each row of a quantized array is integer codes times one power of two (block floating point), which float32 holds
exactly. A model therefore stores ordinary float arrays, and packing them is lossless.
"""

import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from autofs.runtime import storage

if TYPE_CHECKING:
    from autofs.runtime.model import Model
    from autofs.runtime.weighter import Weighter

_MAX_CODE = 127
_MAX_GOLOMB_ORDER = 7
# A code has at most 7 significant bits, so these bits of its float32 are zero.
_UNUSED_MANTISSA_BITS = 0x1FFFF
_RAW_DEFLATE = -15


class _GolombCodes(NamedTuple):
    """Code i is `values[i]` in binary, left-padded with zeros to `bit_counts[i]` bits."""

    values: np.ndarray
    bit_counts: np.ndarray


def quantize_array(array: np.ndarray, bit_count: int) -> np.ndarray:
    """Round each row to signed codes of `bit_count` bits, times a power of two. A vector is one row."""
    max_code = 2 ** (bit_count - 1) - 1
    magnitudes = np.abs(array, dtype=float).max(axis=-1, keepdims=True, initial=0)
    scales = np.ldexp(1.0, np.frexp(magnitudes / (max_code + 0.5))[1])
    # Adding zero turns -0.0 into 0.0.
    return (np.rint(array / scales) * scales + 0.0).astype(np.float32)


def pack_array(array: np.ndarray) -> bytes | None:
    """Return the packed encoding of a quantized vector or matrix, or None for any other array."""
    codes = _encode_array(array)
    if codes is None:
        return None
    end_offsets = codes.bit_counts.cumsum()
    bits = np.zeros(end_offsets[-1], np.uint8)
    for shift in range(int(codes.values.max()).bit_length()):
        bits[end_offsets[codes.values >> shift & 1 == 1] - 1 - shift] = 1
    return np.packbits(bits).tobytes()


def unpack_array(data: bytes, shape: Sequence[int]) -> np.ndarray:
    """The inverse of `pack_array`."""
    row_count = shape[0] if len(shape) == 2 else 1
    return np.array(list(unpack_rows(data, row_count, shape[-1])), np.float32).reshape(shape)


def unpack_rows(data: bytes, row_count: int, column_count: int) -> Iterator[list[float]]:
    """Yield the rows of a packed array. Standard library only."""
    bits = (byte >> 7 - index & 1 for byte in data for index in range(8))

    def read_integer(order: int) -> int:
        bit_count = order
        while not next(bits):
            bit_count += 1
        value = 1
        for _ in range(bit_count):
            value = 2 * value + next(bits)
        value -= 1 << order
        return value >> 1 ^ -(value & 1)

    code_order = read_integer(0)
    exponent = 0
    for _ in range(row_count):
        exponent += read_integer(0)
        yield [read_integer(code_order) * 2.0**exponent for _ in range(column_count)]


def compute_packed_size(terms: Sequence[str], weighter: "Weighter", *transforms: Any) -> int:
    """Return the bytes of the sorted and deflated `terms`, plus those of every array in the other components.

    A quantized array counts its packed length, and any other its length in memory.
    """
    array_sizes = []

    def record_size(array: np.ndarray) -> dict[str, Any]:
        codes = _encode_array(array)
        array_sizes.append(array.nbytes if codes is None else (int(codes.bit_counts.sum()) + 7) // 8)
        return {}

    storage.encode([weighter.factors, weighter.encoder, *transforms], record_size)
    text = "\n".join(sorted(terms)).encode(errors="surrogatepass")
    return len(zlib.compress(text, wbits=_RAW_DEFLATE)) + sum(array_sizes)


def compute_model_size(model: "Model") -> int:
    """Return the packed size of `model` in bytes."""
    return compute_packed_size(model.counter.terms, model.weighter, model.reducer, model.classifier.scoring)


def _encode_array(array: np.ndarray) -> _GolombCodes | None:
    """Return the codes of the Golomb order and then, for each row, of its change of exponent and its values."""
    if array.dtype != np.float32 or array.ndim not in (1, 2) or not array.size:
        return None
    if (array.view(np.uint32) & _UNUSED_MANTISSA_BITS).any() or not np.isfinite(array).all():
        return None
    rows = np.atleast_2d(array).astype(float)
    exponents = np.frexp(np.abs(rows).max(axis=1))[1] - _MAX_CODE.bit_length()
    scaled_rows = np.ldexp(rows, -exponents[:, None])
    integers = scaled_rows.astype(np.int32)
    if (integers != scaled_rows).any():
        return None
    # Powers of two that divide a whole row move to its exponent.
    set_bits = np.bitwise_or.reduce(integers, axis=1) | _MAX_CODE + 1
    shifts = np.frexp(set_bits & -set_bits)[1] - 1
    integers >>= shifts[:, None]
    exponents += shifts

    order = _choose_golomb_order(integers)
    header = _encode_integers(np.array([order]), 0)
    exponent_codes = _encode_integers(np.diff(exponents, prepend=0), 0)
    value_codes = _encode_integers(integers, order)
    fields = zip(header, exponent_codes, value_codes, strict=True)
    return _GolombCodes(*(np.append(first, np.column_stack(columns)) for first, *columns in fields))


def _choose_golomb_order(integers: np.ndarray) -> int:
    """Return the order that encodes `integers` in the fewest bits."""
    frequencies = np.bincount(integers.ravel() + _MAX_CODE)
    values = np.arange(len(frequencies)) - _MAX_CODE
    return min(range(_MAX_GOLOMB_ORDER + 1), key=lambda order: frequencies @ _encode_integers(values, order).bit_counts)


def _encode_integers(integers: np.ndarray, order: int) -> _GolombCodes:
    """Return the exponential-Golomb codes of order `order` of the zigzag-encoded `integers`."""
    values = 2 * np.abs(integers) - (integers < 0) + (1 << order)
    return _GolombCodes(values, 2 * np.frexp(values)[1] - 1 - order)
