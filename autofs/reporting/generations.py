"""The generations of a run's genetic selectors, as rows of a table and as series for the report."""

from typing import Any

from autofs.storage.run_directory import RunDirectory

GENERATION_COLUMNS = ("trial", "generation", "best_fitness", "mean_fitness", "size", "hypervolume", "selector")
_MAX_PLOTTED_TRIALS = 5


def list_generation_rows(run: RunDirectory) -> list[dict[str, Any]]:
    """Return a row of GENERATION_COLUMNS for each generation of each trial."""
    return [
        {"trial": number, "generation": index, "selector": trial.recipe["selector"], **generation._asdict()}
        for number, trial in sorted(run.trials.items())
        for index, generation in enumerate(trial.generations)
    ]


def build_generation_series(run: RunDirectory) -> dict[str, Any]:
    """Return the number of genetic trials, and the generations of those on the front or with the best scores."""
    front_numbers = {point.trial for point in run.front}
    trials = [trial for trial in run.trials.values() if trial.generations]
    trials.sort(key=lambda trial: max((result.score for result in trial.first_fold), default=0), reverse=True)
    trials.sort(key=lambda trial: trial.number not in front_numbers)
    series = [
        {
            "trial": trial.number,
            "selector": trial.recipe["selector"],
            "generations": [generation._asdict() for generation in trial.generations],
        }
        for trial in trials[:_MAX_PLOTTED_TRIALS]
    ]
    return {"trial_count": len(trials), "series": series}
