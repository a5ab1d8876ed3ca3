"""A table and its knowledge, made ready for a search."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from causalgauge.data.graph import Pair
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.rows import as_generator
from causalgauge.data.table import Column, Table
from causalgauge.discovery.prior import GraphPrior
from causalgauge.discovery.score import Score
from causalgauge.mechanisms.design import Design
from causalgauge.numerics.arrays import Seed
from causalgauge.results.arrow import Arrow

# A search uses at most this many cells, within these bounds on the rows. At such sizes an edge's
# cost grows in step with the rows, so that more of them would change little.
_MOST_CELLS = 400_000
_ROWS = 5_000, 40_000


@dataclass(frozen=True, eq=False)
class Problem:
    """`table` is in canonical order, and perhaps a sample of `all_rows`."""

    table: Table
    knowledge: Knowledge
    prior: GraphPrior
    all_rows: int

    @classmethod
    def of(cls, table: Table, knowledge: Knowledge, rng: Seed = 0) -> "Problem":
        """Return the problem of finding the table's graph."""
        rng = as_generator(rng)
        knowledge = knowledge.matched_to((*table.names, *table.set_aside), table.source)
        canonical = table.canonical()
        most = int(np.clip(_MOST_CELLS / sum(map(_width, table.columns)), *_ROWS))
        prior = GraphPrior.of(knowledge, canonical.names)
        whole = cls(canonical, knowledge, prior, len(table))
        return whole.sampled(most, rng) if len(table) > most else whole

    def sampled(self, count: int, rng: Seed) -> "Problem":
        """Return the same problem on a random sample of the rows."""
        rows = self.table.rows.sample(count, np.random.default_rng(rng))
        return replace(self, table=self.table.take(rows))

    def joining(self, lines: Iterable[Pair], *, only: bool) -> "Problem":
        """Return the problem in which these pairs are joined one way or the other.

        If `only`, no edge may be added to them and to the required arrows.
        """
        linked = self.prior.linked.copy()
        for pair in lines:
            a, b = map(self.table.names.index, pair)
            linked[a, b] = linked[b, a] = True
        allowed = self.prior.allowed & linked if only else self.prior.allowed
        return replace(self, prior=replace(self.prior, allowed=allowed, linked=linked))

    @cached_property
    def score(self) -> Score:
        """The score of graphs on this table."""
        return Score(Design(self.table.columns, self.table.rows), self.prior)

    def arrow(self, cause: int, effect: int, **fields: Any) -> Arrow:
        """Return the row of an edge between two column positions."""
        return Arrow(self.table.columns[cause].name, self.table.columns[effect].name, **fields)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "score"}


def _width(column: Column) -> int:
    """Return how many measurements a column is as costly as: a fit grows with its levels."""
    return int(np.clip(len(column.levels) // 2, 1, 15))
