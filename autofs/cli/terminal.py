"""Terminal output: results on stdout, diagnostics on stderr. User text is never interpreted as markup or escapes."""

import errno
import io
import json
import os
import sys
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table

from autofs.utils.formatting import escape_control_characters

_NON_TERMINAL_WIDTH = 200
_SUMMARY_WIDTH = 80
_MIN_TEXT_COLUMN_WIDTH = 12


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich's default exits and discards stdout, even when the closed pipe is stderr."""
        discard_output(self.file)
        if not self.stderr:
            raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE))


def discard_output(stream: IO[str]) -> None:
    """Redirect a failed stream to the null device, so that later writes and the flush at exit succeed."""
    with Path(os.devnull).open("wb") as null_device:
        os.dup2(null_device.fileno(), stream.fileno())


@contextmanager
def suppress_stderr_errors() -> Iterator[None]:
    """An unwritable stderr must not end a command."""
    try:
        yield
    except OSError:
        discard_output(sys.stderr)


def _create_console(stderr: bool) -> Console:
    console = _Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = _NON_TERMINAL_WIDTH
    return console


stdout_console = _create_console(stderr=False)
stderr_console = _create_console(stderr=True)


def print_line(text: str = "", style: str | None = None) -> None:
    stdout_console.print(escape_control_characters(text), style=style, soft_wrap=True)


def print_paragraph(text: str, style: str | None = None) -> None:
    """Print prose. A terminal would break a long line inside a word or number, so there it is wrapped at spaces."""
    stdout_console.print(_wrap_for_terminal(text, stdout_console), style=style, soft_wrap=True)


def _wrap_for_terminal(text: str, console: Console) -> str:
    text = escape_control_characters(text)
    if not console.is_terminal:
        return text
    return textwrap.fill(text, console.width, break_long_words=False, break_on_hyphens=False)


@suppress_stderr_errors()
def print_note(text: str) -> None:
    stderr_console.print(_wrap_for_terminal(text, stderr_console), soft_wrap=True)


@suppress_stderr_errors()
def print_warning(text: str) -> None:
    stderr_console.print(f"Warning: {escape_control_characters(text)}", style="yellow", soft_wrap=True)


@suppress_stderr_errors()
def print_error(text: str) -> None:
    print("Error:", escape_lines(text), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False), flush=True)


def print_table(table: Table) -> None:
    """Print `table` without splitting a number. To fit, it loses its padding, and then its text columns wrap."""
    if measure_width(table) > stdout_console.width:
        table.padding = 0
    min_width = sum(map(_get_min_width, table.columns)) + len(table.columns) - 1
    if min_width > stdout_console.width:
        table.width = min_width
    stdout_console.print(table, crop=False)


def _get_min_width(column: Column) -> int:
    width = max(cell_len(str(cell)) for cell in (column.header, *column.cells))
    return width if column.no_wrap else min(width, _MIN_TEXT_COLUMN_WIDTH)


def print_wrapped(content: str | Table, max_width: int) -> None:
    """Print `content`, which must be escaped, in at most `max_width` columns."""
    stdout_console.print(content, width=min(stdout_console.width, max_width))


def get_summary_width() -> int:
    """Return the terminal's width, or _SUMMARY_WIDTH if stdout is a file or a pipe."""
    return stdout_console.width if stdout_console.is_terminal else _SUMMARY_WIDTH


def measure_width(table: Table) -> int:
    """Return the width at which no cell of `table` wraps."""
    return stdout_console.measure(table, options=stdout_console.options.update_width(sys.maxsize)).maximum


def build_table(*headers: str, left_aligned: tuple[str, ...] = ()) -> Table:
    """Return an empty table whose columns are right-aligned and never wrap, except those in `left_aligned`."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1), collapse_padding=True)
    for header in headers:
        is_left_aligned = header in left_aligned
        table.add_column(
            escape_control_characters(header),
            justify="left" if is_left_aligned else "right",
            overflow="fold",
            no_wrap=not is_left_aligned,
        )
    return table


def add_row(table: Table, *cells: str, style: str | None = None) -> None:
    """Append a row to `table`, escaping the control characters in `cells`."""
    table.add_row(*map(escape_control_characters, cells), style=style)


def escape_lines(text: str) -> str:
    """Escape every control character in `text` except the newline."""
    return "\n".join(map(escape_control_characters, text.split("\n")))


class EscapingStdout(io.StringIO):
    """A text stream that forwards to stdout through `escape_lines`."""

    def write(self, text: str) -> int:
        return sys.stdout.write(escape_lines(text))
