"""Detects a text column that contains the label."""

import re
from collections.abc import Sequence

from autofs.corpus.corpus import make_equality_key

_MIN_OWN_LABEL_FRACTION = 0.5
_MAX_OTHER_LABEL_RATIO = 0.25
_MIN_ROW_COUNT = 5


def find_leaked_label(cells: Sequence[str], labels: Sequence[tuple[str, ...]]) -> str | None:
    """Return an example class name if most `cells` contain their own row's label and few contain another's."""
    rows = [(_tokenize(cell), names) for cell, names in zip(cells, labels, strict=True) if names and cell.strip()]
    tokens_by_class = {name: _tokenize(name) for names in set(labels) for name in names}
    tokens_by_class = {name: tokens for name, tokens in tokens_by_class.items() if tokens.strip()}
    own_matches = []
    other_match_count = 0
    for cell, names in rows:
        own_tokens = [tokens_by_class[name] for name in names if name in tokens_by_class]
        own_matches += [name for name in names if name in tokens_by_class and tokens_by_class[name] in cell][:1]
        # A class name that is part of the row's own, as "card" in "card arrival", is no other label.
        other_match_count += any(
            tokens in cell and not any(tokens in own for own in own_tokens) for tokens in tokens_by_class.values()
        )
    if len(own_matches) < max(_MIN_ROW_COUNT, _MIN_OWN_LABEL_FRACTION * len(rows)):
        return None
    return own_matches[0] if other_match_count <= _MAX_OTHER_LABEL_RATIO * len(own_matches) else None


def _tokenize(text: str) -> str:
    """Return the words of `text` with a space on each side, so that a substring test matches whole words."""
    words = re.findall(r"[^\W_]+", make_equality_key(text))
    return f" {' '.join(words)} "
