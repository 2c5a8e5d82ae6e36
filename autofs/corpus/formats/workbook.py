"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import IO, Any

from autofs.corpus import limits
from autofs.corpus.formats.listing import find_training_name
from autofs.corpus.inference.header import build_table_from_grid
from autofs.corpus.io.source import ARCHIVE_ERRORS, BLOCK_BYTES, ZIP_SIGNATURE, Source, build_corruption_error
from autofs.corpus.messages import build_file_size_error, format_list, format_option, quote_value
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row, Table, TypedCell, format_cell
from autofs.errors import InputError, build_unknown_name_error

_OPEN_DOCUMENT_MEMBER = b"mimetype"
# A self-closing element is a formatted cell without a value, which the reader does not load.
_FILLED_CELL = re.compile(rb""" r=["']([A-Z]{1,9})(\d{1,12})["'][^<>]{0,150}+(?<!/)>""")
_BLOCK_OVERLAP_BYTES = 200
_MAX_SPARSE_SHEET_CELLS = 2_000_000
_MIN_FILLED_FRACTION = 0.005
_MAX_EXACT_INTEGER = 2**53
_EMPTY_TYPED_CELL = TypedCell("", None)


def read_table(source: Source, options: ReadOptions, prefer_text: Sequence[str]) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    data = source.read()
    has_merged_ranges = _OPEN_DOCUMENT_MEMBER not in data[:200]
    try:
        if data.startswith(ZIP_SIGNATURE):
            _check_size(data, source.name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        metadata = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in metadata]
        if options.sheet is not None:
            candidates = [_find_sheet_name(options.sheet, names)]
        else:
            candidates = [sheet.name for sheet in metadata if sheet.visible == SheetVisibleEnum.Visible] or names
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=has_merged_ranges) for name in candidates}
    except (CalamineError, *ARCHIVE_ERRORS) as error:
        raise build_corruption_error(source.name, error) from None
    sheet_name = _select_data_sheet(sheets, source.name)
    other_names = [name for name in names if name != sheet_name]
    alternatives = f"; --sheet could also choose {format_list(other_names)}" if other_names else ""
    notes = [f"Read the sheet {quote_value(sheet_name)}{alternatives}."]
    header_hints = replace(options, text=(*options.text, *prefer_text))
    rows = _read_rows(sheets[sheet_name], has_merged_ranges, typed=source.streaming)
    return build_table_from_grid(source.name, rows, header_hints, notes)


def _read_rows(sheet: Any, has_merged_ranges: bool, *, typed: bool) -> list[Row]:
    # Positions count from column A, as in the spreadsheet.
    values = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    rows = [[_format_cell(value, typed) for value in row] for row in values]
    # A label that is merged over several rows applies to each of them.
    for (top, left), (bottom, right) in sheet.merged_cell_ranges if has_merged_ranges else ():
        for row in rows[top + 1 : bottom + 1]:
            if left == right < len(row) and any(row):
                row[left] = rows[top][left]
    return rows


def _format_cell(value: Any, typed: bool) -> str:
    if value is None:
        return _EMPTY_TYPED_CELL if typed else ""
    # Workbooks store every number as a float.
    if isinstance(value, float) and value.is_integer() and abs(value) <= _MAX_EXACT_INTEGER:
        value = int(value)
    text = str(value).upper() if isinstance(value, bool) else format_cell(value)
    return TypedCell(text, value) if typed else text


def _find_sheet_name(requested: str, names: list[str]) -> str:
    names_by_key = {str(position): name for position, name in enumerate(names, 1)}
    names_by_key |= {name.casefold(): name for name in names}
    if requested.casefold() not in names_by_key:
        raise build_unknown_name_error("sheet", requested, names)
    return names_by_key[requested.casefold()]


def _select_data_sheet(sheets: dict[str, Any], file_name: str) -> str:
    """Return the name of the only sheet with a table, ignoring short notes and summaries."""
    if not sheets:
        raise InputError(f"{file_name} has no worksheet. Check that it was saved completely.")
    tables = {name: sheet for name, sheet in sheets.items() if sheet.width > 1 and sheet.height > 1} or sheets
    max_height = max(sheet.height for sheet in tables.values())
    candidates = [name for name, sheet in tables.items() if sheet.height >= min(max_height / 4, 30)]
    if len(candidates) > 1 and max_height:
        raise InputError(
            f"{file_name} has tables on the sheets {format_list(candidates)}. "
            f"Choose with {format_option('--sheet', find_training_name(candidates))}."
        )
    return candidates[0]


def _check_size(data: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.MAX_FILE_BYTES:
            raise build_file_size_error(name)
        for member_name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member_name):
                with archive.open(member_name) as sheet_xml:
                    _check_used_range(sheet_xml, name)


def _check_used_range(sheet_xml: IO[bytes], name: str) -> None:
    """Raise InputError for a huge used range. It is loaded as a dense array, so one distant cell exhausts memory."""
    last_column = b""
    row_count = 0
    filled_count = 0
    overlap = b""
    for block in iter(partial(sheet_xml.read, BLOCK_BYTES), b""):
        references = _FILLED_CELL.findall(overlap + block)
        last_column = max({last_column, *(column for column, _ in references)}, key=_parse_column_number)
        row_count = max([row_count, *(int(row) for _, row in references)])
        filled_count += len(references)
        overlap = block[-_BLOCK_OVERLAP_BYTES:]
    cell_count = row_count * _parse_column_number(last_column)
    if cell_count > limits.MAX_SHEET_CELLS:
        problem = f"exceeds the limit of {limits.MAX_SHEET_CELLS:,} cells"
    elif cell_count > _MAX_SPARSE_SHEET_CELLS and filled_count < _MIN_FILLED_FRACTION * cell_count:
        problem = f"is {cell_count:,} cells with only {filled_count:,} values"
    else:
        return
    raise InputError(
        f"A sheet of {name} has values as far as row {row_count:,} and column {last_column.decode()}, which {problem}. "
        "Delete the rows and columns beyond the table."
    )


def _parse_column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**exponent for exponent, letter in enumerate(reversed(letters)))
