import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import MultinomialNB

from autofs.methods import get_method
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection
from autofs.methods.selectors._evolution import Nsga2Search
from autofs.methods.selectors._fitness import SURROGATES, NaiveBayesFitness


def make_redundant_sample(rows=600):
    """Columns 0-9 are noisy copies of one signal. Columns 10 and 11 are weaker, but each adds to it."""
    rng = np.random.default_rng(0)
    signals = rng.random((rows, 3)) < 0.5
    labels = signals @ [2.1, 2, 2] + rng.normal(0, 0.1, rows) > 3
    signals[:, 0] = np.where(rng.random(rows) < 0.15, labels, signals[:, 0])
    copies = signals[:, [0] * 10] ^ (rng.random((rows, 10)) < 0.01)
    X = np.hstack([copies, signals[:, 1:], rng.random((rows, 40)) < 0.1]).astype(float)
    sample = Sample.from_matrix(X, np.eye(2)[labels.astype(int)])
    return Sample(sample.X, sample.targets, sample.weights, np.ones((rows, 2), np.float32))


@pytest.mark.parametrize("name", ["nsga2", "stepwise"])
def test_selector_finds_complementary_terms(name):
    selection, pool = Selection.from_sample(make_redundant_sample(), [1, 2, 3])
    assert set(pool[:3]) < set(range(10))
    assert {10, 11} < set(pool[dict(get_method("selector", name)(selection))[3]])


def test_nsga2_hypervolume_is_area_under_front():
    selection, _ = Selection.from_sample(make_redundant_sample(), [1, 2, 3, 5])
    evolution = Nsga2Search(selection, SURROGATES["naive-bayes"](selection))
    options = {"population": 24, "crossover": 0.3, "mutation": 0.9, "starting_share": 0.002}
    fitnesses = evolution.run([np.arange(size) for size in selection.sizes], generations=6, **options)
    sizes = np.arange(1, 6)
    best_fitnesses = [max(value for terms, value in fitnesses.items() if len(terms) <= size) for size in sizes]
    expected = np.dot(best_fitnesses, np.log((sizes + 1) / sizes)) / np.log(6)
    assert len(selection.progress) == 6
    assert selection.progress[-1].hypervolume == pytest.approx(expected)
    # The seeds hold only copies of one signal, so the search must improve on them.
    seed_fitnesses = [fitnesses[tuple(range(size))] for size in selection.sizes]
    assert best_fitnesses[-1] > max(seed_fitnesses) + 0.05


def test_naive_bayes_fitness_matches_scikit_learn():
    rng = np.random.default_rng(1)
    labels = rng.integers(11, size=500)
    X = rng.poisson(rng.gamma(0.5, 1, (11, 60))[labels])
    selection, pool = Selection.from_sample(Sample.from_matrix(X, np.eye(11)[labels]), [10])
    folds = list(StratifiedKFold(5).split(X, labels))
    fitness = NaiveBayesFitness(selection, folds)
    for size in (3, 10, 40):
        terms = rng.choice(60, size, replace=False)
        expected = np.mean(cross_val_predict(MultinomialNB(), X[:, pool[terms]], labels, cv=folds) == labels)
        assert fitness(terms) == pytest.approx(expected, abs=0.0041)
