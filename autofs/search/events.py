"""The events that a running search yields."""

from dataclasses import dataclass

from autofs.records.run import TeacherScore
from autofs.records.trial import FailureKind, Point, Trial
from autofs.runtime.model import Model


@dataclass(frozen=True)
class Failure:
    """Why a job gave no result."""

    kind: FailureKind
    message: str


@dataclass(frozen=True)
class TrialFinished:
    """A trial was completed, was pruned or failed."""

    trial: Trial


@dataclass(frozen=True)
class PointFitted:
    """A candidate was refitted on all training rows."""

    point: Point
    model: Model


@dataclass(frozen=True)
class RefitFailed:
    """A refit job failed, so its candidates were removed from the front."""

    failure: Failure


@dataclass(frozen=True)
class TeacherScored:
    """The teacher of a search with extra training data was cross-validated."""

    teacher: TeacherScore


@dataclass(frozen=True)
class Heartbeat:
    """Yielded several times a second, so that the caller can report progress."""


SearchEvent = TrialFinished | PointFitted | RefitFailed | TeacherScored | Heartbeat
