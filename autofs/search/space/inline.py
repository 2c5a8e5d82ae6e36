"""A search space from Python: a dict with the keys of a TOML file, whose classifiers may be estimators."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autofs.errors import InputError
from autofs.runtime.metadata import SearchSettings

INLINE_SPACE_NAME = "(python)"


@dataclass(frozen=True)
class InlineSpace:
    """`document` is as if parsed from a TOML file in the working directory."""

    document: dict[str, Any]

    def __str__(self) -> str:
        return INLINE_SPACE_NAME


SpaceSource = str | Path | InlineSpace


def build_space_source(space: Any, classifier: Any = None) -> str | InlineSpace:
    """Return the source of a user's `space`, with its classifiers replaced by `classifier`. Either may be None.

    Estimators are validated, and registered as methods.
    """
    if space is None:
        space = SearchSettings.space
    if isinstance(space, InlineSpace):
        space = space.document
    if isinstance(space, str | os.PathLike):
        if classifier is None:
            return os.fspath(space)
        space = {"extends": space}
    if not isinstance(space, Mapping):
        raise InputError(f"space must be a preset's name, a TOML file or a dict, not {space!r}.")
    if classifier is not None:
        if "classifier" in space:
            raise InputError(
                "classifier and the key 'classifier' of space both name the classifiers. Give one of them."
            )
        space = {**space, "classifier": classifier}
    return InlineSpace(_convert_value("space", space))


def _convert_value(key: str, value: Any) -> Any:
    """Return `value`, given for `key`, in the types of parsed TOML."""
    if isinstance(value, Mapping):
        return {str(name): _convert_value(name, item) for name, item in value.items()}
    if isinstance(value, list | tuple | range | np.ndarray):
        return [_convert_value(key, item) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if key == "reducer" and value is None:
        return "none"
    if key == "classifier" and not isinstance(value, str):
        from autofs.methods.estimators import register_estimator

        return register_estimator(value)
    if not (value is None or isinstance(value, str | int | float)):
        raise InputError(f"The key {key!r} of space takes strings, numbers, lists or dicts, not {value!r}.")
    return value
