"""A cache shared by the workers of one search. Apart from timings, each value is determined by its key."""

import hashlib
import pickle
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

_FILE_NAME_LENGTH = 32


class SharedCache:
    """Dictionaries by key, stored in a `directory` shared by one machine's workers, or else in memory."""

    def __init__(self, directory: Path | None = None) -> None:
        self._directory = directory
        self._memory: dict[str, dict[str, Any]] = {}

    def get(self, key: str) -> dict[str, Any]:
        """Return the values stored under `key`, or an empty dictionary on a cache miss."""
        if self._directory is None:
            return self._memory.get(key, {})
        try:
            return pickle.loads((self._directory / _hash_key(key)).read_bytes())
        except OSError:  # The file is missing or, on Windows, being replaced.
            return {}

    def put(self, key: str, values: dict[str, Any]) -> None:
        if self._directory is None:
            self._memory[key] = values
            return
        temporary_path = self._directory / uuid.uuid4().hex
        with suppress(OSError):  # If the disk is full, the values are recomputed.
            temporary_path.write_bytes(pickle.dumps(values))
            temporary_path.replace(self._directory / _hash_key(key))


def _hash_key(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:_FILE_NAME_LENGTH]
