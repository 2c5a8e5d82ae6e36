import pickle
import random

import numpy as np
import pytest

from autofs.corpus import read_corpus
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.trial_runner import TrialTask
from autofs.methods import list_methods
from autofs.search.space.loading import list_presets, load_space
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.plan import SearchPlan

pytestmark = pytest.mark.usefixtures("few_negatives")

PUBLISHED_PIPELINES = {
    "filters": {"terms": "words", "selector": "top-k"},
    "genetic": {"selector": "ga", "weighting": "tf-idf", "classifier": "logistic"},
    "ensemble": {"classifier": "stacking"},
    "chiclust": {"terms": "stems", "scorer": "chi2", "selector": "chiclust", "weighting": "tf-idf"},
    "word-clusters": {"terms": "words", "scorer": "ig"},
    "svm": {"norm": "l2"},
    "hashing": {"reducer": "hashing", "hashing.bits": 10, "clusters": 10, "classifier": "forest", "k": 10**9},
}
SMALL_SPACE = {
    "extends": '"filters"',
    "scorer": '"ngl"',
    "classifier": '"ridge"',
    "k": "12",
    "clusters": "4",
    "settings.ga.generations": "2",
    **{f"settings.{name}.evaluations": "20" for name in ("forward", "backward", "hill-climb", "best-first")},
}


@pytest.fixture(scope="module")
def corpus(tickets):
    return read_corpus(tickets).take(np.arange(150))


def assert_pickle_reproduces_score(corpus, space):
    plan = SearchPlan.from_corpus(corpus, None, SearchConfig(space=space, test_size=0, folds=1))
    evaluator = Evaluator(plan.dataset_spec.build_dataset())
    recipe = plan.space.with_size_limits(30).get_starting_recipes("terms")[0]
    (candidate,) = evaluator.validate(TrialTask(0, recipe, sizes=(recipe.max_size,))).candidates

    # Refitted on the fold's own rows, the exported model has to give the validated score.
    evaluator.full_fold = evaluator.folds[0]
    validation_corpus = corpus.take(plan.folds[0][1])
    ((point, model),) = evaluator.refit(recipe, [candidate])
    pipeline = pickle.loads(pickle.dumps(model.pipeline()))
    assert np.mean(pipeline.predict(validation_corpus.texts) == np.ravel(validation_corpus.labels)) == pytest.approx(
        candidate.score
    )
    assert len(pipeline[0].get_feature_names_out()) == point.terms == candidate.terms
    return recipe


@pytest.mark.parametrize("method", list_methods(), ids=lambda method: method.name)
def test_single_method_space_exports_scored_model(method, corpus, tmp_path):
    lines = SMALL_SPACE | {method.kind: f'"{method.name}"'}
    (tmp_path / "space.toml").write_text("\n".join(f"{key} = {value}" for key, value in lines.items()))
    assert assert_pickle_reproduces_score(corpus, tmp_path / "space.toml")[method.kind] == method.name


@pytest.mark.parametrize("name", list_presets())
def test_preset_exports_scored_model(name, corpus):
    assert_pickle_reproduces_score(corpus, name)


@pytest.mark.parametrize("name", PUBLISHED_PIPELINES)
def test_preset_matches_published_pipeline(name):
    space = load_space(name)
    rng = random.Random(0)
    expected = PUBLISHED_PIPELINES[name] | {"lead": 0, "length_features": False, "distil": False, "balance": 0}
    sampled_recipes = [space.build_recipe(lambda key, options: rng.choice(options)) for _ in range(30)]
    for recipe in [*space.get_starting_recipes("terms"), *sampled_recipes]:
        assert {key: recipe[key] for key in expected} == expected
