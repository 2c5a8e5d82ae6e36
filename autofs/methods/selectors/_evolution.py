"""The search of `nsga2`. Its operators use their own generator, never global random state."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from deap import base, tools

from autofs.methods.fitting import subsample
from autofs.methods.generations import GenerationRecorder, Terms
from autofs.methods.selection import Selection
from autofs.methods.selectors._fitness import L2_PENALTY, build_surrogate_design, get_real_sample
from autofs.methods.solver.active_set import ActiveSet

_MIN_RANDOM_INDIVIDUALS = 2
# A swap is twice as likely as an addition or a removal alone.
_MUTATIONS = ("add", "remove", "swap", "swap")
# The higher the exponent, the more often a mutation takes the top-ranked option.
_RANK_BIAS_EXPONENT = 2.5

_MUTATION_MODELS_PER_GENERATION = 4
_MAX_MUTATION_MODEL_ROWS = 4000
_ADDITIONS_PER_MUTATION_MODEL = 25
_INITIAL_WORKING_SET_SIZE = 1000
_WORKING_SET_INCREMENT = 250
_WORKING_SET_GROWTH_GENERATIONS = 3


class _Objectives(base.Fitness):
    """Maximize accuracy and minimize log size."""

    weights = (1.0, -1.0)


@dataclass
class _Individual:
    terms: Terms
    fitness: _Objectives


@dataclass(frozen=True)
class _MutationModel:
    """From a softmax regression on one subset: the terms to add, best first, and the cost of removing each term."""

    additions: list[int]
    removal_costs: defaultdict[int, float]


class _GuidedMutation:
    """A mutation operator guided by softmax regressions fitted to similar subsets."""

    def __init__(self, selection: Selection, max_size: int, rng: np.random.Generator) -> None:
        sample = subsample(get_real_sample(selection), _MAX_MUTATION_MODEL_ROWS)
        design, fixed_count = build_surrogate_design(sample, selection.kept_count)
        self._active_set = ActiveSet(design, fixed_count, sample, L2_PENALTY)
        self._max_size = max_size
        self._rng = rng
        self._working_set = np.arange(min(_INITIAL_WORKING_SET_SIZE, selection.n_terms))
        self._models: list[_MutationModel] = []
        self._model_masks = np.zeros((selection.n_terms, 0), bool)
        self._model_sizes = np.zeros(0)

    def fit_model(self, terms: set[int]) -> None:
        """Fit `terms` without a random one of them, so that the additions include substitutes for that term."""
        model_terms = np.sort(self._rng.permutation(sorted(terms))[1:])
        self._active_set.reset(model_terms)
        generation, model_index = divmod(len(self._models), _MUTATION_MODELS_PER_GENERATION)
        if model_index == 0 and generation < _WORKING_SET_GROWTH_GENERATIONS:
            self._working_set = np.union1d(self._working_set, self._active_set.screen_terms(_WORKING_SET_INCREMENT))
        costs = self._active_set.compute_removal_costs()
        removal_costs = defaultdict(float, zip(model_terms.tolist(), costs.tolist(), strict=True))
        additions = self._active_set.screen_terms(_ADDITIONS_PER_MUTATION_MODEL, self._working_set)
        self._models.append(_MutationModel(additions.tolist(), removal_costs))
        mask = np.isin(np.arange(len(self._model_masks)), model_terms)
        self._model_masks = np.column_stack([self._model_masks, mask])
        self._model_sizes = np.append(self._model_sizes, len(model_terms))

    def mutate(self, terms: set[int]) -> None:
        """Add, remove or swap one of `terms`, in place."""
        model = self._find_nearest_model(terms)
        additions = [term for term in model.additions if term not in terms]
        mutation = _MUTATIONS[self._rng.integers(len(_MUTATIONS))]
        if mutation != "add" or len(terms) >= self._max_size:
            removals = sorted(sorted(terms), key=model.removal_costs.__getitem__)
            terms.remove(self._sample_by_rank(removals))
        if additions and (mutation != "remove" or not terms):
            terms.add(self._sample_by_rank(additions))

    def _find_nearest_model(self, terms: set[int]) -> _MutationModel:
        """Return the model with the highest Jaccard similarity to `terms`. Ties go to the latest."""
        intersection_sizes = self._model_masks.take(list(terms), axis=0).sum(axis=0)
        similarities = intersection_sizes / (len(terms) + self._model_sizes - intersection_sizes)
        return self._models[-1 - int(similarities[::-1].argmax())]

    def _sample_by_rank(self, ranked_terms: list[int]) -> int:
        return ranked_terms[int(len(ranked_terms) * self._rng.random() ** _RANK_BIAS_EXPONENT)]


class Nsga2Search:
    """NSGA-II on subsets of the pool, maximizing `compute_fitness` and minimizing size."""

    def __init__(self, selection: Selection, compute_fitness: Callable[[np.ndarray], float]) -> None:
        self._selection = selection
        self._compute_fitness = compute_fitness
        self._rng = selection.sample_with_kept.rng()
        self._max_size = min(max(selection.sizes), selection.n_terms)
        self._mutation = _GuidedMutation(selection, self._max_size, self._rng)
        self._fitnesses: dict[Terms, float] = {}

    def run(
        self,
        seeds: list[np.ndarray],
        generations: float,
        population: float,
        crossover: float,
        mutation: float,
        starting_share: float,
    ) -> dict[Terms, float]:
        """Evolve from the subsets `seeds`, and return the fitness of every subset evaluated.

        The other parameters are the hyperparameters of `nsga2`.
        """
        population_size = int(population)
        random_count = max(population_size - len(seeds), _MIN_RANDOM_INDIVIDUALS)
        initial_subsets = [*seeds, *self._sample_subsets(random_count, starting_share)]
        individuals = self._select_survivors([], (set(terms.tolist()) for terms in initial_subsets), population_size)
        recorder = GenerationRecorder(self._selection.progress, self._max_size)
        for _ in range(int(generations)):
            for _ in range(_MUTATION_MODELS_PER_GENERATION):
                self._mutation.fit_model(self._select_parent(individuals))
            offspring = [self._create_child(individuals, crossover, mutation) for _ in range(population_size)]
            individuals = self._select_survivors(individuals, offspring, population_size)
            recorder.record_population([individual.terms for individual in individuals], self._fitnesses)
        return self._fitnesses

    def _sample_subsets(self, count: int, max_fraction: float) -> list[np.ndarray]:
        term_count = self._selection.n_terms
        max_size = int(np.clip(max_fraction * term_count, 1, self._max_size))
        return [self._rng.choice(term_count, self._rng.integers(max_size) + 1, replace=False) for _ in range(count)]

    def _select_survivors(
        self, parents: list[_Individual], offspring: Iterable[set[int]], count: int
    ) -> list[_Individual]:
        """Evaluate the new `offspring`, and return the best `count` by non-dominated rank and crowding distance."""
        individuals = list(parents)
        for child in offspring:
            terms = tuple(sorted(child))
            if terms and terms not in self._fitnesses:
                self._fitnesses[terms] = self._compute_fitness(np.array(terms))
                # Crowding on log size spaces the survivors like the size grid.
                individuals.append(_Individual(terms, _Objectives((self._fitnesses[terms], np.log(len(terms))))))
        if len(individuals) <= 1:
            return individuals
        return tools.selNSGA2(individuals, min(count, len(individuals)), nd="log")

    def _create_child(self, population: list[_Individual], crossover_rate: float, mutation_rate: float) -> set[int]:
        child = self._select_parent(population)
        if self._rng.random() < crossover_rate:
            child = self._cross_parents(child, self._select_parent(population))
        if self._rng.random() < mutation_rate:
            self._mutation.mutate(child)
        return child

    def _select_parent(self, population: list[_Individual]) -> set[int]:
        """Return the terms of the winner of a binary tournament on Pareto dominance."""
        first = population[int(len(population) * self._rng.random())]
        second = population[int(len(population) * self._rng.random())]
        winner = second if second.fitness.dominates(first.fitness) else first
        return set(winner.terms)

    def _cross_parents(self, first: set[int], second: set[int]) -> set[int]:
        """Return the parents' intersection, filled to the size of `first` from their symmetric difference."""
        common_terms = first & second
        other_terms = self._rng.permutation(sorted(first ^ second))
        return common_terms | set(other_terms[: len(first) - len(common_terms)].tolist())
