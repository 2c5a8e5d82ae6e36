from types import SimpleNamespace

import numpy as np
import pytest

from autofs.methods import get_method
from autofs.methods.selection import Selection

from ..scorers.samples import make_sample, make_topic_sample
from .helpers import compute_path

SEQUENTIAL_SELECTORS = ["forward", "backward", "hill-climb", "best-first"]


def run_selector(name, fitness, n_terms, sizes, **settings):
    """Return the path under the synthetic `fitness`, and the subsets that were evaluated."""
    evaluated = []

    def record_fitness(subset):
        evaluated.append(frozenset(subset.tolist()))
        return fitness(evaluated[-1])

    selection = SimpleNamespace(
        sizes=sizes, n_terms=n_terms, fitness=record_fitness, sample=make_topic_sample(), progress=[]
    )
    return compute_path(get_method("selector", name), selection, **settings), evaluated


def make_quadratic_fitness(seed):
    pairs = np.random.default_rng(seed).normal(0.2, 1, (8, 8))
    return lambda terms: pairs[np.ix_(list(terms), list(terms))].sum()


@pytest.mark.parametrize("seed", range(5))
def test_forward_at_full_width_matches_exhaustive_steps(seed):
    fitness = make_quadratic_fitness(seed)
    subset = set()
    subsets, _ = run_selector("forward", fitness, 8, range(1, 9), width=8)
    for size in range(1, 9):
        larger = max((subset | {term} for term in set(range(8)) - subset), key=fitness)
        subset = larger if not subset or fitness(larger) > fitness(subset) else subset
        assert subsets[size] == sorted(subset)


@pytest.mark.parametrize("seed", range(5))
def test_backward_at_full_width_matches_exhaustive_steps(seed):
    fitness = make_quadratic_fitness(seed)
    subset = set(range(8))
    subsets, _ = run_selector("backward", fitness, 8, [3], width=8)
    while len(subset) > 1:
        smaller = max((subset - {term} for term in subset), key=fitness)
        if len(subset) <= 3 and fitness(smaller) <= fitness(subset):
            break
        subset = smaller
    assert subsets[3] == sorted(subset)


@pytest.mark.parametrize("name", ["hill-climb", "best-first"])
@pytest.mark.parametrize("seed", range(5))
def test_local_search_ends_at_local_optimum(name, seed):
    fitness = make_quadratic_fitness(seed)
    best = set(run_selector(name, fitness, 8, [8])[0][8])
    assert all(fitness(best ^ {term}) <= fitness(best) for term in range(8) if best ^ {term})


def test_hill_climb_removes_term_that_forward_keeps():
    fitnesses = {(0,): 3, (1,): 2, (2,): 1, (0, 1): 4, (0, 2): 3, (0, 1, 2): 5, (1, 2): 6}
    for name, expected in [("forward", [0, 1, 2]), ("hill-climb", [1, 2])]:
        assert run_selector(name, lambda terms: fitnesses[tuple(sorted(terms))], 3, [3])[0][3] == expected


def test_best_first_escapes_local_optimum():
    fitnesses = {(0,): 3, (0, 1): 2, (0, 1, 2): 5}
    for name, expected in [("hill-climb", [0]), ("best-first", [0, 1, 2])]:
        assert run_selector(name, lambda terms: fitnesses.get(tuple(sorted(terms)), 0), 5, [5])[0][5] == expected


@pytest.mark.parametrize("name", SEQUENTIAL_SELECTORS)
@pytest.mark.parametrize("evaluations", [10, 60])
def test_sequential_selector_respects_evaluation_limit(name, evaluations):
    subsets, evaluated = run_selector(name, len, 40, [1, 5, 40], evaluations=evaluations)
    assert len(evaluated) == len(set(evaluated)) == evaluations
    assert all(1 <= len(subset) <= size for size, subset in subsets.items())


def test_ga_converges_to_optimum():
    optimum = set(range(0, 20, 3))
    subsets, evaluated = run_selector(
        "ga", lambda terms: -len(terms ^ optimum), 20, [20], generations=40, population=20
    )
    assert subsets[20] == sorted(optimum)
    assert len(evaluated) <= 20 * 41


def test_ga_respects_crossover_and_mutation_rates():
    counts = [
        len(run_selector("ga", len, 50, [50], crossover=crossover, mutation=mutation)[1])
        for crossover, mutation in [(0, 0), (1, 0), (0, 1)]
    ]
    assert counts[0] == get_method("selector", "ga").defaults["population"] < min(counts[1:])


def test_ga_initial_masks_follow_starting_share():
    _, evaluated = run_selector("ga", len, 500, [500], generations=0, starting_share=0.2)
    assert np.mean([len(subset) for subset in evaluated]) == pytest.approx(100, rel=0.1)


@pytest.mark.parametrize("name", SEQUENTIAL_SELECTORS)
def test_sequential_selector_prefers_complement_to_duplicate(name):
    labels = np.repeat([0, 1, 2, 3], [24, 16, 8, 24])
    X = 3 * (labels[:, None] == [0, 0, 1])
    selection, pool = Selection.from_sample(make_sample(X, labels), [2])
    assert 2 in pool[compute_path(get_method("selector", name), selection)[2]]
