"""A client for the configured store, which finds and starts runs in its experiment."""

import getpass
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from typing import cast

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.store.artifact.artifact_repo import ArtifactRepository
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from autofs.tracking import local_store
from autofs.tracking.config import MAX_NAME_LENGTH, TrackingConfig
from autofs.tracking.retries import ErrorCallback, RetryingProxy
from autofs.tracking.stores import open_store

DEFAULT_EXPERIMENT = "autofs"
ID_TAG = "autofs.id"
PARENT_TAG = "mlflow.parentRunId"
MAX_PARAM_LENGTH = 6000


class Connection:
    def __init__(self, config: TrackingConfig, on_retry: ErrorCallback | None = None) -> None:
        store = open_store(config)
        self.config = config
        self.client = cast(MlflowClient, RetryingProxy(store.client, on_retry))
        self.direct_database = store.direct_database
        self._is_default = store.is_default
        self._on_retry = on_retry
        self.source_tags = {"mlflow.source.name": local_store.SOURCE_NAME, "mlflow.source.type": "LOCAL"}
        with suppress(OSError, KeyError):
            self.source_tags["mlflow.user"] = getpass.getuser()

    def open_artifacts(self, artifact_uri: str) -> ArtifactRepository:
        repository = get_artifact_repository(artifact_uri, tracking_uri=self.client.tracking_uri)
        return cast(ArtifactRepository, RetryingProxy(repository, self._on_retry))

    def get_active_run(self, run_id: str | None) -> Run | None:
        """Return the run, or None if it is missing, deleted or in an experiment that cannot be logged to."""
        if not run_id:
            return None
        try:
            run = self.client.get_run(run_id)
        except MlflowException as error:
            if error.error_code not in ("RESOURCE_DOES_NOT_EXIST", "INVALID_PARAMETER_VALUE"):
                raise
            return None
        if self._is_default and not self._is_usable(self.client.get_experiment(run.info.experiment_id)):
            return None
        return run if run.info.lifecycle_stage == "active" else None

    def search_runs(
        self, experiment_id: str, tag: str, value: str, view_type: int = ViewType.ACTIVE_ONLY
    ) -> Iterator[Run]:
        page_token = None
        while True:
            page = self.client.search_runs(
                [experiment_id], f"tags.`{tag}` = '{value}'", view_type, page_token=page_token
            )
            yield from page
            page_token = page.token
            if not page_token:
                return

    def get_experiment_id(self) -> str:
        """Find or create the experiment. A deleted one keeps its name and stays deleted, so NAME-2 is used."""
        experiment_id = self.config.experiment_id or self._get_or_create_experiment()
        if self._is_default and self.direct_database:
            local_store.use_local_artifacts(experiment_id)
        return experiment_id

    def start_run(self, experiment_id: str, name: str, tags: dict[str, str], start_time: int | None = None) -> Run:
        """Create a run, nested under the caller's active run if that is in the same experiment."""
        caller_run = self.get_active_run(self.config.parent_run_id)
        if caller_run and caller_run.info.experiment_id == experiment_id:
            tags = tags | {PARENT_TAG: caller_run.info.run_id}
        run_name = self.config.run_name or name[:MAX_NAME_LENGTH]
        return self.client.create_run(experiment_id, start_time, self.source_tags | tags, run_name)

    def _get_or_create_experiment(self) -> str:
        base_name = self.config.experiment or DEFAULT_EXPERIMENT
        for attempt in count(1):
            name = base_name if attempt == 1 else f"{base_name}-{attempt}"
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None:
                try:
                    return self._create_experiment(name)
                except MlflowException:  # a concurrent search may have created it
                    experiment = self.client.get_experiment_by_name(name)
                    if experiment is None:
                        raise
            if self._is_usable(experiment):
                return str(experiment.experiment_id)
        raise AssertionError

    def _is_usable(self, experiment: Experiment) -> bool:
        # Without direct SQL, a copied store still points at the original directory, which must not be written to.
        is_relocated = (
            self._is_default
            and local_store.LOCAL_ARTIFACTS_TAG in experiment.tags
            and not self.direct_database
            and experiment.artifact_location != local_store.get_artifact_root()
        )
        return experiment.lifecycle_stage == "active" and not is_relocated

    def _create_experiment(self, name: str) -> str:
        tags = {"mlflow.experimentKind": "custom_model_development"}
        if not self._is_default:
            return self.client.create_experiment(name, tags=tags)
        tags[local_store.LOCAL_ARTIFACTS_TAG] = "true"
        return self.client.create_experiment(name, local_store.get_artifact_root(), tags)
