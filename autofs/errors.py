"""The exception for invalid input."""

from collections.abc import Iterable
from difflib import get_close_matches

_MIN_SIMILARITY = 0.5


class InputError(ValueError):
    """Invalid data or options. The message names the cause and the remedy; the command line exits 2 with it.

    It is a subclass of `ValueError`.

    Examples
    --------
    >>> try:
    ...     autofs.optimize(texts, labels, max_features=0)
    ... except autofs.InputError as error:
    ...     print(error)
    max_features must be at least 1, not 0.
    """


def build_unknown_name_error(kind: str, name: str, valid_names: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not in `valid_names`, with the closest match as a suggestion."""
    valid_names = list(valid_names)
    matches = get_close_matches(name, valid_names, n=1, cutoff=_MIN_SIMILARITY)
    suggestion = f"Did you mean {matches[0]!r}? " if matches else ""
    return InputError(f"There is no {kind} {name!r}. {suggestion}Choose from: {', '.join(valid_names)}.")
