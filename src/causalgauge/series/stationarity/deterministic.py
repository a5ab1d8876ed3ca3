"""Columns that are no series of their own, such as a weekday or a subject's age."""

from dataclasses import replace

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.data.rows import Timeline
from causalgauge.data.table import Table
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.series.stationarity.own_past import FEWEST_ROWS

# Differences below this share of a column's range are rounding.
_ROUNDING = 1e-9
_LONGEST_PERIOD = 400


def without_deterministic(table: Table, timeline: Timeline) -> Table:
    """Return the table without the columns that time or the recording fixes exactly.

    Their effect cannot be told from a season, a trend or an offset, and those are removed.
    """
    found = [column.name for column in table.columns if is_deterministic(column.values, timeline)]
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
