"""Whole searches in this process, on a fake clock that advances only when progress is reported."""

import errno
import shutil
from concurrent.futures import Future
from dataclasses import replace

import pytest

from autofs.corpus import read_corpus
from autofs.errors import InputError
from autofs.records.trial import BASELINE_NUMBER
from autofs.search.executors import jobs
from autofs.storage.journal import Journal
from autofs.storage.run_directory import RunDirectory
from autofs.tracking import TrackingConfig
from autofs.utils.clock import CompilationTimer
from autofs.workflows.optimize import runner
from autofs.workflows.optimize.config import build_search_config

from ...utils.test_clock import FakeClock

TICK_SECONDS = 0.25


class InlineExecutor:
    """Runs each job when it is submitted. Trials numbered `first_hanging_trial` or higher never finish."""

    size = 2

    def __init__(self, first_hanging_trial=1000):
        self.first_hanging_trial = first_hanging_trial
        self.running = set()

    def broadcast_dataset(self, directory):
        return directory

    def start_remaining_workers(self, warm_up):
        pass

    def submit(self, function, *arguments):
        future = Future()
        if function is jobs.run_trial_job and arguments[1].number >= self.first_hanging_trial:
            self.running.add(future)
        else:
            future.set_result(function(*arguments))
        return future

    def kill(self, future):
        self.running.discard(future)

    def close(self):
        pass


class TickingCallback(runner.Callback):
    def __init__(self, progress_hook=lambda progress: None):
        self.clock = FakeClock()
        self.progress_hook = progress_hook
        self.messages = []

    def on_message(self, text):
        self.messages.append(text)

    def on_progress(self, progress):
        self.clock.now += TICK_SECONDS if progress.trial_count else 0
        self.progress_hook(progress)


@pytest.fixture
def run_search(tickets, tmp_path):
    (tmp_path / "space.toml").write_text(
        'extends = "quick"\nselector = "top-k"\nclassifier = "multinomial-nb"\nterms = "words"\nk = [3, 2]'
    )

    def run_search(callback, executor, timer=None, **options):
        options = {
            "space": tmp_path / "space.toml",
            "folds": 2,
            "out": tmp_path / "run",
            "is_temporary": True,
        } | options
        timer = timer or CompilationTimer(callback.clock)
        arguments = read_corpus(tickets), None, build_search_config(**options), TrackingConfig(log="none"), callback
        return runner.run_search(*arguments, start_time=0, local_executor=executor, timer=timer)

    return run_search


def test_search_and_logging_end_by_the_deadline_when_trials_and_the_server_hang(run_search, monkeypatch):
    callback = TickingCallback()
    executor = InlineExecutor(first_hanging_trial=1)

    def wait_for_timeout(tracker, seconds):
        callback.clock.now += max(seconds, 0)

    monkeypatch.setattr(runner.Tracker, "finish", wait_for_timeout)
    run = run_search(callback, executor, time=10, trials=100)
    assert 9 <= callback.clock.now <= 10
    assert 8.5 <= run.result.seconds <= 9.5
    assert run.result.stop_reason == "time"
    assert run.front[-1].test_score > 0
    assert not executor.running


def test_compilation_is_reported_and_does_not_count_against_the_deadline(run_search):
    callback = TickingCallback()
    timer = CompilationTimer(callback.clock)
    with timer.measure_compilation():
        callback.clock.now = 45
    run = run_search(callback, InlineExecutor(), timer, time=10, trials=2)
    assert (run.result.stop_reason, run.result.compilation_seconds) == ("trials", 45)
    assert run.result.seconds == callback.clock.now - 45
    assert any("One-time compilation took 45 s" in message for message in callback.messages)


def test_deleted_run_directory_raises_with_the_scored_front(run_search, tmp_path):
    def delete_run_directory(progress):
        if progress.state.points and not deleted:
            deleted.append(shutil.rmtree(tmp_path / "run"))

    deleted = []
    with pytest.raises(runner.IncompleteRunError, match="was deleted") as raised:
        run_search(TickingCallback(delete_run_directory), InlineExecutor(), trials=20)
    run = raised.value.run
    assert run.front[-1].test_score > 0
    assert len(run.load_model(run.front[-1]).counter.terms) == run.front[-1].terms
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(("code", "remedy"), [(errno.ENOSPC, "Free some space"), (errno.EROFS, "Make it writable")])
def test_unwritable_disk_raises_with_the_scored_front_and_the_run_resumes(run_search, tmp_path, code, remedy):
    def raise_os_error(*arguments):
        raise OSError(code, "simulated")

    def break_disk(progress):
        if progress.state.points:
            patch.setattr(Journal, "_write_line", raise_os_error)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(runner.IncompleteRunError, match=remedy) as raised:
        run_search(TickingCallback(break_disk), InlineExecutor(), trials=4)
    assert raised.value.run.front[-1].test_score > 0
    assert RunDirectory.open(tmp_path / "run").front
    assert len(run_search(TickingCallback(), InlineExecutor(), resume=True).trials) == 4


def test_failed_trial_keeps_its_traceback_in_the_journal(run_search, tmp_path, monkeypatch):
    validate = jobs.Evaluator.validate

    def divide_by_trial_number(evaluator, task):
        assert 1 / task.number
        return validate(evaluator, task)

    monkeypatch.setattr(jobs.Evaluator, "validate", divide_by_trial_number)
    run_search(TickingCallback(), InlineExecutor(), trials=2)
    trials = RunDirectory.open(tmp_path / "run").trials
    assert trials[0].error == "ZeroDivisionError: division by zero"
    assert "in divide_by_trial_number" in trials[0].traceback
    assert trials[1].traceback is None


def test_deadline_that_leaves_only_a_useless_model_names_the_required_time(run_search, tmp_path, monkeypatch):
    validate = jobs.Evaluator.validate

    def validate_with_zero_scores(evaluator, task):
        trial = validate(evaluator, task)
        return replace(trial, candidates=[replace(item, score=0.0) for item in trial.candidates])

    def submit_with_hanging_baseline(function, *arguments):
        is_baseline = function is jobs.run_trial_job and arguments[1].number == BASELINE_NUMBER
        return Future() if is_baseline else submit(function, *arguments)

    executor = InlineExecutor(first_hanging_trial=1)
    executor.size = 3
    submit = executor.submit
    executor.submit = submit_with_hanging_baseline
    with (tmp_path / "space.toml").open("a") as file:
        file.write("\n[[start]]\nk = 2\n[[start]]\nk = 3")
    monkeypatch.setattr(jobs.Evaluator, "validate", validate_with_zero_scores)
    with pytest.raises(InputError, match=r"before any model beat the majority class.*needs about --time \d+"):
        run_search(TickingCallback(), executor, time=3, trials=10)
    assert RunDirectory.open(tmp_path / "run").result is None
