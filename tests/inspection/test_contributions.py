import numpy as np
import pytest

from autofs.export import write_export
from autofs.inspection.contributions import compute_contributions, list_deciding_terms
from autofs.inspection.explanation import explain_model, explain_text
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import LinearMap
from autofs.runtime.weighter import Weighter

LONG_TEXT = "one two six ten " * 10


def weigh_texts(model, texts):
    return model.weighter.transform(model.counter.transform(texts))


@pytest.fixture
def length_model(build_model):
    """Only the token count has a weight."""
    weighter = Weighter(length_features=np.array([[np.log(11), np.log(4)], [1.0, 1.0]]))
    scoring = LinearMap(np.array([[0, 0], [2, -2], [0, 0]], np.float32), np.array([0.25, -0.25]))
    return build_model(TermCounter(["apple"], TextRules()), weighter, None, scoring, ["long", "short"])


@pytest.fixture
def misleading_model(build_model):
    """`card` has a positive centred weight for class b, but takes probability from b to a."""
    scoring = LinearMap(np.array([[3, 2, -5]], np.float32), np.array([0, 2.0, -9]))
    return build_model(TermCounter(["card"], TextRules()), Weighter(), None, scoring, "abc")


@pytest.mark.parametrize("classifier", ["mlp", "linear-svm", "bernoulli-nb"])
def test_contribution_is_the_score_lost_without_the_term(fit_model, classifier):
    model = fit_model(classifier=classifier, weighting="tf", norm="none")
    scores = model.classifier.compute_class_scores(model.transform(["refund.order", ".order", "refund."]))
    centred = scores[:, 1] - scores.mean(axis=1)
    contributions = compute_contributions(model, weigh_texts(model, ["refund.order"]), np.eye(5)[[1]])
    np.testing.assert_allclose(contributions.scores, centred[0] - centred[1:], atol=1e-5)


@pytest.mark.parametrize("classifier", ["mlp", "logistic", "bernoulli-nb"])
def test_explain_text_adds_up_to_the_score(fit_model, texts, classifier):
    model = fit_model(classifier=classifier, length_features=True)
    for text in [*texts[:10], "zzz"]:
        explanation = explain_text(model, text)
        label = explanation["label"]
        scores = model.pipeline().decision_function([text])[0]
        expected = scores[model.classifier.class_names.index(label)] - scores.mean()
        total = sum(entry["contributions"][label] for entry in explanation["terms"])
        total += explanation["length"][label] + explanation["intercept"][label]
        assert (explanation["interaction"] is None) == (classifier != "mlp")
        if explanation["interaction"]:
            total += explanation["interaction"][label]
        assert total == pytest.approx(expected, abs=1e-4)
        assert explanation["score"][label] == pytest.approx(expected, abs=1e-4)


def test_term_is_not_listed_under_a_class_that_it_makes_less_likely(misleading_model):
    with_term, without_term = misleading_model.pipeline().predict_proba(["card", "zzz"])
    assert with_term.argmax() == 1
    assert with_term[1] < without_term[1]
    classes = explain_model(misleading_model)["classes"]
    assert [label for label, sides in classes.items() if sides["for"]] == ["a"]
    assert list_deciding_terms(misleading_model, weigh_texts(misleading_model, ["card"]), np.eye(3)[[1]]) == [[]]


def test_deciding_terms_include_length(length_model):
    values = weigh_texts(length_model, [LONG_TEXT, "apple"])
    assert list_deciding_terms(length_model, values, np.eye(2)) == [["(length)"], ["(length)"]]


def test_explain_shows_length_when_it_alone_decides(autofs, length_model, tmp_path):
    classes = explain_model(length_model)["classes"]
    assert [entry["change"] for entry in classes["long"]["length"]] == ["longer texts"]
    assert [entry["change"] for entry in classes["short"]["length"]] == ["shorter texts"]
    assert classes["long"]["intercept"] == pytest.approx(0.25)
    write_export(length_model, tmp_path / "model.pkl")
    assert "(longer texts)" in autofs("explain", "model.pkl").stdout
    rows = [line.split() for line in autofs("explain", "model.pkl", LONG_TEXT).stdout.splitlines()]
    length = 2 * np.log(41 / 11)
    assert rows[-3:] == [["(length)", f"{length:+.2f}"], ["(intercept)", "+0.25"], ["Score", f"{length + 0.25:+.2f}"]]


def test_explain_text_covers_the_likeliest_class_when_no_label_is_predicted(autofs, build_model, tmp_path):
    scoring = LinearMap(np.array([[0, 1]], np.float32), np.array([-2.5, -3]))
    model = build_model(TermCounter(["card"], TextRules()), Weighter(), None, scoring, "ab", multilabel=True)
    model.classifier.allow_empty = True
    explanation = explain_text(model, "card")
    assert explanation["label"] == []
    assert explanation["score"] == {"b": -2}
    write_export(model, tmp_path / "model.pkl")
    assert "No label" in autofs("explain", "model.pkl", "card").stdout
