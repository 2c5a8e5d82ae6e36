"""Run or resume a search within its deadline, and write its events to the run directory."""

import shutil
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from autofs.corpus import Corpus, compute_group_ids
from autofs.errors import InputError
from autofs.evaluation.test_scoring import SplitProfile, score_test_set
from autofs.features import get_kind_names
from autofs.metrics import compute_majority_score
from autofs.metrics.precision_floor import describe_validation_shortage
from autofs.metrics.standard_errors import estimate_typical_standard_error
from autofs.records.run import ExtraSources, RunResult, StopReason
from autofs.records.trial import BASELINE_NUMBER
from autofs.reporting.html import write_report
from autofs.search.events import Failure, PointFitted, RefitFailed, TeacherScored, TrialFinished
from autofs.search.executors import jobs
from autofs.search.executors.local import Executor, LocalExecutor, SchedulerLostError
from autofs.search.space.pattern_check import check_ban_patterns
from autofs.search.state import SearchState
from autofs.storage.locations import remove_run_directory
from autofs.storage.run_directory import RunDirectory
from autofs.tracking import Tracker, TrackingConfig
from autofs.utils.clock import COMPILATION_TIMER, CompilationTimer, Deadline
from autofs.utils.files import suggest_remedy
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy
from autofs.workflows.extra_inputs import EmbeddingProgress, ExtraInputs, LoadedInputs, describe_selection, embed_texts
from autofs.workflows.optimize.budget_errors import check_front_is_useful, make_no_model_error
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.embedding_budget import EmbeddingBudget
from autofs.workflows.optimize.interrupts import InterruptHandler
from autofs.workflows.optimize.metric_checks import check_metric_is_defined, estimate_jackknife_seconds
from autofs.workflows.optimize.plan import SearchPlan
from autofs.workflows.optimize.run_setup import open_run

if TYPE_CHECKING:
    from autofs.search.loop import Search
    from autofs.search.study import StudyCallbacks

MIN_REPORTED_COMPILATION_SECONDS = 1.0
_SCRATCH_DIRECTORY = "scratch"
_POLL_SECONDS = 0.05
# For early stopping, an improvement raises the front's mean score by this many standard errors.
_MIN_GAIN_IN_STANDARD_ERRORS = 0.1
_BUDGET_STOP_REASONS = (StopReason.TIME_LIMIT, StopReason.TRIAL_LIMIT, StopReason.CONVERGED)


class IncompleteRunError(InputError):
    """The run directory could not be written. `run` holds the front and its models in memory."""

    def __init__(self, message: str, run: RunDirectory) -> None:
        super().__init__(message)
        self.run = run

    def __reduce__(self) -> tuple[type, tuple[str, RunDirectory]]:
        return type(self), (str(self), self.run)


@dataclass(frozen=True)
class Progress:
    stage: str
    elapsed_seconds: float
    budget_seconds: float | None
    """The time budget."""
    trial_count: int
    max_trials: int | None
    state: SearchState
    compilation_seconds: float = 0.0
    """Not included in `elapsed`."""
    embedding: EmbeddingProgress | None = None


class Callback:
    """Receives a search's messages and progress. Each method does nothing unless it is overridden."""

    def on_message(self, text: str) -> None: ...

    def on_warning(self, text: str) -> None: ...

    def on_plan(self, plan: SearchPlan, run: RunDirectory) -> None: ...

    def on_progress(self, progress: Progress) -> None: ...


