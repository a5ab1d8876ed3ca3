"""The groupings and waves of a table that is no series, and the words for them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.data.privacy import with_rare_levels_private
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table, as_units, joined_label
from causalgauge.data.text import counted
from causalgauge.series.clock.memory import Memory, scores_of
from causalgauge.series.clock.ordering import in_time_order
from causalgauge.series.clock.timing import (
    MOST_WAVES,
    is_drifting,
    is_short,
    with_clock_as_column,
)
from causalgauge.series.stationarity.own_past import FEWEST_ROWS
from causalgauge.series.units.labels import (
    FEWEST_UNITS,
    between_nats,
    find_period,
    find_wave,
    needed_nats,
)
from causalgauge.series.units.repeats import repeated_together
from causalgauge.series.units.stacked import units_in_runs
from causalgauge.series.units.unlabelled import with_lone_units

_UNDO = "To ignore that, give --group none."


def as_unordered(table: Table, asked: bool) -> tuple[Table, str]:
    """Return a table that is no series with its groupings and waves, and the verdict on it."""
    if (group := table.group) is None:
        return _without_labels(table)
    if asked and _is_factor(group, table):
        aside = {name: why for name, why in table.set_aside.items() if name != group.name}
        columns = (*table.columns, with_rare_levels_private(group))
        return _without_labels(replace(table, columns=columns, groupings=(), set_aside=aside))
    table, clock = with_lone_units(table), table.clock
    units = Clusters.of(table.groupings[0].values)
    wave = find_wave(table.columns, units) or find_period(table.columns, units)
    few = clock is not None and len(np.unique(clock.values)) <= MOST_WAVES
    if (
        clock
        and clock.spaces
        and (
            few
            or is_short(table)
            or len(table.columns) < 2
            or is_drifting(table)
            or _shared_times(table)
        )
    ):
        table = with_clock_as_column(table, clock)
        wave = table.columns[-1]
    groups = named_groups(table.groupings)
    if wave is None:
        undo = "For a series, give --time." if asked else _UNDO
        return table, f"clustered in {groups}, and compared within them. {undo}"
    unit = "" if wave.since is None else " in days from the first"
    verdict = f"a panel of {groups} over '{wave.name}'{unit}, compared within groups."
    return replace(table, exogenous=(wave.name,)), f"{verdict} For lags, give --lags 1."


def _is_factor(group: Column, table: Table) -> bool:
    """Return whether a few recordings that nobody named show no memory, and so are only levels."""
    if len(group.levels) >= FEWEST_UNITS or all(c.name != group.name for c in table.labels):
        return False
    ordered, timeline = in_time_order(table)
    judged = ordered.columns and len(timeline) >= FEWEST_ROWS
    return not (judged and Memory.of(ordered.columns, timeline, timed=True).explained.any())


def _without_labels(table: Table) -> tuple[Table, str]:
    """Return a table in which no column names units: clustered by time, by repeats, or not."""
    if table.related is None and (times := _shared_times(table)):
        verdict = f"clustered in {named_groups([times])}, and compared within them. {_UNDO}"
        return replace(table, groupings=(times,), clock=None), verdict
    if table.related is None and (found := repeated_together(table)):
        names, codes = found
        units = as_units(Column(f"({joined_label(names[:3])})", "category", codes))
        verdict = f"clustered in {len(units.levels):,} groups that share {quoted(names, 3)}."
        return replace(table, groupings=(units,)), f"{verdict} {_UNDO}"
    if table.related is None and not table.counted and (runs := units_in_runs(table.columns)):
        return as_unordered(replace(table, groupings=(runs,)), asked=False)
    if (clock := table.clock) and is_drifting(table):
        verdict = f"independent events that drift with '{clock.name}', in days from the first."
        return with_clock_as_column(table, clock), f"{verdict} For a series, give --lags."
    return table, "independent. If they belong together, give --group, or --lags for a series."


def _shared_times(table: Table) -> Column | None:
    """Return the clock as a grouping, if rows share its times and are alike when they do."""
    if table.clock is None or 2 * (times := Clusters.of(table.clock.values)).units > len(table):
        return None
    needed = needed_nats(table)
    alike = any(between_nats(scores_of(column), times) > needed for column in table.columns)
    return as_units(Column(table.clock.name, "category", table.clock.values)) if alike else None


def named_groups(groupings: Sequence[Column]) -> str:
    """Return groupings as a note names them."""
    return " and ".join(f"{counted(len(g.levels), 'group')} of '{g.name}'" for g in groupings)
