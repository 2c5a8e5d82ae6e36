"""The output of `autofs explain`. The explanations come from `inspection.explanation`."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from rich.table import Table
from rich.text import Text

from autofs.cli.terminal import add_row, build_table, escape_lines, print_line, print_table, stdout_console
from autofs.inspection.contributions import LENGTH_NAME
from autofs.reporting.summary import describe_term_notation
from autofs.utils.formatting import format_count

_MAX_ALTERNATIVE_LABELS = 3
_MAX_NEGATIVE_TERMS = 5
_MAX_EXAMPLE_WORDS = 3
_MAX_BAR_WIDTH = 12
_LENGTH_SCALING_NOTE = "Term values are scaled by document length: a term counts for less in a longer text."


def print_model_explanation(explanation: dict[str, Any]) -> None:
    """Print the term weights of each class."""
    classes = explanation["classes"]
    terms = [entry for class_weights in classes.values() for entry in class_weights["for"]]
    length_features = [entry for class_weights in classes.values() for entry in class_weights["length"]]
    column_names = set(explanation.get("columns", ()))
    max_weight = max((entry["weight"] for entry in terms + length_features), default=1)
    has_stability = any(entry["stability"] is not None for entry in terms)
    has_examples = any(entry["words"] for entry in terms)

    for line in _describe_model(explanation, has_stability):
        print_line(line)
    for label, class_weights in classes.items():
        print_line()
        print_line(label, "bold")
        table = _build_weight_table(class_weights, max_weight, has_stability, has_examples)
        if table.row_count:
            print_table(table)
        else:
            print_line("No term makes this class likelier by itself.")
        print_line(f"Intercept: {class_weights['intercept']:+.2f}", "dim")
        negative_terms = class_weights["against"][:_MAX_NEGATIVE_TERMS]
        if negative_terms:
            formatted_terms = " | ".join(f"{_format_feature(entry)} {entry['weight']:+.2f}" for entry in negative_terms)
            print_line(f"Against: {formatted_terms}", "dim")
    legend = describe_term_notation(entry["term"] for entry in terms if entry["term"] not in column_names)
    if legend:
        print_line()
        print_line(legend, "dim")
        if not has_examples and {"~", "*"} & set(legend):
            print_line("An export stores no example words. Explain its run to see what these terms match.", "dim")


def _describe_model(explanation: dict[str, Any], has_stability: bool) -> Iterator[str]:
    has_columns = "columns" in explanation
    noun = "feature" if has_columns else "term"
    size = format_count(explanation["terms"], noun)
    if explanation["length_features"]:
        size += " and document length"
    if has_columns:
        yield f"{size}. A weight is what a feature adds to a class's score, compared with an average row without it."
        if any("value" in entry for weights in explanation["classes"].values() for entry in weights["for"]):
            yield "A high or low number is one standard deviation from its column's median."
    else:
        yield f"{size}. A weight is what a term adds to a class's score, alone in a text of average length."
    if explanation["length_features"]:
        yield "Length is in parentheses, with the weight of one standard deviation from the average."
    if explanation["length_scaling"]:
        yield _LENGTH_SCALING_NOTE
    if not explanation["linear"]:
        others = "the other features" if has_columns else "the other terms in the text"
        yield f"This model is not linear, so a {noun}'s effect also depends on {others}."
    if has_stability:
        yield f"Folds is the fraction of cross-validation folds that selected the {noun} too."
    if explanation["uncovered"] is not None and not has_columns:
        yield f"{explanation['uncovered']:.1%} of the training texts contain none of the terms."


def _format_feature(entry: dict[str, Any]) -> str:
    if "value" not in entry:
        return str(entry["term"])
    value = entry["value"]
    return f"{entry['term']}: {value if isinstance(value, str) else format(value, 'g')}"


def _build_weight_table(
    class_weights: dict[str, Any], max_weight: float, has_stability: bool, has_examples: bool
) -> Table:
    def format_weight(weight: float) -> list[str]:
        return [f"{weight:+.2f}", "█" * round(_MAX_BAR_WIDTH * weight / max_weight)]

    headers = ["Term", "Weight", ""]
    if has_stability:
        headers.append("Folds")
    if has_examples:
        headers.append("Matches")
    table = build_table(*headers, left_aligned=("Term", "", "Matches"))
    for entry in class_weights["for"]:
        cells = [_format_feature(entry), *format_weight(entry["weight"])]
        if has_stability:
            cells.append(f"{entry['stability']:.0%}")
        if has_examples:
            cells.append(", ".join(entry["words"]))
        add_row(table, *cells)
    for entry in class_weights["length"]:
        add_row(table, f"({entry['change']})", *format_weight(entry["weight"]))
    return table


def print_text_explanation(explanation: dict[str, Any], top: int) -> None:
    """Print one text, its predicted labels, and the contributions of its `top` terms."""
    if explanation["text"] or "columns" not in explanation:
        stdout_console.print(_highlight_terms(explanation), soft_wrap=True)
        print_line()
    _print_prediction(explanation["label"], explanation["probabilities"])
    print_line()
    terms = explanation["terms"]
    if not terms:
        print_line("The text contains none of the model's terms.")
    top_terms = sorted(terms, key=lambda entry: -max(map(abs, entry["contributions"].values())))[:top]
    print_table(_build_contribution_table(explanation, top_terms))
    if len(top_terms) < len(terms):
        print_line("--top lists more terms.", "dim")
    if explanation["length_scaling"]:
        print_line(_LENGTH_SCALING_NOTE, "dim")
    if not explanation["linear"]:
        print_line(
            "This model is not linear: a contribution is how far the score would fall without that feature alone, "
            "and the interaction is the remainder.",
            "dim",
        )


def _print_prediction(prediction: str | list[str], probabilities: dict[str, float]) -> None:
    def format_labels(labels: list[str]) -> str:
        return ", ".join(f"{label} ({probabilities[label]:.1%})" for label in labels)

    predicted_labels = prediction if isinstance(prediction, list) else [prediction]
    print_line(format_labels(predicted_labels) or "No label", "bold")
    other_labels = sorted(probabilities.keys() - predicted_labels, key=lambda label: (-probabilities[label], label))
    if other_labels:
        print_line(f"Then: {format_labels(other_labels[:_MAX_ALTERNATIVE_LABELS])}")


def _build_contribution_table(explanation: dict[str, Any], top_terms: list[dict[str, Any]]) -> Table:
    """Return a table whose rows add up to its last row, the score."""
    labels = list(explanation["score"])
    has_examples = any(entry["words"] for entry in top_terms)
    headers = ["Term", "Count", *(f"For {label}" for label in labels), "Found as"]
    if has_examples:
        headers.append("Matches")
    table = build_table(*headers, left_aligned=("Term", "Found as", "Matches"))

    def format_contributions(contributions: dict[str, float]) -> list[str]:
        return [f"{contributions[label]:+.2f}" for label in labels]

    omitted_contributions = []
    for entry in explanation["terms"]:
        if entry not in top_terms:
            omitted_contributions.append(entry["contributions"])
            continue
        cells = [_format_feature(entry), str(entry["count"] or ""), *format_contributions(entry["contributions"])]
        cells.append(", ".join(entry["found"][:_MAX_EXAMPLE_WORDS]))
        if has_examples:
            cells.append(", ".join(entry["words"][:_MAX_EXAMPLE_WORDS]))
        add_row(table, *cells)
    if omitted_contributions:
        totals = {label: sum(contributions[label] for contributions in omitted_contributions) for label in labels}
        add_row(table, f"({format_count(len(omitted_contributions), 'other term')})", "", *format_contributions(totals))
    for name, key in ((LENGTH_NAME, "length"), ("(intercept)", "intercept"), ("(interaction)", "interaction")):
        if explanation[key]:
            add_row(table, name, "", *format_contributions(explanation[key]))
    add_row(table, "Score", "", *format_contributions(explanation["score"]), style="bold")
    return table


def _highlight_terms(explanation: dict[str, Any]) -> Text:
    """Colour positive contributions green and negative ones red. Without colour, bracket the matched spans."""
    text = explanation["text"]
    contribution_by_offset: dict[int, float] = defaultdict(float)
    for entry in explanation["terms"]:
        for start, end in entry["spans"]:
            for offset in range(start, end):
                contribution_by_offset[offset] += max(entry["contributions"].values()) / entry["count"]

    def get_style(offset: int) -> str | None:
        if offset not in contribution_by_offset:
            return None
        return "bold green" if contribution_by_offset[offset] > 0 else "underline red"

    use_brackets = stdout_console.no_color or not stdout_console.color_system
    highlighted_text = Text()
    for style, offsets in groupby(range(len(text)), get_style):
        segment = escape_lines("".join(text[offset] for offset in offsets))
        if style and use_brackets:
            segment = f"[{segment}]"
        highlighted_text.append(segment, style)
    return highlighted_text
