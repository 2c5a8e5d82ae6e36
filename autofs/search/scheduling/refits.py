"""Group candidates into refit jobs, and order the jobs by gain per second."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from autofs.methods.sizes import ANCHOR_SIZES
from autofs.records.front import compute_envelope, compute_score_floor, get_size
from autofs.records.recipe import Recipe
from autofs.records.trial import BASELINE_NUMBER, Candidate, Point, Trial
from autofs.search.scheduling.cost_model import CostModel
from autofs.search.state import SearchState
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

# One fold has enough rows to select fewer terms than this, so a shorter path on all rows gains little.
_MIN_USEFUL_PATH_SIZE = 50
# An anchor size represents the sizes around it, and is a size that users request. So is any large size.
_ANCHOR_WEIGHT = 4
_LARGE_SIZE = 1000
_MIN_GAIN = 1e-4
_BASELINE_GAIN = 1.0


@dataclass(frozen=True)
class RefitTask:
    """Candidates of one trial to fit on all training rows."""

    recipe: Recipe
    candidates: list[Candidate]
    path_size: int
    """Terms are selected again, on all rows, up to this size. Larger candidates reuse the first fold's terms."""
    path_seconds: float
    """The estimated time of that selection; zero if the path is cached."""
    fitting_seconds: float


def plan_refits(
    candidates: Sequence[Candidate],
    state: SearchState,
    cost_model: CostModel,
    cached_path_sizes: Mapping[str, int],
    seconds: float,
    policy: TimePolicy = DEFAULT_TIME_POLICY,
) -> list[RefitTask]:
    """Return jobs that refit all `candidates`, by descending gain per second.

    `cached_path_sizes` maps a path key to the size up to which that path on all rows is cached. Each path is
    extended as far as `seconds` allows.
    """
    candidates_by_path: defaultdict[str, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        candidates_by_path[state.get_trial(candidate).recipe.path_key].append(candidate)
    fitted_front = state.get_fitted_front()
    prioritized_tasks = []
    for path_key, path_candidates in candidates_by_path.items():
        tasks = _plan_path(path_candidates, state, cost_model, cached_path_sizes.get(path_key, 0), seconds, policy)
        for task in tasks:
            # A path is computed once, so its time is amortized over its jobs.
            task_seconds = task.fitting_seconds + task.path_seconds / len(tasks)
            prioritized_tasks.append((_compute_gain(task.candidates, fitted_front, state.count) / task_seconds, task))
    return [task for _, task in sorted(prioritized_tasks, key=lambda pair: -pair[0])]


def estimate_total_seconds(
    refits: Sequence[RefitTask], worker_count: int, policy: TimePolicy = DEFAULT_TIME_POLICY
) -> float:
    """Estimate the makespan of `refits`. Each path is computed once, by one worker."""
    path_seconds = {refit.recipe.path_key: refit.path_seconds for refit in refits}.values()
    path_makespan = max(sum(path_seconds) / worker_count, *path_seconds, 0)
    fitting_makespan = sum(refit.fitting_seconds for refit in refits) / worker_count
    return policy.refit_estimate_factor * (path_makespan + fitting_makespan)


def _plan_path(
    candidates: list[Candidate],
    state: SearchState,
    cost_model: CostModel,
    cached_size: int,
    seconds: float,
    policy: TimePolicy,
) -> list[RefitTask]:
    """Return the jobs for `candidates`, which have the same selection path."""
    recipe = state.get_trial(candidates[0]).recipe
    fitting_seconds = 0.0
    seconds_by_size = {}
    candidates_by_trial: defaultdict[int, list[Candidate]] = defaultdict(list)
    for candidate in candidates:
        fitting_seconds += cost_model.estimate_refit_seconds(state.get_trial(candidate), [candidate])
        is_cached = candidate.size <= cached_size
        seconds_by_size[candidate.size] = 0 if is_cached else cost_model.estimate_path_seconds(recipe, candidate.size)
        candidates_by_trial[candidate.trial].append(candidate)
    path_size = _choose_path_size(seconds_by_size, policy.planned_path_factor * (seconds - fitting_seconds))

    tasks = []
    for trial_candidates in candidates_by_trial.values():
        trial = state.get_trial(trial_candidates[0])
        for batch in _split_into_batches(trial, trial_candidates, cost_model, policy.refit_batch_seconds):
            task = RefitTask(
                recipe=trial.recipe,
                candidates=batch,
                path_size=path_size,
                path_seconds=seconds_by_size.get(path_size, 0),
                fitting_seconds=cost_model.estimate_refit_seconds(trial, batch),
            )
            tasks.append(task)
    return tasks


def _choose_path_size(seconds_by_size: Mapping[int, float], max_seconds: float) -> int:
    """Return the largest size whose path is cached, or is both useful and affordable; 0 if there is none."""
    min_size = min(_MIN_USEFUL_PATH_SIZE, max(seconds_by_size))
    sizes = [
        size
        for size, seconds in seconds_by_size.items()
        if not seconds or (size >= min_size and seconds <= max_seconds)
    ]
    return max(sizes, default=0)


def _split_into_batches(
    trial: Trial, candidates: list[Candidate], cost_model: CostModel, batch_seconds: float
) -> Iterator[list[Candidate]]:
    """Yield batches of about `batch_seconds` each, anchor sizes first."""
    batch: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda candidate: (candidate.size not in ANCHOR_SIZES, candidate.size)):
        if cost_model.estimate_refit_seconds(trial, batch) > batch_seconds:
            yield batch
            batch = []
        batch.append(candidate)
    yield batch


def _compute_gain(candidates: list[Candidate], fitted_front: list[Point], count: str) -> float:
    """Return the weighted sum of the candidates' score margins over `fitted_front`."""
    if candidates[0].trial == BASELINE_NUMBER:
        return _BASELINE_GAIN
    sizes = [get_size(candidate, count) for candidate in candidates]
    front_scores = compute_envelope(fitted_front, count, sizes, compute_score_floor(candidates))
    gain = 0.0
    for candidate, front_score in zip(candidates, front_scores, strict=True):
        weight = _ANCHOR_WEIGHT if candidate.size in ANCHOR_SIZES or candidate.size > _LARGE_SIZE else 1
        gain += (candidate.score - front_score + _MIN_GAIN) * weight
    return gain
