"""Score a model on labelled texts, and test its difference from another model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from autofs.corpus import Corpus, ReadOptions, compute_group_ids
from autofs.corpus.messages import format_list
from autofs.corpus.unlabeled import read_unlabeled
from autofs.errors import InputError
from autofs.evaluation.test_scoring import allow_negative_rows
from autofs.inspection.predictions import BatchPrediction, compute_weighted_values
from autofs.metrics import (
    Metric,
    bootstrap_difference,
    parse_metric,
    run_mcnemar_test,
    summarize_predictions,
)
from autofs.metrics.assessment import assess_predictions
from autofs.metrics.intervals import compute_proportion_interval
from autofs.metrics.parsing import METRIC_NAMES, is_custom_metric
from autofs.metrics.precision_floor import describe_test_precision
from autofs.metrics.rejection import (
    compute_calibration_error,
    compute_threshold_curve,
    find_admission_threshold,
    floor_confidence,
)
from autofs.metrics.significance import name_difference_test
from autofs.metrics.weights import take_weights
from autofs.runtime.columns import FeatureReader, has_encoded_columns
from autofs.runtime.metadata import SearchSettings
from autofs.runtime.model import Model
from autofs.workflows.models import TrainingSchema, read_corpus_for_model, read_weighted_corpus

_MAX_LISTED_CLASSES = 5


def resolve_metric(model: Model, classes: Sequence[str], multilabel: bool, name: Any = None) -> Metric:
    """Return the metric `name`, which may be a callable, or by default the metric that selected `model`."""
    if name:
        value_by_name = dict(zip(model.classifier.class_names, model.classifier.classes, strict=True))
        class_values = [value_by_name.get(label, label) for label in classes]
        return parse_metric(name, classes, multilabel, class_values=class_values)
    settings = model.metadata.settings or SearchSettings()
    if settings.min_precision:
        return parse_metric(None, classes, multilabel, settings.min_precision)
    return parse_metric(get_metric_option(model, multilabel), classes, multilabel)


def get_metric_option(model: Model, multilabel: bool) -> str | None:
    """Return the value of --metric that selected `model`, for data that is or is not `multilabel`.

    A callable is not stored, so it gives None.
    """
    settings = model.metadata.settings or SearchSettings()
    # The default for single-label data does not carry over to multi-label data, nor the reverse.
    default_option = model.metadata.metric_option if multilabel == model.classifier.multilabel else None
    option = default_option or settings.metric
    return None if is_custom_metric(option) else option


def compute_rows_digest(corpus: Corpus) -> str:
    """Return the digest of the inputs and labels alone, which is independent of groups, dates and weights."""
    return replace(corpus, groups=None, order=None, weights=None).digest


def evaluate_file(
    model: Model,
    source: str | Path,
    options: ReadOptions,
    metric_name: str | None = None,
    other_model: Model | None = None,
    off_topic: str | Path | None = None,
) -> dict[str, Any]:
    """Return the output of `autofs evaluate --json`, with a comparison against `other_model` if it is given.

    Rows are grouped by `options.group`, or else by the model's group column if the file has it.
    `off_topic` is a file of texts that belong to no class.
    """
    requested_group = options.group
    training_group = (model.metadata.split_by or {}).get("group")
    options = replace(options, group=requested_group or training_group)
    corpus = read_weighted_corpus(model, options, partial(read_corpus_for_model, model, source))
    if requested_group and corpus.groups is None:
        raise InputError(f"--group: {corpus.name} has no column {requested_group!r}. Check its name.")
    corpus = replace(corpus, text_rules=model.counter.rules)
    group_ids = compute_group_ids(corpus)
    notes = list(corpus.notes)
    off_topic_texts: list[str] = []
    if off_topic is not None:
        schema = TrainingSchema.from_model(model)
        sample = read_unlabeled(off_topic, schema, with_targets=False, encoding=options.encoding)
        off_topic_texts = sample.texts
        notes += sample.notes
    report = evaluate_model(model, corpus, metric_name, group_ids, off_topic_texts)
    report["notes"] = notes
    report["against"] = None
    if other_model:
        other_corpus = corpus
        # Standard input cannot be read twice.
        has_other_columns = other_model.counter.text_columns != model.counter.text_columns
        if (has_other_columns or isinstance(other_model.counter, FeatureReader)) and str(source) != "-":
            other_corpus = read_corpus_for_model(
                other_model, source, replace(options, weight=corpus.weight_column or None)
            )
        report["against"] = _compare_models(
            model, corpus, other_model, other_corpus, metric_name=metric_name, group_ids=group_ids
        )
    return report


def evaluate_model(
    model: Model,
    corpus: Corpus,
    metric_name: str | None = None,
    group_ids: np.ndarray | None = None,
    off_topic_texts: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the report of docs/using-models.md. `group_ids` defaults to `compute_group_ids(corpus)`."""
    classes = model.classifier.class_names
    multilabel = model.classifier.multilabel
    _check_classes_overlap(classes, corpus)
    if group_ids is None:
        group_ids = compute_group_ids(corpus)
    metric = allow_negative_rows(resolve_metric(model, classes, multilabel, metric_name), corpus)
    values = compute_weighted_values(model, corpus.inputs)
    prediction = BatchPrediction.from_values(model, values)
    y_true = corpus.encode_targets(classes)
    y_pred = prediction.indicators
    weights = corpus.weights
    metric.check_rows(y_true, weights, f"rows of {corpus.name}")

    scores = _compute_metric_scores(metric, y_true, prediction, group_ids, weights)
    summary = summarize_predictions(y_true, y_pred, classes, multilabel, metric.allow_empty, weights=weights)
    for column, class_scores in enumerate(summary["per_class"].values()):
        class_scores.update(_compute_class_intervals(y_true[:, column], y_pred[:, column], group_ids, weights))
    unseen_labels = {label: row_count for label, row_count in corpus.class_counts.items() if label not in classes}
    assessment = assess_predictions(
        metric,
        y_true,
        metric.select_output(y_pred, prediction.probabilities),
        group_ids=group_ids,
        weights=weights,
        interval=scores[metric.name]["interval"],
        unseen_labels=list(unseen_labels),
        is_training_corpus=_is_training_corpus(model, corpus),
    )
    is_correct = (y_true == y_pred).all(axis=1)
    off_topic_corpus = None
    if off_topic_texts:
        no_labels: list[tuple[str, ...]] = [()] * len(off_topic_texts)
        off_topic_corpus = replace(
            corpus, texts=list(off_topic_texts), labels=no_labels, groups=None, order=None, weights=None
        )
    term_count = len(model.counter.terms)
    return {
        "corpus": corpus.name,
        "rows": len(corpus),
        "independent_rows": len(np.unique(group_ids)),
        "skipped": corpus.skipped,
        "terms": term_count,
        "metric": metric.name,
        "score": scores[metric.name]["value"],
        "interval": scores[metric.name]["interval"],
        "metrics": scores,
        "per_class": summary["per_class"],
        "confusion": summary.get("confusion"),
        **_summarize_confidence(model, is_correct, prediction.confidence, off_topic_corpus),
        "uncovered": 0.0
        if has_encoded_columns(model.counter)
        else float(np.mean(values[:, :term_count].getnnz(axis=1) == 0)),
        "unseen_labels": unseen_labels,
        "floor_report": describe_test_precision(metric, y_true, y_pred, group_ids),
        "assessment": assessment.to_dict(),
    }


