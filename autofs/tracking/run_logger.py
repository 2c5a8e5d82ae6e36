"""Log a run's parent and child runs idempotently.

Runs are found again by their tags, and a metric's timestamp comes from the journal, so the store ignores a repeat.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from mlflow.entities import Dataset, DatasetInput, Metric, Param, Run, RunTag, ViewType

from autofs.records.trial import Trial
from autofs.reporting.summary import describe_recipe
from autofs.storage.mlflow_state import read_mlflow_run_id, write_mlflow_run_id
from autofs.storage.run_directory import RunDirectory
from autofs.tracking import contents
from autofs.tracking.child_runs import ChildRun, insert_children, send_child
from autofs.tracking.config import MAX_NAME_LENGTH
from autofs.tracking.connection import ID_TAG, MAX_PARAM_LENGTH, PARENT_TAG, Connection
from autofs.tracking.contents import MetricValue

_SQL_BATCH_SIZE = 200
_CLIENT_BATCH_SIZE = 5
_DATASET_DIGEST_LENGTH = 12
_POINT_TAGS = ("autofs.on_front", "autofs.points", "autofs.best", "autofs.compact")


class RunLogger:
    def __init__(self, run: RunDirectory, connection: Connection) -> None:
        self.connection = connection
        self.batch_size = _SQL_BATCH_SIZE if connection.direct_database else _CLIENT_BATCH_SIZE
        self.run_id = ""
        self.experiment_id = ""
        self.artifact_uri = ""
        self.tags: dict[str, str] = {}
        self.dataset = Dataset(
            name=run.metadata.corpus.name[:MAX_NAME_LENGTH],
            digest=run.metadata.corpus_digest[:_DATASET_DIGEST_LENGTH],
            source_type="code",
            source='{"tags": {}}',
        )
        self._run = run
        self._client = connection.client
        self._status = "RUNNING"
        self._start_time = int(1000 * datetime.fromisoformat(run.metadata.created_at).timestamp())
        self._child_run_ids: dict[int, str] = {}
        self._sent_trials: set[int] = set()
        self._deleted_trials: set[int] = set()
        self._point_tag_keys: dict[int, set[str]] = {}

    @property
    def is_started(self) -> bool:
        return bool(self.run_id)

    def start(self) -> None:
        """Find or create the parent run. It is deferred to the first trial, so a search without one logs nothing."""
        if self.is_started:
            return
        parent = self._find_parent()
        if parent:
            self._load_children(parent)
        else:
            tags = contents.build_run_tags(self._run)
            parent = self.connection.start_run(self.experiment_id, self._run.path.name, tags, self._start_time)
        write_mlflow_run_id(self._run.path, run_id=parent.info.run_id)
        self._client.log_batch(parent.info.run_id, params=_build_params(contents.build_run_params(self._run)))
        self._client.log_inputs(parent.info.run_id, [DatasetInput(self.dataset, [])])
        self.run_id = parent.info.run_id
        self.experiment_id = parent.info.experiment_id
        self.artifact_uri = parent.info.artifact_uri
        self.tags = dict(parent.data.tags)
        self._status = parent.info.status

    def get_unsent_trials(self) -> list[int]:
        """Return the numbers of the trials that the store should have and lacks."""
        if self._run.trials:
            self.start()
        if self.connection.config.log == "front":
            return sorted({point.trial for point in self._run.front if self._run.result} - self._sent_trials)
        if len(self._sent_trials) == len(self._run.trials):
            return []
        return sorted(self._run.trials.keys() - self._sent_trials)

    def send_trials(self, numbers: Iterable[int]) -> None:
        if not self._run.result:
            self.set_status("RUNNING")
        children = {number: self._build_child(self._run.trials[number]) for number in numbers}
        database = self.connection.direct_database
        if database:
            new_numbers = [number for number in children if number not in self._child_run_ids]
            run_ids = insert_children(database, self.run_id, [children.pop(number) for number in new_numbers])
            self._child_run_ids.update(zip(new_numbers, run_ids, strict=True))
            self._sent_trials.update(new_numbers)
        for number, child in children.items():
            existing_id = self._child_run_ids.get(number)
            self._child_run_ids[number] = send_child(self._client, self.experiment_id, child, existing_id)
            self._sent_trials.add(number)

    def tag_points(self) -> None:
        """Tag the trials that are on the front, and untag all others."""
        expected_tags = contents.build_point_tags(self._run)
        self.send_trials(sorted(expected_tags.keys() - self._sent_trials))
        for number in (expected_tags.keys() | self._point_tag_keys.keys()) - self._deleted_trials:
            tags = expected_tags.get(number, {})
            for key in self._point_tag_keys.get(number, set()) - tags.keys():
                self._client.delete_tag(self._child_run_ids[number], key)
            self._client.log_batch(self._child_run_ids[number], tags=_build_tags(tags))
            self._point_tag_keys[number] = set(tags)

    def set_status(self, status: str) -> None:
        if status == self._status:
            return
        if status == "RUNNING":
            self._client.update_run(self.run_id, status)
        else:
            result_seconds = self._run.result.seconds if self._run.result else 0
            end_seconds = max([result_seconds, *(trial.end_offset_seconds for trial in self._run.trials.values())])
            self._client.set_terminated(self.run_id, status, self._to_timestamp(end_seconds))
        self._status = status

    def mark_killed(self) -> None:
        """Record that the search ended without a result."""
        if self.is_started:
            self.set_status("KILLED")

    def log_result(self, values: Iterable[MetricValue], tags: dict[str, str], seconds: float) -> None:
        self._client.log_batch(self.run_id, self._build_metrics(values, seconds), tags=_build_tags(tags))
        self.tags |= tags

    def log_model_metrics(self, model_id: str, values: Iterable[MetricValue], seconds: float) -> None:
        """Link metrics of the parent run to a logged model and to the dataset."""
        links = {"model_id": model_id, "dataset_name": self.dataset.name, "dataset_digest": self.dataset.digest}
        self._client.log_batch(self.run_id, self._build_metrics(values, seconds, **links))

    def _build_metrics(self, values: Iterable[MetricValue], seconds: float, **links: str) -> list[Metric]:
        timestamp = self._to_timestamp(seconds)
        return [Metric(key, float(value), timestamp, step, **links) for key, value, step in values]

    def _build_child(self, trial: Trial) -> ChildRun:
        return ChildRun(
            name=f"{trial.number}: {describe_recipe(trial.recipe)}",
            status="FAILED" if trial.state == "failed" else "FINISHED",
            start_time=self._to_timestamp(max(trial.end_offset_seconds - trial.seconds, 0)),
            end_time=self._to_timestamp(trial.end_offset_seconds),
            tags={PARENT_TAG: self.run_id} | self.connection.source_tags | contents.build_trial_tags(trial),
            params=_build_params(trial.recipe),
            metrics=self._build_metrics(contents.build_trial_metrics(self._run, trial), trial.end_offset_seconds),
        )

    def _find_parent(self) -> Run | None:
        autofs_id = self._run.metadata.id
        config = self.connection.config
        has_experiment = config.experiment or config.experiment_id
        last_run = self.connection.get_active_run(read_mlflow_run_id(self._run.path))
        if last_run and last_run.data.tags.get(ID_TAG) == autofs_id and not has_experiment:
            return last_run
        self.experiment_id = self.connection.get_experiment_id()
        return next(self.connection.search_runs(self.experiment_id, ID_TAG, autofs_id), None)

    def _load_children(self, parent: Run) -> None:
        children = self.connection.search_runs(parent.info.experiment_id, PARENT_TAG, parent.info.run_id, ViewType.ALL)
        for child in children:
            number = int(child.data.tags.get("autofs.trial", -1))
            if number not in self._run.trials:
                continue
            self._child_run_ids[number] = child.info.run_id
            if child.info.lifecycle_stage != "active":
                self._deleted_trials.add(number)
            if child.info.status != "RUNNING" or number in self._deleted_trials:
                self._sent_trials.add(number)
            tag_keys = child.data.tags.keys() & _POINT_TAGS
            if tag_keys:
                self._point_tag_keys[number] = tag_keys

    def _to_timestamp(self, elapsed_seconds: float) -> int:
        return self._start_time + int(1000 * elapsed_seconds)


def _build_params(params: Mapping[str, Any]) -> list[Param]:
    return [Param(key, str(value)[:MAX_PARAM_LENGTH]) for key, value in params.items()]


def _build_tags(tags: Mapping[str, str]) -> list[RunTag]:
    return [RunTag(key, value) for key, value in tags.items()]
