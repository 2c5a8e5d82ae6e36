"""Assesses the reliability of a test score: sample size, class coverage, overlap and the baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from autofs.metrics.intervals import compute_weighted_group_size
from autofs.metrics.metric import Metric
from autofs.metrics.probability import NEGATED_LOG_LOSS
from autofs.metrics.reports import predict_majority
from autofs.metrics.significance import SIGNIFICANCE_LEVEL, bootstrap_difference, run_mcnemar_test
from autofs.metrics.weights import sum_group_weights
from autofs.utils.formatting import escape_control_characters, format_count

MIN_INDEPENDENT_ROWS = 30
# A smaller overlap with the training set can inflate accuracy by no more than this, so it is only mentioned.
MIN_OVERLAP_FRACTION = 0.02
_MAX_LISTED_LABELS = 3
_MAX_LABEL_LENGTH = 40


@dataclass(frozen=True)
class Assessment:
    """`summary` is one line of plain text, free of control characters. Labels in it still need HTML escaping.

    The codes in `problems` are "too_few_rows", "missing_classes", "unseen_labels", "overlaps_training",
    "not_above_majority", "precision_floor_missed" and "precision_floor_unproven".
    """

    trustworthy: bool
    problems: list[str]
    summary: str

    def to_dict(self) -> dict[str, Any]:
        return {"trustworthy": self.trustworthy, "problems": list(self.problems), "summary": self.summary}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "Assessment":
        return cls(trustworthy=bool(data["trustworthy"]), problems=list(data["problems"]), summary=str(data["summary"]))


def assess_test_score(
    *,
    row_count: int,
    beats_majority: bool,
    independent_count: int | None = None,
    missing_classes: Sequence[str] = (),
    unseen_labels: Sequence[str] = (),
    unseen_row_count: int = 0,
    overlap_count: int = 0,
    is_training_corpus: bool = False,
    meets_floor: bool = True,
    unproven_floor_message: str | None = None,
) -> Assessment:
    """Assess a test score from plain figures, which a stored run also has.

    `missing_classes` have no test row. `unseen_labels` have no training row; `unseen_row_count` stands in where
    their names are unknown. The other parameters are as in `assess_predictions`.
    """
    if independent_count is None:
        independent_count = row_count
    size = format_count(independent_count, "independent test row")
    if independent_count < row_count:
        size += f" ({row_count:,} in all)"
    overlap = f"{overlap_count:,} of {row_count:,} test rows share a text, a near-duplicate or a group with training."

    findings = {}
    if independent_count < MIN_INDEPENDENT_ROWS:
        findings["too_few_rows"] = f"Too few rows: {size}, where at least {MIN_INDEPENDENT_ROWS} are needed."
    if is_training_corpus:
        findings["overlaps_training"] = "These rows overlap the training set: the model was trained on this corpus."
    elif overlap_count and overlap_count >= MIN_OVERLAP_FRACTION * row_count:
        findings["overlaps_training"] = f"The test set overlaps the training set: {overlap}"
    if missing_classes:
        findings["missing_classes"] = f"No test row has the {_format_labels(missing_classes, 'class', 'classes')}."
    if unseen_labels:
        findings["unseen_labels"] = f"No training row has the test {_format_labels(unseen_labels, 'label', 'labels')}."
    elif unseen_row_count:
        findings["unseen_labels"] = f"No training row has the label of {format_count(unseen_row_count, 'test row')}."
    if not beats_majority:
        findings["not_above_majority"] = "The model is not shown to beat the majority class."
    if not meets_floor:
        findings["precision_floor_missed"] = "Precision on the test rows is below the requested minimum."
    if unproven_floor_message:
        findings["precision_floor_unproven"] = unproven_floor_message

    if findings:
        summary = " ".join(["Treat the test score with caution.", *findings.values()])
    else:
        summary = f"The test score rests on {size}, and beats the majority class."
    if overlap_count and "overlaps_training" not in findings:
        summary += f" {overlap}"
    return Assessment(trustworthy=not findings, problems=list(findings), summary=summary)


def assess_predictions(
    metric: Metric,
    y_true: np.ndarray,
    y_pred: np.ndarray,
    *,
    y_train: np.ndarray | None = None,
    group_ids: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    train_weights: np.ndarray | None = None,
    interval: tuple[float, float] | None = None,
    unseen_labels: Sequence[str] = (),
    overlap_count: int = 0,
    is_training_corpus: bool = False,
    unproven_floor_message: str | None = None,
) -> Assessment:
    """Assess the score of `y_pred` on a test set.

    The majority class is that of `y_train`, or of `y_true` without it. Rows that share an entry of `group_ids`
    count as one independent row. `overlap_count` test rows share a text or a group with the training set;
    where that cannot be counted, `is_training_corpus` says that the model was trained on this very corpus.
    `unproven_floor_message` says why validation did not show the precision floor, if it did not.
    `interval` is that of `metric`, if the caller has computed it.
    """
    if y_train is None:
        y_train = y_true
        train_weights = weights
    y_majority = predict_majority(metric, y_train, len(y_true), train_weights)
    return assess_test_score(
        row_count=len(y_true),
        beats_majority=_beats_majority(metric, y_true, y_pred, y_majority, group_ids, weights, interval),
        independent_count=_count_independent_rows(len(y_true), group_ids, weights),
        missing_classes=[metric.classes[index] for index in np.flatnonzero(~y_true.any(axis=0))],
        unseen_labels=unseen_labels,
        overlap_count=overlap_count,
        is_training_corpus=is_training_corpus,
        meets_floor=metric.meets_floor(y_true, y_pred),
        unproven_floor_message=unproven_floor_message,
    )


def _count_independent_rows(row_count: int, group_ids: np.ndarray | None, weights: np.ndarray | None) -> int:
    """Return the number of groups or, with `weights`, its effective value (Kish 1965)."""
    group_weights = sum_group_weights(weights, group_ids, row_count)
    if weights is None:
        return len(group_weights)
    return round(row_count / compute_weighted_group_size(group_weights))


def _beats_majority(
    metric: Metric,
    y_true: np.ndarray,
    y_pred: np.ndarray,
    y_majority: np.ndarray,
    group_ids: np.ndarray | None,
    weights: np.ndarray | None,
    interval: tuple[float, float] | None,
) -> bool:
    def is_above_majority(required: Metric) -> bool:
        known_interval = interval if required is metric else None
        low, _ = known_interval or required.compute_interval(y_true, y_pred, group_ids, weights=weights)
        return low > required(y_true, y_majority, weights)

    if metric.is_accuracy:
        model_correct = (y_pred == y_true).all(axis=1)
        majority_correct = (y_majority == y_true).all(axis=1)
        p_value = run_mcnemar_test(model_correct, majority_correct, group_ids, weights)
        return metric(y_true, y_pred, weights) > metric(y_true, y_majority, weights) and p_value < SIGNIFICANCE_LEVEL
    if metric.kind == NEGATED_LOG_LOSS:
        return bootstrap_difference(metric, y_true, y_pred, y_majority, group_ids, weights=weights).low > 0
    if metric.needs_probabilities:
        return is_above_majority(metric)
    # Random guessing has a higher F1 or recall than the majority class, but the same balanced accuracy.
    required_metrics = [metric.with_kind("balanced-accuracy")]
    if metric.kind not in ("balanced-accuracy", "recall"):
        required_metrics.append(metric)
    return all(map(is_above_majority, required_metrics))


def _format_labels(labels: Sequence[str], singular: str, plural: str) -> str:
    """Return, for example, "classes 'a', 'b', 'c' and 2 more"."""
    truncated = [
        label if len(label) <= _MAX_LABEL_LENGTH else label[:_MAX_LABEL_LENGTH] + "..."
        for label in labels[:_MAX_LISTED_LABELS]
    ]
    text = ", ".join(f"'{escape_control_characters(label)}'" for label in truncated)
    if len(labels) > len(truncated):
        text += f" and {len(labels) - len(truncated):,} more"
    return f"{singular if len(labels) == 1 else plural} {text}"
