"""Evaluation, explanation and retraining of a fitted model on other data."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import autofs
from autofs.corpus import ReadOptions, from_memory, make_folds
from autofs.errors import InputError
from autofs.export import load_model, write_export
from autofs.records.recipe import Recipe
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import LinearMap
from autofs.runtime.metadata import TextSettings
from autofs.runtime.weighter import Weighter
from autofs.storage.run_directory import RunDirectory
from autofs.workflows import retrain
from autofs.workflows.predict import Predictions


def update_metadata(model, **changes):
    model.metadata = replace(model.metadata, **changes)


@pytest.fixture
def model(tickets_run):
    run = RunDirectory.open(tickets_run)
    return run.load_model(run.select_point(max_features=5))


@pytest.fixture
def table(tickets):
    rows = pd.read_csv(tickets)[:60]
    return rows.assign(author=rows.index % 6)


def test_retrain_keeps_group_split_of_run(tickets_run, table, tmp_path, monkeypatch):
    run = RunDirectory.open(tickets_run)
    run.metadata = replace(run.metadata, corpus=replace(run.metadata.corpus, split_by={"group": "author"}))
    write_export(run.load_model(run.select_point(max_features=5)), tmp_path / "old.json")
    folds = []

    def record_folds(*args, **kwargs):
        folds.extend(make_folds(*args, **kwargs))
        return folds

    monkeypatch.setattr(retrain, "make_folds", record_folds)
    new_model = autofs.retrain(tmp_path / "old.json", table, same_terms=True)
    assert new_model.about_["split_by"] == {"group": "author"}
    assert folds
    for train_indices, validation_indices in folds:
        assert not set(table.author[train_indices]) & set(table.author[validation_indices])


def test_retrain_rejects_unknown_group_column(model, table):
    with pytest.raises(InputError, match="no column 'auther'"):
        autofs.retrain(model.pipeline(), table, groups="auther")


def test_evaluate_rejects_disjoint_label_set(model, table):
    with pytest.raises(InputError, match="has none of them"):
        autofs.evaluate(model.pipeline(), table.text, table.label.factorize()[0])


def test_evaluate_splits_joined_labels_for_multilabel_model(model):
    multilabel_model = replace(model, classifier=replace(model.classifier, multilabel=True)).pipeline()
    report = autofs.evaluate(multilabel_model, ["a refund", "it crashed"], ["billing;bug", "bug"])
    assert (report["unseen_labels"], report["per_class"]["bug"]["rows"]) == ({}, 2)


@pytest.mark.parametrize(
    ("name", "content"), [("data.csv", "text,label\n"), ("mine.py", "# mine\nx = 1\n"), ("rows.json", '{"a": 1}')]
)
def test_write_export_replaces_only_an_export(model, tmp_path, name, content):
    path = tmp_path / name
    path.write_text(content)
    with pytest.raises(InputError, match="no autofs model"):
        write_export(model, path, "json")
    assert path.read_text() == content
    path.write_text("")
    write_export(model, path, "pickle")
    write_export(model, path, "json")
    assert json.loads(path.read_text())["counter"]["terms"] == load_model(path).counter.terms == model.counter.terms


def test_predictions_format_follows_suffix(model, table, tmp_path):
    table[["text"]].to_csv(tmp_path / "new.csv", index=False)

    def save_predictions(name: str) -> Path:
        Predictions(model, tmp_path / "new.csv", ReadOptions()).save(tmp_path / name)
        return tmp_path / name

    expected = model.pipeline().predict(table.text).tolist()
    assert pd.read_csv(save_predictions("out.tsv"), sep="\t").label.tolist() == expected
    assert pd.read_json(save_predictions("out.jsonl"), lines=True).label.tolist() == expected
    with pytest.raises(InputError, match=r"cannot write \.parquet"):
        save_predictions("out.parquet")


def test_retrain_loads_only_explicit_space(model, table, tmp_path):
    (tmp_path / "untrusted.py").write_text("raise SystemExit('the model ran code')")
    (tmp_path / "untrusted.toml").write_text('imports = ["untrusted.py"]')
    (tmp_path / "mine.toml").write_text('[text]\ndictionary = ["refund", "account"]')
    update_metadata(model, settings=replace(model.metadata.settings, space=str(tmp_path / "untrusted.toml")))
    update_metadata(model, recipe=dict(Recipe.from_choices(k=5)))
    corpus = from_memory(table.text, table.label)
    assert len(retrain.retrain_model(model, corpus).counter.terms) > 2
    update_metadata(model, text_settings=TextSettings(has_dictionary=True))
    with pytest.raises(InputError, match=r"dictionary.*--space"):
        retrain.retrain_model(model, corpus)
    new_model = autofs.retrain(model.pipeline(), table.text, table.label, space=tmp_path / "mine.toml")
    assert set(new_model[0].terms) <= {"refund", "account"}
    update_metadata(model, recipe=model.metadata.recipe | {"classifier": "mine"})
    with pytest.raises(InputError, match=r"not built in.*--space"):
        retrain.retrain_model(model, corpus, same_terms=True)


def test_retrain_warns_about_stored_document_vectors(model, table):
    update_metadata(model, recipe=dict(Recipe.from_choices(classifier="knn")))
    with pytest.warns(UserWarning, match="vectors of training documents"):
        autofs.retrain(model.pipeline(), table.text, table.label, same_terms=True)


def test_pipeline_pickle_omits_search_modules_and_ban_list(model):
    update_metadata(model, settings=replace(model.metadata.settings, ban=["Secret Name"]))
    data = pickle.dumps(model.pipeline())
    assert b"autofs.evaluation" not in data
    assert b"Secret Name" not in data
    assert model.metadata.split_by == {}


def test_evaluate_and_explain_return_typed_labels(build_model):
    terms = list("abcdefghijk")
    labels = list(range(11))
    scoring = LinearMap(np.eye(11, dtype=np.float32))
    model = build_model(TermCounter(terms, TextRules()), Weighter(), None, scoring, labels).pipeline()
    report = autofs.evaluate(model, terms, labels)
    assert report["score"] == 1
    assert list(report["per_class"]) == labels
    assert list(autofs.explain(model)["classes"]) == labels
    explanation = autofs.explain(model, "k")
    assert explanation["label"] == 10
    assert list(explanation["probabilities"]) == labels
    assert list(explanation["score"]) == list(explanation["terms"][0]["contributions"]) == [10]
