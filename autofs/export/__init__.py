"""Writing and loading of exported models. `formats.py` lists the formats."""

from autofs.export.destination import check_destination
from autofs.export.formats import MLFLOW_METADATA_FILE, SUFFIXES, resolve_format
from autofs.export.loading import load_model
from autofs.export.writing import export_bytes, find_unsupported_reason, write_export

__all__ = [
    "MLFLOW_METADATA_FILE",
    "SUFFIXES",
    "check_destination",
    "export_bytes",
    "find_unsupported_reason",
    "load_model",
    "resolve_format",
    "write_export",
]
