import io

import pytest
from rich.console import Console

from autofs.cli import terminal


@pytest.fixture
def output(monkeypatch):
    """What is printed to a terminal of 80 columns."""
    file = io.StringIO()
    console = Console(file=file, width=80, height=24, force_terminal=True, color_system=None, highlight=False)
    monkeypatch.setattr(terminal, "stdout_console", console)
    return file


@pytest.mark.parametrize(("column_count", "fits"), [(3, True), (8, True), (12, False)])
def test_print_table_splits_no_number(output, column_count, fits):
    numbers = [f"(0.{index:03})" for index in range(column_count)]
    table = terminal.build_table("Name", *map(str, range(column_count)), left_aligned=("Name",))
    terminal.add_row(table, "a-label-that-is-far-longer-than-its-column-can-be", *numbers)
    terminal.print_table(table)
    assert set(numbers) <= set(output.getvalue().split())
    assert (max(map(len, output.getvalue().splitlines())) <= 80) == fits


def test_print_paragraph_wraps_at_spaces(output):
    words = ["0.875", "--min-confidence"] * 20
    terminal.print_paragraph(" ".join(words))
    assert output.getvalue().split() == words
    assert max(map(len, output.getvalue().splitlines())) <= 80
