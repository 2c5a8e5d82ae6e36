"""The svmlight (LIBSVM) format: on each line, a label and `index:value` pairs."""

import re
from array import array
from itertools import islice

import numpy as np

from autofs.corpus import limits
from autofs.corpus.formats.matrix import FeatureMatrix
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.messages import build_count_limit_error, quote_value
from autofs.corpus.table import Table, format_labels
from autofs.errors import InputError
from autofs.runtime.cells import normalize_category
from autofs.runtime.feature_table import InputLayout

_LINE = re.compile(r"\s*+(?:[^\s:]++(?!:))?+(?:\s++qid:\d++)?+(?P<features>(?:\s*+\d++:(?:[-+.\deE]++|nan))*+)\s*+")
_SAMPLE_LINE_COUNT = 50
_SUFFIXES = (".svm", ".svmlight", ".libsvm")


def matches_format(text: DecodedText) -> bool:
    uncommented_lines = (line.partition("#")[0] for line in text.get_head_lines())
    lines = list(islice(filter(str.strip, uncommented_lines), _SAMPLE_LINE_COUNT))
    # Without a label, a line could be a time of day.
    matches = [_LINE.fullmatch(line) if len(line.split(None, 1)) > 1 else None for line in lines]
    # A majority suffices, since a row may have no features.
    match_count = sum(bool(match and match["features"]) for match in matches)
    return match_count > (0 if text.source.suffix in _SUFFIXES else len(lines) / 2)


def read_table(text: DecodedText) -> Table:
    """Return the labels and the matrix. Column `i` is named `xi`, whether the indices start at 0 or at 1."""
    from scipy import sparse

    rows = []
    indices = array("i")
    values = array("d")
    row_ends = [0]
    for line_number, line in enumerate(text.iter_lines(), 1):
        tokens = line.partition("#")[0].split()
        if not tokens:
            continue
        labels = [] if ":" in tokens[0] else tokens.pop(0).split(",")
        rows.append([format_labels(list(map(normalize_category, labels))) if labels else ""])
        for token in tokens:
            index, _, value = token.partition(":")
            if index == "qid":
                continue
            try:
                values.append(float(value))
                indices.append(min(int(index if index.isdecimal() else ""), limits.MAX_MATRIX_COLUMNS + 1))
            except ValueError:
                raise InputError(
                    f"Line {line_number:,} of {text.name} has {quote_value(token)}, but svmlight has a label and "
                    "then index:value pairs, as in 1 3:0.5 7:2. Correct or remove the line."
                ) from None
        row_ends.append(len(indices))
    columns = np.array(indices, np.int32)
    if columns.max(initial=0) > limits.MAX_MATRIX_COLUMNS:
        raise build_count_limit_error(text.name, limits.MAX_MATRIX_COLUMNS, "columns")
    first_index = int(columns.min(initial=1))
    layout = InputLayout(int(columns.max(initial=0)) + 1 - first_index, first_index=first_index, has_fixed_width=False)
    matrix = sparse.csr_matrix((np.array(values), columns - first_index, row_ends), (len(rows), layout.width))
    return Table(
        text.name,
        ["label"],
        rows,
        ["Read as svmlight."],
        roles=(None, 0),
        matrix=FeatureMatrix.from_values(matrix, layout, text.name),
    )
