"""Compare the methods that a run tried, by their best score at each model size."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from autofs.methods import KINDS
from autofs.records.front import get_size, scale_sizes
from autofs.records.trial import Trial
from autofs.reporting.summary import get_min_score
from autofs.storage.run_directory import RunDirectory

_SIZE_LIMITS = (5, 10, 20, 50, 100, 200, 1000)


@dataclass(frozen=True)
class ScoreTable:
    """Parallel arrays with one entry per trial and size. `trial_indices` refers to the order of `run.trials`."""

    trial_indices: np.ndarray
    sizes: np.ndarray
    scores: np.ndarray

    @classmethod
    def from_candidates(cls, run: RunDirectory) -> Self:
        return cls._from_results(run, [trial.candidates for trial in run.trials.values()])

    @classmethod
    def from_first_folds(cls, run: RunDirectory) -> Self:
        return cls._from_results(run, [trial.first_fold for trial in run.trials.values()])

    @classmethod
    def _from_results(cls, run: RunDirectory, results_by_trial: Sequence[Sequence[Any]]) -> Self:
        results = [result for trial_results in results_by_trial for result in trial_results]
        size_unit = run.size_unit
        return cls(
            trial_indices=np.repeat(np.arange(len(results_by_trial)), list(map(len, results_by_trial))),
            sizes=np.array([get_size(result, size_unit) for result in results], float),
            scores=np.array([result.score for result in results], float).clip(get_min_score(run.metadata.settings)),
        )

    def filter_trials(self, trial_mask: Sequence[bool] | np.ndarray) -> Self:
        mask = np.asarray(trial_mask, bool)[self.trial_indices]
        return type(self)(self.trial_indices[mask], self.sizes[mask], self.scores[mask])

    def compute_best_scores(self, trial_groups: np.ndarray, size_limits: Sequence[int]) -> np.ndarray:
        """Return each group's best score within each limit, with shape (n_groups, n_limits).

        `trial_groups` holds each trial's group index. An entry is -inf if the group has no result between that
        limit and the previous one.
        """
        bin_maxima = np.full((trial_groups.max(initial=-1) + 1, len(size_limits) + 1), -np.inf)
        bins = np.searchsorted(size_limits, self.sizes)
        np.maximum.at(bin_maxima, (trial_groups[self.trial_indices], bins), self.scores)
        return np.where(np.isfinite(bin_maxima), np.maximum.accumulate(bin_maxima, axis=1), -np.inf)[:, :-1]


def compute_best_by_choice(run: RunDirectory) -> dict[str, Any]:
    """Return {"count": "terms", "sizes": [5, 10, ...], "choices": {KIND: [ROW, ...]}}, best rows first.

    ROW is {"name", "trials", "pruned", "failed", "scores", "first_fold"}. For each size, `scores` has the best
    validation score of at most that size. It is None where the method has no result above the previous size,
    because a much smaller model is not representative. `first_fold` is the same for first-fold scores, which are
    all that pruned trials have, and which are comparable only with each other.

    The last size is the largest that was tried. Reducers are listed if any trial had one.
    """
    return compare_choices(run, ScoreTable.from_candidates(run), ScoreTable.from_first_folds(run))


def compare_choices(run: RunDirectory, validated: ScoreTable, first_fold: ScoreTable) -> dict[str, Any]:
    """Return the result of `compute_best_by_choice` from precomputed tables."""
    trials = list(run.trials.values())
    size_limits = _choose_size_limits(np.concatenate([validated.sizes, first_fold.sizes]), run.size_unit)
    choices = {
        kind: _compare_methods(trials, kind, validated, first_fold, size_limits)
        for kind in KINDS
        if any(trial.recipe[kind] not in (None, "none") for trial in trials)
    }
    return {"count": run.size_unit, "sizes": size_limits, "choices": choices}


def _choose_size_limits(sizes: np.ndarray, size_unit: str) -> list[int]:
    max_size = int(sizes.max(initial=0))
    if not max_size:
        return []
    return [*(limit for limit in scale_sizes(_SIZE_LIMITS, size_unit) if sizes.min() <= limit < max_size), max_size]


def _compare_methods(
    trials: Sequence[Trial], kind: str, validated: ScoreTable, first_fold: ScoreTable, size_limits: list[int]
) -> list[dict[str, Any]]:
    trial_methods = [trial.recipe[kind] or "none" for trial in trials]
    names, trial_groups = np.unique(trial_methods, return_inverse=True)
    best_scores = validated.compute_best_scores(trial_groups, size_limits)
    best_first_fold_scores = first_fold.compute_best_scores(trial_groups, size_limits)
    state_counts = Counter(zip(trial_methods, (trial.state for trial in trials), strict=True))
    rows = [
        {
            "name": name,
            "trials": trial_methods.count(name),
            "pruned": state_counts[name, "pruned"],
            "failed": state_counts[name, "failed"],
            "scores": _to_optional_floats(best_scores[index]),
            "first_fold": _to_optional_floats(best_first_fold_scores[index]),
        }
        for index, name in enumerate(names.tolist())
    ]
    # Methods lack scores at different sizes, so their means are not comparable.
    order = np.lexsort([-_count_pairwise_wins(best_first_fold_scores), -_count_pairwise_wins(best_scores)])
    return [rows[index] for index in order]


def _count_pairwise_wins(scores: np.ndarray) -> np.ndarray:
    return (scores[:, None] > scores[None]).sum(axis=(1, 2))


def _to_optional_floats(scores: np.ndarray) -> list[float | None]:
    return [score if np.isfinite(score) else None for score in scores.tolist()]
