"""`autofs compare` from Python."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from autofs.api.messages import READ_OPTION_NAMES, translate_options
from autofs.errors import InputError
from autofs.workflows.compare import Comparison, ComparisonConfig, run_comparison

__all__ = ["Comparison", "Setup", "compare"]

_translate_setup_options = translate_options(
    *(field.name for field in fields(ComparisonConfig)),
    *READ_OPTION_NAMES,
    **{"k": "sizes", "with": "shared", "method": "methods", "space": "spaces"},
)


class Setup(ComparisonConfig):
    """The methods and search spaces that `compare` evaluates, and how.

    Parameters
    ----------
    methods : sequence of str
        Methods such as "ig", combinations such as "chi2+chiclust", or kinds such as "scorers".
        Without `methods` and `spaces`, nine common selection methods.
    spaces : sequence of str
        Search spaces, as presets or TOML files.
    shared : sequence of str
        Methods to add to the recipe of each of `methods`.
    sizes : sequence of int
        The model sizes at which each method is evaluated.
    folds : int
        The number of cross-validation folds.
    trials : int
        The number of trials in each search of a space.
    count, metric, seed, jobs, out
        As for `autofs.optimize`.
    reading : ReadOptions
        How each corpus is read.

    Examples
    --------
    >>> from autofs.api.comparison import Setup
    >>> Setup(methods=["ig", "chi2"], sizes=[50, 10]).sizes
    (10, 50)
    """

    @_translate_setup_options
    def __post_init__(self) -> None:
        for name in ("methods", "spaces", "shared"):
            if isinstance(getattr(self, name), str):
                raise InputError(f"{name} must be a list of names, not one string: [{getattr(self, name)!r}].")
        if self.out is not None:
            object.__setattr__(self, "out", Path(self.out))
        super().__post_init__()


@_translate_setup_options
def compare(
    sources: Sequence[str | Path],
    setup: Setup,
    on_corpus: Callable[[Any], None] = lambda dataset: None,
    on_step: Callable[[str], None] = lambda description: None,
) -> Comparison:
    """Compare methods and search spaces on the same cross-validation folds of one or more corpora.

    Parameters
    ----------
    sources : sequence of paths
        Labelled files, or directories with a `train` file and optionally a `test` file.
    setup : Setup
        What to compare.
    on_corpus : callable
        Called before each corpus, with an object that has its `name`, `train`, `test`, `folds` and `metric`.
    on_step : callable
        Called with a description of each step.

    Returns
    -------
    Comparison
        `to_json()` gives the output of `autofs compare --json`, and `folder` is the output directory.
        After Ctrl-C it holds the finished results, and `interrupted` is True.

    Examples
    --------
    >>> from autofs.api.comparison import Setup, compare
    >>> setup = Setup(methods=["ig", "chi2"], sizes=[10], folds=2, jobs=1)
    >>> list(compare(["examples/tickets.csv"], setup).contenders)
    ['ig', 'chi2']
    """
    if isinstance(sources, str | os.PathLike) or not len(sources):
        raise InputError(f"sources must be a list of one or more paths, not {sources!r}.")
    return run_comparison(sources, setup, on_corpus, on_step)
