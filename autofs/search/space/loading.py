"""Loads a search space from a preset, a TOML file or a dict, following `extends`."""

import hashlib
import json
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from autofs.errors import InputError, build_unknown_name_error
from autofs.features import TermKind, parse_kinds
from autofs.methods.registry import import_plugin_files
from autofs.search.space.definition import SearchSpace
from autofs.search.space.inline import INLINE_SPACE_NAME, InlineSpace, SpaceSource
from autofs.search.space.text_rules import parse_text_table
from autofs.search.space.values import ensure_list, parse_choices, parse_hyperparameter, parse_start

_PACKAGE_DIRECTORY = Path(__file__).parents[2]
# A wheel has the presets inside the package, and a checkout has them next to it.
PRESETS_DIRECTORY = next(
    parent / "search_spaces"
    for parent in (_PACKAGE_DIRECTORY, _PACKAGE_DIRECTORY.parent)
    if (parent / "search_spaces").is_dir()
)
_ROOT_PRESET = "default"
_RESERVED_KEYS = ("extends", "imports", "add", "sampler", "settings", "start", "text")
_SAMPLERS = ("tpe", "random")


def list_presets() -> list[str]:
    return sorted(path.stem for path in PRESETS_DIRECTORY.glob("*.toml"))


def load_space(name: SpaceSource) -> SearchSpace:
    """Return the preset called `name`, or else the space in the file or the dict `name`. This runs its `imports`."""
    if isinstance(name, InlineSpace):
        base = load_space(name.document.get("extends", _ROOT_PRESET))
        space = _extend_space(base, name.document, Path(INLINE_SPACE_NAME))
        space.validate()
        return space
    if name == INLINE_SPACE_NAME:
        raise InputError("The run's search space was defined in Python. Pass the same space= and classifier= again.")
    return _load_with_bases(name, directory=Path(), extending_paths=())


def identify_space_source(name: SpaceSource) -> dict[str, str | None]:
    """Return the `preset` that a valid space is or extends, and a `digest` of the user's files, or None if it has none.

    The digest covers the files' values and word lists, but not their paths or the preset's content.
    """
    documents = []
    directory = Path()
    while str(name) not in list_presets():
        if isinstance(name, InlineSpace):
            document = dict(name.document)
        else:
            path = directory / name
            directory = path.parent
            document = _read_document(path)
        name = str(document.pop("extends", _ROOT_PRESET))
        document.pop("imports", None)
        documents.append(document | {"text": parse_text_table(_get_table(document, "text"), directory)})
    digest = hashlib.sha256(json.dumps(documents, sort_keys=True, default=str).encode()).hexdigest()
    return {"preset": str(name), "digest": digest if documents else None}


def _load_with_bases(name: str | Path, directory: Path, extending_paths: tuple[Path, ...]) -> SearchSpace:
    """Load `name`, relative to `directory`. `extending_paths` are the files that extend it, to detect a cycle."""
    path = _find_space_file(name, directory)
    if path.resolve() in extending_paths:
        raise InputError(f"{path} extends itself. Let it extend a preset.")
    document = _read_document(path)
    if path == PRESETS_DIRECTORY / f"{_ROOT_PRESET}.toml":
        base = SearchSpace(name="", choices={})
    else:
        base_name = str(document.get("extends", _ROOT_PRESET))
        base = _load_with_bases(base_name, path.parent, (*extending_paths, path.resolve()))
    try:
        space = _extend_space(base, document, path)
        space.validate()
    except InputError as error:
        raise InputError(f"In {path}: {error}") from None
    return space


def _find_space_file(name: str | Path, directory: Path) -> Path:
    path = PRESETS_DIRECTORY / f"{name}.toml" if str(name) in list_presets() else directory / name
    if path.is_file():
        return path
    if path.suffix or len(Path(name).parts) > 1:
        raise InputError(f"There is no file {path}. Give a TOML file, or one of: {', '.join(list_presets())}.")
    raise build_unknown_name_error("search space", str(name), list_presets())


def _read_document(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a TOML file that can be read: {error}.") from None


def _extend_space(base: SearchSpace, document: dict[str, Any], path: Path) -> SearchSpace:
    """Return `base` as modified by `document`, which was read from `path`."""
    import_plugin_files(path.parent / str(script) for script in ensure_list(document.get("imports", [])))
    space = replace(
        base,
        name=path.stem,
        choices=_merge_choices(base, document),
        hyperparameters={**base.hyperparameters, **_parse_settings_table(_get_table(document, "settings"))},
        starts=[*map(parse_start, ensure_list(document.get("start", []))), *base.starts],
        text={**base.text, **parse_text_table(_get_table(document, "text"), path.parent)},
        sampler=document.get("sampler", base.sampler),
    )
    if space.sampler not in _SAMPLERS:
        raise build_unknown_name_error("sampler", str(space.sampler), _SAMPLERS)
    return space


def _merge_choices(base: SearchSpace, document: dict[str, Any]) -> dict[str, list[Any]]:
    """Return the choices of `base`, replaced by top-level keys and then extended by the `[add]` table."""
    choices = dict(base.choices)
    for key, values in document.items():
        if key not in _RESERVED_KEYS:
            choices[key] = parse_choices(key, values, reserved_keys=_RESERVED_KEYS)
    for key, values in _get_table(document, "add").items():
        choices[key] = list(dict.fromkeys([*choices.get(key, []), *parse_choices(key, values)]))
    # These keys configure only stems, which most presets lack.
    configures_stems = bool(_get_table(document, "text").keys() & {"language", "roots"})
    if configures_stems and "terms" not in document and TermKind.STEMS not in parse_kinds(choices["terms"][0]):
        choices["terms"] = [f"{choices['terms'][0]}+stems", *choices["terms"]]
    return choices


def _parse_settings_table(table: dict[str, Any]) -> dict[str, list[Any]]:
    return {
        f"{method_name}.{name}": parse_hyperparameter(method_name, name, values)
        for method_name in table
        for name, values in _get_table(table, method_name).items()
    }


def _get_table(document: dict[str, Any], key: str) -> dict[str, Any]:
    table = document.get(key, {})
    if not isinstance(table, dict):
        raise InputError(f"{key} must be a table, as in docs/search-spaces.md.")
    return table
