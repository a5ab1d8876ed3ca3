"""A quick, liberal forward search for one target's parents among every source at every lag.

Features are built once for a series and not for each of its lags. Moving the residual forward in
time instead tests all sources at one lag with a single matrix product.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtri

from causalgauge.data.table import Column
from causalgauge.mechanisms.features.columns import ColumnFeatures, Expansion, Indicators
from causalgauge.numerics.arrays import Bools, Floats, Ints
from causalgauge.numerics.basis import normal_scores
from causalgauge.numerics.linear import whitener
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.lags.scope import floor

# The number of useless links that one search is expected to let through.
_LET_THROUGH = 0.3
# A control is a time or a level, which a wandering series follows by chance.
_CONTROL_NATS = 4.0
# Products are tried among this many of the nearest links, on this many rows.
_PRODUCT_LINKS, _PRODUCT_ROWS = 80, 4_000
_LAGS_AT_ONCE = 16
FEWEST_ROWS = 15
_MOST_PARENTS, _ROWS_PER_PARENT = 12, 8


class Features:
    """Each column's leading features, shape (rows, width): a line first, and 0 where missing."""

    def __init__(self, rows: int) -> None:
        self.width = int(np.clip(rows // 40, 2, 8))
        self._known: dict[Column, Floats] = {}
        self._maps: dict[Column, tuple[Expansion, Floats]] = {}

    def __getitem__(self, column: Column) -> Floats:
        if column not in self._known:
            present = ~np.isnan(column.values)
            self._known[column] = np.zeros((len(present), self.width))
            if present.any():
                self._known[column][present] = self.at(column, column.values[present])
        return self._known[column]

    def at(self, column: Column, values: Floats) -> Floats:
        """Return the features that a column would have at these values."""
        if column not in self._maps:
            self._maps[column] = self._leading(column)
        expansion, mixing = self._maps[column]
        return expansion(values).T @ mixing

    def _leading(self, column: Column) -> tuple[Expansion, Floats]:
        """Return a column's expansion, and the matrix that leaves its first orthonormal ones."""
        features = ColumnFeatures.of(column)
        expansion = features.given or features.smooth
        if not isinstance(expansion, Indicators):
            return expansion, np.eye(len(expansion.roughness), self.width)
        commonest = np.argsort(-expansion.shares, kind="stable")[:-1][: self.width]
        shares, mixing = expansion.shares[commonest], np.zeros((len(expansion.shares), self.width))
        mixing[commonest, : len(shares)] = whitener(np.diag(shares) - np.outer(shares, shares)).T
        return expansion, mixing


@dataclass(frozen=True, eq=False)
class Residual:
    """What a regression on some links leaves of the response, on their complete `rows`.

    `errors` has one column for a measurement and several for a category. `inputs` is an
    orthonormal basis of the regressors, and `lines` of their straight parts alone.
    """

    rows: Ints
    errors: Floats
    inputs: Floats
    lines: Floats

    @cached_property
    def probes(self) -> Floats:
        """Orthogonal unit-variance functions of the errors: robust ones, and their size."""
        probes = self.errors
        if probes.shape[1] == 1:
            sizes = np.abs(probes[:, 0] - np.median(probes))
            probes = np.column_stack([normal_scores(probes[:, 0]), normal_scores(sizes)])
            probes = probes - self.inputs @ (self.inputs.T @ probes)
        freedom = max(len(probes) - self.inputs.shape[1], 1)
        return probes @ whitener(probes.T @ probes / freedom + 1e-9 * np.eye(probes.shape[1])).T


class Screen:
    """The search for one equation's parents among the links `allowed` as [lag, source]."""

    def __init__(self, equation: Equation, features: Features, allowed: Bools) -> None:
        self.equation, self.features, self.allowed = equation, features, allowed
        width = features.width
        freedom = np.outer(np.arange(1, width + 1), np.arange(1, 4))
        # The straight line in the first probe gets half the level, and other shapes share the rest.
        shares = np.where(freedom == 1, 0.5, 0.5 / (2 * width))
        self._level = _LET_THROUGH / max(allowed.sum(), 1)
        self._prices = chdtri(freedom, self._level * shares) / 2
        self.price = float(self._prices[0, 0])
        self._lagged: dict[Link, tuple[Floats, Bools]] = {}

    def within(self, allowed: Bools) -> "Screen":
        """Return the search among other links, at no longer lags."""
        screen = Screen(self.equation, self.features, allowed)
        screen._bank, screen._squares = self._bank, self._squares
        screen._lagged = self._lagged
        screen._later = self._later[:, : len(allowed)]
        return screen

    def search(self, start: Iterable[Link], fixed: Collection[Link] = ()) -> list[Link]:
        """Return the starting links and those worth a proper test; none in `fixed` is swapped."""
        chosen = list(dict.fromkeys([*fixed, *start]))
        chosen = self.grown(chosen)
        # An early choice may have been a stand-in for a link that later ones show to be better.
        before = set(chosen)
        for link in [link for link in chosen[:-1] if link not in fixed]:
            others = [other for other in chosen if other != link]
            merits = self.merits(self.residual(others), others)
            best = most_promising(merits)[1]
            better = merits[best.lag, best.source] > max(merits[link.lag, link.source], 0)
            if better and len(self.complete([*others, best])) >= FEWEST_ROWS:
                chosen = [*others, best]
        return chosen if set(chosen) == before else self.grown(chosen)

    def lagged(self, link: Link, rows: Ints) -> Floats:
        """Return a link's features on these rows, zero where it is missing."""
        return self._read(link)[0].take(rows, axis=1).T

    def complete(self, links: Iterable[Link]) -> Ints:
        """Return the rows on which the response and all these links are known."""
        known = ~np.isnan(self.equation.response.values)
        for link in links:
            known &= self._read(link)[1]
        return np.flatnonzero(known)

    def regressors(self, links: Sequence[Link], rows: Ints) -> Floats:
        """Return a constant, each link's line, and as many of their curves as the rows bear."""
        blocks = [self.lagged(link, rows) for link in links]
        stacked = np.vstack([np.ones(len(rows)), *(block.T for block in blocks)])
        return stacked[self.borne(blocks, len(rows))].T

    def borne(self, blocks: Sequence[Floats], rows: int) -> list[int]:
        """Return where the regressors stand among a constant and these blocks of features."""
        starts = range(1, 1 + len(blocks) * self.features.width, self.features.width)
        width = max(rows // (5 * max(len(blocks), 1)), 1)
        curves = (
            start + 1 + np.flatnonzero(block[:, 1:width].any(axis=0))
            for start, block in zip(starts, blocks, strict=True)
        )
        return [0, *starts, *(place for places in curves for place in places.tolist())]

    def responses(self, rows: Ints) -> Floats:
        """Return the target as one column if it has a spread of its own, or else as several."""
        response = self.equation.response
        values = self.features[response][rows]
        if response.kind == "category":
            return values[:, :3]
        return values[:, : 1 if values[:, 1].any() else 2]

    def residual(self, links: Sequence[Link], rows: Ints | None = None) -> Residual:
        """Return what an additive fit on these links leaves, by default on their complete rows."""
        rows = self.complete(links) if rows is None else rows
        inputs, values = orthonormal(self.regressors(links, rows)), self.responses(rows)
        errors = values - inputs @ (inputs.T @ values)
        return Residual(rows, errors, inputs, inputs[:, : len(links) + 1])

    def merits(self, residual: Residual, chosen: Iterable[Link]) -> Floats:
        """Return the nats, as [lag, source], that each link promises beyond a liberal price."""
        sums, left = self._moments(residual)
        gains = (sums**2 / left[:, None]).cumsum(axis=1).cumsum(axis=3) / 2
        merits = (gains - self._prices.T[: gains.shape[1], None]).max(axis=(1, 3))
        merits -= self._beyond_price(len(residual.rows))[:, None]
        merits[0, self.equation.size :] -= _CONTROL_NATS
        merits[~self.allowed] = -np.inf
        for link in chosen:
            if link.lag < len(merits):
                merits[link.lag, link.source] = -np.inf
        return merits

    def _read(self, link: Link) -> tuple[Floats, Bools]:
        """Return a link's (width, rows) features, and the rows on which it is known."""
        if link not in self._lagged:
            before = self.equation.timeline.earlier(link.lag)
            known = ~np.isnan(self.equation.column(link).values)
            features = self.features[self.equation.source(link)].T.take(before, axis=1)
            self._lagged[link] = features * known, known
        return self._lagged[link]

    @cached_property
    def _bank(self) -> np.ndarray:
        return np.hstack([self.features[s] for s in self.equation.sources], dtype=np.float32)

    @cached_property
    def _squares(self) -> np.ndarray:
        return self._bank**2

    @cached_property
    def _later(self) -> Ints:
        """The row that lies each lag after each row, or -1, as [row, lag]."""
        timeline = self.equation.timeline
        later = np.full((len(timeline) + 1, len(self.allowed)), -1)
        for lag in range(len(self.allowed)):
            later[timeline.earlier(lag), lag] = np.arange(len(timeline))
        return later[:-1]

    def _beyond_price(self, rows: int) -> Floats:
        """Return, by lag, what most of the floor on a link's gain adds to its price."""
        floors = np.array([floor(lag) for lag in range(len(self.allowed))])
        return np.maximum(0.7 * floors * rows - self.price, 0.0)

    def grown(self, chosen: list[Link]) -> list[Link]:
        """Return these links, and after them each further one that promises to pay."""
        while len(chosen) < _MOST_PARENTS:
            residual = self.residual(chosen)
            if len(residual.rows) < _ROWS_PER_PARENT * (len(chosen) // 2 + 1):
                break
            merits = self.merits(residual, chosen)
            found = [most_promising(merits)[1]] if merits.max() > 0 else self._pair(residual)
            if not (fresh := [link for link in found if link not in chosen]):
                break
            if len(self.complete([*chosen, *fresh])) < FEWEST_ROWS:
                break
            chosen = [*chosen, *fresh]
        return chosen

    def _moments(self, residual: Residual) -> tuple[Floats, Floats]:
        """Return sums as [lag, probe, source, feature], and the features' unexplained squares."""
        rows, shape = residual.rows, (len(self.allowed), -1, self.features.width)
        both = self._products(np.hstack([residual.probes, residual.lines]), rows, self._bank)
        sums, explained = np.split(both, [residual.probes.shape[1]], axis=1)
        total = self._products(np.ones((len(rows), 1)), rows, self._squares).reshape(shape)
        left = total - (explained**2).sum(axis=1).reshape(shape)
        return sums.reshape(*sums.shape[:2], *shape[1:]), np.maximum(left, 1e-5 * total) + 1e-9

    def _products(self, values: Floats, rows: Ints, features: np.ndarray) -> Floats:
        """Return the sums of (rows, k) values times earlier features, as [lag, k, feature]."""
        # Rows without a successor read the last place, which stays zero.
        weights = np.zeros((len(features) + 1, values.shape[1]), np.float32)
        weights[rows] = values
        sums = np.zeros((len(self.allowed), values.shape[1], features.shape[1]))
        for start in range(0, len(sums), _LAGS_AT_ONCE):
            lags = slice(start, start + _LAGS_AT_ONCE)
            moved = weights.take(self._later[:, lags], axis=0).reshape(len(features), -1)
            sums[lags] = (moved.T @ features).reshape(sums[lags].shape)
        return sums

    def _pair(self, residual: Residual) -> list[Link]:
        """Return two links that matter only together: by their product, or by their difference."""
        links = [Link(int(s), int(lag)) for lag, s in np.argwhere(self.allowed)[:_PRODUCT_LINKS]]
        rows, probe = residual.rows[:_PRODUCT_ROWS], residual.probes[:_PRODUCT_ROWS, :1]
        if len(links) < 2:
            return []
        lags, sources = np.array([[link.lag, link.source] for link in links]).T
        before = np.column_stack([self.equation.timeline.earlier(lag)[rows] for lag in lags])
        lines = self._bank[before, sources * self.features.width] * (before >= 0)
        signed = (lines * probe.astype(np.float32)).T
        products = (signed @ lines) ** 2 / (signed**2 @ lines**2 + 1e-9)
        products = np.triu(products, 1) - chdtri(1, _LET_THROUGH / len(links) ** 2)
        steps = np.argwhere((sources[:, None] == sources) & (lags[:, None] + 1 == lags))
        changes = lines[:, steps[:, 0]] - lines[:, steps[:, 1]]
        spread = ((changes * probe) ** 2).sum(axis=0) + 1e-9
        extra = 2 * self._beyond_price(len(rows))[lags]
        products -= np.maximum.outer(extra, extra)
        moves = (probe[:, 0] @ changes) ** 2 / spread - chdtri(1, self._level / 2)
        moves -= extra[steps[:, 0]]
        if moves.max(initial=0.0) > 0:
            return [links[k] for k in steps[moves.argmax()]]
        best = np.unravel_index(products.argmax(), products.shape)
        return [links[k] for k in best] if products.max() > 0 else []


def orthonormal(columns: Floats) -> Floats:
    """Return the columns made orthonormal in turn; one that adds nothing becomes nearly zero."""
    gram = columns.T @ columns
    return (whitener(gram + 1e-11 * len(columns) * np.eye(len(gram))) @ columns.T).T


def most_promising(merits: Floats) -> tuple[float, Link]:
    """Return the best link and its odds, among those with any merit if there are some.

    The odds allow for later lags being less likely, as the score that judges the link will.
    """
    odds = merits - np.log(np.maximum(np.arange(len(merits)), 1))[:, None]
    odds = np.where(merits > 0, odds, -np.inf) if merits.max() > 0 else odds
    lag, source = np.unravel_index(odds.argmax(), odds.shape)
    return float(odds.max()), Link(int(source), int(lag))
