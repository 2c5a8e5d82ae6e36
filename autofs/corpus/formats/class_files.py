"""One file per class, with one text per line."""

import re
from pathlib import Path
from statistics import median

from autofs.corpus import limits
from autofs.corpus.formats import fasttext, listing
from autofs.corpus.formats.directory import open_text_file
from autofs.corpus.formats.page import is_html
from autofs.corpus.formats.unsupported import reject_feature_matrix
from autofs.corpus.messages import build_count_limit_error, build_file_size_error, format_list
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row, Table, format_labels
from autofs.errors import InputError


def read_table(root: Path, files: list[Path], options: ReadOptions) -> Table:
    files = [file for file in files if not listing.DOCUMENTATION_FILE.match(file.name)]
    _reject_split_files(root, [file.name for file in files])
    table = Table(root.resolve().name, ["file", "label", "text"], [], roles=(2, 1))
    rows: list[Row] = []
    line_counts = []
    encodings = set()
    character_count = 0
    class_names = _get_class_names(files)
    for file, class_name in zip(files, class_names, strict=True):
        text = open_text_file(root / file, options.encoding)
        if text is None:
            table.count_skipped("not a text file")
            continue
        reject_feature_matrix(text)
        if is_html(text.source.suffix, text.head) or fasttext.matches_format(text):
            raise _build_layout_error(root)
        encodings.add(text.encoding)
        file_name = listing.decode_file_name(file.name)
        label = "" if listing.UNLABELLED_NAME.fullmatch(class_name) else format_labels([class_name])
        first_index = len(rows)
        for line in filter(str.strip, text.iter_lines()):
            rows.append([file_name, label, line.removesuffix("\n")])
            character_count += len(line)
            if len(rows) > limits.MAX_ROWS:
                raise build_count_limit_error(table.name, limits.MAX_ROWS, "rows")
            if character_count > limits.MAX_FILE_BYTES:
                raise build_file_size_error(table.name)
        line_counts.append(len(rows) - first_index)
    if _are_documents(class_names, line_counts):
        raise _build_layout_error(root)
    table.rows = rows
    table.notes.append(
        f"Read as one file per class, one text per line. File encodings: {format_list(sorted(encodings))}."
    )
    return table


def _get_class_names(files: list[Path]) -> list[str]:
    """Return each file's stem, or its suffix if only that differs, as in `reviews.pos` and `reviews.neg`."""
    paths = [Path(re.sub(r"(?i)\.(gz|bz2|xz)$", "", listing.decode_file_name(file.name))) for file in files]
    if len(paths) > 1 and len({path.stem for path in paths}) == 1:
        return [path.suffix.removeprefix(".") for path in paths]
    # Without a common suffix, a dot is part of the name, as in `sci.med` and `sci.space`.
    has_common_suffix = len({path.suffix.lower() for path in paths}) == 1
    return [path.stem if has_common_suffix or path.suffix.lower() == ".txt" else path.name for path in paths]


def _are_documents(class_names: list[str], line_counts: list[int]) -> bool:
    """Return whether the files are single documents: one line each, or numbered and more numerous than their lines."""
    if not line_counts or median(line_counts) < 2:
        return True
    is_numbered = all(re.search(r"\d", name) for name in class_names)
    return is_numbered and len(line_counts) > median(line_counts)


def _reject_split_files(root: Path, names: list[str]) -> None:
    splits = set(map(listing.detect_split, names))
    if listing.TRAIN not in splits or splits.isdisjoint((listing.TEST, listing.VALIDATION)):
        return
    if sum(listing.detect_split(name) == listing.TRAIN for name in names) > 1:
        advice = "Move the files of each split to a separate directory, and name each file after its class."
    else:
        advice = f"Name the file to read, as in {listing.format_split_arguments(root, names)}."
    raise InputError(f"The files {format_list(names)} are dataset splits, not classes. {advice}")


def _build_layout_error(root: Path) -> InputError:
    return InputError(
        f"{str(root)!r} has neither one subdirectory per class nor one file per class with a text on each line. "
        "Name a file, or move the documents of each class to a subdirectory named after it."
    )
