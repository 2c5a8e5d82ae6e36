"""Formats users' values for messages, and builds the errors for exceeded `limits`."""

import shlex
from collections.abc import Iterable

from autofs.corpus import limits
from autofs.errors import InputError

MAX_VALUE_LENGTH = 40


def quote_value(value: str) -> str:
    """Return `value` quoted and truncated, with control characters escaped."""
    return repr(value if len(value) <= MAX_VALUE_LENGTH else value[: MAX_VALUE_LENGTH - 3] + "...")


def format_list(values: Iterable[str], max_count: int = 10) -> str:
    """Return the first `max_count` values, quoted, and the count of the remainder."""
    values = list(values)
    remainder = f" and {len(values) - max_count:,} more" if len(values) > max_count else ""
    return ", ".join(map(quote_value, values[:max_count])) + remainder


def format_option(option: str, value: str) -> str:
    """Return `option` with its untruncated `value`, quoted so that it can be pasted into a shell."""
    quoted = shlex.quote(value)
    # Quotes also separate the value from the punctuation of the message.
    return f"{option} '{value}'" if quoted == value else f"{option} {quoted}"


def build_file_size_error(name: str) -> InputError:
    return InputError(
        f"{name} holds more than the limit of {limits.MAX_FILE_BYTES / 2**20:,.0f} MiB, unpacked. "
        "Use a sample of its rows."
    )


def build_text_length_error(location: str) -> InputError:
    return InputError(
        f"{location} is longer than the limit of {limits.MAX_TEXT_CHARS:,} characters for a text. "
        "Shorten it, or check that its quotes close."
    )


def build_count_limit_error(name: str, limit: int, unit: str) -> InputError:
    return InputError(f"{name} has more than the limit of {limit:,} {unit}. Keep only those that you need.")
