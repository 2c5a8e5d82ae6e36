"""Fixtures that build models without running a search."""

import csv
from functools import cache

import numpy as np
import pytest

from autofs.evaluation.downstream import DownstreamModel
from autofs.methods.sample import Sample
from autofs.records.recipe import Recipe
from autofs.runtime.classifier import Classifier
from autofs.runtime.counter import TermCounter, TextRules
from autofs.runtime.metadata import ModelMetadata
from autofs.runtime.model import Model
from autofs.storage.run_directory import RunDirectory

TERMS = [
    *("refund", "the", "my", "order", "password", "would", "app", "charg~", "deliv*", "*ing", "*cc*", "i", "to"),
    *("credit card", "i~ would~", "<START> i", "? <END>", "<NUMBER>", "<DDDDD>", "<URL>", "<EMAIL>", "<SPACE>"),
    *("<NEWLINE>", "'", '"', "\\", "~", "*", "中", "😀", "strasse", "हिंदी", "' ' '"),
]


def assemble_model(counter, weighter, reducer, scoring, classes, multilabel=False):
    zeros = np.zeros(len(classes))
    return Model(counter, weighter, reducer, Classifier(scoring, list(classes), multilabel, zeros, 1.5, zeros))


@pytest.fixture(scope="session")
def build_model():
    return assemble_model


@pytest.fixture(scope="session")
def ticket_rows(tickets):
    with tickets.open(encoding="utf-8", newline="") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


@pytest.fixture(scope="session")
def texts(ticket_rows):
    return [text for text, _ in ticket_rows]


@pytest.fixture(scope="session")
def fit_model(ticket_rows, texts):
    """`fit_model(**choices)` is that recipe's model on TERMS. Tests must not change it."""
    classes = sorted({label for _, label in ticket_rows})
    targets = np.array([[label == name for name in classes] for _, label in ticket_rows], np.float32)

    @cache
    def fit_cached(**choices):
        recipe = Recipe.from_choices(**choices)
        counter = TermCounter(TERMS, TextRules(), float(recipe["lead"]), ["text"], "label")
        X = counter.transform(texts)
        downstream = DownstreamModel.fit(
            recipe, Sample(X[:, :-2], targets, np.ones(len(ticket_rows), np.float32), X[:, -2:].toarray())
        )
        model = assemble_model(counter, downstream.weighter, downstream.reducer, downstream.scoring, classes)
        model.metadata = ModelMetadata(recipe=dict(recipe), example_words={"charg~": ["overcharged"]})
        return model

    return fit_cached


@pytest.fixture
def small_model(tickets_run):
    """The shared search's best model of at most 20 terms. A test may change it."""
    run = RunDirectory.open(tickets_run)
    return run.load_model(run.select_point(max_features=20))
