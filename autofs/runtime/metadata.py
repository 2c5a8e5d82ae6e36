"""The provenance and scores of a model, which users see as the plain dict `pipeline.about_`.

Stored keys never change. A record keeps the keys that it does not define in `extra_items`, and writes them back.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True, kw_only=True)
class SearchSettings:
    """The options of `autofs optimize` that a run and its models record, under the options' names."""

    test_size: float = 0.2
    generations: int | None = None
    max_features: int | None = None
    metric: str | None = None
    min_precision: str | None = None
    count: str = "terms"
    space: str = "default"
    folds: int | None = None
    keep: Sequence[str] = ()
    ban: Sequence[str] | None = None
    """None in an exported model, since banned words are often private."""
    seed: int = 0
    trials: int | None = None
    time: float | None = None
    extra_inputs: Sequence[str] = ()
    """Which of the options "unlabeled", "teacher" and "off_topic" were given. Their values may be private paths."""
    extra_items: dict[str, Any] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "test_size": self.test_size,
            "generations": self.generations,
            "max_features": self.max_features,
            "metric": self.metric,
            "min_precision": self.min_precision,
            "count": self.count,
            "space": self.space,
            "folds": self.folds,
            "keep": list(self.keep),
            **({} if self.ban is None else {"ban": list(self.ban)}),
            "seed": self.seed,
            "trials": self.trials,
            "time": self.time,
            **({"extra_inputs": list(self.extra_inputs)} if self.extra_inputs else {}),
            **self.extra_items,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        items = dict(data)
        return cls(
            test_size=items.pop("test_size", cls.test_size),
            generations=items.pop("generations", None),
            max_features=items.pop("max_features", None),
            metric=items.pop("metric", None),
            min_precision=items.pop("min_precision", None),
            count=items.pop("count", cls.count),
            space=items.pop("space", cls.space),
            folds=items.pop("folds", None),
            keep=items.pop("keep", []),
            ban=items.pop("ban", None),
            seed=items.pop("seed", cls.seed),
            trials=items.pop("trials", None),
            time=items.pop("time", None),
            extra_inputs=items.pop("extra_inputs", ()),
            extra_items=items,
        )


@dataclass(frozen=True, kw_only=True)
class TextSettings:
    """The parts of a search space's `[text]` table that retraining needs and that a model's tokenizer lacks."""

    only_language: str | None = None
    has_dictionary: bool = False

    def to_dict(self) -> dict[str, Any]:
        return {"only_language": self.only_language, "dictionary": self.has_dictionary}

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(only_language=data.get("only_language"), has_dictionary=data.get("dictionary", False))


@dataclass(frozen=True, kw_only=True)
class TestScores:
    """A point's main scores on the test set. All are None if its run had no test set."""

    __test__ = False  # pytest would collect the class by its name.

    score: float | None = None
    interval: Sequence[float] | None = None
    macro_f1: float | None = None
    worst_recall: float | None = None
    novel_score: float | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            "test_score": self.score,
            "test_interval": None if self.interval is None else list(self.interval),
            "test_macro_f1": self.macro_f1,
            "test_worst_recall": self.worst_recall,
            "test_novel_score": self.novel_score,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        return cls(
            score=data["test_score"],
            interval=data.get("test_interval"),
            macro_f1=data.get("test_macro_f1"),
            worst_recall=data.get("test_worst_recall"),
            novel_score=data.get("test_novel_score"),
        )


# The attributes of ModelMetadata whose values are stored as they are.
_ATTRIBUTE_BY_KEY = {
    "words": "example_words",
    "stability": "stability",
    "corpus": "corpus_name",
    "corpus_digest": "corpus_digest",
    "rows": "row_count",
    "metric": "metric_name",
    "metric_option": "metric_option",
    "split_by": "split_by",
    "autofs": "autofs_version",
    "id": "point_id",
    "trial": "trial_number",
    "requested_size": "requested_size",
    "terms": "term_count",
    "dimensions": "dimension_count",
    "score": "score",
    "recipe": "recipe",
    "uncovered": "uncovered_fraction",
}


@dataclass(frozen=True, kw_only=True)
class ModelMetadata:
    """How a model was trained and how it scored. An attribute is None where it was not recorded."""

    example_words: dict[str, list[str]] | None = None
    """Training words that contain each stem or character n-gram. Small models only."""
    stability: list[float] | None = None
    """For each term, the fraction of folds that selected it. Small models only."""
    corpus_name: str | None = None
    corpus_digest: str | None = None
    row_count: int | None = None
    """The number of training rows of a retrained or refitted model."""
    metric_name: str | None = None
    """For display only."""
    metric_option: str | None = None
    """The value of `--metric`, or the default that was chosen for the corpus."""
    settings: SearchSettings | None = None
    split_by: dict[str, str] | None = None
    """The values of the read options `group`, `order_by` and `date_format` that determined the split."""
    text_settings: TextSettings | None = None
    autofs_version: str | None = None
    point_id: str | None = None
    trial_number: int | None = None
    requested_size: int | None = None
    """The size that was requested of the selector."""
    term_count: int | None = None
    dimension_count: int | None = None
    score: float | None = None
    """The cross-validated score."""
    recipe: dict[str, Any] | None = None
    uncovered_fraction: float | None = None
    """The fraction of training texts that contain none of the terms."""
    test_scores: TestScores | None = None
    is_refitted: bool = False
    """Whether `export --refit` trained the model on the test set too. `test_scores` then predate that."""
    extra_items: dict[str, Any] = field(default_factory=dict, repr=False)

    def to_dict(self) -> dict[str, Any]:
        values = {key: getattr(self, attribute) for key, attribute in _ATTRIBUTE_BY_KEY.items()}
        data = self.extra_items | {key: value for key, value in values.items() if value is not None}
        if self.settings:
            data["settings"] = self.settings.to_dict()
        if self.text_settings:
            data["text"] = self.text_settings.to_dict()
        if self.test_scores:
            data |= self.test_scores.to_dict()
        if self.is_refitted:
            data["refit"] = True
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        items = _migrate_requested_size(dict(data))
        # Null and empty values stay in `items`, so that their keys are written back.
        arguments = {
            attribute: items.pop(key) for key, attribute in _ATTRIBUTE_BY_KEY.items() if items.get(key) is not None
        }
        if items.get("settings"):
            arguments["settings"] = SearchSettings.from_dict(items.pop("settings"))
        if items.get("text"):
            arguments["text_settings"] = TextSettings.from_dict(items.pop("text"))
        if items.get("refit"):
            arguments["is_refitted"] = items.pop("refit")
        if "test_score" in items:
            arguments["test_scores"] = TestScores.from_dict(items)
            for key in arguments["test_scores"].to_dict():
                items.pop(key, None)
        return cls(**arguments, extra_items=items)

    def remove_private_values(self) -> Self:
        """Return a copy without what must stay in the run directory: example words, banned words and local paths."""
        settings = self.settings
        if settings:
            settings = replace(settings, ban=None, space=Path(settings.space).name)
        return replace(self, example_words=None, settings=settings)


def _migrate_requested_size(items: dict[str, Any]) -> dict[str, Any]:
    """Add `requested_size`, which format 1 stored only as the suffix of `id`."""
    suffix = str(items.get("id")).rpartition("-")[2]
    if "requested_size" in items or not suffix.isdecimal():
        return items
    return items | {"requested_size": int(suffix)}
