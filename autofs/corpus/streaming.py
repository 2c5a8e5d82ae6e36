"""Streams the rows of an unlabelled file, with the feature columns that a model reads."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from autofs.corpus.corpus import CorpusLike
from autofs.corpus.features import find_trained_columns, match_matrix_features, parse_features
from autofs.corpus.formats import open_table
from autofs.corpus.inference.columns import ColumnSelector
from autofs.corpus.inference.rows import RowAligner, join_text_cells
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row, Table
from autofs.errors import InputError
from autofs.runtime.feature_table import FeatureTable, InputLayout

_SAMPLE_ROW_COUNT = 500
_MAX_BATCH_ROWS = 2000
_MAX_BATCH_CELLS = 1_000_000

FeatureBatches = Iterator[tuple[list[Row], FeatureTable]]


def stream_feature_batches(
    source: str | Path, options: ReadOptions, like: CorpusLike, names: list[str], notes: list[str]
) -> tuple[Row, FeatureBatches]:
    """Return the header, and batches of rows with their texts and their features `names`.

    Iteration may raise InputError, and finally appends to `notes` how the file was read.
    """
    assert like.layout is not None
    table = open_table(source, options, like.text_columns or names[:1], streaming=True)
    if table.matrix and like.text_columns:
        raise InputError(f"{table.name} is a numeric feature matrix, but the model also reads texts.")
    if table.matrix:
        batches = _batch_matrix(table, like.layout, names)
        notes += table.notes
        return table.header, batches
    # An empty line is a row only where it could be one missing value.
    rows = iter(table.rows) if len(table.header) == 1 else filter(None, table.rows)
    sample = list(islice(rows, _SAMPLE_ROW_COUNT))
    if not sample:
        return table.header, iter(())
    selector = ColumnSelector(table, sample)
    layout = like.layout
    columns = find_trained_columns(selector, layout, names, [like.label_column])
    text_columns = selector.select_text_columns(options.text, like.text_columns, columns) if like.text_columns else []
    aligner = RowAligner(table, sample, text_columns)
    width = len(table.header)

    def generate_batches() -> FeatureBatches:
        aligned_rows = (aligner.align_row(row)[:width] if len(row) != width else row for row in chain(sample, rows))
        while batch := list(islice(aligned_rows, _get_batch_size(width))):
            features = parse_features(table, batch, columns, names, layout)
            yield batch, replace(features, texts=[join_text_cells(row, text_columns) for row in batch])
        notes.extend([*table.notes, *aligner.get_notes()])

    return table.header, generate_batches()


def _batch_matrix(table: Table, layout: InputLayout, names: list[str]) -> FeatureBatches:
    features = match_matrix_features(table, layout, names)
    rows = list(table.rows)
    starts = range(0, len(rows), _MAX_BATCH_ROWS)
    batches = (range(len(rows))[start : start + _MAX_BATCH_ROWS] for start in starts)
    return (([rows[index] for index in indices], features.take(indices)) for indices in batches)


def _get_batch_size(width: int) -> int:
    return min(max(_MAX_BATCH_CELLS // width, 1), _MAX_BATCH_ROWS)
