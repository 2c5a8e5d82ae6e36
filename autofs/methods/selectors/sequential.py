"""Sequential wrappers, which add or remove one term at a time by the recipe's cross-validated score."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from autofs.methods.registry import register
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes
from autofs.methods.selectors._subset_search import Subset, SubsetEvaluator, search_best_first, toggle_term

_Selector = Callable[..., SubsetPath]

_SHARED_DESCRIPTION = """\
Evaluating every move would be quadratic in `pool`. So after the first step it re-evaluates only the `width`
moves with the highest previous gains, and it cross-validates at most `evaluations` subsets. With `width` equal to
`pool` and enough `evaluations`, it is the textbook algorithm."""


def _register_wrapper(name: str) -> Callable[[_Selector], _Selector]:
    """Return a `register` decorator with the hyperparameters, traits and description that these selectors share."""

    def register_function(function: _Selector) -> _Selector:
        function.__doc__ = f"{inspect.getdoc(function)}\n\n{_SHARED_DESCRIPTION}"
        return register(
            "selector",
            name,
            "Kohavi and John 1997",
            settings={"pool": (40, 20, 80), "width": (3, 8), "evaluations": (200, 500)},
            cost=400,
            wrapper=True,
            extends=True,
        )(function)

    return register_function


@_register_wrapper("forward")
def select_forward(selection: Selection, pool: int, width: int, evaluations: int) -> SubsetPath:
    """Sequential forward selection: adds the term that most improves the cross-validated score, until none does."""
    evaluator = SubsetEvaluator(selection, evaluations)
    subset: Subset = ()
    for size in selection.sizes:
        while len(subset) < size:
            unselected_terms = [term for term in range(selection.n_terms) if term not in subset]
            improved_subset = _apply_best_move(evaluator, subset, unselected_terms, width)
            if improved_subset is None:
                break
            subset = improved_subset
        yield from iter_prefixes(subset, [size])


@_register_wrapper("backward")
def select_backward(selection: Selection, pool: int, width: int, evaluations: int) -> SubsetPath:
    """Sequential backward elimination: repeatedly removes the term whose removal leaves the best score."""
    evaluator = SubsetEvaluator(selection, evaluations)
    # In reverse rank order, so that a tie removes the term with the lower score.
    subset = tuple(reversed(range(selection.n_terms)))
    removed_terms = []
    while len(subset) > 1:
        fitnesses = evaluator.evaluate_moves(subset, subset, width, until_improvement=False)
        term = max(fitnesses, key=fitnesses.__getitem__) if fitnesses else max(subset, key=evaluator.gains.item)
        removed_terms.append(term)
        subset = toggle_term(subset, term)
    ranking = [*subset, *reversed(removed_terms)]
    for size in selection.sizes:
        terms = ranking[:size]
        while evaluator.evaluate_subset(terms[:-1]) > evaluator.evaluate_subset(terms) > -np.inf:
            terms.pop()
        yield from iter_prefixes(terms, [size])


@_register_wrapper("hill-climb")
def select_hill_climb(selection: Selection, pool: int, width: int, evaluations: int) -> SubsetPath:
    """Hill climbing from the empty set: makes the best addition or removal, until none improves the score."""
    evaluator = SubsetEvaluator(selection, evaluations)
    subset: Subset | None = ()
    while subset is not None:
        subset = _apply_best_move(evaluator, subset, range(selection.n_terms), width)
    return evaluator.iter_best_subsets()


@_register_wrapper("best-first")
def select_best_first(selection: Selection, pool: int, width: int, evaluations: int) -> SubsetPath:
    """Best-first search: expands the best unexpanded subset, until five expansions in a row bring no improvement."""
    evaluator = SubsetEvaluator(selection, evaluations)
    terms = range(selection.n_terms)
    search_best_first(partial(evaluator.evaluate_moves, terms=terms, width=width, until_improvement=True))
    return evaluator.iter_best_subsets()


def _apply_best_move(evaluator: SubsetEvaluator, subset: Subset, terms: Iterable[int], width: int) -> Subset | None:
    """Return `subset` with the best of `terms` toggled, or None if no move improves its fitness."""
    fitnesses = evaluator.evaluate_moves(subset, terms, width, until_improvement=True)
    if not fitnesses or max(fitnesses.values()) <= evaluator.evaluate_subset(subset):
        return None
    term = max(fitnesses, key=fitnesses.__getitem__)
    evaluator.gains[term] *= -1  # Toggling it again would undo the gain.
    return toggle_term(subset, term)
