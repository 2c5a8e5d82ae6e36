"""Scorers that use the coefficients or feature importances of a fitted model."""

import numpy as np

from autofs.methods.classifiers.linear_svm import fit_linear_svm
from autofs.methods.fitting import get_sklearn_seed
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.methods.weightings.normalization import to_unit_log_tf_idf

_SVM_C = 0.5
_PERCEPTRON_EPOCHS = 5
_TREE_COUNT = 50
_MAX_ROWS_PER_TREE = 3000


@register("scorer", "svm-weight", "Brank et al. 2008", cost=8, pool=20_000)
def score_svm_weight(sample: Sample) -> np.ndarray:
    """The term's absolute coefficient in a one-versus-rest linear SVM on L2-normalized log TF-IDF."""
    return np.abs(fit_linear_svm(to_unit_log_tf_idf(sample), C=_SVM_C).weights)


@register("scorer", "perceptron-weight", "Brank et al. 2008", cost=25, pool=20_000)
def score_perceptron_weight(sample: Sample) -> np.ndarray:
    """The term's absolute coefficient in a one-versus-rest perceptron on L2-normalized log TF-IDF."""
    from sklearn.linear_model import Perceptron

    X = to_unit_log_tf_idf(sample).csr
    coefficients = np.zeros((sample.n_columns, sample.n_classes))
    for class_index, y in enumerate(sample.targets.T > 0.5):
        if y.any() and not y.all():
            model = Perceptron(max_iter=_PERCEPTRON_EPOCHS, tol=None, random_state=get_sklearn_seed(sample))
            model.fit(X, y, sample_weight=sample.weights)
            coefficients[:, class_index] = model.coef_[0]
    return np.abs(coefficients)


@register("scorer", "forest-importance", "Breiman 2001", cost=250, pool=5000, by_class=False)
def score_forest_importance(sample: Sample) -> np.ndarray:
    """The term's mean decrease in Gini impurity in a random forest.

    Each of 50 trees samples at most 3,000 rows. A multi-label row counts once for each label.
    """
    from sklearn.ensemble import RandomForestClassifier

    rows, y = np.nonzero(sample.weighted_targets)
    forest = RandomForestClassifier(
        n_estimators=_TREE_COUNT, max_samples=min(len(rows), _MAX_ROWS_PER_TREE), random_state=get_sklearn_seed(sample)
    )
    forest.fit(sample.csr[rows], y, sample_weight=sample.weighted_targets[rows, y])
    return forest.feature_importances_
