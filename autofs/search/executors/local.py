"""The Executor interface, and its implementation with local processes that can be killed individually."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Protocol

import loky
from loky.backend.context import LokyContext

from autofs.methods.registry import Method, list_plugins, register_plugins
from autofs.utils.clock import COMPILATION_TIMER
from autofs.utils.process import initialize_worker

_WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
    # Otherwise glibc returns each large temporary array to the system, and page-faults it in again.
    **dict.fromkeys(("MALLOC_MMAP_THRESHOLD_", "MALLOC_TRIM_THRESHOLD_"), str(2**27)),
    # loky restarts a worker whose memory grows, as a suspected leak. These workers grow by filling their caches.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}


class SchedulerLostError(Exception):
    """The connection to a cluster's scheduler has closed, so no job can run there."""


class Executor(Protocol):
    """Runs the functions of `jobs`."""

    @property
    def size(self) -> int:
        """The number of jobs that can run concurrently."""

    def broadcast_dataset(self, directory: Path) -> Any:
        """Make the dataset that was prepared in `directory` available to all workers, and return its `source`."""

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        """Schedule `function(*arguments)`."""

    def kill(self, future: Future) -> None:
        """Abandon the job of `future`, and terminate it if possible."""

    def close(self) -> None:
        """Release all workers."""


def count_usable_cores() -> int:
    return int(loky.cpu_count())


@dataclass(frozen=True)
class _Worker:
    """A pool of one process, since loky can only kill a whole pool, and the last job that was submitted to it."""

    pool: loky.ProcessPoolExecutor
    future: Future


class LocalExecutor:
    """An Executor with `size` processes, by default one per usable core. Each starts on first use."""

    def __init__(self, size: int | None) -> None:
        self._workers: list[_Worker | None] = [None] * (size or count_usable_cores())

    @property
    def size(self) -> int:
        return len(self._workers)

    def start_first_worker(self) -> None:
        """Start the first worker and load the counting kernels in it, while this process reads the corpus."""
        self._workers[0] = _start_idle_worker(_load_counting_kernels)

    def start_remaining_workers(self, warm_up: Callable[[], None]) -> None:
        """Start every worker that is not running. Each calls `warm_up` before its first job."""
        for index, worker in enumerate(self._workers):
            if not worker:
                self._workers[index] = _start_idle_worker(warm_up)

    def broadcast_dataset(self, directory: Path) -> Path:
        return directory

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        index = self._choose_worker_index()
        worker = self._workers[index]
        pool = worker.pool if worker else _start_pool()
        try:
            future = pool.submit(_call_with_plugins, list_plugins(), function, *arguments)
        except loky.BrokenProcessPool:
            pool = _start_pool()
            future = pool.submit(_call_with_plugins, list_plugins(), function, *arguments)
        self._workers[index] = _Worker(pool, future)
        return future

    def kill(self, future: Future) -> None:
        for index, worker in enumerate(self._workers):
            if worker and worker.future is future:
                worker.pool.shutdown(wait=True, kill_workers=True)
                self._workers[index] = None

    def close(self) -> None:
        for worker in filter(None, self._workers):
            self.kill(worker.future)

    def _choose_worker_index(self) -> int:
        """Prefer an idle worker, then one that is not started. If all are busy, queue behind the last."""
        for index, worker in enumerate(self._workers):
            if worker and worker.future.done():
                return index
        return self._workers.index(None) if None in self._workers else self.size - 1


def _start_idle_worker(warm_up: Callable[[], None]) -> _Worker:
    pool = _start_pool()
    pool.submit(warm_up)
    # A completed future marks the worker as idle, so that it receives a job.
    completed_future = Future[None]()
    completed_future.set_result(None)
    return _Worker(pool, completed_future)


def _start_pool() -> loky.ProcessPoolExecutor:
    receiver, sender = Pipe(duplex=False)
    with sender:
        pool = loky.ProcessPoolExecutor(
            max_workers=1,
            # Importing joblib replaces the default context with that of its own copy of loky, which starts slower.
            context=LokyContext(),
            initializer=initialize_worker,
            initargs=(os.getpid(), sender),
            env=_WORKER_ENVIRONMENT,
        )
        # The first job spawns the process. It then has the only sender, so its exit closes the pipe.
        pool.submit(os.getpid)
    threading.Thread(target=_receive_compilation_events, args=(receiver,), daemon=True).start()
    return pool


def _receive_compilation_events(receiver: Any) -> None:
    active_count = 0
    with receiver, suppress(EOFError, OSError):
        while True:
            change, timestamp = receiver.recv()
            active_count += change
            COMPILATION_TIMER.record_event(change, timestamp)
    # A worker that is killed during a compilation sends no end event.
    COMPILATION_TIMER.record_event(-active_count)


def _call_with_plugins(plugins: list[Method], function: Callable[..., Any], *arguments: Any) -> Any:
    register_plugins(plugins)
    return function(*arguments)


def _load_counting_kernels() -> None:
    from autofs.features import TermKind
    from autofs.features.counting import count_terms
    from autofs.runtime.counter import TextRules

    count_terms(["a b"], TextRules().build_tokenizer(), TermKind.WORDS)
