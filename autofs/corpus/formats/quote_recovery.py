"""Parses delimited text by its dialect, and recovers from unescaped quotes in a malformed file."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from functools import cached_property

from autofs.corpus.formats.dialect import ParsedSample
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.messages import build_text_length_error
from autofs.corpus.table import Row
from autofs.errors import InputError
from autofs.utils.formatting import format_count

_MAX_REPARSED_LINES = 1_000_000  # Bounds the quadratic cost of many unclosed quotes.
_MAX_REPARSES_PER_LINE = 10
_MIN_MATCHING_ROW_FRACTION = 0.75


class RecoveringParser:
    """Parses a line by itself where a stray quote would merge it with later rows. Valid CSV is never changed."""

    def __init__(self, text: DecodedText, sample: ParsedSample, notes: list[str]) -> None:
        self._text = text
        self._sample = sample
        self._dialect = sample.dialect
        self._width = sample.width
        self._notes = notes
        regular_rows = [row for row in sample.rows if len(row) == self._width > 1]
        self._column_values = [set(map(_generalize_cell, column)) for column in zip(*regular_rows, strict=True)]
        multiline_count = sum(any("\n" in cell for cell in row) for row in regular_rows)
        self._has_multiline_texts = multiline_count > 2 * sample.error_count + 1

    def parse_rows(self) -> Iterator[Row]:
        # `predict` copies cells to its output, so a line break inside one must stay as written.
        lines = self._text.iter_lines(keep_line_endings=self._text.source.streaming)
        if self._dialect.quote is None:
            yield from self._dialect.parse_lines(lines)
            return
        pending_lines: deque[str] = deque()
        record_lines: list[str] = []

        def generate_lines() -> Iterator[str]:
            while pending_lines:
                record_lines.append(pending_lines.popleft())
                yield record_lines[-1]
            for line in lines:
                record_lines.append(line)
                yield line

        line_number = reparsed_count = 0
        recovered_line_numbers: list[int] = []
        while True:
            try:
                for row in self._dialect.parse_lines(generate_lines()):
                    if len(record_lines) > 1 and self._are_separate_rows(record_lines) and not self._is_valid_csv:
                        break
                    line_number += len(record_lines)
                    record_lines.clear()
                    yield row
                else:
                    break
            except csv.Error as error:
                if "field limit" in str(error):
                    raise build_text_length_error(
                        f"The cell at line {line_number + 1:,} of {self._text.name}"
                    ) from None
            line_number += 1
            reparsed_count += len(record_lines)
            cells = self._recover_row(record_lines[0])
            is_ambiguous = cells is None and self._has_multiline_texts
            if is_ambiguous or reparsed_count > _MAX_REPARSES_PER_LINE * line_number + _MAX_REPARSED_LINES:
                raise InputError(
                    f"The quotes from line {line_number:,} of {self._text.name} on do not pair up, so it is unclear "
                    "where that text ends. Double each quote inside a text, or check that the file is whole."
                )
            recovered_line_numbers.append(line_number)
            yield cells or self._dialect.split_line(record_lines[0])
            pending_lines.extendleft(reversed(record_lines[1:]))
            record_lines.clear()
        if recovered_line_numbers:
            self._notes.append(
                f"Kept stray quotes as text in {format_count(len(recovered_line_numbers), 'line')}, "
                f"first in line {recovered_line_numbers[0]:,}."
            )

    @cached_property
    def _is_valid_csv(self) -> bool:
        """Whether the quoting of the whole file follows RFC 4180. For a pipe, only the sample can be checked."""
        if self._dialect.separator == "\t":  # The TSV specification has no quoting.
            return False
        if not self._text.source.rereadable:
            return not self._sample.error_count
        try:
            deque(self._dialect.parse_lines(self._text.iter_lines()), maxlen=0)
        except csv.Error:
            return False
        return True

    def _are_separate_rows(self, lines: list[str]) -> bool:
        """Return whether the `lines` of one quoted cell each resemble a row, enclosed by two stray quotes."""
        if lines[0].count(self._dialect.separator) != self._width - 1 or any('""' in line for line in lines):
            return False
        rows = [row for row in map(self._dialect.split_line, lines) if row]
        if any(len(row) < self._width for row in rows):
            return False
        return any(
            sum(_generalize_cell(row[column]) in values for row in rows) > _MIN_MATCHING_ROW_FRACTION * len(rows)
            for column, values in enumerate(self._column_values)
        )

    def _recover_row(self, line: str) -> Row | None:
        """Return the cells of a line whose quoted text has unescaped quotes, or None if a quote is unclosed."""
        quote = self._dialect.quote
        # Inner quotes are usually paired; otherwise, a text ends at the first quote before a separator.
        row = self._match_cells(line, f"(?:[^{quote}]|{quote}[^{quote}]*{quote})")
        return row if row and len(row) == self._width else self._match_cells(line, ".")

    def _match_cells(self, line: str, content_pattern: str) -> Row | None:
        separator = re.escape(self._dialect.separator)
        quote = self._dialect.quote
        cell = re.compile(f"{quote}({content_pattern}*?){quote} *(?={separator}|$)|(?!{quote})[^{separator}]*")
        line = line.rstrip("\r\n")
        row = []
        offset = 0
        while offset <= len(line):
            match = cell.match(line, offset)
            if not match:
                return None
            row.append(match[0] if match[1] is None else re.sub(rf"[\\{quote}]({quote})", r"\1", match[1]))
            offset = match.end() + 1
        return row


def _generalize_cell(cell: str) -> str:
    """Return the key by which `cell` is compared with its column. All integers have the same key."""
    cell = cell.strip()
    return "0" if cell.isdigit() else cell[:100]
