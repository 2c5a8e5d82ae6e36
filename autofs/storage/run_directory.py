"""A run directory: a journal and the fitted models of its points. Opening one executes no code from it."""

import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from autofs.errors import InputError
from autofs.records.front import get_feature_unit, get_size, select_compact_point
from autofs.records.history import RunHistory
from autofs.records.run import RunMetadata, RunResult, TeacherScore
from autofs.records.trial import BASELINE_NUMBER, Point, Trial
from autofs.runtime import storage
from autofs.runtime.metadata import ModelMetadata
from autofs.runtime.model import Model
from autofs.runtime.schema import FORMAT, check_format
from autofs.storage.journal import Journal, JournalEntry
from autofs.utils.files import write_atomically

JOURNAL_FILE = "journal.jsonl"
LOCK_FILE = ".lock"
POINTS_DIRECTORY = "points"

_MALFORMED_DATA_ERRORS = (KeyError, TypeError, ValueError, AttributeError)


class RunDirectory:
    """The state of a run, rebuilt by replaying its journal. Use `open` or `create`.

    Attributes
    ----------
    metadata : RunMetadata
        The entry "run".
    kinds : list of str
        From the entry "counted": the names of the term kinds that were available to every trial.
    unlabeled_count : int or None
        From the entry "counted": the number of unlabeled texts that were available to every trial.
    teacher_score : TeacherScore or None
        The last entry "teacher".
    history : RunHistory
        The entries "trial" and "point".
    run_result : RunResult or None
        The last entry "result", unless a trial or a point follows it.
    write_error : InputError or None
        The first failed write. From then on, entries and models are kept in memory only.
    """

    metadata: RunMetadata

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.term_kind_names: list[str] = []
        self.unlabeled_count: int | None = None
        self.teacher_score: TeacherScore | None = None
        self.history = RunHistory()
        self.result: RunResult | None = None
        self.write_error: InputError | None = None
        self._journal = Journal(self.path / JOURNAL_FILE)
        self._cached_models: dict[str, bytes] = {}

    @classmethod
    def open(cls, path: str | Path) -> "RunDirectory":
        """Read the run at `path`. Raise InputError if there is none, or if it is damaged or of a newer format."""
        run = cls(path)
        if not (run.path / JOURNAL_FILE).is_file():
            raise InputError(
                f"{path} is not a run directory: it has no {JOURNAL_FILE}. "
                "`autofs optimize` prints the directory that it creates."
            )
        run.refresh()
        if not hasattr(run, "metadata"):
            raise InputError(f"The run {path} is damaged: its journal is empty. Start a new run.")
        return run

    @classmethod
    def create(cls, path: Path, metadata: RunMetadata) -> "RunDirectory":
        """Start a journal in the existing directory `path`."""
        run = cls(path)
        (path / JOURNAL_FILE).touch()
        run._append_entry({"entry": "run", "format": FORMAT, **metadata.to_dict()})
        if run.write_error:
            raise run.write_error
        return run

    def refresh(self) -> list[JournalEntry]:
        """Apply and return the entries that any process has appended since the last call."""
        entries = self._journal.read_new_entries()
        try:
            for entry in entries:
                self._apply_entry(entry)
        except InputError:
            raise
        except _MALFORMED_DATA_ERRORS as error:
            raise InputError(
                f"The run {self.path} is damaged: its journal has a malformed entry ({error!r}). "
                "Restore it from a copy."
            ) from None
        return entries

    @property
    def size_unit(self) -> str:
        """The size unit, one of SIZE_UNITS."""
        return self.metadata.settings.count

    @property
    def trials(self) -> dict[int, Trial]:
        return self.history.trials

    @property
    def baseline_trial(self) -> Trial | None:
        return self.history.baseline_trial

    @property
    def points(self) -> dict[str, Point]:
        return self.history.points

    @property
    def front(self) -> list[Point]:
        """The Pareto front, in ascending size. The points of an unfinished run have no test scores."""
        return list(self.result.front) if self.result else self.history.compute_front(self.size_unit)

    @property
    def baseline(self) -> Point | None:
        return self.result.baseline if self.result else self.history.baseline_point

    def select_point(
        self, max_features: int | None = None, point: int | None = None, smallest_good: bool = False
    ) -> Point:
        """Return the best point of the front, unless one argument selects another.

        `max_features` bounds the size, `point` is an index into the front, and `smallest_good` selects the
        compact point.
        """
        if sum([max_features is not None, point is not None, smallest_good]) > 1:
            raise InputError("Choose the point in one way only: --max-features, --point or --compact.")
        front = self.front
        if not front:
            raise InputError(
                f"The run {self.path} has no fitted point yet. Let it finish, or continue it with --resume."
            )
        if smallest_good:
            return select_compact_point(front)
        if point is not None:
            if not 0 <= point < len(front):
                raise InputError(
                    f"There is no point {point}: this front's are 0 to {len(front) - 1}. See `autofs front`."
                )
            return front[point]
        unit = get_feature_unit(self.size_unit)
        eligible_points = [item for item in front if max_features is None or get_size(item, unit) <= max_features]
        if not eligible_points:
            min_size = min(get_size(item, unit) for item in front)
            raise InputError(
                f"No point has {max_features} {unit} or fewer. The smallest has {min_size}: raise --max-features."
            )
        return eligible_points[-1]

    def load_model(self, point: Point) -> Model:
        """Return the model of `point`, with the run's settings and the point's scores in its metadata."""
        path = self._get_model_path(point.id)
        cached_archive = self._cached_models.get(point.id)
        try:
            with BytesIO(cached_archive) if cached_archive else path.open("rb") as file:
                model: Model = storage.load(file)
            model.metadata = self._complete_model_metadata(model.metadata, point)
        except InputError:
            raise
        except (OSError, EOFError, zipfile.BadZipFile, *_MALFORMED_DATA_ERRORS) as error:
            raise InputError(f"The run is damaged: {path} cannot be read ({error}). Restore it from a copy.") from None
        return model

    def has_model(self, point_id: str) -> bool:
        return point_id in self._cached_models or self._get_model_path(point_id).exists()

    def cache_models(self, point_ids: Collection[str]) -> None:
        """Keep only the models of `point_ids` in memory, where they survive the loss of the directory."""
        self._cached_models = {key: archive for key, archive in self._cached_models.items() if key in point_ids}
        for point_id in set(point_ids) - self._cached_models.keys():
            with suppress(OSError):
                self._cached_models[point_id] = self._get_model_path(point_id).read_bytes()

    def add_kinds(self, kinds: list[str], unlabeled_count: int = 0) -> None:
        self._append_entry({"entry": "counted", "kinds": kinds, "unlabeled": unlabeled_count})

    def add_teacher_score(self, teacher_score: TeacherScore) -> None:
        self._append_entry({"entry": "teacher", **teacher_score.to_dict()})

    def add_trial(self, trial: Trial) -> None:
        self._append_entry({"entry": "trial", "trial": trial.to_dict()})

    def add_point(self, point: Point, model: Model) -> None:
        buffer = BytesIO()
        storage.save(model, buffer)
        self._cached_models[point.id] = buffer.getvalue()
        if not self.write_error:
            with self._capture_write_error():
                self._journal.check_exists()
                with write_atomically(self._get_model_path(point.id)) as file:
                    file.write(self._cached_models[point.id])
        self._append_entry({"entry": "point", "point": point.to_dict()})

    def add_result(self, result: RunResult) -> None:
        """Record `result`, and delete the models of the points that it does not contain."""
        dominated_ids = self.points.keys() - {point.id for point in result.points}
        self._append_entry({"entry": "result", **result.to_dict()})
        if self.write_error:  # The journal on disk still refers to the models.
            return
        for point_id in dominated_ids:
            with suppress(OSError):  # On Windows, the logging process may have the file open.
                self._get_model_path(point_id).unlink()

    def _complete_model_metadata(self, stored_metadata: ModelMetadata, point: Point) -> ModelMetadata:
        run_metadata = self.metadata
        trial = self.baseline_trial if point.trial == BASELINE_NUMBER else self.trials.get(point.trial)
        size_by_id = {candidate.id: candidate.size for candidate in trial.candidates} if trial else {}
        return replace(
            stored_metadata,
            corpus_name=run_metadata.corpus.name,
            corpus_digest=run_metadata.corpus_digest,
            metric_name=run_metadata.metric_name,
            metric_option=run_metadata.metric_option,
            settings=run_metadata.settings,
            split_by=run_metadata.corpus.split_by,
            text_settings=run_metadata.text_settings,
            autofs_version=run_metadata.versions["autofs"],
            point_id=point.id,
            trial_number=point.trial,
            requested_size=size_by_id.get(point.id),
            term_count=point.terms,
            dimension_count=point.dimensions,
            score=point.score,
            recipe=dict(point.recipe),
            uncovered_fraction=point.uncovered_fraction,
            test_scores=point.test_scores,
        )

    def _append_entry(self, entry: JournalEntry) -> None:
        if not self.write_error:
            with self._capture_write_error():
                self._journal.append(entry)
                self.refresh()
        if self.write_error:
            self._apply_entry(entry)

    @contextmanager
    def _capture_write_error(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.write_error = error
        except OSError as error:
            self.write_error = InputError(f"Cannot access the run directory {self.path}: {error.strerror}.")

    def _apply_entry(self, entry: JournalEntry) -> None:
        payload = dict(entry)
        match payload.pop("entry"):
            case "run":
                check_format(payload.pop("format"), f"The run {self.path}")
                self.metadata = RunMetadata.from_dict(payload)
            case "counted":
                self.term_kind_names = payload["kinds"]
                self.unlabeled_count = payload.get("unlabeled", 0)
            case "teacher":
                self.teacher_score = TeacherScore.from_dict(payload)
            case "trial":
                self.history.add_trial(Trial.from_dict(payload["trial"]))
                self.result = None
            case "point":
                self.history.add_point(Point.from_dict(payload["point"]))
                self.result = None
            case "result":
                self.result = RunResult.from_dict(payload)
                self.history.points = {point.id: self.points[point.id] for point in self.result.points}
            case entry_type:
                raise KeyError(entry_type)

    def _get_model_path(self, point_id: str) -> Path:
        if not re.fullmatch(r"\w+-\d+", point_id):
            raise InputError(
                f"The run {self.path} is damaged: {point_id!r} is not a point's id. Restore it from a copy."
            )
        return self.path / POINTS_DIRECTORY / f"{point_id}.npz"
