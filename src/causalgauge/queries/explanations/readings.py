"""What each column showed, usually and in the rows in question, and the path between them."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from causalgauge.data.graph import Pair
from causalgauge.data.privacy import FEWEST_SHOWN, shareable
from causalgauge.data.table import Column, Table
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.results.explanation import Cause, Reading

_TAIL = 0.05


def shown_level(column: Column, asked: Bools) -> int | None:
    """Return the level whose share stands for a column: the second of two, or what rose most."""
    if len(column.levels) in (0, 2):
        return 1 if column.levels else None
    sides = (column.values[rows & ~np.isnan(column.values)] for rows in (~asked, asked))
    usual, now = (
        np.bincount(side.astype(int), minlength=len(column.levels)) / max(len(side), 1)
        for side in sides
    )
    return int(np.argmax(now - usual))


def measured(values: Floats, level: int | None) -> Floats:
    """Return the values themselves, or whether each is this level."""
    return values if level is None else np.where(np.isnan(values), np.nan, values == level)


def reading_of(column: Column, asked: Bools, lag: int = 0) -> Reading:
    """Return a column's usual values, and those observed so many steps before the asked rows."""
    level = shown_level(column, asked)
    values, then = measured(column.values, level), np.pad(asked[lag:], (0, lag))
    usual, now = (values[rows & ~np.isnan(values)] for rows in (~asked & ~then, then))
    means = float(usual.mean()), float(now.mean()) if len(now) else math.nan
    if level is not None:
        return Reading(*means, level=shareable(column.levels[level]), lag=lag)
    # Each end is the mean of several rows, and so gives none of them away.
    ordered, skipped = np.sort(usual), max(int(_TAIL * len(usual)) - FEWEST_SHOWN // 2, 0)
    low, high = (float(side[skipped:][:FEWEST_SHOWN].mean()) for side in (ordered, ordered[::-1]))
    return Reading(*means, low, high, lag=lag)


def traced(
    table: Table, asked: Bools, causes: Sequence[Cause], arrows: Sequence[Pair], outcome: str
) -> tuple[dict[str, Reading], tuple[str, ...]]:
    """Return each cause's reading, and the path from the first to the outcome.

    If the trouble began some steps before, a column on its way is read where it stood out most.
    """
    lags = {cause.cause: (cause.lag or 0) * (cause.cause != outcome) for cause in causes}
    readings = {name: reading_of(table[name], asked, lag) for name, lag in lags.items()}
    root = causes[0].cause
    path = _path(root, outcome, arrows, readings)
    for name in path[1:-1]:
        since = (reading_of(table[name], asked, lag) for lag in range(lags[root] + 1))
        readings[name] = max(since, key=_departure)
    return readings, path


def _departure(reading: Reading) -> float:
    width = 1.0 if reading.level else (reading.high or 0.0) - (reading.low or 0.0)
    return float(np.nan_to_num(abs(reading.observed - reading.usual) / (width + 1e-150)))


def _path(
    root: str, outcome: str, arrows: Sequence[Pair], readings: Mapping[str, Reading]
) -> tuple[str, ...]:
    """Return the path along which the columns left their usual values most, at its weakest."""
    waiting, reached = [(math.inf, (root,))], set[str]()
    while waiting:
        waiting.sort(key=lambda entry: (entry[0], -len(entry[1])))
        weakest, path = waiting.pop()
        if path[-1] == outcome:
            return path
        if path[-1] not in reached:
            reached.add(path[-1])
            for effect in (effect for cause, effect in arrows if cause == path[-1]):
                further = (
                    weakest if effect == outcome else min(weakest, _departure(readings[effect]))
                )
                waiting.append((further, (*path, effect)))  # type: ignore[arg-type]
    return root, outcome
