"""The teacher of a search with extra training data: a stacked ensemble (Wolpert 1992), fitted inside one fold.

Its members are a linear SVM on terms, a kernel ridge regression on each dense view, and a logistic
regression that imitates the user's soft targets. Their weights minimize the log loss of inner cross-validation.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from autofs.corpus import make_group_folds
from autofs.evaluation.dataset import EvaluationDataset
from autofs.evaluation.distillation import TEACHER_RECIPE, logits_to_probabilities
from autofs.evaluation.downstream import DownstreamModel
from autofs.features import MIN_TEXT_COUNT
from autofs.methods.fitting import sample_row_indices
from autofs.records.recipe import Recipe

# Stacking fits the scale of its scores, so this member need not give probabilities.
_TERM_MEMBER_RECIPE = Recipe(TEACHER_RECIPE, classifier="linear-svm", lead=4)
_INNER_FOLD_COUNT = 3
_MAX_INNER_VALIDATION_ROWS = 1500
# The kernel of two unit vectors is exp(_KERNEL_SCALE * (cosine - 1)).
_KERNEL_SCALE = 2.0
_KERNEL_PENALTY = 0.3
_MAX_KERNEL_ROWS = 2500
_KERNEL_BLOCK_SIZE = 1000
_STACKING_PENALTY = 0.5
# The pretrained members must lower the summed log loss by this much: a likelihood-ratio test at p of about 0.005.
_MIN_PRETRAINED_GAIN = 4.0


@dataclass(frozen=True)
class TeacherPrediction:
    logits: np.ndarray
    embedding_weight: float | None
    """The pretrained members' fraction of all weights, or None if there is no such member."""


@dataclass(frozen=True)
class TeacherValidation:
    """A teacher's predictions for the validation rows of its fold."""

    y_true: np.ndarray
    logits: np.ndarray
    group_ids: np.ndarray
    embedding_weight: float | None


class _Member(NamedTuple):
    predict: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """Fits on the first array of rows, and returns the class scores of the second."""
    is_pretrained: bool = False


class _Stack(NamedTuple):
    weights: np.ndarray
    loss: float


def predict_with_teacher(
    dataset: EvaluationDataset, rows: np.ndarray, columns: np.ndarray, query_rows: np.ndarray
) -> TeacherPrediction:
    """Fit the teacher on the labelled `rows` and the terms in `columns`, and predict the ascending `query_rows`."""
    members = [_Member(partial(_predict_from_terms, _TERM_MEMBER_RECIPE, dataset, columns, dataset.targets))]
    members += [
        _Member(partial(_predict_from_view, dataset, view.vectors), view.is_pretrained) for view in dataset.views
    ]
    if len(dataset.soft_target_rows):
        user_scores = _imitate_soft_targets(dataset)
        members.append(_Member(lambda _, scored_rows: user_scores[scored_rows]))
    is_pretrained = np.array([member.is_pretrained for member in members])

    inner_folds = _make_inner_folds(dataset, rows)
    if not inner_folds:
        logits = _predict_from_terms(TEACHER_RECIPE, dataset, columns, dataset.targets, rows, query_rows)
        return TeacherPrediction(logits, 0.0 if is_pretrained.any() else None)
    inner_scores = np.array([np.vstack([member.predict(*fold) for fold in inner_folds]) for member in members])
    inner_targets = dataset.targets[np.concatenate([validation_rows for _, validation_rows in inner_folds])]
    scales = inner_scores.std(axis=(1, 2))
    scales[scales == 0] = 1
    prior_logits = _compute_prior_logits(dataset.targets[rows], dataset.metric.multilabel)
    fit_stack = partial(
        _fit_stack, inner_scores / scales[:, None, None], prior_logits, inner_targets, dataset.metric.multilabel
    )
    stack = fit_stack(np.ones(len(members), bool))
    if is_pretrained.any():
        reduced_stack = fit_stack(~is_pretrained)
        if reduced_stack.loss - stack.loss < _MIN_PRETRAINED_GAIN:
            stack = reduced_stack

    member_weights = stack.weights[:-1]
    logits = np.tile(stack.weights[-1] * prior_logits, (len(query_rows), 1))
    for index in np.flatnonzero(member_weights):
        logits += member_weights[index] / scales[index] * members[index].predict(rows, query_rows)
    pretrained_fraction = float(member_weights[is_pretrained].sum() / (member_weights.sum() or 1))
    return TeacherPrediction(logits.astype(np.float32), pretrained_fraction if is_pretrained.any() else None)


