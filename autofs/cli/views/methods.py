"""The output of `autofs methods`. The entries come from `methods.reference.list_entries`."""

from itertools import groupby
from operator import itemgetter
from typing import Any

from autofs.cli.terminal import add_row, build_table, print_line, print_table, print_wrapped
from autofs.methods.reference import KIND_DESCRIPTIONS, describe_traits, format_values, split_paragraphs
from autofs.utils.formatting import escape_control_characters

_MAX_PARAGRAPH_WIDTH = 100


def print_method_list(entries: list[dict[str, Any]]) -> None:
    for kind, kind_entries in groupby(entries, itemgetter("kind")):
        is_method = kind in KIND_DESCRIPTIONS
        title = f"{kind.capitalize()}s {KIND_DESCRIPTIONS[kind]}" if is_method else "Preprocessing, by keys of a space"
        print_line(title, "bold")
        cost_header = ["Cost"] if is_method else []
        table = build_table("Name", *cost_header, "Description", left_aligned=("Name", "Description"))
        table.columns[0].no_wrap = True
        for entry in kind_entries:
            cost_cell = [f"{entry['cost']:g}"] if is_method else []
            add_row(table, entry["name"], *cost_cell, split_paragraphs(entry)[0])
        print_table(table)
        print_line()
    print_line("`autofs methods NAME` shows a method's hyperparameters and citation.")


def print_method_details(entries: list[dict[str, Any]]) -> None:
    for entry in entries:
        print_line(f"{entry['name']} ({entry['kind']})", "bold")
        for paragraph in filter(None, [*split_paragraphs(entry), describe_traits(entry)]):
            print_wrapped(f"\n{escape_control_characters(paragraph)}", _MAX_PARAGRAPH_WIDTH)
        print_line()
        if "example" in entry:
            _print_example(entry["example"])
        else:
            print_line(f"Citation: {entry['citation'] or 'none'}")
            print_line(f"Cost: {entry['cost']:g}, where naive Bayes is 1 and a linear SVM 5")
            _print_hyperparameters(entry["name"], entry["settings"])


def _print_example(example: str) -> None:
    print_line("In a search space:")
    for line in example.replace("[text] ", "[text]\n").split("\n"):
        print_line(f"  {line}")


def _print_hyperparameters(method_name: str, hyperparameters: dict[str, Any]) -> None:
    if not hyperparameters:
        print_line("Hyperparameters: none")
        return
    print_line("Hyperparameters, as in a search space; the first value is the default:")
    print_line(f"  [settings.{method_name}]")
    for name, values in hyperparameters.items():
        print_line(f"  {name} = {format_values(values)}")
