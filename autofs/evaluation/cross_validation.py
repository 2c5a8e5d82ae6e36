"""Cross-validate a recipe's subsets. Scores are cached for all recipes that differ only in `k`."""

from dataclasses import dataclass, field, replace

import numpy as np

from autofs.evaluation.fold import Fold
from autofs.evaluation.out_of_fold import estimate_score
from autofs.evaluation.paths import SelectionPath, find_path
from autofs.metrics import fit_calibration, tune_offsets
from autofs.metrics.sketch import sketch_errors
from autofs.metrics.weights import take_weights
from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, FirstFoldResult
from autofs.utils.clock import read_clock


@dataclass(frozen=True)
class _FoldPrediction:
    terms: int
    dimensions: int
    scores: np.ndarray
    """Decision scores, of shape (validation rows, classes)."""
    byte_count: int | None


@dataclass(frozen=True)
class _CachedResults:
    """Each field is keyed by size."""

    first_fold_results: dict[int, FirstFoldResult] = field(default_factory=dict)
    first_fold_errors: dict[int, float] = field(default_factory=dict)
    candidates: dict[int, Candidate] = field(default_factory=dict)
    standard_errors: dict[int, float] = field(default_factory=dict)
    fitting_seconds: dict[int, float] = field(default_factory=dict)


class CrossValidator:
    """Scores the sizes of one recipe. `first_path` is its selection path on the first fold.

    Packed sizes are measured only if `counts_bytes`, because that takes time.
    """

    def __init__(self, folds: list[Fold], recipe: Recipe, first_path: SelectionPath, counts_bytes: bool) -> None:
        self.path_size = 0
        """The size up to which the other folds' paths are computed. Set it before `evaluate_all_folds`."""
        self.fitting_seconds: dict[str, float] = {}
        """The time of one fold's fit, for each evaluated size."""
        self._folds = folds
        self._recipe = recipe
        self._counts_bytes = counts_bytes
        self._paths = {0: first_path}
        self._dataset = folds[0].dataset
        self._validation_indices = [indices for _, indices in self._dataset.folds]
        self._y_true = [np.asarray(self._dataset.targets)[indices] for indices in self._validation_indices]
        self._group_ids = [np.asarray(self._dataset.group_ids)[indices] for indices in self._validation_indices]
        self._row_counts = [len(indices) for indices in self._validation_indices]
        self._predictions: dict[tuple[int, bytes], _FoldPrediction] = {}
        self._cache_key = f"scores {counts_bytes} {recipe.path_key} {Recipe(recipe, k=None).key}"
        # Copied, because other threads may be reading the cached dictionaries.
        cached_fields = folds[0].cache.get(self._cache_key)
        self._results = _CachedResults(**{name: dict(values) for name, values in cached_fields.items()})

    def evaluate_first_fold(self, size: int) -> FirstFoldResult:
        if size not in self._results.first_fold_results:
            prediction = self._predict_fold(0, size)
            estimate = estimate_score(
                self._dataset.metric,
                self._y_true[0],
                prediction.scores,
                self._group_ids[0],
                self._row_counts[:1],
                sum(self._row_counts),
                take_weights(self._dataset.row_weights, self._validation_indices[0]),
            )
            score = round(estimate.score, 6)
            self._results.first_fold_results[size] = FirstFoldResult(
                prediction.terms, prediction.dimensions, score, prediction.byte_count
            )
            self._results.first_fold_errors[size] = estimate.standard_error
        self._record_fitting_seconds(size)
        return self._results.first_fold_results[size]

    def evaluate_all_folds(self, trial_number: int, size: int) -> Candidate:
        if size not in self._results.candidates:
            self._results.candidates[size], self._results.standard_errors[size] = self._cross_validate(
                trial_number, size
            )
        self._record_fitting_seconds(size)
        return replace(self._results.candidates[size], trial=trial_number)

    def get_first_fold_error(self, size: int) -> float:
        """Return the standard error of the score that `evaluate_first_fold` gave for `size`."""
        return self._results.first_fold_errors[size]

    def get_standard_error(self, size: int) -> float:
        """Return the standard error of the score that `evaluate_all_folds` gave for `size`."""
        return self._results.standard_errors[size]

    def save_to_cache(self) -> None:
        if self._predictions:
            self._folds[0].cache.put(self._cache_key, vars(self._results))

    def _record_fitting_seconds(self, size: int) -> None:
        if size in self._results.fitting_seconds:
            self.fitting_seconds[str(size)] = self._results.fitting_seconds[size]

    def _predict_fold(self, fold_index: int, size: int) -> _FoldPrediction:
        """Fit the subset of `size` on a fold's training rows, and score its validation rows."""
        fold = self._folds[fold_index]
        if fold_index not in self._paths:
            self._paths[fold_index] = find_path(fold, self._recipe, self.path_size)
        columns = self._paths[fold_index].subsets[size]
        key = (fold_index, columns.tobytes())
        if key not in self._predictions:
            start_time = read_clock()
            model = fold.fit(self._recipe, columns)
            sample = fold.build_unlabeled_sample(self._recipe, self._validation_indices[fold_index], columns)
            scores = model.compute_scores(sample)
            if not np.isfinite(scores).all():
                raise ValueError("the classifier gave scores that are not finite")
            byte_count = None
            if self._counts_bytes:
                byte_count = model.compute_packed_size(self._dataset.counts.names[columns].tolist())
            self._predictions[key] = _FoldPrediction(len(columns), model.dimensions, scores, byte_count)
            self._results.fitting_seconds[size] = round(read_clock() - start_time, 4)
        return self._predictions[key]

    def _cross_validate(self, trial_number: int, size: int) -> tuple[Candidate, float]:
        """Return the candidate of `size`, tuned and calibrated on out-of-fold scores, and its standard error."""
        metric = self._dataset.metric
        predictions = [self._predict_fold(fold_index, size) for fold_index in range(len(self._folds))]
        y_true = np.vstack(self._y_true)
        scores = np.vstack([prediction.scores for prediction in predictions])
        group_ids = np.concatenate(self._group_ids)
        weights = take_weights(self._dataset.row_weights, np.concatenate(self._validation_indices))
        estimate = estimate_score(metric, y_true, scores, group_ids, self._row_counts, sum(self._row_counts), weights)
        offsets = tune_offsets(metric, y_true, scores, group_ids, weights)
        scale, shift = fit_calibration(y_true, scores + offsets, metric.multilabel, weights)
        candidate = Candidate(
            trial=trial_number,
            size=size,
            terms=max(prediction.terms for prediction in predictions),
            dimensions=max(prediction.dimensions for prediction in predictions),
            score=estimate.score,
            fold_scores=estimate.fold_scores,
            offsets=offsets.tolist() if offsets.any() else None,
            calibration=(float(scale), float(shift[0])),
            byte_count=max(filter(None, (prediction.byte_count for prediction in predictions)), default=None),
            error_sketch=sketch_errors(y_true, estimate.y_pred, group_ids, estimate.standard_error),
        )
        return candidate, estimate.standard_error
