"""The output of `autofs export` and `autofs retrain`. Each `summary` is that command's JSON output."""

from typing import Any

from autofs.cli.terminal import print_line, print_note, print_warning
from autofs.cli.views.corpus import format_skipped_rows
from autofs.corpus import Corpus
from autofs.metrics.precision_floor import MAX_MISSED_FLOOR_SCORE
from autofs.records.recipe import Recipe
from autofs.records.test_report import TestReport
from autofs.records.trial import Point
from autofs.reporting.leaks import find_leak
from autofs.reporting.summary import MISSED_FLOOR_NOTE, format_size
from autofs.runtime.model import Model
from autofs.storage.run_directory import RunDirectory
from autofs.utils.formatting import format_count, format_interval
from autofs.workflows.export import get_contents_warning

_MAX_LISTED_NAMES = 40


def print_contents_warning(model: Model) -> None:
    warning = get_contents_warning(model)
    if warning:
        print_warning(warning)


def print_export_warnings(run: RunDirectory, model: Model, is_refit_requested: bool) -> None:
    if is_refit_requested and not model.metadata.is_refitted:
        print_note("This run has no test set, so the point is already fitted on all rows.")
    print_contents_warning(model)
    leak = find_leak(run)
    if leak:
        print_warning(leak.summary)


def print_exported_point(point: Point, model: Model, summary: dict[str, Any]) -> None:
    _print_written_model(model, summary)
    if summary["rarest_class"] and point.test_report:
        _print_class_recalls(summary["rarest_class"], point.test_report)
    if summary["assessment"]:
        print_line(summary["assessment"]["summary"])


def _print_written_model(model: Model, summary: dict[str, Any]) -> None:
    size = format_size(summary["terms"], "terms", Recipe(summary["recipe"]))
    if summary["dimensions"] != summary["terms"]:
        size += f" in {format_count(summary['dimensions'], 'dimension')}"
    kilobytes = summary["bytes"] / 1000
    print_line(
        f"Wrote {summary['path']} ({summary['format']}, {kilobytes:,.1f} kB): {size}, trained on {summary['corpus']}."
    )
    scores = f"Cross-validated {summary['metric']}: {summary['score']:.3f}"
    floor = summary.get("floor")
    if floor:
        scores += f"; test recall {floor['recall']:.3f} at precision {floor['precision']:.3f}"
    elif summary["test_score"] is not None:
        scores += f"; test {summary['test_score']:.3f} (95% interval {format_interval(summary['test_interval'])})"
    print_line(f"{scores}.")
    if summary["min_confidence"]:
        print_line(f"It abstains below a confidence of {summary['min_confidence']:g}; these scores count every text.")
    metadata = model.metadata
    if metadata.settings and metadata.settings.min_precision and summary["score"] <= MAX_MISSED_FLOOR_SCORE:
        print_line(MISSED_FLOOR_NOTE)
    if metadata.is_refitted:
        print_line(
            f"It was refitted on all {metadata.row_count:,} rows, including the test set, and its terms were "
            "selected again. The test score describes the model before the refit."
        )


def _print_class_recalls(rarest_class: dict[str, Any], report: TestReport) -> None:
    """Print the test recall of the rarest class and of the worst class."""
    name = rarest_class["class"]
    if rarest_class["test_rows"]:
        row_count = format_count(rarest_class["test_rows"], "row")
        print_line(f"Test recall of '{name}', the rarest class: {rarest_class['test_recall']:.3f} on {row_count}.")
    else:
        print_line(f"The rarest class, '{name}', has no test row.")
    if report.worst_class not in (None, name):
        print_line(f"Lowest test recall: {report.worst_recall:.3f}, for '{report.worst_class}'.")


def print_retraining_notes(corpus: Corpus) -> None:
    for note in corpus.notes:
        print_note(note)
    if corpus.skipped:
        print_note(format_skipped_rows(corpus.skipped))
    print_note(f"Retraining on {len(corpus):,} rows of {corpus.name}.")


def print_retraining_summary(new_model: Model, summary: dict[str, Any]) -> None:
    _print_written_model(new_model, summary)
    print_line(
        f"The old model scores {summary['old_score']:.3f} on these rows (too high, if it was trained on some of them)."
    )
    if not summary["old_meets_floor"]:
        print_line("Its precision on them is below the floor.")
    for noun in ("classes", "terms"):
        added_names = summary[f"{noun}_added"]
        dropped_names = summary[f"{noun}_dropped"]
        if not added_names and not dropped_names:
            print_line(f"The {noun} are the same.")
        _print_names(f"{noun.title()} added", added_names)
        _print_names(f"{noun.title()} dropped", dropped_names)
    _print_names("Terms kept, though no text contains them", summary["terms_absent"])


def _print_names(title: str, names: list[str]) -> None:
    if not names:
        return
    listed_names = names[:_MAX_LISTED_NAMES]
    if len(names) > _MAX_LISTED_NAMES:
        listed_names.append("... (--json lists all)")
    print_line(f"{title} ({len(names):,}): {' | '.join(listed_names)}")
