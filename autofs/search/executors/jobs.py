"""The functions that workers run. Their arguments and results are plain data.

A job's `source` identifies its dataset: a directory from `prepare_dataset`, or a name from `register_dataset`.
"""

import threading
import traceback
import warnings
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path

import joblib
import numpy as np

from autofs.corpus import Corpus, Split
from autofs.evaluation.cache import SharedCache
from autofs.evaluation.dataset import EvaluationDataset, VocabularyConfig
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.negatives import NO_NEGATIVE_TEXTS
from autofs.evaluation.teacher import TeacherValidation
from autofs.evaluation.trial_runner import TrialTask
from autofs.features import TermKind
from autofs.features.extra_data import NO_EXTRA_DATA, ExtraTrainingData
from autofs.metrics import Metric
from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, FailureKind, Point, Trial
from autofs.runtime.model import Model
from autofs.utils.clock import read_clock
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

DATASET_FILE = "dataset.joblib"
_MAX_ERROR_CHARACTERS = 500
_MAX_TRACEBACK_CHARACTERS = 20_000


@dataclass(frozen=True, kw_only=True)
class DatasetSpec:
    """The inputs from which a worker builds an EvaluationDataset."""

    corpus: Corpus
    folds: list[Split]
    vocabulary: VocabularyConfig
    metric: Metric
    seed: int
    distil: bool = False
    max_selection_rows: float = inf
    extra: ExtraTrainingData = NO_EXTRA_DATA
    fits_evidence: bool = True
    """False where only labels are used, which evidence does not change."""
    max_augmented_count: float = inf

    def build_dataset(self) -> EvaluationDataset:
        dataset = EvaluationDataset.from_corpus(
            self.corpus,
            self.folds,
            self.vocabulary,
            self.metric,
            self.seed,
            self.distil,
            self.max_selection_rows,
            extra=self.extra,
            max_augmented_count=self.max_augmented_count,
        )
        return dataset if self.fits_evidence else replace(dataset, negative_texts=NO_NEGATIVE_TEXTS)


@dataclass(frozen=True)
class VocabularyStats:
    """What counting a corpus revealed about its vocabulary."""

    term_count: int
    """The number of terms that a model may read, those of `--keep` included."""
    kept_term_count: int
    """The number of terms of `--keep`."""
    absent_kept_terms: list[str]
    """The terms of `--keep` that occur in no training row."""
    skipped_kinds: TermKind
    """The term kinds that were skipped to meet the deadline."""


@dataclass(frozen=True)
class RefitResult:
    """The points that were refitted within the time budget, or the error that prevented it."""

    fitted: list[tuple[Point, Model]]
    error: str | None = None


@dataclass(frozen=True)
class _RegisteredDataset:
    dataset: EvaluationDataset
    cache: SharedCache
    thread_state: threading.local = field(default_factory=threading.local)


_datasets: dict[str, _RegisteredDataset] = {}


def prepare_dataset(directory: Path, spec: DatasetSpec) -> VocabularyStats:
    """Build the dataset of `spec`, and save it in `directory` for every worker to memory-map."""
    dataset = spec.build_dataset()
    joblib.dump(dataset, directory / DATASET_FILE)
    kept_columns = dataset.kept_columns
    document_frequencies = np.diff(dataset.counts.starts)[kept_columns]
    return VocabularyStats(
        term_count=int(dataset.is_selectable.sum()) + len(kept_columns),
        kept_term_count=len(kept_columns),
        absent_kept_terms=dataset.counts.names[kept_columns[document_frequencies == 0]].tolist(),
        skipped_kinds=dataset.counts.skipped_kinds,
    )


def warm_up() -> None:
    """Load or compile the main kernels on a toy dataset, while another worker counts the corpus."""
    from autofs.methods.sample import Sample
    from autofs.methods.selection import Selection

    sample = Sample.from_matrix(np.eye(8), np.eye(2)[np.arange(8) % 2])
    recipe = Recipe.from_choices(selector="stepwise")
    list(recipe.call_method("selector", Selection.from_sample(sample, [2])[0]))
    recipe.call_method("classifier", sample)


def run_trial_job(source: Path | str, task: TrialTask) -> Trial:
    """Cross-validate `task`. An exception is returned as a failed trial."""
    start_time = read_clock()
    try:
        with warnings.catch_warnings(action="ignore"):
            return _get_evaluator(source).validate(task)
    except Exception as error:
        return Trial(
            number=task.number,
            recipe=task.recipe,
            state="failed",
            seconds=read_clock() - start_time,
            error=_format_error(error),
            traceback=traceback.format_exc()[-_MAX_TRACEBACK_CHARACTERS:],
            failure_kind=FailureKind.EXCEPTION,
        )


def run_refit_job(
    source: Path | str,
    recipe: Recipe,
    candidates: list[Candidate],
    path_size: int | None,
    seconds: float,
    policy: TimePolicy = DEFAULT_TIME_POLICY,
) -> RefitResult:
    """Refit `candidates` on the whole training set. See `Evaluator.refit` for the other parameters."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return RefitResult(list(_get_evaluator(source).refit(recipe, candidates, path_size, seconds, policy)))
    except Exception as error:
        return RefitResult([], error=_format_error(error))


def run_teacher_job(source: Path | str, fold_index: int | None) -> TeacherValidation:
    """Train, cache and validate a fold's teacher. The teacher of all rows, for None, has no validation rows."""
    evaluator = _get_evaluator(source)
    with warnings.catch_warnings(action="ignore"):
        if fold_index is None:
            return evaluator.full_fold.validate_teacher(np.zeros(0, np.intp))
        _, validation_indices = evaluator.dataset.folds[fold_index]
        return evaluator.folds[fold_index].validate_teacher(validation_indices)


def register_dataset(name: str, dataset: EvaluationDataset, cache: SharedCache | None = None) -> None:
    """Keep `dataset` in this process, for the jobs whose `source` is `name`."""
    _datasets[name] = _RegisteredDataset(dataset, cache or SharedCache())


def is_dataset_registered(name: str) -> bool:
    return name in _datasets


def unregister_dataset(name: str) -> None:
    _datasets.pop(name, None)


def _get_evaluator(source: Path | str) -> Evaluator:
    """Return this thread's evaluator for `source`. Loading a directory evicts all other datasets."""
    name = str(source)
    if isinstance(source, Path) and name not in _datasets:
        _datasets.clear()
        register_dataset(name, joblib.load(source / DATASET_FILE, mmap_mode="r"), SharedCache(source))
    registered = _datasets[name]
    if not hasattr(registered.thread_state, "evaluator"):
        registered.thread_state.evaluator = Evaluator(registered.dataset, registered.cache)
    return registered.thread_state.evaluator


def _format_error(error: Exception) -> str:
    return "".join(traceback.format_exception_only(error)).strip()[:_MAX_ERROR_CHARACTERS]
