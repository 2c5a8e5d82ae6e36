"""Linear classifiers: logistic regression, ridge regression and the perceptron."""

import numpy as np
from scipy import sparse

from autofs.methods.fitting import build_class_map, fit_one_versus_rest, get_sklearn_seed, to_row_major
from autofs.methods.registry import register
from autofs.methods.sample import Sample
from autofs.runtime.maps import LinearMap

_LOGISTIC_TOLERANCE = 1e-4
_MAX_CHOLESKY_COLUMNS = 1500
# A large constant column leaves the intercept almost unpenalized.
_INTERCEPT_SCALING = 100.0


def unpack_weights(padded_weights: np.ndarray, n_classes: int) -> LinearMap:
    """Convert a solver's padded weights, whose row 0 is the intercept, to a LinearMap."""
    return LinearMap(padded_weights[1:, :n_classes].copy(), padded_weights[0, :n_classes].copy())


@register(
    "classifier",
    "logistic",
    "Nigam, Lafferty and McCallum 1999",
    settings={"C": (2.0, 0.3, 1.0, 5.0, 15.0), "steps": (60, 12)},
    cost=6,
    accepts_soft=True,
    linear=True,
)
def fit_logistic(sample: Sample, C: float, steps: int) -> LinearMap:
    """L2-regularized multinomial logistic regression, or one binary model per label for multi-label data.

    `C` is the inverse regularization strength, as in scikit-learn. `steps` limits the L-BFGS iterations.
    """
    from autofs.methods.solver.kernels import get_sparse_arrays
    from autofs.methods.solver.log_loss import LogLoss, prepend_intercept

    # Two opposite weight vectors incur half the penalty of the single one that scikit-learn fits.
    is_binary = sample.n_classes == 2 and not sample.multilabel
    penalty = (2 if is_binary else 1) / C
    loss = LogLoss(sample.targets, sample.weights, penalty, multinomial=not sample.multilabel)
    X = get_sparse_arrays(prepend_intercept(sample.csr))
    initial_weights = loss.make_zero_weights(sample.n_columns + 1)
    weights = loss.minimize(X, initial_weights, max_iterations=steps, tolerance=_LOGISTIC_TOLERANCE)
    return unpack_weights(weights, sample.n_classes)


@register(
    "classifier",
    "ridge",
    "Rifkin, Yeo and Poggio 2003",
    settings={"alpha": (1.0, 0.1, 0.3, 3.0, 10.0)},
    cost=2,
    accepts_soft=True,
    linear=True,
)
def fit_ridge(sample: Sample, alpha: float) -> LinearMap:
    """Ridge regression (regularized least squares) on targets of 1 and -1, with the L2 penalty `alpha`."""
    from sklearn.linear_model import Ridge

    X = to_row_major(sample).astype(float)
    y = 2.0 * sample.targets - 1
    if sparse.issparse(X) and sample.n_columns <= _MAX_CHOLESKY_COLUMNS:
        # One factorization serves every class, but scikit-learn's Cholesky solver fits no intercept on sparse X.
        X = sparse.hstack([X, np.full((len(sample), 1), _INTERCEPT_SCALING)], "csr")
        model = Ridge(alpha, fit_intercept=False, solver="cholesky").fit(X, y, sample.weights)
        weights = model.coef_.reshape(sample.n_classes, -1).T
        return build_class_map(sample, weights[:-1], _INTERCEPT_SCALING * weights[-1])
    model = Ridge(alpha, tol=1e-3, max_iter=100).fit(X, y, sample.weights)
    return build_class_map(sample, model.coef_.reshape(sample.n_classes, -1).T, np.ravel(model.intercept_))


@register(
    "classifier",
    "perceptron",
    "Rosenblatt 1958; Freund and Schapire 1999",
    settings={"averaged": (True, False), "passes": (10, 3, 30)},
    cost=30,
    linear=True,
)
def fit_perceptron(sample: Sample, averaged: bool, passes: int) -> LinearMap:
    """A one-versus-rest perceptron, trained for `passes` epochs.

    With `averaged`, the weights are averaged over all updates (the averaged perceptron).
    """
    from sklearn.linear_model import SGDClassifier

    X = to_row_major(sample).astype(float)

    def fit_binary(is_positive: np.ndarray) -> tuple[np.ndarray, float]:
        model = SGDClassifier(
            loss="perceptron",
            penalty=None,
            learning_rate="constant",
            eta0=1,
            max_iter=passes,
            tol=None,
            average=averaged,
            random_state=get_sklearn_seed(sample),
        )
        model.fit(X, is_positive, sample_weight=sample.weights)
        return model.coef_[0], model.intercept_[0]

    return fit_one_versus_rest(sample, sample.n_columns, fit_binary)