def run_search(
    corpus: Corpus,
    test: Corpus | None,
    config: SearchConfig,
    tracking_config: TrackingConfig,
    callback: Callback,
    start_time: float,
    local_executor: LocalExecutor | None = None,
    timer: CompilationTimer = COMPILATION_TIMER,
    policy: TimePolicy = DEFAULT_TIME_POLICY,
) -> RunDirectory:
    """Run a search and return the finished run.

    The deadline counts from `start_time` on the clock of `timer`, by default the monotonic clock.
    `local_executor` lets the caller start the workers early; it is closed here.
    """
    with ExitStack() as stack:
        local_executor = stack.enter_context(closing(local_executor or LocalExecutor(config.jobs)))
        check_ban_patterns(config.ban, [*corpus.texts, *(test.texts if test else ())], local_executor)
        directory_existed = config.out is not None and config.out.exists()
        load_inputs = partial(_load_inputs, callback=callback, executor=local_executor, timer=timer, policy=policy)
        run, config, plan, inputs = open_run(corpus, test, config, stack, load_inputs)
        callback.on_plan(plan, run)
        for note in (*inputs.notes, *describe_selection(plan.extra, inputs.total_count)):
            callback.on_message(note)
        if config.metric is None and plan.metric_option == "macro-f1":
            callback.on_message(
                "One class has most rows, so the metric is macro-f1, not accuracy. --metric overrides it."
            )
        interrupts = stack.enter_context(InterruptHandler(callback.on_message))
        runner = SearchRunner(
            run,
            config,
            plan,
            callback,
            start_time=start_time,
            download_seconds=inputs.download_seconds,
            interrupts=interrupts,
            timer=timer,
            policy=policy,
        )
        tracker = stack.enter_context(closing(Tracker(run.path, tracking_config)))
        try:
            stop_reason = runner.search(local_executor)
        except InputError:
            if not run.trials and not config.resume:
                tracker.close()
                stack.close()
                remove_run_directory(run.path, directory_existed)
            raise
        runner.record_result(stop_reason)
        if run.write_error:
            raise IncompleteRunError(str(run.write_error), run)
        if not config.is_temporary:
            try:
                write_report(run)
            except InputError as error:
                raise IncompleteRunError(str(error), run) from None
        logging_seconds = min(runner.deadline.remaining_seconds - policy.exit_seconds, policy.max_logging_seconds)
        warning = tracker.finish(logging_seconds)
        if warning:
            callback.on_warning(warning)
        runner.raise_callback_error()
    return run


def _load_inputs(
    corpus: Corpus,
    config: SearchConfig,
    recorded: ExtraSources | None,
    *,
    callback: Callback,
    executor: LocalExecutor,
    timer: CompilationTimer,
    policy: TimePolicy,
) -> LoadedInputs:
    extra_inputs = ExtraInputs(
        unlabeled=config.unlabeled,
        teacher=config.teacher,
        off_topic=config.off_topic,
        encoding=config.source.read_options.get("encoding") if config.source else None,
        on_message=callback.on_message,
    )
    reading_seconds = policy.unlabeled_reading_fraction * (config.seconds or inf)
    inputs = extra_inputs.load(corpus, config.seed, recorded, reading_seconds=reading_seconds, clock=timer.read_clock)
    texts = inputs.data.unlabeled_texts + inputs.data.off_topic_texts
    if texts:
        check_ban_patterns(config.ban, texts, executor)
    return inputs


def _connect_to_cluster(address: str) -> Executor:
    if not find_spec("distributed"):
        raise InputError("--scheduler needs Dask: pip install 'dask[distributed]', here and on the workers.")
    from autofs.search.executors.dask import DaskExecutor

    return DaskExecutor(address)


