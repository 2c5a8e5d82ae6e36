"""fastText's supervised format: `__label__a __label__b the text`."""

import re
from itertools import islice

from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.table import Row, Table, format_labels

# A label is a whole token between ASCII white space. fastText's example data follows it with a lone comma.
_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*(?:,(?!\S)\s*)?", re.ASCII)
_SAMPLE_LINES = 50


def matches_format(text: DecodedText) -> bool:
    lines = list(islice(filter(str.strip, text.get_head_lines()), _SAMPLE_LINES))
    labels = [match[1] for match in map(_LABEL.search, lines) if match]
    if len(labels) <= len(lines) / 2:
        return False
    # A table whose label cells merely have the prefix has a header, or a delimiter that fuses label and text.
    has_header = not _LABEL.search(lines[0]) and re.search("[,;|\t]", lines[0])
    first_cells = {re.split("[,;|]", label)[0] for label in labels}
    is_fused = all(re.search("[,;|][^_]", label) for label in labels) and len(set(labels)) > 2 * len(first_cells)
    return not has_header and not is_fused


def read_table(text: DecodedText) -> Table:
    rows = (_parse_line(line) for line in text.iter_lines() if not line.isspace())
    return Table(text.name, ["label", "text"], rows, [f"Read as {text.encoding} fastText lines."], roles=(1, 0))


def _parse_line(line: str) -> Row:
    segments = _LABEL.split(line)
    labels = segments[1::2]
    return [format_labels(labels) if labels else "", "".join(segments[::2]).strip()]
