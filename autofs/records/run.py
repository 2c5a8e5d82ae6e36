"""The first and last entries of a journal: how a run was set up, and how it ended.

Stored keys never change. A record keeps the keys that it does not define in `extra_items`, and writes them back.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

from autofs.metrics import Metric, parse_metric
from autofs.records.trial import Point
from autofs.runtime.metadata import SearchSettings, TextSettings


class StopReason(StrEnum):
    """Why a search ended. The values are stored under the key `ending`."""

    TIME_LIMIT = "time"
    TRIAL_LIMIT = "trials"
    CONVERGED = "settled"
    INTERRUPTED = "interrupted"
    SCHEDULER_LOST = "scheduler-lost"
    WRITE_FAILED = "write-failed"
    CALLBACK = "callback"


@dataclass(frozen=True, kw_only=True)
class CorpusSummary:
    """The result of `corpus.describe_corpus`. Statistics that are only displayed are in `extra_items`."""

    name: str
    row_count: int
    text_columns: list[str]
    label_column: str | None
    class_counts: dict[str, int]
    skipped_counts: dict[str, int]
    """The number of skipped rows, by reason."""
    split_by: dict[str, str] = field(default_factory=dict)
    leaking_columns: list[str] = field(default_factory=list)
    extra_items: dict[str, Any] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rows": self.row_count,
            "text": self.text_columns,
            "label": self.label_column,
            "classes": self.class_counts,
            "skipped": self.skipped_counts,
            "split_by": self.split_by,
            "leaking_columns": self.leaking_columns,
            **self.extra_items,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        items = dict(data)
        return cls(
            name=items.pop("name"),
            row_count=items.pop("rows"),
            text_columns=items.pop("text"),
            label_column=items.pop("label"),
            class_counts=items.pop("classes"),
            skipped_counts=items.pop("skipped"),
            split_by=items.pop("split_by", {}),
            leaking_columns=items.pop("leaking_columns", []),
            extra_items=items,
        )


@dataclass(frozen=True, kw_only=True)
class DataSource:
    """The files that a run read, so that `export --refit` can read them again. Rows from memory have no path."""

    corpus_path: str | None = None
    test_path: str | None = None
    read_options: dict[str, Any] = field(default_factory=dict)
    """The keyword arguments of `ReadOptions`."""

    def to_dict(self) -> dict[str, Any]:
        return {"corpus": self.corpus_path, "test": self.test_path, "reading": self.read_options}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(corpus_path=data["corpus"], test_path=data["test"], read_options=data["reading"])


@dataclass(frozen=True, kw_only=True)
class ExtraSources:
    """Where `--unlabeled`, `--teacher` and `--off-topic` came from. A digest is None if there is no such input."""

    options: Sequence[str] = ()
    """Which of "unlabeled", "teacher" and "off_topic" were given."""
    unlabeled_path: str | None = None
    unlabeled_digest: str | None = None
    """Of the sample, which includes the corpus's rows without a label."""
    unlabeled_row_limit: int | None = None
    """The number of rows that were read, if the deadline ended the reading."""
    teacher: str | None = None
    """A Hugging Face name, or an absolute path."""
    teacher_name: str | None = None
    """For display: `teacher` without its parent directories."""
    teacher_digest: str | None = None
    off_topic_path: str | None = None
    off_topic_digest: str | None = None

    @property
    def uses_teacher_or_unlabeled(self) -> bool:
        return "teacher" in self.options or "unlabeled" in self.options

    def to_dict(self) -> dict[str, Any]:
        return {
            "options": list(self.options),
            "unlabeled": {
                "path": self.unlabeled_path,
                "digest": self.unlabeled_digest,
                "row_limit": self.unlabeled_row_limit,
            },
            "teacher": {"model": self.teacher, "name": self.teacher_name, "digest": self.teacher_digest},
            "off_topic": {"path": self.off_topic_path, "digest": self.off_topic_digest},
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            options=tuple(data["options"]),
            unlabeled_path=data["unlabeled"]["path"],
            unlabeled_digest=data["unlabeled"]["digest"],
            unlabeled_row_limit=data["unlabeled"]["row_limit"],
            teacher=data["teacher"]["model"],
            teacher_name=data["teacher"]["name"],
            teacher_digest=data["teacher"]["digest"],
            off_topic_path=data["off_topic"]["path"],
            off_topic_digest=data["off_topic"]["digest"],
        )


@dataclass(frozen=True)
class TeacherScore:
    """The cross-validated score of the teacher, in the run's metric."""

    score: float
    embedding_weight: float | None = None
    """None without `--teacher`, and 0 if validation rejected the embedding."""

    def to_dict(self) -> dict[str, Any]:
        return {"score": self.score, "embedding_weight": self.embedding_weight}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(data["score"], data["embedding_weight"])


