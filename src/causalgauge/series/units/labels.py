"""Which columns name the units that rows belong to, and which one counts a unit's waves.

A column names units if a random intercept for each of its values explains the other columns. How
much that has to explain depends on how much the column looks like a label to begin with.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalgauge.data.balance import is_balanced
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table, as_units
from causalgauge.mechanisms.features.variable import MOST_CONTRASTS
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import residuals_on
from causalgauge.read.tabular.categories import KEPT_LEVELS
from causalgauge.read.tabular.clock import is_once_in_each
from causalgauge.read.tabular.kinds import has_unit_name
from causalgauge.read.tabular.timelines import calendar_part, has_period_name, has_wave_name
from causalgauge.series.clock.memory import scores_of
from causalgauge.series.stationarity.own_past import price

# Fewer units than this are the levels of an ordinary category.
FEWEST_UNITS = 8
# The nats from which a column differs between named units, and between unnamed ones.
_NAMED_NATS, UNNAMED_NATS = 2.5, 10.0
MOST_COLUMNS, _CURVE_TERMS = 30, 6


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column that may name units. If it is `numbered`, it may be a measurement instead."""

    column: Column
    clusters: Clusters
    named: bool
    numbered: bool


def find_units(table: Table, cells: Column | None = None) -> list[Column]:
    """Return up to two groupings of the rows, finest first, among its labels and these `cells`."""
    candidates = [found for column in table.labels if (found := _candidate(column, table))]
    if cells:
        candidates.append(Candidate(cells, Clusters.of(cells.values), named=True, numbered=False))
    if not candidates:
        return []
    scores = {column.name: scores_of(column) for column in table.columns[:MOST_COLUMNS]}
    labels = {candidate.column.name for candidate in candidates if candidate.named}
    scores = {name: values for name, values in scores.items() if name not in labels}
    passed = [(nats, c) for c in candidates if (nats := _evidence(c, scores, table.columns)) > 0]
    # Of two names for the same units, the one that is still a variable stops being one.
    used = [c.clusters for _, c in passed if c.column.name in table.names]
    known = {*table.names, *table.identifiers}
    passed = [
        (nats, c)
        for nats, c in passed
        if c.column.name in known or not any(_are_same(c.clusters, other) for other in used)
    ]
    if not passed:
        return []
    first = max(passed, key=lambda pair: (pair[1].named, pair[0]))[1]
    # A search pools the rarer levels of a large category, and could not hold it fixed as a column.
    further = [
        (nats, other.column)
        for _, other in passed
        if other.named or other.clusters.units > MOST_CONTRASTS
        if not _are_same(other.clusters, first.clusters)
        and (nats := _beside(other, first, scores)) > 0
    ]
    chosen = [first.column, *([max(further, key=lambda pair: pair[0])[1]] if further else [])]
    return sorted(map(as_units, chosen), key=lambda grouping: -len(grouping.levels))


def find_wave(columns: Sequence[Column], units: Clusters) -> Column | None:
    """Return a column named like a time that has each of its values at most once in a unit."""
    timely = (column for column in columns if has_wave_name(column.name))
    return next((c for c in timely if is_once_in_each(c.values, units.cluster)), None)


def find_period(columns: Sequence[Column], units: Clusters) -> Column | None:
    """Return the period of repeated cross-sections, in which a unit has several rows at a time."""
    periods = (column for column in columns if has_period_name(column.name))
    # Beside a year, a month is a season and no period.
    for column in sorted(periods, key=lambda column: calendar_part(column.name) != "year"):
        cells = units.cells(times := Clusters.of(column.values)).units
        if 1.5 * max(units.units, times.units) < cells <= len(units) / 1.5:
            return column
    return None


def _candidate(column: Column, table: Table) -> Candidate | None:
    if has_wave_name(column.name) or np.isnan(column.values).mean() > 0.2:
        return None
    clusters, named = Clusters.of(column.values), has_unit_name(column.name)
    if clusters.units > 0.8 * len(clusters):
        return None
    if clusters.units < FEWEST_UNITS and not (named and _are_replicates(clusters, table)):
        return None
    # Free text repeats now and then, and a category such as a nationality may be mostly one level.
    sizes = np.bincount(clusters.cluster)
    if not named and (not are_shared(clusters) or sizes.max() > 0.3 * len(clusters)):
        return None
    named |= column.name in table.identifiers
    many, numbered = clusters.units > KEPT_LEVELS, column.kind != "category"
    numbered &= not (named and (many or is_balanced(sizes)))
    if numbered and not _is_numbering(column, clusters, table):
        return None
    return Candidate(column, clusters, named, numbered)


def are_shared(clusters: Clusters) -> bool:
    """Return whether labels have about two rows or more, and do not just recur now and then."""
    return len(clusters) >= 1.8 * clusters.units


def _are_replicates(clusters: Clusters, table: Table) -> bool:
    """Return whether a factor was given to whole units, several to a level, as a diet to tanks.

    Their rows are then no further evidence on it (Hurlbert 1984).
    """
    return any(
        1 < len(column.levels) <= clusters.units / 2 and _is_constant(column.values, clusters)
        for column in table.columns
    )


def _are_same(first: Clusters, second: Clusters) -> bool:
    """Return whether two labels name the same units, but for a few that share a name."""
    return min(first.units, second.units) >= 0.9 * first.cells(second).units


