"""Defining properties of the classifiers that have no reference implementation."""

from dataclasses import replace

import numpy as np
from scipy.optimize import approx_fprime

from autofs.methods import get_method
from autofs.methods.classifiers import stacking
from autofs.methods.classifiers._meta_learner import MetaFeatures
from autofs.methods.classifiers.linear_svm import iter_class_splits, select_boundary_rows
from autofs.methods.fitting import subsample

from .contract import make_sample, make_topic_sample


def test_svm_tree_splits_most_separable_classes_first():
    labels = np.arange(80) % 4
    X = np.array([-3, 2, -2, 3])[labels, None] + np.random.default_rng(0).normal(0, 0.1, (80, 1))
    sample = make_sample(X, np.eye(4)[labels])
    splits = [sorted(side.tolist() for side in split) for split in iter_class_splits(sample)]
    assert splits[0] == [[0, 2], [1, 3]]
    assert sorted(splits[1:]) == [[[0], [2]], [[1], [3]]]
    scores = get_method("classifier", "svm-tree")(sample, C=3).transform(sample.X)
    assert ((scores == 0) == sample.targets).all()


def test_boundary_svm_selects_rows_near_other_classes():
    coordinates = [0, 1, 6, 7, 10, 11, 16, 17, 18.5]
    sample = make_sample(np.c_[coordinates], np.eye(2)[[0, 0, 0, 0, 1, 1, 1, 1, 0]])
    # The last row is noise: its nearest neighbour is of the other class.
    assert select_boundary_rows(sample, 0).tolist() == [3, 4]
    assert select_boundary_rows(sample, 0.3).tolist() == [2, 3, 4, 5]


def test_boundary_svm_keeps_every_class():
    sample = make_sample(np.c_[[0, 1, 5, 6, 6.1]], np.eye(3)[[0, 0, 1, 1, 2]])
    assert set(sample.labels[select_boundary_rows(sample, 0)]) == {0, 1, 2}


def test_stacking_selects_nonlinear_model_for_xor():
    X = np.random.default_rng(0).integers(2, size=(300, 4))
    sample = make_sample(X, np.eye(2)[X[:, 0] ^ X[:, 1]])
    model = get_method("classifier", "stacking")(sample)
    assert (model.transform(sample.X).argmax(axis=1) == sample.labels).all()
    assert len(model.parts[0].parts) < 4


def test_stacking_keeps_groups_in_one_fold():
    noise = make_topic_sample(80, class_count=2, contrast=0.5)
    noise = replace(noise, targets=np.random.default_rng(0).permutation(noise.targets))
    duplicated = noise.rows(np.arange(160) // 2)

    def compute_accuracy(sample):
        features, _ = stacking.compute_out_of_fold_scores(sample, ["forest"])
        return (features.scores[0].argmax(axis=1) == features.targets.argmax(axis=1)).mean()

    assert compute_accuracy(replace(duplicated, units=np.arange(160) // 2)) < 0.65 < compute_accuracy(duplicated)


def test_model_search_finds_subset_outside_initial_population():
    expected = [0, 2, 5]

    def compute_hamming_distance(indices):
        return len(set(indices) ^ set(expected))

    assert stacking.search_model_subsets(compute_hamming_distance, model_count=6, generations=30, seed=0) == expected


def test_meta_learner_has_correct_gradient_and_favours_informative_model():
    for multilabel in (False, True):
        sample = make_topic_sample(multilabel=multilabel)
        rng = np.random.default_rng(0)
        noise = rng.normal(size=(2, *sample.targets.shape))
        features = MetaFeatures.from_scores(np.array([noise[0], noise[1] + 3 * sample.targets]), sample)
        coefficients = rng.normal(size=5)
        _, gradient = features.compute_loss_and_gradient(coefficients)
        expected = approx_fprime(
            coefficients, lambda x, features=features: features.compute_loss_and_gradient(x)[0], 1e-3
        )
        np.testing.assert_allclose(gradient, expected, atol=3e-3)
        noise_weight, informative_weight = features.fit_coefficients()[:2]
        assert informative_weight > 5 * noise_weight


def test_subsample_keeps_rare_classes():
    sample = make_sample(np.ones((500, 1)), np.eye(3)[[0] * 498 + [1, 2]])
    assert np.bincount(subsample(sample, 20).labels).tolist() == [18, 1, 1]
