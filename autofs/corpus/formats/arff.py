"""Weka's ARFF, dense or sparse."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from autofs.corpus.formats.matrix import FeatureMatrix
from autofs.corpus.inference.column_names import EXACT_RANK, rank_label_name
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.table import Table, make_unique_names
from autofs.errors import InputError
from autofs.runtime.cells import normalize_column_name, require_number
from autofs.runtime.feature_table import InputLayout

_FILE_START = re.compile(r"(?:\s|%.*+)*+@relation\s", re.IGNORECASE)
# Commas and ASCII white space both separate tokens. A lone quote is a token only if it is never closed.
_TOKEN = re.compile(r"""%.*|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[{}'"]|[^\x00-\x20,%{}]++""")
_ESCAPE = re.compile(r"\\(u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|.)")
_ESCAPED_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}

_TokenLines = Iterator[tuple[int, list[str]]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    is_string: bool
    is_nominal: bool
    sparse_default: str
    """The value of an index that a sparse row omits: 0, or the first value of a nominal attribute."""


def matches_format(text: DecodedText) -> bool:
    return bool(_FILE_START.match(text.head))


def read_table(text: DecodedText) -> Table:
    lines = _tokenize_lines(text)
    attributes: list[_Attribute] = []
    for _, tokens in lines:
        keyword = tokens[0].lower()
        if keyword == "@data":
            return _build_table(text, attributes, lines)
        if keyword == "@attribute" and len(tokens) > 2:
            attributes.append(_parse_attribute(tokens))
    raise InputError(f"{text.name} is an ARFF file without a @data line. Check that it was saved completely.")


def _build_table(text: DecodedText, attributes: list[_Attribute], lines: _TokenLines) -> Table:
    notes = [f"Read as {text.encoding} ARFF."]
    header = [attribute.name for attribute in attributes]
    nominal_columns = [column for column, attribute in enumerate(attributes) if attribute.is_nominal]
    named_columns = [column for column in nominal_columns if rank_label_name(header[column]) == EXACT_RANK]
    # Weka's convention is the last attribute, but its StringToWordVector puts the class first.
    label_column = max(named_columns or nominal_columns, default=None)
    first_lines = list(islice(lines, 1))
    lines = chain(first_lines, lines)
    is_sparse = bool(first_lines) and first_lines[0][1][0] == "{"
    if is_sparse and len(nominal_columns) == 1 and not any(attribute.is_string for attribute in attributes):
        return _read_matrix(text.name, attributes, lines, nominal_columns[0], notes)
    rows = (
        [cells.get(column, attribute.sparse_default) for column, attribute in enumerate(attributes)]
        for cells in _parse_rows(lines, attributes, text.name)
    )
    return Table(
        text.name, header, rows, notes, categorical_columns=set(nominal_columns), default_label_column=label_column
    )


def _read_matrix(
    name: str, attributes: list[_Attribute], lines: _TokenLines, label_column: int, notes: list[str]
) -> Table:
    """Return the table of a sparse file whose other attributes are numeric, without making it dense."""
    from scipy import sparse

    label = attributes[label_column]
    rows = []
    indices = array("i")
    values = array("d")
    row_ends = [0]
    for cells in _parse_rows(lines, attributes, name):
        rows.append([cells.pop(label_column, label.sparse_default)])
        indices.extend(column - (column > label_column) for column in cells)
        values.extend(require_number(cell, attributes[column].name) for column, cell in cells.items())
        row_ends.append(len(indices))
    names = make_unique_names([normalize_column_name(attribute.name) for attribute in attributes])
    del names[label_column]
    matrix = sparse.csr_matrix((values, indices, row_ends), (len(rows), len(names)))
    layout = InputLayout(len(names), names=names, feature_names=names)
    return Table(
        name, [label.name], rows, notes, roles=(None, 0), matrix=FeatureMatrix.from_values(matrix, layout, name)
    )


def _tokenize_lines(text: DecodedText) -> _TokenLines:
    """Yield the line number and tokens of each line that is neither blank nor a comment."""
    for line_number, line in enumerate(text.iter_lines(), 1):
        tokens = []
        for match in _TOKEN.finditer(line):
            if match[0] in ("'", '"'):
                raise InputError(
                    f"Line {line_number:,} of {text.name} has an unclosed quote. "
                    "Put a backslash before each quote inside a text, and write line breaks as \\n."
                )
            if not match[0].startswith("%"):
                tokens.append(match[0])
        if tokens:
            yield line_number, tokens


def _parse_attribute(tokens: list[str]) -> _Attribute:
    is_string = tokens[2].lower() == "string"
    sparse_default = "" if is_string else "0"
    if tokens[2] == "{" and len(tokens) > 3:
        sparse_default = _parse_value(tokens[3])
    return _Attribute(_parse_value(tokens[1]), is_string, tokens[2] == "{", sparse_default)


def _parse_rows(lines: _TokenLines, attributes: list[_Attribute], name: str) -> Iterator[dict[int, str]]:
    """Yield each row's values by attribute index. A sparse row omits the defaults."""
    for line_number, tokens in lines:
        has_instance_weight = len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}"
        if has_instance_weight:
            del tokens[-3:]
        is_sparse = tokens[0] == "{"
        row = _parse_sparse_row(tokens, attributes) if is_sparse else dict(enumerate(map(_parse_value, tokens)))
        if row is None or not (is_sparse or len(row) == len(attributes)):
            raise InputError(
                f"Line {line_number:,} of {name} does not have one value for each of its {len(attributes):,} "
                "attributes. Put quotes around each value that contains a space, comma, brace or %."
            )
        yield row


def _parse_sparse_row(tokens: list[str], attributes: list[_Attribute]) -> dict[int, str] | None:
    """Return the values of `{index value, ...}`, or None if it is malformed."""
    if tokens[-1] != "}" or len(tokens) % 2:
        return None
    row = {}
    for index, token in zip(tokens[1:-1:2], tokens[2:-1:2], strict=True):
        if not re.fullmatch("[0-9]{1,9}", index) or int(index) >= len(attributes):
            return None
        row[int(index)] = _parse_value(token)
    return row


def _parse_value(token: str) -> str:
    if token[0] in "'\"":
        return _ESCAPE.sub(_decode_escape, token[1:-1])
    return "" if token == "?" else token


def _decode_escape(match: re.Match[str]) -> str:
    sequence = match[1]
    return chr(int(sequence[1:], 16)) if len(sequence) > 1 else _ESCAPED_CHARACTERS.get(sequence, sequence)
