"""A test of whether two variables are dependent at all, given others."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.measures.conditioning import unexplained
from causalgauge.pairwise.pair import mid_ranks, unit_variance
from causalgauge.pairwise.variables import Observations, Variable, indicators, is_nominal

_WAVES = 12
# How many waves of each side are compared: few find a weak trend, many a fine pattern.
_ORDERS = ((1, 1), (2, 2), (5, 5), (_WAVES, 2), (2, _WAVES))
_MOST_FEATURES = 60
# A random walk of 30 steps or more mostly has a higher autocorrelation than this.
_DRIFTING = 0.8
# Four changes in five go the same way.
_SORTED = 0.6
_STRETCHES = 50


class _Features(NamedTuple):
    """Orthonormal (rows, k) features, smoothest first; `step` of them make up one order."""

    values: Floats
    step: int


def independence_p_value(seen: Observations) -> float:
    """Return the p-value of the squared canonical correlations of rank features.

    It is Bonferroni's bound over a few numbers of features.
    """
    first, second = (_features(side, seen.given) for side in (seen.x, seen.y))
    squares = (first.values.T @ second.values) ** 2 * (len(seen.x) - 1)
    shapes = {squares[: a * first.step, : b * second.step].shape for a, b in _ORDERS}
    p_values = [float(chdtrc(a * b, squares[:a, :b].sum())) for a, b in shapes if a * b]
    return min(1.0, len(p_values) * min(p_values)) if p_values else 1.0


def both_drift(seen: Observations) -> bool:
    """Whether x and y both drift slowly from row to row, as series in time do.

    A sorted column drifts too, but nearly always in one direction.
    """

    def drifts(column: Column) -> bool:
        steps = np.diff(unit_variance(column.values))
        autocorrelation = 1 - steps @ steps / len(steps) / 2
        return bool(
            autocorrelation > _DRIFTING and abs(np.sign(steps[steps != 0]).mean()) < _SORTED
        )

    sides = seen.x, seen.y
    return all(side.scalar and side.numeric and drifts(side.columns[0]) for side in sides)


def changes_p_value(seen: Observations) -> float:
    """Return the p-value for independence of the changes in x and y, by rows and by stretches."""
    p_values = []
    for stride in {1, max(len(seen.x) // _STRETCHES, 1)}:
        steps = (np.diff(unit_variance(column.values)[::stride]) for column in seen.columns)
        x, y = (Variable("", (Column("", "continuous", step.round(9)),)) for step in steps)
        p_values.append(independence_p_value(Observations(x, y)))
    return len(p_values) * min(p_values)


def column_dependence(x: Variable, y: Variable) -> Floats:
    """Return the squared canonical correlations of each column of x with each of y, summed."""
    first, second = (
        [_features(side.only(place), ()).values[:, :4] for place in range(len(side.columns))]
        for side in (x, y)
    )
    return np.array([[((a.T @ b) ** 2).sum() for b in second] for a in first])


def _features(variable: Variable, given: tuple[Column, ...]) -> _Features:
    """Return waves in the rank of the variable's residual, less what `given` predicts."""
    columns = variable.columns if variable.gram is None else _leading_axes(variable)
    nominal = [indicators(c.values).T[1:] for c in columns if is_nominal(c)]
    numbers = [c.values[None] for c in columns if not is_nominal(c)]
    if given:
        numbers = [unexplained(values, given) for values in numbers]
    rows = len(variable)
    waves: np.ndarray = np.zeros((0, rows))
    if numbers:
        # Twice a mid-rank, counted in rows, is a whole number.
        places = (np.array([mid_ranks(row) for (row,) in numbers]) * 2 * rows).round().astype(int)
        waves = _wave_table(rows).take(places, axis=1).reshape(-1, rows)
    features = np.concatenate([*nominal, waves])[: min(_MOST_FEATURES, rows // 2)]
    if given:
        features = unexplained(features, given)
    return _Features(_orthonormal(features), len(numbers) + sum(map(len, nominal)))


@lru_cache(1)
def _wave_table(rows: int) -> Floats:
    return np.cos(np.outer(np.arange(1, _WAVES + 1), np.linspace(0, np.pi, 2 * rows + 1)))


def _orthonormal(features: Floats) -> Floats:
    """Return centred (rows, k) features by Gram-Schmidt, without those that add nothing."""
    centred = features - features.mean(axis=1, keepdims=True)
    gram = centred @ centred.T
    triangle = np.linalg.cholesky(gram + 1e-10 * features.shape[1] * np.eye(len(gram)))
    whitened = np.linalg.inv(triangle) @ centred
    return whitened[np.einsum("ij,ij->i", whitened, whitened) > 0.9].T


def _leading_axes(variable: Variable) -> tuple[Column, ...]:
    """Return the first kernel principal components of a variable given by its Gram matrix."""
    assert variable.gram is not None
    positions = variable.columns[0].values.astype(np.intp)
    used = np.unique(positions)
    # Similarities to evenly spread landmarks span nearly what the whole matrix does.
    similar = variable.gram[np.ix_(positions, used[:: len(used) // 500 + 1])]
    similar = similar - similar.mean(axis=0)
    sizes, axes = np.linalg.eigh(similar.T @ similar)
    kept = axes[:, sizes > 1e-9 * sizes[-1]][:, ::-1][:, :5]
    return tuple(Column(variable.name, "continuous", axis) for axis in (similar @ kept).T)
