"""The score of the graph search, applied to lagged copies of series."""

import math
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from causalgauge.data.kinds import Support
from causalgauge.data.rows import Independent, Timeline
from causalgauge.data.table import Column
from causalgauge.discovery.prior import FAMILY_LEVEL, GraphPrior
from causalgauge.discovery.score import ParentSet, Score
from causalgauge.mechanisms.design import Design
from causalgauge.mechanisms.features.variable import Variable, describe
from causalgauge.mechanisms.form import Form
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.mechanisms.quick.shrinkage import regress
from causalgauge.mechanisms.quick.terms import Parents
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.lags.scope import Scope

# A column and how many steps back it is read.
Term: TypeAlias = tuple[Column, int]

# Rows that lack any term are dropped at once while this share remains, as full rows fit faster.
_WORTH_KEEPING = 0.85
# More links than this get the plain score: for a usual target, and for a costly one.
_MOST_LINKS, _MOST_COSTLY_LINKS = 6, 2
_ADDITIVE = Form(products=False, scale=False, warp=False)
_LEAST_VARIANCE = 1e-9
_WORK, _FEWEST_ROWS = 320_000, 2_000

_described = WeakKeyDictionary[Column, tuple[Variable, Floats]]()


def terms(equation: Equation, links: Iterable[Link]) -> list[Term]:
    """Return what these links read."""
    return [(equation.source(link), link.lag) for link in links]


@dataclass(frozen=True, eq=False, kw_only=True)
class LagPrior(GraphPrior):
    """A prior over terms, in which a later lag costs more."""

    scope: Scope
    terms: list[Term]

    @property
    def choices(self) -> int:
        lenience = self.scope.lenience
        return math.ceil(FAMILY_LEVEL / lenience) if lenience else self.scope.tests

    def cost(self, cause: int, effect: int, rows: int) -> float:
        source, lag = self.terms[cause]
        return self.scope.cost(lag, rows, own=source is self.terms[effect][0])


class _LaggedDesign(Design):
    """A design that `reads` columns at earlier rows, so all lags of one share its features."""

    reads: Sequence[tuple[Column, Ints]] = ()

    def described(self, column: int) -> tuple[Variable, Floats]:
        if column >= len(self.reads) or not np.nanstd(self.columns[column].values):
            return super().described(column)
        source, rows = self.reads[column]
        if source not in _described:
            _described[source] = describe(source, seed=zlib.crc32(source.values.tobytes()))
        variable, features = _described[source]
        return variable.take(rows), features.take(rows, axis=1) * self.present[column]


class LocalScore(Score):
    """A score over terms, each at its `position`, on `most_rows` rows or as many as are quick.

    A `plain` score is that of additive regressions with normal noise, at a tenth of the cost.
    `stand_ins` maps (target, parent) to the position that the target reads in that parent's place.
    """

    def __init__(
        self,
        wanted: Iterable[Term],
        timeline: Timeline,
        scope: Scope,
        most_rows: int = 0,
        plain: bool = False,
    ) -> None:
        self.plain = plain
        self.position = {term: k for k, term in enumerate(dict.fromkeys(wanted))}
        self.stand_ins: Mapping[tuple[int, int], int] = {}
        values = np.array([timeline.lagged(column.values, lag) for column, lag in self.position])
        rows = _fullest_rows(values)
        rows = rows[Independent(len(rows)).sample(most_rows or _quick_rows(len(values)))]
        # A term with no value on these rows stands as a constant, which explains nothing.
        values[np.isnan(values[:, rows]).all(axis=1)] = 0.0
        columns = [
            replace(column, values=lagged[rows])
            for (column, _), lagged in zip(self.position, values, strict=True)
        ]
        none = np.zeros((len(columns),) * 2, dtype=bool)
        prior = LagPrior(
            none, none, none, use_names=scope.use_names, scope=scope, terms=list(self.position)
        )
        design = _LaggedDesign(columns)
        design.reads = [(column, timeline.earlier(lag)[rows]) for column, lag in self.position]
        super().__init__(design, prior)

    @classmethod
    def of(
        cls, equation: Equation, links: Iterable[Link], scope: Scope, most_rows: int = 0
    ) -> "LocalScore":
        """Return the judge of these links, with the equation's response at position 0."""
        links = list(links)
        wanted = [(equation.response, 0), *terms(equation, links)]
        return cls(wanted, equation.timeline, scope, most_rows, is_plain(equation, links))

    def places(self, equation: Equation, links: Iterable[Link]) -> ParentSet:
        """Return the positions of these links."""
        return frozenset(self.position[term] for term in terms(equation, links))

    def fit(self, target: int, parents: ParentSet, rows: Ints | slice) -> Fit:
        read = frozenset(self.stand_ins.get((target, parent), parent) for parent in parents)
        variable = self.design.variables[target]
        if not (self.plain and variable.lines):
            return super().fit(target, read, rows)
        inputs = Parents(self.design, sorted(read), rows, _ADDITIVE)
        values = self.design.features[variable.lines[0], rows]
        (features, layout, white), count = inputs.additive, len(values)
        weights, shrunk = regress(white, features @ values, float(values @ values), count, layout)
        squares = (values - weights @ features) ** 2
        variance = squares.mean() + _LEAST_VARIANCE
        cost = shrunk.cost + inputs.lines * math.log(count) / 2
        return Fit(-(math.log(variance) + squares / variance) / 2, cost)


def is_plain(equation: Equation, links: Collection[Link]) -> bool:
    """Return whether so many links of this target are judged by the plain score."""
    return len(links) > (_MOST_COSTLY_LINKS if is_costly(equation.response) else _MOST_LINKS)


def is_costly(column: Column) -> bool:
    """Return whether a target is modelled as many ordered steps, which is slow."""
    support = Support.of(column.values)
    return column.kind != "category" and support.is_stepped and len(support.levels) > 2


def _quick_rows(size: int) -> int:
    """Return the rows on which to prune so many terms: fits cost their square, and so many."""
    return max(_WORK // size**2, _FEWEST_ROWS)


def _fullest_rows(values: Floats) -> Ints:
    """Return the rows complete for as many terms as leave most rows, fullest terms first."""
    known = ~np.isnan(values)
    known = known[np.argsort(-known.sum(axis=1), kind="stable")]
    complete = np.logical_and.accumulate(known, axis=0)
    counts = complete.sum(axis=1)
    return np.flatnonzero(complete[(counts >= _WORTH_KEEPING * counts[0]).sum() - 1])
