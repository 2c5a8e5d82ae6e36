"""Filters that compare terms within each document."""

import numpy as np

from autofs.methods.registry import register
from autofs.methods.scorers.counts import compute_relative_counts, score_wdf
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes

_RELATIVE_TOLERANCE = 1e-9
_MIN_HIGH_TF_COUNT = 3
_MIN_HIGH_TF_RELATIVE_COUNT = 0.8


@register(
    "selector",
    "per-document",
    "after Fung, Morstatter and Liu 2011",
    cost=3,
    pool=20_000,
    extends=True,
    accepts_numeric=False,
)
def select_per_document(selection: Selection) -> SubsetPath:
    """Keeps each document's best term and those that score above its mean, so that no document becomes empty.

    It determines its own subset size; smaller sizes keep the top-ranked terms, and so can leave documents empty.
    """
    sample = selection.sample
    scores = np.maximum(selection.scores, 0)
    terms = sample.csr.indices
    term_counts = np.diff(sample.csr.indptr)
    rows = np.repeat(np.arange(len(sample)), term_counts)
    score_sums = np.bincount(rows, scores[terms])
    # The objective, fraction of score minus fraction of terms, increases exactly for terms above the mean.
    is_selected = scores[terms] * term_counts[rows] > score_sums[rows] * (1 + _RELATIVE_TOLERANCE)
    ranks = np.argsort(np.argsort(-selection.scores, kind="stable"))[terms]
    best_ranks = np.full(len(sample), selection.n_terms)
    np.minimum.at(best_ranks, rows, ranks)
    is_selected |= ranks == best_ranks[rows]
    return iter_prefixes(np.flatnonzero(np.bincount(terms[is_selected])), selection.sizes)


@register(
    "selector",
    "htf-wdf",
    "after Li and Chen 2012",
    settings={"pool": (20_000, 2000), "wdf_share": (0.8, 0.5)},
    cost=2,
    accepts_numeric=False,
    extends=True,
)
def select_htf_wdf(selection: Selection, pool: int, wdf_share: float) -> SubsetPath:
    """The top terms by weighted document frequency (`wdf`), followed by terms with a high term frequency.

    A term frequency is high if, in some document, it is at least 3 and at least 0.8 of the document's maximum.
    `wdf` fills the fraction `wdf_share` of the size, and high-frequency terms fill the rest in the same order.
    """
    sample = selection.sample
    ranking = np.argsort(-score_wdf(sample), kind="stable")
    is_high = compute_relative_counts(sample).data >= _MIN_HIGH_TF_RELATIVE_COUNT
    is_high &= sample.csc.data >= _MIN_HIGH_TF_COUNT
    entry_terms = np.repeat(np.arange(selection.n_terms), np.diff(sample.csc.indptr))
    has_high_tf = np.zeros(selection.n_terms, bool)
    has_high_tf[entry_terms[is_high]] = True
    for size in selection.sizes:
        top_terms, other_terms = np.split(ranking, [max(1, round(wdf_share * size))])
        yield size, np.concatenate([top_terms, other_terms[has_high_tf[other_terms]]])[:size]
