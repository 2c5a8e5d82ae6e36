"""The grid of subset sizes at which selection paths are validated."""

from itertools import pairwise

# Consecutive sizes differ by at most 25%, so every K up to 1,000 has a size between 0.8 K and K.
_TWO_DIGIT_SIZES = (10, 12, 14, 17, 20, 24, 28, 34, 40, 50, 60, 70, 85)
_THREE_DIGIT_SIZES = tuple(10 * size for size in _TWO_DIGIT_SIZES)

ANCHOR_SIZES = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 20_000, 100_000)
"""The coarse grid that a trial validates first."""
SIZE_GRID = tuple(sorted({*range(1, 9), *_TWO_DIGIT_SIZES, *_THREE_DIGIT_SIZES, *ANCHOR_SIZES}))


def get_sizes_up_to(max_size: int) -> list[int]:
    """Return the grid sizes below `max_size`, followed by `max_size`."""
    return [*(size for size in SIZE_GRID if size < max_size), max_size]


def get_neighboring_sizes(anchors: list[int], selected_anchors: set[int], sizes: list[int]) -> list[int]:
    """Return the `sizes` that lie strictly between one of `selected_anchors` and an adjacent anchor."""
    intervals = [(low, high) for low, high in pairwise([0, *anchors]) if selected_anchors & {low, high}]
    return [size for size in sizes if any(low < size < high for low, high in intervals)]
