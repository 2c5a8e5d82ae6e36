"""The configuration of a search, and the validation of its options."""

import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, fields
from math import isfinite
from numbers import Integral
from pathlib import Path
from typing import Any

from autofs.corpus import ReadOptions
from autofs.corpus.io.word_list import read_word_list
from autofs.errors import InputError, build_unknown_name_error
from autofs.records.front import SIZE_UNITS
from autofs.records.run import DataSource
from autofs.runtime.metadata import SearchSettings
from autofs.search.space.inline import InlineSpace
from autofs.workflows.optimize.python_options import convert_python_options

DEFAULT_TIME_SECONDS = 60.0
_MAX_SEED = 2**32 - 1


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def format_flag(option_name: str) -> str:
    """Return the command-line spelling of an option: `--max-features` for `max_features`."""
    return "--" + option_name.replace("_", "-")


def _read_words(words: Any) -> list[str]:
    return read_word_list(words) if is_path(words) else list(map(str, words))


def _define_option(
    default: Any, convert: Callable[[Any], Any] | None = None, *, min_value: int | None = None, fixed: bool = False
) -> Any:
    """Return a field of SearchConfig. `convert` normalizes a user's value; a `fixed` one cannot change on resume."""
    return field(default=default, metadata={"convert": convert, "min_value": min_value, "fixed": fixed})


@dataclass(frozen=True)
class SearchConfig:
    """A field without a docstring is the option of the same name of `autofs optimize`."""

    test_size: float = _define_option(SearchSettings.test_size, float, fixed=True)
    time: float | None = _define_option(None, float)
    trials: int | None = _define_option(None, int, min_value=1)
    generations: int | None = _define_option(None, int, min_value=1, fixed=True)
    max_features: int | None = _define_option(None, int, min_value=1, fixed=True)
    metric: str | None = _define_option(None, fixed=True)
    min_precision: str | None = _define_option(None, fixed=True)
    count: str = _define_option(SearchSettings.count, fixed=True)
    space: str | InlineSpace = _define_option(SearchSettings.space, fixed=True)  # noqa: RUF009
    folds: int | None = _define_option(None, int, min_value=1, fixed=True)
    keep: Sequence[str] = _define_option((), _read_words, fixed=True)
    ban: Sequence[str] = _define_option((), _read_words, fixed=True)
    seed: int = _define_option(SearchSettings.seed, int, fixed=True)
    jobs: int | None = _define_option(None, int, min_value=1)
    out: Path | None = _define_option(None, Path)  # noqa: RUF009
    unlabeled: Any = None
    teacher: Any = None
    off_topic: Any = None
    resume: bool = False
    scheduler: str | None = None
    is_temporary: bool = False
    """Whether the run directory is deleted afterwards. It then gets no report, and is not marked as the latest."""
    cv: Any = None
    """A scikit-learn splitter, or pairs of training and validation indices, instead of `folds`."""
    classifier: Any = None
    """Always None after `build_search_config`, which makes it part of `space`."""
    scorer: Callable[..., float] | None = None
    """The callable that `metric` names, if the user gave one."""
    callbacks: Sequence[Callable[..., Any]] = ()
    """Functions of an Optuna study and its latest trial."""
    explicit_options: frozenset[str] = frozenset()
    """The names of the options that the user set, which must match those of a resumed run."""
    source: DataSource | None = None
    """The files that were read."""

    def __post_init__(self) -> None:
        for name, min_value in _get_option_properties("min_value").items():
            value = getattr(self, name)
            if value is not None and value < min_value:
                raise InputError(f"{format_flag(name)} must be at least {min_value}, not {value}.")
        if self.time is not None and not (self.time > 0 and isfinite(self.time)):
            raise InputError(f"--time is a number of seconds above 0, not {self.time:g}.")
        if not 0 <= self.seed <= _MAX_SEED:
            raise InputError(f"--seed is a whole number from 0 to {_MAX_SEED}, not {self.seed}.")
        if self.cv is not None and self.folds is not None:
            raise InputError("cv and folds are mutually exclusive. Give one of them.")
        if self.count not in SIZE_UNITS:
            raise build_unknown_name_error("--count", self.count, SIZE_UNITS)
        if self.max_features is not None and len(self.keep) > self.max_features:
            raise InputError(
                f"--keep lists {len(self.keep)} terms, more than --max-features {self.max_features}. Raise it."
            )

    @property
    def seconds(self) -> float | None:
        """The time limit, or None if only `trials` limits the search."""
        return DEFAULT_TIME_SECONDS if self.time is None and self.trials is None else self.time

    def to_settings(self) -> SearchSettings:
        """Return the options that the journal records."""
        values = {name: getattr(self, name) for name in FIXED_ON_RESUME}
        values |= {"keep": list(self.keep), "ban": list(self.ban), "space": str(self.space)}
        return SearchSettings(**values, trials=self.trials, time=self.seconds)


def _get_option_properties(property_name: str) -> dict[str, Any]:
    """Return the argument `property_name` of `_define_option`, by option name, where it is set."""
    properties = {option.name: option.metadata.get(property_name) for option in fields(SearchConfig)}
    return {name: value for name, value in properties.items() if value not in (None, False)}


# A resumed run takes these from its journal, since its trials are not comparable under other values.
FIXED_ON_RESUME = tuple(_get_option_properties("fixed"))


def build_search_config(test: object = None, **options: Any) -> SearchConfig:
    """Return the configuration for a user's `options`, which may be paths or NumPy scalars. None means unset.

    `test` is the user's separate test set, if any.
    """
    values = convert_python_options({name: value for name, value in options.items() if value is not None})
    if test is not None and values.get("test_size"):
        raise InputError("--test and --test-size both define the test set. Give one of them.")
    if isinstance(values.get("cv"), Integral) and "folds" not in values:
        values["folds"] = values.pop("cv")
    for name, convert in _get_option_properties("convert").items():
        if name not in values:
            continue
        if convert is int and not isinstance(values[name], Integral):
            raise InputError(f"{name} must be a whole number, not {values[name]!r}.")
        values[name] = convert(values[name])
    return SearchConfig(**values, explicit_options=frozenset(values))


def describe_source(corpus: Any, test: Any, options: ReadOptions) -> DataSource:
    """Return `SearchConfig.source` for the user's `corpus` and `test` arguments."""
    # The fields of ReadOptions are public, so their names are stable enough to store.
    return DataSource(corpus_path=resolve_path(corpus), test_path=resolve_path(test), read_options=asdict(options))


def resolve_path(source: Any) -> str | None:
    """Return the absolute path of `source`, or None for rows from memory or standard input."""
    return str(Path(source).absolute()) if is_path(source) and source != "-" else None