def _is_numbering(column: Column, clusters: Clusters, table: Table) -> bool:
    """Return whether whole numbers could have been handed out to units, and are no measurement."""
    sizes = np.sqrt(np.bincount(clusters.cluster))
    # The frequencies of a measurement's values rise and fall smoothly, or heap on a few.
    smooth = sizes.var() > 0.5 and np.mean(np.diff(sizes) ** 2) < sizes.var()
    named = has_unit_name(column.name)
    if smooth or (sizes.std() > 0.45 * sizes.mean() and not named):
        return False
    unbroken = clusters.units > 0.95 * (np.nanmax(column.values) - np.nanmin(column.values))
    if unbroken or named or find_wave(table.columns, clusters):
        return True
    others = (other.values for other in table.columns[:MOST_COLUMNS] if other.name != column.name)
    return any(_is_constant(values, clusters) and is_rough(values, clusters) for values in others)


def _is_constant(values: Floats, clusters: Clusters) -> bool:
    sizes, means, inside = _squares(values, clusters)
    return bool(inside < 1e-9 * sizes @ means**2 and sizes.sum() >= 2.5 * len(sizes))


def _evidence(candidate: Candidate, scores: dict[str, Floats], columns: Sequence[Column]) -> float:
    """Return the nats that speak for these units, or 0 if they are too few."""
    clusters = candidate.clusters
    others = [values for name, values in scores.items() if name != candidate.column.name]
    others = [values for values in others if not candidate.numbered or is_rough(values, clusters)]
    nats = np.array([between_nats(values, clusters) for values in others])
    panel = find_wave(columns, clusters) is not None
    if candidate.named:
        # Units that each get every treatment once are blocks, however little they differ.
        factors = (c.values for c in columns if c.kind in ("category", "ordinal"))
        blocks = are_shared(clusters) and any(is_once_in_each(x, clusters.cluster) for x in factors)
        # Among many columns, one differs between any labels by chance.
        least = _NAMED_NATS + np.log(max(len(nats) / 3, 1))
        return float(nats[nats > least].sum()) + (panel or blocks) * _NAMED_NATS
    # A small category is a variable, and so is a large one that acts through a single column.
    if not (panel or clusters.units > KEPT_LEVELS) or nats.max(initial=0.0) <= UNNAMED_NATS:
        return 0.0
    first = others.pop(int(nats.argmax()))
    further = (between_nats(_beyond(values, first), clusters) for values in others)
    plausible = panel or any(gain > UNNAMED_NATS for gain in further)
    return float(nats[nats > UNNAMED_NATS].sum()) * plausible


def _beyond(values: Floats, given: Floats) -> Floats:
    """Return what a curve in another column leaves of one, and NaN where either is missing."""
    known, rest = ~np.isnan(values + given), np.full(len(values), np.nan)
    if known.any():
        rest[known] = residuals_on(values[known], np.vander(given[known], _CURVE_TERMS).T)
    return rest


def _beside(other: Candidate, first: Candidate, scores: dict[str, Floats]) -> float:
    """Return the nats that a second grouping adds: above the first, within it, or across it."""
    fine, coarse = sorted((first.clusters, other.clusters), key=lambda clusters: -clusters.units)
    if not fine.nested_in(coarse):
        rests = (values - first.clusters.means(values) for values in scores.values())
        nats = [between_nats(values, other.clusters) for values in rests]
    elif other.clusters is fine:
        nats = [between_nats(values - coarse.means(values), fine) for values in scores.values()]
    else:
        one_each = np.unique(fine.cluster, return_index=True)[1]
        means = (fine.means(values)[one_each] for values in scores.values())
        nats = [between_nats(values, coarse.take(one_each)) for values in means]
    return sum(gain for gain in nats if gain > _NAMED_NATS)


def _squares(values: Floats, clusters: Clusters) -> tuple[Ints, Floats, float]:
    """Return the sizes and centred means of the units with values, and the squares within them."""
    known = ~np.isnan(values)
    values, cluster = (
        values[known] - values[known].sum() / max(known.sum(), 1),
        clusters.cluster[known],
    )
    sizes, totals = np.bincount(cluster), np.bincount(cluster, values)
    sizes, means = sizes[sizes > 0], totals[sizes > 0] / sizes[sizes > 0]
    return sizes, means, float(values @ values - sizes @ means**2)


def between_nats(values: Floats, clusters: Clusters) -> float:
    """Return the restricted log-likelihood that random intercepts gain in a one-way layout."""
    sizes, means, inside = _squares(values, clusters)
    freedom = np.array([len(sizes) - 1, sizes.sum() - len(sizes)])
    if freedom.min() < 1 or not means.any():
        return 0.0
    squares = np.array([sizes @ means**2, max(inside, 0.01 * sizes @ means**2)])
    variances = squares / freedom
    gain = freedom @ np.log(squares.sum() / freedom.sum() / variances) / 2
    return float(gain) if variances[0] > variances[1] else 0.0


def needed_nats(table: Table) -> float:
    """Return the `between_nats` that any of a table's columns reaches by chance once in 100."""
    return price(1, 0.01 / len(table.columns))


def is_rough(values: Floats, clusters: Clusters) -> bool:
    """Return whether neighbouring units differ about as much as any two (von Neumann's ratio).

    They do if their numbers are labels, and not if the values follow a curve in those numbers.
    """
    sizes, means, inside = _squares(values, clusters)
    steps = np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])
    noise = inside * len(steps) / max(sizes.sum() - len(sizes), 1)
    return bool(steps.sum() - noise > 0.5 * (sizes @ means**2 - noise))
