"""Whether two variables are dependent at all: scalars, vectors, objects or drifting series."""

import math
from collections.abc import Sequence

import numpy as np

from causalgauge.data.table import Column
from causalgauge.mechanisms.dependence import residual_dependence
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.independence import p_value
from causalgauge.pairwise.pair import Pair, as_pair, unit_variance
from causalgauge.pairwise.variables import Observations, Variable

_MOST_COLUMN_PAIRS = 8
_AXES = 5
# A random walk of 30 steps or more mostly has a higher autocorrelation than this.
_DRIFTING = 0.8
# Four changes in five go the same way.
_SORTED = 0.6
_STRETCHES = 50


def independence_p_value(seen: Observations, pairs: Sequence[Pair]) -> float:
    """Return the p-value of independence from `closest_pairs`; for vectors, Bonferroni's bound."""
    tried = math.prod(len(v.columns) if v.gram is None else _AXES for v in (seen.x, seen.y))
    return min(tried * min(map(_p_value, pairs)), 1.0)


def _p_value(pair: Pair) -> float:
    design, (x, y) = pair.design
    return p_value(design, x, y, range(2, 2 + len(pair.given)))


def closest_pairs(seen: Observations, seed: int) -> list[Pair]:
    """Return the most dependent pairs of one column of x and one of y."""
    x, y = (side.columns if side.gram is None else _leading_axes(side) for side in (seen.x, seen.y))
    if len(x) == len(y) == 1:
        return [as_pair(x[0], y[0], seed, seen.given)]
    design = Design([*x, *y])
    gentle = [design.features[variable.smooth[:4]] for variable in design.variables]
    shared = np.array(
        [
            [residual_dependence(a, b, design.rows, robust=False).nats for b in gentle[len(x) :]]
            for a in gentle[: len(x)]
        ]
    ).round(9)
    shared -= min(shared.min(), 0)
    least = max(np.sort(shared, axis=None)[-_MOST_COLUMN_PAIRS:][0], shared.max() / 4)
    return [as_pair(x[i], y[j], seed, seen.given) for i, j in np.argwhere(shared >= least)]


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
        x, y = (Column("", "continuous", step.round(9)) for step in steps)
        p_values.append(p_value(Design([x, y]), 0, 1))
    return len(p_values) * min(p_values)


def _leading_axes(variable: Variable) -> tuple[Column, ...]:
    """Return the first kernel principal components of a variable given by its Gram matrix."""
    assert variable.gram is not None
    positions = variable.columns[0].values.astype(np.intp)
    used = np.unique(positions)
    # Similarities to evenly spread landmarks span nearly what the whole matrix does.
    similar = variable.gram[np.ix_(positions, used[:: len(used) // 500 + 1])]
    similar = similar - similar.mean(axis=0)
    sizes, axes = np.linalg.eigh(similar.T @ similar)
    kept = axes[:, sizes > 1e-9 * sizes[-1]][:, ::-1][:, :_AXES]
    return tuple(Column("", "continuous", axis) for axis in (similar @ kept).T)
