"""Samples and checks that the contracts of weightings, scorers and selectors share."""

import pickle
import random
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from autofs.methods import list_methods
from autofs.methods.sample import Sample

from ...worked_example import LABELS, ROWS, TEXTS, WORDS


def make_sample(X, labels, seed=0):
    return Sample.from_matrix(np.asarray(X), np.eye(max(labels) + 1)[labels], seed=seed)


def make_topic_sample(rows=90, terms=12, classes=3, seed=0):
    """Return Poisson counts in which term t indicates class t mod `classes`, more weakly as t increases."""
    rng = np.random.default_rng(seed)
    labels = np.arange(rows) % classes
    is_topic_term = labels[:, None] == np.arange(terms) % classes
    return make_sample(rng.poisson(0.3 + is_topic_term * 2 / (1 + np.arange(terms))), labels, seed)


def randomize_weights(sample):
    """Return `sample` with fractional counts and unequal row weights."""
    rng = np.random.default_rng(1)
    X = sample.X.copy()
    X.data += rng.random(X.nnz, np.float32)
    return replace(sample, X=X, weights=rng.uniform(0.3, 2, len(sample)).astype(np.float32))


def make_worked_example():
    """The columns are goal, team, vote, chip and news, and the classes sport, politics and tech."""
    counts = [[text.count(word) for word in WORDS] for text in TEXTS]
    return make_sample(counts, [list(ROWS).index(label) for label in LABELS])


def make_edge_cases():
    """Return new edge-case samples by name."""
    base = make_topic_sample(rows=36, terms=6)
    X = base.X.toarray()
    targets = base.targets
    labels = base.labels
    multilabel_targets = np.maximum(targets, np.roll(targets, 1, axis=1) * (X[:, :1] > 0))
    multilabel_targets[:2] = 0
    multilabel_targets[:, 2] = 1
    return {
        "fractional counts and unequal weights": randomize_weights(base),
        "a class with no rows": Sample.from_matrix(X, np.insert(targets, 1, 0, axis=1)),
        "rows of one class only": Sample.from_matrix(X, np.eye(2)[[0] * len(X)]),
        "two classes": make_sample(X, labels % 2),
        "one term": make_sample(X[:, :1], labels),
        "empty rows": make_sample(X * (np.arange(len(X)) % 4 == 1)[:, None], labels),
        "absent, constant and repeated terms": make_sample(np.c_[X[:, :2], X[:, :2], X[:, :2] * 0 + [0, 1]], labels),
        "no term occurs": make_sample(X[:, :3] * 0, labels),
        "multi-label": Sample.from_matrix(X, multilabel_targets, multilabel=True),
        "nine rows": make_worked_example(),
        "a large seed": replace(base, seed=2**40),
        "CSR input": replace(base, X=base.csr),
    }


def parametrize_methods(kind, predicate=lambda method: True):
    return pytest.mark.parametrize(
        "method", list(filter(predicate, list_methods(kind))), ids=lambda method: method.name
    )


def list_edge_cases(method):
    return [
        (name, sample)
        for name, sample in make_edge_cases().items()
        if method.accepts_multilabel or not sample.multilabel
    ]


def list_nondefault_settings(method):
    return [{name: value} for name, values in method.settings.items() for value in values[1:]]


def shuffle_rows(sample):
    return sample.rows(np.random.default_rng(5).permutation(len(sample)))


@contextmanager
def assert_unchanged(sample, *arrays):
    """Fail if the block modifies `sample`, `arrays` or either global random state."""

    def take_snapshot():
        table = sample.table
        sample_arrays = sample.X.toarray(), sample.csr.toarray(), sample.targets, sample.weights, sample.lengths
        generators = random.getstate(), np.random.get_state()  # noqa: NPY002
        return [pickle.dumps(part) for part in (*sample_arrays, table.in_class, table.df, *arrays, *generators)]

    before = take_snapshot()
    yield
    assert take_snapshot() == before
