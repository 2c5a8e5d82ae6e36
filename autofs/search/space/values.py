"""Validates the TOML values of a search space: choices, hyperparameters and starting recipes."""

from collections.abc import Callable
from math import inf
from typing import Any, NamedTuple

from autofs.errors import InputError, build_unknown_name_error
from autofs.features import parse_kinds
from autofs.methods import KINDS, get_method, list_methods
from autofs.methods.scorers.ranking import SCORE_AGGREGATIONS
from autofs.methods.weightings.normalization import NORMS
from autofs.records.recipe import DEFAULT_CHOICES, PRECISIONS


class _Constraint(NamedTuple):
    is_satisfied: Callable[[Any], bool]
    description: str


def _is_positive_integer(value: Any) -> bool:
    return type(value) is int and value >= 1


def _build_range_check(min_value: float, max_value: float) -> Callable[[Any], bool]:
    return lambda value: type(value) in (int, float) and min_value <= value <= max_value


_BOOLEAN = _Constraint(lambda value: type(value) is bool, "true or false")
_UNIT_INTERVAL = _Constraint(_build_range_check(0, 1), "numbers from 0 to 1")
_CONSTRAINTS = {
    "k": _Constraint(_is_positive_integer, 'whole numbers from 1, or "all"'),
    "clusters": _Constraint(_is_positive_integer, "whole numbers from 1"),
    "min_df": _Constraint(_is_positive_integer, "whole numbers of documents, from 1"),
    "max_df": _Constraint(_build_range_check(1e-9, 1), "fractions of the documents, above 0 and up to 1"),
    "lead": _Constraint(_build_range_check(0, 100), "numbers from 0 to 100"),
    "length_power": _UNIT_INTERVAL,
    "balance": _UNIT_INTERVAL,
    "length_features": _BOOLEAN,
    "distil": _BOOLEAN,
    "precision": _Constraint(lambda value: type(value) is int and value in PRECISIONS, "4 or 8, the bits of a weight"),
}
_RECIPE_KEYS = (*DEFAULT_CHOICES, "precision")
_POSITIVE_HYPERPARAMETERS = ("C", "pool", "alpha", "population", "penalty", "hidden")


def ensure_list(value: Any) -> list[Any]:
    """Return `value` if it is a list, and otherwise a list of it alone."""
    return value if isinstance(value, list) else [value]


def parse_choices(key: str, values: Any, reserved_keys: tuple[str, ...] = ()) -> list[Any]:
    """Return the distinct options that `values` gives for the recipe key `key`, with "*" expanded.

    `reserved_keys` are offered as corrections of an unknown `key`, besides the recipe keys.
    """
    if key not in _RECIPE_KEYS:
        raise build_unknown_name_error("key", key, [*_RECIPE_KEYS, *reserved_keys])
    options: list[Any] = []
    for value in _ensure_non_empty_list(key, values):
        if key in KINDS and value == "*":
            options += [method.name for method in list_methods(key) if method.in_all]
        else:
            options.append(_parse_choice(key, value))
    return list(dict.fromkeys(options))


def parse_hyperparameter(method_name: str, name: str, values: Any) -> list[Any]:
    """Return `values` as a list, if each is valid for the hyperparameter `name` of `method_name`."""
    declarations = {method.name: method.settings for method in list_methods() if method.settings}
    if method_name not in declarations:
        raise build_unknown_name_error("method with settings called", method_name, declarations)
    if name not in declarations[method_name]:
        raise build_unknown_name_error(f"{method_name} setting", name, declarations[method_name])
    declared_values = declarations[method_name][name]
    values = _ensure_non_empty_list(name, values)
    for value in values:
        if value in declared_values:
            continue
        if all(isinstance(option, str) for option in declared_values):
            raise build_unknown_name_error(f"value of {method_name}'s {name} called", str(value), declared_values)
        if not _is_valid_number(name, value, declared_values):
            raise InputError(f"{method_name}'s {name} takes values like {declared_values[0]!r}, not {value!r}.")
    return values


def parse_start(table: Any) -> dict[str, Any]:
    """Return the partial recipe of one `[[start]]` table."""
    if not isinstance(table, dict):
        raise InputError("Write each starting recipe as a [[start]] table.")
    start: dict[str, Any] = {}
    for key, value in table.items():
        if isinstance(value, dict):  # TOML parses `logistic.C = 1` as a nested table.
            for name, hyperparameter_value in value.items():
                start[f"{key}.{name}"] = parse_hyperparameter(key, name, hyperparameter_value)[0]
        else:
            start[key] = value if key == "count" else parse_choices(key, value)[0]
    return start


def _ensure_non_empty_list(key: str, values: Any) -> list[Any]:
    if values == []:
        raise InputError(f"{key} lists nothing. Give it a value, or leave it out.")
    return ensure_list(values)


def _parse_choice(key: str, value: Any) -> Any:
    if key == "reducer" and value == "none":
        return None
    if key == "k" and value == "all":
        return DEFAULT_CHOICES["k"]
    if key in KINDS:
        return get_method(key, str(value)).name
    if key == "terms":
        parse_kinds(str(value))
    elif key in ("norm", "combine"):
        valid_names = NORMS if key == "norm" else SCORE_AGGREGATIONS
        if value not in valid_names:
            raise build_unknown_name_error(key, str(value), valid_names)
    elif not _CONSTRAINTS[key].is_satisfied(value):
        raise InputError(f"{key} takes {_CONSTRAINTS[key].description}, not {value!r}.")
    return value


def _is_valid_number(name: str, value: Any, declared_values: Any) -> bool:
    """Return whether `value` is finite, in range, and of a numeric type that `declared_values` use."""
    valid_types = {type(option) for option in declared_values} - {str, type(None)}
    if not valid_types or float in valid_types:
        valid_types.add(int)
    if type(value) not in valid_types or not 0 <= value < inf:
        return False
    return value != 0 or name not in _POSITIVE_HYPERPARAMETERS
