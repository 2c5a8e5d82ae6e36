"""Entry points: a labelled file, Python objects, or a stream of rows to classify."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from autofs.corpus.assembly import build_corpus
from autofs.corpus.corpus import Corpus, CorpusLike
from autofs.corpus.formats import open_table
from autofs.corpus.formats.memory import RowValues, read_objects
from autofs.corpus.inference.columns import ColumnSelector
from autofs.corpus.inference.header import check_single_column_header, get_trimmed_length
from autofs.corpus.inference.rows import RowAligner, join_text_cells
from autofs.corpus.options import DEFAULT_READ_OPTIONS, ReadOptions
from autofs.corpus.table import Row, Table
from autofs.errors import InputError
from autofs.runtime.cells import is_frame

_STREAM_SAMPLE_ROW_COUNT = 500


def read_corpus(
    source: str | Path, options: ReadOptions = DEFAULT_READ_OPTIONS, *, like: CorpusLike | None = None
) -> Corpus:
    """Read a labelled file or directory, or standard input for "-".

    With `like`, the file is a test set: its columns and label spellings follow `like`, and one class is enough.
    """
    return build_corpus(open_table(source, options, _get_expected_names(like)), options, like)


def _get_expected_names(like: CorpusLike | None) -> Sequence[str]:
    """Return the column names that identify the header of a test file."""
    return (like.text_columns or like.feature_names[:1]) if like else ()


def from_memory(
    texts: Any,
    labels: Any = None,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    like: CorpusLike | None = None,
) -> Corpus:
    """Build a corpus from texts, a matrix or a DataFrame, and their labels.

    With a DataFrame, `labels`, `groups` and `sample_weight` are sequences or column names, and other columns are
    inferred as in a file. Labels keep their type in `class_values`; a list, set or tuple gives a row several.

    >>> from_memory(["Win a prize", "See you at six"], [10, 2]).class_values
    (2, 10)
    """
    if isinstance(texts, str | bytes | os.PathLike):
        raise InputError("The texts are one string. Pass a list of texts, or read a file with read_corpus().")
    # Label objects are not split, unless the caller gives a separator or their parts are known classes.
    if not isinstance(labels, str | None) and not like:
        options = replace(options, label_separator=options.label_separator or "none")
    if not (like or is_frame(texts)):
        if options.order_by or (options.group and groups is None):
            raise InputError("group and order_by name columns, so they need a DataFrame or a file.")
        if options.weight and sample_weight is None:
            raise InputError("weight names a column, so it needs a DataFrame or a file. Pass sample_weight instead.")
    table, options = read_objects(texts, RowValues(labels, groups, sample_weight), options)
    return build_corpus(table, options, like)


def stream_rows(
    source: str | Path,
    options: ReadOptions = DEFAULT_READ_OPTIONS,
    prefer_text: tuple[str, ...] = (),
    *,
    notes: list[str] | None = None,
) -> tuple[Row, Iterator[tuple[Row, str]]]:
    """Return the header of an unlabelled file, and an iterator over each row's cells and text.

    Every row has the header's width, and rows without text are kept. `prefer_text` names the columns that the
    model was trained on. Iteration may raise InputError, and finally appends to `notes` how the file was read.
    """
    table = open_table(source, options, prefer_text, streaming=True)
    if table.matrix:
        raise InputError(f"{table.name} is a numeric feature matrix, but the model reads texts. Name a file of texts.")
    width = len(table.header)
    # An empty line is a row only where it could be an empty text.
    rows = iter(table.rows) if width == 1 else filter(None, table.rows)
    sample = list(islice(rows, _STREAM_SAMPLE_ROW_COUNT))
    if not sample or not width:
        return table.header or ["text"], iter(())
    is_headerless_column = width == 1 and table.header_row == []
    if is_headerless_column and options.header is None:
        check_single_column_header(table.name, sample)
    if width == 1 and not options.text and (is_headerless_column or table.header == ["text"] or len(prefer_text) < 2):
        text_columns = [0]
    else:
        text_columns = ColumnSelector(table, sample).select_text_columns(options.text, prefer_text)
    aligner = RowAligner(table, sample, text_columns)
    header = _get_output_header(table, sample)

    def generate_rows() -> Iterator[tuple[Row, str]]:
        for source_row in chain(sample, rows):
            row = aligner.align_row(source_row)
            text = join_text_cells(row, text_columns)
            yield _resize_row(source_row if len(header) > width else row, len(header), table.separator), text
        if notes is not None:
            notes.extend([*table.notes, *aligner.get_notes()])

    return header, generate_rows()


def _get_output_header(table: Table, sample: list[Row]) -> Row:
    """Return the header with any trailing unnamed columns that hold values, so that those are copied unchanged."""
    extra_count = len(table.header_row or ()) - len(table.header)
    if extra_count > 0 and max(map(get_trimmed_length, sample)) > len(table.header):
        return Table(table.name, table.header + [""] * extra_count, ()).header
    return table.header


def _resize_row(row: Row, width: int, separator: str) -> Row:
    if len(row) > width:
        return [*row[: width - 1], separator.join(row[width - 1 :])]
    return row if len(row) == width else row + [""] * (width - len(row))


def read_train_test(
    source: str | Path, test: str | Path | None, options: ReadOptions, *, lists_unused: bool = False
) -> tuple[Corpus, Corpus | None]:
    """Read a corpus and its optional test file. `lists_unused` fills `Corpus.unused_columns`."""
    corpus = build_corpus(open_table(source, options), options, None, lists_unused)
    return corpus, None if test is None else read_corpus(test, options.make_test_options(), like=corpus)
