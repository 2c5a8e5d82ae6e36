"""Builds a corpus from a table, and counts every skipped row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, combinations, compress, islice
from operator import itemgetter
from typing import Any

from autofs.corpus import limits
from autofs.corpus.corpus import Corpus, CorpusLike, make_equality_key
from autofs.corpus.features import (
    describe_unread_columns,
    find_available_names,
    find_trained_columns,
    find_unused_columns,
    infer_layout,
    match_matrix_features,
    parse_features,
    parse_weights,
    select_matrix_features,
)
from autofs.corpus.formats.memory import MemoryTable
from autofs.corpus.inference.class_checks import check_classes
from autofs.corpus.inference.column_profile import sample_evenly
from autofs.corpus.inference.columns import ColumnSelector
from autofs.corpus.inference.dates import compute_time_ranks
from autofs.corpus.inference.feature_columns import has_no_text
from autofs.corpus.inference.feature_leakage import describe_leaks, find_leaking_features
from autofs.corpus.inference.label_types import convert_label_objects, parse_integer_labels
from autofs.corpus.inference.labels import Labels, parse_indicator_columns, parse_label_cells, resolve_negative_rows
from autofs.corpus.inference.leakage import find_leaked_label
from autofs.corpus.inference.rows import RowAligner, join_text_cells
from autofs.corpus.messages import build_count_limit_error, format_list, quote_value
from autofs.corpus.options import NO_TEXT, ReadOptions
from autofs.corpus.table import Row, Table, is_blank
from autofs.errors import InputError
from autofs.runtime.feature_table import FeatureTable, InputLayout
from autofs.utils.formatting import format_count


def build_corpus(table: Table, options: ReadOptions, like: CorpusLike | None, lists_unused: bool = False) -> Corpus:
    """Select the columns of `table` and parse its rows. With `like`, the result is a test corpus."""
    rows, skipped = _read_data_rows(table)
    sample = sample_evenly(rows)
    selector = ColumnSelector(table, [row for row in sample if len(row) <= len(table.header)] or sample)
    group_column = _find_split_column(selector, options.group, "--group", like)
    order_column = _find_split_column(selector, options.order_by, "--order-by", like)
    weight_column = _find_split_column(selector, options.weight, "--weight", like)
    split_columns = [column for column in (group_column, order_column, weight_column) if column is not None]
    label_columns = selector.require_label_columns(options.label) if options.label else []
    feature_columns = _find_feature_columns(selector, options, like, label_columns)
    text_columns = _select_text_columns(selector, options, like, label_columns + split_columns, feature_columns)
    aligner = RowAligner(table, sample, text_columns)
    rows = list(map(aligner.align_row, rows))
    table.notes += aligner.get_notes()

    texts = [join_text_cells(row, text_columns) for row in rows]
    row_indices: list[int] = list(range(len(rows)))
    has_features = bool(like.layout) if like else bool(feature_columns) or not text_columns
    if not has_features:
        rows, texts, row_indices = _filter_rows(list(map(bool, texts)), "no text", skipped, rows, texts, row_indices)
    if order_column is not None:
        has_date = [bool(row[order_column].strip()) for row in rows]
        rows, texts, row_indices = _filter_rows(has_date, "no date", skipped, rows, texts, row_indices)
    if not label_columns:
        label_selector = ColumnSelector(table, sample_evenly(rows) or sample) if text_columns else selector
        trained_name = like.label_column if like else None
        label_columns = label_selector.select_label_columns(
            trained_name, text_columns + split_columns + feature_columns, has_text=bool(text_columns)
        )
    _check_distinct_roles(table, text=text_columns, feature=feature_columns, label=label_columns)
    _check_distinct_roles(table, label=label_columns, weight=[] if weight_column is None else [weight_column])
    labels, label_values = _read_labels(table, rows, row_indices, label_columns, options, like)
    has_label = [names is not None for names in labels]
    unlabeled_texts = [text for text, names in zip(texts, labels, strict=True) if names is None]
    unlabeled_texts += filter(None, (join_text_cells(row, text_columns) for row in table.unlabeled_rows))
    rows, texts, row_labels, row_indices = _filter_rows(
        has_label, "no label", skipped, rows, texts, labels, row_indices
    )
    weights = None
    if weight_column is not None:
        weights = parse_weights(table, rows, weight_column)
        rows, texts, row_labels, row_indices = _filter_rows(
            (weights > 0).tolist(), "zero weight", skipped, rows, texts, row_labels, row_indices
        )
        weights = weights[weights > 0]
    elif options.weight:
        table.notes.append(f"{table.name} has no column {quote_value(options.weight)}, so its rows have equal weights.")

    text_names = tuple(table.header[column] for column in text_columns)
    label_names = [table.header[column] for column in label_columns]
    if not rows and has_features:
        raise InputError(f"No row of {table.name} has a label in {format_list(label_names)}. Check --label.")
    if not rows:
        raise InputError(
            f"No row of {table.name} has both a text in {format_list(text_names)} and a label in "
            f"{format_list(label_names)} ({_format_skipped(skipped)}). Check --text and --label."
        )
    leaking_columns = []
    if len(text_columns) > 1 and not options.text and not like:
        leaking_columns = _find_leaking_columns(selector, rows, row_labels, text_columns)

    features = layout = None
    if has_features:
        role_columns = [column for column in label_columns + split_columns if column not in feature_columns]
        features, layout = _read_features(selector, rows, row_indices, feature_columns, role_columns, options, like)

    used_columns = text_columns + label_columns + split_columns + feature_columns
    if not (has_features or like or options.text or table.roles):
        table.notes += describe_unread_columns(selector, used_columns)
    unused_columns = []
    if lists_unused and (text_columns or feature_columns):
        unused_columns = find_unused_columns(table, rows, row_labels, used_columns)

    split_by: dict[str, str] = {}
    groups = order = None
    if group_column is not None:
        split_by["group"] = table.header[group_column]
        groups = [row[group_column].strip() for row in rows]
    if order_column is not None:
        split_by["order_by"] = table.header[order_column]
        if options.date_format:
            split_by["date_format"] = options.date_format
        dates = [row[order_column].strip() for row in rows]
        order = compute_time_ranks(dates, table.header[order_column], options.date_format)
    is_declared_multilabel = like.multilabel if like else table.multilabel and _is_label_role(table, label_columns)
    corpus = Corpus(
        texts=texts,
        labels=row_labels,
        multilabel=any(len(names) != 1 for names in row_labels) or is_declared_multilabel,
        name=table.name,
        text_columns=text_names,
        label_column=",".join(label_names),
        groups=groups,
        order=order,
        split_by=split_by,
        skipped=dict(skipped),
        label_values=label_values,
        leaking_columns=leaking_columns,
        unlabeled_texts=() if has_features else unlabeled_texts,
        features=features,
        layout=layout,
        weights=weights,
        unused_columns=unused_columns,
        weight_column="" if weight_column is None else table.header[weight_column],
    )
    class_notes = check_classes(corpus, like)
    leak_notes = [] if like or features is None else describe_leaks(find_leaking_features(features, row_labels))
    return replace(corpus, notes=(*table.notes, *class_notes, *leak_notes))


def _find_feature_columns(
    selector: ColumnSelector, options: ReadOptions, like: CorpusLike | None, label_columns: list[int]
) -> list[int]:
    """Return the columns of the training features or, for training data, those that --feature names."""
    if selector.table.matrix:
        return []
    if not like:
        return list(dict.fromkeys(selector.require_column(name, "--feature") for name in options.feature))
    if like.layout is None:
        return []
    label_names = [selector.header[column] for column in label_columns] or [like.label_column]
    return find_trained_columns(selector, like.layout, find_available_names(selector.table, like), label_names)


def _select_text_columns(
    selector: ColumnSelector,
    options: ReadOptions,
    like: CorpusLike | None,
    role_columns: list[int],
    feature_columns: list[int],
) -> list[int]:
    """Return the text columns. A table of features alone has none."""
    table = selector.table
    is_text_disabled = options.text == (NO_TEXT,) and selector.find_column(NO_TEXT) is None
    if table.matrix:
        if (like and like.text_columns) or (options.text and not is_text_disabled):
            raise InputError(f"{table.name} is a numeric feature matrix, but texts are expected. Pass the raw texts.")
        return []
    if like and like.layout and not like.text_columns:
        return []
    if not like and (is_text_disabled or (not options.text and has_no_text(selector, role_columns, feature_columns))):
        return []
    trained_names = like.text_columns if like else ()
    return selector.select_text_columns(
        options.text, trained_names, role_columns + feature_columns, shares_options=isinstance(like, Corpus)
    )


def _check_distinct_roles(table: Table, **columns_by_option: list[int]) -> None:
    for first, second in combinations(columns_by_option, 2):
        for column in set(columns_by_option[first]).intersection(columns_by_option[second]):
            raise InputError(
                f"The column {quote_value(table.header[column])} cannot be both --{first} and --{second}. "
                "Name two different columns."
            )


def _read_features(
    selector: ColumnSelector,
    rows: list[Row],
    row_indices: list[int],
    feature_columns: list[int],
    role_columns: list[int],
    options: ReadOptions,
    like: CorpusLike | None,
) -> tuple[FeatureTable, InputLayout]:
    """Return the features of `rows`, which are at `row_indices` in the table, and the training input's layout."""
    table = selector.table
    if like and like.layout:
        names = find_available_names(table, like)
        if table.matrix:
            return match_matrix_features(table, like.layout, names).take(row_indices), like.layout
        return parse_features(table, rows, feature_columns, names, like.layout), like.layout
    if table.matrix:
        matrix = select_matrix_features(table.matrix, options.feature)
        return matrix.features.take(row_indices), matrix.layout
    layout = infer_layout(selector, feature_columns, role_columns)
    columns = find_trained_columns(selector, layout, layout.feature_names)
    return parse_features(table, rows, columns, layout.feature_names, layout), layout


