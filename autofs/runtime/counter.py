"""The first step of a model: a vectorizer with a fixed vocabulary."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any, Self

import numpy as np
from scipy import sparse

from autofs.runtime.component import ModelComponent, Transform
from autofs.runtime.formulas import compute_position_weight
from autofs.runtime.inputs import extract_texts
from autofs.runtime.sparse_arrays import SparseArrays
from autofs.runtime.text.batch_matcher import BatchMatcher
from autofs.runtime.text.matcher import TermMatcher, group_positions_by_term
from autofs.runtime.text.token_stream import TokenStream, split_into_batches
from autofs.runtime.text.tokenizer import DEFAULT_CASE_FOLDING, Tokenizer
from autofs.runtime.text.word_scanner import WordScanner

# Bounds the memory of one batch's occurrences.
_MAX_BATCH_CHARACTERS = 4_000_000
# Setting up a batch's arrays takes as long as counting this many short texts sequentially.
_MIN_BATCH_TEXTS = 60
_SHORT_TEXT_CHARACTERS = 200


@dataclass(eq=False, repr=False)
class TextRules(ModelComponent):
    """The settings of a `Tokenizer`, as plain data. `roots` is "stems" or "lemmas", in `language`."""

    language: str = "english"
    roots: str = "stems"
    banned: list[str] = field(default_factory=list)
    stop_words: list[str] = field(default_factory=list)
    strip: list[str] = field(default_factory=list)
    html: list[str] = field(default_factory=list)
    case_folding: str = DEFAULT_CASE_FOLDING

    def build_tokenizer(self) -> Tokenizer:
        return Tokenizer(
            root=self._build_root_function(),
            banned=self.banned,
            stop_words=self.stop_words,
            strip=self.strip,
            html=self.html,
            case_folding=self.case_folding,
        )

    def _build_root_function(self) -> Callable[[str], str]:
        if self.roots == "lemmas":
            from simplemma import lemmatize

            get_lemma = partial(lemmatize, lang=self.language)
            return lambda word: get_lemma(word).casefold()
        import Stemmer

        return Stemmer.Stemmer(self.language, 0).stemWord


@dataclass(eq=False, repr=False)
class TermCounter(Transform):
    """Outputs a column for each term, and then two for the text's length in tokens and in characters.

    An occurrence counts `1 + lead * compute_position_weight(position)`, so a positive `lead` favours early terms.
    `text_columns`, `label_column` and `weight_column` are those of the training table.
    """

    terms: list[str]
    rules: TextRules
    lead: float = 0.0
    text_columns: list[str] = field(default_factory=list)
    label_column: str = ""
    weight_column: str = ""

    @cached_property
    def matcher(self) -> TermMatcher:
        return TermMatcher(self.rules.build_tokenizer(), self.terms)

    @cached_property
    def _batch_matcher(self) -> BatchMatcher:
        return BatchMatcher(self.matcher)

    @cached_property
    def _word_scanner(self) -> WordScanner | None:
        tokenizer = self.rules.build_tokenizer()
        is_supported = not self.lead and WordScanner.supports_terms(tokenizer, self.terms)
        return WordScanner(tokenizer, self.terms) if is_supported else None

    def with_terms(self, terms: list[str], lead: float = 0.0) -> Self:
        return replace(self, terms=terms, lead=lead)

    def build_blank_input(self) -> Any:
        """Return a valid input of one empty row."""
        return [""]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return exactly the terms and columns that the model reads."""
        return np.array(self.terms, dtype=object)

    def transform(self, X: Any) -> sparse.csr_matrix:
        """X is a list, array or Series of texts, or a DataFrame or dict that holds the text columns."""
        counts, lengths = self.count_arrays(X)
        return counts.append_columns(lengths).to_matrix()

    def count_arrays(self, X: Any, needs_lengths: bool = True) -> tuple[SparseArrays, np.ndarray]:
        """Return the position-weighted counts and the lengths of the texts in X, which may be 1 unless needed."""
        texts = self.extract_texts(X)
        if not needs_lengths and self._word_scanner and self._word_scanner.is_faster_for(texts):
            return self._word_scanner.count_words(texts), np.ones((len(texts), 2), np.float32)
        counts, position_sums, lengths = self._count_texts(texts)
        return counts._replace(data=self.apply_lead(counts.data, position_sums)), lengths

    def count_stream(self, stream: TokenStream) -> tuple[SparseArrays, np.ndarray]:
        """Return `count_arrays` of texts that are already tokenized under `rules`."""
        counts, position_sums, lengths = self._count_streams([stream])
        return counts._replace(data=self.apply_lead(counts.data, position_sums)), lengths

    def apply_lead(self, counts: np.ndarray, position_sums: np.ndarray) -> np.ndarray:
        return counts + np.float32(self.lead) * position_sums

    def count(self, texts: Sequence[str]) -> tuple[sparse.csr_matrix, np.ndarray, np.ndarray]:
        """Return the unweighted counts, the summed position weights of each stored count, and the texts' lengths."""
        counts, position_sums, lengths = self._count_texts(texts)
        return counts.to_matrix(), position_sums, lengths

    def extract_texts(self, X: Any) -> list[str]:
        return extract_texts(X, self.text_columns)

    def _count_texts(self, texts: Sequence[str]) -> tuple[SparseArrays, np.ndarray, np.ndarray]:
        if len(texts) + sum(map(len, texts)) // _SHORT_TEXT_CHARACTERS >= _MIN_BATCH_TEXTS:
            batches = split_into_batches(texts, _MAX_BATCH_CHARACTERS)
            return self._count_streams(TokenStream.from_texts(batch, self.matcher.tokenizer) for batch in batches)
        indptr, indices, counts, position_sums, lengths = self._count_sequentially(texts)
        return SparseArrays(counts, indices, indptr, (len(texts), len(self.terms))), position_sums, lengths

    def _count_streams(self, streams: Iterable[TokenStream]) -> tuple[SparseArrays, np.ndarray, np.ndarray]:
        results = map(self._count_batch, streams)
        entry_counts, indices, counts, position_sums, lengths = map(np.concatenate, zip(*results, strict=True))
        indptr = np.concatenate([[0], entry_counts]).cumsum()
        return SparseArrays(counts, indices, indptr, (len(lengths), len(self.terms))), position_sums, lengths

    def _count_sequentially(self, texts: Sequence[str]) -> tuple[np.ndarray, ...]:
        indptr = [0]
        indices: list[int] = []
        counts: list[int] = []
        position_sums: list[float] = []
        lengths = []
        for text in texts:
            matches, token_count, character_count = self.matcher.find_matches(text)
            for column, positions in sorted(group_positions_by_term(matches).items()):
                indices.append(column)
                counts.append(len(positions))
                position_sums.append(sum(map(_get_position_weight, positions)))
            indptr.append(len(indices))
            lengths.append((token_count, character_count))
        return (
            np.array(indptr, np.int32),
            np.array(indices, np.int32),
            np.array(counts, np.float32),
            np.array(position_sums, np.float32),
            np.array(lengths, np.float32).reshape(-1, 2),
        )

    def _count_batch(self, stream: TokenStream) -> tuple[np.ndarray, ...]:
        text_count = len(stream.starts) - 1
        column_count = max(len(self.terms), 1)
        positions, columns = self._batch_matcher.find_occurrences(stream)
        rows = np.arange(text_count, dtype=np.int32).repeat(np.diff(stream.starts)).take(positions).astype(np.int64)
        entries, entry_indices, counts = np.unique(
            rows * column_count + columns, return_inverse=True, return_counts=True
        )
        position_sums = np.bincount(
            entry_indices, compute_position_weight((positions - stream.starts[rows]).astype(np.float32))
        )
        entry_rows, entry_columns = np.divmod(entries, column_count)
        return (
            np.bincount(entry_rows, minlength=text_count),
            entry_columns.astype(np.int32),
            counts.astype(np.float32),
            position_sums.astype(np.float32),
            stream.compute_lengths(),
        )


@lru_cache(4096)
def _get_position_weight(position: int) -> float:
    """Return `compute_position_weight(position)` in single precision, as `_count_batch` computes it."""
    return float(compute_position_weight(np.array([position], np.float32))[0])
