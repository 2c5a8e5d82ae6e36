"""Scoring of fitted models on the test set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from scipy import sparse

from autofs.corpus import Corpus, compute_group_ids, find_novel_rows
from autofs.corpus.duplicates.feature_rows import find_novel_test_rows
from autofs.features.extra_data import NO_EXTRA_DATA, ExtraTrainingData
from autofs.metrics import Metric, summarize_predictions
from autofs.metrics.assessment import assess_predictions
from autofs.metrics.precision_floor import (
    describe_missed_validation,
    describe_test_precision,
    describe_validation_shortage,
)
from autofs.metrics.rejection import compute_threshold_curve
from autofs.metrics.weights import take_weights
from autofs.records.test_report import TestReport
from autofs.records.trial import Point
from autofs.runtime.columns import merge_counters
from autofs.runtime.model import Model

_MAX_COVERAGE_POINTS = 21
_COVERAGE_DECIMALS = 4


def predict_with_shared_counts(
    models: Sequence[Model], inputs: Any, metric: Metric | None = None
) -> Iterator[np.ndarray]:
    """Yield each model's indicator matrix, or its probabilities if `metric` scores those."""
    for model, values in zip(models, _transform_with_shared_counts(models, inputs), strict=True):
        if metric and metric.needs_probabilities:
            yield model.classifier.predict_proba(values)
        else:
            yield model.classifier.predict_indicators(values)


def _transform_with_shared_counts(models: Sequence[Model], inputs: Any) -> Iterator[Any]:
    """Yield each classifier's input. The `models` share text rules, so `inputs` are tokenized once."""
    terms = list(dict.fromkeys(term for model in models for term in model.counter.terms))
    column_by_term = {term: column for column, term in enumerate(terms)}
    counts, earliness, lengths = merge_counters([model.counter for model in models]).count(inputs)
    # Slicing 1-based entry numbers selects the matching entries of both `counts` and `earliness`.
    entry_numbers = sparse.csr_matrix(
        (np.arange(1, counts.nnz + 1), counts.indices, counts.indptr), counts.shape
    ).tocsc()
    for model in models:
        model_counts = entry_numbers[:, [column_by_term[term] for term in model.counter.terms]].tocsr()
        indices = model_counts.data - 1
        model_counts.data = model.counter.apply_lead(counts.data[indices], earliness[indices])
        yield model.reduce(model.weighter.apply_weights(model_counts, lengths))


@dataclass(frozen=True)
class SplitProfile:
    """How the test rows relate to each other and to the training rows. Each array has an entry per test row."""

    group_ids: np.ndarray
    overlaps_training: np.ndarray
    """Whether a split by autofs would have kept the row with a training row, or with a user's soft target."""
    is_novel: np.ndarray
    """Whether the row has no near-duplicate among the training rows and the unlabeled texts."""

    @classmethod
    def from_corpora(cls, train: Corpus, test: Corpus, extra: ExtraTrainingData = NO_EXTRA_DATA) -> "SplitProfile":
        train_ids, test_ids = np.split(compute_group_ids(train.concatenate(test)), [len(train)])
        texts_with_targets = list(compress(extra.unlabeled_texts, extra.has_soft_target))
        return cls(
            group_ids=test_ids,
            overlaps_training=np.isin(test_ids, train_ids) | ~find_novel_rows(texts_with_targets, test.texts),
            is_novel=find_novel_test_rows(train, test, extra.unlabeled_texts),
        )


def allow_negative_rows(metric: Metric, *corpora: Corpus) -> Metric:
    """Return `metric` with `allow_empty` set if any of `corpora` has a row with no label."""
    return replace(metric, allow_empty=any(() in corpus.labels for corpus in corpora))


def score_test_set(
    points: Sequence[Point],
    models: Sequence[Model],
    train: Corpus,
    test: Corpus,
    metric: Metric,
    profile: SplitProfile | None = None,
) -> list[Point]:
    """Return `points` with their test scores, intervals and assessments. `profile` may be computed in advance."""
    profile = profile or SplitProfile.from_corpora(train, test)
    metric = allow_negative_rows(metric, train, test)
    y_train = train.encode_targets(metric.classes)
    y_true = test.encode_targets(metric.classes)
    unseen_labels = [label for label in test.classes if label not in metric.classes]
    is_novel = profile.is_novel
    novel_weights = take_weights(test.weights, is_novel)
    shortage_message = describe_validation_shortage(metric, y_train, compute_group_ids(train)) if metric.floor else None
    scored_points = []
    for point, model, values in zip(points, models, _transform_with_shared_counts(models, test.inputs), strict=True):
        y_pred, probabilities, confidence = model.classifier.predict_with_confidence(values)
        output = metric.select_output(y_pred, probabilities)
        interval = metric.compute_interval(y_true, output, profile.group_ids, weights=test.weights)
        curve = compute_threshold_curve((y_true == y_pred).all(axis=1), confidence, _MAX_COVERAGE_POINTS)
        assessment = assess_predictions(
            metric,
            y_true,
            output,
            y_train=y_train,
            weights=test.weights,
            train_weights=train.weights,
            interval=interval,
            group_ids=profile.group_ids,
            unseen_labels=unseen_labels,
            overlap_count=int(profile.overlaps_training.sum()),
            unproven_floor_message=describe_missed_validation(metric, point.score) or shortage_message,
        )
        summary = summarize_predictions(
            y_true,
            y_pred,
            metric.classes,
            metric.multilabel,
            metric.allow_empty,
            sparse_confusion=True,
            weights=test.weights,
        )
        report = replace(
            TestReport.from_dict(summary),
            novel_row_count=int(is_novel.sum()),
            novel_score=metric.compute_if_defined(y_true[is_novel], output[is_novel], novel_weights),
            floor_report=describe_test_precision(metric, y_true, y_pred, profile.group_ids),
            coverage=[tuple(round(value, _COVERAGE_DECIMALS) for value in row) for row in curve],
            assessment=assessment,
        )
        test_score = metric(y_true, output, test.weights)
        scored_points.append(replace(point, test_score=test_score, test_interval=interval, test_report=report))
    return scored_points
