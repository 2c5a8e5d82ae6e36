from dataclasses import replace

import pytest

from autofs.methods import get_method
from autofs.methods.compatibility import find_conflict, get_default_scorer


def get_methods(**names):
    return [get_method(kind, name) for kind, name in names.items()]


@pytest.mark.parametrize(
    ("names", "reason"),
    [
        ({"classifier": "multinomial-nb", "reducer": "lsa"}, "multinomial-nb cannot take the negative values of lsa"),
        ({"selector": "pos-neg", "scorer": "chi2"}, "pos-neg needs a signed score"),
        ({"selector": "chiclust", "reducer": "divisive"}, "clusters of both"),
    ],
)
def test_find_conflict_reports_incompatible_pair(names, reason):
    assert reason in find_conflict(*get_methods(**names))
    assert [find_conflict(method) for method in get_methods(**names)] == [None, None]


def test_find_conflict_uses_plugin_traits():
    tf, divisive, logistic = get_methods(weighting="tf", reducer="divisive", classifier="logistic")
    nb = get_method("classifier", "multinomial-nb")
    signed = replace(tf, signed=True)
    needs_reducer = replace(logistic, needs_reducer=True)
    assert "divisive cannot take" in find_conflict(signed, divisive, logistic)
    assert "multinomial-nb cannot take" in find_conflict(signed, None, nb)
    assert "needs a reducer" in find_conflict(tf, None, needs_reducer)
    assert find_conflict(tf, divisive, needs_reducer) is find_conflict(signed, None, logistic) is None
    global_scorer = replace(get_method("scorer", "ngl"), by_class=False)
    assert "for each class" in find_conflict(global_scorer, get_method("selector", "pos-neg"))


def test_find_conflict_checks_multilabel_support():
    assert find_conflict(get_method("classifier", "mlp"), multilabel=True) == "mlp does not support multi-label data"
    assert find_conflict(get_method("classifier", "logistic"), multilabel=True) is None


@pytest.mark.parametrize(("selector", "scorer"), [("top-k", "ig"), ("pos-neg", "ngl")])
def test_default_scorer_is_compatible_with_selector(selector, scorer):
    assert get_default_scorer(get_method("selector", selector)) == scorer
    assert find_conflict(*get_methods(selector=selector, scorer=scorer)) is None
