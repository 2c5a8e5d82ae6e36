"""Models that read the columns of a table or matrix. The data is generated."""

import json
import runpy
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file
from sklearn.utils import estimator_checks

import autofs as package
from autofs.corpus import ReadOptions, from_memory, make_folds
from autofs.errors import InputError
from autofs.evaluation.dataset import EvaluationDataset, VocabularyConfig
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.trial_runner import TrialTask
from autofs.export import load_model, write_export
from autofs.features import TermKind
from autofs.inspection.explanation import explain_model, explain_text
from autofs.metrics import parse_metric
from autofs.records.recipe import Recipe
from autofs.runtime.counter import TextRules

from .export.conftest import predict_in_node, run_node  # noqa: F401

ROW_COUNT = 240
RARE_CATEGORY = "seen-in-one-row"
FAST_OPTIONS = ("--trials", 2, "--folds", 2, "--jobs", 1, "--log", "none", "--space", "quick")


@cache
def make_data(kind):
    """Return X, y and the read options. `amount` and the category of `values` decide the label."""
    rng = np.random.default_rng(0)
    if kind == "counts":
        X = sparse.csr_matrix(rng.poisson(0.2, (ROW_COUNT, 30)))
        return X, (X[:, :3].sum(axis=1).A1 > 0).astype(int), ReadOptions()
    amounts = rng.normal(size=ROW_COUNT).round(3)
    channels = rng.choice(["web", "app", "7", "phone"], ROW_COUNT).astype(object)
    y = np.where(channels == "app", "b", np.where(amounts > 0, "a", "c"))
    amounts[::11] = np.nan
    channels[::13] = None
    channels[1] = RARE_CATEGORY
    frame = pd.DataFrame({"noise": rng.normal(size=ROW_COUNT).round(3), "amount": amounts, "values": channels})
    if kind == "array":
        return np.column_stack([frame.noise, amounts, channels == "app"]), y, ReadOptions()
    if kind == "table":
        return frame, y, ReadOptions()
    words = [f"word{letter}{other}" for letter in "abcdefgh" for other in "xyz"]
    texts = [" ".join([*rng.choice(words, 6), "amount", f"topic{label}" * rng.integers(2)]) for label in y]
    return frame.assign(text=texts), y, ReadOptions(feature=["amount", "values"])


@cache
def fit_table_model(kind, classifier="logistic", size=2):
    X, y, options = make_data(kind)
    corpus = from_memory(X, y, options)
    vocabulary = VocabularyConfig(TextRules(), TermKind.WORDS)
    metric = parse_metric(None, corpus.classes, False)
    evaluator = Evaluator(EvaluationDataset.from_corpus(corpus, make_folds(corpus, 2, 0), vocabulary, metric, 0, False))
    recipe = Recipe.from_choices(classifier=classifier, k=size, length_features=kind == "mixed")
    recipe["extra-trees.trees"] = 5
    candidates = evaluator.validate(TrialTask(0, recipe, sizes=(size,))).candidates
    return next(evaluator.refit(recipe, candidates))[1]


def to_json_rows(X):
    if sparse.issparse(X):
        return X.toarray().tolist()
    return json.loads(pd.DataFrame(X).to_json(orient="records" if hasattr(X, "columns") else "values"))


def test_categorical_column_counts_as_one_feature():
    X, y, _ = make_data("table")
    pipeline = fit_table_model("table").pipeline()
    assert sorted(pipeline[0].get_feature_names_out()) == ["amount", "values"]
    assert pipeline.score(X, y) > 0.85


@pytest.mark.parametrize("kind", ["array", "counts"])
def test_model_reads_only_its_listed_columns(kind):
    X = sparse.csr_matrix(make_data(kind)[0]).toarray()
    pipeline = fit_table_model(kind).pipeline()
    read_columns = [int(name[1:]) for name in pipeline[0].get_feature_names_out()]
    changed = np.full(X.shape, 9.0)
    changed[:, read_columns] = X[:, read_columns]
    for other in (changed, sparse.csc_array(changed), changed.tolist(), pd.DataFrame(changed)):
        assert np.array_equal(pipeline.predict_proba(other), pipeline.predict_proba(X))
    with pytest.raises(InputError, match="X has 2 features"):
        pipeline.predict(X[:, read_columns])


def test_model_matches_frame_columns_by_name():
    X = make_data("table")[0]
    pipeline = fit_table_model("table").pipeline()
    for other in (X[["values", "amount"]], X.to_dict("records"), X.to_numpy(), X.convert_dtypes()):
        assert np.array_equal(pipeline.predict_proba(other), pipeline.predict_proba(X))
    with pytest.raises(InputError, match="column 'amount'"):
        pipeline.predict(X.drop(columns="amount"))


