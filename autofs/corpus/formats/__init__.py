"""Format detection by content, and dispatch to the reader of that format."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from autofs.corpus.formats import (
    annotations,
    arff,
    class_files,
    delimited,
    directory,
    fasttext,
    listing,
    parquet,
    rasa,
    records,
    shards,
    svmlight,
    unsupported,
    workbook,
)
from autofs.corpus.formats.annotations import doccano
from autofs.corpus.formats.annotations.voting import build_table
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.io.source import ZIP_SIGNATURE, MultiFileArchiveError, Source, open_source
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Table
from autofs.errors import InputError

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_PARQUET_SIGNATURE = b"PAR1\x15"
_SHARD_NAME = re.compile(r"-\d+-of-0*([2-9]|[1-9]\d+)\b")


def open_table(
    path: str | Path, options: ReadOptions, prefer_text: Sequence[str] = (), *, streaming: bool = False
) -> Table:
    """Open the file or directory at `path` as a table.

    `prefer_text` names the text columns of a training file or model, and is empty for training data.
    With `streaming`, every record is a row, cells keep their source values, and labels are optional.
    """
    if not str(path):
        raise InputError("The file name is empty. Name a file or directory, or - for standard input.")
    path = os.path.expanduser(path)  # noqa: PTH111 (Path.expanduser raises on an unknown user)
    if path != "-" and os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on some invalid names)
        return _read_directory(Path(path), options, prefer_text, streaming)
    try:
        source = open_source(path, streaming=streaming)
    except MultiFileArchiveError as error:
        name = Path(path).name
        table = (
            None if streaming else _read_annotator_files(name, error.members, error.open_member, options, prefer_text)
        )
        if table is None:
            raise InputError(str(error)) from None
        return table
    table = _read_source(source, options, prefer_text)
    if _SHARD_NAME.search(source.name):
        table.notes.append(f"{source.name} is one shard of several. Name its directory to read them all.")
    return table


def _read_directory(root: Path, options: ReadOptions, prefer_text: Sequence[str], streaming: bool) -> Table:
    files = listing.list_files(root, check_size=not streaming)

    def open_file(file: str | Path) -> Source:
        return open_source(root / file, streaming=streaming)

    def read_shard(file: Path) -> Table:
        return _read_source(open_file(file), replace(options, sheet=None), prefer_text)

    shard_files = shards.find_shards(files)
    if shard_files:
        split = shards.select_split(root, shard_files, options.sheet, bool(prefer_text), streaming)
        return shards.read_table(root, shard_files, split, read_shard, streaming)
    if not streaming:
        table = _read_annotator_files(root.resolve().name, list(map(str, files)), open_file, options, prefer_text)
        if table is not None:
            return table
    listing.reject_table_files(root, files, labelled=not streaming)
    if not streaming and all(len(file.parts) == 1 for file in files):
        return class_files.read_table(root, files, options)
    return directory.read_table(root, files, options, prefer_text, labelled=not streaming)


def _read_annotator_files(
    name: str, files: list[str], open_file: Callable[[str], Source], options: ReadOptions, prefer_text: Sequence[str]
) -> Table | None:
    """Return the merged table if `files` are a doccano export with one file per annotator."""
    if not doccano.could_be_annotator_files(files):
        return None
    records_by_file = {}
    for file in files:
        text = DecodedText(open_file(file), options.encoding)
        if records.matches_format(text):
            records_by_file[file] = records.load_records(text, options)
        else:
            records_by_file[file] = annotations.convert_to_records(delimited.read(text, options, prefer_text))
    export = doccano.merge_annotator_files(records_by_file)
    return None if export is None else build_table(name, export, options, prefer_text, [])


def _read_source(source: Source, options: ReadOptions, prefer_text: Sequence[str]) -> Table:
    if source.head.startswith(_PARQUET_SIGNATURE):
        return parquet.read_table(source)
    if source.head.startswith((ZIP_SIGNATURE, _XLS_SIGNATURE)):
        grid = workbook.read_table(source, options, prefer_text)
    else:
        unsupported.reject_binary_formats(source)
        text = DecodedText(source, options.encoding)
        unsupported.reject_text_formats(text, options)
        if not options.separator:
            if svmlight.matches_format(text):
                return svmlight.read_table(text)
            if arff.matches_format(text):
                return arff.read_table(text)
            if records.matches_format(text):
                return records.read_table(text, options, prefer_text)
            if rasa.matches_format(text):
                return rasa.read_table(text)
            if fasttext.matches_format(text):
                return fasttext.read_table(text)
        grid = delimited.read(text, options, prefer_text)
    return grid if source.streaming else annotations.resolve_grid(grid, options, prefer_text)
