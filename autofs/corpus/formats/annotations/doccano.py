"""doccano's text classification exports: JSON Lines, JSON or CSV, in one file or one per annotator."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from autofs.corpus.formats.annotations.voting import Export, Record, Task, Tool, Vote, get_objects, make_vote
from autofs.corpus.formats.listing import detect_split
from autofs.corpus.options import DEFAULT_READ_OPTIONS, ReadOptions
from autofs.corpus.table import format_cell

_CSV_LABEL_SEPARATOR = "#"
_MAX_ANNOTATOR_FILES = 100


def matches_record(record: Any) -> bool:
    if not isinstance(record, dict) or "id" not in record:
        return False
    if not any(isinstance(record.get(key), str) for key in ("text", "data")):
        return False
    # Early versions list each user's annotations, with numeric label ids.
    if any({"label", "user"} <= annotation.keys() for annotation in get_objects(record.get("annotations"))):
        return True
    labels = record.get("label")
    if not isinstance(labels, list) or not labels:
        return False
    # Float literals are also strings here, and a list of them is an indicator vector.
    return all(isinstance(label, str) and label not in ("0.0", "1.0") for label in labels) or (
        "Comments" in record and isinstance(labels[0], list | str)
    )


def matches_header(header: Sequence[str]) -> bool:
    return {"id", "label"} <= set(header) and not {"text", "data"}.isdisjoint(header)


def matches_csv_records(records: list[Record]) -> bool:
    """Return whether `records` have doccano's `Comments` column, or early versions' row per `user` and label."""
    if not records:
        return False
    has_repeated_tasks = len(set(map(_get_task_key, records))) < len(records)
    return records[0].get("Comments", "").startswith("[") or ("user" in records[0] and has_repeated_tasks)


def parse_export(records: list[Any], name: str, options: ReadOptions, prefer_text: Sequence[str]) -> Export:
    records = get_objects(records)
    groups: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        groups.setdefault(_get_task_key(record), []).append(record)
    tasks = []
    for group in groups.values():
        fields = {key: "" if key == "label" else value for key, value in group[0].items() if key != "annotations"}
        tasks.append(Task(fields, {"label": _parse_votes(group)}))
    label_columns = [] if any(map(_has_spans, records)) else ["label"]
    text_keys = () if any("text" in record for record in records) else ("data",)
    # An empty list is an unannotated text, unless the task needs negatives: it is multi-label or has one class.
    classes = {label for task in tasks for vote in task.votes["label"] for label in vote}
    return Export("doccano", tasks, label_columns, text_keys, allows_empty_votes=len(classes) == 1)


def could_be_annotator_files(files: Sequence[str]) -> bool:
    paths = list(map(PurePath, files))
    return (
        1 < len(paths) <= _MAX_ANNOTATOR_FILES
        and {path.suffix for path in paths} in ({".jsonl"}, {".json"}, {".csv"})
        and len({path.parent for path in paths}) == 1
        and not any(detect_split(path.name) for path in paths)
    )


def merge_annotator_files(records_by_file: dict[str, list[Any]]) -> Export | None:
    """Return the export of a project with one file per annotator, or None if the files are something else."""
    records = [record for file_records in records_by_file.values() for record in file_records]
    if not records or not all(isinstance(record, dict) and matches_header(list(record)) for record in records):
        return None
    task_keys = {frozenset(map(_get_task_key, file_records)) for file_records in records_by_file.values()}
    has_default_user = any(PurePath(file).stem in ("admin", "unknown") for file in records_by_file)
    if len(task_keys) > 1 and not has_default_user and "Comments" not in records[0]:
        return None
    # Every file lists every text, so an empty list is an abstention.
    records = [record if record["label"] else {**record, "label": ""} for record in records]
    return parse_export(records, "", DEFAULT_READ_OPTIONS, ())


def _get_task_key(record: Record) -> tuple[str, str]:
    return format_cell(record.get("id")), format_cell(record.get("text", record.get("data")))


def _has_spans(record: Record) -> bool:
    labels = record.get("label")
    has_offset_triples = isinstance(labels, list) and any(isinstance(label, list) for label in labels)
    return has_offset_triples or any("start_offset" in item for item in get_objects(record.get("annotations")))


def _split_cell(cell: str) -> list[str]:
    labels = cell.split(_CSV_LABEL_SEPARATOR)
    # An empty part means that the separator belongs to a name, as in C#.
    return labels if all(labels) else [cell]


def _parse_votes(records: list[Record]) -> list[Vote]:
    """Return one vote per user in the `records` of a task. A record without a user is a separate vote."""
    labels_by_user: dict[str | int, list[Any]] = {}
    for index, record in enumerate(records):
        for annotation in get_objects(record.get("annotations")) or [record]:
            labels = annotation.get("label")
            if not isinstance(labels, list):
                if not format_cell(labels).strip():
                    continue
                labels = _split_cell(format_cell(labels))
            labels_by_user.setdefault(format_cell(annotation.get("user")) or index, []).extend(labels)
    return list(map(make_vote, labels_by_user.values()))


TOOL = Tool(matches_record, parse_export)
