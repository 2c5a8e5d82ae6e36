"""The output of `autofs evaluate`. The report comes from `workflows.evaluate.evaluate_file`."""

from typing import Any

from rich.table import Table

from autofs.cli.terminal import add_row, build_table, print_line, print_paragraph, print_table
from autofs.cli.views.corpus import format_skipped_rows
from autofs.metrics.significance import SIGNIFICANCE_LEVEL
from autofs.utils.formatting import format_count, format_interval

_MAX_MATRIX_CLASSES = 12
_MAX_MATRIX_HEADER_WIDTH = 60
_MAX_LISTED_CONFUSIONS = 15
_COVERAGE_LEVELS = (1, 0.95, 0.9, 0.8, 0.7, 0.5, 0.25)
_UNDEFINED_INTERVAL = [0, 1]


def print_evaluation(report: dict[str, Any], model_name: str, other_model_name: str) -> None:
    term_count = format_count(report["terms"], "term")
    row_count = format_count(report["rows"], "row")
    print_line(f"{model_name} ({term_count}) on {report['corpus']} ({row_count})", "bold")
    if report["skipped"]:
        print_paragraph(format_skipped_rows(report["skipped"]))
    _print_section(_build_metric_table(report))
    assessment = report["assessment"]
    print_paragraph(assessment["summary"], None if assessment["trustworthy"] else "bold")
    _print_section(_build_class_table(report["per_class"]))
    coverage_title = "Accuracy and coverage by confidence threshold"
    if report["confusion"]:
        _print_confusions(list(report["per_class"]), report["confusion"])
    else:
        coverage_title += " (a row is correct if all its labels are)"
    _print_section(_build_coverage_table(report["coverage"]), coverage_title)
    print_line()
    _print_confidence_summary(report)
    print_line(f"{report['uncovered']:.1%} of the texts contain none of the model's terms.")
    if report["unseen_labels"]:
        labels = ", ".join(f"'{label}' ({count:,})" for label, count in report["unseen_labels"].items())
        print_paragraph(f"Labels unseen in training, which the model cannot predict, with their row counts: {labels}.")
    if report["floor_report"]:
        print_paragraph(report["floor_report"])
    if report["against"]:
        _print_model_comparison(report["against"], [model_name, other_model_name])


def _print_section(table: Table, title: str | None = None) -> None:
    print_line()
    if title:
        print_line(title, "bold")
    print_table(table)


def _build_metric_table(report: dict[str, Any]) -> Table:
    table = build_table("Metric", "Score", "95% interval", left_aligned=("Metric",))
    for name, score in report["metrics"].items():
        style = "bold" if name == report["metric"] else None
        add_row(table, name, f"{score['value']:.3f}", format_interval(score["interval"]), style=style)
    return table


def _build_class_table(per_class: dict[str, Any]) -> Table:
    headers = ["Class", "Rows", "Precision", "95% interval", "Recall", "95% interval", "F1"]
    table = build_table(*headers, left_aligned=("Class",))
    for label, scores in per_class.items():
        cells = []
        for name in ("precision", "recall"):
            interval = scores[f"{name}_interval"]
            if interval == _UNDEFINED_INTERVAL:
                cells += ["", ""]
            else:
                cells += [f"{scores[name]:.3f}", format_interval(interval)]
        f1_cell = f"{scores['f1']:.3f}" if any(cells) else ""
        add_row(table, label, f"{scores['rows']:,}", *cells, f1_cell)
    return table


def _print_confusions(labels: list[str], matrix: list[list[int]]) -> None:
    if len(labels) <= _MAX_MATRIX_CLASSES:
        title = "Confusion matrix: rows are true classes, columns are predicted classes"
        _print_section(_build_confusion_matrix(labels, matrix), title)
    else:
        title = "The most frequent confusions (--json has the whole matrix)"
        _print_section(_build_confusion_list(labels, matrix), title)


