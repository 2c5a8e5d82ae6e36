import numpy as np
import pytest

from autofs.inspection.weights import compute_length_effects, compute_term_effects, is_linear


def test_term_effects_of_a_network_are_centred_score_changes(fit_model):
    model = fit_model(classifier="mlp")
    assert not is_linear(model)
    with_term, without_term = model.classifier.compute_class_scores(model.transform(["refund", "zzz"]))
    change = with_term - without_term
    weights = compute_term_effects(model).weights
    np.testing.assert_allclose(weights[0], change - change.mean(), atol=1e-5)
    np.testing.assert_allclose(compute_term_effects(model, 3).weights, weights[:3], atol=1e-5)


@pytest.mark.parametrize("classifier", ["logistic", "mlp", "bernoulli-nb"])
def test_term_effect_signs_agree_with_predict_proba(fit_model, classifier):
    model = fit_model(classifier=classifier)
    words = ["refund", "the", "my", "order", "password", "would", "app"]
    probabilities = model.pipeline().predict_proba([*words, "zzz"])
    expected = np.sign(probabilities[:-1] - probabilities[-1])
    signs = compute_term_effects(model, len(words)).signs
    assert (signs == 1).any(axis=1).all()
    np.testing.assert_array_equal(signs[signs != 0], expected[signs != 0])


def test_length_effects_are_absent_without_length_features(fit_model):
    assert compute_length_effects(fit_model()) is None
