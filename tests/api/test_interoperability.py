"""One search with an estimator, a dict space, a scorer, a splitter and callbacks, read in several ways."""

import json

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import average_precision_score, log_loss, make_scorer, roc_auc_score
from sklearn.model_selection import ShuffleSplit

import autofs
from autofs.corpus import from_memory
from autofs.methods import list_methods
from autofs.search.space.inline import build_space_source
from autofs.search.space.loading import identify_space_source, load_space
from autofs.storage.run_directory import RunDirectory
from autofs.tracking.contents import build_trial_metrics
from autofs.workflows.optimize.python_options import build_custom_folds

from ..reusable_workers import reuse_workers

SPACE = {
    "extends": "quick",
    "k": (5, 10),
    "selector": ["top-k", "ga"],
    "settings": {"ga": {"pool": 10, "population": 4}},
}
OPTIONS = {"jobs": 1, "log": "none", "generations": 2}


@pytest.fixture(scope="module", autouse=True)
def isolate_registry():
    with pytest.MonkeyPatch.context() as patch, reuse_workers():
        methods = {(method.kind, method.name): method for method in list_methods()}
        patch.setattr("autofs.methods.registry._METHODS", methods)
        yield


@pytest.fixture(scope="module")
def data(tickets):
    frame = pd.read_csv(tickets).sample(300, random_state=0)
    texts = frame["text"].tolist()
    labels = np.where(frame["label"] == "billing", "billing", "other")
    return texts[:200], labels[:200], texts[200:], labels[200:]


def run_search(data, directory, **options):
    texts, labels, test_texts, test_labels = data
    return autofs.optimize(
        texts, labels, out=directory / "run", **OPTIONS | {"test": (test_texts, test_labels)} | options
    )


@pytest.fixture(scope="module")
def forest_search(data, tmp_path_factory):
    reported_numbers = []

    def stop_after_six(study, trial):
        reported_numbers.append(trial.user_attrs["trial"])
        if len(study.trials) == 6:
            study.stop()

    run = run_search(
        data,
        tmp_path_factory.mktemp("forest"),
        classifier=RandomForestClassifier(2),
        space=SPACE | {"start": [{"selector": "ga"}]},
        metric="log-loss",
        cv=ShuffleSplit(1, test_size=0.4, random_state=0),
        trials=50,
        callbacks=[stop_after_six],
    )
    return run, reported_numbers


def test_callback_watches_and_stops_search(forest_search):
    run, reported_numbers = forest_search
    assert reported_numbers == run.trials["trial"].unique().tolist() == list(range(6))
    assert run.trials["error"].isna().all()


def test_log_loss_is_negated_loss_of_delivered_model(forest_search, data):
    run, _ = forest_search
    best = run.front.iloc[-1]
    assert best["test_score"] == pytest.approx(-log_loss(data[3], run.model().predict_proba(data[2])))
    assert best["test_low"] < best["test_score"] < best["test_high"] <= 0
    assert autofs.evaluate(run, data[2], data[3])["score"] == pytest.approx(best["test_score"])


def test_forest_opens_and_exports_without_its_estimator(forest_search, data, tmp_path, monkeypatch):
    run, _ = forest_search
    path = tmp_path / "model.json"
    built_in_methods = {(method.kind, method.name): method for method in list_methods() if method.is_built_in}
    monkeypatch.setattr("autofs.methods.registry._METHODS", built_in_methods)
    autofs.load(run.path).export(path)
    assert json.loads(path.read_text())
    assert run.front["classifier"].str.startswith("RandomForestClassifier").all()
    assert np.array_equal(autofs.load(path).predict(data[2]), run.model().predict(data[2]))


def test_study_has_each_trial_and_suits_optuna(forest_search):
    run, _ = forest_search
    study = run.study
    best_scores = run.trials.groupby("trial")["score"].max().dropna()
    assert {trial.number: trial.values[0] for trial in study.trials if trial.values} == best_scores.to_dict()
    assert optuna.visualization.plot_pareto_front(study).data
    importances = optuna.importance.get_param_importances(study)
    assert sum(importances.values()) == pytest.approx(1)


def test_generations_has_row_for_each_generation(forest_search):
    run, _ = forest_search
    genetic_trials = run.trials.query("selector == 'ga'")["trial"].unique()
    assert len(genetic_trials)
    assert run.generations.groupby("trial")["generation"].agg(list).to_dict() == {n: [0, 1] for n in genetic_trials}
    assert run.generations.notna().all(axis=None)


def test_lambda_scorer_receives_labels_and_callback_error_saves_run(data, tmp_path):
    def fail(study, trial):
        raise KeyError("from the callback")

    scorer = make_scorer(lambda y, scores: roc_auc_score(y == "other", scores), response_method="predict_proba")
    with pytest.raises(KeyError, match="from the callback"):
        run_search(data, tmp_path, metric=scorer, space=SPACE, folds=1, trials=5, callbacks=[fail])
    run = autofs.load(tmp_path / "run")
    expected = roc_auc_score(data[3], run.model().predict_proba(data[2])[:, 1])
    assert run.front["test_score"].iloc[-1] == pytest.approx(expected)


def test_weighted_average_precision_is_of_minority_class(data, tmp_path):
    weights = np.random.default_rng(0).gamma(1, size=300)
    options = {"sample_weight": weights[:200], "test": (*data[2:], weights[200:])}
    run = run_search(data, tmp_path, metric="average_precision", space=SPACE, folds=1, trials=1, **options)
    probabilities = run.model().predict_proba(data[2])[:, 0]
    expected = average_precision_score(data[3] == "billing", probabilities, sample_weight=weights[200:])
    assert run.front["test_score"].iloc[-1] == pytest.approx(expected)


def test_dict_space_equals_its_toml_file(tmp_path):
    path = tmp_path / "space.toml"
    path.write_text('extends = "quick"\nk = [5, 10]\nreducer = "none"\n[settings.logistic]\nC = [1.0]')
    source = build_space_source(
        {"extends": "quick", "k": np.array([5, 10]), "reducer": None, "settings": {"logistic": {"C": (1.0,)}}}
    )
    assert load_space(source).to_dict() | {"name": "space"} == load_space(path).to_dict()
    assert identify_space_source(source) == identify_space_source(path)


def test_cv_takes_masks_and_refuses_other_indices():
    corpus = from_memory(["a b", "c d", "e f", "g h"], [0, 1, 0, 1])
    mask = np.array([True, True, False, False])
    assert np.array_equal(build_custom_folds(iter([(mask, ~mask)]), corpus), [[[0, 1], [2, 3]]])
    for cv in ([([0, 1], [4])], [([0, 1], [])], [3], "folds", 2.5):
        with pytest.raises(autofs.InputError, match="cv must"):
            build_custom_folds(cv, corpus)


def test_trial_metrics_have_each_generation(forest_search):
    run, _ = forest_search
    directory = RunDirectory.open(run.path)
    trial = next(trial for trial in directory.trials.values() if trial.generations)
    logged = {(key, step): value for key, value, step in build_trial_metrics(directory, trial)}
    for row in run.generations.query(f"trial == {trial.number}").itertuples():
        values = [
            logged[key, row.generation] for key in ("best_fitness", "mean_fitness", "fittest_size", "hypervolume")
        ]
        assert values == [row.best_fitness, row.mean_fitness, row.size, row.hypervolume]
