"""Conversion of the keyword arguments that several entry points share."""

from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from inspect import signature
from typing import Any

from autofs.api.messages import READ_OPTION_NAMES
from autofs.corpus import ReadOptions
from autofs.errors import InputError, build_unknown_name_error
from autofs.workflows.optimize.config import SearchConfig


def select_search_options(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the `arguments` that are fields of SearchConfig."""
    return {field.name: arguments[field.name] for field in fields(SearchConfig) if field.name in arguments}


def build_read_options(keywords: Mapping[str, Any], entry_point: Callable[..., Any]) -> ReadOptions:
    """Return ReadOptions from the extra `keywords` of `entry_point`. An unknown keyword raises TypeError."""
    for name in keywords:
        if name not in READ_OPTION_NAMES:
            parameters = signature(entry_point).parameters.values()
            own_names = [parameter.name for parameter in parameters if parameter.kind != parameter.VAR_KEYWORD]
            raise TypeError(*build_unknown_name_error("keyword", name, [*own_names, *READ_OPTION_NAMES]).args)
    return ReadOptions(**keywords)


def add_column_names(options: ReadOptions, labels: Any, groups: Any, sample_weight: Any = None) -> ReadOptions:
    """Return `options` for a file whose columns are named by `labels`, `groups` and `sample_weight`."""
    if not all(isinstance(column, str | None) for column in (labels, groups, sample_weight)):
        raise InputError(
            "One string is read as a file's path, and then labels, groups and sample_weight name its columns. "
            "To pass the data itself, pass a list of texts."
        )
    return replace(
        options, label=labels or options.label, group=groups or options.group, weight=sample_weight or options.weight
    )
