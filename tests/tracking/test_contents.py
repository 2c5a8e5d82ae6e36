import html
import json
import re
from dataclasses import replace

import pytest

from autofs.records.trial import FailureKind, FirstFoldResult
from autofs.reporting.summary import get_assessment
from autofs.runtime.packing import compute_model_size
from autofs.storage.run_directory import RunDirectory
from autofs.tracking import Tracker, TrackingConfig, contents
from autofs.tracking.description import build_description


@pytest.fixture
def run(released_run):
    return RunDirectory.open(released_run)


def test_logged_run_and_model_describe_the_result(run, open_logged_run, tmp_path):
    for name in ("pyproject.toml", "uv.lock", ".python-version", "mlflow.db"):
        (tmp_path / name).write_text("s3cret")
    assert Tracker(run.path, TrackingConfig()).finish(300) is None
    assert (tmp_path / "mlflow.db").read_text() == "s3cret"
    assert not [path for path in tmp_path.glob("mlruns/**/*") if path.is_file() and b"s3cret" in path.read_bytes()]

    store = open_logged_run(run.path)
    best = run.front[-1]
    assessment = get_assessment(run, best)
    assert not assessment.trustworthy  # 24 test rows
    (model,) = store.client.search_logged_models([store.parent.info.experiment_id])
    for tags in (store.parent.data.tags, model.tags):
        assert tags["autofs.trustworthy"] == "false"
        assert tags["autofs.problems"] == ",".join(assessment.problems)
        assert tags["autofs.assessment"] == assessment.summary
    description = html.unescape(store.parent.data.tags["mlflow.note.content"])
    for expected in ("accuracy", "all words, linear-svm", "front.json", assessment.summary):
        assert expected in description

    metrics = {metric.key: metric.value for metric in model.metrics}
    assert metrics == {
        "best_score": best.score,
        "best_test_score": best.test_score,
        "best_terms": best.terms,
        "best_bytes": compute_model_size(run.load_model(best)),
    }
    (dataset,) = [entry.dataset for entry in store.parent.inputs.dataset_inputs]
    assert {(metric.dataset_name, metric.dataset_digest) for metric in model.metrics} == {("data", dataset.digest)}
    assert len(store.get_history(store.parent, "best_score")) == 1

    edited = f"{description}\n\nShip it."
    store.client.set_tag(store.id, "mlflow.note.content", edited)
    assert Tracker(run.path, TrackingConfig()).finish(300) is None
    assert open_logged_run(run.path).parent.data.tags["mlflow.note.content"] == edited


def test_run_params_omit_test_size_when_a_test_file_was_given(run):
    assert contents.build_run_params(run)["test_size"] == 0.2
    run.metadata = replace(run.metadata, test_digest="abc")
    assert "test_size" not in contents.build_run_params(run)


def test_missed_precision_floor_is_never_logged_as_negative_recall(run):
    settings = replace(run.metadata.settings, min_precision="bug=0.99")
    run.metadata = replace(run.metadata, metric_name="recall of bug at precision 0.99", settings=settings)
    missed = {"score": -0.25, "test_score": -0.25, "test_interval": (-0.5, -0.125)}
    run.result = replace(run.result, front=[replace(point, **missed) for point in run.front])
    trial = replace(run.trials[0], candidates=[replace(run.trials[0].candidates[0], score=-0.25)])
    pruned_trial = replace(trial, candidates=[], first_fold=[FirstFoldResult(1, 1, -0.25)])
    values = contents.build_result_metrics(run, run.result, 0)
    values += contents.build_trial_metrics(run, trial) + contents.build_trial_metrics(run, pruned_trial)
    assert min(value.value for value in values) == 0
    assert "-0." not in json.dumps(contents.build_front_table(run)) + build_description(run)


def test_description_keeps_labels_as_text(run):
    run.metadata = replace(run.metadata, metric_name="f1 of <b>[x](http://host) `*_\n# www.host")
    description = build_description(run)
    assert not re.search(r"<b>|\[x]|http:|www\.|`\*|\n#", description)
    assert "<b>[x](http://host) `*_" in html.unescape(description)


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("KeyError: 'private'", "KeyError"),
        ("numpy.linalg.LinAlgError: /home/private/x.npy\nprivate", "LinAlgError"),
        ("MemoryError", "MemoryError"),
        ('  File "/home/private/plugin.py", line 1\n    private(\nSyntaxError: private', "error"),
    ],
)
def test_trial_tags_hold_only_the_error_type(run, error, expected):
    tags = contents.build_trial_tags(replace(run.trials[0], state="failed", error=error))
    assert tags == {"autofs.trial": "0", "autofs.state": "failed", "autofs.error": expected}


@pytest.mark.parametrize(
    ("kind", "expected"), [(FailureKind.WORKER_DIED, "worker died"), (FailureKind.TIMEOUT, "timeout")]
)
def test_trial_tags_name_failures_without_an_exception(run, kind, expected):
    trial = replace(run.trials[0], state="failed", error="private", failure_kind=kind)
    assert contents.build_trial_tags(trial)["autofs.error"] == expected
