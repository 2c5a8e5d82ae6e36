"""Loading of an export in any format."""

import codecs
import pickle
import zipfile
from pathlib import Path

from autofs.errors import InputError
from autofs.export.formats import FORMATS
from autofs.runtime.model import Model

_READ_ERRORS = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, EOFError, SyntaxError),
    *(RecursionError, StopIteration, OverflowError, MemoryError, pickle.UnpicklingError, zipfile.BadZipFile),
)
_SIGNATURE_SEARCH_BYTES = 100
_MAX_REASON_LENGTH = 200
_REMEDY = "Name a run directory, or a file from `autofs export`."


def load_model(path: str | Path) -> Model:
    """Load the export at `path`, detecting its format from its content. No code in it is run."""
    path = Path(path)
    try:
        model = _read_export(path)
        # One prediction detects a damaged model before any output is written.
        model.classifier.predict_indicators(model.transform(model.counter.build_blank_input()))
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no model at {path}. {_REMEDY}") from None
    except _READ_ERRORS as error:
        reason = str(error)[:_MAX_REASON_LENGTH]
        raise InputError(f"{path} is not an autofs model, or is damaged ({reason}). {_REMEDY}") from None
    return model


def is_export(path: Path) -> bool:
    try:
        _read_export(path)
    except _READ_ERRORS:
        return False
    return True


def _read_export(path: Path) -> Model:
    content = _read_directory(path) if path.is_dir() else _read_file(path)
    if not isinstance(content, Model):
        raise TypeError(f"it holds a {type(content).__name__}")
    return content


def _read_directory(path: Path) -> object:
    for export_format in FORMATS.values():
        if export_format.matches_directory(path):
            return export_format.import_module().load(path)
    raise ValueError("it is in none of the export formats")


def _read_file(path: Path) -> object:
    with path.open("rb") as file:
        prefix = file.read(_SIGNATURE_SEARCH_BYTES).removeprefix(codecs.BOM_UTF8).lstrip()
    for export_format in FORMATS.values():
        if prefix.startswith(export_format.signatures):
            return export_format.import_module().loads(path.read_bytes())
    raise ValueError("it is in none of the export formats")
