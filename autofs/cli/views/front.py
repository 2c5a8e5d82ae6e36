"""A run's Pareto front, as `autofs optimize` and `autofs front` print it."""

from collections import Counter
from collections.abc import Iterator

from rich.cells import cell_len
from rich.table import Table

from autofs.cli.terminal import (
    build_table,
    get_summary_width,
    measure_width,
    print_json,
    print_line,
    print_paragraph,
    print_warning,
    print_wrapped,
)
from autofs.inspection.top_terms import get_column_names, list_top_terms
from autofs.records.front import select_compact_point, select_representative_points
from autofs.records.run import StopReason
from autofs.records.trial import Point
from autofs.reporting.html import REPORT_FILE
from autofs.reporting.leaks import find_leak
from autofs.reporting.summary import (
    STOP_REASON_PHRASES,
    clip_point,
    describe_baseline,
    describe_recipe,
    describe_term_notation,
    format_size,
    format_teacher,
    get_byte_count,
    get_feature_noun,
    get_floor_scores,
    get_score_advice,
    get_size_noun,
    get_teacher_advice,
    is_unreliable,
    list_assessments,
    misses_precision_floor,
    recommend_point,
    run_to_json,
    uses_length,
)
from autofs.reporting.whole_words import describe_whole_word_cost
from autofs.storage.run_directory import JOURNAL_FILE, RunDirectory
from autofs.utils.formatting import escape_control_characters, format_command, format_count, format_interval

_MAX_LISTED_POINTS = 12
_MAX_LISTED_CLASSES = 12
_MAX_TERMS_PER_CLASS = 10
_MAX_RANKED_TERMS = 2000
_MAX_LABEL_WIDTH = 24
_TERM_SEPARATOR = " | "
_WORST_RECALL_HEADER = "Worst\nrecall"


def print_front(run: RunDirectory, as_json: bool, show_all: bool = False) -> None:
    for warning in _generate_warnings(run):
        print_warning(warning)
    if as_json:
        print_json(run_to_json(run))
        return
    print_line()
    recommendation = recommend_point(run)
    if recommendation:
        print_paragraph(recommendation, "bold")
        print_line()
    print_paragraph(_format_title(run))
    teacher = format_teacher(run)
    if teacher:
        print_paragraph(teacher)
    if not run.front:
        return
    _print_points(run, show_all)
    for note in _generate_score_notes(run):
        print_paragraph(note)
    print_line()
    _print_compact_terms(run)
    result = run.result
    if not result or result.stop_reason != StopReason.WRITE_FAILED:
        print_line()
        _print_next_steps(run)


def _format_title(run: RunDirectory) -> str:
    metadata = run.metadata
    result = run.result
    status = f"in {result.seconds:.0f} s{STOP_REASON_PHRASES.get(result.stop_reason, '')}" if result else "so far"
    return (
        f"{metadata.corpus.name}: Pareto front of {metadata.metric_name} by number of {get_size_noun(run)}. "
        f"{format_count(len(run.trials), 'trial')} {status}."
    )


def _print_points(run: RunDirectory, show_all: bool) -> None:
    points = run.front if show_all else select_representative_points(run.front, run.size_unit, _MAX_LISTED_POINTS)
    if run.baseline:
        points = [*points, run.baseline]
    rows = [_format_point_cells(run, point) for point in points]
    width = get_summary_width()
    headers = _choose_headers(run, points, rows, width)
    print_wrapped(_build_point_table(run, points, rows, headers), width)
    print_line()
    if "Bytes" in headers:
        print_paragraph(
            f"Bytes: the packed {get_feature_noun(run)} and weights. An export adds code and metadata.", "dim"
        )
    if any(uses_length(point.recipe) for point in points):
        print_paragraph("+len: the model also reads document length, which is not counted as a term.", "dim")
    if any(is_unreliable(run, point) for point in points):
        print_paragraph("?: the test score is not reliable; --json gives the reason for each point.", "dim")
    report = select_compact_point(run.front).test_report
    if report and _WORST_RECALL_HEADER in rows[0] and _WORST_RECALL_HEADER not in headers:
        print_paragraph(
            f"The compact point's worst test recall is {report.worst_recall:.3f}, on '{report.worst_class}'."
        )


