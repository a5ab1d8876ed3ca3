"""Units that only several labels name together, as a store and a product do in a table of sales."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np
import pandas as pd

from causalgauge.data.balance import is_balanced
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table, as_units, joined_label
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.mechanisms.within import fixed_effects
from causalgauge.read.tabular.clock import find_key
from causalgauge.read.tabular.kinds import has_unit_name
from causalgauge.read.tabular.timelines import has_time_name, has_wave_name
from causalgauge.series.clock.memory import scores_of
from causalgauge.series.units.labels import FEWEST_UNITS, MOST_COLUMNS, between_nats, needed_nats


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
    coarser = [grouping for grouping in table.groupings if grouping.name in names]
    cells = _joined([labels[name] for name in names])
    return replace(table, groupings=(cells, *coarser[:1]))


def planned_cells(table: Table) -> Column | None:
    """Return the units that a label names within a factor, as plots numbered anew in each arm are.

    A design gives them about as many rows each, as no split by an observed column would.
    """
    named = table.groupings or [label for label in table.labels if has_unit_name(label.name)]
    units = [(label, Clusters.of(label.values)) for label in named]
    levelled = (column for column in table.columns if column.kind != "continuous")
    known = {c.name: c for c in (*table.labels, *levelled) if not has_wave_name(c.name)}
    factors = ((c, Clusters.of(c.values)) for c in list(known.values())[:MOST_COLUMNS] if units)
    best, most = None, 0.0
    for (factor, across), (unit, own) in product(factors, units):
        sizes = np.bincount(pd.factorize(own.cluster * across.units + across.cluster)[0])
        split = 1.5 * max(own.units, across.units) <= len(sizes) <= len(table) / 1.8
        if split and is_balanced(sizes) and not _are_the_same_units(table, own, across):
            cells = _joined([factor, unit])
            if (nats := nats_beyond_labels(table, cells)) > most:
                best, most = cells, nats
    return best


def _are_the_same_units(table: Table, units: Clusters, factor: Clusters) -> bool:
    """Return whether many labels each name one unit at every level, as subjects or states do."""
    cells = units.cells(factor)
    first = np.unique(cells.cluster, return_index=True)[1]
    scores = (scores_of(c) for c in table.columns if not is_set_by(c.values, units.cluster))
    means = (cells.unit_means(values - factor.means(values)) for values in scores)
    needed = needed_nats(table)
    alike = (between_nats(values, units.take(first)) > needed for values in means)
    return units.units >= FEWEST_UNITS and any(alike)


def _joined(labels: Sequence[Column]) -> Column:
    parts, names = list(map(as_units, labels)), tuple(label.name for label in labels)
    codes = reduce(Clusters.cells, (Clusters.of(part.values) for part in parts)).cluster
    first = np.unique(codes, return_index=True)[1]
    texts = ([part.levels[int(code)] for code in part.values[first]] for part in parts)
    levels = tuple(map(joined_label, zip(*texts, strict=True)))
    return Column(f"({joined_label(names)})", "category", codes.astype(float), levels, parts=names)


def nats_beyond_labels(table: Table, cells: Column) -> float:
    """Return the evidence that many cells differ by more than their labels add up to, or 0."""
    known = {c.name: c for c in (*table.labels, *table.groupings, *table.columns)}
    units, *labels = (Clusters.of(c.values) for c in (cells, *map(known.__getitem__, cells.parts)))
    scores = (scores_of(c) for c in table.columns if not is_set_by(c.values, units.cluster))
    nats = max((between_nats(x - fixed_effects(x, labels), units) for x in scores), default=0.0)
    return nats * (units.units >= FEWEST_UNITS and nats > needed_nats(table))
