"""Surrogate fitness functions: fast approximations of a classifier's cross-validated accuracy on a subset."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from autofs.corpus import make_group_folds
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection
from autofs.methods.solver.active_set import build_design_matrix
from autofs.methods.solver.kernels import Array, SparseArrays, get_sparse_arrays
from autofs.methods.solver.log_loss import LogLoss, build_padding_logits
from autofs.methods.solver.simd import VECTOR_WIDTH, find_first_index, load, pad_columns, reduce_max, store
from autofs.utils.jit import jit_kernel

_NAIVE_BAYES_FOLD_COUNT = 5
_MIN_CLASS_WEIGHT = 1e-30
# Puts the SIMD padding below any real class's log-probability.
_PADDING_SCALE = 1e20

L2_PENALTY = 0.6
_LENGTH_POWER = 0.35
_LOGISTIC_FOLD_COUNT = 2
_MAX_ITERATIONS = 8
_TOLERANCE = 3e-4
_INVERSE_TEMPERATURE = 4
_MIN_LOGIT = -30


def get_real_sample(selection: Selection) -> Sample:
    """Return `selection.sample_with_kept` without its augmented rows."""
    return selection.sample_with_kept.rows(np.arange(len(selection.units)))


def build_surrogate_design(sample: Sample, kept_count: int) -> tuple[sparse.csc_matrix, int]:
    """Return the design matrix of the surrogate softmax regressions, and its number of fixed columns."""
    return build_design_matrix(sample, length_power=_LENGTH_POWER, length_features=True, kept_count=kept_count)


def _make_folds(selection: Selection, sample: Sample, fold_count: int) -> list[tuple[Array, Array]]:
    return make_group_folds(sample.targets, selection.units, fold_count, sample.seed, selection.order)


def _sum_validation_weights(sample: Sample, folds: list[tuple[Array, Array]]) -> float:
    return float(sum(sample.weights[validation_indices].sum() for _, validation_indices in folds))


class NaiveBayesFitness:
    """The accuracy of multinomial naive Bayes. Class counts are cached, so a call reads only its own columns."""

    def __init__(self, selection: Selection, folds: list[tuple[Array, Array]] | None = None) -> None:
        sample = get_real_sample(selection)
        if sample.is_numeric.any():
            # Naive Bayes takes the logarithm of column sums, which numeric values can make negative.
            sample = sample.with_values(sample.presence)
        folds = folds or _make_folds(selection, sample, _NAIVE_BAYES_FOLD_COUNT)
        targets = sample.weighted_targets
        self._prepend_kept = selection.prepend_kept
        self._columns = get_sparse_arrays(sample.csc)
        self._fold_by_row = np.zeros(len(sample), np.uint8)
        # A row in no validation set keeps a weight of zero.
        self._validation_targets = np.zeros_like(targets)
        smoothed_counts = []
        log_priors = []
        for fold, (train_indices, validation_indices) in enumerate(folds):
            self._fold_by_row[validation_indices] = fold
            self._validation_targets[validation_indices] = targets[validation_indices]
            train_targets = np.zeros_like(targets)
            train_targets[train_indices] = targets[train_indices]
            smoothed_counts.append(pad_columns(sample.csc.T @ train_targets) + 1)
            log_priors.append(np.log(train_targets.sum(axis=0) + _MIN_CLASS_WEIGHT))
        self._smoothed_counts = np.stack(smoothed_counts, axis=1)
        self._log_priors = pad_columns(np.array(log_priors)) + _PADDING_SCALE * build_padding_logits(sample.n_classes)
        self._total_weight = _sum_validation_weights(sample, folds)

    def __call__(self, terms: Array) -> float:
        terms = self._prepend_kept(terms)
        counts = self._smoothed_counts.take(terms, axis=0)
        log_likelihoods = np.log(counts / counts.sum(axis=0)).reshape(-1, counts.shape[2])
        correct_weight = _sum_correct_weights(
            self._columns, terms, log_likelihoods, self._log_priors, self._fold_by_row, self._validation_targets
        )
        return correct_weight / self._total_weight


@jit_kernel
def _sum_correct_weights(
    columns: SparseArrays, terms: Array, log_likelihoods: Array, log_priors: Array, fold_by_row: Array, targets: Array
) -> float:
    """Return the total weight of the rows that their fold's model classifies correctly. Overwrites no argument.

    `columns` is CSC. `log_likelihoods` has shape (n_terms * n_folds, n_padded_classes), `log_priors`
    (n_folds, n_padded_classes), and the weighted `targets` (n_rows, n_classes).
    """
    starts, indices, values = columns
    row_count = len(fold_by_row)
    scores = np.empty((row_count, VECTOR_WIDTH), np.float32)
    max_scores = np.full(row_count, -np.inf, np.float32)
    predictions = np.zeros(row_count, np.uint32)
    # One block of classes at a time, so that `scores` stays in the CPU cache.
    for class_offset in range(0, log_priors.shape[1], VECTOR_WIDTH):
        for i in range(row_count):
            store(scores, i, 0, load(log_priors, fold_by_row[i], class_offset))
        for n in range(len(terms)):
            for entry in range(np.uint64(starts[terms[n]]), np.uint64(starts[terms[n] + 1])):
                row = np.uint32(indices[entry])
                log_likelihood = load(log_likelihoods, n * len(log_priors) + fold_by_row[row], class_offset)
                store(scores, row, 0, load(scores, row, 0) + values[entry] * log_likelihood)
        for i in range(row_count):
            block_max = reduce_max(load(scores, i, 0))
            block_argmax = class_offset + find_first_index(load(scores, i, 0), block_max)
            # Branchless, because the comparison is unpredictable.
            predictions[i] += (block_max > max_scores[i]) * (block_argmax - predictions[i])
            max_scores[i] = max(block_max, max_scores[i])
    correct_weight = 0.0
    for i in range(row_count):
        correct_weight += targets[i, predictions[i]]
    return correct_weight


@dataclass(frozen=True)
class _LogisticFold:
    loss: LogLoss
    X_train: sparse.csc_matrix
    X_validation: sparse.csc_matrix
    validation_targets: Array
    coefficients: Array
    """Each column's latest coefficients, from which the next fit is warm-started."""

    def compute_soft_correct_weight(self, columns: Array) -> float:
        """Fit `columns`, and return the weighted sum of the validation rows' true-class probabilities."""
        train_rows = get_sparse_arrays(self.X_train[:, columns].tocsr())
        W = self.loss.minimize(train_rows, self.coefficients[columns], _MAX_ITERATIONS, _TOLERANCE)
        self.coefficients[columns] = W
        class_count = self.validation_targets.shape[1]
        logits = np.ascontiguousarray((self.X_validation[:, columns] @ W[:, :class_count]).T)
        odds = np.exp(np.maximum(_INVERSE_TEMPERATURE * (logits - logits.max(axis=0)), _MIN_LOGIT))
        return float(((odds * self.validation_targets.T).sum(axis=0) / odds.sum(axis=0)).sum())


