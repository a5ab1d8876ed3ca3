"""Rows that do not say which unit they are from.

Together they are no unit: whatever is constant in each real one would vary among them.
"""

from dataclasses import replace

import numpy as np

from causalgauge.data.table import NO_LABEL, Column, Table, sorted_rows
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools


def without_unlabelled(table: Table) -> Table:
    """Return the rows that can be placed in a recording."""
    if (group := table.group) is None or not (blank := _blank(group)).any():
        return table
    note = f"Left out {counted(int(blank.sum()), 'row')} without a value of '{group.name}'."
    groupings = (replace(group, levels=group.levels[:-1]), *table.groupings[1:])
    return replace(table, groupings=groupings, notes=(*table.notes, note)).take(~blank)


def with_lone_units(table: Table) -> Table:
    """Return the table with each such row as a unit of its own, numbered by its content."""
    groupings, notes = list(table.groupings), list(table.notes)
    by_name = sorted(table.columns, key=lambda column: column.name)
    for place, group in enumerate(table.groupings):
        if len(rows := np.flatnonzero(_blank(group))) < 2:
            continue
        keys = [column.values[rows] for column in (*table.groupings, *by_name)]
        values = group.values.copy()
        values[rows[sorted_rows(keys)]] += np.arange(len(rows))
        levels = (*group.levels[:-1], *(f"{NO_LABEL} {k + 1}" for k in range(len(rows))))
        groupings[place] = replace(group, values=values, levels=levels)
        notes.append(f"Each of the {len(rows):,} rows without a '{group.name}' is its own group.")
    return replace(table, groupings=tuple(groupings), notes=tuple(notes))


def _blank(group: Column) -> Bools:
    return (group.values == len(group.levels) - 1) & (group.levels[-1] == NO_LABEL)
