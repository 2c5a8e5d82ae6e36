import random

import pytest

from autofs.methods import KINDS, list_methods
from autofs.search.space.loading import load_space


@pytest.mark.parametrize("multilabel", [False, True])
def test_build_recipe_returns_only_valid_recipes(multilabel):
    rng = random.Random(0)
    sampled_methods = set()
    space = load_space("all")
    space = space.restrict_to_multilabel() if multilabel else space
    for _ in range(1500):
        recipe = space.build_recipe(lambda key, options: rng.choice([options[0], rng.choice(options)]))
        methods = {kind: recipe.get_method(kind) for kind in KINDS if recipe[kind]}
        weighting, scorer, selector, reducer, classifier = map(methods.get, KINDS)
        sampled_methods |= {(method.kind, method.name) for method in methods.values()}
        assert not multilabel or all(method.accepts_multilabel for method in methods.values())
        assert not weighting.signed or (reducer or classifier).accepts_signed
        assert classifier.accepts_signed or not (recipe["length_features"] or (reducer and reducer.signed))
        assert reducer or not classifier.needs_reducer
        assert not selector.needs_class_scores or (scorer.signed and scorer.by_class)
        assert not (reducer and selector.clusters)
        assert bool(recipe["clusters"]) == bool(reducer or selector.clusters)
        assert (recipe["clusters"] or 0) <= recipe["k"] <= ((reducer or classifier).pool or recipe["k"])
        assert not recipe["distil"] or recipe.uses_distillation("selector") or recipe.uses_distillation("classifier")
    assert sampled_methods == {
        (method.kind, method.name)
        for method in list_methods()
        if method.in_all and (method.accepts_multilabel or not multilabel)
    }


@pytest.mark.parametrize("count", ["terms", "dimensions"])
def test_size_limits_bound_recipes_and_exceed_kept_term_count(count):
    space = load_space("default").with_size_limits(50_000, count, max_size=30, kept_term_count=11)
    rng = random.Random(0)
    for _ in range(200):
        recipe = space.build_recipe(lambda key, options: rng.choice(options))
        assert recipe.max_size > 11
        assert (recipe["clusters"] if recipe["reducer"] and count == "dimensions" else recipe.max_size) <= 30
