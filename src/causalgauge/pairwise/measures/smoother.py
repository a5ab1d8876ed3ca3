"""Penalised spline regressions, many at a time, with leave-one-out residuals.

A pair takes some thirty regressions and has a few milliseconds for them, so every array here has
leading axes for directions and responses, and rows on its last axis.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import spline_basis
from causalgauge.pairwise.pair import mid_ranks, unit_variance
from causalgauge.pairwise.variables import indicators, is_nominal

_TABLE_POINTS = 257
# Lines get a prior so much wider than that of curves as to be all but free.
_LINE_SCALE = 10.0
# The ridge penalties tried, per row.
_PENALTIES = np.logspace(-9, 1.5, 22)
# A lone far row would otherwise have a boundless leave-one-out residual.
_MOST_LEVERAGE = 0.75


def curve_features(values: Floats, shares: Floats, size: int) -> Floats:
    """Return (..., size + 1, rows) features whose ridge penalty is a spline's curvature.

    `values` are standardised and `shares` are their mid-ranks. The spline's knots are evenly
    spaced in a blend of the two, so that it follows both dense stretches and long tails.
    """
    low, high = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
    place = (shares + (values - low) / np.maximum(high - low, 1e-12)) / 2 * (_TABLE_POINTS - 1)
    left = place.astype(np.intp)
    table, steps = _spline_table(size)
    curves = steps.take(left, axis=0)
    curves *= (place - left)[..., None]
    curves += table.take(left, axis=0)
    return np.concatenate([_LINE_SCALE * values[..., None, :], curves.swapaxes(-1, -2)], axis=-2)


@cache
def _spline_table(size: int) -> tuple[Floats, Floats]:
    grid = np.linspace(0, 1, _TABLE_POINTS)
    basis = spline_basis(grid, size)
    table = basis.expand(grid) * np.sqrt(basis.roughness[1] / np.maximum(basis.roughness, 1.0))
    return table[:-1], np.diff(table, axis=0)


@dataclass(frozen=True, eq=False)
class Smooth:
    """Leave-one-out predictions, and each fit's coefficients, degrees of freedom and shrinkage."""

    predicted: Floats
    coefficients: Floats
    freedom: Floats
    gains: Floats


class Smoother:
    """Ridge regression on (..., k, rows) features, with the penalty of greatest evidence."""

    def __init__(self, features: Floats, weights: Floats | None = None) -> None:
        self.weights = np.ones((1, features.shape[-1])) if weights is None else weights
        rooted = features if weights is None else features * np.sqrt(weights)
        sizes, self._axes = np.linalg.eigh(rooted @ rooted.swapaxes(-1, -2))
        self.components = self._axes.swapaxes(-1, -2) @ features
        self._sizes = np.maximum(sizes, 0.0)[..., None, :]
        penalties = _PENALTIES[:, None] * features.shape[-1]
        self._gains = 1 / (self._sizes + penalties)
        self._complexity = -np.log(self._gains * penalties).sum(axis=-1)[..., None, :]
        # Leverages need few digits, and single precision halves the memory that they read.
        self._squares = np.square(self.components, dtype=np.float32)

    def fit(self, responses: Floats) -> Smooth:
        """Fit each of the (..., m, rows) responses."""
        weighted = responses * self.weights
        projections = weighted @ self.components.swapaxes(-1, -2)
        total = (weighted * responses).sum(axis=-1, keepdims=True)
        unexplained = total - projections**2 @ self._gains.swapaxes(-1, -2)
        cost = responses.shape[-1] * np.log(np.maximum(unexplained, 1e-10 * total + 1e-30))
        best = (cost + self._complexity).argmin(axis=-1)
        gains = 1 / (self._sizes + _PENALTIES[best][..., None] * responses.shape[-1])
        leverage = np.minimum(
            gains.astype(np.float32) @ self._squares * self.weights, _MOST_LEVERAGE
        )
        residuals = responses - (gains * projections) @ self.components
        coefficients = (gains * projections) @ self._axes.swapaxes(-1, -2)
        freedom = (gains * self._sizes).sum(axis=-1)
        return Smooth(responses - residuals / (1 - leverage), coefficients, freedom, gains)


def column_features(column: Column, size: int) -> Floats:
    """Return the (k, rows) features of one complete column of any kind."""
    if is_nominal(column):
        return _LINE_SCALE * indicators(column.values).T
    values = unit_variance(column.values)
    return curve_features(values, mid_ranks(values), size)


def with_intercept(*blocks: Floats) -> Floats:
    """Return (..., k, rows) blocks of features as one, with a constant added."""
    constant = np.full_like(blocks[0][..., :1, :], _LINE_SCALE)
    return np.concatenate([constant, *blocks], axis=-2)