@dataclass(frozen=True, kw_only=True)
class RunMetadata:
    """All that is fixed when a run starts."""

    id: str
    created_at: str
    """In ISO 8601 format."""
    versions: dict[str, str]
    """By package name."""
    corpus: CorpusSummary
    corpus_digest: str
    test_digest: str | None
    """None unless the test set was given separately."""
    space_digest: str
    classes: list[str]
    multilabel: bool
    metric_name: str
    """For display only. See `build_metric`."""
    train_row_count: int
    test_row_count: int
    fold_count: int
    settings: SearchSettings
    text_settings: TextSettings = field(default_factory=TextSettings)
    source: DataSource | None = None
    extra_sources: ExtraSources = field(default_factory=ExtraSources)

    # Only resuming needs these, and it decodes them. Format 1 lacks them.
    metric_option: str | None = None
    """The value of `--metric`, or the default that was chosen for the corpus. None with `--min-precision`."""
    encoded_space: dict[str, Any] | None = None
    """From `SearchSpace.to_dict`."""
    space_source: dict[str, str | None] | None = None
    """From `identify_space_source`."""
    encoded_split: dict[str, Any] | None = None
    """From `RowSplit.to_dict`."""

    extra_items: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def has_precision_floor(self) -> bool:
        return bool(self.settings.min_precision)

    def build_metric(self) -> Metric:
        """Return the metric that the run optimizes, from its recorded options."""
        option = self.metric_option or self.settings.metric
        return parse_metric(option, self.classes, self.multilabel, self.settings.min_precision)

    def to_dict(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "created": self.created_at,
            "versions": self.versions,
            "corpus": self.corpus.to_dict(),
            "digests": {"corpus": self.corpus_digest, "test": self.test_digest},
            "space_digest": self.space_digest,
            "space": self.encoded_space,
            "space_source": self.space_source,
            "split": self.encoded_split,
            "metric_option": self.metric_option,
            "classes": self.classes,
            "multilabel": self.multilabel,
            "metric": self.metric_name,
            "rows": {"train": self.train_row_count, "test": self.test_row_count},
            "folds": self.fold_count,
            "settings": self.settings.to_dict(),
            "text": self.text_settings.to_dict(),
            "source": self.source.to_dict() if self.source else None,
            **({} if self.extra_sources == ExtraSources() else {"extra_sources": self.extra_sources.to_dict()}),
            **self.extra_items,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        items = dict(data)
        digests = items.pop("digests")
        row_counts = items.pop("rows")
        source = items.pop("source", None)
        extra_sources = items.pop("extra_sources", None)
        return cls(
            id=items.pop("id"),
            created_at=items.pop("created"),
            versions=items.pop("versions"),
            corpus=CorpusSummary.from_dict(items.pop("corpus")),
            corpus_digest=digests["corpus"],
            test_digest=digests["test"],
            space_digest=items.pop("space_digest"),
            classes=items.pop("classes"),
            multilabel=items.pop("multilabel"),
            metric_name=items.pop("metric"),
            train_row_count=row_counts["train"],
            test_row_count=row_counts["test"],
            fold_count=items.pop("folds"),
            settings=SearchSettings.from_dict(items.pop("settings")),
            text_settings=TextSettings.from_dict(items.pop("text", {})),
            source=DataSource.from_dict(source) if source else None,
            extra_sources=ExtraSources.from_dict(extra_sources) if extra_sources else ExtraSources(),
            metric_option=items.pop("metric_option", None),
            encoded_space=items.pop("space", None),
            space_source=items.pop("space_source", None),
            encoded_split=items.pop("split", None),
            extra_items=items,
        )


@dataclass(frozen=True, kw_only=True)
class RunResult:
    """The final front of a search, scored on the test set if there is one."""

    front: list[Point]
    baseline: Point | None
    majority_score: float
    """The score of always predicting the majority class."""
    seconds: float
    stop_reason: StopReason
    compilation_seconds: float = 0.0
    """Not included in `seconds`."""
    extra_items: dict[str, Any] = field(default_factory=dict, repr=False)

    @property
    def points(self) -> list[Point]:
        """The front, followed by the baseline if there is one."""
        return [*self.front, self.baseline] if self.baseline else list(self.front)

    def to_dict(self) -> dict[str, Any]:
        return {
            "front": [point.to_dict() for point in self.front],
            "baseline": self.baseline.to_dict() if self.baseline else None,
            "majority_score": self.majority_score,
            "seconds": self.seconds,
            "compilation_seconds": self.compilation_seconds,
            "ending": str(self.stop_reason),
            **self.extra_items,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        items = dict(data)
        baseline = items.pop("baseline")
        return cls(
            front=[Point.from_dict(point) for point in items.pop("front")],
            baseline=Point.from_dict(baseline) if baseline else None,
            majority_score=items.pop("majority_score"),
            seconds=items.pop("seconds"),
            stop_reason=StopReason(items.pop("ending")),
            compilation_seconds=items.pop("compilation_seconds", 0.0),
            extra_items=items,
        )
