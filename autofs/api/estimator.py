"""A whole search as one scikit-learn classifier."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from autofs.api.messages import translate_options
from autofs.api.validation import encode_targets, is_text_sequence, resolve_seed, select_frame_columns
from autofs.corpus import Corpus, ReadOptions, from_memory
from autofs.corpus.formats.memory import convert_to_matrix
from autofs.errors import InputError
from autofs.runtime.cells import is_frame
from autofs.runtime.classifier import Classifier

if TYPE_CHECKING:
    from autofs.api.run import Run


class AutoFSClassifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier that runs a search in `fit`, and predicts with one point of the front.

    It searches on all its rows, with no test set. It leaves nothing on disk unless `log` enables MLflow, or
    `teacher` fills the caches of models and embeddings.

    Parameters
    ----------
    max_features : int
        The maximum size of the model.
    compact : bool
        Use the smallest point within 0.01 of the best score, instead of the best point.
    time, trials, generations, metric, min_precision, count, space, classifier, callbacks, cv, keep, ban
        As for `autofs.optimize`.
    unlabeled, teacher, off_topic
        As for `autofs.optimize`. Like any parameter, they are in a pickle of the estimator, but not of `pipeline_`.
    random_state : int, RandomState or None
        The seed of the folds and the search. None draws a new one for each fit.
    n_jobs : int
        The number of worker processes. None is one, and -1 is one for each CPU.
    log, tracking_uri, experiment, verbose
        As for `autofs.optimize`. Reprs and pickles omit the credentials in `tracking_uri`; clones keep them.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels or, for multi-label data, the column indices of y.
    terms_ : ndarray of str
        The terms and columns that the model reads.
    n_features_in_, feature_names_in_
        The width and column names of X, if it has numeric or categorical columns.
    recipe_ : dict
        The model's methods and hyperparameters.
    best_score_ : float
        The cross-validated score of the chosen point, which selection makes slightly optimistic.
    front_ : DataFrame
        The Pareto front, as `Run.front`.
    pipeline_ : Pipeline
        The model as it is exported.

    Examples
    --------
    >>> classifier = autofs.AutoFSClassifier(max_features=50, space="quick", trials=1, cv=2)
    >>> classifier.get_params()["max_features"]
    50
    """

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"sample_weight": None}

    def __init__(
        self,
        max_features: int | None = None,
        *,
        compact: bool = False,
        time: float | None = None,
        trials: int | None = None,
        generations: int | None = None,
        metric: Any = None,
        min_precision: str | None = None,
        count: str = "terms",
        space: Any = "default",
        classifier: Any = None,
        callbacks: Any = None,
        cv: Any = None,
        keep: Any = (),
        ban: Any = (),
        unlabeled: Any = None,
        teacher: str | Path | None = None,
        off_topic: Any = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
        log: str = "none",
        tracking_uri: str | None = None,
        experiment: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_features = max_features
        self.compact = compact
        self.time = time
        self.trials = trials
        self.generations = generations
        self.metric = metric
        self.min_precision = min_precision
        self.count = count
        self.space = space
        self.classifier = classifier
        self.callbacks = callbacks
        self.cv = cv
        self.keep = keep
        self.ban = ban
        self.unlabeled = unlabeled
        self.teacher = teacher
        self.off_topic = off_topic
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.log = log
        self.tracking_uri = tracking_uri
        self.experiment = experiment
        self.verbose = verbose

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "tracking_uri" and isinstance(value, str):
            from autofs.api.secret_uri import protect_uri

            value = protect_uri(value)
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle from release 0.2.0 lacks these parameters.
        super().__setstate__(dict.fromkeys(("unlabeled", "teacher", "off_topic", "classifier", "callbacks")) | state)
        # A pickle from release 0.2.0 can hold credentials, and unpickling bypasses `__setattr__`.
        self.tracking_uri = state["tracking_uri"]

    @translate_options(group="groups", weight="sample_weight", seed="random_state", jobs="n_jobs", folds="cv")
    def fit(self, X: Any, y: Any, groups: Any = None, **params: Any) -> Self:
        """Run the search, and keep the chosen point's model.

        Parameters
        ----------
        X : sequence of str, array, sparse matrix or DataFrame
            Texts or features. A DataFrame's free-text columns are texts, and its other columns are features.
        y : array-like
            A label for each row or, for multi-label data, an indicator matrix of shape (rows, classes).
        groups : array-like
            A value for each row. Rows with equal values stay on one side of every fold.
        **params
            `sample_weight`, a weight for each row in fitting and scoring. As in GridSearchCV it is not a named
            parameter, because the folds of weighted rows differ from those of repeated rows.

        Returns
        -------
        AutoFSClassifier
            This estimator.

        Examples
        --------
        >>> len(classifier.fit(texts, labels).terms_) <= 50
        True
        """
        start_time = monotonic()
        sample_weight = params.pop("sample_weight", None)
        for name in params:
            raise TypeError(f"fit() got an unexpected keyword argument {name!r}")
        options = select_frame_columns(X) if is_frame(X) else ReadOptions()
        for name in ("n_features_in_", "feature_names_in_"):
            self.__dict__.pop(name, None)
        if not is_frame(X) and not is_text_sequence(X):
            X = self._validate_features(X, reset=True)
        classes, targets, multilabel = encode_targets(y)
        corpus = _build_corpus(X, options, classes, targets, multilabel, groups, sample_weight)
        if is_frame(X) and corpus.features is not None:
            self._validate_features(X, reset=True)
        with TemporaryDirectory(prefix="autofs-", ignore_cleanup_errors=True) as directory:
            run = self._run_search(corpus, Path(directory, "run"), start_time)
            self.pipeline_ = run.model(compact=self.compact)
            self.front_ = run.front
        self.classes_ = classes
        self.terms_ = self.pipeline_[0].get_feature_names_out()
        self.recipe_ = dict(self.pipeline_.about_["recipe"])
        self.best_score_ = self.pipeline_.about_["score"]
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the label of each row.

        Parameters
        ----------
        X : sequence of str, array, sparse matrix or DataFrame
            The rows, as for `fit`.

        Returns
        -------
        ndarray
            An element of `classes_` for each row or, for multi-label data, an indicator matrix.

        Examples
        --------
        >>> classifier.predict(["I forgot my password"]).tolist()
        ['account']
        """
        indicators = self._apply_classifier(Classifier.predict_indicators, X, fill_value=False)
        return indicators.astype(int) if self.pipeline_[-1].multilabel else self.classes_[indicators.argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return class probabilities, calibrated on out-of-fold scores.

        Parameters
        ----------
        X : sequence of str, array, sparse matrix or DataFrame
            The rows, as for `fit`.

        Returns
        -------
        ndarray
            Of shape (rows, classes), in the order of `classes_`.

        Examples
        --------
        >>> classifier.predict_proba(["I forgot my password"]).shape
        (1, 5)
        """
        return self._apply_classifier(Classifier.predict_proba, X, fill_value=0.0)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return uncalibrated class scores.

        Parameters
        ----------
        X : sequence of str, array, sparse matrix or DataFrame
            The rows, as for `fit`.

        Returns
        -------
        ndarray
            Of shape (rows, classes). For binary classification, the margin of `classes_[1]`, of shape (rows,).

        Examples
        --------
        >>> classifier.decision_function(["I forgot my password"]).shape
        (1, 5)
        """
        scores = self._apply_classifier(Classifier.compute_class_scores, X, fill_value=-np.inf)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 and not self.pipeline_[-1].multilabel else scores

    def _run_search(self, corpus: Corpus, run_path: Path, start_time: float) -> "Run":
        # Imported here, so that a pickled estimator loads without the search libraries.
        from autofs.api.arguments import select_search_options
        from autofs.api.callbacks import LoggingCallback
        from autofs.api.run import Run
        from autofs.records.run import StopReason
        from autofs.tracking import TrackingConfig
        from autofs.workflows.optimize.config import build_search_config
        from autofs.workflows.optimize.runner import run_search

        config = build_search_config(
            **select_search_options(vars(self)),
            test_size=0,
            seed=resolve_seed(self.random_state),
            jobs=effective_n_jobs(self.n_jobs or 1),
            out=run_path,
            is_temporary=True,
        )
        tracking_config = TrackingConfig.from_active_mlflow(self.tracking_uri, self.experiment, None, self.log)
        directory = run_search(corpus, None, config, tracking_config, LoggingCallback(self.verbose), start_time)
        if directory.result and directory.result.stop_reason == StopReason.INTERRUPTED:
            raise KeyboardInterrupt  # Otherwise a grid search would continue with its next fit.
        return Run(directory.path)

    def _validate_features(self, X: Any, reset: bool) -> Any:
        """Set or check `n_features_in_` and `feature_names_in_`. A matrix is also converted and checked."""
        is_record_list = isinstance(X, list) and bool(X) and isinstance(X[0], Mapping)
        if is_record_list or (is_frame(X) and isinstance(X, Mapping)):
            return X
        if is_frame(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        matrix = convert_to_matrix(X)
        return validate_data(
            self, X if matrix is None else matrix, reset=reset, accept_sparse="csr", dtype=None, ensure_all_finite=False
        )

    def _apply_classifier(self, method: Callable[[Classifier, Any], np.ndarray], X: Any, fill_value: Any) -> np.ndarray:
        """Return the output of `method` in the order of `classes_`, with `fill_value` for a class without rows."""
        check_is_fitted(self)
        if hasattr(self, "n_features_in_"):
            X = self._validate_features(X, reset=False)
        classifier = self.pipeline_[-1]
        values = method(classifier, self.pipeline_[:-1].transform(X))
        column_by_name = {name: column for column, name in enumerate(classifier.class_names)}
        padded = np.column_stack([values, np.full(len(values), fill_value)])
        return padded[:, [column_by_name.get(str(label), -1) for label in self.classes_]]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_label = True
        tags.non_deterministic = self.trials is None or self.time is not None
        return tags


def _build_corpus(
    X: Any,
    options: ReadOptions,
    classes: np.ndarray,
    targets: np.ndarray,
    multilabel: bool,
    groups: Any,
    sample_weight: Any,
) -> Corpus:
    """Build a Corpus through placeholder labels, as label normalization would merge or respell `classes`."""
    if sample_weight is not None and np.shape(sample_weight) == (len(targets),) and not multilabel:
        class_count = targets[np.asarray(sample_weight) != 0].any(axis=0).sum()
        if class_count < 2:
            raise InputError(f"sample_weight is non-zero in {class_count} class, but at least 2 are required.")
    name_by_code = {f"c{index}": str(label) for index, label in enumerate(classes)}
    codes = [[f"c{index}" for index in np.flatnonzero(row)] for row in targets]
    corpus = from_memory(X, codes, options, groups=groups, sample_weight=sample_weight)
    labels = [tuple(name_by_code.get(code, code) for code in row) for row in corpus.labels]
    label_values = {str(label): label.item() if isinstance(label, np.generic) else label for label in classes}
    return replace(corpus, labels=labels, label_values=label_values, multilabel=multilabel, notes=())
