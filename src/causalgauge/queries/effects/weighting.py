"""Weights under which the complete rows stand for all."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from causalgauge.data.table import Table
from causalgauge.mechanisms.design import FEWEST_ROWS, Design
from causalgauge.mechanisms.mean import Learner
from causalgauge.numerics.arrays import Floats


def weighted_complete(table: Table, outcome: str, held: Collection[str]) -> Table:
    """Return the rows with the outcome and the `held` columns, weighted by their inverse chance.

    They then stand for all rows, if cells are missing at random (Robins, Rotnitzky and Zhao 1995).
    The outcome predicts no gap: where gaps follow a covariate's own values, that would add bias.
    """
    for needed in (set(held) - {outcome}, {outcome}):
        if (seen := table.complete(needed)).all():
            continue
        # A column with gaps has a range of NaN.
        known = [c for c in table.columns if c.name != outcome and np.ptp(c.values) > 0]
        if known and FEWEST_ROWS <= seen.sum() <= len(table) - FEWEST_ROWS:
            weights = row_weights(table)
            learner = Learner(Design(known, table.rows), range(len(known)), weights, trees=False)
            chances = bounded(learner.fit(seen.astype(float)).predict()[0], seen.mean())
            table = replace(table, weights=weights / chances)
        table = table.take(seen)
    return table


def bounded(chances: Floats, shares: Floats | float) -> Floats:
    """Return chances above the bound of Gruber et al. (2022), which shrinks as the rows grow."""
    size = chances.shape[-1]
    return np.maximum(chances, np.minimum(5 / np.sqrt(size) / np.log(size), shares / 4))


def row_weights(table: Table) -> Floats:
    """Return the rows' weights, whose mean is 1."""
    return np.ones(len(table)) if table.weights is None else table.weights / table.weights.mean()
