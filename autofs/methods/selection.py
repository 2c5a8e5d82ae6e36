"""The input and output of a selector."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from autofs.corpus import make_group_folds
from autofs.methods.generations import Generation
from autofs.methods.registry import get_method
from autofs.methods.sample import Sample
from autofs.methods.scorers.ranking import rank_terms
from autofs.methods.weightings.normalization import fit_normalization
from autofs.metrics import Metric, parse_metric
from autofs.runtime.weighter import Weighter

SubsetPath = Iterator[tuple[int, np.ndarray]]
"""A selector's output: each requested size, with the pool indices selected at that size."""

_INNER_FOLD_COUNT = 3
_MIN_ROWS_FOR_HOLDOUT = 5000


@dataclass(frozen=True, eq=False)
class Selection:
    """A selector's input: a pool of terms, ranked by the recipe's scorer, and the subset sizes to select.

    Terms are identified by pool index, so term 0 has the highest score. For each of `sizes` in order, a
    selector yields `(size, subset)`, where `subset` is an integer array of 1 to `size` distinct pool indices.
    It should yield each as soon as possible, because a deadline may stop it between two. A selector that
    produces a ranking, or a single subset, can return `iter_prefixes(ranking, selection.sizes)`.

    A filter reads `scores`, `class_scores` or `sample`. A wrapper calls `fitness` and declares
    `wrapper=True`. A selector that reads `sample` should declare a `pool`. See `register` for how to add one.

    Attributes
    ----------
    sizes : sequence of int
        The subset sizes, ascending. They may exceed `n_terms`.
    scores : ndarray of shape (n_terms,)
        The scorer's value for each term, aggregated over classes.
    load, load_class_scores, load_with_kept : callable
        Lazy loaders. Read the cached `sample`, `class_scores` and `sample_with_kept` instead.
    metric : Metric
        The metric of `fitness`.
    units : ndarray of shape (n_real_rows,)
        Group ids. A split must keep the rows of a group together. Augmented rows follow these rows in `sample`.
    fit : callable
        Fits the recipe's later steps to a `Sample`, and returns a function from a `Sample` to class scores.
    order : ndarray of shape (n_real_rows,), optional
        The rows' time order, if splits are chronological.
    path_of : callable, optional
        Returns the subsets, by size, of the named selector on the same ranking. They are often cached.
    known : dict of int to ndarray
        Cached subsets from an earlier, shorter call, from which a selector that `extends` may resume.
    progress : list
        A genetic selector appends a `Generation`, or its Pareto front's hypervolume, after each generation.
    kept_count : int, default=0
        The number of terms that every model reads (`keep`). The pool and `sizes` exclude them.
    row_weights : ndarray of shape (n_real_rows,), optional
        The user's row weights, by which `fitness` scores. `sample.weights` also includes class balancing.

    Examples
    --------
    >>> import numpy as np
    >>> from autofs.methods.sample import Sample
    >>> from autofs.methods.selection import Selection, iter_prefixes
    >>> y = np.arange(30) % 2
    >>> X = np.column_stack([np.ones(30), 5 * y])  # a constant column, then an informative one
    >>> selection, columns = Selection.from_sample(Sample.from_matrix(X, np.eye(2)[y]), sizes=[1, 2])
    >>> columns.tolist()
    [1, 0]

    A wrapper that ranks terms by their individual cross-validated scores:

    >>> def select_individually(selection):
    ...     fitnesses = np.array([selection.fitness(np.array([term])) for term in range(selection.n_terms)])
    ...     return iter_prefixes(np.argsort(-fitnesses, kind="stable"), selection.sizes)
    >>> {size: columns[subset].tolist() for size, subset in select_individually(selection)}
    {1: [1], 2: [1, 0]}
    """

    sizes: Sequence[int]
    scores: np.ndarray
    load: Callable[[], Sample]
    load_class_scores: Callable[[], np.ndarray]
    metric: Metric
    units: np.ndarray
    fit: Callable[[Sample], Callable[[Sample], np.ndarray]]
    order: np.ndarray | None = None
    path_of: Callable[[str], dict[int, np.ndarray]] | None = None
    known: dict[int, np.ndarray] = field(default_factory=dict)
    progress: list[Generation | float] = field(default_factory=list)
    kept_count: int = 0
    load_with_kept: Callable[[], Sample] | None = None
    row_weights: np.ndarray | None = None

    @classmethod
    def from_sample(cls, sample: Sample, sizes: Sequence[int], scorer: str = "ig") -> tuple["Selection", np.ndarray]:
        """Return a selection for use outside a search, and the column of `sample` for each pool index.

        The pool is every column, ranked by `scorer`. `fitness` uses logistic regression on log counts and
        scaled numbers.
        """
        class_scores = get_method("scorer", scorer)(sample)
        columns, scores = rank_terms(class_scores, "max", sample.table.class_sizes)
        class_names = tuple(map(str, range(sample.n_classes)))
        selection = cls(
            sizes=sizes,
            scores=scores[columns],
            load=lambda: sample.columns(columns),
            load_class_scores=lambda: class_scores[columns],
            metric=parse_metric(None, class_names, sample.multilabel),
            units=np.arange(len(sample)),
            fit=_fit_logistic_regression,
        )
        return selection, columns

    @property
    def n_terms(self) -> int:
        """The size of the pool."""
        return len(self.scores)

    @cached_property
    def sample(self) -> Sample:
        """The pool's counts. Under distillation, a selector that accepts soft labels also gets augmented rows."""
        return self.load()

    @cached_property
    def sample_with_kept(self) -> Sample:
        """The rows of `sample`, with the `kept_count` kept terms as its first columns."""
        return self.load_with_kept() if self.kept_count and self.load_with_kept else self.sample

    def prepend_kept(self, subset: np.ndarray) -> np.ndarray:
        """Return the columns of `sample_with_kept` for the kept terms and the pool indices `subset`."""
        return np.concatenate([np.arange(self.kept_count), np.asarray(subset, np.int64) + self.kept_count])

    @cached_property
    def class_scores(self) -> np.ndarray:
        """The scorer's values before aggregation, of shape (n_terms, n_classes), or (n_terms, 1) if not by class."""
        return self.load_class_scores().reshape(self.n_terms, -1)

    @cached_property
    def inner_folds(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The training and validation row indices of each inner split of `sample`."""
        row_count = len(self.units)
        fold_count = 1 if row_count >= _MIN_ROWS_FOR_HOLDOUT else _INNER_FOLD_COUNT
        return make_group_folds(self.sample.targets[:row_count], self.units, fold_count, self.sample.seed, self.order)

    def fitness(self, subset: np.ndarray) -> float:
        """Return the inner cross-validation score of the recipe's classifier on `subset` and the kept terms."""
        sample = self.sample_with_kept.columns(self.prepend_kept(subset))
        scores = []
        targets = []
        for train_indices, validation_indices in self.inner_folds:
            compute_scores = self.fit(sample.rows(train_indices))
            scores.append(compute_scores(sample.rows(validation_indices)))
            targets.append(sample.targets[validation_indices])
        y_true = np.vstack(targets) > 0.5
        rows = np.concatenate([validation_indices for _, validation_indices in self.inner_folds])
        weights = None if self.row_weights is None else self.row_weights[rows]
        return self.metric(y_true, self.metric.convert_scores(y_true, np.vstack(scores), weights), weights)


def iter_prefixes(ranking: np.ndarray | Sequence[int], sizes: Sequence[int]) -> SubsetPath:
    """Yield each of `sizes` with that many leading terms of `ranking`, or with term 0 if `ranking` is empty."""
    if not len(ranking):
        ranking = [0]
    for size in sizes:
        yield size, np.asarray(ranking[:size])


def _fit_logistic_regression(sample: Sample) -> Callable[[Sample], np.ndarray]:
    weighter = fit_normalization(Weighter("log"), sample, "none")

    def compute_values(counts: Sample) -> Any:
        return weighter.apply_weights(counts.csc, counts.lengths)

    model = get_method("classifier", "logistic")(sample.with_values(compute_values(sample)))
    return lambda validation_sample: model.transform(compute_values(validation_sample))
