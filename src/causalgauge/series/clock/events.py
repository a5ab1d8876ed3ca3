"""Rows that are events, such as orders: dated by a clock, but no steps of one process."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.rows import Clusters, Timeline
from causalgauge.data.table import DAY, Clock, Column, Table, as_units
from causalgauge.mechanisms.features.columns import Spline
from causalgauge.numerics.arrays import Floats, Ints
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
    rows = _in_order(clock)
    days = clock.values[rows] // DAY
    fresh = np.diff(days, prepend=-np.inf) > 0
    sizes = np.diff(np.flatnonzero(fresh), append=len(days))
    dated = replace(table, clock=replace(clock, values=clock.values // DAY * DAY))
    many, shared = sizes.mean() >= _MANY_A_DAY, 2 * len(np.unique(clock.values)) <= len(table)
    # Hours under a bare date come in a fixed number, where orders do not.
    uneven = shared and 2 * np.bincount(sizes).max() < len(sizes)
    by_day = many and (uneven or not finer_than_clock(table.take(rows).columns, fresh))
    if by_day and shared:
        return dated
    drift = _Drift.of(table, clock, rows)
    cycle = max((None, *_cycles(clock)), key=drift.evidence)
    if not drift.leaves_memory(cycle):
        return replace(table, groupings=() if cycle is None else (cycle,))
    return dated if by_day else None


def drifts(table: Table, clock: Clock) -> bool:
    """Return whether the level of some column moves slowly with the time, within any units."""
    scores, curves, free = _Drift.of(table, clock, _in_order(clock)).within(table.group)
    before, after = (np.vecdot(x, x) + 1e-9 for x in (scores, residuals_on(scores, curves)))
    return bool(free * np.log(before / after).max() / 2 > price(len(curves), _LEVEL / len(scores)))


def _in_order(clock: Clock) -> Ints:
    """Return the rows that have a time, the earliest first."""
    return np.argsort(clock.values, kind="stable")[: np.count_nonzero(~np.isnan(clock.values))]


def _cycles(clock: Clock) -> Iterator[Column]:
    hours = clock.values // 3600
    phases = {"weekday": hours // 24 % 7, "hour": hours % 24, "weekday and hour": hours % 168}
    for name, phase in phases.items():
        if 1 < len(np.unique(phase)) <= len(phase) / _ROWS_A_TERM:
            yield as_units(Column(f"({name} of {clock.name})", "category", phase))


@dataclass(frozen=True, eq=False)
class _Drift:
    """Some columns' normal scores beside curves in the time, on a sample of the ordered rows."""

    columns: list[Column]
    rows: Ints
    scores: Floats
    curves: Floats

    @classmethod
    def of(cls, table: Table, clock: Clock, ordered: Ints) -> "_Drift":
        rows = ordered[Timeline.unbroken(len(ordered)).sample(_MOST_ROWS)]
        times, size = clock.values[rows], min(len(rows) // _ROWS_A_TERM + 1, _MOST_CURVES)
        columns = [column.take(rows) for column in table.columns[:_MOST_COLUMNS]]
        curves = Spline.of(times, standardiser(times), size)(times)
        return cls(columns, rows, np.array([scores_of(column) for column in columns]), curves)

    def within(self, group: Column | None) -> tuple[Floats, Floats, int]:
        """Return the scores and curves less their groups' means, and the freedom that is left."""
        units = Clusters.of(0 * self.rows if group is None else group.values[self.rows])
        both = self.scores, self.curves
        scores, curves = (np.nan_to_num([x - units.means(x) for x in own]) for own in both)
        return scores, curves, len(self.rows) - units.units - len(curves)

    def evidence(self, cycle: Column | None) -> float:
        """Return the log-likelihood given the drift and a cycle, less the cycle's price."""
        left = self._left(cycle)
        nats = -left.shape[1] * np.log(np.vecdot(left, left) + 1e-9).sum() / 2
        return float(nats) - price(0 if cycle is None else len(left) * len(cycle.levels), _LEVEL)

    def leaves_memory(self, cycle: Column | None) -> bool:
        """Return whether rows foretell each other beyond the drift and a cycle."""
        left = standardised(self._left(cycle).round(9).T).T
        return bool(Memory(self.columns, left, Timeline.unbroken(len(self.rows))).explained.any())

    def _left(self, cycle: Column | None) -> Floats:
        scores, curves, _ = self.within(cycle)
        return residuals_on(scores, curves)
