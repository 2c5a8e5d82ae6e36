"""Add the numeric and categorical columns of a corpus to its count matrix."""

from dataclasses import replace

import numpy as np

from autofs.corpus import Corpus
from autofs.features.kinds import NO_KIND
from autofs.features.matrix import ENTRY_DTYPE, MIN_TEXT_COUNT, TermCounts, encode_names
from autofs.runtime.columns import ColumnType, FeatureReader
from autofs.runtime.counter import TextRules

# Bounds the indicators, and so the weights, of a column that counts as one feature.
MAX_CATEGORY_COUNT = 255


def build_feature_reader(corpus: Corpus, rules: TextRules) -> FeatureReader:
    """Return a reader of every column of the training set `corpus`. No label is read."""
    features = corpus.features
    assert features is not None
    assert corpus.layout is not None
    number_type = ColumnType.COUNT if corpus.input_kind == "counts" else ColumnType.NUMERIC
    categories = {
        name: _find_frequent_categories(features.get_column(index), features.categories[name], corpus.duplicate_ids)
        for index, name in enumerate(features.names)
        if name in features.categories
    }
    return FeatureReader(
        terms=features.names,
        rules=rules,
        text_columns=list(corpus.text_columns),
        label_column=corpus.label_column,
        weight_column=corpus.weight_column,
        layout=corpus.layout,
        types=[int(ColumnType.CATEGORICAL if name in categories else number_type) for name in features.names],
        categories=categories,
    )


def build_empty_counts(duplicate_ids: np.ndarray) -> TermCounts:
    """Return a matrix with no column, for rows without text."""
    return TermCounts(
        starts=np.zeros(1, np.int64),
        entries=np.zeros(0, ENTRY_DTYPE),
        kinds=np.zeros(0, np.uint8),
        encoded_names=encode_names([]),
        lengths=np.ones((len(duplicate_ids), 2), np.float32),
        augmentation_pairs=np.zeros((0, 2), np.intp),
        duplicate_ids=duplicate_ids.astype(np.int32),
        examples=np.zeros((0, 1), np.int32),
        skipped_kinds=NO_KIND,
    )


def append_input_columns(counts: TermCounts, reader: FeatureReader, corpus: Corpus) -> TermCounts:
    """Return `counts` with each column of `reader`. An augmented row has the values of its first parent."""
    rows = np.concatenate([np.arange(len(corpus)), counts.augmentation_pairs[:, 0]])
    values = reader.read_table(corpus.inputs).values[rows].tocsc()
    entries = np.zeros(values.nnz, ENTRY_DTYPE)
    entries["row"] = values.indices
    entries["count"] = values.data
    extended_counts = counts.append_columns(reader.terms, np.diff(values.indptr), entries)
    return replace(extended_counts, input_types=np.concatenate([counts.column_types, np.array(reader.types, np.uint8)]))


def _find_frequent_categories(codes: np.ndarray, categories: list[str], duplicate_ids: np.ndarray) -> list[str]:
    """Return the most frequent `categories`, sorted. One from a single distinct row would disclose that row."""
    is_present = ~np.isnan(codes)
    distinct_codes, _ = np.unique([codes[is_present].astype(np.intp), duplicate_ids[is_present]], axis=1)
    row_counts = np.bincount(distinct_codes - 1, minlength=len(categories))
    frequent_indices = np.argsort(-row_counts, kind="stable")[:MAX_CATEGORY_COUNT]
    return [categories[index] for index in np.sort(frequent_indices) if row_counts[index] >= MIN_TEXT_COUNT]
