"""What the linear, counted and nearest-neighbour fits of a table have in common."""

from collections.abc import Mapping, Sequence

import numpy as np

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.table import Column, Table
from causalgauge.models.model import CuttableModel
from causalgauge.numerics.arrays import Floats

FEWEST_ROWS = 10


class TableFit(CuttableModel):
    """A graph fitted to a table. Each target uses the rows that are complete for its family."""

    def __init__(self, table: Table, parents: Mapping[str, Sequence[str]]) -> None:
        linked = [name for causes in parents.values() for name in causes]
        self.table = table
        self.parents = {node: tuple(parents.get(node, ())) for node in (*parents, *linked)}
        self.notes, self.columns, self.source = table.notes, table.describe(), table.source

    @property
    def linked(self) -> list[str]:
        """The nodes at either end of an arrow."""
        ends = ((*causes, node) for node, causes in self.parents.items() if causes)
        return list(dict.fromkeys(name for family in ends for name in family))

    def family_rows(self, target: str, fewest: int = FEWEST_ROWS) -> Floats:
        """Return the complete rows of the target's parents and, in the last column, the target."""
        names = (*self.parents[target], target)
        complete = self.table.complete(names)
        if complete.sum() < fewest:
            raise InputError(
                f"Only {complete.sum()} rows have a value in all of {quoted(names)}, and this "
                f"method needs {fewest}. Use more rows, or fewer parents for '{target}'."
            )
        return np.column_stack([self.table[name].values[complete] for name in names])

    def require_numbers(self, method: str) -> None:
        """Refuse categories, which a straight line cannot describe."""
        if unordered := [name for name in self.linked if is_unordered(self.table[name])]:
            raise InputError(
                f"Method '{method}' needs numbers, but found categories in {quoted(unordered)}. "
                "Use method 'auto', which takes any kind of column."
            )


def is_unordered(column: Column) -> bool:
    """Say whether a column's values have no order. Two levels count as 0 and 1."""
    return column.kind == "category" and len(column.levels) > 2
