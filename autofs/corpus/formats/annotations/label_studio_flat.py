"""Label Studio's JSON-MIN, CSV and TSV exports: one record per annotation, with data and results side by side."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

from autofs.corpus.formats.annotations.label_studio import TOOL_NAME, parse_value
from autofs.corpus.formats.annotations.voting import (
    Export,
    Record,
    Task,
    Tool,
    Vote,
    find_column,
    get_objects,
    make_vote,
)
from autofs.corpus.formats.flattening import collect_columns, flatten_record
from autofs.corpus.inference.column_names import rank_label_name
from autofs.corpus.messages import format_list
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import format_cell

_REQUIRED_KEYS = {"id", "annotator", "annotation_id"}
_METADATA_KEYS = {*_REQUIRED_KEYS, "created_at", "updated_at", "lead_time", "agreement", "was_cancelled"}
_PREDICTION_NAME = re.compile("(?<![a-z])(pred(ict[a-z]*)?|model)(?![a-z])", re.IGNORECASE)
_MAX_DISTINCT_LABEL_FRACTION = 0.75


def matches_record(record: Any) -> bool:
    return isinstance(record, dict) and record.keys() >= _REQUIRED_KEYS


def parse_export(records: list[Any], name: str, options: ReadOptions, prefer_text: Sequence[str]) -> Export:
    records = get_objects(records)
    keys = [key for key in collect_columns(records, name) if key not in _METADATA_KEYS]
    keys = [key for key in keys if all(_parse_cell(record.get(key)) is not None for record in records)]
    text_key = max(keys, key=lambda key: sum(len(_get_plain_text(record.get(key))) for record in records), default="")
    groups: dict[tuple[str, str], list[Record]] = {}
    for record in records:
        groups.setdefault((format_cell(record.get("id")), format_cell(record.get(text_key))), []).append(record)

    candidates = [key for key in keys if key != text_key and key not in options.text and key != options.group]
    export = Export(TOOL_NAME, [], [])
    if options.label:
        # Positions count the columns as in the file.
        header = collect_columns((flatten_record(record, name) for record in records[:1]), name)
        label_key = find_column(options.label, list(dict.fromkeys([*header, *keys])))
        export.label_columns = [label_key] if label_key in keys else []
    else:
        categorical_keys = _filter_if_any(candidates, lambda key: _is_categorical(key, list(groups.values())))
        export.label_columns = _find_controls(categorical_keys, records, list(groups.values()))
        other_keys = [key for key in categorical_keys if key not in export.label_columns]
        if other_keys:
            export.notes.append(f"--label could also choose {format_list(other_keys)}.")
    export.tasks = [_make_task(group, export.label_columns) for group in groups.values()]
    return export


def _make_task(group: list[Record], label_keys: list[str]) -> Task:
    task = Task({key: "" if key in label_keys else value for key, value in group[0].items()})
    submitted = [record for record in group if format_cell(record.get("was_cancelled")).lower() != "true"]
    if not submitted:
        task.skip_reason = "cancelled"
    for key in label_keys:
        votes = [(_parse_cell(record.get(key)) or frozenset(), record.get("annotation_id")) for record in submitted]
        # A task without annotations is exported with an empty annotation_id.
        task.votes[key] = [vote for vote, annotation_id in votes if vote or format_cell(annotation_id)]
    return task


def _find_controls(keys: list[str], records: list[Record], groups: list[list[Record]]) -> list[str]:
    """Return those of `keys` that hold annotation results. The export does not mark them, so evidence is ranked."""

    def is_result(key: str) -> bool:
        has_result_object = any(isinstance(_decode_cell(record.get(key)), dict | list) for record in records)
        return has_result_object or any(len({format_cell(record.get(key)) for record in group}) > 1 for group in groups)

    # JSON-MIN writes the data, `id`, the results and `annotator` in that order. CSV sorts its columns.
    widest_record = max(records, key=len, default={})
    order = list(widest_record)
    is_ordered = {"id", "annotator"} <= set(order)
    keys_after_id = order[order.index("id") : order.index("annotator")] if is_ordered else []
    keys = _filter_if_any(keys, lambda key: key in keys_after_id)
    unannotated_records = [record for record in records if not format_cell(record.get("annotation_id"))]
    keys = _filter_if_any(keys, lambda key: not any(format_cell(record.get(key)) for record in unannotated_records))
    keys = _filter_if_any(keys, lambda key: not _PREDICTION_NAME.search(key))
    result_keys = list(filter(is_result, keys))
    return result_keys or _filter_if_any(keys, lambda key: rank_label_name(key) > 0 or "choice" in key.lower())


def _filter_if_any(keys: list[str], predicate: Callable[[str], bool]) -> list[str]:
    return list(filter(predicate, keys)) or keys


def _is_categorical(key: str, groups: list[list[Record]]) -> bool:
    """Return whether `key` has several labels, and repeats at least a quarter of them across tasks."""
    task_labels = [set().union(*(_parse_cell(record.get(key)) or () for record in group)) for group in groups]
    return 1 < len(set().union(*task_labels)) <= _MAX_DISTINCT_LABEL_FRACTION * sum(map(len, task_labels))


def _get_plain_text(value: Any) -> str:
    return value if isinstance(_decode_cell(value), str) else ""


def _decode_cell(value: Any) -> Any:
    """Return the result object that a CSV cell serializes, or else `value`."""
    if isinstance(value, str) and value.startswith(('{"', '[{"')):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _parse_cell(value: Any) -> Vote | None:
    """Return the labels in `value`, or None if it holds other results, such as spans."""
    value = _decode_cell(value)
    if not isinstance(value, dict | list):
        return make_vote([value])
    labels: set[str] = set()
    for item in value if isinstance(value, list) else [value]:
        vote = parse_value(item) if isinstance(item, dict) else make_vote([item])
        if vote is None:
            return None
        labels |= vote
    return frozenset(labels)


TOOL = Tool(matches_record, parse_export)
