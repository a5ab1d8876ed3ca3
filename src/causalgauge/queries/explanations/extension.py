"""Mechanisms continued past the usual data, where the values of an incident lie.

    y = carried . parents + mechanism(noise, parents held within their usual range)
        + slopes . excess + passed on

The slopes are those at the edge of the range. Nothing says that they hold far beyond it, so what
they leave unexplained may be the parents' trouble passed on, and not a fault of the child. A parent
that drifts is past its range as a rule, and is carried by a straight line alone. In a series that
grows in proportion, the mechanism and the slopes give shares of its last value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.data.graph import Parent
from causalgauge.data.table import Column
from causalgauge.mechanisms.design import FEWEST_ROWS, Design
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.queries.classical.least_squares import Regression
from causalgauge.queries.explanations.case import Case

# A node and what it reads.
Family = tuple[str, tuple[Parent, ...]]

# The share and the fewest of the usual rows that lie beyond each edge, and beyond where its slope
# is taken from.
_EDGE_SHARE, _EDGE_ROWS, _INNER_SHARE = 0.025, 2, 0.2
_PROBES = 24
# A fit gives up its sparsest parents until it keeps this share of the target's rows.
_LEAST_COMPLETE = 0.25
# A new level, or any departure of a column that never varied, counts as so many deviations.
# Nothing counts as more than can be squared.
_FAR, _FARTHEST = 1e6, 1e100


@dataclass(frozen=True, eq=False)
class Extension:
    """A node's mechanism, with the (2, parents) slopes beyond each parent's edges.

    The mechanism `reads` some of the `parents`, and a parent may be the node's `own` past. `marks`
    are their two edges and a mark beside each, `probes` some of their usual rows, `scales` their
    standard deviations, and `scale` the node's. Past an edge that is not `doubted`, the slope is
    taken on trust. A replayed series stays within `bounds`, as feedback could make it run away.
    The last value of a growing series is the parent at `base`.
    """

    mechanism: Mechanism
    parents: tuple[Parent, ...]
    reads: tuple[int, ...]
    own: Bools
    marks: Floats
    probes: Floats
    carried: Floats
    slopes: Floats
    scales: Floats
    doubted: Floats
    scale: float
    has_levels: bool
    bounds: tuple[float, float]
    base: int | None = None

    @classmethod
    def of(cls, case: Case, family: Family, mechanism: Mechanism) -> "Extension":
        """Return a family's mechanism, continued past the case's usual rows."""
        name, parents = family
        target, columns = case.columns[name], [case.columns[p.name] for p in parents]
        seen = [_present(column.values[case.usual]) for column in columns]
        # Levels and the phases of a season have no outside.
        closed = [bool(c.levels) or c.name in case.context - case.drifting for c in columns]
        marks = np.reshape(list(map(_marks, seen, closed)), (-1, 4)).T
        own, slopes = np.array([p.name == name for p in parents], bool), np.zeros((2, len(parents)))
        rows = case.usual[np.linspace(0, len(case.usual) - 1, _PROBES).astype(int)]
        probes = [
            np.nan_to_num(case.recorded(parent)[rows], nan=values[len(values) // 2])
            for parent, values in zip(parents, seen, strict=True)
        ]
        low, high = float(np.nanmin(target.values)), float(np.nanmax(target.values))
        room = (high - low) * (name in case.drifting) if case.timeline else np.inf
        trusted = {name, *case.drifting, *case.context}
        return cls(
            mechanism,
            parents,
            tuple(parents.index(parent) for parent in mechanism.parents),
            own,
            marks,
            np.array(probes),
            _carried(case, family),
            slopes,
            np.array([_spread(values) for values in seen]),
            np.array([(_FAR if c.levels else 1.0) * (c.name not in trusted) for c in columns]),
            _spread(_present(target.values[case.usual])),
            bool(target.levels),
            (low - room, high + room),
            parents.index(Parent(name, 1)) if name in case.growing else None,
        ).sloped()

    def sloped(self) -> "Extension":
        """Return it with the slopes of its mean between each edge and the mark beside it."""
        if self.has_levels or not self.reads:
            return self
        count, run = len(self.parents), self.marks[:2] - self.marks[2:]
        grid = np.tile(self.probes.clip(*self.marks[:2, :, None])[:, None, None], (1, 4, count, 1))
        grid[np.arange(count), :, np.arange(count)] = self.marks.T[:, :, None]
        noise = np.tile(ndtri((np.arange(_PROBES) * 7 % _PROBES + 0.5) / _PROBES), 4 * count)
        values = self.mechanism.limited(noise, [grid[k].ravel() for k in self.reads])
        heights = values.reshape(4, count, -1).mean(axis=-1)
        slopes = np.divide(heights[:2] - heights[2:], run, out=self.slopes.copy(), where=run != 0)
        # A series must not run away on its own past.
        slopes[:, self.own] /= np.maximum(slopes[:, self.own].sum(axis=1, keepdims=True), 1)
        return replace(self, slopes=slopes)

    def uses(self, parent: int) -> bool:
        """Return whether the parent at this position acts within its usual range."""
        return parent in self.reads or bool(self.carried[parent])

    def excess(self, inputs: Floats) -> Floats:
        """Return how far each of the (parents, rows) inputs lies beyond its edges."""
        return inputs - inputs.clip(*self.marks[:2, :, None])

    def strain(self, inputs: Floats) -> Floats:
        """Return the excess that casts doubt on the mechanism, in the parents' deviations."""
        excess, scales = self.excess(inputs), self.scales[:, None]
        scaled = np.divide(excess, scales, out=np.sign(excess) * _FAR, where=scales > 0)
        return scaled.clip(-_FARTHEST, _FARTHEST) * self.doubted[:, None]

    def line(self, inputs: Floats) -> Floats:
        """Return what is carried, and what the slopes add beyond the edges."""
        excess = self.excess(inputs)
        beyond = self.slopes[0] @ np.minimum(excess, 0) + self.slopes[1] @ np.maximum(excess, 0)
        return self.carried @ inputs + self.unit(inputs) * beyond

    def unit(self, inputs: Floats) -> Floats | float:
        """Return what the mechanism's values are multiples of."""
        return 1.0 if self.base is None else np.abs(inputs[self.base]) + 1e-100

    def remainder(self, y: Floats, inputs: Floats) -> Floats:
        """Return the values as the mechanism gives them."""
        return (y - self.line(inputs)) / self.unit(inputs)

    def inside(self, inputs: Floats) -> list[Floats]:
        """Return what the mechanism itself is given."""
        return [inputs[k].clip(*self.marks[:2, k]) for k in self.reads]

    def value(self, noise: Floats, inputs: Floats) -> Floats:
        """Return the values that have this noise, with nothing passed on."""
        own = self.mechanism.limited(noise, self.inside(inputs))
        return self.unit(inputs) * own + self.line(inputs)

    def log_density(self, y: Floats, inputs: Floats) -> Floats:
        """Return the log density of these values, or the log chance of levels, seen or not."""
        if self.has_levels:
            below, up_to = self.mechanism.cdf(y, self.inside(inputs))
            return np.log(np.maximum(up_to - below, 1e-300))
        density = self.mechanism.log_density(self.remainder(y, inputs), self.inside(inputs))
        return density.clip(-1e300) - np.log(self.unit(inputs))


