"""The params, metrics and tags of a run and its trials. No key contains the user's text."""

import json
import re
from pathlib import PureWindowsPath
from typing import Any, NamedTuple

from autofs.records.front import get_size, select_compact_point
from autofs.records.run import RunResult
from autofs.records.trial import FailureKind, Point, Trial
from autofs.reporting.summary import RECIPE_COLUMNS, clip_point, clip_score, get_assessment, get_byte_count
from autofs.storage.run_directory import RunDirectory

MAX_SUMMARY_LENGTH = 1000
_GENERATION_KEYS = {"size": "fittest_size"}
_EXCEPTION_TYPE = re.compile(r"(?:[\w<>]+\.)*(\w+)(?::|$)", re.MULTILINE)


class MetricValue(NamedTuple):
    key: str
    value: float
    step: int = 0


def build_run_params(run: RunDirectory) -> dict[str, Any]:
    metadata = run.metadata
    corpus = metadata.corpus
    settings = metadata.settings
    params = settings.to_dict() | {
        "corpus": corpus.name,
        "corpus_digest": metadata.corpus_digest,
        "test_digest": metadata.test_digest,
        "text_columns": json.dumps(corpus.text_columns, ensure_ascii=False),
        "label_column": corpus.label_column,
        "classes": len(metadata.classes),
        "train_rows": metadata.train_row_count,
        "test_rows": metadata.test_row_count,
        "metric": metadata.metric_name,
        "folds": metadata.fold_count,
        "space": PureWindowsPath(settings.space).name,  # which splits at either kind of slash
        "space_digest": metadata.space_digest,
        # Words are often banned because they are private.
        "keep": len(settings.keep),
        "ban": len(settings.ban or ()),
    }
    if metadata.test_digest:
        params.pop("test_size", None)
    return params


def build_run_tags(run: RunDirectory) -> dict[str, str]:
    versions = {f"version.{name}": version for name, version in run.metadata.versions.items()}
    return {"autofs.kind": "search", "autofs.id": run.metadata.id} | versions


def build_assessment_tags(run: RunDirectory) -> dict[str, str]:
    """Return how far the best point's test score can be trusted; nothing if there is no test score."""
    assessment = get_assessment(run, run.front[-1])
    if assessment is None:
        return {}
    return {
        "autofs.trustworthy": str(assessment.trustworthy).lower(),
        "autofs.problems": ",".join(assessment.problems),
        "autofs.assessment": assessment.summary[:MAX_SUMMARY_LENGTH],
    }


def build_trial_tags(trial: Trial) -> dict[str, str]:
    tags = {"autofs.trial": str(trial.number), "autofs.state": trial.state}
    if trial.error:
        tags["autofs.error"] = _get_error_kind(trial)
    return tags


def _get_error_kind(trial: Trial) -> str:
    """Return the exception's type or the failure's kind. Its message may quote terms, texts or local paths."""
    if trial.failure_kind and trial.failure_kind != FailureKind.EXCEPTION:
        return trial.failure_kind.value
    match = _EXCEPTION_TYPE.match(trial.error or "")
    return match[1] if match else "error"


def build_trial_metrics(run: RunDirectory, trial: Trial) -> list[MetricValue]:
    """A pruned trial's scores have their own keys, so that one fold is never ranked with all folds."""
    metrics = [MetricValue("seconds", trial.seconds)]
    metrics += [
        MetricValue(_GENERATION_KEYS.get(name, name), value, index)
        for index, generation in enumerate(trial.generations)
        for name, value in generation._asdict().items()
        if value is not None
    ]
    # By ascending score; among equal scores, the fewest terms come last.
    results: list[Any] = sorted(
        [*(trial.candidates or trial.first_fold)], key=lambda result: (result.score, -result.terms)
    )
    if not results:
        return metrics
    prefix = "" if trial.candidates else "first_fold_"
    best = results[-1]
    metrics.append(MetricValue(f"{prefix}score", clip_score(run, best.score)))
    metrics.append(MetricValue("terms", best.terms))
    metrics.append(MetricValue("dimensions", best.dimensions))
    if best.byte_count:
        metrics.append(MetricValue("bytes", best.byte_count))
    scores = {get_size(result, run.size_unit): result.score for result in results}
    metrics += [MetricValue(f"{prefix}front_score", clip_score(run, scores[size]), int(size)) for size in scores]
    return metrics


def get_named_points(run: RunDirectory) -> dict[str, Point]:
    points = {"best": run.front[-1], "compact": select_compact_point(run.front), "baseline": run.baseline}
    return {name: point for name, point in points.items() if point}


def build_point_metrics(run: RunDirectory, name: str, point: Point, step: int) -> list[MetricValue]:
    values = _get_scores(run, point) | {"terms": point.terms, "bytes": get_byte_count(run, point)}
    return [MetricValue(f"{name}_{key}", value, step) for key, value in values.items() if value is not None]


def build_result_metrics(run: RunDirectory, result: RunResult, result_index: int) -> list[MetricValue]:
    """MLflow cannot delete metrics, so the front of each later result (`result_index` > 0) has its own keys."""
    totals = {"trials": len(run.trials), "points": len(run.front), "seconds": result.seconds}
    if result.majority_score is not None:
        totals["majority_score"] = clip_score(run, result.majority_score)
    if run.teacher_score:
        totals["teacher_score"] = clip_score(run, run.teacher_score.score)
    metrics = [MetricValue(key, value, result_index) for key, value in totals.items()]
    for name, point in get_named_points(run).items():
        metrics += build_point_metrics(run, name, point, result_index)
    suffix = f"_{result_index + 1}" if result_index else ""
    for point in run.front:
        size = get_size(point, run.size_unit)
        metrics += [MetricValue(f"front_{key}{suffix}", score, size) for key, score in _get_scores(run, point).items()]
    return metrics


def _get_scores(run: RunDirectory, point: Point) -> dict[str, float]:
    point = clip_point(run, point)
    scores = {"score": point.score, "test_score": point.test_score}
    return {key: score for key, score in scores.items() if score is not None}


def build_point_tags(run: RunDirectory) -> dict[int, dict[str, str]]:
    """For each trial on the front, return its points' indices and whether it has the best or the compact point."""
    indices: dict[int, list[str]] = {}
    for index, point in enumerate(run.front):
        indices.setdefault(point.trial, []).append(str(index))
    tags = {trial: {"autofs.on_front": "true", "autofs.points": ",".join(indices[trial])} for trial in indices}
    for name, point in get_named_points(run).items():
        if point.trial in tags:
            tags[point.trial][f"autofs.{name}"] = "true"
    return tags


def build_front_table(run: RunDirectory) -> dict[str, Any]:
    """Return the front in the format that `mlflow.load_table` reads."""
    columns = ["point", "terms", "dimensions", "bytes", "score", "test_score", "test_low", "test_high", "trial"]
    rows = []
    for index, stored_point in enumerate(run.front):
        point = clip_point(run, stored_point)
        scores = [point.score, point.test_score, *(point.test_interval or (None, None))]
        rounded_scores = [score and round(score, 6) for score in scores]
        recipe = [point.recipe[key] for key in RECIPE_COLUMNS]
        sizes = [point.terms, point.dimensions, get_byte_count(run, point)]
        rows.append([index, *sizes, *rounded_scores, point.trial, *recipe])
    return {"columns": [*columns, *RECIPE_COLUMNS], "data": rows}
