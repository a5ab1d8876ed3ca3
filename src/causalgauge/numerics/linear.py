"""Linear algebra on features that may be nearly dependent."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri, dpotrs, dtrtri
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import splu

from causalgauge.numerics.arrays import Floats

_MOST_CONJUGATE_STEPS = 100
# Up to this size one dense factor costs less than the steps do.
_MOST_DENSE = 500
_FEW_NEIGHBOURS, _MOST_FACTORED = 4, 20_000


def whitener(gram: Floats) -> Floats:
    """Return the lower triangular W with W gram W' = I, with a trace of ridge for safety."""
    for ridge in (1e-9, 1e-6, 1e-3):
        safe = gram.copy()
        diagonal = safe.reshape(-1)[:: len(gram) + 1]
        diagonal += ridge * (diagonal + 1e-3)
        factor, failed = dpotrf(safe.T, 1, 1, 1)
        if not failed:
            return dtrtri(factor, 1, 0, 1)[0]
    return np.zeros_like(gram)


def residuals_on(values: Floats, features: Floats) -> Floats:
    """Return (columns, rows) values less their projection on (k, rows) features."""
    white = whitener(features @ features.T)
    return values - values @ features.T @ white.T @ white @ features


def orthonormal_rows(features: Floats, least: float = 0.0) -> Floats:
    """Return orthonormal rows with the same span, less directions of squared length `least`."""
    sizes, axes = np.linalg.eigh(features @ features.T)
    kept = sizes > max(least, 1e-11 * sizes[-1], 1e-300)
    return (axes[:, kept] / np.sqrt(sizes[kept])).T @ features


def solve_positive(matrix: Floats, right: Floats) -> Floats:
    """Solve a positive system whose rows differ vastly in size and may be nearly dependent."""
    return solve_factored(cholesky(matrix), right)


def solve_factored(factor: Floats, right: Floats) -> Floats:
    """Solve the system whose `cholesky` factor this is."""
    return dpotrs(factor, right, 1)[0]


def invert_positive(matrix: Floats) -> Floats:
    """Return the inverse of such a matrix."""
    lower = dpotri(cholesky(matrix), 1, 1)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse


def cholesky(matrix: Floats) -> Floats:
    """Return the lower factor of such a matrix, with as little added to its diagonal as serves."""
    for jitter in (1e-12, 1e-9, 1e-6, 1e-3, 1.0, 1e3):
        steadied = matrix.copy()
        steadied.reshape(-1)[:: len(matrix) + 1] *= 1 + jitter
        factor, failure = dpotrf(steadied.T, 1, 1, 1)
        if not failure:
            return factor
    return np.diag(np.sqrt(np.abs(matrix.diagonal()) + 1e-300))


def sparse_solver(matrix: csr_array, ridge: Floats) -> Callable[[Floats], Floats]:
    """Return the function that solves (matrix + diag(ridge)) x = right for all columns at once."""
    diagonal = (matrix.diagonal() + ridge)[:, None]
    if matrix.nnz == np.count_nonzero(matrix.diagonal()):
        return lambda right: right / diagonal
    if len(ridge) <= _MOST_DENSE:
        return partial(solve_factored, cholesky(matrix.toarray() + np.diag(ridge)))
    # Nested levels have few neighbours: the steps crawl along them, and a factor stays sparse.
    crowded = np.count_nonzero(np.diff(matrix.indptr) > _FEW_NEIGHBOURS)
    if crowded <= _MOST_DENSE and len(ridge) <= _MOST_FACTORED:
        return splu((matrix + diags_array(ridge)).tocsc(), "MMD_AT_PLUS_A", 0.0).solve
    return partial(_conjugate_gradients, matrix, ridge, diagonal)


def _conjugate_gradients(
    matrix: csr_array, ridge: Floats, diagonal: Floats, right: Floats
) -> Floats:
    direction = right / diagonal
    solution, left = np.zeros_like(right), right.copy()
    size = first = np.vecdot(left.T, direction.T)
    for _ in range(_MOST_CONJUGATE_STEPS):
        image = matrix @ direction + ridge[:, None] * direction
        length = size / (np.vecdot(direction.T, image.T) + 1e-300)
        solution += length * direction
        left -= length * image
        previous, size = size, np.vecdot(left.T, (left / diagonal).T)
        if (size <= 1e-14 * first).all():
            break
        direction = left / diagonal + size / (previous + 1e-300) * direction
    return solution
