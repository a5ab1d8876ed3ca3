"""How the rows of a table are related, decided once: not at all, by unit, by wave or in time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.data.privacy import with_rare_levels_private
from causalgauge.data.rows import Clusters, Timeline
from causalgauge.data.table import DAY, TIME_ROLE, Clock, Column, Table, as_units, joined_label
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Ints
from causalgauge.read.table import require_enough
from causalgauge.read.tabular.sheet import name_words
from causalgauge.read.tabular.timelines import calendar_part, has_wave_name
from causalgauge.series.clock.cells import nats_beyond_labels, planned_cells, with_cells
from causalgauge.series.clock.events import as_events, drifts
from causalgauge.series.clock.listing import listing_measures, series_probability
from causalgauge.series.clock.memory import Memory, scores_of
from causalgauge.series.clock.ordering import (
    FEWEST_TIMES,
    grouped_by,
    in_time_order,
    is_regular,
    with_recordings,
)
from causalgauge.series.clock.repeats import distinct_rows, repeated_together
from causalgauge.series.clock.runs import is_a_lattice, is_listed_in_runs
from causalgauge.series.clock.sorting import is_periodic
from causalgauge.series.clock.stacked import units_in_runs
from causalgauge.series.clock.units import (
    FEWEST_UNITS,
    between_nats,
    find_period,
    find_units,
    find_wave,
)
from causalgauge.series.clock.unlabelled import with_lone_units, without_unlabelled
from causalgauge.series.lags.scope import check_lags, is_long_enough
from causalgauge.series.stationarity.deterministic import is_deterministic
from causalgauge.series.stationarity.own_past import FEWEST_ROWS, price

# A panel of up to this many waves is too short to tell a unit's level from its memory.
_MOST_WAVES = 20
_MANY_COLUMNS = 5
# Without a clock, fewer repeats than this are as likely batches as a season.
_REPEATS = 4
_UNDO = "To ignore that, give --group none."
_SERIAL_NOTE = (
    "Arrows join values within one row, and their intervals allow for the order in time. "
    "`fit_series` also finds lags and takes out trends and seasons."
)


def with_order_settled(table: Table, lags: int | str) -> tuple[Table, bool]:
    """Return the table, with the verdict as its first note, and whether its rows are a series."""
    chosen = check_lags(lags) if lags != 0 else 0
    # The clock of a panel may yet become a column.
    if not (table.group and table.clock and len(table) >= FEWEST_ROWS):
        require_enough(table)
    table = _settled(table, chosen)
    require_enough(table, rows=1)
    return table, bool(table.serial if chosen is None else chosen)


def for_same_row_arrows(table: Table, lags: int | str, method: str) -> Table:
    """Return the table with the relations that `fit`, which has no lags, must allow for."""
    table = _settled(table, 0 if lags == 0 else None)
    if not table.serial or lags == 0 or isinstance(table.related, Timeline):
        return table
    ignored = f"Method '{method}' ignores that, and so overstates its certainty."
    notes = (*table.notes, _SERIAL_NOTE if method == "auto" else ignored)
    return replace(_sorted(table), related=Timeline.unbroken(len(table)), notes=notes)


def _settled(table: Table, lags: int | None) -> Table:
    """Return the table with its rows' relations, unless those were decided before."""
    if table.serial is not None or len(table) < 2:
        return table
    rows, units, recorded = _without_repeats(table)
    events = None if lags else _as_events(recorded)
    reason = "as asked" if lags else None if lags == 0 or events else _why_serial(recorded)
    units = events if events and units.group is None else units
    if reason and (lags or _can_be_searched(recorded)):
        recorded = recorded if rows is None else _recordings(table, _with_units(table))
        each = f" in each of {_listed(recorded.groupings[:1])}" if recorded.group else ""
        verdict = f"taken as a series{each}, {reason}. If they are not, give --lags 0."
        return replace(recorded, serial=True, notes=(f"Rows: {verdict}", *recorded.notes))
    if rows is not None:
        repeats = f"Left out {counted(len(table) - len(rows), 'row')} that repeat another exactly."
        units = replace(units, notes=(*units.notes, f"{repeats} To keep them, give --group none."))
    if (cells := with_cells(units)) and nats_beyond_labels(units, cells.groupings[0]):
        units = cells
    table, verdict = _unordered(units, asked=bool(table.groupings))
    return replace(table, serial=False, notes=(f"Rows: {verdict}", *table.notes))


