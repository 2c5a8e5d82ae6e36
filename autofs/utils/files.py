"""Atomic file writes."""

import errno
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from autofs.errors import InputError


def make_temporary_path(path: Path) -> Path:
    """Return an unused sibling of `path`. A file from `tempfile` would keep mode 0600 after it is renamed."""
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


@contextmanager
def write_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a temporary file that replaces `path` when the block succeeds. On failure, `path` is unchanged."""
    temporary_path = make_temporary_path(path)
    try:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary_path.open("wb") as file:
                yield file
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. {suggest_remedy(error)}, or choose another path."
        ) from None


def suggest_remedy(error: OSError) -> str:
    """Return the start of a sentence that says how to fix a failed write."""
    if isinstance(error, PermissionError):
        # Windows refuses to replace a file that is open, as a table often is in a spreadsheet.
        return "Make it writable. Close it if a program has it open"
    return "Make it writable" if error.errno == errno.EROFS else "Free some space"
