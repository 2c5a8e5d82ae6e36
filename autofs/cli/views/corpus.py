"""Print the summary of a corpus, as returned by `corpus.describe_corpus`."""

from collections.abc import Iterator, Mapping
from typing import Any

from rich.table import Table

from autofs.cli.terminal import add_row, build_table, print_line, print_note, print_table
from autofs.corpus import Corpus, describe_corpus

_MAX_LISTED_NAMES = 10


def print_inspection(summary: dict[str, Any]) -> None:
    """Print the result of `workflows.inspect.inspect_corpus`."""
    for line in format_corpus_summary(summary):
        print_line(line)
    if "no label" in summary["skipped"] and "features" not in summary:
        print_line("`autofs optimize` learns from the rows with no label as unlabeled texts.")
    lengths = summary["lengths"]
    if summary["text"]:
        print_line(
            f"Texts have {lengths['min']:,} to {lengths['max']:,} characters; the median is {lengths['median']:,}."
        )
    print_line()
    print_table(_build_class_table(summary))
    if summary["usable_columns"]:
        print_line()
        print_line("Columns that --feature COL would add:")
        print_table(_build_column_table(summary["usable_columns"]))
    for file_summary in filter(None, (summary, summary["test"])):
        print_line()
        print_line(f"Sample rows of {file_summary['name']}, as read:")
        print_table(_build_sample_table(file_summary["sample_rows"]))


def print_reading_notes(corpus: Corpus, display_name: str | None = None) -> None:
    """Print which columns were read and which rows were skipped, without the duplicate counts."""
    summary = describe_corpus(corpus, None, near=False) | {"name": display_name or corpus.name}
    for line in _describe_file(summary):
        print_note(line)


def format_corpus_summary(summary: dict[str, Any]) -> Iterator[str]:
    """Yield lines that describe the corpus, its duplicates and its test set."""
    yield from _describe_file(summary)
    duplicates = ", ".join(_describe_duplicates(summary))
    if duplicates:
        yield f"Of these rows, {duplicates}. All are kept, and duplicates stay on one side of every split."
    if summary["test"]:
        yield from _describe_test_set(summary["test"])


def format_skipped_rows(row_count_by_reason: Mapping[str, int]) -> str:
    reasons = ", ".join(f"{row_count:,} ({reason})" for reason, row_count in row_count_by_reason.items())
    return f"Skipped rows: {reasons}."


def _build_class_table(summary: dict[str, Any]) -> Table:
    table = build_table("Class", "Rows", "Fraction", left_aligned=("Class",))
    for name, row_count in sorted(summary["classes"].items(), key=lambda item: -item[1]):
        add_row(table, name, f"{row_count:,}", f"{row_count / summary['rows']:.1%}")
    return table


def _build_column_table(columns: list[dict[str, Any]]) -> Table:
    table = build_table("Column", "Type", "Values", "", left_aligned=("Column", "Type", ""))
    for column in columns:
        remark = "possible leak" if column["possible_leak"] else ""
        add_row(table, column["name"], column["type"], f"{column['distinct']:,}", remark)
    return table


def _build_sample_table(sample_rows: list[dict[str, Any]]) -> Table:
    has_features = "features" in sample_rows[0]
    has_text = not has_features or any(row["text"] for row in sample_rows)
    input_headers = ["Text"] * has_text + ["Features"] * has_features
    table = build_table("Row", "Label", *input_headers, left_aligned=("Label", *input_headers))
    for row in sample_rows:
        cells = {"Text": row["text"], "Features": _format_values(row.get("features", {}))}
        add_row(table, f"{row['row']:,}", row["label"], *(cells[header] for header in input_headers))
    return table


def _format_values(value_by_name: Mapping[str, Any]) -> str:
    def format_value(value: Any) -> str:
        return f"{value:g}" if isinstance(value, float) else value or "(missing)"

    return ", ".join(f"{name}={format_value(value)}" for name, value in value_by_name.items())


def _describe_file(summary: dict[str, Any]) -> Iterator[str]:
    task = ", multi-label" if summary.get("multilabel") else ""
    yield (
        f"{summary['name']}: {summary['rows']:,} rows, {len(summary['classes']):,} classes{task}. "
        f"{' '.join(_describe_columns(summary))}"
    )
    yield from summary["notes"]
    if summary["skipped"]:
        yield format_skipped_rows(summary["skipped"])


def _describe_columns(summary: dict[str, Any]) -> Iterator[str]:
    if summary["text"]:
        yield f"Text column: {_quote_names(summary['text'])}."
    features = summary.get("features")
    if features:
        type_counts = {"numeric": features["count"] - features["categorical"], "categorical": features["categorical"]}
        types = ", ".join(f"{count:,} {name}" for name, count in type_counts.items() if count)
        yield f"Feature columns ({types}): {_quote_names(features['names'], features['count'])}."
    yield f"Label column: {_quote_names([summary['label']])}."
    if summary.get("weight"):
        yield f"Weight column: {_quote_names([summary['weight']])}."


def _describe_duplicates(summary: dict[str, Any]) -> Iterator[str]:
    exact_count = summary["duplicates"]
    near_count = summary["near_duplicates"]
    conflict_count = summary["conflicting_duplicates"]
    noun = "text" if summary["text"] else "row"
    if exact_count:
        yield f"{exact_count:,} {'repeats' if exact_count == 1 else 'repeat'} an earlier {noun}"
    if near_count and exact_count:
        yield f"{near_count:,} more nearly {'does' if near_count == 1 else 'do'}"
    elif near_count:
        yield f"{near_count:,} nearly {'repeats' if near_count == 1 else 'repeat'} an earlier text"
    if conflict_count:
        yield f"{conflict_count:,} have {_name_input(summary)} that is labelled in more than one way"


def _describe_test_set(summary: dict[str, Any]) -> Iterator[str]:
    yield from _describe_file(summary)
    near_count = summary["near_overlap"]
    if summary["overlap"] or near_count:
        near_clause = f", and {near_count:,} more have a near-duplicate there" if near_count else ""
        yield f"{summary['overlap']:,} test rows have {_name_input(summary)} that is in the corpus too{near_clause}."
    if summary["unseen_classes"]:
        unseen_names = _quote_names(summary["unseen_classes"])
        yield f"No model can predict these test labels, as the corpus lacks them: {unseen_names}."


def _name_input(summary: dict[str, Any]) -> str:
    return "a text" if summary["text"] else "an input"


def _quote_names(names: list[str], total_count: int | None = None) -> str:
    omitted_count = (total_count or len(names)) - _MAX_LISTED_NAMES
    remainder = f" and {omitted_count:,} more" if omitted_count > 0 else ""
    return ", ".join(f"'{name}'" for name in names[:_MAX_LISTED_NAMES]) + remainder
