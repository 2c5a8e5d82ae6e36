"""Writing of an export in any format."""

from pathlib import Path

from autofs.errors import InputError
from autofs.export.destination import check_destination
from autofs.export.formats import DEFAULT_FORMAT, get_format, resolve_format
from autofs.runtime.model import Model
from autofs.utils.files import write_atomically


def find_unsupported_reason(model: Model, format: str) -> str | None:
    """Return the reason why `model` cannot be written in `format`, or None if it can."""
    find_reason = getattr(get_format(format).import_module(), "find_unsupported_reason", None)
    return find_reason(model) if find_reason else None


def export_bytes(model: Model, format: str = DEFAULT_FORMAT) -> bytes:
    """Return the content of an export in a single-file `format`."""
    export_format = get_format(format)
    if export_format.is_directory:
        raise InputError(f"An export in the format {format!r} is a directory, not bytes. Use write_export.")
    return export_format.import_module().dumps(model.without_private_metadata())


def write_export(model: Model, path: str | Path, format: str | None = None) -> None:
    """Write `model` to `path` atomically. The default `format` follows the suffix of `path`."""
    path = Path(path)
    export_format = get_format(resolve_format(path, format))
    check_destination(path, export_format.name)
    if export_format.is_directory:
        export_format.import_module().dump(model.without_private_metadata(), path)
        return
    content = export_bytes(model, export_format.name)
    with write_atomically(path) as file:
        file.write(content)
