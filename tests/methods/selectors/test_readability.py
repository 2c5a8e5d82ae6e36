from dataclasses import replace

import numpy as np
import pytest

from autofs.methods import get_method
from autofs.methods.sample import Sample
from autofs.methods.selectors._readability import is_fragment

from .helpers import compute_path, make_unranked_selection


def test_fragments_are_character_ngrams_other_than_long_prefixes():
    terms = ["refund", "credit card", "refund~", "*", "refu*", "ref*", "*fun*", "*efund"]
    assert list(filter(is_fragment, terms)) == ["ref*", "*fun*", "*efund"]


@pytest.mark.parametrize(("extra_row_count", "expected_term"), [(2, "refund"), (40, "*fun*")])
def test_stepwise_selects_a_fragment_only_if_it_is_clearly_better(extra_row_count, expected_term):
    names = ["*fun*", "refund", "charge"]
    rows = np.arange(400)
    X = np.column_stack([rows < 100 + extra_row_count, rows < 100, (rows >= 150) & (rows < 200)])
    sample = Sample.from_matrix(X, np.eye(2)[(rows < 200).astype(int)])
    sample = replace(sample, lengths=np.ones((400, 2)), names=lambda: names)
    selection = make_unranked_selection(sample, [1])
    stepwise = get_method("selector", "stepwise")
    assert compute_path(stepwise, selection, fragment_prior=1.0) == {1: [0]}
    assert compute_path(stepwise, selection) == {1: [names.index(expected_term)]}
