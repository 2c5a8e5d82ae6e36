"""Filters that remove terms with correlated counts."""

import numpy as np

from autofs.methods.registry import register
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes
from autofs.methods.selectors._pairwise import compute_covariances

# Rounding makes ties go to the higher score, whatever the order in which rows were summed.
_DISTANCE_DECIMALS = 12


@register(
    "selector",
    "decorrelate",
    "Guyon and Elisseeff 2003",
    settings={"pool": (2000, 500), "limit": (0.9, 0.6, 0.3)},
    cost=15,
    extends=True,
)
def select_decorrelate(selection: Selection, pool: int, limit: float) -> SubsetPath:
    """Selects terms in rank order, skipping any whose absolute correlation with a selected term exceeds `limit`.

    Quadratic in `pool`.
    """
    covariances = compute_covariances(selection.sample.csr, selection.sample.weights)
    standard_deviations = np.sqrt(covariances.diagonal())
    is_redundant = np.zeros(selection.n_terms, bool)
    selected_terms = []
    for term in range(selection.n_terms):
        if not is_redundant[term]:
            selected_terms.append(term)
            is_redundant |= np.abs(covariances[term]) > limit * standard_deviations[term] * standard_deviations
    return iter_prefixes(selected_terms, selection.sizes)


@register(
    "selector",
    "mici",
    "after Mitra, Murthy and Pal 2002",
    settings={"pool": (500, 200, 1000), "neighbour_share": (0.5, 0.25, 0.75)},
    cost=5,
    extends=True,
)
def select_mici(selection: Selection, pool: int, neighbour_share: float) -> SubsetPath:
    """Unsupervised feature-similarity selection by the maximal information compression index.

    It keeps the term with the most compact nearest-neighbour set, removes those neighbours, and repeats with
    smaller sets. The first set is the fraction `neighbour_share` of the pool. It determines its own subset size;
    smaller sizes keep the top-ranked terms. Quadratic in `pool`.
    """
    covariances = compute_covariances(selection.sample.csr, selection.sample.weights)
    terms = np.flatnonzero(covariances.diagonal() > 0)
    all_distances = compute_compression_index(covariances)
    np.fill_diagonal(all_distances, -1)  # A term sorts before its neighbours, even before a duplicate.
    neighbor_count = min(max(1, int(neighbour_share * len(terms))), len(terms) - 1)
    max_radius = None
    while neighbor_count >= 1:
        distances = all_distances[np.ix_(terms, terms)]
        radii = np.sort(distances, axis=1)[:, 1 : neighbor_count + 1]
        if max_radius is None:
            max_radius = radii[:, -1].min()
        else:
            neighbor_count = int((radii.min(axis=0, initial=np.inf) <= max_radius).sum())
            if neighbor_count <= 1:
                break
        center = radii[:, neighbor_count - 1].argmin()
        neighbors = np.argsort(distances[center], kind="stable")[1 : neighbor_count + 1]
        terms = np.delete(terms, neighbors)
    return iter_prefixes(terms, selection.sizes)


def compute_compression_index(covariances: np.ndarray) -> np.ndarray:
    """Return the smaller eigenvalue of each pair's 2x2 covariance matrix, which is 0 under perfect correlation."""
    variances = covariances.diagonal()
    traces = np.add.outer(variances, variances)
    eigenvalue_gaps = np.hypot(np.subtract.outer(variances, variances), 2 * covariances)
    return np.maximum(traces - eigenvalue_gaps, 0).round(_DISTANCE_DECIMALS) / 2
