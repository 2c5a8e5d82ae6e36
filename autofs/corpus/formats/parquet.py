"""Parquet files."""

import json
from collections.abc import Iterator
from typing import Any

from autofs.corpus import limits
from autofs.corpus.io.source import Source, build_corruption_error
from autofs.corpus.messages import build_count_limit_error, build_file_size_error
from autofs.corpus.table import Row, Table, TypedCell, TypedRow, format_cell

# Small, because one dictionary-encoded value may expand into every row of a batch.
_BATCH_ROWS = 256


def read_table(source: Source) -> Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    read_errors = (pa.ArrowException, OSError, UnicodeError, OverflowError)
    data = source.read()
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        header = file.schema_arrow.empty_table().flatten().column_names
    except read_errors as error:
        raise build_corruption_error(source.name, error) from None
    if not source.streaming:
        _check_size(file.metadata, source.name)
    class_names = _parse_class_names(file.schema_arrow.metadata)
    notes = ["Read as Parquet" + (", with the class names stored in the file." if class_names else ".")]

    def iter_rows() -> Iterator[Row]:
        total_bytes = 0
        try:
            for batch in file.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
                total_bytes += batch.nbytes
                if total_bytes > limits.MAX_FILE_BYTES and not source.streaming:
                    raise build_file_size_error(source.name)
                arrays = pa.Table.from_batches([batch]).flatten().columns
                columns = [
                    _format_cells(array.to_pylist(), class_names.get(name), typed=source.streaming)
                    for name, array in zip(header, arrays, strict=True)
                ]
                rows = zip(*columns, strict=True)
                yield from map(TypedRow, rows, batch.to_pylist()) if source.streaming else map(list, rows)
        except read_errors as error:
            raise build_corruption_error(source.name, error) from None

    return Table(source.name, header, iter_rows(), notes)


def _check_size(metadata: Any, name: str) -> None:
    if metadata.num_rows > limits.MAX_ROWS:
        raise build_count_limit_error(name, limits.MAX_ROWS, "rows")
    row_groups = map(metadata.row_group, range(metadata.num_row_groups))
    if sum(row_group.total_byte_size for row_group in row_groups) > limits.MAX_FILE_BYTES:
        raise build_file_size_error(name)


def _parse_class_names(metadata: dict[bytes, bytes] | None) -> dict[str, dict[int, str]]:
    """Return the names that Hugging Face's `datasets` stores for class indices, by column."""
    class_names = {}
    try:
        for column, feature in json.loads((metadata or {})[b"huggingface"])["info"]["features"].items():
            item_feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(item_feature, dict) and item_feature.get("_type") == "ClassLabel":
                class_names[column] = {-1: "", **dict(enumerate(map(str, item_feature["names"])))}
    except (LookupError, ValueError, TypeError, AttributeError, RecursionError):
        return {}
    return class_names


def _format_cells(values: list[Any], class_names: dict[int, str] | None, *, typed: bool) -> list[str]:
    def replace_indices(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(replace_indices, value))
        return class_names.get(value, value) if class_names and isinstance(value, int) else value

    cells = map(format_cell, map(replace_indices, values) if class_names else values)
    return list(map(TypedCell, cells, values) if typed else cells)
