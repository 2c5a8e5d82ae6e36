"""Genetic algorithms over subsets of terms. DEAP and the kernels are imported on first use."""

from functools import cache

import numpy as np

from autofs.methods.generations import GenerationRecorder
from autofs.methods.registry import register
from autofs.methods.selection import Selection, SubsetPath, iter_prefixes
from autofs.methods.selectors._subset_search import SubsetEvaluator


@register(
    "selector",
    "ga",
    "after Bidi and Elberrichi 2016",
    settings={
        "pool": (100, 30, 300),
        "generations": (10, 25),
        "population": (12, 24),
        "crossover": (0.9, 0.6),
        "mutation": (1.0, 3.0),
        "starting_share": (0.5, 0.2, 0.8),
    },
    cost=350,
    wrapper=True,
    extends=True,
)
def select_ga(
    selection: Selection,
    pool: int,
    generations: int,
    population: int,
    crossover: float,
    mutation: float,
    starting_share: float,
) -> SubsetPath:
    """A single-objective genetic algorithm on bit masks that maximizes the cross-validated score at any size.

    Initial masks contain about the fraction `starting_share` of the pool. It uses tournament selection of size
    three, two-point crossover with probability `crossover`, on average `mutation` bit flips per child, and an
    elite of one. It evaluates at most `population` masks per generation. Smaller sizes keep the best mask's
    top-ranked terms; `nsga2` optimizes every size.
    """
    from autofs.methods.genetic import evolve_bit_masks

    masks = selection.sample.rng().random((population, selection.n_terms)) < starting_share
    evaluator = SubsetEvaluator(selection)
    recorder = GenerationRecorder(selection.progress, selection.n_terms)
    best_subset = evolve_bit_masks(
        masks,
        evaluator.evaluate_subset,
        generations=generations,
        crossover_probability=crossover,
        mean_flip_count=mutation,
        seed=selection.sample.seed,
        on_generation=lambda subsets: recorder.record_population(subsets, evaluator.fitnesses),
    )
    return iter_prefixes(best_subset, selection.sizes)


@register(
    "selector",
    "nsga2",
    "Deb et al. 2002",
    settings={
        "generations": (8, 25),
        "population": (24, 50),
        "crossover": (0.3, 0.9),
        "mutation": (0.9, 0.5),
        "starting_share": (0.002, 0.5),
        "seeds": ("stepwise", "top-k"),
        "fitness": ("logistic", "naive-bayes"),
        "pool": (15_000,),
    },
    cost=1500,
    accepts_soft=True,
    wrapper=True,
)
def select_nsga2(selection: Selection, seeds: str, fitness: str, pool: int, **search_settings: float) -> SubsetPath:
    """NSGA-II, a multi-objective genetic algorithm that maximizes accuracy and minimizes the number of terms.

    The initial population is the path of the selector `seeds`, the top-k subsets, and random subsets of up to the
    fraction `starting_share` of the pool. Mutation adds, removes or swaps a term, guided by the loss gradient.
    `fitness` names the surrogate model whose inner cross-validated accuracy is maximized. At each size, the
    recipe's classifier then decides between the evolved subset and the seed.
    """
    from autofs.methods.selectors._evolution import Nsga2Search
    from autofs.methods.selectors._fitness import SURROGATES

    @cache
    def cross_validate(terms: tuple[int, ...]) -> float:
        return selection.fitness(np.array(terms))

    top_k_subsets = dict(iter_prefixes(np.arange(selection.n_terms), selection.sizes))
    seed_path = selection.path_of(seeds) if selection.path_of else {}
    seed_subsets = top_k_subsets | {size: subset for size, subset in seed_path.items() if len(subset)}
    search = Nsga2Search(selection, SURROGATES[fitness](selection))
    fitnesses = search.run([*seed_subsets.values(), *top_k_subsets.values()], **search_settings)
    for size in selection.sizes:
        seed_terms = tuple(sorted(seed_subsets[size].tolist()))
        evolved_terms = max((terms for terms in fitnesses if len(terms) <= size), key=fitnesses.__getitem__)
        is_improved = evolved_terms != seed_terms and cross_validate(evolved_terms) > cross_validate(seed_terms)
        yield size, np.array(evolved_terms if is_improved else seed_terms)
