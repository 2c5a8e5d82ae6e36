"""Write trials as child runs: one at a time through MLflow's client, or in a batch into an SQLite store."""

import sqlite3
import uuid
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from autofs.tracking.local_store import BUSY_TIMEOUT_SECONDS


@dataclass(frozen=True)
class ChildRun:
    name: str
    status: str
    start_time: int
    end_time: int
    tags: dict[str, str]
    params: list[Param]
    metrics: list[Metric]


def send_child(client: MlflowClient, experiment_id: str, child: ChildRun, run_id: str | None = None) -> str:
    """Log `child` and return its id. `run_id` is that of an earlier, interrupted attempt."""
    run_id = run_id or client.create_run(experiment_id, child.start_time, child.tags, child.name).info.run_id
    client.log_batch(run_id, child.metrics, child.params)
    client.set_terminated(run_id, child.status, child.end_time)
    return run_id


def insert_children(database: Path, parent_id: str, children: list[ChildRun]) -> list[str]:
    """Store what `send_child` would, in one transaction. The revision must be in `schema.TESTED_REVISIONS`."""
    run_ids = [uuid.uuid4().hex for _ in children]
    with closing(sqlite3.connect(database, timeout=BUSY_TIMEOUT_SECONDS)) as connection, connection:
        connection.row_factory = sqlite3.Row
        parent_row = dict(connection.execute("SELECT * FROM runs WHERE run_uuid = ?", (parent_id,)).fetchone())
        del parent_row["run_uuid"]
        for run_id, child in zip(run_ids, children, strict=True):
            run_row = parent_row | {name: getattr(child, name) for name in ("name", "status", "start_time", "end_time")}
            run_row["artifact_uri"] = parent_row["artifact_uri"].replace(parent_id, run_id)
            tags = child.tags | {"mlflow.runName": child.name}
            metric_rows = [
                {name: getattr(metric, name) for name in ("key", "value", "timestamp", "step")} | {"is_nan": False}
                for metric in sorted(child.metrics, key=lambda metric: metric.step)
            ]
            tables = {
                "runs": [run_row],
                "tags": [{"key": key, "value": value} for key, value in tags.items()],
                "params": [{"key": param.key, "value": param.value} for param in child.params],
                "metrics": metric_rows,
                "latest_metrics": list({row["key"]: row for row in metric_rows}.values()),
            }
            for table, rows in tables.items():
                _insert_rows(connection, table, run_id, rows)
    return run_ids


def _insert_rows(connection: sqlite3.Connection, table: str, run_id: str, rows: list[dict[str, Any]]) -> None:
    names = [*rows[0], "run_uuid"]
    columns = ", ".join(f'"{name}"' for name in names)
    placeholders = ", ".join("?" * len(names))
    values = [(*row.values(), run_id) for row in rows]
    connection.executemany(f"INSERT INTO {table} ({columns}) VALUES ({placeholders})", values)
