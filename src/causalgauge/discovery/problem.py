"""A table and its knowledge, made ready for a search."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, match_name
from causalgauge.data.graph import Pair
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.rows import as_generator
from causalgauge.data.table import Column, Table
from causalgauge.discovery.levels import Level, levels
from causalgauge.discovery.orientation.experiments import InterventionalScore, Targets
from causalgauge.discovery.prior import FAMILY_LEVEL, GraphPrior
from causalgauge.discovery.score import ParentSet, Score
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.independence import p_value
from causalgauge.numerics.arrays import Seed
from causalgauge.results.arrow import Arrow

# A search uses at most this many cells, within these bounds on the rows. At such sizes an edge's
# cost grows in step with the rows, so that more of them would change little.
_MOST_CELLS = 400_000
_ROWS = 5_000, 40_000
# A wide table gets fewer rows than that, which bounds the memory of its features.
_MOST_WIDE_CELLS = 4_000_000
# The time of a search grows with the square of the columns.
MOST_COLUMNS = 2_000
_FEWEST_FOR_WILD = 30
# Rows beyond this quantile of the weights are all kept, or a few of them would cost all the rest.
_KEPT_SURELY, _FEWEST_THINNED = 0.95, 100


@dataclass(frozen=True, eq=False)
class Problem:
    """`table` is in canonical order, and perhaps a sample of `all_rows`."""

    table: Table
    knowledge: Knowledge
    prior: GraphPrior
    all_rows: int
    # The column and row of each wild cell. Those rows are left out.
    wild: list[tuple[str, int]]
    # The position of the column that says which experiment each row is from.
    condition: int | None = None
    # For each trait, the best reading, whose distribution stands for its own, which was drawn.
    readings: Mapping[str, Column] = field(default_factory=dict)
    # The column of experiments and their targets, once those are known.
    acted: tuple[int, Targets] | None = None
    threads: int = 1
    # The inputs of each formula whose result is left out.
    formulas: tuple[tuple[str, ...], ...] = ()
    # Whether rows were kept in proportion to their survey weights.
    thinned: bool = False

    @classmethod
    def of(
        cls, table: Table, knowledge: Knowledge, rng: Seed = 0, use_names: bool = True
    ) -> "Problem":
        """Return the problem of finding the table's graph."""
        require_searchable(table)
        rng = as_generator(rng)
        knowledge = knowledge.matched_to((*table.names, *table.set_aside), table.source)
        wild = _wild_cells(table)
        canonical = (
            table.take(np.delete(np.arange(len(table)), [row for _, row in wild]))
            if wild
            else table
        ).canonical()
        most = int(np.clip(_MOST_CELLS / sum(map(_width, table.columns)), *_ROWS))
        most = min(most, _MOST_WIDE_CELLS // len(table.columns))
        prior = GraphPrior.of(knowledge, canonical.names)
        caused = np.array([name not in table.exogenous for name in canonical.names])
        prior = replace(prior, allowed=prior.allowed & caused, use_names=use_names)
        kept = _self_weighting(canonical)
        whole = cls(kept, knowledge, prior, len(canonical), wild, thinned=kept is not canonical)
        return whole.sampled(most, rng) if len(kept) > most else whole

    def sampled(self, count: int, rng: Seed) -> "Problem":
        """Return the same problem on a random sample of the rows."""
        rows = self.table.rows.sample(count, np.random.default_rng(rng))
        return replace(self, table=self.table.take(rows))

    def pooling(self, condition: str | None) -> "Problem":
        """Return the problem in which a column names experiments, with any known targets."""
        if condition is None:
            if self.knowledge.targets:
                raise InputError("The knowledge has targets. Name their column with --condition.")
            return self
        if 2 * (count := len(self.table[condition].levels)) > self.all_rows:
            raise InputError(
                f"'{condition}' has {count:,} values in {self.all_rows:,} rows, so it names no "
                "experiments. For --condition, choose a column whose values have many rows each."
            )
        pooled = replace(self, condition=self.table.names.index(self.table[condition].name))
        allowed, linked, before = (
            m.copy() for m in (self.prior.allowed, self.prior.linked, self.prior.before)
        )
        own, targets = pooled.condition, [t for ts in pooled.given_targets.values() for t in ts]
        allowed[:, own] = False
        allowed[own] &= not targets
        linked[own, targets] = linked[targets, own] = before[own, targets] = True
        return replace(
            pooled, prior=replace(self.prior, allowed=allowed, linked=linked, before=before)
        )

    @property
    def given_targets(self) -> dict[int, list[int]]:
        """The knowledge's targets by level and by position."""
        if self.condition is None:
            return {}
        column, place = self.table.columns[self.condition], self.table.names.index
        return {
            column.levels.index(match_name(level, column.levels, "level", f"'{column.name}'")): [
                place(self.table[name].name) for name in names
            ]
            for level, names in self.knowledge.targets.items()
            if names
        }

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

    def with_skeleton(self, edges: Iterable[tuple[int, int]]) -> "Problem":
        """Return the problem of orienting these edges, which a search found."""
        prior, joined = self.prior, self.prior.linked.copy()
        for a, b in edges:
            joined[a, b] = joined[b, a] = True
        # A pair that may point one way only is not forced, as that way might close a cycle.
        linked = prior.linked | joined & prior.allowed & prior.allowed.T
        return replace(self, prior=replace(prior, allowed=prior.allowed & joined, linked=linked))

    @cached_property
    def score(self) -> Score:
        """The score of graphs on this table."""
        parts = Design(self.table.columns, self.table.rows, self.threads), self.prior
        return InterventionalScore(*parts, *self.acted) if self.acted else Score(*parts)

    @cached_property
    def levels(self) -> list[tuple[Level, Score]]:
        """The levels at which links are sought, each with its score."""
        if not self.table.groupings:
            places = list(range(len(self.table.columns)))
            return [(Level(self.score.design, places, frozenset(places)), self.score)]
        return [(level, Score(level.design, self._prior_at(level))) for level in levels(self.table)]

    def _prior_at(self, level: Level) -> GraphPrior:
        """Return a level's prior, in which a panel's wave is a cause of all that moves with it.

        Its shocks are dear to fit, so the search would let one column stand in for it, and take
        the missing link as proof of a direction.
        """
        prior = replace(self.prior.among(level.places), sure=level.sure)
        design, exogenous = level.design, self.table.exogenous
        for wave in (k for k, column in enumerate(design.columns) if column.name in exogenous):
            later = set(np.flatnonzero(prior.allowed[wave]).tolist())
            for column in later - set(with_ancestors(prior.earlier(), [wave])):
                if p_value(design, wave, column) < FAMILY_LEVEL / len(design):
                    prior.linked[wave, column] = prior.linked[column, wave] = True
                    prior.before[wave, column] = True
        return prior

    def at_level(self, a: int, b: int, given: Iterable[int]) -> tuple[Score, int, int, ParentSet]:
        """Return the score of the level at which two columns may be linked, and their places there.

        Those `given` that the level lacks are left out. Without a level, all rows are pooled.
        """
        for (_, places, own, _), score in self.levels:
            if {a, b} <= set(places) and own & {a, b}:
                others = frozenset(places.index(k) for k in given if k in places)
                return score, places.index(a), places.index(b), others
        return self.score, a, b, frozenset(given)

    def p_value(self, a: int, b: int, given: Iterable[int] = ()) -> float:
        """Return the p-value of two columns' independence given others, at their level."""
        score, x, y, others = self.at_level(a, b, given)
        return p_value(score.design, x, y, others)

    def arrow(self, cause: int, effect: int, **fields: Any) -> Arrow:
        """Return the row of an edge between two column positions."""
        return Arrow(self.table.columns[cause].name, self.table.columns[effect].name, **fields)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("score", "levels")
        }


