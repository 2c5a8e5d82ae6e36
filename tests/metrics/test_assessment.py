import json

import numpy as np
import pytest

from autofs.metrics import parse_metric
from autofs.metrics.assessment import Assessment, assess_predictions, assess_test_score

ONE_HOT = np.eye(2, dtype=bool)
Y_TRUE = ONE_HOT[[0, 0, 0, 1] * 25]
ACCURACY = parse_metric("accuracy", "ab", False)


def test_assessment_trusts_good_model_and_round_trips():
    assessment = assess_predictions(ACCURACY, Y_TRUE, Y_TRUE)
    assert (assessment.trustworthy, assessment.problems) == (True, [])
    assert "100 independent test rows" in assessment.summary
    assert Assessment.from_dict(json.loads(json.dumps(assessment.to_dict()))) == assessment


def test_assessment_counts_groups_not_rows():
    assessment = assess_predictions(ACCURACY, Y_TRUE, Y_TRUE, group_ids=np.arange(100) % 4)
    assert assessment.problems == ["too_few_rows", "not_above_majority"]
    assert "4 independent test rows (100 in all)" in assessment.summary


def test_assessment_names_missing_class_and_unseen_label():
    y_true = np.column_stack([Y_TRUE, np.zeros(100, bool)])
    metric = parse_metric(None, ["a", "b", "rare"], False)
    assessment = assess_predictions(metric, y_true, y_true, unseen_labels=["new"])
    assert assessment.problems == ["missing_classes", "unseen_labels"]
    assert "class 'rare'" in assessment.summary
    assert "label 'new'" in assessment.summary


def test_assessment_summary_is_short_and_printable():
    labels = [f"\x1b[2J\n{index}" + "x" * 500 for index in range(2000)]
    summary = assess_test_score(row_count=100, beats_majority=True, missing_classes=labels).summary
    assert summary.isprintable()
    assert len(summary) < 250
    assert "1,997 more" in summary


@pytest.mark.parametrize(("overlap_count", "expected"), [(1, []), (10, ["overlaps_training"])])
def test_assessment_reports_overlap(overlap_count, expected):
    assessment = assess_predictions(ACCURACY, Y_TRUE, Y_TRUE, overlap_count=overlap_count)
    assert assessment.problems == expected
    assert f"{overlap_count} of 100 test rows" in assessment.summary


@pytest.mark.parametrize("name", ["accuracy", "macro-f1", "balanced-accuracy", "mcc", "f1:b"])
def test_assessment_seldom_trusts_random_predictions(name):
    rng = np.random.default_rng(0)
    metric = parse_metric(name, "ab", False)
    draws = ONE_HOT[rng.integers(2, size=(60, 2, 100))]
    assert np.mean([assess_predictions(metric, *draw).trustworthy for draw in draws]) <= 0.1
    assert assess_predictions(metric, Y_TRUE, Y_TRUE).trustworthy


def test_assessment_reports_missed_precision_floor():
    y_pred = Y_TRUE.copy()
    y_pred[:3] = [False, True]
    metric = parse_metric(None, "ab", False, "b=0.95")
    assert assess_predictions(metric, Y_TRUE, y_pred).problems == ["precision_floor_missed"]
