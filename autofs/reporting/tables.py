"""Streams rows to CSV or xlsx. No cell can act as a formula or a terminal escape sequence."""

import csv
import datetime
import json
import math
import re
import tempfile
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import IO, Any

from autofs.corpus.formats.json_values import encode_json
from autofs.corpus.table import TypedCell, get_cell_value
from autofs.errors import InputError

_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]\s*\S")
_NUMBER = re.compile(r"\s*[+-]?(\d[\d,.]*|\.\d+)([eE][+-]?\d+)?%?\s*")
# Numbers that Excel's General format displays exactly as they are written.
_PLAIN_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,10}|-?(0|[1-9][0-9]{0,7})\.[0-9]{0,6}[1-9]")
_MAX_EXACT_INTEGER = 10**15 - 1  # Excel keeps 15 significant digits.
_MIN_EXCEL_DATE = (1900, 3, 1)  # Excel treats 1900 as a leap year, and has no earlier dates.
_DATE_FORMATS = {
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.date: "yyyy-mm-dd",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def write_csv(file: IO[str], rows: Iterable[Sequence[Any]], separator: str = ",") -> int:
    """Write `rows` with formulas prefixed by an apostrophe and ESC escaped; return the count of changed cells."""
    changed_count = 0

    def escape_cell(cell: Any) -> Any:
        nonlocal changed_count
        if not isinstance(cell, str):
            return cell
        escaped = cell.replace("\x1b", "\\x1b")
        if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
            escaped = f"'{escaped}"
        changed_count += escaped != cell
        return escaped

    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    # The writer quotes only its own line terminator, and an unquoted carriage return would split the row.
    quoting_writer = csv.writer(file, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = list(map(escape_cell, row))
        has_carriage_return = "\r" in "".join(map(str, cells))
        (quoting_writer if has_carriage_return else writer).writerow(cells)
    return changed_count


def write_xlsx(file: IO[bytes], rows: Iterable[Sequence[Any]], input_column_count: int) -> None:
    """Write `rows`, the first of which is the header, keeping each value's type.

    In the first `input_column_count` columns, an untyped cell (from CSV) that is a plain number becomes a number.
    """
    import xlsxwriter

    with tempfile.TemporaryDirectory() as temporary_directory:
        options = {"constant_memory": True, "tmpdir": temporary_directory, "use_zip64": True}
        with xlsxwriter.Workbook(file, options) as workbook:
            sheet = workbook.add_worksheet("Predictions")
            sheet.freeze_panes(1, 0)
            date_formats = {kind: workbook.add_format({"num_format": code}) for kind, code in _DATE_FORMATS.items()}
            for row_index, row in enumerate(rows):
                for column, cell in enumerate(row):
                    is_input = row_index > 0 and column < input_column_count
                    value = float(cell) if is_input and _is_untyped_number(cell) else get_cell_value(cell)
                    if row_index >= sheet.xls_rowmax or _write_cell(sheet, row_index, column, value, date_formats):
                        raise InputError(
                            f"Row {row_index:,} does not fit a worksheet, which holds {sheet.xls_rowmax:,} rows, "
                            f"{sheet.xls_colmax:,} columns and {sheet.xls_strmax:,} characters per cell. "
                            "Write CSV instead."
                        )


def _is_untyped_number(cell: Any) -> bool:
    return isinstance(cell, str) and not isinstance(cell, TypedCell) and bool(_PLAIN_NUMBER.fullmatch(cell))


def _write_cell(sheet: Any, row: int, column: int, value: Any, date_formats: dict[type, Any]) -> int:
    """Write `value` natively if Excel can represent it, else as text. Return XlsxWriter's error code, or 0."""
    if value is None or value == "" or (isinstance(value, float) and math.isnan(value)):
        return 0
    if isinstance(value, bool):
        return int(sheet.write_boolean(row, column, value))
    if _is_excel_number(value):
        return int(sheet.write_number(row, column, float(value)))
    if _is_excel_date(value):
        date_format = next(cell_format for kind, cell_format in date_formats.items() if isinstance(value, kind))
        return int(sheet.write_datetime(row, column, value, date_format))
    text = _format_value(value)
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would treat this string as its own rich-text markup, and write it unescaped.
        return int(sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:]))
    return int(sheet.write_string(row, column, text))


def _is_excel_number(value: Any) -> bool:
    if isinstance(value, int):
        return abs(value) <= _MAX_EXACT_INTEGER
    if isinstance(value, Decimal):
        return value.is_finite() and Decimal(f"{float(value):.15g}") == value
    return isinstance(value, float) and math.isfinite(value)


def _is_excel_date(value: Any) -> bool:
    if not isinstance(value, tuple(_DATE_FORMATS)) or getattr(value, "tzinfo", None) is not None:
        return False
    return not isinstance(value, datetime.date) or (value.year, value.month, value.day) >= _MIN_EXCEL_DATE


def _format_value(value: Any) -> str:
    if isinstance(value, list | tuple | dict):
        return encode_json(value, ensure_ascii=False)
    if isinstance(value, bytes | datetime.date | datetime.time):
        return str(json.loads(encode_json(value)))
    return str(getattr(value, "literal", value))
