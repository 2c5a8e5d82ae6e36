"""Reads labelled texts from files and Python objects, and splits their rows."""

from autofs.corpus.corpus import Corpus, CorpusLike
from autofs.corpus.duplicates.overlap import find_novel_rows
from autofs.corpus.options import ReadOptions
from autofs.corpus.reading import from_memory, read_corpus, stream_rows
from autofs.corpus.splits import Split, compute_group_ids, make_folds, make_group_folds, split_train_test
from autofs.corpus.summary import describe_corpus

__all__ = [
    "Corpus",
    "CorpusLike",
    "ReadOptions",
    "Split",
    "compute_group_ids",
    "describe_corpus",
    "find_novel_rows",
    "from_memory",
    "make_folds",
    "make_group_folds",
    "read_corpus",
    "split_train_test",
    "stream_rows",
]
