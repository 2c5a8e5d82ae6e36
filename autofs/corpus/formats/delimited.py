"""Reads CSV, TSV and similar formats, and plain files of one text per line."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from autofs.corpus.corpus import make_equality_key
from autofs.corpus.formats.dialect import Dialect, ParsedSample, detect_dialect, detect_rare_dialect, parse_sample
from autofs.corpus.formats.quote_recovery import RecoveringParser
from autofs.corpus.inference.column_names import is_common_name
from autofs.corpus.inference.header import build_table_from_grid, get_expected_names
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row, Table

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_TABLE_SUFFIXES = (".csv", ".tsv", ".psv")
_CONFIDENT_DIALECT_SCORE = 0.98
_RARELY_SPLIT_FRACTION = 0.4
_MIN_SPLIT_FRACTION_WITH_HEADER = 0.5
_MIN_SPLIT_FRACTION = 0.75
_MIN_UNIFORM_FRACTION = 0.9
_MIN_PHRASE_FRACTION = 0.9


def read(text: DecodedText, options: ReadOptions, prefer_text: Sequence[str]) -> Table:
    lines = text.get_head_lines()
    separator = _NAMED_SEPARATORS.get(options.separator or "", options.separator)
    sample = detect_dialect(lines, text.source.suffix, separator)
    # The column names of a model or training file identify a header, as do those that the user gives.
    header_options = replace(options, text=(*options.text, *prefer_text))
    if not separator:
        if text.source.streaming:
            if not _has_columns(sample, text.source.suffix, get_expected_names(header_options)):
                return _read_single_column(text, lines, header_options)
        elif sample.score < _CONFIDENT_DIALECT_SCORE or sample.is_prose:
            sample = detect_rare_dialect(lines) or sample
            if sample.split_fraction < _RARELY_SPLIT_FRACTION:
                return _read_single_column(text, lines, header_options)
    dialect = sample.dialect
    notes = [f"Read as {text.encoding} text separated by {dialect.separator!r}{_describe_quoting(dialect)}."]
    rows = RecoveringParser(text, sample, notes).parse_rows()
    return build_table_from_grid(text.name, rows, header_options, notes, dialect.separator)


def _describe_quoting(dialect: Dialect) -> str:
    if dialect.quote is None:
        return ", without quoting"
    return "" if dialect.quote == '"' else f", quoted with {dialect.quote}"


def _has_columns(sample: ParsedSample, suffix: str, column_names: set[str]) -> bool:
    """Return whether an unlabelled file is a table, rather than sentences that contain the separator."""
    first_rows = sample.rows[:10]
    header_candidates = [
        row
        for row in first_rows
        if any(make_equality_key(cell) in column_names or is_common_name(cell) for cell in row)
    ]
    has_header = any(len(row) > 1 and (not sample.is_prose or row is first_rows[0]) for row in header_candidates)
    if sample.split_fraction > _MIN_SPLIT_FRACTION_WITH_HEADER and has_header:
        return len(first_rows) > 1 or not sample.is_prose
    has_single_name = bool(header_candidates) and header_candidates[0] is first_rows[0] and len(first_rows[0]) == 1
    if sample.is_prose or (has_single_name and sample.uniform_fraction < _MIN_UNIFORM_FRACTION):
        return False
    if suffix in _TABLE_SUFFIXES:
        return sample.split_fraction > _MIN_SPLIT_FRACTION
    return sample.uniform_fraction > _MIN_UNIFORM_FRACTION and (len(first_rows) > 2 or sample.dialect.separator == "\t")


def _read_single_column(text: DecodedText, lines: Sequence[str], options: ReadOptions) -> Table:
    is_csv = text.source.suffix in _TABLE_SUFFIXES
    has_header = _starts_with_name(lines, is_csv, options) if options.header is None else options.header
    notes = [f"Read as {text.encoding} text, one text per line."]
    if not is_csv and not has_header:
        return Table(text.name, ["text"], ([line.removesuffix("\n")] for line in text.iter_lines()), notes)
    parser = RecoveringParser(text, parse_sample(Dialect(","), lines), notes)
    rows: Iterator[Row] = ([",".join(row)] for row in parser.parse_rows())
    if has_header:
        return Table(text.name, next(rows, ["text"]), rows, notes)
    return Table(text.name, ["text"], rows, notes, header_row=[])


def _starts_with_name(lines: Sequence[str], is_csv: bool, options: ReadOptions) -> bool:
    first_line = next(iter(lines), "").strip().strip('"')
    if make_equality_key(first_line) in {"text", *get_expected_names(options)}:
        return True
    later_lines = lines[1:100]
    phrase_count = sum(" " in line.strip() for line in later_lines)
    is_word_above_phrases = first_line.isidentifier() and phrase_count > _MIN_PHRASE_FRACTION * len(later_lines) > 0
    return is_csv and (is_common_name(first_line) or is_word_above_phrases)
