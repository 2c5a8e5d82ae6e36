"""The method registry, read by search spaces, `autofs methods`, the reference page and the contract tests."""

import importlib
import inspect
import pkgutil
import runpy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, TypeVar

from autofs.errors import InputError, build_unknown_name_error

KINDS = ("weighting", "scorer", "selector", "reducer", "classifier")

_Function = TypeVar("_Function", bound=Callable[..., Any])
_METHODS: dict[tuple[str, str], "Method"] = {}


@dataclass(frozen=True)
class Method:
    """A registered function, with its hyperparameters and the traits that the search needs to know.

    `register` creates one and `get_method` looks one up. Calling it calls the function, with defaults for
    omitted hyperparameters. The function takes its kind's input, then its hyperparameters by keyword:

    ==========  ====================  ==========================================================================
    Kind        Input                 Output
    ==========  ====================  ==========================================================================
    weighting   Sample                A `Weighter`. The recipe sets the norm and the length features.
    scorer      Sample                An array of shape (n_terms, n_classes) or (n_terms,). Higher is better.
    selector    Selection             An iterator of (size, pool indices), one for each of `selection.sizes`.
    reducer     Sample, dimensions    A `Transform` with at most `dimensions` output columns.
    classifier  Sample                A `Transform` that returns a dense score for every class, even one with
                                      no rows. For multi-label data, a positive score predicts the label.
    ==========  ====================  ==========================================================================

    It must be deterministic given its input and seed: it must not modify its input, read a clock or use
    global random state.

    Attributes
    ----------
    kind, name, citation : str
        As passed to `register`.
    function : callable
        The implementation. Its docstring is the method's description.
    settings : mapping of str to tuple
        The values to search for each hyperparameter. The first is the default.
    cost : float, default=1
        The approximate relative run time of one call: naive Bayes is 1, a linear SVM 5 and `stepwise` 300.
    signed : bool, default=False
        Whether its output can be negative.
    by_class : bool, default=True
        Whether a scorer returns a score for each class, which the recipe then aggregates.
    accepts_signed, accepts_sparse, accepts_multilabel : bool, default=True
        Whether it supports negative values, sparse input and multi-label targets.
    accepts_numeric : bool, default=True
        Whether it is meaningful for numeric and categorical columns, and not only for counts. Those columns are
        centered, so they also require `accepts_signed`.
    accepts_soft : bool, default=False
        Whether it supports weighted rows with soft labels, as distillation requires.
    keeps_documents : bool, default=False
        Whether the fitted model stores vectors of training documents.
    linear : bool, default=False
        Whether a classifier returns a single `LinearMap`.
    needs_reducer : bool, default=False
        Whether a classifier requires the low-dimensional output of a reducer.
    pool : int, optional
        The maximum number of input terms. A selector's hyperparameter `pool` overrides it. A scorer that
        declares none may read only `sample.table`.
    wrapper : bool, default=False
        Whether a selector calls the recipe's classifier, so that its path depends on the whole recipe.
    extends : bool, default=False
        Whether a selector's subset at each size is independent of the larger sizes requested.
    flat_cost : bool, default=False
        Whether a selector's run time depends on its pool rather than on k.
    clusters : bool, default=False
        Whether a selector keeps one term per cluster: k is then its pool, and the cluster count its size.
    needs_class_scores : bool, default=False
        Whether a selector requires a signed scorer with a score for each class.
    in_all : bool, default=True
        Whether it belongs to the search space `all`.

    Examples
    --------
    >>> from autofs.methods import get_method
    >>> method = get_method("selector", "threshold")
    >>> method.defaults
    {'cutoff': 0.05, 'relative': True}
    >>> method.wrapper
    False
    """

    kind: str
    name: str
    function: Callable[..., Any]
    citation: str
    settings: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    cost: float = 1
    signed: bool = False
    by_class: bool = True
    accepts_signed: bool = True
    accepts_sparse: bool = True
    accepts_multilabel: bool = True
    accepts_numeric: bool = True
    accepts_soft: bool = False
    keeps_documents: bool = False
    linear: bool = False
    needs_reducer: bool = False
    pool: int | None = None
    wrapper: bool = False
    extends: bool = False
    flat_cost: bool = False
    clusters: bool = False
    needs_class_scores: bool = False
    in_all: bool = True

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def is_built_in(self) -> bool:
        return self.function.__module__.startswith("autofs.")

    @property
    def supports_numeric_columns(self) -> bool:
        return self.accepts_numeric and self.accepts_signed

    @property
    def defaults(self) -> dict[str, Any]:
        return {setting: values[0] for setting, values in self.settings.items()}

    def __call__(self, *inputs: Any, **settings: Any) -> Any:
        return self.function(*inputs, **{**self.defaults, **settings})