@pytest.mark.parametrize(
    ("kind", "classifier", "size"),
    [("table", "logistic", 2), ("array", "extra-trees", 3), ("counts", "logistic", 5), ("mixed", "logistic", 5)],
)
def test_exports_match_the_model(kind, classifier, size, tmp_path, predict_in_node):  # noqa: F811
    X = make_data(kind)[0]
    model = fit_table_model(kind, classifier, size)
    expected = model.pipeline().predict_proba(X)
    labels, probabilities, _, terms = predict_in_node(model, to_json_rows(X))
    assert (labels, terms) == (model.pipeline().predict(X).tolist(), model.counter.terms)
    assert np.allclose(probabilities, expected, atol=1e-5)
    for name in ("model.py", "model.json", "model.pkl", "model.mjs"):
        write_export(model, tmp_path / name)
        assert np.array_equal(load_model(tmp_path / name).pipeline().predict_proba(X), expected)
        assert RARE_CATEGORY.encode() not in (tmp_path / name).read_bytes()
    module = runpy.run_path(str(tmp_path / "model.py"))
    for rows in (X, to_json_rows(X)):
        assert np.allclose(module["predict_proba"](rows), expected, atol=1e-5)


def test_mlflow_export_takes_a_frame(tmp_path):
    import mlflow.pyfunc

    X = make_data("table")[0]
    model = fit_table_model("table")
    write_export(model, tmp_path / "model", "mlflow")
    assert mlflow.pyfunc.load_model(str(tmp_path / "model")).predict(X) == model.pipeline().predict(X).tolist()


def test_explanation_names_values():
    classes = explain_model(fit_table_model("table"))["classes"]
    strongest = {label: (entry["for"][0]["term"], entry["for"][0]["value"]) for label, entry in classes.items()}
    assert strongest == {"a": ("amount", "high"), "b": ("values", "app"), "c": ("amount", "low")}


def test_row_contributions_add_up_to_the_score():
    row = {"text": "topicb amount", "amount": -0.5, "values": "app"}
    explanation = explain_text(fit_table_model("mixed", "logistic", 5), json.dumps(row))
    values = {entry["term"]: entry.get("value") for entry in explanation["terms"]}
    assert values == {"topicb": None, "amount": -0.5, "values": "app"}
    parts = [explanation["intercept"], explanation["length"], *(term["contributions"] for term in explanation["terms"])]
    assert sum(part["b"] for part in parts) == pytest.approx(explanation["score"]["b"], abs=1e-4)


def test_predict_command_reads_svmlight(autofs, tmp_path):
    X, y, _ = make_data("counts")
    model = fit_table_model("counts")
    write_export(model, tmp_path / "model.json")
    dump_svmlight_file(X, y, str(tmp_path / "rows.svm"))
    rows = json.loads(autofs("predict", "model.json", "rows.svm", "--json").stdout)
    assert [row["predicted_label"] for row in rows] == model.pipeline().predict(X).tolist()


def test_commands_work_on_a_weighted_table(autofs, tmp_path):
    X, y, _ = make_data("table")
    weights = 1 + np.arange(ROW_COUNT) % 3
    X.assign(label=y, importance=weights).to_csv(tmp_path / "data.csv", index=False)
    autofs("optimize", "data.csv", "--weight", "importance", "--out", "run", *FAST_OPTIONS)
    autofs("optimize", "data.csv", "--weight", "importance", "--out", "run", "--resume", *FAST_OPTIONS)
    assert RARE_CATEGORY not in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    pipeline = package.load(tmp_path / "run").model()
    rows = json.loads(autofs("predict", "run", "data.csv", "--json", "--explain").stdout)
    assert [row["predicted_label"] for row in rows] == pipeline.predict(X).tolist()
    report = json.loads(autofs("evaluate", "run", "data.csv", "--json").stdout)
    assert report["score"] == pytest.approx(pipeline.score(X, y, sample_weight=weights))
    assert "values: app" in autofs("explain", "run").stdout
    autofs("retrain", "run", "data.csv", "-o", "new.json", "--same-terms")
    autofs("export", "run", "--refit", "-o", "refit.json")
    for name in ("new.json", "refit.json"):
        assert load_model(tmp_path / name).pipeline().score(X, y) > 0.85


def test_estimator_reads_text_and_columns(reused_workers):
    X, y, _ = make_data("mixed")
    classifier = package.AutoFSClassifier(5, trials=1, cv=2, space="quick").fit(X, y, sample_weight=np.ones(ROW_COUNT))
    assert {"amount", "values"} <= set(classifier.terms_)
    assert classifier.feature_names_in_.tolist() == list(X.columns)
    assert classifier.score(X, y) > 0.85


@pytest.mark.parametrize(
    "check_name", ["check_n_features_in_after_fitting", "check_fit2d_predict1d", "check_fit1d", "check_dtype_object"]
)
def test_estimator_passes_input_checks(check_name, reused_workers):
    getattr(estimator_checks, check_name)("AutoFSClassifier", package.AutoFSClassifier(trials=1, cv=2, space="quick"))
