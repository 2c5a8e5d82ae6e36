"""Knowledge distillation: a teacher on the full vocabulary labels augmented rows, each joining parts of two texts.

Selection on hard labels alone overfits their noise. The teacher's soft labels on unseen texts regularize it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from autofs.features.extra_data import NO_EXTRA_DATA, ExtraTrainingData
from autofs.methods.sample import Sample
from autofs.records.recipe import Recipe

TEACHER_RECIPE = Recipe.from_choices(
    terms="all",
    lead=2,
    min_df=2,
    k=100_000,
    weighting="log-tf-idf-ratio",
    classifier="logistic",
    **{"logistic.C": 15.0, "logistic.steps": 12},
)
AUGMENTED_SAMPLE_WEIGHT = 0.5
UNLABELED_SAMPLE_WEIGHT = 1.0

_MIN_TEACHER_TERMS = 12_000
_MAX_TEACHER_CELLS = 30_000_000  # Non-zero counts times classes.
_MAX_TOTAL_ROWS = 40_000
_MAX_AUGMENTED_CHARACTERS = 6_000_000
_MAX_TARGET_CELLS = 1_600_000
_MIN_AUGMENTATION_RATIO = 0.5
_MAX_AUGMENTATION_RATIO = 3
# Synonyms make each augmented row more informative.
_MAX_SYNONYM_AUGMENTATION_RATIO = 9
_MAX_ENCODER_AUGMENTED_ROWS = 12_000
_UNLABELED_PARENT_FRACTION = 2 / 3


def count_teacher_terms(document_frequencies: np.ndarray, n_classes: int) -> int:
    """Return how many of the ranked terms a teacher reads. On long texts more would slow it and not help a student."""
    affordable_count = np.searchsorted(document_frequencies.cumsum() * n_classes, _MAX_TEACHER_CELLS)
    return int(np.clip(affordable_count, _MIN_TEACHER_TERMS, TEACHER_RECIPE["k"]))


def count_augmented_samples(texts: Sequence[str], n_classes: int, extra: ExtraTrainingData = NO_EXTRA_DATA) -> int:
    """Return the most augmented rows within the size limits, or 0 if they would be too few to help."""
    row_count = len(texts)
    character_count = max(sum(map(len, texts)), 1)
    max_total_rows = min(_MAX_TARGET_CELLS // n_classes, _MAX_TOTAL_ROWS)
    max_count = _MAX_AUGMENTED_CHARACTERS * row_count // character_count
    augmented_count = min(_MAX_AUGMENTATION_RATIO * row_count, max_count, max_total_rows - row_count)
    if augmented_count < _MIN_AUGMENTATION_RATIO * row_count:
        augmented_count = 0
    if extra.encoder is None:
        return augmented_count
    # An encoder's knowledge reaches a model only through extra rows, so even a large corpus gets some.
    ratio = _MAX_SYNONYM_AUGMENTATION_RATIO if extra.encoder.is_static else _MAX_AUGMENTATION_RATIO
    extra_row_count = min(ratio * row_count, _MAX_ENCODER_AUGMENTED_ROWS, max_count, max_total_rows)
    return max(augmented_count, extra_row_count)


def plan_augmentation_pairs(
    augmented_count: int,
    targets: np.ndarray,
    folds: list[tuple[np.ndarray, np.ndarray]],
    seed: int,
    unlabeled_count: int = 0,
) -> np.ndarray:
    """Return the two parent rows of each augmented row, with shape (n_augmented, 2).

    Labelled parents share a class and a side of every split in `folds`, so the pairing leaks no validation label.
    The `unlabeled_count` rows after those of `targets` may be parents too.
    """
    row_count = len(targets)
    strata = _assign_strata(targets, folds)
    rng = np.random.default_rng(seed)
    unlabeled_fraction = min(unlabeled_count / (unlabeled_count + row_count), _UNLABELED_PARENT_FRACTION)
    unlabeled_pair_count = int(unlabeled_fraction * augmented_count)
    labelled_pair_count = augmented_count - unlabeled_pair_count
    pairs = [np.zeros((0, 2), np.intp)]
    for pair_count in range(0, labelled_pair_count, row_count):
        first_parents = np.lexsort((rng.random(row_count), strata))
        second_parents = np.lexsort((rng.random(row_count), strata))
        partners = np.empty(row_count, np.intp)
        partners[first_parents] = second_parents
        rows = rng.permutation(row_count)[: labelled_pair_count - pair_count]
        pairs.append(np.column_stack([rows, partners[rows]]))
    if unlabeled_pair_count:
        unlabeled_pairs = row_count + rng.integers(unlabeled_count, size=(unlabeled_pair_count, 2))
        # Every second row has a single parent, from which it differs only by synonyms.
        unlabeled_pairs[::2, 1] = unlabeled_pairs[::2, 0]
        pairs.append(unlabeled_pairs)
    return np.concatenate(pairs)


def _assign_strata(targets: np.ndarray, folds: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Return an id for each row, equal for rows with the same first label and the same training folds."""
    row_count, class_count = targets.shape
    is_training = np.zeros((row_count, len(folds)), bool)
    for fold, (train_indices, _) in enumerate(folds):
        is_training[train_indices, fold] = True
    fold_patterns = np.unique(is_training, axis=0, return_inverse=True)[1].ravel()
    # Rows with no label count as an extra class.
    labels = np.where(targets.any(axis=1), targets.argmax(axis=1), class_count)
    return fold_patterns * (class_count + 1) + labels


def harden_targets(sample: Sample) -> Sample:
    """Return `sample` with each row's most probable labels, for a method that accepts no probabilities."""
    is_positive = sample.targets > 0.5 if sample.multilabel else sample.labels[:, None] == np.arange(sample.n_classes)
    return replace(sample, targets=is_positive.astype(np.float32), counted=None)


def logits_to_probabilities(logits: np.ndarray, multilabel: bool) -> np.ndarray:
    from scipy.special import expit, softmax

    return (expit(logits) if multilabel else softmax(logits, axis=1)).astype(np.float32)
