"""Local search over subsets. A move toggles one term: it adds the term if absent and removes it if present."""

import heapq
from collections.abc import Callable, Iterable
from itertools import count

import numpy as np

from autofs.methods.selection import Selection, SubsetPath

Subset = tuple[int, ...]
"""Pool indices, in insertion order."""

_MAX_EXPANSIONS_WITHOUT_IMPROVEMENT = 5
_MAX_CHILDREN = 20
_MIN_IMPROVEMENT = 1e-9


def toggle_term(subset: Subset, term: int) -> Subset:
    if term in subset:
        return tuple(member for member in subset if member != term)
    return (*subset, term)


def search_best_first(evaluate_moves: Callable[[Subset], dict[int, float]]) -> Subset:
    """Return the best subset of a best-first search that starts from the empty set.

    `evaluate_moves` takes a subset and returns, by term, its fitness after toggling that term.
    """
    best_subset: Subset = ()
    best_fitness = -np.inf
    expansions_without_improvement = 0
    tie_breaker = count()
    queue = [(np.inf, next(tie_breaker), best_subset)]
    visited = {frozenset(best_subset)}
    while queue and expansions_without_improvement < _MAX_EXPANSIONS_WITHOUT_IMPROVEMENT:
        *_, subset = heapq.heappop(queue)
        fitnesses = evaluate_moves(subset)
        expansions_without_improvement += 1
        for term in heapq.nlargest(_MAX_CHILDREN, fitnesses, key=fitnesses.__getitem__):
            child = toggle_term(subset, term)
            if frozenset(child) in visited:
                continue
            visited.add(frozenset(child))
            heapq.heappush(queue, (-fitnesses[term], next(tie_breaker), child))
            if fitnesses[term] > best_fitness + _MIN_IMPROVEMENT:
                best_subset = child
                best_fitness = fitnesses[term]
                expansions_without_improvement = 0
    return best_subset


class SubsetEvaluator:
    """Caches `selection.fitness` for up to `max_evaluations` subsets, and evaluates moves lazily."""

    def __init__(self, selection: Selection, max_evaluations: float = np.inf) -> None:
        self._selection = selection
        self._max_evaluations = max_evaluations
        self.fitnesses: dict[Subset, float] = {}
        self.gains = np.full(selection.n_terms, np.inf)
        """The change in fitness when each term was last toggled, or infinity if it never was."""

    def evaluate_subset(self, subset: Iterable[int]) -> float:
        """Return the fitness of `subset`, or -inf if it is empty or would exceed `max_evaluations`."""
        terms = tuple(sorted(subset))
        if terms and terms not in self.fitnesses and len(self.fitnesses) < self._max_evaluations:
            self.fitnesses[terms] = self._selection.fitness(np.array(terms))
        return self.fitnesses.get(terms, -np.inf)

    def evaluate_moves(
        self, subset: Subset, terms: Iterable[int], width: int, *, until_improvement: bool
    ) -> dict[int, float]:
        """Return, by term, the fitness of `subset` after toggling that term.

        `terms` are tried by descending `gains`, until `width` have been evaluated and none is left untried.
        With `until_improvement`, it also continues until a move improves on `subset`.
        """
        current_fitness = self.evaluate_subset(subset)
        fitnesses: dict[int, float] = {}
        for term in sorted(terms, key=lambda term: -self.gains[term]):
            may_stop = len(fitnesses) >= width and np.isfinite(self.gains[term])
            if may_stop and not (until_improvement and max(fitnesses.values()) <= current_fitness):
                break
            fitness = self.evaluate_subset(toggle_term(subset, term))
            if np.isfinite(fitness):
                fitnesses[term] = fitness
        if fitnesses:
            baseline = current_fitness if subset else min(fitnesses.values())
            self.gains[list(fitnesses)] = np.array(list(fitnesses.values())) - baseline
        return fitnesses

    def iter_best_subsets(self) -> SubsetPath:
        """Yield the best evaluated subset within each size. Ties go to the smaller subset."""
        for size in self._selection.sizes:
            subsets = [subset for subset in self.fitnesses if len(subset) <= size]
            best_subset = max(subsets, key=lambda subset: (self.fitnesses[subset], -len(subset)), default=(0,))
            yield size, np.array(best_subset)
