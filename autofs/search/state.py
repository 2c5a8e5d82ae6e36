"""The Pareto front of a running search, derived from the run's history."""

from collections.abc import Iterable

from autofs.evaluation.trial_runner import FrontSnapshot
from autofs.methods.sizes import SIZE_GRID
from autofs.records.front import compute_envelope, compute_pareto_front, compute_score_floor, scale_sizes
from autofs.records.history import RunHistory
from autofs.records.trial import BASELINE_NUMBER, Candidate, Point, Trial
from autofs.search.incumbents import IncumbentFront


class SearchState:
    """The front of the candidates in `history`, and how it is improving. The baseline is never on it.

    `count` is the unit of size. An improvement is a rise of more than `min_gain` in the front's mean score.
    """

    def __init__(self, count: str, min_gain: float = 0.0, history: RunHistory | None = None) -> None:
        self.count = count
        self.history = history or RunHistory()
        self.trials_without_improvement = 0
        self.latest_gain = 0.0
        """The rise in the front's mean score over all sizes, from the previous improvement to the latest trial."""
        self._min_gain = min_gain
        self._discarded_ids: set[str] = set()
        self._incumbents = IncumbentFront(count, self._discarded_ids)
        self._front_at_improvement: list[Candidate] = []
        for trial in self.trials.values():
            self._update_front(trial)

    @property
    def front(self) -> list[Candidate]:
        return self._incumbents.candidates

    @property
    def trials(self) -> dict[int, Trial]:
        return self.history.trials

    @property
    def points(self) -> dict[str, Point]:
        return self.history.points

    @property
    def baseline_candidates(self) -> list[Candidate]:
        return self.history.baseline_trial.candidates if self.history.baseline_trial else []

    def add_trial(self, trial: Trial) -> None:
        self.history.add_trial(trial)
        if trial.number != BASELINE_NUMBER:
            self._update_front(trial)

    def discard_candidates(self, candidates: Iterable[Candidate]) -> None:
        """Remove `candidates`, which cannot be refitted. Those that they dominated return to the front."""
        self._discarded_ids.update(candidate.id for candidate in candidates)
        self._incumbents.replay_trials()

    def get_trial(self, candidate: Candidate) -> Trial:
        if candidate.trial == BASELINE_NUMBER and self.history.baseline_trial:
            return self.history.baseline_trial
        return self.trials[candidate.trial]

    def get_unfitted_candidates(self) -> list[Candidate]:
        """Return the candidates of the front and the baseline that still need a refit."""
        return [
            candidate
            for candidate in [*self.front, *self.baseline_candidates]
            if candidate.id not in self.points and candidate.id not in self._discarded_ids
        ]

    def get_fitted_front(self) -> list[Point]:
        """Return the front of the fitted points.

        Once the whole front is refitted, points from earlier checkpoints are ignored, because they depend on timing.
        """
        if all(candidate.id in self.points for candidate in self.front):
            return compute_pareto_front((self.points[candidate.id] for candidate in self.front), self.count)
        return self.history.compute_front(self.count)

    def get_trial_errors(self) -> list[str]:
        return [trial.error for trial in self.trials.values() if trial.error]

    def snapshot_front(self) -> FrontSnapshot:
        return FrontSnapshot.from_front(self.front, self.count)

    def _update_front(self, trial: Trial) -> None:
        self._incumbents.add_trial(trial)
        sizes = scale_sizes(SIZE_GRID, self.count)
        floor = compute_score_floor([*self.front, *self._front_at_improvement])
        envelope = compute_envelope(self.front, self.count, sizes, floor)
        previous_envelope = compute_envelope(self._front_at_improvement, self.count, sizes, floor)
        self.latest_gain = float((envelope - previous_envelope).mean())
        if self.latest_gain > self._min_gain:
            self._front_at_improvement = self.front
            self.trials_without_improvement = 0
        else:
            self.trials_without_improvement += 1
