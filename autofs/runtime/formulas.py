"""The formulas of term values. Standard library only: each takes numbers or NumPy arrays alike."""

from collections.abc import Callable
from typing import Any

POSITION_DECAY = 16
# Three standard deviations. Clipping keeps an outlying length from deciding the class.
LENGTH_LIMIT = 1.5


def compute_position_weight(position: Any) -> Any:
    """Return 1 / (1 + position / POSITION_DECAY), where `position` counts tokens from 1."""
    return 1 / (1 + position / POSITION_DECAY)


def transform_frequency(
    name: str, count: Any, relative_length: Any, log: Callable[[Any], Any], k1: float, b: float
) -> Any:
    """Return the term-frequency transform `name` of a positive `count`. `k1` and `b` are those of BM25."""
    if name == "binary":
        return count * 0 + 1
    if name == "log":
        return log(1 + count)
    if name == "sublinear":
        return 1 + log(count)
    if name == "bm25":
        return count * (k1 + 1) / (count + k1 * (1 - b + b * relative_length))
    return count


def compute_length_measures(tokens: Any, characters: Any, log: Callable[[Any], Any]) -> tuple[Any, Any]:
    """Return ln(1 + tokens) and ln(1 + characters) - ln(1 + tokens), which are nearly uncorrelated."""
    return log(1 + tokens), log(1 + characters) - log(1 + tokens)