def _build_confusion_matrix(labels: list[str], matrix: list[list[int]]) -> Table:
    column_headers = labels
    row_headers = labels
    if sum(len(label) + 1 for label in labels) > _MAX_MATRIX_HEADER_WIDTH:
        column_headers = [str(number) for number in range(1, len(labels) + 1)]
        row_headers = [f"{number:>2} {label}" for number, label in enumerate(labels, 1)]
    table = build_table("", *column_headers, left_aligned=("",))
    for row_header, counts in zip(row_headers, matrix, strict=True):
        add_row(table, row_header, *(f"{count:,}" if count else "." for count in counts))
    return table


def _build_confusion_list(labels: list[str], matrix: list[list[int]]) -> Table:
    error_counts = {
        (true_label, predicted_label): count
        for true_label, counts in zip(labels, matrix, strict=True)
        for predicted_label, count in zip(labels, counts, strict=True)
        if count and true_label != predicted_label
    }
    table = build_table("True class", "Predicted", "Rows", left_aligned=("True class", "Predicted"))
    for label_pair, count in sorted(error_counts.items(), key=lambda item: -item[1])[:_MAX_LISTED_CONFUSIONS]:
        add_row(table, *label_pair, f"{count:,}")
    return table


def _build_coverage_table(curve: list[dict[str, float]]) -> Table:
    def find_nearest_index(coverage: float) -> int:
        return min(range(len(curve)), key=lambda index: abs(curve[index]["answered"] - coverage))

    has_off_topic = "off_topic_rejected" in curve[0]
    headers = ["--min-confidence", "Coverage", "Accuracy"]
    if has_off_topic:
        headers.append("Off-topic rejected")
    table = build_table(*headers)
    for index in sorted(set(map(find_nearest_index, _COVERAGE_LEVELS))):
        row = curve[index]
        cells = [f"{row['min_confidence']:.4f}", f"{row['answered']:.0%}", f"{row['accuracy']:.3f}"]
        if has_off_topic:
            cells.append(f"{row['off_topic_rejected']:.1%}")
        add_row(table, *cells)
    return table


def _print_confidence_summary(report: dict[str, Any]) -> None:
    abstention = report["abstention"]
    if abstention:
        accuracy = "" if abstention["accuracy"] is None else f", with accuracy {abstention['accuracy']:.3f}"
        print_paragraph(
            f"The model abstains below confidence {abstention['min_confidence']:g}: it answers "
            f"{abstention['answered']:.1%} of the rows{accuracy}. The scores above are without abstention."
        )
    off_topic = report["off_topic"]
    if off_topic:
        low, high = off_topic["interval"]
        print_paragraph(
            f"Off-topic rejection rate: {off_topic['rejection_rate']:.1%} of {format_count(off_topic['rows'], 'text')} "
            f"(95% interval {low:.1%} to {high:.1%}) at --min-confidence {off_topic['min_confidence']:g}, "
            f"which admits {off_topic['answered']:.1%} of the labelled rows."
        )
    print_line(f"Expected calibration error: {report['calibration_error']:.3f}.")


def _print_model_comparison(comparison: dict[str, Any], names: list[str]) -> None:
    table = build_table("Model", "Terms", comparison["metric"], "Rows only it gets right", left_aligned=("Model",))
    rows = zip(names, comparison["terms"], comparison["scores"], comparison["only_right"], strict=True)
    for name, term_count, score, row_count in rows:
        add_row(table, name, f"{term_count:,}", f"{score:.3f}", f"{row_count:,}")
    _print_section(table, f"Against {names[1]}")
    low, high = comparison["interval"]
    print_paragraph(
        f"The difference is {comparison['difference']:+.3f} (95% interval {low:+.3f} to {high:+.3f}); "
        f"p = {comparison['p']:.2g} by {comparison['test']}."
    )
    print_paragraph(_describe_conclusion(comparison, names), "bold")


def _describe_conclusion(comparison: dict[str, Any], names: list[str]) -> str:
    below_floor = [name for name, meets_floor in zip(names, comparison["meets_floor"], strict=True) if not meets_floor]
    if below_floor:
        return f"Recall does not rank these models: precision is below the floor for {' and '.join(below_floor)}."
    if comparison["p"] < SIGNIFICANCE_LEVEL:
        better_name = names[1] if comparison["difference"] < 0 else names[0]
        return f"{better_name} is better."
    return "These rows do not show that either is better."
