"""The event loop and the scheduler, on a fake clock and a fake executor. No model is trained."""

from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, replace
from math import inf

import numpy as np
import pytest

from autofs.evaluation.teacher import TeacherValidation
from autofs.metrics import parse_metric
from autofs.records.run import TeacherScore
from autofs.records.trial import BASELINE_NUMBER, Candidate, FailureKind, FirstFoldResult, Point, Trial
from autofs.search import loop
from autofs.search.events import Heartbeat, PointFitted, RefitFailed, TeacherScored, TrialFinished
from autofs.search.executors import jobs
from autofs.search.sampler import RecipeSampler
from autofs.search.scheduling.cost_model import CostModel
from autofs.search.scheduling.refits import RefitTask
from autofs.search.scheduling.scheduler import JobScheduler
from autofs.search.scheduling.teachers import TeacherQueue
from autofs.search.scheduling.trials import DeadlineScheduler, FixedTrialScheduler
from autofs.search.space.loading import load_space
from autofs.search.state import SearchState
from autofs.utils.clock import Deadline
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

from ..utils.test_clock import FakeClock

TICK_SECONDS = 0.125


def build_trial(number, recipe, fitting_seconds=0.25):
    """Return a trial of one size. Later trials score higher."""
    size = recipe.max_size
    score = 0.5 + number / 1000
    return Trial(
        number=number,
        recipe=recipe,
        state="complete",
        candidates=[Candidate(number, size, size, size, score, [score])],
        first_fold=[FirstFoldResult(size, size, score)],
        seconds=1.0,
        selection_seconds=0.1,
        fitting_seconds={str(size): fitting_seconds},
    )


def build_point(candidate, recipe):
    return Point(candidate.id, candidate.trial, candidate.terms, candidate.dimensions, candidate.score, recipe, 0.0)


@dataclass
class FakeJob:
    end_time: float
    result: object


class FakeExecutor:
    """A trial takes one second, or its budget if that is less. A refit takes one tick.

    `faults` maps a trial number to "hang", "die" or "refit".
    """

    def __init__(self, size=2, faults=None):
        self.size = size
        self.faults = faults or {}
        self.clock = FakeClock()
        self.running_jobs = {}
        self.trial_tasks = []

    def submit(self, function, source, *arguments):
        assert len(self.running_jobs) < self.size
        future = Future()
        start_job = {
            jobs.run_trial_job: self.start_trial,
            jobs.run_refit_job: self.start_refit,
            jobs.run_teacher_job: self.start_teacher,
        }[function]
        self.running_jobs[future] = start_job(*arguments)
        return future

    def start_trial(self, task):
        self.trial_tasks.append(task)
        fault = self.faults.get(task.number)
        result = BrokenExecutor() if fault == "die" else build_trial(task.number, task.recipe)
        return FakeJob(inf if fault == "hang" else self.clock.now + min(1, task.seconds), result)

    def start_refit(self, recipe, candidates, *arguments):
        result = jobs.RefitResult([(build_point(candidate, recipe), None) for candidate in candidates])
        if self.faults.get(candidates[0].trial) == "refit":
            result = jobs.RefitResult([], error="MemoryError")
        return FakeJob(self.clock.now + TICK_SECONDS, result)

    def start_teacher(self, fold_index):
        y_true = np.eye(2, dtype=bool)[[0, 1, 0, 1]]
        result = TeacherValidation(y_true, np.eye(2)[[0, 1, 0, 0]], np.arange(4), embedding_weight=0.5)
        return FakeJob(self.clock.now + 1, MemoryError() if "teacher" in self.faults else result)

    def kill(self, future):
        del self.running_jobs[future]

    def advance_clock(self):
        self.clock.now += TICK_SECONDS
        for future, job in list(self.running_jobs.items()):
            if job.end_time <= self.clock.now:
                del self.running_jobs[future]
                resolve_future = future.set_exception if isinstance(job.result, Exception) else future.set_result
                resolve_future(job.result)