def register(kind: str, name: str, citation: str = "", **traits: Any) -> Callable[[_Function], _Function]:
    """Return a decorator that registers a function as a method.

    The function's docstring is shown by `autofs methods`, so its first paragraph should be one sentence.
    A built-in method is a function in any public module of `autofs/methods/<kind>s/`; nothing else needs
    editing, except to regenerate docs/methods.md. A plugin is loaded from a search space's `imports`, from
    `--import`, or from an entry point in the group "autofs.methods".

    Parameters
    ----------
    kind : {"weighting", "scorer", "selector", "reducer", "classifier"}
        The pipeline step. `Method` gives each kind's signature.
    name : str
        The name used in search spaces and on the command line. It replaces any method of that kind and name.
    citation : str, default=""
        The publication that describes the method.
    **traits
        Attributes of `Method`, such as `settings`, `cost` and `pool`.

    Returns
    -------
    callable
        A decorator that returns the function unchanged.

    Raises
    ------
    InputError
        If `kind` is unknown.

    See Also
    --------
    autofs.methods.sample.Sample : The input of every kind but selectors.
    autofs.methods.selection.Selection : The input of a selector.

    Examples
    --------
    A selector receives a pool of terms, ranked by the recipe's scorer, and yields indices into that pool:

    >>> import numpy as np
    >>> from autofs.methods import get_method, register
    >>> @register("selector", "frequent", settings={"pool": (1000, 100)}, extends=True)
    ... def select_frequent(selection, pool):
    ...     "The terms of the pool with the highest document frequency."
    ...     ranking = np.argsort(-selection.sample.table.df, kind="stable")
    ...     for size in selection.sizes:
    ...         yield size, ranking[:size]

    A search space can now say `selector = "frequent"`. To run it outside a search:

    >>> from autofs.methods.sample import Sample
    >>> from autofs.methods.selection import Selection
    >>> X = np.array([[1, 0, 1], [1, 0, 1], [0, 1, 1], [0, 0, 1]])
    >>> sample = Sample.from_matrix(X, targets=np.eye(2)[[0, 0, 1, 1]])
    >>> selection, columns = Selection.from_sample(sample, sizes=[1, 2])
    >>> {size: columns[subset].tolist() for size, subset in get_method("selector", "frequent")(selection)}
    {1: [2], 2: [2, 0]}
    """
    if kind not in KINDS:
        raise build_unknown_name_error("kind of method", kind, KINDS)

    def register_function(function: _Function) -> _Function:
        _METHODS[kind, name] = Method(kind, name, function, citation, **traits)
        return function

    return register_function


def list_methods(kind: str | None = None) -> list[Method]:
    """Return the methods of `kind`, or all methods, sorted by kind and then by name."""
    _discover_methods()
    methods = [method for method in _METHODS.values() if kind in (None, method.kind)]
    return sorted(methods, key=lambda method: (KINDS.index(method.kind), method.name))


def get_method(kind: str, name: str) -> Method:
    """Return the method of `kind` registered as `name`, or raise an `InputError` that suggests similar names."""
    _discover_methods()
    if (kind, name) not in _METHODS:
        raise build_unknown_name_error(kind, name, [method.name for method in list_methods(kind)])
    return _METHODS[kind, name]


def list_plugins() -> list[Method]:
    """Return the user-registered methods, which must be sent to workers."""
    return [method for method in list_methods() if not method.is_built_in]


def register_plugins(plugins: list[Method]) -> None:
    """Register, in a worker, the `plugins` listed by the main process."""
    _discover_methods()
    _METHODS.update({(method.kind, method.name): method for method in plugins})


def import_plugin_files(paths: Iterable[Path]) -> None:
    """Execute each Python file in `paths`, so that it can `register` its methods."""
    for path in paths:
        if not path.is_file():
            raise InputError(f"There is no file {path} to import.")
        runpy.run_path(str(path))


@cache
def _discover_methods() -> None:
    """Import the public method modules and the entry points. Slow imports belong in functions or private modules."""
    for kind in KINDS:
        package = importlib.import_module(f"autofs.methods.{kind}s")
        for module in pkgutil.iter_modules(package.__path__):
            if not module.name.startswith("_"):
                importlib.import_module(f"{package.__name__}.{module.name}")
    for entry_point in entry_points(group="autofs.methods"):
        entry_point.load()
