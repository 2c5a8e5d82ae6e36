"""Detects the separator and quoting of a delimited file: those that give the most uniform rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from autofs.corpus import limits
from autofs.corpus.inference.column_profile import NUMBER
from autofs.corpus.table import Row, is_blank

_COMMON_SEPARATORS = ("\t", ",", ";", "|")
_RARE_SEPARATORS = ("|||", ":::", "::", "\x01", "\x1f", "@", "~", "^")
_SEPARATOR_BY_SUFFIX = {".csv": ",", ".tsv": "\t", ".psv": "|"}
_LABEL_PREFIX = re.compile(r"([-+]?\d{1,3}|[A-Z]+:[a-z]+) +[^\s,;|]")
_SAMPLE_ROW_COUNT = 1000
_EARLY_EXIT_SCORE = 0.99
_MIN_RARE_DIALECT_UNIFORM_FRACTION = 0.98
_MIN_SINGLE_QUOTE_SCORE = 0.95
_MIN_QUOTED_FRACTION = 0.9


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    """None where quotes are ordinary characters."""
    escape: str | None = None
    padded: bool = False
    """Whether a space follows each separator."""

    def parse_lines(self, lines: Iterable[str]) -> Iterator[Row]:
        """Parse strictly. A malformed row raises csv.Error, after which iteration can continue."""
        if self.quote is None:
            return map(self.split_line, lines)
        # The limit is global, and other code may have raised it further.
        csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_TEXT_CHARS + 1))
        quoting: dict[str, Any] = {"quotechar": self.quote, "escapechar": self.escape}
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=self.padded, strict=True, **quoting)

    def split_line(self, line: str) -> Row:
        """Split `line` at the separator, treating quotes as ordinary characters."""
        line = line.rstrip("\r\n")
        if self.separator == " ":
            return line.split(maxsplit=1)
        return line.split(self.separator, limits.MAX_COLUMNS) if line else []


@dataclass(frozen=True)
class ParsedSample:
    """The first rows of a file under one dialect."""

    dialect: Dialect
    rows: list[Row]
    error_count: int

    @cached_property
    def width(self) -> int:
        width_counts = Counter(len(row) for row in self.rows if len(row) > 1)
        return width_counts.most_common(1)[0][0] if width_counts else 1

    @cached_property
    def split_fraction(self) -> float:
        """The fraction of rows that have several cells."""
        return sum(len(row) > 1 for row in self.rows) / max(len(self.rows) + self.error_count, 1)

    @cached_property
    def uniform_fraction(self) -> float:
        return sum(1 < len(row) == self.width for row in self.rows) / max(len(self.rows) + self.error_count, 1)

    @cached_property
    def score(self) -> float:
        """From 0 to 1, with a small penalty for cells that are still enclosed in quotes."""
        quoted_count = sum(any(_is_quoted(cell, self.dialect.quote) for cell in row) for row in self.rows)
        penalty = 0.1 * quoted_count / max(len(self.rows), 1)
        return (self.split_fraction + self.uniform_fraction - penalty) / 2

    @cached_property
    def is_prose(self) -> bool:
        """Whether the separator is mostly followed by a space, as commas are in sentences."""
        later_cells = [cell for row in self.rows for cell in row[1:]]
        spaced_count = sum(cell.startswith(" ") for cell in later_cells)
        return self.dialect.separator != "\t" and (self.dialect.padded or spaced_count > len(later_cells) / 2)


def _is_quoted(cell: str, quote: str | None) -> bool:
    if quote != '"':
        cell = cell.strip()
        return len(cell) > 1 and cell[0] == cell[-1] == '"'
    # Standard parsing leaves the quotes on a field that follows a padded separator.
    return cell.startswith(' "') and cell.endswith('"')


def parse_sample(dialect: Dialect, lines: Sequence[str]) -> ParsedSample:
    rows: list[Row] = []
    error_count = 0
    reader = dialect.parse_lines(lines)
    while len(rows) + error_count < _SAMPLE_ROW_COUNT:
        try:
            row = next(reader)
        except StopIteration:
            break
        except csv.Error:
            error_count += 1
            continue
        if len(row) > 1 or not is_blank(row):
            rows.append(row)
    return ParsedSample(dialect, rows, error_count)


def detect_dialect(lines: Sequence[str], suffix: str, separator: str | None) -> ParsedSample:
    """Return `lines` parsed with the best-scoring dialect. Ties go to the more standard one."""
    if separator:
        return _detect_quoting(separator, lines)
    suffix_separator = _SEPARATOR_BY_SUFFIX.get(suffix)
    content = "".join(lines)
    best = ParsedSample(Dialect(","), [], 0)
    for candidate in sorted(_COMMON_SEPARATORS, key=lambda other: (other != suffix_separator, other == ",")):
        if candidate in content:
            sample = _detect_quoting(candidate, lines)
            best = sample if sample.score > best.score else best
        if best.score > _EARLY_EXIT_SCORE and not best.is_prose:
            break
    return best


def detect_rare_dialect(lines: Sequence[str]) -> ParsedSample | None:
    """Detect a rare separator that occurs in every line, or a coded label and a space at the start of each."""
    lines = [line for line in lines[:_SAMPLE_ROW_COUNT] if line.strip()]
    if len(lines) <= 3:
        return None
    for separator in _RARE_SEPARATORS:
        if all(separator in line for line in lines):
            sample = parse_sample(Dialect(separator, None), lines)
            if sample.uniform_fraction > _MIN_RARE_DIALECT_UNIFORM_FRACTION:
                return sample
    return parse_sample(Dialect(" ", None), lines) if all(map(_LABEL_PREFIX.match, lines)) else None


def _detect_quoting(separator: str, lines: Sequence[str]) -> ParsedSample:
    if len(separator) > 1 or separator in " \"'\\\n\r":
        return parse_sample(Dialect(separator, None), lines)
    standard = Dialect(separator)
    best = parse_sample(standard, lines)
    is_single_quoted = _are_strings_single_quoted(best.rows)
    is_rectangular = not best.error_count and len(set(map(len, best.rows))) == 1
    is_padded = any(_is_quoted(cell, '"') for row in best.rows for cell in row)
    if is_rectangular and not is_single_quoted and not (is_padded and best.is_prose):
        return best
    content = "".join(lines)
    marker_by_dialect = {
        replace(standard, padded=True): f'{separator} "',
        replace(standard, escape="\\"): "\\",
        replace(standard, quote=None): '"',
        replace(standard, quote="'"): "'",
        replace(standard, quote="'", escape="\\"): "\\'",
    }
    for dialect, marker in marker_by_dialect.items():
        if marker not in content:
            continue
        sample = parse_sample(dialect, lines)
        # An apostrophe is a quote character only if that makes the file uniform.
        if dialect.quote == "'" and sample.score < _MIN_SINGLE_QUOTE_SCORE:
            continue
        wins_tie = dialect.quote == "'" and is_single_quoted
        if sample.score > best.score or (sample.score == best.score and wins_tie):
            best = sample
    return best


def _are_strings_single_quoted(rows: Sequence[Row]) -> bool:
    """Return whether nearly all non-numeric cells are enclosed in apostrophes."""
    strings = [cell for row in rows for cell in row if cell and not NUMBER.fullmatch(cell)]
    return sum(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in strings) > _MIN_QUOTED_FRACTION * len(strings)
