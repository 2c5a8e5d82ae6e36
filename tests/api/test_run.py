from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from sklearn.pipeline import Pipeline

import autofs
from autofs.storage.run_directory import RunDirectory

TEXTS = ["Where is my parcel?", "I was charged twice", ""]


@pytest.fixture
def run(tickets_run):
    return autofs.load(tickets_run)


def test_run_tables_match_journal(run):
    directory = RunDirectory.open(run.path)
    front = run.front
    trials = run.trials
    assert list(front.terms) == [point.terms for point in directory.front]
    assert ((front.test_low <= front.test_score) & (front.test_score <= front.test_high)).all()
    assert set(trials.trial) == set(directory.trials)
    assert run.baseline["score"] == directory.baseline.score
    best = trials.groupby("selector").score.max()
    assert run.choices.loc["selector"].max(axis=1).dropna().to_dict() == best.dropna().to_dict()


def test_model_selects_point_by_size_index_or_compactness(run):
    def count_terms(model):
        return len(model[0].get_feature_names_out())

    front = run.front
    assert count_terms(run.model()) == front.terms.iloc[-1]
    assert count_terms(run.model(max_features=25)) == front.terms[front.terms <= 25].max()
    assert count_terms(run.model(point=2)) == front.terms[2]
    assert count_terms(run.model(compact=True)) == front.terms[front.score >= front.score.max() - 0.01].min()
    with pytest.raises(autofs.InputError, match="one way only"):
        run.model(20, compact=True)


@pytest.mark.parametrize("name", ["model.pkl", "model.json"])
def test_load_opens_export_as_equal_pipeline(run, name, tmp_path):
    loaded = autofs.load(run.export(tmp_path / name, max_features=30))
    assert isinstance(loaded, Pipeline)
    np.testing.assert_allclose(loaded.predict_proba(TEXTS), run.model(30).predict_proba(TEXTS), atol=1e-6)


def test_load_defaults_to_latest_run_with_absolute_path(tickets_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tickets_run.parent)
    run = autofs.load()
    monkeypatch.chdir(tmp_path)
    assert len(run.model().predict(TEXTS)) == 3
    with pytest.raises(autofs.InputError, match="no run here"):
        autofs.load()
    with pytest.raises(autofs.InputError, match="no model at"):
        autofs.load("missing.pkl")


def test_model_functions_accept_run_and_pipeline(run, tickets):
    frame = pd.read_csv(tickets)
    model = run.model(max_features=20)
    expected = f1_score(frame.label, model.predict(frame.text), average="macro")
    for data in ((frame.text, frame.label), (frame,), (tickets,)):
        assert autofs.evaluate(model, *data, metric="macro-f1")["score"] == pytest.approx(expected)
    assert autofs.explain(run, TEXTS[0])["label"] == run.model().predict(TEXTS)[0]
    retrained = autofs.retrain(model, frame.text, frame.label == "bug", same_terms=True)
    assert list(retrained.classes_) == ["False", "True"]
    assert set(retrained[0].get_feature_names_out()) == set(model[0].get_feature_names_out())
    with pytest.raises(autofs.InputError, match="no fitted autofs model"):
        autofs.explain(autofs.AutoFSClassifier())


def test_repr_shows_front_and_escapes_corpus_name(run):
    metadata = run._directory.metadata
    run._directory.metadata = replace(metadata, corpus=replace(metadata.corpus, name="<script>\x1b[2J"))
    for output in (repr(run), run._repr_html_()):
        assert all(part in output for part in ("best", "baseline", f"{run.front.score.max():.3f}"))
    assert "<script>" not in run._repr_html_()
    assert "\x1b" not in repr(run)
    assert run.plot().axes[0].get_xscale() == "log"
