from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from autofs.corpus import from_memory
from autofs.errors import InputError
from autofs.methods import get_method, registry
from autofs.workflows.score import score_terms

from ..worked_example import LABELS, SPORT, TEXTS, WORDS, approximate_scores

CORPUS = from_memory(list(TEXTS), list(LABELS))


def test_score_terms_per_class_matches_worked_example():
    scores = score_terms(CORPUS, list(SPORT), per_class=True).to_json()
    assert {name: scores[name]["sport"] for name in SPORT} == {
        name: approximate_scores(values) for name, values in SPORT.items()
    }
    assert list(scores["pearson"]["sport"])[:2] == ["chip", "goal"]


def test_score_terms_combines_classes():
    assert score_terms(CORPUS, ["chi2"], combine="weighted-mean").ranked("chi2") == approximate_scores(
        [1.7421, 2.4171, 2.8221, 2.7429, 0]
    )
    assert list(score_terms(CORPUS, ["chi2"]).ranked("chi2", top=3)) == ["vote", "chip", "team"]
    assert list(score_terms(CORPUS, ["chi2"], combine="round-robin").ranked("chi2", top=3)) == ["vote", "chip", "goal"]


def test_score_terms_runs_global_scorer_one_vs_rest():
    expected = [mutual_info_score(np.equal(LABELS, "tech"), [word in text for text in TEXTS]) for word in WORDS]
    assert score_terms(CORPUS, ["ig"], per_class=True).ranked("ig", "tech") == approximate_scores(expected)


@pytest.mark.parametrize("name", [method.name for method in registry.list_methods("scorer")])
def test_score_terms_ignores_scorer_pool(name, monkeypatch):
    monkeypatch.setitem(registry._METHODS, ("scorer", name), replace(get_method("scorer", name), pool=2))
    assert set(score_terms(CORPUS, [name]).ranked(name)) == set(WORDS)
    assert set(score_terms(CORPUS, [name], per_class=True).ranked(name, "tech")) == set(WORDS)


def test_score_terms_applies_min_df_and_term_kinds():
    assert set(score_terms(CORPUS, ["df"], min_df=4).terms) == set(WORDS) - {"chip"}
    assert score_terms(CORPUS, ["df"], terms="words+pairs").ranked("df")["team news"] == 3
    with pytest.raises(InputError, match="No term is in 10 or more"):
        score_terms(CORPUS, min_df=10)
    with pytest.raises(InputError, match="Did you mean 'chi2'"):
        score_terms(CORPUS, ["chi"])
