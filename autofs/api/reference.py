"""The API reference, docs/api.md, generated from NumPy-style docstrings.

`python -m autofs.api.reference` prints that page.
"""

import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from pkgutil import resolve_name
from typing import Any

import autofs

_SUBMODULE_NAMES = (
    "autofs.api.scoring.score_terms",
    "autofs.api.comparison.compare",
    "autofs.api.comparison.Setup",
    "autofs.corpus.ReadOptions",
)
_CLASSES_WITH_MEMBERS = ("Run", "AutoFSClassifier", "TermSelector", "TermReducer")
_SECTION_HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
_LIST_SECTIONS = ("Parameters", "Attributes", "Returns", "Raises", "See Also")
_MAX_SIGNATURE_WIDTH = 100
_HEADER = """\
# API reference

<!-- Generated: python -m autofs.api.reference > docs/api.md -->

[Python](python.md) introduces these names. The examples run from the repository's root, after:

```pycon
>>> import pandas as pd
>>> import autofs
>>> tickets = pd.read_csv("examples/tickets.csv")
>>> texts = tickets["text"]
>>> labels = tickets["label"]
```

`autofs.load()` opens the latest run, and `run` is such a run. `autofs.__version__` is the installed version."""


def list_public_objects() -> dict[str, Any]:
    """Return the public functions and classes by qualified name: first those of `autofs`, functions before classes."""
    names = sorted((name for name in autofs.__all__ if not name.startswith("_")), key=lambda name: name[0].isupper())
    return {name: resolve_name(name) for name in (*(f"autofs.{name}" for name in names), *_SUBMODULE_NAMES)}


def list_public_members(value: Any) -> dict[str, Any]:
    """Return the methods and properties that `value` itself defines, if the reference lists its members."""
    if value.__name__ not in _CLASSES_WITH_MEMBERS:
        return {}
    # scikit-learn adds methods such as `set_fit_request` to each estimator class.
    return {
        name: member
        for name, member in vars(value).items()
        if not name.startswith("_") and (isinstance(member, property) or inspect.isfunction(member))
    }


def parse_docstring(value: Any) -> tuple[str, dict[str, str]]:
    """Return the description in the docstring of `value`, and the body of each section by title."""
    description, *parts = _SECTION_HEADING.split(inspect.cleandoc(value.__doc__ or ""))
    return description.strip(), {title: body.strip("\n") for title, body in zip(parts[::2], parts[1::2], strict=True)}


def render_page() -> str:
    """Return the reference as Markdown."""
    blocks = [_HEADER]
    for name, value in list_public_objects().items():
        blocks += _render_entry("##", name, value)
        for member_name, member in list_public_members(value).items():
            blocks += _render_entry("###", f"{value.__name__}.{member_name}", member)
    return "\n\n".join(blocks) + "\n"


def _render_entry(heading_mark: str, name: str, value: Any) -> Iterator[str]:
    yield f"{heading_mark} `{name}`"
    is_exception = inspect.isclass(value) and issubclass(value, Exception)
    if callable(value) and not is_exception:
        yield f"```text\n{_format_signature(name.rpartition('.')[2], value)}\n```"
    description, sections = parse_docstring(value)
    yield description
    for title, body in sections.items():
        if title == "Examples":
            for paragraph in body.split("\n\n"):
                yield f"```pycon\n{paragraph}\n```" if paragraph.startswith(">>>") else paragraph
        else:
            yield f"**{title}**"
            yield _render_list(body) if title in _LIST_SECTIONS else body


def _format_signature(name: str, function: Any) -> str:
    """Return the signature without annotations. A default that is not a literal is shown as `...`."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name == "self":
            continue
        is_literal = parameter.default is parameter.empty or "<" not in repr(parameter.default)
        default = parameter.default if is_literal else ...
        parameters.append(parameter.replace(annotation=parameter.empty, default=default))
    text = name + str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")
    return textwrap.fill(text, _MAX_SIGNATURE_WIDTH, subsequent_indent="    ", break_on_hyphens=False)


def _render_list(body: str) -> str:
    """Return a bullet for each `name : type` line of `body` and its indented description."""
    bullets = []
    for entry in re.split(r"\n+(?=\S)", body):
        declaration, _, description = entry.partition("\n")
        name, _, type_name = declaration.partition(" : ")
        label = f"`{name}` ({type_name})" if type_name else f"`{name}`"
        bullets.append(f"- {label}: {' '.join(description.split())}".removesuffix(": "))
    return "\n".join(bullets)


if __name__ == "__main__":
    sys.stdout.buffer.write(render_page().encode())
