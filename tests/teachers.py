"""Fixtures for `--teacher`: a real ONNX model, a tiny Model2Vec directory, and a private embedding cache."""

import os
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

from autofs.errors import InputError
from autofs.features.embeddings.loading import download_encoder, find_local_encoder

MINILM = "Xenova/all-MiniLM-L6-v2"
TICKETS = Path(__file__).parent.parent / "examples" / "tickets.csv"


def save_static_model(directory, words):
    """Write a Model2Vec model with a fixed random vector for each of `words`, and return the vectors by word."""
    from model2vec import StaticModel
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    tokens = ["[UNK]", "[PAD]", *words]
    tokenizer = Tokenizer(models.WordPiece({token: index for index, token in enumerate(tokens)}, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    vectors = [np.random.default_rng(zlib.crc32(token.encode())).normal(size=16) for token in tokens]
    StaticModel(np.array(vectors, np.float32), tokenizer, {"model_type": "model2vec"}).save_pretrained(directory)
    return dict(zip(tokens, vectors, strict=True))


@pytest.fixture(scope="session")
def static_teacher(tmp_path_factory):
    """The directory of a Model2Vec model of the example corpus's words."""
    directory = tmp_path_factory.mktemp("private-models") / "tiny-static"
    save_static_model(directory, sorted(set(re.findall("[a-z]+", TICKETS.read_text(encoding="utf-8").lower()))))
    return directory


@pytest.fixture(scope="session")
def minilm():
    """The Encoder of MINILM, which is downloaded once. Outside CI, a machine with no network skips the test."""
    try:
        return find_local_encoder(MINILM) or download_encoder(MINILM, print)
    except InputError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(autouse=True, scope="module")
def embedding_cache(tmp_path_factory):
    """The directory that replaces the user's cache directory for embeddings."""
    directory = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("autofs.features.embeddings.cache.user_cache_path", lambda *_, **__: directory)
        yield directory
