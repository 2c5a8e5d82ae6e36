"""Aligns rows with the header, and joins their text cells."""

import unicodedata
from collections.abc import Sequence

from autofs.corpus import limits
from autofs.corpus.inference.column_profile import ColumnProfile
from autofs.corpus.inference.header import get_trimmed_length
from autofs.corpus.messages import build_text_length_error, format_list
from autofs.corpus.table import Row, Table
from autofs.errors import InputError
from autofs.utils.formatting import format_count


class RowAligner:
    """Pads short rows, and rejoins a text that unquoted separators split into extra cells."""

    def __init__(self, table: Table, sample: Sequence[Row], text_columns: Sequence[int]) -> None:
        self._width = len(table.header)
        self._separator = table.separator
        regular_rows = [row for row in sample if get_trimmed_length(row) <= self._width] or sample
        self._name = table.name
        self._text_column = max(
            text_columns, key=lambda column: ColumnProfile(regular_rows, column).mean_length, default=None
        )
        trailing_columns = () if self._text_column is None else range(self._text_column + 1, self._width)
        self._trailing_profiles = [ColumnProfile(regular_rows, column) for column in trailing_columns]
        self._rejoined_count = 0
        self._overflow_count = 0

    def align_row(self, row: Row) -> Row:
        """Return `row` at the header's width, or wider if its last cells belong to no column."""
        if len(row) == self._width:
            return row
        end = get_trimmed_length(row)
        if end <= self._width:
            return (row + [""] * self._width)[: self._width]
        text_start = self._text_column
        if text_start is None:
            raise InputError(
                f"A row of {self._name} has {end:,} cells, but there are {self._width:,} columns. It starts "
                f"{format_list(row, 3)}. Put quotes around each value that contains {self._separator!r}."
            )
        text_end = end - len(self._trailing_profiles)
        if self._count_known_values(row[text_start + 1 :]) > self._count_known_values(row[text_end:]):
            self._overflow_count += 1
            return row[:end]
        self._rejoined_count += 1
        return [*row[:text_start], self._separator.join(row[text_start:text_end]), *row[text_end:end]]

    def _count_known_values(self, cells: Row) -> int:
        pairs = zip(cells, self._trailing_profiles, strict=False)
        return sum(cell.strip() in profile.value_counts for cell, profile in pairs)

    def get_notes(self) -> list[str]:
        notes = []
        if self._rejoined_count:
            notes.append(f"Rejoined {format_count(self._rejoined_count, 'text')} that had spilled into extra cells.")
        if self._overflow_count:
            notes.append(f"Cells beyond the last column are not read, in {format_count(self._overflow_count, 'row')}.")
        return notes


def join_text_cells(row: Row, columns: Sequence[int]) -> str:
    """Return the cells of `columns` joined by line feeds, with line endings and Unicode (NFC) normalized."""
    if len(columns) == 1:
        text = row[columns[0]].strip()
    else:
        text = "\n".join(filter(None, (row[column].strip() for column in columns)))
    if len(text) > limits.MAX_TEXT_CHARS:
        raise build_text_length_error(f"The text that starts {text[:30]!r}")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)
