"""The score of a graph: a sum over its nodes, each given its parents."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from causalgauge.discovery.imputation import imputed, linear_likelihood
from causalgauge.discovery.prior import GraphPrior
from causalgauge.mechanisms.design import FEWEST_ROWS, Design
from causalgauge.mechanisms.independence import p_value
from causalgauge.mechanisms.quick.discrete import fit_table
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.numerics.arrays import Floats, Ints

ParentSet: TypeAlias = frozenset[int]
Families: TypeAlias = Mapping[int, ParentSet]

NONE: ParentSet = frozenset()
BLOCKS = 50
_ROWS_PER_PARENT = 4
# Giving up this share of the rows makes most families share their rows, and so their fits.
_SPARE_ROWS = 0.04


class Family(NamedTuple):
    """A fit's penalised log-likelihood, its rows, and its centred sum in each block of rows."""

    score: float
    rows: int
    blocks: Floats
    uneven: bool = False


class Score:
    """Log posterior odds of graphs in nats, with every fit and test remembered."""

    def __init__(self, design: Design, prior: GraphPrior) -> None:
        self.design, self.prior = design, prior
        self._slight_gaps, self._block = _slight_gaps(design), design.rows.blocks(BLOCKS)
        self._fits: dict[tuple[int, ParentSet, ParentSet], Family] = {}
        self._nodes: dict[tuple[int, ParentSet], Family] = {}
        self._tests: dict[tuple[int, int, ParentSet], float] = {}

    @property
    def fits(self) -> int:
        """How many fits were needed so far: a measure of work that no clock affects."""
        return len(self._fits)

    def raise_floor(self, floor: float) -> None:
        """Make every edge earn this many nats a row."""
        self.prior, self._nodes = replace(self.prior, floor=floor), {}

    def node(self, target: int, parents: ParentSet) -> Family:
        """Return what the parents earn beyond their costs, over a target with none.

        With missing cells it is the mean over the complete rows, times all rows (the node-average
        likelihood of Balov 2013), so the score is still a function of the graph. Parents that cost
        no rows are scored first, on all of theirs: among the rest, selection may have joined them.
        """
        if (key := (target, parents)) not in self._nodes:
            lacking = self.design.gaps(parents) - self._slight_gaps
            first = parents - lacking if lacking else NONE
            fit, bare = (self._fitted(target, own, parents) for own in (parents, first))
            scale = self.design.size / max(fit.rows, 1)
            gain = scale * (fit.score - bare.score - self._cost(target, parents - first, fit.rows))
            blocks = scale * (fit.blocks - bare.blocks)
            if math.isnan(gain):
                # With too few complete rows, fewer parents are better.
                gain = -float(len(parents))
            elif parents != first:
                for shift, by_block in self._to_all_rows(target, first, parents):
                    gain, blocks = gain + shift, blocks + by_block
            if first and fit.rows:
                before = self.node(target, first)
                gain, blocks = gain + before.score, blocks + before.blocks
            self._nodes[key] = fit._replace(score=gain, blocks=blocks)
        return self._nodes[key]

    def change(self, old: Families, new: Families) -> float:
        """Return the score of the new parents less that of the old, for the targets in `new`."""
        changed = (target for target, parents in new.items() if parents != old[target])
        return sum(self.node(t, new[t]).score - self.node(t, old[t]).score for t in changed)

    def standard_error(self, old: Families, new: Families) -> float:
        """Return the standard error of `change`, from its spread over blocks of rows.

        As in Vuong's test, this holds even if neither model is right.
        """
        changed = [target for target, parents in new.items() if parents != old[target]]
        blocks = sum(self.node(t, new[t]).blocks - self.node(t, old[t]).blocks for t in changed)
        return float(np.linalg.norm(blocks))

    def gain(self, target: int, parents: ParentSet, extra: int, *present: int) -> float:
        """Return what one more parent earns beyond its cost, where it and others are `present`."""
        more = parents | {extra}
        before, after = (self._fitted(target, own, more.union(present)) for own in (parents, more))
        gain = after.score - before.score - self._cost(target, frozenset([extra]), after.rows)
        return -1.0 if math.isnan(gain) else gain

    def earned(self, target: int, fewer: ParentSet, parents: ParentSet) -> float:
        """Return the nats a row that the parents earn beyond some of them, before edges' costs."""
        before, after = (self._fitted(target, own, parents) for own in (fewer, parents))
        rows = max(after.rows, 1)
        paid = len(parents - fewer) * math.log(rows) / 2
        return float(np.nan_to_num(after.score - before.score + paid)) / rows

    def p_value(self, a: int, b: int, given: ParentSet) -> float:
        """Return the p-value of two columns being independent given others."""
        if (key := (min(a, b), max(a, b), given)) not in self._tests:
            self._tests[key] = p_value(self.design, *key)
        return self._tests[key]

    def fit(self, target: int, parents: ParentSet, rows: Ints | slice) -> Fit:
        """Return the best model on these rows, which has paid for its parameters."""
        return self.design.score(target, parents, rows)

    @cached_property
    def _imputed(self) -> Floats:
        return imputed(self.design)

    def _to_all_rows(
        self, target: int, fewer: ParentSet, parents: ParentSet
    ) -> Iterator[tuple[float, Floats]]:
        """Yield what lines in the parents gain on all rows, and less that on the complete ones."""
        design, gaps = self.design, self.design.gaps([target, *parents]) | self._slight_gaps
        if gaps == self._slight_gaps or design.size < _ROWS_PER_PARENT * len(design):
            return
        for sign, rows in ((1, design.complete(self._slight_gaps)), (-1, design.complete(gaps))):
            both = (linear_likelihood(self._imputed, target, own, rows) for own in (parents, fewer))
            gains = np.subtract(*both) * (sign * design.size / design.count(rows))
            yield float(gains.sum()), self._by_block(gains, rows)

    def _by_block(self, terms: Floats, rows: Ints | slice) -> Floats:
        centred = terms - terms.sum() / len(terms)
        return np.bincount(self._block[rows], centred, BLOCKS).astype(float)

    def _cost(self, target: int, parents: ParentSet, rows: int) -> float:
        """Return the edges' cost beyond Schwarz's penalty, which the fit has paid."""
        rows = max(rows, 1)
        return sum(self.prior.cost(p, target, rows) - math.log(rows) / 2 for p in parents)

    def _fitted(self, target: int, parents: ParentSet, present: ParentSet) -> Family:
        """Return the fit on the rows that are complete for the target and the `present` columns."""
        gaps = self.design.gaps([target, *present]) | self._slight_gaps
        if (key := (target, parents, gaps)) not in self._fits:
            rows = self.design.complete(gaps)
            count, family = self.design.count(rows), Family(math.nan, 0, np.zeros(BLOCKS))
            if count >= max(_ROWS_PER_PARENT * (len(parents) + 2), FEWEST_ROWS):
                fit = self.fit(target, parents, rows)
                family = Family(fit.score, count, self._by_block(fit.likelihood, rows), fit.uneven)
            self._fits[key] = family
        return self._fits[key]


class TableScore(Score):
    """The score of discrete columns by tables alone.

    It is blunter, but quick, and a search under it moves freely among Markov equivalent graphs.
    """

    def fit(self, target: int, parents: ParentSet, rows: Ints | slice) -> Fit:
        columns = sorted(parents)
        codes, *others = (self.design.variables[c].codes[rows] for c in (target, *columns))
        return fit_table(codes, self.design.cells(columns, rows), others)


def _slight_gaps(design: Design) -> frozenset[int]:
    """Return columns that together lack so few rows that every fit can do without them."""
    chosen: list[int] = []
    for column in sorted(
        design.gaps(range(len(design))), key=lambda c: (-design.present[c].sum(), c)
    ):
        if design.count(design.complete([*chosen, column])) < (1 - _SPARE_ROWS) * design.size:
            break
        chosen.append(column)
    return frozenset(chosen)
