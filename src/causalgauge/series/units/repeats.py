"""Rows that a join or a second export repeated, whole or in some of their columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table, sorted_rows
from causalgauge.numerics.arrays import Floats, Ints, fixed_generator
from causalgauge.read.tabular.timelines import has_period_name
from causalgauge.series.clock.memory import scores_of
from causalgauge.series.units.labels import FEWEST_UNITS, is_rough

# Repeats are a fault if this share of the distinct rows has them, and so many times chance's.
_REPEATED, _BEYOND_CHANCE = 0.05, 10
# Two rows agree in a column of many values less often than this.
_RARELY = 0.3
# Every pair of columns is tried, and most pairs depend on each other.
_LEVEL = 1e-6
_MOST_PAIRS, _MOST_ROWS = 300, 50_000


def distinct_rows(table: Table) -> Ints | None:
    """Return one of each set of identical rows, unless chance would have repeated as many."""
    measured = [c.values for c in table.columns if c.kind in ("continuous", "count")]
    if table.counted or len(measured) < 2:
        return None
    others = (*table.columns, *table.groupings, *table.labels, table.clock)
    keys = [*measured, *(column.values for column in others if column is not None)]
    codes = _combined(keys if table.weights is None else [*keys, table.weights])
    if codes.max() + 1 == len(codes):
        return None
    _, firsts, copies = np.unique(codes, return_index=True, return_counts=True)
    # Columns may depend on each other, so only the three finest count against chance.
    chance = np.prod(sorted(agreement(values[firsts]) for values in measured)[:3])
    least = max(_REPEATED * len(firsts), _BEYOND_CHANCE * max(chance * len(firsts) ** 2 / 2, 0.5))
    return np.sort(firsts) if (copies > 1).sum() >= least else None


def repeated_together(table: Table) -> tuple[list[str], Floats] | None:
    """Return columns of many values that repeat together, as a subject's do, and each row's set."""
    if table.counted:
        return None
    head = table.take(slice(_MOST_ROWS))
    many = [c for c in head.columns if c.kind != "category" and is_repetitive(c.values)]
    # Deflated amounts give their year away, and make no subject with it.
    many = [column for column in many if not has_period_name(column.name)]
    if len(many) < 2:
        return None
    # Which rows of a value are compared must not depend on how the table was sorted.
    listed = sorted_rows([c.values for c in sorted(many, key=lambda column: column.name)])
    mixed = fixed_generator().permutation(listed)
    many = [column.take(mixed) for column in many]
    found: list[Column] = []
    for column in many:
        order = np.argsort(column.values, kind="stable")
        ordered = column.values[order]
        # The first and the last row of each value that repeats.
        starts = np.flatnonzero(np.diff(ordered, prepend=np.nan) != 0)
        ends = np.append(starts[1:], len(order)) - 1
        first, last = (order[side[ends > starts][:_MOST_PAIRS]] for side in (starts, ends))
        if len(first) < 2 * FEWEST_UNITS:
            continue
        together = [c for c in many if _mostly_agree(c.values, first, last)]
        others = [c for c in together if c is not column]
        if len(together) > len(found) and any(
            is_rough(scores_of(other), Clusters.of(column.values)) for other in others
        ):
            found = together
    codes = _combined(table[column.name].values for column in found) if found else None
    if codes is None or 1.8 * codes.max() > len(codes):
        return None
    # A formula such as weight over height squared repeats just when its inputs do, by chance.
    inputs = sorted((column.values for column in found), key=agreement)[1:]
    chance = np.prod(list(map(agreement, inputs)))
    if len(inputs) > 1 and agreement(_combined(inputs)) < _BEYOND_CHANCE * chance:
        return None
    # The sets are numbered by their content, so that the order of the rows does not matter.
    values = np.column_stack([table[column.name].values for column in found])
    firsts = np.unique(codes, return_index=True)[1]
    return [c.name for c in found], np.argsort(np.lexsort(values[firsts].T))[codes].astype(float)


def _mostly_agree(values: Floats, first: Ints, last: Ints) -> bool:
    """Return whether most pairs of rows have the same value, as a few can by chance."""
    same = int(np.count_nonzero(values[first] == values[last]))
    return 2 * same > len(first) and bdtrc(same - 1, len(first), agreement(values)) < _LEVEL


def is_repetitive(values: Floats) -> bool:
    """Return whether values repeat, though they are many."""
    return 1.5 * len(pd.unique(values)) <= len(values) and agreement(values) < _RARELY


def agreement(values: Floats | Ints) -> float:
    """Return the chance that two rows have the same value."""
    shares = np.bincount(pd.factorize(values, use_na_sentinel=False)[0]) / len(values)
    return float(shares @ shares)


def _combined(keys: Iterable[Floats]) -> Ints:
    """Return a number for each combination of the keys' values."""
    codes = np.zeros(1, np.intp)
    for key in keys:
        codes = pd.factorize(codes * (len(key) + 1) + pd.factorize(key)[0] + 1)[0]
        if codes.max() + 1 == len(key):
            break
    return codes