def _without_repeats(table: Table) -> tuple[Ints | None, Table, Table]:
    """Return the distinct rows if some repeat, and those rows in their units and as recordings."""
    rows = None if table.related is not None else distinct_rows(table)
    once = table if rows is None else table.take(rows)
    units = _with_units(once)
    return rows, units, _recordings(once, units)


def _with_units(table: Table) -> Table:
    if table.groupings or table.related is not None:
        return table
    found = find_units(table, None if table.clock else planned_cells(table))
    grouped = grouped_by(table, *found)
    return grouped if len(grouped.columns) >= 2 else table


def _recordings(table: Table, units: Table) -> Table:
    """Return the table as a series would be: with those of its units that have rows in order."""
    table, units = without_unlabelled(table), without_unlabelled(units)
    if (cells := with_cells(units)) and cells.clock:
        return cells
    units = cells or units
    if units.group is None and table.clock is None and table.related is None:
        # Units that the user keeps as a column, or that are few, still end each other's series.
        stacked = next((column for column in table.columns if _stacks_waves(column, table)), None)
        units = grouped_by(table, as_units(stacked)) if stacked else units
    if units.group is not None and table.clock is None:
        clusters = Clusters.of(units.group.values)
        if wave := find_wave([c for c in units.columns if c.kind != "category"], clusters):
            columns = tuple(column for column in units.columns if column is not wave)
            aside = units.set_aside | {wave.name: TIME_ROLE}
            clock = Clock(wave.name, wave.values, False)
            return replace(units, columns=columns, set_aside=aside, clock=clock)
        if np.count_nonzero(np.diff(clusters.cluster)) < 2 * clusters.units:
            return units
    return with_recordings(table)


def _stacks_waves(column: Column, table: Table) -> bool:
    """Return whether each value of a column has one run of rows, with each time once in it."""
    runs = np.count_nonzero(np.diff(column.values)) + 1
    if not 1 < runs <= len(table) / 3 or (units := Clusters.of(column.values)).units != runs:
        return False
    return not has_wave_name(column.name) and find_wave(table.columns, units) is not None


def _is_short(table: Table) -> bool:
    return table.group is not None and _rows_each(table.group) <= _MOST_WAVES


def _memory(table: Table) -> Memory | None:
    """Return what earlier rows say of later ones, unless the table cannot be a series."""
    if len(table) < FEWEST_ROWS or len(table.columns) < 2 or (table.counted and not table.clock):
        return None
    times = len(np.unique(table.clock.values)) if table.clock else 0
    timed = _is_timed(table)
    if not timed and (_is_short(table) or any(map(_repeats_years, table.columns))):
        return None
    if table.clock is None and _is_a_listing(table):
        return None
    if table.clock and not timed and times < FEWEST_TIMES:
        key = Column(table.clock.name, "continuous", table.clock.values)
        table = replace(table, columns=(*table.columns, key), clock=None)
    table = table if timed else replace(_sorted(table), clock=None)
    table, timeline = in_time_order(table)
    memory = Memory.of(table.columns, timeline, timed)
    return memory if memory.names and len(timeline) >= FEWEST_ROWS else None


def _is_a_listing(table: Table) -> bool:
    """Return whether rows without a clock are plainly sweeps, points of a grid or short units."""
    if is_listed_in_runs(table.columns) or is_a_lattice(table.columns):
        return True
    # Months that start again are more often a series' seasons than a subject's visits.
    runs = units_in_runs([c for c in table.columns if calendar_part(c.name) in (None, "year")])
    return runs is not None and _rows_each(runs) <= _MOST_WAVES


def memory_in_doubt(table: Table) -> Memory | None:
    """Return the memory of a table that has some, and no clock to show that it is a series."""
    *_, recorded = _without_repeats(table)
    memory = None if _is_timed(recorded) else _memory(recorded)
    return memory if memory and memory.explained.any() else None


def _why_serial(table: Table) -> str | None:
    """Return why a series explains the rows better than the other models, if it does."""
    if (memory := _memory(table)) is None:
        return None
    timed = _is_timed(table)
    if _is_short(table):
        lead = memory.lead()
        return lead and f"since '{lead[1]}' follows '{lead[0]}' one step earlier"
    if memory.explained.any() and (timed or series_probability(listing_measures(memory)) > 0.5):
        name, share = memory.names[memory.explained.argmax()], memory.explained.max()
        return f"since earlier rows explain {share:.0%} of '{name}'"
    if timed and (names := memory.changing_spread()):
        return f"since the spread of {quoted(names, 2)} changes over time"
    # A factor that sweeps through its values puts a cycle into all that it acts on.
    narrow = len(memory.columns) <= _MANY_COLUMNS and not memory.arranged and memory.sweeps < 0.5
    cycles = memory.cycling(1 if timed else _REPEATS) if timed or narrow else {}
    names = [name for name, found in cycles.items() if found]
    if len(names) >= (1 if timed else max(2, len(cycles) / 2 + 0.5)):
        return f"since a cycle runs through {quoted(names, 2)}"
    return None


