"""A non-linear surrogate fitness: the leave-one-group-out Brier score of k-nearest neighbors."""

from dataclasses import replace

import numpy as np

from autofs.methods.fitting import subsample
from autofs.methods.sample import divide_or_zero
from autofs.methods.selection import Selection
from autofs.methods.weightings.normalization import to_scaled_values
from autofs.runtime.maps import to_dense
from autofs.utils.jit import jit_kernel

_MAX_REFERENCE_ROWS = 1500
_MAX_QUERY_ROWS = 800
_NEIGHBOR_COUNT = 8


class NeighborFitness:
    """One minus the normalized Brier score, in [0, 1]. It has less variance than accuracy.

    Each query row is classified by the nearest reference rows outside its group, by Euclidean distance.
    """

    def __init__(self, selection: Selection) -> None:
        sample = selection.sample_with_kept.rows(np.arange(len(selection.units)))
        sample = subsample(replace(sample, units=selection.units), _MAX_REFERENCE_ROWS)
        # The queries are the leading rows, and ties go to the earlier row, so the order must be random.
        sample = sample.rows(sample.rng().permutation(len(sample)))
        self._columns = np.ascontiguousarray(to_dense(to_scaled_values(sample).X).T, np.float32)
        self._prepend_kept = selection.prepend_kept
        self._group_ids = np.array(sample.units, np.int64)
        self._weighted_targets = sample.weighted_targets
        self._weights = sample.weights
        self._query_targets = sample.targets[:_MAX_QUERY_ROWS]
        self._max_squared_error = sample.n_classes if sample.multilabel else 2

    def __call__(self, terms: np.ndarray) -> float:
        columns = self._columns[self._prepend_kept(terms)]
        query_count = len(self._query_targets)
        neighbors = np.full((query_count, _NEIGHBOR_COUNT), -1, np.int32)
        _find_neighbors(columns, self._group_ids, neighbors)
        is_found = neighbors >= 0
        votes = np.einsum("qk,qkc->qc", is_found, self._weighted_targets[neighbors])
        probabilities = divide_or_zero(votes, (is_found * self._weights[neighbors]).sum(axis=1, keepdims=True))
        squared_errors = np.square(probabilities - self._query_targets).sum(axis=1)
        return 1 - float(np.average(squared_errors, weights=self._weights[:query_count])) / self._max_squared_error


@jit_kernel
def _find_neighbors(columns: np.ndarray, group_ids: np.ndarray, neighbors: np.ndarray) -> None:
    """Write the nearest rows of other groups into `neighbors`, which has a row for each of the leading rows.

    `columns` has shape (n_columns, n_rows). A cell of `neighbors` stays -1 if there are too few such rows.
    """
    row_count = columns.shape[1]
    last = neighbors.shape[1] - 1
    distances = np.empty(row_count, np.float32)
    nearest_distances = np.empty(last + 1, np.float32)
    for query in range(len(neighbors)):
        distances[:] = 0
        for column in range(len(columns)):
            query_value = columns[column, query]
            for row in range(row_count):
                difference = columns[column, row] - query_value
                distances[row] += difference * difference
        nearest_distances[:] = np.inf
        max_distance = nearest_distances[last]
        for row in range(row_count):
            if distances[row] < max_distance and group_ids[row] != group_ids[query]:
                # Insertion sort.
                index = last
                while index > 0 and nearest_distances[index - 1] > distances[row]:
                    nearest_distances[index] = nearest_distances[index - 1]
                    neighbors[query, index] = neighbors[query, index - 1]
                    index -= 1
                nearest_distances[index] = distances[row]
                neighbors[query, index] = row
                max_distance = nearest_distances[last]
