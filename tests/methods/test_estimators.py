from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from autofs.errors import InputError
from autofs.methods import list_methods, register
from autofs.methods.estimators import fit_estimator, register_estimator
from autofs.methods.sample import Sample
from autofs.records.recipe import Recipe
from autofs.runtime import storage
from autofs.runtime.maps import LinearMap, Stock

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).random((90, 6), np.float32)
FOREST = RandomForestClassifier(3, random_state=0)


@pytest.fixture(autouse=True)
def isolate_registry(monkeypatch):
    methods = {(method.kind, method.name): method for method in list_methods()}
    monkeypatch.setattr("autofs.methods.registry._METHODS", methods)


def reload_component(component):
    archive = BytesIO()
    storage.save(component, archive)
    return storage.load(BytesIO(archive.getvalue()))


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        LogisticRegression(),
        FOREST,
        GradientBoostingClassifier(n_estimators=3, random_state=0),
        AdaBoostClassifier(n_estimators=3, random_state=0),
        make_pipeline(StandardScaler(), DecisionTreeClassifier(random_state=0)),
        MLPClassifier(4, max_iter=5, random_state=0),
        MultinomialNB(),
        GaussianNB(),
        KNeighborsClassifier(),
        SVC(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_stored_estimator_gives_scikit_learn_scores(estimator, class_count):
    labels = X[:60, :class_count].argmax(axis=1)
    component = reload_component(fit_estimator(estimator, Sample.from_matrix(X[:60], np.eye(class_count)[labels])))
    scores = component.transform(X[60:])
    reference = clone(estimator).fit(X[:60], labels)
    if hasattr(reference, "decision_function"):
        expected = reference.decision_function(X[60:])
        scores = scores[:, 1] - scores[:, 0] if class_count == 2 else scores
    else:
        expected = reference.predict_proba(X[60:])
        scores = softmax(scores, axis=1) if isinstance(estimator, MLPClassifier | MultinomialNB) else scores
    assert scores == pytest.approx(expected, abs=2e-3)


def test_one_versus_one_estimator_gives_class_scores():
    labels = X[:, :3].argmax(axis=1)
    estimator = SVC(decision_function_shape="ovo")
    scores = fit_estimator(estimator, Sample.from_matrix(X, np.eye(3)[labels])).transform(X)
    np.testing.assert_array_equal(scores.argmax(axis=1), SVC(break_ties=True).fit(X, labels).predict(X))


@pytest.mark.parametrize("estimator", [LogisticRegression(), FOREST])
def test_multilabel_estimator_predicts_each_label(estimator):
    targets = np.column_stack([X[:, :2] > 0.5, np.zeros(90), np.ones(90)])
    component = fit_estimator(estimator, Sample.from_matrix(X, targets, multilabel=True))
    expected = np.column_stack([clone(estimator).fit(X, targets[:, index]).predict(X) for index in (0, 1)])
    assert np.array_equal(component.transform(X) > 0, np.column_stack([expected, targets[:, 2:]]))
    assert isinstance(component, LinearMap) == isinstance(estimator, LogisticRegression)


def test_estimator_never_predicts_class_without_rows():
    labels = 2 * (X[:, 0] > 0.5)
    component = fit_estimator(FOREST, Sample.from_matrix(X, np.eye(3)[labels]))
    assert np.array_equal(component.transform(X).argmax(axis=1), clone(FOREST).fit(X, labels).predict(X))


@pytest.mark.parametrize("estimator", [LogisticRegression(), KNeighborsClassifier(15)])
def test_estimator_follows_row_weights(estimator):
    labels = np.arange(90) % 2
    sample = replace(Sample.from_matrix(X, np.eye(2)[labels]), weights=np.where(labels, 1.9, 0.1).astype(np.float32))
    assert fit_estimator(estimator, sample).transform(X).argmax(axis=1).all()


class CustomClassifier(LogisticRegression):
    pass


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (CustomClassifier(), "cannot be stored safely"),
        (HistGradientBoostingClassifier(max_iter=1), "cannot be stored safely"),
        (LinearRegression(), "instance of a scikit-learn classifier"),
        (LogisticRegression, "instance of a scikit-learn classifier"),
        (LogisticRegression(C=-1), "cannot be fitted"),
        (LogisticRegression(class_weight={"spam": 5}), "class indices"),
    ],
)
def test_unusable_estimator_is_refused(estimator, message):
    with pytest.raises(InputError, match=message):
        register_estimator(estimator)


def test_estimator_name_identifies_parameters():
    names = [register_estimator(LogisticRegression(C=value)) for value in (1, 1, 2)]
    assert names[0] == names[1] != names[2]


def test_unregistered_recipe_records_stored_documents():
    method_name = register_estimator(KNeighborsClassifier())
    settings = next(method.defaults for method in list_methods() if method.name == method_name)
    assert Recipe.from_choices(
        classifier="other", **{f"other.{key}": settings[key] for key in settings}
    ).keeps_documents
    assert not Recipe.from_choices(classifier="other").keeps_documents


def test_plugin_forest_is_loadable():
    @register("classifier", "custom-forest")
    def fit_forest(sample):
        return Stock(clone(FOREST).fit(sample.X, sample.labels), "predict_proba")

    sample = Sample.from_matrix(X, np.eye(2)[np.arange(90) % 2])
    component = reload_component(Recipe.from_choices(classifier="custom-forest").call_method("classifier", sample))
    assert component.transform(X) == pytest.approx(fit_forest(sample).transform(X))
