"""The options that only Python callers can give: estimators, dict spaces, callable metrics, splitters and callbacks."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from autofs.corpus import Corpus, Split
from autofs.errors import InputError
from autofs.metrics.parsing import name_custom_metric
from autofs.search.space.inline import build_space_source


def convert_python_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Return the user's `options`, none of which is None, as fields of SearchConfig.

    `classifier` becomes part of `space`. A callable `metric` becomes `scorer`, and `metric` its name.
    """
    values = dict(options)
    if "space" in values or "classifier" in values:
        values["space"] = build_space_source(values.get("space"), values.pop("classifier", None))
    metric = values.get("metric")
    if callable(metric):
        values |= {"scorer": metric, "metric": name_custom_metric(metric)}
    elif not isinstance(metric, str | None):
        raise InputError(f"metric must be one metric's name or a callable, not {metric!r}.")
    if "callbacks" in values:
        values["callbacks"] = _list_callbacks(values["callbacks"])
    return values


def _list_callbacks(callbacks: Any) -> list[Any]:
    callbacks = list(callbacks) if isinstance(callbacks, Iterable) else [callbacks]
    for callback in callbacks:
        if not callable(callback):
            raise InputError(f"callbacks takes functions of (study, trial), not {callback!r}.")
    return callbacks


def build_custom_folds(cv: Any, train: Corpus) -> list[Split]:
    """Return the splits of `cv`: a scikit-learn splitter, or an iterable of pairs of indices or boolean masks."""
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(f"cv must be a number of folds, a scikit-learn splitter or an iterable of splits, not {cv!r}.")
    splits = _apply_splitter(cv, train) if hasattr(cv, "split") else cv
    folds = [_convert_split(split, len(train)) for split in splits]
    if not folds:
        raise InputError("cv gives no splits. Pass a splitter, or a list of (training indices, validation indices).")
    return folds


def _apply_splitter(splitter: Any, train: Corpus) -> list[Split]:
    targets = train.encode_targets()
    y = targets if train.multilabel else targets.argmax(axis=1)
    group_arguments = {} if train.groups is None else {"groups": train.groups}
    X = train.texts if train.has_text or train.features is None else train.features.values
    try:
        return list(splitter.split(X, y, **group_arguments))
    except ValueError as error:
        raise InputError(f"cv cannot split the {len(train):,} training rows: {error}") from None


def _convert_split(split: Any, row_count: int) -> Split:
    rows = np.arange(row_count)
    try:
        train_indices, validation_indices = (np.unique(rows[np.asarray(selection)]) for selection in split)
    except (IndexError, TypeError, ValueError):
        train_indices = validation_indices = rows[:0]
    if not (len(train_indices) and len(validation_indices)):
        raise InputError(
            f"Each split of cv must give training and validation indices among the {row_count:,} training rows. "
            "With test_size=0, or with test data, those are the rows that you passed."
        )
    return train_indices, validation_indices
