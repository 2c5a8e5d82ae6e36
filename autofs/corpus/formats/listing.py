"""The files of an input directory, and what their names say about dataset splits."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from autofs.corpus import limits
from autofs.corpus.messages import build_file_size_error, format_list
from autofs.errors import InputError

TRAIN = "train"
TEST = "test"
VALIDATION = "validation"
UNLABELLED = "unsupervised"
TABLE_FILE = re.compile(
    r"\.(csv|tsv|jsonl?|ndjson|parquet|pq|xlsx?|ods|arff|ya?ml|spacy)(\.(gz|bz2|xz|zip))?$", re.IGNORECASE
)
DOCUMENTATION_FILE = re.compile(r"(readme|licen[cs]e|copying|citation)(\.|$)|.*\.readme\b", re.IGNORECASE)
UNLABELLED_NAME = re.compile(r"unsup(ervised)?|unlabell?ed", re.IGNORECASE)

_SPLIT_WORDS = {
    TEST: "test(ing|set)?|hold_?out|held_?out",
    VALIDATION: "dev|val|valid|validation|eval",
    UNLABELLED: UNLABELLED_NAME.pattern,
    TRAIN: "train(ing|set)?",
}
_HIDDEN_FILE = re.compile(r"\.|__MACOSX$|thumbs\.db$|desktop\.ini$", re.IGNORECASE)


def list_files(root: Path, *, check_size: bool) -> list[Path]:
    """Return the paths, relative to `root`, of all its files that are not hidden."""
    try:
        files = list(_walk_files(root))
        total_bytes = sum((root / file).stat().st_size for file in files)
    except OSError as error:
        raise InputError(f"Cannot read {str(error.filename)!r}: {error.strerror}. Check its permissions.") from None
    if check_size and total_bytes > limits.MAX_FILE_BYTES:
        raise build_file_size_error(root.resolve().name)
    return files


def detect_split(name: str) -> str | None:
    """Return the dataset split that a word of `name` denotes, as in `test-00000-of-00001.parquet`."""
    for split, pattern in _SPLIT_WORDS.items():
        if re.search(rf"(?<![a-z])({pattern})(?![a-z])", name, re.IGNORECASE):
            return split
    return None


def find_training_name(names: Sequence[str]) -> str:
    """Return the first of `names` that denotes training data, or else the first that denotes no other split."""
    return min(names, key=lambda name: (detect_split(name) != TRAIN, "nlu" not in name, bool(detect_split(name))))


def format_split_arguments(root: Path, names: Sequence[str]) -> str:
    """Return the command-line arguments that read the training and test entries among `names`."""
    training_name = find_training_name(names)
    test_names = [name for name in names if detect_split(name) == TEST and name != training_name]
    test_option = f" --test {str(root / test_names[0])!r}" if test_names else ""
    return f"{str(root / training_name)!r}{test_option}"


def decode_file_name(name: str) -> str:
    """Return `name` without the surrogate escapes of bytes that the file system encoding cannot decode."""
    return os.fsencode(name).decode(errors="replace")


def reject_table_files(root: Path, files: list[Path], *, labelled: bool) -> None:
    """Raise InputError if `files` are tables, which would otherwise be read as one text each."""
    tables = [str(file) for file in files if TABLE_FILE.search(file.name)]
    subdirectories = {file.parts[0] for file in files if len(file.parts) > 1}
    if len(tables) > len(files) / 2 or (tables and labelled and len(subdirectories) < 2):
        arguments = format_split_arguments(root, tables) if labelled else repr(str(root / tables[0]))
        advice = f"Name the file to read, as in {arguments}."
        if labelled and len(tables) > 1 and not subdirectories and not any(map(detect_split, tables)):
            partition = f"label={tables[0].partition('.')[0]}"
            advice = (
                f"If each table is one class, move each to a subdirectory such as {partition!r}. "
                f"Otherwise, name the file to read, as in {arguments}."
            )
        raise InputError(
            f"{str(root)!r} holds separate tables, {format_list(tables, 4)}, not one subdirectory or text file per "
            f"class. {advice}"
        )


def _walk_files(root: Path) -> Iterator[Path]:
    def raise_error(error: OSError) -> None:
        raise error

    visited = set()
    for directory_name, subdirectories, file_names in os.walk(root, onerror=raise_error, followlinks=True):
        directory = Path(directory_name)
        if directory.resolve() in visited:  # Symbolic links may form a cycle.
            subdirectories.clear()
            continue
        visited.add(directory.resolve())
        subdirectories[:] = sorted(name for name in subdirectories if not _HIDDEN_FILE.match(name))
        for name in sorted(file_names):
            if not _HIDDEN_FILE.match(name) and (directory / name).is_file():
                yield directory.relative_to(root) / name
