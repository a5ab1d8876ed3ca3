"""A causal model whose mechanisms were fitted to a table, once."""

from collections.abc import Mapping, Sequence

from causalgauge.data.table import Column, Table
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.exact.probability_tables import States
from causalgauge.parallel.workers import Workers


class FittedModel(CausalModel):
    """One of the `mechanisms` for each node, with the `table` on which strengths are measured."""

    def __init__(
        self, table: Table, parents: Mapping[str, Sequence[str]], workers: Workers
    ) -> None:
        self.table, design = table, Design(table.columns, table.rows)
        place = {name: position for position, name in enumerate(table.names)}
        # The slowest fits start first, which keeps several workers busy to the end.
        nodes = sorted(parents, key=lambda node: (-len(parents[node]), node))
        families = [(place[node], [place[cause] for cause in parents[node]]) for node in nodes]
        fitted = workers.map(_fit, design, families, step="Fitting mechanisms")
        self.mechanisms: dict[str, Mechanism] = dict(zip(nodes, fitted, strict=True))
        super().__init__(
            {node: tuple(causes) for node, causes in parents.items()},
            self.mechanisms,
            states_of([table[node] for node in parents]),
        )
        self.notes, self.columns, self.source = table.notes, table.describe(), table.source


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


def _fit(design: Design, family: tuple[int, list[int]]) -> Mechanism:
    return design.fit(*family)
