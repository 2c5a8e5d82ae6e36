import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics

from autofs.errors import InputError
from autofs.evaluation.out_of_fold import estimate_score
from autofs.metrics import bootstrap_difference, compute_majority_score, parse_metric
from autofs.metrics.assessment import assess_predictions
from autofs.metrics.jackknife import JackknifeMetric, assign_blocks
from autofs.metrics.parsing import name_custom_metric, resolve_positive_class
from autofs.metrics.standard_errors import estimate_standard_error

NAMES = ("roc-auc", "average-precision", "log-loss")


def make_predictions(class_count, row_count=200, seed=0, separation=1.5):
    """Return labels, their indicators, probabilities with ties, and row weights."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(class_count, size=row_count)
    y_true = np.eye(class_count, dtype=bool)[labels]
    logits = np.round(separation * y_true + rng.normal(size=y_true.shape))
    return labels, y_true, softmax(logits, axis=1), rng.gamma(1, size=row_count)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("class_count", [2, 4])
def test_probability_metrics_match_scikit_learn(class_count, is_weighted):
    labels, y_true, probabilities, weights = make_predictions(class_count)
    weights = weights if is_weighted else None
    ranked = (labels, probabilities[:, 1]) if class_count == 2 else (y_true, probabilities)
    expected = [
        metrics.roc_auc_score(*ranked, sample_weight=weights),
        metrics.average_precision_score(*ranked, sample_weight=weights),
        -metrics.log_loss(labels, probabilities, sample_weight=weights),
    ]
    values = [parse_metric(name, range(class_count), False)(y_true, probabilities, weights) for name in NAMES]
    assert values == pytest.approx(expected)


def test_multilabel_probability_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    y_true = rng.random((100, 3)) < 0.3
    probabilities = expit(y_true + rng.normal(size=y_true.shape))
    expected = [
        metrics.roc_auc_score(y_true, probabilities),
        metrics.average_precision_score(y_true, probabilities),
        -metrics.log_loss(y_true.ravel(), probabilities.ravel()),
    ]
    assert [parse_metric(name, "abc", True)(y_true, probabilities) for name in NAMES] == pytest.approx(expected)


@pytest.mark.parametrize("name", NAMES)
def test_replicates_equal_scores_without_each_block(name):
    _, y_true, probabilities, weights = make_predictions(3)
    metric = parse_metric(name, "abc", False)
    arguments = y_true, probabilities, assign_blocks(np.arange(200) // 3, 200, 8), weights
    assert metric.compute_replicates(*arguments) == pytest.approx(
        JackknifeMetric.compute_replicates(metric, *arguments)
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("separation", [1, 4])
def test_interval_covers_population_score(name, separation):
    metric = parse_metric(name, "ab", False)
    _, y_true, probabilities, _ = make_predictions(2, 8000, separation=separation)
    expected = metric(y_true, probabilities)
    intervals = [
        metric.compute_interval(y_true[rows], probabilities[rows]) for rows in np.arange(8000).reshape(100, -1)
    ]
    assert np.mean([low <= expected <= high for low, high in intervals]) >= 0.93


def test_log_loss_standard_error_equals_standard_error_of_mean():
    _, y_true, probabilities, _ = make_predictions(2, 2000)
    expected = np.log(probabilities[y_true]).std() / np.sqrt(2000)
    error = estimate_standard_error(parse_metric("log-loss", "ab", False), y_true, probabilities, np.arange(2000))
    assert error == pytest.approx(expected, rel=0.3)


@pytest.mark.parametrize("name", NAMES)
def test_informative_probabilities_beat_majority_and_random_ones(name):
    metric = parse_metric(name, "ab", False)
    _, y_true, informative, _ = make_predictions(2)
    random = make_predictions(2, seed=1)[2]
    assert assess_predictions(metric, y_true, informative).trustworthy
    assert assess_predictions(metric, y_true, random).problems == ["not_above_majority"]
    assert bootstrap_difference(metric, y_true, informative, random).p < 0.01
    assert bootstrap_difference(metric, y_true, informative, informative).p == 1


def test_majority_scores_equal_class_prior_scores():
    y_true = np.eye(2, dtype=bool)[[0, 0, 0, 1]]
    values = [compute_majority_score(parse_metric(name, "ab", False), y_true, y_true) for name in NAMES]
    assert values == pytest.approx([0.5, 0.25, 0.75 * np.log(0.75) + 0.25 * np.log(0.25)])


def test_out_of_fold_log_loss_is_independent_of_score_scale():
    _, y_true, probabilities, _ = make_predictions(3)
    metric = parse_metric("log-loss", "abc", False)
    small, large = (
        estimate_score(metric, y_true, scale * np.log(probabilities), np.arange(200), [100, 100], 200).score
        for scale in (0.01, 100)
    )
    assert small == pytest.approx(large, abs=1e-3)
    assert small >= metric(y_true, probabilities) - 1e-3


@pytest.mark.parametrize(
    ("class_counts", "expected"),
    [
        ({"fraud": 10, "ok": 90}, "average-precision:fraud"),
        ({"ham": 90, "spam": 10}, "average-precision"),
        ({"0": 10, "1": 90}, "average-precision"),
    ],
)
def test_average_precision_is_of_minority_class_unless_labels_are_binary(class_counts, expected):
    assert resolve_positive_class("average-precision", class_counts, False) == expected
    assert parse_metric(expected, class_counts, False).name == expected


@pytest.mark.parametrize(
    ("scorer", "compute_expected"),
    [
        ("f1_weighted", lambda y, p, w: metrics.f1_score(y, p.argmax(axis=1), average="weighted", sample_weight=w)),
        ("f1", lambda y, p, w: metrics.f1_score(y, p.argmax(axis=1), sample_weight=w)),
        ("recall", lambda y, p, w: metrics.recall_score(y, p.argmax(axis=1), sample_weight=w)),
        ("neg_brier_score", lambda y, p, w: -metrics.brier_score_loss(y, p[:, 1], sample_weight=w)),
        (metrics.roc_auc_score, lambda y, p, w: metrics.roc_auc_score(y, p[:, 1], sample_weight=w)),
        (
            metrics.make_scorer(metrics.fbeta_score, beta=2),
            lambda y, p, w: metrics.fbeta_score(y, p.argmax(axis=1), beta=2, sample_weight=w),
        ),
        (
            lambda estimator, X, y, sample_weight=None: estimator.score(X, y, sample_weight),
            lambda y, p, w: metrics.accuracy_score(y, p.argmax(axis=1), sample_weight=w),
        ),
    ],
)
def test_scorer_matches_scikit_learn(scorer, compute_expected):
    labels, y_true, probabilities, weights = make_predictions(2)
    metric = parse_metric(scorer, "01", False)
    y_pred = metric.select_output(metric.decide(probabilities), probabilities)
    assert metric(y_true, y_pred, weights) == pytest.approx(compute_expected(labels, probabilities, weights))


def test_scorer_interval_is_close_to_built_in_interval():
    _, y_true, probabilities, _ = make_predictions(2, 1000)
    scorer = parse_metric(lambda y, y_pred: np.mean(y == y_pred), "ab", False)
    y_pred = scorer.decide(probabilities)
    expected = parse_metric("accuracy", "ab", False).compute_interval(y_true, y_pred)
    assert scorer.compute_interval(y_true, y_pred) == pytest.approx(expected, abs=0.01)
    assert scorer.compute_interval(y_true[:100], y_true[:100]) == pytest.approx((0.963, 1), abs=0.001)


@pytest.mark.parametrize(
    ("scorer", "message"),
    [(metrics.log_loss, "greater_is_better=False"), ("precision", "pos_label"), ("custom:cost", "Pass it again")],
)
def test_unusable_scorer_is_refused(scorer, message):
    with pytest.raises(InputError, match=message):
        parse_metric(scorer, ["ham", "spam"], False)


def test_custom_metric_name_has_scorer_options():
    assert name_custom_metric(metrics.make_scorer(metrics.fbeta_score, beta=2)) == "custom:fbeta_score(beta=2)"
    loss = metrics.make_scorer(metrics.hamming_loss, greater_is_better=False)
    assert name_custom_metric(loss) == "custom:neg_hamming_loss"
