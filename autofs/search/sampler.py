"""Propose the next recipe, by Optuna's tree-structured Parzen estimator (TPE) and by mutation."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from math import isfinite
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from autofs.evaluation.trial_runner import FrontSnapshot
from autofs.records.recipe import RANKING_KEYS, Recipe
from autofs.records.trial import Candidate, Trial, TrialOrigin
from autofs.search.optuna_logging import suppress_info_messages
from autofs.search.space.definition import ChoiceFunction, SearchSpace

DEFAULT_MUTATION_PROBABILITY = 0.7
_HISTORY_LENGTH = 60
_RANDOM_TRIAL_COUNT = 8
_MAX_ATTEMPTS = 40
# TPE is far slower than a random draw, so only the first attempts use it.
_MAX_TPE_ATTEMPTS = 4
# The value of a failed trial, and of a proposal that was tried before or does not fit the time.
_WORST_VALUE = -1e9
_VALUED_SIZE_COUNT = 3
# However many reducers there are, at least this fraction of random recipes has none.
_NONE_PROBABILITY = 0.5
# Outside these sizes recipes hardly differ, so such candidates are rarely mutated.
_PREFERRED_PARENT_SIZES = range(8, 2001)
_OTHER_PARENT_WEIGHT = 0.2
_MIN_BEST_PARENT_FRACTION = 1 / 8
# The keys that a mutation resamples, and its probability. Changing a method also samples its hyperparameters.
_MUTATION_PROBABILITIES: dict[tuple[str, ...], float] = {
    ("classifier hyperparameter",): 0.24,
    ("classifier",): 0.1,
    ("weighting", "norm"): 0.14,
    ("length_power", "length_features", "balance"): 0.1,
    ("selector hyperparameter",): 0.1,
    ("selector", "k"): 0.06,
    ("k", "clusters", "reducer"): 0.06,
    ("lead", "precision"): 0.06,
    ("distil", "balance", "precision"): 0.03,
    ("terms",): 0.05,
    RANKING_KEYS[1:]: 0.06,
}


class Proposal(NamedTuple):
    recipe: Recipe
    origin: TrialOrigin


class RecipeSampler:
    """Samples a whole recipe, or mutates one on the front, aiming to raise the front.

    A proposal depends only on its arguments: each has a new Optuna study with a bounded history. So resuming
    needs no sampler state, and the time of a proposal does not grow with the number of trials.
    """

    def __init__(self, space: SearchSpace, count: str, seed: int, class_count: int = 0) -> None:
        self._space = space
        self._count = count
        self._seed = seed
        self._is_random = space.sampler == "random"
        self._optuna_trials: dict[int, FrozenTrial] = {}
        self.starting_recipes = space.get_starting_recipes(count)
        if self.starting_recipes[0]["k"] < class_count:
            # The first trial must give a usable front, which takes about one term per class.
            self.starting_recipes.sort(key=lambda recipe: recipe["k"] < class_count)

    def propose_recipe(
        self,
        proposal_seed: int,
        trials: Mapping[int, Trial],
        front: Sequence[Candidate],
        is_acceptable: Callable[[Recipe], bool],
        mutation_probability: float = DEFAULT_MUTATION_PROBABILITY,
    ) -> Proposal | None:
        """Return a recipe that satisfies `is_acceptable`, or None if rejection sampling finds none."""
        rng = np.random.default_rng([self._seed, proposal_seed])
        uses_tpe = not self._is_random and len(trials) >= _RANDOM_TRIAL_COUNT
        study = self._build_study(trials, front, rng) if uses_tpe else None
        for attempt in range(_MAX_ATTEMPTS):
            inherited_values = {}
            if front and not self._is_random and rng.random() < mutation_probability:
                parent = _sample_parent(front, rng)
                inherited_values = _drop_mutated_keys(trials[parent.trial].recipe, rng)
            optuna_trial = study.ask() if study and attempt < _MAX_TPE_ATTEMPTS else None
            sample_option = partial(_sample_with_tpe, optuna_trial) if optuna_trial else partial(_sample_randomly, rng)
            recipe = self._space.build_recipe(partial(_inherit_or_sample, inherited_values, sample_option))
            if is_acceptable(recipe):
                return Proposal(recipe, "tpe" if optuna_trial else "random")
            if study and optuna_trial:
                study.tell(optuna_trial, _WORST_VALUE)
        return None

    def _build_study(
        self, trials: Mapping[int, Trial], front: Sequence[Candidate], rng: np.random.Generator
    ) -> optuna.Study:
        """Return a new study of the front's trials and the most recent ones, each valued against `front`."""
        numbers = sorted({candidate.trial for candidate in front} | set(sorted(trials)[-_HISTORY_LENGTH:]))
        snapshot = FrontSnapshot.from_front(front, self._count)
        for number in numbers:
            if number not in self._optuna_trials:
                self._optuna_trials[number] = self._convert_trial(trials[number])
            self._optuna_trials[number].value = compute_contribution(trials[number], snapshot)
        storage = _HistoryStorage([self._optuna_trials[number] for number in numbers])
        sampler = optuna.samplers.TPESampler(n_startup_trials=0, multivariate=False, seed=int(rng.integers(2**31)))
        return _create_study(storage, sampler)

    def _convert_trial(self, trial: Trial) -> FrozenTrial:
        """Return `trial` for Optuna. Its value depends on the front, so each proposal sets it."""
        params = {}
        distributions = {}

        def record_option(key: str, options: Sequence[Any]) -> Any:
            value = trial.recipe[key] if trial.recipe.get(key) in options else options[0]
            parameter = _build_parameter(key, options)
            distributions[parameter.name] = parameter.distribution
            params[parameter.name] = parameter.options.index(value)
            return value

        self._space.build_recipe(record_option)
        optuna_trial = optuna.trial.create_trial(params=params, distributions=distributions, value=_WORST_VALUE)
        # TPE orders trials by number. The first numbers belong to the attempts of the current proposal.
        optuna_trial.number = trial.number + _MAX_TPE_ATTEMPTS
        return optuna_trial


