"""The progress bar and the current Pareto front of a search, on stderr."""

from typing import Self

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from autofs.cli.terminal import print_note, print_warning, stderr_console, suppress_stderr_errors
from autofs.cli.views.corpus import format_corpus_summary
from autofs.records.front import get_size, select_representative_points
from autofs.storage.run_directory import RunDirectory
from autofs.utils.formatting import format_count
from autofs.workflows.optimize.plan import SearchPlan
from autofs.workflows.optimize.runner import MIN_REPORTED_COMPILATION_SECONDS, Callback, Progress

_REDRAW_INTERVAL_SECONDS = 0.25
_LOG_INTERVAL_SECONDS = 10.0
_MAX_LISTED_POINTS = 8
_BAR_WIDTH = 24


class ProgressView(Callback):
    """A live display on an interactive terminal; otherwise, a periodic log line."""

    def __init__(self) -> None:
        self._live = Live(console=stderr_console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._last_update_seconds = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._live.stop()

    def on_message(self, text: str) -> None:
        print_note(text)

    def on_warning(self, text: str) -> None:
        print_warning(text)

    def on_plan(self, plan: SearchPlan, run: RunDirectory) -> None:
        if stderr_console.is_interactive:  # Not earlier, since a model's download draws its own bar.
            self._live.start()
        for line in format_corpus_summary(run.metadata.corpus.to_dict()):
            print_note(line)
        fold_count = len(plan.folds)
        validation = "hold-out validation" if fold_count == 1 else f"{fold_count}-fold cross-validation"
        test_set = f"the test set has {format_count(len(plan.test), 'row')}" if plan.test else "there is no test set"
        print_note(
            f"Searching {format_count(len(plan.train), 'row')} for {plan.metric.name} with {validation}; {test_set}."
        )
        banned_patterns = run.metadata.settings.ban
        if banned_patterns:
            print_note(f"Removing {format_count(len(banned_patterns), 'banned pattern')} from every text.")
        if run.trials:
            print_note(f"Resuming {run.path} after {format_count(len(run.trials), 'trial')}.")

    @suppress_stderr_errors()
    def on_progress(self, progress: Progress) -> None:
        wall_seconds = progress.elapsed_seconds + progress.compilation_seconds
        interval_seconds = _REDRAW_INTERVAL_SECONDS if self._live.is_started else _LOG_INTERVAL_SECONDS
        if wall_seconds - self._last_update_seconds < interval_seconds:
            return
        self._last_update_seconds = wall_seconds
        state = progress.state
        points = select_representative_points(state.front, state.count, _MAX_LISTED_POINTS)
        score_by_size = {get_size(point, state.count): point.score for point in points}
        if self._live.is_started:
            self._live.update(_build_display(progress, score_by_size), refresh=True)
        else:
            front = " ".join(f"{size:,}:{score:.3f}" for size, score in score_by_size.items())
            status = f"{_format_status(progress)} {_format_compilation(progress)}".rstrip()
            print_note(f"{status}  {front}")


def _format_status(progress: Progress) -> str:
    trials = format_count(progress.max_trials or progress.trial_count, "trial")
    if progress.max_trials:
        trials = f"{progress.trial_count:,} of {trials}"
    embedding = progress.embedding
    amount = f"{embedding.embedded_count:,} of {embedding.total_count:,} texts" if embedding else trials
    seconds = f"{progress.elapsed_seconds:.0f}"
    if progress.budget_seconds:
        seconds += f" of {progress.budget_seconds:g}"
    return f"{progress.stage}: {amount}, {seconds} s"


def _format_compilation(progress: Progress) -> str:
    if progress.compilation_seconds < MIN_REPORTED_COMPILATION_SECONDS:
        return ""
    return f"(plus {progress.compilation_seconds:.0f} s of one-time compilation)"


def _build_display(progress: Progress, score_by_size: dict[int, float]) -> RenderableType:
    time_fraction = progress.elapsed_seconds / progress.budget_seconds if progress.budget_seconds else 0.0
    trial_fraction = progress.trial_count / progress.max_trials if progress.max_trials else 0.0
    fraction = max(time_fraction, trial_fraction)
    if progress.embedding:
        fraction = progress.embedding.embedded_count / progress.embedding.total_count
    bar = ProgressBar(total=1, completed=fraction, width=_BAR_WIDTH)
    status_table = Table.grid(padding=(0, 2))
    status_table.add_row(bar, f"{_format_status(progress)}\n{_format_compilation(progress)}".rstrip())

    front_table = Table.grid(padding=(0, 2))
    front_table.add_column()
    for _ in score_by_size:
        front_table.add_column(justify="right")
    if score_by_size:
        front_table.add_row(progress.state.count.capitalize(), *(f"{size:,}" for size in score_by_size), style="dim")
        front_table.add_row("Score", *(f"{score:.3f}" for score in score_by_size.values()))
    return Group(status_table, front_table)
