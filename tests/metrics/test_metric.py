import json
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as reference

from autofs.errors import InputError
from autofs.metrics import (
    compute_coverage_curve,
    compute_majority_score,
    parse_metric,
    scores_to_indicators,
    summarize_predictions,
)
from autofs.metrics.parsing import choose_default_metric
from autofs.metrics.precision_floor import describe_test_precision

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")

CLASSES = ["a", "b", "c", "d"]
ORACLES = {
    "accuracy": reference.accuracy_score,
    "balanced-accuracy": reference.balanced_accuracy_score,
    "macro-f1": lambda y_true, y_pred: reference.f1_score(y_true, y_pred, average="macro"),
    "micro-f1": lambda y_true, y_pred: reference.f1_score(y_true, y_pred, average="micro"),
    "mcc": reference.matthews_corrcoef,
    "f1:b": lambda y_true, y_pred: reference.f1_score(y_true, y_pred, labels=[1], average="macro"),
}


def encode_one_hot(labels, class_count=4):
    """A label of -1 is absent from the training set."""
    return np.asarray(labels)[:, None] == np.arange(class_count)


def sample_single_label(seed, row_count, min_label=0):
    rng = np.random.default_rng(seed)
    labels = rng.integers(min_label, 4, row_count)
    return labels, np.where((rng.random(row_count) < 0.6) & (labels >= 0), labels, rng.integers(0, 4, row_count))


def sample_multilabel(seed, row_count):
    rng = np.random.default_rng(seed)
    scores = rng.normal(-0.7, size=(row_count, 4))
    return scores_to_indicators(scores, True), scores_to_indicators(scores + rng.normal(size=scores.shape), True)


def make_spam_rows(true_positives, false_positives, false_negatives):
    sizes = [true_positives, false_positives, false_negatives, 50]
    return encode_one_hot(np.repeat([1, 0, 1, 0], sizes), 2), encode_one_hot(np.repeat([1, 1, 0, 0], sizes), 2)


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("min_label", [0, -1])
def test_single_label_metrics_match_scikit_learn(name, min_label):
    metric = parse_metric(name, CLASSES, False)
    for seed, row_count in enumerate([1, 2, 3, 3, 5, 5, 8, 40, 500]):
        labels, predictions = sample_single_label(seed, row_count, min_label)
        assert metric(encode_one_hot(labels), encode_one_hot(predictions)) == pytest.approx(
            ORACLES[name](labels, predictions)
        )


@pytest.mark.parametrize("name", ORACLES)
def test_multi_label_metrics_match_scikit_learn(name):
    y_true, y_pred = sample_multilabel(0, 200)
    if name == "mcc":
        expected = ORACLES[name](y_true.ravel(), y_pred.ravel())
    elif name == "balanced-accuracy":
        expected = np.mean([ORACLES[name](y_true[:, column], y_pred[:, column]) for column in range(4)])
    else:
        expected = ORACLES[name](y_true, y_pred)
    metric = parse_metric(name, CLASSES, True)
    assert metric(y_true, y_pred) == pytest.approx(expected)
    assert metric(np.asfortranarray(y_true), np.asfortranarray(y_pred)) == pytest.approx(expected)


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("multilabel", [False, True])
def test_interval_matches_plain_bootstrap(name, multilabel):
    y_true, y_pred = sample_multilabel(1, 300) if multilabel else map(encode_one_hot, sample_single_label(1, 300, -1))
    metric = parse_metric(name, CLASSES, multilabel)
    resamples = np.random.default_rng(5).integers(0, 300, (1500, 300))
    expected = np.percentile([metric(y_true[indices], y_pred[indices]) for indices in resamples], [2.5, 97.5])
    interval = metric.compute_interval(y_true, y_pred)
    assert interval == pytest.approx(expected, abs=0.012)
    assert interval == metric.compute_interval(y_true[::-1], y_pred[::-1])


