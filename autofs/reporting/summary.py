"""Summarize a run and its points, as JSON data and as sentences. Every view of a run shares these."""

import re
import warnings
from collections.abc import Iterable
from dataclasses import asdict, replace
from math import inf
from typing import Any

from autofs.errors import InputError
from autofs.metrics.assessment import Assessment, assess_test_score
from autofs.metrics.intervals import compute_wilson_interval
from autofs.metrics.precision_floor import MAX_MISSED_FLOOR_SCORE
from autofs.records.front import get_size, select_compact_point
from autofs.records.recipe import Recipe
from autofs.records.run import StopReason
from autofs.records.test_report import ClassScores, TestReport
from autofs.records.trial import Point
from autofs.reporting.leaks import find_leak
from autofs.runtime.metadata import SearchSettings
from autofs.runtime.packing import compute_model_size
from autofs.storage.mlflow_state import read_mlflow_run_id
from autofs.storage.run_directory import RunDirectory
from autofs.utils.formatting import format_count

BASELINE_DESCRIPTION = "all words, linear-svm"
RECIPE_COLUMNS = ("weighting", "scorer", "selector", "k", "reducer", "clusters", "classifier")
# Classes are imbalanced if the majority class has this many times the rows of the minority class.
_MIN_IMBALANCE_RATIO = 4
# With fewer labelled rows, a teacher and unlabeled texts are worth suggesting.
_MAX_ROWS_FOR_TEACHER_ADVICE = 5000
MISSED_FLOOR_NOTE = "A validated score of 0.000 means that the precision floor was missed."
STOP_REASON_PHRASES = {
    StopReason.CONVERGED: ", when the front had stopped improving",
    StopReason.CALLBACK: ", when a callback stopped it",
    StopReason.INTERRUPTED: ", when it was interrupted",
    StopReason.SCHEDULER_LOST: ", when the Dask scheduler was lost",
    StopReason.WRITE_FAILED: ", when the run directory could not be written",
}
# Terms are in lower case, so a capital D is never a letter.
_NOTATION = {
    r"\w~": "word~ is a stem",
    r"\w\*|\*\w": "* stands for the rest of a word",
    r"(?<![A-Z<])D": "D is a digit",
    r"<D+>": "<DDD> is three digits in a row, in any word",
}


def run_to_json(run: RunDirectory) -> dict[str, Any]:
    """Return the run as `--json` prints it."""
    front = run.front
    leak = find_leak(run)
    return {
        "run": str(run.path),
        "mlflow_run_id": read_mlflow_run_id(run.path),
        "finished": run.result is not None,
        "metric": run.metadata.metric_name,
        "count": run.size_unit,
        "trials": len(run.trials),
        "failed_trials": sum(trial.state == "failed" for trial in run.trials.values()),
        "rows": {"train": run.metadata.train_row_count, "test": run.metadata.test_row_count},
        "majority_score": get_majority_score(run),
        "baseline": run.baseline and describe_point(run, run.baseline),
        "teacher": describe_teacher(run),
        "best": len(front) - 1 if front else None,
        "compact": front.index(select_compact_point(front)) if front else None,
        "recommendation": recommend_point(run),
        "assessment": describe_assessment(run, front[-1]) if front else None,
        "leak": leak and asdict(leak),
        "front": [{"point": index, **describe_point(run, point)} for index, point in enumerate(front)],
    }


def has_columns(run: RunDirectory) -> bool:
    """Whether the run's models may read columns of a table or matrix."""
    return bool(run.metadata.corpus.extra_items.get("features"))


def has_text(run: RunDirectory) -> bool:
    return bool(run.metadata.corpus.text_columns) or not has_columns(run)


def get_feature_noun(run: RunDirectory) -> str:
    """Return the plural by which views name what the run's models read."""
    return "features" if has_columns(run) else "terms"


def get_size_noun(run: RunDirectory) -> str:
    """Return the plural by which views name the run's size unit."""
    return get_feature_noun(run) if run.size_unit == "terms" else run.size_unit


def describe_baseline(run: RunDirectory) -> str:
    return "all, linear-svm" if has_columns(run) else BASELINE_DESCRIPTION


def get_majority_score(run: RunDirectory) -> float | None:
    """Return the score of always predicting the majority class, or None if the run is unfinished."""
    majority_score = run.result.majority_score if run.result else None
    return majority_score and clip_score(run, majority_score)


def describe_point(run: RunDirectory, point: Point) -> dict[str, Any]:
    """Return a point as `--json` prints it."""
    return clip_point(run, point).to_summary_dict() | {
        "bytes": get_byte_count(run, point),
        "length": uses_length(point.recipe),
        "floor": get_floor_scores(run, point),
        "assessment": describe_assessment(run, point),
    }


def get_byte_count(run: RunDirectory, point: Point) -> int | None:
    """Return the point's packed size. Format 1 stored none, so its model is measured; None if that cannot be read."""
    if point.byte_count is not None:
        return point.byte_count
    try:
        # Warnings about a model's predictions do not concern its size.
        with warnings.catch_warnings(action="ignore"):
            return compute_model_size(run.load_model(point))
    except InputError:
        return None


