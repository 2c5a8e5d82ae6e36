"""A run directory's MLflow state. It contains no URI, so a directory never decides where data is sent."""

import json
from pathlib import Path

from autofs.utils.files import write_atomically

MLFLOW_STATE_FILE = "mlflow.json"
MLFLOW_LOCK_FILE = ".mlflow.lock"


def write_mlflow_run_id(run_directory: Path, run_id: str) -> None:
    if not run_directory.is_dir():  # `write_atomically` would recreate a deleted directory.
        return
    with write_atomically(run_directory / MLFLOW_STATE_FILE) as file:
        file.write(json.dumps({"run_id": run_id}).encode())


def read_mlflow_run_id(run_directory: Path) -> str | None:
    """Return the id of the MLflow run that `run_directory` was last logged to."""
    try:
        run_id = json.loads(Path(run_directory, MLFLOW_STATE_FILE).read_bytes()).get("run_id")
    except (OSError, ValueError, AttributeError):
        return None  # The MLflow run can still be found by its tag.
    return run_id if isinstance(run_id, str) else None
