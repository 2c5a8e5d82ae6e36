"""Prodigy's `db-out` records, from the `classification` (binary) and `choice` interfaces."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from autofs.corpus.formats.annotations.voting import TIED, Export, Record, Task, Tool, Vote, get_objects, make_vote
from autofs.corpus.inference.label_lists import parse_list_cells
from autofs.corpus.messages import format_list, quote_value
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import format_cell
from autofs.errors import InputError

_ANSWERS = ("accept", "reject", "ignore")
_TEXT_KEYS = ("text",)
_ANNOTATION_KEYS = ("label", "accept", "options", "versions", "spans", "tokens")


def matches_record(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and _get_answer(record) in _ANSWERS
        and not record.keys().isdisjoint(("label", "accept", "_input_hash"))
    )


def matches_header(header: Sequence[str]) -> bool:
    """Return whether `header` could belong to records that were saved as a table, as by pandas."""
    return {"text", "answer"} <= set(header) and ("label" in header or "accept" in header)


def matches_table_records(records: list[Record]) -> bool:
    answers = set(map(_get_answer, records)) - {""}
    return bool(answers) and answers <= set(_ANSWERS)


def parse_table_record(record: Record) -> Record:
    """Return `record` with the serialized list in its `accept` cell parsed."""
    cell = record.get("accept", "").strip()
    lists = parse_list_cells([cell], allow_unquoted=False)
    return record | {"accept": lists[cell]} if lists else record


def parse_export(records: list[Any], name: str, options: ReadOptions, prefer_text: Sequence[str]) -> Export:
    records = get_objects(records)
    groups: dict[tuple[str, str], list[Record]] = {}
    for index, record in enumerate(records):
        if _get_answer(record) not in (*_ANSWERS, ""):
            raise InputError(
                f"Record {index + 1:,} of {name} has the answer {quote_value(_get_answer(record))}. "
                f"Correct it: Prodigy's answers are {format_list(_ANSWERS)}."
            )
        text = format_cell(record.get("text", None if "_input_hash" in record else index))
        groups.setdefault((format_cell(record.get("_input_hash")), text), []).append(record)
    has_choices = any(map(_is_choice, records))
    binary_labels = make_vote(record.get("label") for record in records)
    label_column = "accept" if has_choices and (options.label or "").lower() != "label" else "label"
    export = Export("Prodigy", [], [label_column] if has_choices or binary_labels else [], _TEXT_KEYS)
    export.allows_empty_votes = any(map(_allows_multiple_choices, records))

    # With a single label, accept and reject are the two classes of a binary task.
    only_label = next(iter(binary_labels)) if len(binary_labels) == 1 and not has_choices else None
    if only_label:
        export.notes.append(f"Every question is about {only_label!r}, so reject is the class 'not {only_label}'.")
    for group in groups.values():
        task = Task({key: value for key, value in group[0].items() if key not in _ANNOTATION_KEYS})
        answers = list(map(_get_answer, group))
        if "reject" in answers or "ignore" in answers:
            task.skip_reason = "rejected" if "reject" in answers else "ignored"
        if only_label:
            classes = {"accept": only_label, "reject": f"not {only_label}"}
            votes = [make_vote([classes[answer]]) for answer in answers if answer in ("accept", "reject")]
        else:
            votes = [_parse_choices(record) for record in group if _is_choice(record) and _is_accepted(record)]
            binary_votes = _parse_binary_answers([record for record in group if not _is_choice(record)])
            if binary_votes is None:
                task.skip_reason = TIED
            votes += binary_votes or []
        task.votes[label_column] = votes
        export.tasks.append(task)
    return export


def _get_answer(record: Record) -> str:
    answer = record.get("answer")
    return answer.strip().lower() if isinstance(answer, str) else ""


def _is_choice(record: Record) -> bool:
    return isinstance(record.get("accept"), list)


def _is_accepted(record: Record) -> bool:
    return _get_answer(record) == "accept"


def _allows_multiple_choices(record: Record) -> bool:
    config = record.get("config")
    return isinstance(config, dict) and config.get("choice_style") == "multiple"


def _parse_choices(record: Record) -> Vote:
    """Return the selected option ids. A numeric id is replaced by its option's text."""
    options = get_objects(record.get("options"))
    names = {option["id"]: option.get("text") for option in options if isinstance(option.get("id"), int)}
    return make_vote(names.get(choice) or choice if isinstance(choice, int) else choice for choice in record["accept"])


def _parse_binary_answers(records: list[Record]) -> list[Vote] | None:
    """Return each annotator's accepted labels, less those that most rejected. None means that a label is tied."""
    accepted = [record for record in records if _is_accepted(record)]
    accept_counts = Counter(format_cell(record.get("label")) for record in accepted)
    reject_counts = Counter(format_cell(record.get("label")) for record in records if _get_answer(record) == "reject")
    if any(count == reject_counts[label] for label, count in accept_counts.items()):
        return None
    labels_by_annotator: dict[str, list[str]] = {}
    for index, record in enumerate(accepted):
        label = format_cell(record.get("label"))
        # Without annotator ids, only a repeated answer shows that there were several annotators.
        default_annotator = index if len(accept_counts) < len(accepted) else None
        annotator = format_cell(record.get("_annotator_id") or record.get("_session_id") or default_annotator)
        if label and accept_counts[label] > reject_counts[label]:
            labels_by_annotator.setdefault(annotator, []).append(label)
    return list(map(make_vote, labels_by_annotator.values()))


TOOL = Tool(matches_record, parse_export, _TEXT_KEYS)
