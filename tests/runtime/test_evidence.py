import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logit, softmax

from autofs.errors import InputError
from autofs.runtime.classifier import Classifier
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.evidence import Evidence
from autofs.runtime.maps import LinearMap
from autofs.runtime.model import Model
from autofs.runtime.weighter import Weighter

# The evidence is about 0 without a term, and 0.85 with one, whose margin is TERM_MARGIN. "hello" lowers that to 0.5.
TERM_MARGIN = 2 / 3 * np.log(18)
TERM_LOGIT = logit(0.85)
CLASSIFIER = Classifier(
    LinearMap(np.log(18) * np.eye(3)),
    classes=[0, 1, 2],
    multilabel=False,
    offsets=np.zeros(3),
    scale=1.0,
    shift=np.zeros(3),
    evidence=Evidence(
        np.array([-1, 0, 0], np.int8), TERM_LOGIT, margin_weight=(TERM_LOGIT + 10) / TERM_MARGIN, bias=-10.0
    ),
)
MODEL = Model(TermCounter(["hello", "card", "loan"], TextRules()), Weighter(), None, CLASSIFIER)


def test_probabilities_match_worked_example():
    expected = [[2 / 3, 1 / 6, 1 / 6], [0.05, 0.9, 0.05], [1 / 3] * 3]
    assert MODEL.pipeline().predict_proba(["hello", "card", ""]) == pytest.approx(np.array(expected), abs=1e-4)


def test_odds_weight_adds_log_odds_of_top_class():
    # The odds are 3 to 1, so the evidence is 3/4. The other classes share 1/6 as 3/4 * (0.8, 0.2) + 1/4 * (0.5, 0.5).
    evidence = Evidence(np.zeros(1, np.int8), step=1.0, margin_weight=0.0, bias=0.0, odds_weight=1.0)
    probabilities = np.array([[0.2, 0.75, 0.05]])
    adjusted = evidence.adjust_probabilities(np.zeros((1, 1)), np.log(probabilities), probabilities, multilabel=False)
    assert adjusted == pytest.approx(np.array([[0.725 / 6, 5 / 6, 0.275 / 6]]))


@pytest.mark.parametrize("score_scale", [1, 1000])
def test_adjusted_probabilities_preserve_order_and_total(score_scale):
    rng = np.random.default_rng(0)
    scores = score_scale * rng.normal(size=(500, 6))
    evidence = Evidence(np.ones(1, np.int8), step=1.0, margin_weight=0.0, bias=0.0, odds_weight=0.2)
    adjusted = evidence.adjust_probabilities(rng.normal(0, 40, (500, 1)), scores, softmax(scores, 1), multilabel=False)
    assert adjusted.sum(axis=1) == pytest.approx(1)
    assert (adjusted.argmax(axis=1) == scores.argmax(axis=1)).all()
    assert (np.diff(np.take_along_axis(adjusted, scores.argsort(axis=1), axis=1)) >= 0).all()


def test_pickled_pipeline_abstains_below_min_confidence():
    pipeline = pickle.loads(pickle.dumps(MODEL.with_min_confidence(0.8).pipeline()))
    assert pipeline.predict(["hello", "card"]).tolist() == [None, 1]
    assert pipeline.score(["hello", "card"], [0, 1]) == 1


def test_multilabel_model_abstains_instead_of_listing_labels():
    evidence = replace(CLASSIFIER.evidence, margin_weight=0.0, bias=TERM_LOGIT)
    classifier = replace(CLASSIFIER, multilabel=True, offsets=np.full(3, -1.5), scale=3.0, evidence=evidence)
    pipeline = replace(MODEL, classifier=classifier).with_min_confidence(0.8).pipeline()
    assert pipeline.predict(["hello", "card loan"]).tolist() == [None, [1, 2]]


@pytest.mark.parametrize("threshold", [-0.1, 80, float("nan")])
def test_min_confidence_must_be_probability(threshold):
    with pytest.raises(InputError, match="probability from 0 to 1"):
        MODEL.with_min_confidence(threshold)