def _summarize_confidence(
    model: Model, is_correct: np.ndarray, confidence: np.ndarray, off_topic: Corpus | None
) -> dict[str, Any]:
    """Return the report's keys `calibration_error`, `coverage`, `abstention` and `off_topic`."""
    curve = [
        {"min_confidence": threshold, "answered": coverage, "accuracy": accuracy}
        for threshold, coverage, accuracy in compute_threshold_curve(is_correct, confidence)
    ]
    summary: dict[str, Any] = {
        "calibration_error": compute_calibration_error(is_correct, confidence),
        "coverage": curve,
        "abstention": None,
        "off_topic": None,
    }
    stored_threshold = model.classifier.min_confidence
    if stored_threshold:
        is_answered = confidence >= stored_threshold
        summary["abstention"] = {
            "min_confidence": stored_threshold,
            "answered": float(is_answered.mean()),
            "accuracy": float(is_correct[is_answered].mean()) if is_answered.any() else None,
        }
    if off_topic is not None:
        off_topic_values = compute_weighted_values(model, off_topic.texts)
        off_topic_confidence = BatchPrediction.from_values(model, off_topic_values).confidence
        for row in curve:
            row["off_topic_rejected"] = float(np.mean(off_topic_confidence < row["min_confidence"]))
        threshold = stored_threshold or find_admission_threshold(floor_confidence(confidence))
        is_rejected = off_topic_confidence < threshold
        summary["off_topic"] = {
            "rows": len(off_topic),
            "min_confidence": threshold,
            "answered": float(np.mean(confidence >= threshold)),
            "rejection_rate": float(is_rejected.mean()),
            "interval": list(compute_proportion_interval(is_rejected, compute_group_ids(off_topic))),
        }
    return summary


