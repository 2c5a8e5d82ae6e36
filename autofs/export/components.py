"""Traversal of a model's components, and which of them an export as source code supports."""

from collections.abc import Iterator
from typing import Any

from autofs.runtime.columns import get_column_types
from autofs.runtime.component import ModelComponent
from autofs.runtime.maps import Chain, LinearMap, Presence, Rectifier, Sum
from autofs.runtime.model import Model
from autofs.runtime.schema import get_stored_fields
from autofs.runtime.shares import Shares
from autofs.runtime.text.tokenizer import ROOT_MARK
from autofs.runtime.trees import Trees

# Exact classes: a plugin's subclass may override `transform`.
_SOURCE_CODE_CLASSES = (LinearMap, Chain, Sum, Presence, Rectifier, Shares, Trees)


def iter_components(value: Any) -> Iterator[ModelComponent]:
    """Yield each component in `value`, a component or a list, and all those nested in it."""
    if isinstance(value, ModelComponent):
        yield value
        value = list(get_stored_fields(value).values())
    if isinstance(value, list):
        for item in value:
            yield from iter_components(item)


def describe_unsupported_step(model: Model) -> str | None:
    """Return why the reducer or classifier of `model` cannot be written as source code, or None if both can."""
    for kind, step in (("reducer", model.reducer), ("classifier", model.classifier.scoring)):
        if not all(type(component) in _SOURCE_CODE_CLASSES for component in iter_components(step)):
            name = (model.metadata.recipe or {}).get(kind)
            subject = f"{kind}, {name}," if name else kind
            return f"its {subject} is neither linear nor a small network nor made of trees"
    return None


def list_text_terms(model: Model) -> list[str]:
    """Return the model's terms, with the empty term, which matches no text, in place of each input column."""
    pairs = zip(model.counter.terms, get_column_types(model.counter), strict=True)
    return ["" if column_type else term for term, column_type in pairs]


def has_roots(model: Model) -> bool:
    """Return whether any term of `model` contains a stem or a lemma."""
    return any(token[1:].endswith(ROOT_MARK) for term in list_text_terms(model) for token in term.split(" "))
