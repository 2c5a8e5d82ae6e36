"""Reads a seeded random sample of unlabeled texts, in bounded memory."""

import hashlib
import heapq
import os
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from math import inf
from typing import Any, NamedTuple

import numpy as np

from autofs.corpus.corpus import CorpusLike
from autofs.corpus.formats import open_table
from autofs.corpus.formats.memory import RowValues, read_objects
from autofs.corpus.inference.columns import ColumnSelector
from autofs.corpus.inference.rows import RowAligner, join_text_cells
from autofs.corpus.messages import format_list
from autofs.corpus.options import ReadOptions
from autofs.corpus.soft_targets import SoftTargetReader
from autofs.corpus.table import Table
from autofs.errors import InputError
from autofs.utils.formatting import format_count

MAX_SAMPLE_TEXTS = 50_000
MAX_SAMPLE_CHARACTERS = 20_000_000
_MAX_SAMPLE_TARGET_CELLS = 5_000_000
# The columns are inferred from this many rows, and `should_stop` is polled at this interval.
_BATCH_ROWS = 500


@dataclass(frozen=True, eq=False, repr=False)
class UnlabeledSample:
    """A uniform sample of texts, in random order."""

    texts: list[str]
    soft_targets: np.ndarray | None
    """Of shape (texts, classes), with a row of NaN for a text without a prediction. None if no text has one."""
    total_count: int
    """The number of texts that were sampled from."""
    row_limit: int | None = None
    """The number of rows after which reading stopped, or None if all were read."""
    notes: list[str] = field(default_factory=list)

    @property
    def digest(self) -> str | None:
        """The SHA-256 of the texts and soft targets, or None if there is no text."""
        if not self.texts:
            return None
        digest = hashlib.sha256(np.array(list(map(len, self.texts)), "<i8").tobytes())
        digest.update("".join(self.texts).encode(errors="surrogatepass"))
        if self.soft_targets is not None:
            digest.update(np.nan_to_num(self.soft_targets, nan=-1).astype("<f4").tobytes())
        return digest.hexdigest()


class _Entry(NamedTuple):
    priority: float
    text: str
    target_cells: Sequence[str]


class _Reservoir:
    """Keeps the texts of highest random priority that fit the size limits, which are a uniform sample."""

    def __init__(self, seed: int, max_count: int) -> None:
        self._random = random.Random(seed)
        self._max_count = max_count
        self._heap: list[_Entry] = []
        self._character_count = 0
        self._min_priority = -inf
        self.total_count = 0

    def add_text(self, text: str, target_cells: Sequence[str]) -> None:
        self.total_count += 1
        priority = self._random.random()
        if priority < self._min_priority:
            return
        heapq.heappush(self._heap, _Entry(priority, text, target_cells))
        self._character_count += len(text)
        while len(self._heap) > self._max_count or self._character_count > MAX_SAMPLE_CHARACTERS:
            evicted = heapq.heappop(self._heap)
            self._character_count -= len(evicted.text)
            self._min_priority = evicted.priority

    def list_entries(self) -> list[_Entry]:
        return sorted(self._heap, key=lambda entry: -entry.priority)


def read_unlabeled(
    source: Any,
    like: CorpusLike,
    seed: int = 0,
    *,
    with_targets: bool = True,
    corpus_texts: Iterable[str] = (),
    encoding: str | None = None,
    row_limit: int | None = None,
    should_stop: Callable[[], bool] = lambda: False,
) -> UnlabeledSample:
    """Return a sample of `corpus_texts` and of the texts in `source`: a path, a sequence, a DataFrame or None.

    The text columns and classes are those of `like`. `with_targets` reads any predictions as soft targets.
    Reading ends after `row_limit` rows of `source`, or once `should_stop` returns True.
    """
    max_count = min(MAX_SAMPLE_TEXTS, _MAX_SAMPLE_TARGET_CELLS // max(len(like.classes), 1))
    reservoir = _Reservoir(seed, max_count)
    if like.layout is not None:
        if source is not None:
            raise InputError(
                "--unlabeled and --off-topic take texts alone, so they cannot be used with feature columns."
            )
        corpus_texts = ()
    for text in corpus_texts:
        reservoir.add_text(text, ())
    if source is None:
        return UnlabeledSample([entry.text for entry in reservoir.list_entries()], None, reservoir.total_count)

    table = _open_source(source, like, encoding)
    rows = filter(None, table.rows)
    first_rows = list(islice(rows, _BATCH_ROWS))
    if not first_rows or not table.header:
        raise _build_empty_error(table)
    target_reader = SoftTargetReader(table.name, table.header, like, _get_label_role(table)) if with_targets else None
    target_columns = target_reader.columns if target_reader and len(table.header) > 1 else []
    text_columns = [0]
    if len(table.header) > 1:
        text_columns = ColumnSelector(table, first_rows).select_text_columns((), like.text_columns, target_columns)
    aligner = RowAligner(table, first_rows, text_columns)

    text_count = 0
    row_count = 0
    reached_limit = None
    for row in map(aligner.align_row, chain(first_rows, rows)):
        if row_count == row_limit or (row_count and row_count % _BATCH_ROWS == 0 and should_stop()):
            reached_limit = row_count
            break
        row_count += 1
        text = join_text_cells(row, text_columns)
        if text:
            text_count += 1
            reservoir.add_text(text, [row[column] for column in target_columns])
    if not text_count:
        raise _build_empty_error(table)

    entries = reservoir.list_entries()
    soft_targets = None
    summary = f"{table.name}: {format_count(text_count, 'text')}"
    if len(table.header) > 1:
        summary += f" in {format_list([table.header[column] for column in text_columns])}"
    if row_count > text_count:
        summary += f", and {format_count(row_count - text_count, 'row')} without text"
    notes = [f"{summary}.", *aligner.get_notes()]
    if target_reader and target_columns:
        soft_targets = target_reader.parse_rows([entry.target_cells or [""] * len(target_columns) for entry in entries])
        if np.isnan(soft_targets).all():
            soft_targets = None
        else:
            names = format_list([table.header[column] for column in target_columns])
            notes.append(f"The predictions in {names} are used as soft targets.")
    return UnlabeledSample([entry.text for entry in entries], soft_targets, reservoir.total_count, reached_limit, notes)


def _open_source(source: Any, like: CorpusLike, encoding: str | None) -> Table:
    options = ReadOptions(encoding=encoding)
    if isinstance(source, str | os.PathLike):
        return open_table(os.fspath(source), options, like.text_columns, streaming=True)
    is_table = hasattr(source, "columns") or isinstance(source, Mapping)
    table, _ = read_objects(source if is_table else {"text": source}, RowValues(), options)
    return table


def _get_label_role(table: Table) -> int | None:
    """Return the label column that the file's format defines. A subdirectory of unlabeled texts is not a class."""
    column = table.roles[1] if table.roles else None
    return None if column is None or table.header[column] == "folder" else column


def _build_empty_error(table: Table) -> InputError:
    return InputError(f"{table.name} has no texts. Give a file with one text on each line, or a table of texts.")
