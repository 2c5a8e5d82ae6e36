"""JSON-serializable descriptions of a corpus."""

from collections import Counter
from typing import Any

import numpy as np

from autofs.corpus.corpus import Corpus
from autofs.corpus.duplicates.feature_rows import find_novel_test_rows
from autofs.corpus.duplicates.overlap import find_repeated_rows
from autofs.runtime.feature_table import FeatureTable

_MAX_LISTED_FEATURES = 100


def describe_corpus(corpus: Corpus, test: Corpus | None = None, *, near: bool = True) -> dict[str, Any]:
    """Return the row, class and duplicate counts, and the notes. Unless `near`, near-duplicate counts are None.

    `duplicates` counts rows whose text equals an earlier one's, and `near_duplicates` the further rows
    with a near-duplicate before them. `conflicting_duplicates` counts all rows of texts that have
    conflicting labels. Under `test`, `overlap` counts rows whose text is in the corpus, and
    `near_overlap` the further rows with a near-duplicate there.
    """
    text_ids = corpus.text_ids.tolist()
    label_set_counts = Counter(text_id for text_id, _ in set(zip(text_ids, corpus.labels, strict=True)))
    duplicate_count = len(corpus) - len(label_set_counts)
    lengths = np.array([len(text) for text in corpus.texts] or [0])
    summary = {
        **_describe_contents(corpus),
        "multilabel": corpus.multilabel,
        "groups": None if corpus.groups is None else len(set(corpus.groups) - {""}),
        "split_by": dict(corpus.split_by),
        "leaking_columns": list(corpus.leaking_columns),
        "duplicates": duplicate_count,
        "conflicting_duplicates": sum(label_set_counts[text_id] > 1 for text_id in text_ids),
        "near_duplicates": _count_near_duplicates(corpus) if near else None,
        "lengths": {
            "min": int(lengths.min()),
            "median": int(np.median(lengths)),
            "mean": round(float(lengths.mean()), 1),
            "max": int(lengths.max()),
        },
        "test": None,
    }
    if test is not None:
        overlap_count = int(np.isin(test.text_hashes, corpus.text_hashes).sum())
        summary["test"] = {
            **_describe_contents(test),
            "overlap": overlap_count,
            "near_overlap": max(int((~find_novel_test_rows(corpus, test)).sum()) - overlap_count, 0) if near else None,
            "unseen_classes": sorted(set(test.classes) - set(corpus.classes)),
        }
    return summary


def _count_near_duplicates(corpus: Corpus) -> int:
    text_rows = np.flatnonzero(list(map(bool, corpus.texts)))
    if not len(text_rows):
        return 0
    duplicate_count = len(text_rows) - len(np.unique(corpus.text_ids[text_rows]))
    return int(find_repeated_rows([corpus.texts[row] for row in text_rows]).sum()) - duplicate_count


def _describe_contents(corpus: Corpus) -> dict[str, Any]:
    summary: dict[str, Any] = {
        "name": corpus.name,
        "rows": len(corpus),
        "text": list(corpus.text_columns),
        "label": corpus.label_column,
        "classes": dict(corpus.class_counts),
        "skipped": dict(corpus.skipped),
        "notes": list(corpus.notes),
    }
    if corpus.features is not None:
        summary["features"] = {
            "count": len(corpus.features.names),
            "categorical": len(corpus.features.categories),
            "names": corpus.features.names[:_MAX_LISTED_FEATURES],
        }
    if corpus.weights is not None:
        summary["weight"] = corpus.weight_column
    return summary


_SAMPLE_ROW_COUNT = 5
_MAX_TEXT_LENGTH = 200
_SAMPLE_VALUE_COUNT = 8


def get_sample_rows(corpus: Corpus) -> list[dict[str, Any]]:
    """Return the first two rows, the last one and some in between, with typed labels and truncated texts."""
    later_indices = np.linspace(min(1, len(corpus) - 1), len(corpus) - 1, _SAMPLE_ROW_COUNT - 1, dtype=int)
    value_by_class = dict(zip(corpus.classes, corpus.class_values, strict=True))
    rows = []
    for index in sorted({0, *later_indices.tolist()}):
        text = corpus.texts[index]
        labels = [value_by_class[name] for name in corpus.labels[index]]
        rows.append(
            {
                "row": index + 1,
                "label": labels if corpus.multilabel else labels[0],
                "text": text if len(text) <= _MAX_TEXT_LENGTH else text[: _MAX_TEXT_LENGTH - 3] + "...",
            }
        )
        if corpus.features is not None:
            rows[-1]["features"] = _get_sample_values(corpus.features, index)
    return rows


def _get_sample_values(features: FeatureTable, row_index: int) -> dict[str, str | float | None]:
    """Return the first values of a row or, if there are many columns, its first non-zero ones. None is missing."""
    row = features.values[row_index].toarray()[0]
    columns = np.arange(len(row)) if len(row) <= _SAMPLE_VALUE_COUNT else np.flatnonzero(row)[:_SAMPLE_VALUE_COUNT]
    values: dict[str, str | float | None] = {}
    for column in columns:
        name = features.names[column]
        if np.isnan(row[column]):
            values[name] = None
        elif name in features.categories:
            values[name] = features.categories[name][int(row[column]) - 1][:_MAX_TEXT_LENGTH]
        else:
            values[name] = float(str(row[column]))
    return values
