"""Records lose no stored key in a round trip through `from_dict` and `to_dict`."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from autofs.metrics import summarize_predictions
from autofs.records.recipe import BASELINE_RECIPE
from autofs.records.run import RunMetadata, RunResult, StopReason
from autofs.records.test_report import TestReport
from autofs.records.trial import FailureKind, FirstFoldResult, Point, Trial
from autofs.runtime.metadata import ModelMetadata

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(params=["format-1", "release-0.2.0"])
def release_directory(request):
    return FIXTURES / request.param


def read_entries(release_directory, entry_type):
    lines = (release_directory / "run" / "journal.jsonl").read_text(encoding="utf-8").splitlines()
    entries = [entry for entry in map(json.loads, lines) if entry["entry"] == entry_type]
    assert entries
    return entries


def round_trip(record_class, data):
    return json.loads(json.dumps(record_class.from_dict(data).to_dict()))


def assert_contains(actual, expected):
    """Assert that `actual` equals `expected`, apart from additional keys at any depth."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def build_dense_matrix(cells, class_count):
    matrix = np.zeros((class_count, class_count), int)
    for true_index, predicted_index, row_count in cells:
        matrix[true_index, predicted_index] = row_count
    return matrix.tolist()


def test_run_metadata_round_trips(release_directory):
    (entry,) = read_entries(release_directory, "run")
    entry["settings"]["unknown_key"] = 1
    assert_contains(round_trip(RunMetadata, entry), entry)
    assert RunMetadata.from_dict(entry).build_metric().name == entry["metric"]


@pytest.mark.parametrize(("entry_type", "record_class"), [("trial", Trial), ("point", Point)])
def test_trials_and_points_round_trip(release_directory, entry_type, record_class):
    for entry in read_entries(release_directory, entry_type):
        assert_contains(round_trip(record_class, entry[entry_type]), entry[entry_type])


def test_run_result_round_trips_with_sparse_confusion_matrices(release_directory):
    (entry,) = read_entries(release_directory, "result")
    assert RunResult.from_dict(entry).stop_reason is StopReason.TRIAL_LIMIT
    written = round_trip(RunResult, entry)
    assert RunResult.from_dict(written) == RunResult.from_dict(entry)
    for point in [*written["front"], written["baseline"]]:
        report = point["test"]
        assert "confusion" not in report
        report["confusion"] = build_dense_matrix(report["confusion_cells"], len(report["per_class"]))
    assert_contains(written, entry)


def test_report_stores_only_nonzero_confusion_cells():
    class_count = 300
    true_indices, predicted_indices = np.random.default_rng(0).integers(class_count, size=(2, 500))
    indicators = np.eye(class_count, dtype=bool)
    classes = [f"class{index}" for index in range(class_count)]
    summary = summarize_predictions(
        indicators[true_indices], indicators[predicted_indices], classes, False, sparse_confusion=True
    )
    cells = round_trip(TestReport, summary)["confusion_cells"]
    expected = confusion_matrix(true_indices, predicted_indices, labels=range(class_count))
    assert len(cells) == np.count_nonzero(expected)
    assert build_dense_matrix(cells, class_count) == expected.tolist()


def test_model_metadata_round_trips_and_migrates_requested_size(release_directory):
    stored = json.loads((release_directory / "model.json").read_text(encoding="utf-8"))["about"]
    assert round_trip(ModelMetadata, stored) == stored | {"requested_size": stored["recipe"]["k"]}


@pytest.mark.parametrize("stored", [{}, {"corpus": None, "settings": {}, "refit": False, "note": [1]}])
def test_model_metadata_keeps_null_and_unknown_keys(stored):
    assert round_trip(ModelMetadata, stored) == stored


def test_trial_reads_first_fold_results_by_name():
    trial = Trial(3, BASELINE_RECIPE, "pruned", first_fold=[FirstFoldResult(10, 4, 0.5)], origin="tpe")
    restored = Trial.from_dict(json.loads(json.dumps(trial.to_dict())))
    assert restored == trial
    assert restored.first_fold[0].dimensions == 4


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("stopped after 12 s", FailureKind.TIMEOUT),
        ("its worker died", FailureKind.WORKER_DIED),
        ("ZeroDivisionError: division by zero", FailureKind.EXCEPTION),
    ],
)
def test_trial_migrates_failure_kind_from_format_1(error, expected):
    stored = Trial(0, BASELINE_RECIPE, "failed", error=error).to_dict()
    del stored["failure_kind"]
    assert Trial.from_dict(stored).failure_kind is expected
