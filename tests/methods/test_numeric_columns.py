from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score, roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from autofs.features.encoding import MAX_SCALED_VALUE, fit_column_encoder
from autofs.methods import get_method
from autofs.methods.imputation import to_finite_values
from autofs.methods.sample import Sample
from autofs.methods.selection import Selection
from autofs.methods.selectors._neighbor_fitness import NeighborFitness
from autofs.methods.weightings.normalization import fit_normalization, to_scaled_values
from autofs.runtime.columns import ColumnType
from autofs.runtime.weighter import Weighter

from .scorers.samples import parametrize_methods
from .selectors.helpers import compute_path, make_selection, make_unranked_selection

pytestmark = pytest.mark.filterwarnings("error")


def make_numeric_sample(X, y, column_types=ColumnType.NUMERIC):
    sample = Sample.from_matrix(X, np.eye(max(y) + 1)[y])
    column_types = np.broadcast_to(np.array(column_types, np.uint8), X.shape[1])
    return replace(sample, column_types=column_types, lengths=np.ones((len(y), 2)))


def make_shifted_data(row_count=150):
    """Columns 0 and 1 depend on the class. Column 0 is negative, column 1 is large, and the last is constant."""
    rng = np.random.default_rng(0)
    y = np.arange(row_count) % 3
    X = rng.normal(size=(row_count, 6))
    X[:, 0] += 2 * y - 20
    X[:, 1] = 1e6 + 10 * X[:, 1] + 30 * (y == 1)
    X[:, 2] = X[:, 2].round()
    X[:, -1] = -7
    return X.astype(np.float32).astype(float), y


def make_xor_sample():
    X = np.random.default_rng(0).normal(size=(400, 10))
    return make_numeric_sample(X, (X[:, 3] * X[:, 7] > 0).astype(int))


@parametrize_methods("scorer", lambda method: method.supports_numeric_columns)
def test_scorer_ranks_informative_numeric_columns_first(method):
    scores = method(make_numeric_sample(*make_shifted_data())).reshape(6, -1).max(axis=1)
    assert np.isfinite(scores).all()
    # These two favor a rare side of the threshold, as they favor rare terms.
    assert method.name in ("mi", "pd") or set(np.argsort(-scores)[:2]) == {0, 1}


@parametrize_methods("selector", lambda method: method.supports_numeric_columns and "sampling" not in method.name)
def test_selector_finds_informative_numeric_column(method):
    selection = make_selection(method, make_numeric_sample(*make_shifted_data(60)), [2])
    assert method.name in ("chiclust", "mici") or {0, 1} & set(compute_path(method, selection)[2])


def test_anova_matches_scikit_learn():
    X, y = make_shifted_data()
    scores = get_method("scorer", "anova")(make_numeric_sample(X, y))
    np.testing.assert_allclose(scores, [*f_classif(X[:, :-1] - X[0, :-1], y)[0], 0], rtol=1e-4)


def test_auc_matches_scikit_learn_on_negative_and_zero_values():
    X, y = make_shifted_data()
    expected = np.array([[roc_auc_score(y == label, column) for label in range(3)] for column in X.T])
    scores = get_method("scorer", "auc")(make_numeric_sample(X, y))
    np.testing.assert_allclose(scores, np.maximum(expected, 1 - expected), atol=1e-6)


def test_information_gain_matches_decision_stump():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 3
    X = rng.integers(-4, 2, (300, 5)) + y[:, None] * np.arange(5) // 2
    stump = DecisionTreeClassifier(criterion="entropy", max_depth=1)
    expected = [mutual_info_score(stump.fit(X[:, [j]], y).apply(X[:, [j]]), y) for j in range(5)]
    np.testing.assert_allclose(get_method("scorer", "ig")(make_numeric_sample(X, y)), expected, atol=1e-6)


def test_relieff_finds_interaction():
    assert set(np.argsort(-get_method("scorer", "relieff")(make_xor_sample()))[:2]) == {3, 7}


@pytest.mark.parametrize("name", ["tree-rfe", "mlp-rfe", "knn-nsga2"])
def test_nonlinear_selector_finds_interaction(name):
    assert compute_path(get_method("selector", name), make_unranked_selection(make_xor_sample(), [2])) == {2: [3, 7]}


