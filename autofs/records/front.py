"""The Pareto front of score against model size.

`count` is the size unit, one of SIZE_UNITS. A front is sorted by ascending size, and so by ascending score.
"""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

import numpy as np

from autofs.methods.sizes import ANCHOR_SIZES

SIZE_UNITS = ("terms", "dimensions", "bytes")
COMPACT_TOLERANCE = 0.01
_ROUNDING_TOLERANCE = 1e-12
_ANCHOR_SIZE_WEIGHT = 1.6
_TYPICAL_BYTES_PER_TERM = 10


class HasSize(Protocol):
    @property
    def terms(self) -> int: ...
    @property
    def dimensions(self) -> int: ...
    @property
    def byte_count(self) -> int | None: ...


class FrontItem(HasSize, Protocol):
    """A Candidate or a Point."""

    @property
    def score(self) -> float: ...
    @property
    def trial(self) -> int: ...


_ItemT = TypeVar("_ItemT", bound=FrontItem)


def get_size(item: HasSize, count: str) -> int:
    """Return the size of `item` in the unit `count`."""
    if count == "bytes":
        assert item.byte_count is not None, "a search that counts bytes measures every result"
        return item.byte_count
    return item.terms if count == "terms" else item.dimensions


def get_feature_unit(count: str) -> str:
    """Return the unit of `--max-features` in a run whose size unit is `count`."""
    return "terms" if count == "bytes" else count


def scale_sizes(term_counts: Sequence[int], count: str) -> list[int]:
    """Return a grid of sizes in the unit `count` that spans about the same models as `term_counts`."""
    factor = _TYPICAL_BYTES_PER_TERM if count == "bytes" else 1
    return [factor * term_count for term_count in term_counts]


def compute_pareto_front(items: Iterable[_ItemT], count: str) -> list[_ItemT]:
    """Return the non-dominated items. A tie goes to the item with fewer terms, then to the earlier trial."""
    front: list[_ItemT] = []
    for item in sorted(items, key=lambda item: (get_size(item, count), -item.score, item.terms, item.trial)):
        if not front or item.score > front[-1].score:
            front.append(item)
    return front


def select_compact_point(front: Sequence[_ItemT]) -> _ItemT:
    """Return the smallest point whose score is within COMPACT_TOLERANCE of the best."""
    min_score = front[-1].score - COMPACT_TOLERANCE - _ROUNDING_TOLERANCE
    return next(item for item in front if item.score >= min_score)


def compute_envelope(
    front: Sequence[FrontItem], count: str, sizes: Sequence[int], fill_value: float = 0.0
) -> np.ndarray:
    """Return, for each of `sizes`, the best score at that size or less; or `fill_value` if no point is so small."""
    indices = np.searchsorted([get_size(item, count) for item in front], sizes, side="right")
    return np.array([fill_value, *(item.score for item in front)])[indices]


def compute_score_floor(items: Iterable[FrontItem]) -> float:
    """Return the score to assume where no model is small enough: 0, unless one of `items` is negative."""
    return min([0.0, *(2 * item.score for item in items)])


def select_representative_points(front: Sequence[_ItemT], count: str, max_points: int) -> list[_ItemT]:
    """Return the smallest, compact and best points, and more up to `max_points`.

    The others come from farthest-point sampling on log size, weighted towards ANCHOR_SIZES.
    """
    if len(front) <= max_points:
        return list(front)
    sizes = np.array([get_size(item, count) for item in front])
    feature_counts = [get_size(item, get_feature_unit(count)) for item in front]
    weights = np.where(np.isin(feature_counts, ANCHOR_SIZES), _ANCHOR_SIZE_WEIGHT, 1.0)
    selected_indices = {0, len(front) - 1, front.index(select_compact_point(front))}
    while len(selected_indices) < max_points:
        distances = np.abs(np.log(sizes[:, None] / sizes[list(selected_indices)])).min(axis=1)
        selected_indices.add(int((distances * weights).argmax()))
    return [front[index] for index in sorted(selected_indices)]
