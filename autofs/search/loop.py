"""The event loop: runs the jobs that the scheduler chooses, and records their results."""

from collections.abc import Callable, Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from autofs.evaluation.teacher import TeacherValidation
from autofs.evaluation.trial_runner import TrialTask
from autofs.records.trial import BASELINE_NUMBER, FailureKind, Trial
from autofs.search.events import Failure, Heartbeat, PointFitted, RefitFailed, SearchEvent, TeacherScored, TrialFinished
from autofs.search.executors import jobs
from autofs.search.executors.local import Executor, SchedulerLostError
from autofs.search.scheduling.refits import RefitTask
from autofs.search.scheduling.scheduler import JobScheduler, Task
from autofs.search.scheduling.teachers import TeacherQueue, TeacherTask

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _RunningJob:
    task: Task | TeacherTask
    start_time: float
    timeout_time: float


class Search:
    """Keeps `executor` busy until `scheduler` has no more jobs or its deadline expires.

    `source` identifies the dataset to the workers. Once `should_stop()` is true, the search refits its front and ends.
    The jobs of `teachers` precede those of `scheduler`, except on the worker that fits the first model.
    All times are seconds elapsed on the deadline.
    """

    def __init__(
        self,
        executor: Executor,
        source: Any,
        scheduler: JobScheduler,
        should_stop: Callable[[], bool] = lambda: False,
        teachers: TeacherQueue | None = None,
    ) -> None:
        self.scheduler = scheduler
        self._executor = executor
        self._source = source
        self._should_stop = should_stop
        self._teachers = teachers
        self._state = scheduler.state
        self._deadline = scheduler.deadline
        self._policy = scheduler.policy
        self._running_jobs: dict[Future, _RunningJob] = {}
        self._retried_task_ids: set[int | str] = set()
        # Trials are timestamped in search time, which continues across resumptions.
        previous_seconds = max((trial.end_offset_seconds for trial in self._state.trials.values()), default=0.0)
        self._search_time_offset = previous_seconds - self._deadline.elapsed_seconds

    def run(self) -> Generator[SearchEvent]:
        """Run the search. Closing the generator kills the running jobs."""
        try:
            while not self._deadline.is_expired:
                if self._should_stop():
                    self._stop_trials()
                was_searching = self.scheduler.is_searching
                self._fill_idle_workers()
                if self._running_jobs:
                    yield from self._wait_for_results()
                    yield from self._kill_overdue_jobs()
                    yield Heartbeat()
                elif not was_searching:
                    return
            for future in [future for future in self._running_jobs if future.done()]:
                yield from self._collect_result(future)
        finally:
            self._kill_jobs(lambda job: True)

    def _stop_trials(self) -> None:
        self.scheduler.request_stop()
        if self._teachers:
            self._teachers.pending_tasks.clear()
        if self._state.front:
            self._kill_jobs(lambda job: isinstance(job.task, TrialTask) and job.task.number != BASELINE_NUMBER)

    def _fill_idle_workers(self) -> None:
        while len(self._running_jobs) < self._executor.size:
            running_tasks = [job.task for job in self._running_jobs.values() if not isinstance(job.task, TeacherTask)]
            if self._teachers and self._teachers.pending_tasks and (running_tasks or self._state.points):
                self._submit_task(self._teachers.pending_tasks.pop(0))
                continue
            now = self._deadline.elapsed_seconds
            self.scheduler.advance_time(running_tasks, now)
            decision = self.scheduler.choose_job(running_tasks, now)
            self.scheduler.record_decision(decision)
            if decision.task is None:
                return
            self._submit_task(decision.task)

    def _submit_task(self, task: Task | TeacherTask) -> None:
        now = self._deadline.elapsed_seconds
        if isinstance(task, TrialTask):
            future = self._executor.submit(jobs.run_trial_job, self._source, task)
            timeout = self._policy.compute_trial_timeout(task.seconds, len(self._state.trials))
        elif isinstance(task, TeacherTask):
            future = self._executor.submit(jobs.run_teacher_job, self._source, task.fold_index)
            timeout = inf
        else:
            seconds = self._deadline.seconds - now - self._policy.result_transfer_seconds
            future = self._executor.submit(
                jobs.run_refit_job, self._source, task.recipe, task.candidates, task.path_size, seconds, self._policy
            )
            timeout = inf
        self._running_jobs[future] = _RunningJob(task, start_time=now, timeout_time=now + timeout)

    def _wait_for_results(self) -> Iterator[SearchEvent]:
        timeout = min(_POLL_SECONDS, max(self._deadline.remaining_seconds, 0))
        for future in wait(self._running_jobs, timeout, FIRST_COMPLETED).done:
            yield from self._collect_result(future)

    def _collect_result(self, future: Future) -> Iterator[SearchEvent]:
        job = self._running_jobs.pop(future)
        # Killed jobs are removed first, so only a closed connection cancels a future that is still listed.
        if future.cancelled():
            raise SchedulerLostError
        error = future.exception()
        if isinstance(job.task, TeacherTask):
            # After an error, the trials that need this teacher train it again, and report the error.
            yield from self._record_teacher(job.task, None if error else future.result())
        elif error:
            yield from self._retry_or_fail(job, job.task, error)
        elif isinstance(job.task, TrialTask):
            yield self._record_trial(job.task, future.result())
        else:
            yield from self._record_refit(job, job.task, future.result())

    def _retry_or_fail(self, job: _RunningJob, task: Task, error: BaseException) -> Iterator[SearchEvent]:
        """Retry a job once, because its worker may have died for an unrelated reason."""
        task_id = task.number if isinstance(task, TrialTask) else task.candidates[0].id
        if task_id in self._retried_task_ids:
            message = f"its worker died, possibly out of memory ({type(error).__name__})"
            yield self._record_failure(job, Failure(FailureKind.WORKER_DIED, message))
        else:
            self._retried_task_ids.add(task_id)
            self._submit_task(task)

    def _record_teacher(self, task: TeacherTask, validation: TeacherValidation | None) -> Iterator[SearchEvent]:
        assert self._teachers is not None
        score = self._teachers.record_result(task, validation)
        if score:
            yield TeacherScored(score)

    def _record_trial(self, task: TrialTask, trial: Trial) -> TrialFinished:
        search_time = round(self._search_time_offset + self._deadline.elapsed_seconds, 3)
        trial = replace(trial, end_offset_seconds=search_time, origin=task.origin)
        self.scheduler.record_trial(trial)
        return TrialFinished(trial)

    def _record_refit(self, job: _RunningJob, task: RefitTask, result: jobs.RefitResult) -> Iterator[SearchEvent]:
        if result.error is not None:
            yield self._record_failure(job, Failure(FailureKind.EXCEPTION, result.error))
            return
        for point, model in result.fitted:
            self._state.history.add_point(point)
            yield PointFitted(point, model)
        self.scheduler.record_refit(task, len(result.fitted), self._deadline.elapsed_seconds - job.start_time)

    def _record_failure(self, job: _RunningJob, failure: Failure) -> SearchEvent:
        if isinstance(job.task, RefitTask):
            self._state.discard_candidates(job.task.candidates)
            return RefitFailed(failure)
        assert isinstance(job.task, TrialTask)
        trial = Trial(
            number=job.task.number,
            recipe=job.task.recipe,
            state="failed",
            seconds=self._deadline.elapsed_seconds - job.start_time,
            error=failure.message,
            failure_kind=failure.kind,
        )
        return self._record_trial(job.task, trial)

    def _kill_overdue_jobs(self) -> Iterator[SearchEvent]:
        now = self._deadline.elapsed_seconds
        for job in self._kill_jobs(lambda job: now > job.timeout_time):
            message = f"timed out after {now - job.start_time:.0f} s"
            yield self._record_failure(job, Failure(FailureKind.TIMEOUT, message))

    def _kill_jobs(self, predicate: Callable[[_RunningJob], bool]) -> list[_RunningJob]:
        """Kill and return the unfinished jobs that satisfy `predicate`."""
        futures = [future for future, job in self._running_jobs.items() if predicate(job) and not future.done()]
        for future in futures:
            self._executor.kill(future)
        return [self._running_jobs.pop(future) for future in futures]
