"""Single steps far off a series' course: typos, outages, and a last period that is not over."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter

from causalgauge.data.errors import quoted
from causalgauge.data.table import Column, Table

# A running median of so many steps follows a shift in level, and passes a single step by.
_WINDOW, _FEWEST_STEPS = 5, 30
# A wild step lies so many times further from that median than the series ever moves otherwise.
_WILD = 3


def without_wild(table: Table) -> Table:
    """Return a table in time order with its wild cells missing. One would outweigh all the rest."""
    columns = tuple(map(_tamed, table.columns))
    names = [new.name for new, old in zip(columns, table.columns, strict=True) if new is not old]
    note = f"In {quoted(names)}, a step far off the series' course was taken as missing."
    return replace(table, columns=columns, notes=(*table.notes, note)) if names else table


def _tamed(column: Column) -> Column:
    if column.levels or len(known := np.flatnonzero(~np.isnan(column.values))) < _FEWEST_STEPS:
        return column
    present = column.values[known]
    off = np.abs(present - median_filter(present, _WINDOW, mode="mirror"))
    if not off.max() > _WILD * np.abs(np.diff(np.delete(present, off.argmax()))).max() > 0:
        return column
    values = column.values.copy()
    values[known[off.argmax()]] = np.nan
    return replace(column, values=values)
