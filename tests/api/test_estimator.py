import copy
import pickle
import tempfile

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_html_repr

import autofs
from autofs import AutoFSClassifier, InputError

pytestmark = pytest.mark.usefixtures("reused_workers")

FAST_OPTIONS = {"max_features": 40, "space": "quick", "trials": 1, "cv": 2}


@pytest.fixture
def frame(tickets):
    return pd.read_csv(tickets)


def test_estimator_predicts_original_labels_and_writes_no_file(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    # As strings, these sort in another order.
    y = frame.label.map({"account": 2, "billing": 10, "bug": -1, "feature-request": 100, "shipping": 3}).to_numpy()
    estimator = clone(AutoFSClassifier(**FAST_OPTIONS)).fit(frame.text[:400], y[:400])
    texts = frame.text[400:]
    y_true = y[400:]

    predicted = estimator.predict(texts)
    probabilities = estimator.predict_proba(texts)
    assert predicted.dtype == y.dtype
    assert list(estimator.classes_) == [-1, 2, 3, 10, 100]
    assert estimator.score(texts, y_true) == accuracy_score(y_true, predicted) > 0.55
    assert (estimator.classes_[probabilities.argmax(axis=1)] == predicted).all()
    assert (estimator.classes_[estimator.decision_function(texts).argmax(axis=1)] == predicted).all()
    assert len(estimator.terms_) == estimator.front_.terms.iloc[-1] <= 40
    assert (pickle.loads(pickle.dumps(estimator)).predict_proba(texts) == probabilities).all()
    assert estimator.predict([]).shape == (0,)
    assert not list(tmp_path.iterdir())


def test_fit_does_not_normalize_labels(frame):
    y = np.where(frame.label == "billing", "a", " A")
    table = pd.DataFrame({"label": frame.text.str[:20], 0: frame.text.str[20:]})
    estimator = AutoFSClassifier(**FAST_OPTIONS, metric="f1:a").fit(table, y)
    assert set(estimator.predict(table)) == {"a", " A"}
    assert roc_auc_score(y == estimator.classes_[1], estimator.decision_function(table)) > 0.85


def test_fit_accepts_indicator_matrix_with_empty_rows_and_columns(frame):
    y = np.column_stack([frame.label == "billing", np.zeros(len(frame)), frame.label.isin(["billing", "bug"])])
    estimator = AutoFSClassifier(**FAST_OPTIONS).fit(list(frame.text), y.astype(int))
    predicted = estimator.predict(frame.text)
    assert predicted.shape == estimator.predict_proba(frame.text).shape == y.shape
    assert not predicted[:, 1].any()
    assert f1_score(y, predicted, average="micro") > 0.6
    assert estimator.pipeline_.score(frame.text, y.astype(int)) == accuracy_score(y, predicted)


def test_estimator_follows_scikit_learn_conventions():
    estimator = AutoFSClassifier(5, keep=["refund"])
    assert is_classifier(estimator)
    assert clone(estimator).set_params(trials=3).get_params() == estimator.get_params() | {"trials": 3}
    with pytest.raises(NotFittedError):
        estimator.predict(["text"])


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (["a", "b"], [1, 1], "1 class"),
        (["a", "b"], [0.5, 1.7], "Unknown label type"),
        (["a", "b", "c"], ["x", None, "y"], "missing labels"),
        (["a", "b", "c"], [0, 1], "3 rows"),
        ([["a", "b"], ["c", "d"]], [0, 1], "one string"),
    ],
)
def test_fit_rejects_invalid_data(X, y, message):
    with pytest.raises(InputError, match=message):
        AutoFSClassifier().fit(X, y)


@pytest.mark.parametrize("uri", ["http://ann:s3cret@localhost:5000", "ann:s3cret@localhost:5000"])
def test_repr_and_pickle_omit_tracking_password(uri):
    for estimator in (AutoFSClassifier(tracking_uri=uri), AutoFSClassifier().set_params(tracking_uri=uri)):
        for value in (estimator, clone(estimator), GridSearchCV(estimator, {"trials": [1]})):
            assert "localhost:5000" in repr(value)
            assert "s3cret" not in repr(value) + estimator_html_repr(value)
            assert b"s3cret" not in pickle.dumps(value)
        assert pickle.loads(pickle.dumps(estimator)).tracking_uri == uri.replace("ann:s3cret@", "")


def test_clone_and_joblib_worker_keep_tracking_password():
    uri = "http://ann:s3cret@localhost:5000"
    estimator = AutoFSClassifier(tracking_uri=uri)
    assert clone(estimator).tracking_uri == copy.deepcopy(estimator).tracking_uri == uri
    assert Parallel(n_jobs=2)([delayed(str)(estimator.tracking_uri)]) == [uri]


def test_pipeline_keeps_integer_labels_in_numeric_order():
    rng = np.random.default_rng(0)
    y = np.arange(330) % 11
    words = np.array([first + second for first in "bcdfghjklmn" for second in ("ab", "ob", "ub", "ik", "ek")])
    texts = [" ".join([words[5 * label], *rng.choice(words[1::5], 2), *rng.choice(words[2::5], 2)]) for label in y]
    estimator = AutoFSClassifier(**FAST_OPTIONS).fit(texts, y)
    for model in (estimator, estimator.pipeline_, autofs.retrain(estimator, texts, y)):
        assert repr(model.classes_.tolist()) == repr(list(range(11)))
        assert model.predict(texts).dtype == y.dtype
        assert roc_auc_score(y, model.predict_proba(texts), multi_class="ovr") > 0.99
    assert autofs.evaluate(estimator, texts, y)["score"] == estimator.pipeline_.score(texts, y) > 0.95