def build_scheduler(executor, seconds=inf, max_trials=None, policy=DEFAULT_TIME_POLICY):
    state = SearchState("terms")
    space = replace(load_space("default").with_size_limits(50_000, "terms", None), sampler="random")
    sampler = RecipeSampler(space, "terms", 0)
    cost_model = CostModel(cell_count=1000, fold_count=1, refit_row_ratio=1.25)
    if max_trials:
        trial_scheduler = FixedTrialScheduler(state, sampler, max_trials)
    else:
        trial_scheduler = DeadlineScheduler(state, sampler, cost_model, seconds, row_count=1000, policy=policy)
    deadline = Deadline(seconds, clock=executor.clock)
    return JobScheduler(state, trial_scheduler, cost_model, executor.size, deadline, policy)


def run_search(executor, scheduler, should_stop=lambda: False, teachers=None):
    """Return the events other than heartbeats, each of which advances the clock."""
    events = []
    for event in loop.Search(executor, "dataset", scheduler, should_stop, teachers).run():
        if isinstance(event, Heartbeat):
            executor.advance_clock()
        else:
            events.append(event)
    assert not executor.running_jobs
    return events


@pytest.fixture(autouse=True)
def disable_polling_delay(monkeypatch):
    monkeypatch.setattr(loop, "_POLL_SECONDS", 0)


@pytest.mark.parametrize("worker_count", [1, 3])
@pytest.mark.parametrize("seconds", [5, 20])
def test_search_refits_its_whole_front_by_the_deadline(worker_count, seconds):
    executor = FakeExecutor(worker_count)
    scheduler = build_scheduler(executor, seconds)
    events = run_search(executor, scheduler)
    state = scheduler.state
    assert seconds / 2 < executor.clock.now <= seconds
    assert [point.id for point in state.get_fitted_front()] == [candidate.id for candidate in state.front]
    assert state.history.baseline_point
    assert {event.point.id for event in events if isinstance(event, PointFitted)} == state.points.keys()


@pytest.mark.parametrize("worker_count", [1, 3])
@pytest.mark.parametrize(("faults", "expected"), [({}, [TeacherScore(0.75, 0.5)]), ({"teacher": "die"}, [])])
def test_search_scores_the_teacher_once_and_survives_its_failure(worker_count, faults, expected):
    executor = FakeExecutor(worker_count, faults)
    scheduler = build_scheduler(executor, seconds=20)
    teachers = TeacherQueue(parse_metric("accuracy", ["a", "b"], False), fold_count=2)
    events = run_search(executor, scheduler, teachers=teachers)
    assert [event.teacher for event in events if isinstance(event, TeacherScored)] == expected
    assert not teachers.pending_tasks
    assert [point.id for point in scheduler.state.get_fitted_front()] == [item.id for item in scheduler.state.front]


def test_search_with_a_trial_budget_is_independent_of_the_worker_count():
    def run_trials(worker_count):
        executor = FakeExecutor(worker_count)
        scheduler = build_scheduler(executor, max_trials=25)
        run_search(executor, scheduler)
        return {task.number: task for task in executor.trial_tasks}, scheduler.state.get_fitted_front()

    tasks, front = run_trials(1)
    assert sorted(tasks) == list(range(BASELINE_NUMBER, 25))
    assert run_trials(5) == (tasks, front)


def test_search_kills_a_hanging_trial_at_its_timeout():
    executor = FakeExecutor(faults={1: "hang"})
    policy = TimePolicy(start_budget_factor=0.1, trial_timeout_factor=2, compilation_grace_seconds=3)
    scheduler = build_scheduler(executor, seconds=20, policy=policy)
    run_search(executor, scheduler)
    trial = scheduler.state.trials[1]
    (task,) = (task for task in executor.trial_tasks if task.number == 1)
    assert (trial.state, trial.failure_kind, trial.origin) == ("failed", FailureKind.TIMEOUT, "start")
    assert 0 < trial.seconds - (2 * task.seconds + 3) <= TICK_SECONDS


def test_search_retries_a_trial_once_when_its_worker_dies():
    executor = FakeExecutor(faults={1: "die"})
    events = run_search(executor, build_scheduler(executor, max_trials=3))
    failure_kinds = {
        event.trial.number: event.trial.failure_kind for event in events if isinstance(event, TrialFinished)
    }
    assert failure_kinds == {BASELINE_NUMBER: None, 0: None, 1: FailureKind.WORKER_DIED, 2: None}
    assert [task.number for task in executor.trial_tasks].count(1) == 2


