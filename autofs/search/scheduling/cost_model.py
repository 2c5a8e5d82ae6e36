"""Estimate running times from each method's declared cost and the times measured in this run."""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import NamedTuple

from autofs.methods.sizes import ANCHOR_SIZES
from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, Trial
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

_RATE_WINDOW = 8
_MIN_RATE = 1e-6
# A method's declared cost is its work at this size and this number of generations.
_REFERENCE_SIZE = 200
_REFERENCE_GENERATIONS = 10
# Selection work grows as a power of the size, between these bounds.
_PATH_SIZE_EXPONENT = 0.55
_MIN_COSTED_SIZE = 20
_MAX_COSTED_SIZE = 5000
_SCORER_WEIGHT = 3
# The work of an extra row, relative to a labelled one's.
_EXTRA_ROW_WEIGHT = 0.5
_DEFAULT_EXTRA_ROW_RATIO = 3.0
_FITTING_OVERHEAD = 0.3
_MAX_OVERHEAD_SECONDS = 0.2


class _MeasuredPath(NamedTuple):
    size: int
    seconds: float


class CostModel:
    """Seconds are work units, from declared costs, times a rate: the geometric mean of recent measurements.

    `cell_count` is one fold's training rows times the classes. `refit_row_ratio` is the number of all training
    rows divided by one fold's. `extra_row_ratio` is the number of rows that a teacher labels for each labelled one.
    """

    def __init__(
        self,
        cell_count: int,
        fold_count: int,
        refit_row_ratio: float,
        policy: TimePolicy = DEFAULT_TIME_POLICY,
        extra_row_ratio: float = _DEFAULT_EXTRA_ROW_RATIO,
    ) -> None:
        self.fold_count = fold_count
        self.refit_row_ratio = refit_row_ratio
        self._prior_rate = policy.prior_seconds_per_work_unit + policy.prior_seconds_per_cell * cell_count
        self._min_overhead_seconds = policy.refit_overhead_seconds
        self._refit_overhead_seconds = policy.refit_overhead_seconds
        self._distillation_weight = 1 + _EXTRA_ROW_WEIGHT * extra_row_ratio
        self._rates: dict[str, list[float]] = {}
        self._paths: dict[str, _MeasuredPath] = {}

    def update(self, trial: Trial) -> None:
        """Record the times that `trial` measured."""
        recipe = trial.recipe
        if trial.state == "failed":
            # It may have timed out in selection or in fitting, so the slowdown is split between them.
            slowdown = max(trial.seconds / self.estimate_trial_seconds(recipe), 1)
            for key in (recipe["selector"], _get_model_key(recipe)):
                self._add_rate(key, self._estimate_rate(key) * slowdown**0.5)
            return
        if trial.selection_seconds is not None:
            size = max(result.terms for result in trial.first_fold)
            self._paths[recipe.path_key] = _MeasuredPath(size, trial.selection_seconds)
            self._add_rate(recipe["selector"], trial.selection_seconds / self._compute_selection_work(recipe, size))
        fitting_work = sum(self._compute_fitting_work(recipe, int(size)) for size in trial.fitting_seconds)
        self._add_rate(_get_model_key(recipe), sum(trial.fitting_seconds.values()) / fitting_work)

    def update_refit(self, trial: Trial, candidates: Sequence[Candidate], seconds: float) -> None:
        """Move the overhead of a refit, such as fitting its evidence, halfway to what `seconds` implies."""
        excess_seconds = (seconds - self.estimate_refit_seconds(trial, candidates)) / len(candidates)
        overhead_seconds = self._refit_overhead_seconds + excess_seconds / 2
        self._refit_overhead_seconds = min(max(overhead_seconds, self._min_overhead_seconds), _MAX_OVERHEAD_SECONDS)

    def has_measurements(self, recipe: Recipe) -> bool:
        """Return whether the recipe's selector and downstream model have both been timed."""
        return recipe["selector"] in self._rates and _get_model_key(recipe) in self._rates

    def estimate_trial_seconds(self, recipe: Recipe) -> float:
        """Estimate the time of the anchor sizes on the first fold, after which most trials are pruned."""
        max_size = recipe.max_size
        sizes = {*(size for size in ANCHOR_SIZES if size < max_size), max_size}
        fitting_work = sum(self._compute_fitting_work(recipe, size) for size in sizes)
        path = self._get_cached_path(recipe)
        selection_seconds = 0 if path and path.size >= max_size else self._estimate_selection_seconds(recipe, max_size)
        return selection_seconds + self._estimate_rate(_get_model_key(recipe)) * fitting_work

    def estimate_shortest_trial_seconds(self, recipe: Recipe) -> float:
        """Estimate the time of a trial that does not extend its cached path."""
        path = self._get_cached_path(recipe)
        return self.estimate_trial_seconds(Recipe(recipe, k=min(recipe["k"], path.size)) if path else recipe)

    def estimate_path_seconds(self, recipe: Recipe, size: int) -> float:
        """Estimate the time to select up to `size` terms on all training rows."""
        path = self._paths.get(recipe.path_key)
        if path is None:
            return self.refit_row_ratio * self._estimate_selection_seconds(recipe, size)
        seconds = self.refit_row_ratio * path.seconds
        selector = recipe.get_method("selector")
        if selector.cost > 0 and selector.extends and not selector.flat_cost:
            # A shorter path saves less than a longer one adds, because both have the same set-up cost.
            exponent = _PATH_SIZE_EXPONENT if size > path.size else _PATH_SIZE_EXPONENT / 2
            seconds *= (size / path.size) ** exponent
        return seconds

    def estimate_refit_seconds(self, trial: Trial, candidates: Sequence[Candidate]) -> float:
        """Estimate the time to fit `candidates` of `trial` on all training rows, excluding selection."""
        return sum(
            self._refit_overhead_seconds + self.refit_row_ratio * trial.fitting_seconds.get(str(candidate.size), 0)
            for candidate in candidates
        )

    def _get_cached_path(self, recipe: Recipe) -> _MeasuredPath | None:
        # Workers do not cache the path of a selector that costs nothing.
        return self._paths.get(recipe.path_key) if recipe.get_method("selector").cost else None

    def _estimate_selection_seconds(self, recipe: Recipe, size: int) -> float:
        return self._estimate_rate(recipe["selector"]) * self._compute_selection_work(recipe, size)

    def _add_rate(self, key: str, rate: float) -> None:
        self._rates[key] = [*self._rates.get(key, []), rate][-_RATE_WINDOW:]

    def _estimate_rate(self, key: str) -> float:
        """Return seconds per work unit. An unmeasured method gets the other methods' latest rates, or the prior."""
        rates = self._rates.get(key) or [rates[-1] for rates in self._rates.values()] or [self._prior_rate]
        return geometric_mean(max(rate, _MIN_RATE) for rate in rates)

    def _compute_selection_work(self, recipe: Recipe, size: int) -> float:
        selector = recipe.get_method("selector")
        distillation_weight = self._distillation_weight if recipe.uses_distillation("selector") else 1
        generations = recipe.get_hyperparameters("selector").get("generations", _REFERENCE_GENERATIONS)
        costed_size = _MAX_COSTED_SIZE if selector.flat_cost else min(max(size, _MIN_COSTED_SIZE), _MAX_COSTED_SIZE)
        size_weight = (costed_size / _REFERENCE_SIZE) ** _PATH_SIZE_EXPONENT
        selector_work = selector.cost * distillation_weight * (generations / _REFERENCE_GENERATIONS) * size_weight
        return _SCORER_WEIGHT * recipe.get_method("scorer").cost + selector_work

    def _compute_fitting_work(self, recipe: Recipe, size: int) -> float:
        cost = sum(recipe.get_method(kind).cost for kind in ("reducer", "classifier") if recipe[kind])
        distillation_weight = self._distillation_weight if recipe.uses_distillation("classifier") else 1
        return (1 + cost) * distillation_weight * (_FITTING_OVERHEAD + (size / _REFERENCE_SIZE) ** 0.5)


def _get_model_key(recipe: Recipe) -> str:
    return f"{recipe['reducer']} {recipe['classifier']}"