def _self_weighting(table: Table) -> Table:
    """Return rows kept in proportion to their survey weights, if those follow any column.

    A sample that favours some values bends every relation that leads to them, and this undoes it
    (the inverse sampling of Hinkins, Oh and Scheuren 1997).
    """
    if table.weights is None or not np.ptp(weights := table.weights):
        return table
    size, rows = len(table.columns), table.rows.sample(_ROWS[0])
    design = Design([c.take(rows) for c in (*table.columns, Column("", "continuous", weights))])
    if design.screen(size, [], range(size)).min() > np.log(FAMILY_LEVEL / size):
        return table
    chances = np.minimum(weights / np.quantile(weights, _KEPT_SURELY), 1)
    kept = np.diff((chances.cumsum() + 0.5) // 1, prepend=0) > 0
    return table.take(kept) if kept.sum() >= _FEWEST_THINNED else table


def _wild_cells(table: Table) -> list[tuple[str, int]]:
    """Return the extremes that lie farther from the other values than those span, as typos do."""
    found = []
    for column in (c for c in table.columns if not c.levels):
        if len(values := np.sort(column.values[~np.isnan(column.values)])) < _FEWEST_FOR_WILD:
            continue
        for end, near, far in (values[[-1, -2, 1]], values[[0, 1, -2]]):
            if abs(end - near) > abs(near - far) > 0:
                found.append((column.name, int(np.flatnonzero(column.values == end)[0])))
    return found


def _width(column: Column) -> int:
    """Return how many measurements a column is as costly as: a fit grows with its levels."""
    return int(np.clip(len(column.levels) // 2, 1, 15))


def require_searchable(table: Table) -> None:
    """Refuse a table that is too wide, before any memory is spent on it."""
    if len(table.columns) > MOST_COLUMNS:
        raise InputError(
            f"{table.source}: has {len(table.columns):,} columns, over the limit of "
            f"{MOST_COLUMNS:,} for finding a graph. Leave columns out, or use `strength`."
        )
