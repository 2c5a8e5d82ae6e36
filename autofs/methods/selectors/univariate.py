"""Univariate filters, which select terms by their scores alone."""

import numpy as np

from autofs.methods.registry import register
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes


@register("selector", "top-k", "Yang and Pedersen 1997", cost=0, extends=True)
def select_top_k(selection: Selection) -> SubsetPath:
    """The k terms with the highest scores."""
    return iter_prefixes(np.arange(selection.n_terms), selection.sizes)


@register(
    "selector",
    "threshold",
    "Yang and Pedersen 1997",
    settings={"cutoff": (0.05, 0.01, 0.2), "relative": (True,)},
    cost=0,
    pool=100_000,
    extends=True,
)
def select_threshold(selection: Selection, cutoff: float, relative: bool) -> SubsetPath:
    """The terms that score above a threshold, best first.

    If `relative`, the threshold is `cutoff` times the highest score, which suits any scorer's scale. Otherwise
    it is `cutoff` itself, such as 10.83 for `chi2` or 0.65 for `auc`.
    """
    threshold = cutoff * selection.scores.max() if relative else cutoff
    return iter_prefixes(np.flatnonzero(selection.scores > threshold), selection.sizes)


@register(
    "selector",
    "pos-neg",
    "Zheng and Srihari 2003",
    settings={"positive_share": (0.8, 0.5, 0.95)},
    cost=2,
    pool=20_000,
    extends=True,
    needs_class_scores=True,
)
def select_pos_neg(selection: Selection, positive_share: float) -> SubsetPath:
    """Combines the positive (highest-scoring) and negative (lowest-scoring) terms of each class.

    Each class has an equal quota, of which the fraction `positive_share` is positive terms. The subset is
    smaller than the size if classes select the same term.
    """
    scores = selection.class_scores
    # A class with no rows has constant scores, and gets no quota.
    is_informative = np.ptp(scores, axis=0) > 0
    if is_informative.any():
        scores = scores[:, is_informative]
    term_count, class_count = scores.shape
    descending = np.argsort(-scores, axis=0, kind="stable")
    ascending = np.argsort(scores, axis=0, kind="stable")
    for size in selection.sizes:
        quotas = np.full(class_count, size // class_count)
        quotas[: size % class_count] += 1
        positive_quotas = np.floor(positive_share * quotas + 0.5)
        ranks = np.arange(min(quotas[0], term_count))[:, None]
        positive_terms = descending[: len(ranks)][ranks < positive_quotas]
        negative_terms = ascending[: len(ranks)][ranks < quotas - positive_quotas]
        yield size, np.union1d(positive_terms, negative_terms)
