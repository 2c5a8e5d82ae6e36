"""Replications of published results. docs/literature.md reports the output.

    python benchmarks/literature.py CORPORA [CHECK]...

CORPORA is a directory that contains mr, r8, sms and trec, each with train.csv and test.csv.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import harness
from harness import Row

from autofs.corpus import from_memory, make_folds, read_corpus
from autofs.evaluation.dataset import VocabularyConfig
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.trial_runner import TrialTask
from autofs.features import parse_kinds
from autofs.metrics import parse_metric
from autofs.records.recipe import Recipe
from autofs.records.trial import Candidate
from autofs.runtime.counter import TextRules
from autofs.search.executors.jobs import DatasetSpec

CORPUS_NAMES = ("sms", "trec", "mr", "r8")
NAIVE_BAYES = {"classifier": "multinomial-nb", "weighting": "tf", "norm": "none"}
SEED = 0


class RecipeValidator:
    """Cross-validates recipes on the union of a corpus's train.csv and test.csv."""

    def __init__(self, corpus_directory: Path, terms: str = "words", fold_count: int = 3) -> None:
        train = read_corpus(corpus_directory / "train.csv")
        test = read_corpus(corpus_directory / "test.csv")
        corpus = from_memory(train.texts + test.texts, [label for (label,) in (*train.labels, *test.labels)])
        spec = DatasetSpec(
            corpus=corpus,
            folds=make_folds(corpus, fold_count, SEED),
            vocabulary=VocabularyConfig(TextRules(), parse_kinds(terms)),
            metric=parse_metric(None, corpus.classes, multilabel=False),
            seed=SEED,
        )
        self._terms = terms
        self._evaluator = Evaluator(spec.build_dataset())

    def validate_sizes(self, sizes: Sequence[int], **choices: object) -> list[Candidate]:
        return self._run_trial(self._build_recipe({"k": max(sizes)} | choices), sizes)

    def validate(self, **choices: object) -> Candidate:
        """Validate a recipe at its maximum size. `k` defaults to the whole vocabulary."""
        recipe = self._build_recipe({"k": self._evaluator.dataset.counts.n_terms} | choices)
        return self._run_trial(recipe, [recipe.max_size])[0]

    def _build_recipe(self, choices: dict[str, object]) -> Recipe:
        return Recipe.from_choices(terms=self._terms, **choices)

    def _run_trial(self, recipe: Recipe, sizes: Sequence[int]) -> list[Candidate]:
        return self._evaluator.validate(TrialTask(0, recipe, sizes=tuple(sizes))).candidates


def format_score(candidate: Candidate) -> str:
    return f"{100 * candidate.score:.1f}"


def format_score_and_size(candidate: Candidate) -> str:
    return f"{format_score(candidate)} ({candidate.terms:,})"


def replicate_nbsvm(corpora: Path) -> Iterator[Row]:
    """Wang and Manning (2012): binary unigrams and bigrams, ten folds."""
    validator = RecipeValidator(corpora / "mr", terms="words+signs+pairs", fold_count=10)
    yield "Classifier", "Published", "autofs", "Within a point"
    for classifier, hyperparameters, published_score in (
        ("multinomial-nb", {}, 79.0),
        ("linear-svm", {"linear-svm.C": 0.1}, 77.7),
        ("nbsvm", {}, 79.4),
    ):
        candidate = validator.validate(classifier=classifier, weighting="binary", norm="none", **hyperparameters)
        is_close = abs(100 * candidate.score - published_score) <= 1
        yield f"`{classifier}`", str(published_score), format_score(candidate), "yes" if is_close else "no"


def replicate_chiclust(corpora: Path) -> Iterator[Row]:
    """Dey Sarkar et al. (2014): naive Bayes on stemmed TF-IDF."""
    choices = NAIVE_BAYES | {"weighting": "tf-idf", "scorer": "chi2"}
    yield "Corpus", "`chiclust`, 500 to 100", "Every stem", "`chi2`, 500", "`chi2`, 100", "`cfs`", "`forward`"
    for name in CORPUS_NAMES:
        validator = RecipeValidator(corpora / name, terms="stems")
        clustered = validator.validate(**choices, selector="chiclust", k=500, clusters=100)
        baseline = validator.validate(**choices)
        filtered = [validator.validate(**choices, k=k) for k in (500, 100)]
        searched = [validator.validate(**choices, selector=selector, k=100) for selector in ("cfs", "forward")]
        yield name, *map(format_score, [clustered, baseline, *filtered]), *map(format_score_and_size, searched)


def replicate_distributional(corpora: Path) -> Iterator[Row]:
    """Baker and McCallum (1998): naive Bayes on a thousandth as many features."""
    yield "Corpus", "Every word", "Features", "`distributional`", "As many words by `ig`"
    for name in CORPUS_NAMES:
        validator = RecipeValidator(corpora / name)
        baseline = validator.validate(**NAIVE_BAYES)
        feature_count = round(baseline.terms / 1000)
        clustered = validator.validate(**NAIVE_BAYES, reducer="distributional", clusters=feature_count)
        filtered = validator.validate(**NAIVE_BAYES, k=feature_count)
        yield name, format_score_and_size(baseline), feature_count, format_score(clustered), format_score(filtered)


def replicate_tf_mi(corpora: Path) -> Iterator[Row]:
    """Jing, Huang and Shi (2002): naive Bayes on every word."""
    weightings = ("tf-idf", "tf-mi", "tf")
    yield "Corpus", *(f"`{weighting}`" for weighting in weightings)
    for name in CORPUS_NAMES:
        validator = RecipeValidator(corpora / name)
        candidates = [validator.validate(**NAIVE_BAYES | {"weighting": weighting}) for weighting in weightings]
        yield name, *map(format_score, candidates)


def replicate_fai(corpora: Path) -> Iterator[Row]:
    """Farghaly and Abd El-Hafeez (2023): 95.2% on SMS spam with 6% of the terms."""
    validator = RecipeValidator(corpora / "sms")
    yield "Classifier", "Every word", "`fai`", "Fraction of the words", "As many words by `ig`"
    for choices in (NAIVE_BAYES, {"classifier": "linear-svm"}):
        baseline = validator.validate(**choices)
        selected = validator.validate(**choices, selector="fai", k=round(0.06 * baseline.terms), **{"fai.pool": 600})
        filtered = validator.validate(**choices, k=selected.terms)
        yield (
            f"`{choices['classifier']}`",
            format_score_and_size(baseline),
            format_score_and_size(selected),
            f"{selected.terms / baseline.terms:.1%}",
            format_score(filtered),
        )


def replicate_svm_weight(corpora: Path) -> Iterator[Row]:
    """Brank et al. (2008): a linear SVM on each scorer's top-ranked words."""
    scorers = ("svm-weight", "ig", "odds-ratio")
    yield "Corpus", "Every word", *(f"`{scorer}`" for scorer in scorers)
    for name in CORPUS_NAMES:
        validator = RecipeValidator(corpora / name)
        baseline = validator.validate()
        paths = [validator.validate_sizes((100, 500, 2000), scorer=scorer) for scorer in scorers]
        yield name, format_score_and_size(baseline), *(" / ".join(map(format_score, path)) for path in paths)


BENCHMARKS = {
    "mr": replicate_nbsvm,
    "chiclust": replicate_chiclust,
    "distributional": replicate_distributional,
    "tf_mi": replicate_tf_mi,
    "fai": replicate_fai,
    "svm_weight": replicate_svm_weight,
}

if __name__ == "__main__":
    harness.main(__doc__, BENCHMARKS)
