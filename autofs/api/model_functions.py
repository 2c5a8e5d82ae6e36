"""Evaluation, explanation and retraining of a fitted model."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autofs.api.arguments import add_column_names, build_read_options
from autofs.api.messages import (
    LOGGER,
    READ_OPTION_NAMES,
    emit_warning,
    format_message,
    translate_options,
    warn_about_skipped_rows,
)
from autofs.corpus import Corpus, ReadOptions, from_memory, read_corpus
from autofs.corpus.unlabeled import read_unlabeled
from autofs.errors import InputError
from autofs.inspection.explanation import explain_model, explain_text
from autofs.runtime.model import Model
from autofs.search.space.inline import build_space_source
from autofs.workflows.evaluate import evaluate_model
from autofs.workflows.export import get_contents_warning
from autofs.workflows.extra_inputs import ExtraInputs
from autofs.workflows.models import TrainingSchema, open_model, read_weighted_corpus
from autofs.workflows.retrain import read_retraining_corpus, retrain_model

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


@translate_options(*READ_OPTION_NAMES)
def evaluate(
    model: Any,
    texts: Any,
    labels: Any = None,
    *,
    sample_weight: Any = None,
    metric: Any = None,
    off_topic: Any = None,
    **read_options: Any,
) -> dict[str, Any]:
    """Score a model on labelled data.

    Parameters
    ----------
    model : Pipeline, AutoFSClassifier, Run or path
        A fitted autofs model, or the path of an export or a run. A run stands for its best point.
    texts, labels, sample_weight
        The data, as for `autofs.optimize`.
    metric : str or callable
        The metric of `score`. The default is the one that the model was selected by.
    off_topic : sequence of str, DataFrame or path
        Texts that belong to no class. The report's `off_topic` gives the fraction that is rejected.
    **read_options
        Fields of `autofs.corpus.ReadOptions`.

    Returns
    -------
    dict
        The output of `autofs evaluate --json`, including `score`, its 95% `interval` and `per_class`.
        Labels, dict keys included, have the model's label type.

    Examples
    --------
    >>> report = autofs.evaluate(run, ["I forgot my password", "Refund my payment"], ["account", "billing"])
    >>> report["per_class"]["account"]["rows"]
    1
    """
    resolved_model = _resolve_model(model)
    schema = TrainingSchema.from_model(resolved_model)
    options = build_read_options(read_options, evaluate)
    read_data = partial(_read_labelled_data, schema, texts, labels, None, sample_weight)
    corpus = read_weighted_corpus(resolved_model, options, read_data)
    warn_about_skipped_rows(corpus)
    off_topic_texts = read_unlabeled(off_topic, schema, with_targets=False).texts
    report = evaluate_model(resolved_model, corpus, metric, off_topic_texts=off_topic_texts)
    _restore_label_keys(report, ["per_class"], _get_label_by_name(resolved_model))
    _restore_label_keys(report, ["unseen_labels"], dict(zip(corpus.classes, corpus.class_values, strict=True)))
    return report


@translate_options()
def explain(model: Any, text: Any = None) -> dict[str, Any]:
    """Explain a model by its term weights, or one prediction by the contribution of each term.

    Parameters
    ----------
    model : Pipeline, AutoFSClassifier, Run or path
        As for `autofs.evaluate`.
    text : str, dict or array-like
        The text, or the row of features, whose prediction is explained. Without it, the whole model is.

    Returns
    -------
    dict
        The output of `autofs explain --json`. For a model, `classes` has the terms `for` and `against` each class.
        For a text, it has the `label`, the `probabilities`, and the matched `terms` with their `contributions`.

    Examples
    --------
    >>> explanation = autofs.explain(run, "My invoice is wrong")
    >>> explanation["label"]
    'billing'
    """
    resolved_model = _resolve_model(model)
    label_by_name = _get_label_by_name(resolved_model)
    if text is None:
        report = explain_model(resolved_model)
        _restore_label_keys(report, ["classes"], label_by_name)
        return report
    report = explain_text(resolved_model, text)
    names = report["label"]
    report["label"] = [label_by_name[name] for name in names] if isinstance(names, list) else label_by_name[names]
    _restore_label_keys(report, ["probabilities", "length", "intercept", "interaction", "score"], label_by_name)
    for term in report["terms"]:
        _restore_label_keys(term, ["contributions"], label_by_name)
    return report


@translate_options(*READ_OPTION_NAMES, group="groups")
def retrain(
    model: Any,
    texts: Any,
    labels: Any = None,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    same_terms: bool = False,
    space: Any = None,
    classifier: Any = None,
    unlabeled: Any = None,
    teacher: str | os.PathLike[str] | None = None,
    off_topic: Any = None,
    **read_options: Any,
) -> "Pipeline":
    """Fit a new model with the recipe and size of `model` on new data, without a search.

    Parameters
    ----------
    model : Pipeline, AutoFSClassifier, Run or path
        As for `autofs.evaluate`. It is not changed.
    texts, labels, groups, sample_weight
        The data, as for `autofs.optimize`.
    same_terms : bool
        Keep the model's terms, instead of selecting terms again.
    space : str, path or dict
        The model's search space. Required if that space has a dictionary or imports methods.
    classifier : estimator or list of estimators
        The `classifier` of the search. Required if the model was fitted with it.
    unlabeled, teacher, off_topic
        As for `autofs.optimize`. A model does not record their values, so give them again.
    **read_options
        Fields of `autofs.corpus.ReadOptions`.

    Returns
    -------
    Pipeline
        The new model.

    Examples
    --------
    >>> new_model = autofs.retrain(run, texts, labels, same_terms=True)
    >>> new_model.predict(["My invoice is wrong"]).tolist()
    ['billing']
    """
    resolved_model = _resolve_model(model)
    if isinstance(groups, str):
        read_options["group"] = groups
        groups = None
    schema = TrainingSchema.from_model(resolved_model, allows_new_classes=True)
    read_data = partial(_read_labelled_data, schema, texts, labels, groups, sample_weight)
    options = build_read_options(read_options, retrain)
    corpus = read_retraining_corpus(resolved_model, options, read_data)
    warn_about_skipped_rows(corpus)
    for note in corpus.notes:
        _log_message(note)
    extra_inputs = ExtraInputs(
        unlabeled=unlabeled,
        teacher=teacher,
        off_topic=off_topic,
        encoding=options.encoding,
        on_message=_log_message,
        on_warning=emit_warning,
    )
    space_source = None if space is None and classifier is None else build_space_source(space, classifier)
    new_model = retrain_model(resolved_model, corpus, same_terms, space_source, extra_inputs)
    emit_warning(get_contents_warning(new_model))
    return new_model.pipeline()


def _log_message(text: str) -> None:
    LOGGER.info("%s", format_message(text))


def _get_label_by_name(model: Model) -> dict[str, Any]:
    return dict(zip(model.classifier.class_names, model.classifier.classes, strict=True))


def _restore_label_keys(report: dict[str, Any], fields: list[str], label_by_name: dict[str, Any]) -> None:
    """Re-key each of `fields` by typed label. The reports use class names, as JSON keys must be strings."""
    for field in fields:
        if report[field]:
            report[field] = {label_by_name[name]: value for name, value in report[field].items()}


def _resolve_model(model: Any) -> Model:
    if isinstance(model, str | os.PathLike):
        return open_model(Path(model))
    pipeline = getattr(model, "pipeline_", model)
    if not hasattr(pipeline, "about_"):
        raise InputError(f"This {type(model).__name__} is no fitted autofs model. Pass run.model(), a run or a path.")
    return Model.from_pipeline(pipeline)


def _read_labelled_data(
    schema: TrainingSchema, texts: Any, labels: Any, groups: Any, sample_weight: Any, options: ReadOptions
) -> Corpus:
    if isinstance(texts, str | os.PathLike):
        corpus = read_corpus(Path(texts), add_column_names(options, labels, groups, sample_weight), like=schema)
    else:
        corpus = from_memory(texts, labels, options, groups=groups, sample_weight=sample_weight, like=schema)
    return corpus
