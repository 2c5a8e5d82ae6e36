"""Validation of the path that an export is written to."""

from pathlib import Path

from autofs.errors import InputError
from autofs.export.formats import ExportFormat, get_format
from autofs.export.loading import is_export
from autofs.storage.run_directory import JOURNAL_FILE


def check_destination(path: Path, format: str | None = None) -> None:
    """Raise InputError if writing to `path` would replace a file of a run, or a directory.

    With a `format`, the output is an export, which may replace only an empty file or another export.
    """
    export_format = get_format(format) if format else None
    try:
        _check_outside_run(path)
        if export_format and export_format.is_directory:
            _check_output_directory(path, export_format)
        else:
            _check_output_file(path, is_model=export_format is not None)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another path.") from None


def _check_outside_run(path: Path) -> None:
    target = path.resolve()
    is_in_run = any((directory / JOURNAL_FILE).is_file() for directory in target.parents)
    if is_in_run and (target.exists() or target.parent.name == "points"):
        raise InputError(f"{path} is one of a run's own files. Choose a path outside the run directory.")


def _check_output_file(path: Path, is_model: bool) -> None:
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path} is a directory or a device. Name a file.")
    if is_model and target.is_file() and target.stat().st_size and not is_export(target):
        raise InputError(f"{path} exists, and is no autofs model. Choose a new path, or delete it first.")


def _check_output_directory(path: Path, export_format: ExportFormat) -> None:
    target = path.resolve()
    has_entries = target.is_dir() and any(target.iterdir())
    if target.is_file() or (has_entries and not export_format.matches_directory(target)):
        raise InputError(
            f"An export in the format {export_format.name!r} is a directory, and {path} holds something else. "
            "Choose a new path."
        )