def _check_classes_overlap(model_classes: list[str], corpus: Corpus) -> None:
    if set(model_classes).isdisjoint(corpus.classes):
        raise InputError(
            f"The model's classes are {format_list(model_classes, _MAX_LISTED_CLASSES)}, and {corpus.name} has none "
            f"of them, only {format_list(corpus.classes, _MAX_LISTED_CLASSES)}. Spell the labels as in training."
        )


def _is_training_corpus(model: Model, corpus: Corpus) -> bool:
    """A model stores no texts, so only the whole corpus can be recognised, by its digest."""
    digest = model.metadata.corpus_digest
    return digest is not None and digest in (corpus.digest, compute_rows_digest(corpus))


def _compute_metric_scores(
    primary_metric: Metric,
    y_true: np.ndarray,
    prediction: BatchPrediction,
    group_ids: np.ndarray,
    weights: np.ndarray | None,
) -> dict[str, dict[str, Any]]:
    """Return the value and confidence interval of `primary_metric` and of each standard metric, by name."""
    metric_by_name = {metric.name: metric for metric in [primary_metric, *map(primary_metric.with_kind, METRIC_NAMES)]}
    scores = {}
    for name, metric in metric_by_name.items():
        output = metric.select_output(prediction.indicators, prediction.probabilities)
        interval = metric.compute_interval(y_true, output, group_ids, weights=weights)
        scores[name] = {"value": metric(y_true, output, weights), "interval": list(interval)}
    return scores


def _compute_class_intervals(
    is_actual: np.ndarray, is_predicted: np.ndarray, group_ids: np.ndarray, weights: np.ndarray | None
) -> dict[str, list[float]]:
    def compute_interval(successes: np.ndarray, rows: np.ndarray) -> list[float]:
        return list(compute_proportion_interval(successes[rows], group_ids[rows], take_weights(weights, rows)))

    return {
        "precision_interval": compute_interval(is_actual, rows=is_predicted),
        "recall_interval": compute_interval(is_predicted, rows=is_actual),
    }


def _compare_models(
    model: Model,
    corpus: Corpus,
    other_model: Model,
    other_corpus: Corpus,
    *,
    metric_name: str | None,
    group_ids: np.ndarray,
) -> dict[str, Any]:
    """Test the score of `model` minus that of `other_model`. The corpora are the same rows, in each one's columns."""
    multilabel = model.classifier.multilabel
    if multilabel != other_model.classifier.multilabel:
        raise InputError("One model is multi-label and the other is single-label. Evaluate them separately.")
    if corpus.labels != other_corpus.labels:
        raise InputError("The models read different columns, and so different rows. Name one for both with --text.")
    classes = list(dict.fromkeys(model.classifier.class_names + other_model.classifier.class_names))
    metric = allow_negative_rows(resolve_metric(model, classes, multilabel, metric_name), corpus)
    y_true = corpus.encode_targets(classes)
    weights = corpus.weights
    y_pred, probabilities = predict_for_classes(model, corpus, classes)
    other_y_pred, other_probabilities = predict_for_classes(other_model, other_corpus, classes)
    output = metric.select_output(y_pred, probabilities)
    other_output = metric.select_output(other_y_pred, other_probabilities)
    is_correct = (y_pred == y_true).all(axis=1)
    is_other_correct = (other_y_pred == y_true).all(axis=1)

    bootstrap = bootstrap_difference(metric, y_true, output, other_output, group_ids, weights=weights)
    if metric.kind == "accuracy":
        test_name = "McNemar's exact test"
        p_value = run_mcnemar_test(is_correct, is_other_correct, group_ids, weights)
    else:
        test_name = name_difference_test(metric)
        p_value = bootstrap.p
    return {
        "metric": metric.name,
        "scores": [metric(y_true, output, weights), metric(y_true, other_output, weights)],
        "terms": [len(model.counter.terms), len(other_model.counter.terms)],
        "difference": float(bootstrap.difference),
        "interval": [bootstrap.low, bootstrap.high],
        "test": test_name,
        "p": p_value,
        "meets_floor": [metric.meets_floor(y_true, y_pred), metric.meets_floor(y_true, other_y_pred)],
        "only_right": [int((is_correct & ~is_other_correct).sum()), int((is_other_correct & ~is_correct).sum())],
    }


def predict_for_classes(model: Model, corpus: Corpus, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return indicators and probabilities with a column for each of `classes`: 0 if `model` lacks the class."""
    indicators, probabilities, _ = model.classifier.predict_with_confidence(model.transform(corpus.inputs))
    column_by_name = {name: column for column, name in enumerate(model.classifier.class_names)}
    columns = [column_by_name.get(name, -1) for name in classes]
    padding = ((0, 0), (0, 1))
    return np.pad(indicators, padding)[:, columns], np.pad(probabilities, padding)[:, columns]
