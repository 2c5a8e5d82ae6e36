"""Sectioned `--help` pages with examples.

Typer honours `rich_help_panel` only when it renders with Rich, which is slow to import. These classes render the
same sections as plain text, and print `epilog` as a list of examples.
"""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

_DEFAULT_SECTION = "Options"


class SectionedCommand(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        rows_by_section: dict[str, list[tuple[str, str]]] = {"Arguments": [], _DEFAULT_SECTION: []}
        for parameter in self.get_params(ctx):
            row = parameter.get_help_record(ctx)
            if not row:
                continue
            if parameter.param_type_name == "argument":
                # Typer appends the Python type to an argument's name.
                rows_by_section["Arguments"].append((parameter.metavar or row[0], row[1]))
            else:
                rows_by_section.setdefault(_get_section(parameter), []).append(row)
        _write_sections(formatter, rows_by_section)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _write_examples(formatter, self.epilog)


class SectionedGroup(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        rows_by_section = defaultdict(list)
        for name, command in self.commands.items():
            summary = (command.help or "").partition("\n")[0]
            rows_by_section[_get_section(command)].append((name, summary))
        _write_sections(formatter, rows_by_section)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _write_examples(formatter, self.epilog)


def _get_section(item: Any) -> str:
    return getattr(item, "rich_help_panel", None) or _DEFAULT_SECTION


def _write_sections(formatter: Any, rows_by_section: dict[str, list[tuple[str, str]]]) -> None:
    for section, rows in rows_by_section.items():
        if rows:
            with formatter.section(section):
                formatter.write_dl(rows)


def _write_examples(formatter: Any, examples: str | None) -> None:
    if not examples:
        return
    with formatter.section("Examples"):
        # Lines are not wrapped, so that they can be pasted.
        for line in examples.strip().splitlines():
            formatter.write(f"  {line}\n")
