"""The training data that a method receives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from autofs.runtime.columns import ColumnType

_CELLS_PER_BLOCK = 16_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled training rows. Methods must treat every array as read-only.

    Attributes
    ----------
    X : sparse matrix or ndarray of shape (n_rows, n_columns), float32
        Sparse term counts for weightings, scorers and selectors. Weighted values for reducers and
        classifiers, dense after a projection. `csr` and `csc` give it in a definite format.
        Scorers and selectors also get the finite, unscaled values of the columns in `is_numeric`.
    targets : ndarray of shape (n_rows, n_classes), float32
        A class indicator matrix, or probabilities if the method declares `accepts_soft`. A class may have
        no rows.
    weights : ndarray of shape (n_rows,), float32
        Sample weights, of the order of 1.
    lengths : ndarray of shape (n_rows, 2)
        Each document's length in tokens and in characters.
    multilabel : bool, default=False
        Whether a row may have any number of labels.
    seed : int, default=0
        The seed of `rng`, the only randomness that a method may use.
    units : ndarray of shape (n_rows,), optional
        Group ids. A split must keep the rows of a group together.
    names : callable, optional
        Returns the term of each column.
    counted : Contingency, optional
        A precomputed `table`.
    column_types : ndarray of shape (n_columns,), optional
        Each column's `ColumnType`. None if all are terms, or once the values are weighted.

    Examples
    --------
    >>> import numpy as np
    >>> from autofs.methods.sample import Sample
    >>> X = np.array([[2, 0], [1, 1], [0, 3]])
    >>> sample = Sample.from_matrix(X, targets=np.eye(2)[[0, 0, 1]])
    >>> len(sample), sample.n_columns, sample.n_classes
    (3, 2, 2)
    >>> sample.table.in_class.tolist()  # document frequency by term and class
    [[2.0, 0.0], [1.0, 1.0]]
    >>> sample.rows(np.array([1, 2])).labels.tolist()
    [0, 1]
    """

    X: Any
    targets: np.ndarray
    weights: np.ndarray
    lengths: np.ndarray
    multilabel: bool = False
    seed: int = 0
    units: np.ndarray | None = None
    names: Callable[[], list[str]] | None = None
    counted: "Contingency | None" = None
    column_types: np.ndarray | None = None

    @classmethod
    def from_matrix(cls, X: Any, targets: np.ndarray, multilabel: bool = False, seed: int = 0) -> "Sample":
        """Return a sample with unit weights, in which each row's length is its L1 norm."""
        X = sparse.csc_matrix(X, dtype=np.float32)
        return cls(
            X=X,
            targets=targets.astype(np.float32),
            weights=np.ones(len(targets), np.float32),
            lengths=np.repeat(np.asarray(abs(X).sum(axis=1)), 2, axis=1),
            multilabel=multilabel,
            seed=seed,
        )

    def __len__(self) -> int:
        return len(self.targets)

    @property
    def n_columns(self) -> int:
        return int(self.X.shape[1])

    @property
    def n_classes(self) -> int:
        return int(self.targets.shape[1])

    @cached_property
    def csr(self) -> sparse.csr_matrix:
        return sparse.csr_matrix(self.X)

    @cached_property
    def csc(self) -> sparse.csc_matrix:
        return sparse.csc_matrix(self.X)

    @cached_property
    def labels(self) -> np.ndarray:
        """The index of each row's most probable class."""
        return self.targets.argmax(axis=1)

    @cached_property
    def weighted_targets(self) -> np.ndarray:
        return self.targets * self.weights[:, None]

    @cached_property
    def is_numeric(self) -> np.ndarray:
        """Whether each column holds a number or a category, rather than counts."""
        if self.column_types is None:
            return np.zeros(self.n_columns, bool)
        return self.column_types >= ColumnType.NUMERIC

    @cached_property
    def presence(self) -> sparse.csc_matrix:
        """A 0/1 matrix: whether a term occurs, or a numeric value is beyond the threshold of most information gain."""
        if not self.is_numeric.any():
            return replace_values(self.csc, np.ones_like(self.csc.data))
        from autofs.methods.discretization import binarize_columns  # It imports this module.

        return binarize_columns(self)

    @cached_property
    def table(self) -> "Contingency":
        """The weighted document counts by term and class, from `presence`."""
        if self.counted is not None:
            return self.counted
        presence = self.presence
        return Contingency(
            in_class=presence.T @ self.weighted_targets,
            df=presence.T @ self.weights,
            class_sizes=self.weighted_targets.sum(axis=0, dtype=float),
            n=float(self.weights.sum(dtype=float)),
        )

    def rng(self) -> np.random.Generator:
        """Return a new generator seeded with `seed`."""
        return np.random.default_rng(self.seed)

    def with_values(self, X: Any) -> "Sample":
        """Return the same rows with the feature matrix `X`, which needs no encoding."""
        return replace(self, X=X, counted=None, column_types=None)

    def columns(self, columns: np.ndarray) -> "Sample":
        """Return the sample restricted to the column indices `columns`."""

        def get_names() -> list[str]:
            assert self.names is not None
            return np.array(self.names(), dtype=object)[columns].tolist()

        X = self.csc if sparse.issparse(self.X) else self.X
        return replace(
            self,
            X=X[:, columns],
            names=get_names if self.names else None,
            counted=None,
            column_types=None if self.column_types is None else self.column_types[columns],
        )

    def rows(self, rows: np.ndarray) -> "Sample":
        """Return the sample restricted to the row indices `rows`."""
        return replace(
            self,
            X=self.X[rows],
            targets=self.targets[rows],
            weights=self.weights[rows],
            lengths=self.lengths[rows],
            units=None if self.units is None else self.units[rows],
            counted=None,
        )


