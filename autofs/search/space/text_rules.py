"""Converts a space's `[text]` table, `--keep` and `--ban` to tokenizer rules and a vocabulary configuration."""

import re
from collections.abc import Iterable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from autofs.corpus.io.word_list import read_word_list
from autofs.errors import InputError, build_unknown_name_error
from autofs.evaluation.dataset import VocabularyConfig
from autofs.features import TermKind
from autofs.runtime.counter import TextRules
from autofs.runtime.text.terms import has_marker
from autofs.runtime.text.tokenizer import build_word_pattern, get_case_folding, normalize_text
from autofs.search.space.values import ensure_list

_VALID_VALUES = {
    "roots": ("stems", "lemmas"),
    "strip": ("urls", "emails", "numbers", "punctuation"),
    "html": ("title", "meta", "text"),
}
_SCALAR_KEYS = ("language", "only_language", "roots")
_WORD_LIST_KEYS = ("stop_words", "dictionary")
TEXT_TABLE_KEYS = ("language", "only_language", *_WORD_LIST_KEYS, *_VALID_VALUES)


def parse_text_table(table: Mapping[str, Any], directory: Path) -> dict[str, Any]:
    """Return `table` with its values validated, and its word lists read from paths relative to `directory`."""
    return {key: _parse_text_value(key, value, directory) for key, value in table.items()}


def build_vocabulary_config(
    text_table: Mapping[str, Any], kinds: TermKind, keep: Iterable[str] = (), ban: Iterable[str] = ()
) -> VocabularyConfig:
    """Return the configuration for counting `kinds`. `text_table` is a result of `parse_text_table`."""
    roots = text_table.get("roots", "stems")
    language = _resolve_language(text_table.get("language", "en"), roots)
    case_folding = get_case_folding(language)
    rules = TextRules(
        language=language,
        roots=roots,
        banned=[parse_banned_entry(entry) for entry in ban if entry.strip()],
        stop_words=[normalize_text(word, case_folding) for word in text_table.get("stop_words", [])],
        strip=text_table.get("strip", []),
        html=text_table.get("html", []),
        case_folding=case_folding,
    )
    return VocabularyConfig(rules, kinds, list(keep), text_table.get("dictionary"))


def is_regex_entry(entry: str) -> bool:
    return len(entry) > len("//") and entry.startswith("/") and entry.endswith("/")


def parse_banned_entry(entry: str) -> str:
    """Return the regular expression for a `--ban` entry: `/regex/`, or a word or phrase with `*` as a wildcard."""
    if not is_regex_entry(entry):
        if has_marker(entry):
            raise InputError(
                f"--ban removes literal text, and {entry!r} is a term's name. Give a word, word* or a "
                "/pattern/, such as /\\d+/ for numbers; or drop urls, emails or numbers with a space's [text] strip."
            )
        return build_word_pattern(entry)
    pattern = entry[1:-1]
    try:
        regex = re.compile(f"(?:{pattern})")
    except re.error as error:
        raise InputError(f"The banned pattern {entry} is not a regular expression: {error}.") from None
    if regex.fullmatch(""):
        raise InputError(f"The banned pattern {entry} matches the empty text, and so everywhere. Make it stricter.")
    return pattern


def _parse_text_value(key: str, value: Any, directory: Path) -> str | list[str]:
    if key not in TEXT_TABLE_KEYS:
        raise build_unknown_name_error("key under [text] called", key, TEXT_TABLE_KEYS)
    if key == "stop_words" and value == "english":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return sorted(ENGLISH_STOP_WORDS)
    if key in _WORD_LIST_KEYS and isinstance(value, str):
        return read_word_list(directory / value)
    items = [str(item) for item in ensure_list(value)]
    for item in items:
        if key in _VALID_VALUES and item not in _VALID_VALUES[key]:
            raise build_unknown_name_error(f"value of {key} called", item, _VALID_VALUES[key])
    return str(value) if key in _SCALAR_KEYS else items


def _resolve_language(language: str, roots: str) -> str:
    """Return the name of `language` in the lemmatizer or the stemmer, whichever `roots` selects."""
    if roots == "lemmas":
        if not find_spec("simplemma"):
            raise InputError("Lemmas need the package simplemma: pip install simplemma.")
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        if language not in SUPPORTED_LANGUAGES:
            raise build_unknown_name_error("language code for lemmas called", language, sorted(SUPPORTED_LANGUAGES))
        return language
    import Stemmer

    algorithm = "english" if language == "en" else language
    if algorithm not in Stemmer.algorithms():
        raise build_unknown_name_error("stemmer for the language", algorithm, Stemmer.algorithms())
    return algorithm
