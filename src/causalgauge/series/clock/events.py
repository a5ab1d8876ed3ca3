"""Rows that are events, such as orders: dated by a clock, but no steps of one process."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalgauge.data.rows import Clusters, Timeline
from causalgauge.data.table import DAY, Clock, Column, Table, as_units
from causalgauge.mechanisms.features.columns import Spline
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import standardised
from causalgauge.numerics.linear import residuals_on
from causalgauge.numerics.transform import standardiser
from causalgauge.series.clock.memory import Memory, scores_of
from causalgauge.series.clock.ordering import finer_than_clock
from causalgauge.series.stationarity.own_past import price

# So many rows to a date are individuals, whom a series of their means would lose.
_MANY_A_DAY = 4
_MOST_ROWS, _MOST_COLUMNS, _MOST_CURVES, _ROWS_A_TERM = 5_000, 30, 10, 30
_LEVEL = 2e-3


def as_events(table: Table, clock: Clock) -> Table | None:
    """Return the table with what its times do to the rows, unless they follow one another too.

    That is a drift with any daily or weekly rhythm or, if memory is left, each date's own level.
    """
    known = np.flatnonzero(~np.isnan(clock.values))
    ordered = table.take(known[np.argsort(clock.values[known], kind="stable")])
    days = np.sort(clock.values[known]) // DAY
    fresh = np.diff(days, prepend=-np.inf) > 0
    sizes = np.diff(np.flatnonzero(fresh), append=len(days))
    dated = replace(table, clock=replace(clock, values=clock.values // DAY * DAY))
    many, shared = sizes.mean() >= _MANY_A_DAY, 2 * len(np.unique(clock.values)) <= len(table)
    # Hours under a bare date come in a fixed number, where orders do not.
    uneven = shared and 2 * np.bincount(sizes).max() < len(sizes)
    by_day = many and (uneven or not finer_than_clock(ordered.columns, fresh))
    if by_day and shared:
        return dated
    cycle = max((None, *_cycles(clock)), key=lambda cycle: _evidence(table, clock, cycle))
    if not _has_memory(table, clock, cycle):
        return replace(table, groupings=() if cycle is None else (cycle,))
    return dated if by_day else None


def drifts(table: Table, clock: Clock) -> bool:
    """Return whether the level of some column moves slowly with the time, within any units."""
    scores, curves, free = _scores(table, clock, table.group)
    before, after = (np.vecdot(x, x) + 1e-9 for x in (scores, residuals_on(scores, curves)))
    return bool(free * np.log(before / after).max() / 2 > price(len(curves), _LEVEL / len(scores)))


def _cycles(clock: Clock) -> Iterator[Column]:
    hours = clock.values // 3600
    phases = {"weekday": hours // 24 % 7, "hour": hours % 24, "weekday and hour": hours % 168}
    for name, phase in phases.items():
        if 1 < len(np.unique(phase)) <= len(phase) / _ROWS_A_TERM:
            yield as_units(Column(f"({name} of {clock.name})", "category", phase))


def _evidence(table: Table, clock: Clock, cycle: Column | None) -> float:
    """Return the log-likelihood given a drift and a cycle, less the cycle's price."""
    scores, curves, _ = _scores(table, clock, cycle)
    left = residuals_on(scores, curves)
    nats = -left.shape[1] * np.log(np.vecdot(left, left) + 1e-9).sum() / 2
    return float(nats) - price(0 if cycle is None else len(left) * len(cycle.levels), _LEVEL)


def _has_memory(table: Table, clock: Clock, cycle: Column | None) -> bool:
    scores, curves, _ = _scores(table, clock, cycle)
    left = standardised(residuals_on(scores, curves).round(9).T).T
    memory = Memory(list(table.columns[: len(left)]), left, Timeline.unbroken(left.shape[1]))
    return bool(memory.explained.any())


def _scores(table: Table, clock: Clock, group: Column | None) -> tuple[Floats, Floats, int]:
    """Return normal scores and curves in the time, within groups, and the freedom that is left.

    They are those of some rows, in order of time.
    """
    rows = np.argsort(clock.values, kind="stable")[: np.count_nonzero(~np.isnan(clock.values))]
    rows = rows[Timeline.unbroken(len(rows)).sample(_MOST_ROWS)]
    times, size = clock.values[rows], min(len(rows) // _ROWS_A_TERM + 1, _MOST_CURVES)
    units = Clusters.of(0 * times if group is None else group.values[rows])
    scores = [scores_of(column.take(rows)) for column in table.columns[:_MOST_COLUMNS]]
    both = scores, Spline.of(times, standardiser(times), size)(times)
    within, curves = (np.nan_to_num([x - units.means(x) for x in own]) for own in both)
    return within, curves, len(rows) - units.units - len(curves)
