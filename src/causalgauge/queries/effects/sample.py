"""The rows and columns from which one effect is estimated."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table, as_units
from causalgauge.data.text import counted
from causalgauge.mechanisms.design import FEWEST_ROWS, Design
from causalgauge.mechanisms.features.columns import DENSE_LEVELS
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.mechanisms.features.mean_terms import FOLDS
from causalgauge.mechanisms.mean import Learner
from causalgauge.mechanisms.within import fixed_effects
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.linear import whitener
from causalgauge.queries.effects.curve import NotEstimable
from causalgauge.queries.effects.question import Question
from causalgauge.queries.sensitivity import Sensitivity, robustness_value
from causalgauge.read.tabular.kinds import has_unit_name, is_whole
from causalgauge.read.tabular.timelines import has_time_name

_ROWS_A_LEVEL, _ROWS_A_WAVE = 12, 5
# Fewer units than this cannot be dealt into folds, so each gets a term of its own.
_MANY_UNITS = 2 * FOLDS


@dataclass(frozen=True, eq=False)
class Sample:
    """The complete rows of a question. The design holds the cause, and then the covariates.

    `within` has the groupings whose own levels are held fixed. The design ends with `stand_ins`
    columns for those.
    """

    design: Design
    y: Floats
    weights: Floats
    trees: bool
    within: tuple[Clusters, ...] = ()
    stand_ins: int = 0

    @classmethod
    def of(
        cls,
        table: Table,
        question: Question,
        adjust: Sequence[str],
        trees: bool,
        instruments: Sequence[str] = (),
    ) -> "Sample":
        """Return the sample of a table in which no cell is missing."""
        if len(table) < FEWEST_ROWS:
            raise NotEstimable(f"only {counted(len(table), 'row')} have every value that it needs")
        cause, rows = table[question.cause.name], table.rows
        if not np.ptp(cause.values):
            raise NotEstimable("the cause does not vary among the rows that are complete")
        columns = [cause, *(table[name] for name in adjust if np.ptp(table[name].values))]
        within, named = tuple(held_fixed(table, cause.name, *instruments).values()), len(columns)
        columns += [as_units(c) for c in columns[1:] if _has_own_steps(c, table)]
        if any(units.units >= _MANY_UNITS for units in within):
            # Cluster means stand in for what the clusters differ in (Mundlak 1978).
            signals = [cause.values == v for v in question.values[1:]] if question.discrete else []
            varying = (c for c in columns[question.discrete : named] if varies_within(c, within[0]))
            signals += [c.values for c in varying]
            means = (fixed_effects(1.0 * signal, within).round(9) for signal in signals)
            columns += [Column("mean", "continuous", mean) for mean in means if np.ptp(mean)]
        if few := [units for units in within if units.units < _MANY_UNITS]:
            columns += [Column("cluster", "category", units.cluster.astype(float)) for units in few]
            rest = (g for g in table.groupings if not any(_nests(g, u) for u in few))
            rows = replace(table, groupings=tuple(rest)).rows
        y, weights = question.counted(table[question.outcome.name].values), _weights(table)
        return cls(Design(columns, rows), y, weights, trees, within, len(columns) - named).about(y)

    def about(self, y: Floats) -> "Sample":
        """Return the sample with another outcome, less the units' levels, which are noise here."""
        return replace(self, y=self.centred(y) + self.average(y) if self.within else y)

    def centred(self, values: Floats) -> Floats:
        """Return values, along their last axis, less the effects of the groupings held fixed."""
        if not (self.within and values.size):
            return values
        return values - np.apply_along_axis(fixed_effects, -1, values, self.within)

    @property
    def covariates(self) -> Sequence[Column]:
        """The columns that are adjusted for, without the stand-ins."""
        return self.design.columns[1 : len(self.design) - self.stand_ins]

    @property
    def cause(self) -> Floats:
        """The cause's values."""
        return self.design.columns[0].values

    def learner(self, with_cause: bool) -> Learner:
        """Return the regression on the covariates, with or without the cause."""
        inputs = range(not with_cause, len(self.design))
        return Learner(self.design, inputs, self.weights, with_cause, self.trees)

    def sensitivity(self, names: Collection[str]) -> Sensitivity:
        """Return how strong a hidden cause would have to be, beside the columns of these names.

        It reads the features that the estimate has built: lines, and gentle curves if rows allow.
        """
        learner, columns = self.learner(True), self.design.columns
        curves = 1 + 4 * (len(self.y) > 50 * len(columns))
        blocks = [
            learner.expanded(k, c.values)[: None if is_nominal(c) else curves]
            for k, c in enumerate(columns)
        ]
        on_outcome = _partial_shares(self.y, blocks)
        found = Sensitivity(round(robustness_value(on_outcome[0]), 4))
        if not (named := [k for k, column in enumerate(columns) if k and column.name in names]):
            return found
        best = max(named, key=lambda k: on_outcome[k])
        cause = (
            self.cause == np.median(self.cause).round() if is_nominal(columns[0]) else self.cause
        )
        shares = _partial_shares(1.0 * cause, blocks[1:])[best - 1], on_outcome[best]
        return Sensitivity(found.robustness, columns[best].name, *shares)

    def average(self, values: Floats) -> Floats:
        """Return the weighted means over the last axis, which stays."""
        return (values @ self.weights / len(self.weights))[..., None]


