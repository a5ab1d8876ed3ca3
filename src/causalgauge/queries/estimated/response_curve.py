"""How a fitted mechanism responds as one parent is set to each of its values."""

import numpy as np

from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.estimated.quadrature import lattice

_SIGN_SHARES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_SIGN_ROWS, _SIGN_DRAWS = 24, 16
# A monotone effect's net change is these shares of the ups and downs of the mean, and of draws.
_MONOTONE, _SHIFTING = 0.7, 0.4


def responses(
    mechanism: Mechanism, inputs: Inputs, parent: int, grid: Floats, rows: int, draws: int
) -> Floats:
    """Return (grid, rows, draws) values of the target, with the same noise at every grid value."""
    chosen = np.tile(np.linspace(0, inputs.size - 1, rows).astype(int).repeat(draws), len(grid))
    settings = [values[chosen] for values in inputs.columns.values()]
    settings[parent] = grid.repeat(rows * draws)
    shares = np.tile(lattice(rows * draws, 1)[0], len(grid))
    return mechanism.quantile(shares, settings).reshape(len(grid), rows, draws)


def effect_sign(mechanism: Mechanism, inputs: Inputs, parent: int) -> int:
    """Return 1 or -1 if the target's mean rank moves one way with the parent, and 0 if not."""
    values = inputs.columns[parent]
    grid = np.unique(np.quantile(values, _SIGN_SHARES, method="nearest"))
    if len(grid) < 2:
        grid = np.array([values.min(), values.max()])
    drawn = responses(mechanism, inputs, parent, grid, _SIGN_ROWS, _SIGN_DRAWS)
    ranks = np.searchsorted(np.sort(drawn, axis=None), drawn)
    steps = np.diff(ranks, axis=0)
    net, of_means = abs(steps.sum()), np.abs(steps.sum(axis=2)).sum()
    # A cause of the spread alone barely moves the mean, which may still drift one way by chance.
    monotone = net > _MONOTONE * of_means and net > _SHIFTING * np.abs(steps).sum()
    return int(np.sign(steps.sum())) if monotone else 0
