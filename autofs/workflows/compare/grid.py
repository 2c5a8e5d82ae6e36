"""Cross-validate methods on a fixed grid of sizes, with one vocabulary and default hyperparameters."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import cache
from math import inf
from pathlib import Path
from time import process_time

import joblib

from autofs.corpus import Corpus, make_folds
from autofs.evaluation.dataset import VocabularyConfig
from autofs.evaluation.test_scoring import predict_with_shared_counts
from autofs.evaluation.trial_runner import TrialTask
from autofs.features import TermKind
from autofs.methods import KINDS
from autofs.methods.compatibility import find_conflict
from autofs.methods.sizes import SIZE_GRID
from autofs.metrics import parse_metric
from autofs.records.recipe import BASELINE_RECIPE, Recipe
from autofs.records.trial import Trial
from autofs.runtime.counter import TextRules
from autofs.runtime.model import Model
from autofs.search.executors import jobs
from autofs.search.executors.local import Executor
from autofs.workflows.compare.config import BenchmarkDataset
from autofs.workflows.compare.results import BASELINE_LABEL, Cell, Result

_WORD_VOCABULARY = VocabularyConfig(TextRules(), TermKind.WORDS)
_DATASET_KEY = "comparison"
_WARMUP_ROW_COUNT = 30


@dataclass(frozen=True)
class _GridJob:
    """A trial, the result that it adds to, and the k under which each of its sizes is reported."""

    name: str
    result: Result
    task: TrialTask
    k_values: Sequence[int]


@dataclass(frozen=True)
class _TimedTrial:
    trial: Trial
    cpu_seconds: float
    refitted_models: list[Model]


class GridEvaluator:
    """Evaluates recipes on one dataset. `results` is updated after each job, so it survives an interrupt."""

    def __init__(self, dataset: BenchmarkDataset, executor: Executor, directory: Path, seed: int) -> None:
        self._dataset = dataset
        self._executor = executor
        self._directory = directory
        self._refitted: list[tuple[Cell, Model]] = []
        self.baseline = Result()
        self.results: dict[str, Result] = {}
        spec = jobs.DatasetSpec(
            corpus=dataset.train,
            folds=dataset.folds,
            vocabulary=_WORD_VOCABULARY,
            metric=dataset.metric,
            seed=seed,
            fits_evidence=False,
        )
        self.word_count: int = executor.submit(jobs.prepare_dataset, directory, spec).result().term_count

    def cross_validate(self, recipes: dict[str, Recipe], sizes: Sequence[int], on_step: Callable[[str], None]) -> None:
        """Evaluate the baseline, and each of `recipes` at each of `sizes`. `on_step` describes each started job."""
        queue = deque([self._plan_baseline_job()])
        for name, recipe in recipes.items():
            # Methods are compared on the whole vocabulary. No model is exported, so no rare term can leak.
            queue.extend(self._plan_jobs(name, Recipe(recipe, min_df=1), sizes))

        refit = self._dataset.test is not None
        running: dict[Future, _GridJob] = {}
        while queue or running:
            while queue and len(running) < self._executor.size:
                job = queue.popleft()
                on_step(f"{self._dataset.name}: {job.name}")
                running[self._executor.submit(_run_timed_trial, self._directory, job.task, refit)] = job
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                self._record_outcome(running.pop(future), future)

    def score_test_set(self) -> None:
        test = self._dataset.test
        if not test or not self._refitted:
            return
        metric = self._dataset.metric
        cells, models = zip(*self._refitted, strict=True)
        y_true = test.encode_targets(metric.classes)
        for cell, y_pred in zip(cells, predict_with_shared_counts(models, test.inputs, metric), strict=True):
            cell.test_score = float(metric(y_true, y_pred, test.weights))

    def _plan_baseline_job(self) -> _GridJob:
        recipe = Recipe(BASELINE_RECIPE, k=self.word_count, min_df=1)
        task = TrialTask(0, recipe, sizes=(self.word_count,))
        return _GridJob(BASELINE_LABEL, self.baseline, task, k_values=[self.word_count])

    def _plan_jobs(self, name: str, recipe: Recipe, sizes: Sequence[int]) -> Iterator[_GridJob]:
        """Add an empty result for `name`, and yield the jobs that fill it."""
        methods = [recipe.get_method(kind) for kind in KINDS if recipe[kind]]
        result = Result(problem=find_conflict(*methods, multilabel=self._dataset.metric.multilabel))
        self.results[name] = result
        if result.problem:
            return
        max_size = recipe.get_method("classifier").pool or inf
        if max(sizes) > max_size:
            result.problem = f"{recipe['classifier']} takes at most {max_size:,} columns"
        feasible_sizes = [size for size in sizes if size <= max_size]
        if recipe["reducer"]:
            for size in feasible_sizes:
                yield _GridJob(name, result, _build_reducer_task(recipe, size, self.word_count), k_values=[size])
        else:
            for path_sizes in _group_sizes_by_path(feasible_sizes):
                yield _GridJob(name, result, _build_selector_task(recipe, path_sizes), k_values=path_sizes)

    def _record_outcome(self, job: _GridJob, future: Future) -> None:
        error = future.exception()
        if error:
            job.result.problem = f"{type(error).__name__}: {error}".splitlines()[0]
            return
        outcome: _TimedTrial = future.result()
        job.result.seconds += outcome.cpu_seconds
        if outcome.trial.error:
            job.result.problem = outcome.trial.error
            return
        for index, (k, candidate) in enumerate(zip(job.k_values, outcome.trial.candidates, strict=True)):
            cell = Cell(k, candidate.terms, candidate.dimensions, candidate.fold_scores)
            job.result.cells[k] = cell
            if outcome.refitted_models:
                self._refitted.append((cell, outcome.refitted_models[index]))


def _group_sizes_by_path(sizes: list[int]) -> list[list[int]]:
    """A selection path visits `SIZE_GRID` and its own final size, so any other size needs a separate path."""
    if not sizes:
        return []
    main_path = [size for size in sizes if size in SIZE_GRID or size == sizes[-1]]
    return [main_path, *([size] for size in sizes if size not in main_path)]


def _build_selector_task(recipe: Recipe, path_sizes: list[int]) -> TrialTask:
    selector = recipe.get_method("selector")
    final_size = path_sizes[-1]
    if selector.clusters:
        recipe = Recipe(recipe, k=max(selector.pool or 0, final_size), clusters=final_size)
    else:
        recipe = Recipe(recipe, k=final_size)
    return TrialTask(0, recipe, sizes=tuple(path_sizes))


def _build_reducer_task(recipe: Recipe, dimension_count: int, word_count: int) -> TrialTask:
    """The reducer's input is as many words as the recipe's methods accept."""
    limits = [word_count, recipe.get_method("reducer").pool, recipe.get_method("scorer").pool, recipe.pool]
    input_size = min(limit for limit in limits if limit)
    return TrialTask(0, Recipe(recipe, k=input_size, clusters=dimension_count), sizes=(input_size,))


def _run_timed_trial(directory: Path, task: TrialTask, refit: bool) -> _TimedTrial:
    """Run `task` in a worker and, if `refit`, fit its candidates on the whole training set."""
    _warm_up_methods(*(task.recipe[kind] for kind in KINDS))
    # Reloading the dataset clears its caches, so that no method's time benefits from another's work.
    jobs.register_dataset(_DATASET_KEY, joblib.load(directory / jobs.DATASET_FILE, mmap_mode="r"))
    start_time = process_time()
    trial = jobs.run_trial_job(_DATASET_KEY, task)
    cpu_seconds = process_time() - start_time
    if not refit or not trial.candidates:
        return _TimedTrial(trial, cpu_seconds, refitted_models=[])
    refit_result = jobs.run_refit_job(_DATASET_KEY, task.recipe, trial.candidates, None, inf)
    if refit_result.error:
        failed_trial = Trial(task.number, task.recipe, "failed", error=refit_result.error)
        return _TimedTrial(failed_trial, cpu_seconds, refitted_models=[])
    return _TimedTrial(trial, cpu_seconds, refitted_models=[model for _, model in refit_result.fitted])


@cache
def _warm_up_methods(*method_names: str | None) -> None:
    """Run the methods (one for each of `KINDS`) on a tiny corpus, so that imports and compilation are not timed."""
    texts = [f"w{row % 2} x{row % 3} y{row % 5}" for row in range(_WARMUP_ROW_COUNT)]
    corpus = Corpus(texts, [(text[:2],) for text in texts])
    folds = make_folds(corpus, 1, 0)
    metric = parse_metric(None, corpus.classes, False)
    spec = jobs.DatasetSpec(corpus=corpus, folds=folds, vocabulary=_WORD_VOCABULARY, metric=metric, seed=0)
    jobs.register_dataset(_DATASET_KEY, spec.build_dataset())
    recipe = Recipe.from_choices(**dict(zip(KINDS, method_names, strict=True)), k=4, clusters=2)
    jobs.run_trial_job(_DATASET_KEY, TrialTask(0, recipe, sizes=(recipe.max_size,)))
