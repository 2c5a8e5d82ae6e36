import json
import subprocess
import sys
import threading
import time

import pytest

from .. import forked_processes
from .test_workers import wait_until

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler and two workers on localhost: the address, and the processes, scheduler first."""

    def start_dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        local_options = ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", "scheduler.json"]
        return forked_processes.start_process([*command, *local_options], cwd=tmp_path, stderr=subprocess.DEVNULL)

    processes = [start_dask("scheduler", "--port", "0")]
    processes += [start_dask("worker", "--nthreads", threads, "--no-nanny") for threads in "12"]
    try:
        with distributed.Client(scheduler_file=str(tmp_path / "scheduler.json"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_dask_search_matches_local_front_after_worker_loss(
    autofs, cluster, tickets, small_options, small_front, tmp_path
):
    address, (_, *workers) = cluster

    def kill_worker_after_three_trials():
        journal = tmp_path / "run" / "journal.jsonl"
        while not journal.exists() or journal.read_bytes().count(b'"entry":"trial"') < 3:
            time.sleep(0.02)
        workers[0].kill()

    threading.Thread(target=kill_worker_after_three_trials, daemon=True).start()
    options = (*small_options, "--out", "run", "--json")
    summary = json.loads(autofs("optimize", tickets, "--scheduler", address, *options).stdout)
    assert workers[0].poll() is not None
    assert (summary["trials"], summary["failed_trials"]) == (10, 0)
    assert summary["front"] == small_front


def test_dask_executor_frees_data_of_killed_client_and_survives_scheduler_loss(cluster, tickets, tmp_path):
    address, (scheduler, *_) = cluster

    def start_search(name):
        options = "--scheduler", address, "--trials", "5000", "--space", "quick", "--folds", "2", "--max-features", "5"
        command = [sys.executable, "-m", "autofs", "optimize", tickets, *options, "--log", "none", "--out", name]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        search = forked_processes.start_process([*command, "--json"], cwd=tmp_path, **pipes)
        wait_until(lambda: search.poll() is not None or any((tmp_path / name).glob("points/*.npz")), 240)
        assert search.poll() is None, search.communicate()
        return search

    def count_data_objects():
        import gc

        return sum(type(item).__name__ in ("EvaluationDataset", "TermCounts", "Fold") for item in gc.get_objects())

    def list_plugins(dask_scheduler):
        return [name for name in [*dask_scheduler.worker_plugins, *dask_scheduler.plugins] if "autofs" in name]

    with distributed.Client(address) as client:
        with start_search("killed") as search:
            counts_during_search = client.run(count_data_objects)
            search.kill()
        assert all(counts_during_search.values())
        wait_until(lambda: not client.run_on_scheduler(list_plugins), 20)
        wait_until(lambda: not any(client.run(count_data_objects).values()))
        assert client.run_on_scheduler(count_data_objects) == 0

    search = start_search("disconnected")
    try:
        scheduler.kill()
        stdout, stderr = search.communicate(timeout=240)
    finally:
        search.kill()
    assert "Traceback" not in stderr, stderr
    assert f"Lost the Dask scheduler at {address}" in stderr
    assert json.loads(stdout)["front"][-1]["test_score"] > 0
