import numpy as np
import pytest
from scipy import sparse

from causalgauge.numerics.linear import sparse_solver


@pytest.mark.parametrize(("size", "density"), [(20, 0), (20, 0.2), (600, 0.001), (900, 0.005)])
def test_diagonal_small_and_large_sparse_systems_are_solved_as_dense_ones(size, density):
    rng = np.random.default_rng(0)
    root = sparse.csr_array((rng.random((size, size)) < density) + np.eye(size))
    matrix, ridge, right = root @ root.T, 1 + rng.random(size), rng.normal(size=(size, 3))
    expected = np.linalg.solve(matrix.toarray() + np.diag(ridge), right)
    assert sparse_solver(matrix, ridge)(right) == pytest.approx(expected, abs=1e-5)
