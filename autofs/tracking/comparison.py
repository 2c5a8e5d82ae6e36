"""Log a comparison of methods as one run."""

import re
import time
import uuid
from collections.abc import Iterable

from mlflow.entities import Metric, Param

from autofs.tracking.connection import ID_TAG, MAX_PARAM_LENGTH, Connection
from autofs.tracking.parent_process import ParentProcess
from autofs.tracking.retries import retry_until_timeout

_MAX_KEY_LENGTH = 240


def send_comparison(
    parent: ParentProcess, name: str, params: dict[str, str], metrics: dict[str, float], files: list[str]
) -> None:
    # The id and the timestamp are fixed here, so that a retry finds the same run and duplicates no metric.
    comparison_id = uuid.uuid4().hex
    timestamp = int(1000 * time.time())
    run_tags = {"autofs.kind": "comparison", ID_TAG: comparison_id}
    run_metrics = [Metric(key, metrics[text], timestamp, 0) for text, key in sanitize_keys(metrics).items()]
    run_params = [Param(key, params[text][:MAX_PARAM_LENGTH]) for text, key in sanitize_keys(params).items()]

    def log_run() -> None:
        connection = Connection(parent.config, parent.report_error)
        experiment_id = connection.get_experiment_id()
        existing_run = next(connection.search_runs(experiment_id, ID_TAG, comparison_id), None)
        run_id = (existing_run or connection.start_run(experiment_id, name, run_tags)).info.run_id
        connection.client.log_batch(run_id, run_metrics, run_params)
        for file in files:
            connection.client.log_artifact(run_id, file)
        connection.client.set_terminated(run_id)

    retry_until_timeout(log_run, parent.report_error)
    parent.report_status([])


def sanitize_keys(texts: Iterable[str]) -> dict[str, str]:
    """Map each text to a unique key that MLflow accepts and that names no path outside its run."""
    keys: dict[str, str] = {}
    used_keys: set[str] = set()
    for text in texts:
        segments = re.sub(r"[^\w ./-]", "_", text)[:_MAX_KEY_LENGTH].split("/")
        base_key = "/".join(segment.strip(". ") or "_" for segment in segments)
        key = base_key
        suffix = 1
        while key.lower() in used_keys:  # some databases ignore case
            suffix += 1
            key = f"{base_key}_{suffix}"
        keys[text] = key
        used_keys.add(key.lower())
    return keys
