import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.naive_bayes import MultinomialNB

from autofs.methods import get_method
from autofs.methods.sample import Sample
from autofs.methods.weightings.normalization import fit_normalization

from ..scorers.samples import make_sample, make_topic_sample, make_worked_example


def compute_values(name, sample, norm="none"):
    weighter = fit_normalization(get_method("weighting", name)(sample), sample, norm)
    return weighter.apply_weights(sample.X, sample.lengths).toarray()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("binary", 1),
        ("tf", 2),
        ("log-tf", np.log(3)),
        ("tf-idf-classic", 2 * np.log10(9 / 4)),
        ("bm25", np.log(1 + 5.5 / 4.5) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 4 / 3))),
        ("tf-mi", 2 * 0.5232),
        ("tf-rf", 2 * np.log2(2 + 3 / 1)),
    ],
)
def test_weighting_matches_worked_example(name, expected):
    # The term occurs twice in a four-word document, and in four of nine documents.
    assert compute_values(name, make_worked_example())[0, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("name", "sublinear"), [("tf-idf", False), ("log-tf-idf", True)])
@pytest.mark.parametrize("norm", ["l1", "l2", None])
def test_tf_idf_matches_scikit_learn(name, sublinear, norm):
    sample = make_topic_sample()
    expected = TfidfTransformer(norm=norm, sublinear_tf=sublinear).fit_transform(sample.X).toarray()
    np.testing.assert_allclose(compute_values(name, sample, norm or "none"), expected, rtol=1e-5)


def test_tf_idf_classic_matches_textbook_values():
    rows = np.arange(2000)
    sample = make_sample(10 * (rows[:, None] < [15, 400]), rows % 2)
    np.testing.assert_allclose(compute_values("tf-idf-classic", sample)[0], [21.249, 6.990], atol=1e-3)


def test_nb_ratio_matches_max_naive_bayes_log_ratio():
    sample = make_topic_sample()
    present = sample.X.toarray() > 0
    log_ratios = [np.diff(MultinomialNB().fit(present, y).feature_log_prob_, axis=0)[0] for y in sample.targets.T]
    with_empty_class = Sample.from_matrix(sample.X, np.c_[sample.targets, np.zeros(len(sample))])
    for variant in (sample, with_empty_class):
        np.testing.assert_allclose(
            compute_values("nb-ratio", variant), present * np.abs(log_ratios).max(axis=0), rtol=1e-5
        )


def test_log_tf_idf_ratio_favours_class_specific_term():
    sample = make_sample([[1, 1], [1, 0], [0, 1], [0, 0]] * 5, [0, 0, 1, 1] * 5)
    informative, uninformative = compute_values("log-tf-idf-ratio", sample)[0]
    assert informative > 5 * uninformative > 0
