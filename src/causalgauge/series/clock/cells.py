"""Units that only several labels name together, as a store and a product do in a table of sales."""

from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np

from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table, as_units, joined_label
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.mechanisms.within import fixed_effects
from causalgauge.read.tabular.clock import is_once_in_each
from causalgauge.read.tabular.kinds import has_unit_name
from causalgauge.read.tabular.timelines import has_time_name, has_wave_name
from causalgauge.series.clock.memory import scores_of
from causalgauge.series.clock.units import FEWEST_UNITS, between_nats
from causalgauge.series.stationarity.own_past import price

_MOST_LABELS = 8
# Among events, some labels never meet at one time by chance. A panel has most of its cells.
_FILLED = 0.3


def with_cells(table: Table) -> Table | None:
    """Return the table grouped by the fewest labels under which each time occurs once, if several.

    Those that are columns stay so, and a grouping among them becomes the coarser one.
    """
    waves = (column for column in table.columns if has_time_name(column.name))
    if table.related is not None or (times := table.clock or next(waves, None)) is None:
        return None
    if 2 * (steps := len(np.unique(times.values))) > len(table) or steps < 3:
        return None
    named = (c for c in table.columns if c.kind == "category" or has_unit_name(c.name))
    labels = {c.name: c for c in (*table.groupings, *named) if not has_wave_name(c.name)}
    units = {name: Clusters.of(labels[name].values) for name in list(labels)[:_MOST_LABELS]}
    for names in (own for size in (1, 2, 3) for own in combinations(units, size)):
        if np.prod([units[name].units for name in names], dtype=float) * steps < 0.9 * len(table):
            continue
        cells = reduce(Clusters.cells, (units[name] for name in names))
        filled = len(table) >= _FILLED * cells.units * steps
        if filled and is_once_in_each(times.values, cells.cluster):
            return _grouped(table, cells, [labels[name] for name in names]) if names[1:] else None
    return None


def _grouped(table: Table, cells: Clusters, labels: list[Column]) -> Table:
    names, first = tuple(c.name for c in labels), np.unique(cells.cluster, return_index=True)[1]
    texts = ([c.levels[int(code)] for code in c.values[first]] for c in map(as_units, labels))
    levels = tuple(map(joined_label, zip(*texts, strict=True)))
    codes = cells.cluster.astype(float)
    finest = Column(f"({joined_label(names)})", "category", codes, levels, parts=names)
    coarser = [grouping for grouping in table.groupings if grouping.name in names]
    return replace(table, groupings=(finest, *coarser[:1]))


def differ_beyond_labels(table: Table) -> bool:
    """Return whether many cells have levels of their own, which their labels' do not add up to."""
    finest, *coarser = table.groupings
    parts = [column for column in (*coarser, *table.columns) if column.name in finest.parts]
    cells, *labels = (Clusters.of(column.values) for column in (finest, *parts))
    scores = (scores_of(c) for c in table.columns if not is_set_by(c.values, cells.cluster))
    rests = (own - fixed_effects(own, labels) for own in scores)
    needed = price(1, 0.01 / len(table.columns))
    return cells.units >= FEWEST_UNITS and any(between_nats(x, cells) > needed for x in rests)
