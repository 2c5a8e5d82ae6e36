"""Supervised binarization of numeric columns, for the methods that read contingency tables."""

import numpy as np
from scipy import sparse

from autofs.features.encoding import MAX_SCALED_VALUE
from autofs.methods.sample import Contingency, Sample, replace_values
from autofs.methods.scorers.information import compute_information_gain
from autofs.methods.weightings.normalization import to_scaled_values

# For a normal distribution, candidate thresholds are about a quarter of a standard deviation apart.
_BINS_PER_UNIT = 10
_ZERO_BIN = round(MAX_SCALED_VALUE * _BINS_PER_UNIT)
_BIN_COUNT = 2 * _ZERO_BIN + 1
_CELLS_PER_BLOCK = 2_000_000


def binarize_columns(sample: Sample) -> sparse.csc_matrix:
    """Return a 0/1 matrix: whether a term occurs, or whether a numeric value is beyond its column's threshold.

    The threshold maximizes information gain, as in a decision stump. The side with less weight is coded as 1.
    """
    numeric_columns = np.flatnonzero(sample.is_numeric)
    term_columns = np.flatnonzero(~sample.is_numeric)
    max_entry_count = np.diff(sample.csc.indptr)[numeric_columns].max()
    block_size = max(1, _CELLS_PER_BLOCK // max(max_entry_count, _BIN_COUNT * sample.n_classes))
    blocks = [sample.columns(term_columns).presence]
    for start in range(0, len(numeric_columns), block_size):
        blocks.append(_binarize_block(sample.columns(numeric_columns[start : start + block_size])))
    return sparse.hstack(blocks, "csc")[:, np.argsort(np.concatenate([term_columns, numeric_columns]))]


def _binarize_block(sample: Sample) -> sparse.csc_matrix:
    values = to_scaled_values(sample).csc
    columns = np.arange(sample.n_columns)
    entry_columns = columns.repeat(np.diff(values.indptr))
    # Values round away from zero, so that the median has a bin of its own.
    bins = (np.sign(values.data) * np.ceil(np.abs(values.data) * _BINS_PER_UNIT)).astype(np.intp) + _ZERO_BIN
    membership = sparse.coo_matrix(
        (np.ones(len(bins)), (entry_columns * _BIN_COUNT + bins, values.indices)),
        (len(columns) * _BIN_COUNT, len(sample)),
    )
    weights = np.column_stack([sample.weighted_targets, sample.weights]).astype(float)
    totals = weights.sum(axis=0)
    histograms = (membership @ weights).reshape(len(columns), _BIN_COUNT, -1)
    histograms[:, _ZERO_BIN] += totals - histograms.sum(axis=1)
    lower_sides = histograms.cumsum(axis=1).reshape(len(columns) * _BIN_COUNT, -1)
    gains = compute_information_gain(Contingency(lower_sides[:, :-1], lower_sides[:, -1], totals[:-1], totals[-1]))
    thresholds = gains.reshape(len(columns), _BIN_COUNT).argmax(axis=1)

    is_zero_above = thresholds < _ZERO_BIN
    differs_from_zero = (bins > thresholds[entry_columns]) != is_zero_above[entry_columns]
    presence = replace_values(values, differs_from_zero.astype(np.float32))
    # Where the side without zero is the heavier one, the column is already dense, and so is its complement.
    is_inverted = presence.T @ weights[:, -1] > totals[-1] / 2
    inverted_ones = sparse.csc_matrix(np.ones((len(sample), 1), np.float32)) @ sparse.csc_matrix(is_inverted[None])
    return abs(inverted_ones - presence)
