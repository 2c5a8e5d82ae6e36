"""A front on which a candidate replaces an incumbent only if a paired test finds it better."""

from bisect import bisect_left
from collections.abc import Container

from autofs.features import TermKind, parse_kinds
from autofs.metrics.sketch import estimate_paired_error
from autofs.records.front import compute_pareto_front, get_size
from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, Trial

# A lead is in standard errors of the paired difference. Most challengers are slightly worse than the incumbent,
# so a smaller lead is more often noise than a gain.
_MIN_REQUIRED_LEAD = 1.0
_MAX_REQUIRED_LEAD = 2.5
# Sampled recipes seldom gain more than this, so the further noise exceeds it, the less a lead means.
_TYPICAL_GAIN = 0.012
# A point is of the challenger's size if it is between these multiples of it.
_MIN_SIZE_RATIO = 0.9
_MAX_SIZE_RATIO = 2.0
# The first starting recipe is chosen for its speed, and the second for its expected score.
_MAIN_TRIAL_NUMBER = 1


class IncumbentFront:
    """The front that results from admitting trials in the order of their numbers, whatever order they finish in.

    `count` is the unit of size. No candidate whose id is in `discarded_ids` is admitted.
    """

    def __init__(self, count: str, discarded_ids: Container[str] = ()) -> None:
        self._count = count
        self._discarded_ids = discarded_ids
        self._trials: dict[int, Trial] = {}
        self._numbers: list[int] = []
        # Entry i is the front before the trial `_numbers[i]`.
        self._fronts: list[list[Candidate]] = [[]]
        self._first_number_by_family: dict[str, int] = {}

    @property
    def candidates(self) -> list[Candidate]:
        return self._fronts[-1]

    def add_trial(self, trial: Trial) -> None:
        if not trial.candidates:
            return
        family = _get_family(trial.recipe)
        self._first_number_by_family[family] = min(trial.number, self._first_number_by_family.get(family, trial.number))
        self._trials[trial.number] = trial
        index = bisect_left(self._numbers, trial.number)
        self._numbers.insert(index, trial.number)
        self.replay_trials(index)

    def replay_trials(self, start_index: int = 0) -> None:
        """Admit the trials again, from the one at `start_index`. Call this after `discarded_ids` has changed."""
        del self._fronts[start_index + 1 :]
        for number in self._numbers[start_index:]:
            admitted = [candidate for candidate in self._trials[number].candidates if self._is_admitted(candidate)]
            self._fronts.append(compute_pareto_front([*self.candidates, *admitted], self._count))

    def _is_admitted(self, challenger: Candidate) -> bool:
        if challenger.id in self._discarded_ids:
            return False
        incumbent = self._find_incumbent(challenger)
        # Format 1 has no sketches.
        if not (incumbent and incumbent.error_sketch and challenger.error_sketch):
            return True
        paired_error = estimate_paired_error(challenger.error_sketch, incumbent.error_sketch)
        required_lead = _MIN_REQUIRED_LEAD
        if self._trials[challenger.trial].origin != "start":
            required_lead = min(max(paired_error / _TYPICAL_GAIN, _MIN_REQUIRED_LEAD), _MAX_REQUIRED_LEAD)
        if self._wins_near_ties(challenger, incumbent):
            required_lead -= _MIN_REQUIRED_LEAD
        return challenger.score - incumbent.score >= required_lead * paired_error

    def _find_incumbent(self, challenger: Candidate) -> Candidate | None:
        """Return the point to test `challenger` against: one of its size, or else the next smaller one.

        Return None if it would replace no point, and only fill a gap between sizes or extend the front.
        """
        size = get_size(challenger, self._count)
        front = self.candidates
        index = bisect_left(front, _MIN_SIZE_RATIO * size, key=lambda point: get_size(point, self._count))
        if index == len(front) or challenger.score < front[index].score:
            return None
        if get_size(front[index], self._count) <= _MAX_SIZE_RATIO * size:
            return front[index]
        return front[index - 1] if index else None

    def _wins_near_ties(self, challenger: Candidate, incumbent: Candidate) -> bool:
        """Return whether `challenger` is expected to be no worse than `incumbent`, or is the more readable."""
        recipe = self._trials[challenger.trial].recipe
        incumbent_recipe = self._trials[incumbent.trial].recipe
        has_precedence = self._first_number_by_family[_get_family(recipe)] <= max(incumbent.trial, _MAIN_TRIAL_NUMBER)
        # A genetic selector keeps its seed unless its inner folds prefer the evolved subset.
        seed_recipe = recipe.seed_recipe
        evolves_incumbent = seed_recipe is not None and seed_recipe["selector"] == incumbent_recipe["selector"]
        is_more_readable = _rank_complexity(recipe) < _rank_complexity(incumbent_recipe)
        return has_precedence or evolves_incumbent or is_more_readable


def _get_family(recipe: Recipe) -> str:
    """Return a key that is equal for recipes that differ only in `k`."""
    return Recipe(recipe, k=None).key


def _rank_complexity(recipe: Recipe) -> tuple[bool, bool, bool]:
    """Return a sort key that puts whole words first, then recipes without stems, and then linear models."""
    kinds = parse_kinds(recipe["terms"])
    is_linear = recipe.get_method("classifier").linear and not recipe["reducer"]
    return TermKind.CHARACTERS in kinds, TermKind.STEMS in kinds, not is_linear
