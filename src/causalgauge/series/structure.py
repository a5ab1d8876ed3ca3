"""How the rows of a table are related, decided once: not at all, by unit, by wave or in time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.data.rows import Clusters, Timeline
from causalgauge.data.table import TIME_ROLE, Clock, Column, Table, as_units
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Ints
from causalgauge.read.table import require_enough
from causalgauge.read.tabular.sheet import name_words
from causalgauge.read.tabular.timelines import has_wave_name
from causalgauge.series.clock.listing import listing_measures, series_probability
from causalgauge.series.clock.memory import Memory
from causalgauge.series.clock.ordering import (
    FEWEST_TIMES,
    grouped_by,
    in_time_order,
    with_recordings,
)
from causalgauge.series.clock.runs import is_a_lattice, is_listed_in_runs
from causalgauge.series.clock.sorting import is_periodic
from causalgauge.series.clock.timing import MOST_WAVES, dated_events, is_short, is_timed
from causalgauge.series.lags.scope import check_lags, is_long_enough
from causalgauge.series.stationarity.deterministic import is_deterministic
from causalgauge.series.stationarity.own_past import FEWEST_ROWS
from causalgauge.series.units.cells import nats_beyond_labels, planned_cells, with_cells
from causalgauge.series.units.labels import find_units, find_wave
from causalgauge.series.units.repeats import distinct_rows
from causalgauge.series.units.stacked import separate_runs
from causalgauge.series.units.unlabelled import without_unlabelled
from causalgauge.series.units.verdict import as_unordered, named_groups

_MANY_COLUMNS = 5
# Without a clock, fewer repeats than this are as likely batches as a season.
_REPEATS = 4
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
    unplaced = not (recorded.group or table.clock or table.related)
    if lags and unplaced and (runs := separate_runs(table.columns)):
        rows, recorded = None, _recordings(table, replace(table, groupings=(runs,)))
    events = None if lags else dated_events(recorded)
    reason = "as asked" if lags else None if lags == 0 or events else _why_serial(recorded)
    units = events if events and units.group is None else units
    if reason and (lags or _can_be_searched(recorded)):
        recorded = recorded if rows is None else _recordings(table, _with_units(table))
        each = f" in each of {named_groups(recorded.groupings[:1])}" if recorded.group else ""
        verdict = f"taken as a series{each}, {reason}. If they are not, give --lags 0."
        return replace(recorded, serial=True, notes=(f"Rows: {verdict}", *recorded.notes))
    if rows is not None:
        repeats = f"Left out {counted(len(table) - len(rows), 'row')} that repeat another exactly."
        units = replace(units, notes=(*units.notes, f"{repeats} To keep them, give --group none."))
    if (cells := with_cells(units)) and nats_beyond_labels(units, cells.groupings[0]):
        units = cells
    table, verdict = as_unordered(units, asked=bool(table.groupings))
    return replace(table, serial=False, notes=(f"Rows: {verdict}", *table.notes))


def _without_repeats(table: Table) -> tuple[Ints | None, Table, Table]:
    """Return the distinct rows if some repeat, and those rows in their units and as recordings."""
    rows = None if table.related is not None else distinct_rows(table)
    once = table if rows is None else table.take(rows)
    units = _with_units(once)
    return rows, units, _recordings(once, units)


def _with_units(table: Table) -> Table:
    if table.related is not None or len(table.groupings) > 1:
        return table
    cells = None if table.clock else planned_cells(table)
    if table.group:
        return replace(table, groupings=(cells, table.group)) if cells else table
    found = find_units(table, cells)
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


def _memory(table: Table) -> Memory | None:
    """Return what earlier rows say of later ones, unless the table cannot be a series."""
    if len(table) < FEWEST_ROWS or len(table.columns) < 2 or (table.counted and not table.clock):
        return None
    times = len(np.unique(table.clock.values)) if table.clock else 0
    timed = is_timed(table)
    if not timed and (is_short(table) or any(map(_repeats_years, table.columns))):
        return None
    if table.clock is None and _is_a_listing(table.columns):
        return None
    if table.clock and not timed and times < FEWEST_TIMES:
        key = Column(table.clock.name, "continuous", table.clock.values)
        table = replace(table, columns=(*table.columns, key), clock=None)
    table = table if timed else replace(_sorted(table), clock=None)
    table, timeline = in_time_order(table)
    memory = Memory.of(table.columns, timeline, timed)
    return memory if memory.names and len(timeline) >= FEWEST_ROWS else None


def _is_a_listing(columns: Sequence[Column]) -> bool:
    """Return whether rows without a clock are plainly sweeps, points of a grid or short units."""
    return is_listed_in_runs(columns) or is_a_lattice(columns) or separate_runs(columns) is not None


def memory_in_doubt(table: Table) -> Memory | None:
    """Return the memory of a table that has some, and no clock to show that it is a series."""
    *_, recorded = _without_repeats(table)
    memory = None if is_timed(recorded) else _memory(recorded)
    return memory if memory and memory.explained.any() else None


def _why_serial(table: Table) -> str | None:
    """Return why a series explains the rows better than the other models, if it does."""
    if (memory := _memory(table)) is None:
        return None
    timed = is_timed(table)
    if is_short(table):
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
    few = len(np.unique(column.values)) <= MOST_WAVES
    return name_words(column.name) in (["year"], ["wave"]) and few and is_periodic(column.values)


def _can_be_searched(table: Table) -> bool:
    """Return whether two series are left, with steps enough, once the rows are in time order."""
    table, timeline = in_time_order(table)
    moving = sum(not is_deterministic(column.values, timeline) for column in table.columns)
    return moving >= 2 and is_long_enough(timeline, 1)


def _sorted(table: Table) -> Table:
    keys = [key.values for key in (table.clock, table.group) if key is not None]
    return table.take(np.lexsort(keys)) if keys else table
