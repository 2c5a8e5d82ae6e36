"""An Executor that runs jobs on a Dask cluster."""

import asyncio
import gc
import logging
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import joblib
from distributed import Client, SchedulerPlugin, WorkerPlugin
from distributed.protocol.pickle import dumps
from threadpoolctl import threadpool_limits

from autofs.errors import InputError
from autofs.evaluation.dataset import EvaluationDataset
from autofs.methods.registry import list_plugins, register_plugins
from autofs.search.executors import jobs
from autofs.search.executors.local import SchedulerLostError

_CONNECTION_TIMEOUT_SECONDS = 5
_CLIENT_POLL_SECONDS = 0.1


class _DatasetPlugin(WorkerPlugin):
    """Registers the dataset on every worker, even one that joins or restarts later and would lack scattered data."""

    def __init__(self, name: str, dataset: EvaluationDataset) -> None:
        self.name = name
        self._dataset = dataset
        self._plugin_methods = list_plugins()

    def setup(self, worker: Any) -> None:
        register_plugins(self._plugin_methods)
        self._thread_limits = threadpool_limits(1)
        jobs.register_dataset(self.name, self._dataset)

    def teardown(self, worker: Any) -> None:
        jobs.unregister_dataset(self.name)
        self._thread_limits.restore_original_limits()
        del self._dataset
        gc.collect()  # The evaluators' caches are in reference cycles.


class _ClientScopedPlugin(SchedulerPlugin):
    """Keeps a worker plugin registered only while its client is connected. Dask would keep it indefinitely."""

    def __init__(self, worker_plugin: _DatasetPlugin, client_id: str) -> None:
        self.name = worker_plugin.name
        self._client_id = client_id
        self._pickled_plugin = dumps(worker_plugin)

    async def start(self, scheduler: Any) -> None:
        try:
            responses = await scheduler.register_worker_plugin(None, self._pickled_plugin, self.name, idempotent=False)
        finally:
            del self._pickled_plugin
            # Polling, unlike the `remove_client` hook, also covers a client that died during registration.
            self._cleanup_task = asyncio.create_task(self._unregister_after_disconnect(scheduler))
        for response in responses.values():
            if response["status"] == "error":
                raise RuntimeError(response["exception_text"])

    async def _unregister_after_disconnect(self, scheduler: Any) -> None:
        while self._client_id in scheduler.clients:
            await asyncio.sleep(_CLIENT_POLL_SECONDS)
        if self.name in scheduler.plugins:
            scheduler.remove_plugin(self.name)
        if self.name in scheduler.worker_plugins:
            await scheduler.unregister_worker_plugin(None, self.name)


def _run_job(dataset_name: str, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    finally:
        # A job that outlived its client held the last references to the dataset.
        if not jobs.is_dataset_registered(dataset_name):
            gc.collect()


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info


class DaskExecutor:
    """An Executor on the scheduler at `address`. `kill` cancels a job, but cannot terminate its process."""

    def __init__(self, address: str) -> None:
        try:
            self._client = Client(address, timeout=_CONNECTION_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
                "or leave out --scheduler."
            ) from None
        try:
            self._client.wait_for_workers(1, timeout=_CONNECTION_TIMEOUT_SECONDS)
        except TimeoutError:
            self._client.close()
            raise InputError(f"The scheduler has no workers. Start some with `dask worker {address}`.") from None
        self._executor = self._client.get_executor(pure=False)
        self._dataset_name = f"autofs-{uuid.uuid4().hex}"
        self.size = sum(self._client.nthreads().values())

    def broadcast_dataset(self, directory: Path) -> str:
        try:
            worker_plugin = _DatasetPlugin(self._dataset_name, joblib.load(directory / jobs.DATASET_FILE))
            self._client.register_plugin(_ClientScopedPlugin(worker_plugin, self._client.id))
        except Exception as error:
            self._check_connection()
            raise InputError(
                f"The cluster's workers could not load the corpus ({error!r}). "
                "Install the same version of autofs on the scheduler and on every worker."
            ) from None
        return self._dataset_name

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        self._check_connection()
        return self._executor.submit(_run_job, self._dataset_name, function, *arguments)

    def kill(self, future: Future) -> None:
        future.cancel()

    def close(self) -> None:
        # Closing cancels a reconnection attempt, which Dask logs with a traceback.
        logger = logging.getLogger("distributed.client")
        logger.addFilter(_has_no_traceback)
        try:
            with suppress(OSError):  # The scheduler is unreachable.
                self._client.close(timeout=_CONNECTION_TIMEOUT_SECONDS)
        finally:
            logger.removeFilter(_has_no_traceback)

    def _check_connection(self) -> None:
        if self._client.status != "running":
            raise SchedulerLostError
