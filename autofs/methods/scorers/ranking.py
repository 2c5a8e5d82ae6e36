"""Aggregation of per-class scores into one ranking of terms."""

import numpy as np

SCORE_AGGREGATIONS = ("max", "round-robin", "weighted-mean")

_MAX_ROUND_ROBIN_TERMS = 20_000


def rank_terms(scores: np.ndarray, combine: str, class_sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the term indices, best first, and each term's aggregate score. The sort is stable.

    `scores` has shape (n_terms,) or (n_terms, n_classes). `combine` is one of `COMBINATIONS`. Classes whose
    entry in `class_sizes` is 0 are ignored.
    """
    if scores.ndim == 2:
        has_rows = class_sizes > 0
        class_scores = scores if has_rows.all() else scores[:, has_rows]
        priors = class_sizes[has_rows] / class_sizes.sum()
        scores = class_scores @ priors if combine == "weighted-mean" else class_scores.max(axis=1)
        if combine == "round-robin":
            return _rank_round_robin(class_scores, scores), scores
    return np.argsort(-scores, kind="stable"), scores


def _rank_round_robin(class_scores: np.ndarray, max_scores: np.ndarray) -> np.ndarray:
    """Let each class in turn add its best unranked term (Forman 2004); rank the remainder by `max_scores`."""
    term_count = min(_MAX_ROUND_ROBIN_TERMS, len(max_scores))
    queues = []
    for scores in class_scores.T:
        top_terms = np.flatnonzero(scores >= np.partition(scores, -term_count)[-term_count])
        class_ranking = top_terms[np.argsort(-scores[top_terms], kind="stable")[:term_count]]
        queues.append(iter(class_ranking.tolist()))
    ranked_terms: dict[int, None] = {}  # An ordered set.
    for turn in range(term_count):
        term = next(term for term in queues[turn % len(queues)] if term not in ranked_terms)
        ranked_terms[term] = None
    ranking = list(ranked_terms)
    max_ranking = np.argsort(-max_scores, kind="stable")
    return np.concatenate([ranking, max_ranking[~np.isin(max_ranking, ranking)]])