def compute_contribution(trial: Trial, snapshot: FrontSnapshot) -> float:
    """Return the mean first-fold margin of `trial` over the front, at its best few sizes. A failed trial is worst."""
    margins = sorted(filter(isfinite, map(snapshot.compute_margin, trial.first_fold)))
    return fmean(margins[-_VALUED_SIZE_COUNT:]) if margins else _WORST_VALUE


class _HistoryStorage(optuna.storages.InMemoryStorage):
    """A storage that also lists a read-only `history`. `Study.add_trials` would deep-copy it for every proposal."""

    def __init__(self, history: list[FrozenTrial]) -> None:
        super().__init__()
        self._history = history

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        history = [trial for trial in self._history if states is None or trial.state in states]
        return history + super().get_all_trials(study_id, deepcopy, states)


def _create_study(storage: optuna.storages.BaseStorage, sampler: optuna.samplers.BaseSampler) -> optuna.Study:
    """Create a study without Optuna's log message."""
    with suppress_info_messages():
        return optuna.create_study(storage=storage, sampler=sampler, direction="maximize")


class _Parameter(NamedTuple):
    """An Optuna parameter whose value is an index into `options`."""

    name: str
    distribution: BaseDistribution
    options: list[Any]


def _build_parameter(key: str, options: Sequence[Any]) -> _Parameter:
    # The name lists the options, because Optuna requires one distribution for each name.
    if all(type(option) in (int, float) for option in options):
        return _Parameter(f"{key} {sorted(options)}", IntDistribution(0, len(options) - 1), sorted(options))
    return _Parameter(f"{key} {list(options)}", CategoricalDistribution(range(len(options))), list(options))


def _sample_with_tpe(optuna_trial: optuna.Trial, key: str, options: Sequence[Any]) -> Any:
    parameter = _build_parameter(key, options)
    if isinstance(parameter.distribution, IntDistribution):
        return parameter.options[optuna_trial.suggest_int(parameter.name, 0, len(options) - 1)]
    return parameter.options[optuna_trial.suggest_categorical(parameter.name, range(len(options)))]


def _sample_randomly(rng: np.random.Generator, key: str, options: Sequence[Any]) -> Any:
    if None in options and rng.random() < _NONE_PROBABILITY:
        return None
    return options[int(rng.integers(len(options)))]


def _inherit_or_sample(
    inherited_values: Mapping[str, Any], sample_option: ChoiceFunction, key: str, options: Sequence[Any]
) -> Any:
    if key in inherited_values and inherited_values[key] in options:
        return inherited_values[key]
    return sample_option(key, options)


def _sample_parent(front: Sequence[Candidate], rng: np.random.Generator) -> Candidate:
    weights = np.array([1 if item.size in _PREFERRED_PARENT_SIZES else _OTHER_PARENT_WEIGHT for item in front])
    weights[-1] = max(weights.sum() * _MIN_BEST_PARENT_FRACTION, weights[-1])
    return front[int(rng.choice(len(front), p=weights / weights.sum()))]


def _drop_mutated_keys(recipe: Recipe, rng: np.random.Generator) -> dict[str, Any]:
    """Return the values of `recipe` that a random mutation leaves unchanged."""
    key_groups = list(_MUTATION_PROBABILITIES)
    mutated_keys = set(key_groups[rng.choice(len(key_groups), p=list(_MUTATION_PROBABILITIES.values()))])
    for kind in ("classifier", "selector"):
        if f"{kind} hyperparameter" in mutated_keys:
            names = list(recipe.get_hyperparameters(kind))
            if names:
                mutated_keys.add(f"{recipe[kind]}.{names[rng.integers(len(names))]}")
    return {key: value for key, value in recipe.items() if key not in mutated_keys}
