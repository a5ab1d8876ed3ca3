"""Features of one column: normal scores, and orthonormal splines ordered by roughness."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import ndtri

from causalgauge.numerics.arrays import Floats

_TABLE_POINTS = 257


def normal_scores(values: Floats) -> Floats:
    """Return the normal quantile of each value's mid-rank: the same after any increasing map."""
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ndtri((np.cumsum(counts) - counts / 2) / len(values))[position]


def standardised(values: Floats) -> Floats:
    """Return columns with mean 0 and (1/n) variance 1; a constant column becomes 0."""
    centred = values - values.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, 1.0)


@dataclass(frozen=True, eq=False)
class Basis:
    """Functions of one variable with mean 0 and unit covariance on the values they were built on.

    The first is linear and the rest ever rougher: coefficients c have the curvature penalty
    sum(roughness * c^2). They are tabulated at `points` and continue linearly beyond them.
    """

    points: Floats
    table: Floats
    roughness: Floats

    @property
    def size(self) -> int:
        """The number of functions."""
        return self.table.shape[1]

    @cached_property
    def _rises(self) -> Floats:
        return np.diff(self.table, axis=0)

    def expand(self, values: Floats) -> Floats:
        """Return the (rows, size) features of these values."""
        left, share = _locate(self.points, values)
        features = self._rises.take(left, axis=0)
        features *= share[:, None]
        features += self.table.take(left, axis=0)
        return features

    def slopes(self, values: Floats) -> Floats:
        """Return the (rows, size) derivatives of the features at these values."""
        left, _ = _locate(self.points, values)
        return (self._rises / np.diff(self.points)[:, None])[left]


def spline_basis(values: Floats, size: int = 10, evenness: float = 0.0) -> Basis:
    """Return up to `size` cubic spline features with knots at quantiles (Demmler-Reinsch form).

    A column with k distinct values gets at most k - 1 features, and a constant one none.
    `evenness` moves the knots that share of the way to equal spacing, which resolves the tails.
    """
    values = np.sort(values)  # They are then located among the points several times as fast.
    distinct = _distinct(values)
    if len(distinct) < 2:
        return Basis(np.array([0.0, 1.0]), np.zeros((2, 0)), np.zeros(0))
    points = distinct
    if len(distinct) > _TABLE_POINTS:
        # Half the points follow the data and half cover its range, for sparse tails.
        shares = np.linspace(0, 1, _TABLE_POINTS // 2 + 1)
        even = distinct[0] + shares[1:-1] * np.ptp(distinct)
        points = _distinct(np.sort(np.append(np.quantile(distinct, shares), even)))
    left, share = _locate(points, values)

    def gram(table: Floats) -> tuple[Floats, Floats]:
        """Return the mean and covariance of tabulated functions over the interpolated values."""
        sums = [
            np.bincount(left, weight, len(points) - 1)[:, None] / len(values)
            for weight in (np.ones_like(share), share, share**2)
        ]
        base, step = table[:-1], np.diff(table, axis=0)
        mean = (sums[0] * base + sums[1] * step).sum(axis=0)
        base = base - mean
        cross = base.T @ (sums[1] * step)
        return mean, base.T @ (sums[0] * base) + cross + cross.T + step.T @ (sums[2] * step)

    position = (points - values.mean()) / values.std()
    if len(distinct) <= size + 1:
        raw = np.eye(len(points))
    else:
        degree = min(3, size)
        place = (1 - evenness) * np.linspace(0, 1, len(distinct))
        place += evenness * (distinct - distinct[0]) / np.ptp(distinct)
        knots = np.interp(np.linspace(0, 1, size - degree + 2), place, distinct)
        knots = np.pad((knots - values.mean()) / values.std(), degree, mode="edge")
        raw = BSpline.construct_fast(knots, np.eye(len(knots) - degree - 1), degree)(position)
    mean, covariance = gram(np.column_stack([position, raw]))
    # Take the line out first, so that it is exactly the first feature and carries no penalty.
    slope = covariance[0, 1:]
    variance, axes = np.linalg.eigh(covariance[1:, 1:] - np.outer(slope, slope))
    kept = variance > 1e-9
    curves = (raw - mean[1:] - np.outer(position, slope)) @ (axes[:, kept] / variance[kept] ** 0.5)
    gaps = np.maximum(np.diff(position), 1e-9)[:, None]
    bends = np.diff(np.diff(curves, axis=0) / gaps, axis=0) / np.sqrt((gaps[1:] + gaps[:-1]) / 2)
    roughness, rotation = np.linalg.eigh(bends.T @ bends)
    table = np.column_stack([position, curves @ rotation])
    return Basis(points, table, np.concatenate([[0.0], np.maximum(roughness, 0.0)]))


def _distinct(ordered: Floats) -> Floats:
    """Return sorted values without those that only rounding parts, which would make a kink."""
    gaps = np.diff(ordered, prepend=-np.inf)
    return ordered[gaps > 1e-12 * gaps[1:].sum()]


def _locate(points: Floats, values: Floats) -> tuple[np.ndarray, Floats]:
    """Return each value's interval among the points, and how far along it the value lies."""
    left = points[1:-1].searchsorted(values)
    start = points.take(left)
    return left, (values - start) / (points.take(left + 1) - start)
