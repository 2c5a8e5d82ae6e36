"""Assigns groups of rows to partitions of given sizes, stratified by class or in time order."""

import numpy as np

from autofs.errors import InputError

# At most this many of the largest groups are assigned greedily. The others are assigned by quota, which is faster.
_MAX_GREEDY_GROUP_COUNT = 3000
_UNASSIGNED = -1
_EPSILON = 1e-9
# An empty partition whose exact quota reaches this is the first to be rounded up.
_NEARLY_ONE_ROW = 0.999


class GroupPartitioner:
    """Partitions the groups that `group_ids` defines. `targets` is rows by classes; `order` has time ranks."""

    def __init__(self, targets: np.ndarray, group_ids: np.ndarray, order: np.ndarray | None) -> None:
        _, self.group_of_row, self._group_sizes = np.unique(group_ids, return_inverse=True, return_counts=True)
        self.group_count = len(self._group_sizes)
        if self.group_count < 2:
            raise InputError(
                "The rows cannot be split: duplicate texts and the rows of a group stay together, and that links all "
                "of them. Texts that differ only in punctuation, long numbers or e-mail addresses are duplicates. "
                "Add other texts, or choose a --group column with more values."
            )
        targets = np.asarray(targets)
        if targets.dtype != bool:  # A soft label counts for its most probable classes.
            targets = (targets > 0) & (targets == targets.max(axis=1, keepdims=True))
        self._class_count = targets.shape[1]
        # A label is a nonzero cell of `targets`.
        row_of_label, self._class_of_label = np.nonzero(targets)
        self._group_of_label = self.group_of_row[row_of_label]
        self._class_sizes = np.bincount(self._class_of_label, minlength=self._class_count)
        self._group_times = None
        if order is not None:
            # A group's time is that of its oldest row, so no validation row is older than the boundary.
            self._group_times = np.full(self.group_count, np.inf)
            np.minimum.at(self._group_times, self.group_of_row, np.asarray(order, dtype=float))

    def assign_chronological(self, fractions: np.ndarray) -> np.ndarray:
        """Return each group's partition, oldest first. Groups with equal times share a partition."""
        assert self._group_times is not None
        time_ranks = np.unique(self._group_times, return_inverse=True)[1]
        if not time_ranks.any():
            raise InputError(
                "The rows cannot be split in time: they all have the same timestamp, counting equal "
                "texts and groups from their first row. Choose a finer --order-by column, or leave it out."
            )
        partitions = _assign_contiguous(np.bincount(time_ranks, self._group_sizes), fractions)
        partitions[0] = 0
        partitions[-1] = max(partitions[-1], 1)
        return partitions[time_ranks]

    def assign_stratified(self, fractions: np.ndarray, seed: int) -> np.ndarray:
        """Return each group's partition, such that partition i has about `fractions[i]` of every class."""
        rng = np.random.default_rng(seed % 2**64)
        shuffled = rng.permutation(self.group_count)
        largest = shuffled[np.argsort(-self._group_sizes[shuffled], kind="stable")[:_MAX_GREEDY_GROUP_COUNT]]
        largest = largest[self._group_sizes[largest] > 1]
        deficits = np.outer(fractions, self._class_sizes)
        partitions = np.full(self.group_count, _UNASSIGNED)
        partitions[largest] = self._assign_greedily(largest, deficits, fractions, rng)
        remaining = shuffled[partitions[shuffled] == _UNASSIGNED]
        if len(remaining):
            partitions[remaining] = self._assign_by_quota(remaining, deficits, fractions)
        return partitions

    def select_test_groups(self, test_fraction: float, seed: int) -> np.ndarray:
        """Return a non-empty mask of groups, with about `test_fraction` of the rows and no whole class."""
        fractions = np.array([1 - test_fraction, test_fraction])
        if self._group_times is None:
            is_test = self.assign_stratified(fractions, seed) == 1
        else:
            is_test = self.assign_chronological(fractions) == 1
        self._restore_missing_classes(is_test)
        if is_test.any():
            return is_test
        candidates = self._find_removable_groups()
        if not len(candidates):
            raise InputError(
                "There are too few rows to hold any out: every class needs one to learn from, and duplicate "
                "texts and the rows of a group stay together. Add more distinct texts of each class."
            )
        # The smallest group, or the newest.
        sort_keys = self._group_sizes if self._group_times is None else -self._group_times
        is_test[candidates[np.argmin(sort_keys[candidates])]] = True
        return is_test

    def _assign_greedily(
        self, groups: np.ndarray, deficits: np.ndarray, fractions: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Return for each of `groups`, in turn, the partition with the largest relative deficit of its classes.

        `deficits` has the rows that are still needed, as partitions by classes, and is updated in place.
        """
        index_of_group = np.full(self.group_count, -1)
        index_of_group[groups] = np.arange(len(groups))
        index_of_label = index_of_group[self._group_of_label]
        is_included = index_of_label >= 0
        class_counts = np.zeros((len(groups), self._class_count), dtype=np.float32)
        np.add.at(class_counts, (index_of_label[is_included], self._class_of_label[is_included]), 1)
        tie_breakers = rng.random((len(groups), len(fractions))) * _EPSILON

        partitions = np.empty(len(groups), dtype=int)
        for index in range(len(groups)):
            classes = np.flatnonzero(class_counts[index])
            counts = class_counts[index, classes]
            priorities = (deficits[:, classes] - counts / 2) @ (counts / self._class_sizes[classes]) / fractions
            partitions[index] = np.argmax(priorities + tie_breakers[index])
            deficits[partitions[index], classes] -= counts
        return partitions

    def _assign_by_quota(self, groups: np.ndarray, deficits: np.ndarray, fractions: np.ndarray) -> np.ndarray:
        """Return the partition of each of `groups`, dividing each stratum in proportion to its class's `deficits`."""
        # A group's stratum is the rank of its rarest class. Groups without a class form the last stratum.
        rarest_first = np.argsort(self._class_sizes, kind="stable")
        strata = np.full(self.group_count, self._class_count)
        np.minimum.at(strata, self._group_of_label, np.argsort(rarest_first)[self._class_of_label])
        strata = strata[groups]
        order = np.argsort(strata, kind="stable")

        partitions = np.empty(len(groups), dtype=int)
        remainders = np.zeros(len(fractions))
        for indices in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
            stratum = strata[indices[0]]
            sizes = self._group_sizes[groups[indices]]
            weights = np.maximum(deficits[:, rarest_first[stratum]], 0) if stratum < self._class_count else fractions
            proportions = weights / weights.sum() if weights.any() else fractions
            quotas = _apportion_rows(sizes.sum(), proportions, remainders)
            partitions[indices] = _assign_contiguous(sizes, quotas / quotas.sum())
        return partitions

    def _restore_missing_classes(self, is_test: np.ndarray) -> None:
        """Clear entries of the group mask `is_test`, smallest or oldest first, until every class has a training row."""
        has_training_row = np.zeros(self._class_count, dtype=bool)
        has_training_row[self._class_of_label[~is_test[self._group_of_label]]] = True
        sort_keys = self._group_sizes if self._group_times is None else self._group_times
        for missing_class in np.flatnonzero(~has_training_row & (self._class_sizes > 0)):
            groups = self._group_of_label[self._class_of_label == missing_class]
            if is_test[groups].all():
                is_test[groups[np.argmin(sort_keys[groups])]] = False

    def _find_removable_groups(self) -> np.ndarray:
        """Return the groups that are not the only group of any class."""
        pairs = np.unique(self._group_of_label * self._class_count + self._class_of_label)
        groups, classes = np.divmod(pairs, self._class_count)
        return np.setdiff1d(np.arange(self.group_count), groups[np.bincount(classes)[classes] == 1])


def _apportion_rows(row_count: int, proportions: np.ndarray, remainders: np.ndarray) -> np.ndarray:
    """Return whole quotas that sum to `row_count`, by the largest remainder method.

    `remainders` is updated in place and carried to the next stratum, so small classes don't all favour one partition.
    """
    exact_quotas = row_count * proportions
    quotas = np.floor(exact_quotas + _EPSILON)
    remainders += exact_quotas - quotas
    priorities = remainders + ((quotas == 0) & (exact_quotas > _NEARLY_ONE_ROW))
    rounded_up = np.argsort(-priorities, kind="stable")[: round(row_count - quotas.sum())]
    quotas[rounded_up] += 1
    remainders[rounded_up] -= 1
    return quotas


def _assign_contiguous(sizes: np.ndarray, fractions: np.ndarray) -> np.ndarray:
    """Divide the cumulative `sizes` into `fractions`, and return the partition of each item's midpoint."""
    midpoints = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    return np.searchsorted(np.cumsum(fractions)[:-1], midpoints, side="right")
