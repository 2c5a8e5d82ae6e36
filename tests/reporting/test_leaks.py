from dataclasses import replace

import numpy as np
import pytest

from autofs.records.recipe import Recipe
from autofs.records.trial import Point
from autofs.reporting.html.content import build_report_data
from autofs.reporting.leaks import find_leak, matches_label
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.maps import LinearMap
from autofs.runtime.weighter import Weighter
from autofs.storage.run_directory import RunDirectory

CLASSES = ["Billing", "shipping"]


@pytest.fixture
def create_run(tmp_path, released_run, build_model):
    """Creates a run of one point, in which term i decides class i."""

    def create(terms, score):
        leaking_columns = ["subject"] if score == 1 else []
        corpus = replace(
            released_run.metadata.corpus, text_columns=["subject", "body"], leaking_columns=leaking_columns
        )
        run = RunDirectory.create(tmp_path, replace(released_run.metadata, classes=CLASSES, corpus=corpus))
        scoring = LinearMap(np.eye(2, dtype=np.float32))
        model = build_model(TermCounter(terms, TextRules()), Weighter(), None, scoring, CLASSES)
        run.add_point(Point("0-2", 0, 2, 2, score, Recipe.from_choices(), 0.0), model)
        return run

    return create


@pytest.mark.parametrize("term", ["billing", "bill~", "*illi*", "<START> [ billing", "request"])
def test_matches_label_accepts_words_stems_and_fragments(term):
    assert matches_label(term, "Billing-request")


@pytest.mark.parametrize("term", ["bill", "*ll*", "invoice", "<START> i", "-"])
def test_matches_label_rejects_other_terms(term):
    assert not matches_label(term, "Billing-start")


def test_find_leak_names_the_column_and_the_term(autofs, create_run):
    run = create_run(["billing", "parcel"], 1.0)
    leak = find_leak(run)
    assert leak.terms == {"Billing": "billing"}
    assert "the column 'subject' spells" in leak.summary
    assert "'billing' for 'Billing'" in leak.summary
    assert leak.summary in autofs("front", run.path).stderr
    assert leak.summary in autofs("export", run.path, "-o", "model.json").stderr
    assert build_report_data(run)["leak"] == leak.summary


@pytest.mark.parametrize(("terms", "score"), [(["billing", "ship~"], 0.8), (["invoice", "parcel"], 0.99)])
def test_find_leak_needs_both_the_spelling_and_the_score(create_run, terms, score):
    assert find_leak(create_run(terms, score)) is None
