"""Tree ensembles stored as arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from autofs.runtime.blocks import apply_in_blocks
from autofs.runtime.component import Transform
from autofs.runtime.maps import to_dense


@dataclass(eq=False, repr=False)
class Trees(Transform):
    """The sum of the `values` of the leaves that a row reaches, one from each of the `roots`.

    A row goes to a node's second child if its value in the node's column is above the threshold, and else
    to the first. Children come after their parents. A leaf's are negative. `values` has a row for each node.
    """

    roots: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    values: Any

    def transform(self, X: Any) -> np.ndarray:
        return apply_in_blocks(self._predict_block, X, len(self.roots))

    def _predict_block(self, X: np.ndarray) -> np.ndarray:
        tree_count = len(self.roots)
        cells = X.ravel()
        children = self.children.ravel()
        leaves = np.tile(self.roots, len(X))
        active = np.flatnonzero(children[2 * leaves] >= 0)
        nodes = leaves[active].astype(np.intp)
        row_offsets = active // tree_count * X.shape[1]
        while len(active):
            is_above = cells[row_offsets + self.columns[nodes]] > self.thresholds[nodes]
            nodes = children[2 * nodes + is_above].astype(np.intp)
            is_internal = children[2 * nodes] >= 0
            if not is_internal.all():
                leaves[active] = nodes
                active = active[is_internal]
                nodes = nodes[is_internal]
                row_offsets = row_offsets[is_internal]
        leaf_indicators = np.ones(len(leaves), np.float32), leaves, np.arange(len(X) + 1) * tree_count
        return to_dense(sparse.csr_matrix(leaf_indicators, shape=(len(X), len(self.columns))) @ self.values)
