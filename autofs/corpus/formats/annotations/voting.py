"""The common model of annotation exports, and majority voting among annotators."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from autofs.corpus.corpus import make_equality_key
from autofs.corpus.formats.flattening import collect_columns, flatten_record, replace_surrogates
from autofs.corpus.messages import format_list, format_option
from autofs.corpus.options import ReadOptions
from autofs.corpus.table import Row, Table, format_cell, format_labels
from autofs.errors import InputError

Record = dict[str, Any]
Vote = frozenset[str]
"""The labels that one annotator assigned to one text."""

NO_LABEL = "no label"
NOT_ANNOTATED = "not annotated"
TIED = "tied annotations"


@dataclass
class Task:
    """One text with its other `fields`, and the valid `votes` for each label column."""

    fields: Record
    votes: dict[str, list[Vote]] = field(default_factory=dict)
    skip_reason: str = NOT_ANNOTATED
    """Reported if the task has no vote."""


@dataclass
class Export:
    """The tasks of an annotation tool's file."""

    tool_name: str
    tasks: list[Task]
    label_columns: list[str]
    text_keys: Sequence[str] = ()
    """The keys that the tool defines for the text, in order of preference."""
    allows_empty_votes: bool = False
    """Whether an empty vote is a negative example even if no vote has several labels."""
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Tool:
    """A JSON annotation format. For prediction, records pass only through `expand_record` and `get_fields`."""

    matches_record: Callable[[Any], bool]
    parse_export: Callable[[list[Any], str, ReadOptions, Sequence[str]], Export]
    text_keys: Sequence[str] = ()
    expand_record: Callable[[Any], Iterable[Record]] | None = None
    get_fields: Callable[[Record, ReadOptions, Sequence[str]], Record] | None = None


def make_vote(labels: Iterable[Any]) -> Vote:
    return frozenset(filter(None, (replace_surrogates(format_cell(label)).strip() for label in labels)))


def get_objects(value: Any) -> list[Record]:
    """Return the JSON objects in `value`, or nothing if it is not a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def resolve_votes(votes: Sequence[Vote]) -> Vote | None:
    """Return the majority of `votes`, or None for a tie.

    If no vote has several labels, the most frequent vote wins. Otherwise each label is decided separately.
    """
    if max(map(len, votes)) <= 1:
        (winner, count), *runners_up = Counter(votes).most_common(2)
        return None if runners_up and runners_up[0][1] == count else winner
    counts = Counter(chain.from_iterable(votes))
    if any(2 * count == len(votes) for count in counts.values()):
        return None
    winner = frozenset(label for label, count in counts.items() if 2 * count > len(votes))
    return winner if winner or 2 * votes.count(winner) > len(votes) else None


def find_column(requested: str, header: Sequence[str]) -> str | None:
    """Return the column of `header` that `requested` names, by name in any letter case or by position from 1."""
    columns = {str(position): column for position, column in enumerate(header, 1)}
    columns |= {make_equality_key(column): column for column in header}
    return requested if requested in header else columns.get(make_equality_key(requested))


def find_text_index(header: list[str], text_keys: Sequence[str], prefer_text: Sequence[str]) -> int | None:
    """Return the index of the tool's text column, or None if the columns `prefer_text` take precedence."""
    if prefer_text and set(prefer_text) <= set(header):
        return None
    return next((header.index(key) for key in text_keys if key in header), None)


def build_table(name: str, export: Export, options: ReadOptions, prefer_text: Sequence[str], notes: list[str]) -> Table:
    """Return one row for each task of `export` that has a majority label, and count the others as skipped."""
    task_cells = [flatten_record(task.fields, name) for task in export.tasks]
    columns = collect_columns(task_cells, name)
    columns += [column for column in export.label_columns if column not in columns]
    label_column = _select_label_column(name, export, columns, options)
    table = Table(name, columns, [], [*notes, f"Recognized {export.tool_name} annotations.", *export.notes])
    text_index = find_text_index(columns, export.text_keys, prefer_text)
    if label_column not in export.label_columns:
        # --label names a field of the source data, to which the annotators' decisions do not apply.
        table.roles = (text_index, None)
        table.rows = [[cells.get(column, "") for column in columns] for cells in task_cells]
        return table

    table.roles = (text_index, columns.index(label_column))
    task_votes = [task.votes.get(label_column, []) for task in export.tasks]
    vote_sizes = set(map(len, chain.from_iterable(task_votes)))
    keeps_empty_votes = export.allows_empty_votes or max(vote_sizes, default=0) > 1
    rows: list[Row] = []
    for task, cells, all_votes in zip(export.tasks, task_cells, task_votes, strict=True):
        votes = [vote for vote in all_votes if vote or keeps_empty_votes]
        labels = resolve_votes(votes) if votes else None
        if labels is None:
            unvoted_reason = NO_LABEL if all_votes else task.skip_reason
            reason = TIED if votes else unvoted_reason
            table.count_skipped(reason)
            if reason in (NO_LABEL, NOT_ANNOTATED):
                table.unlabeled_rows.append([cells.get(column, "") for column in columns])
            continue
        table.multilabel |= len(labels) > 1
        cells[label_column] = format_labels(sorted(labels))
        rows.append([cells.get(column, "") for column in columns])
    if not rows:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in table.skipped.items())
        raise InputError(f"{name} has no accepted {export.tool_name} annotation ({counts}). Export annotated tasks.")
    table.rows = rows
    voted_count = sum(len(votes) > 1 for votes in task_votes)
    if voted_count:
        table.notes.append(f"Texts with several annotations ({voted_count:,}) are one row each, by majority vote.")
    return table


def _select_label_column(name: str, export: Export, columns: list[str], options: ReadOptions) -> str | None:
    if options.label:
        return find_column(options.label, columns)
    if not export.label_columns:
        raise InputError(
            f"{name} has no {export.tool_name} annotation that classifies a whole text. Model predictions, spans "
            "and cancelled annotations are not labels. Export annotated tasks of a text classification project."
        )
    if len(export.label_columns) > 1:
        raise InputError(
            f"The label of {name} could be any of {format_list(export.label_columns)}. "
            f"Choose with {format_option('--label', export.label_columns[0])}."
        )
    return export.label_columns[0]
