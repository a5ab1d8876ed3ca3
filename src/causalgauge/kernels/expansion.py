"""Gram matrices in the form P C P', with P tall and C small, at rising levels of accuracy."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from numpy.polynomial.polynomial import polyvander
from scipy import sparse

from causalgauge.kernels.radial import Log, Radial
from causalgauge.numerics.arrays import Floats, Ints

# The largest C. One solve of this size takes about a second.
MOST_NODES = 2500
# Pivoted Cholesky costs rows * rank^2, and its factor is held in memory.
_MOST_RANK = 1000
_MOST_FACTOR_ENTRIES = 50_000_000
# Below this many distinct points the exact form is as quick as any other.
_FEW_POINTS = 300

_OFFSETS = np.arange(-2, 4)
# Row k holds the coefficients of t^k in the six Lagrange polynomials.
_LAGRANGE = np.linalg.inv(np.vander(_OFFSETS, increasing=True))


@dataclass(frozen=True, eq=False)
class Expansion:
    """A Gram matrix as weights @ core @ weights.T; sparse weights have equally full rows."""

    weights: Any
    core: Floats
    exact: bool = False

    def cross(self, other: "Expansion") -> Floats:
        """Return weights.T @ other.weights."""
        product = self.weights.T @ other.weights
        return product.toarray() if sparse.issparse(product) else product

    def diagonal(self, middle: Floats) -> Floats:
        """Return the diagonal of weights @ middle @ weights.T."""
        if not sparse.issparse(self.weights):
            return np.einsum("ji,ji->i", middle.T @ self.weights.T, self.weights.T)
        rows = self.weights.shape[0]
        values = self.weights.data.reshape(rows, -1)
        width = values.shape[1]
        first = self.weights.indices[::width]
        total = np.zeros(rows)
        for offset in range(width):
            band = np.arange(len(middle) - width + 1)[:, None]
            entries = middle[band + offset, band + np.arange(width)]
            total += values[:, offset] * np.einsum("ij,ij->i", entries.take(first, axis=0), values)
        return total


def tabulated(positions: Ints, matrix: Floats) -> Expansion | None:
    """Return the exact form of the Gram matrix `matrix[positions][:, positions]`, if it fits."""
    used, position = np.unique(positions, return_inverse=True)
    if len(used) > MOST_NODES:
        return None
    return _exact(position, matrix[np.ix_(used, used)])


def expand(points: Floats, kernel: Radial, level: int | None) -> Expansion | None:
    """Return the Gram matrix of (rows, d) points, or None if no form of bounded size reaches it.

    Each level cuts the error of a smooth kernel by a factor of 60 or more. Without a level, the
    form is exact.
    """
    if level is not None and points.shape[1] == 1:
        return _on_grid(points[:, 0], kernel, kernel.scale / 2 ** (level + 3))
    distinct, position = np.unique(points, axis=0, return_inverse=True)
    # The log kernel has a Cholesky factor, once anchored, only up to the power 2.
    factorable = not (isinstance(kernel, Log) and kernel.power > 2)
    if level is not None and factorable and len(distinct) > _FEW_POINTS:
        rank = min(_MOST_RANK, len(distinct) // 3, _MOST_FACTOR_ENTRIES // len(points))
        if factored := _factored(points, kernel, 0.1 / 100 ** (level + 1), rank):
            return factored
    if len(distinct) > MOST_NODES:
        return None
    return _exact(position.ravel(), kernel(distinct, distinct))


def on_unit_interval(values: Floats, sizes: dict[Radial, int]) -> list[list[Expansion]]:
    """Return each kernel interpolated at that many Chebyshev points, for each row of values.

    This is the quickest form for scales near the range, but its error is not checked.
    """
    polynomials = np.empty((len(values), max(sizes.values()), values.shape[1]))
    polynomials[:, 0], polynomials[:, 1] = 1, 2 * values - 1
    known = 1
    while known < polynomials.shape[1] - 1:
        # T(n + k) = 2 T(n) T(k) - T(n - k) doubles the degree at each pass.
        more = min(known, polynomials.shape[1] - 1 - known)
        fresh = polynomials[:, known + 1 : known + 1 + more]
        np.multiply(2 * polynomials[:, [known]], polynomials[:, 1 : more + 1], out=fresh)
        fresh -= polynomials[:, known - more : known][:, ::-1]
        known += more
    return [
        [Expansion(row[:size].T, _chebyshev_core(kernel, size)) for kernel, size in sizes.items()]
        for row in polynomials
    ]


@cache
def _chebyshev_core(kernel: Radial, size: int) -> Floats:
    nodes = chebpts1(size)
    inverse = np.linalg.inv(chebvander(nodes, size - 1))
    return inverse @ kernel(nodes / 2, nodes / 2) @ inverse.T


def _exact(position: Ints, core: Floats) -> Expansion:
    return Expansion(_banded(position, np.ones((len(position), 1)), len(core)), core, exact=True)


def _banded(first: Ints, values: Floats, size: int) -> Any:
    """Return the sparse matrix whose row i holds values[i] from column first[i] on."""
    rows, width = values.shape
    columns = first.astype(np.int32)[:, None] + np.arange(width, dtype=np.int32)
    starts = np.arange(0, rows * width + 1, width, dtype=np.int32)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(rows, size))


def _on_grid(values: Floats, kernel: Radial, step: float) -> Expansion | None:
    """Interpolate the kernel in both arguments from the six nearest nodes of a regular grid."""
    along = (values - values.min()) / step
    cell = np.floor(along)
    along -= cell
    nodes = np.unique(np.unique(cell)[:, None] + _OFFSETS)
    most = min(len(nodes), MOST_NODES)
    # The first rows usually show at once that there are too many values for the exact form.
    if len(np.unique(values[: 2 * most])) <= most and len(distinct := np.unique(values)) <= most:
        return _exact(np.searchsorted(distinct, values), kernel(distinct, distinct))
    if len(nodes) > MOST_NODES:
        return None
    weights = polyvander(along, len(_OFFSETS) - 1) @ _LAGRANGE
    first = np.searchsorted(nodes, cell + _OFFSETS[0])
    return Expansion(_banded(first, weights, len(nodes)), kernel(nodes * step, nodes * step))


def _factored(points: Floats, kernel: Radial, tolerance: float, rank: int) -> Expansion | None:
    """Factor the kernel by pivoted Cholesky until no entry is off by more than `tolerance`.

    What is factored is k(a, b) - k(a, o) - k(o, b) + k(o, o) for the mean point o. That is
    positive definite for the log kernel too, and two more columns restore the rest.
    """
    origin = points.mean(axis=0, keepdims=True)
    anchor = kernel(points, origin)[:, 0] - kernel(origin, origin)[0, 0] / 2
    remaining = kernel(origin, origin)[0, 0] - 2 * anchor
    factor = np.empty((rank + 2, len(points)))
    factor[0], factor[1] = anchor, 1.0
    for size in range(2, rank + 2):
        pivot = int(remaining.argmax())
        if remaining[pivot] <= tolerance:
            core = np.eye(size)
            core[:2, :2] = [[0, 1], [1, 0]]
            return Expansion(factor[:size].T, core)
        column = kernel(points[[pivot]], points)[0] - anchor - anchor[pivot]
        column -= factor[2:size, pivot] @ factor[2:size]
        factor[size] = column / np.sqrt(remaining[pivot])
        remaining -= factor[size] ** 2
    return None
