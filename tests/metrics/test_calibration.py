import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax, softmax
from sklearn.linear_model import LogisticRegression

from autofs.metrics import fit_calibration, scores_to_indicators

pytestmark = pytest.mark.filterwarnings("error")


def sample_from_softmax(row_count, class_count):
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(row_count, class_count))
    return scores_to_indicators(logits + rng.gumbel(size=logits.shape), False), logits


@pytest.mark.parametrize("magnitude", [1e-6, 1, 1e5])
@pytest.mark.parametrize("class_count", [2, 10])
def test_temperature_scaling_minimizes_log_loss(magnitude, class_count):
    y_true, logits = sample_from_softmax(3000, class_count)
    expected_scale = minimize_scalar(lambda s: -log_softmax(s * logits, axis=1)[y_true].mean(), bounds=(0.1, 10)).x
    scale, shift = fit_calibration(y_true, magnitude * (logits - 40), False)
    assert scale * magnitude == pytest.approx(expected_scale, rel=0.01)
    assert shift.tolist() == [0] * class_count


def test_calibration_subsampling_is_deterministic():
    y_true, logits = sample_from_softmax(20_000, 20)
    scales = [fit_calibration(y_true, logits, False)[0] for _ in range(2)]
    assert scales[0] == scales[1] == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("magnitude", [1e-6, 1, 1e5])
def test_platt_scaling_matches_logistic_regression(magnitude):
    rng = np.random.default_rng(0)
    scores = rng.normal(-1, size=(3000, 10))
    y_true = rng.random(scores.shape) < expit(3 * scores - 1)
    model = LogisticRegression(C=1e6).fit(scores.reshape(-1, 1), y_true.ravel())
    scale, shift = fit_calibration(y_true, magnitude * scores, True)
    assert scale * magnitude == pytest.approx(model.coef_[0, 0], rel=0.01)
    assert shift == pytest.approx(np.full(10, model.intercept_[0]), abs=0.02)


@pytest.mark.parametrize("multilabel", [False, True])
def test_calibration_smooths_targets_of_separable_rows(multilabel):
    y_true = np.eye(2, dtype=bool)[[0, 1] * 4]
    scores = 500 * (y_true - 0.5)
    scale, shift = fit_calibration(y_true, scores, multilabel)
    logits = scale * scores + shift
    probabilities = expit(logits) if multilabel else softmax(logits, axis=1)
    assert probabilities[y_true] == pytest.approx(0.9, abs=1e-3)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("excluded_score", [-np.inf, -1e9])
def test_calibration_ignores_excluded_class(multilabel, excluded_score):
    y_true, logits = sample_from_softmax(500, 4)
    expected, _ = fit_calibration(y_true, logits, multilabel)
    scores = np.column_stack([logits, np.full(500, excluded_score)])
    y_true = np.column_stack([y_true, np.zeros(500, bool)])
    y_true[0] = [0, 0, 0, 0, 1]
    assert fit_calibration(y_true, scores, multilabel)[0] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("row_count", [0, 1, 2, 300])
def test_calibration_scale_is_finite_for_uninformative_scores(multilabel, row_count):
    y_true, logits = sample_from_softmax(row_count, 3)
    for labels in [y_true, np.zeros_like(y_true)]:
        for scores in [-logits, logits * 0, logits * 0 + 7, logits * 0 + [1, 2, 3], logits**9]:
            scale, shift = fit_calibration(labels, scores, multilabel)
            assert 0 < scale < np.inf
            assert np.isfinite(shift).all()
