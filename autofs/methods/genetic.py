"""The single-objective genetic algorithm on bit masks that `ga` and `stacking` use, built on DEAP's operators."""

from collections.abc import Callable, Iterable

import numpy as np
from deap import algorithms, base, tools

from autofs.methods.fitting import seed_global_random

_TOURNAMENT_SIZE = 3


class _Fitness(base.Fitness):
    weights = (1.0,)


class _Individual(list[bool]):
    def __init__(self, bits: Iterable[bool]) -> None:
        super().__init__(bits)
        self.fitness = _Fitness()


def evolve_bit_masks(
    initial_masks: np.ndarray,
    compute_fitness: Callable[[list[int]], float],
    generations: int,
    crossover_probability: float,
    mean_flip_count: float,
    seed: int,
    on_generation: Callable[[list[tuple[int, ...]]], None] | None = None,
) -> list[int]:
    """Return the indices of the set bits of the fittest mask after `generations` generations.

    The algorithm uses tournament selection, two-point crossover, bit-flip mutation and an elite of one.
    `initial_masks` is a boolean array of shape (population, bits), and mutation flips `mean_flip_count`
    bits of a child on average. `compute_fitness` maps the indices of set bits to the value to maximize;
    it is called again for unchanged masks, so it should cache. `on_generation` receives each new population,
    as the indices of each mask's set bits.
    """
    bit_count = initial_masks.shape[1]
    toolbox = base.Toolbox()
    toolbox.register("clone", _Individual)
    toolbox.register("mate", tools.cxTwoPoint)
    toolbox.register("mutate", tools.mutFlipBit, indpb=mean_flip_count / bit_count)

    def assign_fitness(individuals: list[_Individual]) -> None:
        for individual in individuals:
            individual.fitness.values = (compute_fitness(np.flatnonzero(individual).tolist()),)

    with seed_global_random(seed):
        population = [_Individual(bits) for bits in initial_masks.tolist()]
        assign_fitness(population)
        # Two-point crossover needs at least two bits.
        for _ in range(generations if bit_count > 1 else 0):
            parents = tools.selTournament(population, len(population) - 1, _TOURNAMENT_SIZE)
            offspring = algorithms.varAnd(parents, toolbox, cxpb=crossover_probability, mutpb=1)
            assign_fitness(offspring)
            population = tools.selBest(population, 1) + offspring
            if on_generation:
                on_generation([tuple(np.flatnonzero(individual).tolist()) for individual in population])
    return np.flatnonzero(tools.selBest(population, 1)[0]).tolist()
