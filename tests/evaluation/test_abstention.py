import random
from dataclasses import replace

import numpy as np
import pytest

from autofs.corpus import from_memory, make_folds, read_corpus
from autofs.evaluation.dataset import EvaluationDataset, VocabularyConfig
from autofs.evaluation.evaluator import Evaluator
from autofs.evaluation.negatives import build_negative_texts
from autofs.evaluation.test_scoring import score_test_set
from autofs.evaluation.trial_runner import TrialTask
from autofs.features import parse_kinds
from autofs.features.extra_data import ExtraTrainingData
from autofs.metrics import parse_metric
from autofs.records.recipe import Recipe
from autofs.records.test_report import TestReport
from autofs.runtime.counter import TextRules

SIZE = 40
CHATTER = [
    "hello there",
    "who painted the ceiling of that chapel",
    "how long should I roast a chicken",
    "tell me a joke about penguins",
    "what is the capital of Peru",
    "play some jazz in the kitchen",
]
RECIPE = Recipe.from_choices(terms="words", selector="top-k", k=SIZE, weighting="log-tf", classifier="logistic")


@pytest.fixture(scope="module")
def corpus(tickets):
    return read_corpus(tickets)


def fit_model(corpus, off_topic_texts=(), recipe=RECIPE):
    dataset = EvaluationDataset.from_corpus(
        corpus,
        make_folds(corpus, 2, 0),
        VocabularyConfig(TextRules(), parse_kinds(recipe["terms"])),
        parse_metric(None, corpus.classes, corpus.multilabel),
        seed=0,
        distil=False,
        extra=ExtraTrainingData(off_topic_texts=list(off_topic_texts)),
    )
    evaluator = Evaluator(dataset)
    candidates = evaluator.validate(TrialTask(0, recipe, sizes=(SIZE,))).candidates
    return next(evaluator.refit(recipe, candidates))


def compute_confidence(model, texts, uses_evidence=True):
    classifier = model.classifier if uses_evidence else replace(model.classifier, evidence=None)
    return classifier.predict_with_confidence(model.transform(texts))[2]


def generate_router_rows(row_count, seed):
    """Each class has its own keywords. Every text has a function word and a rare word."""
    rng = random.Random(seed)
    texts = []
    labels = []
    for index in range(row_count):
        label = "abcd"[index % 4]
        words = [f"{label}key{rng.choice('pqrstu')}" for _ in range(3)]
        words += [rng.choice(["the", "my", "is"]), "".join(rng.choices("ghijklmno", k=5))]
        if label == "a" and rng.random() < 0.5:
            words.append("hello")
        rng.shuffle(words)
        texts.append(" ".join(words))
        labels.append(label)
    return texts, labels


def test_evidence_lowers_off_topic_confidence_without_examples(corpus):
    recipe = Recipe(RECIPE, terms="all", selector="stepwise")
    _, model = fit_model(corpus.take(np.arange(0, len(corpus), 2)), recipe=recipe)

    def compute_confidence_loss(texts):
        return np.mean(compute_confidence(model, texts, uses_evidence=False) - compute_confidence(model, texts))

    assert compute_confidence_loss(CHATTER) > 0.05
    assert compute_confidence_loss(corpus.texts[1::2]) < 0.025


def test_off_topic_examples_lower_confidence_and_change_no_label(corpus):
    _, model = fit_model(corpus)
    off_topic_texts = [f"what is the password of the {noun} club" for noun in ("chess", "golf", "book", "film")]
    _, exposed_model = fit_model(corpus, off_topic_texts[1:])
    assert compute_confidence(exposed_model, off_topic_texts[:1]) < compute_confidence(model, off_topic_texts[:1]) - 0.2
    assert exposed_model.counter.terms == model.counter.terms
    assert (exposed_model.pipeline().predict(corpus.texts) == model.pipeline().predict(corpus.texts)).all()
    original_confidence = compute_confidence(exposed_model, corpus.texts, uses_evidence=False)
    assert compute_confidence(exposed_model, corpus.texts).mean() >= original_confidence.mean() - 0.04


def test_spam_filter_is_confident_without_terms():
    rng = random.Random(0)
    labels = ["spam" if index % 6 == 0 else "ham" for index in range(300)]
    rare_words = ["".join(rng.choices("ghijklmno", k=8)) for _ in labels]
    texts = [f"{word} win prize" if label == "spam" else word for word, label in zip(rare_words, labels, strict=True)]
    texts += [f"filler{letter}{suffix} {index}" for letter in "abcdefg" for suffix in "abcdef" for index in range(2)]
    labels += ["ham"] * (len(texts) - len(labels))
    _, model = fit_model(from_memory(texts, labels))
    assert model.pipeline().predict(["see you"]).tolist() == ["ham"]
    assert compute_confidence(model, ["see you"]) > 0.95


def test_multilabel_model_has_evidence_only_with_examples():
    texts, labels = generate_router_rows(200, 0)
    corpus = from_memory(texts, [[label, "e"] if label == "a" else [label] for label in labels])
    assert fit_model(corpus)[1].classifier.evidence is None
    _, model = fit_model(corpus, ["hello akeyp", "hello akeyq", "hello akeyr"])
    assert compute_confidence(model, ["hello akeyp"]) < compute_confidence(model, ["hello akeyp"], uses_evidence=False)


def test_synthetic_negatives_keep_function_words_and_drop_keywords():
    texts, labels = generate_router_rows(400, 0)
    targets = np.array(labels)[:, None] == np.array(list("abcd"))
    negatives = build_negative_texts(texts, targets, False, [], seed=3)
    assert negatives == build_negative_texts(texts, targets, False, [], seed=3)
    words = " ".join(negatives.synthetic).split()
    assert np.mean(["key" in word for word in words]) < 0.2
    assert np.mean([word in ("the", "my", "is") for word in words]) > 0.15


@pytest.mark.parametrize("texts", [["?", "!", "...", ""], ["\u4f60\u597d", "\u518d\u89c1", "\u8c22\u8c22", "\ud800"]])
def test_synthetic_negatives_accept_texts_without_spaces(texts):
    negatives = build_negative_texts(texts, np.eye(4, dtype=bool), False, ["x" * 20_000], seed=0)
    assert max(map(len, negatives.synthetic)) <= 3
    assert negatives.off_topic == ["x" * 10_000]


def test_test_report_stores_accuracy_against_coverage(corpus):
    train = corpus.take(np.arange(0, len(corpus), 2))
    test = corpus.take(np.arange(1, len(corpus), 2))
    point, model = fit_model(train)
    (scored_point,) = score_test_set([point], [model], train, test, parse_metric(None, train.classes, False))
    report = scored_point.test_report
    assert TestReport.from_dict(report.to_dict()).coverage == report.coverage
    assert 5 < len(report.coverage) <= 21
    for threshold, coverage, accuracy in report.coverage:
        predictions = model.with_min_confidence(threshold).pipeline().predict(test.texts)
        is_correct = [label == row[0] for label, row in zip(predictions, test.labels, strict=True) if label]
        assert (coverage, accuracy) == pytest.approx((len(is_correct) / len(test), np.mean(is_correct)), abs=1e-4)
