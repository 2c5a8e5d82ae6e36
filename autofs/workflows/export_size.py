"""`--max-bytes`: find the best point whose exported file is within a size limit."""

import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache

from autofs.errors import InputError
from autofs.export import export_bytes, find_unsupported_reason
from autofs.export.formats import get_format
from autofs.records.trial import Point
from autofs.runtime.model import Model
from autofs.utils.formatting import format_count

_BYTE_COUNT = re.compile(r"(?P<number>\d+(?:\.\d+)?|\d{1,3}(?:,\d{3})+) ?(?P<prefix>[km]i?)?b?")
_BYTES_BY_PREFIX = {None: 1, "k": 1000, "m": 1000**2, "ki": 1024, "mi": 1024**2}

ModelBuilder = Callable[[Point], Model]


def parse_byte_count(value: int | str) -> int:
    """Return the bytes that `value` denotes, as in 20000, "20k", "20kB", "1.5MB" or "16KiB"."""
    match = _BYTE_COUNT.fullmatch(str(value).strip().lower())
    if not match:
        raise InputError(f"--max-bytes takes a size such as 20000, 20k or 1.5MB, not {value!r}.")
    return int(Decimal(match["number"].replace(",", "")) * _BYTES_BY_PREFIX[match["prefix"]])


def select_point_by_file_size(
    front: list[Point], max_bytes: int, format_name: str, build_model: ModelBuilder, refit_model: ModelBuilder | None
) -> tuple[Point, Model]:
    """Return the best point whose file has at most `max_bytes`, and its model.

    With `refit_model`, the file must be within the limit both before and after the refit.
    """
    if get_format(format_name).is_directory:
        raise InputError(f"--max-bytes bounds one file, and the format {format_name!r} is a directory. Choose another.")

    def measure_file(model: Model) -> int | None:
        return None if find_unsupported_reason(model, format_name) else len(export_bytes(model, format_name))

    @cache
    def measure_point(index: int) -> tuple[int | None, Model]:
        model = build_model(front[index])
        file_size = measure_file(model)
        if refit_model and file_size and file_size <= max_bytes:
            model = refit_model(front[index])
            file_size = measure_file(model)
        return file_size, model

    # A file is no smaller than its packed size, which rules out large models without serializing them.
    lower_bounds = [point.byte_count or point.terms for point in front]
    for index in reversed(range(len(front))):
        if lower_bounds[index] <= max_bytes:
            file_size, model = measure_point(index)
            if file_size and file_size <= max_bytes:
                return front[index], model

    file_sizes: dict[int, int] = {}
    for index, lower_bound in enumerate(lower_bounds):
        if not file_sizes or lower_bound <= min(file_sizes.values()):
            file_size, _ = measure_point(index)
            if file_size:
                file_sizes[index] = file_size
    if not file_sizes:
        raise InputError(f"No point of this run can be written in the format {format_name!r}. Choose another --format.")
    index = min(file_sizes, key=file_sizes.__getitem__)
    raise InputError(
        f"No point fits in {format_count(max_bytes, 'byte')} as {format_name}. The smallest file is that of point "
        f"{index} ({format_count(front[index].terms, 'term')}), which needs --max-bytes {file_sizes[index]}."
    )