class SearchRunner:
    """Connects a search to its run directory, callback and signals. Call `search`, and then `record_result`."""

    def __init__(
        self,
        run: RunDirectory,
        config: SearchConfig,
        plan: SearchPlan,
        callback: Callback,
        *,
        start_time: float,
        interrupts: InterruptHandler,
        timer: CompilationTimer,
        policy: TimePolicy,
        download_seconds: float = 0.0,
    ) -> None:
        self._run = run
        self._config = config
        self._plan = plan
        self._callback = callback
        self._interrupts = interrupts
        self._timer = timer
        self._policy = policy
        self._earlier_compilation_seconds = timer.get_seconds(until=start_time)
        deadline_start = start_time - self._earlier_compilation_seconds + download_seconds
        self.deadline = Deadline(config.seconds or inf, deadline_start, timer.read_clock)
        if download_seconds and config.seconds:
            callback.on_message(f"The download took {download_seconds:.0f} s, which does not count against --time.")
        test_texts = plan.test.texts if plan.test else []
        closing_seconds = policy.estimate_closing_seconds(self.deadline.seconds, test_texts, len(plan.metric.classes))
        self._search_deadline = self.deadline.reserve_seconds(closing_seconds)
        self._starting_recipe_count = 0
        self._split_profile: SplitProfile | None = None
        self._is_cluster_lost = False
        self._study_callbacks: StudyCallbacks | None = None

        validation_indices = np.concatenate([indices for _, indices in plan.folds])
        y_validation = plan.train.encode_targets(plan.metric.classes)[validation_indices]
        if plan.metric.floor:
            group_ids = compute_group_ids(plan.train)[validation_indices]
            warning = describe_validation_shortage(plan.metric, y_validation, group_ids)
            if warning:
                callback.on_warning(warning)
        min_gain = _MIN_GAIN_IN_STANDARD_ERRORS * estimate_typical_standard_error(plan.metric, y_validation)
        self._state = SearchState(config.count, min_gain, run.history)
        self._cache_front_models()

    def search(self, local_executor: LocalExecutor) -> StopReason:
        """Count the terms, and run trials and refits until the search stops."""
        check_metric_is_defined(self._plan)
        jackknife_seconds = estimate_jackknife_seconds(self._plan, self._config.seconds, self._timer.read_clock)
        self._search_deadline = self._search_deadline.reserve_seconds(jackknife_seconds)
        self._embed_texts(thread_count=local_executor.size)
        scratch_directory = self._run.path.resolve() / _SCRATCH_DIRECTORY
        shutil.rmtree(scratch_directory, ignore_errors=True)
        try:
            scratch_directory.mkdir()
        except OSError as error:
            raise self._make_scratch_error(error) from None
        with ExitStack() as stack:
            stack.callback(shutil.rmtree, scratch_directory, ignore_errors=True)
            stack.enter_context(closing(local_executor))
            dataset_future = local_executor.submit(jobs.prepare_dataset, scratch_directory, self._plan.dataset_spec)
            executor: Executor = local_executor
            if self._config.scheduler:
                executor = stack.enter_context(closing(_connect_to_cluster(self._config.scheduler)))
            else:
                local_executor.start_remaining_workers(jobs.warm_up)
            # This process would be idle while the workers start, so it does its slow preparation now.
            import_module("autofs.workflows.optimize.search_setup")
            self._study_callbacks = self._build_study_callbacks()
            if self._plan.test:
                self._split_profile = SplitProfile.from_corpora(self._plan.train, self._plan.test, self._plan.extra)
            self._wait_for_counting(dataset_future)
            stats = self._get_vocabulary_stats(dataset_future)
            self._record_vocabulary(stats)
            try:
                self._record_events(self._build_search(executor, scratch_directory, stats))
            except SchedulerLostError:
                self._is_cluster_lost = True
                self._callback.on_warning(
                    f"Lost the Dask scheduler at {self._config.scheduler}. The front so far is refitted on this "
                    "machine. Restart the cluster and add --resume to continue."
                )
                self._record_events(self._build_search(local_executor, scratch_directory, stats))
            return self._get_stop_reason()

    def record_result(self, stop_reason: StopReason) -> None:
        """Score the front and the baseline on the test set, once, and record the result."""
        self._report_progress("Scoring the test rows")
        self._report_compilation()
        if self._run.write_error:
            self._drop_points_without_models()
        plan = self._plan
        front = self._state.get_fitted_front()
        if not front:
            self.raise_callback_error()
            raise self._make_no_model_error()
        if stop_reason in _BUDGET_STOP_REASONS:
            check_front_is_useful(self._state, plan, self._config, self._starting_recipe_count)
        baseline = self._state.history.baseline_point
        points = [*front, baseline] if baseline else front
        if plan.test:
            models = [self._run.load_model(point) for point in points]
            points = score_test_set(points, models, plan.train, plan.test, plan.metric, self._split_profile)
        scored_rows = plan.test or plan.train
        majority_score = compute_majority_score(
            plan.metric,
            y_train=plan.train.encode_targets(plan.metric.classes),
            y_test=scored_rows.encode_targets(plan.metric.classes),
            train_weights=plan.train.weights,
            test_weights=scored_rows.weights,
        )
        result = RunResult(
            front=points[: len(front)],
            baseline=points[-1] if baseline else None,
            majority_score=majority_score,
            seconds=round(self.deadline.elapsed_seconds, 2),
            compilation_seconds=round(self._compilation_seconds, 2),
            stop_reason=stop_reason,
        )
        self._run.add_result(result)

    def raise_callback_error(self) -> None:
        """Raise the exception, if any, with which one of the user's callbacks ended the search."""
        if self._study_callbacks and self._study_callbacks.error:
            raise self._study_callbacks.error

    @property
    def _compilation_seconds(self) -> float:
        return self._timer.get_seconds() - self._earlier_compilation_seconds

    @property
    def _is_stopped_by_callback(self) -> bool:
        return self._study_callbacks is not None and self._study_callbacks.is_stop_requested

    def _build_study_callbacks(self) -> "StudyCallbacks | None":
        if not self._config.callbacks:
            return None
        from autofs.search.study import StudyCallbacks

        return StudyCallbacks(self._config.callbacks, self._run.metadata, self._state.trials.values())

    def _embed_texts(self, thread_count: int) -> None:
        """Add the teacher's embeddings to the plan, and drop the unlabeled texts for which there is no time."""
        plan = self._plan
        extra = plan.extra
        required_count = len(plan.train)
        recorded_count = self._run.unlabeled_count
        if recorded_count is not None:  # A resumed run's trials are comparable only on the same texts.
            extra = extra.take_unlabeled(np.arange(len(extra.unlabeled_texts))[:recorded_count])
            required_count += recorded_count
        budget = EmbeddingBudget(self.deadline, required_count, self._policy)

        def handle_progress(progress: EmbeddingProgress) -> None:
            self._report_progress("Embedding", progress)
            if self._interrupts.is_stop_requested:
                raise KeyboardInterrupt
            budget.check_progress(progress)

        embedded = embed_texts(
            extra,
            plan.train.texts,
            plan.vocabulary.rules,
            thread_count=thread_count,
            on_progress=handle_progress,
            should_stop=lambda: recorded_count is None and budget.is_exhausted(),
        )
        if len(embedded.unlabeled_texts) < len(extra.unlabeled_texts):
            self._callback.on_message(
                f"--teacher embedded only {len(embedded.unlabeled_texts):,} of {len(extra.unlabeled_texts):,} "
                "unlabeled texts in the time available, so the others are not used. Raise --time to use more."
            )
        self._plan = replace(plan, extra=embedded)

    def _wait_for_counting(self, dataset_future: Future) -> None:
        while wait([dataset_future], _POLL_SECONDS).not_done:
            self._report_progress("Counting terms")
            if self._interrupts.is_stop_requested:
                raise KeyboardInterrupt
            if self._search_deadline.is_expired:
                raise self._make_no_model_error()

    def _get_vocabulary_stats(self, dataset_future: Future) -> jobs.VocabularyStats:
        try:
            return dataset_future.result()
        except OSError as error:
            raise self._make_scratch_error(error) from None
        except (MemoryError, BrokenExecutor):
            if self._interrupts.is_stop_requested:  # The signal reached a worker that had not yet set its handlers.
                raise KeyboardInterrupt from None
            raise InputError(
                "The worker that counts terms died, most likely for lack of memory. "
                "Try --space quick, which counts far fewer, or a sample of the rows."
            ) from None

    def _record_vocabulary(self, stats: jobs.VocabularyStats) -> None:
        counted_kinds = self._plan.vocabulary.kinds & ~stats.skipped_kinds
        if not self._run.term_kind_names:
            self._run.add_kinds(get_kind_names(counted_kinds), len(self._plan.extra.unlabeled_texts))
        skipped_names = ", ".join(get_kind_names(self._plan.space.kinds & ~counted_kinds))
        if skipped_names:
            self._callback.on_message(
                f"With this much text, these kinds of term are left out to save time and memory: {skipped_names}."
            )
        if stats.absent_kept_terms:
            self._callback.on_warning(
                f"No training row holds {', '.join(stats.absent_kept_terms)} of --keep, so it has no weight."
            )

    def _build_search(self, executor: Executor, dataset_directory: Path, stats: jobs.VocabularyStats) -> "Search":
        from autofs.workflows.optimize.search_setup import build_sampler, build_search

        sampler = build_sampler(self._plan, stats, self._config.count, self._config.max_features)
        self._starting_recipe_count = len(sampler.starting_recipes)
        return build_search(
            plan=self._plan,
            state=self._state,
            sampler=sampler,
            executor=executor,
            dataset_directory=dataset_directory,
            max_trials=self._config.trials,
            deadline=self._search_deadline,
            total_seconds=self.deadline.seconds,
            policy=self._policy,
            should_stop=self._should_stop,
        )

    def _should_stop(self) -> bool:
        is_stop_requested = self._interrupts.is_stop_requested or self._is_stopped_by_callback
        return is_stop_requested or self._is_cluster_lost or bool(self._run.write_error)

    def _record_events(self, search: "Search") -> None:
        """Run `search`, and write its trials and points to the run directory."""
        refit_failures: list[Failure] = []
        with closing(search.run()) as events:
            for event in events:
                match event:
                    case TrialFinished(trial):
                        self._run.add_trial(trial)
                        if self._study_callbacks and trial.number != BASELINE_NUMBER:
                            self._study_callbacks.report_trial(trial)
                    case PointFitted(point, model):
                        self._run.add_point(point, model)
                        self._cache_front_models()
                    case TeacherScored(teacher):
                        self._run.add_teacher_score(teacher)
                    case RefitFailed(failure):
                        refit_failures.append(failure)
                if self._run.write_error and self._state.get_fitted_front():
                    return
                self._report_progress("Searching" if search.scheduler.is_searching else "Refitting")
        if refit_failures and not self._run.write_error:
            message = refit_failures[0].message
            self._callback.on_warning(f"Some models could not be refitted, so others replace them: {message}.")

    def _get_stop_reason(self) -> StopReason:
        if self._run.write_error:
            return StopReason.WRITE_FAILED
        if self._is_cluster_lost:
            return StopReason.SCHEDULER_LOST
        if self._interrupts.is_stop_requested:
            return StopReason.INTERRUPTED
        if self._is_stopped_by_callback:
            return StopReason.CALLBACK
        if self._config.trials and len(self._state.trials) >= self._config.trials:
            return StopReason.TRIAL_LIMIT
        if self._search_deadline.remaining_seconds > self._policy.converged_fraction * (self._config.seconds or 0):
            return StopReason.CONVERGED
        return StopReason.TIME_LIMIT

    def _cache_front_models(self) -> None:
        """Keep in memory the models that may be in the result, in case the run directory is lost."""
        state = self._state
        items = [*state.front, *state.get_fitted_front(), state.history.baseline_point]
        self._run.cache_models({item.id for item in items if item and item.id in state.points})

    def _drop_points_without_models(self) -> None:
        history = self._state.history
        history.points = {point.id: point for point in history.points.values() if self._run.has_model(point.id)}

    def _make_scratch_error(self, error: OSError) -> InputError:
        if not self._run.path.is_dir():
            return InputError(f"The run directory {self._run.path} was deleted during the search. Start a new run.")
        return InputError(
            f"Cannot write the counts in {self._run.path}: {error.strerror or error}. "
            f"{suggest_remedy(error)}, or choose another --out."
        )

    def _make_no_model_error(self) -> InputError:
        if self._is_stopped_by_callback:
            return InputError("A callback stopped the search before any trial gave a model.")
        return self._run.write_error or make_no_model_error(self._state, self._plan, self._config)

    def _report_compilation(self) -> None:
        seconds = self._compilation_seconds
        if seconds >= MIN_REPORTED_COMPILATION_SECONDS:
            exemption = ", which does not count against --time" if self._config.seconds else ""
            self._callback.on_message(f"One-time compilation took {seconds:.0f} s{exemption}.")

    def _report_progress(self, stage: str, embedding: EmbeddingProgress | None = None) -> None:
        progress = Progress(
            stage=stage,
            elapsed_seconds=self.deadline.elapsed_seconds,
            budget_seconds=self._config.seconds,
            trial_count=len(self._state.trials),
            max_trials=self._config.trials,
            state=self._state,
            compilation_seconds=self._compilation_seconds,
            embedding=embedding,
        )
        self._callback.on_progress(progress)
