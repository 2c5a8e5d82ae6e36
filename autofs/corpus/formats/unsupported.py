"""Recognizable formats that are rejected, each with conversion advice."""

import re

from autofs.corpus.formats import svmlight
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.io.source import Source
from autofs.corpus.options import ReadOptions
from autofs.errors import InputError

_DOCBIN_ADVICE = (
    "a spaCy DocBin, which only spaCy can decode. Convert it to JSON Lines, and name that file:\n"
    'python -c "import sys, spacy, srsly; from spacy.tokens import DocBin; '
    "srsly.write_jsonl(sys.argv[2], (dict(text=d.text, cats=d.cats) "
    'for d in DocBin().from_disk(sys.argv[1]).get_docs(spacy.vocab.Vocab())))" IN.spacy OUT.jsonl'
)
_BINARY_SIGNATURES = {
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Extract it, and name a file or directory from it.",
    rb"version https://git-lfs": "a Git LFS pointer, not the data. Fetch that with `git lfs pull`.",
    rb"%PDF-|SQLite format 3|\x80[\x02-\x05]|ARROW1|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": (
        "in a binary format that autofs does not read. Extract it, or save the rows as CSV or Parquet."
    ),
}
_ZLIB_SIGNATURE = b"\x78\x9c"
_CONTROL_CHARACTERS = re.compile(r"[\x01-\x08\x0e-\x1a]|\0{1,40}")
_MARKUP_START = re.compile(r"\s*<(!doctype html|html[\s>]|\?xml )", re.IGNORECASE)
_SAMPLE_CHARS = 20_000


def reject_binary_formats(source: Source) -> None:
    if source.head.startswith(_ZLIB_SIGNATURE) and source.suffix in (".spacy", ""):
        raise InputError(f"{source.name} is {_DOCBIN_ADVICE}")
    for signature, description in _BINARY_SIGNATURES.items():
        if re.match(signature, source.head):
            raise InputError(f"{source.name} is {description}")


def reject_text_formats(text: DecodedText, options: ReadOptions) -> None:
    sample = text.head[:_SAMPLE_CHARS]
    if len(_CONTROL_CHARACTERS.findall(sample)) > 10 + len(sample) / 20 and not options.separator:
        raise InputError(f"{text.name} is not text. Save the rows as CSV, or name the --encoding.")
    if options.separator:
        reject_feature_matrix(text)
    _reject_matrix_market(text)
    if text.source.streaming:
        return
    if text.is_short and not text.head.strip():
        raise InputError(f"{text.name} is empty. Check that it was saved completely.")
    if _MARKUP_START.match(sample) and not options.separator:
        raise InputError(
            f"{text.name} is an HTML or XML page. If it is a download, fetch the raw file; "
            "otherwise save the rows as CSV, or put the pages in one directory per class."
        )


def reject_feature_matrix(text: DecodedText) -> None:
    """Raise InputError for a matrix where each line should be a text."""
    _reject_matrix_market(text)
    if svmlight.matches_format(text):
        raise InputError(
            f"{text.name} is a numeric feature matrix in svmlight (LIBSVM) format, not text. "
            "Name the file itself, without --separator."
        )


def _reject_matrix_market(text: DecodedText) -> None:
    """Raise InputError for a Matrix Market file, whose indices would otherwise be read as words."""
    if text.head[:100].lstrip().lower().startswith("%%matrixmarket"):
        raise InputError(
            f"{text.name} is a numeric feature matrix in Matrix Market format, which has no labels. "
            "Save it with its labels as svmlight, or pass both to autofs.optimize(X, y)."
        )
