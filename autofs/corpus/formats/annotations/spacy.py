"""spaCy's `cats`: in objects, in `[text, annotations]` pairs, or in the paragraphs of version 2 training JSON."""

from collections.abc import Iterator, Sequence
from typing import Any

from autofs.corpus.formats.annotations.voting import Export, Record, Task, Tool, get_objects, make_vote
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import format_cell

_TEXT_KEYS = ("text",)
_ANNOTATION_KEYS = ("cats", "sentences", "tokens", "ents", "sents", "spans", "entities")


def matches_record(record: Any) -> bool:
    return any("text" in document and _parse_scores(document.get("cats")) for document in expand_record(record))


def expand_record(record: Any) -> Iterator[Record]:
    """Yield one object with `text` and `cats` for each document in `record`."""
    if isinstance(record, list) and len(record) == 2 and isinstance(record[0], str) and isinstance(record[1], dict):
        yield {"text": record[0], **record[1]}
    elif not isinstance(record, dict):
        yield {"text": record}
    elif get_objects(record.get("paragraphs")):
        shared_fields = {key: value for key, value in record.items() if key != "paragraphs"}
        for paragraph in get_objects(record["paragraphs"]):
            yield {**shared_fields, "text": paragraph.get("raw") or _join_tokens(paragraph), **paragraph}
    else:
        yield record


def parse_export(records: list[Any], name: str, options: ReadOptions, prefer_text: Sequence[str]) -> Export:
    documents = [document for record in records for document in expand_record(record)]
    document_scores = [_parse_scores(document.get("cats")) for document in documents]
    categories = set().union(*document_scores)
    export = Export("spaCy", [], ["cats"], _TEXT_KEYS, allows_empty_votes=True)
    for document, scores in zip(documents, document_scores, strict=True):
        task = Task({key: value for key, value in document.items() if key not in _ANNOTATION_KEYS})
        if not set(scores.values()) <= {0, 1}:
            # spaCy trains only on 0 and 1; other values are a pipeline's output.
            task.skip_reason = "model scores"
        elif scores:
            labels = [category for category, score in scores.items() if score]
            if not labels and len(categories) == 1:
                labels = [f"not {category}" for category in categories]
            task.votes["cats"] = [make_vote(labels)]
        export.tasks.append(task)
    return export


def _parse_scores(cats: Any) -> dict[str, float]:
    """Return the score of each category, or nothing if `cats` has another structure."""
    if not isinstance(cats, dict):
        cats = {format_cell(item["label"]): item.get("value") for item in get_objects(cats) if "label" in item}
    try:
        return {category: float(score) for category, score in cats.items() if score is not None}
    except (TypeError, ValueError, OverflowError):
        return {}


def _join_tokens(paragraph: Record) -> str:
    sentences = get_objects(paragraph.get("sentences"))
    tokens = (token for sentence in sentences for token in get_objects(sentence.get("tokens")))
    return "".join(format_cell(token.get("orth")) + format_cell(token.get("space", " ")) for token in tokens).strip()


TOOL = Tool(matches_record, parse_export, _TEXT_KEYS, expand_record=expand_record)
