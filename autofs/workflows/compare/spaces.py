"""Compare search spaces by nested cross-validation: one search for each outer fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from autofs.corpus import Corpus
from autofs.errors import InputError
from autofs.evaluation.test_scoring import allow_negative_rows, predict_with_shared_counts
from autofs.records.front import get_size
from autofs.records.trial import Point
from autofs.runtime.model import Model
from autofs.search.events import PointFitted
from autofs.search.executors import jobs
from autofs.search.executors.local import Executor
from autofs.search.state import SearchState
from autofs.utils.clock import Deadline
from autofs.workflows.compare.config import BenchmarkDataset, ComparisonConfig
from autofs.workflows.compare.results import Cell, Result
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.plan import SearchPlan
from autofs.workflows.optimize.search_setup import build_sampler, build_search


@dataclass(frozen=True)
class _ScoredSearch:
    points: dict[int, Point]
    """For each size limit, the point that the search would export."""
    scores: dict[int, float]
    """Those points' scores on the held-out rows."""
    trial_seconds: float


def evaluate_space(
    space: str,
    dataset: BenchmarkDataset,
    config: ComparisonConfig,
    executor: Executor,
    scratch_directory: Path,
    report_progress: Callable[[str], None],
) -> Result:
    """Search `space` on each fold of `dataset`, and on all its training rows if it has a test set."""
    # A fold's class counts could give another default metric than the corpus's.
    config = replace(config, metric=dataset.metric.name)
    fold_searches = []
    test_scores = {}
    try:
        for number, (train_indices, validation_indices) in enumerate(dataset.folds, 1):
            report_progress(f"{dataset.name}: space {space}, fold {number} of {len(dataset.folds)}")
            train = dataset.train.take(train_indices)
            validation = dataset.train.take(validation_indices)
            fold_searches.append(_search_and_score(space, train, validation, config, executor, scratch_directory))
        if dataset.test:
            report_progress(f"{dataset.name}: space {space}, all training rows")
            test_scores = _search_and_score(
                space, dataset.train, dataset.test, config, executor, scratch_directory
            ).scores
    except InputError as error:
        return Result(problem=str(error))
    return _aggregate_folds(fold_searches, test_scores, config)


def _aggregate_folds(searches: list[_ScoredSearch], test_scores: dict[int, float], config: ComparisonConfig) -> Result:
    result = Result(seconds=sum(search.trial_seconds for search in searches))
    for size in config.sizes:
        if all(size in search.points for search in searches):
            terms = max(search.points[size].terms for search in searches)
            dimensions = max(search.points[size].dimensions for search in searches)
            fold_scores = [search.scores[size] for search in searches]
            result.cells[size] = Cell(size, terms, dimensions, fold_scores, test_scores.get(size))
        else:
            result.problem = f"a search found no model of at most {size:,} {config.count}"
    return result


def _search_and_score(
    space: str, train: Corpus, test: Corpus, config: ComparisonConfig, executor: Executor, scratch_directory: Path
) -> _ScoredSearch:
    plan = SearchPlan.from_corpus(train, test, SearchConfig(space=space, metric=config.metric, seed=config.seed))
    state, models = _run_search(plan, config, executor, scratch_directory)
    front = state.get_fitted_front()
    if not front:
        errors = state.get_trial_errors()
        raise InputError(f"every trial failed: {errors[0] if errors else 'no model could be refitted'}")

    # The front ascends in size and score, so the last point within a size limit is the best.
    points = {size: point for size in config.sizes for point in front if get_size(point, config.count) <= size}
    scores = {}
    if points:
        metric = allow_negative_rows(plan.metric, train, test)
        y_true = test.encode_targets(plan.metric.classes)
        predictions = predict_with_shared_counts([models[point.id] for point in points.values()], test.inputs, metric)
        scores = {
            size: round(float(metric(y_true, y_pred, test.weights)), 6)
            for size, y_pred in zip(points, predictions, strict=True)
        }
    return _ScoredSearch(points, scores, trial_seconds=sum(trial.seconds for trial in state.trials.values()))


def _run_search(
    plan: SearchPlan, config: ComparisonConfig, executor: Executor, scratch_directory: Path
) -> tuple[SearchState, dict[str, Model]]:
    """Return the final state of a search, and its models by point id."""
    state = SearchState(config.count)
    with TemporaryDirectory(dir=scratch_directory, ignore_cleanup_errors=True) as directory_name:
        directory = Path(directory_name)
        stats = executor.submit(jobs.prepare_dataset, directory, plan.dataset_spec).result()
        sampler = build_sampler(plan, stats, config.count, max_size=config.sizes[-1])
        search = build_search(plan, state, sampler, executor, directory, max_trials=config.trials, deadline=Deadline())
        models = {event.point.id: event.model for event in search.run() if isinstance(event, PointFitted)}
    return state, models
