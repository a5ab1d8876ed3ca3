"""Units that only several labels name together, as a store and a product do in a table of sales."""

from dataclasses import replace
from functools import reduce

import numpy as np

from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table, as_units, joined_label
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.mechanisms.within import fixed_effects
from causalgauge.read.tabular.clock import find_key
from causalgauge.read.tabular.kinds import has_unit_name
from causalgauge.read.tabular.timelines import has_time_name
from causalgauge.series.clock.memory import scores_of
from causalgauge.series.clock.units import FEWEST_UNITS, between_nats
from causalgauge.series.stationarity.own_past import price


def with_cells(table: Table) -> Table | None:
    """Return the table grouped by the fewest labels under which each time occurs once, if several.

    Those that are columns stay so, and a grouping among them becomes the coarser one.
    """
    waves = (column for column in table.columns if has_time_name(column.name))
    if table.related is not None or (times := table.clock or next(waves, None)) is None:
        return None
    ranked = sorted(table.columns, key=lambda c: not (c.levels or has_unit_name(c.name)))
    labels = {column.name: column for column in (*table.groupings, *ranked)}
    if len(names := find_key(times.values, {n: c.values for n, c in labels.items()})) < 2:
        return None
    parts = [as_units(labels[name]) for name in names]
    codes = reduce(Clusters.cells, (Clusters.of(part.values) for part in parts)).cluster
    first = np.unique(codes, return_index=True)[1]
    texts = ([part.levels[int(code)] for code in part.values[first]] for part in parts)
    levels = tuple(map(joined_label, zip(*texts, strict=True)))
    cells = Column(f"({joined_label(names)})", "category", codes.astype(float), levels, parts=names)
    coarser = [grouping for grouping in table.groupings if grouping.name in names]
    return replace(table, groupings=(cells, *coarser[:1]))


def differ_beyond_labels(table: Table) -> bool:
    """Return whether many cells have levels of their own, which their labels' do not add up to."""
    finest, *coarser = table.groupings
    parts = [column for column in (*coarser, *table.columns) if column.name in finest.parts]
    cells, *labels = (Clusters.of(column.values) for column in (finest, *parts))
    scores = (scores_of(c) for c in table.columns if not is_set_by(c.values, cells.cluster))
    rests = (own - fixed_effects(own, labels) for own in scores)
    needed = price(1, 0.01 / len(table.columns))
    return cells.units >= FEWEST_UNITS and any(between_nats(x, cells) > needed for x in rests)
