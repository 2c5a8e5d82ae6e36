"""Scorers that give a term one score for all classes: document frequency, entropy and impurity measures."""

import numpy as np

from autofs.methods.registry import register
from autofs.methods.sample import Contingency, Sample, divide_or_zero

_MIN_LOG_ARGUMENT = 1e-300


@register("scorer", "df", "Yang and Pedersen 1997", by_class=False, accepts_numeric=False)
def score_df(sample: Sample) -> np.ndarray:
    """Document frequency: the number of documents that contain the term."""
    return sample.table.df.astype(float)


@register("scorer", "ig", "Yang and Pedersen 1997", by_class=False)
def score_ig(sample: Sample) -> np.ndarray:
    """Information gain: the mutual information of term presence and class.

    A multi-label row counts once for each label.
    """
    return sample.table.apply_in_blocks(compute_information_gain)


@register("scorer", "su", "Hall 1999", by_class=False)
def score_su(sample: Sample) -> np.ndarray:
    """Symmetric uncertainty: `ig` divided by the mean of the term and class entropies, between 0 and 1."""
    class_sizes = sample.table.class_sizes
    class_entropy = -compute_x_log_x(class_sizes / class_sizes.sum()).sum()
    term_entropies = compute_binary_entropy(sample.table.in_class.sum(axis=1, dtype=float) / class_sizes.sum())
    return divide_or_zero(2 * score_ig(sample), term_entropies + class_entropy)


@register("scorer", "gini", "Shang et al. 2007", by_class=False)
def score_gini(sample: Sample) -> np.ndarray:
    """The improved Gini index: the sum over classes of P(term | class)² P(class | term)².

    It also rewards terms that occur in every document.
    """
    return sample.table.apply_in_blocks(_compute_gini_index)


def compute_x_log_x(x: np.ndarray | float) -> np.ndarray:
    """Return x log x, which is 0 at x = 0."""
    return x * np.log(np.maximum(x, _MIN_LOG_ARGUMENT))


def compute_binary_entropy(probabilities: np.ndarray) -> np.ndarray:
    """Return the entropy, in nats, of a Bernoulli variable with each of `probabilities`."""
    probabilities = np.clip(probabilities, 0, 1)
    return -compute_x_log_x(probabilities) - compute_x_log_x(1 - probabilities)


def _compute_gini_index(table: Contingency) -> np.ndarray:
    A = table.in_class.astype(float)
    return (divide_or_zero(A * A, table.df[:, None] * table.class_sizes) ** 2).sum(axis=1)


def compute_information_gain(table: Contingency) -> np.ndarray:
    """Return the mutual information, in nats, of each term's presence and the class."""
    with_term = table.in_class.astype(float)
    without_term = np.maximum(table.class_sizes - with_term, 0)
    conditional_log_likelihood = _compute_log_likelihood(with_term) + _compute_log_likelihood(without_term)
    gain = conditional_log_likelihood - _compute_log_likelihood(table.class_sizes)
    return np.maximum(gain / table.class_sizes.sum(), 0)


def _compute_log_likelihood(class_counts: np.ndarray) -> np.ndarray:
    """Return the maximum categorical log-likelihood, -total * entropy, along the last axis of `class_counts`."""
    ones = np.ones(class_counts.shape[-1])
    return compute_x_log_x(class_counts) @ ones - compute_x_log_x(class_counts @ ones)
