import numpy as np
import pytest

from autofs.methods import list_methods
from autofs.methods.generations import Generation, GenerationRecorder
from autofs.methods.sample import Sample

from .helpers import compute_path, make_selection

GENETIC_SELECTORS = [method for method in list_methods("selector") if "generations" in method.settings]


@pytest.mark.parametrize("method", GENETIC_SELECTORS, ids=lambda method: method.name)
def test_genetic_selector_records_each_generation(method):
    rng = np.random.default_rng(0)
    labels = np.arange(60) % 2
    X = rng.poisson(0.5 + labels[:, None] * rng.random(12))
    selection = make_selection(method, Sample.from_matrix(X, np.eye(2)[labels]), [1, 3])
    compute_path(method, selection, generations=3, population=6)
    hypervolumes, best_fitnesses, mean_fitnesses, _ = np.array(selection.progress).T
    assert len(selection.progress) == 3
    assert (np.diff(hypervolumes) >= 0).all()
    assert (best_fitnesses >= mean_fitnesses - 1e-12).all()


def test_recorder_measures_negative_fitness_from_first_generation():
    progress = []
    fitnesses = {(0,): -2.0, (0, 1): -0.5, (0, 1, 2): -0.5}
    GenerationRecorder(progress, max_size=3).record_population([*fitnesses, ()], fitnesses)
    assert progress == [pytest.approx(Generation(hypervolume=0.75, best_fitness=-0.5, mean_fitness=-1.0, size=2))]
