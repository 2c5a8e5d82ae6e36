import json

import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from autofs.export import write_export
from autofs.storage.run_directory import RunDirectory
from autofs.workflows.models import open_model


def test_evaluate_matches_scikit_learn(autofs, tickets_run, tickets, tmp_path):
    table = pd.read_csv(tickets)
    table.loc[:2, "label"] = "[bold]new"
    table.to_csv(tmp_path / "new.csv", index=False)
    run = RunDirectory.open(tickets_run)
    small_model = run.load_model(run.select_point(max_features=20))
    write_export(small_model, tmp_path / "small.pkl")
    report = json.loads(autofs("evaluate", tickets_run, "new.csv", "--against", "small.pkl", "--json").stdout)
    pipeline = open_model(tickets_run).pipeline()
    predicted = pipeline.predict(table)
    classes = pipeline.classes_
    is_correct = predicted == table.label
    is_other_correct = small_model.pipeline().predict(table) == table.label

    assert report["score"] == pytest.approx(is_correct.mean())
    assert report["metrics"]["macro-f1"]["value"] == pytest.approx(
        metrics.f1_score(table.label, predicted, average="macro")
    )
    assert report["confusion"] == metrics.confusion_matrix(table.label, predicted, labels=classes).tolist()
    precisions = metrics.precision_score(table.label, predicted, labels=classes, average=None)
    assert [scores["precision"] for scores in report["per_class"].values()] == pytest.approx(precisions)
    assert report["unseen_labels"] == {"[bold]new": 3}
    middle = report["coverage"][len(report["coverage"]) // 2]
    is_confident = pipeline.predict_proba(table).max(axis=1).round(4) >= middle["min_confidence"]
    assert (middle["answered"], middle["accuracy"]) == pytest.approx(
        (is_confident.mean(), is_correct[is_confident].mean())
    )
    assert report["against"]["p"] == pytest.approx(
        binomtest(sum(is_correct & ~is_other_correct), sum(is_correct != is_other_correct)).pvalue
    )

    stdout = autofs("evaluate", tickets_run, "new.csv", "--against", "small.pkl", "--metric", "macro-f1").stdout
    assert all(
        part in stdout for part in ("'[bold]new' (3)", "Confusion", "paired bootstrap", f"{tickets_run} is better")
    )
