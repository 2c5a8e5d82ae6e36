"""What each release wrote must open, unchanged, in every later one. Never regenerate these fixtures."""

import json
import pickle
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import autofs

FIXTURES = Path(__file__).parent / "fixtures"
RELEASE = FIXTURES / "release-0.2.0"
RELEASE_DIRECTORIES = [FIXTURES / "format-1", RELEASE]


@pytest.fixture(params=RELEASE_DIRECTORIES, ids=lambda release_directory: release_directory.name)
def release_directory(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "copy")


@pytest.fixture
def recorded(release_directory):
    return json.loads((release_directory / "recorded.json").read_text("utf-8"))


def test_released_run_predicts_recorded_probabilities(release_directory, recorded):
    run = autofs.load(release_directory / "run")
    assert run.front[["terms", "score", "test_score"]].values.tolist() == recorded["front"]
    for point, probabilities in enumerate(recorded["probabilities"]):
        np.testing.assert_allclose(run.model(point=point).predict_proba(recorded["texts"]), probabilities, atol=1e-4)
    assert run.report().stat().st_size > 1e6


def test_released_exports_predict_recorded_probabilities(release_directory, recorded):
    models = [autofs.load(release_directory / f"model.{extension}") for extension in ("pkl", "json", "py")]
    models.append(pickle.loads((release_directory / "model.pkl").read_bytes()))
    standalone = runpy.run_path(str(release_directory / "model.py"))
    for predict in (*(model.predict_proba for model in models), standalone["predict_proba"]):
        np.testing.assert_allclose(predict(recorded["texts"]), recorded["probabilities"][-1], atol=1e-4)


@pytest.fixture(scope="module")
def release_predictions():
    return json.loads((RELEASE / "recorded.json").read_text("utf-8"))


@pytest.mark.filterwarnings("ignore:This model holds a")
@pytest.mark.parametrize("path", sorted((RELEASE / "components").iterdir()), ids=lambda path: path.name)
def test_stored_component_predicts_recorded_probabilities(path, release_predictions):
    expected = release_predictions["components"][path.stem.removesuffix("-pipeline")]
    models = [pickle.loads(path.read_bytes())] if path.suffix == ".pkl" else []
    if path.stem not in ("lle-pipeline", "topics-pipeline"):
        models.append(autofs.load(path))
    for model in models:
        np.testing.assert_allclose(model.predict_proba(release_predictions["texts"]), expected, atol=1e-4)


def test_component_fixtures_cover_every_stored_type():
    exports = "".join(path.read_text("utf-8") for path in (RELEASE / "components").glob("*.json"))
    stored_types = set(re.findall(r'"type": "([A-Z]\w+)"', exports))
    assert stored_types == {
        *("TermCounter", "TextRules", "Weighter", "Classifier", "LinearMap", "Rectifier", "Presence"),
        *("Chain", "Sum", "Stock", "Shares", "Trees", "Kernel", "Neighbours"),
    }


def test_pickled_run_model_predicts_recorded_labels(release_predictions):
    model = pickle.loads((RELEASE / "run-model.pkl").read_bytes())
    assert model.predict(release_predictions["texts"]).tolist() == release_predictions["labels"]


@pytest.mark.skipif(pd.__version__ < "3", reason="its front_ is a pandas 3 DataFrame")
def test_pickled_estimator_predicts_recorded_labels(release_predictions):
    texts = release_predictions["texts"]
    expected = release_predictions["classifier"]
    estimator = pickle.loads((RELEASE / "classifier.pkl").read_bytes())
    assert estimator.classes_.tolist() == expected["classes"]
    assert estimator.terms_.tolist() == expected["terms"]
    assert estimator.predict(texts).tolist() == expected["labels"]
    assert estimator.pipeline_.predict(texts).tolist() == expected["pipeline_labels"]
    np.testing.assert_allclose(estimator.predict_proba(texts), expected["probabilities"], atol=1e-4)


@pytest.mark.parametrize(("file_name", "key"), [("selector.pkl", "selected"), ("reducer.pkl", "reduced")])
def test_pickled_transformer_returns_recorded_columns(file_name, key, release_predictions):
    transformer = pickle.loads((RELEASE / file_name).read_bytes())
    transformed = transformer.transform(np.array(release_predictions["counts"]))
    np.testing.assert_allclose(transformed, release_predictions[key])
