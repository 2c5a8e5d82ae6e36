"""Error sketches: a few numbers for each model, from which the standard error of any paired difference follows."""

from collections.abc import Sequence

import numpy as np

_BUCKET_COUNT = 24
_DECIMALS = 5


def sketch_errors(y_true: np.ndarray, y_pred: np.ndarray, group_ids: np.ndarray, standard_error: float) -> list[float]:
    """Return a count sketch (Charikar et al. 2002) of the centered errors of each group of rows.

    It is scaled so that its norm estimates `standard_error`, that of the metric on these predictions.
    """
    row_errors = np.abs(y_true.astype(np.float32) - y_pred).sum(axis=1, dtype=float)
    group_indices = np.unique(group_ids, return_inverse=True)[1]
    group_errors = np.bincount(group_indices, row_errors - row_errors.mean())
    # Every model on the same rows must get the same buckets and signs.
    hashes = np.random.default_rng(0).integers(2 * _BUCKET_COUNT, size=len(group_errors))
    signed_sums = np.bincount(hashes, group_errors, 2 * _BUCKET_COUNT)
    sketch = signed_sums[:_BUCKET_COUNT] - signed_sums[_BUCKET_COUNT:]
    scale = standard_error / (np.linalg.norm(group_errors) or 1)
    return (scale * sketch).round(_DECIMALS).tolist()


def estimate_paired_error(first_sketch: Sequence[float], second_sketch: Sequence[float]) -> float:
    """Return the standard error of the difference between two scores on the same rows, to within about 15%."""
    return float(np.linalg.norm(np.subtract(first_sketch, second_sketch)))
