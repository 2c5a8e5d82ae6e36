import io
import sys

from autofs.cli import _set_up_streams
from autofs.utils.formatting import escape_control_characters, format_count, format_interval


def test_format_count_pluralizes():
    assert [format_count(1, "trial"), format_count(1200, "class")] == ["1 trial", "1,200 classes"]


def test_format_interval_separates_negative_bounds():
    assert [format_interval((0.5, 0.75)), format_interval((-0.9, -0.733))] == ["0.500-0.750", "-0.900 to -0.733"]


def test_escape_control_characters_keeps_printable_text():
    assert escape_control_characters("中\x1b[2J\u202e") == r"中\x1b[2J\u202e"


def test_pipes_carry_utf8_in_any_locale(monkeypatch):
    for name, data in (("stdin", "中é".encode()), ("stdout", b""), ("stderr", b"")):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(data), "cp1252"))
    _set_up_streams()
    text = sys.stdin.read()
    print(text, flush=True)
    assert (text, sys.stdout.buffer.getvalue()) == ("中é", "中é\n".encode())
