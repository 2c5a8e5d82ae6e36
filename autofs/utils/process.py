"""Set-up for the processes that autofs owns. A user's own process is left as it is."""

import gc
import signal
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from os import getpid
from pathlib import Path
from typing import Any

from autofs.utils.clock import COMPILATION_TIMER


def raise_gc_threshold() -> None:
    """Collect garbage less often: imports allocate many long-lived objects, and scanning them slows start-up."""
    gc.set_threshold(100_000, 20, 50)


@cache
def measure_bytecode_compilation() -> None:
    """Record in COMPILATION_TIMER the compilation of every module that is imported without cached bytecode."""
    timed_source_to_code = COMPILATION_TIMER.measure_compilation()(SourceFileLoader.source_to_code)
    SourceFileLoader.source_to_code = timed_source_to_code  # type: ignore[method-assign]


def initialize_worker(parent_id: int, event_connection: Any) -> None:
    """Set up a worker process, which sends its compilation events to the parent through `event_connection`."""

    def send_event(event: tuple[int, float]) -> None:
        with suppress(OSError):  # The parent has exited.
            event_connection.send(event)

    # These signals can reach the whole process group. The parent still needs its workers for the last refits.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise_gc_threshold()
    COMPILATION_TIMER.forward_event = send_event
    measure_bytecode_compilation()
    command = [sys.executable, "-P", str(Path(__file__).with_name("watchdog.py")), str(parent_id), str(getpid())]
    subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
