"""Information-theoretic filters that trade relevance to the class against redundancy between terms."""

import numpy as np

from autofs.methods.registry import register
from autofs.methods.sample import Sample, divide_or_zero, normalize_weights
from autofs.methods.scorers.information import compute_binary_entropy, compute_x_log_x, score_ig, score_su
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes
from autofs.methods.selectors._pairwise import compute_gram_matrix
from autofs.methods.selectors._subset_search import Subset, search_best_first

# Smaller values are rounding error.
_MIN_MUTUAL_INFORMATION = 1e-12


@register("selector", "mrmr", "Peng, Long and Ding 2005", settings={"pool": (1000, 300, 3000)}, cost=10, extends=True)
def select_mrmr(selection: Selection, pool: int) -> SubsetPath:
    """Minimum redundancy, maximum relevance (mRMR) selection by mutual information.

    Each step adds the term whose mutual information with the class most exceeds its mean mutual information with
    the selected terms. Quadratic in `pool`.
    """
    relevance = score_ig(selection.sample)
    joint_probabilities = _compute_joint_probabilities(selection.sample)
    redundancy = np.zeros(selection.n_terms)
    selected_terms: list[int] = []
    for size in selection.sizes:
        while len(selected_terms) < min(size, selection.n_terms):
            term = int(np.argmax(relevance - redundancy / max(len(selected_terms), 1)))
            selected_terms.append(term)
            redundancy += _compute_mutual_information(joint_probabilities, term)
            redundancy[term] = np.inf
        yield size, np.array(selected_terms)


@register("selector", "cfs", "Hall 1999", settings={"pool": (500, 200, 1000)}, cost=10, extends=True)
def select_cfs(selection: Selection, pool: int) -> SubsetPath:
    """Correlation-based feature selection (CFS) by best-first search.

    A subset's merit rises with its terms' symmetric uncertainty with the class, and falls with that between its
    terms. It determines its own subset size; smaller sizes keep the terms added first. Quadratic in `pool`.
    """
    relevance = score_su(selection.sample)
    correlations = _compute_pairwise_symmetric_uncertainty(selection.sample)

    def evaluate_additions(subset: Subset) -> dict[int, float]:
        terms = list(subset)
        redundancy = correlations[terms].sum(axis=0)
        merits = (relevance[terms].sum() + relevance) / np.sqrt(redundancy[terms].sum() + 2 * redundancy + 1)
        unselected_terms = np.delete(np.arange(selection.n_terms), terms)
        return dict(zip(unselected_terms.tolist(), merits[unselected_terms].tolist(), strict=True))

    return iter_prefixes(search_best_first(evaluate_additions), selection.sizes)


def _compute_joint_probabilities(sample: Sample) -> np.ndarray:
    """Return the weighted fraction of rows that contain each pair of terms."""
    return compute_gram_matrix(sample.presence.tocsr(), normalize_weights(sample.weights))


def _compute_mutual_information(joint_probabilities: np.ndarray, term: int) -> np.ndarray:
    """Return the mutual information between the presence of `term` and that of every term."""
    joint = joint_probabilities[term]
    marginals = joint_probabilities.diagonal()
    cells = np.maximum([joint, marginals - joint, marginals[term] - joint, 1 - marginals - marginals[term] + joint], 0)
    entropy_sums = compute_binary_entropy(marginals) + compute_binary_entropy(marginals[term])
    information = entropy_sums + compute_x_log_x(cells).sum(axis=0)
    return np.where(information > _MIN_MUTUAL_INFORMATION, information, 0)


def _compute_pairwise_symmetric_uncertainty(sample: Sample) -> np.ndarray:
    joint_probabilities = _compute_joint_probabilities(sample)
    entropies = compute_binary_entropy(joint_probabilities.diagonal())
    uncertainties = np.empty(joint_probabilities.shape)
    for term, entropy in enumerate(entropies):
        information = _compute_mutual_information(joint_probabilities, term)
        uncertainties[term] = divide_or_zero(2 * information, entropy + entropies)
    np.fill_diagonal(uncertainties, 1)
    return uncertainties
