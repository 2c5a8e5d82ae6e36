"""The training rows of one split, with cached statistics, rankings and teacher probabilities."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from cachetools import LRUCache

from autofs.evaluation.cache import SharedCache
from autofs.evaluation.dataset import EvaluationDataset
from autofs.evaluation.distillation import (
    AUGMENTED_SAMPLE_WEIGHT,
    TEACHER_RECIPE,
    UNLABELED_SAMPLE_WEIGHT,
    count_teacher_terms,
    harden_targets,
    logits_to_probabilities,
)
from autofs.evaluation.downstream import DownstreamModel
from autofs.evaluation.teacher import TeacherPrediction, TeacherValidation, predict_with_teacher
from autofs.features import MIN_TEXT_COUNT, TermKind, parse_kinds
from autofs.features.correlation import find_redundant_columns
from autofs.features.matrix import TermStatistics
from autofs.methods.imputation import to_finite_values
from autofs.methods.sample import Contingency, Sample
from autofs.methods.scorers.ranking import rank_terms
from autofs.records.recipe import BASELINE_RECIPE, Recipe
from autofs.runtime.columns import ColumnType

# Rarer terms often have the same counts by chance, and still differ on new texts.
_MIN_DF_FOR_DEDUPLICATION = 5
_MAX_CACHED_RANKINGS = 16


class Fold:
    """Everything here is fitted on `rows`, and never sees another row's label.

    Its extra rows, which its teacher labels, are all unlabeled rows and the augmented rows whose parents it has.
    """

    def __init__(self, dataset: EvaluationDataset, rows: np.ndarray, name: str, cache: SharedCache) -> None:
        self.dataset = dataset
        self.rows = np.asarray(rows)
        self.name = name
        self.cache = cache
        self.targets = np.asarray(dataset.targets[rows], np.float32)
        weights = np.ones(len(rows)) if dataset.row_weights is None else np.asarray(dataset.row_weights[rows])
        self._weights = (weights / weights.mean()).astype(np.float32)
        self._rankings: LRUCache[tuple[str, bool], tuple[np.ndarray, np.ndarray]] = LRUCache(_MAX_CACHED_RANKINGS)

    def build_sample(self, recipe: Recipe, columns: np.ndarray, teacher: "Fold | None" = None) -> Sample:
        """Return a scorer's or selector's sample of `columns`, with the extra rows that a `teacher` fold labelled."""
        return to_finite_values(self._build_raw_sample(recipe, columns, teacher))

    def build_unlabeled_sample(self, recipe: Recipe, rows: np.ndarray, columns: np.ndarray) -> Sample:
        """Return the raw values of `rows`, without targets, for prediction."""
        return self.dataset.build_unlabeled_sample(recipe["lead"], rows, columns)

    def fit(self, recipe: Recipe, columns: np.ndarray, teacher: "Fold | None" = None) -> DownstreamModel:
        """Fit the steps after selection. The rows of `teacher` must be a subset of this fold's."""
        if recipe.uses_distillation("classifier"):
            sample = self._build_raw_sample(recipe, columns, teacher or self)
        elif recipe["distil"] and self.dataset.has_extra_data:
            # The selected terms may be absent from the labelled rows.
            sample = harden_targets(self._build_raw_sample(recipe, columns, teacher or self))
        else:
            sample = self._build_raw_sample(recipe, columns)
        return DownstreamModel.fit(recipe, sample)

    def rank_terms(self, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
        """Return the columns that `recipe` allows, best first by its scorer, and their scores."""
        key = (recipe.ranking_key, self._screens_extra_rows(recipe))
        if key not in self._rankings:
            pool_size = recipe.get_method("scorer").pool
            if pool_size:
                columns_by_gain, _ = self.rank_terms(Recipe(recipe, scorer="ig", combine="max"))
                columns = np.sort(columns_by_gain[:pool_size])
            else:
                columns = self._filter_columns(recipe)
            class_scores = self.compute_class_scores(recipe, columns)
            order, scores = rank_terms(class_scores, recipe["combine"], self._get_table(recipe).class_sizes)
            self._rankings[key] = columns[order], scores[order]
        return self._rankings[key]

    def compute_class_scores(self, recipe: Recipe, columns: np.ndarray) -> np.ndarray:
        """Return the scorer's output for `columns`, before aggregation over classes."""
        if not len(columns):
            return np.zeros(0)
        if not recipe.get_method("scorer").pool:
            # A scorer without a pool reads the table alone, so no submatrix is extracted for it.
            sample = replace(self.build_sample(recipe, columns[:0]), counted=self._get_table(recipe).terms(columns))
        elif self._screens_extra_rows(recipe):
            sample = harden_targets(self.build_sample(Recipe(recipe, balance=0), columns, self))
        else:
            sample = self.build_sample(Recipe(recipe, balance=0), columns)
        return recipe.call_method("scorer", sample)

    def validate_teacher(self, validation_rows: np.ndarray) -> TeacherValidation:
        """Train the teacher unless it is cached, and return its predictions for `validation_rows`."""
        prediction = self._teacher_prediction
        return TeacherValidation(
            y_true=np.asarray(self.dataset.targets[validation_rows]),
            logits=prediction.logits[np.searchsorted(self._teacher_query_rows, validation_rows)],
            group_ids=np.asarray(self.dataset.group_ids[validation_rows]),
            embedding_weight=prediction.embedding_weight,
        )

    def _build_raw_sample(self, recipe: Recipe, columns: np.ndarray, teacher: "Fold | None" = None) -> Sample:
        """Return the training sample of `columns`, with category codes and missing values as they are stored."""
        sample = self._load_sample(recipe, columns, teacher)
        is_table_valid = len(sample) == len(self.rows) and not recipe["balance"]
        return replace(sample, counted=self._table.terms(columns)) if is_table_valid else sample

    def _load_sample(self, recipe: Recipe, columns: np.ndarray, teacher: "Fold | None") -> Sample:
        rows = self.rows
        targets = self.targets
        group_ids = self.dataset.group_ids[rows]
        weights = self._weights.astype(float)
        if teacher and len(teacher._extra_rows):
            rows = np.concatenate([rows, teacher._extra_rows])
            targets = np.vstack([targets, teacher._extra_targets])
            group_ids = np.concatenate([group_ids, teacher._extra_group_ids])
            weights = np.concatenate([weights, teacher._extra_weights])
        if recipe["balance"]:
            weighted_targets = self.targets * self._weights[:, None]
            class_sizes = np.maximum(weighted_targets.sum(axis=0), self._weights.min())
            class_weights = (class_sizes.mean() / class_sizes) ** recipe["balance"]
            weights *= targets @ class_weights / (weighted_targets @ class_weights).mean()
        column_types = self.dataset.counts.column_types[columns]
        return replace(
            self.build_unlabeled_sample(recipe, rows, columns),
            targets=targets,
            weights=weights.astype(np.float32),
            units=group_ids,
            column_types=column_types if column_types.any() else None,
        )

    def _screens_extra_rows(self, recipe: Recipe) -> bool:
        """Return whether terms are ranked on the extra rows too. A selector that cannot read those rows forbids it."""
        if not (self.dataset.has_extra_data and recipe["distil"]):
            return False
        if recipe["selector"] == "top-k":
            return True
        return recipe.uses_distillation("selector") and len(self.rows) <= self.dataset.max_selection_rows

    def _get_table(self, recipe: Recipe) -> Contingency:
        return self._extended_table if self._screens_extra_rows(recipe) else self._table

    def _filter_columns(self, recipe: Recipe) -> np.ndarray:
        """Return the selectable columns of the recipe's kinds of term, within its `min_df` and `max_df`."""
        kinds = parse_kinds(recipe["terms"])
        if self._screens_extra_rows(recipe):
            statistics = self._extended_statistics
            is_selectable = self._is_selectable_in_real_rows
            row_count = len(self._real_rows)
        else:
            statistics = self._statistics
            is_selectable = self._is_selectable
            row_count = len(self.rows)
        is_usable = is_selectable & (self.dataset.counts.kinds & np.uint8(~kinds) == 0)
        # This bound also holds where the recipe's own bounds leave no term and are ignored.
        is_usable &= statistics.text_counts >= min(recipe["min_df"], MIN_TEXT_COUNT)
        is_in_bounds = is_usable & (statistics.text_counts >= recipe["min_df"])
        is_in_bounds &= statistics.df <= recipe["max_df"] * row_count
        is_in_bounds |= is_usable & self._is_numeric
        columns = np.flatnonzero(is_in_bounds if is_in_bounds.any() else is_usable)
        if kinds == TermKind.WORDS:
            return columns
        # A word, its stem and its character n-grams often have equal counts. The first is the most readable.
        is_retained = (statistics.df[columns] < _MIN_DF_FOR_DEDUPLICATION) | self._is_numeric[columns]
        frequent = np.flatnonzero(~is_retained)
        _, first_indices = np.unique(statistics.fingerprints[columns[frequent]], return_index=True)
        is_retained[frequent[first_indices]] = True
        return columns[is_retained]

    def _find_selectable_columns(self, rows: np.ndarray, df: np.ndarray) -> np.ndarray:
        """Return a mask of the allowed columns that occur in `rows` and do not duplicate a kept term."""
        dataset = self.dataset
        is_selectable = dataset.is_selectable & (df > 0)
        # Any two columns of positive numbers have a high cosine.
        columns = np.flatnonzero(is_selectable & ~self._is_numeric)
        kept_terms = dataset.kept_columns[~self._is_numeric[dataset.kept_columns]]
        is_selectable[columns] = ~find_redundant_columns(dataset.counts, rows, df, columns, kept_terms)
        return is_selectable

    def _count_documents(self, df: np.ndarray, teacher: "Fold | None") -> Contingency:
        """Return the weighted table of all columns, counting those with a non-zero `df`."""
        columns = np.flatnonzero(df)
        table = to_finite_values(self._load_sample(BASELINE_RECIPE, columns, teacher)).table
        empty_table = replace(
            table, in_class=np.zeros((len(df), self.targets.shape[1]), np.float32), df=np.zeros(len(df))
        )
        return empty_table.replace_terms(columns, table)

    @cached_property
    def _is_numeric(self) -> np.ndarray:
        return np.asarray(self.dataset.counts.column_types) >= ColumnType.NUMERIC

    @cached_property
    def _is_selectable(self) -> np.ndarray:
        return self._find_selectable_columns(self.rows, self._statistics.df)

    @cached_property
    def _is_selectable_in_real_rows(self) -> np.ndarray:
        return self._find_selectable_columns(self._real_rows, self._extended_statistics.df)

    @cached_property
    def _statistics(self) -> TermStatistics:
        return self.dataset.counts.compute_statistics(self.rows, self.targets)

    @cached_property
    def _table(self) -> Contingency:
        statistics = self._statistics
        if self.dataset.row_weights is not None:
            return self._count_documents(statistics.df, None)
        class_sizes = self.targets.sum(axis=0, dtype=float)
        table = Contingency(statistics.class_df, statistics.df, class_sizes, float(len(self.rows)))
        columns = np.flatnonzero(self._is_numeric & (statistics.df > 0))
        if not len(columns):
            return table
        return table.replace_terms(columns, to_finite_values(self._load_sample(BASELINE_RECIPE, columns, None)).table)

    @cached_property
    def _real_rows(self) -> np.ndarray:
        return np.concatenate([self.rows, self.dataset.unlabeled_rows])

    @cached_property
    def _extended_statistics(self) -> TermStatistics:
        """The statistics that `min_df` bounds. Augmented rows do not count, since they repeat real texts."""
        return self.dataset.counts.count_texts(self._real_rows)

    @cached_property
    def _extended_table(self) -> Contingency:
        """The expected document counts in the labelled and the extra rows."""
        return self._count_documents(self._extended_statistics.df, self)

    @cached_property
    def _extra_rows(self) -> np.ndarray:
        counts = self.dataset.counts
        has_both_parents = np.isin(counts.augmentation_pairs, self._real_rows).all(axis=1)
        return np.concatenate([self.dataset.unlabeled_rows, counts.n_texts + np.flatnonzero(has_both_parents)])

    @cached_property
    def _extra_weights(self) -> np.ndarray:
        """An augmented row's weight is in proportion to its first parent's."""
        counts = self.dataset.counts
        real_weights = self.dataset.get_weights(np.arange(counts.n_texts))
        augmented_weights = AUGMENTED_SAMPLE_WEIGHT * real_weights[counts.augmentation_pairs[:, 0]]
        return np.concatenate([UNLABELED_SAMPLE_WEIGHT * real_weights, augmented_weights])[self._extra_rows]

    @cached_property
    def _extra_group_ids(self) -> np.ndarray:
        """An unlabeled row is a group of its own, and an augmented row belongs to its first parent's."""
        dataset = self.dataset
        real_ids = np.concatenate([dataset.group_ids, dataset.group_ids.max() + dataset.unlabeled_rows])
        return np.concatenate([real_ids, real_ids[dataset.counts.augmentation_pairs[:, 0]]])[self._extra_rows]

    @cached_property
    def _extra_targets(self) -> np.ndarray:
        dataset = self.dataset
        logits = self._teacher_prediction.logits[np.searchsorted(self._teacher_query_rows, self._extra_rows)]
        targets = logits_to_probabilities(logits, dataset.metric.multilabel)
        if dataset.soft_targets is not None:
            targets[np.searchsorted(self._extra_rows, dataset.soft_target_rows)] = dataset.soft_targets
        return targets

    @cached_property
    def _teacher_query_rows(self) -> np.ndarray:
        """The extra rows and, if the teacher's score is reported, the labelled rows that it may be validated on."""
        if not self.dataset.has_extra_data:
            return self._extra_rows
        return np.concatenate([np.arange(len(self.dataset.targets)), self._extra_rows])

    @cached_property
    def _teacher_prediction(self) -> TeacherPrediction:
        key = f"teacher {self.name}"
        cached = self.cache.get(key)
        if not cached:
            cached = {"prediction": self._run_teacher()}
            self.cache.put(key, cached)
        return cached["prediction"]

    def _run_teacher(self) -> TeacherPrediction:
        query_rows = self._teacher_query_rows
        ranked_columns, _ = self.rank_terms(TEACHER_RECIPE)
        term_count = count_teacher_terms(self._statistics.df[ranked_columns], self.targets.shape[1])
        columns = np.concatenate([self.dataset.kept_columns, ranked_columns[:term_count]])
        if self.dataset.has_extra_data:
            return predict_with_teacher(self.dataset, self.rows, columns, query_rows)
        teacher = self.fit(TEACHER_RECIPE, columns)
        logits = teacher.compute_scores(self.build_unlabeled_sample(TEACHER_RECIPE, query_rows, columns))
        return TeacherPrediction(logits, embedding_weight=None)
