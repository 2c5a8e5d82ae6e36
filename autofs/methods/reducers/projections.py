"""Linear projections onto eigenvectors of scatter matrices: LSA, PCA, LDA and MMC."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from autofs.methods.fitting import get_sklearn_seed
from autofs.methods.registry import register
from autofs.methods.sample import Sample, divide_or_zero
from autofs.runtime.maps import LinearMap, to_dense

_TRAITS: dict[str, Any] = {"cost": 2, "signed": True, "pool": 20_000}
_MAX_EXACT_COLUMNS = 1000
_DISCRIMINANT_SUBSPACE_RANK = 300
# Centering moves the principal directions slightly out of the uncentered subspace.
_PCA_OVERSAMPLING = 10
_MIN_RELATIVE_EIGENVALUE = 1e-7
# Regularizes LDA when the within-class scatter is zero.
_BETWEEN_CLASS_RIDGE = 1e-4


class _ClassScatters(NamedTuple):
    mean: np.ndarray
    between: np.ndarray
    within: np.ndarray


@dataclass(frozen=True)
class _Subspace:
    """Rows `X` in the coordinates of an orthonormal `basis`, which keeps scatter matrices small."""

    X: Any
    basis: Any

    @classmethod
    def from_sample(cls, sample: Sample, rank: int) -> Self:
        """Use the original columns if they are few, and otherwise the top `rank` right singular vectors."""
        if sample.n_columns <= max(_MAX_EXACT_COLUMNS, rank):
            return cls(sample.csr.astype(float), sparse.identity(sample.n_columns, format="csr"))
        from sklearn.utils.extmath import randomized_svd

        X = sample.csr.multiply(np.sqrt(sample.weights)[:, None]).tocsr()
        _, _, Vt = randomized_svd(X, min(rank, len(sample)), n_iter=4, random_state=get_sklearn_seed(sample))
        return cls((sample.csr @ Vt.T).astype(float), Vt.T)

    def compute_mean(self, row_weights: np.ndarray) -> np.ndarray:
        return self.X.T @ row_weights / row_weights.sum(dtype=float)

    def compute_scatter(self, row_weights: np.ndarray, mean: np.ndarray | None = None) -> np.ndarray:
        """Return the weighted second-moment matrix, or the covariance if `mean` is given."""
        moments = to_dense(self.X.T @ (sparse.diags(row_weights / row_weights.sum(dtype=float)) @ self.X))
        return moments if mean is None else moments - np.outer(mean, mean)

    def compute_class_scatters(self, sample: Sample) -> _ClassScatters:
        """Return the between-class and within-class scatter. A row counts once for each of its labels."""
        targets = sample.weighted_targets.astype(float)
        row_weights = targets.sum(axis=1) if targets.any() else sample.weights
        mean = self.compute_mean(row_weights)
        class_sizes = targets.sum(axis=0)
        centered_means = divide_or_zero(self.X.T @ targets, class_sizes) - mean[:, None]
        between = centered_means * (class_sizes / row_weights.sum()) @ centered_means.T
        return _ClassScatters(mean, between, within=self.compute_scatter(row_weights, mean) - between)

    def build_projection(self, directions: np.ndarray, mean: np.ndarray | None = None) -> LinearMap:
        """Return the map from the original columns, with each direction's largest weight made positive."""
        weights = self.basis @ directions
        signs = np.sign(weights[np.abs(weights).argmax(axis=0), np.arange(weights.shape[1])])
        bias = None if mean is None else (-signs * (mean @ directions)).astype(np.float32)
        return LinearMap(np.ascontiguousarray(weights * signs, np.float32), bias)


def compute_top_eigenpairs(
    matrix: np.ndarray, count: int, metric: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Solve the symmetric problem `matrix @ v = λ metric @ v`; return the top `count` λ and their column vectors."""
    from scipy.linalg import eigh

    eigenvalues, eigenvectors = eigh(matrix, metric, driver="evd" if metric is None else "gvd")
    return eigenvalues[::-1][:count], eigenvectors[:, ::-1][:, :count]


def _compute_principal_directions(scatter: np.ndarray, max_count: int) -> np.ndarray:
    """Return up to `max_count` top eigenvectors with non-zero variance, and always at least one."""
    eigenvalues, eigenvectors = compute_top_eigenpairs(scatter, max_count)
    rank = np.count_nonzero(eigenvalues > _MIN_RELATIVE_EIGENVALUE * eigenvalues[0])
    return eigenvectors[:, : max(1, rank)]


@register("reducer", "lsa", "Deerwester et al. 1990", **_TRAITS)
def fit_lsa(sample: Sample, dimensions: int) -> LinearMap:
    """Latent semantic analysis (truncated SVD), computed by randomized SVD above 1,000 terms."""
    subspace = _Subspace.from_sample(sample, dimensions)
    scatter = subspace.compute_scatter(sample.weights)
    return subspace.build_projection(_compute_principal_directions(scatter, dimensions))


@register("reducer", "pca", "Jolliffe 2002", **_TRAITS)
def fit_pca(sample: Sample, dimensions: int) -> LinearMap:
    """Principal component analysis, with implicit centering that keeps the rows sparse."""
    subspace = _Subspace.from_sample(sample, dimensions + _PCA_OVERSAMPLING)
    mean = subspace.compute_mean(sample.weights)
    covariance = subspace.compute_scatter(sample.weights, mean)
    return subspace.build_projection(_compute_principal_directions(covariance, dimensions), mean)


@register("reducer", "lda", "Fisher 1936", settings={"shrinkage": (0.1, 0.01, 0.5)}, **_TRAITS)
def fit_lda(sample: Sample, dimensions: int, shrinkage: float) -> LinearMap:
    """Linear discriminant analysis, which maximizes the ratio of between-class to within-class scatter.

    It gives fewer dimensions than there are classes. `shrinkage` moves the within-class scatter towards a
    multiple of the identity. Above 1,000 terms, `lsa` is applied first.
    """
    subspace = _Subspace.from_sample(sample, _DISCRIMINANT_SUBSPACE_RANK)
    mean, between, within = subspace.compute_class_scatters(sample)
    ridge = (shrinkage * np.trace(within) + _BETWEEN_CLASS_RIDGE * np.trace(between)) / len(within)
    regularized_within = (1 - shrinkage) * within + (ridge if ridge > 1e-12 else 1) * np.eye(len(within))
    max_dimensions = max(1, int(sample.targets.any(axis=0).sum()) - 1)
    _, directions = compute_top_eigenpairs(between, min(dimensions, max_dimensions), metric=regularized_within)
    return subspace.build_projection(directions, mean)


@register("reducer", "mmc", "Li, Jiang and Zhang 2003", settings={"within": (1.0, 0.1, 0.01)}, **_TRAITS)
def fit_mmc(sample: Sample, dimensions: int, within: float) -> LinearMap:
    """The maximum margin criterion, which maximizes between-class scatter minus `within` times within-class scatter.

    Above 1,000 terms, `lsa` is applied first.
    """
    subspace = _Subspace.from_sample(sample, max(_DISCRIMINANT_SUBSPACE_RANK, dimensions))
    scatters = subspace.compute_class_scatters(sample)
    # Exclude the null space, whose zero margin would outrank informative directions of negative margin.
    range_basis = _compute_principal_directions(scatters.between + scatters.within, len(scatters.between))
    margins = range_basis.T @ (scatters.between - within * scatters.within) @ range_basis
    _, directions = compute_top_eigenpairs(margins, dimensions)
    return subspace.build_projection(range_basis @ directions, scatters.mean)