@dataclass(frozen=True, eq=False)
class Contingency:
    """The term-class contingency tables of a sample, as weighted document counts.

    Attributes
    ----------
    in_class : ndarray of shape (n_terms, n_classes)
        The documents of the class that contain the term.
    df : ndarray of shape (n_terms,)
        The documents that contain the term.
    class_sizes : ndarray of shape (n_classes,)
        The documents of the class.
    n : float
        All documents.

    Examples
    --------
    >>> import numpy as np
    >>> from autofs.methods.sample import Sample
    >>> table = Sample.from_matrix(np.array([[2], [1], [0]]), targets=np.eye(2)[[0, 0, 1]]).table
    >>> [float(cell[0, 0]) for cell in table.cells()]
    [2.0, 0.0, 0.0, 1.0]
    """

    in_class: np.ndarray
    df: np.ndarray
    class_sizes: np.ndarray
    n: float

    def cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return the cells A, B, C and D of each 2x2 table, as arrays of shape (n_terms, n_classes).

        A and B count the documents with the term, inside and outside the class. C and D count those without it.
        """
        A = self.in_class.astype(float)
        B = np.maximum(self.df[:, None] - A, 0)
        C = np.maximum(self.class_sizes - A, 0)
        D = np.maximum(self.n - self.class_sizes - B, 0)
        return A, B, C, D

    def terms(self, terms: np.ndarray | slice) -> "Contingency":
        """Return the tables of the term indices `terms`."""
        return replace(self, in_class=self.in_class[terms], df=self.df[terms])

    def replace_terms(self, terms: np.ndarray, tables: "Contingency") -> "Contingency":
        """Return a copy in which the term indices `terms` have the counts of `tables`."""
        in_class = self.in_class.copy()
        df = self.df.copy()
        in_class[terms] = tables.in_class
        df[terms] = tables.df
        return replace(self, in_class=in_class, df=df)

    def apply_in_blocks(self, formula: Callable[["Contingency"], np.ndarray]) -> np.ndarray:
        """Return the termwise `formula`, evaluated once per distinct table and in blocks that fit the CPU cache."""
        distinct_terms, inverse = self._distinct_terms
        block_size = max(1, _CELLS_PER_BLOCK // len(self.class_sizes))
        starts = range(0, max(len(distinct_terms), 1), block_size)
        blocks = [formula(self.terms(distinct_terms[start : start + block_size])) for start in starts]
        return np.concatenate(blocks).take(inverse, axis=0)

    @cached_property
    def _distinct_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """One term for each distinct table, and each term's index among those. Most rare terms share a table."""
        hash_weights = 1 + np.random.default_rng(0).random(len(self.class_sizes))
        hashes, inverse = np.unique(np.einsum("ij,j", self.in_class, hash_weights) + self.df, return_inverse=True)
        distinct_terms = np.empty(len(hashes), np.intp)
        distinct_terms[inverse] = np.arange(len(inverse))
        return distinct_terms, inverse


def divide_or_zero(numerator: Any, denominator: Any) -> np.ndarray:
    """Return `numerator / denominator`, or 0 where `denominator` is 0."""
    shape = np.broadcast_shapes(np.shape(numerator), np.shape(denominator))
    return np.divide(numerator, denominator, out=np.zeros(shape), where=denominator != 0)


def normalize_weights(weights: np.ndarray) -> np.ndarray:
    """Return `weights` scaled to sum to 1."""
    return weights / weights.sum(dtype=float)


def replace_values(matrix: sparse.csc_matrix, values: np.ndarray) -> sparse.csc_matrix:
    """Return a matrix with the sparsity pattern of `matrix` and the stored `values`."""
    return sparse.csc_matrix((values, matrix.indices, matrix.indptr), matrix.shape)
