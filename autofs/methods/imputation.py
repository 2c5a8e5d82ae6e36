"""Turn each categorical or incomplete column into one finite numeric column, for scorers and selectors."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from autofs.methods.sample import Sample, divide_or_zero, normalize_weights
from autofs.runtime.columns import ColumnType

_CROSS_FITTING_FOLD_COUNT = 5
# The weight of the prior in a level's class distribution, in rows.
_TARGET_SMOOTHING = 10
# The candidates for a missing value. The median comes first, so that it wins ties.
_FILL_QUANTILES = (0.5, 0.02, 0.98)


def to_finite_values(sample: Sample) -> Sample:
    """Return `sample` with categorical columns target-encoded and missing values filled. Both use the labels."""
    if not sample.is_numeric.any():
        return sample
    assert sample.column_types is not None
    X = sample.csc
    is_categorical = sample.column_types == ColumnType.CATEGORICAL
    is_replaced = is_categorical.copy()
    is_replaced[X.indptr.searchsorted(np.flatnonzero(np.isnan(X.data)), "right") - 1] = True
    replaced_columns = np.flatnonzero(is_replaced)
    if not len(replaced_columns):
        return sample
    values = X[:, replaced_columns].toarray(order="F")
    for index, column in enumerate(replaced_columns):
        convert = _encode_targets if is_categorical[column] else _fill_missing_values
        values[:, index] = convert(values[:, index], sample)
    other_columns = np.flatnonzero(~is_replaced)
    X = sparse.hstack([X[:, other_columns], sparse.csc_matrix(values)], "csc")
    return replace(
        sample,
        X=X[:, np.argsort(np.concatenate([other_columns, replaced_columns]))],
        column_types=np.minimum(sample.column_types, np.uint8(ColumnType.NUMERIC)),
    )


def _fill_missing_values(values: np.ndarray, sample: Sample) -> np.ndarray:
    """Fill with a central, low or high value, whichever predicts the classes best, so that missingness can count."""
    is_missing = np.isnan(values)
    if is_missing.all():
        return np.zeros_like(values)
    observed_values = values[~is_missing].astype(float)
    fills = np.quantile(observed_values, _FILL_QUANTILES)
    if fills[1] == fills[2]:
        # The column is a flag that is either set or missing.
        fills[1] -= max(abs(fills[1]), 1)
    candidates = np.where(is_missing, fills[:, None], values)
    weights = normalize_weights(sample.weights)
    # Subtracting the median first leaves a constant candidate with no rounding error to correlate.
    deviations = candidates - fills[0]
    deviations -= (deviations @ weights)[:, None]
    squared_covariances = np.square((deviations * weights) @ sample.targets).sum(axis=1)
    return candidates[divide_or_zero(squared_covariances, deviations**2 @ weights).argmax()]


def _encode_targets(codes: np.ndarray, sample: Sample) -> np.ndarray:
    """Return each row's smoothed class distribution given its level, projected on the first principal axis.

    The distribution is estimated without the row's own fold. Otherwise a column with many levels would look useful.
    """
    levels, level_indices = np.unique(codes, return_inverse=True)
    if len(levels) <= 2:
        return level_indices
    group_ids = np.arange(len(sample)) if sample.units is None else sample.units
    group_indices = np.unique(group_ids, return_inverse=True)[1]
    folds = sample.rng().permutation(group_indices.max() + 1)[group_indices] % _CROSS_FITTING_FOLD_COUNT
    residuals = sample.targets - normalize_weights(sample.weights) @ sample.targets
    sums = np.zeros((_CROSS_FITTING_FOLD_COUNT, len(levels), sample.n_classes + 1))
    np.add.at(sums, (folds, level_indices), np.column_stack([residuals * sample.weights[:, None], sample.weights]))
    totals = sums.sum(axis=0)
    axis = np.linalg.svd(totals[:, :-1] / np.sqrt(totals[:, -1:] + _TARGET_SMOOTHING), full_matrices=False)[2][0]
    other_folds = totals - sums
    return (other_folds[..., :-1] @ axis / (other_folds[..., -1] + _TARGET_SMOOTHING))[folds, level_indices]
