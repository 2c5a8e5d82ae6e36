"""Fit a model's recipe on another corpus, with new decision thresholds and calibration."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import loky
import numpy as np

from autofs.corpus import Corpus, ReadOptions, make_folds
from autofs.corpus.language import filter_by_language
from autofs.corpus.reading import read_train_test
from autofs.errors import InputError
from autofs.evaluation.count_augmentation import count_augmented_rows
from autofs.evaluation.dataset import EvaluationDataset, VocabularyConfig, normalize_kept_terms
from autofs.evaluation.distillation import count_augmented_samples
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.test_scoring import allow_negative_rows
from autofs.evaluation.trial_runner import TrialTask
from autofs.features import TermKind, parse_kinds
from autofs.features.extra_data import ExtraTrainingData
from autofs.methods import KINDS, list_methods
from autofs.metrics.parsing import is_custom_metric
from autofs.records.recipe import Recipe
from autofs.records.run import RunMetadata
from autofs.runtime.metadata import SearchSettings, TextSettings
from autofs.runtime.model import Model
from autofs.search.space.inline import SpaceSource
from autofs.search.space.loading import list_presets, load_space
from autofs.storage.run_directory import RunDirectory
from autofs.workflows.evaluate import compute_rows_digest, get_metric_option, predict_for_classes, resolve_metric
from autofs.workflows.extra_inputs import ExtraInputs, LoadedInputs, count_unused_rows, describe_selection, embed_texts
from autofs.workflows.models import read_weighted_corpus
from autofs.workflows.optimize.config import format_flag
from autofs.workflows.optimize.plan import choose_fold_count
from autofs.workflows.optimize.workload_limits import compute_max_unlabeled_count

_PRESET_MIN_DF = 2


def read_retraining_corpus(model: Model, options: ReadOptions, read: Callable[[ReadOptions], Corpus]) -> Corpus:
    """Call `read` with `options`, whose group and date columns default to those of the model's training split."""
    training_split = dict(model.metadata.split_by or {})
    if options.order_by:
        training_split.pop("date_format", None)
    inherited_values: dict[str, Any] = {
        name: value for name, value in training_split.items() if not getattr(options, name)
    }
    effective_options = replace(options, **inherited_values)
    corpus = read_weighted_corpus(model, effective_options, read)

    notes = list(corpus.notes)
    for name, flag in (("group", "--group"), ("order_by", "--order-by")):
        column = getattr(effective_options, name)
        if not column:
            continue
        has_column = name in corpus.split_by
        if name in inherited_values:
            effect = "So are these rows." if has_column else f"{corpus.name} lacks it, so the folds ignore it."
            notes.append(f"The model's rows were split by {flag} {column!r}. {effect}")
        elif not has_column:
            raise InputError(f"{flag}: {corpus.name} has no column {column!r}. Check its name.")
    return replace(corpus, notes=tuple(notes), skipped=count_unused_rows(corpus))


def retrain_model(
    model: Model,
    corpus: Corpus,
    same_terms: bool = False,
    space: SpaceSource | None = None,
    extra_inputs: ExtraInputs | None = None,
    run: RunDirectory | None = None,
) -> Model:
    """Return a model of the same recipe and size, cross-validated and fitted on `corpus`. It has no test score.

    `same_terms` skips feature selection. `space` is the path of the model's search space, which is needed only if
    it has a dictionary or imports plugin methods. With the model's `run`, `extra_inputs` default to the run's.
    """
    metadata = model.metadata
    settings = metadata.settings
    if metadata.recipe is None or metadata.requested_size is None or settings is None:
        raise InputError("This model does not record its recipe. Retrain the run that it came from.")
    if len(corpus.classes) < 2:
        raise InputError(f"{corpus.name} has one class, {corpus.classes[0]!r}. Training needs at least two.")
    corpus_digest = compute_rows_digest(corpus)
    corpus = replace(_restore_label_types(model, corpus), text_rules=model.counter.rules)
    text_options = _load_text_options(model, space, same_terms)
    if text_options.get("only_language"):
        corpus = filter_by_language(corpus, text_options["only_language"])

    extra_inputs = extra_inputs or ExtraInputs()
    if corpus.features is not None and extra_inputs.teacher:
        raise InputError("--teacher embeds texts alone, so it cannot be used with feature columns.")
    if is_custom_metric(settings.metric):
        extra_inputs.on_warning(f"The metric {settings.metric} is not stored, so retraining uses the default metric.")
    inputs = extra_inputs.load(corpus, settings.seed, run.metadata.extra_sources if run else None)
    for name in settings.extra_inputs:
        if name not in inputs.sources.options:
            extra_inputs.on_warning(f"The model was trained with {format_flag(name)}, but is retrained without it.")
    extra = _prepare_extra_data(model, inputs, extra_inputs, run.unlabeled_count if run else None)
    corpus = inputs.corpus

    recipe = Recipe(metadata.recipe)
    if not extra.is_empty and not run:
        recipe["distil"] = True  # Otherwise the unlabeled texts and the teacher would have no effect.
    if settings.space in list_presets():
        # The presets of 0.2.0 allowed terms that occur in a single text, from which a row can be reconstructed.
        recipe["min_df"] = max(recipe["min_df"], _PRESET_MIN_DF)
    size = len(model.counter.terms) if same_terms else metadata.requested_size
    training_recipe = _adapt_recipe(recipe, corpus, extra, size, same_terms)
    dataset = _build_dataset(model, corpus, training_recipe, settings, text_options, extra)
    known_names = [*model.counter.terms, *corpus.feature_names]
    kept_terms = normalize_kept_terms(model.counter.terms if same_terms else settings.keep, model.counter, known_names)
    counted_texts = corpus.texts + (extra.unlabeled_texts if dataset.has_extra_data else [])
    evaluator = Evaluator(dataset.with_kept_terms(kept_terms, counted_texts))
    try:
        candidates = evaluator.validate(TrialTask(0, training_recipe, sizes=(size,))).candidates
        ((point, new_model),) = evaluator.refit(training_recipe, candidates)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"The model's recipe cannot be fitted on {corpus.name} ({error}). Run a new search with `autofs optimize`."
        ) from None

    new_model.metadata = replace(
        new_model.metadata,
        stability=None if same_terms else new_model.metadata.stability,
        point_id=metadata.point_id,
        requested_size=metadata.requested_size,
        settings=replace(settings, extra_inputs=inputs.sources.options),
        text_settings=metadata.text_settings,
        recipe=dict(recipe),
        term_count=point.terms,
        dimension_count=point.dimensions,
        score=point.score,
        uncovered_fraction=point.uncovered_fraction,
        metric_name=dataset.metric.name,
        metric_option=get_metric_option(model, corpus.multilabel),
        corpus_name=corpus.name,
        corpus_digest=corpus_digest,
        row_count=len(corpus),
        split_by=dict(corpus.split_by),
        autofs_version=version("autofs"),
    )
    return new_model.with_min_confidence(model.classifier.min_confidence)


