"""Wilson's interval and the bootstrap, for rows that may be correlated within groups."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from autofs.metrics.weights import normalize_row_weights

Z_95 = 1.959963984540054
RESAMPLE_COUNT = 2000
# The variance of Agresti and Coull's four pseudo-observations, two successes and two failures.
_PRIOR_VARIANCE = 1.0
_WEIGHT_BATCH_SIZE = 1_000_000
_MAX_CACHED_ROWS = 16_000  # 64 MB
# With more rows per distinct pattern, multinomial draws are faster than the cached row draws.
_MAX_ROWS_PER_PATTERN = 50


def compute_wilson_interval(successes: float, trials: float, z: float = Z_95) -> tuple[float, float]:
    """Return the score interval for a proportion (Wilson 1927), 95% by default. With no trials it is (0, 1)."""
    if not trials:
        return 0.0, 1.0
    low, failures_low = compute_wilson_lower_bound(np.array([successes, trials - successes]), np.array(trials), z)
    return float(low), float(1 - failures_low)


def compute_wilson_lower_bound(successes: np.ndarray, trials: np.ndarray, z: float) -> np.ndarray:
    """Return the lower bounds of Wilson's intervals at the normal quantile `z`, or 0 where `successes` is 0."""
    half_width = z * np.sqrt(successes * (trials - successes) / np.maximum(trials, 1) + z**2 / 4)
    return np.where(successes > 0, (successes + z**2 / 2 - half_width) / (trials + z**2), 0.0)


def compute_proportion_interval(
    successes: np.ndarray, group_ids: np.ndarray | None = None, weights: np.ndarray | None = None
) -> tuple[float, float]:
    """Return Wilson's 95% interval for the mean of the booleans `successes`, at their effective sample size."""
    design_effect = estimate_design_effect(successes, group_ids, weights)
    success_count = min(normalize_row_weights(weights, len(successes)) @ successes, len(successes))
    return compute_wilson_interval(success_count / design_effect, len(successes) / design_effect)


def estimate_design_effect(
    successes: np.ndarray, group_ids: np.ndarray | None, weights: np.ndarray | None = None
) -> float:
    """Return the factor by which correlation within groups inflates the variance of a proportion (Kish 1965).

    It lies between 1 and the weighted mean group size. The cluster-robust variance is shrunk towards the
    latter by pseudo-groups of identical rows, since a few groups cannot show that their rows are independent.
    Unequal `weights` raise both bounds.
    """
    row_count = len(successes)
    if (group_ids is None and weights is None) or not row_count:
        return 1.0
    row_weights = normalize_row_weights(weights, row_count)
    group_indices = np.arange(row_count) if group_ids is None else np.unique(group_ids, return_inverse=True)[1]
    sizes = np.bincount(group_indices, row_weights)
    group_size = compute_weighted_group_size(sizes)
    proportion = np.average(successes, weights=row_weights)
    residuals = np.bincount(group_indices, weights=row_weights * (successes - proportion))
    clustered_variance = residuals @ residuals + _PRIOR_VARIANCE * group_size**2
    independent_variance = len(successes) * proportion * (1 - proportion) + _PRIOR_VARIANCE * group_size
    # The errors may be concentrated in the rows of highest weight.
    max_effect = group_size if weights is None else sizes.max()
    min_effect = compute_weighted_group_size(row_weights)
    return float(np.clip(clustered_variance / independent_variance, min_effect, max_effect))


def compute_weighted_group_size(sizes: np.ndarray) -> float:
    """Return the mean size of a row's group: sum(sizes**2) / sum(sizes), or 1 without rows."""
    return max(float(sizes @ sizes / max(sizes.sum(), 1)), 1.0)


def compute_bootstrap_sums(table: np.ndarray, seed: int, group_ids: np.ndarray | None = None) -> np.ndarray:
    """Return the column sums of bootstrap resamples of the rows of `table`, as resamples by columns.

    Rows that share an entry of `group_ids` are drawn together (the cluster bootstrap). Drawing groups is the
    same as drawing a multinomial weight for each distinct group total, and those are few.
    """
    from scipy.sparse import csr_array

    if not len(table):
        return np.zeros((RESAMPLE_COUNT, table.shape[1]))
    if group_ids is not None:
        table = _sum_by_group(table, group_ids)
    packed = np.ascontiguousarray(np.packbits(table, axis=1) if table.dtype == bool else table)
    keys = packed.view(f"V{packed.shape[1] * packed.itemsize}").ravel()
    _, first_indices, pattern_counts = np.unique(keys, return_index=True, return_counts=True)
    patterns = csr_array(table[first_indices].T).astype(float)
    return np.hstack([patterns @ weights for weights in _draw_pattern_weights(pattern_counts, seed)]).T


def _sum_by_group(table: np.ndarray, group_ids: np.ndarray) -> np.ndarray:
    from scipy.sparse import csr_array

    distinct_ids, group_indices = np.unique(group_ids, return_inverse=True)
    if len(distinct_ids) == len(table):
        return table
    membership = csr_array((np.ones(len(table), np.int32), (group_indices, np.arange(len(table)))))
    totals = membership @ csr_array(table)
    if totals.dtype.kind == "f":
        return totals.toarray()
    return totals.astype(np.min_scalar_type(totals.max())).toarray()


def _draw_pattern_weights(pattern_counts: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Yield the multinomial count of each distinct row pattern, in batches of patterns by resamples."""
    row_count = int(pattern_counts.sum())
    if row_count <= min(_MAX_CACHED_ROWS, _MAX_ROWS_PER_PATTERN * len(pattern_counts)):
        # Every point of a front has the same test row count, so the rows are drawn once and each pattern
        # takes a contiguous range of them.
        boundaries = np.append(0, pattern_counts.cumsum())
        yield np.diff(_draw_cumulative_counts(row_count, seed)[boundaries], axis=0)
        return
    rng = np.random.default_rng(seed)
    batch_count = 1 + RESAMPLE_COUNT * len(pattern_counts) // _WEIGHT_BATCH_SIZE
    for batch in np.array_split(np.arange(RESAMPLE_COUNT), batch_count):
        yield rng.multinomial(row_count, pattern_counts / row_count, len(batch)).T


@lru_cache(maxsize=1)
def _draw_cumulative_counts(row_count: int, seed: int) -> np.ndarray:
    """Return an array whose entry [i, j] counts the draws of resample j among the first i rows."""
    rng = np.random.default_rng(seed)
    counts = np.zeros((row_count + 1, RESAMPLE_COUNT), dtype=np.uint16)
    for resample in counts.T:
        resample[1:] = np.bincount(rng.integers(row_count, size=row_count), minlength=row_count).cumsum()
    return counts


def compute_percentile_interval(
    pessimistic: np.ndarray, optimistic: np.ndarray, estimate: float
) -> tuple[float, float]:
    """Return the 2.5th percentile of `pessimistic` and the 97.5th of `optimistic`, extended to include `estimate`.

    Resamples lose rare classes, which can shift every macro average to one side of the estimate.
    """
    low = float(np.percentile(pessimistic, 2.5))
    high = float(np.percentile(optimistic, 97.5))
    return min(low, estimate), max(high, estimate)
