import numpy as np
import pytest
from scipy import sparse

from autofs.runtime.sparse_arrays import SparseArrays


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("row_count", [0, 1, 7, 500])
def test_sparse_arrays_match_scipy_exactly(format, row_count):
    rng = np.random.default_rng(0)
    values = rng.random((row_count, 60), np.float32) * (rng.random((row_count, 60)) < 0.5)
    matrix = sparse.csr_matrix(values).asformat(format)
    arrays = SparseArrays(matrix.data, matrix.indices, matrix.indptr, matrix.shape, format)
    np.testing.assert_array_equal(arrays.sum_rows(), matrix @ np.ones(60, np.float32))
    columns = rng.random((row_count, 2), np.float32)
    np.testing.assert_array_equal(arrays.append_columns(columns).to_matrix().toarray(), np.hstack([values, columns]))
