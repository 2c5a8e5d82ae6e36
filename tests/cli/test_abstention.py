import json

import pytest

from autofs.export import load_model, write_export
from tests.runtime.test_evidence import MODEL


@pytest.fixture(autouse=True)
def write_files(tmp_path):
    write_export(MODEL, tmp_path / "plain.json", "json")
    write_export(MODEL.with_min_confidence(0.8), tmp_path / "strict.json", "json")
    (tmp_path / "test.csv").write_text("text,label\nmy card,1\nthe card,2\nnew loan,2\nhello you,0\n")
    (tmp_path / "other.txt").write_text("hello there\nnice weather\na birthday card\nwho won\n")


def test_predict_applies_stored_threshold_unless_overridden(autofs):
    def predict_labels(*options):
        rows = json.loads(autofs("predict", "strict.json", "other.txt", "--json", *options).stdout)
        return [row["label"] for row in rows]

    assert predict_labels() == [None, None, 1, None]
    assert predict_labels("--min-confidence", 0) == [0, 0, 1, 0]


def test_evaluate_reports_rejection_at_stored_threshold(autofs):
    report = json.loads(autofs("evaluate", "strict.json", "test.csv", "--off-topic", "other.txt", "--json").stdout)
    assert report["score"] == 0.75
    assert report["abstention"] == pytest.approx({"min_confidence": 0.8, "answered": 0.75, "accuracy": 2 / 3})
    assert report["off_topic"]["rejection_rate"] == 0.75
    assert report["calibration_error"] == pytest.approx((abs(3 * 0.9 - 2) + abs(2 / 3 - 1)) / 4)
    assert (
        "rejection rate: 75.0% of 4 texts"
        in autofs("evaluate", "strict.json", "test.csv", "--off-topic", "other.txt").stdout
    )


def test_evaluate_defaults_to_threshold_of_90_percent_coverage(autofs):
    report = json.loads(autofs("evaluate", "plain.json", "test.csv", "--off-topic", "other.txt", "--json").stdout)
    assert report["off_topic"]["min_confidence"] == 0.6666
    assert report["off_topic"]["rejection_rate"] == 0.5
    assert [row["off_topic_rejected"] for row in report["coverage"]] == [0.5, 0.75]


def test_mlflow_export_abstains(tmp_path):
    import mlflow.pyfunc

    path = tmp_path / "model.mlflow"
    write_export(MODEL.with_min_confidence(0.8), path, "mlflow")
    assert mlflow.pyfunc.load_model(str(path)).predict(["hello", "card"]) == [None, 1]
    assert load_model(path).classifier.min_confidence == 0.8
