"""Run a module in a process that is forked from a server, which has already imported the slow libraries.

Those imports take 2 to 4 s, most of the time of a logging process or a small search. A forked process skips
interpreter start-up and shutdown, so a test of those uses `subprocess.Popen`.
"""

import atexit
import gc
import multiprocessing
import multiprocessing.forkserver
import os
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from unittest.mock import patch

# Not autofs.cli, whose import starts the deadline of a search.
_PRELOADED_MODULES = [
    "autofs.features.counting",
    "autofs.reporting.plots",
    "autofs.tracking.comparison",
    "autofs.tracking.journal_follower",
    "autofs.workflows.optimize.runner",
    "autofs.workflows.optimize.search_setup",
    "distributed",
    "mlflow.pyfunc",
    "mlflow.sklearn",
    "mlflow.store.model_registry.sqlalchemy_store",
    "mlflow.store.tracking.sqlalchemy_store",
    "numba.cpython.charseq",
    "numba.np.arraymath",
    "pytest",
    "scipy.optimize",
    "sklearn.pipeline",
    "skops.io",
]


@cache
def _start_fork_server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED_MODULES)
    # Otherwise the server imports from its working directory first, which could hide an installed autofs.
    with patch.dict(os.environ, PYTHONSAFEPATH="1"):
        multiprocessing.forkserver.ensure_running()
    return context


def get_running_context():
    """Return the fork server's multiprocessing context, or None if no test has needed the server yet."""
    return _start_fork_server() if _start_fork_server.cache_info().currsize else None


class ForkedProcess:
    """The subset of `subprocess.Popen` that tests use, for a `command` that ends in `-m MODULE ARGUMENT...`.

    The process leads a new session, and has a pipe for each standard stream that is `subprocess.PIPE`.
    """

    def __init__(self, command, *, stdin=None, stdout=None, stderr=None, cwd=None, env=None, text=False, **_):
        context = _start_fork_server()
        self.stdin, stdin_end = _open_pipe(stdin, "w", text)
        self.stdout, stdout_end = _open_pipe(stdout, "r", text)
        self.stderr, stderr_end = _open_pipe(stderr, "r", text)
        child_ends = [stdin_end, stdout_end, stderr_end]
        request = {
            "arguments": list(map(str, command[command.index("-m") + 1 :])),
            "directory": cwd or Path.cwd(),
            "environment": dict(env or os.environ),
            "connections": child_ends,
        }
        # The tests are not importable by name, so the child runs this file.
        self._process = context.Process(target=runpy.run_path, args=(__file__, {"REQUEST": request}, "__forked__"))
        self._process.start()
        atexit.register(self.kill)  # At exit, multiprocessing would wait for it.
        self.pid = self._process.pid
        for connection in filter(None, child_ends):
            connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *exception_info):
        self.wait()

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(str(self.pid), timeout)
        return self.returncode

    def communicate(self, timeout=None):
        with ThreadPoolExecutor() as threads:
            outputs = [threads.submit(stream.read) for stream in (self.stdout, self.stderr)]
            try:
                self.wait(timeout)
            finally:
                self.kill()
        return tuple(output.result() for output in outputs)

    def send_signal(self, signal_number):
        os.kill(self.pid, signal_number)

    def terminate(self):
        self._process.terminate()

    def kill(self):
        if self.returncode is None:
            self._process.kill()


def start_process(command, **options):
    """Like `subprocess.Popen`. Forking a process that has loaded these libraries is safe only on Linux."""
    return (ForkedProcess if sys.platform == "linux" else subprocess.Popen)(command, **options)


def run_process(command, cwd):
    """Like `subprocess.run`, capturing the output as text."""
    process = start_process(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    stdout, stderr = process.communicate()
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def _open_pipe(option, mode, text):
    """Return this process's end as a file, and the child's as a connection; or two Nones if `option` is no pipe."""
    if option != subprocess.PIPE:
        return None, None
    reader, writer = multiprocessing.Pipe(duplex=False)
    own_end, child_end = (reader, writer) if mode == "r" else (writer, reader)
    with own_end:
        return os.fdopen(os.dup(own_end.fileno()), mode if text else f"{mode}b"), child_end


def _run_module(arguments, directory, environment, connections):
    import loky

    gc.freeze()  # A collection would copy every page of the preloaded objects.
    os.setsid()
    os.chdir(directory)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, connection in enumerate(connections):
        os.dup2(connection.fileno() if connection else os.open(os.devnull, os.O_RDWR), descriptor)
        if connection:
            connection.close()
    # The inherited stream objects assume the server's kind of file, which may be seekable.
    sys.stdout = os.fdopen(1, "w", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, closefd=False)
    create_pool = loky.ProcessPoolExecutor
    loky.ProcessPoolExecutor = lambda **options: create_pool(
        **options | {"context": multiprocessing.get_context("fork")}
    )
    sys.argv = arguments
    runpy.run_module(arguments[0], run_name="__main__")


if __name__ == "__forked__":
    _run_module(**globals()["REQUEST"])
