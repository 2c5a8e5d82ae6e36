"""The inputs of training other than the labelled rows: unlabeled texts, a pretrained encoder and off-topic texts."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from autofs.corpus import Corpus, find_novel_rows
from autofs.corpus.duplicates.overlap import find_repeated_rows
from autofs.features.embeddings.encoder import Encoder
from autofs.runtime.counter import TextRules


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExtraTrainingData:
    """Data that is used in training only. None of it is scored, and none of it is stored in a model."""

    unlabeled_texts: list[str] = field(default_factory=list)
    """In seeded random order, so that any prefix is a uniform sample."""
    soft_targets: np.ndarray | None = None
    """The user's probabilities, of shape (unlabeled texts, `classes`). A row of NaN means that there are none."""
    classes: Sequence[str] = ()
    encoder: Encoder | None = None
    corpus_embeddings: np.ndarray | None = None
    """The output of `encoder` for each training row."""
    unlabeled_embeddings: np.ndarray | None = None
    off_topic_texts: list[str] = field(default_factory=list)
    duplicate_count: int = 0
    """The number of unlabeled texts that `select_unlabeled` dropped as duplicates."""
    erased_target_count: int = 0
    """The number of soft targets that `select_unlabeled` erased."""

    @property
    def is_empty(self) -> bool:
        """Whether there is neither an unlabeled text nor an encoder."""
        return not self.unlabeled_texts and self.encoder is None

    @property
    def has_soft_target(self) -> np.ndarray:
        """A mask of the unlabeled texts for which the user gave probabilities or labels."""
        if self.soft_targets is None:
            return np.zeros(len(self.unlabeled_texts), bool)
        return ~np.isnan(self.soft_targets[:, 0])

    def take_unlabeled(self, indices: np.ndarray) -> Self:
        """Return a copy with only the unlabeled texts at `indices`."""
        return replace(
            self,
            unlabeled_texts=[self.unlabeled_texts[index] for index in indices.tolist()],
            soft_targets=None if self.soft_targets is None else self.soft_targets[indices],
            unlabeled_embeddings=None if self.unlabeled_embeddings is None else self.unlabeled_embeddings[indices],
        )

    def select_unlabeled(
        self, train: Corpus, split_test: Corpus | None, classes: Sequence[str], max_count: int | None = None
    ) -> Self:
        """Return a copy with those of the first `max_count` unlabeled texts that every fold can train on.

        A duplicate or near-duplicate of a row of `train` is dropped, because some fold validates on that row. So
        is one of an earlier unlabeled text, which would make the terms of a single text look frequent.

        `split_test` is the test set if it was split off the corpus. Its duplicates lose their soft targets, since
        a split keeps duplicates on one side. Their texts stay, so without soft targets it changes nothing.
        """
        if not self.unlabeled_texts:
            return self
        candidates = self.take_unlabeled(np.arange(len(self.unlabeled_texts))[:max_count])
        texts = _apply_rules(candidates.unlabeled_texts, train.text_rules)
        is_distinct = find_novel_rows(_apply_rules(train.texts, train.text_rules), texts) & ~find_repeated_rows(texts)
        selected = replace(
            candidates.take_unlabeled(np.flatnonzero(is_distinct)), duplicate_count=int((~is_distinct).sum())
        )
        if selected.soft_targets is None:
            return selected
        soft_targets = selected.soft_targets[:, [self.classes.index(name) for name in classes]]
        if not train.multilabel:
            # A language filter can remove a class. A row with no probability left becomes NaN.
            with np.errstate(invalid="ignore"):
                soft_targets /= soft_targets.sum(axis=1, keepdims=True)
        is_leak = np.zeros(len(soft_targets), bool)
        if split_test:
            is_novel = find_novel_rows(_apply_rules(split_test.texts, train.text_rules), texts)
            is_leak = selected.has_soft_target & ~is_novel[is_distinct]
        soft_targets[is_leak] = np.nan
        return replace(selected, soft_targets=soft_targets, classes=classes, erased_target_count=int(is_leak.sum()))


NO_EXTRA_DATA = ExtraTrainingData()


def _apply_rules(texts: list[str], rules: TextRules | None) -> list[str]:
    """Return `texts` without what `rules` remove, so that texts that tokenize alike are duplicates."""
    from autofs.corpus.duplicates.normalization import compute_text_keys

    return texts if rules is None else [key.decode() for key in compute_text_keys(texts, rules)]