def _choose_headers(run: RunDirectory, points: list[Point], rows: list[dict[str, str]], width: int) -> list[str]:
    """Return the table's columns. Those of least importance are omitted if a row would exceed `width`."""
    headers = list(rows[0])
    if all(point.dimensions == point.terms for point in points):
        headers.remove("Dims")
    optional_headers = [_WORST_RECALL_HEADER, "Dims" if run.size_unit == "bytes" else "Bytes"]
    for header in optional_headers:
        if header in headers and measure_width(_build_point_table(run, points, rows, headers)) > width:
            headers.remove(header)
    return headers


def _build_point_table(run: RunDirectory, points: list[Point], rows: list[dict[str, str]], headers: list[str]) -> Table:
    table = build_table(*headers, left_aligned=("Point", "Recipe"))
    table.padding = 0  # One space between columns leaves the recipe room within 80 columns.
    for column, header in zip(table.columns, headers, strict=True):
        column.header = header  # Restores the line break, which `build_table` escapes.
    table.columns[0].no_wrap = True
    for point, row in zip(points, rows, strict=True):
        style = "dim" if point is run.baseline else "bold" if _get_tag(run.front, point) else None
        table.add_row(*(row.get(header, "") for header in headers), style=style)
    return table


def _format_point_cells(run: RunDirectory, point: Point) -> dict[str, str]:
    """Return the cells of `point`, keyed by column header."""
    if point is run.baseline:
        name = "baseline"
        description = describe_baseline(run)
    else:
        name = f"{run.front.index(point)} {_get_tag(run.front, point)}".strip()
        description = describe_recipe(point.recipe)
    return {
        "Point": name,
        get_feature_noun(run).capitalize(): f"{point.terms:,}{'+len' if uses_length(point.recipe) else ''}",
        "Dims": f"{point.dimensions:,}",
        "Bytes": _format_byte_count(get_byte_count(run, point)),
        "Validated": f"{clip_point(run, point).score:.3f}",
        **_format_test_cells(run, point),
        "Recipe": escape_control_characters(description),
    }


def _format_byte_count(byte_count: int | None) -> str:
    """Return at most five characters, as in "9,999", "12.3k", "123k" and "1.2M"."""
    if byte_count is None:
        return ""
    if byte_count < 10_000:
        return f"{byte_count:,}"
    value, prefix = (byte_count / 1e3, "k") if byte_count < 999_500 else (byte_count / 1e6, "M")
    return f"{value:.1f}{prefix}" if round(value, 1) < 100 else f"{value:.0f}{prefix}"


def _get_tag(front: list[Point], point: Point) -> str:
    if point == front[-1]:
        return "best"
    return "compact" if point == select_compact_point(front) else ""


def _format_test_cells(run: RunDirectory, point: Point) -> dict[str, str]:
    """Return the test-score cells of `point`, keyed by column header."""
    if not (point.test_report and point.test_interval):
        return {}
    marker = "?" if is_unreliable(run, point) else ""
    floor = get_floor_scores(run, point)
    if floor:
        return {"Test\nrecall": f"{marker}{floor['recall']:.3f}", "Test\nprecision": f"{floor['precision']:.3f}"}
    return {
        "Test": f"{marker}{point.test_score:.3f}",
        "95%\ninterval": format_interval(point.test_interval),
        _WORST_RECALL_HEADER: f"{point.test_report.worst_recall:.3f}",
    }


def _print_compact_terms(run: RunDirectory) -> None:
    point = select_compact_point(run.front)
    model = run.load_model(point)
    top_terms = list_top_terms(model, _MAX_RANKED_TERMS)
    row_counts = run.metadata.corpus.class_counts
    labels = sorted(filter(top_terms.get, top_terms), key=lambda label: -row_counts.get(label, 0))
    noun = get_feature_noun(run)
    size = format_size(point.terms, noun, point.recipe)
    print_paragraph(f"The compact point, {run.front.index(point)}, reads {size}. The strongest:", "bold")
    terms_by_label = {label: top_terms[label] for label in sorted(labels[:_MAX_LISTED_CLASSES])}
    listed_terms = _print_terms_by_class(terms_by_label, model.metadata.example_words or {})
    if len(labels) > _MAX_LISTED_CLASSES:
        print_line(f"  and {len(labels) - _MAX_LISTED_CLASSES:,} more, in the report", "dim")
    legend = describe_term_notation(set(listed_terms) - get_column_names(model))
    if legend:
        print_paragraph(legend, "dim")
    whole_word_cost = describe_whole_word_cost(run, point)
    if whole_word_cost:
        print_paragraph(whole_word_cost)


