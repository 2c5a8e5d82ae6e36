"""Naive Bayes classifiers, for counts or other non-negative values."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from autofs.methods.fitting import build_class_map, compute_class_priors
from autofs.methods.registry import get_method, register
from autofs.methods.sample import Sample
from autofs.methods.scorers.information import compute_x_log_x
from autofs.runtime.maps import Chain, LinearMap, Presence, Rectifier

_ALPHAS = (1.0, 0.03, 0.1, 0.3)
_MIN_PROBABILITY = 1e-30
_TIE_BREAKING_SCALE = 1e-6


class ClassSums(NamedTuple):
    """The weighted column sums inside and outside each class, of shape (columns, classes), and the class sizes."""

    in_class: np.ndarray
    out_of_class: np.ndarray
    class_sizes: np.ndarray


def compute_class_sums(sample: Sample) -> ClassSums:
    in_class = np.asarray(sample.X.T @ sample.weighted_targets, dtype=float)
    out_of_class = np.maximum((sample.X.T @ sample.weights)[:, None] - in_class, 0)
    return ClassSums(in_class, out_of_class, sample.weighted_targets.sum(axis=0, dtype=float))


def compute_log_likelihoods(counts: np.ndarray, alpha: float) -> np.ndarray:
    """Return log P(term | class) from `counts` of shape (terms, classes), with additive smoothing `alpha`."""
    return np.log(counts + alpha) - np.log(counts.sum(axis=0) + alpha * len(counts))


def compute_log_priors(sample: Sample) -> np.ndarray:
    """Return each class's log prior, or each label's prior log odds for multi-label data."""
    priors = compute_class_priors(sample)
    log_priors = np.log(priors + _MIN_PROBABILITY)
    if sample.multilabel:
        return log_priors - np.log(np.maximum(1 - priors, _MIN_PROBABILITY))
    return log_priors


def binarize_sample(sample: Sample) -> Sample:
    """Return `sample` with 1 wherever a term is present."""
    return sample.with_values(Presence().transform(sample.X))


@register(
    "classifier",
    "multinomial-nb",
    "McCallum and Nigam 1998",
    settings={"alpha": _ALPHAS},
    accepts_signed=False,
    linear=True,
)
def fit_multinomial_nb(sample: Sample, alpha: float) -> LinearMap:
    """Multinomial naive Bayes with additive smoothing `alpha`."""
    sums = compute_class_sums(sample)
    weights = compute_log_likelihoods(sums.in_class, alpha)
    if sample.multilabel:
        weights -= compute_log_likelihoods(sums.out_of_class, alpha)
    return build_class_map(sample, weights, compute_log_priors(sample))


@register(
    "classifier",
    "weighted-nb",
    "after Kim, Rim, Yook and Lim 2002",
    settings={"alpha": _ALPHAS, "scorer": ("chi2", "ig")},
    accepts_signed=False,
    linear=True,
)
def fit_weighted_nb(sample: Sample, alpha: float, scorer: str) -> LinearMap:
    """Feature-weighted `multinomial-nb`: each term's log likelihood is scaled by its score over the mean score."""
    scores = get_method("scorer", scorer)(sample).reshape(sample.n_columns, -1).max(axis=1)
    importances = scores / scores.mean() if scores.any() else np.ones_like(scores)
    weights = fit_multinomial_nb(sample, alpha).weights * importances[:, None]
    return build_class_map(sample, weights, compute_log_priors(sample))


@register(
    "classifier",
    "bernoulli-nb",
    "McCallum and Nigam 1998",
    settings={"alpha": _ALPHAS},
    accepts_signed=False,
    linear=True,
)
def fit_bernoulli_nb(sample: Sample, alpha: float) -> Chain:
    """Multivariate Bernoulli naive Bayes, in which both the presence and the absence of a term are evidence."""
    sums = compute_class_sums(binarize_sample(sample))
    weights = _compute_bernoulli_weights(sums.in_class, sums.class_sizes, alpha)
    if sample.multilabel:
        complement_sizes = np.maximum(sample.weights.sum() - sums.class_sizes, 0)
        weights -= _compute_bernoulli_weights(sums.out_of_class, complement_sizes, alpha)
    return Chain([Presence(), build_class_map(sample, weights[:-1], weights[-1] + compute_log_priors(sample))])