def describe_teacher(run: RunDirectory) -> dict[str, Any] | None:
    """Return the teacher as `--json` prints it, or None if the run scored none."""
    if not run.teacher_score:
        return None
    return {
        "score": clip_score(run, run.teacher_score.score),
        "embedding_weight": run.teacher_score.embedding_weight,
        "model": run.metadata.extra_sources.teacher_name,
        "unlabeled_rows": run.unlabeled_count or 0,
    }


def format_teacher(run: RunDirectory) -> str | None:
    """Return the teacher's inputs and score as a sentence or two, or None if the run scored no teacher."""
    teacher = describe_teacher(run)
    if not teacher:
        return None
    inputs = f"all terms + {teacher['model']}" if teacher["model"] else "all terms"
    if teacher["unlabeled_rows"]:
        inputs += f", {format_count(teacher['unlabeled_rows'], 'unlabeled text')}"
    text = f"Teacher ({inputs}): cross-validated {run.metadata.metric_name} {teacher['score']:.3f}."
    if teacher["embedding_weight"] == 0:
        text += " The embedding did not improve validation, so it is not used."
    return text


def get_teacher_advice(run: RunDirectory) -> str | None:
    """Return a suggestion of --unlabeled and --teacher, if the run has few rows and used neither."""
    metadata = run.metadata
    if has_columns(run) or metadata.extra_sources.uses_teacher_or_unlabeled:
        return None
    if metadata.train_row_count >= _MAX_ROWS_FOR_TEACHER_ADVICE:
        return None
    return (
        "With few labelled rows, --unlabeled FILE (texts without labels) and --teacher minishlab/potion-base-8M "
        "(English embeddings) often raise the score at the same size."
    )


def get_assessment(run: RunDirectory, point: Point) -> Assessment | None:
    """Return how far the point's test score can be trusted, or None if it has no test score."""
    if not point.test_report:
        return None
    return point.test_report.assessment or _assess_stored_scores(run, point, point.test_report)


def _assess_stored_scores(run: RunDirectory, point: Point, report: TestReport) -> Assessment:
    """Assess a point of a run that stored no assessment, as those of 0.2.0 did not."""
    assert point.test_interval is not None
    row_count = run.metadata.test_row_count
    majority_score = get_majority_score(run)
    novel_row_count = row_count if report.novel_row_count is None else report.novel_row_count
    floor = get_floor_scores(run, point)
    return assess_test_score(
        row_count=row_count,
        beats_majority=majority_score is not None and point.test_interval[0] > majority_score,
        missing_classes=[label for label, scores in report.per_class.items() if not scores.row_count],
        unseen_row_count=report.unseen_row_count,
        overlap_count=row_count - novel_row_count,
        meets_floor=floor is None or floor["precision"] >= run.metadata.build_metric().floor,
    )


def describe_assessment(run: RunDirectory, point: Point) -> dict[str, Any] | None:
    assessment = get_assessment(run, point)
    return assessment.to_dict() if assessment else None


def is_unreliable(run: RunDirectory, point: Point) -> bool:
    """Whether the point has a test score that fails its assessment."""
    assessment = get_assessment(run, point)
    return assessment is not None and not assessment.trustworthy


def list_assessments(run: RunDirectory) -> list[str]:
    """Return the assessment summaries of the compact and best points, once if they are equal."""
    front = run.front
    points = {"Compact": select_compact_point(front), "Best": front[-1]} if front else {}
    assessments = {name: get_assessment(run, point) for name, point in points.items()}
    summaries = {name: assessment.summary for name, assessment in assessments.items() if assessment}
    if len(set(summaries.values())) == 1:
        return [summaries["Best"]]
    return [f"{name} point: {summary}" for name, summary in summaries.items()]


def recommend_point(run: RunDirectory) -> str | None:
    """Return one sentence that compares the compact point with the baseline. No test score affects the choice."""
    front = run.front
    if not front:
        return None
    if misses_precision_floor(run, front[-1]):
        return "No point meets the precision floor in validation, so none is recommended."
    point = select_compact_point(front)
    size = format_size(get_size(point, run.size_unit), get_size_noun(run), point.recipe)
    scope = "test" if point.test_report else "validated"
    metric = "recall" if get_floor_scores(run, point) else run.metadata.metric_name
    sentence = f"Start with point {front.index(point)} ({size}): its {scope} {metric} is {_format_score(run, point)}"
    if run.baseline:
        baseline_size = format_count(run.baseline.terms, get_feature_noun(run).removesuffix("s"))
        sentence += f", against {_format_score(run, run.baseline)} for the baseline ({baseline_size})"
    return sentence + (", but that test score is not reliable." if is_unreliable(run, point) else ".")


