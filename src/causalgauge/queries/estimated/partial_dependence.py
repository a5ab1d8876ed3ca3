"""The numbers behind the picture of one arrow."""

import numpy as np

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.cuts import PartialDependence
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.queries.estimated.response_curve import responses

_DRAWN_ROWS = 1000
_GRID = 30
_OTHER_ROWS, _DRAWS = 100, 4


def partial_dependence(
    estimator: Estimator, cause: str, rng: np.random.Generator
) -> PartialDependence:
    """Return the target's response to one parent, and the rows as they would be without it."""
    rows = estimator.rows.sample(_DRAWN_ROWS)
    source, effect = estimator.parents[cause].take(rows), estimator.target.take(rows)
    inputs = estimator.sample.inputs.take(rows)
    grid = np.unique(source.values)
    if source.kind != "category" and len(grid) > _GRID:
        # Evenly spaced points draw the sparse tails, and quantiles the crowded middle.
        middle = np.quantile(source.values, np.linspace(0.005, 0.995, _GRID // 2))
        grid = np.union1d(middle, np.linspace(middle[0], middle[-1], _GRID // 2))
    if cause not in estimator.positions:
        unmoved = np.tile(effect.values, (len(grid), 1))
        return PartialDependence(source, effect, grid, _summary(effect, unmoved), effect.values)
    position, mechanism = estimator.positions[cause], estimator.mechanism
    drawn = responses(mechanism, inputs, position, grid, _OTHER_ROWS, _DRAWS)
    shuffled = {**inputs.columns, position: rng.permutation(source.values)}
    after_cut = mechanism.draw(list(shuffled.values()), inputs.size, rng)
    return PartialDependence(
        source, effect, grid, _summary(effect, drawn.reshape(len(grid), -1)), after_cut
    )


def _summary(effect: Column, drawn: Floats) -> Floats:
    if effect.kind == "category":
        return (drawn[..., None] == np.arange(len(effect.levels))).mean(axis=1)
    return np.quantile(drawn, [0.1, 0.5, 0.9], axis=1).T
