"""The training data that a worker needs to evaluate recipes. It contains no test row."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf
from typing import Any

import numpy as np

from autofs.corpus import Corpus, Split, compute_group_ids
from autofs.errors import InputError, build_unknown_name_error
from autofs.evaluation.count_augmentation import append_augmented_rows, count_augmented_rows
from autofs.evaluation.distillation import count_augmented_samples, plan_augmentation_pairs
from autofs.evaluation.negatives import NO_NEGATIVE_TEXTS, NegativeTexts, build_negative_texts
from autofs.features import MIN_TEXT_COUNT, NO_KIND, TermCounts, TermKind
from autofs.features.columns import append_input_columns, build_empty_counts, build_feature_reader
from autofs.features.extra_data import NO_EXTRA_DATA, ExtraTrainingData
from autofs.features.synonyms import find_synonyms
from autofs.features.views import DenseView, build_views
from autofs.methods.sample import Sample
from autofs.metrics import Metric
from autofs.metrics.weights import normalize_row_weights
from autofs.runtime.columns import ColumnType, FeatureReader
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.text.terms import MAX_NGRAM_TOKENS, is_derived, is_within_limits, normalize_term

_MAX_LISTED_NAMES = 20


@dataclass(frozen=True)
class VocabularyConfig:
    """Which terms a search may use. `keep` are in every model; `dictionary`, if given, limits the rest."""

    rules: TextRules
    kinds: TermKind
    keep: Sequence[str] = ()
    dictionary: Sequence[str] | None = None
    optional_kinds: TermKind = NO_KIND
    """These kinds are skipped if counting would otherwise exceed `seconds`."""
    seconds: float = inf


@dataclass(frozen=True, eq=False)
class EvaluationDataset:
    """The term counts, targets and folds of a training set.

    `targets`, `folds`, `group_ids` and `order` cover only the labelled rows, which come first in `counts`.
    """

    counts: TermCounts
    targets: np.ndarray
    folds: list[Split]
    group_ids: np.ndarray
    order: np.ndarray | None
    metric: Metric
    counter: TermCounter
    """The preprocessing and tokenization, with no term of the text but every input column."""
    kept_columns: np.ndarray
    """The columns that every model reads."""
    is_selectable: np.ndarray
    """Whether each column may be selected."""
    seed: int
    class_values: list[Any]
    """The labels that a model returns, in the order of `metric.classes`."""
    max_selection_rows: float = inf
    """Above this row count a selector gets a subsample. Scorers and classifiers get every row."""
    negative_texts: NegativeTexts = NO_NEGATIVE_TEXTS
    """What a refitted model's evidence is trained against."""
    has_extra_data: bool = False
    """Whether unlabeled texts or an encoder give the teacher information that the labelled rows lack."""
    views: Sequence[DenseView] = ()
    soft_target_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.intp))
    """The unlabeled rows for which the user gave `soft_targets`."""
    soft_targets: np.ndarray | None = None
    row_weights: np.ndarray | None = None
    """The user's weight of each labelled row, scaled to a mean of 1."""
    input_kind: str = "text"
    """See `Corpus.input_kind`."""

    @classmethod
    def from_corpus(
        cls,
        corpus: Corpus,
        folds: list[Split],
        vocabulary: VocabularyConfig,
        metric: Metric,
        seed: int,
        distil: bool,
        max_selection_rows: float = inf,
        extra: ExtraTrainingData = NO_EXTRA_DATA,
        max_augmented_count: float = inf,
    ) -> "EvaluationDataset":
        """Count the terms of `corpus`, and add its columns. With `distil`, also count unlabeled and augmented rows."""
        targets = corpus.encode_targets(metric.classes)
        teacher_data = extra if distil else NO_EXTRA_DATA
        if corpus.has_text:
            augmented_count = count_augmented_samples(corpus.texts, targets.shape[1], extra) if distil else 0
            augmented_count = int(min(augmented_count, max_augmented_count))
            counts = _count_texts(corpus, vocabulary, teacher_data, augmented_count, targets, folds, seed)
        else:
            counts = build_empty_counts(corpus.duplicate_ids)
        is_selectable = np.diff(counts.starts) > 0
        if vocabulary.dictionary is not None:
            tokenizer = vocabulary.rules.build_tokenizer()
            dictionary = {normalize_term(term, tokenizer) for term in vocabulary.dictionary}
            is_selectable &= np.array([name in dictionary for name in counts.names], bool)
        negative_texts = NO_NEGATIVE_TEXTS
        if corpus.features is None:
            text_columns = list(corpus.text_columns)
            counter = TermCounter([], vocabulary.rules, 0.0, text_columns, corpus.label_column, corpus.weight_column)
            # Evidence adjusts the probabilities, which would then differ from the validated ones.
            if extra.off_topic_texts or not metric.needs_probabilities:
                negative_texts = build_negative_texts(
                    corpus.texts, targets, metric.multilabel, extra.off_topic_texts, seed
                )
        else:
            counter = build_feature_reader(corpus, vocabulary.rules)
            # A name identifies one feature, so a column hides a word of the same spelling.
            column_names = set(counter.terms)
            is_selectable &= np.array([name not in column_names for name in counts.names], bool)
            counts = append_input_columns(counts, counter, corpus)
            augmented_count = int(min(count_augmented_rows(corpus), max_augmented_count)) if distil else 0
            if augmented_count:
                counts = append_augmented_rows(
                    counts, plan_augmentation_pairs(augmented_count, targets, folds, seed), seed
                )
            is_selectable = np.concatenate([is_selectable, np.diff(counts.starts)[len(is_selectable) :] > 0])
        if not is_selectable.any() and not corpus.has_text:
            raise InputError(
                f"Every feature column of {corpus.name} is zero, or has only categories that occur in a single row."
            )
        if not is_selectable.any() and not vocabulary.keep:
            raise InputError(
                f"No term is left in {corpus.name}: its texts contain no term that the search space allows. "
                "Check the text column (--text), and any banned words, stop words or dictionary."
            )
        value_by_name = dict(zip(corpus.classes, corpus.class_values, strict=True))
        class_values = [value_by_name[name] for name in metric.classes]
        dataset = cls(
            counts=counts,
            targets=targets,
            folds=folds,
            group_ids=compute_group_ids(corpus),
            order=corpus.order,
            metric=replace(metric, allow_empty=corpus.has_negative_rows),
            counter=counter,
            kept_columns=np.zeros(0, np.intp),
            is_selectable=is_selectable,
            seed=seed,
            class_values=class_values,
            max_selection_rows=max_selection_rows,
            negative_texts=negative_texts,
            row_weights=None if corpus.weights is None else normalize_row_weights(corpus.weights, len(corpus)),
            input_kind=corpus.input_kind,
        )
        if vocabulary.keep:
            kept_terms = normalize_kept_terms(vocabulary.keep, counter, counts.names)
            dataset = dataset.with_kept_terms(kept_terms, corpus.texts + teacher_data.unlabeled_texts)
        dataset._erase_single_text_positions()
        return dataset if teacher_data.is_empty else dataset._with_extra_data(teacher_data)

    @property
    def has_text(self) -> bool:
        return self.input_kind in ("text", "mixed")

    @property
    def unlabeled_rows(self) -> np.ndarray:
        return np.arange(len(self.targets), self.counts.n_texts)

    def get_weights(self, rows: np.ndarray) -> np.ndarray:
        """Return the user's weights of the real `rows`. A row without one, such as an unlabeled row, has 1."""
        weights = np.ones(self.counts.n_texts, np.float32)
        if self.row_weights is not None:
            weights[: len(self.row_weights)] = self.row_weights
        return weights[rows]

    def build_unlabeled_sample(self, lead: float, rows: np.ndarray, columns: np.ndarray) -> Sample:
        """Return the counts of the ascending `rows`, without targets."""
        counts = self.counts
        empty = np.zeros((len(rows), 0), np.float32)
        return Sample(
            X=counts.take(rows, columns, lead),
            targets=empty,
            weights=empty,
            lengths=np.asarray(counts.lengths[rows]),
            multilabel=self.metric.multilabel,
            seed=self.seed,
            names=lambda: counts.names[columns].tolist(),
        )

    def _with_extra_data(self, extra: ExtraTrainingData) -> "EvaluationDataset":
        return replace(
            self,
            has_extra_data=True,
            views=build_views(self.counts, extra, self.seed),
            soft_target_rows=self.unlabeled_rows[extra.has_soft_target],
            soft_targets=None if extra.soft_targets is None else extra.soft_targets[extra.has_soft_target],
        )

    def _erase_single_text_positions(self) -> None:
        """Under `min_df = 1` and `lead`, the ranks and weights of one text's terms would follow its word order."""
        text_counts = self.counts.count_texts(np.arange(self.counts.n_texts)).text_counts
        is_term = self.counts.column_types == ColumnType.TERM
        self.counts.erase_positions(np.flatnonzero(self.is_selectable & is_term & (text_counts < MIN_TEXT_COUNT)))

    def with_kept_terms(self, terms: list[str], texts: list[str]) -> "EvaluationDataset":
        """Return a copy in which every model reads `terms`.

        Those without a column are counted in `texts`: the labelled texts, followed by the unlabeled ones.
        """
        from autofs.features.counting import append_terms

        if not terms:
            return self
        counts = self.counts
        known_columns = np.flatnonzero((np.diff(counts.starts) > 0) | (counts.column_types != ColumnType.TERM))
        column_by_term = {counts.names[column]: column for column in known_columns.tolist()}
        missing_terms = [term for term in terms if term not in column_by_term]
        if missing_terms:
            column_by_term |= {term: counts.n_terms + index for index, term in enumerate(missing_terms)}
            counts = append_terms(counts, TermCounter(missing_terms, self.counter.rules), texts)
        kept_columns = np.array([column_by_term[term] for term in terms], np.intp)
        is_selectable = np.concatenate([self.is_selectable, np.zeros(len(missing_terms), bool)])
        is_selectable[kept_columns] = False
        return replace(self, counts=counts, kept_columns=kept_columns, is_selectable=is_selectable)


