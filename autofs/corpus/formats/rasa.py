"""Rasa NLU training data in YAML: the examples of each intent."""

import re
from collections.abc import Iterator
from typing import Any

from autofs.corpus.formats.flattening import replace_surrogates
from autofs.corpus.io.decoding import DecodedText
from autofs.corpus.table import Row, Table, format_labels
from autofs.errors import InputError

_NLU_KEY = re.compile(r"""^["']?nlu["']? *: *(#.*)?$""", re.MULTILINE)
_INTENT_KEY = re.compile(r"""^[ -]*["']?intent["']? *:""", re.MULTILINE)
# [text](entity), [text]{"entity": ...} or [text][{"entity": ...}, ...]
_ENTITY_ANNOTATION = re.compile(r"\[([^\[\]]++)\](?:\([^()]++\)|\{[^{}]++\}|\[\s*+\{[^\[\]]++\])")


def matches_format(text: DecodedText) -> bool:
    if text.source.suffix in (".yml", ".yaml"):
        return True
    return text.source.suffix not in (".csv", ".tsv") and bool(
        _NLU_KEY.search(text.head) and _INTENT_KEY.search(text.head)
    )


def read_table(text: DecodedText) -> Table:
    document = _parse_yaml(text)
    entries = document.get("nlu") if isinstance(document, dict) else None
    # The other entries are synonyms, regular expressions and lookup tables, whose examples are not messages.
    intents = [entry for entry in entries or () if isinstance(entry, dict) and isinstance(entry.get("intent"), str)]
    if not intents:
        raise InputError(
            f"{text.name} is YAML without Rasa intents under an `nlu` key. "
            "Name the NLU file, usually data/nlu.yml, or save the rows as CSV or JSON."
        )
    table = Table(text.name, ["text", "intent"], [], [f"Read as {text.encoding} Rasa NLU data."], roles=(0, 1))
    table.rows = (row for intent in intents for row in _iter_rows(intent, table))
    return table


def _parse_yaml(text: DecodedText) -> Any:
    import yaml

    try:
        # BaseLoader constructs only strings, lists and dicts, so the intents `yes` and `01` keep their spelling.
        return yaml.load(text.read(), Loader=yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        location = f" at line {mark.line + 1:,}" if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", "it is nested too deeply")
        raise InputError(f"{text.name} is not valid YAML{location}: {problem}. Correct it.") from None


def _iter_rows(intent: dict[str, Any], table: Table) -> Iterator[Row]:
    label = replace_surrogates(format_labels([intent["intent"]]))
    examples: Any = intent.get("examples") or []
    is_block = isinstance(examples, str)
    if isinstance(examples, str):
        examples = filter(None, map(str.strip, examples.split("\n")))
    for example in examples:
        if is_block:
            # Rasa also skips such lines, which include comments inside the block.
            message = example[1:] if example.startswith("-") else None
        else:
            message = example.get("text") if isinstance(example, dict) else example
        if isinstance(message, str):
            yield [replace_surrogates(_ENTITY_ANNOTATION.sub(r"\1", message).strip()), label]
        else:
            table.count_skipped("not an example")
