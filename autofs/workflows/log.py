"""Log a stored run to MLflow."""

from contextlib import closing
from dataclasses import dataclass
from math import inf
from pathlib import Path

from autofs.errors import InputError
from autofs.tracking import Tracker, TrackingConfig, read_mlflow_run_id
from autofs.workflows.models import open_run

_REQUEST_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class LogResult:
    run_path: Path
    mlflow_run_id: str | None
    warning: str | None
    """Why logging is incomplete, if it is."""


def log_run(run_path: Path | None, config: TrackingConfig) -> LogResult:
    """Send MLflow the records of the run at `run_path` (by default, the latest) that it does not have yet."""
    if config.log not in ("trials", "front"):
        raise InputError(f"--log is trials or front here, not {config.log!r}.")
    run_path = open_run(run_path).path
    with closing(Tracker(run_path, config, request_seconds=_REQUEST_TIMEOUT_SECONDS)) as tracker:
        warning = tracker.finish(inf)
    mlflow_run_id = None if warning else read_mlflow_run_id(run_path)
    return LogResult(run_path, mlflow_run_id, warning)
