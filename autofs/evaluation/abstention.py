"""Fit the evidence model that lowers a classifier's confidence on off-topic texts (outlier exposure)."""

from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Self

import numpy as np
from scipy import sparse

from autofs.evaluation.negatives import NegativeTexts
from autofs.methods.classifiers.linear import fit_logistic
from autofs.methods.sample import Sample
from autofs.runtime.classifier import Classifier
from autofs.runtime.evidence import Evidence, compute_evidence, compute_margins, compute_odds_against_top
from autofs.runtime.model import Model

MAX_IN_SCOPE_ROWS = 2000
# Larger models are rarely confident without evidence, and are slow to count the negatives for.
_MAX_TERMS_WITHOUT_EXAMPLES = 5000
_MAX_CODE = 127
_INVERSE_PENALTY = 1.0
_MAX_ITERATIONS = 30
# The root mean square of a column's non-zero values, and the standard deviation of the margin, after scaling.
_COLUMN_SCALE = 0.5
_MARGIN_SCALE = 3.0
# The evidence logit is `scale * ((1 - weight) * _SLOPE * in_scope_logit + weight * log_odds) + bias`. A lower weight
# rejects more off-topic texts, and a higher one ranks in-scope errors better.
_SLOPE = 0.65
_ODDS_WEIGHTS = (0.1, 0.2, 0.35, 0.5, 0.7)
_SCALES = (1.0, 1.25, 1.5)
# Bounds on the mean Kullback-Leibler divergence of the confidence from the calibrated one, which estimates the rise in
# log loss. It may reach the first or that fraction of the entropy. Off-topic examples multiply the bound.
_MAX_DIVERGENCE = 0.02
_MAX_RELATIVE_DIVERGENCE = 0.08
_DIVERGENCE_FACTOR_WITH_EXAMPLES = 3.0
# Training rows have more evidence than new texts do. Lowering their mean confidence by this much offsets that.
_CONFIDENCE_LOSS = 0.006
_MULTILABEL_SLOPE = 1.5
_MULTILABEL_CONFIDENCE_LOSS = 0.02
_MAX_BIAS = 100.0
_BISECTION_STEP_COUNT = 14


@dataclass(frozen=True)
class _ScoredRows:
    """A classifier's input for some rows, with its class scores and its probabilities without evidence."""

    X: Any
    scores: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def from_input(cls, classifier: Classifier, X: Any) -> Self:
        scores = classifier.compute_class_scores(X)
        return cls(X, scores, classifier.calibrate_scores(scores))


def needs_evidence(model: Model, negatives: NegativeTexts, is_quantized: bool) -> bool:
    """Return whether to fit evidence. A quantized model spends bytes on it only if the user gave examples."""
    if negatives.off_topic:
        return True
    return bool(negatives.synthetic) and not is_quantized and len(model.counter.terms) <= _MAX_TERMS_WITHOUT_EXAMPLES


def fit_evidence(model: Model, in_scope: Sample, negatives: NegativeTexts) -> Evidence | None:
    """Return the evidence that separates the term counts `in_scope` from `negatives`; None if a score is infinite."""
    classifier = model.classifier
    streams = negatives.tokenize_groups(model.counter.matcher.tokenizer)
    positive, *negative_groups = (
        _ScoredRows.from_input(classifier, model.reduce(model.weighter.apply_weights(counts, lengths).tocsr()))
        for counts, lengths in [(in_scope.csc, in_scope.lengths), *map(model.counter.count_stream, streams)]
    )
    if not all(np.isfinite(group.scores).all() for group in (positive, *negative_groups)):
        return None
    in_scope_model = _fit_in_scope_model(positive, negative_groups)
    if classifier.multilabel:
        return _calibrate_multilabel_evidence(in_scope_model, positive)
    return _calibrate_evidence(in_scope_model, positive, _DIVERGENCE_FACTOR_WITH_EXAMPLES if negatives.off_topic else 1)