def _count_texts(
    corpus: Corpus,
    vocabulary: VocabularyConfig,
    teacher_data: ExtraTrainingData,
    augmented_count: int,
    targets: np.ndarray,
    folds: list[Split],
    seed: int,
) -> TermCounts:
    """Count the terms of the labelled texts, the unlabeled ones and `augmented_count` augmented rows."""
    from autofs.features.counting import count_terms

    unlabeled_ids = corpus.duplicate_ids.max() + 1 + np.arange(len(teacher_data.unlabeled_texts))
    encoder = teacher_data.encoder
    static_encoder = encoder if encoder and encoder.is_static else None
    augmentation_pairs = plan_augmentation_pairs(
        augmented_count, targets, folds, seed, unlabeled_count=len(unlabeled_ids) if static_encoder else 0
    )
    return count_terms(
        corpus.texts + teacher_data.unlabeled_texts,
        vocabulary.rules.build_tokenizer(),
        vocabulary.kinds,
        augmentation_pairs,
        optional_kinds=vocabulary.optional_kinds,
        seconds=vocabulary.seconds,
        duplicate_ids=np.concatenate([corpus.duplicate_ids, unlabeled_ids]),
        find_synonyms=partial(find_synonyms, static_encoder) if static_encoder else None,
    )


def normalize_kept_terms(kept_terms: Sequence[str], counter: TermCounter, known_names: Iterable[str]) -> list[str]:
    """Return the feature names of `kept_terms`, as a user typed them. Any of `known_names` is taken as it is."""
    tokenizer = counter.rules.build_tokenizer()
    counted_terms = set(known_names)
    if isinstance(counter, FeatureReader) and not counter.text_columns:
        for term in kept_terms:
            if term not in counted_terms:
                raise InputError(
                    f"--keep: {build_unknown_name_error('column', term, counter.terms[:_MAX_LISTED_NAMES])}"
                )
    names = {
        term: term if term in counted_terms or is_derived(term) else normalize_term(term, tokenizer)
        for term in kept_terms
    }
    for term, name in names.items():
        if name not in counted_terms and not is_within_limits(name):
            raise InputError(
                f"--keep cannot keep {term!r}. Give a word or a phrase of up to {MAX_NGRAM_TOKENS} words that is not "
                "banned or a stop word, or a term exactly as a model lists it."
            )
    return list(dict.fromkeys(names.values()))
