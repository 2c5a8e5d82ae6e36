"""Recognizes an unmodified earlier output of `predict`, which may be replaced without --overwrite.

A file's content cannot show who wrote it or whether it was edited, so its SHA-256 digest is recorded in the
user's cache directory under a hash of its path. If the record is lost, replacing the file needs --overwrite.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from autofs.errors import InputError


def check_replaceable(path: Path) -> None:
    """Raise InputError unless `path` is absent, empty, or exactly what `record_output` last recorded for it."""
    with suppress(OSError):
        if not path.exists() or not path.stat().st_size:
            return
        if _get_record_path(path).read_bytes() == _compute_digest(path):
            return
    raise InputError(
        f"{path} exists, and is not an unedited output of predict. Choose another -o, or replace it with --overwrite."
    )


def record_output(path: Path) -> None:
    with suppress(OSError):  # A read-only cache directory must not fail the command.
        record_path = _get_record_path(path)
        record_path.parent.mkdir(parents=True, exist_ok=True)
        record_path.write_bytes(_compute_digest(path))


def _get_record_path(path: Path) -> Path:
    path_digest = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return user_cache_path("autofs", appauthor=False) / "predict-outputs" / path_digest


def _compute_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
