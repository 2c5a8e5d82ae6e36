import zlib

import numpy as np
import pytest

from autofs.runtime.maps import LinearMap
from autofs.runtime.packing import compute_packed_size, pack_array, quantize_array, unpack_array
from autofs.runtime.weighter import Weighter


def test_pack_array_matches_worked_example():
    # Order 0; exponent -1; the codes 1, 0 and -3.
    expected_bits = "1" + "010" + "011" + "1" + "00110" + "000"
    assert pack_array(np.array([[0.5, 0, -1.5]], np.float32)) == int(expected_bits, 2).to_bytes(2)


@pytest.mark.parametrize("bit_count", [4, 8])
def test_quantize_array_bounds_error_and_packs_losslessly(bit_count):
    rng = np.random.default_rng(0)
    max_code = 2 ** (bit_count - 1) - 1
    for _ in range(50):
        shape = tuple(rng.integers(1, 12, rng.integers(1, 3)))
        array = rng.laplace(size=shape) * 10.0 ** rng.integers(-8, 8, shape) * (rng.random(shape) < 0.7)
        quantized = quantize_array(array, bit_count)
        assert (np.abs(quantized - array) <= np.abs(array).max(axis=-1, keepdims=True) / max_code).all()
        assert all(len(set(row)) < 2**bit_count for row in np.atleast_2d(quantized))
        assert unpack_array(pack_array(quantized), shape).tobytes() == quantized.tobytes()


@pytest.mark.parametrize("values", [[0.1, 0.2], [256, 1], [np.inf], [np.nan], []])
def test_pack_array_refuses_unquantized_values(values):
    assert pack_array(np.array(values, np.float32)) is None


def test_compute_packed_size_adds_terms_and_arrays():
    weights = np.random.default_rng(0).normal(size=(2, 30)).astype(np.float32)
    quantized = quantize_array(weights, 4)
    term_bytes = len(zlib.compress(b"card\nrefund", wbits=-15))
    terms = ["refund", "card"]
    assert compute_packed_size(terms, Weighter(), LinearMap(weights)) == term_bytes + 4 * 60
    assert compute_packed_size(terms, Weighter(), LinearMap(quantized)) == term_bytes + len(pack_array(quantized))
