"""Detects a banned regular expression that backtracks catastrophically on a corpus."""

import re
from collections.abc import Sequence
from concurrent.futures import wait
from pathlib import Path
from tempfile import TemporaryDirectory

from autofs.errors import InputError
from autofs.search.executors.local import Executor
from autofs.search.space.text_rules import is_regex_entry, parse_banned_entry
from autofs.utils.clock import Deadline, read_clock

BASE_TIMEOUT_SECONDS = 3.0
_TIMEOUT_SECONDS_PER_CHARACTER = 2e-6
_POLL_SECONDS = 0.05


def check_ban_patterns(entries: Sequence[str], texts: list[str], workers: Executor) -> None:
    """Raise InputError if one of the `--ban` entries exceeds its timeout on `texts`.

    `re` has no timeout, so the patterns run in a worker, which can be killed.
    """
    entries = [entry for entry in entries if is_regex_entry(entry) or entry.count("*") > 1]
    if not entries:
        return
    patterns = [parse_banned_entry(entry) for entry in entries]
    timeout_seconds = BASE_TIMEOUT_SECONDS + _TIMEOUT_SECONDS_PER_CHARACTER * sum(map(len, texts))
    with TemporaryDirectory(prefix="autofs-") as directory:
        progress_path = Path(directory) / "progress"
        progress_path.touch()
        future = workers.submit(_apply_patterns, patterns, texts, progress_path)
        # The worker's start-up is not timed.
        started_count = 0
        deadline = Deadline()
        while wait([future], _POLL_SECONDS).not_done:
            file_size = progress_path.stat().st_size
            if file_size > started_count:
                started_count = file_size
                deadline = Deadline(timeout_seconds, start=read_clock())
            if deadline.is_expired:
                workers.kill(future)
                raise InputError(
                    f"The banned pattern {entries[started_count - 1]} did not finish on this corpus in "
                    f"{timeout_seconds:.0f} s. The usual cause is catastrophic backtracking, from nested repetition "
                    "such as (a+)+. Simplify the pattern, or remove it from --ban."
                )


def _apply_patterns(patterns: list[str], texts: list[str], progress_path: Path) -> None:
    """Apply each pattern in turn. The size of the file at `progress_path` is the number of patterns started."""
    texts = [text.casefold() for text in texts]
    with progress_path.open("ab", buffering=0) as progress_file:
        for pattern in patterns:
            progress_file.write(b".")
            regex = re.compile(pattern, re.IGNORECASE)
            texts = [regex.sub(" ", text) for text in texts]
