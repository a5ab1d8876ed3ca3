"""Columns that are no series of their own, such as a weekday or a subject's age."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.data.rows import Timeline
from causalgauge.data.table import Column, Table
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.read.tabular.choices import among
from causalgauge.read.tabular.timelines import has_time_name
from causalgauge.series.stationarity.own_past import FEWEST_ROWS

# Differences below this share of a column's range are rounding.
_ROUNDING = 1e-9
_LONGEST_PERIOD = 400
# Fewer even steps than this may be a dose that was raised by plan.
_FEWEST_TICKS = 8


def without_deterministic(table: Table, timeline: Timeline, named: Iterable[str] = ()) -> Table:
    """Return the table without the columns that time or the recording fixes exactly.

    Their effect cannot be told from a season, a trend or an offset, and those are removed. A part
    of the calendar is nearly so, and stays only if it is `named`, or no two series would be left.
    """
    fixed = {c.name for c in table.columns if is_deterministic(c.values, timeline)}
    parts = {c.name for c in table.columns if _ticks(c, timeline)} - among(named, table.names)
    fixed |= parts if len(table.columns) - len(fixed | parts) >= 2 else set()
    found = [name for name in table.names if name in fixed]
    if not found:
        return table
    return replace(
        table,
        columns=tuple(column for column in table.columns if column.name not in found),
        set_aside=table.set_aside | dict.fromkeys(found, "time or the recording fixes it exactly"),
        notes=(*table.notes, f"Set aside, as time or the recording fixes them: {quoted(found)}."),
    )


def is_deterministic(values: Floats, timeline: Timeline) -> bool:
    """Return whether a series is constant or steady in each recording, or repeats exactly."""
    changes = timeline.changes(values)
    changes = changes[~np.isnan(changes)]
    if len(changes) < FEWEST_ROWS:
        return False
    steady = np.abs(np.diff(changes, 2)).max() <= _tolerance(values)
    return bool(steady or period_of(values, timeline))


def _ticks(column: Column, timeline: Timeline) -> bool:
    """Return whether a column counts on, and starts again, at even intervals, as a month does."""
    values = column.values
    if column.kind == "category":
        # Its levels are numbered in the order in which they first come.
        _, first, codes = np.unique(values, return_index=True, return_inverse=True)
        values = first.argsort().argsort()[codes] + 0 * values
    changes = timeline.changes(values)
    moved = np.abs(changes) > 0
    if moved.sum() < (2 if has_time_name(column.name) else _FEWEST_TICKS):
        return False
    step = np.median(changes[moved])

    def is_even(rows: Bools) -> bool:
        gaps = np.diff(timeline.ticks[rows])[np.diff(timeline.recording[rows]) == 0]
        return not gaps.size or bool(np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.15) > 0.8)

    counts = np.mean(changes[moved] == step) > 0.6
    return bool(counts and is_even(moved) and is_even(changes * step < 0))


def _tolerance(values: Floats) -> float:
    return float(_ROUNDING * (np.nanmax(values) - np.nanmin(values)))


def period_of(values: Floats, timeline: Timeline) -> int | None:
    """Return the steps after which a series repeats exactly, if it does."""
    tolerance = _tolerance(values)
    head = timeline.take(np.arange(min(len(values), 3 * _LONGEST_PERIOD)))
    start = int(np.argmax(~np.isnan(values)))
    again = np.flatnonzero(np.abs(values[: len(head)] - values[start]) <= tolerance)
    # Copies in other recordings are no repeats in time.
    longest = min(_LONGEST_PERIOD, len(values) / 3, (np.ptp(timeline.ticks) + 1) / 2)
    for period in np.unique(head.ticks[again] - timeline.ticks[start]):
        if 1 < period <= longest:
            on = ((timeline.ticks[: len(head)], values[: len(head)]), (timeline.ticks, values))
            if all(_repeats(ticks % period, part, tolerance) for ticks, part in on):
                return int(period)
    return None


def _repeats(phase: Ints, values: Floats, tolerance: float) -> bool:
    known = ~np.isnan(values)
    pattern = np.zeros(phase.max() + 1)
    pattern[phase[known]] = values[known]
    return bool(np.abs(values - pattern[phase])[known].max(initial=0.0) <= tolerance)