def _compute_bernoulli_weights(document_counts: np.ndarray, class_sizes: np.ndarray, alpha: float) -> np.ndarray:
    """Return each term's log odds of presence, then a last row with the log likelihood of an empty document."""
    log_absent_counts = np.log(np.maximum(class_sizes - document_counts, 0) + alpha)
    log_odds = np.log(document_counts + alpha) - log_absent_counts
    empty_log_likelihood = (log_absent_counts - np.log(class_sizes + 2 * alpha)).sum(axis=0)
    return np.vstack([log_odds, empty_log_likelihood])


@register(
    "classifier",
    "complement-nb",
    "Rennie et al. 2003",
    settings={"alpha": _ALPHAS},
    accepts_signed=False,
    accepts_multilabel=False,
    linear=True,
)
def fit_complement_nb(sample: Sample, alpha: float) -> LinearMap:
    """Complement naive Bayes, which estimates each class from all the others and suits imbalanced classes."""
    sums = compute_class_sums(sample)
    # The model has no prior. This bias only decides for a text with none of the terms.
    bias = _TIE_BREAKING_SCALE * sums.class_sizes / sums.class_sizes.sum()
    return build_class_map(sample, -compute_log_likelihoods(sums.out_of_class, alpha), bias)


@register(
    "classifier",
    "auxiliary-nb",
    "after Zhang and Gao 2011",
    settings={"alpha": _ALPHAS},
    cost=6,
    accepts_signed=False,
    accepts_multilabel=False,
    pool=1000,
)
def fit_auxiliary_nb(sample: Sample, alpha: float) -> Chain:
    """`bernoulli-nb` in which each term is also conditioned on the presence of one auxiliary term.

    The auxiliary term is the one with the highest conditional mutual information given the class. The
    cost is quadratic, so it uses a pool of terms.
    """
    if sample.n_columns == 1:
        return fit_bernoulli_nb(sample, alpha)
    sample = binarize_sample(sample)
    auxiliaries = find_auxiliary_terms(sample)
    term_counts, _, class_sizes = compute_class_sums(sample)
    pair_counts = sample.csc.multiply(sample.csc[:, auxiliaries]).T @ sample.weighted_targets
    # Axis 0 is the presence of the auxiliary term, and axis 1 that of the term.
    counts = np.array(
        [
            [class_sizes - term_counts - term_counts[auxiliaries] + pair_counts, term_counts - pair_counts],
            [term_counts[auxiliaries] - pair_counts, pair_counts],
        ]
    )
    counts = np.maximum(counts, 0) + alpha
    (neither, term_only), (auxiliary_only, both) = np.log(counts / counts.sum(axis=1, keepdims=True))
    main_effects = term_only - neither
    np.add.at(main_effects, auxiliaries, auxiliary_only - neither)
    interactions = both - term_only - auxiliary_only + neither
    bias = neither.sum(axis=0) + compute_log_priors(sample)
    class_map = build_class_map(sample, np.vstack([main_effects, interactions]), bias)
    return Chain([Presence(), _build_interaction_map(auxiliaries), Rectifier(), class_map])


def _build_interaction_map(auxiliaries: np.ndarray) -> LinearMap:
    """Map binary x to [x, x + x[auxiliaries] - 1]. After a ReLU, the second half is their logical AND."""
    term_count = len(auxiliaries)
    identity = sparse.identity(term_count, np.float32, "csr")
    weights = sparse.hstack([identity, identity + identity[auxiliaries].T], "csr")
    return LinearMap(weights, np.repeat(np.array([0, -1], np.float32), term_count))


def find_auxiliary_terms(sample: Sample) -> np.ndarray:
    """Return, for each binary column, the other column of highest mutual information given the class."""
    information = np.zeros((sample.n_columns, sample.n_columns))
    for row_weights in sample.weighted_targets.T.astype(float):
        rows = np.flatnonzero(row_weights)
        terms = np.flatnonzero(sample.csr[rows].getnnz(axis=0))
        X = sample.csr[rows][:, terms]
        class_size = row_weights.sum()
        pair_counts = (X.T @ X.multiply(row_weights[rows, None])).toarray()
        term_counts = pair_counts.diagonal()
        exclusive_counts = term_counts - pair_counts
        neither_counts = class_size - term_counts[:, None] - exclusive_counts
        marginal_part = compute_x_log_x(term_counts) + compute_x_log_x(class_size - term_counts)
        asymmetric_part = compute_x_log_x(exclusive_counts) - marginal_part
        symmetric_part = compute_x_log_x(pair_counts) + compute_x_log_x(neither_counts) + compute_x_log_x(class_size)
        information[np.ix_(terms, terms)] += symmetric_part + asymmetric_part + asymmetric_part.T
    np.fill_diagonal(information, -np.inf)
    return information.argmax(axis=1)