def test_neighbor_fitness_matches_brute_force_and_skips_own_group():
    sample = make_xor_sample()
    group_ids = np.arange(len(sample)) // 4
    terms = np.array([0, 3, 7])
    X = to_scaled_values(sample).X.toarray()[:, terms]
    distances = np.where(group_ids[:, None] == group_ids, np.inf, np.square(X[:, None] - X).sum(axis=2))
    probabilities = sample.labels[np.argsort(distances, axis=1)[:, :8]].mean(axis=1)
    compute_fitness = NeighborFitness(replace(make_unranked_selection(sample, [2]), units=group_ids))
    assert compute_fitness(terms) == pytest.approx(1 - np.mean((probabilities - sample.labels) ** 2), abs=1e-5)


def test_wrapper_fitness_is_invariant_to_units():
    X, y = make_shifted_data()
    selections = [Selection.from_sample(make_numeric_sample(values, y), [2])[0] for values in (X, X * -1e-3)]
    first, second = (selection.fitness(np.arange(2)) for selection in selections)
    assert first == pytest.approx(second, abs=0.02)
    assert first > 0.8


def test_scaling_resists_outliers_and_skew():
    normal = np.random.default_rng(0).normal(size=500)
    X = np.column_stack([normal, np.r_[1e12, normal[1:]], np.exp(10 + 3 * normal)])
    values = to_scaled_values(make_numeric_sample(X, np.arange(500) % 2)).X.toarray()
    assert values[0, 1] == MAX_SCALED_VALUE
    assert (np.corrcoef(values[1:].T)[0] > 0.99).all()
    assert ((values[1:].std(axis=0) > 0.2) & (values[1:].std(axis=0) < 0.6)).all()


def test_row_norm_excludes_numeric_columns():
    X = np.array([[3, 4, -100], [0, 2, 100], [1, 0, 0]])
    sample = make_numeric_sample(X, [0, 1, 0], [ColumnType.TERM, ColumnType.TERM, ColumnType.NUMERIC])
    values = fit_normalization(Weighter(), sample, "l2").apply_weights(sample.csc, sample.lengths).toarray()
    np.testing.assert_allclose(values[:, :2], [[0.6, 0.8], [0, 1], [1, 0]], rtol=1e-6)
    np.testing.assert_allclose(values[:, 2], to_scaled_values(sample).X.toarray()[:, 2])


def test_target_encoding_scores_informative_category_above_many_levels():
    rng = np.random.default_rng(0)
    levels = rng.integers(1, 7, 400)
    y = (levels % 2 ^ (rng.random(400) < 0.3)).astype(int)
    sample = make_numeric_sample(np.column_stack([levels, rng.integers(1, 250, 400)]), y, ColumnType.CATEGORICAL)
    informative, noise = get_method("scorer", "auc")(to_finite_values(sample))[:, 0]
    assert informative > 0.65 > 0.58 > noise


@pytest.mark.parametrize("is_flag", [False, True])
def test_imputation_keeps_informative_missingness(is_flag):
    y = np.arange(200) % 2
    values = np.ones(200) if is_flag else np.random.default_rng(0).normal(size=200)
    sample = to_finite_values(make_numeric_sample(np.where(y, np.nan, values)[:, None], y))
    assert get_method("scorer", "auc")(sample).max() > 0.95


def test_encoder_centers_sparse_and_incomplete_columns_on_median():
    rng = np.random.default_rng(0)
    X = (rng.normal(np.linspace(-3, 3, 40), 1, (61, 40)) * (rng.random((61, 40)) < rng.random(40))).astype(np.float32)
    X[:20, ::3] = np.nan
    encoder = fit_column_encoder(X, np.full(40, ColumnType.NUMERIC))
    np.testing.assert_array_equal(encoder.fills, np.nanmedian(X, axis=0))


def test_presence_marks_lower_weight_side_of_threshold():
    y = (np.arange(40) < 10).astype(int)
    X = np.column_stack([5 * y, -5 * y, 5 - 5 * y, 3 * y + np.linspace(-1, 1, 40)])
    presence = make_numeric_sample(X, y).presence
    np.testing.assert_array_equal(presence.toarray(), np.tile(y[:, None], 4))
    assert presence.nnz == 40
