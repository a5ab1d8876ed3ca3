"""A target and its parents, on the rows that can speak about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.rows import Rows
from causalgauge.data.table import Column, Table
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.numerics.arrays import Floats, Ints

# No model is fitted to fewer complete rows.
FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Observations:
    """Columns of equal length, how their rows are related, and any survey weights.

    `units` are the groupings of the rows, each of which gets random intercepts.
    """

    target: Column
    parents: Sequence[Column]
    rows: Rows
    units: Sequence[Column] = ()
    weights: Floats | None = None

    @classmethod
    def of(cls, table: Table, target: str, parents: Sequence[str]) -> "Observations":
        """Return these columns of a table, with the parents in the table's order."""
        causes = [column for column in table.columns if column.name in parents]
        units = [unit for unit in table.groupings if unit.name not in (target, *parents)]
        return cls(table[target], causes, table.rows, units, table.weights)

    def __len__(self) -> int:
        return len(self.target.values)

    def take(self, rows: Ints) -> "Observations":
        """Return only these rows."""
        return Observations(
            self.target.take(rows),
            [parent.take(rows) for parent in self.parents],
            self.rows.take(rows),
            [unit.take(rows) for unit in self.units],
            None if self.weights is None else self.weights[rows],
        )

    def usable(self) -> "Observations":
        """Return the complete rows; one for each unit, if the target is constant in a unit."""
        found = self.take(complete_rows(self.target, self.parents))
        for position in reversed(range(len(self.units))):
            unit, values = found.units[position].values, found.target.values
            if np.ptp(values) and is_set_by(values, unit):
                _, first, codes = np.unique(unit, return_index=True, return_inverse=True)
                if found.weights is not None:
                    means = np.bincount(codes, found.weights) / np.bincount(codes)
                    found = replace(found, weights=means[codes])
                found = found.take(np.sort(first))
        repeated = [unit for unit in found.units if 1 < len(np.unique(unit.values)) < len(found)]
        return replace(found, units=repeated)

    def at_most(self, count: int) -> "Observations":
        """Return so many rows, which are the same each time."""
        return self if len(self) <= count else self.take(self.rows.sample(count))

    def named(self, names: Sequence[str]) -> list[Column]:
        """Return these of the parents and units."""
        columns = {column.name: column for column in (*self.parents, *self.units)}
        return [columns[name] for name in names]

    def sample(self, parents: Sequence[Column]) -> Sample:
        """Return the target with these of its parents and units.

        Weights are scaled to sum to the number of rows that they are worth (Kish 1965).
        """
        inputs, weights = Inputs.of([parent.values for parent in parents], len(self)), self.weights
        if weights is not None:
            weights = weights * weights.sum() / (weights @ weights)
        return Sample(self.target.values, inputs, self.target.censored, weights)


def complete_rows(target: Column, parents: Sequence[Column], fewest: int = FEWEST_ROWS) -> Ints:
    """Return the rows on which a target and its parents all have values, or refuse too few."""
    missing = np.isnan(target.values)
    for parent in parents:
        missing |= np.isnan(parent.values)
    rows = np.flatnonzero(~missing)
    if len(rows) < (fewest if parents else 1):
        raise InputError(
            f"Only {len(rows)} rows have a value in '{target.name}' and in all of its parents "
            f"({quoted(parent.name for parent in parents)}), and this fit needs {fewest}. "
            "Use more rows, or leave out the parent with the most missing cells."
        )
    return rows
