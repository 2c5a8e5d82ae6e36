"""Short identifiers for minified code."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain, product
from string import ascii_letters, ascii_uppercase


def assign_short_names(occurrences: Iterable[str], excluded_names: Collection[str] = ()) -> dict[str, str]:
    """Map each identifier in `occurrences` to a name of one or two letters, the most frequent to the shortest.

    Two-letter names are in capitals, so that none is a keyword of Python or JavaScript.
    """
    candidates = chain(ascii_letters, map("".join, product(ascii_uppercase, repeat=2)))
    short_names = (name for name in candidates if name not in excluded_names)
    return {name: next(short_names) for name, _ in Counter(occurrences).most_common()}


def assign_local_names(occurrences: Sequence[str], global_names: Mapping[str, str]) -> dict[str, str]:
    """Map the identifiers of one function. Those in `global_names` keep that short name, and no other shadows it."""
    used_globals = {name: global_names[name] for name in occurrences if name in global_names}
    local_occurrences = (name for name in occurrences if name not in global_names)
    return used_globals | assign_short_names(local_occurrences, set(used_globals.values()))
