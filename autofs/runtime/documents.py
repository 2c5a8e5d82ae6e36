"""Components that compare a row with stored vectors of training documents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from autofs.runtime.blocks import apply_in_blocks
from autofs.runtime.component import Transform
from autofs.runtime.maps import to_dense


def compute_squared_norms(X: Any) -> np.ndarray:
    return np.asarray((X.multiply(X) if sparse.issparse(X) else X * X).sum(axis=1)).ravel()


def compute_inner_products(rows: np.ndarray, documents: Any) -> np.ndarray:
    """Return `rows @ documents.T`. Dense products use float64, so that ties do not depend on the batch size."""
    if sparse.issparse(documents):
        return np.ascontiguousarray((documents @ rows.T).T)
    return (rows.astype(float) @ documents.T).astype(np.float32)


@dataclass(eq=False, repr=False)
class Neighbours(Transform):
    """The mean `values` of the k `documents` nearest a row, and of any tied with them, weighted by cosine.

    The documents have unit length. A row with no positive similarity gets `default`.
    """

    documents: Any
    values: np.ndarray
    default: np.ndarray
    k: int

    def transform(self, X: Any) -> np.ndarray:
        return apply_in_blocks(self._average_neighbours, X, len(self.values))

    def compute_weights(self, rows: np.ndarray) -> sparse.csr_matrix:
        """Return the similarities, of shape (rows, documents), with zeros outside each row's neighbours."""
        similarities = compute_inner_products(rows, self.documents)
        kth = max(similarities.shape[1] - self.k, 0)
        min_similarities = np.maximum(np.partition(similarities, kth, axis=1)[:, [kth]], np.finfo(np.float32).tiny)
        cells = np.flatnonzero(similarities >= min_similarities)
        return sparse.csr_matrix(
            (similarities.ravel()[cells], np.divmod(cells, similarities.shape[1])), shape=similarities.shape
        )

    def _average_neighbours(self, rows: np.ndarray) -> np.ndarray:
        weights = self.compute_weights(rows)
        totals = np.asarray(weights.sum(axis=1))
        return np.where(totals > 0, weights @ self.values / np.where(totals > 0, totals, 1), self.default)


@dataclass(eq=False, repr=False)
class Kernel(Transform):
    """`then`, applied to the kernel of a row x with each of the `documents` z.

    rbf: exp(-gamma |x - z|²). poly: (gamma x·z + offset) ** degree. sigmoid: tanh(gamma x·z + offset).
    """

    documents: Any
    then: Transform
    kind: str
    gamma: float
    offset: float = 0.0
    degree: int = 1

    def transform(self, X: Any) -> np.ndarray:
        squared_norms = compute_squared_norms(self.documents)

        def transform_block(rows: np.ndarray) -> np.ndarray:
            values = compute_inner_products(rows, self.documents).astype(float)
            if self.kind == "rbf":
                values = np.exp(
                    self.gamma * np.minimum(2 * values - squared_norms - compute_squared_norms(rows)[:, None], 0)
                )
            else:
                values = self.gamma * values + self.offset
                values = values**self.degree if self.kind == "poly" else np.tanh(values)
            return to_dense(self.then.transform(values))

        return apply_in_blocks(transform_block, X, len(squared_norms))
