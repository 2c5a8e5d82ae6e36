"""Any selector or reducer of the registry, as a scikit-learn transformer on a matrix."""

from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from autofs.api.validation import encode_targets, resolve_seed
from autofs.corpus.corpus import is_count_matrix
from autofs.errors import InputError, build_unknown_name_error
from autofs.methods import Method, get_method, list_methods
from autofs.methods.compatibility import DEFAULT_SCORER, find_conflict, get_default_scorer
from autofs.methods.imputation import to_finite_values
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection
from autofs.methods.sizes import get_sizes_up_to
from autofs.runtime.columns import ColumnType
from autofs.runtime.maps import to_dense


class _MethodEstimator(BaseEstimator):
    _kind: str
    name: str
    settings: dict[str, Any] | None
    random_state: Any

    def _resolve_method(self) -> tuple[Method, dict[str, Any]]:
        """Return the method `name`, and its hyperparameters: the defaults, overridden by `settings`."""
        method = get_method(self._kind, self.name)
        overrides = self.settings or {}
        for name in overrides.keys() - method.settings.keys():
            if not method.settings:
                raise InputError(f"{self.name} has no settings. Leave out {name!r}.")
            raise build_unknown_name_error(f"setting of {self.name} named", name, method.settings)
        return method, method.defaults | overrides

    def _requires_counts(self) -> bool:
        """Return whether a method rejects numeric columns. An unknown name is reported by `fit`."""
        names = {(self._kind, self.name), ("scorer", getattr(self, "scorer", None))}
        return any(
            (method.kind, method.name) in names and not method.supports_numeric_columns for method in list_methods()
        )

    def _build_sample(self, X: Any, y: Any, method: Method) -> Sample:
        """Validate X and y for `method`, and return them as a Sample."""
        input_tags = self.__sklearn_tags__().input_tags
        finiteness = "allow-nan" if input_tags.allow_nan else True
        X = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=np.float32, ensure_all_finite=finiteness)
        if input_tags.positive_only:
            check_non_negative(X, f"{type(self).__name__}({self.name!r})")
        _, targets, multilabel = encode_targets(y)
        if len(targets) != X.shape[0]:
            raise InputError(f"X has {X.shape[0]:,} rows but y has {len(targets):,}. Pass a label for each row.")
        conflict = find_conflict(method, multilabel=multilabel)
        if conflict:
            raise InputError(f"{conflict}, and y is multi-label. Choose another {self._kind}.")
        # Methods treat each stored value as an occurrence, and the caller's matrix must not change.
        X = sparse.csc_matrix(X, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        sample = Sample.from_matrix(X, targets, multilabel, resolve_seed(self.random_state))
        if input_tags.positive_only or is_count_matrix(X):
            return replace(sample, column_types=np.full(X.shape[1], ColumnType.COUNT, np.uint8))
        column_types = np.full(X.shape[1], ColumnType.NUMERIC, np.uint8)
        return to_finite_values(replace(sample, column_types=column_types, lengths=np.ones_like(sample.lengths)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.positive_only = self._requires_counts()
        tags.input_tags.allow_nan = self._kind == "selector" and not tags.input_tags.positive_only
        tags.target_tags.required = True
        return tags


def _check_positive_integer(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be an integer of at least 1, not {value!r}.")
    return int(value)


class TermSelector(SelectorMixin, _MethodEstimator):
    """A scikit-learn feature selector for counts or numbers, using any autofs selector.

    A matrix that is non-negative, complete and mostly zero is treated as term counts. The columns of any other are
    numeric: they are standardized, and binarized for a scorer that reads contingency tables. Wrapper selectors
    evaluate subsets by logistic regression. `transform`, `get_support` and `get_feature_names_out`
    are those of scikit-learn's `SelectorMixin`.

    Parameters
    ----------
    name : str
        The selector, as `autofs methods` lists it.
    k : int
        The maximum number of columns to keep.
    scorer : str
        The scorer that ranks the columns; the selector's candidate pool is the top of that ranking.
        The default is "ig", or "ngl" for a selector that needs signed scores.
    settings : dict
        The method's hyperparameters, as `autofs methods NAME` lists them.
    random_state : int, RandomState or None
        The seed of a randomized method.

    Attributes
    ----------
    support_ : ndarray of bool
        The mask of the selected columns.
    scores_ : ndarray
        The scorer's value for each column.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> counts = CountVectorizer().fit_transform(texts)
    >>> selector = autofs.TermSelector("top-k", k=30, scorer="chi2")
    >>> selector.fit_transform(counts, labels).shape
    (480, 30)
    """

    _kind = "selector"

    def __init__(
        self,
        name: str = "stepwise",
        k: int = 100,
        *,
        scorer: str | None = None,
        settings: dict[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.name = name
        self.k = k
        self.scorer = scorer
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Select the columns.

        Parameters
        ----------
        X : array-like or sparse matrix
            Values of shape (rows, columns). They may be negative or NaN, unless a method requires counts.
        y : array-like
            A label for each row, or an indicator matrix of shape (rows, classes).

        Returns
        -------
        TermSelector
            This estimator.

        Examples
        --------
        >>> len(selector.fit(counts, labels).get_support(indices=True))
        30
        """
        selector, hyperparameters = self._resolve_method()
        k = _check_positive_integer("k", self.k)
        sample = self._build_sample(X, y, selector)
        scorer = get_method("scorer", self.scorer or get_default_scorer(selector))
        conflict = find_conflict(scorer, selector, multilabel=sample.multilabel)
        if conflict:
            raise InputError(f"{conflict}.")
        ranking, order = Selection.from_sample(sample, get_sizes_up_to(min(k, sample.n_columns)), scorer.name)
        pool = order[: hyperparameters.get("pool", selector.pool)]
        selection = replace(
            ranking,
            scores=ranking.scores[: len(pool)],
            load=lambda: sample.columns(pool),
            load_class_scores=lambda: ranking.class_scores[: len(pool)],
        )
        *_, (_, largest_subset) = selector(selection, **hyperparameters)
        self.support_ = np.isin(np.arange(sample.n_columns), pool[largest_subset])
        self.scores_ = ranking.scores[np.argsort(order)]
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_


class TermReducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _MethodEstimator):
    """A scikit-learn transformer that clusters or projects the columns of a matrix, using any autofs reducer.

    A reducer with a limit on its input gets the best columns by information gain, as in a search.

    Parameters
    ----------
    name : str
        The reducer, as `autofs methods` lists it.
    dimensions : int
        The maximum number of output columns.
    settings : dict
        The method's hyperparameters, as `autofs methods NAME` lists them.
    random_state : int, RandomState or None
        The seed of a randomized method.

    Attributes
    ----------
    columns_ : ndarray of int
        The indices of the input columns that the reducer reads.

    Examples
    --------
    >>> from sklearn.feature_extraction.text import TfidfVectorizer
    >>> values = TfidfVectorizer().fit_transform(texts)
    >>> reducer = autofs.TermReducer("lsa", dimensions=20)
    >>> reducer.fit_transform(values, labels).shape
    (480, 20)
    """

    _kind = "reducer"

    def __init__(
        self,
        name: str = "divisive",
        dimensions: int = 50,
        *,
        settings: dict[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.name = name
        self.dimensions = dimensions
        self.settings = settings
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the clustering or projection.

        Parameters
        ----------
        X : array-like or sparse matrix
            Weighted values of shape (rows, columns). Most clustering methods refuse negative values.
        y : array-like
            A label for each row, or an indicator matrix of shape (rows, classes).

        Returns
        -------
        TermReducer
            This estimator.

        Examples
        --------
        >>> len(reducer.fit(values, labels).get_feature_names_out())
        20
        """
        reducer, hyperparameters = self._resolve_method()
        dimensions = _check_positive_integer("dimensions", self.dimensions)
        sample = self._build_sample(X, y, reducer)
        self.columns_ = np.arange(sample.n_columns)
        if reducer.pool and reducer.pool < sample.n_columns:
            _, order = Selection.from_sample(sample, (), DEFAULT_SCORER)
            self.columns_ = np.sort(order[: reducer.pool])
        values = sample.columns(self.columns_).csr
        sample = sample.with_values(values if reducer.accepts_sparse else to_dense(values))
        self.map_ = reducer(sample, dimensions, **hyperparameters)
        self._n_features_out = self.map_.transform(values[:1]).shape[1]
        return self

    def transform(self, X: Any) -> Any:
        """Reduce the columns of X.

        Parameters
        ----------
        X : array-like or sparse matrix
            Values with the same columns as in `fit`.

        Returns
        -------
        ndarray or sparse matrix
            float32 values. They are sparse only if X is sparse and the reducer is a clustering.

        Examples
        --------
        >>> reducer.transform(values[:3]).shape
        (3, 20)
        """
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, reset=False)
        reduced = self.map_.transform(sparse.csr_matrix(X)[:, self.columns_]).astype(np.float32)
        return reduced if sparse.issparse(X) else to_dense(reduced)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
