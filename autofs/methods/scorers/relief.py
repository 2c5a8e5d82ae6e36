"""ReliefF, which finds columns that matter only jointly."""

import numpy as np

from autofs.methods.fitting import subsample
from autofs.methods.registry import register
from autofs.methods.sample import Sample, divide_or_zero
from autofs.methods.weightings.normalization import to_scaled_values
from autofs.runtime.maps import to_dense

_MAX_ROWS = 3000
# Bounds the queries times the classes times the columns, and so the run time.
_MAX_QUERY_CELLS = 5_000_000
_MIN_QUERY_COUNT = 100
_NEIGHBOR_COUNT = 10


@register(
    "scorer",
    "relieff",
    "after Kononenko 1994",
    cost=30,
    pool=5000,
    by_class=False,
    signed=True,
    accepts_multilabel=False,
)
def score_relieff(sample: Sample) -> np.ndarray:
    """ReliefF: how much more a column differs between near rows of different classes than of the same class.

    It detects interactions that univariate scorers miss. A row is compared with its 10 nearest rows of each class,
    by Euclidean distance on scaled values, among at most 3,000 rows. Rows of its own group are skipped.
    """
    sample = subsample(sample, _MAX_ROWS)
    X = to_dense(to_scaled_values(sample).csr)
    query_count = max(_MAX_QUERY_CELLS // (sample.n_classes * sample.n_columns), _MIN_QUERY_COUNT)
    queries = sample.rng().permutation(len(sample))[:query_count]
    query_values = X[queries]
    query_labels = sample.labels[queries]
    # This omits the query's own squared norm, which does not change the order.
    distances = np.square(X).sum(axis=1) - 2 * query_values @ X.T
    group_ids = np.arange(len(sample)) if sample.units is None else sample.units
    distances[group_ids[queries, None] == group_ids] = np.inf
    class_sizes = np.bincount(sample.labels, sample.weights, sample.n_classes)
    scores = np.zeros(sample.n_columns)
    for label in np.flatnonzero(class_sizes):
        members = np.flatnonzero(sample.labels == label)
        neighbor_count = min(_NEIGHBOR_COUNT, len(members))
        neighbors = members[np.argpartition(distances[:, members], neighbor_count - 1, axis=1)[:, :neighbor_count]]
        neighbor_weights = sample.weights[neighbors] * np.isfinite(np.take_along_axis(distances, neighbors, axis=1))
        neighbor_weights = divide_or_zero(neighbor_weights, neighbor_weights.sum(axis=1, keepdims=True))
        miss_factors = divide_or_zero(class_sizes[label], class_sizes.sum() - class_sizes[query_labels])
        factors = np.where(query_labels == label, -1, miss_factors) * sample.weights[queries]
        for rows, weights in zip(neighbors.T, neighbor_weights.T, strict=True):
            scores += (factors * weights).astype(np.float32) @ np.abs(query_values - X[rows])
    return scores / sample.weights[queries].sum()
