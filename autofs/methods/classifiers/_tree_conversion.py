"""Conversion of fitted scikit-learn trees to one `Trees` component of plain arrays.

`Trees` stores only the non-zero leaf values. scikit-learn stores every class at every node, which takes
hundreds of megabytes for a forest with many classes.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from autofs.methods.sample import Sample
from autofs.runtime.trees import Trees


def to_column_major(sample: Sample) -> Any:
    """Return `sample.X` in the layout that trees split fastest. Sparse X is copied, as scikit-learn sorts it."""
    if not sparse.issparse(sample.X):
        return np.asfortranarray(sample.X, np.float32)
    return sample.csc.astype(np.float32).sorted_indices()


def get_node_probabilities(estimator: Any, n_classes: int) -> np.ndarray:
    """Return a classification tree's probabilities, of shape (nodes, n_classes). Unseen classes get zero."""
    probabilities = np.zeros((estimator.tree_.node_count, n_classes), np.float32)
    probabilities[:, estimator.classes_] = estimator.tree_.value[:, 0]
    return probabilities


def pack_trees(fitted_trees: Iterable[tuple[Any, np.ndarray]]) -> Trees:
    """Return the sum of the trees, given as pairs of an estimator and its values of shape (nodes, classes)."""
    roots = []
    columns = []
    thresholds = []
    children = []
    leaf_values = []
    node_offset = 0
    for estimator, node_values in fitted_trees:
        tree = estimator.tree_
        child_indices = np.column_stack([tree.children_left, tree.children_right])
        is_leaf = child_indices[:, :1] < 0
        roots.append(node_offset)
        columns.append(np.maximum(tree.feature, 0))
        thresholds.append(tree.threshold.copy())
        children.append(np.where(is_leaf, -1, child_indices + node_offset))
        leaf_values.append(sparse.csr_matrix(node_values * is_leaf, dtype=np.float32))
        node_offset += tree.node_count
    return Trees(
        np.array(roots, np.int32),
        np.concatenate(columns, dtype=np.int32),
        np.concatenate(thresholds),
        np.concatenate(children, dtype=np.int32),
        sparse.vstack(leaf_values, "csr"),
    )
