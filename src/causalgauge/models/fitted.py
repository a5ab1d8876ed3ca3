"""A causal model whose mechanisms were fitted to a table, once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from causalgauge.data.graph import Parent
from causalgauge.data.table import Column, Table
from causalgauge.mechanisms.full.observations import Observations
from causalgauge.mechanisms.full.solver import fit_observed
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.equations import Values
from causalgauge.models.exact.probability_tables import States
from causalgauge.numerics.arrays import Floats
from causalgauge.parallel.workers import Workers

if TYPE_CHECKING:
    import pandas as pd


class FittedModel(CausalModel):
    """One of the `mechanisms` for each node, with the `table` on which strengths are measured.

    Each grouping of the rows is a node that the user never sees, and mechanisms may read it.
    """

    def __init__(
        self, table: Table, parents: Mapping[str, Sequence[str]], workers: Workers
    ) -> None:
        self.table = table
        # The slowest fits start first, which keeps several workers busy to the end.
        nodes = sorted(parents, key=lambda node: (-len(parents[node]), node))
        families = [(node, tuple(parents[node])) for node in nodes]
        fitted = workers.map(_fit, table, families, step="Fitting mechanisms")
        self.mechanisms: dict[str, Mechanism] = dict(zip(nodes, fitted, strict=True))
        super().__init__(
            {node: tuple(causes) for node, causes in parents.items()},
            {**_unit_equations(table, parents), **self.mechanisms},
            states_of([table[node] for node in parents]),
        )
        self.notes, self.columns, self.source = table.notes, table.describe(), table.source

    def encoded(self, node: str, value: Any) -> Any:
        column = self.table[node] if node in self.table.names else None
        return super().encoded(node, column.undated(value) if column else value)

    def encoded_rows(self, frame: "pd.DataFrame") -> dict[str, Values]:
        given = super().encoded_rows(frame)
        for column in (c for c in self.table.columns if c.codes and not c.levels):
            if (values := given.get(column.name)) is not None:
                given[column.name] = np.where(np.isin(values, column.codes), np.nan, values)
        return given

    def inputs(self, node: str) -> list[Floats]:
        """Return what a node's mechanism reads in each row of the table, units included."""
        columns = {column.name: column for column in (*self.table.groupings, *self.table.columns)}
        return [columns[parent.name].values for parent in self.mechanisms[node].parents]


@dataclass(frozen=True, eq=False)
class Units:
    """The units of the table's rows, drawn by their `sizes`. Their mean is the `typical` unit.

    A second grouping reads the first: `units` is then sorted by that, whose values are `within`.
    """

    units: Floats
    sizes: Floats
    within: Floats
    typical: int
    parents: tuple[Parent, ...] = ()

    def draw(self, inputs: Sequence[Floats], size: int, rng: np.random.Generator) -> Floats:
        """Return the unit of a random row, among the rows of any first unit that is given."""
        passed, first = np.append(0, self.sizes.cumsum()), inputs[0] if inputs else np.zeros(size)
        low, high = (passed[self.within.searchsorted(first, side)] for side in ("left", "right"))
        rows = passed.searchsorted(low + rng.random(size) * (high - low), "right") - 1
        return np.where(low < high, self.units.take(rows, mode="clip"), self.typical)

    def mean(self, inputs: Sequence[Floats], size: int) -> Floats:
        """Return the number of the unit that has no effects of its own."""
        return np.full(size, float(self.typical))


def _unit_equations(table: Table, nodes: Mapping[str, object]) -> dict[str, Units]:
    found: dict[str, Units] = {}
    within = np.zeros(len(table))
    for unit in (unit for unit in table.groupings if unit.name not in nodes):
        count = len(unit.levels)
        pairs, places = np.unique(within * count + unit.values, return_inverse=True)
        sizes = np.bincount(places, table.weights).astype(float)
        found[unit.name] = Units(
            pairs % count, sizes, pairs // count, count, (*map(Parent, found),)
        )
        within = unit.values
    return found


def states_of(columns: Sequence[Column]) -> dict[str, States]:
    """Return the levels of the columns that have any, as the numbers or truths that they spell."""
    return {column.name: _as_values(column.levels) for column in columns if column.levels}


def _as_values(levels: tuple[str, ...]) -> States:
    if set(levels) == {"False", "True"}:
        return tuple(level == "True" for level in levels)
    whole = all(
        level.removeprefix("-").isdecimal() and str(int(level)) == level for level in levels
    )
    return tuple(map(int, levels)) if whole else levels


def _fit(table: Table, family: tuple[str, tuple[str, ...]]) -> Mechanism:
    return fit_observed(Observations.of(table, *family))
