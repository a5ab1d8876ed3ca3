"""What the linear, counted and nearest-neighbour fits of a table have in common."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from causalgauge.data.table import Table
from causalgauge.mechanisms.full.solver import FEWEST_ROWS, complete_rows
from causalgauge.models.causal_model import CausalModel
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.cuts import Cuts


class TableFit(CausalModel, Cuts):
    """A graph fitted to a table by one of the classical estimators, as the exact `network`.

    Each target uses the rows that are complete for its family.
    """

    def __init__(self, table: Table, parents: Mapping[str, Sequence[str]]) -> None:
        self.model, self.table = self, table
        super().__init__({node: tuple(causes) for node, causes in parents.items()}, {})
        self.notes, self.columns, self.source = table.notes, table.describe(), table.source
        self.network = self._network()
        self.equations, self.states = self.network.equations, self.network.states

    @abstractmethod
    def _network(self) -> Any:
        """Return the fit as a model that can be queried, cut and sampled."""

    def family_rows(self, target: str, fewest: int = FEWEST_ROWS) -> Floats:
        """Return the complete rows of the target's parents and, in the last column, the target."""
        *causes, effect = columns = [self.table[name] for name in (*self.parents[target], target)]
        rows = complete_rows(effect, causes, fewest)
        return np.column_stack([column.values[rows] for column in columns])
