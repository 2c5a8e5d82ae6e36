"""Row normalization."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from autofs.runtime.component import Transform
from autofs.runtime.maps import to_dense


@dataclass(eq=False, repr=False)
class Shares(Transform):
    """L1 normalization of each row. A row of zeros is unchanged."""

    def transform(self, X: Any) -> np.ndarray:
        X = to_dense(X)
        totals = np.abs(X).sum(axis=1, keepdims=True)
        return X / np.where(totals > 0, totals, 1)
