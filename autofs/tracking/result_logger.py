"""Log a finished run's result, in steps of descending priority because the deadline may interrupt them."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from io import BytesIO
from pathlib import Path

from mlflow.entities import LoggedModelOutput
from mlflow.store.artifact.artifact_repo import ArtifactRepository

from autofs.export import export_bytes
from autofs.export.mlflow_model import save_mlflow_model
from autofs.records.run import RunResult
from autofs.records.trial import Point
from autofs.reporting.html import REPORT_FILE
from autofs.runtime.model import Model
from autofs.storage.run_directory import RunDirectory
from autofs.tracking import contents
from autofs.tracking.description import build_description_tags
from autofs.tracking.retries import get_transient_status
from autofs.tracking.run_logger import RunLogger

REPORT_STEP = "the report"
_MODEL_STEP = "the best model"
_POINT_TAGS_STEP = "the points' tags"
_RESULTS_TAG = "autofs.results"
_MAX_CONCURRENT_UPLOADS = 8


class ResultLogger:
    def __init__(self, run: RunDirectory, run_logger: RunLogger) -> None:
        self._run = run
        self._run_logger = run_logger
        self._client = run_logger.connection.client
        # The keys name the steps in warnings.
        self._steps: dict[str, Callable[[], None]] = {
            "the scores": self._send_scores,
            "the front's table": self._send_table,
            "the best pickle": self._send_pickle,
            "the points' terms": self._send_terms,
            "the plot": self._send_plot,
            _POINT_TAGS_STEP: run_logger.tag_points,
            _MODEL_STEP: self._send_model,
            REPORT_STEP: self._send_report,
        }
        # A resumed search starts with its previous result, which it is about to replace.
        self._result = run.result
        self.has_new_result = False
        self._attempted_steps: set[str] = set()
        self._errors: dict[str, Exception] = {}
        self._model_cache: dict[str, Model] = {}
        self._preload_tasks = self._generate_preload_tasks()

    @property
    def failed_steps(self) -> list[str]:
        return list(self._errors)

    @property
    def error(self) -> Exception | None:
        return next(reversed(self._errors.values()), None)

    @property
    def transient_error(self) -> Exception | None:
        return next(filter(get_transient_status, self._errors.values()), None)

    def get_pending_steps(self, is_finishing: bool) -> list[str]:
        """Return the steps that can run now."""
        if self._run.result is not self._result:
            self._result = self._run.result
            self.has_new_result = bool(self._result)
            self._attempted_steps.clear()
            self._errors.clear()
        if not (self._result and (self.has_new_result or is_finishing)):
            return []
        has_report = is_finishing and (self._run.path / REPORT_FILE).is_file()
        return [
            step for step in self._steps if step not in self._attempted_steps and (has_report or step != REPORT_STEP)
        ]

    def has_priority(self, step: str) -> bool:
        return step not in (_MODEL_STEP, REPORT_STEP)

    def run_step(self, step: str) -> None:
        try:
            self._steps[step]()
        except Exception as error:
            if step == _POINT_TAGS_STEP and get_transient_status(error):
                raise  # it may have created a child run, which only a restart finds
            self._client.get_run(self._run_logger.run_id)  # continue only if the store is still reachable
            self._errors[step] = error
        self._attempted_steps.add(step)

    def preload(self) -> bool:
        """Import one module or load one model that the steps will need. Return whether there was one."""
        with suppress(Exception):  # the step will raise it again, and report it
            return next(self._preload_tasks, False)
        return False

    def _generate_preload_tasks(self) -> Iterator[bool]:
        while not self._run.points:  # under a short deadline, the search's first model needs the CPU more
            yield False
        for module in ("autofs.reporting.plots", "matplotlib.backends.backend_agg", "mlflow.pyfunc"):
            import_module(module)
            yield True
        seen_ids: set[str] = set()
        while True:
            # Large models are slow to load, and an unusual one triggers imports.
            new_ids = self._run.points.keys() - seen_ids
            if new_ids:
                seen_ids |= new_ids
                front = {point.id: point for point in self._run.front}
                self._model_cache = {key: model for key, model in self._model_cache.items() if key in front}
                for point_id in new_ids & front.keys():
                    self._get_cached_model(front[point_id])
                    yield True
            yield False

    def _get_cached_model(self, point: Point) -> Model:
        if point.id not in self._model_cache:
            self._model_cache[point.id] = self._run.load_model(point)
        return self._model_cache[point.id]

    def _load_best_model(self) -> Model:
        """Bypass the cache, whose models lack their test scores."""
        return self._run.load_model(self._run.front[-1])

    @property
    def _current_result(self) -> RunResult:
        assert self._result is not None, "Steps run only once there is a result."
        return self._result

    def _get_result_history(self) -> tuple[list[str], int]:
        """Return the digests of the results logged so far, including the current one, and the index of that one."""
        identity = repr([len(self._run.trials), self._current_result.seconds])
        digest = hashlib.sha256(identity.encode()).hexdigest()[:8]
        digests = list(dict.fromkeys([*self._run_logger.tags.get(_RESULTS_TAG, "").split(), digest]))
        return digests, digests.index(digest)

    def _send_scores(self) -> None:
        digests, result_index = self._get_result_history()
        tags = {
            _RESULTS_TAG: " ".join(digests),
            "autofs.ending": self._current_result.stop_reason.value,
            "mlflow.loggedArtifacts": json.dumps([{"path": "front.json", "type": "table"}]),
            **contents.build_assessment_tags(self._run),
            **build_description_tags(self._run, self._run_logger.tags),
        }
        metrics = contents.build_result_metrics(self._run, self._current_result, result_index)
        self._run_logger.log_result(metrics, tags, self._current_result.seconds)
        self._run_logger.set_status("FINISHED")

    def _send_table(self) -> None:
        self._upload("front.json", json.dumps(contents.build_front_table(self._run)).encode())

    def _send_pickle(self) -> None:
        self._upload("best.pkl", export_bytes(self._load_best_model()))

    def _send_terms(self) -> None:
        files = {}
        for index, point in enumerate(self._run.front):
            text = "".join(f"{term}\n" for term in self._get_cached_model(point).counter.terms)
            files[f"terms/point-{index:03}.txt"] = text.encode(errors="backslashreplace")
        with ThreadPoolExecutor(_MAX_CONCURRENT_UPLOADS) as executor:
            list(executor.map(self._upload, files, files.values()))
        for stale_path in {file.path for file in self._artifacts.list_artifacts("terms")} - files.keys():
            self._artifacts.delete_artifacts(stale_path)

    def _send_plot(self) -> None:
        from autofs.reporting.plots import plot_front

        image = BytesIO()
        plot_front(self._run).savefig(image, format="png", pil_kwargs={"compress_level": 2})
        self._upload("front.png", image.getvalue())

    def _send_model(self) -> None:
        run_id = self._run_logger.run_id
        experiment_id = self._run_logger.experiment_id
        best = self._run.front[-1]
        models = self._client.search_logged_models([experiment_id], f"source_run_id = '{run_id}'")
        model = next((model for model in models if model.tags.get("autofs.point") == best.id), None)
        tags = {"autofs.point": best.id} | contents.build_assessment_tags(self._run)
        if model is None:
            params = {key: str(value) for key, value in best.recipe.items()}
            model = self._client.create_logged_model(experiment_id, "model", run_id, tags, params)
        elif not tags.items() <= model.tags.items():
            self._client.set_logged_model_tags(model.model_id, tags)
        _, result_index = self._get_result_history()
        metrics = contents.build_point_metrics(self._run, "best", best, result_index)
        self._run_logger.log_model_metrics(model.model_id, metrics, self._current_result.seconds)
        if model.status == "READY":
            return
        self._upload_model(model.artifact_location)
        outputs = self._client.get_run(run_id).outputs
        if not (outputs and any(output.model_id == model.model_id for output in outputs.model_outputs)):
            self._client.log_outputs(run_id, [LoggedModelOutput(model.model_id, 0)])
        self._client.finalize_logged_model(model.model_id, "READY")

    def _upload_model(self, artifact_uri: str) -> None:
        directory = Path(tempfile.mkdtemp(), "model")
        save_mlflow_model(self._load_best_model(), directory)
        artifacts = self._run_logger.connection.open_artifacts(artifact_uri)
        # One call per file, so that a retry repeats one upload and not all of them.
        for path in filter(Path.is_file, directory.rglob("*")):
            artifacts.log_artifact(str(path), "/".join(path.parent.relative_to(directory).parts) or None)

    def _send_report(self) -> None:
        self._artifacts.log_artifact(str(self._run.path / REPORT_FILE))

    @cached_property
    def _artifacts(self) -> ArtifactRepository:
        return self._run_logger.connection.open_artifacts(self._run_logger.artifact_uri)

    def _upload(self, artifact_path: str, content: bytes) -> None:
        directory, _, file_name = artifact_path.rpartition("/")
        path = Path(tempfile.gettempdir(), file_name)
        path.write_bytes(content)
        self._artifacts.log_artifact(str(path), directory or None)