def _prepare_extra_data(
    model: Model, inputs: LoadedInputs, extra_inputs: ExtraInputs, max_count: int | None
) -> ExtraTrainingData:
    """Select at most `max_count` of the unlabeled texts, and embed them and the corpus."""
    corpus = inputs.corpus
    candidate_count = compute_max_unlabeled_count(corpus, inputs.data.unlabeled_texts, None)
    extra = inputs.data.select_unlabeled(corpus, None, corpus.classes, candidate_count)
    for note in (*inputs.notes, *describe_selection(extra, inputs.total_count)):
        extra_inputs.on_message(note)
    return embed_texts(
        extra.take_unlabeled(np.arange(len(extra.unlabeled_texts))[:max_count]),
        corpus.texts,
        model.counter.rules,
        thread_count=loky.cpu_count(),
        on_progress=extra_inputs.on_progress,
    )


def _restore_label_types(model: Model, corpus: Corpus) -> Corpus:
    """Give `corpus` the model's typed label values, which a file cannot carry, unless it has new classes."""
    value_by_name = dict(zip(model.classifier.class_names, model.classifier.classes, strict=True))
    if all(isinstance(value, str) for value in value_by_name.values()):
        return replace(corpus, label_values={name: name for name in corpus.classes})
    if value_by_name.keys() >= set(corpus.classes):
        return replace(corpus, label_values=value_by_name)
    return corpus


def _load_text_options(model: Model, space: SpaceSource | None, same_terms: bool) -> Mapping[str, Any]:
    """Return the `[text]` table. Loading a space executes its imports, so a path stored in `model` is never used."""
    if space:
        return load_space(space).text
    text_settings = model.metadata.text_settings or TextSettings()
    if text_settings.has_dictionary and not same_terms:
        raise InputError("The model's terms come from a search space's dictionary. Name that space with --space.")
    return {"only_language": text_settings.only_language}


def _adapt_recipe(recipe: Recipe, corpus: Corpus, extra: ExtraTrainingData, size: int, same_terms: bool) -> Recipe:
    """Return a copy of `recipe` that selects `size` terms, with distillation only if `corpus` allows it."""
    recipe = Recipe(recipe)
    if same_terms:
        # The kept terms fill the model, so the cheapest selector will do.
        recipe.update(scorer="ig", combine="max", selector="top-k", k=size)
    _check_methods_registered(recipe)
    selector = recipe.get_method("selector")
    if selector.extends and not selector.clusters:
        recipe["k"] = size  # The selection path is nested, so it can stop at `size`.
    can_augment = corpus.has_text and count_augmented_samples(corpus.texts, len(corpus.classes)) > 0
    can_distil = can_augment or count_augmented_rows(corpus) > 0 or not extra.is_empty
    recipe["distil"] = bool(recipe["distil"] and can_distil)
    return recipe


def _check_methods_registered(recipe: Recipe) -> None:
    for kind in KINDS:
        if recipe[kind] and recipe[kind] not in [method.name for method in list_methods(kind)]:
            raise InputError(
                f"The model's {kind}, {recipe[kind]!r}, is not built in. Name the space that imports it with --space, "
                "or in Python pass the estimator as classifier=."
            )


