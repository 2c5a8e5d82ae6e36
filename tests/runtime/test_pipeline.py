import copy
import pickle
import pickletools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from autofs.errors import InputError
from autofs.export import pickle_file
from autofs.runtime.classifier import Classifier
from autofs.runtime.component import Transform
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import LinearMap
from autofs.runtime.model import Model
from autofs.runtime.weighter import Weighter

TEXTS = ["a b b", "b", "", "a a c"]


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    weighter = Weighter("log", norm="l2", length_features=np.ones((2, 2)))
    reducer = LinearMap(rng.normal(size=(4, 3)))
    scoring = LinearMap(rng.normal(size=(3, 2)))
    classifier = Classifier(scoring, ["x", "y"], False, np.zeros(2), 1.0, np.zeros(2))
    return Model(TermCounter(["a", "b"], TextRules(), lead=1.0), weighter, reducer, classifier).pipeline()


@pytest.mark.parametrize("name", ["predict", "predict_proba", "decision_function"])
def test_pipeline_matches_scikit_learn_pipeline(model, name):
    assert isinstance(model, Pipeline)
    np.testing.assert_array_equal(getattr(model, name)(TEXTS), getattr(Pipeline(model.steps), name)(TEXTS))


def test_pipeline_supports_slicing_and_step_replacement(model):
    assert not hasattr(model[:-1], "predict")
    values = model[:-1].transform(TEXTS)
    assert model[2:].predict(model[:2].transform(TEXTS)).tolist() == model.predict(TEXTS).tolist()
    estimator = LogisticRegression().fit(values, [0, 1, 1, 0])
    assert model.set_params(classifier=estimator).predict(TEXTS).tolist() == estimator.predict(values).tolist()


def test_pickle_loader_reads_repickled_pipeline(model):
    assert pickle_file.loads(pickle.dumps(model)).pipeline().predict(TEXTS).tolist() == model.predict(TEXTS).tolist()


@dataclass(eq=False, repr=False)
class PluginIdentity(Transform):
    def transform(self, X):
        return X


def test_pickle_names_only_entry_points(model):
    data = pickle.dumps(model)
    strings = {argument for _, argument, _ in pickletools.genops(data) if isinstance(argument, str)}
    assert strings == {"autofs.runtime.model", "Model.pipeline", "autofs.runtime.storage", "load", "_io", "BytesIO"}
    np.testing.assert_array_equal(pickle.loads(data).predict_proba(TEXTS), model.predict_proba(TEXTS))


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_pipeline_copy_keeps_slices_and_modifications(model, duplicate):
    assert duplicate(model).predict(TEXTS).tolist() == model.predict(TEXTS).tolist()
    values = model[:-1].transform(TEXTS)
    np.testing.assert_array_equal(duplicate(model[:-1]).transform(TEXTS), values)
    model.about_ = {"scores": {1: {2}}}
    assert duplicate(model).about_ == {"scores": {1: {2}}}
    model.about_ = {}
    model.owner = "support"
    assert duplicate(model).owner == "support"
    del model.owner
    model.set_params(classifier=LogisticRegression().fit(values, [0, 1, 1, 0]))
    assert duplicate(model).predict(TEXTS).tolist() == model.predict(TEXTS).tolist()


def test_pickle_names_plugin_class_so_that_loading_imports_it(model):
    model.set_params(reducer=PluginIdentity())
    assert "PluginIdentity" in {argument for _, argument, _ in pickletools.genops(pickle.dumps(model))}


def test_predict_reads_column_of_dict(model):
    expected = model.predict_proba(TEXTS)
    np.testing.assert_array_equal(model.predict_proba({"text": TEXTS}), expected)
    model[0].text_columns = ["body"]
    np.testing.assert_array_equal(model.predict_proba({"id": range(4), "body": TEXTS}), expected)


@pytest.mark.parametrize("X", [{"text": "a b"}, {"text": 3}, {"x": ["a"], "y": ["b"]}, {}], ids=str)
def test_predict_refuses_dict_without_text_column(model, X):
    with pytest.raises(InputError, match="column"):
        model.predict(X)


@pytest.mark.parametrize("container", [np.array, np.ndarray.tolist, sparse.csr_matrix, pd.DataFrame])
def test_score_accepts_indicator_matrix(container):
    classifier = Classifier(LinearMap(np.eye(3)), ["x", "y", "z"], True, np.zeros(3), 1.0, np.zeros(3))
    X = np.array([[1, 1, -1], [-1, 1, -1], [-1, -1, 1], [1, -1, 1]])
    y = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]])
    assert classifier.score(X, container(y)) == 0.75
    assert classifier.score(X, [["x", "y"], ["y"], ["z"], ["x"]]) == 0.75
    assert classifier.score(X, pd.DataFrame(y, columns=["x", "y", "z"])[["z", "x", "y"]]) == 0.75
    with pytest.raises(InputError, match="2 columns"):
        classifier.score(X, y[:, :2])


def test_score_compares_labels_by_value_or_name():
    classifier = Classifier(LinearMap(np.eye(2)), [2, 10], False, np.zeros(2), 1.0, np.zeros(2))
    for y in ([2, 10], [2.0, 10.0], ["2", "10"], np.array([[2], [10]]), pd.DataFrame({"label": [2, 10]})):
        assert classifier.score(np.eye(2), y) == 1


def test_get_feature_names_out_names_every_output_column(model):
    assert model[:2].get_feature_names_out().tolist() == ["a", "b", "<LENGTH>", "<TOKEN_LENGTH>"]
    assert model[:-1].get_feature_names_out().tolist() == ["dimension0", "dimension1", "dimension2"]
    model[1].length_features = None
    assert model[:2].get_feature_names_out().tolist() == ["a", "b"]
