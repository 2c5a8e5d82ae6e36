"""The plan of a search: its split, metric, space and vocabulary. Building one validates all input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autofs.corpus import Corpus, Split, make_folds, split_train_test
from autofs.corpus.formats.directory import MARKUP_DROPPED
from autofs.corpus.language import filter_by_language
from autofs.errors import InputError
from autofs.evaluation.count_augmentation import count_augmented_rows
from autofs.evaluation.dataset import VocabularyConfig
from autofs.evaluation.distillation import count_augmented_samples
from autofs.features import parse_kinds
from autofs.features.extra_data import NO_EXTRA_DATA, ExtraTrainingData
from autofs.metrics import Metric, parse_metric
from autofs.metrics.parsing import choose_default_metric, resolve_positive_class
from autofs.search.executors.jobs import DatasetSpec
from autofs.search.scheduling.cost_model import CostModel
from autofs.search.space.definition import SearchSpace
from autofs.search.space.inputs import adapt_space
from autofs.search.space.loading import load_space
from autofs.search.space.text_rules import build_vocabulary_config
from autofs.storage.row_split import RowSplit
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.python_options import build_custom_folds
from autofs.workflows.optimize.workload_limits import (
    can_afford_augmentation,
    compute_max_selection_rows,
    compute_max_unlabeled_count,
    limit_vocabulary,
    plan_extra_rows,
)

_SMALL_CORPUS_ROWS = 1500
_SMALL_CORPUS_FOLD_COUNT = 5
_DEFAULT_FOLD_COUNT = 3
_SINGLE_FOLD_MIN_ROWS = 9000
_SINGLE_FOLD_MIN_CELLS = 150_000  # Rows times classes.
_SHORT_DEADLINE_SECONDS = 25
_SHORT_DEADLINE_SINGLE_FOLD_MIN_ROWS = 3000
# Their classifiers accept soft labels, which the linear SVM of the default starts does not.
_DISTILLED_STARTS: tuple[dict[str, Any], ...] = (
    {"selector": "stepwise", "k": 200, "classifier": "mlp"},
    # Its `lead` gives it a path of its own, so that a second worker can start it without waiting for the first.
    {"selector": "stepwise", "k": 1000, "classifier": "mlp", "lead": 1},
    {"selector": "top-k", "k": 20_000, "classifier": "logistic", "terms": "words+signs+shapes+pairs+anchors"},
)


@dataclass(frozen=True)
class StoredPlan:
    """The parts of a plan that a resumed run takes from its journal."""

    space: SearchSpace
    split: RowSplit
    metric_option: str | None
    classes: list[str]


@dataclass(frozen=True, kw_only=True)
class SearchPlan:
    """All that is decided before the first trial."""

    train: Corpus
    test: Corpus | None
    split: RowSplit
    metric: Metric
    metric_option: str | None
    """The value of `--metric`, or its default. None with `--min-precision`."""
    space: SearchSpace
    vocabulary: VocabularyConfig
    seed: int
    distil: bool
    """Whether a teacher labels augmented and unlabeled rows."""
    max_selection_rows: float
    extra: ExtraTrainingData = NO_EXTRA_DATA
    augmented_count: int = 0
    """The most augmented rows, if `distil` is set."""

    @classmethod
    def from_corpus(
        cls,
        corpus: Corpus,
        test: Corpus | None,
        config: SearchConfig,
        stored: StoredPlan | None = None,
        extra: ExtraTrainingData = NO_EXTRA_DATA,
    ) -> "SearchPlan":
        """Plan a search of `corpus`. Without `test`, a test set is split off. `stored` is given on resume."""
        space = stored.space if stored else load_space(config.space)
        if space.text.get("html") and MARKUP_DROPPED in corpus.notes:
            raise InputError(
                "The space's [text] html needs markup, which is stripped from a directory's pages. Add --text html."
            )
        vocabulary = build_vocabulary_config(space.text, space.kinds, keep=config.keep, ban=config.ban)
        if space.text or config.ban:
            # Texts that differ only in what these rules remove are duplicates.
            corpus = replace(corpus, text_rules=vocabulary.rules)

        train_rows, test_rows = _choose_test_split(corpus, test, config, stored)
        train = corpus
        if len(test_rows):
            train = corpus.take(train_rows)
            test = corpus.take(test_rows)
        if space.text.get("only_language") and train.has_text:
            train = filter_by_language(train, space.text["only_language"])

        space = space if stored else adapt_space(space, train.input_kind)

        metric_option = stored.metric_option if stored else _resolve_metric_option(train, config)
        classes = stored.classes if stored else train.classes
        value_by_name = dict(zip(train.classes, train.class_values, strict=True))
        class_values = [value_by_name.get(name, name) for name in classes]
        metric = parse_metric(
            config.scorer or metric_option, classes, train.multilabel, config.min_precision, class_values
        )

        if train.features is not None and not extra.is_empty:
            raise InputError("--teacher embeds texts alone, so it cannot be used with feature columns.")
        max_unlabeled_count = compute_max_unlabeled_count(train, extra.unlabeled_texts, config.seconds)
        extra = extra.select_unlabeled(train, test if len(test_rows) else None, classes, max_unlabeled_count)

        if extra.is_empty:
            augmented_count = (
                count_augmented_samples(train.texts, len(train.classes))
                if train.has_text
                else count_augmented_rows(train)
            )
            space = _restrict_space(space, metric, config, can_distil=augmented_count > 0)
            distil = True in space.choices["distil"] and can_afford_augmentation(train, augmented_count, config.seconds)
            has_slow_folds = False
        else:
            augmented_count, has_slow_folds = plan_extra_rows(train, extra, config.seconds)
            space = _restrict_space(space, metric, config, can_distil=True)
            space = space if stored else _add_distillation(space, extra)
            distil = True
        folds = stored.split.folds if stored and config.cv is None else _build_folds(train, config, has_slow_folds)
        term_kind_choices = [parse_kinds(choice) for choice in space.choices["terms"]]
        return cls(
            train=train,
            test=test,
            split=RowSplit(train_rows=train_rows, test_rows=test_rows, folds=folds),
            metric=metric,
            metric_option=metric_option,
            space=space,
            vocabulary=limit_vocabulary(vocabulary, train, term_kind_choices, config.seconds, extra.unlabeled_texts),
            seed=config.seed,
            distil=distil,
            max_selection_rows=compute_max_selection_rows(train, config.seconds),
            extra=extra,
            augmented_count=augmented_count,
        )

    @property
    def folds(self) -> list[Split]:
        return self.split.folds

    @property
    def dataset_spec(self) -> DatasetSpec:
        return DatasetSpec(
            corpus=self.train,
            folds=self.folds,
            vocabulary=self.vocabulary,
            metric=self.metric,
            seed=self.seed,
            distil=self.distil,
            max_selection_rows=self.max_selection_rows,
            extra=self.extra,
            max_augmented_count=self.augmented_count,
        )

    def build_cost_model(self) -> CostModel:
        train_indices, _ = self.folds[0]
        cell_count = len(train_indices) * len(self.metric.classes)
        refit_row_ratio = len(self.train) / len(train_indices)
        if self.extra.is_empty:
            return CostModel(cell_count, len(self.folds), refit_row_ratio)
        extra_row_count = len(self.extra.unlabeled_texts) + self.augmented_count / refit_row_ratio
        extra_row_ratio = extra_row_count / len(train_indices)
        return CostModel(cell_count, len(self.folds), refit_row_ratio, extra_row_ratio=extra_row_ratio)


def choose_fold_count(train: Corpus, seconds: float | None = None) -> int:
    """Return a fold count that gives enough validation rows to rank recipes. `seconds` is the time limit."""
    row_count = len(train)
    if row_count >= _SINGLE_FOLD_MIN_ROWS or row_count * len(train.classes) >= _SINGLE_FOLD_MIN_CELLS:
        return 1
    if seconds and seconds < _SHORT_DEADLINE_SECONDS and row_count >= _SHORT_DEADLINE_SINGLE_FOLD_MIN_ROWS:
        return 1
    return _SMALL_CORPUS_FOLD_COUNT if row_count < _SMALL_CORPUS_ROWS else _DEFAULT_FOLD_COUNT


def _choose_test_split(corpus: Corpus, test: Corpus | None, config: SearchConfig, stored: StoredPlan | None) -> Split:
    """Return the indices of the training and test rows in `corpus`."""
    if stored:
        return stored.split.train_rows, stored.split.test_rows
    if test is None:
        return split_train_test(corpus, config.test_size, config.seed)
    return np.arange(len(corpus)), np.arange(0)


def _resolve_metric_option(train: Corpus, config: SearchConfig) -> str | None:
    if config.min_precision is not None:
        if train.weights is not None:
            raise InputError(
                "--min-precision bounds a count of rows, so it cannot be combined with --weight. Give one of them."
            )
        return config.metric
    class_counts = dict(zip(train.classes, train.encode_targets().sum(axis=0).tolist(), strict=True))
    if config.metric is not None:
        return resolve_positive_class(config.metric, class_counts, train.multilabel)
    return choose_default_metric(class_counts, train.multilabel)


def _restrict_space(space: SearchSpace, metric: Metric, config: SearchConfig, can_distil: bool) -> SearchSpace:
    """Return `space` without the choices that the corpus, the metric or the options exclude."""
    if metric.multilabel:
        space = space.restrict_to_multilabel()
    if metric.is_accuracy or metric.needs_probabilities:
        space = space.with_choices(balance=space.choices["balance"][:1])
    if not can_distil:
        space = space.with_choices(distil=[False])
    if config.generations:
        space = space.with_generations(config.generations)
    return space


def _add_distillation(space: SearchSpace, extra: ExtraTrainingData) -> SearchSpace:
    """Return `space` with distillation as its default, and with the starts that learn most from `extra`."""
    starts = list(_DISTILLED_STARTS)
    if extra.soft_targets is not None:
        # Only a comparison with this start can show that the user's targets are harmful.
        starts.append({**_DISTILLED_STARTS[0], "distil": False})
    # The first start gives a front at once, however short the time.
    first_start, *other_starts = space.starts or [{}]
    return replace(space.with_choices(distil=[True, False]), starts=[first_start, *starts, *other_starts])


def _build_folds(train: Corpus, config: SearchConfig, has_slow_folds: bool) -> list[Split]:
    if config.cv is None or isinstance(config.cv, int):
        fold_count = choose_fold_count(train, config.seconds)
        if has_slow_folds:
            fold_count = min(fold_count, _DEFAULT_FOLD_COUNT)
        return make_folds(train, config.cv or config.folds or fold_count, config.seed)
    return build_custom_folds(config.cv, train)
