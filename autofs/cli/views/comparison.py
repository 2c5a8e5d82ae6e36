"""The output of `autofs compare`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import ceil, inf, log2
from statistics import fmean

from rich.table import Table
from rich.text import Text

from autofs.cli.terminal import add_row, build_table, print_line, print_note, stderr_console, stdout_console
from autofs.cli.views.corpus import print_reading_notes
from autofs.metrics.significance import SIGNIFICANCE_LEVEL
from autofs.utils.formatting import escape_control_characters
from autofs.workflows.compare.config import BenchmarkDataset
from autofs.workflows.compare.output import FOLDS_FILE, PLOT_FILE, SUMMARY_FILE
from autofs.workflows.compare.results import Comparison, CorpusResults, RankSummary, Result, Significance

_MIN_PRINTED_P_VALUE = 0.001
_UNLIMITED_WIDTH = 10_000


def print_dataset_notes(dataset: BenchmarkDataset) -> None:
    for corpus in filter(None, [dataset.train, dataset.test]):
        # The files of several datasets may all be named train.csv.
        display_name = corpus.name if dataset.name in corpus.name else f"{dataset.name}, {corpus.name}"
        print_reading_notes(corpus, display_name)


@contextmanager
def display_progress() -> Iterator[Callable[[str], None]]:
    """Yield a callback that shows the current step: as a status line on a terminal, or else as a new line."""
    if not stderr_console.is_terminal:
        yield print_note
        return
    with stderr_console.status("Reading") as status:
        yield lambda step: status.update(Text(escape_control_characters(step)))


def print_comparison(comparison: Comparison) -> None:
    for corpus in comparison.corpora:
        results = _rank_results(corpus)
        _print_validation_scores(corpus, results, comparison.sizes)
        if corpus.test_rows:
            _print_test_scores(corpus, results, comparison.sizes)
    if comparison.standings:
        _print_rank_summary(comparison.standings, comparison.corpora)
    if comparison.interrupted:
        print_line("Interrupted: these are the results so far.")
    print_line(f"{PLOT_FILE}, {FOLDS_FILE} and {SUMMARY_FILE} are in {comparison.folder}")


def _rank_results(corpus: CorpusResults) -> dict[str, Result]:
    """Order the results by decreasing mean score, with the incomplete ones last."""
    return dict(sorted(corpus.results.items(), key=lambda item: inf if item[1].mean is None else -item[1].mean))


def _print_validation_scores(corpus: CorpusResults, results: dict[str, Result], sizes: list[int]) -> None:
    validation = f"{corpus.folds}-fold cross-validation" if corpus.folds > 1 else "hold-out validation"
    scale = "times 100" if corpus.metric.startswith("neg") else "in %"  # A negated loss is not a fraction.
    print_line(f"{corpus.name}: {corpus.metric} {scale} by k, {validation} on {corpus.rows:,} rows", "bold")
    size_headers = [f"{k:,}" for k in sizes]
    table = build_table("Method", *size_headers, "Mean", "Gain", "p", "Terms", "Cut", "Secs", left_aligned=("Method",))
    for name, result in results.items():
        if not result.cells:
            continue
        scores = [result.cells[k].score if k in result.cells else None for k in sizes]
        largest_cell = result.cells[max(result.cells)]
        add_row(
            table,
            name,
            *map(_format_percent, [*scores, result.mean]),
            *_format_contrast(corpus.significance, name),
            f"{largest_cell.terms:,}",
            f"{corpus.compute_reduction(largest_cell):.1%}",
            f"{result.seconds:.2f}",
        )
    _print_unwrapped(table)
    if corpus.baseline:
        print_line(f"The baseline, on all {corpus.words:,} words or columns: {_format_percent(corpus.baseline.score)}.")
    print_line("Terms and Cut (the reduction of the vocabulary) are those at the largest k.")
    if corpus.significance:
        test_note = (
            "p is the corrected t-test's, Holm-adjusted" if corpus.folds > 1 else "A test needs --folds 2 or more"
        )
        print_line(f"Gain is in the mean, over {corpus.significance.reference}. {test_note}.")
    for name, result in results.items():
        if result.problem:
            extent = " at every k" if result.cells else ""
            print_line(f"{name} did not run{extent}: {result.problem.rstrip('.')}.", "yellow")
    print_line()


def _print_test_scores(corpus: CorpusResults, results: dict[str, Result], sizes: list[int]) -> None:
    print_line(f"{corpus.name}: on the test set ({corpus.test_rows:,} rows), after refitting", "bold")
    table = build_table("Method", *(f"{k:,}" for k in sizes), "Mean", left_aligned=("Method",))
    for name, result in results.items():
        if not result.cells:
            continue
        scores = [result.cells[k].test_score if k in result.cells else None for k in sizes]
        available_scores = [score for score in scores if score is not None]
        mean_score = fmean(available_scores) if available_scores == scores else None
        add_row(table, name, *map(_format_percent, [*scores, mean_score]))
    _print_unwrapped(table)
    if corpus.baseline:
        print_line(f"The baseline: {_format_percent(corpus.baseline.test_score)}.")
    print_line()


def _print_rank_summary(summary: RankSummary, corpora: list[CorpusResults]) -> None:
    print_line(f"Across {len(corpora)} corpora: the cross-validated score in %, averaged over k", "bold")
    _print_unwrapped(_build_rank_table(summary, corpora))
    print_line(f"Gain is over {summary.significance.reference}. p is the Wilcoxon test's, Holm-adjusted.")
    # The smallest possible p-value is 2 / 2**corpora, which Holm's method multiplies by the number of tests.
    min_corpus_count = ceil(log2(2 * len(summary.significance.contrasts) / SIGNIFICANCE_LEVEL))
    if len(corpora) < min_corpus_count:
        print_line(
            f"For {len(summary.mean_ranks)} methods, it takes {min_corpus_count} corpora "
            f"for p to fall below {SIGNIFICANCE_LEVEL}."
        )
    if summary.friedman_p is not None:
        conclusion = "The ranks show no significant difference."
        if summary.friedman_p < SIGNIFICANCE_LEVEL:
            conclusion = (
                f"Mean ranks more than {summary.critical_difference:.2f} apart differ "
                f"(Nemenyi, at {SIGNIFICANCE_LEVEL})."
            )
        print_line(f"Friedman test: p = {summary.friedman_p:.2g}. {conclusion}")
    excluded_names = [name for name in corpora[0].results if name not in summary.mean_ranks]
    if excluded_names:
        print_line(f"Excluded, as their results are incomplete: {', '.join(excluded_names)}.")
    print_line()


def _build_rank_table(summary: RankSummary, corpora: list[CorpusResults]) -> Table:
    corpus_names = [corpus.name for corpus in corpora]
    table = build_table("Method", *corpus_names, "Mean", "Rank", "Gain", "p", "Secs", left_aligned=("Method",))
    ranks = summary.mean_ranks
    for name in sorted(ranks, key=lambda name: (ranks[name], -summary.means[name])):
        results = [corpus.results[name] for corpus in corpora]
        add_row(
            table,
            name,
            *(_format_percent(result.mean) for result in results),
            _format_percent(summary.means[name]),
            f"{ranks[name]:.1f}",
            *_format_contrast(summary.significance, name),
            f"{sum(result.seconds for result in results):.1f}",
        )
    return table


def _print_unwrapped(table: Table) -> None:
    """Print `table` at its full width, however narrow the terminal, so that no number is split."""
    unlimited_options = stdout_console.options.update_width(_UNLIMITED_WIDTH)
    table.width = stdout_console.measure(table, options=unlimited_options).maximum
    stdout_console.print(table, crop=False)


def _format_contrast(significance: Significance | None, name: str) -> list[str]:
    """Return the Gain and p cells of the contender `name`."""
    if not significance or name not in significance.contrasts:
        return ["", ""]
    contrast = significance.contrasts[name]
    return [f"{100 * contrast.difference:+.1f}", _format_p_value(contrast.p_holm)]


def _format_p_value(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return f"<{_MIN_PRINTED_P_VALUE}" if p_value < _MIN_PRINTED_P_VALUE else f"{p_value:.3f}"


def _format_percent(score: float | None) -> str:
    return "-" if score is None else f"{100 * score:.1f}"
