import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from autofs.methods import get_method

from ..scorers.samples import (
    assert_unchanged,
    list_edge_cases,
    list_nondefault_settings,
    make_topic_sample,
    parametrize_methods,
    randomize_weights,
    shuffle_rows,
)
from .helpers import compute_path, fit_nearest_centroid, make_selection

pytestmark = pytest.mark.filterwarnings("error")

SIZES = (1, 2, 4, 7, 50)
ROW_ORDER_DEPENDENT = {"rfe", "nsga2", "tree-rfe", "mlp-rfe", "knn-nsga2"}


def check_path(method, selection, message, **settings):
    subsets = list(method(selection, **settings))
    assert [size for size, _ in subsets] == list(selection.sizes), message
    for size, subset in subsets:
        assert subset.dtype.kind == "i", message
        assert 1 <= len(set(subset)) == len(subset) <= size, message
        assert set(subset) <= set(range(selection.n_terms)), message


@parametrize_methods("selector")
def test_selector_yields_subset_per_size(method):
    for name, sample in list_edge_cases(method):
        check_path(method, make_selection(method, sample, SIZES), name)


@parametrize_methods("selector", list_nondefault_settings)
def test_selector_accepts_every_setting(method):
    selection = make_selection(method, make_topic_sample(rows=36, terms=5), SIZES)
    for settings in list_nondefault_settings(method):
        check_path(method, selection, settings, **settings)


@parametrize_methods("selector")
def test_selector_is_deterministic_and_pure(method):
    selection = make_selection(method, randomize_weights(make_topic_sample(terms=8)), SIZES)
    with assert_unchanged(selection.sample, selection.scores, selection.class_scores):
        assert compute_path(method, selection) == compute_path(method, selection)


@parametrize_methods("selector", lambda method: method.extends)
def test_extending_selector_ignores_larger_sizes(method):
    sample = make_topic_sample(terms=8 if method.wrapper else 40)
    full_path = compute_path(method, make_selection(method, sample, SIZES))
    for count in (1, 3):
        short_path = compute_path(method, make_selection(method, sample, SIZES[:count]))
        assert short_path == {size: full_path[size] for size in SIZES[:count]}


def test_stepwise_subset_ignores_other_sizes():
    stepwise = get_method("selector", "stepwise")
    sample = make_topic_sample(rows=300, terms=150)
    full_path = compute_path(stepwise, make_selection(stepwise, sample, (57, 60, 70, 85, 100)))
    assert all(
        compute_path(stepwise, make_selection(stepwise, sample, [size]))[size] == full_path[size] for size in (57, 60)
    )


@parametrize_methods("selector", lambda method: not method.wrapper and method.name not in ROW_ORDER_DEPENDENT)
def test_selector_is_row_order_invariant(method):
    sample = randomize_weights(make_topic_sample())
    first, second = (
        compute_path(method, make_selection(method, rows, SIZES)) for rows in (sample, shuffle_rows(sample))
    )
    assert first == second


@parametrize_methods("selector")
def test_selector_traits_match_behavior(method):
    calls = set()

    def make_spy(name, function):
        return lambda *arguments: calls.add(name) or function(*arguments)

    selection = make_selection(method, make_topic_sample(terms=5), SIZES)
    spies = {"fit": make_spy("fit", fit_nearest_centroid), "load": make_spy("load", selection.load)}
    compute_path(
        method, replace(selection, load_class_scores=make_spy("classes", selection.load_class_scores), **spies)
    )
    assert method.wrapper == ("fit" in calls)
    assert method.needs_class_scores == ("classes" in calls)
    assert "load" not in calls or method.pool or "pool" in method.settings
    assert method.description
    assert method.citation


@parametrize_methods("selector", lambda method: method.accepts_soft)
def test_selector_learns_from_soft_labels(method):
    selection = make_selection(method, make_topic_sample(rows=300), [3])
    soft = replace(selection.sample, targets=selection.sample.targets * np.float32(0.7) + np.float32(0.1))
    assert 0 in compute_path(method, replace(selection, load=lambda: soft))[3]


def test_registry_imports_no_slow_library():
    program = "import sys, autofs.methods as m; m.list_methods(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert not {"deap", "numba", "scipy.stats", "sklearn"} & set(loaded.stdout.split())
