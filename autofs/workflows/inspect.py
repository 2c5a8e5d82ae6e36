"""Describe a corpus as it is read, before any search."""

from typing import Any

from autofs.corpus import ReadOptions, describe_corpus
from autofs.corpus.inference.feature_leakage import describe_leaks
from autofs.corpus.reading import read_train_test
from autofs.corpus.summary import get_sample_rows


def inspect_corpus(source: str, test_source: str | None, options: ReadOptions) -> dict[str, Any]:
    """Return the output of `autofs inspect --json`: `describe_corpus` with sample rows of each file."""
    train, test = read_train_test(source, test_source, options, lists_unused=True)
    summary = describe_corpus(train, test)
    summary["usable_columns"] = [
        {
            "name": column.name,
            "type": column.column_type,
            "distinct": column.distinct_count,
            "possible_leak": column.leak_accuracy is not None,
        }
        for column in train.unused_columns
    ]
    leaks = {column.name: column.leak_accuracy for column in train.unused_columns if column.leak_accuracy}
    summary["notes"] += describe_leaks(leaks)
    summary["sample_rows"] = get_sample_rows(train)
    if test is not None:
        summary["test"]["sample_rows"] = get_sample_rows(test)
    return summary
