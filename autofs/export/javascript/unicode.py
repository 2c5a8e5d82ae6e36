"""Makes a JavaScript engine's Unicode data agree with Python's.

An engine usually has a later Unicode version, so the export moves the characters that Python lacks to code points that
are unassigned in both. It also folds Cherokee to lower case, where Python folds it to upper case. `respell` applies
both substitutions to the terms and patterns that are compared with such a text.
"""

import unicodedata
from collections.abc import Iterable
from functools import cache

NEWER_CHARACTER_OFFSET = 0xD0000
LATEST_UNICODE_VERSION = 17

# These cover all that Unicode 15 to LATEST_UNICODE_VERSION added, except symbols, which are tokenized as unassigned
# code points are. Python 3.11, the oldest that autofs supports, has Unicode 14.
_RECENT_RANGES = """
    88F 897 C5C CDC CF3 ECE 1ACF-1AEB 1B4E-1B4F 1B7F 1C89-1C8A A7CB-A7CF A7D2 A7D4 A7DA-A7F1 105C0-105F3 10940-10959
    10D40-10D85 10EC2-10EFF 1123F-11241 11380-113E2 116D0-116E3 11B00-11BF9 11DB0-11DE9 11F00-11F5A 1342F 13439-143FA
    16100-16139 16D40-16D79 16EA0-16ED3 16FF2-16FF6 187F8-187FF 18CFF 18D09-18DF2 1B132 1B155 1CCD6-1CCF9 1D2C0-1D2D3
    1DF25-1DF2A 1E030-1E08F 1E4D0-1E6FF 2B739-2B73F 2CEA2-2CEAD 2EBF0-2EE5D 31350-33479
"""
# No later plane has cased characters or digits.
_CASED_PLANES_END = 0x20000
_CLASS_SPELLINGS = {"-": r"\-"} | {character: character for character in ".*+?()"}


@cache
def list_newer_code_points() -> list[int]:
    """Return the code points that an engine may have assigned and that this Python has not."""
    bounds = (item.split("-") for item in _RECENT_RANGES.split())
    code_points = (code for pair in bounds for code in range(int(pair[0], 16), int(pair[-1], 16) + 1))
    return [code for code in code_points if unicodedata.category(chr(code)) == "Cn"]


@cache
def list_folded_cased_characters() -> str:
    """Return the characters that have case and can occur in case-folded text."""
    cased = (character for character in map(chr, range(_CASED_PLANES_END)) if character.upper() != character.lower())
    return "".join(character for character in cased if character.casefold() == character)


@cache
def get_respelling_table() -> dict[int, int]:
    """Map each code point of a text that Python normalized to that which `runtime.js` gives, where they differ."""
    upper_case = filter(str.isupper, list_folded_cased_characters())
    table = {ord(character): ord(character.lower()) for character in upper_case}
    return table | {code: code + NEWER_CHARACTER_OFFSET for code in list_newer_code_points()}


def respell(text: str) -> str:
    return text if text.isascii() else text.translate(get_respelling_table())


def list_non_decimal_digits() -> list[int]:
    """Return the code points besides `\\p{Nd}` that `str.isdigit` accepts and that NFKC leaves unchanged."""
    digits = filter(str.isdigit, map(chr, range(_CASED_PLANES_END)))
    return [ord(digit) for digit in digits if not digit.isdecimal() and unicodedata.is_normalized("NFKC", digit)]


def format_code_point(code: int) -> str:
    """Return `code` as it is written in a regular expression that has the flag `u`."""
    character = chr(code)
    if character in r"^$\.*+?()[]{}|/":
        return f"\\{character}"
    if character == "<":
        return r"\x3c"
    category = unicodedata.category(character)
    is_invisible = category[0] in "MZ" or category in ("Cc", "Cf", "Cs")
    if is_invisible and character != " ":
        return f"\\u{{{code:x}}}"
    return character


def format_range(first: int, last: int) -> str:
    """Return the members of a character class for the code points from `first` to `last`."""
    return "-".join(_CLASS_SPELLINGS.get(chr(code)) or format_code_point(code) for code in dict.fromkeys((first, last)))


def format_code_points(code_points: Iterable[int]) -> str:
    """Return the members of a character class for `code_points`."""
    ranges: list[list[int]] = []
    for code in sorted(set(code_points)):
        if ranges and ranges[-1][1] == code - 1:
            ranges[-1][1] = code
        else:
            ranges.append([code, code])
    return "".join(format_range(first, last) for first, last in ranges)