class LogisticFitness:
    """The two-fold soft accuracy of a softmax regression fitted for a few iterations.

    Soft accuracy is the mean low-temperature probability of the true class. It has less variance than accuracy.
    """

    def __init__(self, selection: Selection) -> None:
        sample = get_real_sample(selection)
        folds = _make_folds(selection, sample, _LOGISTIC_FOLD_COUNT)
        design, self._fixed_count = build_surrogate_design(sample, selection.kept_count)
        self._folds = []
        for train_indices, validation_indices in folds:
            loss = LogLoss(sample.targets[train_indices], sample.weights[train_indices], L2_PENALTY)
            fold = _LogisticFold(
                loss=loss,
                X_train=design[train_indices],
                X_validation=design[validation_indices],
                validation_targets=sample.weighted_targets[validation_indices],
                coefficients=loss.make_zero_weights(design.shape[1]),
            )
            self._folds.append(fold)
        self._total_weight = _sum_validation_weights(sample, folds)

    def __call__(self, terms: Array) -> float:
        columns = np.concatenate([np.arange(self._fixed_count), terms + self._fixed_count])
        correct_weight = 0.0
        for fold in self._folds:
            correct_weight += fold.compute_soft_correct_weight(columns)
        return correct_weight / self._total_weight


SURROGATES: dict[str, Callable[[Selection], Callable[[Array], float]]] = {
    "naive-bayes": NaiveBayesFitness,
    "logistic": LogisticFitness,
}
