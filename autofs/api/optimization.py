"""`autofs.optimize`."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from time import monotonic
from typing import Any

from autofs.api.arguments import add_column_names, build_read_options, select_search_options
from autofs.api.callbacks import LoggingCallback
from autofs.api.messages import READ_OPTION_NAMES, translate_options
from autofs.api.run import Run
from autofs.corpus import Corpus, ReadOptions, from_memory, read_corpus
from autofs.errors import InputError
from autofs.tracking import TrackingConfig
from autofs.workflows.optimize.config import build_search_config, describe_source, is_path
from autofs.workflows.optimize.runner import run_search

Words = Iterable[str] | str | os.PathLike[str]


@translate_options(*READ_OPTION_NAMES, group="groups", weight="sample_weight")
def optimize(
    texts: Any,
    labels: Any = None,
    *,
    test: Any = None,
    test_size: float | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    time: float | None = None,
    trials: int | None = None,
    generations: int | None = None,
    max_features: int | None = None,
    metric: str | Callable[..., float] | None = None,
    min_precision: str | None = None,
    count: str | None = None,
    space: str | os.PathLike[str] | Mapping[str, Any] | None = None,
    classifier: Any = None,
    folds: int | None = None,
    cv: Any = None,
    keep: Words | None = None,
    ban: Words | None = None,
    unlabeled: Any = None,
    teacher: str | os.PathLike[str] | None = None,
    off_topic: Any = None,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    tracking_uri: str | None = None,
    experiment: str | None = None,
    run_name: str | None = None,
    log: str = "trials",
    callbacks: Iterable[Callable[..., Any]] | None = None,
    verbose: bool = False,
    **read_options: Any,
) -> Run:
    """Search for the Pareto front of score against size: the best classifier at every number of terms.

    Ctrl-C ends the search and returns the front so far. None selects an option's default.

    Parameters
    ----------
    texts : sequence of str, array, sparse matrix, DataFrame or path
        The texts, a matrix of features, a table of texts or features, or a labelled file or directory.
    labels : sequence or str
        A label, or a list of labels, for each text. With a DataFrame or a path, the name of the label column.
    test : tuple, DataFrame or path
        The test set, as `(texts, labels)` with optional weights, a table or a file. It is scored once, at the end.
    test_size : float
        Without `test`, the fraction of rows to split off as the test set. The default is 0.2; 0 gives none.
    groups : sequence or str
        A value for each row, or a column's name. Rows with equal values stay on one side of every split.
    sample_weight : sequence or str
        A weight for each row, or a column's name. It applies to fitting and to every score.
    time : float
        The deadline, in seconds from the call. The default is 60, or none if `trials` is given.
    trials : int
        The maximum number of trials. Without `time`, the result is the same for any `jobs`.
    generations : int
        The number of generations of each genetic search.
    max_features : int
        The largest size to search. With `count="bytes"`, it is a number of terms.
    metric : str or callable
        The metric to maximize, such as "accuracy", "f1:spam", "roc-auc" or "log-loss" (negated); a scikit-learn
        scorer or its name; or a function of `(y_true, y_pred)`. The default depends on class balance.
    min_precision : str
        Maximize the recall of one class at this minimum precision, as in "spam=0.99".
    count : {"terms", "dimensions", "bytes"}
        The unit of size. The default is "terms"; "bytes" is the packed size of the terms and quantized weights.
    space : str, path or dict
        The search space: the name of a preset, a TOML file, or a dict with the keys of such a file.
    classifier : estimator, str or list
        In place of the space's classifiers: scikit-learn estimators, or the names of built-in classifiers.
    folds : int
        The number of cross-validation folds.
    cv : int, splitter or iterable
        In place of `folds`: a scikit-learn splitter, or pairs of train and validation indices into the training rows.
    keep : iterable of str or path
        Terms that every model reads, as a list or as a file with one on each line.
    ban : iterable of str or path
        Words and phrases to remove from every text, given like `keep`.
    unlabeled : sequence of str, DataFrame or path
        Texts without labels to learn from. A table's `p(CLASS)` columns or predicted labels are soft targets.
    teacher : str or path
        Pretrained embeddings to learn from: the Hugging Face name or the directory of a Model2Vec or ONNX model.
        It needs the extra `teacher`; the models that result do not.
    off_topic : sequence of str, DataFrame or path
        Texts that belong to no class, on which confidence should be low.
    seed : int
        The seed of the splits and the search. The default is 0.
    jobs : int
        The number of worker processes.
    scheduler : str
        The address of a Dask scheduler whose workers run the trials.
    out : path
        The run directory. The default is a new one in `mlruns/autofs/`.
    resume : bool
        Continue an existing run.
    tracking_uri, experiment, run_name : str
        Where MLflow logs the run. The defaults follow the caller's MLflow configuration and active run.
    log : {"trials", "front", "none"}
        What is logged to MLflow.
    callbacks : iterable of callable
        Each is called after every trial with `(study, trial)`, as in Optuna, and may call `study.stop()`.
    verbose : bool
        Print progress to stderr.
    **read_options
        Fields of `autofs.corpus.ReadOptions`, such as `text`, `feature`, `order_by` and `encoding`.

    Returns
    -------
    Run
        The finished run.

    Raises
    ------
    InputError
        If the data or an option is invalid.

    Examples
    --------
    >>> run = autofs.optimize(texts, labels, space="quick", trials=1, folds=2, jobs=1, log="none")
    >>> run.model(max_features=50).predict(["I forgot my password"]).tolist()
    ['account']
    """
    search_options = select_search_options(locals())
    start_time = monotonic()
    options = build_read_options(read_options, optimize)
    config = build_search_config(test, **search_options)
    if isinstance(sample_weight, str):  # As an option, it also names the test set's column.
        options = replace(options, weight=sample_weight)
        sample_weight = None
    if is_path(texts):
        options = add_column_names(options, labels, groups, sample_weight)
        corpus = read_corpus(texts, options)
        config = replace(config, source=describe_source(texts, test, options))
    else:
        corpus = from_memory(texts, labels, options, groups=groups, sample_weight=sample_weight)
    test_corpus = None if test is None else _read_test_set(test, options.make_test_options(), corpus)
    tracking_config = TrackingConfig.from_active_mlflow(tracking_uri, experiment, run_name, log)
    return Run(run_search(corpus, test_corpus, config, tracking_config, LoggingCallback(verbose), start_time).path)


def _read_test_set(test: Any, options: ReadOptions, train_corpus: Corpus) -> Corpus:
    if is_path(test):
        return read_corpus(test, options, like=train_corpus)
    if hasattr(test, "columns") or isinstance(test, dict):
        return from_memory(test, None, options, like=train_corpus)
    if not (isinstance(test, tuple | list) and len(test) in (2, 3)) or isinstance(test[0], str):
        raise InputError("test must be a pair (texts, labels), a DataFrame that holds both, or a file's path.")
    texts, labels, sample_weight = (*test, None)[:3]
    return from_memory(texts, labels, options, sample_weight=sample_weight, like=train_corpus)
