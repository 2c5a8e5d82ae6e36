"""Helpers that methods share during fitting: row subsampling, seeding, and classes without rows."""

import random
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from autofs.methods.sample import Sample
from autofs.runtime.maps import LinearMap

_MIN_ROWS_PER_CLASS = 3
_SATURATED_LOGIT = 10.0
_GLOBAL_RANDOM_LOCK = threading.RLock()


def subsample(sample: Sample, max_rows: int) -> Sample:
    """Return `sample`, or `max_rows` random rows of it that include a few of every class."""
    if len(sample) <= max_rows:
        return sample
    return sample.rows(sample_row_indices(sample.targets, max_rows, sample.seed))


def sample_row_indices(targets: np.ndarray, max_rows: int, seed: int) -> np.ndarray:
    """Return the sorted indices of the rows that `subsample` keeps."""
    permutation = np.random.default_rng(seed).permutation(len(targets))
    is_required = np.zeros(len(targets), dtype=bool)
    for is_in_class in (targets[permutation] > 0.5).T:
        is_required[np.flatnonzero(is_in_class)[:_MIN_ROWS_PER_CLASS]] = True
    required_first = np.argsort(~is_required, kind="stable")
    return np.sort(permutation[required_first[:max_rows]])


def to_row_major(sample: Sample) -> Any:
    """Return `sample.X` in CSR format, or unchanged if it is dense."""
    return sample.csr if sparse.issparse(sample.X) else sample.X


def get_sklearn_seed(sample: Sample) -> int:
    """Return `sample.seed` reduced to the range of scikit-learn's `random_state`."""
    return sample.seed % 2**32


@contextmanager
def seed_global_random(seed: int) -> Iterator[None]:
    """Lock and seed the `random` module, which DEAP draws from, and restore the caller's state on exit."""
    with _GLOBAL_RANDOM_LOCK:
        state = random.getstate()
        random.seed(int(seed))
        try:
            yield
        finally:
            random.setstate(state)


@contextmanager
def ignore_convergence_warnings() -> Iterator[None]:
    """Suppress scikit-learn's ConvergenceWarning, for fits with a deliberately low iteration limit."""
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def compute_class_priors(sample: Sample) -> np.ndarray:
    """Return the weighted fraction of rows in each class."""
    return sample.weighted_targets.sum(axis=0, dtype=float) / sample.weights.sum(dtype=float)


def build_class_map(sample: Sample, weights: np.ndarray, bias: np.ndarray) -> LinearMap:
    """Return the map `X @ weights + bias`, with the scores of degenerate classes overridden.

    A class without rows is never predicted. In multi-label data, a label of every row is always predicted.
    """
    weights = np.array(weights, np.float32, order="C")
    bias = np.array(bias, np.float32)
    is_empty = ~sample.targets.any(axis=0)
    if sample.multilabel:
        is_constant = is_empty | (sample.targets == 1).all(axis=0)
        weights[:, is_constant] = 0
        bias[is_constant] = np.where(is_empty, -_SATURATED_LOGIT, _SATURATED_LOGIT)[is_constant]
    else:
        majority_class = compute_class_priors(sample).argmax()
        weights[:, is_empty] = weights[:, [majority_class]]
        bias[is_empty] = bias[majority_class] - _SATURATED_LOGIT
    return LinearMap(weights, bias)


def fit_one_versus_rest(
    sample: Sample, feature_count: int, fit_binary: Callable[[np.ndarray], tuple[np.ndarray, float]]
) -> LinearMap:
    """Fit one binary model per class, or a single one for a binary problem.

    `fit_binary` takes the mask of positive rows, and returns `feature_count` weights and a bias.
    """
    weights = np.zeros((feature_count, sample.n_classes))
    bias = np.zeros(sample.n_classes)
    is_binary = sample.n_classes == 2 and not sample.multilabel
    for class_index in [1] if is_binary else range(sample.n_classes):
        is_positive = sample.targets[:, class_index] > 0.5
        if is_positive.any() and not is_positive.all():
            weights[:, class_index], bias[class_index] = fit_binary(is_positive)
    if is_binary:
        weights[:, 0] = -weights[:, 1]
        bias[0] = -bias[1]
    return build_class_map(sample, weights, bias)
