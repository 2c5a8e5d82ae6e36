"""The results of evaluation: trials, their candidates, and the points that are refitted from those."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self

from autofs.methods.generations import Generation
from autofs.records.recipe import Recipe
from autofs.records.test_report import TestReport
from autofs.runtime.metadata import TestScores

BASELINE_NUMBER = -1

TrialOrigin = Literal["start", "tpe", "random", "resize"]


class FailureKind(StrEnum):
    """Why a trial failed."""

    EXCEPTION = "exception"
    TIMEOUT = "timeout"
    WORKER_DIED = "worker died"


class FirstFoldResult(NamedTuple):
    """One size of one recipe, scored on the first fold only."""

    terms: int
    dimensions: int
    score: float
    byte_count: int | None = None


@dataclass(frozen=True)
class Candidate:
    """One size of one recipe, validated on every fold."""

    trial: int
    size: int
    """The size requested of the selector, which may return fewer terms."""
    terms: int
    dimensions: int
    score: float
    fold_scores: list[float]
    offsets: list[float] | None = None
    """The decision thresholds, tuned on the out-of-fold scores."""
    calibration: tuple[float, float] = (1.0, 0.0)
    """The scale and shift that convert scores to probabilities."""
    byte_count: int | None = None
    """The largest packed size of any fold's model. It is measured only under `--count bytes`."""
    error_sketch: list[float] | None = None
    """A summary of its out-of-fold errors for paired tests; see `metrics.sketch`. None in format 1."""

    @property
    def id(self) -> str:
        prefix = "baseline" if self.trial == BASELINE_NUMBER else self.trial
        return f"{prefix}-{self.size}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "trial": self.trial,
            "size": self.size,
            "terms": self.terms,
            "dimensions": self.dimensions,
            "score": self.score,
            "fold_scores": self.fold_scores,
            "offsets": self.offsets,
            "calibration": list(self.calibration),
            "bytes": self.byte_count,
            "error_sketch": self.error_sketch,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            trial=data["trial"],
            size=data["size"],
            terms=data["terms"],
            dimensions=data["dimensions"],
            score=data["score"],
            fold_scores=data["fold_scores"],
            offsets=data["offsets"],
            calibration=tuple(data["calibration"]),
            byte_count=data.get("bytes"),
            error_sketch=data.get("error_sketch"),
        )


@dataclass(frozen=True)
class Trial:
    """A recipe and its results. A pruned trial stopped after its first fold, and has no candidates."""

    number: int
    recipe: Recipe
    state: Literal["complete", "pruned", "failed"]
    candidates: list[Candidate] = field(default_factory=list)
    first_fold: list[FirstFoldResult] = field(default_factory=list)
    generations: list[Generation] = field(default_factory=list)
    """A genetic selector's statistics on the first fold."""
    seconds: float = 0.0
    selection_seconds: float | None = None
    """The time to compute one fold's selection path, or None if the path was cached."""
    fitting_seconds: dict[str, float] = field(default_factory=dict)
    """The time to fit one fold, by size."""
    end_offset_seconds: float = 0.0
    """The seconds from the start of the search to the end of the trial."""
    error: str | None = None
    traceback: str | None = None
    """The formatted traceback, if the trial raised an exception."""
    failure_kind: FailureKind | None = None
    origin: TrialOrigin | None = None
    """What proposed the recipe: the space's starting recipes, Optuna's TPE, a random draw, or an earlier
    recipe at further sizes. None in format 1."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "number": self.number,
            "recipe": dict(self.recipe),
            "state": self.state,
            "candidates": [candidate.to_dict() for candidate in self.candidates],
            "first_fold": [[value for value in result if value is not None] for result in self.first_fold],
            "hypervolumes": [generation.hypervolume for generation in self.generations],
            "generations": [generation._asdict() for generation in self.generations],
            "seconds": self.seconds,
            "selecting_seconds": self.selection_seconds,
            "fitting_seconds": self.fitting_seconds,
            "ended": self.end_offset_seconds,
            "error": self.error,
            "traceback": self.traceback,
            "failure_kind": self.failure_kind.value if self.failure_kind else None,
            "origin": self.origin,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            number=data["number"],
            recipe=Recipe(data["recipe"]),
            state=data["state"],
            candidates=[Candidate.from_dict(candidate) for candidate in data["candidates"]],
            first_fold=[FirstFoldResult(*result) for result in data["first_fold"]],
            generations=_read_generations(data),
            seconds=data["seconds"],
            selection_seconds=data["selecting_seconds"],
            fitting_seconds=data["fitting_seconds"],
            end_offset_seconds=data["ended"],
            error=data["error"],
            traceback=data.get("traceback"),
            failure_kind=_read_failure_kind(data),
            origin=data.get("origin"),
        )


def _read_generations(data: Mapping[str, Any]) -> list[Generation]:
    if data.get("generations"):
        return [Generation(**statistics) for statistics in data["generations"]]
    # Format 1 stored only the hypervolumes.
    return [Generation(hypervolume) for hypervolume in data.get("hypervolumes", [])]


def _read_failure_kind(data: Mapping[str, Any]) -> FailureKind | None:
    if data["state"] != "failed":
        return None
    if data.get("failure_kind"):
        return FailureKind(data["failure_kind"])
    # Format 1 stored only the message.
    message = data["error"] or ""
    if message.startswith("stopped after"):
        return FailureKind.TIMEOUT
    return FailureKind.WORKER_DIED if message.startswith("its worker died") else FailureKind.EXCEPTION


@dataclass(frozen=True)
class Point:
    """A candidate refitted on the whole training set. `terms` and `dimensions` are counted after the refit."""

    id: str
    trial: int
    terms: int
    dimensions: int
    score: float
    recipe: Recipe
    uncovered_fraction: float
    """The fraction of training texts that contain none of its terms."""
    test_score: float | None = None
    test_interval: tuple[float, float] | None = None
    test_report: TestReport | None = None
    byte_count: int | None = None
    """The packed size of its terms and weights. None in format 1."""

    @property
    def test_scores(self) -> TestScores:
        report = self.test_report
        return TestScores(
            score=self.test_score,
            interval=self.test_interval,
            macro_f1=report.macro_f1 if report else None,
            worst_recall=report.worst_recall if report else None,
            novel_score=report.novel_score if report else None,
        )

    def to_dict(self) -> dict[str, Any]:
        return self._validation_results_to_dict() | {
            "test_score": self.test_score,
            "test_interval": list(self.test_interval) if self.test_interval else None,
            "test": self.test_report.to_dict() if self.test_report else None,
        }

    def to_summary_dict(self) -> dict[str, Any]:
        """Return the point as commands print it: with the main test scores in place of the test report."""
        return self._validation_results_to_dict() | self.test_scores.to_dict()

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            id=data["id"],
            trial=data["trial"],
            terms=data["terms"],
            dimensions=data["dimensions"],
            score=data["score"],
            recipe=Recipe(data["recipe"]),
            uncovered_fraction=data["uncovered"],
            test_score=data["test_score"],
            test_interval=tuple(data["test_interval"]) if data["test_interval"] else None,
            test_report=TestReport.from_dict(data["test"]) if data["test"] else None,
            byte_count=data.get("bytes"),
        )

    def _validation_results_to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "trial": self.trial,
            "terms": self.terms,
            "dimensions": self.dimensions,
            "bytes": self.byte_count,
            "score": self.score,
            "recipe": dict(self.recipe),
            "uncovered": self.uncovered_fraction,
        }
