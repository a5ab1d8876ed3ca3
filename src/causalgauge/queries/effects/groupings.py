"""Which units, strata and times an effect is compared within."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import ROWS_A_STEP, Clusters
from causalgauge.data.table import Column, Table, as_units
from causalgauge.mechanisms.features.columns import DENSE_LEVELS
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.numerics.arrays import Bools
from causalgauge.queries.effects.question import Question
from causalgauge.read.tabular.kinds import has_unit_name, is_whole
from causalgauge.read.tabular.timelines import has_time_name

_ROWS_A_LEVEL = 12


def held_fixed(table: Table, *compared: str) -> dict[str, Clusters]:
    """Return the groupings within which these columns vary, but for one that a finer one fixes."""
    found: dict[str, Clusters] = {}
    for grouping in table.groupings if len(table) else ():
        units = Clusters.of(grouping.values)
        is_fixed = any(nests(grouping, finer) for finer in found.values())
        if not is_fixed and all(varies_within(table[name], units) for name in compared):
            found[grouping.name] = units
    return found


def nests(grouping: Column, finer: Clusters) -> bool:
    """Return whether each of the finer units lies in one group."""
    return finer.nested_in(Clusters.of(grouping.values))


def with_fixed_effects(table: Table, compared: Sequence[str], adjust: Sequence[str]) -> Table:
    """Return the table with a panel's wave, and adjusters that have many levels, as groupings.

    A few rows a level cannot fit its effect, but can be compared with each other. No curve follows
    the shock of each wave.
    """
    if table.related is not None:
        return table

    cause = table[compared[0]]
    changing = [_changing(cause, units) for units in held_fixed(table, cause.name).values()]

    def is_compared_within(column: Column) -> bool:
        units = Clusters.of(column.values)
        return all(varies_within(table[name], units) for name in compared)

    def is_label(column: Column) -> bool:
        return _has_small_levels(column, table) or _is_period(column, cause, changing)

    labels = filter(is_label, (table[name] for name in adjust))
    if not (moved := list(filter(is_compared_within, labels))):
        return table
    added = sorted(map(as_units, moved), key=lambda grouping: -len(grouping.levels))
    # A wave stays a column too, along which units may have trends of their own.
    rest = tuple(c for c in table.columns if c not in moved or c.name in table.exogenous)
    return replace(table, columns=rest, groupings=(*table.groupings, *added))


def _has_small_levels(column: Column, table: Table) -> bool:
    if table.group and column.name in table.exogenous:
        return _fills_its_steps(column)
    if is_nominal(column):
        sizes = np.unique(column.values, return_counts=True)[1]
        return len(sizes) > DENSE_LEVELS and float(np.median(sizes)) < _ROWS_A_LEVEL
    # A number that names units is no quantity, however few they are.
    named = has_unit_name(column.name) and is_whole(column.values)
    return named and len(np.unique(column.values)) > 2


def _is_period(column: Column, cause: Column, changing: Sequence[Bools]) -> bool:
    """Return whether a column such as `post` says when the cause is on in the units that get it.

    Only the other units then show what the period does by itself. `changing` holds, for each
    grouping, the rows of the units in which the cause changes.
    """
    return column.kind != "continuous" and any(
        0 < rows.mean() < 1 and is_set_by(cause.values[rows], column.values[rows])
        for rows in changing
    )


def _fills_its_steps(column: Column) -> bool:
    return 2 < len(np.unique(column.values)) <= len(column.values) / ROWS_A_STEP


def has_own_steps(column: Column, table: Table) -> bool:
    """Return whether a number names hours or years, each of which may differ from the next."""
    if column.levels or column.name in table.exogenous or not has_time_name(column.name):
        return False
    return _fills_its_steps(column)


def within_strata(table: Table, question: Question) -> Table:
    """Return a trial's rows with the groupings that are worth holding fixed.

    One is where the arms' shares differ by more than chance, or where hardly a row is lost by it.
    Rows of the others still count as one.
    """
    cause = table[question.cause.name]
    arm = 1.0 * (cause.values == question.values[1]) if question.discrete else cause.values

    def matters(units: Clusters) -> bool:
        uneven = units.means(arm).var() * len(arm) / (arm.var() or 1)
        return _changing(cause, units).mean() > 0.9 or chdtrc(units.units - 1, uneven) < 0.01

    if any(map(matters, held_fixed(table, cause.name).values())):
        return table
    return replace(table, related=table.rows, groupings=())


def with_changing_units(
    table: Table, cause: str, instruments: Sequence[str]
) -> tuple[Table, tuple[str, ...]]:
    """Return the rows of the units in which a cause changes, if it is compared within units.

    Across a second grouping all rows stay, since they show that one's effects.
    """
    if len(held := held_fixed(table, cause, *instruments)) != 1:
        return table, ()
    ((name, units),) = held.items()
    if (changing := _changing(table[cause], units)).all():
        return table, ()
    note = (
        f"The effect is that in the {units.take(changing).units:,} of {units.units:,} groups of "
        f"'{name}' in which '{cause}' changes. The others have nothing to compare."
    )
    return table.take(changing), (note,)


def as_units_means(table: Table, question: Question) -> tuple[Table, Question] | None:
    """Return the table and question about the units' means, if the outcome belongs to the units.

    Within a unit such an outcome never changes, whatever the cause does to it.
    """
    cause, outcome = table[question.cause.name], table[question.outcome.name]
    if table.group is None or not len(table) or not is_set_by(outcome.values, table.group.values):
        return None
    if not varies_within(cause, units := Clusters.of(table.group.values)):
        return None
    if is_nominal(cause):
        # The share of the second level less that of the first, on the scale of their codes.
        first, second = question.values[:2]
        lean = 1.0 * (cause.values == second) - (cause.values == first)
        cause = Column(cause.name, "continuous", first + (second - first) * (1 + lean) / 2)
        question = question.pair()
    columns = tuple(
        Column(c.name, "continuous", units.means(c.values))
        if c is not outcome and not is_nominal(c) and varies_within(c, units)
        else c
        for c in (cause, *(c for c in table.columns if c.name != cause.name))
    )
    return replace(table, columns=columns), replace(question, discrete=False)


def varies_within(column: Column, clusters: Clusters) -> bool:
    """Return whether a column's values can be compared within units.

    A few units that change are enough, unless most rows have no other in their unit.
    """
    shared = np.mean(np.bincount(clusters.cluster)[clusters.cluster] > 1)
    if shared > 0.5 and not is_set_by(column.values, clusters.cluster):
        return True
    return bool(_off_mean(column, clusters).mean() > 0.1)


def _changing(column: Column, clusters: Clusters) -> Bools:
    return clusters.means(_off_mean(column, clusters).astype(float)) > 0


def _off_mean(column: Column, clusters: Clusters) -> Bools:
    """Return which rows differ from their cluster's mean by more than rounding."""
    return np.abs(column.values - clusters.means(column.values)) > 1e-9 * np.nanstd(column.values)
