"""Run a recipe's selector on a fold, or read its path from the cache."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from autofs.evaluation.downstream import DownstreamModel
from autofs.evaluation.fold import Fold
from autofs.features import MIN_TEXT_COUNT
from autofs.methods.fitting import sample_row_indices
from autofs.methods.generations import Generation
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection
from autofs.methods.sizes import ANCHOR_SIZES, get_sizes_up_to
from autofs.records.recipe import Recipe
from autofs.utils.clock import read_clock
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

# A stage ends at an anchor size. From this size on, each stage takes longer than the previous one.
_MIN_GROWING_STAGE_SIZE = 50
# A shorter path is not worth the selector's set-up, so the stop time applies only above this size.
_MIN_PATH_SIZE = 5


@dataclass(frozen=True)
class SelectionPath:
    subsets: dict[int, np.ndarray]
    """The columns at each size."""
    progress: list[Generation | float] = field(default_factory=list)
    """A genetic selector's statistics after each generation."""
    is_cached: bool = False
    """Whether the path came from the cache."""


def find_path(
    fold: Fold, recipe: Recipe, max_size: int, stop_time: float = inf, policy: TimePolicy = DEFAULT_TIME_POLICY
) -> SelectionPath:
    """Return the subsets up to `max_size`, stopping early if the next would not be ready by `stop_time`."""
    kept_columns = fold.dataset.kept_columns
    kept_count = len(kept_columns)
    if kept_count and max_size == kept_count:
        return SelectionPath({max_size: kept_columns})
    columns = fold.rank_terms(recipe)[0]
    if not len(columns) and not kept_count:
        if not fold.dataset.has_text:
            raise ValueError("no column has a non-zero value in enough distinct training rows; add rows")
        raise ValueError(
            f"no term of the kinds {recipe['terms']!r} occurs in {min(recipe['min_df'], MIN_TEXT_COUNT)} or more "
            "distinct training texts; add rows, or set min_df = 1 in a search space"
        )
    path = _find_rank_path(fold, recipe, max_size, stop_time, policy) if len(columns) else SelectionPath({})
    subsets = {kept_count: kept_columns} if kept_count else {}
    for size, ranks in path.subsets.items():
        subsets[size + kept_count] = np.concatenate([kept_columns, columns[ranks]])
    return replace(path, subsets={size: subset for size, subset in subsets.items() if size <= max_size})


def _find_rank_path(
    fold: Fold, recipe: Recipe, max_size: int, stop_time: float = inf, policy: TimePolicy = DEFAULT_TIME_POLICY
) -> SelectionPath:
    """Return the path as indices into the ranking. `max_size` includes the kept terms; the path's sizes do not."""
    selector = recipe.get_method("selector")
    kept_count = len(fold.dataset.kept_columns)
    sizes = [size for size in get_sizes_up_to(recipe.max_size) if size <= max_size or not selector.extends]
    sizes = [size - kept_count for size in sizes if size > kept_count]
    requested_sizes = [size for size in sizes if size + kept_count <= max_size]
    cache_key = f"path {fold.name} {recipe.path_key}"
    cached = fold.cache.get(cache_key) if selector.cost else {}
    cached_subsets: dict[int, np.ndarray] = cached.get("subsets", {})
    start_time = read_clock()
    # Extending a cached path takes longer than computing it did.
    is_too_slow = bool(cached_subsets) and start_time + policy.stage_growth * cached["seconds"] > stop_time
    if cached_subsets.keys() >= set(requested_sizes) or is_too_slow:
        subsets = {size: cached_subsets[size] for size in requested_sizes if size in cached_subsets}
        if subsets or not requested_sizes:
            return SelectionPath(subsets, cached.get("progress", []), is_cached=True)

    selection = _build_selection(fold, recipe, sizes)
    selection.known.update({size: cached_subsets[size] for size in sizes if size in cached_subsets})
    subsets = _collect_subsets(recipe.call_method("selector", selection), kept_count, max_size, stop_time, policy)
    if selector.cost:
        # Another worker may have cached a longer path meanwhile.
        cached = fold.cache.get(cache_key)
        seconds = max(read_clock() - start_time, cached.get("seconds", 0))
        entry = {"subsets": cached.get("subsets", {}) | subsets, "progress": selection.progress, "seconds": seconds}
        fold.cache.put(cache_key, entry)
    return SelectionPath(subsets, selection.progress)


def _collect_subsets(
    steps: Iterable[tuple[int, np.ndarray]], kept_count: int, max_size: int, stop_time: float, policy: TimePolicy
) -> dict[int, np.ndarray]:
    """Consume a selector's (size, subset) pairs until `max_size`, or until the next stage would pass `stop_time`."""
    subsets = {}
    stage_start_time = read_clock()
    is_first_stage = True  # It includes the selector's set-up, so it does not predict the next one.
    for size, subset in steps:
        subsets[size] = np.asarray(subset, np.int32)
        if size + kept_count >= max_size:
            break
        if size + kept_count in ANCHOR_SIZES:
            now = read_clock()
            growth = policy.stage_growth if size >= _MIN_GROWING_STAGE_SIZE else 1
            next_stage_seconds = growth * (now - stage_start_time)
            may_stop = size > _MIN_PATH_SIZE and not is_first_stage and next_stage_seconds > policy.min_stage_seconds
            if may_stop and now + next_stage_seconds > stop_time:
                break
            stage_start_time = now
            is_first_stage = False
    return subsets


def _build_selection(fold: Fold, recipe: Recipe, sizes: list[int]) -> Selection:
    """Return the selector's input: the recipe's pool of top-ranked terms, on the fold's rows or a subsample."""
    columns, scores = (array[: recipe.pool] for array in fold.rank_terms(recipe))
    dataset = fold.dataset
    rows = fold.rows
    is_subsampled = len(rows) > dataset.max_selection_rows
    if is_subsampled:
        subsample = sample_row_indices(fold.targets, int(dataset.max_selection_rows), dataset.seed)
        rows = rows[subsample]

    def load_sample(columns: np.ndarray) -> Sample:
        if is_subsampled:
            return fold.build_sample(recipe, columns).rows(subsample)
        return fold.build_sample(recipe, columns, fold if recipe.uses_distillation("selector") else None)

    def find_other_path(selector: str) -> dict[int, np.ndarray]:
        other_recipe = Recipe(recipe, selector=selector)
        path = _find_rank_path(fold, other_recipe, recipe.max_size)
        # The rankings differ if only one of the selectors reads the extra rows.
        pool_indices = np.full(dataset.counts.n_terms, -1, np.int32)
        pool_indices[columns] = np.arange(len(columns))
        pool_indices = pool_indices[fold.rank_terms(other_recipe)[0]]
        return {size: pool_indices[ranks[pool_indices[ranks] >= 0]] for size, ranks in path.subsets.items()}

    return Selection(
        sizes=sizes,
        scores=scores,
        load=lambda: load_sample(columns),
        load_class_scores=lambda: fold.compute_class_scores(recipe, columns),
        metric=dataset.metric,
        units=dataset.group_ids[rows],
        fit=lambda counts: DownstreamModel.fit(recipe, counts).compute_scores,
        order=None if dataset.order is None else dataset.order[rows],
        path_of=find_other_path,
        kept_count=len(dataset.kept_columns),
        row_weights=None if dataset.row_weights is None else dataset.row_weights[rows],
        load_with_kept=lambda: load_sample(np.concatenate([dataset.kept_columns, columns])),
    )