def _format_score(run: RunDirectory, point: Point) -> str:
    floor = get_floor_scores(run, point)
    if floor:
        return f"{floor['recall']:.3f} at precision {floor['precision']:.3f}"
    return f"{clip_score(run, point.score if point.test_score is None else point.test_score):.3f}"


def uses_length(recipe: Recipe) -> bool:
    """Whether the recipe's models read document length, as a feature or to scale term values."""
    is_scaled = recipe["weighting"] == "bm25" or (recipe["norm"] == "length" and recipe["length_power"])
    return bool(recipe["length_features"] or is_scaled)


def format_size(size: int, count: str, recipe: Recipe) -> str:
    """Return, for example, "20 terms and document length". `count` is the plural of a size unit."""
    text = format_count(size, count.removesuffix("s"))
    return f"{text} and document length" if uses_length(recipe) and count != "bytes" else text


def describe_recipe(recipe: Recipe) -> str:
    """Return the recipe's main methods: its selector (or scorer, for top-k), reducer, classifier and precision."""
    selector = recipe["scorer"] if recipe["selector"] == "top-k" else recipe["selector"]
    precision = f"{recipe.precision}-bit" if recipe.precision else None
    return ", ".join(filter(None, [selector, recipe["reducer"], recipe["classifier"], precision]))


def describe_term_notation(terms: Iterable[str]) -> str | None:
    """Return a sentence that explains the notation in `terms`, or None if they use none."""
    text = " ".join(terms)
    used = [meaning for pattern, meaning in _NOTATION.items() if re.search(pattern, text)]
    return "; ".join(used) + "." if used else None


def has_precision_floor(run: RunDirectory) -> bool:
    return run.metadata.has_precision_floor


def misses_precision_floor(run: RunDirectory, point: Point) -> bool:
    """Whether the point missed the run's precision floor in validation."""
    return has_precision_floor(run) and point.score <= MAX_MISSED_FLOOR_SCORE


def get_min_score(settings: SearchSettings | None) -> float:
    """Return the lowest score to show. Runs of 0.2.0 store a missed precision floor as a negative score."""
    return 0.0 if settings and settings.min_precision else -inf


def clip_score(run: RunDirectory, score: float) -> float:
    return max(get_min_score(run.metadata.settings), score)


def clip_point(run: RunDirectory, point: Point) -> Point:
    """Return a copy of `point` for display, in which no recall is negative."""
    point = replace(point, score=clip_score(run, point.score))
    report = point.test_report
    if not (has_precision_floor(run) and report and point.test_interval):
        return point
    if (report.novel_score or 0) < 0:
        report = replace(report, novel_score=None)
    if point.test_interval[0] >= 0:
        return replace(point, test_report=report)
    scores = _get_floor_class_scores(run, report)
    interval = compute_wilson_interval(round(scores.recall * scores.row_count), scores.row_count)
    return replace(point, test_score=scores.recall, test_interval=interval, test_report=report)


def get_floor_scores(run: RunDirectory, point: Point) -> dict[str, float] | None:
    """Under a precision floor, return its class's test `recall` and `precision`."""
    if not (has_precision_floor(run) and point.test_report):
        return None
    scores = _get_floor_class_scores(run, point.test_report)
    return {"recall": scores.recall, "precision": scores.precision}


def _get_floor_class_scores(run: RunDirectory, report: TestReport) -> ClassScores:
    metric = run.metadata.build_metric()
    assert metric.target is not None
    return report.per_class[metric.classes[metric.target]]


def describe_rarest_class(run: RunDirectory, point: Point) -> dict[str, Any] | None:
    """Return the corpus's minority class, and the point's test recall on it."""
    if not point.test_report:
        return None
    per_class = point.test_report.per_class
    row_counts = run.metadata.corpus.class_counts
    label = min(per_class, key=lambda label: (row_counts.get(label, 0), per_class[label].recall))
    scores = per_class[label]
    return {"class": label, "test_rows": scores.row_count, "test_recall": scores.recall if scores.row_count else None}


def get_score_advice(run: RunDirectory) -> str | None:
    """Return a caveat about the run's scores, or None: a missed precision floor, or accuracy on imbalanced classes."""
    points = list(filter(None, [*run.front, run.baseline]))
    if any(misses_precision_floor(run, point) for point in points):
        return MISSED_FLOOR_NOTE
    return _describe_class_imbalance(run)


def _describe_class_imbalance(run: RunDirectory) -> str | None:
    sizes = run.metadata.corpus.class_counts
    majority = max(sizes, key=sizes.__getitem__)
    minority = min(sizes, key=sizes.__getitem__)
    if run.metadata.metric_name != "accuracy" or sizes[majority] < _MIN_IMBALANCE_RATIO * sizes[minority]:
        return None
    return (
        f"The classes are skewed ('{majority}' has {sizes[majority]:,} rows, '{minority}' {sizes[minority]:,}), "
        "and accuracy is insensitive to the small ones. If they matter as much, search with --metric macro-f1."
    )
