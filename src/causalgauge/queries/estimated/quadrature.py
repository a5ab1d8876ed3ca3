"""Quadrature over the independent copies that feed cut arrows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.mechanisms.families.classes import log_sum_exp
from causalgauge.mechanisms.families.family import SHARP, Parameters, Response, Smoothing
from causalgauge.mechanisms.families.latent import LatentResponse, component_means
from causalgauge.mechanisms.families.regression import Regression
from causalgauge.mechanisms.families.sample import Sample
from causalgauge.mechanisms.features.columns import ColumnFeatures
from causalgauge.mechanisms.features.terms import Inputs
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import normal_scores
from causalgauge.queries.estimated.units import UnitSpread

_CELLS, _FINE_CELLS = (28, 72, 200), (200, 600)
_MOST_VALUES = 1500
_POINTS = (192, 768, 3072)
_DRAWS = 2**15
_NEAREST = 6
_ROWS_IN_CELL = 4


@dataclass(frozen=True, eq=False)
class Quadrature:
    """Values of the cut parents, with weights that sum to 1.

    With `halves`, each node is a cell of one parent, held as its mean less and plus its standard
    deviation. Without, nodes are exact or, if `scattered`, a sample from many more combinations.
    Where one parent is cut, `lowest` is the least of its values that each node stands for. With
    `spreads`, each row weighs the nodes by how likely they are in its own units.
    """

    inputs: Inputs
    log_weights: Floats
    lowest: Floats | None = None
    halves: tuple[Inputs, Inputs] | None = None
    scattered: bool = False
    spreads: Sequence[UnitSpread] = ()

    def log_weights_of(self, rows: Inputs) -> Floats:
        """Return the (rows, nodes) log-weights."""
        if not self.spreads:
            return np.tile(self.log_weights, (rows.size, 1))
        units = rows.only(self.spreads[0].rows.columns)
        weights = sum((s.log_density(self.inputs, units) for s in self.spreads), self._tilted)
        return weights - log_sum_exp(weights, axis=1)[:, None]

    @cached_property
    def _tilted(self) -> Floats:
        return self.log_weights - sum(spread.log_marginal(self.inputs) for spread in self.spreads)

    def spread_over(
        self, regression: Regression, response: Response, rows: Inputs
    ) -> tuple[Parameters, Smoothing]:
        """Return each row's parameters at each node, and the smoothing that joins the nodes up.

        A density narrower than the gaps between nodes would be hit or missed by chance. Widening
        it to those gaps leaves the integral as it is, at any strength.
        """
        if self.halves is None:
            parameters = regression.crossed(rows, self.inputs)
            if not (self.scattered and isinstance(response, LatentResponse)):
                return parameters, SHARP
            distances = response.distances(parameters)
            if distances.shape[2] == 1:
                return parameters, SHARP
            near = np.partition(distances, _NEAREST, axis=2)[..., : _NEAREST + 1]
            return parameters, Smoothing(least=np.ptp(near, axis=2, keepdims=True) ** 2)
        below, above = (regression.crossed(rows, half) for half in self.halves)
        parameters = {role: (below[role] + above[role]) / 2 for role in below}
        if not isinstance(response, LatentResponse):
            return parameters, SHARP
        # Components that move together share their smoothing, which saves an axis.
        apart = any(v.shape[2] > 1 for r, v in below.items() if r in ("scale", "shift"))
        low, high = (component_means(p) if apart else p["location"] for p in (below, above))
        within = (high - low) ** 2 / 4
        # Gaussians half a cell wide, which is three times its variance, sum to a level line.
        return parameters, Smoothing(within, 3 * within)


def quadratures(
    sample: Sample,
    cut: tuple[int, ...],
    parents: Sequence[ColumnFeatures],
    guide: Regression,
    narrow: bool,
) -> Iterator[Quadrature]:
    """Yield ever finer nodes for the product of the cut parents' marginal distributions.

    Copies that stay within `narrow` units need finer cells, or the values themselves.
    """
    inputs, shares = sample.inputs, sample.shares
    distinct = [np.unique(inputs.columns[parent], return_inverse=True) for parent in cut]
    marginals = [(levels, np.bincount(places, shares).astype(float)) for levels, places in distinct]
    combinations = math.prod(len(levels) for levels, _ in marginals)
    draws, single = None, len(cut) == 1 and not parents[cut[0]].random_levels
    if single and (not parents[cut[0]].ordered or (narrow and combinations <= _MOST_VALUES)):
        yield _all_combinations(cut, marginals)
        return
    for size in (_FINE_CELLS if narrow else _CELLS) if single else _POINTS:
        if combinations <= size and (len(cut) > 1 or combinations * _ROWS_IN_CELL <= inputs.size):
            yield _all_combinations(cut, marginals)
            return
        if single:
            yield _cells(cut[0], *marginals[0], size)
            if size * _ROWS_IN_CELL > inputs.size:
                return
        else:
            draws = draws or _ordered_draws(inputs, cut, marginals, guide)
            yield _thinned(*draws, size)


def _all_combinations(cut: tuple[int, ...], marginals: list[tuple[Floats, Floats]]) -> Quadrature:
    grids = np.meshgrid(*(levels for levels, _ in marginals), indexing="ij")
    shares = np.meshgrid(*(counts / counts.sum() for _, counts in marginals), indexing="ij")
    columns = {parent: grid.ravel() for parent, grid in zip(cut, grids, strict=True)}
    lowest = marginals[0][0] if len(cut) == 1 else None
    return Quadrature(Inputs(columns, grids[0].size), np.log(shares).sum(axis=0).ravel(), lowest)


def _cells(parent: int, levels: Floats, counts: Floats, size: int) -> Quadrature:
    """Return cells of equal width in normal scores, so that the tails are resolved."""
    rows = counts.sum()
    reach = -ndtri(min(_ROWS_IN_CELL / rows, 0.25))
    edges = rows * ndtr(np.linspace(-reach, reach, size - 1))
    edges = np.unique(np.round(edges / _ROWS_IN_CELL)) * _ROWS_IN_CELL
    edges = edges[edges <= rows - _ROWS_IN_CELL]
    starts = np.flatnonzero(
        np.diff(np.searchsorted(edges, counts.cumsum() - counts / 2), prepend=-1)
    )
    # A value that fills a cell by itself is a point mass, which must not be smeared.
    heavy = np.flatnonzero(counts > max(rows / size, _ROWS_IN_CELL))
    starts = np.unique(np.concatenate([starts, heavy, heavy[heavy + 1 < len(levels)] + 1]))
    lengths, mass = np.diff(starts, append=len(levels)), np.add.reduceat(counts, starts)
    offsets = levels - np.repeat(levels[starts], lengths)
    shifts = np.add.reduceat(offsets * counts, starts) / mass
    squares = (offsets - np.repeat(shifts, lengths)) ** 2
    means, deviations = (
        levels[starts] + shifts,
        np.sqrt(np.add.reduceat(squares * counts, starts) / mass),
    )
    lowest, highest = levels[starts], levels[starts + lengths - 1]
    middle, below, above = (
        Inputs({parent: np.clip(means + side * deviations, lowest, highest)}, len(means))
        for side in (0, -1, 1)
    )
    return Quadrature(middle, np.log(mass / rows), lowest, (below, above))


def _ordered_draws(
    inputs: Inputs, cut: tuple[int, ...], marginals: list[tuple[Floats, Floats]], guide: Regression
) -> tuple[Inputs, Floats]:
    """Return weighted draws of the copies, sorted by their effect on the target.

    Parents that move together reach sums that independent copies seldom do, and real rows lie
    there. So half of the draws follow the parents' own correlation, and are weighted down for it.
    """
    columns = [inputs.columns[parent] for parent in cut]
    scores = np.array([normal_scores(values[:_DRAWS]) for values in columns])
    root = np.linalg.cholesky(1.3 * scores @ scores.T / scores.shape[1] + 0.2 * np.eye(len(cut)))
    normal = ndtri(lattice(_DRAWS // 2, len(cut)))
    normal = np.hstack([normal, root @ normal])
    excess = ((normal**2).sum(axis=0) - (np.linalg.solve(root, normal) ** 2).sum(axis=0)) / 2
    weights = np.exp(-np.logaddexp(0, excess - np.log(root.diagonal()).sum()))
    picks = [
        levels[counts.cumsum()[:-1].searchsorted(share * inputs.size, "right")]
        for (levels, counts), share in zip(marginals, ndtr(normal), strict=True)
    ]
    draws = Inputs(dict(zip(cut, picks, strict=True)), _DRAWS)
    effects = [
        c.reshape(-1, _DRAWS)
        for c in guide.crossed(inputs.take(slice(8)), draws).values()
        if c.shape[2] > 1
    ]
    key = effects[0][effects[0].var(axis=1).argmax()] if effects else normal[0]
    order = np.argsort(key, kind="stable")
    return Inputs(draws.columns, _DRAWS).take(order), weights[order] / weights.sum()


def lattice(size: int, dimensions: int) -> Floats:
    """Return (dimensions, size) evenly spread points: multiples of the roots of primes, mod 1."""
    primes = [
        k for k in range(2, 20 * dimensions) if all(k % d for d in range(2, math.isqrt(k) + 1))
    ]
    return np.mod(np.outer(np.sqrt(primes[:dimensions]), np.arange(1.0, size + 1)), 1.0)


def _thinned(draws: Inputs, weights: Floats, size: int) -> Quadrature:
    """Return one node for each run of sorted draws: its weighted median, with the run's weight."""
    tails = ndtr(np.linspace(-3.6, 3.6, size // 2))
    shares = np.concatenate(
        [np.linspace(0, 1, size // 2, endpoint=False), tails[abs(tails - 0.5) > 0.4]]
    )
    starts = np.unique((shares * len(weights)).astype(int))
    mass = np.add.reduceat(weights, starts)
    middles = np.searchsorted(weights.cumsum(), mass.cumsum() - mass / 2)
    middles = np.clip(middles, starts, np.append(starts[1:], len(weights)) - 1)
    return Quadrature(draws.take(middles), np.log(mass + 1e-300), scattered=True)