def _find_split_column(selector: ColumnSelector, name: str | None, option: str, like: CorpusLike | None) -> int | None:
    if name is None:
        return None
    # A test file is never split, so it needs neither groups nor dates. Its weights are optional too.
    return selector.find_column(name) if like else selector.require_column(name, option)


def _read_data_rows(table: Table) -> tuple[list[Row], Counter[str]]:
    rows = list(islice(table.rows, limits.MAX_ROWS + 1))
    if len(rows) > limits.MAX_ROWS:
        raise build_count_limit_error(table.name, limits.MAX_ROWS, "rows")
    skipped = Counter(table.skipped)
    if table.header_row is not None:
        rows = [row for row in rows if row and (row[0].strip() or not is_blank(row))]
    if table.header_row:
        (rows,) = _filter_rows(_mark_data_rows(rows, table.header_row), "repeated header", skipped, rows)
    if not rows and skipped:
        raise InputError(f"Every row of {table.name} was skipped ({_format_skipped(skipped)}). Add labelled rows.")
    if not rows or not table.header:
        raise InputError(f"{table.name} has no rows of data. Check that it was saved whole.")
    return rows, skipped


def _mark_data_rows(rows: list[Row], header_row: Row) -> list[bool]:
    """Return False for each copy of `header_row`. Concatenated files repeat it, with any byte-order mark."""

    def normalize_cell(cell: str) -> str:
        # After a byte-order mark, the parser takes the quotes as part of the field.
        return make_equality_key(cell.lstrip("\ufeff").strip('"'))

    header_keys = list(map(normalize_cell, header_row))
    max_length = 2 * len(header_row[0]) + 4  # Avoids normalizing every text.
    return [
        len(row[0]) > max_length
        or normalize_cell(row[0]) != header_keys[0]
        or list(map(normalize_cell, row)) != header_keys
        for row in rows
    ]


