"""An append-only file of JSON lines, which stays readable if it is truncated at any byte."""

import json
from pathlib import Path
from typing import Any

from autofs.errors import InputError
from autofs.utils.files import suggest_remedy

JournalEntry = dict[str, Any]


class Journal:
    """Each line is one entry. A last line without a line break is an incomplete write, and is ignored."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._read_offset = 0
        self._line_count = 0

    def read_new_entries(self) -> list[JournalEntry]:
        """Return the entries that were appended since the last call."""
        with self.path.open("rb") as file:
            file.seek(self._read_offset)
            *lines, _incomplete_line = file.read().split(b"\n")
        entries = []
        for line in lines:
            self._line_count += 1
            self._read_offset += len(line) + 1
            try:
                entries.append(json.loads(line))
            except (ValueError, RecursionError):
                raise InputError(
                    f"The run's journal {self.path} is damaged at line {self._line_count}. Restore it from a copy, "
                    "or truncate the file before that line and use --resume."
                ) from None
        return entries

    def append(self, entry: JournalEntry) -> None:
        """Write `entry` after the last entry that was read, overwriting any incomplete line."""
        line = json.dumps(entry, separators=(",", ":"), allow_nan=False).encode() + b"\n"
        try:
            self._write_line(line)
        except OSError as error:
            self.check_exists()
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. The trials in it are intact. "
                f"{suggest_remedy(error)}, and add --resume."
            ) from None

    def check_exists(self) -> None:
        if not self.path.exists():
            raise InputError(
                f"The run directory {self.path.parent} or its journal was deleted or moved during the search, "
                "so the results are not saved. Start a new run."
            )

    def _write_line(self, line: bytes) -> None:
        # Mode "ab" would recreate a deleted journal without its first entry.
        with self.path.open("r+b") as file:
            file.truncate(self._read_offset)
            file.seek(self._read_offset)
            file.write(line)
