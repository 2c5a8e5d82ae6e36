"""Format users' text, counts, intervals and commands for output."""

import re
import shlex
import sys
from collections.abc import Sequence

_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SAFE_WINDOWS_ARGUMENT = re.compile(r"[\w.:/\\-]+")


def escape_control_characters(text: object) -> str:
    """Return `text` with control and bidirectional characters as escape sequences, such as `\\x1b`."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


def format_count(number: int, noun: str) -> str:
    """Return `number` with the singular `noun` or its plural, as in "1 class" and "1,200 classes"."""
    if number == 1:
        return f"{number} {noun}"
    suffix = "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}{suffix}"


def format_interval(bounds: Sequence[float]) -> str:
    lower, upper = bounds
    separator = "-" if lower >= 0 else " to "
    return f"{lower:.3f}{separator}{upper:.3f}"


def format_command(*arguments: object) -> str:
    """Return an autofs command line, with `arguments` quoted for this platform's shell."""
    quote = _quote_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(argument)) for argument in ("autofs", *arguments))


def _quote_for_windows(argument: str) -> str:
    """`subprocess.list2cmdline` quotes only for spaces, but cmd and PowerShell also interpret & and ;."""
    if _SAFE_WINDOWS_ARGUMENT.fullmatch(argument):
        return argument
    return '"' + re.sub(r'(\\*)("|\Z)', lambda match: match[1] * 2 + match[2] * 2, argument) + '"'
