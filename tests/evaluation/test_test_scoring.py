from dataclasses import replace

import numpy as np

from autofs.corpus import Corpus, read_corpus, split_train_test
from autofs.evaluation.test_scoring import SplitProfile, score_test_set
from autofs.metrics import parse_metric
from autofs.storage.run_directory import RunDirectory


def test_split_profile_finds_shared_texts_and_groups():
    train = Corpus(["printer jams daily", "refund my order"], [("a",), ("b",)], groups=["ann", "bob"])
    texts = ["Printer jams daily", "password reset fails", "invoice is missing", "cannot log in", "app crashes"]
    test = Corpus(texts, [("a",)] * 5, groups=["cy", "bob", "dee", "dee", ""])
    profile = SplitProfile.from_corpora(train, test)
    assert profile.overlaps_training.tolist() == [True, True, False, False, False]
    assert np.unique(profile.group_ids, return_counts=True)[1].tolist() == [1, 1, 2, 1]
    ungrouped = SplitProfile.from_corpora(train, replace(test, groups=None))
    assert ungrouped.overlaps_training.tolist() == [True, False, False, False, False]


def test_score_test_set_ignores_copies_and_reports_overlap(tickets_run, tickets):
    run = RunDirectory.open(tickets_run)
    corpus = read_corpus(tickets)
    train, test = map(corpus.take, split_train_test(corpus, 0.2, 0))
    metric = parse_metric("accuracy", train.classes, False)

    def score_best_point(test_corpus):
        return score_test_set(run.front[-1:], [run.load_model(run.front[-1])], train, test_corpus, metric)[0]

    point = score_best_point(test)
    assert point.test_report.assessment.trustworthy
    copied = score_best_point(test.take(np.tile(np.arange(len(test)), 10)))
    np.testing.assert_allclose(copied.test_interval, point.test_interval, atol=0.005)
    assert score_best_point(train).test_report.assessment.problems == ["overlaps_training"]


def test_score_test_set_reports_precision_floor_that_too_few_rows_cannot_prove(tickets_run, tickets):
    run = RunDirectory.open(tickets_run)
    corpus = read_corpus(tickets)
    train, test = map(corpus.take, split_train_test(corpus, 0.2, 0))
    metric = parse_metric(None, train.classes, False, "bug=0.99")
    (point,) = score_test_set(run.front[-1:], [run.load_model(run.front[-1])], train, test, metric)
    assert "precision_floor_unproven" in point.test_report.assessment.problems
