"""The runs and artifacts that a real search logs to the default store."""

import json
import pickle

import mlflow.pyfunc
import pandas as pd
import pytest

from autofs.storage.run_directory import RunDirectory


def test_parent_run_records_settings_and_scores(tickets_run, open_logged_run):
    run = RunDirectory.open(tickets_run)
    store = open_logged_run(tickets_run)
    data = store.parent.data
    assert store.parent.info.status == "FINISHED"
    assert data.params["corpus_digest"] == run.metadata.corpus_digest
    assert (data.params["trials"], data.params["metric"]) == ("12", "accuracy")
    assert data.tags["version.mlflow"] == mlflow.__version__
    assert data.metrics["best_test_score"] == run.front[-1].test_score
    assert store.get_history(store.parent, "front_score") == [(point.terms, point.score) for point in run.front]
    assert str(tickets_run.parent) not in repr([(logged.data.params, logged.data.tags) for logged in store.runs])


def test_artifacts_match_the_front(tickets_run, open_logged_run):
    run = RunDirectory.open(tickets_run)
    store = open_logged_run(tickets_run)
    table = json.loads(store.read_artifact("front.json"))
    assert list(pd.DataFrame(**table)["terms"]) == [point.terms for point in run.front]
    assert store.read_artifact("front.png").startswith(b"\x89PNG")
    assert store.read_artifact("report.html") == (tickets_run / "report.html").read_bytes()
    for index, point in enumerate(run.front):
        assert store.read_artifact(f"terms/point-{index:03}.txt").count(b"\n") == point.terms
    best = pickle.loads(store.read_artifact("best.pkl"))
    terms = store.read_artifact(f"terms/point-{len(run.front) - 1:03}.txt").decode().split("\n")[:-1]
    assert list(best[0].get_feature_names_out()) == terms
    (output,) = store.parent.outputs.model_outputs
    logged = store.client.get_logged_model(output.model_id)
    texts = ["Where is my parcel?", "I was charged twice"]
    assert logged.status == "READY"
    served = mlflow.pyfunc.load_model(logged.artifact_location).predict(pd.DataFrame({"text": texts}))
    assert list(served) == list(best.predict(texts))


def test_child_runs_match_trials(tickets_run, open_logged_run):
    run = RunDirectory.open(tickets_run)
    store = open_logged_run(tickets_run)
    assert len(store.children) == len(run.trials) == 12
    for child in store.children:
        trial = run.trials[int(child.data.tags["autofs.trial"])]
        assert child.data.params == {key: str(value) for key, value in trial.recipe.items()}
        assert child.data.metrics["seconds"] == pytest.approx(trial.seconds)
        assert child.data.metrics.get("score") == max((candidate.score for candidate in trial.candidates), default=None)
        assert {size for size, _ in store.get_history(child, "front_score")} == {
            candidate.terms for candidate in trial.candidates
        }
        assert store.get_history(child, "hypervolume") == list(
            enumerate(generation.hypervolume for generation in trial.generations)
        )
        indices = [str(index) for index, point in enumerate(run.front) if point.trial == trial.number]
        assert child.data.tags.get("autofs.points", "") == ",".join(indices)
        assert ("autofs.best" in child.data.tags) == (trial.number == run.front[-1].trial)
