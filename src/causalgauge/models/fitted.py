"""A causal model whose mechanisms were fitted to a table, once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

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

    @property
    def batches(self) -> set[str]:
        """The categories that no column labels."""
        return {column.name for column in self.table.columns if column.hidden and column.levels}

    def encoded_rows(self, frame: "pd.DataFrame", nodes: Iterable[str]) -> dict[str, Values]:
        """Add each row's units, and its likeliest batch if the batches were not labelled."""
        nodes = list(nodes)
        given = super().encoded_rows(frame, nodes) | self._unit_codes(frame)
        for batch in self.batches.intersection(nodes) - given.keys():
            given[batch] = self._likeliest(batch, given, len(frame))
        return given

    def _unit_codes(self, frame: "pd.DataFrame") -> dict[str, Values]:
        """Return each row's unit in each grouping that was fitted; a new unit is a typical one."""
        import pandas as pd

        found = {}
        for unit in (unit for unit in self.table.groupings if unit.name not in self.parents):
            labels = pd.Series(np.nan, range(len(frame)))
            if unit.name in frame:
                labels = frame[unit.name]
            elif unit.name in frame.index.names:
                labels = frame.index.get_level_values(unit.name)
            texts = [f"{x:.15g}" if isinstance(x, float) else str(x) for x in labels]
            codes = pd.Index(unit.levels).get_indexer(texts)
            found[unit.name] = np.where(codes < 0, len(unit.levels), codes).astype(float)
        return found

    def _likeliest(self, root: str, given: Mapping[str, Values], size: int) -> Floats:
        """Return each row's likeliest level of a root, given those children that the row has."""
        levels = np.arange(len(self.states[root]), dtype=float)
        nats = np.tile(self.mechanisms[root].log_density(levels, [])[:, None], size)
        told = np.zeros(size, dtype=bool)
        for child in (node for node in self.parents if root in self.parents[node]):
            reads = [parent.name for parent in self.mechanisms[child].parents]
            cells = {n: given.get(n, np.full(size, np.nan)) for n in (child, *reads) if n != root}
            told |= (rows := ~np.isnan([*cells.values()]).any(axis=0))
            for level, own in zip(levels, nats, strict=True) if rows.any() else ():
                inputs = [cells.get(name, np.full(size, level))[rows] for name in reads]
                own[rows] += self.mechanisms[child].log_density(cells[child][rows], inputs)
        return np.where(told, nats.argmax(axis=0), np.nan)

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
