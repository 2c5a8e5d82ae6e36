"""Embeds texts in parallel batches, through a cache in the user's cache directory.

The cache is an SQLite table from a hash of the model and the text to the vector. It holds no text.
"""

import hashlib
import sqlite3
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass

import numpy as np
from platformdirs import user_cache_path

from autofs.features.embeddings.encoder import Encoder

_MAX_CACHED_VECTORS = 300_000
_LOCK_TIMEOUT_SECONDS = 1.0
# A batch takes a fraction of a second, so that a deadline or an interrupt is noticed soon.
_STATIC_BATCH_SIZE = 500
_ONNX_BATCH_SIZE = 8


@dataclass(frozen=True)
class EmbeddedBatch:
    vectors: np.ndarray
    computed_count: int
    """The number of vectors that were not in the cache."""


class EmbeddingCache:
    """The vectors of one model. If the database is unwritable, locked or damaged, every lookup misses."""

    def __init__(self, model_digest: str) -> None:
        self._model_key = bytes.fromhex(model_digest)
        self._connection: sqlite3.Connection | None = None
        with suppress(OSError, sqlite3.Error):
            self._connection = _open_database()

    def get_vectors(self, texts: Sequence[str]) -> list[np.ndarray | None]:
        keys = list(map(self._compute_key, texts))
        data_by_key = {}
        if self._connection:
            query = f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
            with suppress(sqlite3.Error):
                data_by_key = dict(self._connection.execute(query, keys))
        return [np.frombuffer(data_by_key[key], "<f4") if key in data_by_key else None for key in keys]

    def put_vectors(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        """Store `vectors`, and evict the oldest beyond the size limit."""
        if not self._connection:
            return
        rows = zip(map(self._compute_key, texts), map(np.ndarray.tobytes, vectors.astype("<f4")), strict=True)
        with suppress(sqlite3.Error), self._connection as connection:
            connection.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
            connection.execute(
                "DELETE FROM vectors WHERE rowid <= (SELECT max(rowid) FROM vectors) - ?", [_MAX_CACHED_VECTORS]
            )

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _compute_key(self, text: str) -> bytes:
        return hashlib.blake2b(text.encode(), digest_size=16, key=self._model_key).digest()


def _open_database() -> sqlite3.Connection:
    directory = user_cache_path("autofs", appauthor=False) / "embeddings"
    # A vector reveals much of its text, so only the owner may read the directory.
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    connection = sqlite3.connect(directory / "vectors.sqlite", timeout=_LOCK_TIMEOUT_SECONDS)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
    return connection


@dataclass(frozen=True)
class _PendingBatch:
    vectors: list[np.ndarray | None]
    """None for each text of `missing_texts`."""
    missing_texts: list[str]
    future: Future[np.ndarray] | None

    def collect_vectors(self, cache: EmbeddingCache) -> EmbeddedBatch:
        """Wait for the missing vectors, and add them to `cache`."""
        computed_vectors: Iterator[np.ndarray] = iter(())
        if self.future:
            cache.put_vectors(self.missing_texts, self.future.result())
            computed_vectors = iter(self.future.result())
        vectors = [next(computed_vectors) if vector is None else vector for vector in self.vectors]
        return EmbeddedBatch(np.stack(vectors), len(self.missing_texts))


def embed_batches(encoder: Encoder, texts: Sequence[str], thread_count: int) -> Generator[EmbeddedBatch, None, None]:
    """Yield the vectors of consecutive batches of `texts`. They equal `encoder.encode(texts)` for any thread count."""
    batch_size = _STATIC_BATCH_SIZE if encoder.is_static else _ONNX_BATCH_SIZE
    encoder.encode([])  # Loads the model before several threads would.
    pending: deque[_PendingBatch] = deque()
    with closing(EmbeddingCache(encoder.digest)) as cache, ThreadPoolExecutor(thread_count) as pool:
        try:
            for start in range(0, len(texts), batch_size):
                batch = encoder.preprocess(texts[start : start + batch_size])
                vectors = cache.get_vectors(batch)
                missing_texts = [text for text, vector in zip(batch, vectors, strict=True) if vector is None]
                future = pool.submit(encoder.encode_preprocessed, missing_texts) if missing_texts else None
                pending.append(_PendingBatch(vectors, missing_texts, future))
                if len(pending) > thread_count:
                    yield pending.popleft().collect_vectors(cache)
            while pending:
                yield pending.popleft().collect_vectors(cache)
        finally:
            pool.shutdown(cancel_futures=True)
