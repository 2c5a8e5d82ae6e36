"""One table stored as many files: shards, optionally in Hive partitions (`key=value` directories)."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import unquote

from autofs.corpus import limits
from autofs.corpus.formats import listing
from autofs.corpus.messages import build_file_size_error, format_list
from autofs.corpus.table import Row, Table, TypedCell, TypedRow, is_blank
from autofs.errors import InputError, build_unknown_name_error

_PARQUET_FILE = re.compile(r"\.(parquet|pq)$", re.IGNORECASE)
_SHARD_NAME = re.compile(r"\d+-of-\d+|^part[-_.]\d")
_SHARD_NUMBER = re.compile(r"(?<![a-z])(?=[a-f]*\d)[0-9a-f]+(?![a-z])|[\W\d_]")
_SPLIT_KEYS = ("split", "set", "subset", "partition", "dataset", "fold")
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def find_shards(files: list[Path]) -> list[Path]:
    """Return the shards among `files`, or nothing if they are not a sharded table."""
    # Spark and Hadoop mark metadata and temporary output with a leading underscore.
    files = [file for file in files if not any(part.startswith("_") and "=" not in part for part in file.parts)]
    tables = [file for file in files if listing.TABLE_FILE.search(file.name)]
    parquet_files = [file for file in tables if _PARQUET_FILE.search(file.name)]
    return parquet_files or [file for file in tables if _SHARD_NAME.search(file.name) or _parse_partitions(file)]


def select_split(root: Path, files: list[Path], requested: str | None, is_test_data: bool, streaming: bool) -> str:
    """Return the split to read: `requested`, the only one, or the one that suits training or test data."""
    splits = sorted(set(map(_get_split, files)))
    if requested is not None:
        split = listing.detect_split(requested) or requested
        if split not in splits:
            raise build_unknown_name_error("split", requested, splits)
        return split
    if len(splits) == 1:
        return splits[0]
    preferred_splits = (listing.TEST, listing.VALIDATION) if is_test_data else (listing.TRAIN, "default")
    for split in preferred_splits:
        if split in splits and not streaming:
            return split
    if is_test_data and not streaming:
        raise InputError(
            f"{str(root)!r} has no test or validation split, only {format_list(splits)}. Name a test file."
        )
    raise InputError(f"{str(root)!r} holds the splits {format_list(splits)}. Choose with --sheet {splits[0]!r}.")


def read_table(
    root: Path, files: list[Path], split: str, read_shard: Callable[[Path], Table], streaming: bool
) -> Table:
    """Concatenate the `files` of `split`. Partition keys become the first columns."""
    selected_files = [file for file in files if _get_split(file) == split]
    _check_single_table(root, selected_files)
    first_shard = read_shard(selected_files[0])
    partition_keys = [key for key in _parse_partitions(selected_files[0]) if key not in first_shard.header]
    table = Table(root.resolve().name, [*partition_keys, *first_shard.header], [], list(first_shard.notes))
    table.separator = first_shard.separator
    if first_shard.roles:
        text_index, label_index = (
            None if index is None else index + len(partition_keys) for index in first_shard.roles
        )
        table.roles = (text_index, label_index)
    table.notes.append(f"Concatenated {len(selected_files):,} of {len(files):,} shards.")
    other_splits = sorted(set(map(_get_split, files)) - {split})
    if other_splits:
        table.notes.append(f"Read the split {split!r}, not {format_list(other_splits)} (--sheet chooses a split).")
    if split == listing.TRAIN and listing.TEST in other_splits and not streaming:
        table.notes.append("Without --sheet, the same directory given to --test supplies its test split.")

    def iter_rows() -> Iterator[Row]:
        character_count = 0
        for file in selected_files:
            shard = first_shard if file == selected_files[0] else read_shard(file)
            partitions = _parse_partitions(file)
            values = {key: partitions[key] for key in partition_keys}
            cells = [TypedCell(value or "", value) if streaming else value or "" for value in values.values()]
            for row in _iter_aligned_rows(shard, first_shard):
                character_count += sum(map(len, row))
                if character_count > limits.MAX_FILE_BYTES and not streaming:
                    raise build_file_size_error(table.name)
                yield TypedRow(cells + row, values | row.record) if isinstance(row, TypedRow) else cells + row
            table.multilabel |= shard.multilabel
            for reason, count in shard.skipped.items():
                table.skipped[reason] = table.skipped.get(reason, 0) + count

    table.rows = iter_rows()
    return table


def _iter_aligned_rows(shard: Table, first_shard: Table) -> Iterator[Row]:
    """Yield the rows of `shard` in the column order of `first_shard`."""
    rows = (row for row in shard.rows if shard.header_row is None or not is_blank(row))
    if shard.header == first_shard.header or not shard.header:
        yield from rows
        return
    if set(shard.header) != set(first_shard.header):
        raise InputError(
            f"The shard {shard.name} has the columns {format_list(shard.header)}, but {first_shard.name} has "
            f"{format_list(first_shard.header)}. Move unrelated files to another directory, or name one file."
        )
    indices = list(map(shard.header.index, first_shard.header))
    for row in rows:
        cells = [row[index] if index < len(row) else "" for index in indices]
        yield TypedRow(cells, row.record) if isinstance(row, TypedRow) else cells


def _parse_partitions(file: Path) -> dict[str, str | None]:
    pairs = (listing.decode_file_name(part).split("=", 1) for part in file.parent.parts if "=" in part)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _get_split(file: Path) -> str:
    """Return the split that the innermost path component of `file` names. `label=test` is a class, not a split."""
    for part in reversed(file.parts):
        key, is_partition, value = part.partition("=")
        split = listing.detect_split(value if is_partition else part)
        if split and (not is_partition or key.lower() in _SPLIT_KEYS):
            return split
    return "default"


def _check_single_table(root: Path, files: list[Path]) -> None:
    """Raise InputError unless the paths of `files` differ only in shard numbers and partition values."""
    directories = {tuple(part.partition("=")[0] for part in file.parent.parts): file.parent for file in files}
    if len(directories) > 1:
        paths = sorted(directories.values(), key=lambda path: -len(path.parts))
        raise InputError(
            f"{str(root)!r} holds separate tables in {format_list(map(str, paths), 4)}. "
            f"Name the directory to read, as in {str(root / paths[0])!r}."
        )
    is_partitioned = bool(_parse_partitions(files[0]))
    if not is_partitioned and len({_SHARD_NUMBER.sub("", file.name.lower()) for file in files}) > 1:
        raise InputError(
            f"{str(root)!r} holds separate tables, {format_list(map(str, files), 4)}, not numbered shards. "
            f"Name the file to read, as in {str(root / files[0])!r}."
        )