@pytest.mark.parametrize("name", ["accuracy", "macro-f1", "micro-f1"])
def test_metric_with_allow_empty_matches_scikit_learn(name):
    y_true, y_pred = np.random.default_rng(0).random((2, 200, 4)) < 0.2
    metric = replace(parse_metric(name, CLASSES, True), allow_empty=True)
    assert metric(y_true, y_pred) == pytest.approx(ORACLES[name](y_true, y_pred))
    assert metric.compute_interval(y_true, y_true)[1] == 1
    assert not metric.decide(-np.ones((3, 4))).any()


def test_accuracy_interval_matches_wilson():
    interval = parse_metric(None, "ab", False).compute_interval(*make_spam_rows(30, 5, 15))
    assert interval == pytest.approx(tuple(binomtest(80, 100).proportion_ci(method="wilson")))


@pytest.mark.parametrize("name", ORACLES)
def test_metric_is_finite_on_empty_input(name):
    metric = parse_metric(name, CLASSES, False)
    empty = np.zeros((0, 4), bool)
    assert metric(empty, empty) == 0
    assert metric.compute_interval(empty, empty) == (0, 1)


def test_recall_at_floor_is_plain_recall():
    metric = parse_metric(None, ["ham", "spam"], False, "spam=0.99")
    cases = [(0, 0, 9), (50, 50, 0), (98, 2, 0), (1, 0, 99), (99, 1, 99), (500, 0, 0)]
    assert [metric(*make_spam_rows(*case)) for case in cases] == pytest.approx([0, 1, 1, 0.01, 0.5, 1])
    assert [metric.meets_floor(*make_spam_rows(*case)) for case in cases] == [False] * 3 + [True] * 3
    assert metric.name == "recall of spam at precision 0.99"


def test_describe_test_precision_reports_unmet_or_unproven_floor():
    metric = parse_metric(None, ["ham", "spam"], False, "spam=0.99")

    def describe_counts(*counts):
        return describe_test_precision(metric, *make_spam_rows(*counts))

    assert "no row was given" in describe_counts(0, 0, 9)
    assert "unmet: 98 of the 99 rows given that label had it (0.989)" in describe_counts(98, 1, 0)
    assert "too few" in describe_counts(99, 1, 0)
    assert "takes 381 such rows" in describe_counts(380, 0, 0)
    assert "takes 1,522 such rows" in describe_counts(199, 1, 0)
    assert describe_counts(381, 0, 0) is None
    assert describe_test_precision(parse_metric("f1:spam", ["ham", "spam"], False), *make_spam_rows(1, 9, 0)) is None


@pytest.mark.parametrize(
    ("class_counts", "expected"),
    [
        ([2000, 10], "macro-f1"),
        ([200_000, 1000], "macro-f1"),
        ([970, 10, 10, 10], "macro-f1"),
        ([90, 8], "macro-f1"),
        ([2900, 450], "accuracy"),
        ([2840, 1600, 250, 40, 1], "accuracy"),
        ([130] * 77, "accuracy"),
        ([4, 4], "accuracy"),
    ],
)
def test_choose_default_metric_leaves_accuracy_only_for_dominant_class(class_counts, expected):
    counts_by_name = {str(index): count for index, count in enumerate(class_counts)}
    assert choose_default_metric(counts_by_name, False) == expected
    assert choose_default_metric(counts_by_name, True) == "micro-f1"


def test_parse_metric_returns_picklable_defaults():
    assert parse_metric(None, CLASSES, False).name == "accuracy"
    assert parse_metric(None, CLASSES, True).name == "micro-f1"
    untuned = [
        (name, multilabel)
        for name in ORACLES
        for multilabel in (False, True)
        if not parse_metric(name, CLASSES, multilabel).tunes_offsets
    ]
    assert untuned == [("accuracy", False), ("accuracy", True), ("micro-f1", False)]
    metric = parse_metric("f1:c", np.array(CLASSES), False)
    assert pickle.loads(pickle.dumps(metric)) == metric