def _make_inner_folds(dataset: EvaluationDataset, rows: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return splits of `rows`: none if they cannot be split, and only as many as a few weights need."""
    group_ids = dataset.group_ids[rows]
    if len(np.unique(group_ids)) < _INNER_FOLD_COUNT:
        return []
    folds = make_group_folds(dataset.targets[rows], group_ids, _INNER_FOLD_COUNT, dataset.seed, None)
    fold_count = -(-_INNER_FOLD_COUNT * _MAX_INNER_VALIDATION_ROWS // len(rows))
    return [(rows[train_indices], rows[validation_indices]) for train_indices, validation_indices in folds[:fold_count]]


def _predict_from_terms(
    recipe: Recipe,
    dataset: EvaluationDataset,
    columns: np.ndarray,
    targets: np.ndarray,
    rows: np.ndarray,
    query_rows: np.ndarray,
) -> np.ndarray:
    """Return the class scores of `recipe`, fitted on `targets[rows]`. They are centered unless multi-label."""
    sample = dataset.build_unlabeled_sample(recipe["lead"], rows, columns)
    sample = replace(sample, targets=np.asarray(targets[rows], np.float32), weights=dataset.get_weights(rows))
    frequent_indices = np.flatnonzero(sample.X.getnnz(axis=0) >= MIN_TEXT_COUNT)
    if not len(frequent_indices):
        return np.zeros((len(query_rows), targets.shape[1]), np.float32)
    model = DownstreamModel.fit(recipe, sample.columns(frequent_indices))
    query = dataset.build_unlabeled_sample(recipe["lead"], query_rows, columns[frequent_indices])
    logits = model.compute_scores(query)
    return logits if dataset.metric.multilabel else logits - logits.mean(axis=1, keepdims=True)


def _imitate_soft_targets(dataset: EvaluationDataset) -> np.ndarray:
    """Return the logits of every row, from a model of the user's soft targets that sees no label."""
    counts = dataset.counts
    rows = dataset.soft_target_rows
    df = counts.count_texts(rows).df * dataset.is_selectable
    columns = np.sort(np.argsort(-df, kind="stable")[: TEACHER_RECIPE["k"]])
    targets = np.zeros((counts.n_texts, dataset.targets.shape[1]), np.float32)
    targets[rows] = dataset.soft_targets
    all_rows = np.arange(len(counts.lengths))
    return _predict_from_terms(TEACHER_RECIPE, dataset, columns[df[columns] > 0], targets, rows, all_rows)


def _predict_from_view(
    dataset: EvaluationDataset, vectors: np.ndarray, rows: np.ndarray, query_rows: np.ndarray
) -> np.ndarray:
    """Return the predictions of a kernel ridge regression on the centered class indicators of `rows`."""
    from scipy.linalg import cho_factor, cho_solve

    if len(rows) > _MAX_KERNEL_ROWS:
        rows = rows[sample_row_indices(dataset.targets[rows], _MAX_KERNEL_ROWS, dataset.seed)]
    training_vectors = vectors[rows]

    def compute_kernel(other_rows: np.ndarray) -> np.ndarray:
        return np.exp(_KERNEL_SCALE * (vectors[other_rows] @ training_vectors.T - 1))

    targets = np.asarray(dataset.targets[rows], np.float32)
    gram = compute_kernel(rows) + _KERNEL_PENALTY * np.eye(len(rows), dtype=np.float32)
    coefficients = cho_solve(cho_factor(gram), targets - targets.mean(axis=0))
    blocks = np.array_split(query_rows, len(query_rows) // _KERNEL_BLOCK_SIZE + 1)
    return np.vstack([compute_kernel(block) @ coefficients for block in blocks])


def _compute_prior_logits(targets: np.ndarray, multilabel: bool) -> np.ndarray:
    """Return the logits of the class frequencies, with add-one smoothing."""
    positive_counts = targets.sum(axis=0) + 1.0
    if multilabel:
        return np.log(positive_counts / (len(targets) + 2 - positive_counts))
    return np.log(positive_counts)


def _fit_stack(
    scores: np.ndarray, prior_logits: np.ndarray, targets: np.ndarray, multilabel: bool, is_allowed: np.ndarray
) -> _Stack:
    """Minimize the penalized log loss of a weighted sum of `scores`, of shape (members, rows, classes).

    A member's weight is non-negative, and 0 unless `is_allowed`. The last weight is that of `prior_logits`.
    """
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    features = np.concatenate([scores, np.broadcast_to(prior_logits, (1, *targets.shape))], dtype=float)

    def compute_loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = np.tensordot(weights, features, axes=1)
        log_partitions = np.logaddexp(0, logits) if multilabel else logsumexp(logits, axis=1)
        loss = log_partitions.sum() - (logits * targets).sum() + _STACKING_PENALTY * weights @ weights / 2
        residuals = logits_to_probabilities(logits, multilabel) - targets
        return loss, np.tensordot(features, residuals, axes=2) + _STACKING_PENALTY * weights

    bounds = [*((0, None if is_member_allowed else 0) for is_member_allowed in is_allowed), (None, None)]
    initial_weights = np.append(is_allowed / is_allowed.sum(), 0)
    result = minimize(compute_loss_and_gradient, initial_weights, jac=True, bounds=bounds, tol=1e-5)
    return _Stack(result.x, float(result.fun))
