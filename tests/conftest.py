"""Shared fixtures. Searches are real, and the small ones that many tests read are made once.

Starting Python and importing take most of a small command's time. So commands run in the tests' own process, on a
worker that is reused between searches, unless the process itself is what is tested.
"""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path
from types import SimpleNamespace

# Before NumPy loads. Searches get one worker unless they ask for more.
for variable in ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ.pop("MLFLOW_TRACKING_URI", None)

import psutil  # noqa: E402
import pytest  # noqa: E402
from filelock import FileLock  # noqa: E402

from autofs import cli  # noqa: E402
from autofs.methods import list_methods  # noqa: E402
from autofs.utils.process import raise_gc_threshold  # noqa: E402

from . import forked_processes, reusable_workers  # noqa: E402
from .models import build_model, fit_model, small_model, texts, ticket_rows  # noqa: E402, F401

TICKETS = Path(__file__).parent.parent / "examples" / "tickets.csv"
PACKAGES_WITHOUT_KERNELS = {"corpus", "metrics", "runtime"}

raise_gc_threshold()


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """One worker makes the shared searches and reads them, and so compiles the main kernels for all.

    The others meanwhile start on the tests that need no kernel. This takes `--dist loadgroup`.
    """
    for item in items:
        if "get_shared_run" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("get_shared_run"))
    items.sort(
        key=lambda item: (
            "get_shared_run" not in item.fixturenames,
            not PACKAGES_WITHOUT_KERNELS & set(item.path.parts[-3:]),
        )
    )
    return (yield)


@pytest.fixture(scope="session", autouse=True)
def fork_logging_processes():
    """The logging processes that this process starts are forked. Those of a test's subprocess start as usual."""
    replacement = SimpleNamespace(**vars(subprocess) | {"Popen": forked_processes.start_process})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("autofs.tracking.logger_process.subprocess", replacement)
        yield


def call_main(arguments, cwd, stdin_text):
    """Run the CLI in this process, and return what `subprocess.run` would."""
    streams = {"stdin": stdin_text.encode(), "stdout": b"", "stderr": b""}
    streams = {name: io.TextIOWrapper(io.BytesIO(data), "utf-8") for name, data in streams.items()}
    with pytest.MonkeyPatch.context() as patch, chdir(cwd), reusable_workers.reuse_workers():
        for name, value in {"argv": ["autofs", *arguments], **streams}.items():
            patch.setattr(sys, name, value)
        patch.setattr(
            "autofs.methods.registry._METHODS", {(method.kind, method.name): method for method in list_methods()}
        )
        with pytest.raises(SystemExit) as exit_info:
            cli.main()
    outputs = (streams[name].detach().getvalue().decode() for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(arguments, exit_info.value.code or 0, *outputs)


def check_process(process, expect):
    assert expect is None or process.returncode == expect, process.stderr
    assert "Traceback" not in process.stderr, process.stderr
    return process


@pytest.fixture(scope="session")
def run_cli_in():
    """Runs the command in this process, and checks that it exits with `expect` and no traceback.

    A deadline would count from when the tests started, so searches here need --trials.
    """

    def run(directory, *arguments, expect=0, input=""):
        return check_process(call_main(list(map(str, arguments)), directory, input), expect)

    return run


@pytest.fixture
def autofs(run_cli_in, tmp_path):
    """`run_cli_in` the test's own directory."""
    return partial(run_cli_in, tmp_path)


@pytest.fixture
def run_cli_process(tmp_path):
    """Like `autofs`, in a new process with new workers."""

    def run(*arguments, expect=0, env=None):
        command = [sys.executable, "-m", "autofs", *map(str, arguments)]
        return check_process(
            subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, encoding="utf-8"), expect
        )

    return run


@pytest.fixture
def run_cli_forked(tmp_path):
    """Like `run_cli_process` but faster, for a test that needs a deadline of its own and only one worker."""

    def run(*arguments, expect=0):
        command = [sys.executable, "-m", "autofs", *map(str, arguments)]
        return check_process(forked_processes.run_process(command, tmp_path), expect)

    return run


@pytest.fixture
def few_negatives(monkeypatch):
    """Datasets that this process builds get 100 synthetic negative texts, for tests that do not measure abstention."""
    monkeypatch.setattr("autofs.evaluation.negatives._MAX_SYNTHETIC_TEXTS", 100)


@pytest.fixture
def reused_workers():
    """For searches that are started from Python."""
    with reusable_workers.reuse_workers():
        yield


@pytest.fixture(scope="session")
def tickets():
    return TICKETS


@pytest.fixture(scope="session")
def get_shared_run(run_cli_in, tmp_path_factory):
    """`get_shared_run(name, *options)` gives the directory of a cached run on the example. It is read-only."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def search(name, *options):
        directory = shared / f"shared-run-{name}"
        with FileLock(f"{directory}.lock"):
            if not (directory / "output.json").exists():
                shutil.rmtree(directory, ignore_errors=True)
                directory.mkdir()
                process = run_cli_in(directory, "optimize", TICKETS, "--out", "run", "--json", *options)
                if "time ran out" in process.stderr:  # for logging, on a busy machine
                    run_cli_in(directory, "log", "run")
                (directory / "output.json").write_text(json.dumps(json.loads(process.stdout)))
        return directory / "run"

    return search


@pytest.fixture(scope="session")
def tickets_run(get_shared_run):
    """Twelve trials of the default space on the example, logged to `mlruns` beside the run."""
    return get_shared_run("tickets", "--trials", 12, "--folds", 2, "--generations", 2, "--max-features", 100)


@pytest.fixture(scope="session")
def small_options():
    return "--trials", 10, "--folds", 2, "--generations", 2, "--max-features", 10, "--log", "none"


@pytest.fixture(scope="session")
def small_front(get_shared_run, small_options):
    """The front that `small_options` must give on the example, whatever happens on the way."""
    return json.loads((get_shared_run("small", *small_options).parent / "output.json").read_text())["front"]


@pytest.fixture(scope="session")
def ui_server(tickets_run, tmp_path_factory):
    """`autofs ui` in a copy of the search's working directory: its URL, the parent run's id, and its processes."""
    directory = shutil.copytree(tickets_run.parent, tmp_path_factory.mktemp("ui") / "a copy", symlinks=True)
    command = [sys.executable, "-m", "autofs", "ui"]
    with forked_processes.start_process(command, cwd=directory, stdout=subprocess.PIPE, text=True) as ui:
        try:
            url = ui.stdout.readline().strip()
            processes = psutil.Process(ui.pid).children(recursive=True)
            yield url, json.loads((directory / "output.json").read_text())["mlflow_run_id"], processes
        finally:
            ui.terminate()
    assert ui.returncode == 0
    assert not [process for process in processes if process.is_running() and process.status() != psutil.STATUS_ZOMBIE]
