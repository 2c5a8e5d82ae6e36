"""The method reference: the entries that `autofs methods` prints, and docs/methods.md.

`python -m autofs.methods.reference` prints that page.
"""

import json
import sys
from collections.abc import Iterable
from dataclasses import fields
from typing import Any, NamedTuple

from autofs.errors import build_unknown_name_error
from autofs.methods.registry import KINDS, Method, list_methods

KIND_DESCRIPTIONS = {
    "weighting": "turn counts into the values that a classifier reads",
    "scorer": "score and rank terms individually",
    "selector": "select a subset of the ranked terms",
    "reducer": "cluster or project the selected terms into fewer dimensions",
    "classifier": "predict the label",
}


class PreprocessingOption(NamedTuple):
    """A search-space key that preprocesses texts or filters terms."""

    example: str
    description: str


PREPROCESSING = {
    "html": PreprocessingOption(
        '[text] html = ["title", "meta", "text"]', "Extracts these fields of a web page, without markup or scripts."
    ),
    "only_language": PreprocessingOption(
        '[text] only_language = "en"',
        "Drops, and counts, the training rows confidently detected as another language. Needs py3langid.",
    ),
    "strip": PreprocessingOption(
        '[text] strip = ["urls", "emails", "numbers", "punctuation"]', "Removes these from every text."
    ),
    "stop_words": PreprocessingOption(
        '[text] stop_words = "english"', "Removes scikit-learn's English stop words, or those of a file or list."
    ),
    "roots": PreprocessingOption(
        '[text] roots = "lemmas"', "Uses lemmas instead of Snowball stems for the term kind `stems`. Needs simplemma."
    ),
    "language": PreprocessingOption(
        '[text] language = "german"', "The language name for stemming, or code for lemmatization. English by default."
    ),
    "dictionary": PreprocessingOption(
        '[text] dictionary = "terms.txt"', "Restricts the vocabulary to the words and phrases of a file or list."
    ),
    "min_df": PreprocessingOption("min_df = [2, 3, 5]", "Drops terms that occur in fewer distinct training texts."),
    "max_df": PreprocessingOption(
        "max_df = [1.0, 0.5]", "Drops terms that occur in a larger fraction of the training documents."
    ),
    "length_features": PreprocessingOption(
        "length_features = [true, false]",
        "Adds the text's length in tokens and in characters. These do not count as terms.",
    ),
}
_NON_TRAIT_FIELDS = ("kind", "name", "function", "citation", "settings", "cost")
_TRAIT_DESCRIPTIONS = {
    ("signed", True): "can return negative values",
    ("accepts_signed", False): "requires non-negative input",
    ("accepts_numeric", False): "requires counts, not numeric columns",
    ("accepts_sparse", False): "requires dense input",
    ("accepts_multilabel", False): "does not support multi-label data",
    ("accepts_soft", True): "supports soft labels (distillation)",
    ("keeps_documents", True): "stores vectors of training documents in the model",
    ("linear", True): "is linear",
    ("needs_reducer", True): "requires a reducer",
    ("wrapper", True): "cross-validates subsets with the recipe's classifier",
    ("clusters", True): "uses k as its pool size and keeps one term per cluster",
    ("needs_class_scores", True): "requires a signed scorer",
    ("in_all", False): "is not in the space `all`",
}
_PAGE_HEADER = """\
# Methods

<!-- Generated: python -m autofs.methods.reference > docs/methods.md -->

`autofs methods` lists these, and `autofs methods NAME` shows one. Each can be named in a
[search space](search-spaces.md) and in [`autofs compare --method`](comparing.md).

- Each hyperparameter is listed with the values that a search tries. The first is the default.
- Cost is the approximate relative run time of one call, where naive Bayes is 1 and a linear SVM 5.
- A selector's `pool` is the number of top-ranked terms that it selects from.
- "After" in a citation marks a method that follows the paper's idea but may not be its exact algorithm."""

Entry = dict[str, Any]
"""A method or preprocessing option, as `autofs methods --json` prints it."""


def list_entries(name: str | None = None) -> list[Entry]:
    """Return the entries whose name or kind is `name`, or all entries."""
    entries = [_build_method_entry(method) for method in list_methods()]
    entries += [_build_preprocessing_entry(key, option) for key, option in PREPROCESSING.items()]
    if name is None:
        return entries
    matches = [entry for entry in entries if name in (entry["name"], entry["kind"], f"{entry['kind']}s")]
    if not matches:
        valid_names = [*KINDS, "preprocessing", *(entry["name"] for entry in entries)]
        raise build_unknown_name_error("method", name, valid_names)
    return matches


def split_paragraphs(entry: Entry) -> list[str]:
    """Return the paragraphs of the description of `entry`, each on one line."""
    return [" ".join(paragraph.split()) for paragraph in entry["description"].split("\n\n")]


def describe_traits(entry: Entry) -> str:
    """Return a sentence on the notable traits of `entry`, or an empty string."""
    traits = entry["traits"]
    clauses = [clause for (trait, value), clause in _TRAIT_DESCRIPTIONS.items() if traits.get(trait) is value]
    if entry["kind"] == "scorer":
        clauses.insert(0, "scores each class" if traits["by_class"] else "returns one score for all classes")
    if traits.get("pool"):
        clauses.append(f"receives at most {traits['pool']:,} terms in a search")
    return f"It {'; '.join(clauses)}." if clauses else ""


def format_values(values: Iterable[Any]) -> str:
    """Return `values` as an array in a search-space file."""
    return json.dumps(list(values), default=str)


def render_page() -> str:
    """Return the Markdown reference of the built-in methods."""
    blocks = [_PAGE_HEADER]
    for kind in KINDS:
        blocks += [f"## {kind.capitalize()}s", f"They {KIND_DESCRIPTIONS[kind]}."]
        blocks += [_render_method(method) for method in list_methods(kind) if method.is_built_in]
    table_rows = ["| In a space | Effect |", "|---|---|"]
    table_rows += [f"| `{option.example}` | {option.description} |" for option in PREPROCESSING.values()]
    blocks += ["## Preprocessing", "\n".join(table_rows)]
    return "\n\n".join(blocks) + "\n"


def _render_method(method: Method) -> str:
    entry = _build_method_entry(method)
    bullets = [f"- Citation: {method.citation}"] if method.citation else []
    bullets.append(f"- Cost: {method.cost:g}. {describe_traits(entry)}".rstrip())
    bullets += [f"- `{setting} = {format_values(values)}`" for setting, values in method.settings.items()]
    return "\n\n".join([f"### `{method.name}`", *split_paragraphs(entry), "\n".join(bullets)])


def _build_method_entry(method: Method) -> Entry:
    trait_names = [field.name for field in fields(method) if field.name not in _NON_TRAIT_FIELDS]
    return {
        "kind": method.kind,
        "name": method.name,
        "description": method.description,
        "citation": method.citation,
        "cost": method.cost,
        "settings": {setting: list(values) for setting, values in method.settings.items()},
        "traits": {name: getattr(method, name) for name in trait_names},
    }


def _build_preprocessing_entry(key: str, option: PreprocessingOption) -> Entry:
    return {
        "kind": "preprocessing",
        "name": key,
        "description": option.description,
        "citation": "",
        "cost": 0,
        "settings": {},
        "traits": {},
        "example": option.example,
    }


if __name__ == "__main__":
    sys.stdout.buffer.write(render_page().encode())
