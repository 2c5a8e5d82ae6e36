"""A labelled corpus in memory."""

import hashlib
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

if TYPE_CHECKING:
    from autofs.corpus.features import UnusedColumn
    from autofs.runtime.counter import TextRules
    from autofs.runtime.feature_table import FeatureTable, InputLayout

_MAX_COUNT_MATRIX_DENSITY = 0.25
_DIGEST_BATCH_SIZE = 1024


class CorpusLike(Protocol):
    """The schema that a test file must match: that of the training corpus, or a model's record of it.

    With a true `allows_new_classes` attribute, which is optional, the file needs none of `classes`. With a
    `required_feature_names` attribute, also optional, it needs only those of `feature_names`.
    """

    @property
    def text_columns(self) -> Sequence[str]: ...
    @property
    def label_column(self) -> str: ...
    @property
    def classes(self) -> Sequence[str]: ...
    @property
    def multilabel(self) -> bool: ...
    @property
    def layout(self) -> "InputLayout | None": ...
    @property
    def feature_names(self) -> list[str]: ...


@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Texts, feature columns or both, with their labels. Compare two corpora by `digest`."""

    texts: list[str]
    """A row with `features` may have an empty text. All are empty if there are no `text_columns`."""
    labels: list[tuple[str, ...]]
    """Each row's class names. In a multi-label corpus, an empty tuple is a negative example of every class."""
    multilabel: bool = False
    name: str = "corpus"
    text_columns: tuple[str, ...] = ("text",)
    label_column: str = "label"
    groups: list[str] | None = None
    order: np.ndarray | None = None
    """Each row's rank in time; rows with equal timestamps have equal ranks."""
    split_by: dict[str, str] = field(default_factory=dict)
    """The read options that produced `groups` and `order`, with columns by name."""
    skipped: dict[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    label_values: dict[str, Any] = field(default_factory=dict)
    """Maps class names to typed labels (int, bool or float). It applies only if it has every class."""
    leaking_columns: list[str] = field(default_factory=list)
    """The automatically joined text columns that contain the label."""
    text_rules: "TextRules | None" = None
    """The tokenization under which texts are duplicates; None is the default one."""
    unlabeled_texts: Sequence[str] = ()
    """The texts of the rows that were skipped as "no label" or "not annotated". `digest` ignores them."""
    features: "FeatureTable | None" = None
    layout: "InputLayout | None" = None
    """The input columns that `features` came from."""
    weights: np.ndarray | None = None
    """A positive weight for each row."""
    weight_column: str = ""
    unused_columns: Sequence["UnusedColumn"] = ()
    """The columns that --feature could add. Only `read_train_test` finds them, on request."""

    def __len__(self) -> int:
        return len(self.texts)

    def __repr__(self) -> str:
        return f"Corpus({self.name!r}, {len(self):,} rows, {len(self.classes):,} classes)"

    @property
    def has_text(self) -> bool:
        return self.features is None or bool(self.text_columns)

    @property
    def feature_names(self) -> list[str]:
        return [] if self.features is None else self.features.names

    @property
    def inputs(self) -> Any:
        """The rows as a model's input."""
        return self.texts if self.features is None else replace(self.features, texts=self.texts)

    @cached_property
    def input_kind(self) -> str:
        """One of "text", "mixed" (text and columns), "counts" (a document-term matrix) and "table"."""
        if self.features is None:
            return "text"
        if self.has_text:
            return "mixed"
        return "counts" if not self.features.categories and is_count_matrix(self.features.values) else "table"

    @cached_property
    def class_counts(self) -> dict[str, int]:
        """The row count of each class, sorted by label value as `np.unique` sorts."""
        row_counts = Counter(chain.from_iterable(self.labels))
        values = self._get_label_values(row_counts)
        return {name: row_counts[name] for name in sorted(row_counts, key=values.__getitem__)}

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.class_counts)

    @property
    def class_values(self) -> tuple[Any, ...]:
        """The labels that a model returns, in the order of `classes`; `str` of each is its entry there."""
        return tuple(self._get_label_values(self.classes).values())

    @property
    def has_negative_rows(self) -> bool:
        """Whether some row has no class, so that a model must be able to predict an empty label list."""
        return not all(self.labels)

    def _get_label_values(self, names: Iterable[str]) -> dict[str, Any]:
        is_typed = all(name in self.label_values for name in names)
        return {name: self.label_values[name] if is_typed else name for name in names}

    def take(self, rows: Sequence[int] | np.ndarray) -> "Corpus":
        """Return the subset selected by `rows`, given as indices or as a boolean mask."""
        selector = np.asarray(rows)
        indices = (np.flatnonzero(selector) if selector.dtype == bool else selector).tolist()
        subset = replace(
            self,
            texts=[self.texts[index] for index in indices],
            labels=[self.labels[index] for index in indices],
            groups=None if self.groups is None else [self.groups[index] for index in indices],
            order=None if self.order is None else self.order[indices],
            features=None if self.features is None else self.features.take(indices),
            weights=None if self.weights is None else self.weights[indices],
        )
        if "text_hashes" in vars(self):  # They are expensive to recompute.
            vars(subset)["text_hashes"] = self.text_hashes[indices]
        return subset

    def without_features(self) -> "Corpus":
        return replace(self, features=None, layout=None)

    def concatenate(self, other: "Corpus") -> "Corpus":
        """Return these rows followed by those of the test set `other`, which are treated as the newest."""
        groups = weights = order = features = None
        if self.groups is not None or other.groups is not None:
            groups = (self.groups or [""] * len(self)) + (other.groups or [""] * len(other))
        if self.weights is not None:
            default_weights = np.full(len(other), self.weights.mean())
            weights = np.concatenate([self.weights, default_weights if other.weights is None else other.weights])
        if self.order is not None:
            order = np.concatenate([self.order, self.order.max() + 1 + np.arange(len(other))])
        if self.features is not None and other.features is not None:
            features = self.features.concatenate(other.features)
        return replace(
            self,
            texts=self.texts + other.texts,
            labels=self.labels + other.labels,
            label_values=self.label_values | other.label_values,
            groups=groups,
            order=order,
            features=features,
            weights=weights,
        )

    def encode_targets(self, classes: Sequence[str] | None = None) -> np.ndarray:
        """Return the boolean indicator matrix, rows by `classes`. Labels outside `classes` are ignored."""
        classes = self.classes if classes is None else classes
        column_by_class = {name: column for column, name in enumerate(classes)}
        label_counts = np.fromiter(map(len, self.labels), np.intp, len(self))
        rows = np.repeat(np.arange(len(self)), label_counts)
        columns = np.array([column_by_class.get(name, -1) for row in self.labels for name in row], np.intp)
        targets = np.zeros((len(self), len(classes)), dtype=bool)
        targets[rows[columns >= 0], columns[columns >= 0]] = True
        return targets

    @cached_property
    def digest(self) -> str:
        """SHA-256 of texts, labels, groups, order, features and weights, independent of the file format."""
        digest = hashlib.sha256()
        labels = ["\x1f".join(sorted(row)) for row in self.labels]
        ranks = [] if self.order is None else np.unique(self.order, return_inverse=True)[1].tolist()
        for strings in (self.texts, labels, self.groups or [], list(map(str, ranks))):
            # The lengths distinguish ("ab", "c") from ("a", "bc").
            digest.update(np.array([len(strings), *map(len, strings)], dtype="<i8").tobytes())
            for start in range(0, len(strings), _DIGEST_BATCH_SIZE):
                batch = "".join(strings[start : start + _DIGEST_BATCH_SIZE])
                digest.update(batch.encode("utf-8", "surrogatepass"))
        if self.features is not None:
            digest.update("\n".join(self.features.names).encode("utf-8", "surrogatepass"))
            digest.update(self.features.compute_row_hashes().tobytes())
        if self.weights is not None:
            digest.update(self.weights.astype("<f8").tobytes())
        return digest.hexdigest()

    @cached_property
    def text_hashes(self) -> np.ndarray:
        """A 64-bit hash of each row's normalized text or, if it has none, of its features."""
        from autofs.runtime.text.tokenizer import normalize_text

        keys = (" ".join(normalize_text(text).split()).encode("utf-8", "surrogatepass") for text in self.texts)
        hashes = np.frombuffer(b"".join([hashlib.blake2b(key, digest_size=8).digest() for key in keys]), "<u8")
        if self.features is None:
            return hashes
        return np.where(list(map(bool, self.texts)), hashes, self.features.compute_row_hashes())

    @cached_property
    def text_ids(self) -> np.ndarray:
        """An id for each row, from 0 in order of first occurrence. Duplicate texts have the same id."""
        return factorize(self.text_hashes.tolist())

    @cached_property
    def duplicate_ids(self) -> np.ndarray:
        """A group id for each row, equal for duplicate and near-duplicate texts. `take` does not copy it."""
        from autofs.corpus.duplicates.clustering import find_duplicate_ids
        from autofs.corpus.duplicates.feature_rows import find_feature_duplicate_ids

        return find_duplicate_ids(self, self.text_rules) if self.features is None else find_feature_duplicate_ids(self)


def is_count_matrix(matrix: Any) -> bool:
    """Return whether the sparse `matrix` resembles a document-term matrix: non-negative, complete and mostly zero."""
    row_count, column_count = matrix.shape
    return bool(matrix.nnz <= _MAX_COUNT_MATRIX_DENSITY * row_count * column_count and (matrix.data >= 0).all())


def make_equality_key(text: str) -> str:
    """Return a comparison key that ignores Unicode normalization form, case and whitespace."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def factorize(values: Iterable[Hashable]) -> np.ndarray:
    """Encode the distinct values as 0, 1, 2, ... in order of first occurrence."""
    ids: dict[Hashable, int] = {}
    return np.array([ids.setdefault(value, len(ids)) for value in values], dtype=np.intp)
