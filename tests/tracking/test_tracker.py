"""The logging process against the default store, fed with a real run's journal."""

import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest
from mlflow.exceptions import MlflowException

from autofs.errors import InputError
from autofs.tracking import Tracker, TrackingConfig, read_mlflow_run_id


def log_run(run_directory, **options):
    with closing(Tracker(run_directory, TrackingConfig(**options))) as tracker:
        assert tracker.finish(300) is None


def get_modification_times(run_directory):
    return {path: path.stat().st_mtime_ns for path in run_directory.rglob("*")}


def wait_until(condition):
    deadline = time.monotonic() + 300
    while time.monotonic() < deadline:
        with suppress(MlflowException):
            if condition():
                return True
        time.sleep(0.1)
    return False


def test_tracker_resumes_killed_search_without_duplicates(run_directory, entries, write_entries, open_logged_run):
    trials = [index for index, entry in enumerate(entries) if entry.get("trial", {}).get("number", -1) >= 0]
    write_entries(entries[: trials[3]], "w")
    program = "import sys; from autofs.tracking import *; t = Tracker('run', TrackingConfig()); sys.stdin.read()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as search:
        assert wait_until(
            lambda: read_mlflow_run_id(run_directory) and len(open_logged_run(run_directory).children) == 3
        )
        assert open_logged_run(run_directory).parent.info.status == "RUNNING"
        (logger,) = psutil.Process(search.pid).children()
        logger.terminate()  # it must survive, to mark the run as killed
        search.kill()
    assert wait_until(lambda: open_logged_run(run_directory).parent.info.status == "KILLED")
    assert wait_until(lambda: not logger.is_running() or logger.status() == psutil.STATUS_ZOMBIE)

    before = open_logged_run(run_directory)
    before.client.update_run(before.children[0].info.run_id, "RUNNING")  # simulates an interrupted upload
    (run_directory / "mlflow.json").unlink()
    write_entries(entries[trials[3] :])
    log_run(run_directory)
    after = open_logged_run(run_directory)
    assert (after.id, after.parent.info.status, len(after.runs)) == (before.id, "FINISHED", 13)
    assert {child.info.status for child in after.children} == {"FINISHED"}
    assert len(after.get_history(after.children[0], "seconds")) == 1


def test_tracker_replaces_earlier_result_in_moved_directory(
    tickets_run, run_directory, entries, write_entries, open_logged_run, monkeypatch
):
    moved = shutil.copytree(tickets_run.parent, run_directory.parent.with_name("moved"), symlinks=True)
    before = get_modification_times(tickets_run.parent / "mlruns" / "artifacts")
    monkeypatch.chdir(moved)
    trial = next(entry["trial"] for entry in entries if entry.get("trial", {}).get("number") == 0)
    trial |= {"candidates": [], "hypervolumes": [0.25, 0.5]}
    failed = trial | {"number": 12, "state": "failed", "error": "OSError: cannot read '/home/ann/run/x.npy'"}
    pruned = trial | {"number": 13, "state": "pruned", "first_fold": [[5, 5, 0.5], [9, 9, 0.75]]}
    first = entries[-1]["front"][0]
    shutil.copy(moved / "run" / "journal.jsonl", run_directory)
    write_entries(
        [{"entry": "trial", "trial": failed}, {"entry": "trial", "trial": pruned}, entries[-1] | {"front": [first]}]
    )
    shutil.copy(run_directory / "journal.jsonl", moved / "run")
    log_run(moved / "run")
    log_run(moved / "run")

    store = open_logged_run(moved / "run")
    *_, failed, pruned = store.children
    assert (failed.info.status, failed.data.tags["autofs.error"]) == ("FAILED", "OSError")
    assert store.get_history(pruned, "first_fold_front_score") == [(5, 0.5), (9, 0.75)]
    assert store.get_history(pruned, "hypervolume") == [(0, 0.25), (1, 0.5)]
    assert "score" not in pruned.data.metrics
    assert store.parent.data.metrics["best_score"] == first["score"]
    assert store.get_history(store.parent, "front_score_2") == [(first["terms"], first["score"])]
    assert [child.data.tags["autofs.points"] for child in store.children if "autofs.on_front" in child.data.tags] == [
        "0"
    ]
    assert len(store.client.list_artifacts(store.id, "terms")) == 1
    assert len(store.parent.outputs.model_outputs) == 2
    assert get_modification_times(tickets_run.parent / "mlruns" / "artifacts") == before


def test_trackers_share_new_store_and_skip_deleted_experiment(run_directory, entries, write_entries, open_logged_run):
    write_entries([entries[0] | {"id": "unfinished"}, *entries[1:-1]], "w")
    other = shutil.copytree(run_directory, run_directory.with_name("other"))
    write_entries(entries, "w")
    trackers = [Tracker(run_directory, TrackingConfig(log="front", run_name="mine")), Tracker(other, TrackingConfig())]
    assert [tracker.finish(300) for tracker in trackers] == [None, None]
    store = open_logged_run(run_directory)
    assert store.parent.info.run_name == "mine"
    assert len(store.children) == len({point["trial"] for point in entries[-1]["front"]})
    assert len(open_logged_run(other).children) == 12

    store.client.delete_experiment(store.parent.info.experiment_id)
    log_run(other)
    assert store.client.get_experiment(open_logged_run(other).parent.info.experiment_id).name == "autofs-2"
    assert store.client.get_experiment_by_name("autofs").lifecycle_stage == "deleted"


def test_tracker_with_log_none_writes_nothing_and_does_not_import_mlflow(run_directory):
    program = (
        "import sys; from autofs.tracking import *\n"
        "tracker = Tracker('run', TrackingConfig.from_active_mlflow(log='none'))\n"
        "assert tracker.finish(1) is None; tracker.close(); tracker.close()\n"
        "assert TrackingConfig.from_active_mlflow() == TrackingConfig()\n"
        "assert not {'mlflow', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert [path.name for path in run_directory.parent.iterdir()] == ["run"]
    assert read_mlflow_run_id(run_directory) is None


@pytest.mark.parametrize("options", [{"log": "all"}, {"experiment": " "}, {"run_name": "x" * 300}])
def test_tracking_config_rejects_invalid_options(options):
    with pytest.raises(InputError, match=f"--{next(iter(options)).replace('_', '-')}"):
        TrackingConfig(**options)
