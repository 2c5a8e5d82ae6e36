"""The results of a comparison. The `to_dict` methods define the keys of comparison.json."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

BASELINE_LABEL = "baseline (all words)"
SCORE_DECIMALS = 6
SECONDS_DECIMALS = 3


@dataclass
class Cell:
    """The scores of one contender at one size. `terms` and `dimensions` are the maxima over the folds."""

    k: int
    terms: int
    dimensions: int
    fold_scores: list[float]
    test_score: float | None = None

    @property
    def score(self) -> float:
        return fmean(self.fold_scores)

    def to_dict(self) -> dict[str, Any]:
        return {
            "k": self.k,
            "terms": self.terms,
            "dimensions": self.dimensions,
            "fold_scores": list(self.fold_scores),
            "test_score": self.test_score,
            "score": self.score,
        }


@dataclass
class Result:
    """The cells of one contender on one corpus, by k. `problem` is the reason why a size has no cell."""

    cells: dict[int, Cell] = field(default_factory=dict)
    seconds: float = 0.0
    problem: str | None = None

    @property
    def fold_means(self) -> list[float]:
        """Each fold's score, averaged over the sizes."""
        scores_by_size = [cell.fold_scores for cell in self.cells.values()]
        return [fmean(scores) for scores in zip(*scores_by_size, strict=True)]

    @property
    def mean(self) -> float | None:
        return None if self.problem else fmean(self.fold_means)


@dataclass
class Contrast:
    """A contender's mean score minus the reference's. The p-values are None for a single fold."""

    difference: float
    p: float | None
    p_holm: float | None

    def to_dict(self) -> dict[str, Any]:
        return {"difference": self.difference, "p": self.p, "p_holm": self.p_holm}


@dataclass
class Significance:
    """The paired test named `test` of each contender against the contender named `reference`."""

    test: str
    reference: str
    contrasts: dict[str, Contrast]

    def to_dict(self) -> dict[str, Any]:
        contrasts = {name: contrast.to_dict() for name, contrast in self.contrasts.items()}
        return {"test": self.test, "reference": self.reference, "contrasts": contrasts}


@dataclass
class RankSummary:
    """Statistics across corpora (Demšar, 2006) of the contenders that completed every size on every corpus."""

    means: dict[str, float]
    mean_ranks: dict[str, float]
    significance: Significance
    friedman_p: float | None
    critical_difference: float | None
    """The Nemenyi test's critical difference of mean ranks, at a significance level of 0.05."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "means": dict(self.means),
            "mean_ranks": dict(self.mean_ranks),
            "significance": self.significance.to_dict(),
            "friedman_p": self.friedman_p,
            "critical_difference": self.critical_difference,
        }


@dataclass
class CorpusResults:
    """The results of all contenders on one corpus. `rows`, `test_rows`, `folds` and `words` are counts."""

    name: str
    rows: int
    test_rows: int
    metric: str
    folds: int
    words: int
    baseline: Cell | None
    results: dict[str, Result]
    significance: Significance | None = None

    def compute_reduction(self, cell: Cell) -> float:
        """Return the fraction of the vocabulary that `cell` does not use."""
        return 1 - cell.terms / self.words

    def to_dict(self) -> dict[str, Any]:
        baseline = self.baseline
        return {
            "name": self.name,
            "rows": self.rows,
            "test_rows": self.test_rows,
            "metric": self.metric,
            "folds": self.folds,
            "words": self.words,
            "baseline": {"score": baseline.score, "test_score": baseline.test_score} if baseline else None,
            "results": {name: self._serialize_result(result) for name, result in self.results.items()},
            "significance": self.significance.to_dict() if self.significance else None,
        }

    def _serialize_result(self, result: Result) -> dict[str, Any]:
        cells = [result.cells[k] for k in sorted(result.cells)]
        return {
            "mean": result.mean,
            "seconds": round(result.seconds, SECONDS_DECIMALS),
            "problem": result.problem,
            "sizes": [cell.to_dict() | {"reduction": self.compute_reduction(cell)} for cell in cells],
        }


@dataclass
class Comparison:
    """The results on all corpora. `folder` is the output directory."""

    folder: Path
    sizes: list[int]
    contenders: dict[str, dict[str, Any]]
    """For a method, its choice of each kind; for a search space, {"space": name}."""
    corpora: list[CorpusResults] = field(default_factory=list)
    standings: RankSummary | None = None
    interrupted: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return the content of comparison.json."""
        return {
            "folder": str(self.folder),
            "sizes": list(self.sizes),
            "contenders": {name: dict(choices) for name, choices in self.contenders.items()},
            "corpora": [corpus.to_dict() for corpus in self.corpora],
            "standings": self.standings.to_dict() if self.standings else None,
            "interrupted": self.interrupted,
        }
