"""A pretrained encoder in a local directory, as plain data."""

import hashlib
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from autofs.errors import InputError
from autofs.runtime.counter import TextRules

TOKENIZER_FILE = "tokenizer.json"
MODEL_CONFIG_FILE = "config.json"
TOKENIZER_CONFIG_FILE = "tokenizer_config.json"
SENTENCE_CONFIG_FILE = "sentence_bert_config.json"
POOLING_CONFIG_FILE = "1_Pooling/config.json"
CONFIG_FILES = (
    TOKENIZER_FILE,
    MODEL_CONFIG_FILE,
    TOKENIZER_CONFIG_FILE,
    SENTENCE_CONFIG_FILE,
    POOLING_CONFIG_FILE,
    "config_sentence_transformers.json",
)
STATIC_WEIGHTS_FILE = "model.safetensors"

# Tokenizers read a whole text before they truncate it.
_MAX_TEXT_CHARACTERS = 10_000


class _Backend(Protocol):
    def encode(self, texts: list[str], /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Encoder:
    """Maps texts to unit vectors. It can be pickled, and loads its model once in each process."""

    directory: Path
    weights_file: str
    """Relative to `directory`: Model2Vec's safetensors file, or an ONNX graph."""
    rules: TextRules = field(default_factory=TextRules)
    """Their banned patterns and HTML fields apply to the texts."""

    @property
    def is_static(self) -> bool:
        """Whether a text's vector is the mean of fixed token vectors, which is hundreds of times faster."""
        return self.weights_file == STATIC_WEIGHTS_FILE

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of the weights, the tokenizer and the configuration, independent of their location."""
        digest = hashlib.sha256()
        for name in (*list_weights_files(self.weights_file), *CONFIG_FILES):
            path = self.directory / name
            if path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return float32 vectors of shape (texts, dimensions). Each depends on its own text only."""
        return self.encode_preprocessed(self.preprocess(texts))

    def preprocess(self, texts: Sequence[str]) -> list[str]:
        """Return the strings that the model reads for `texts`."""
        if self.rules.banned or self.rules.html or self.rules.strip:
            texts = list(map(self.rules.build_tokenizer().preprocess, texts))
        # The tokenizers reject lone surrogates.
        return [text[:_MAX_TEXT_CHARACTERS].encode(errors="replace").decode() for text in texts]

    def encode_preprocessed(self, texts: list[str]) -> np.ndarray:
        """Return the vectors of the output of `preprocess`. A text without a known token may have the zero vector."""
        if not texts:
            return self.encode_preprocessed(["text"])[:0]
        vectors = np.asarray(self._load_backend().encode(texts), np.float32)
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / np.where(norms > 0, norms, np.float32(1))

    def sum_token_vectors(self, words: Sequence[str]) -> np.ndarray:
        """Return the unnormalized sum of each word's token vectors, of shape (words, dimensions). Static models only.

        A text's vector is the normalized sum of these over its words. A word without a known token has zeros.
        """
        model: Any = self._load_backend()
        sums = np.zeros((len(words), model.dim), np.float32)
        for index, token_vectors in enumerate(model.encode_as_sequence(self.preprocess(words))):
            sums[index] = token_vectors.sum(axis=0, dtype=np.float32)
        return sums

    def _load_backend(self) -> _Backend:
        return _load_backend(self.directory, self.weights_file, self.digest)


def list_weights_files(weights_file: str) -> list[str]:
    """Return `weights_file`, and the names under which a large ONNX graph keeps its tensors."""
    return [weights_file, f"{weights_file}_data", f"{weights_file}.data"]


def read_config(path: Path) -> dict[str, Any]:
    """Return the JSON object in `path`, or an empty one if there is no such file."""
    try:
        return dict(json.loads(path.read_bytes())) if path.is_file() else {}
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"--teacher: {path} cannot be read as a JSON object ({error}). Restore the file.") from None


@lru_cache(maxsize=1)
def _load_backend(directory: Path, weights_file: str, digest: str) -> _Backend:
    """Load and test a model. `digest` is only a cache key, so that changed files are loaded again."""
    backend: _Backend
    try:
        if weights_file == STATIC_WEIGHTS_FILE:
            from model2vec import StaticModel

            backend = StaticModel.from_pretrained(directory)
        else:
            # ONNX Runtime reads this on import. By default, it sends usage events to its vendor.
            os.environ["ORT_DISABLE_TELEMETRY"] = "1"
            from autofs.features.embeddings.onnx_model import OnnxSentenceModel

            backend = OnnxSentenceModel(directory, weights_file)
        backend.encode(["text"])
    except Exception as error:  # The libraries' native code raises plain Exception.
        raise InputError(
            f"--teacher: {directory / weights_file} cannot be loaded as a text encoder ({error}). "
            "Name a Model2Vec model, or a sentence encoder in ONNX."
        ) from None
    return backend
