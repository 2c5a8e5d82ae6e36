"""Log a journal as it grows, until the parent requests the finish, and recover from store failures."""

from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from autofs.errors import InputError
from autofs.storage.mlflow_state import MLFLOW_LOCK_FILE
from autofs.storage.run_directory import JOURNAL_FILE, RunDirectory
from autofs.tracking.connection import Connection
from autofs.tracking.parent_process import ParentProcess
from autofs.tracking.result_logger import REPORT_STEP, ResultLogger
from autofs.tracking.retries import INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS, retry_until_timeout
from autofs.tracking.run_logger import RunLogger

_POLL_SECONDS = 0.05
# Longer than the logging process of a killed search survives.
_LOCK_TIMEOUT_SECONDS = 3


def follow_journal(run_directory: Path, parent: ParentProcess) -> None:
    run = RunDirectory.open(run_directory)
    try:
        lock = FileLock(run_directory / MLFLOW_LOCK_FILE).acquire(timeout=_LOCK_TIMEOUT_SECONDS)
    except Timeout:
        raise InputError("another process is logging this run") from None
    with lock:
        delay = INITIAL_BACKOFF_SECONDS
        # Any error is retried during the search, and only a transient one after it.
        while not parent.finish_requested.is_set():
            try:
                return _log_run(run, parent)
            except Exception as error:
                parent.report_error(error)
            parent.finish_requested.wait(delay)
            delay = min(2 * delay, MAX_BACKOFF_SECONDS)
        return retry_until_timeout(partial(_log_run, run, parent), parent.report_error)


def _log_run(run: RunDirectory, parent: ParentProcess) -> None:
    """Log what the store lacks. A failed request may have been executed, so each attempt reads the store again."""
    if not (run.path / JOURNAL_FILE).is_file():
        raise InputError("the run directory was deleted")
    run_logger = RunLogger(run, Connection(parent.config, parent.report_error))
    result_logger = ResultLogger(run, run_logger)
    while True:
        is_finishing = parent.finish_requested.is_set()
        run.refresh()
        if parent.has_exited and not run.result:
            return run_logger.mark_killed()
        steps = result_logger.get_pending_steps(is_finishing)
        unsent_trials = run_logger.get_unsent_trials()
        missing = [*steps, *result_logger.failed_steps]
        if unsent_trials:
            missing.insert(len(steps), f"{len(unsent_trials):,} of the trials")
        if not is_finishing:
            missing.append(REPORT_STEP if result_logger.has_new_result else "the result")
        if run_logger.is_started:
            parent.report_status(missing, result_logger.error)
        # The parent run has priority over the trials, and they over the model and the report.
        if steps and (result_logger.has_priority(steps[0]) or not unsent_trials):
            result_logger.run_step(steps[0])
        elif unsent_trials:
            run_logger.send_trials(unsent_trials[: run_logger.batch_size])
        elif is_finishing:
            if result_logger.transient_error:
                raise result_logger.transient_error
            run_logger.start()
            if not run.result:
                run_logger.mark_killed()
            return parent.report_status(missing, result_logger.error)
        elif not result_logger.preload():
            parent.finish_requested.wait(_POLL_SECONDS)
