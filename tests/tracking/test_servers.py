"""A real `mlflow server`, and ports of our own that refuse or never answer."""

import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path
from time import monotonic

import pytest
from mlflow import MlflowClient

from autofs.tracking import Tracker, TrackingConfig, log_comparison


@pytest.fixture
def server(ui_server):
    """The server behind `autofs ui` serves as a remote tracking server."""
    return ui_server[0].partition("/#")[0]


@pytest.fixture
def bound_socket():
    """A bound socket, which refuses connections until the test listens on it."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        yield listener


def test_log_command_sends_what_unreachable_server_missed(
    run_directory, bound_socket, server, run_cli_in, open_logged_run
):
    address = f"127.0.0.1:{bound_socket.getsockname()[1]}"
    warning = Tracker(Path("run"), TrackingConfig(f"http://ann:s3cret@{address}", "our team")).finish(60)
    assert "is missing this run: the server does not answer" in warning
    assert "s3cret" not in warning
    arguments = shlex.split(warning.partition("with: autofs ")[2])
    assert arguments == ["log", "run", "--tracking-uri", f"http://{address}", "--experiment", "our team"]

    arguments[3] = server.replace("//", "//ann:s3cret@")
    process = run_cli_in(run_directory.parent, *arguments)
    store = open_logged_run(run_directory, server)
    assert store.id in process.stdout
    assert (store.parent.info.status, len(store.children)) == ("FINISHED", 12)
    assert store.client.get_experiment(store.parent.info.experiment_id).name == "our team"
    assert len(store.client.list_artifacts(store.id, "terms")) == store.parent.data.metrics["points"]
    assert "s3cret" not in repr(store.runs) + (run_directory / "mlflow.json").read_text()
    assert [path.name for path in run_directory.parent.iterdir()] == ["run"]


def test_tracker_times_out_on_unresponsive_server(run_directory, bound_socket, monkeypatch):
    bound_socket.listen()
    bound_socket.settimeout(60)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "600")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{bound_socket.getsockname()[1]}")
    tracker = Tracker(Path("run"), TrackingConfig())
    with bound_socket.accept()[0]:
        start_time = monotonic()
        warning = tracker.finish(0.2)
    assert monotonic() - start_time < 30
    assert "time ran out" in warning
    assert warning.endswith("autofs log run")


def test_tracker_nests_under_active_run(run_directory, server, open_logged_run):
    program = f"""
import os, mlflow
from autofs.tracking import TrackingConfig, Tracker, read_mlflow_run_id
mlflow.set_tracking_uri({server!r})
experiment = mlflow.set_experiment("theirs")
assert TrackingConfig.from_active_mlflow().experiment_id == experiment.experiment_id
assert TrackingConfig.from_active_mlflow("sqlite:///other.db").with_environment().experiment_id is None
with mlflow.start_run(run_name="outer") as outer:
    before = dict(os.environ)
    assert Tracker("run", TrackingConfig.from_active_mlflow(log="front")).finish(300) is None
    assert mlflow.active_run() is outer and dict(os.environ) == before
assert mlflow.register_model("runs:/" + read_mlflow_run_id("run") + "/model", "router").status == "READY"
"""
    subprocess.run([sys.executable, "-c", program], check=True, env=os.environ | {"PYTHONIOENCODING": "utf-8"})
    store = open_logged_run(run_directory, server)
    outer = store.client.get_run(store.parent.data.tags["mlflow.parentRunId"])
    assert (outer.info.run_name, outer.data.params) == ("outer", {})
    assert store.client.get_experiment(store.parent.info.experiment_id).name == "theirs"


def test_log_comparison_sanitizes_keys(server, tmp_path):
    table = tmp_path / "scores.csv"
    table.write_text("a,b\n")
    metrics = {"<script>": 1, "[script]": 2, "../../up": 3, "": 4, "x" * 999: 5, "ü/chi2": 6}
    assert log_comparison(TrackingConfig(server, "compared"), "all", {"=1+1": [1]}, metrics, [table]) is None
    client = MlflowClient(server)
    (run,) = client.search_runs([client.get_experiment_by_name("compared").experiment_id])
    assert run.data.metrics == {"_script_": 1, "_script__2": 2, "_/_/up": 3, "_": 4, "x" * 240: 5, "ü/chi2": 6}
    assert (run.data.params, run.info.status) == ({"_1_1": "[1]"}, "FINISHED")
    assert [file.path for file in client.list_artifacts(run.info.run_id)] == ["scores.csv"]
