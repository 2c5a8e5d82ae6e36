"""FS-FAI: selection by frequent and associated itemsets."""

from typing import Any

import numpy as np

from autofs.methods.registry import register
from autofs.methods.sample import divide_or_zero
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes
from autofs.methods.selectors._pairwise import compute_gram_matrix

_TOLERANCE = 1e-6


@register(
    "selector",
    "fai",
    "after Farghaly and Abd El-Hafeez 2022",
    settings={
        "pool": (300, 100, 600),
        "support": (5, 2, 20),
        "all_confidence": (0.1, 0.3),
        "confidence": (0.6, 0.4, 0.8),
    },
    cost=30,
    extends=True,
)
def select_fai(selection: Selection, pool: int, support: float, all_confidence: float, confidence: float) -> SubsetPath:
    """Keeps the terms of frequent itemsets, of up to three terms, that form class association rules.

    An itemset must occur in `support` documents, and in the fraction `all_confidence` of those that contain its
    most frequent term. Its rule's confidence must be at least `confidence`, and higher than that of each of its
    subsets. It determines its own subset size; smaller sizes keep the top-ranked terms. Memory is quadratic in
    `pool`, and time up to cubic.
    """
    sample = selection.sample
    presence = sample.presence.tocsr()

    def is_frequent(supports: np.ndarray, max_term_supports: np.ndarray) -> np.ndarray:
        return supports >= np.maximum(support, all_confidence * max_term_supports) - _TOLERANCE

    def is_productive(confidences: np.ndarray, max_subset_confidences: np.ndarray | float) -> np.ndarray:
        return (confidences >= confidence - _TOLERANCE) & (confidences > max_subset_confidences + _TOLERANCE)

    # The diagonals are the itemsets of one term.
    supports, confidences = _compute_pair_statistics(presence, sample.targets, sample.weights)
    max_term_supports = np.maximum.outer(supports.diagonal(), supports.diagonal())
    max_term_confidences = np.maximum.outer(confidences.diagonal(), confidences.diagonal())
    is_frequent_pair = is_frequent(supports, max_term_supports)
    is_selected = is_frequent_pair.diagonal() & is_productive(confidences.diagonal(), 0)
    is_selected |= (is_frequent_pair & is_productive(confidences, max_term_confidences)).any(axis=1)

    max_pair_confidences = np.maximum(confidences, max_term_confidences)
    for term in np.flatnonzero(is_frequent_pair.diagonal() & ~is_selected):
        # Apriori pruning: a frequent triple contains only frequent pairs.
        partners = np.flatnonzero(is_frequent_pair[term])
        pairs = np.ix_(partners, partners)
        rows = sample.presence[:, term].indices
        triple_supports, triple_confidences = _compute_pair_statistics(
            presence[rows][:, partners].toarray(), sample.targets[rows], sample.weights[rows]
        )
        partner_confidences = max_pair_confidences[term, partners]
        max_subset_confidences = np.maximum(
            max_pair_confidences[pairs], np.maximum.outer(partner_confidences, partner_confidences)
        )
        is_frequent_triple = is_frequent(triple_supports, np.maximum(max_term_supports[pairs], supports[term, term]))
        is_selected[term] = (is_frequent_triple & is_productive(triple_confidences, max_subset_confidences)).any()
    return iter_prefixes(np.flatnonzero(is_selected), selection.sizes)


def _compute_pair_statistics(presence: Any, targets: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the support of each pair of columns, and the confidence of its rule for its majority class."""
    supports = compute_gram_matrix(presence, weights)
    max_class_supports = np.zeros_like(supports)
    for class_targets in targets.T[targets.any(axis=0)]:
        rows = np.flatnonzero(class_targets)
        class_supports = compute_gram_matrix(presence[rows], weights[rows] * class_targets[rows])
        np.maximum(max_class_supports, class_supports, out=max_class_supports)
    return supports, divide_or_zero(max_class_supports, supports)
