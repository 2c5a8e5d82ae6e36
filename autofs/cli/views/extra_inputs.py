"""The notes and the progress bar of `--unlabeled` and `--teacher` in commands that retrain a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.progress import BarColumn, MofNCompleteColumn, Progress

from autofs.cli.terminal import print_note, print_warning, stderr_console

if TYPE_CHECKING:
    from autofs.workflows.extra_inputs import EmbeddingProgress, ExtraInputs


@contextmanager
def show_extra_inputs(
    unlabeled: str | None, teacher: str | None, off_topic: str | None, encoding: str | None = None
) -> Iterator["ExtraInputs"]:
    """Yield the options as ExtraInputs that report on stderr."""
    from autofs.workflows.extra_inputs import ExtraInputs

    columns = "Embedding texts", BarColumn(), MofNCompleteColumn()
    bar = Progress(*columns, console=stderr_console, transient=True, redirect_stdout=False)
    task_id = bar.add_task("")

    def update_bar(progress: "EmbeddingProgress") -> None:
        bar.update(task_id, completed=progress.embedded_count, total=progress.total_count)
        if progress.embedded_count == progress.total_count:
            bar.live.stop()
        elif stderr_console.is_interactive:
            bar.start()

    try:
        yield ExtraInputs(
            unlabeled=unlabeled,
            teacher=teacher,
            off_topic=off_topic,
            encoding=encoding,
            on_message=print_note,
            on_warning=print_warning,
            on_progress=update_bar,
        )
    finally:
        bar.live.stop()
