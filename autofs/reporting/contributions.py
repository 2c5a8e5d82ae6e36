"""What the starting recipes, Optuna's proposals and the genetic selectors each contributed to a run's front."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from autofs.methods import list_methods
from autofs.records.trial import TrialOrigin
from autofs.reporting.choices import ScoreTable
from autofs.storage.run_directory import RunDirectory


@dataclass(frozen=True)
class Contribution:
    source: str
    """A `TrialOrigin`, or "genetic" for the trials of any origin that used a genetic selector."""
    trial_count: int
    point_count: int
    """The number of points on the front that came from these trials."""
    max_gain: float | None
    """Their largest lead in validation score over all other trials' candidates of at most the same size, or 0.

    None if no other trial has a candidate to compare with.
    """
    max_gain_size: int | None


def compute_contributions(run: RunDirectory, validated: ScoreTable) -> list[Contribution]:
    """Return one contribution for each origin that the journal records, and then that of the genetic selectors."""
    trials = run.trials.values()
    genetic_selectors = {
        method.name for method in list_methods() if method.kind == "selector" and "generations" in method.settings
    }
    numbers_by_source = {
        origin: {trial.number for trial in trials if trial.origin == origin} for origin in get_args(TrialOrigin)
    }
    numbers_by_source["genetic"] = {trial.number for trial in trials if trial.recipe["selector"] in genetic_selectors}
    return [
        _compute_contribution(run, validated, source, numbers)
        for source, numbers in numbers_by_source.items()
        if numbers or source == "genetic"
    ]


def _compute_contribution(run: RunDirectory, validated: ScoreTable, source: str, numbers: set[int]) -> Contribution:
    is_member = np.array([number in numbers for number in run.trials], bool)
    max_gain, max_gain_size = _find_max_gain(validated.filter_trials(is_member), validated.filter_trials(~is_member))
    return Contribution(
        source=source,
        trial_count=len(numbers),
        point_count=sum(point.trial in numbers for point in run.front),
        max_gain=max_gain,
        max_gain_size=max_gain_size,
    )


def _find_max_gain(members: ScoreTable, others: ScoreTable) -> tuple[float | None, int | None]:
    """Return the largest lead of `members` over the upper envelope of `others`, and the size at which it occurs."""
    if not len(members.scores):
        return 0.0, None
    order = np.argsort(others.sizes)
    envelope = np.maximum.accumulate(others.scores[order])
    indices = np.searchsorted(others.sizes[order], members.sizes, side="right") - 1
    is_comparable = indices >= 0
    if not is_comparable.any():
        return None, None
    gains = members.scores[is_comparable] - envelope[indices[is_comparable]]
    if gains.max() <= 0:
        return 0.0, None
    return float(gains.max()), int(members.sizes[is_comparable][gains.argmax()])
