"""Run a selector outside any search."""

from dataclasses import replace

import numpy as np

from autofs.methods.selection import Selection


def fit_nearest_centroid(counts):
    """Fit a classifier fast enough for wrappers to call many times."""
    means = counts.targets.T @ counts.X.toarray() / (counts.targets.sum(axis=0)[:, None] + 1)
    return lambda other: other.X.toarray() @ means.T - (means**2).sum(axis=1) / 2


def make_selection(method, sample, sizes):
    selection, _ = Selection.from_sample(sample, sizes, "ngl" if method.needs_class_scores else "chi2")
    return replace(selection, fit=fit_nearest_centroid)


def make_unranked_selection(sample, sizes, scores=None):
    """Return a selection whose pool is the columns of `sample` in their original order."""
    scores = np.arange(sample.n_columns, 0, -1) if scores is None else scores
    return replace(Selection.from_sample(sample, sizes)[0], scores=np.array(scores, float), load=lambda: sample)


def compute_path(method, selection, **settings):
    return {size: sorted(subset.tolist()) for size, subset in method(selection, **settings)}
