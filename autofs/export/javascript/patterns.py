"""Translates a Python regular expression to JavaScript, for matching normalized text.

The result needs the flag `u` and no other. Constructs that the two languages interpret differently are refused.
"""

import codecs
import re
from typing import NamedTuple

from autofs.export.javascript.unicode import (
    format_code_point,
    format_code_points,
    format_range,
    get_respelling_table,
    list_folded_cased_characters,
)

WHITE_SPACE_MEMBERS = r"\t-\r\x1c-\x1f\x85\p{Z}"
# The members of Python's \d, \s and \w.
_CATEGORY_MEMBERS = {"d": r"\p{Nd}", "s": WHITE_SPACE_MEMBERS, "w": r"\p{L}\p{N}_"}
_WORD = f"[{_CATEGORY_MEMBERS['w']}]"
_ASSERTIONS = {
    "^": "^",
    r"\A": "^",
    "$": r"(?=\n?$)",
    r"\Z": "$",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
}
_CHARACTER = r"\\(?:x\w{2}|u\w{4}|U\w{8}|N\{[^}]*\}|0[0-7]{0,2}|[0-7]{3}|.)|."
_CLASS_MEMBER = re.compile(f"({_CHARACTER})(?:-({_CHARACTER}))?", re.DOTALL)
_ATOM = re.compile(rf"(?P<group>\((?:\?(?:P<\w+>|<[=!]|.))?)|(?P<class>\[\^?+\]?(?:\\.|[^\]])*\])|{_CHARACTER}", re.S)
_QUANTIFIER = re.compile(r"(?:[*+?]|\{(?!\})(?P<min>[0-9]*)(?P<max>,[0-9]*)?\})(?P<mode>[?+]?)")
_LOOKAROUNDS = ("(?=", "(?!", "(?<=", "(?<!")


class UntranslatableError(ValueError):
    """The message is a noun phrase for the construct."""


class _Fragment(NamedTuple):
    source: str
    can_be_empty: bool


def translate_pattern(pattern: re.Pattern[str], respells: bool = True) -> str:
    """Return the JavaScript source of `pattern`, without capturing groups, or raise UntranslatableError.

    With `respells`, each character of the pattern also matches its form in `unicode.respell`.
    """
    fragment = _Translator(pattern, get_respelling_table() if respells else {}).translate_alternatives()
    if fragment.can_be_empty:
        raise UntranslatableError("a match that can be empty")
    return fragment.source


class _Translator:
    """A recursive-descent parser of a pattern that `re` has already accepted."""

    def __init__(self, pattern: re.Pattern[str], respelling_table: dict[int, int]) -> None:
        self._respelling_table = respelling_table
        self._pattern = pattern.pattern
        self._ignores_case = bool(pattern.flags & re.IGNORECASE)
        self._offset = 0

    def translate_alternatives(self) -> _Fragment:
        alternatives = [self._translate_sequence()]
        while self._pattern.startswith("|", self._offset):
            self._offset += 1
            alternatives.append(self._translate_sequence())
        source = "|".join(fragment.source for fragment in alternatives)
        return _Fragment(source, any(fragment.can_be_empty for fragment in alternatives))

    def _translate_sequence(self) -> _Fragment:
        fragments = []
        while (atom := _ATOM.match(self._pattern, self._offset)) and atom[0] not in ("|", ")"):
            self._offset = atom.end()
            fragments.append(self._apply_quantifier(self._translate_atom(atom)))
        source = "".join(fragment.source for fragment in fragments)
        return _Fragment(source, all(fragment.can_be_empty for fragment in fragments))

    def _apply_quantifier(self, fragment: _Fragment) -> _Fragment:
        quantifier = _QUANTIFIER.match(self._pattern, self._offset)
        if not quantifier:
            return fragment
        if quantifier["mode"] == "+":
            raise UntranslatableError("a possessive quantifier")
        if fragment.can_be_empty:
            raise UntranslatableError("a quantifier on a group that can match the empty text")
        self._offset = quantifier.end()
        is_required = quantifier[0].startswith("+") or int(quantifier["min"] or 0) > 0
        return _Fragment(fragment.source + quantifier[0].replace("{,", "{0,"), not is_required)

    def _translate_atom(self, atom: re.Match[str]) -> _Fragment:
        source = atom[0]
        if atom["group"]:
            return self._translate_group(source)
        if source in _ASSERTIONS:
            return _Fragment(_ASSERTIONS[source], can_be_empty=True)
        if source == ".":
            return _Fragment(r"[^\n]", can_be_empty=False)
        if source == r"\d":
            return _Fragment(_CATEGORY_MEMBERS["d"], can_be_empty=False)
        if re.fullmatch(r"\\[1-9]", source):
            raise UntranslatableError("a backreference")
        if atom["class"]:
            is_negated = source.startswith("[^")
            members = source[1:-1].removeprefix("^")
            return _Fragment(self._translate_class(members, is_negated), can_be_empty=False)
        return _Fragment(self._translate_class(source, is_negated=False), can_be_empty=False)

    def _translate_group(self, opening: str) -> _Fragment:
        is_lookaround = opening in _LOOKAROUNDS
        if not (is_lookaround or opening in ("(", "(?:") or opening.startswith("(?P<")):
            raise UntranslatableError(f"a group that starts with {opening}")
        body = self.translate_alternatives()
        self._offset += len(")")
        return _Fragment(f"{opening if is_lookaround else '(?:'}{body.source})", is_lookaround or body.can_be_empty)

    def _translate_class(self, members: str, is_negated: bool) -> str:
        included = ""
        complements = []
        ranges = []
        for first, last in _CLASS_MEMBER.findall(members):
            category = first[1:]
            if category in _CATEGORY_MEMBERS:
                included += _CATEGORY_MEMBERS[category]
            elif category.lower() in _CATEGORY_MEMBERS:
                complements.append(f"[^{_CATEGORY_MEMBERS[category.lower()]}]")
            else:
                ranges.append(range(_parse_character(first), _parse_character(last or first) + 1))
        extra_code_points = self._find_equivalents(ranges)
        if (
            len(ranges) == 1
            and len(ranges[0]) == 1
            and not (included or complements or extra_code_points or is_negated)
        ):
            return format_code_point(ranges[0][0])
        included += "".join(format_range(codes[0], codes[-1]) for codes in ranges)
        included += format_code_points(extra_code_points)
        if complements:
            union = "|".join([f"[{included}]", *complements] if included else complements)
            return f"(?:(?{'!' if is_negated else '='}{union})[^])"
        return f"[^{included}]" if is_negated else f"[{included}]"

    def _find_equivalents(self, ranges: list[range]) -> set[int]:
        """Return the code points outside `ranges` that also match: by case, or as `respell` writes them."""
        code_points: set[int] = set()
        if ranges and self._ignores_case:
            members = "".join(f"\\U{codes[0]:08x}-\\U{codes[-1]:08x}" for codes in ranges)
            code_points.update(map(ord, re.findall(f"[{members}]", list_folded_cased_characters(), re.IGNORECASE)))
        table = self._respelling_table
        for codes in ranges:
            candidates = codes if len(codes) < len(table) else filter(codes.__contains__, table)
            code_points.update(code for code in candidates if code in table)
        code_points = {table.get(code, code) for code in code_points}
        return {code for code in code_points if not any(code in codes for codes in ranges)}


def _parse_character(source: str) -> int:
    if re.match(r"\\[a-zA-Z0-7]", source):
        return ord(codecs.decode(source, "unicode_escape"))
    return ord(source[-1])
