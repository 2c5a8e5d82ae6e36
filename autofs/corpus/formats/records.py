"""JSON and JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from autofs.corpus import limits
from autofs.corpus.formats import annotations
from autofs.corpus.formats.annotations.voting import build_table, find_text_index
from autofs.corpus.formats.flattening import build_depth_error, collect_columns, flatten_record, format_json_cell
from autofs.corpus.formats.json_layouts import extract_records
from autofs.corpus.formats.json_values import JsonFloat
from autofs.corpus.inference.header import build_table_from_grid
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.messages import build_count_limit_error, quote_value
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row, Table, TypedRow
from autofs.errors import InputError

_JSON_START = re.compile(r'\s*(```\w*\s*|//.*\n\s*)?(\{\s*["}]|\[\s*[\[{"]|\[\s*\]\s*$)')
_WHITE_SPACE = re.compile(r"\s*")
_EXAMPLE_KEYS = ("patterns", "examples", "utterances")
_SAMPLE_RECORDS = 1000
# Both keep the literal of a float, so that the labels 1 and 1.0 stay distinct. The first is much faster.
_TEXT_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)
_TYPED_DECODER = json.JSONDecoder(parse_float=JsonFloat, parse_constant=JsonFloat, strict=False)


def matches_format(text: DecodedText) -> bool:
    suffix = text.source.suffix
    if suffix in (".json", ".jsonl", ".ndjson"):
        return bool(text.head.strip())
    return suffix not in (".csv", ".tsv") and bool(_JSON_START.match(text.head))


def read_table(text: DecodedText, options: ReadOptions, prefer_text: Sequence[str]) -> Table:
    is_json_lines = _is_json_lines(text)
    notes = [f"Read as {text.encoding} JSON{' Lines' if is_json_lines else ''}."]
    typed = text.source.streaming
    # The keys of `header_records` become the columns.
    header_records: Iterable[Any]
    records: Iterable[Any]
    if typed and is_json_lines:
        stream = _iter_line_values(text, _TYPED_DECODER)
        sample = list(islice(stream, _SAMPLE_RECORDS))
        records = chain(sample, stream)
        header_records = _iter_line_values(text, _TEXT_DECODER) if text.source.rereadable else sample
    else:
        sample = load_records(text, options)
        records = header_records = sample

    tool = annotations.detect_tool(sample[:_SAMPLE_RECORDS], options)
    if tool and not typed:
        export = tool.parse_export(sample, text.name, options, prefer_text)
        return build_table(text.name, export, options, prefer_text, notes)
    if not tool and sample and isinstance(sample[0], list):
        rows = (record if isinstance(record, list) else [record] for record in records)
        grid = ([format_json_cell(value, text.name, typed=typed) for value in row] for row in rows)
        return build_table_from_grid(text.name, grid, options, notes)

    def iter_fields(values: Iterable[Any]) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Yield the fields that become each row's cells, and its source record."""
        for value in values:
            for record in tool.expand_record(value) if tool and tool.expand_record else _expand_record(value):
                fields = tool.get_fields(record, options, prefer_text) if tool and tool.get_fields else record
                yield fields, record

    def iter_rows() -> Iterator[Row]:
        for fields, record in iter_fields(records):
            cells = flatten_record(fields, text.name, typed=typed)
            row = [cells.get(column, "") for column in columns]
            yield TypedRow(row, record) if typed else row

    columns = collect_columns((fields for fields, _ in iter_fields(header_records)), text.name)
    text_index = find_text_index(columns, tool.text_keys, prefer_text) if tool else None
    return Table(text.name, columns, iter_rows(), notes, roles=None if text_index is None else (text_index, None))


def load_records(text: DecodedText, options: ReadOptions) -> list[Any]:
    """Return all records of a JSON or JSON Lines file."""
    decoder = _TYPED_DECODER if text.source.streaming else _TEXT_DECODER
    if _is_json_lines(text):
        records = list(islice(_iter_line_values(text, decoder), limits.MAX_ROWS + 1))
        if len(records) > limits.MAX_ROWS:
            raise build_count_limit_error(text.name, limits.MAX_ROWS, "rows")
        return records
    values = list(_iter_values(text.read(), text.name, decoder, first_line_number=1))
    if len(values) != 1 or annotations.detect_tool(values, options):
        return values
    return extract_records(values[0], text.name, options.sheet)


def _is_json_lines(text: DecodedText) -> bool:
    lines = list(islice(filter(str.strip, text.get_head_lines()), 2))
    if len(lines) < 2:
        return text.source.suffix in (".jsonl", ".ndjson") and text.head.lstrip().startswith("{")
    try:
        _TEXT_DECODER.decode(lines[0])
    except (ValueError, RecursionError):
        return False
    return True


def _iter_line_values(text: DecodedText, decoder: json.JSONDecoder) -> Iterator[Any]:
    for line_number, line in enumerate(text.iter_lines(), 1):
        if not line.isspace():
            # Concatenated files may each start with a byte-order mark.
            yield from _iter_values(line.removeprefix("\ufeff"), text.name, decoder, line_number)


def _iter_values(document: str, name: str, decoder: json.JSONDecoder, first_line_number: int) -> Iterator[Any]:
    """Yield the consecutive JSON values in `document`, which is part of the file `name`."""
    offset = 0
    end = len(document.rstrip())
    while offset < end:
        white_space = _WHITE_SPACE.match(document, offset)
        assert white_space is not None
        try:
            value, offset = decoder.raw_decode(document, white_space.end())
        except json.JSONDecodeError as error:
            line_number = first_line_number + document.count("\n", 0, min(error.pos, end))
            raise InputError(
                f"{name} is not valid JSON at line {line_number:,}, near "
                f"{quote_value(document[error.pos : error.pos + 20])}: {error.msg}. "
                "Correct it: JSON allows no comments, code fences or trailing commas."
            ) from None
        except ValueError:
            raise InputError(f"{name} has an integer with too many digits. Put quotes around it.") from None
        except RecursionError:
            raise build_depth_error(name) from None
        yield value


def _expand_record(value: Any) -> Iterable[dict[str, Any]]:
    """Return one object per row: chatbot files list each intent once, with all its example texts."""
    if not isinstance(value, dict):
        return [{"text": value}]
    if "text" not in value:
        for key in _EXAMPLE_KEYS:
            if isinstance(value.get(key), list):
                return ({**value, key: example} for example in value[key])
    return [value]
