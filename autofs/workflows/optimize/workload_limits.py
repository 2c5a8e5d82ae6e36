"""Limit a search's work when its corpus is large for the time budget, `seconds`, or for memory."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np

from autofs.corpus import Corpus
from autofs.evaluation.dataset import VocabularyConfig
from autofs.evaluation.distillation import count_augmented_samples
from autofs.features import TermKind
from autofs.features.extra_data import ExtraTrainingData
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

# With more classes, selecting terms takes longer than counting them.
_REFERENCE_CLASS_COUNT = 20
_MIN_SELECTION_ROWS = 3000
_MAX_UNLABELED_CELLS = 4_000_000  # Rows times classes.
# Fewer unlabeled rows for each labelled one are not worth a teacher that a large corpus would otherwise do without.
_MIN_UNLABELED_RATIO = 0.01


class ExtraRowPlan(NamedTuple):
    augmented_count: int
    is_slow: bool
    """Whether the extra rows, which every fold trains on, take so long that there should be fewer folds."""


class _KindLimit(NamedTuple):
    kinds: TermKind
    byte_rate: float
    """The bytes of text that are affordable for each second of the time budget."""
    max_bytes: float
    """With more text than this, the counts take gigabytes."""


def limit_vocabulary(
    vocabulary: VocabularyConfig,
    corpus: Corpus,
    choices: list[TermKind],
    seconds: float | None,
    unlabeled_texts: Sequence[str] = (),
    policy: TimePolicy = DEFAULT_TIME_POLICY,
) -> VocabularyConfig:
    """Drop the kinds of term that are too expensive, unless one of the space's `choices` has no words or stems."""
    if not all(kinds & (TermKind.WORDS | TermKind.STEMS) for kinds in choices):
        return vocabulary
    limits = [
        _KindLimit(TermKind.TRIPLES, policy.trigram_byte_rate, max_bytes=50e6),
        _KindLimit(TermKind.CHARACTERS, policy.character_ngram_byte_rate, max_bytes=50e6),
        _KindLimit(TermKind.PAIRS | TermKind.ANCHORS, policy.bigram_byte_rate, max_bytes=300e6),
    ]
    labelled_bytes = _count_bytes(corpus.texts)
    unlabeled_bytes = _count_bytes(unlabeled_texts)
    kinds = vocabulary.kinds
    for limit in limits:
        # Unlabeled texts are limited separately: more kinds of term gain more than more of those texts.
        is_too_slow = labelled_bytes > limit.byte_rate * (seconds or inf) / _compute_class_weight(corpus)
        if is_too_slow or labelled_bytes + unlabeled_bytes > limit.max_bytes:
            kinds &= ~limit.kinds
    # The rates are for a typical machine. A slower one skips the optional kinds, so that it still produces a front.
    return replace(
        vocabulary,
        kinds=kinds,
        optional_kinds=TermKind.CHARACTERS | TermKind.TRIPLES,
        seconds=compute_counting_budget(seconds, policy),
    )


def compute_counting_budget(seconds: float | None, policy: TimePolicy = DEFAULT_TIME_POLICY) -> float:
    return policy.counting_fraction * (seconds or inf)


def compute_max_selection_rows(
    corpus: Corpus, seconds: float | None, policy: TimePolicy = DEFAULT_TIME_POLICY
) -> float:
    """Return the number of rows above which a selector gets a subsample."""
    row_rate = min(policy.selection_row_rate, policy.selection_cell_rate / len(corpus.classes))
    return max(row_rate * (seconds or inf), _MIN_SELECTION_ROWS)


def can_afford_augmentation(
    corpus: Corpus, augmented_count: int, seconds: float | None, policy: TimePolicy = DEFAULT_TIME_POLICY
) -> bool:
    """Return whether there is time to count, and to train on, `augmented_count` augmented samples."""
    character_count = sum(map(len, corpus.texts)) * augmented_count / len(corpus) * _compute_class_weight(corpus)
    cell_count = (len(corpus) + augmented_count) * len(corpus.classes)
    required_seconds = max(
        character_count / policy.augmentation_character_rate, cell_count / policy.augmentation_cell_rate
    )
    return required_seconds <= (seconds or inf)


def compute_max_unlabeled_count(
    corpus: Corpus, texts: Sequence[str], seconds: float | None, policy: TimePolicy = DEFAULT_TIME_POLICY
) -> int:
    """Return the length of the longest prefix of the unlabeled `texts` that there is time and memory to train on."""
    is_corpus_large = not count_augmented_samples(corpus.texts, len(corpus.classes))
    if is_corpus_large and len(texts) < _MIN_UNLABELED_RATIO * len(corpus):
        return 0
    cumulative_seconds = _estimate_row_seconds(corpus, texts, policy).cumsum()
    affordable_count = int(np.searchsorted(cumulative_seconds, _compute_extra_row_budget(corpus, seconds, policy)))
    return min(affordable_count, _MAX_UNLABELED_CELLS // len(corpus.classes))


def plan_extra_rows(
    corpus: Corpus, extra: ExtraTrainingData, seconds: float | None, policy: TimePolicy = DEFAULT_TIME_POLICY
) -> ExtraRowPlan:
    """Return how many augmented rows fit the time that the unlabeled texts of `extra` leave."""
    unlabeled_seconds = _estimate_row_seconds(corpus, extra.unlabeled_texts, policy).sum()
    augmented_row_seconds = _estimate_row_seconds(corpus, corpus.texts, policy).mean()
    spare_seconds = max(_compute_extra_row_budget(corpus, seconds, policy) - unlabeled_seconds, 0)
    max_count = count_augmented_samples(corpus.texts, len(corpus.classes), extra)
    augmented_count = int(min(spare_seconds / augmented_row_seconds, max_count))
    total_seconds = unlabeled_seconds + augmented_count * augmented_row_seconds
    return ExtraRowPlan(augmented_count, is_slow=total_seconds > policy.slow_extra_row_fraction * (seconds or inf))


def _compute_extra_row_budget(corpus: Corpus, seconds: float | None, policy: TimePolicy) -> float:
    if not seconds:
        return inf
    labelled_seconds = policy.labelled_row_cost_ratio * _estimate_row_seconds(corpus, corpus.texts, policy).sum()
    return max(seconds - labelled_seconds, policy.min_extra_row_fraction * seconds)


def _estimate_row_seconds(corpus: Corpus, texts: Sequence[str], policy: TimePolicy) -> np.ndarray:
    """Return the part of the time budget that each of `texts` takes as an extra row."""
    character_counts = np.fromiter(map(len, texts), float, len(texts)) * _compute_class_weight(corpus)
    fixed_seconds = 1 / policy.extra_row_rate + len(corpus.classes) / policy.extra_cell_rate
    return fixed_seconds + character_counts / policy.extra_character_rate


def _count_bytes(texts: Sequence[str]) -> int:
    return sum(len(text.encode(errors="replace")) for text in texts)


def _compute_class_weight(corpus: Corpus) -> float:
    return max(len(corpus.classes) / _REFERENCE_CLASS_COUNT, 1)
