"""The loop of recursive feature elimination."""

from collections.abc import Callable

import numpy as np

from autofs.methods.sample import Sample
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes


def eliminate_recursively(
    selection: Selection, sample: Sample, step: float, compute_importances: Callable[[Sample], np.ndarray]
) -> SubsetPath:
    """Repeatedly remove the least important fraction `step` of the pool.

    `sample` has the columns of `selection.sample_with_kept`. `compute_importances` receives the kept and the
    remaining columns, and returns a value for each.
    """
    ranking = np.arange(selection.n_terms)
    size = selection.n_terms
    while size > 1:
        terms = ranking[:size]
        importances = compute_importances(sample.columns(selection.prepend_kept(terms)))[selection.kept_count :]
        ranking[:size] = terms[np.argsort(-importances, kind="stable")]
        size = min(size - 1, round(size * (1 - step)))
    return iter_prefixes(ranking, selection.sizes)
