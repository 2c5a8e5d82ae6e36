"""Rank the terms of a corpus by feature-selection scorers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from autofs.corpus import Corpus
from autofs.errors import InputError, build_unknown_name_error
from autofs.features import TermCounts, parse_kinds
from autofs.features.columns import append_input_columns, build_empty_counts, build_feature_reader
from autofs.features.counting import count_terms
from autofs.methods import Method, get_method
from autofs.methods.imputation import to_finite_values
from autofs.methods.sample import Sample
from autofs.methods.scorers.ranking import SCORE_AGGREGATIONS, rank_terms
from autofs.runtime.counter import TextRules
from autofs.workflows.optimize.config import SearchConfig

DEFAULT_SCORERS = ("chi2", "ig", "mi", "pd")
_MAX_DECIMALS = 14
_SIGNIFICANT_DIGITS = 10


@dataclass(frozen=True)
class Ranking:
    order: np.ndarray
    """Term indices, best first."""
    values: np.ndarray
    """The score of each term."""


@dataclass(frozen=True)
class TermScores:
    terms: list[str]
    documents: np.ndarray
    """The document frequency of each term."""
    rankings: dict[str | None, dict[str, Ranking]]
    """Keyed by class name (None for all classes combined), then by scorer name."""

    @property
    def scorers(self) -> list[str]:
        return list(next(iter(self.rankings.values())))

    @property
    def is_per_class(self) -> bool:
        return None not in self.rankings

    def ranked(self, scorer: str, label: str | None = None, top: int | None = None) -> dict[str, float]:
        """Return the scores of the `top` terms by `scorer` for the class `label`, best first."""
        ranking = self.rankings[label][scorer]
        indices = ranking.order[:top]
        terms = [self.terms[index] for index in indices]
        return dict(zip(terms, ranking.values[indices].tolist(), strict=True))

    def to_json(self, top: int | None = None) -> dict[str, Any]:
        """Return scores keyed by scorer and term or, if per class, by scorer, class and term."""
        if not self.is_per_class:
            return {scorer: self.ranked(scorer, top=top) for scorer in self.scorers}
        return {scorer: {label: self.ranked(scorer, label, top) for label in self.rankings} for scorer in self.scorers}

    def rows(self, top: int | None = None) -> Iterator[list[Any]]:
        """Yield a header, then one row for each term in the order of the first scorer."""
        class_header = ["class"] if self.is_per_class else []
        yield [*class_header, "term", "documents", *self.scorers]
        for label, ranking_by_scorer in self.rankings.items():
            class_cell = [label] if self.is_per_class else []
            indices = ranking_by_scorer[self.scorers[0]].order[:top]
            score_columns = [ranking.values[indices].tolist() for ranking in ranking_by_scorer.values()]
            for index, *cells in zip(indices, self.documents[indices].tolist(), *score_columns, strict=True):
                yield [*class_cell, self.terms[index], *cells]


def score_terms(
    corpus: Corpus,
    scorers: Sequence[str] = DEFAULT_SCORERS,
    *,
    per_class: bool = False,
    combine: str = "max",
    terms: str = "words",
    min_df: int = 1,
    seed: int = 0,
) -> TermScores:
    """Score every term on all rows of `corpus`. Ties are broken alphabetically.

    Parameters
    ----------
    corpus : Corpus
        The labelled texts.
    scorers : sequence of str
        Names from `autofs methods scorers`.
    per_class : bool
        Whether to rank the terms for each class, one-vs-rest.
    combine : {"max", "weighted-mean", "round-robin"}
        How per-class scores are aggregated into one ranking.
    terms : str
        The kinds of term to count, such as "stems+pairs".
    min_df : int
        The minimum document frequency of a term.
    seed : int
        The random seed of stochastic scorers.

    Returns
    -------
    TermScores

    Examples
    --------
    >>> from autofs.corpus import from_memory
    >>> corpus = from_memory(["red apple", "red cherry", "green pear"], ["a", "a", "b"])
    >>> score_terms(corpus, ["df"]).ranked("df", top=1)
    {'red': 2.0}
    """
    SearchConfig(seed=seed)  # Validates the seed.
    methods = [get_method("scorer", name) for name in scorers]
    if combine not in SCORE_AGGREGATIONS:
        raise build_unknown_name_error("way to combine classes called", combine, SCORE_AGGREGATIONS)
    counts = _count_features(corpus, terms)
    document_frequencies = np.diff(counts.starts)
    frequent_columns = np.flatnonzero(document_frequencies >= max(min_df, 1))
    if not len(frequent_columns):
        raise InputError(f"No term is in {min_df} or more texts of {corpus.name}. Check --text, --terms and --min-df.")
    # A column hides a word of the same spelling, as in a search.
    column_by_name = dict(zip(counts.names[frequent_columns], frequent_columns, strict=True))
    term_names = sorted(column_by_name)
    columns = np.array([column_by_name[name] for name in term_names], np.intp)
    X = counts.take(np.arange(len(corpus)), columns)
    targets = corpus.encode_targets().astype(np.float32)
    weights = np.ones(len(corpus)) if corpus.weights is None else corpus.weights / corpus.weights.mean()
    sample = Sample(
        X,
        targets,
        weights.astype(np.float32),
        counts.lengths,
        corpus.multilabel,
        seed,
        names=lambda: term_names,
        column_types=None if corpus.features is None else counts.column_types[columns],
    )
    sample = to_finite_values(sample)

    labels: Sequence[str | None] = corpus.classes if per_class else [None]
    rankings: dict[str | None, dict[str, Ranking]] = {}
    for method in methods:
        scores_by_label = _score_per_class(method, sample) if per_class else [method(sample)]
        for label, scores in zip(labels, scores_by_label, strict=True):
            rankings.setdefault(label, {})[method.name] = _build_ranking(scores, combine, sample)
    return TermScores(term_names, document_frequencies[columns], rankings)


def _count_features(corpus: Corpus, terms: str) -> TermCounts:
    kinds = parse_kinds(terms)
    if corpus.has_text:
        counts = count_terms(corpus.texts, TextRules().build_tokenizer(), kinds)
    else:
        counts = build_empty_counts(corpus.duplicate_ids)
    if corpus.features is None:
        return counts
    return append_input_columns(counts, build_feature_reader(corpus, TextRules()), corpus)


def _score_per_class(scorer: Method, sample: Sample) -> list[np.ndarray]:
    """Return one score vector for each class. A scorer without per-class scores is run one-vs-rest."""
    if scorer.by_class:
        scores = np.asarray(scorer(sample))
        if scores.ndim == 2:
            return list(scores.T)
    binary_targets = (np.column_stack([indicator, 1 - indicator]) for indicator in sample.targets.T)
    return [scorer(replace(sample, targets=targets, multilabel=False)) for targets in binary_targets]


def _build_ranking(scores: np.ndarray, combine: str, sample: Sample) -> Ranking:
    order, combined_scores = rank_terms(np.asarray(scores, float), combine, sample.table.class_sizes)
    combined_scores = _round_scores(combined_scores)
    is_interleaved = combine == "round-robin" and np.ndim(scores) == 2
    if not is_interleaved:
        order = np.argsort(-combined_scores, kind="stable")
    return Ranking(order, combined_scores)


def _round_scores(scores: np.ndarray) -> np.ndarray:
    """Remove floating-point error, so that mathematically equal scores tie."""
    rounded = np.round(scores, _MAX_DECIMALS) + 0.0  # Adding zero turns -0.0 into 0.0.
    unique_scores, inverse = np.unique(rounded, return_inverse=True)
    return np.array([float(f"{score:.{_SIGNIFICANT_DIGITS}g}") for score in unique_scores])[inverse]