def test_parse_metric_accepts_separators_and_case_variants():
    classes = ["x:y", "a=b", "Spam", "spam", "Ham"]
    assert parse_metric("f1:x:y", classes, False).target == 0
    assert parse_metric(None, classes, False, "a=b=0.5").target == 1
    assert parse_metric("f1:spam", classes, False).target == 3
    assert parse_metric("f1:ham", classes, False).name == "f1:Ham"


@pytest.mark.parametrize(
    ("name", "floor", "message"),
    [
        ("macro_f1", None, "Did you mean 'macro-f1'"),
        ("f1", None, "needs a class"),
        ("f1:spma", None, "Did you mean 'spam'"),
        (None, "spm=0.9", "Did you mean 'spam'"),
        (None, "0.9", "needs a class and a number"),
        *[(None, f"spam={number}", "above 0 and at most 1") for number in ["99", "0", "nan", "high", ""]],
        ("mcc", "spam=0.9", "not both"),
    ],
)
def test_parse_metric_errors_name_remedy(name, floor, message):
    with pytest.raises(InputError, match=message):
        parse_metric(name, ["ham", "spam"], False, floor)


def test_scores_to_indicators_includes_top_class():
    scores = np.array([[1.0, 2, 0], [-3, -1, -1]])
    assert scores_to_indicators(scores, False).tolist() == [[0, 1, 0], [0, 1, 0]]
    assert scores_to_indicators(scores, True).tolist() == [[1, 1, 0], [0, 1, 0]]


def test_summary_matches_scikit_learn():
    labels, predictions = sample_single_label(3, 200, -1)
    report = json.loads(
        json.dumps(summarize_predictions(encode_one_hot(labels, 5), encode_one_hot(predictions, 5), "abcde", False))
    )
    expected = np.array(reference.precision_recall_fscore_support(labels, predictions, labels=range(5)))
    assert np.allclose([list(scores.values()) for scores in report["per_class"].values()], expected.T)
    assert report["confusion"] == reference.confusion_matrix(labels, predictions, labels=range(5)).tolist()
    assert report["worst_class"] == CLASSES[expected[1, :4].argmin()]
    assert report["worst_recall"] == pytest.approx(expected[1, :4].min())
    assert report["macro_f1"] == pytest.approx(ORACLES["macro-f1"](labels, predictions))
    assert report["unseen_rows"] == (labels < 0).sum()
    assert "confusion" not in summarize_predictions(*sample_multilabel(0, 20), CLASSES, True)


def test_summary_lists_nonzero_confusion_cells():
    report = summarize_predictions(
        encode_one_hot([0, 0, 2, -1]), encode_one_hot([1, 1, 2, 0]), CLASSES, False, sparse_confusion=True
    )
    assert report["confusion_cells"] == [[0, 1, 2], [2, 2, 1]]
    assert "confusion" not in report


def test_majority_score_uses_training_rows():
    metric = parse_metric(None, CLASSES, False)
    assert compute_majority_score(metric, encode_one_hot([2, 2, 0, 1, 3]), encode_one_hot([0, 0, 0, 2])) == 0.25
    y_train = np.array([[1, 1, 0], [1, 1, 0], [1, 0, 1]], bool)
    assert compute_majority_score(parse_metric("accuracy", "abc", True), y_train, y_train) == pytest.approx(2 / 3)


def test_coverage_keeps_tied_rows_together():
    curve = compute_coverage_curve([True, False, True, False], [0.9, 0.6, 0.6, 0.5])
    assert curve == [(0.5, 1, 0.5), (0.6, 0.75, 2 / 3), (0.9, 0.25, 1)]
    assert compute_coverage_curve([], []) == []


def test_coverage_curve_is_subsampled():
    confidence, noise = np.random.default_rng(0).random((2, 5000))
    curve = compute_coverage_curve(noise < confidence, confidence)
    assert (len(curve), curve[0][1]) == (100, 1)
    for threshold, coverage, accuracy in curve:
        is_covered = confidence >= threshold
        assert (coverage, accuracy) == pytest.approx((is_covered.mean(), (noise < confidence)[is_covered].mean()))


def test_metrics_import_needs_only_numpy():
    code = "import sys, autofs.metrics; print({'scipy', 'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
