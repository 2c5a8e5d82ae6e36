"""Exports of annotation tools, each recognized by the structure of its records."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from autofs.corpus import limits
from autofs.corpus.formats.annotations import doccano, label_studio, label_studio_flat, prodigy, spacy
from autofs.corpus.formats.annotations.voting import Record, Tool, build_table
from autofs.corpus.messages import build_count_limit_error
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Table, is_blank

_JSON_TOOLS = (label_studio.TOOL, label_studio_flat.TOOL, prodigy.TOOL, spacy.TOOL, doccano.TOOL)


def detect_tool(records: Sequence[Any], options: ReadOptions) -> Tool | None:
    """Return the tool that wrote the JSON `records`. Records without annotations may lack its keys."""
    tool = next((tool for tool in _JSON_TOOLS if any(map(tool.matches_record, records))), None)
    # Then the classes are the answers themselves, which need no resolution.
    if tool is prodigy.TOOL and (options.label or "").lower() == "answer":
        return None
    return tool


def resolve_grid(table: Table, options: ReadOptions, prefer_text: Sequence[str]) -> Table:
    """Return the resolved annotations if `table` is a table of Label Studio, Prodigy or doccano, or else `table`."""
    if label_studio_flat.matches_record(dict.fromkeys(table.header)):
        export = label_studio_flat.parse_export(convert_to_records(table), table.name, options, prefer_text)
    elif prodigy.matches_header(table.header) and (options.label or "").lower() != "answer":
        records = convert_to_records(table)
        if not prodigy.matches_table_records(records):
            return table
        export = prodigy.parse_export(list(map(prodigy.parse_table_record, records)), table.name, options, prefer_text)
    elif doccano.matches_header(table.header) and options.label_separator is None:
        records = convert_to_records(table)
        if not doccano.matches_csv_records(records):
            return table
        export = doccano.parse_export(records, table.name, options, prefer_text)
    else:
        return table
    return build_table(table.name, export, options, prefer_text, table.notes)


def convert_to_records(table: Table) -> list[Record]:
    """Return the data rows of `table` as dicts. `table.rows` remains readable."""
    table.rows = list(islice(table.rows, limits.MAX_ROWS + 1))
    if len(table.rows) > limits.MAX_ROWS:
        raise build_count_limit_error(table.name, limits.MAX_ROWS, "rows")
    # Concatenated exports repeat the header, whose first cell may have a byte-order mark.
    rows = (row for row in table.rows if not is_blank(row) and row[1:] != table.header[1:])
    return [dict(zip(table.header, row, strict=False)) for row in rows]
