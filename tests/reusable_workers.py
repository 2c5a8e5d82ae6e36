"""A pool of real worker processes that searches reuse, so that only the first waits for their imports."""

from unittest.mock import patch

from loky import ProcessPoolExecutor

from . import forked_processes

_CLEAR_DATASETS = "from autofs.search.executors import jobs; jobs._datasets.clear()"
_idle_executors = []


class _ReusableExecutor:
    """On shutdown, returns its process to the pool if all its jobs succeeded, and otherwise kills it."""

    def __init__(self, *arguments, **options):
        options["context"] = forked_processes.get_running_context() or options["context"]
        self._executor = _idle_executors.pop() if _idle_executors else ProcessPoolExecutor(*arguments, **options)
        self._futures = []

    def submit(self, function, *arguments):
        future = self._executor.submit(function, *arguments)
        self._futures.append(future)
        return future

    def shutdown(self, **options):
        if all(future.done() and not future.exception() for future in self._futures):
            self._executor.submit(exec, _CLEAR_DATASETS, {}).result()
            _idle_executors.append(self._executor)
        else:
            self._executor.shutdown(**options)


def reuse_workers():
    """Return a context manager in which searches reuse worker processes."""
    return patch("loky.ProcessPoolExecutor", _ReusableExecutor)
