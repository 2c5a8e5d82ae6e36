from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB

from autofs.corpus import read_corpus, split_train_test
from autofs.records.recipe import Recipe
from autofs.workflows.evaluate import evaluate_model
from autofs.workflows.retrain import retrain_model


def test_retrain_model_reproduces_model_on_same_rows(small_model, tickets):
    corpus = read_corpus(tickets)
    train = corpus.take(split_train_test(corpus, 0.2, 0)[0])
    for same_terms in (False, True):
        retrained = retrain_model(small_model, train, same_terms)
        assert retrained.counter.terms == small_model.counter.terms
        assert (
            retrained.pipeline().predict(corpus.texts).tolist() == small_model.pipeline().predict(corpus.texts).tolist()
        )


def test_retrain_model_same_terms_keeps_rare_and_absent_terms(small_model, tickets):
    corpus = read_corpus(tickets)
    corpus = replace(corpus, texts=["zebra crossing ahead", *corpus.texts[1:]])
    small_model.counter = replace(
        small_model.counter, terms=["zebra crossing", "refund", "unicorn", "password"], lead=0.0
    )
    recipe = Recipe.from_choices(classifier="multinomial-nb", weighting="tf", norm="none")
    small_model.metadata = replace(small_model.metadata, recipe=recipe)
    retrained = retrain_model(small_model, corpus, same_terms=True)
    assert retrained.counter.terms == small_model.counter.terms
    expected = MultinomialNB().fit(small_model.counter.count(corpus.texts)[0], [label for (label,) in corpus.labels])
    np.testing.assert_allclose(retrained.classifier.scoring.weights, expected.feature_log_prob_.T, atol=1e-5)


def test_retrain_model_supports_multilabel(small_model, tickets):
    corpus = read_corpus(tickets)
    labels = [(*row, "question") if "?" in text else row for row, text in zip(corpus.labels, corpus.texts, strict=True)]
    corpus = replace(corpus, labels=labels, multilabel=True)
    small_model.metadata = replace(small_model.metadata, recipe=Recipe.from_choices(terms="words+signs", k=20))
    retrained = retrain_model(small_model, corpus)
    report = evaluate_model(retrained, corpus)
    predicted = retrained.classifier.predict_indicators(retrained.transform(corpus.texts))
    assert report["per_class"]["question"]["f1"] > 0.9
    assert report["score"] == pytest.approx(f1_score(corpus.encode_targets(), predicted, average="micro"))


@pytest.mark.parametrize("label_type", [int, float, str])
def test_retrain_model_keeps_label_types(small_model, tickets, label_type):
    corpus = read_corpus(tickets)
    value_by_name = {name: label_type(index + 8) for index, name in enumerate(corpus.classes)}
    small_model.classifier = replace(small_model.classifier, classes=list(value_by_name.values()))
    corpus = replace(corpus, labels=[(str(value_by_name[label]),) for (label,) in corpus.labels])
    classes = retrain_model(small_model, corpus).classifier.classes
    assert classes == sorted(value_by_name.values())
    assert set(map(type, classes)) == {label_type}


def test_retrain_model_drops_single_text_terms_of_old_preset(small_model, tickets):
    corpus = read_corpus(tickets)
    corpus = replace(corpus, texts=["zebra crossing ahead", *corpus.texts[1:]])
    small_model.metadata = replace(small_model.metadata, recipe=Recipe.from_choices(min_df=1), requested_size=100_000)
    retrained = retrain_model(small_model, corpus)
    assert "zebra" not in retrained.counter.terms
    assert retrained.metadata.recipe["min_df"] == 2
