"""Creates, removes and finds run directories."""

import re
import shutil
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import Path

from autofs.errors import InputError
from autofs.storage.mlflow_state import MLFLOW_LOCK_FILE, MLFLOW_STATE_FILE
from autofs.storage.run_directory import JOURNAL_FILE, LOCK_FILE, POINTS_DIRECTORY

MLRUNS_DIRECTORY = Path("mlruns")
RUNS_DIRECTORY = MLRUNS_DIRECTORY / "autofs"
_LATEST_RUN_FILE = RUNS_DIRECTORY / "latest.txt"
_MAX_STEM_LENGTH = 40


def check_output_directory(output_directory: Path | None) -> None:
    """Raise InputError unless `output_directory` is None, absent or an empty directory."""
    if output_directory is None or not output_directory.exists():
        return
    if output_directory.is_file() or any(output_directory.iterdir()):
        raise InputError(
            f"{output_directory} exists and is not an empty directory. Choose another --out; nothing is overwritten."
        )


def create_run_directory(output_directory: Path | None, corpus_name: str) -> Path:
    """Return a directory with an empty journal: `output_directory`, or else a new one under RUNS_DIRECTORY.

    The journal is created exclusively, so concurrent searches never get the same directory.
    """
    stem = re.sub(r"[^\w-]+", "-", corpus_name.split(".")[0]).strip("-")[:_MAX_STEM_LENGTH] or "corpus"
    name = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    for attempt in count(1):
        suffix = "" if attempt == 1 else f"-{attempt}"
        directory = output_directory or RUNS_DIRECTORY / f"{name}{suffix}"
        try:
            if output_directory and (directory / JOURNAL_FILE).exists():
                raise InputError(
                    f"{directory} already contains a run. Add --resume to continue it, or choose another --out."
                )
            check_output_directory(output_directory)
            directory.mkdir(parents=True, exist_ok=output_directory is not None)
            (directory / JOURNAL_FILE).touch(exist_ok=False)
        except OSError as error:
            if isinstance(error, FileExistsError) and directory.is_dir():
                continue
            raise InputError(
                f"Cannot create the run directory {directory}: {error.strerror}. Choose another with --out."
            ) from None
        return directory
    raise AssertionError("unreachable")


def remove_run_directory(directory: Path, keep_directory: bool) -> None:
    """Delete a run's own files from `directory`, and then the directory if it is empty, unless `keep_directory`."""
    with suppress(OSError):
        for name in (JOURNAL_FILE, LOCK_FILE, MLFLOW_LOCK_FILE, MLFLOW_STATE_FILE):
            (directory / name).unlink(missing_ok=True)
        shutil.rmtree(directory / POINTS_DIRECTORY, ignore_errors=True)
        if not keep_directory:
            directory.rmdir()


def mark_latest_run(directory: Path) -> None:
    """Record `directory` for `find_latest_run`."""
    with suppress(OSError):  # The working directory may be read-only while --out is writable.
        RUNS_DIRECTORY.mkdir(parents=True, exist_ok=True)
        _LATEST_RUN_FILE.write_text(str(directory), encoding="utf-8")


def find_latest_run() -> Path:
    """Return the run last started from the working directory, or else the newest under RUNS_DIRECTORY."""
    with suppress(OSError):
        marked_directory = Path(_LATEST_RUN_FILE.read_text(encoding="utf-8"))
        if (marked_directory / JOURNAL_FILE).is_file():
            return marked_directory
    journal_paths = list(RUNS_DIRECTORY.glob(f"*/{JOURNAL_FILE}"))
    if not journal_paths:
        raise InputError("There is no run here yet. Start one with `autofs optimize CORPUS`, or name a run directory.")
    return max(journal_paths, key=lambda path: path.stat().st_mtime).parent