def _repeats_years(column: Column) -> bool:
    """Return whether a few years come round and round, as in a panel whose units have no label."""
    few = len(np.unique(column.values)) <= _MOST_WAVES
    return name_words(column.name) in (["year"], ["wave"]) and few and is_periodic(column.values)


def _can_be_searched(table: Table) -> bool:
    """Return whether two series are left, with steps enough, once the rows are in time order."""
    table, timeline = in_time_order(table)
    moving = sum(not is_deterministic(column.values, timeline) for column in table.columns)
    return moving >= 2 and is_long_enough(timeline, 1)


def _is_timed(table: Table) -> bool:
    """Return whether a clock ticks for each row, and does not merely date it."""
    if table.clock is None or not table.clock.spaces:
        return False
    times = np.unique(table.clock.values[~np.isnan(table.clock.values)])
    if table.group is not None or len(times) < 3:
        return table.group is not None
    return 2 * len(times) > len(table) and is_regular(np.diff(times))


def _as_events(table: Table) -> Table | None:
    """Return the table as events, if a clock dates its rows but does not space them."""
    clock = table.clock
    if clock is None or not clock.dated or table.group or table.related or _is_timed(table):
        return None
    return as_events(table, clock) if len(np.unique(clock.values)) >= FEWEST_TIMES else None


def _drifts(table: Table) -> bool:
    """Return whether the rows have many dates, mostly of their own, with which a column moves."""
    if (clock := table.clock) is None or not clock.dated or table.related is not None:
        return False
    if table.group is None and _is_timed(table):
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


def _unordered(table: Table, asked: bool) -> tuple[Table, str]:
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
    few = clock is not None and len(np.unique(clock.values)) <= _MOST_WAVES
    if (
        clock
        and clock.spaces
        and (
            few
            or _is_short(table)
            or len(table.columns) < 2
            or _drifts(table)
            or _shared_times(table)
        )
    ):
        table = with_clock_as_column(table, clock)
        wave = table.columns[-1]
    groups = _listed(table.groupings)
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
        verdict = f"clustered in {_listed([times])}, and compared within them. {_UNDO}"
        return replace(table, groupings=(times,), clock=None), verdict
    if table.related is None and (found := repeated_together(table)):
        names, codes = found
        units = as_units(Column(f"({joined_label(names[:3])})", "category", codes))
        verdict = f"clustered in {len(units.levels):,} groups that share {quoted(names, 3)}."
        return replace(table, groupings=(units,)), f"{verdict} {_UNDO}"
    if table.related is None and not table.counted and (runs := units_in_runs(table.columns)):
        return _unordered(replace(table, groupings=(runs,)), asked=False)
    if (clock := table.clock) and _drifts(table):
        verdict = f"independent events that drift with '{clock.name}', in days from the first."
        return with_clock_as_column(table, clock), f"{verdict} For a series, give --lags."
    return table, "independent. If they belong together, give --group, or --lags for a series."


def _shared_times(table: Table) -> Column | None:
    """Return the clock as a grouping, if rows share its times and are alike when they do."""
    if table.clock is None or 2 * (times := Clusters.of(table.clock.values)).units > len(table):
        return None
    needed = price(1, 0.01 / len(table.columns))
    alike = any(between_nats(scores_of(column), times) > needed for column in table.columns)
    return as_units(Column(table.clock.name, "category", table.clock.values)) if alike else None


def _listed(groupings: Sequence[Column]) -> str:
    return " and ".join(f"{counted(len(g.levels), 'group')} of '{g.name}'" for g in groupings)


def _rows_each(group: Column) -> float:
    """Return the size of the unit of a typical row."""
    codes = group.values.astype(np.intp)
    return float(np.median(np.bincount(codes)[codes]))


def _sorted(table: Table) -> Table:
    keys = [key.values for key in (table.clock, table.group) if key is not None]
    return table.take(np.lexsort(keys)) if keys else table
