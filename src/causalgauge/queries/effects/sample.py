"""The rows and columns from which one effect is estimated."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters
from causalgauge.data.table import Column, Table, as_units
from causalgauge.data.text import counted
from causalgauge.mechanisms.design import FEWEST_ROWS, Design
from causalgauge.mechanisms.features.mean_terms import FOLDS
from causalgauge.mechanisms.mean import Learner
from causalgauge.mechanisms.within import fixed_effects
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import whitener
from causalgauge.queries.effects.curve import NotEstimable
from causalgauge.queries.effects.groupings import has_own_steps, held_fixed, nests, varies_within
from causalgauge.queries.effects.question import Question
from causalgauge.queries.effects.weighting import row_weights
from causalgauge.queries.sensitivity import Sensitivity, robustness_value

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
        columns += [as_units(c) for c in columns[1:] if has_own_steps(c, table)]
        if any(units.units >= _MANY_UNITS for units in within):
            # Cluster means stand in for what the clusters differ in (Mundlak 1978).
            signals = [cause.values == v for v in question.values[1:]] if question.discrete else []
            varying = (c for c in columns[question.discrete : named] if varies_within(c, within[0]))
            signals += [c.values for c in varying]
            means = (fixed_effects(1.0 * signal, within).round(9) for signal in signals)
            columns += [Column("mean", "continuous", mean) for mean in means if np.ptp(mean)]
        if few := [units for units in within if units.units < _MANY_UNITS]:
            columns += [Column("cluster", "category", units.cluster.astype(float)) for units in few]
            rest = (g for g in table.groupings if not any(nests(g, u) for u in few))
            rows = replace(table, groupings=tuple(rest)).rows
        y, weights = question.counted(table[question.outcome.name].values), row_weights(table)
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