def _has_own_steps(column: Column, table: Table) -> bool:
    """Return whether a number names hours or years, each of which may differ from the next."""
    if column.levels or column.name in table.exogenous or not has_time_name(column.name):
        return False
    return 2 < len(np.unique(column.values)) <= len(table) / _ROWS_A_WAVE


def _partial_shares(y: Floats, blocks: Sequence[Floats]) -> list[float]:
    """Return each block's partial R² given the others, less what chance would give it."""
    features, y = np.vstack(blocks), y - y.mean()
    white = whitener(features @ features.T + 1e-6 * np.eye(len(features)))
    scores = white @ (features @ y)
    left = max(float(y @ y - scores @ scores), 1e-12 * float(y @ y) + 1e-300)
    noise, shares = left / max(len(y) - len(features), 1), []
    for own in np.split(white, np.cumsum([len(block) for block in blocks])[:-1], axis=1):
        gain = float(np.sum((np.linalg.qr(own).Q.T @ scores) ** 2)) - (own.shape[1] - 1) * noise
        shares.append(max(gain, 0) / (max(gain, 0) + left))
    return shares


def weighted_complete(table: Table, outcome: str, held: Collection[str]) -> Table:
    """Return the rows with the outcome and the `held` columns, weighted by their inverse chance.

    They then stand for all rows, if cells are missing at random (Robins, Rotnitzky and Zhao 1995).
    The outcome predicts no gap: where gaps follow a covariate's own values, that would add bias.
    """
    for needed in (set(held) - {outcome}, {outcome}):
        if (seen := table.complete(needed)).all():
            continue
        # A column with gaps has a range of NaN.
        known = [c for c in table.columns if c.name != outcome and np.ptp(c.values) > 0]
        if known and FEWEST_ROWS <= seen.sum() <= len(table) - FEWEST_ROWS:
            weights = _weights(table)
            learner = Learner(Design(known, table.rows), range(len(known)), weights, trees=False)
            chances = bounded(learner.fit(seen.astype(float)).predict()[0], seen.mean())
            table = replace(table, weights=weights / chances)
        table = table.take(seen)
    return table


def bounded(chances: Floats, shares: Floats | float) -> Floats:
    """Return chances above the bound of Gruber et al. (2022), which shrinks as the rows grow."""
    size = chances.shape[-1]
    return np.maximum(chances, np.minimum(5 / np.sqrt(size) / np.log(size), shares / 4))


def _weights(table: Table) -> Floats:
    return np.ones(len(table)) if table.weights is None else table.weights / table.weights.mean()


def held_fixed(table: Table, *compared: str) -> dict[str, Clusters]:
    """Return the groupings within which these columns vary, but for one that a finer one fixes."""
    found: dict[str, Clusters] = {}
    for grouping in table.groupings if len(table) else ():
        units = Clusters.of(grouping.values)
        is_fixed = any(_nests(grouping, finer) for finer in found.values())
        if not is_fixed and all(varies_within(table[name], units) for name in compared):
            found[grouping.name] = units
    return found


def _nests(grouping: Column, finer: Clusters) -> bool:
    return finer.cells(Clusters.of(grouping.values)).units == finer.units


def with_fixed_effects(table: Table, compared: Sequence[str], adjust: Sequence[str]) -> Table:
    """Return the table with a panel's wave, and adjusters that have many levels, as groupings.

    A few rows a level cannot fit its effect, but can be compared with each other. No curve follows
    the shock of each wave.
    """

    def has_small_levels(column: Column) -> bool:
        units = Clusters.of(column.values)
        if table.group and column.name in table.exogenous:
            many = 2 < units.units <= len(table) / _ROWS_A_WAVE
        elif is_nominal(column):
            many = (
                units.units > DENSE_LEVELS and np.median(np.bincount(units.cluster)) < _ROWS_A_LEVEL
            )
        else:
            # A number that names units is no quantity, however few they are.
            many = units.units > 2 and has_unit_name(column.name) and is_whole(column.values)
        return many and all(varies_within(table[name], units) for name in compared)

    moved = [table[name] for name in adjust if has_small_levels(table[name])]
    if table.related is not None or not moved:
        return table
    added = sorted(map(as_units, moved), key=lambda grouping: -len(grouping.levels))
    # A wave stays a column too, along which units may have trends of their own.
    rest = tuple(c for c in table.columns if c not in moved or c.name in table.exogenous)
    return replace(table, columns=rest, groupings=(*table.groupings, *added))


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


def adjustable(table: Table, question: Question, names: Iterable[str]) -> tuple[str, ...]:
    """Return the columns but those that a compared level never has, or that mark a value.

    Both kinds follow the cause.
    """
    cause = table[question.cause.name]

    def is_recorded(name: str) -> bool:
        seen = np.unique(cause.values[table.complete((cause.name, name))])
        return bool(
            np.isin(question.values[:2], seen).all() if question.discrete else len(seen) > 1
        )

    return tuple(
        n for n in names if is_recorded(n) and not marks_a_value(table[n], cause, question)
    )


def marks_a_value(column: Column, cause: Column, question: Question) -> bool:
    """Return whether a column only says which rows have a compared amount, as smoker does of 0."""
    if question.discrete:
        return False
    known = ~np.isnan(column.values + cause.values)
    values = column.values[known]
    if len(np.unique(values)) != 2:
        return False
    tied = (cause.values[known] == value for value in question.values[:2])
    return any(len(np.unique(rows == (values == values[0]))) == 1 for rows in tied)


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
