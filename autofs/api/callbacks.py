"""Progress reporting for a search that was started from Python."""

import sys
import warnings
from contextlib import suppress

from autofs.api.messages import LOGGER, format_message, get_translator, warn_about_skipped_rows
from autofs.storage.run_directory import RunDirectory
from autofs.utils.formatting import format_count
from autofs.workflows.optimize.plan import SearchPlan
from autofs.workflows.optimize.runner import Callback, Progress

_PROGRESS_INTERVAL_SECONDS = 5.0


class LoggingCallback(Callback):
    """Sends messages to the logger "autofs" and, if `verbose`, to stderr. Warnings become Python warnings."""

    def __init__(self, verbose: bool = False) -> None:
        self._verbose = verbose
        self._translator = get_translator()
        self._next_progress_seconds = 0.0

    def on_message(self, text: str) -> None:
        text = format_message(text, self._translator)
        LOGGER.info("%s", text)
        if self._verbose:
            with suppress(OSError):  # A closed stderr must not end the search.
                print(text, file=sys.stderr, flush=True)

    def on_warning(self, text: str) -> None:
        warnings.warn(format_message(text, self._translator), stacklevel=2)

    def on_plan(self, plan: SearchPlan, run: RunDirectory) -> None:
        for note in plan.train.notes:
            self.on_message(note)
        warn_about_skipped_rows(plan.train)
        if plan.test and run.metadata.test_digest:
            warn_about_skipped_rows(plan.test, "test rows")
        self.on_message(f"Searching {format_count(len(plan.train), 'row')} for {plan.metric.name}, in {run.path}.")

    def on_progress(self, progress: Progress) -> None:
        if progress.elapsed_seconds < self._next_progress_seconds:
            return
        self._next_progress_seconds = progress.elapsed_seconds + _PROGRESS_INTERVAL_SECONDS
        line = f"{progress.stage}: {progress.elapsed_seconds:.0f} s, {format_count(progress.trial_count, 'trial')}"
        if progress.embedding:
            line += f", {progress.embedding.embedded_count:,} of {progress.embedding.total_count:,} texts"
        front = progress.state.front
        if front:
            line += f", best {front[-1].score:.3f} with {format_count(front[-1].terms, 'term')}"
        self.on_message(line)
