"""What a clock does for its rows: it ticks for each, dates events, or counts a few waves."""

from dataclasses import replace

import numpy as np

from causalgauge.data.table import DAY, Clock, Column, Table
from causalgauge.series.clock.events import as_events, drifts
from causalgauge.series.clock.ordering import FEWEST_TIMES, is_regular

# A panel of up to this many waves is too short to tell a unit's level from its memory.
MOST_WAVES = 20


def is_timed(table: Table) -> bool:
    """Return whether a clock ticks for each row, and does not merely date it."""
    if table.clock is None or not table.clock.spaces:
        return False
    times = np.unique(table.clock.values[~np.isnan(table.clock.values)])
    if table.group is not None or len(times) < 3:
        return table.group is not None
    return 2 * len(times) > len(table) and is_regular(np.diff(times))


def is_short(table: Table) -> bool:
    """Return whether the table has units, with too few rows each for a series."""
    return table.group is not None and rows_each(table.group) <= MOST_WAVES


def rows_each(group: Column) -> float:
    """Return the size of the unit of a typical row."""
    codes = group.values.astype(np.intp)
    return float(np.median(np.bincount(codes)[codes]))


def dated_events(table: Table) -> Table | None:
    """Return the table as events, if a clock dates its rows but does not space them."""
    clock = table.clock
    if clock is None or not clock.dated or table.group or table.related or is_timed(table):
        return None
    return as_events(table, clock) if len(np.unique(clock.values)) >= FEWEST_TIMES else None


def is_drifting(table: Table) -> bool:
    """Return whether the rows have many dates, mostly of their own, with which a column moves."""
    if (clock := table.clock) is None or not clock.dated or table.related is not None:
        return False
    if table.group is None and is_timed(table):
        return False
    own = len(table) / 2 if table.group is None else 0
    return len(np.unique(clock.values)) > max(own, FEWEST_TIMES) and drifts(table, clock)


def with_clock_as_column(table: Table, clock: Clock) -> Table:
    """Return the table with its clock as an exogenous column; dates are days from the first."""
    wave = Column(clock.name, "continuous", clock.values)
    if clock.dated:
        first = float(np.nanmin(clock.values))
        # Over weeks, round numbers of days should fall on whole dates.
        first -= first % DAY * bool(np.nanmax(clock.values) - first > FEWEST_TIMES * DAY)
        days = (clock.values - first) / DAY
        wave = replace(wave, values=days, since=first, parts=table.clock_parts)
    aside = {name: why for name, why in table.set_aside.items() if name != clock.name}
    columns, exogenous = (*table.columns, wave), (*table.exogenous, wave.name)
    return replace(table, columns=columns, set_aside=aside, clock=None, exogenous=exogenous)
