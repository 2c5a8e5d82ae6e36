"""The linear support vector machine, and the classifiers built from it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from autofs.methods.classifiers.linear import unpack_weights
from autofs.methods.classifiers.naive_bayes import binarize_sample, compute_class_sums, compute_log_likelihoods
from autofs.methods.fitting import build_class_map, fit_one_versus_rest, subsample, to_row_major
from autofs.methods.registry import register
from autofs.methods.sample import Sample, divide_or_zero
from autofs.runtime.blocks import apply_in_blocks
from autofs.runtime.documents import compute_inner_products, compute_squared_norms
from autofs.runtime.maps import Chain, LinearMap, Presence, Rectifier

_MAX_BOUNDARY_ROWS = 6000


@register(
    "classifier",
    "linear-svm",
    "Joachims 1998; Hsieh et al. 2008",
    settings={"C": (1.0, 0.1, 0.3, 3.0)},
    cost=5,
    linear=True,
)
def fit_linear_svm(sample: Sample, C: float) -> LinearMap:
    """A one-versus-rest linear SVM with the squared hinge loss, as in scikit-learn's LinearSVC.

    Dual coordinate descent trains all classes in the same pass over the rows.
    """
    from autofs.methods.classifiers._dual_descent import solve_svm_dual

    return unpack_weights(solve_svm_dual(sample, C), sample.n_classes)


@register(
    "classifier",
    "nbsvm",
    "Wang and Manning 2012",
    settings={"C": (1.0, 0.1, 0.3), "beta": (0.25, 0.5, 1.0)},
    cost=130,
    accepts_signed=False,
    linear=True,
)
def fit_nbsvm(sample: Sample, C: float, beta: float) -> Chain:
    """One `linear-svm` per class, on binary features scaled by their naive Bayes log-count ratios.

    The weights are interpolated with their mean magnitude: `beta` 1 is the SVM, and 0 is naive Bayes.
    """
    X = binarize_sample(sample).csr

    def fit_binary(is_positive: np.ndarray) -> tuple[np.ndarray, float]:
        weighted_targets = np.column_stack([is_positive, ~is_positive]) * sample.weights[:, None]
        log_ratios = compute_log_likelihoods(X.T @ weighted_targets, alpha=1.0) @ [1, -1]
        X_scaled = type(X)((log_ratios.astype(np.float32)[X.indices] * X.data, X.indices, X.indptr), X.shape)
        svm = fit_linear_svm(replace(sample.with_values(X_scaled), targets=is_positive[:, None].astype(np.float32)), C)
        assert svm.bias is not None
        weights = svm.weights[:, 0]
        return log_ratios * ((1 - beta) * np.abs(weights).mean() + beta * weights), svm.bias[0]

    return Chain([Presence(), fit_one_versus_rest(sample, sample.n_columns, fit_binary)])


@register(
    "classifier",
    "boundary-svm",
    "after Xu and Geng 2012",
    settings={"C": (1.0, 0.3, 3.0), "reach": (1.0, 0.5, 0.75)},
    cost=100,
    accepts_multilabel=False,
    linear=True,
    pool=5000,
)
def fit_boundary_svm(sample: Sample, C: float, reach: float) -> LinearMap:
    """`linear-svm` with instance selection: it trains only on the rows near class boundaries.

    Rows whose nearest neighbour is of another class are dropped as noise. It keeps each remaining row's
    nearest neighbour of another class, and all rows within `reach` times the median such distance of
    those. The cost is quadratic, so it uses a pool of terms and at most 6,000 rows.
    """
    sample = subsample(sample, _MAX_BOUNDARY_ROWS)
    return fit_linear_svm(sample.rows(select_boundary_rows(sample, reach)), C)


def select_boundary_rows(sample: Sample, reach: float) -> np.ndarray:
    """Return the indices of the rows that `boundary-svm` trains on. Every class keeps at least one."""
    labels = sample.labels
    if (labels == labels[0]).all():
        return np.arange(len(sample))
    squared_distances = _compute_squared_distances(to_row_major(sample))
    np.fill_diagonal(squared_distances, np.inf)
    is_clean = labels[squared_distances.argmin(axis=1)] == labels
    is_clean |= ~np.isin(labels, labels[is_clean])
    squared_distances[:, ~is_clean] = np.inf

    between_classes = np.where(labels[is_clean, None] == labels, np.inf, squared_distances[is_clean])
    boundary_indices = np.unique(between_classes.argmin(axis=1))
    squared_radius = reach**2 * np.median(between_classes.min(axis=1))
    is_selected = squared_distances[boundary_indices].min(axis=0) <= squared_radius
    is_selected[boundary_indices] = True
    is_class_missing = ~np.isin(labels, labels[is_selected])
    return np.flatnonzero(is_selected | (is_clean & is_class_missing))


def _compute_squared_distances(X: Any) -> np.ndarray:
    squared_norms = compute_squared_norms(X)

    def compute_block(rows: Any) -> np.ndarray:
        return squared_norms - 2 * compute_inner_products(rows, X) + compute_squared_norms(rows)[:, None]

    return apply_in_blocks(compute_block, X, X.shape[0])


@register(
    "classifier",
    "svm-tree",
    "after Xu, Li and Wang 2012",
    settings={"C": (1.0, 0.1, 0.3, 3.0)},
    cost=12,
    accepts_multilabel=False,
)
def fit_svm_tree(sample: Sample, C: float) -> Chain:
    """A binary tree over the classes, with a `linear-svm` at each node.

    Each node splits its classes around the most separable pair, where separability is the distance
    between centroids divided by the sum of the class radii. The predicted class scores zero, and every
    other class scores minus the sum of the margins of the splits that excluded it.
    """
    sample = sample.with_values(sample.csr)
    splits = list(iter_class_splits(sample))
    branch_count = 2 * len(splits)
    weights = np.zeros((sample.n_columns, branch_count), np.float32)
    bias = np.zeros(branch_count, np.float32)
    exclusions = np.zeros((branch_count, sample.n_classes))
    for node, (left_classes, right_classes) in enumerate(splits):
        node_sample = sample.rows(np.flatnonzero(np.isin(sample.labels, [*left_classes, *right_classes])))
        is_left = np.isin(node_sample.labels, left_classes)
        svm = fit_linear_svm(replace(node_sample, targets=np.column_stack([is_left, ~is_left]).astype(np.float32)), C)
        branches = slice(2 * node, 2 * node + 2)
        weights[:, branches] = svm.weights
        bias[branches] = svm.bias
        exclusions[2 * node, right_classes] = -1
        exclusions[2 * node + 1, left_classes] = -1
    class_map = build_class_map(sample, exclusions, np.zeros(sample.n_classes))
    return Chain([LinearMap(weights, bias), Rectifier(), class_map])


def iter_class_splits(sample: Sample) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the left and right classes of each node of `svm-tree`, starting at the root."""
    sums, _, class_sizes = compute_class_sums(sample)
    centroids = divide_or_zero(sums, class_sizes).T
    squared_norms = compute_squared_norms(centroids)
    second_moments = divide_or_zero(compute_squared_norms(sample.X) @ sample.weighted_targets, class_sizes)
    radii = np.sqrt(np.maximum(second_moments - squared_norms, 0))
    distances = np.sqrt(np.maximum(squared_norms + squared_norms[:, None] - 2 * centroids @ centroids.T, 0))
    separability = distances / (radii + radii[:, None] + 1e-9)
    np.fill_diagonal(separability, -1)
    stack = [np.flatnonzero(class_sizes)]
    while stack:
        classes = stack.pop()
        if len(classes) > 1:
            node_separability = separability[np.ix_(classes, classes)]
            left_pivot, right_pivot = divmod(int(node_separability.argmax()), len(classes))
            is_left = node_separability[left_pivot] <= node_separability[right_pivot]
            split = (classes[is_left], classes[~is_left])
            stack.extend(split)
            yield split
