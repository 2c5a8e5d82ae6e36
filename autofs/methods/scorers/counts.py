"""Scorers that use term frequencies or numeric values, rather than presence alone."""

import numpy as np
from scipy import sparse

from autofs.methods.registry import register
from autofs.methods.sample import Sample, divide_or_zero, normalize_weights, replace_values
from autofs.methods.weightings.normalization import compute_unit_tf_idf

_POOL_SIZE = 100_000
# Smaller variances are rounding error.
_MIN_RELATIVE_TERM_VARIANCE = 1e-10
_MIN_CLASS_VARIANCE = 1e-12
_SIGN_BIT = np.uint32(1 << 31)


@register("scorer", "tf-idf-sum", "Salton and Buckley 1988", pool=_POOL_SIZE, by_class=False, accepts_numeric=False)
def score_tf_idf_sum(sample: Sample) -> np.ndarray:
    """The sum of the term's L2-normalized TF-IDF values over all documents (unsupervised)."""
    return compute_unit_tf_idf(sample).T @ sample.weights.astype(float)


@register("scorer", "wdf", "after Li and Chen 2012", pool=_POOL_SIZE, by_class=False, accepts_numeric=False)
def score_wdf(sample: Sample) -> np.ndarray:
    """Weighted document frequency: the sum of the term's counts, each divided by its document's maximum count."""
    return compute_relative_counts(sample).T @ sample.weights.astype(float)


@register("scorer", "pearson", "Guyon and Elisseeff 2003", cost=3, pool=_POOL_SIZE)
def score_pearson(sample: Sample) -> np.ndarray:
    """The absolute Pearson correlation between the term's count and class membership."""
    variances, covariances = _compute_moments(sample)
    return divide_or_zero(np.abs(covariances), np.sqrt(np.outer(variances, _compute_class_variances(sample))))


@register("scorer", "anova", "Fisher 1925", cost=3, pool=_POOL_SIZE, by_class=False, accepts_multilabel=False)
def score_anova(sample: Sample) -> np.ndarray:
    """The one-way ANOVA F statistic of the column's values across the classes, as in scikit-learn's `f_classif`."""
    variances, covariances = _compute_moments(sample)
    priors = normalize_weights(sample.weights) @ sample.targets
    between_variances = divide_or_zero(covariances**2, priors).sum(axis=1)
    within_variances = np.maximum(variances - between_variances, _MIN_RELATIVE_TERM_VARIANCE * variances)
    class_count = int(np.count_nonzero(priors))
    degrees_of_freedom_ratio = max(sample.weights.sum(dtype=float) - class_count, 1) / max(class_count - 1, 1)
    return degrees_of_freedom_ratio * divide_or_zero(between_variances, within_variances)


@register("scorer", "auc", "Hanley and McNeil 1982", cost=12, pool=_POOL_SIZE)
def score_auc(sample: Sample) -> np.ndarray:
    """The ROC AUC of the term's count as a predictor of the class, or 1 - AUC if that is larger.

    An uninformative term scores 0.5, and 0.65 is a customary threshold.
    """
    # By the Mann-Whitney identity, AUC - 0.5 is the regression slope of mid-rank on class membership.
    covariances = compute_class_covariances(_compute_mid_ranks(sample), sample)
    return 0.5 + divide_or_zero(np.abs(covariances), _compute_class_variances(sample))


def compute_relative_counts(sample: Sample) -> sparse.csc_matrix:
    """Return each count divided by its document's maximum count, in the storage order of `sample.csc`."""
    counts = sample.csc
    max_counts = np.zeros(len(sample), counts.dtype)
    np.maximum.at(max_counts, counts.indices, counts.data)
    return replace_values(counts, counts.data / max_counts[counts.indices])


def compute_class_covariances(X: sparse.csc_matrix, sample: Sample) -> np.ndarray:
    """Return the weighted covariance of each column of `X` with each column of `sample.targets`."""
    weights = normalize_weights(sample.weights)
    priors = weights @ sample.targets
    return X.T @ ((sample.targets - priors) * weights[:, None])


def _compute_moments(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's weighted variance, and its covariance with each class."""
    X = sample.csc.astype(float)
    if sample.is_numeric.any():
        # Shifting a column without zeros avoids cancellation when its mean is far larger than its spread.
        entry_counts = np.diff(X.indptr)
        is_full = entry_counts == len(sample)
        X.data[np.repeat(is_full, entry_counts)] -= np.repeat(X.data[X.indptr[:-1][is_full]], len(sample))
    weights = normalize_weights(sample.weights)
    mean_squares = X.power(2).T @ weights
    variances = mean_squares - (X.T @ weights) ** 2
    variances[variances <= _MIN_RELATIVE_TERM_VARIANCE * mean_squares] = 0
    return variances, compute_class_covariances(X, sample)


def _compute_class_variances(sample: Sample) -> np.ndarray:
    priors = normalize_weights(sample.weights) @ sample.targets
    variances = priors * (1 - priors)
    return np.where(variances > _MIN_CLASS_VARIANCE, variances, 0)


def _compute_mid_ranks(sample: Sample) -> sparse.csc_matrix:
    """Return each count's weighted mid-rank in its column, in [0, 1], minus that of a zero to stay sparse."""
    counts = sample.csc
    entry_columns = np.repeat(np.arange(counts.shape[1]), np.diff(counts.indptr))
    # Floats sort like their bit patterns once those of negative values are reversed, so one integer key sorts by
    # column and then by value.
    bits = counts.data.astype(np.float32).view(np.uint32)
    keys = entry_columns << 32 | np.where(bits & _SIGN_BIT, ~bits, bits | _SIGN_BIT)
    tie_keys, tie_by_entry = np.unique(keys, return_inverse=True)
    tie_weights = np.bincount(tie_by_entry, normalize_weights(sample.weights)[counts.indices])
    tie_columns = tie_keys >> 32
    nonzero_weights = np.bincount(tie_columns, tie_weights, counts.shape[1])
    column_offsets = np.cumsum(nonzero_weights) - nonzero_weights
    ranks_among_nonzero = np.cumsum(tie_weights) - tie_weights / 2 - column_offsets[tie_columns]
    is_negative = tie_keys & _SIGN_BIT == 0
    negative_weights = np.bincount(tie_columns, tie_weights * is_negative, counts.shape[1])
    half_zero_weights = np.where(is_negative, -0.5, 0.5) * (1 - nonzero_weights[tie_columns])
    mid_ranks = ranks_among_nonzero - negative_weights[tie_columns] + half_zero_weights
    return replace_values(counts, mid_ranks[tie_by_entry])
