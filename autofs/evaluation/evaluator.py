"""Validate and refit recipes on one dataset, reusing each fold's caches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from autofs.evaluation.abstention import MAX_IN_SCOPE_ROWS, fit_evidence, needs_evidence
from autofs.evaluation.cache import SharedCache
from autofs.evaluation.dataset import EvaluationDataset
from autofs.evaluation.downstream import DownstreamModel
from autofs.evaluation.fold import Fold
from autofs.evaluation.paths import find_path
from autofs.evaluation.trial_runner import TrialTask, run_trial
from autofs.methods.fitting import sample_row_indices
from autofs.methods.sample import Sample
from autofs.metrics.weights import take_weights
from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate, Point, Trial
from autofs.runtime.classifier import Classifier
from autofs.runtime.columns import ColumnType
from autofs.runtime.metadata import ModelMetadata
from autofs.runtime.model import Model
from autofs.utils.clock import read_clock
from autofs.utils.time_policy import DEFAULT_TIME_POLICY, TimePolicy

# Larger models store neither example words nor selection stability.
_MAX_DESCRIBED_TERMS = 2000
_MAX_OFFSET_CHECK_ROWS = 5000


class Evaluator:
    """Without a time budget, no result depends on earlier calls. An instance is for one thread; `cache` is shared."""

    def __init__(self, dataset: EvaluationDataset, cache: SharedCache | None = None) -> None:
        cache = cache or SharedCache()
        self.dataset = dataset
        self.folds = [
            Fold(dataset, train_indices, str(index), cache) for index, (train_indices, _) in enumerate(dataset.folds)
        ]
        self.full_fold = Fold(dataset, np.arange(len(dataset.targets)), "whole", cache)

    def validate(self, task: TrialTask) -> Trial:
        return run_trial(self.folds, task)

    def refit(
        self,
        recipe: Recipe,
        candidates: Sequence[Candidate],
        path_size: int | None = None,
        seconds: float = inf,
        policy: TimePolicy = DEFAULT_TIME_POLICY,
    ) -> Iterator[tuple[Point, Model]]:
        """Fit `candidates` on all training rows: the first, and as many more as `seconds` allows.

        Terms are selected again up to `path_size` (by default the largest candidate's size) if time allows, and
        cached for later calls. A larger candidate reuses the terms that it had on the first fold.
        """
        start_time = read_clock()
        if path_size is None:
            path_size = max(candidate.size for candidate in candidates)
        stop_time = start_time + seconds
        subsets = find_path(self.full_fold, recipe, path_size, stop_time, policy).subsets if path_size else {}
        # The time to train a teacher on all rows is budgeted only as part of a path. Extra data has a job for it.
        is_teacher_free = seconds == inf or self.dataset.has_extra_data
        can_afford_teacher = is_teacher_free or (subsets and recipe.uses_distillation("selector"))
        teacher_fold = self.full_fold if can_afford_teacher else self.folds[0]
        for candidate in candidates:
            fit_start_time = read_clock()
            size = candidate.size
            columns = subsets[size] if size in subsets else _find_subset(self.folds[0], recipe, size)
            columns = self._sort_cooccurring_columns(columns)
            point, model = self.fit(recipe, candidate, columns, teacher_fold)
            if len(columns) <= _MAX_DESCRIBED_TERMS:
                model.metadata = replace(model.metadata, stability=self._compute_stability(recipe, size, columns))
            yield point, model
            now = read_clock()
            next_fit_seconds = now - fit_start_time
            if now + next_fit_seconds > stop_time:
                return

    def fit(
        self, recipe: Recipe, candidate: Candidate, columns: np.ndarray, teacher_fold: Fold | None = None
    ) -> tuple[Point, Model]:
        """Fit `recipe` on `columns` of all training rows, with the offsets and calibration of `candidate`."""
        dataset = self.dataset
        downstream_model = self.full_fold.fit(recipe, columns, teacher_fold)
        classes = list(dataset.class_values)
        scale, shift = candidate.calibration
        classifier = Classifier(
            downstream_model.scoring,
            classes=classes,
            multilabel=dataset.metric.multilabel,
            offsets=self._resolve_offsets(recipe, candidate, columns, downstream_model),
            scale=scale,
            shift=np.full(len(classes), shift),
            allow_empty=dataset.metric.allow_empty,
        )
        counter = dataset.counter.with_terms(dataset.counts.names[columns].tolist(), float(recipe["lead"]))
        point = Point(
            id=candidate.id,
            trial=candidate.trial,
            terms=len(columns),
            dimensions=downstream_model.dimensions,
            score=candidate.score,
            recipe=recipe,
            uncovered_fraction=self._compute_uncovered_fraction(columns),
            byte_count=downstream_model.compute_packed_size(counter.terms),
        )
        example_words = self._get_example_words(columns) if len(columns) <= _MAX_DESCRIBED_TERMS else None
        metadata = ModelMetadata(example_words=example_words)
        model = Model(counter, downstream_model.weighter, downstream_model.reducer, classifier, metadata)
        if needs_evidence(model, dataset.negative_texts, is_quantized=bool(recipe.get("precision"))):
            classifier.evidence = fit_evidence(model, self._sample_rows(recipe, columns), dataset.negative_texts)
        return point, model

    def _resolve_offsets(
        self, recipe: Recipe, candidate: Candidate, columns: np.ndarray, downstream_model: DownstreamModel
    ) -> np.ndarray:
        """Return the offsets of `candidate`, or zeros if they stop the refitted model from predicting a class.

        They were tuned on the fold models' scores, whose scale can differ when a class has few rows.
        A precision floor always keeps its threshold.
        """
        metric = self.dataset.metric
        zeros = np.zeros(len(metric.classes))
        offsets = np.array(candidate.offsets or zeros)
        if metric.floor or not offsets.any():
            return offsets
        rows = sample_row_indices(self.full_fold.targets, _MAX_OFFSET_CHECK_ROWS, self.dataset.seed)
        scores = downstream_model.compute_scores(self.full_fold.build_unlabeled_sample(recipe, rows, columns))
        y_true = np.asarray(self.dataset.targets[rows])
        y_pred = metric.decide(scores + offsets)
        y_pred_without_offsets = metric.decide(scores)
        suppresses_class = (y_pred_without_offsets.any(axis=0) & ~y_pred.any(axis=0)).any()
        weights = take_weights(self.dataset.row_weights, rows)
        lowers_score = metric(y_true, y_pred_without_offsets, weights) > metric(y_true, y_pred, weights)
        return zeros if suppresses_class and lowers_score else offsets

    def _sample_rows(self, recipe: Recipe, columns: np.ndarray) -> Sample:
        """Return the counts of `columns` in at most MAX_IN_SCOPE_ROWS random training rows."""
        rows = np.random.default_rng(self.dataset.seed).permutation(self.full_fold.rows)[:MAX_IN_SCOPE_ROWS]
        return self.full_fold.build_unlabeled_sample(recipe, np.sort(rows), columns)

    def _compute_stability(self, recipe: Recipe, size: int, columns: np.ndarray) -> list[float]:
        """Return, for each of `columns`, the fraction of folds that selected it at `size`."""
        is_selected = [np.isin(columns, _find_subset(fold, recipe, size)) for fold in self.folds]
        return np.mean(is_selected, axis=0).round(2).tolist()

    def _compute_uncovered_fraction(self, columns: np.ndarray) -> float:
        """Return the fraction of training rows that contain none of the terms in `columns`."""
        if (self.dataset.counts.column_types[columns] >= ColumnType.NUMERIC).any():
            return 0.0  # Zero is a value like any other.
        rows = self.full_fold.rows
        term_counts = np.bincount(self.dataset.counts.take(rows, columns).indices, minlength=1)
        return round(1 - np.count_nonzero(term_counts) / len(rows), 6)

    def _sort_cooccurring_columns(self, columns: np.ndarray) -> np.ndarray:
        """Sort the selected columns that occur in exactly the same rows, within the positions that they occupy.

        With `lead`, a selector ranks the words of a sentence that several texts quote in sentence order, which
        would disclose the sentence.
        """
        kept_columns, selected_columns = np.split(columns, [len(self.dataset.kept_columns)])
        presence = self.dataset.counts.take(self.full_fold.rows, selected_columns).astype(bool)
        hashes = presence.T @ np.random.default_rng(0).integers(1, 2**32, presence.shape[0]).astype(float)
        is_input_column = self.dataset.counts.column_types[selected_columns] != ColumnType.TERM
        hashes[is_input_column] = -1 - np.flatnonzero(is_input_column)  # Distinct, so that they keep their ranks.
        sorted_columns = np.empty_like(selected_columns)
        sorted_columns[np.argsort(hashes, kind="stable")] = selected_columns[np.lexsort((selected_columns, hashes))]
        return np.concatenate([kept_columns, sorted_columns])

    def _get_example_words(self, columns: np.ndarray) -> dict[str, list[str]]:
        """Return frequent words that contain each stem or character n-gram in `columns`."""
        counts = self.dataset.counts
        pairs = zip(counts.names[columns], np.asarray(counts.examples[columns]), strict=True)
        return {term: counts.names[words[words >= 0]].tolist() for term, words in pairs if words[0] >= 0}


def _find_subset(fold: Fold, recipe: Recipe, size: int) -> np.ndarray:
    return find_path(fold, recipe, size).subsets[size]
