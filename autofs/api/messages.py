"""Errors and warnings for Python callers, who write `max_features` where the command line has `--max-features`."""

import logging
import os
import re
import shlex
import warnings
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, fields
from functools import wraps
from inspect import signature
from pathlib import PurePath
from typing import Any, ParamSpec, TypeVar

from autofs.corpus import Corpus, ReadOptions
from autofs.errors import InputError
from autofs.utils.formatting import escape_control_characters

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

LOGGER = logging.getLogger("autofs")
READ_OPTION_NAMES = tuple(definition.name for definition in fields(ReadOptions))

# The options that take no value, and the arguments that stand for them.
_FLAGS = {
    "header": "header=True",
    "no_header": "header=False",
    "keep_label_case": "keep_label_case=True",
    "compact": "compact=True",
    "refit": "refit=True",
    "resume": "resume=True",
}
# An unquoted word after an option is prose, unless it is one of these.
_BARE_VALUES = ("quick", "words", "macro-f1", "utf-8", "html", "none")

_SHELL_STRING = r"""'[^'\n]*'(?:"'"'[^'\n]*')*"""
_VALUE = rf"""{_SHELL_STRING}|"[^"\n]*"|(?:\d+(?:\.\d+)?|{"|".join(_BARE_VALUES)})(?![\w-])"""
_OPTION = (
    r"(?<![^\s(])--(?P<name>[a-z]+(?:-[a-z]+)*)(?![\w/\\-]|\.\w)"
    rf"(?P<values> (?:{_VALUE})(?: --(?P=name) (?:{_VALUE}))*)?"
)
_VERBATIM = (
    r"""(?<!\w)'(?:[^'\\\n]|\\.)*'""",
    r'''(?<!\w)"(?:[^"\\\n]|\\.)*"''',
    r"`[^`\n]*`",
    # A printed shell command extends to the end of its line.
    r"\bautofs (?:compare|evaluate|explain|export|log|optimize|predict|retrain|score|show|ui)\b.*",
)


@dataclass(frozen=True)
class OptionTranslator:
    """Rewrites the command-line options in a message as keyword arguments.

    Quoted text, paths, shell commands and options that are not in `keyword_by_option` stay as they are.
    """

    keyword_by_option: Mapping[str, str] = field(default_factory=dict)
    """By the option's name, without its leading hyphens and with `_` for `-`."""
    literals: tuple[str, ...] = ()
    """The caller's own strings, such as paths, which a message may contain unquoted."""

    def translate(self, message: str) -> str:
        literals = sorted(self.literals, key=len, reverse=True)
        return re.sub("|".join([*map(re.escape, literals), *_VERBATIM, _OPTION]), self._replace_match, message)

    def _replace_match(self, match: re.Match[str]) -> str:
        option = (match["name"] or "").replace("-", "_")
        keyword = self.keyword_by_option.get(option.removeprefix("no_"))
        if keyword is None:
            return match[0]
        values = match["values"] or ""
        if option in _FLAGS:
            return _FLAGS[option] + values
        arguments = [_format_value(value) for value in re.findall(_VALUE, values)]
        if len(arguments) > 1:
            return f"{keyword}=[{', '.join(arguments)}]"
        return f"{keyword}={arguments[0]}" if arguments else keyword


def _format_value(value: str) -> str:
    """Return the Python literal of an option's `value`."""
    if value in _BARE_VALUES:
        return repr(value)
    has_shell_escapes = "'\"'\"'" in value
    return repr(shlex.split(value)[0]) if has_shell_escapes else value


_active_translator: ContextVar[OptionTranslator | None] = ContextVar("active_translator", default=None)


def get_translator() -> OptionTranslator:
    """Return the translator of the entry point that is running. Outside one, it changes nothing."""
    return _active_translator.get() or OptionTranslator()


def translate_options(
    *keywords: str, **keyword_by_option: str
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """Return a decorator for an entry point, whose errors and warnings then name keywords instead of options.

    The keywords are the function's parameters, an estimator's parameters for its method, and `keywords`.
    Pass `option="keyword"` where the two names differ.
    """

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        names = [*signature(function).parameters, *keywords]

        @wraps(function)
        def call_function(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
            instance: Any = args[0] if args and names[0] == "self" else None
            estimator_parameters = instance.get_params(deep=False) if hasattr(instance, "get_params") else {}
            translator = OptionTranslator(
                keyword_by_option={name: name for name in (*names, *estimator_parameters)} | keyword_by_option,
                literals=_find_literals([*args, *kwargs.values(), *estimator_parameters.values()]),
            )
            token = _active_translator.set(translator)
            try:
                return function(*args, **kwargs)
            except InputError as error:
                error.args = (translator.translate(str(error)),)
                raise
            finally:
                _active_translator.reset(token)

        return call_function

    return decorate


def _find_literals(arguments: Iterable[Any]) -> tuple[str, ...]:
    """Return the strings and path components in `arguments` that contain something like an option."""
    paths = [os.fsdecode(argument) for argument in arguments if isinstance(argument, str | os.PathLike)]
    return tuple(part for path in paths for part in PurePath(path).parts if "--" in part.lstrip("-"))


def format_message(text: str, translator: OptionTranslator | None = None) -> str:
    """Return `text` with keywords for options, and with control characters escaped."""
    return escape_control_characters((translator or get_translator()).translate(text))


def emit_warning(text: str | None) -> None:
    """Raise `text`, if there is one, as a Python warning."""
    if text:
        warnings.warn(format_message(text), stacklevel=2)


def warn_about_skipped_rows(corpus: Corpus, subject: str = "rows") -> None:
    if corpus.skipped:
        reasons = ", ".join(f"{row_count:,} ({reason})" for reason, row_count in corpus.skipped.items())
        emit_warning(f"autofs left out {subject}: {reasons}.")
