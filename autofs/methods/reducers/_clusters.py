"""Building blocks of the word clusterings: class distributions, cluster assignments and agglomeration."""

import numpy as np
from scipy import sparse

from autofs.methods.sample import Sample
from autofs.runtime.maps import LinearMap

EPSILON = 1e-9


def compute_class_counts(sample: Sample, smoothing: float = 0) -> np.ndarray:
    """Return term occurrences of shape (terms, classes), strictly positive so that every divergence is finite.

    Each term gets `smoothing` pseudo-occurrences, divided among the classes in proportion to their totals.
    """
    counts = np.maximum(np.asarray(sample.X.T @ sample.weighted_targets, dtype=float), 0)
    if not counts.any():
        return np.ones_like(counts)
    class_fractions = counts.sum(axis=0) / counts.sum() + EPSILON
    mean_nonzero_value = float(sample.X.sum()) / (sample.X != 0).sum()
    return counts + (smoothing + EPSILON) * mean_nonzero_value * class_fractions


def normalize_to_distributions(counts: np.ndarray) -> np.ndarray:
    """Scale each row to sum to one."""
    return counts / counts.sum(axis=1, keepdims=True)


def renumber_clusters(assignments: np.ndarray) -> np.ndarray:
    """Return the same partition with consecutive cluster indices from zero."""
    return (np.cumsum(np.bincount(assignments) > 0) - 1)[assignments]


def build_indicator(assignments: np.ndarray) -> sparse.csr_matrix:
    """Return the one-hot matrix of shape (members, non-empty clusters)."""
    member_count = len(assignments)
    ones = np.ones(member_count, np.float32)
    return sparse.csr_matrix((ones, renumber_clusters(assignments), np.arange(member_count + 1)))


def build_cluster_map(assignments: np.ndarray) -> LinearMap:
    """Return the map that sums the columns of each cluster."""
    return LinearMap(build_indicator(assignments))


def assign_nearest_centroids(counts: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """Return, for each row of `counts`, the index of the centroid of least Kullback-Leibler divergence."""
    return (counts @ np.log(normalize_to_distributions(centroids + EPSILON)).T).argmax(axis=1)


def compute_weighted_entropy(counts: np.ndarray) -> np.ndarray:
    """Return each row's total times its entropy. A merge loses as much mutual information as it adds to this."""
    totals = counts.sum(axis=-1)
    return totals * np.log(totals) - np.einsum("...i,...i", counts, np.log(counts))


def agglomerate(counts: np.ndarray, cluster_count: int, window_size: int | None = None) -> np.ndarray:
    """Cluster the rows of positive `counts` by greedily merging the pair that loses least mutual information.

    Only `window_size` clusters (default: all) are active at a time, and each merge admits the next row.
    """
    row_count = len(counts)
    if row_count <= cluster_count:
        return np.arange(row_count)
    window_size = row_count if window_size is None else min(window_size, row_count)
    window = _MergeWindow(counts[:window_size])
    row_slots = np.full(row_count, -1)
    row_slots[:window_size] = np.arange(window_size)
    for next_row in range(window_size, window_size + row_count - cluster_count):
        merged_slot, freed_slot = window.merge_cheapest_pair()
        row_slots[row_slots == freed_slot] = merged_slot
        if next_row < row_count:
            window.set_cluster(freed_slot, counts[next_row])
            row_slots[next_row] = freed_slot
    return renumber_clusters(row_slots)


class _MergeWindow:
    """A fixed number of slots for clusters, with the cost of merging each pair."""

    def __init__(self, counts: np.ndarray) -> None:
        slot_count = len(counts)
        self._counts = counts.copy()
        self._entropies = compute_weighted_entropy(self._counts)
        self._is_active = np.zeros(slot_count, dtype=bool)
        self._costs = np.full((slot_count, slot_count), np.inf)
        # Updated lazily. Invariant: a pair's cost is at least the smaller of its two `_min_costs`.
        self._nearest_slots = np.zeros(slot_count, dtype=int)
        self._min_costs = np.full(slot_count, np.inf)
        for slot in range(slot_count):
            self.set_cluster(slot, counts[slot])

    def set_cluster(self, slot: int, counts: np.ndarray) -> None:
        """Store a cluster in `slot`, and compute its cost of merging with each active cluster."""
        self._counts[slot] = counts
        self._entropies[slot] = compute_weighted_entropy(self._counts[slot])
        self._is_active[slot] = False
        others = np.flatnonzero(self._is_active)
        merged_entropies = compute_weighted_entropy(self._counts[others] + self._counts[slot])
        costs = merged_entropies - self._entropies[others] - self._entropies[slot]
        self._costs[slot, others] = costs
        self._costs[others, slot] = costs
        self._is_active[slot] = True
        self._update_nearest(slot)

    def merge_cheapest_pair(self) -> tuple[int, int]:
        """Merge two clusters, and return the slot of the result and the slot that is now free."""
        slot = int(self._min_costs.argmin())
        while self._costs[slot, self._nearest_slots[slot]] != self._min_costs[slot]:
            self._update_nearest(slot)
            slot = int(self._min_costs.argmin())
        freed_slot = int(self._nearest_slots[slot])
        self._is_active[freed_slot] = False
        self._costs[freed_slot] = np.inf
        self._costs[:, freed_slot] = np.inf
        self._min_costs[freed_slot] = np.inf
        self.set_cluster(slot, self._counts[slot] + self._counts[freed_slot])
        return slot, freed_slot

    def _update_nearest(self, slot: int) -> None:
        nearest_slot = self._costs[slot].argmin()
        self._nearest_slots[slot] = nearest_slot
        self._min_costs[slot] = self._costs[slot, nearest_slot]
