import os
import signal
import subprocess
import sys
import time
from contextlib import closing

import psutil
import pytest

from autofs.search.executors.local import LocalExecutor
from autofs.utils.clock import COMPILATION_TIMER

BACKTRACKING_PARENT = """
import sys
from autofs.search.executors.local import LocalExecutor
code = "import os, re; print(os.getpid(), flush=True); re.match('(a+)+b', 'a' * 99)"
LocalExecutor(1).submit(exec, code, {}).result()
"""
KERNEL_MODULE = """
from autofs.utils.jit import jit_kernel

@jit_kernel
def add_one(value):
    return value + 1
"""


def wait_until(condition, timeout_seconds=60):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_worker_that_holds_the_gil_does_not_outlive_its_parent():
    with subprocess.Popen([sys.executable, "-c", BACKTRACKING_PARENT], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        processes = [worker, *worker.children()]
        parent.kill()
    try:
        wait_until(lambda: not any(map(is_alive, processes)), timeout_seconds=10)
    finally:
        if is_alive(worker):
            worker.kill()


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
def test_worker_ignores_sigterm():
    with closing(LocalExecutor(1)) as workers:
        process_id = workers.submit(os.getpid).result()
        os.kill(process_id, signal.SIGTERM)
        assert workers.submit(os.getpid).result() == process_id


def test_worker_compilation_pauses_the_clock_of_the_parent(tmp_path):
    (tmp_path / "large_module.py").write_text("value = [1, 2, 3]\n" * 20_000)
    (tmp_path / "kernel_module.py").write_text(KERNEL_MODULE)

    def measure_compilation(code):
        initial_seconds = COMPILATION_TIMER.get_seconds()
        workers.submit(exec, code, {}).result()
        time.sleep(0.1)  # Events arrive through another thread.
        return COMPILATION_TIMER.get_seconds() - initial_seconds

    with closing(LocalExecutor(1)) as workers:
        measure_compilation(f"import sys; sys.path.append({str(tmp_path)!r}); import numba, kernel_module")
        assert measure_compilation("import large_module") > 0.02
        assert measure_compilation("import kernel_module; kernel_module.add_one(1)") > 0.02
        assert measure_compilation("import kernel_module; kernel_module.add_one(2)") == pytest.approx(0, abs=1e-6)


def test_killing_a_compiling_worker_resumes_the_clock():
    def is_paused():
        return COMPILATION_TIMER.get_seconds(until=time.monotonic() + 100) > COMPILATION_TIMER.get_seconds() + 50

    with closing(LocalExecutor(1)) as workers:
        workers.submit(
            exec, "from autofs.utils.clock import COMPILATION_TIMER as timer; timer.record_event(1)", {}
        ).result()
        wait_until(is_paused)
    wait_until(lambda: not is_paused())
