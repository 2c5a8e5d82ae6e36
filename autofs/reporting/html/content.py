"""The JSON data of the HTML report. `assets/data.js` reads it."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from autofs.methods import list_methods
from autofs.records.front import scale_sizes, select_compact_point
from autofs.records.trial import Trial
from autofs.reporting.choices import ScoreTable, compare_choices
from autofs.reporting.contributions import compute_contributions
from autofs.reporting.generations import build_generation_series
from autofs.reporting.html.classifiers import build_classifier_data
from autofs.reporting.html.points import build_point_data
from autofs.reporting.leaks import find_leak
from autofs.reporting.summary import (
    STOP_REASON_PHRASES,
    describe_recipe,
    describe_teacher,
    format_teacher,
    get_feature_noun,
    get_majority_score,
    get_score_advice,
    get_size_noun,
    has_text,
    list_assessments,
    recommend_point,
)
from autofs.storage.locations import RUNS_DIRECTORY
from autofs.storage.run_directory import RunDirectory

# Scatter plots are downsampled to one marker per cell of a square grid with this many cells on each side.
_GRID_RESOLUTION = 120
_PROGRESS_SIZE_LIMITS = (10, 50, 200)


def build_report_data(run: RunDirectory) -> dict[str, Any]:
    """Return all that the page displays. Reports are shared, so it contains no document and no absolute path."""
    return _build_setup_data(run) | _build_result_data(run) | _build_trial_data(run)


def _build_setup_data(run: RunDirectory) -> dict[str, Any]:
    metadata = run.metadata
    corpus = metadata.corpus
    directory = run.path.resolve()
    return {
        "created": metadata.created_at,
        "versions": metadata.versions,
        "classes": metadata.classes,
        "multilabel": metadata.multilabel,
        "metric": metadata.metric_name,
        "rows": {"train": metadata.train_row_count, "test": metadata.test_row_count},
        "folds": metadata.fold_count,
        # The corpus's notes are omitted because they may quote its rows.
        "corpus": {
            "name": corpus.name,
            "text": corpus.text_columns,
            "label": corpus.label_column,
            "skipped": corpus.skipped_counts,
        },
        "space": PureWindowsPath(metadata.settings.space).name,
        "seed": metadata.settings.seed,
        "size_unit": get_size_noun(run),
        "feature_noun": get_feature_noun(run),
        "has_text": has_text(run),
        "directory_name": directory.name,
        "relative_path": _get_shareable_path(directory),
    }


def _get_shareable_path(directory: Path) -> str:
    """Return the run directory's name, prefixed with RUNS_DIRECTORY if it is in that default location."""
    if directory.parent.match(RUNS_DIRECTORY.as_posix()):
        return (RUNS_DIRECTORY / directory.name).as_posix()
    return f"./{directory.name}"


def _build_result_data(run: RunDirectory) -> dict[str, Any]:
    front = run.front
    result = run.result
    leak = find_leak(run)
    teacher = describe_teacher(run)
    classifiers = build_classifier_data(run)
    return {
        "is_finished": result is not None,
        "seconds": result.seconds if result else None,
        "stop_description": STOP_REASON_PHRASES.get(result.stop_reason, "") if result else "",
        "majority_score": get_majority_score(run),
        "recommendation": recommend_point(run),
        "assessments": list_assessments(run),
        "leak": leak and leak.summary,
        "advice": get_score_advice(run),
        "teacher": teacher and {"score": teacher["score"], "description": format_teacher(run)},
        "front": [
            build_point_data(run, point, index) | {"classifier": classifiers[index]}
            for index, point in enumerate(front)
        ],
        "baseline": run.baseline and build_point_data(run, run.baseline, index=None),
        "compact_index": front.index(select_compact_point(front)) if front else None,
    }


def _build_trial_data(run: RunDirectory) -> dict[str, Any]:
    trials = list(run.trials.values())
    validated = ScoreTable.from_candidates(run)
    first_fold = ScoreTable.from_first_folds(run)
    pruned = first_fold.filter_trials([trial.state == "pruned" for trial in trials])
    return {
        "trial_count": len(trials),
        "failed_trial_count": sum(trial.state == "failed" for trial in trials),
        "methods": _describe_methods(run),
        "validated": _build_scatter_data(trials, validated),
        "pruned": _build_scatter_data(trials, pruned),
        "choices": compare_choices(run, validated, first_fold),
        "contributions": list(map(asdict, compute_contributions(run, validated))),
        "generations": build_generation_series(run),
        "progress": _build_progress_data(trials, validated, run.size_unit),
    }


def _describe_methods(run: RunDirectory) -> dict[str, str]:
    """Return the first paragraph of each tried method's description, keyed by "kind/name"."""
    recipes = [trial.recipe for trial in run.trials.values()] + [point.recipe for point in run.points.values()]
    return {
        f"{method.kind}/{method.name}": " ".join(method.description.split("\n\n")[0].replace("`", "").split())
        for method in list_methods()
        if any(recipe[method.kind] == method.name for recipe in recipes)
    }


def _build_scatter_data(trials: Sequence[Trial], table: ScoreTable) -> dict[str, list[Any]]:
    indices = _downsample_scatter(table)
    marker_trials = [trials[index] for index in table.trial_indices[indices].tolist()]
    return {
        "size": table.sizes[indices].astype(int).tolist(),
        "score": table.scores[indices].round(4).tolist(),
        "trial": [f"{trial.number}: {describe_recipe(trial.recipe)}" for trial in marker_trials],
    }


def _downsample_scatter(table: ScoreTable) -> np.ndarray:
    """Return the index of the first entry in each occupied cell of a grid over (log size, score)."""
    if not len(table.sizes):
        return np.zeros(0, int)
    coordinates = np.column_stack([np.log(np.maximum(table.sizes, 1)), table.scores])
    offsets = coordinates - coordinates.min(axis=0)
    cells = (_GRID_RESOLUTION * offsets / (np.ptp(coordinates, axis=0) + 1e-9)).astype(np.int16)
    _, indices = np.unique(cells[:, 0] * _GRID_RESOLUTION + cells[:, 1], return_index=True)
    return indices


def _build_progress_data(trials: Sequence[Trial], validated: ScoreTable, size_unit: str) -> dict[str, Any]:
    """For several size limits, return the times at which the best validation score increased, and its new values."""
    end_seconds = np.array([trial.end_offset_seconds for trial in trials])
    order = np.argsort(end_seconds, kind="stable")
    max_validated_size = validated.sizes.max(initial=0)
    size_limits = [limit for limit in scale_sizes(_PROGRESS_SIZE_LIMITS, size_unit) if limit < max_validated_size]
    lines = []
    for max_size in [*size_limits, None]:
        is_within_limit = validated.sizes <= (max_size or np.inf)
        trial_scores = np.full(len(trials), -np.inf)
        np.maximum.at(trial_scores, validated.trial_indices[is_within_limit], validated.scores[is_within_limit])
        running_max = np.maximum.accumulate(np.append(-np.inf, trial_scores[order]))
        improving_indices = order[running_max[1:] > running_max[:-1]]
        if len(improving_indices):
            seconds = end_seconds[improving_indices].tolist()
            lines.append({"max_size": max_size, "seconds": seconds, "score": trial_scores[improving_indices].tolist()})
    return {"lines": lines, "end": float(end_seconds.max(initial=0))}