def fit_family(case: Case, family: Family) -> Mechanism:
    """Return a node's mechanism on the usual rows, without parents that are too often missing."""
    name, parents = family
    target = case.columns[name].take(case.usual)
    given = {parent: case.recorded(parent)[case.usual] for parent in parents}
    slopes = zip(parents, _carried(case, family), strict=True)
    line = [slope * given.pop(parent) for parent, slope in slopes if slope]
    if line or name in case.growing:
        target = Column(name, "continuous", (target.values - sum(line)) / _unit(case, name))
    known = ~np.isnan(target.values)
    kept = sorted(given, key=lambda parent: np.isnan(given[parent][known]).sum())
    while kept and _complete([target.values, *(given[parent] for parent in kept)]) < max(
        FEWEST_ROWS, _LEAST_COMPLETE * known.sum()
    ):
        kept.pop()
    columns = [
        replace(case.columns[parent.name], name=str(k), values=given[parent], censored=None)
        for k, parent in enumerate(kept)
    ]
    mechanism = Design([target, *columns], case.related).fit(0, range(1, len(kept) + 1))
    return replace(mechanism, parents=tuple(kept[int(p.name)] for p in mechanism.parents))


def _carried(case: Case, family: Family) -> Floats:
    """Return the slopes of the parents that drift, in a least-squares line through all amounts.

    Lags of a drifting series are nearly equal, so curves in them cancel only on the rows seen.
    """
    name, parents = family
    slopes, target = np.zeros(len(parents)), case.columns[name]
    drifts = np.array([parent.name in case.drifting for parent in parents], dtype=bool)
    if not drifts.any() or target.levels:
        return slopes
    amounts = [k for k, parent in enumerate(parents) if not case.columns[parent.name].levels]
    block = np.column_stack([*(case.recorded(parents[k]) for k in amounts), target.values])
    block = block[case.usual]
    if name in case.growing:
        # Weighted least squares. In shares, the last value is the constant.
        block = block / _unit(case, name)[:, None]
    block = block[~np.isnan(block).any(axis=1)]
    if len(block) >= FEWEST_ROWS + len(amounts):
        line = Regression(block)
        slopes[amounts] = line.slopes
        if name in case.growing:
            slopes[parents.index(Parent(name, 1))] = line.intercept
    return slopes * drifts


def _unit(case: Case, name: str) -> Floats:
    """Return `Extension.unit` on the usual rows."""
    last = case.recorded(Parent(name, 1))[case.usual]
    return last if name in case.growing else np.ones(len(last))


def inputs_of(case: Case, values: Mapping[str, Floats], parents: Sequence[Parent]) -> Floats:
    """Return the (parents, rows) inputs that these values give."""
    read = [values[p.name][case.back(p.lag)] if p.lag else values[p.name] for p in parents]
    return np.reshape(read, (len(parents), len(case.asked)))


def tail(scores: Floats) -> Floats:
    """Return the two-sided tail probability of normal scores."""
    return 2 * ndtr(-np.abs(scores))


def _complete(columns: list[Floats]) -> int:
    return int(np.count_nonzero(~np.isnan(columns).any(axis=0)))


def _present(values: Floats) -> Floats:
    """Return the values that are there, in order."""
    return np.sort(values[~np.isnan(values)])


def _spread(ordered: Floats) -> float:
    return float(ordered.std()) if ordered[-1] > ordered[0] else 0.0


def _marks(ordered: Floats, closed: bool) -> Floats:
    """Return a parent's two edges, and a mark for the slope at each. A closed range gets none."""
    outer = min(max(int(_EDGE_SHARE * len(ordered)), _EDGE_ROWS), len(ordered) // 10)
    outer, inner = (0, 0) if closed else (outer, int(_INNER_SHARE * len(ordered)))
    edges, marks = ordered[[outer, -1 - outer]], ordered[[inner, -1 - inner]]
    # Where one value fills that stretch, as 100% does an availability, the rare others show it.
    rare = [ordered[ordered < edges[0]], ordered[ordered > edges[1]]]
    beyond = [side.mean() if len(side) else edge for side, edge in zip(rare, edges, strict=True)]
    return np.append(edges, np.where(marks == edges, beyond, marks))