def _build_dataset(
    model: Model,
    corpus: Corpus,
    recipe: Recipe,
    settings: SearchSettings,
    text_options: Mapping[str, Any],
    extra: ExtraTrainingData,
) -> EvaluationDataset:
    term_kinds = parse_kinds(recipe["terms"])
    if recipe["distil"]:
        # The teacher reads what it reads in a default search.
        term_kinds |= ~TermKind.STEMS
    vocabulary = VocabularyConfig(model.counter.rules, term_kinds, dictionary=text_options.get("dictionary"))
    metric = resolve_metric(model, corpus.classes, corpus.multilabel)
    folds = make_folds(corpus, settings.folds or choose_fold_count(corpus), settings.seed)
    return EvaluationDataset.from_corpus(
        corpus, folds, vocabulary, metric, settings.seed, recipe["distil"], extra=extra
    )


def summarize_changes(old_model: Model, new_model: Model, corpus: Corpus) -> dict[str, Any]:
    """Return the added and dropped terms and classes, and the scores of both models on `corpus`."""
    metric = allow_negative_rows(resolve_metric(new_model, corpus.classes, corpus.multilabel), corpus)
    y_true = corpus.encode_targets()
    old_y_pred, old_probabilities = predict_for_classes(old_model, corpus, corpus.classes)
    old_output = metric.select_output(old_y_pred, old_probabilities)
    old_terms = old_model.counter.terms
    new_terms = new_model.counter.terms
    old_classes = old_model.classifier.class_names
    new_classes = new_model.classifier.class_names
    document_frequencies = new_model.counter.count(corpus.inputs)[0].getnnz(axis=0)
    return {
        "corpus": corpus.name,
        "rows": new_model.metadata.row_count,
        "metric": metric.name,
        "score": new_model.metadata.score,
        "old_score": metric(y_true, old_output, corpus.weights),
        "old_meets_floor": metric.meets_floor(y_true, old_y_pred),
        "terms": len(new_terms),
        "terms_added": _subtract_names(new_terms, old_terms),
        "terms_dropped": _subtract_names(old_terms, new_terms),
        "classes_added": _subtract_names(new_classes, old_classes),
        "classes_dropped": _subtract_names(old_classes, new_classes),
        "terms_absent": [new_terms[column] for column in np.flatnonzero(document_frequencies == 0)],
    }


def _subtract_names(names: Sequence[str], excluded_names: Sequence[str]) -> list[str]:
    excluded = set(excluded_names)
    return [name for name in names if name not in excluded]


def refit_on_all_rows(
    run: RunDirectory,
    model: Model,
    corpus_path: str | None,
    test_path: str | None,
    space: SpaceSource | None,
    extra_inputs: ExtraInputs | None = None,
) -> Model:
    """Retrain `model` on the training and test sets of `run`. The result keeps the test scores of `model`.

    `corpus_path`, `test_path` and `extra_inputs` override the paths that the run recorded.
    """
    corpus, test = _reread_run_data(run.metadata, corpus_path, test_path)
    all_rows = corpus if test is None else corpus.concatenate(test)
    if run.metadata.source:
        encoding = run.metadata.source.read_options.get("encoding")
        extra_inputs = replace(extra_inputs or ExtraInputs(), encoding=encoding)
    new_model = retrain_model(model, all_rows, space=space, extra_inputs=extra_inputs, run=run)
    new_model.metadata = replace(
        new_model.metadata,
        test_scores=model.metadata.test_scores,
        is_refitted=True,
        corpus_digest=compute_rows_digest(corpus),
    )
    return new_model


def _reread_run_data(
    metadata: RunMetadata, corpus_path: str | None, test_path: str | None
) -> tuple[Corpus, Corpus | None]:
    """Read a run's corpus and test file, and verify them against the recorded digests."""
    read_options = ReadOptions()
    if metadata.source:
        corpus_path = corpus_path or metadata.source.corpus_path
        test_path = test_path or metadata.source.test_path
        read_options = ReadOptions(**metadata.source.read_options)
    if not corpus_path or (metadata.test_digest and not test_path):
        flag = "--test" if corpus_path else "--corpus"
        raise InputError(f"The run keeps no copy of its texts, and read them from no file. Name one with {flag}.")
    try:
        corpus, test = read_train_test(corpus_path, test_path, read_options)
    except InputError as error:
        raise InputError(f"{error} If the run's files have moved, name them with --corpus and --test.") from None
    _check_digest(corpus, metadata.corpus_digest, path=corpus_path, flag="--corpus")
    _check_digest(test, metadata.test_digest, path=test_path, flag="--test")
    return corpus, test


def _check_digest(corpus: Corpus | None, expected_digest: str | None, *, path: str | None, flag: str) -> None:
    # A test file's digest may have been recorded without its groups.
    actual_digests = [None] if corpus is None else [corpus.digest, compute_rows_digest(corpus)]
    if expected_digest not in actual_digests:
        raise InputError(
            f"{path} does not contain the rows that the run read. Name the file that does with {flag}, "
            "or use `autofs retrain` for new data."
        )
