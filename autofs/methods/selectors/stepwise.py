"""Forward-backward selection on the softmax loss."""

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING

import numpy as np

from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection, SubsetPath
from autofs.methods.selectors._readability import compute_term_priors
from autofs.methods.sizes import SIZE_GRID

if TYPE_CHECKING:
    from autofs.methods.solver.active_set import ActiveSet

_OVERSHOOT_FACTOR = 1.4
_GROWTH_RATE = 0.45
_SHRINK_RATE = 0.22
_BASE_CANDIDATE_COUNT = 30
_CANDIDATES_PER_ADDITION = 3
_BASE_WORKING_SET_SIZE = 1500
_WORKING_SET_SIZE_PER_TERM = 4

# The first terms are frequent, so they are expensive to evaluate but identifiable from a subsample of real rows.
_MAX_EARLY_STAGE_ROWS = 30_000
_FIRST_FULL_SAMPLE_STAGE = 50
# The stage after the checkpoint starts from its terms alone, so a resumed path equals an uninterrupted one.
_CHECKPOINT_STAGE = 200
_STAGE_AFTER_CHECKPOINT = 500


@register(
    "selector",
    "stepwise",
    "after Zhang 2011",
    settings={
        "pool": (15_000, 5000),
        "penalty": (0.6, 0.2, 2.0),
        "length_power": (0.35, 0.15, 0.5),
        "length_features": (True,),
        "fragment_prior": (0.9, 1.0, 0.6),
    },
    cost=300,
    accepts_soft=True,
    extends=True,
)
def select_stepwise(
    selection: Selection, pool: int, penalty: float, length_power: float, length_features: bool, fragment_prior: float
) -> SubsetPath:
    """Forward-backward selection on the L2-penalized log loss of a softmax regression.

    Each term is added for its loss reduction given the selected terms. At sizes 1, 2, 5, 10, 20 and so on, forward
    steps overshoot the size and backward steps remove the terms that increase the loss least. Further backward
    steps give the intermediate sizes. The loss reduction of a word fragment, which is hard to read, is multiplied
    by `fragment_prior`.
    """
    from autofs.methods.solver.active_set import ActiveSet, build_design_matrix

    def fit_model(sample: Sample, terms: np.ndarray) -> ActiveSet:
        design, fixed_count = build_design_matrix(sample, length_power, length_features, selection.kept_count)
        model = ActiveSet(design, fixed_count, sample, penalty, term_priors)
        model.reset(terms, cold_start=True)
        return model

    full_sample = selection.sample_with_kept
    term_priors = compute_term_priors(selection, fragment_prior)
    pending_sizes = list(selection.sizes)
    stages: Iterator[int] = (digit * 10**exponent for exponent in count() for digit in (1, 2, 5))
    early_sizes = [size for size in pending_sizes if size <= _CHECKPOINT_STAGE]
    if {*early_sizes, _CHECKPOINT_STAGE} <= selection.known.keys():
        yield from ((size, selection.known[size]) for size in early_sizes)
        pending_sizes = pending_sizes[len(early_sizes) :]
        terms = selection.known[_CHECKPOINT_STAGE]
        stages = (stage for stage in stages if stage > _CHECKPOINT_STAGE)
    else:
        terms = np.zeros(0, np.intp)
        rows = np.sort(full_sample.rng().permutation(len(selection.units))[:_MAX_EARLY_STAGE_ROWS])
        model = fit_model(full_sample.rows(rows), terms)

    for stage in stages:
        if stage in (_FIRST_FULL_SAMPLE_STAGE, _STAGE_AFTER_CHECKPOINT):
            model = fit_model(full_sample, terms)
        _add_terms(model, min(int(stage * _OVERSHOOT_FACTOR) + 1, selection.n_terms))
        _remove_terms(model, stage)
        terms = model.terms
        stage_sizes = [size for size in pending_sizes if size <= stage]
        yield from reversed(list(_iter_backward_path(model.copy(), stage_sizes)))
        pending_sizes = pending_sizes[len(stage_sizes) :]
        if not pending_sizes:
            return


def _iter_backward_path(model: "ActiveSet", sizes: list[int]) -> SubsetPath:
    """Yield `sizes` in descending order, visiting every grid size so that no subset depends on the other `sizes`."""
    grid_sizes = [size for size in SIZE_GRID if size < len(model)]
    for size in reversed(sizes):
        while grid_sizes and grid_sizes[-1] >= size:
            _remove_terms(model, grid_sizes.pop())
        branch = model.copy() if len(model) > size else model
        _remove_terms(branch, size)
        yield size, branch.terms


def _add_terms(model: "ActiveSet", target_size: int) -> None:
    working_set = model.screen_terms(_BASE_WORKING_SET_SIZE + _WORKING_SET_SIZE_PER_TERM * target_size)
    while len(model) < target_size:
        batch_size = min(target_size - len(model), max(1, int(_GROWTH_RATE * len(model))))
        candidates = model.screen_terms(_BASE_CANDIDATE_COUNT + _CANDIDATES_PER_ADDITION * batch_size, working_set)
        model.add_terms(candidates, batch_size)


def _remove_terms(model: "ActiveSet", target_size: int) -> None:
    while len(model) > target_size:
        batch_size = min(len(model) - target_size, max(1, int(_SHRINK_RATE * len(model))))
        model.drop_terms(batch_size)
