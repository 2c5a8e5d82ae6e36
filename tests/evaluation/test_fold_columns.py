from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import Ridge

from autofs.corpus import from_memory
from autofs.evaluation.count_augmentation import append_augmented_rows
from autofs.evaluation.evaluator import Evaluator
from autofs.records.recipe import Recipe
from autofs.workflows.optimize.config import SearchConfig
from autofs.workflows.optimize.plan import SearchPlan

RECIPE = Recipe.from_choices(weighting="tf", norm="none", classifier="ridge")
LABELS = np.arange(120) % 2


def build_dataset(X):
    config = SearchConfig(test_size=0, folds=2, space="filters")
    return SearchPlan.from_corpus(from_memory(X, LABELS), None, config).dataset_spec.build_dataset()


def make_counts():
    return sparse.csr_matrix(np.random.default_rng(0).poisson(0.1 + 0.2 * LABELS[:, None] * (np.arange(30) < 3)))


def test_encoder_is_fitted_on_fold_rows_alone():
    X = np.random.default_rng(0).normal(size=(120, 3))
    dataset = build_dataset(X)
    fold = Evaluator(dataset).folds[0]
    expected = fold.fit(RECIPE, np.arange(3)).weighter.encoder
    X[dataset.folds[0][1]] += 100
    changed_fold = Evaluator(replace(build_dataset(X), folds=dataset.folds)).folds[0]
    actual = changed_fold.fit(RECIPE, np.arange(3)).weighter.encoder
    np.testing.assert_array_equal([actual.centers, actual.scales], [expected.centers, expected.scales])


def test_max_df_does_not_filter_numeric_columns():
    X = np.random.default_rng(0).normal(size=(120, 3))
    X[10:, 0] = 0
    columns, _ = Evaluator(build_dataset(X)).full_fold.rank_terms(Recipe(RECIPE, max_df=0.5, terms="all"))
    assert sorted(columns) == [0, 1, 2]


@pytest.mark.parametrize("is_dense", [False, True])
def test_row_weights_decide_ranking(is_dense):
    """Column 0 equals the label in the first half of the rows, and column 1 in the second."""
    X = np.random.default_rng(0).poisson(0.2, (120, 30)).astype(float)
    is_first_half = np.arange(120) < 60
    X[is_first_half, 0] = LABELS[:60]
    X[~is_first_half, 1] = LABELS[60:]
    dataset = build_dataset(X - 5 if is_dense else X)
    for column, weights in enumerate([np.where(is_first_half, 1.9, 0.1), np.where(is_first_half, 0.1, 1.9)]):
        fold = Evaluator(replace(dataset, row_weights=weights)).full_fold
        for scorer in ("ig", "anova"):
            assert fold.rank_terms(Recipe(RECIPE, scorer=scorer))[0][0] == column


def test_row_weights_match_scikit_learn_fit():
    X = make_counts()
    weights = np.random.default_rng(1).uniform(0.1, 5, 120)
    fold = Evaluator(replace(build_dataset(X), row_weights=weights)).full_fold
    expected = Ridge().fit(X.toarray(), 2 * LABELS - 1, weights / weights.mean()).coef_
    np.testing.assert_allclose(fold.fit(RECIPE, np.arange(30)).scoring.weights[:, 1], expected, atol=1e-4)


def test_augmented_rows_take_entries_from_their_parents():
    X = make_counts().toarray()
    pairs = np.array([[0, 2], [1, 3]] * 20)
    counts = append_augmented_rows(build_dataset(X).counts, pairs, seed=0)
    values = counts.take(np.arange(160), np.arange(30)).toarray()
    np.testing.assert_array_equal(values[:120], X)
    augmented = values[120:]
    assert ((augmented == 0) | (augmented == X[pairs[:, 0]]) | (augmented == X[pairs[:, 1]])).all()
    assert 0 < np.count_nonzero(augmented) < np.count_nonzero(X[pairs].sum(axis=1))


def test_encoder_stores_no_value_of_a_column_that_one_row_has():
    X = np.random.default_rng(0).normal(size=(120, 3))
    X[:, 0] = np.nan
    X[7, 0] = 54_321
    encoder = Evaluator(build_dataset(X)).full_fold.fit(RECIPE, np.arange(3)).weighter.encoder
    assert encoder.fills[0] == encoder.centers[0] == 0


def test_augmented_rows_inherit_the_weight_of_their_first_parent():
    dataset = build_dataset(make_counts())
    counts = append_augmented_rows(dataset.counts, np.array([[0, 2], [1, 3]]), seed=0)
    fold = Evaluator(replace(dataset, counts=counts, row_weights=np.tile([1.5, 0.5], 60))).full_fold
    np.testing.assert_allclose(fold.build_sample(RECIPE, np.arange(30), fold).weights[120:], [0.75, 0.25])
