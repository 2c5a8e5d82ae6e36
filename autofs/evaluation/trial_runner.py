"""Validate one recipe along its selection path, pruning the sizes that cannot reach the front."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import inf

from autofs.evaluation.cross_validation import CrossValidator
from autofs.evaluation.fold import Fold
from autofs.evaluation.out_of_fold import smooth_scores
from autofs.evaluation.paths import SelectionPath, find_path
from autofs.methods.generations import Generation
from autofs.methods.sizes import ANCHOR_SIZES, get_neighboring_sizes
from autofs.records.front import get_size
from autofs.records.recipe import Recipe
from autofs.records.trial import BASELINE_NUMBER, Candidate, FirstFoldResult, Trial, TrialOrigin
from autofs.utils.clock import read_clock
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

# A size is pruned if its first-fold score is more than this many standard errors below the front.
_PRUNING_MARGIN = 0.4
# An anchor's neighboring sizes are validated if it is more than this many standard errors above the front.
_REFINEMENT_MARGIN = 0.15
# Once there is a front, a large recipe is validated only within this ratio of its largest size.
_LARGE_SIZE = 1000
_MAX_LARGE_SIZE_RATIO = 30
# Smaller sizes matter least, so they are evaluated last.
_MIN_PRIORITY_SIZE = 10


@dataclass(frozen=True)
class FrontSnapshot:
    """The front when a trial starts: its sizes, with the scores on all folds and on the first."""

    count: str = "terms"
    sizes: list[int] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    first_fold_scores: list[float] = field(default_factory=list)

    @classmethod
    def from_front(cls, front: Sequence[Candidate], count: str) -> "FrontSnapshot":
        return cls(
            count=count,
            sizes=[get_size(candidate, count) for candidate in front],
            scores=[candidate.score for candidate in front],
            first_fold_scores=[candidate.fold_scores[0] for candidate in front],
        )

    def compute_margin(self, result: Candidate | FirstFoldResult) -> float:
        """Return the score of `result` minus the front's best score, on the same folds, at no greater size."""
        scores = self.first_fold_scores if isinstance(result, FirstFoldResult) else self.scores
        index = bisect_right(self.sizes, get_size(result, self.count))
        return result.score - scores[index - 1] if index else inf


@dataclass(frozen=True)
class TrialTask:
    number: int
    recipe: Recipe
    front_snapshot: FrontSnapshot = FrontSnapshot()
    seconds: float = inf
    """The time budget, which the trial meets by validating fewer sizes."""
    sizes: tuple[int, ...] | None = None
    """The sizes to validate. By default the trial chooses them."""
    origin: TrialOrigin | None = None
    """How the recipe was proposed."""
    policy: TimePolicy = DEFAULT_TIME_POLICY
    refines: bool = True
    """Whether the sizes between the anchor sizes may be validated."""


def run_trial(folds: list[Fold], task: TrialTask) -> Trial:
    """Score the anchor sizes on the first fold, the unpruned ones on all folds, and then the best ones' neighbors."""
    start_time = read_clock()
    fold_seconds = task.seconds / len(folds)
    path_fraction = task.policy.first_fold_path_fraction
    path_stop_time = start_time + path_fraction * fold_seconds
    path = find_path(folds[0], task.recipe, task.recipe.max_size, path_stop_time, task.policy)
    selecting_seconds = None if path.is_cached else read_clock() - start_time

    validator = CrossValidator(folds, task.recipe, path, counts_bytes=task.front_snapshot.count == "bytes")
    sizes, anchor_sizes = _choose_sizes(task, path)
    # Fitting keeps its fraction of the budget even if the path overran.
    stop_time = max(start_time + fold_seconds, read_clock() + (1 - path_fraction) * fold_seconds)
    first_fold_results = _evaluate_first_fold(validator, anchor_sizes, stop_time, task.policy)
    anchor_sizes = list(first_fold_results)
    unpruned_sizes = anchor_sizes if len(folds) == 1 else _prune_sizes(task, validator, first_fold_results)

    validator.path_size = max(
        unpruned_sizes + get_neighboring_sizes(anchor_sizes, set(unpruned_sizes), sizes), default=0
    )
    candidates = [validator.evaluate_all_folds(task.number, size) for size in unpruned_sizes]
    for size in get_neighboring_sizes(anchor_sizes, _find_improving_sizes(task, validator, candidates), sizes):
        refit_seconds = task.policy.refinement_reserve_fraction * sum(validator.fitting_seconds.values())
        if read_clock() + refit_seconds > start_time + task.seconds:
            break
        candidates.append(validator.evaluate_all_folds(task.number, size))
    validator.save_to_cache()

    candidates.sort(key=lambda candidate: candidate.size)
    if task.sizes is None:
        standard_errors = [validator.get_standard_error(candidate.size) for candidate in candidates]
        candidates = smooth_scores(candidates, standard_errors)
    return Trial(
        number=task.number,
        recipe=task.recipe,
        state="complete" if candidates else "pruned",
        candidates=candidates,
        first_fold=list(first_fold_results.values()),
        generations=list(map(Generation.from_progress, path.progress)),
        seconds=read_clock() - start_time,
        selection_seconds=selecting_seconds,
        fitting_seconds=validator.fitting_seconds,
    )


def _choose_sizes(task: TrialTask, path: SelectionPath) -> tuple[list[int], list[int]]:
    """Return the sizes that refinement may add, and the anchor sizes, which are evaluated first."""
    if not path.subsets:
        raise ValueError("the recipe's kinds of term do not occur in this corpus")
    max_size = max(path.subsets)
    if task.sizes is not None:
        return [], list(task.sizes)
    if task.number == BASELINE_NUMBER:
        return [], [max_size]
    # A reducer has no effect unless there are more terms than clusters.
    lower_bound = task.recipe["clusters"] if task.recipe["reducer"] else 0
    if task.front_snapshot.sizes and max_size >= _LARGE_SIZE:
        lower_bound = max(lower_bound, max_size // _MAX_LARGE_SIZE_RATIO)
    first_size_by_subset = {subset.tobytes(): size for size, subset in reversed(path.subsets.items())}
    sizes = sorted(size for size in first_size_by_subset.values() if size > lower_bound) or [max_size]
    anchor_sizes = [size for size in sizes if size in ANCHOR_SIZES or size == sizes[-1]]
    return sizes if task.refines else [], anchor_sizes


def _evaluate_first_fold(
    validator: CrossValidator, sizes: list[int], stop_time: float, policy: TimePolicy
) -> dict[int, FirstFoldResult]:
    """Return the results, by ascending size, of as many `sizes` as end by `stop_time`; at least one."""
    results = {}
    for size in sorted(sizes, key=lambda size: size < _MIN_PRIORITY_SIZE):
        start_time = read_clock()
        results[size] = validator.evaluate_first_fold(size)
        now = read_clock()
        if now + policy.next_size_factor * (now - start_time) > stop_time:
            break
    return dict(sorted(results.items()))


def _prune_sizes(task: TrialTask, validator: CrossValidator, results: dict[int, FirstFoldResult]) -> list[int]:
    """Return the sizes whose first-fold results are close enough to the front to validate on all folds."""
    return [
        size
        for size, result in results.items()
        if task.front_snapshot.compute_margin(result) >= -_PRUNING_MARGIN * validator.get_first_fold_error(size)
    ]


def _find_improving_sizes(task: TrialTask, validator: CrossValidator, candidates: list[Candidate]) -> set[int]:
    return {
        item.size
        for item in candidates
        if task.front_snapshot.compute_margin(item) > _REFINEMENT_MARGIN * validator.get_standard_error(item.size)
    }
