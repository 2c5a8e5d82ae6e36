"""Searches that are interrupted, killed, short of time or disk space, or resumed."""

import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

from autofs.storage.run_directory import RunDirectory

from ... import forked_processes

pytestmark = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")

LONG_SEARCH_OPTIONS = (
    "--trials",
    5000,
    "--folds",
    2,
    "--space",
    "quick",
    "--max-features",
    20,
    "--log",
    "none",
    "--out",
    "run",
)


def read_entries(directory, kind):
    journal = directory / "run" / "journal.jsonl"
    lines = journal.read_bytes().split(b"\n")[:-1] if journal.exists() else []
    return [entry for entry in map(json.loads, lines) if entry["entry"] == kind]


@pytest.fixture
def start_search(tickets, tmp_path):
    """Return a function that starts a search in its own process group, and waits for three trials and a point."""
    processes = []

    def start_process(*options, is_forked=True):
        command = [sys.executable, "-m", "autofs", "optimize", *map(str, (tickets, *options))]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        start = forked_processes.start_process if is_forked else subprocess.Popen
        search = start(command, cwd=tmp_path, start_new_session=True, **pipes)
        processes.append(search)
        while len(read_entries(tmp_path, "trial")) < 3 or not read_entries(tmp_path, "point"):
            assert search.poll() is None, search.communicate()
            time.sleep(0.01)
        return search

    yield start_process
    for search in processes:
        search.kill()


@pytest.fixture
def options(small_options):
    return *small_options, "--out", "run", "--json"


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_signal_to_the_process_group_delivers_the_front(start_search, signal_number):
    search = start_search(*LONG_SEARCH_OPTIONS, "--json")
    if signal_number == signal.SIGTERM:
        search.terminate()  # GNU timeout signals the process and then its group.
    os.killpg(search.pid, signal_number)
    stdout, stderr = search.communicate(timeout=300)
    assert search.returncode == 0
    assert "Traceback" not in stderr
    assert json.loads(stdout)["front"][-1]["test_score"] > 0.5


def test_closed_stderr_does_not_lose_the_front(start_search):
    search = start_search(*LONG_SEARCH_OPTIONS, "--json", is_forked=False)
    search.stderr.close()
    search.terminate()
    assert json.loads(search.stdout.read())["front"][-1]["test_score"] > 0.5
    assert search.wait(timeout=300) == 0


@pytest.mark.parametrize("output_options", [(), ("--json",)])
def test_closed_stdout_names_the_saved_run(start_search, tmp_path, output_options):
    search = start_search(*LONG_SEARCH_OPTIONS, *output_options, is_forked=bool(output_options))
    search.stdout.close()
    search.terminate()
    last_line = search.stderr.read().splitlines()[-1]
    assert "Cannot write the front to stdout" in last_line
    assert "autofs front run" in last_line
    assert search.wait(timeout=300) == 2
    assert RunDirectory.open(tmp_path / "run").result


def test_second_sigint_exits_immediately(start_search, tmp_path):
    search = start_search(*LONG_SEARCH_OPTIONS)
    search.send_signal(signal.SIGINT)
    while "Ctrl-C again" not in search.stderr.readline():
        assert search.poll() is None
    search.send_signal(signal.SIGINT)
    assert "Traceback" not in search.communicate(timeout=300)[1]
    assert search.returncode == 130
    assert RunDirectory.open(tmp_path / "run").front


def test_resume_after_sigkill_gives_the_same_front(start_search, autofs, tickets, tmp_path, options, small_front):
    search = start_search(*options)
    workers = psutil.Process(search.pid).children(recursive=True)
    search.kill()
    search.wait()
    partial = json.loads(autofs("front", "--json").stdout)
    assert partial["front"]
    assert not partial["finished"]

    resumed = json.loads(autofs("optimize", tickets, "--resume", "--log", "none", "--json").stdout)
    assert resumed["front"] == small_front
    assert sorted(entry["trial"]["number"] for entry in read_entries(tmp_path, "trial")) == list(range(-1, 10))
    (counted,) = read_entries(tmp_path, "counted")
    assert "words" in counted["kinds"]
    assert all(not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in workers)


def test_killed_worker_does_not_change_the_front(start_search, options, small_front):
    search = start_search(*options, is_forked=False)
    next(child for child in psutil.Process(search.pid).children() if "LokyProcess" in " ".join(child.cmdline())).kill()
    assert json.loads(search.communicate(timeout=300)[0])["front"] == small_front


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="limits another process")
def test_full_disk_gives_a_clear_error_and_the_run_resumes(
    start_search, autofs, tickets, tmp_path, options, small_front
):
    search = start_search(*options)
    max_bytes = (tmp_path / "run" / "journal.jsonl").stat().st_size + 100
    psutil.Process(search.pid).rlimit(psutil.RLIMIT_FSIZE, (max_bytes, max_bytes))
    stdout, stderr = search.communicate(timeout=300)
    assert search.returncode == 2
    assert json.loads(stdout)["front"][-1]["test_score"] > 0
    assert "Cannot write" in stderr
    assert "Traceback" not in stderr
    assert json.loads(autofs("optimize", tickets, "--resume", *options).stdout)["front"] == small_front


def test_resume_extends_a_finished_run_but_refuses_other_data_or_options(
    autofs, tickets, tmp_path, options, small_front
):
    autofs("optimize", tickets, *options, "--trials", 3)
    (tmp_path / "changed.csv").write_text(tickets.read_text("utf-8") + "one more ticket,bug\n", "utf-8")
    assert "not the one" in autofs("optimize", "changed.csv", "--resume", expect=2).stderr
    assert "--seed 0" in autofs("optimize", tickets, "--resume", "--seed", 1, expect=2).stderr
    assert "--resume" in autofs("optimize", tickets, "--out", "run", expect=2).stderr
    assert json.loads(autofs("optimize", tickets, "--resume", *options).stdout)["front"] == small_front


def test_insufficient_time_error_names_the_required_time(run_cli_forked, tickets, tmp_path):
    process = run_cli_forked("optimize", tickets, "--time", 0.05, "--out", "run", expect=2)
    assert "needs about --time" in process.stderr
    assert not (tmp_path / "run").exists()
