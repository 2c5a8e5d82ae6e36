"""One subdirectory per class, with one text or HTML file per row."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from autofs.corpus import limits
from autofs.corpus.formats.listing import UNLABELLED_NAME, decode_file_name, detect_split, format_split_arguments
from autofs.corpus.formats.page import extract_visible_text, is_html
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.io.source import open_source
from autofs.corpus.messages import build_text_length_error, format_list
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row, Table
from autofs.errors import InputError

MARKUP_DROPPED = "Read web pages as their visible text."

_BINARY_FILE = re.compile(r"\.(pdf|docx?|pptx?|xlsx?|odt|rtf|png|jpe?g|gif|webp|zip|mp[34]|wav)$", re.IGNORECASE)
_MAX_BYTES_PER_CHARACTER = 4


def read_table(
    root: Path, files: list[Path], options: ReadOptions, prefer_text: Sequence[str], *, labelled: bool
) -> Table:
    """Read `files` as one row each. HTML is reduced to its visible text unless the column "html" is requested."""
    text_column = "html" if "html" in (options.text or prefer_text) else "text"
    if labelled:
        _reject_split_directories(root, files)
    notes = ["Read as one subdirectory per class." if labelled else "Read as one text per file."]
    table = Table(root.resolve().name, ["file", "folder", text_column], [], notes, roles=(2, 1))

    def iter_rows() -> Iterator[Row]:
        encodings = set()
        for file in files:
            class_name = file.parts[0] if len(file.parts) > 1 else ""
            if labelled and not class_name:
                table.count_skipped("outside the class folders")
                continue
            if labelled and UNLABELLED_NAME.fullmatch(class_name):
                class_name = ""
            file_size = (root / file).stat().st_size
            if file_size > _MAX_BYTES_PER_CHARACTER * limits.MAX_TEXT_CHARS and not _BINARY_FILE.search(file.name):
                raise build_text_length_error(repr(str(root / file)))
            text = open_text_file(root / file, options.encoding)
            if text is None and labelled:
                table.count_skipped("not a text file")
                continue
            content = ""
            if text:
                encodings.add(text.encoding)
                content = text.head if text.is_short else "".join(_iter_bounded_lines(text))
                if text_column == "text" and is_html(text.source.suffix, content):
                    content = extract_visible_text(content)
                    if MARKUP_DROPPED not in notes:
                        notes.append(MARKUP_DROPPED)
            yield [decode_file_name(file.as_posix()), decode_file_name(class_name), content]
        notes.append(f"File encodings: {format_list(sorted(encodings))}.")

    table.rows = iter_rows()
    return table


def open_text_file(path: Path, encoding: str | None) -> DecodedText | None:
    """Return the text of `path`, or None if it is a binary file."""
    if _BINARY_FILE.search(path.name):
        return None
    source = open_source(path)
    return None if b"\0\0\0\0" in source.head[:1000] else DecodedText(source, encoding)


def _reject_split_directories(root: Path, files: list[Path]) -> None:
    names = sorted({file.parts[0] for file in files if len(file.parts) > 1})
    # A class may be called "training" or "dev", so one such name is no evidence.
    is_split_layout = all(map(detect_split, names)) and len(set(map(detect_split, names))) == len(names)
    if is_split_layout or {"train", "test"} <= set(map(str.lower, names)):
        raise InputError(
            f"The directories {format_list(names)} are dataset splits, not classes. "
            f"Name the one to read, as in {format_split_arguments(root, names)}."
        )


def _iter_bounded_lines(text: DecodedText) -> Iterator[str]:
    character_count = 0
    for line in text.iter_lines():
        character_count += len(line)
        if character_count > limits.MAX_TEXT_CHARS:
            raise build_text_length_error(text.name)
        yield line
