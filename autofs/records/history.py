"""The trials and fitted points of a run."""

from dataclasses import dataclass, field

from autofs.records.front import compute_pareto_front
from autofs.records.trial import BASELINE_NUMBER, Point, Trial


@dataclass
class RunHistory:
    """The state that a search and its run directory share. Adding a trial or a point twice has no further effect."""

    trials: dict[int, Trial] = field(default_factory=dict)
    """By number, in order of completion. The baseline is not among them."""
    baseline_trial: Trial | None = None
    points: dict[str, Point] = field(default_factory=dict)
    """By id."""

    @property
    def baseline_point(self) -> Point | None:
        return next((point for point in self.points.values() if point.trial == BASELINE_NUMBER), None)

    def add_trial(self, trial: Trial) -> None:
        if trial.number == BASELINE_NUMBER:
            self.baseline_trial = trial
        else:
            self.trials[trial.number] = trial

    def add_point(self, point: Point) -> None:
        self.points[point.id] = point

    def compute_front(self, count: str) -> list[Point]:
        """Return the Pareto front of the points other than the baseline, with size measured in `count`."""
        return compute_pareto_front((point for point in self.points.values() if point.trial != BASELINE_NUMBER), count)
