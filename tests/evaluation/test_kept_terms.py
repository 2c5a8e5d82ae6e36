from dataclasses import replace

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import MultinomialNB

from autofs.corpus import from_memory, make_folds
from autofs.evaluation.dataset import EvaluationDataset, VocabularyConfig
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.paths import find_path
from autofs.features import parse_kinds
from autofs.features.counting import count_terms
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection
from autofs.methods.selectors._fitness import NaiveBayesFitness
from autofs.metrics import parse_metric
from autofs.records.recipe import Recipe
from autofs.runtime.counter import TextRules


@pytest.fixture(scope="module")
def corpus():
    """`refund` decides most labels, `money` is a noisy copy of it, and `late` decides the other labels."""
    rng = np.random.default_rng(0)
    fillers = ["".join(rng.choice(list("bcdfghjkpqvwxz"), rng.integers(3, 12))) for _ in range(60)]
    texts = []
    labels = []
    for _ in range(600):
        has_refund = rng.random() < 0.4
        has_late = rng.random() < 0.12
        refund_form = "refunds" if rng.random() < 0.03 else "refund"
        words = [refund_form] if has_refund else []
        if has_late:
            words.append("late")
        if has_refund and rng.random() < 0.7:
            words.append("money")
        texts.append(" ".join(rng.permutation([*words, *rng.choice(fillers, 10 - len(words))])))
        labels.append("complaint" if has_refund or has_late else "other")
    return from_memory(texts, labels)


def build_dataset(corpus, kinds, keep):
    vocabulary = VocabularyConfig(TextRules(), parse_kinds(kinds), keep)
    metric = parse_metric("accuracy", corpus.classes, False)
    return EvaluationDataset.from_corpus(corpus, make_folds(corpus, 2, 0), vocabulary, metric, 0, True)


def select_terms(dataset, recipe):
    return dataset.counts.names[find_path(Evaluator(dataset).full_fold, recipe, 2).subsets[2]].tolist()


@pytest.mark.parametrize(
    "choices",
    [
        {"selector": "stepwise"},
        {"selector": "stepwise", "distil": True},
        {"selector": "nsga2", "nsga2.seeds": "top-k", "nsga2.generations": 2},
        {"selector": "forward", "forward.pool": 5},
        {"selector": "rfe"},
    ],
    ids=lambda choices: "-".join(map(str, choices.values())),
)
def test_selector_conditions_on_kept_terms(corpus, choices):
    recipe = Recipe.from_choices(k=2, classifier="logistic", **choices)
    assert select_terms(build_dataset(corpus, "words", ["refund"]), recipe) == ["refund", "late"]


def test_filter_skips_near_duplicates_of_kept_terms(corpus):
    dataset = build_dataset(corpus, "words+stems", ["refund"])
    assert select_terms(dataset, Recipe.from_choices(k=2, terms="all")) == ["refund", "money"]


@pytest.mark.parametrize("term", ["refund~", "late", "<START> late"])
def test_with_kept_terms_counts_added_terms_in_augmented_rows(corpus, term):
    dataset = build_dataset(corpus, "signs+words" if term != "late" else "stems", [term])
    reference = count_terms(
        corpus.texts, TextRules().build_tokenizer(), parse_kinds("all"), dataset.counts.augmentation_pairs
    )
    rows = np.arange(len(reference.lengths))
    expected = reference.take(rows, [reference.names.tolist().index(term)], 2).toarray()
    assert expected[len(corpus) :].any()
    np.testing.assert_allclose(dataset.counts.take(rows, dataset.kept_columns, 2).toarray(), expected, rtol=1e-5)


def test_naive_bayes_fitness_includes_kept_terms():
    rng = np.random.default_rng(1)
    y = rng.integers(3, size=300)
    X = rng.poisson(rng.gamma(0.5, 1, (3, 12))[y])
    sample = Sample.from_matrix(X, np.eye(3)[y])
    selection, _ = Selection.from_sample(sample.columns(np.arange(4, 12)), [2])
    selection = replace(selection, kept_count=4, load_with_kept=lambda: sample)
    folds = list(StratifiedKFold(5).split(X, y))
    expected = np.mean(cross_val_predict(MultinomialNB(), X[:, [0, 1, 2, 3, 5, 9]], y, cv=folds) == y)
    assert NaiveBayesFitness(selection, folds)(np.array([1, 5])) == pytest.approx(expected, abs=0.004)
