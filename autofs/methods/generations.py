"""The statistics that a genetic selector records after each generation."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

Terms = tuple[int, ...]


class Generation(NamedTuple):
    """One generation. Only `hypervolume` is known for a run of 0.2.0, or for a plugin that records a number."""

    hypervolume: float
    """The area under the front of all subsets evaluated so far, with log size normalized to [0, 1]."""
    best_fitness: float | None = None
    mean_fitness: float | None = None
    size: int | None = None
    """The number of terms of the fittest individual."""

    @classmethod
    def from_progress(cls, entry: "Generation | float") -> "Generation":
        """Convert an entry of `Selection.progress`."""
        return entry if isinstance(entry, Generation) else cls(float(entry))


class GenerationRecorder:
    """Appends a Generation to `progress` for each population of subsets of at most `max_size` terms."""

    def __init__(self, progress: list, max_size: int) -> None:
        self._progress = progress
        self._max_log_size = np.log(max_size + 1)
        self._reference_fitness: float | None = None

    def record_population(self, population: Sequence[Terms], fitnesses: Mapping[Terms, float]) -> None:
        """Record `population`. `fitnesses` has every valid subset evaluated so far; other individuals are ignored."""
        import moocore

        valid_individuals = [terms for terms in population if terms in fitnesses]
        if not valid_individuals:
            return
        if self._reference_fitness is None:
            # Fixed at the first generation, so that the hypervolume never decreases. Fitness may be negative.
            self._reference_fitness = min(0.0, *fitnesses.values())
        points = [(fitness, np.log(len(terms)) / self._max_log_size) for terms, fitness in fitnesses.items()]
        hypervolume = moocore.hypervolume(points, ref=[self._reference_fitness, 1], maximise=[True, False])
        fittest = max(valid_individuals, key=lambda terms: (fitnesses[terms], -len(terms)))
        generation = Generation(
            hypervolume=float(hypervolume),
            best_fitness=float(fitnesses[fittest]),
            mean_fitness=float(np.mean([fitnesses[terms] for terms in valid_individuals])),
            size=len(fittest),
        )
        self._progress.append(generation)
