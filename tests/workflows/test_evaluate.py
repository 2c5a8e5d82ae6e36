from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from autofs.corpus import ReadOptions, read_corpus, split_train_test
from autofs.errors import InputError
from autofs.workflows.evaluate import evaluate_file, evaluate_model
from autofs.workflows.models import open_model
from autofs.workflows.retrain import retrain_model


def test_evaluate_model_reproduces_test_score(tickets_run, tickets):
    corpus = read_corpus(tickets)
    model = open_model(tickets_run)
    assert (
        evaluate_model(model, corpus.take(split_train_test(corpus, 0.2, 0)[1]))["score"]
        == model.metadata.test_scores.score
    )


def test_evaluate_file_uses_group_column_of_model(small_model, tickets, tmp_path):
    table = pd.read_csv(tickets)
    table.assign(customer=table.index % 5).to_csv(tmp_path / "grouped.csv", index=False)
    ungrouped = evaluate_file(small_model, tmp_path / "grouped.csv", ReadOptions(), None, small_model)
    small_model.metadata = replace(small_model.metadata, split_by={"group": "customer"})
    grouped = evaluate_file(small_model, tmp_path / "grouped.csv", ReadOptions(), None, small_model)
    assert grouped["independent_rows"] <= 5
    assert "too_few_rows" in grouped["assessment"]["problems"]
    assert np.ptp(grouped["interval"]) > 2 * np.ptp(ungrouped["interval"])
    assert np.ptp(grouped["against"]["interval"]) > 2 * np.ptp(ungrouped["against"]["interval"])
    for label, scores in grouped["per_class"].items():
        assert np.ptp(scores["recall_interval"]) > np.ptp(ungrouped["per_class"][label]["recall_interval"])
    assert evaluate_file(small_model, tickets, ReadOptions(), None, None)["interval"] == ungrouped["interval"]
    with pytest.raises(InputError, match="no column 'account'"):
        evaluate_file(small_model, tickets, ReadOptions(group="account"), None, None)


def test_evaluate_model_recognises_training_corpus(small_model, tickets):
    corpus = read_corpus(tickets)
    train, test = map(corpus.take, split_train_test(corpus, 0.2, 0))
    retrained = retrain_model(small_model, train)
    assert evaluate_model(retrained, train)["assessment"]["problems"] == ["overlaps_training"]
    assert evaluate_model(retrained, test)["assessment"]["trustworthy"]


def test_evaluate_and_retrain_keep_default_metric_of_model(small_model, tickets):
    corpus = read_corpus(tickets)
    small_model.metadata = replace(small_model.metadata, metric_option="macro-f1")
    assert evaluate_model(small_model, corpus)["metric"] == "macro-f1"
    assert retrain_model(small_model, corpus).metadata.metric_name == "macro-f1"