def test_search_replaces_candidates_whose_refit_fails():
    executor = FakeExecutor(faults={2: "refit"})
    scheduler = build_scheduler(executor, max_trials=3)
    (failure,) = (event.failure for event in run_search(executor, scheduler) if isinstance(event, RefitFailed))
    assert (failure.kind, failure.message) == (FailureKind.EXCEPTION, "MemoryError")
    assert scheduler.state.get_fitted_front()[-1].trial == 1


def test_search_refits_its_front_and_ends_after_a_stop_request():
    executor = FakeExecutor()
    scheduler = build_scheduler(executor, max_trials=1000)
    run_search(executor, scheduler, should_stop=lambda: executor.clock.now >= 5)
    assert 5 <= executor.clock.now < 7
    assert max(trial.end_offset_seconds for trial in scheduler.state.trials.values()) <= 5
    assert not scheduler.state.get_unfitted_candidates()


@pytest.fixture
def scheduler_with_slow_refit():
    """Return a 100 s scheduler. Trial 0 is refitted, and trial 1's refit is estimated at 10 s."""
    scheduler = build_scheduler(FakeExecutor(size=1), seconds=100)
    for fitting_seconds in (0.25, 8):
        decision = scheduler.choose_job([], now=0)
        scheduler.record_decision(decision)
        trial = build_trial(decision.task.number, decision.task.recipe, fitting_seconds)
        scheduler.record_trial(trial)
        if trial.number == 0:
            scheduler.state.history.add_point(build_point(trial.candidates[0], trial.recipe))
            scheduler.advance_time([], now=0)
    return scheduler


@pytest.mark.parametrize("now", [1, 50, 99.9])
def test_choose_job_changes_no_state(scheduler_with_slow_refit, now):
    scheduler = scheduler_with_slow_refit
    front = list(scheduler.state.front)
    initial_decision = scheduler.choose_job([], now=0)
    assert scheduler.choose_job([], now) == scheduler.choose_job([], now)
    assert scheduler.choose_job([], now=0) == initial_decision
    assert scheduler.state.front == front


def test_choose_job_gives_priority_to_a_refit_near_the_deadline(scheduler_with_slow_refit):
    task = scheduler_with_slow_refit.choose_job([], now=89).task
    assert isinstance(task, RefitTask)
    assert task.candidates[0].trial == 1


@pytest.mark.parametrize(("now", "best_trial"), [(92, 1), (93, 0)])
def test_advance_time_discards_candidates_that_cannot_be_refitted_in_time(scheduler_with_slow_refit, now, best_trial):
    scheduler_with_slow_refit.advance_time([], now)
    assert scheduler_with_slow_refit.state.front[-1].trial == best_trial


def test_checkpoint_leaves_the_sizes_between_anchors_until_the_deadline():
    scheduler = build_scheduler(FakeExecutor(size=1), seconds=100)
    decision = scheduler.choose_job([], now=0)
    scheduler.record_decision(decision)
    candidates = [Candidate(0, size, size, size, size / 100, [size / 100]) for size in (10, 14, 20)]
    scheduler.record_trial(replace(build_trial(0, decision.task.recipe), candidates=candidates))
    checkpoint_task = scheduler.choose_job([], now=1).task
    assert [candidate.size for candidate in checkpoint_task.candidates] == [10, 20]
    for candidate in checkpoint_task.candidates:
        scheduler.state.history.add_point(build_point(candidate, decision.task.recipe))
    assert not isinstance(scheduler.choose_job([], now=2).task, RefitTask)
    assert [candidate.size for candidate in scheduler.choose_job([], now=99).task.candidates] == [14]


def test_only_the_first_start_skips_refinement_and_a_genetic_start_waits_for_its_seeds():
    trial_scheduler = build_scheduler(FakeExecutor(), seconds=1000).trial_scheduler
    running_tasks = []
    for _ in range(7):
        running_tasks.append(trial_scheduler.choose_trial(running_tasks, 1000).task)
        trial_scheduler.record_start(running_tasks[-1], is_quick=False)
    assert [task.refines for task in running_tasks] == [False] + [True] * 6
    assert "nsga2" not in [task.recipe["selector"] for task in running_tasks]
    next_task = trial_scheduler.choose_trial([], 1000).task
    trial_scheduler.record_start(next_task, is_quick=False)
    assert trial_scheduler.choose_trial([], 1000).task.recipe["selector"] == "nsga2"
