"""Label Studio's JSON export: tasks with `data`, `annotations` and `predictions`."""

from collections.abc import Sequence
from typing import Any

from autofs.corpus.formats.annotations.voting import Export, Record, Task, Tool, Vote, get_objects, make_vote
from autofs.corpus.formats.flattening import replace_surrogates
from autofs.corpus.options import ReadOptions

TOOL_NAME = "Label Studio"
_RESULT_LIST_KEYS = ("annotations", "completions", "predictions", "drafts")


def matches_record(record: Any) -> bool:
    if not isinstance(record, dict) or not isinstance(record.get("data"), dict):
        return False
    result_lists = [record[key] for key in _RESULT_LIST_KEYS if isinstance(record.get(key), list)]
    return any(not items or any("result" in item for item in get_objects(items)) for items in result_lists)


def get_fields(
    record: Record, options: ReadOptions, prefer_text: Sequence[str], reserved: Sequence[str] = ()
) -> Record:
    """Return the task's keys with those of `data` at the top level.

    A key of `data` keeps its `data.` prefix if it is `reserved`, collides, or is requested in that form.
    """
    data = record.get("data")
    if not isinstance(data, dict):
        return record
    requested = {*options.text, *prefer_text, options.label, options.group, options.order_by}
    fields = {}
    for key, value in data.items():
        needs_prefix = key in record or key in reserved or f"data.{key}" in requested
        fields[f"data.{key}" if needs_prefix else key] = value
    return fields | {key: value for key, value in record.items() if key != "data"}


def parse_export(records: list[Any], name: str, options: ReadOptions, prefer_text: Sequence[str]) -> Export:
    records = get_objects(records)
    submissions = [list(map(_parse_results, _get_valid_annotations(record))) for record in records]
    controls = list(dict.fromkeys(control for results in submissions for votes in results for control in votes))
    tasks = []
    for record, results in zip(records, submissions, strict=True):
        fields = get_fields(record, options, prefer_text, reserved=controls)
        task = Task({key: value for key, value in fields.items() if key not in _RESULT_LIST_KEYS})
        task.votes = {control: [votes.get(control, frozenset()) for votes in results] for control in controls}
        annotations = _get_annotations(record)
        if annotations or record.get("cancelled_annotations"):
            task.skip_reason = "rejected" if any(map(_is_rejected, annotations)) else "cancelled"
        tasks.append(task)
    return Export(TOOL_NAME, tasks, controls)


def parse_value(value: Any) -> Vote | None:
    """Return the labels in a Choices, Taxonomy or Rating result, or None unless it classifies the whole text."""
    if not isinstance(value, dict) or "start" in value:
        return None
    if "rating" in value:
        return make_vote([value["rating"]])
    paths = value.get("choices", value.get("taxonomy"))
    if not isinstance(paths, list):
        return None
    return make_vote("/".join(map(str, path)) if isinstance(path, list) else path for path in paths)


def _get_annotations(record: Record) -> list[Record]:
    return get_objects(record.get("annotations") or record.get("completions"))


def _get_valid_annotations(record: Record) -> list[Record]:
    return [
        annotation
        for annotation in _get_annotations(record)
        if not (annotation.get("was_cancelled") or annotation.get("skipped") or _is_rejected(annotation))
    ]


def _is_rejected(annotation: Record) -> bool:
    """Return whether the latest review, a feature of Label Studio Enterprise, rejected `annotation`."""
    if annotation.get("last_action") == "rejected":
        return True
    reviews = sorted(get_objects(annotation.get("reviews")), key=lambda review: str(review.get("created_at", "")))
    return bool(reviews) and reviews[-1].get("accepted") is False


def _parse_results(annotation: Record) -> dict[str, Vote]:
    """Return the vote of `annotation` for each control tag, by its `from_name`."""
    votes: dict[str, Vote] = {}
    for result in get_objects(annotation.get("result")):
        vote = parse_value(result.get("value"))
        if vote is not None:
            control = replace_surrogates(str(result.get("from_name", "label")))
            votes[control] = votes.get(control, frozenset()) | vote
    return votes


TOOL = Tool(matches_record, parse_export, get_fields=get_fields)
