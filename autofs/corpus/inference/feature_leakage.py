"""Detects a feature column that nearly determines the label."""

from collections.abc import Sequence

import numpy as np

from autofs.corpus.corpus import factorize
from autofs.corpus.inference.column_profile import sample_evenly
from autofs.corpus.messages import quote_value
from autofs.runtime.feature_table import FeatureTable

# A column is a possible leak if it avoids this fraction of the errors of predicting the majority class.
_MIN_ERROR_REDUCTION = 0.6
_MIN_ACCURACY = 0.9
_MIN_CERTAIN_ACCURACY = 0.97
# With fewer errors to avoid, one of many columns would do so by chance.
_MIN_BASELINE_ERRORS = 20
_BIN_COUNT = 32
_MAX_CHECKED_COLUMNS = 1000
_MAX_LISTED_LEAKS = 3


def find_leaking_features(features: FeatureTable, labels: Sequence[tuple[str, ...]]) -> dict[str, float]:
    """Return the accuracy of each column that alone predicts nearly every label, highest first."""
    rows = np.array(sample_evenly(range(len(labels))), np.intp)
    classes = factorize(labels[row] for row in rows)
    baseline_error_count = len(rows) - np.bincount(classes).max()
    if baseline_error_count < _MIN_BASELINE_ERRORS:
        return {}
    sample = features.take(rows)
    min_accuracy = max(1 - (1 - _MIN_ERROR_REDUCTION) * baseline_error_count / len(rows), _MIN_ACCURACY)
    entry_counts = sample.values.getnnz(axis=0)
    candidates = np.flatnonzero(entry_counts >= _MIN_ERROR_REDUCTION * baseline_error_count)[:_MAX_CHECKED_COLUMNS]
    accuracies = {}
    for index in candidates:
        name = sample.names[index]
        bins = _assign_bins(sample.get_column(index), name in sample.categories, classes.max() + 1)
        accuracies[name] = _compute_leave_one_out_accuracy(bins, classes)
    ranked_names = sorted(accuracies, key=accuracies.__getitem__, reverse=True)
    strong_names = [name for name in ranked_names if accuracies[name] >= min_accuracy]
    certain_names = [name for name in strong_names if accuracies[name] >= _MIN_CERTAIN_ACCURACY]
    # Several merely strong columns indicate an easy task.
    leaking_names = certain_names if len(strong_names) > len(certain_names) + 1 else strong_names
    return {name: accuracies[name] for name in leaking_names}


def describe_leaks(accuracy_by_name: dict[str, float]) -> list[str]:
    return [
        f"Possible leak: the column {quote_value(name)} alone gives the label of {accuracy:.0%} of the rows. "
        "Use it only if it is known when a new row is classified."
        for name, accuracy in list(accuracy_by_name.items())[:_MAX_LISTED_LEAKS]
    ]


def _assign_bins(values: np.ndarray, is_categorical: bool, class_count: int) -> np.ndarray:
    """Return a bin for each distinct value or, for many distinct numbers, a quantile bin."""
    _, bins, sizes = np.unique(values, return_inverse=True, return_counts=True)
    bin_count = max(min(_BIN_COUNT, len(values) // 5), 2 * class_count)
    if is_categorical or len(sizes) <= bin_count:
        return bins
    return ((sizes.cumsum() - sizes) * bin_count // len(values))[bins]


def _compute_leave_one_out_accuracy(bins: np.ndarray, classes: np.ndarray) -> float:
    """Return the accuracy of predicting the majority class of the other rows in a row's bin. A tie is an error."""
    counts = np.zeros((bins.max() + 1, classes.max() + 1), np.int32)
    np.add.at(counts, (bins, classes), 1)
    second_counts, top_counts = np.sort(counts, axis=1)[:, -2:].T
    return float(top_counts[top_counts - 1 > second_counts].sum() / len(bins))
