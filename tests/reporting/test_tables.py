import csv
import datetime
import io

import openpyxl
import pytest

from autofs.corpus.table import TypedCell
from autofs.errors import InputError
from autofs.reporting.tables import write_csv, write_xlsx


def test_write_csv_escapes_only_formulas_and_escapes():
    unsafe = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\x1b[2J"]
    safe = ["-1", "+0.5", "-", "a=b", "one\rtwo", 'a,"b"\nc', ""]
    file = io.StringIO(newline="")
    assert write_csv(file, [unsafe, safe]) == len(unsafe)
    file.seek(0)
    assert list(csv.reader(file)) == [[*(f"'{cell}" for cell in unsafe[:-1]), "\\x1b[2J"], safe]


def test_write_xlsx_keeps_strings_and_writes_no_formula():
    strings = ["01", "1.0", "=1+1", "{=A1}", "<r>a & <b></r>", "12345678901234567890", "7"]
    file = io.BytesIO()
    write_xlsx(file, [["=name"], ["42", *strings, 0.5]], input_column_count=len(strings))
    sheet = openpyxl.load_workbook(file).active
    assert [cell.value for cell in sheet[2]] == [42, *strings, 0.5]
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}


def test_write_xlsx_refuses_long_text():
    with pytest.raises(InputError, match="Write CSV instead"):
        write_xlsx(io.BytesIO(), [["text"], ["a" * 40_000]], input_column_count=1)


def test_write_xlsx_keeps_typed_values():
    native = ["42", 7, 1.5, True, None, datetime.datetime(2024, 2, 1, 9, 30), datetime.time(9, 30)]
    as_text = {2**60: str(2**60), ("a", 1): '["a", 1]', datetime.date(1815, 6, 18): "1815-06-18"}
    cells = [TypedCell(str(value), value) for value in [*native, *as_text]]
    file = io.BytesIO()
    write_xlsx(file, [["name"], cells], input_column_count=len(cells))
    actual = [cell.value for cell in openpyxl.load_workbook(file).active[2]]
    assert repr(actual) == repr([*native, *as_text.values()])