def _fit_in_scope_model(positive: _ScoredRows, negative_groups: list[_ScoredRows]) -> Evidence:
    """Fit an L2-regularized logistic regression in which each group has the total weight of `positive`."""
    groups = [positive, *negative_groups]
    row_counts = np.array([len(group.scores) for group in groups])
    margins = np.concatenate([compute_margins(group.scores) for group in groups])
    margin_factor = _MARGIN_SCALE / (margins.std() or 1)
    scaled_margins = sparse.csr_matrix((margins - margins.mean())[:, None] * margin_factor)
    columns = sparse.vstack([sparse.csr_matrix(group.X) for group in groups], format="csr")
    column_factors = _COLUMN_SCALE / _compute_nonzero_rms(columns)
    features = sparse.hstack([scaled_margins, columns @ sparse.diags(column_factors)])
    is_positive = np.arange(len(margins)) < row_counts[0]
    sample = Sample.from_matrix(features, np.column_stack([~is_positive, is_positive]))
    sample = replace(sample, weights=(row_counts[0] / row_counts).repeat(row_counts).astype(np.float32))
    linear_map = fit_logistic(sample, _INVERSE_PENALTY, _MAX_ITERATIONS)

    logit_direction = np.array([-1.0, 1.0])
    weights = linear_map.weights @ logit_direction
    margin_weight = weights[0] * margin_factor
    bias = linear_map.bias @ logit_direction - margin_weight * margins.mean()
    column_weights = weights[1:] * column_factors
    step = float(np.abs(column_weights).max(initial=0)) / _MAX_CODE or 1.0
    codes = np.rint(column_weights / step).astype(np.int8)
    return Evidence(codes=codes, step=step, margin_weight=float(margin_weight), bias=float(bias))


def _compute_nonzero_rms(matrix: sparse.csr_matrix) -> np.ndarray:
    """Return the root mean square of each column's stored values, or 1 for a column of zeros."""
    square_sums = np.bincount(matrix.indices, matrix.data.astype(float) ** 2, matrix.shape[1])
    rms = np.sqrt(square_sums / np.maximum(matrix.getnnz(axis=0), 1))
    return np.where(rms > 0, rms, 1)


def _calibrate_evidence(in_scope_model: Evidence, rows: _ScoredRows, divergence_factor: float) -> Evidence:
    """Return the mixture with the lowest of _ODDS_WEIGHTS that keeps the confidence of `rows` near the calibrated one.

    This is Platt scaling with the calibrated confidence as a soft target, since training rows have too few errors.
    """
    from scipy.special import entr, rel_entr

    uniform = 1 / rows.scores.shape[1]
    confidence = rows.probabilities.max(axis=1)
    mean_evidence = (confidence.mean() - _CONFIDENCE_LOSS - uniform) / (1 - uniform)
    entropy = np.mean(entr(confidence) + entr(1 - confidence))
    max_divergence = divergence_factor * max(_MAX_DIVERGENCE, _MAX_RELATIVE_DIVERGENCE * entropy)
    in_scope_logits = in_scope_model.compute_logits(rows.X, rows.scores)
    log_odds = -np.log(compute_odds_against_top(rows.scores, rows.probabilities).sum(axis=1))

    def fit_mixture(weight: float, scale: float) -> tuple[float, Evidence]:
        """Return the divergence and the evidence."""
        slope = scale * (1 - weight) * _SLOPE
        evidence = replace(_scale_logit(in_scope_model, slope), odds_weight=scale * weight)
        logits = slope * in_scope_logits + evidence.odds_weight * log_odds
        bias = _solve_bias(logits, mean_evidence)
        error_rates = (1 - uniform) * compute_evidence(-logits - bias)
        divergence = np.mean(rel_entr(confidence, 1 - error_rates) + rel_entr(1 - confidence, error_rates))
        return divergence, replace(evidence, bias=evidence.bias + bias)

    for weight in _ODDS_WEIGHTS:
        divergence, evidence = min((fit_mixture(weight, scale) for scale in _SCALES), key=itemgetter(0))
        if divergence <= max_divergence:
            break
    return evidence


def _calibrate_multilabel_evidence(in_scope_model: Evidence, rows: _ScoredRows) -> Evidence:
    """Return an upper bound that lowers the mean top probability of `rows` by _MULTILABEL_CONFIDENCE_LOSS."""
    evidence = _scale_logit(in_scope_model, _MULTILABEL_SLOPE)
    top_probabilities = rows.probabilities.max(axis=1)
    target = top_probabilities.mean() - _MULTILABEL_CONFIDENCE_LOSS
    evidence.bias += _solve_bias(evidence.compute_logits(rows.X, rows.scores), target, top_probabilities)
    return evidence


def _scale_logit(evidence: Evidence, factor: float) -> Evidence:
    return Evidence(evidence.codes, factor * evidence.step, factor * evidence.margin_weight, factor * evidence.bias)


def _solve_bias(logits: np.ndarray, target: float, upper_bounds: np.ndarray | float = 1.0) -> float:
    """Return the bias at which the evidence of `logits + bias`, limited to `upper_bounds`, has the mean `target`."""
    low, high = -_MAX_BIAS, _MAX_BIAS
    for _ in range(_BISECTION_STEP_COUNT):
        middle = (low + high) / 2
        if np.minimum(compute_evidence(logits + middle), upper_bounds).mean() < target:
            low = middle
        else:
            high = middle
    return high