def _print_terms_by_class(terms_by_label: dict[str, list[str]], example_words: dict[str, list[str]]) -> list[str]:
    """Print one line per class, with as many of its terms as fit. Return the printed terms."""
    labels = list(map(escape_control_characters, terms_by_label))
    label_width = min(max(map(cell_len, labels), default=0), _MAX_LABEL_WIDTH)
    printed_terms = []
    for label, class_terms in zip(labels, terms_by_label.values(), strict=True):
        prefix = f"  {label}{' ' * (label_width - cell_len(label))}  "
        terms = [_format_term(term, example_words.get(term)) for term in class_terms[:_MAX_TERMS_PER_CLASS]]
        while len(terms) > 1 and cell_len(prefix + _TERM_SEPARATOR.join(terms)) > get_summary_width():
            terms.pop()
        print_line(prefix + _TERM_SEPARATOR.join(terms))
        printed_terms += terms
    return printed_terms


def _format_term(term: str, example_words: list[str] | None) -> str:
    """A fragment that does not start a word is followed by its most frequent match, as in "*sword (password)"."""
    text = f"{term} ({example_words[0]})" if example_words and term.startswith("*") else term
    return escape_control_characters(text)


def _print_next_steps(run: RunDirectory) -> None:
    # The purpose comes first, because zsh and cmd would parse a trailing comment as arguments.
    def print_step(purpose: str, command: object) -> None:
        print_line(f"  {purpose:<19}{command}")

    print_line("Next:", "bold")
    if (run.path / REPORT_FILE).is_file():
        print_step("Open the report", run.path / REPORT_FILE)
    print_step("Export a model", format_command("export", run.path, "--compact", "-o", "model.pkl"))
    print_step("", "(or --max-features K, --max-bytes N or --point N)")
    print_step("", "(model.py and model.js are single, self-contained files)")
    print_step("List every point", format_command("front", run.path, "--all"))
    print_step("Rank the methods", format_command("front", run.path, "--choices"))
    print_step("Browse in MLflow", format_command("ui"))


def _generate_score_notes(run: RunDirectory) -> Iterator[str]:
    has_floor = run.metadata.has_precision_floor
    if run.result and not has_floor:
        yield f"Always predicting the majority class scores {run.result.majority_score:.3f}."
    yield from list_assessments(run)
    best_point = run.front[-1]
    report = best_point.test_report
    if report and report.novel_score is not None and not has_floor:
        novel_row_count = report.novel_row_count or 0
        if novel_row_count < run.metadata.test_row_count:
            yield (
                f"On the {format_count(novel_row_count, 'test row')} with no near-duplicate in training, "
                f"the best point scores {report.novel_score:.3f} (on all, {best_point.test_score:.3f})."
            )
    yield from filter(None, [get_score_advice(run), get_teacher_advice(run)])


def _generate_warnings(run: RunDirectory) -> Iterator[str]:
    if not run.result:
        yield "This run has not finished, so it has no test scores. If it was stopped, add --resume to its command."
    trials = run.trials.values()
    error_counts = Counter(trial.error for trial in trials if trial.error)
    if error_counts:
        [(most_common_error, _)] = error_counts.most_common(1)
        trial_count = format_count(len(trials), "trial")
        yield f"{error_counts.total()} of {trial_count} failed, most often with: {most_common_error}"
    if any(trial.traceback for trial in trials):
        yield f"The tracebacks are in {run.path / JOURNAL_FILE} and in autofs.load(RUN).trials."
    leak = find_leak(run)
    if leak:
        yield leak.summary
    if not run.front:
        return
    best_point = run.front[-1]
    if best_point.test_report and best_point.test_report.floor_report:
        yield f"On the test set, for the best point: {best_point.test_report.floor_report}"
    elif misses_precision_floor(run, best_point):
        yield "No point meets the precision floor."
