"""A run's trials as an Optuna study. Importing this module imports Optuna, which is slow."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from autofs.records.front import get_size
from autofs.records.run import RunMetadata
from autofs.records.trial import Trial
from autofs.search.optuna_logging import suppress_info_messages

_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
# A numeric parameter whose values span this ratio gets a logarithmic scale.
_MIN_LOG_SCALE_RATIO = 10


class SearchStudy(optuna.Study):
    """A study whose objectives are each trial's best cross-validated score, and the size at that score."""

    def __init__(self, metadata: RunMetadata) -> None:
        storage = optuna.storages.InMemoryStorage()
        with suppress_info_messages():
            storage.create_new_study([StudyDirection.MAXIMIZE, StudyDirection.MINIMIZE], metadata.id)
        super().__init__(metadata.id, storage)
        self.is_stop_requested = False
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            self.set_metric_names([metadata.metric_name, metadata.settings.count])

    def stop(self) -> None:
        """End the search that called the callback, once its front is refitted."""
        self.is_stop_requested = True


def build_study(metadata: RunMetadata, trials: Sequence[Trial]) -> SearchStudy:
    """Return a study of `trials`, in their order."""
    distributions = _infer_distributions(trials)
    study = SearchStudy(metadata)
    study.add_trials(_convert_trial(trial, distributions, metadata) for trial in trials)
    return study


class StudyCallbacks:
    """Calls each of `callbacks` with (study, trial) after a trial, as `optuna.Study.optimize` does.

    A callback stops the search by calling `study.stop()`, by returning True, or by raising, which sets `error`.
    """

    def __init__(
        self, callbacks: Iterable[Callable[..., Any]], metadata: RunMetadata, earlier_trials: Iterable[Trial]
    ) -> None:
        self.is_stop_requested = False
        self.error: Exception | None = None
        self._callbacks = list(callbacks)
        self._metadata = metadata
        self._trials = list(earlier_trials)
        self._distributions: dict[str, BaseDistribution] = {}
        self._study = SearchStudy(metadata)

    def report_trial(self, trial: Trial) -> None:
        if self.error:
            return
        self._add_trial(trial)
        frozen_trial = self._study.get_trials(deepcopy=False)[-1]
        try:
            for callback in self._callbacks:
                result = callback(self._study, frozen_trial)
                self.is_stop_requested |= result is True or result is np.True_ or self._study.is_stop_requested
        except Exception as error:
            self.error = error
            self.is_stop_requested = True

    def _add_trial(self, trial: Trial) -> None:
        self._trials.append(trial)
        distributions = _infer_distributions(self._trials)
        if distributions == self._distributions:
            self._study.add_trial(_convert_trial(trial, distributions, self._metadata))
            return
        # Optuna cannot change a parameter's distribution within a study.
        user_attributes = self._study.user_attrs
        self._distributions = distributions
        self._study = build_study(self._metadata, self._trials)
        for key, value in user_attributes.items():
            self._study.set_user_attr(key, value)


def _get_parameters(trial: Trial) -> dict[str, Any]:
    """Return the recipe without `clusters` where it does not apply, so that the parameter stays numeric."""
    return {key: value for key, value in trial.recipe.items() if not (key == "clusters" and value is None)}


def _infer_distributions(trials: Iterable[Trial]) -> dict[str, BaseDistribution]:
    """Return, for each parameter, one distribution that spans its values in `trials`."""
    values_by_key: defaultdict[str, dict[Any, None]] = defaultdict(dict)
    for trial in trials:
        for key, value in _get_parameters(trial).items():
            values_by_key[key][value] = None
    return {key: _build_distribution(list(values)) for key, values in values_by_key.items()}


def _build_distribution(values: list[Any]) -> BaseDistribution:
    value_types = set(map(type, values))
    if not value_types <= {int, float}:
        return CategoricalDistribution(sorted(values, key=str))
    low = min(values)
    high = max(values)
    distribution_class = IntDistribution if value_types == {int} else FloatDistribution
    return distribution_class(low, high, log=low > 0 and high >= _MIN_LOG_SCALE_RATIO * low)


def _convert_trial(trial: Trial, distributions: Mapping[str, BaseDistribution], metadata: RunMetadata) -> FrozenTrial:
    parameters = _get_parameters(trial)
    size_unit = metadata.settings.count
    front = [[get_size(candidate, size_unit), candidate.score] for candidate in trial.candidates]
    values = None
    if front:
        size, score = max(front, key=lambda pair: (pair[1], -pair[0]))
        values = [score, float(size)]
    frozen_trial = optuna.trial.create_trial(
        state=_STATES[trial.state],
        values=values,
        params=parameters,
        distributions={key: distributions[key] for key in parameters},
        user_attrs={"trial": trial.number, "origin": trial.origin, "candidates": front, "error": trial.error},
    )
    # Optuna's times are local and naive.
    run_start = datetime.fromisoformat(metadata.created_at).astimezone().replace(tzinfo=None)
    frozen_trial.datetime_complete = run_start + timedelta(seconds=trial.end_offset_seconds)
    frozen_trial.datetime_start = frozen_trial.datetime_complete - timedelta(seconds=trial.seconds)
    return frozen_trial
