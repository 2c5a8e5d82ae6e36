"""Sample factories, and the contract checks shared by reducers and classifiers."""

import io
import pickle
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from autofs.methods import list_methods
from autofs.methods.sample import Sample
from autofs.runtime import storage
from autofs.runtime.maps import to_dense


def parametrize_methods(kind):
    return pytest.mark.parametrize("method", list_methods(kind), ids=lambda method: method.name)


def make_topic_sample(row_count=90, class_count=3, term_count=18, seed=0, multilabel=False, contrast=2.0):
    """Return L2-normalized rows in which term t is more frequent in class t mod `class_count`."""
    rng = np.random.default_rng(seed)
    targets = np.eye(class_count)[np.arange(row_count) % class_count]
    if multilabel:
        targets = np.maximum(targets, rng.random(targets.shape) < 0.2)
    counts = rng.poisson(0.15 + contrast * targets[:, np.arange(term_count) % class_count])
    values = counts * rng.uniform(0.8, 1.2, counts.shape)
    return make_sample(values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-9), targets, multilabel)


def make_sample(X, targets, multilabel=False):
    """Return a sample in CSR format, as the search passes it."""
    sample = Sample.from_matrix(X, np.asarray(targets), multilabel)
    return sample.with_values(sample.csr)


def randomize_weights(sample):
    return replace(sample, weights=np.random.default_rng(1).uniform(0.2, 3, len(sample)).astype(np.float32))


def rotate_to_dense(sample):
    """Apply a random rotation, which makes the values dense and signed but preserves distances."""
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(sample.n_columns,) * 2))[0]
    return sample.with_values((sample.X @ rotation).astype(np.float32))


def make_edge_cases(method):
    """Return the degenerate samples that `method` may receive in a fold, by name."""
    base = make_topic_sample(24, term_count=6)
    X = to_dense(base.X)
    targets = base.targets
    singleton_targets = np.eye(4)[[3, *base.labels[1:]]]
    cases = {
        "uneven weights": randomize_weights(base),
        "a class without rows": make_sample(X, np.insert(targets, 1, 0, axis=1)),
        "a class of one row": make_sample(X, singleton_targets),
        "only one class": make_sample(X, np.tile([0, 1, 0], (24, 1))),
        "one of two classes": make_sample(X, np.tile([0, 1], (24, 1))),
        "one column": make_sample(X[:, :1], targets),
        "empty rows and columns": make_sample(X * (np.arange(24) % 2)[:, None] * (np.arange(6) > 1), targets),
        "all zeros": make_sample(0 * X, targets),
        "equal rows": make_sample(np.ones_like(X), targets),
        "large counts": make_sample(np.round(300 * X), targets),
        "one row": base.rows(np.arange(1)),
        "two rows": base.rows(np.arange(2)),
        "one group": replace(base, units=np.zeros(24, int)),
        "CSC format": base.with_values(base.csc),
        "dense": base.with_values(X),
        "a large seed": replace(base, seed=2**40),
    }
    if method.accepts_signed:
        cases["dense and signed"] = rotate_to_dense(base)
        cases["sparse and signed"] = make_sample(X * [1, -1, 1, -1, 1, -1], targets)
    if method.accepts_multilabel:
        labels = np.column_stack([targets[:, :2], np.zeros(24)])
        cases["rows without labels"] = make_sample(X, labels, multilabel=True)
        cases["a label on every row"] = make_sample(X, np.column_stack([labels, np.ones(24)]), multilabel=True)
    return cases


def list_nondefault_settings(method):
    return [{name: value} for name, values in method.settings.items() for value in values[1:]]


def append_empty_row(X):
    return sparse.vstack([X, 0 * X[:1]], "csr") if sparse.issparse(X) else np.vstack([X, 0 * X[:1]])


def serialize(model):
    file = io.BytesIO()
    storage.save(model, file)
    return file.getvalue()


def check_deterministic_without_side_effects(fit, sample):
    """Check that two fits agree under any global random state, and modify neither it nor `sample`."""

    def snapshot_state():
        arrays = sample.X.data, sample.X.indices, sample.X.indptr, sample.targets, sample.weights
        return pickle.dumps((arrays, random.getstate(), np.random.get_state()))  # noqa: NPY002

    outputs = []
    for _ in range(2):
        random.random()
        np.random.random()  # noqa: NPY002
        before = snapshot_state()
        outputs.append(to_dense(fit(sample).transform(sample.X)))
        assert snapshot_state() == before
    np.testing.assert_array_equal(*outputs)


def check_row_independence(model, X):
    X = append_empty_row(X)
    expected = to_dense(model.transform(X))
    permutation = np.random.default_rng(0).permutation(X.shape[0])
    row_by_row = np.vstack([to_dense(model.transform(X[row : row + 1])) for row in range(X.shape[0])])
    np.testing.assert_allclose(row_by_row, expected, atol=1e-4)
    np.testing.assert_allclose(to_dense(model.transform(X[permutation])), expected[permutation], atol=1e-4)
    np.testing.assert_allclose(to_dense(model.transform(to_dense(X))), expected, atol=1e-4)
    assert model.transform(X[:0]).shape == (0, expected.shape[1])


def check_serialization_round_trip(model, X):
    for copy in storage.load(io.BytesIO(serialize(model))), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(to_dense(copy.transform(X)), to_dense(model.transform(X)))


def contains_training_rows(model):
    """Return whether `model` stores a matrix of training rows (18 columns), ignoring tree nodes."""
    if isinstance(model, list):
        return any(map(contains_training_rows, model))
    if type(model).__name__ == "Trees":
        return False
    if hasattr(model, "shape"):
        return len(model.shape) == 2 and model.shape[0] > 18 and model.shape[1] == 18
    return hasattr(model, "__dict__") and any(map(contains_training_rows, vars(model).values()))


def check_unpickles_without_training_libraries(models, X):
    program = (
        "import pickle, sys\n"
        "models, X = pickle.load(sys.stdin.buffer)\n"
        "assert all(model.transform(X).shape[0] == X.shape[0] for model in models)\n"
        "print({'numba', 'deap', 'optuna', 'mlflow', 'autofs.methods'} & set(sys.modules))"
    )
    process = subprocess.run([sys.executable, "-c", program], input=pickle.dumps((models, X)), capture_output=True)
    assert process.stdout.strip() == b"set()", process.stderr.decode()
