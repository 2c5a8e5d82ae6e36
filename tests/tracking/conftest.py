import json
import shutil
from pathlib import Path
from uuid import uuid4

import pytest
from mlflow import MlflowClient

from autofs.tracking import read_mlflow_run_id
from autofs.tracking.local_store import build_sqlite_uri


class LoggedRun:
    """A run's parent and child runs, read through MLflow's client."""

    def __init__(self, run_directory, uri):
        self.client = MlflowClient(uri)
        self.parent = self.client.get_run(read_mlflow_run_id(run_directory))
        self.id = self.parent.info.run_id
        self.runs = self.client.search_runs([self.parent.info.experiment_id])
        self.children = sorted(
            (run for run in self.runs if run.data.tags.get("mlflow.parentRunId") == self.id),
            key=lambda run: int(run.data.tags["autofs.trial"]),
        )

    def get_history(self, run, key):
        return sorted((metric.step, metric.value) for metric in self.client.get_metric_history(run.info.run_id, key))

    def read_artifact(self, name):
        with open(self.client.download_artifacts(self.id, name), "rb") as file:  # noqa: PTH123
            return file.read()


@pytest.fixture
def open_logged_run():
    return lambda run_directory, uri=None: LoggedRun(
        run_directory, uri or build_sqlite_uri(run_directory.parent / "mlruns" / "mlflow.db")
    )


@pytest.fixture
def run_directory(tickets_run, tmp_path, monkeypatch):
    """A finished run that was never logged, in a working directory with special characters in its name."""
    working_directory = tmp_path / "a b?c%20d"
    shutil.copytree(tickets_run, working_directory / "run", ignore=shutil.ignore_patterns("mlflow.json"))
    header, rest = (working_directory / "run" / "journal.jsonl").read_bytes().split(b"\n", 1)
    header = json.dumps(json.loads(header) | {"id": uuid4().hex}).encode()
    (working_directory / "run" / "journal.jsonl").write_bytes(header + b"\n" + rest)
    monkeypatch.chdir(working_directory)
    return working_directory / "run"


@pytest.fixture
def entries(run_directory):
    return [json.loads(line) for line in (run_directory / "journal.jsonl").read_bytes().splitlines()]


@pytest.fixture
def write_entries(run_directory):
    """Appends entries to the journal or, with mode 'w', replaces it."""

    def write(entries, mode="a"):
        with (run_directory / "journal.jsonl").open(mode) as journal:
            journal.writelines(json.dumps(entry) + "\n" for entry in entries)

    return write


@pytest.fixture
def released_run(tmp_path, monkeypatch):
    """A copy of a small finished run that release 0.2.0 wrote, in the working directory. It needs no search."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(Path(__file__).parents[1] / "fixtures" / "release-0.2.0" / "run", tmp_path / "run")
