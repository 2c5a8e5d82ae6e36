"""A point's detailed results on the test set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from autofs.metrics.assessment import Assessment


class ConfusionCell(NamedTuple):
    """A non-zero entry of a confusion matrix. The indices refer to the run's classes."""

    true_index: int
    predicted_index: int
    row_count: int


@dataclass(frozen=True)
class ClassScores:
    precision: float
    recall: float
    f1: float
    row_count: int
    """The class's support in the test set."""

    def to_dict(self) -> dict[str, Any]:
        return {"precision": self.precision, "recall": self.recall, "f1": self.f1, "rows": self.row_count}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(precision=data["precision"], recall=data["recall"], f1=data["f1"], row_count=data["rows"])


@dataclass(frozen=True, kw_only=True)
class TestReport:
    """The result of `metrics.summarize_predictions` on the test set, and how far it can be trusted."""

    __test__ = False  # pytest would collect the class by its name.

    accuracy: float
    balanced_accuracy: float
    macro_f1: float
    micro_f1: float
    mcc: float
    worst_recall: float
    worst_class: str | None
    unseen_row_count: int
    """The number of test rows whose label is absent from the training set."""
    per_class: dict[str, ClassScores]
    confusion_cells: list[ConfusionCell] | None = None
    """The sparse confusion matrix, in row-major order. None for multi-label data."""
    novel_row_count: int | None = None
    """The number of test rows with no near-duplicate in the training set."""
    novel_score: float | None = None
    """The score on those rows."""
    floor_report: str | None = None
    """A sentence about the test precision, under `--min-precision`."""
    coverage: list[tuple[float, ...]] | None = None
    """Triples of (min_confidence, coverage, accuracy), by ascending threshold. None in format 1."""
    assessment: Assessment | None = None
    """None in format 1."""
    extra_items: dict[str, Any] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        data = {
            "accuracy": self.accuracy,
            "balanced_accuracy": self.balanced_accuracy,
            "macro_f1": self.macro_f1,
            "micro_f1": self.micro_f1,
            "mcc": self.mcc,
            "worst_recall": self.worst_recall,
            "worst_class": self.worst_class,
            "unseen_rows": self.unseen_row_count,
            "per_class": {label: scores.to_dict() for label, scores in self.per_class.items()},
            "novel_rows": self.novel_row_count,
            "novel_score": self.novel_score,
            "floor_report": self.floor_report,
            **self.extra_items,
        }
        if self.confusion_cells is not None:
            data["confusion_cells"] = [list(cell) for cell in self.confusion_cells]
        if self.coverage is not None:
            data["coverage"] = [list(row) for row in self.coverage]
        if self.assessment:
            data["assessment"] = self.assessment.to_dict()
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Read either `confusion_cells` or the dense matrix `confusion`, which format 1 stored."""
        items = dict(data)
        cells = items.pop("confusion_cells", None)
        if "confusion" in items:
            cells = _find_nonzero_cells(np.array(items.pop("confusion")))
        assessment = items.pop("assessment", None)
        coverage = items.pop("coverage", None)
        return cls(
            accuracy=items.pop("accuracy"),
            balanced_accuracy=items.pop("balanced_accuracy"),
            macro_f1=items.pop("macro_f1"),
            micro_f1=items.pop("micro_f1"),
            mcc=items.pop("mcc"),
            worst_recall=items.pop("worst_recall"),
            worst_class=items.pop("worst_class"),
            unseen_row_count=items.pop("unseen_rows"),
            per_class={label: ClassScores.from_dict(scores) for label, scores in items.pop("per_class").items()},
            confusion_cells=None if cells is None else [ConfusionCell(*cell) for cell in cells],
            novel_row_count=items.pop("novel_rows", None),
            novel_score=items.pop("novel_score", None),
            floor_report=items.pop("floor_report", None),
            coverage=None if coverage is None else [tuple(row) for row in coverage],
            assessment=Assessment.from_dict(assessment) if assessment else None,
            extra_items=items,
        )


def _find_nonzero_cells(matrix: np.ndarray) -> list[list[int]]:
    return np.column_stack([*matrix.nonzero(), matrix[matrix != 0]]).tolist()
