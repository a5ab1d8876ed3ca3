"""The levels at which a clustered table is searched: within its units, and between them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from causalgauge.data.kinds import Support, is_nominal
from causalgauge.data.rows import ROWS_A_STEP, Clusters, Independent
from causalgauge.data.table import Column, Table, as_units
from causalgauge.mechanisms.design import FEWEST_ROWS, Design
from causalgauge.mechanisms.features.columns import DENSE_LEVELS
from causalgauge.mechanisms.features.levels import is_set_by, varying_levels
from causalgauge.mechanisms.independence import FEWEST_TESTED
from causalgauge.mechanisms.within import WithinDesign
from causalgauge.numerics.arrays import Floats, Ints, fixed_generator
from causalgauge.numerics.basis import normal_scores
from causalgauge.numerics.ties import untied


class Level(NamedTuple):
    """The design of the columns at some `places`. Links count here if an end is among `own`.

    `sure` is that of the level's `GraphPrior`.
    """

    design: Design
    places: list[int]
    own: frozenset[int]
    sure: tuple[float, ...] = ()


def levels(table: Table) -> Iterator[Level]:
    """Yield the level within the units, then one for each grouping in which a column is constant.

    There the rows are the units, and columns that vary in them stand by their means. The wave of a
    panel does not: when a unit happened to be seen is no cause of what is constant in it.
    """
    columns, rows, groupings = table.columns, table.rows, table.groupings
    waves = {k for k, column in enumerate(columns) if column.name in table.exogenous}
    everything = list(range(len(columns)))
    units = [Clusters.of(grouping.values).cluster for grouping in groupings]
    constant = [{k for k in everything if is_set_by(columns[k].values, u)} for u in units]
    varying = [k for k in everything if not any(k in fixed for fixed in constant)]
    if len(varying) > 1 and len(rows) - units[0].max() > FEWEST_ROWS:
        codes = [grouping.values for grouping in groupings]
        inputs = [_as_steps(columns[k]) if k in waves else columns[k] for k in varying]
        within = WithinDesign(inputs, rows, codes)
        # A panel's rows have memory, which the score ignores and the clustered test allows for.
        # That test is weak where few units vary, so it gets more say as they grow in number.
        counts = (min(varying_levels(columns[k].values, units[0]), rows.units) for k in varying)
        sure = tuple(count / 2 for count in counts) if waves else ()
        yield Level(within, varying, frozenset(varying), sure)
    for depth, unit in enumerate(units):
        coarser = set().union(*constant[depth + 1 :])
        if not (own := constant[depth] - coarser) or unit.max() + 1 < FEWEST_TESTED:
            continue
        nested = [u for u in units[depth + 1 :] if is_set_by(u.astype(float), unit)]
        places = [k for k in everything if k in own or k not in coarser | waves]
        means, count = [_unit_means(columns[k], unit) for k in places], Independent(unit.max() + 1)
        if len(places) > 1 and nested:
            # Each group gives up its first unit, which must not always be the same cell.
            order = fixed_generator().permutation(len(count))
            outer = [Clusters(unit).unit_means(nested[0].astype(float))[order]]
            shuffled = [column.take(order) for column in means]
            yield Level(WithinDesign(shuffled, count, outer), places, frozenset(own))
        elif len(places) > 1:
            yield Level(Design(means, count), places, frozenset(own))


def _as_steps(wave: Column) -> Column:
    """Return a wave as a category, if the rows bear that.

    No curve follows every wave's shock, and other columns would stand in for what was left.
    """
    steps = as_units(wave)
    return steps if len(wave.values) >= ROWS_A_STEP * len(steps.levels) else wave


def _unit_means(column: Column, unit: Ints) -> Column:
    if is_set_by(column.values, unit):
        middle = pd.Series(column.values).groupby(unit).quantile(0.5, interpolation="lower")
        return replace(column, values=middle.to_numpy(), censored=None)
    values = _leading_contrast(column, unit) if is_nominal(column) else column.values
    means = _evened(values, Clusters(unit))
    # Equal means, as of a balanced design's times, must not differ by rounding error.
    step = 1e-9 * np.nanstd(values)
    return Column(column.name, "continuous", np.round(means / step))


def _leading_contrast(column: Column, unit: Ints) -> Floats:
    """Return a category as the scores of its levels that best tell the units apart.

    That is the first axis of correspondence analysis, with the rarest of many levels pooled.
    """
    known = ~np.isnan(column.values)
    _, level, sizes = np.unique(column.values[known], return_inverse=True, return_counts=True)
    level = np.minimum(np.argsort(np.argsort(-sizes, kind="stable"))[level], DENSE_LEVELS)
    counts = np.zeros((unit.max() + 1, level.max() + 1))
    np.add.at(counts, (unit[known], level), 1)
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(level)
    excess = (counts - expected) / np.sqrt(np.maximum(expected, 1e-300))
    axis = np.linalg.eigh(excess.T @ excess)[1][:, -1] / np.sqrt(counts.sum(axis=0))
    scores = np.full(len(known), np.nan)
    scores[known] = (axis * np.sign(axis[np.abs(axis).argmax()]))[level]
    return scores


def _evened(values: Floats, units: Clusters) -> Floats:
    """Return the units' centred means, scaled to vary as much in small units as in large ones.

    Otherwise whatever goes with a unit's size would seem to set their spread.
    """
    known = ~np.isnan(values)
    sizes = np.bincount(units.cluster, known)
    if sizes.max() > 2 * sizes[sizes > 0].min() and Support.of(values).is_stepped:
        # The mean of a few such values has a shape of its own, unless they are first made normal.
        values = values.copy()
        values[known] = normal_scores(untied(values[known], fixed_generator()))
    means = units.unit_means(values)
    freedom = max(known.sum() - np.count_nonzero(sizes), 1)
    inside = np.nansum((values - means[units.cluster]) ** 2) / freedom
    errors = inside / np.where(sizes > 0, sizes, np.nan)
    variances = errors + max(float(np.nanvar(means) - np.nanmean(errors)), 0) + 1e-300
    centre = np.nansum(means / variances) / np.nansum(1 / variances)
    return (means - centre) * np.sqrt(np.nanmean(variances) / variances)
