import numpy as np
import pytest

from autofs.metrics import parse_metric, scores_to_indicators, tune_offsets

pytestmark = pytest.mark.filterwarnings("error")


def sample_imbalanced(seed, row_count, class_count, multilabel=False, signal=2.0):
    """Return labels, and scores biased towards the frequent classes, as a regularised model's do."""
    rng = np.random.default_rng(seed)
    prior = np.geomspace(1, 0.08, class_count) / np.geomspace(1, 0.08, class_count).sum()
    y_true = rng.choice(class_count, row_count, p=prior)[:, None] == np.arange(class_count)
    if multilabel:
        y_true |= rng.random(y_true.shape) < prior
    return y_true, signal * y_true + rng.normal(size=y_true.shape) + 1.5 * np.log(prior)


def make_metric(name, class_count, multilabel=False):
    labels = list(map(str, range(class_count)))
    if "=" in name:
        return parse_metric(None, labels, multilabel, name)
    return parse_metric(name, labels, multilabel)


def evaluate_scores(metric, y_true, scores):
    return metric(y_true, scores_to_indicators(scores, metric.multilabel))


@pytest.mark.parametrize(
    ("name", "class_count", "multilabel"),
    [
        *[(name, 2, False) for name in ["macro-f1", "mcc", "balanced-accuracy", "f1:1"]],
        ("f1:1", 4, False),
        ("f1:1", 4, True),
    ],
)
def test_single_offset_matches_grid_search(name, class_count, multilabel):
    metric = make_metric(name, class_count, multilabel)
    for seed in range(3):
        y_true, scores = sample_imbalanced(seed, 2000, class_count, multilabel)
        y_true[:3] = False
        scores = np.round(scores * 2) / 2
        grid = np.arange(-12.25, 12.5, 0.5)[:, None] * (np.arange(class_count) == 1)
        best_score = max(evaluate_scores(metric, y_true, scores + offsets) for offsets in grid)
        tuned_score = evaluate_scores(metric, y_true, scores + tune_offsets(metric, y_true, scores))
        assert tuned_score == pytest.approx(best_score, abs=0.01)


@pytest.mark.parametrize("class_count", [2, 20])
def test_offsets_do_not_overfit_few_rows(class_count):
    rng = np.random.default_rng(0)
    y_true = np.eye(class_count, dtype=bool)[rng.integers(class_count, size=6000)]
    scores = 2 * y_true + rng.normal(size=y_true.shape)
    metric = make_metric("macro-f1", class_count)
    offsets = [tune_offsets(metric, y_true[start::100], scores[start::100]) for start in range(40)]
    tuned_score = np.mean([evaluate_scores(metric, y_true, scores + candidate) for candidate in offsets])
    assert tuned_score > evaluate_scores(metric, y_true, scores) - 0.01


@pytest.mark.parametrize("magnitude", [1e-3, 1, 1e4])
@pytest.mark.parametrize(
    ("name", "multilabel"),
    [(name, multilabel) for name in ["macro-f1", "balanced-accuracy", "mcc"] for multilabel in (False, True)]
    + [("micro-f1", True)],
)
def test_offsets_generalize_to_new_rows(name, multilabel, magnitude):
    metric = make_metric(name, 8, multilabel)
    y_true, scores = sample_imbalanced(0, 1500, 8, multilabel)
    offsets = tune_offsets(metric, y_true, magnitude * scores) / magnitude
    y_true, scores = sample_imbalanced(1, 8000, 8, multilabel)
    assert evaluate_scores(metric, y_true, scores + offsets) > evaluate_scores(metric, y_true, scores) + 0.03


def test_offsets_are_zero_without_gain():
    y_true, scores = sample_imbalanced(0, 200, 2)
    assert not tune_offsets(make_metric("accuracy", 2), y_true, scores).any()
    for class_count, multilabel in [(2, False), (5, False), (5, True)]:
        y_true, _ = sample_imbalanced(0, 200, class_count, multilabel)
        assert not tune_offsets(make_metric("macro-f1", class_count, multilabel), y_true, y_true - 0.5).any()


@pytest.mark.parametrize("name", ["macro-f1", "micro-f1", "mcc", "balanced-accuracy", "f1:1", "1=0.9"])
@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("multilabel", [False, True])
def test_offsets_are_finite_and_harmless_for_degenerate_scores(name, class_count, multilabel):
    metric = make_metric(name, class_count, multilabel)
    for row_count in [0, 1, 2, 7, 60]:
        y_true, scores = sample_imbalanced(row_count, row_count, class_count, multilabel)
        with_excluded_class = [np.where(np.arange(class_count) == index, -np.inf, scores) for index in (0, 1)]
        for degenerate_scores in [
            scores.astype(np.float32),
            scores * 0,
            scores * 1e30,
            np.round(scores),
            *with_excluded_class,
        ]:
            offsets = tune_offsets(metric, y_true, degenerate_scores)
            assert offsets.shape == (class_count,)
            assert np.isfinite(offsets).all()
            if not metric.floor:
                assert (
                    evaluate_scores(metric, y_true, degenerate_scores + offsets)
                    >= evaluate_scores(metric, y_true, degenerate_scores) - 1e-12
                )
