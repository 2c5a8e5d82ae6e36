"""The kinds of term. A tokenisation is a set of kinds, and so a subset of the columns."""

from enum import IntFlag, auto
from functools import reduce
from operator import or_

from autofs.errors import build_unknown_name_error


class TermKind(IntFlag):
    """A term has every kind that it needs: `credit~ card~` is STEMS | PAIRS.

    Words that have no stem, such as numbers and Chinese characters, need none and are always allowed.
    """

    WORDS = auto()
    STEMS = auto()
    SIGNS = auto()
    SHAPES = auto()
    CHARACTERS = auto()
    PAIRS = auto()
    TRIPLES = auto()
    ANCHORS = auto()


NO_KIND = TermKind(0)


def get_kind_names(kinds: TermKind) -> list[str]:
    return [str(kind.name).lower() for kind in kinds]


def parse_kinds(text: str) -> TermKind:
    """Return the kinds in `text`: names joined by `+`, or `all`."""
    kind_by_name = {"all": ~NO_KIND, **dict(zip(get_kind_names(~NO_KIND), TermKind, strict=True))}
    names = [name.strip() for name in text.split("+")]
    for name in names:
        if name not in kind_by_name:
            raise build_unknown_name_error("kind of term", name, kind_by_name)
    return reduce(or_, (kind_by_name[name] for name in names))
