# ruff: noqa: F811 (the fixtures are imported)
import json
import os
import pickle
import shutil
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from autofs.errors import InputError
from autofs.features.embeddings import cache
from autofs.features.embeddings.loading import download_encoder, find_local_encoder
from autofs.runtime.counter import TextRules
from autofs.runtime.text.tokenizer import build_word_pattern

from ..teachers import embedding_cache, minilm, save_static_model, static_teacher  # noqa: F401

TEXTS = ["I forgot my password", "cannot remember my login", "the parcel is late " * 5, "", "\ud800 한국어"]


def embed(encoder, texts, thread_count=1):
    batches = list(cache.embed_batches(encoder, texts, thread_count))
    return np.concatenate([batch.vectors for batch in batches]), sum(batch.computed_count for batch in batches)


def compute_token_vectors(encoder, text):
    """The oracle: ONNX Runtime called directly."""
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(encoder.directory / "tokenizer.json"))
    tokenizer.no_padding()
    token_ids = np.array([tokenizer.encode(text).ids])
    inputs = {"input_ids": token_ids, "attention_mask": np.ones_like(token_ids), "token_type_ids": 0 * token_ids}
    return InferenceSession(encoder.directory / encoder.weights_file).run(None, inputs)[0][0]


def normalize(vector):
    return vector / np.linalg.norm(vector)


def test_static_encoder_returns_normalized_mean_of_token_vectors(tmp_path):
    vector_by_word = save_static_model(tmp_path, ["late", "parcel", "##s", "42"])
    encoder = pickle.loads(pickle.dumps(find_local_encoder(str(tmp_path))))
    vectors = encoder.encode(["Late parcel", ""])
    assert (encoder.is_static, vectors.dtype) == (True, np.float32)
    expected_sums = [vector_by_word["parcel"] + vector_by_word["##s"], np.zeros(16)]
    np.testing.assert_allclose(encoder.sum_token_vectors(["parcels", "unknown"]), expected_sums, atol=1e-6)
    assert vectors[0] == pytest.approx(normalize(vector_by_word["late"] + vector_by_word["parcel"]), abs=1e-6)
    assert not vectors[1].any()


def test_encoder_ignores_banned_words(static_teacher):
    encoder = find_local_encoder(str(static_teacher))
    banning = replace(encoder, rules=TextRules(banned=[build_word_pattern("password")]))
    assert np.array_equal(banning.encode(["my PASSWORD is late"]), encoder.encode(["my is late"]))
    assert not banning.sum_token_vectors(["password"]).any()


def test_onnx_encoder_mean_pools_the_quantized_graph_without_telemetry(minilm):
    vectors = minilm.encode(TEXTS)
    assert (minilm.weights_file, minilm.is_static) == ("onnx/model_quantized.onnx", False)
    assert vectors[0] == pytest.approx(normalize(compute_token_vectors(minilm, TEXTS[0]).mean(axis=0)), abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.4
    assert os.environ["ORT_DISABLE_TELEMETRY"] == os.environ["HF_HUB_DISABLE_TELEMETRY"] == "1"


def test_onnx_encoder_follows_pooling_and_truncation_config(minilm, tmp_path):
    directory = shutil.copytree(minilm.directory, tmp_path / "model")
    (directory / "1_Pooling").mkdir()
    pooling = {"pooling_mode_mean_tokens": False, "pooling_mode_cls_token": True}
    (directory / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    (directory / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    encoder = find_local_encoder(str(directory))
    expected = normalize(compute_token_vectors(minilm, "I forgot")[0])
    assert encoder.encode(["I forgot my password"])[0] == pytest.approx(expected, abs=1e-5)
    assert encoder.digest != minilm.digest


def test_embed_batches_is_independent_of_batching_threads_and_cache(minilm, embedding_cache):
    texts = [f"{text} {number}" for number in range(4) for text in TEXTS]
    expected = np.concatenate([minilm.encode([text]) for text in texts])
    first_vectors, first_count = embed(minilm, texts[:12], thread_count=2)
    second_vectors, second_count = embed(minilm, texts[::-1])
    assert (first_count, second_count) == (12, 8)
    assert np.array_equal(first_vectors, expected[:12])
    assert np.array_equal(second_vectors, expected[::-1])
    assert not [path for path in embedding_cache.rglob("*.sqlite*") if b"password" in path.read_bytes()]


def test_embedding_cache_evicts_oldest_vectors_and_tolerates_damage(static_teacher, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setattr(cache, "_MAX_CACHED_VECTORS", 2)
    encoder = find_local_encoder(str(static_teacher))
    assert [embed(encoder, texts)[1] for texts in (TEXTS[:3], TEXTS[1:3], TEXTS[:1])] == [3, 0, 1]
    (tmp_path / "embeddings" / "vectors.sqlite").write_bytes(b"damaged" * 1000)
    assert np.array_equal(embed(encoder, TEXTS)[0], encoder.encode(TEXTS))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (None, "neither a directory nor a Hugging Face name"),
        ({"tokenizer.json": "{}", "model.safetensors": "", "config.json": '{"model_type": "bert"}'}, "PyTorch"),
        ({"tokenizer.json": "{}", "model.onnx": "damaged"}, "cannot be loaded as a text encoder"),
        ({"tokenizer.json": "{}", "config.json": "{"}, "cannot be read as a JSON object"),
    ],
)
def test_find_local_encoder_rejects_invalid_directory(tmp_path, files, message):
    for name, content in (files or {}).items():
        (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        find_local_encoder(str(tmp_path if files else tmp_path / "absent")).encode(["text"])


def test_find_local_encoder_names_the_missing_extra(monkeypatch):
    monkeypatch.setattr("autofs.features.embeddings.loading.find_spec", lambda package: package != "onnxruntime")
    with pytest.raises(InputError, match="needs the extra `teacher` of autofs: pip install onnxruntime"):
        find_local_encoder("owner/model")


def test_download_encoder_reports_refused_connection(monkeypatch):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", f"http://127.0.0.1:{closed_socket.getsockname()[1]}")
        with pytest.raises(InputError, match=r"cannot download owner/model .* network connection"):
            download_encoder("owner/model", print)


def test_download_encoder_reports_missing_repository(monkeypatch):
    class NotFoundHandler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), NotFoundHandler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        with pytest.raises(InputError, match="no such model on Hugging Face"):
            download_encoder("owner/model", print)
