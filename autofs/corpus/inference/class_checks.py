"""Validates the classes of a training or test corpus."""

import re
from collections import defaultdict
from collections.abc import Iterable

from autofs.corpus import limits
from autofs.corpus.corpus import Corpus, CorpusLike, make_equality_key
from autofs.corpus.messages import format_list, quote_value
from autofs.errors import InputError
from autofs.utils.formatting import format_count

_MIN_ROWS_FOR_ID_CHECK = 8
_MAX_SIMILAR_CLASS_NOTES = 5


def check_classes(corpus: Corpus, like: CorpusLike | None) -> list[str]:
    """Raise InputError for labels that cannot be trained or tested on, and return notes on suspicious ones."""
    notes = _check_test_classes(corpus, like) if like else _check_training_classes(corpus)
    if len(corpus.classes) > limits.MAX_CLASSES:
        raise InputError(
            f"The column {quote_value(corpus.label_column)} has {len(corpus.classes):,} classes, and the limit is "
            f"{limits.MAX_CLASSES:,}. Merge or drop rare ones; if it is really an id, name the column of classes "
            "with --label."
        )
    return notes + _describe_similar_classes(corpus.classes)


def _check_test_classes(corpus: Corpus, like: CorpusLike) -> list[str]:
    if corpus.multilabel and not like.multilabel:
        raise InputError(
            f"{corpus.name} has rows with several labels, but the training data is single-label. "
            "Keep one label in each row, or train on multi-label data."
        )
    unseen_classes = sorted(set(corpus.classes) - set(like.classes))
    if not unseen_classes:
        return []
    is_same_column = make_equality_key(corpus.label_column) == make_equality_key(like.label_column)
    # Retraining may replace every class, provided that the label column is the model's.
    allows_new_classes = is_same_column and getattr(like, "allows_new_classes", False)
    if len(unseen_classes) < len(corpus.classes) or allows_new_classes:
        return [f"Labels that the training data lacks: {format_list(unseen_classes)}."]
    if not is_same_column:
        raise InputError(
            f"{corpus.name} seems to have no labels: {quote_value(corpus.label_column)} holds none of the classes "
            f"{format_list(like.classes, 5)}. Put the labels in a column named {quote_value(like.label_column)}."
        )
    raise InputError(
        f"The training classes are {format_list(like.classes, 5)}, and {corpus.name} has none of them, only "
        f"{format_list(unseen_classes, 5)}. Use the same labels in both."
    )


def _check_training_classes(corpus: Corpus) -> list[str]:
    class_counts = corpus.class_counts
    column = quote_value(corpus.label_column)
    labelled_rows = list(filter(None, corpus.labels))
    unique_row_count = sum(all(class_counts[label] == 1 for label in labels) for labels in labelled_rows)
    if unique_row_count > len(labelled_rows) / 2 and len(labelled_rows) >= _MIN_ROWS_FOR_ID_CHECK:
        raise InputError(
            f"The column {column} looks like an id, an amount or free text, not a label: {unique_row_count:,} of "
            f"{len(corpus):,} rows have a unique value, such as {format_list(labelled_rows[-1], 1)}. "
            "Name the column of classes with --label."
        )
    if len(class_counts) < 2:
        raise InputError(
            f"Every row of {corpus.name} has the label {format_list(class_counts) or '[]'} in {column}, and training "
            "needs two classes or more. Add rows of another class, or name another column with --label."
        )
    singletons = [name for name, row_count in class_counts.items() if row_count == 1]
    if not singletons:
        return []
    return [
        f"Kept {format_count(len(singletons), 'class')} of only one row, too few to validate: "
        f"{format_list(singletons)}."
    ]


def _describe_similar_classes(classes: Iterable[str]) -> list[str]:
    names_by_stem = defaultdict(list)
    for name in classes:
        names_by_stem[re.sub(r"\.0*$|[,;]$", "", name)].append(name)
    notes = [
        f"The labels {format_list(names)} are separate classes. If they are one class, use one spelling."
        for names in names_by_stem.values()
        if len(names) > 1
    ]
    return notes[:_MAX_SIMILAR_CLASS_NOTES]
