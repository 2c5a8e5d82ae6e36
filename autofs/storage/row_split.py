"""The training, test and validation rows of a run, as its journal stores them."""

import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class RowSplit:
    """Ascending row indices: `train_rows` and `test_rows` into the corpus, and `folds` into the searched rows."""

    train_rows: np.ndarray
    test_rows: np.ndarray
    folds: list[tuple[np.ndarray, np.ndarray]]
    """Pairs of training and validation indices."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "train_rows": _encode_indices(self.train_rows),
            "test_rows": _encode_indices(self.test_rows),
            "folds": [[_encode_indices(train), _encode_indices(validation)] for train, validation in self.folds],
        }

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        return cls(
            train_rows=_decode_indices(data["train_rows"]),
            test_rows=_decode_indices(data["test_rows"]),
            folds=[(_decode_indices(train), _decode_indices(validation)) for train, validation in data["folds"]],
        )


def _encode_indices(indices: np.ndarray) -> str:
    """Return a bit mask of `indices`, zlib-compressed and in Base64."""
    mask = np.packbits(np.bincount(indices) > 0)
    return b64encode(zlib.compress(mask.tobytes())).decode()


def _decode_indices(encoded: str) -> np.ndarray:
    mask = np.frombuffer(zlib.decompress(b64decode(encoded)), np.uint8)
    return np.flatnonzero(np.unpackbits(mask))