def _filter_rows(mask: list[bool], reason: str, skipped: Counter[str], *columns: list[Any]) -> tuple[list[Any], ...]:
    """Apply `mask` to each of `columns`, and count the removed rows in `skipped[reason]`."""
    if all(mask):
        return columns
    skipped[reason] += mask.count(False)
    return tuple(list(compress(column, mask)) for column in columns)


def _is_label_role(table: Table, label_columns: list[int]) -> bool:
    return table.roles is not None and label_columns == [table.roles[1]]


def _read_labels(
    table: Table,
    rows: list[Row],
    row_indices: list[int],
    label_columns: list[int],
    options: ReadOptions,
    like: CorpusLike | None,
) -> tuple[list[Labels], dict[str, Any]]:
    """Return each row's labels and the typed value of each class."""
    cells = list(map(itemgetter(*label_columns), rows))
    python_values = None
    if len(label_columns) > 1:
        parsed = parse_indicator_columns([table.header[column] for column in label_columns], cells, table.notes)
    else:
        if isinstance(table, MemoryTable):
            objects = table.columns[label_columns[0]]
            cells, python_values = convert_label_objects([objects[index] for index in row_indices])
        if _is_label_role(table, label_columns):  # The format has already delimited the labels.
            options = replace(options, label_separator=options.label_separator or "none")
        parsed = parse_label_cells(cells, options, like, table.notes)
    labels = resolve_negative_rows(parsed.rows, like, table.notes)
    if python_values is None or parsed.from_indicators:
        return labels, parse_integer_labels(set(chain.from_iterable(filter(None, set(labels)))))
    return labels, python_values


def _find_leaking_columns(
    selector: ColumnSelector, rows: list[Row], labels: list[tuple[str, ...]], text_columns: Sequence[int]
) -> list[str]:
    """Return the names of the columns joined to the main text that contain the label, and add a note for each."""
    indices = sample_evenly(range(len(rows)))
    sampled_labels = [labels[index] for index in indices]
    main_column = max(text_columns, key=lambda column: selector.profiles[column].mean_length)
    leaking_names = []
    for column in text_columns:
        if column == main_column:
            continue
        label = find_leaked_label([rows[index][column] for index in indices], sampled_labels)
        if label:
            name = selector.header[column]
            leaking_names.append(name)
            advice = selector.format_options("--text", [other for other in text_columns if other != column])
            selector.table.notes.append(
                f"Likely leak: the column {quote_value(name)} spells out the label, as in the term "
                f"{quote_value(label)}, which inflates the scores. Unless new texts will have it too, "
                f"exclude it with {advice}."
            )
    return leaking_names


def _format_skipped(skipped: Counter[str]) -> str:
    return ", ".join(f"{format_count(row_count, 'row')}: {reason}" for reason, row_count in skipped.items())
