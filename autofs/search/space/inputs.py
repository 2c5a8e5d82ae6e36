"""Adapts a search space to its input: text, a matrix of counts, a table, or text with columns."""

from dataclasses import replace
from typing import Any

from autofs.search.space.definition import SearchSpace
from autofs.search.space.loading import PRESETS_DIRECTORY, load_space

# Without text these keys have no effect, so searching them would repeat trials.
_CHOICES_WITHOUT_TEXT: dict[str, list[Any]] = {
    "terms": ["words"],
    "lead": [0],
    "length_power": [0],
    "length_features": [False],
}
_HYPERPARAMETERS_WITHOUT_TEXT: dict[str, list[Any]] = {
    "stepwise.length_power": [0],
    "stepwise.length_features": [False],
}
_CHOICES_WITHOUT_COUNTS: dict[str, list[Any]] = {
    "min_df": [2],
    "max_df": [1.0],
    "weighting": ["tf"],
    "norm": ["none"],
}


def adapt_space(space: SearchSpace, input_kind: str) -> SearchSpace:
    """Return `space` for `input_kind`: "text", "counts", "table" or "mixed".

    Raises InputError if every method of some kind is unsuitable.
    """
    if input_kind == "text":
        return space
    space = _replace_defaults(space, input_kind)
    if input_kind != "mixed":
        space = replace(space, hyperparameters={**space.hyperparameters, **_HYPERPARAMETERS_WITHOUT_TEXT})
        space = space.with_choices(**_CHOICES_WITHOUT_TEXT)
    if input_kind == "table":
        space = space.with_choices(**_CHOICES_WITHOUT_COUNTS)
    return space if input_kind == "counts" else space.restrict_to_numeric()


def _replace_defaults(space: SearchSpace, input_kind: str) -> SearchSpace:
    """Replace what `space` inherits from `default` with the defaults for `input_kind`."""
    input_space = load_space(PRESETS_DIRECTORY / "inputs" / f"{input_kind}.toml")
    default_space = load_space("default")
    choices = dict(space.choices)
    for key, default_values in default_space.choices.items():
        # Values from an [add] table follow the inherited ones.
        if choices[key][: len(default_values)] == default_values:
            choices[key] = list(dict.fromkeys([*input_space.choices[key], *choices[key][len(default_values) :]]))
    inherited_count = len(default_space.starts)
    input_starts = input_space.starts if input_kind == "mixed" else input_space.starts[:-inherited_count]
    return replace(
        space,
        choices=choices,
        hyperparameters={**input_space.hyperparameters, **space.hyperparameters},
        starts=[*space.starts[:-inherited_count], *input_starts],
    )
