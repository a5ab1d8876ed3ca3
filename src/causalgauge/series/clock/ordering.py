"""A table's rows put in time order: recordings told apart, repeats merged and gaps counted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.data.rows import Timeline
from causalgauge.data.table import TIME_ROLE, UNIT_ROLE, Column, Table, as_units
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.read.tabular.clock import is_once_in_each
from causalgauge.read.tabular.kinds import has_unit_name
from causalgauge.series.clock.steps import calendar_periods, count_steps, month_codes

# Above this share of repeated times, the repeats are a feature of the table and not slips.
_MANY_REPEATS = 0.2
_SHORTEST_RECORDING = 3
# A clock with fewer readings than this, each on many rows, sorts the rows but does not space them.
FEWEST_TIMES = 30


def in_time_order(table: Table) -> tuple[Table, Timeline]:
    """Return the table with one row per step of each recording, sorted, and its timeline."""
    table = with_recordings(_placeable(table))
    recording = _codes(table.group.values) if table.group else np.zeros(len(table), dtype=np.intp)
    times = table.clock.values if table.clock else np.arange(len(table), dtype=float)
    order = np.lexsort((times, recording))
    recording, times = recording[order], times[order]
    starts = np.diff(recording, prepend=-1) > 0
    ticks = np.arange(len(order)) - np.flatnonzero(starts)[recording]
    columns, notes = [column.take(order) for column in table.columns], []
    calendar = month = None
    if table.clock:
        name = table.clock.name
        if (np.diff(order)[~starts[1:]] < 0).any():
            notes.append(f"The rows were sorted by '{name}'.")
        steps, spacing = count_steps(times, starts, table.clock.dated)
        fresh = starts | (np.diff(steps, prepend=-1) > 0)
        if finer_than_clock(columns, fresh):
            notes.append(f"Many rows share each value of '{name}'; each was taken as one step.")
        else:
            ticks, recording = steps[fresh], recording[fresh]
            calendar = calendar_periods(times, steps, starts, table.clock.dated)
            month = month_codes(times[fresh], calendar) if table.clock.dated else None
            notes.append(spacing)
            if repeats := int((~fresh).sum()):
                columns = [_merged(column, np.cumsum(fresh) - 1) for column in columns]
                notes.append(
                    f"'{name}' repeats on {counted(repeats, 'row')}; rows of the same time were "
                    "averaged. If they are separate recordings, name their column with --group."
                )
    timeline = Timeline(ticks, recording, calendar, month)
    notes = [*table.notes, *filter(None, notes), *_breaks(timeline)]
    return Table(tuple(columns), table.source, tuple(notes), table.set_aside), timeline


def _codes(values: Floats) -> Ints:
    return np.unique(values, return_inverse=True)[1]


def _placeable(table: Table) -> Table:
    """Return the table without the rows whose time or recording is missing."""
    for key in (table.clock, table.group):
        if key is None or (known := ~np.isnan(key.values)).all():
            continue
        if not known.any():
            raise InputError(f"'{key.name}' is empty in {table.source}. Name another column.")
        dropped = counted(int((~known).sum()), "row")
        note = f"Left out {dropped} without a value of '{key.name}'."
        return _placeable(replace(table.take(known), notes=(*table.notes, note)))
    return table


def with_recordings(table: Table) -> Table:
    """Return the table with a `group`, if it plainly holds recordings that nobody named."""
    if table.group or table.related is not None or table.serial:
        return table
    if table.clock is None:
        label = next((column for column in table.columns if _labels_blocks(column)), None)
        return grouped_by(table, as_units(label)) if label else table
    stamps = _codes(table.clock.values)
    if stamps.max() + 1 > (1 - _MANY_REPEATS) * len(stamps):
        label = _logger(table, table.clock.values)
        return grouped_by(table, as_units(label)) if label else table
    if label := next((column for column in table.columns if _tells_apart(column, stamps)), None):
        return grouped_by(table, as_units(label))
    moves = np.diff(stamps)
    restarts = moves * np.sign(np.median(moves)) < 0
    few = 0 < restarts.sum() < len(stamps) / (_SHORTEST_RECORDING + 1)
    if not few or (moves == 0).mean() > _MANY_REPEATS:
        return table
    runs = Column(table.clock.name, "category", np.cumsum(np.append(0.0, restarts)))
    note = f"'{table.clock.name}' starts again and again; each run was taken as a recording."
    return replace(table, groupings=(as_units(runs),), notes=(*table.notes, note))


def with_levels_as_recordings(table: Table, name: str) -> Table:
    """Return the rows related in time, if each level of this column has a long series of its own.

    Where its gap from the others lasts from step to step, the steps are no fresh evidence of it.
    """
    shared = table.group and table.set_aside.get(table.group.name) == TIME_ROLE
    if table.related is not None or (times := table.group if shared else table.clock) is None:
        return table
    stamps, levels = _codes(times.values), _codes(table[name].values)
    repeated = FEWEST_TIMES <= stamps.max() + 1 <= (1 - _MANY_REPEATS) * len(stamps)
    if not repeated or not _tells_apart(table[name], stamps):
        return table
    order = np.lexsort((stamps, levels))
    note = f"Each level of '{name}' is a series, and the interval allows for its memory."
    timeline = Timeline(stamps[order], levels[order])
    return replace(table.take(order), related=timeline, notes=(*table.notes, note))


def _labels_blocks(column: Column) -> bool:
    """Return whether a column names three or more long blocks of rows, as an identifier would."""
    edges = np.flatnonzero(np.diff(column.values) != 0) + 1
    lengths = np.diff(edges, prepend=0, append=len(column.values))
    if len(lengths) < 3 or lengths.min() < 10 * _SHORTEST_RECORDING:
        return False
    each_once = len(np.unique(column.values)) == len(lengths)
    return each_once and (column.kind == "category" or np.ptp(lengths) == 0)


def _logger(table: Table, times: Floats) -> Column | None:
    """Return the label of devices that each log at regular steps, though not at the same times."""
    order = np.argsort(times)[: np.count_nonzero(~np.isnan(times))]
    if len(order) < 2 * FEWEST_TIMES or is_regular(pooled := np.diff(times[order])):
        return None
    for column in (c for c in table.columns if c.kind == "category" or has_unit_name(c.name)):
        rows = order[np.argsort(column.values[order], kind="stable")]
        steps = np.diff(times[rows])[np.diff(column.values[rows]) == 0]
        interleaved = len(steps) > 0.9 * len(rows) and np.median(steps) > 1.5 * pooled.mean()
        if interleaved and is_regular(steps):
            return column
    return None


def is_regular(steps: Floats) -> bool:
    """Return whether most of these intervals are about as long as each other."""
    return bool(np.mean(np.abs(steps - (usual := np.median(steps))) < 0.3 * usual) > 0.6)


def _tells_apart(column: Column, stamps: Ints) -> bool:
    """Return whether the rows of each time differ in this column, as those of a panel do."""
    labels = _codes(column.values)
    count = labels.max() + 1
    if np.isnan(column.values).any() or count > 2 * np.bincount(stamps).max():
        return False
    return count * _SHORTEST_RECORDING <= len(stamps) and is_once_in_each(
        stamps.astype(float), labels
    )


def grouped_by(table: Table, *groupings: Column) -> Table:
    """Return the table with these of its columns as its units, and no longer as variables."""
    roles = dict.fromkeys((each.name for each in groupings if not each.parts), UNIT_ROLE)
    columns = tuple(column for column in table.columns if column.name not in roles)
    return replace(table, columns=columns, groupings=groupings, set_aside=table.set_aside | roles)


def finer_than_clock(columns: Sequence[Column], fresh: np.ndarray) -> bool:
    """Return whether rows of one time are steps of their own, as hours are under a bare date."""
    if (~fresh).mean() <= _MANY_REPEATS:
        return False
    if fresh.sum() < FEWEST_TIMES:
        return True
    # Within one time, repeated measurements are no nearer to the next row than to the one after.
    inside = ~fresh[1:-1] & ~fresh[2:]
    for column in columns:
        values = column.values
        nearer = np.abs(values[2:] - values[:-2]) - np.abs(values[1:-1] - values[:-2])
        signs = np.sign(nearer[inside & ~np.isnan(nearer)])
        if signs.sum() > 4 * np.sqrt(np.abs(signs).sum()):
            return True
    return False


def _merged(column: Column, step: Ints) -> Column:
    """Return one value a step: the mean of a measurement, or the commonest level."""
    known = ~np.isnan(column.values)
    step, values, steps = step[known], column.values[known], step[-1] + 1
    merged = np.full(steps, np.nan)
    if column.levels:
        cells, counts = np.unique(np.column_stack([step, values]), axis=0, return_counts=True)
        cells = cells[np.lexsort((-counts, cells[:, 0]))]
        at, commonest = np.unique(cells[:, 0], return_index=True)
        merged[at.astype(np.intp)] = cells[commonest, 1]
    else:
        counts = np.bincount(step, minlength=steps)
        np.divide(np.bincount(step, values, steps), counts, out=merged, where=counts > 0)
    return replace(column, values=merged)


def _breaks(timeline: Timeline) -> list[str]:
    recordings = int(timeline.recording[-1]) + 1
    gaps = int((timeline.earlier(1) < 0).sum()) - recordings
    notes = []
    if recordings > 1:
        notes.append(f"There are {recordings:,} recordings, and no lag crosses between them.")
    if gaps:
        notes.append(f"Time has {counted(gaps, 'gap')}; a lag that falls in one is missing.")
    return notes
