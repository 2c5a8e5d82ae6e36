"""Serve MLflow's UI on the loopback interface."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException
from typing import TYPE_CHECKING

import psutil

from autofs.errors import InputError
from autofs.tracking import local_store
from autofs.tracking.config import TrackingConfig
from autofs.utils.mlflow_environment import DISABLE_TELEMETRY, override_environment

if TYPE_CHECKING:
    from mlflow import MlflowClient

HOST = "127.0.0.1"
DEFAULT_PORT = 5000
_POLL_SECONDS = 0.1
_HEALTH_TIMEOUT_SECONDS = 2
_STOP_TIMEOUT_SECONDS = 3
# The server would open, and so migrate, the databases that these name.
_OTHER_STORE_VARIABLES = (
    "MLFLOW_REGISTRY_STORE_URI",
    "MLFLOW_READ_REPLICA_BACKEND_STORE_URI",
    "MLFLOW_TRACE_STORE_URI",
    "MLFLOW_WORKSPACE_STORE_URI",
)


@contextmanager
def serve_ui(config: TrackingConfig, port: int | None = None) -> Iterator[tuple[str, subprocess.Popen]]:
    """Yield the URL of the latest runs and the server's process, once it is ready. It stops with the block."""
    config = config.with_environment()
    port = _choose_port(port)
    with override_environment(DISABLE_TELEMETRY):
        store_uri, page = _prepare_store(config)
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    environment = _build_environment(store_uri)
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment)
        try:
            while server.poll() is None and not _is_healthy(port):
                time.sleep(_POLL_SECONDS)
            if server.poll() is None:
                yield f"http://{HOST}:{port}/#/{page}?workflowType=machine_learning", server
            if server.poll():
                log.seek(0)
                last_line = config.redact(log.read().decode(errors="replace")).strip().rpartition("\n")[2]
                raise InputError(f"MLflow's server stopped: {last_line}")
        finally:
            _stop_process_tree(server)


def _build_environment(store_uri: str) -> dict[str, str]:
    environment = {name: value for name, value in os.environ.items() if name not in _OTHER_STORE_VARIABLES}
    environment |= DISABLE_TELEMETRY
    environment["MLFLOW_BACKEND_STORE_URI"] = store_uri
    # MLflow's job runners are a dozen more processes, and only its GenAI pages use them.
    environment["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    # The default for new experiments, mlflow-artifacts:/, is refused by clients that open the database directly.
    environment.setdefault("MLFLOW_DEFAULT_ARTIFACT_ROOT", local_store.get_artifact_root())
    return environment


def _prepare_store(config: TrackingConfig) -> tuple[str, str]:
    """Check the store, and return its URI and the UI page to open."""
    from autofs.tracking.stores import check_store, open_store

    uri = config.tracking_uri
    if uri and uri.startswith(("http:", "https:", "databricks")):
        raise InputError(
            f"Runs are logged to {config.public_uri}, which has a UI of its own: open that. "
            f"For the runs in this directory, add --tracking-uri sqlite:///{local_store.DATABASE.as_posix()}."
        )
    database = local_store.get_database_path(uri)
    if database is None:
        check_store(config)
        return str(uri), "experiments"
    if not database.is_file():
        local_store.remove_legacy_link()
        raise InputError(
            f"There is no MLflow store at {database}. Start a search with `autofs optimize CORPUS`, "
            "or log an earlier one with `autofs log RUN`."
        )
    return local_store.build_sqlite_uri(database), _get_latest_page(open_store(config).client)


def _get_latest_page(client: "MlflowClient") -> str:
    """Return the page of the experiment that autofs last logged to."""
    experiment_ids = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = client.search_runs(experiment_ids, "tags.`autofs.kind` != ''", max_results=1)
    return f"experiments/{runs[0].info.experiment_id}/runs" if runs else "experiments"


def _choose_port(requested_port: int | None) -> int:
    for port in [DEFAULT_PORT, 0] if requested_port is None else [requested_port]:
        with suppress(OSError), socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    raise InputError(f"Port {requested_port} is taken or reserved. Choose another --port, or leave it out.")


def _is_healthy(port: int) -> bool:
    with (
        suppress(OSError, HTTPException),
        closing(HTTPConnection(HOST, port, timeout=_HEALTH_TIMEOUT_SECONDS)) as connection,
    ):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def _stop_process_tree(server: subprocess.Popen) -> None:
    processes = []
    with suppress(psutil.Error):
        if server.poll() is None:
            root = psutil.Process(server.pid)
            processes = [root, *root.children(recursive=True)]
    for process in processes:
        with suppress(psutil.Error):
            process.terminate()
    _, alive = psutil.wait_procs(processes, timeout=_STOP_TIMEOUT_SECONDS)
    for process in alive:
        with suppress(psutil.Error):
            process.kill()
    server.wait()
