"""Leave-one-out contributions of a text's terms, and of its length, to its class scores."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from autofs.inspection.columns import get_output_features
from autofs.inspection.weights import (
    centre_scores,
    compute_intercepts,
    compute_probabilities,
    compute_scores,
    is_linear,
)
from autofs.runtime.model import Model

LENGTH_NAME = "(length)"
_MAX_BATCH_CELLS = 2_000_000
_MAX_DECIDING_TERMS = 5


@dataclass(frozen=True)
class Contributions:
    """One entry for each feature of each row, in row order.

    The length features share one, as do a column's indicators.
    """

    rows: np.ndarray
    columns: np.ndarray
    """The term's index, or the number of terms for document length."""
    scores: np.ndarray
    """How far the row's centred score would fall without the feature. In a linear model, value times weight."""
    probabilities: np.ndarray
    """How far the row's probability would fall without the feature."""


def compute_contributions(model: Model, values: sparse.csr_matrix, class_weights: np.ndarray) -> Contributions:
    """Ablate each feature of `values`, the weighter's output. `class_weights`, rows by classes, selects the classes."""
    row_widths = np.diff(values.indptr)
    output_features = get_output_features(model)
    feature_count = len(model.counter.terms) + 1
    entries = values.tocoo()
    keys, entry_indices = np.unique(
        entries.row.astype(np.int64) * feature_count + output_features[entries.col], return_inverse=True
    )
    rows, columns = np.divmod(keys, feature_count)
    features = sparse.csr_matrix((entries.data, (entry_indices, entries.col)), (len(keys), values.shape[1]))
    scores = compute_scores(model, values)
    probabilities = compute_probabilities(model, scores)
    intercepts = compute_intercepts(model) if is_linear(model) else None
    cells_per_entry = max(class_weights.shape[1], row_widths.max(initial=1) if intercepts is None else 1)
    batch_size = max(1, _MAX_BATCH_CELLS // cells_per_entry)

    result = Contributions(rows, columns, np.zeros(len(rows)), np.zeros(len(rows)))
    for start in range(0, len(rows), batch_size):
        batch = slice(start, start + batch_size)
        batch_rows = rows[batch]
        if intercepts is None:
            ablated = compute_scores(model, values[batch_rows] - features[batch])
        else:
            ablated = scores[batch_rows] - centre_scores(model, compute_scores(model, features[batch]), intercepts)
        score_changes = centre_scores(model, scores[batch_rows], ablated)
        probability_changes = probabilities[batch_rows] - compute_probabilities(model, ablated)
        result.scores[batch] = (score_changes * class_weights[batch_rows]).sum(axis=1)
        result.probabilities[batch] = (probability_changes * class_weights[batch_rows]).sum(axis=1)
    return result


def list_deciding_terms(model: Model, values: sparse.csr_matrix, predicted: np.ndarray) -> list[list[str]]:
    """Return, for each row, the terms (and LENGTH_NAME) that add most to the score of its `predicted` classes."""
    names = [*model.counter.terms, LENGTH_NAME]
    contributions = compute_contributions(model, values, predicted)
    # A probability that has saturated at 1 does not change.
    supporting = np.flatnonzero((contributions.scores > 0) & (contributions.probabilities >= 0))
    order = supporting[np.lexsort([-contributions.scores[supporting], contributions.rows[supporting]])]
    columns = contributions.columns[order].tolist()
    row_starts = np.searchsorted(contributions.rows[order], np.arange(values.shape[0] + 1))
    return [
        [names[column] for column in columns[start:end][:_MAX_DECIDING_TERMS]] for start, end in pairwise(row_starts)
    ]
