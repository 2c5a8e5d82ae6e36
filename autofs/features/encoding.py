"""Fit the imputation, scaling and one-hot encoding of numeric and categorical columns."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from autofs.features.matrix import MIN_TEXT_COUNT
from autofs.runtime.columns import ColumnType
from autofs.runtime.encoder import ColumnEncoder

MAX_SCALED_VALUE = 3.5
"""Scaled numbers are clipped to this magnitude, so that an outlier cannot decide the class."""
# Close to the magnitude of term values, so that one penalty suits both.
_SCALED_STD = 0.5
# A column that is nearly constant would get huge values from its standard deviation alone.
_MAX_RANGE_IN_SPREADS = 6
_QUANTILE_COUNT = 101
_TAIL_QUANTILE_INDEX = 2
_MIN_LOGGED_SKEWNESS = 0.6
_CELLS_PER_BLOCK = 2_000_000


class _Scaling(NamedTuple):
    fills: np.ndarray
    is_logged: np.ndarray
    centers: np.ndarray
    scales: np.ndarray


def fit_column_encoder(
    X: Any, column_types: np.ndarray | None, group_ids: np.ndarray | None = None
) -> ColumnEncoder | None:
    """Return the encoder of the raw training rows X, or None if no column is numeric or categorical.

    A missing number becomes the median. Numbers are log-transformed if that removes a strong skew, centered on the
    median, which keeps a sparse column sparse, and divided by a standard deviation in which outliers are winsorized.
    Each category, and each column's missing value, gets an indicator if it occurs in MIN_TEXT_COUNT of the `group_ids`.
    """
    if column_types is None or not (column_types >= ColumnType.NUMERIC).any():
        return None
    indices = np.flatnonzero(column_types >= ColumnType.NUMERIC)
    columns = sparse.csc_matrix(X)[:, indices]
    group_ids = np.arange(columns.shape[0]) if group_ids is None else group_ids
    is_categorical = column_types[indices] == ColumnType.CATEGORICAL
    entry_slots = columns.tocoo().col
    is_missing = np.isnan(columns.data)

    is_indicated = is_missing | is_categorical[entry_slots]
    codes = np.nan_to_num(columns.data[is_indicated]).astype(np.intp)  # 0 is a missing value.
    occurrences = np.unique([entry_slots[is_indicated], codes, group_ids[columns.indices[is_indicated]]], axis=1)
    indicators, group_counts = np.unique(occurrences[:2], axis=1, return_counts=True)
    indicator_slots, indicator_codes = indicators[:, group_counts >= MIN_TEXT_COUNT]

    scaling = _fit_scaling(columns)
    return ColumnEncoder(
        indices=indices,
        fills=scaling.fills,
        is_logged=scaling.is_logged,
        centers=scaling.centers,
        scales=np.where(is_categorical, 0, scaling.scales),
        lower=np.full(len(indices), -MAX_SCALED_VALUE),
        upper=np.full(len(indices), MAX_SCALED_VALUE),
        indicator_indices=indices[indicator_slots],
        indicator_values=np.where(indicator_codes > 0, indicator_codes, np.nan),
    )


def _fit_scaling(columns: sparse.csc_matrix) -> _Scaling:
    """Fit every column, in blocks of bounded size."""
    block_size = max(1, _CELLS_PER_BLOCK // max(np.diff(columns.indptr).max(), _QUANTILE_COUNT))
    starts = range(0, columns.shape[1], block_size)
    blocks = [_fit_quantile_scaling(_compute_quantiles(columns[:, start : start + block_size])) for start in starts]
    return _Scaling(*map(np.concatenate, zip(*blocks, strict=True)))


def _compute_quantiles(columns: sparse.csc_matrix) -> np.ndarray:
    """Return evenly spaced order statistics of each column's observed values, or zeros if it has none."""
    entry_counts = np.diff(columns.indptr)[:, None]
    # Only stored values are sorted. NaN pads them, and sorts last.
    stored_values = np.full((len(entry_counts), max(entry_counts.max(), 1)), np.nan, columns.dtype)
    stored_values[np.arange(stored_values.shape[1]) < entry_counts] = columns.data
    stored_values.sort(axis=1)
    zero_counts = columns.shape[0] - entry_counts
    negative_counts = np.count_nonzero(stored_values < 0, axis=1, keepdims=True)
    observed_counts = zero_counts + np.count_nonzero(~np.isnan(stored_values), axis=1, keepdims=True)
    ranks = np.rint(np.maximum(observed_counts - 1, 0) * np.linspace(0, 1, _QUANTILE_COUNT)).astype(np.intp)
    is_zero = (ranks >= negative_counts) & (ranks < negative_counts + zero_counts)
    offsets = np.where(ranks < negative_counts, ranks, np.maximum(ranks - zero_counts, 0))
    quantiles = np.take_along_axis(stored_values, offsets, axis=1).astype(float)
    # The quantiles of a column that one row has would disclose its value.
    return np.where(is_zero | (observed_counts < MIN_TEXT_COUNT), 0, quantiles)


def _fit_quantile_scaling(quantiles: np.ndarray) -> _Scaling:
    """`quantiles` has shape (n_columns, _QUANTILE_COUNT), stands in for the columns, and is overwritten."""
    fills = quantiles[:, _QUANTILE_COUNT // 2].copy()

    logged_quantiles = np.sign(quantiles) * np.log1p(np.abs(quantiles))
    skewness = _compute_tail_skewness(quantiles)
    is_logged = (skewness > _MIN_LOGGED_SKEWNESS) & (_compute_tail_skewness(logged_quantiles) < skewness / 2)
    quantiles[is_logged] = logged_quantiles[is_logged]

    lows = quantiles[:, [_TAIL_QUANTILE_INDEX]]
    highs = quantiles[:, [-1 - _TAIL_QUANTILE_INDEX]]
    margins = np.where(highs > lows, highs - lows, np.inf)
    quantiles = quantiles.clip(lows - margins, highs + margins)
    spreads = np.maximum(quantiles.std(axis=1), np.ptp(quantiles, axis=1) / _MAX_RANGE_IN_SPREADS)
    is_constant = quantiles[:, 0] == quantiles[:, -1]
    scales = np.divide(_SCALED_STD, spreads, out=np.zeros(len(spreads)), where=~is_constant)
    return _Scaling(fills, is_logged, quantiles[:, _QUANTILE_COUNT // 2], scales)


def _compute_tail_skewness(quantiles: np.ndarray) -> np.ndarray:
    """Return the absolute quantile skewness, from 0 if both tails are equally far from the median to 1."""
    lows, medians, highs = quantiles[:, [_TAIL_QUANTILE_INDEX, _QUANTILE_COUNT // 2, -1 - _TAIL_QUANTILE_INDEX]].T
    return np.divide(np.abs(highs + lows - 2 * medians), highs - lows, out=np.zeros(len(lows)), where=highs > lows)
