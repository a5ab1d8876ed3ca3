"""The terms that a mechanism may be built from, and what each must earn to be used."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations

import numpy as np

from causalgauge.data.table import Column
from causalgauge.mechanisms.features.terms import Expansion, Factor, Inputs, Product, Term
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import Basis, normal_scores, spline_basis
from causalgauge.numerics.transform import normaliser, standardiser

_CURVE, _FINE_CURVE, _GENTLE_CURVE = 13, 40, 6
_PAIR_SIZES = (1, 4, 8, 13)
_TRIPLE_SIZES = (1, 3)
_MOST_TRIPLES = 300
# A column with no more values than this has no shape of its own to straighten: ranks serve.
_FEW_VALUES = 12
_ROWS_PER_REQUIRED_LINE = 3
# A required line is barely shrunk, or its effect would leak to the parents that resemble it.
_LEAST_FOR_LINE, _LEAST_FOR_LEVELS = 1.0, 1e-4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A term, the relative prior variances that it may take (one choice a row), and its price.

    It is used if it raises the log marginal likelihood by `price` nats, and always if that is
    minus infinity. A `screened` one is weighed only if the residuals point to it. The
    variances are scaled by at least `least`.
    """

    term: Term
    shapes: Floats
    price: float
    screened: bool = False
    least: float = 0.0

    @property
    def size(self) -> int:
        """The number of features."""
        return self.shapes.shape[1]


@dataclass(frozen=True, eq=False)
class Features:
    """One way to expand a parent, with the roughness of each feature, smoothest first."""

    parent: int
    expand: Expansion
    roughness: Floats
    ordered: bool = True

    def leading(self, size: int, start: int = 0) -> tuple[Factor, Floats]:
        """Return the smoothest features and their roughness; all, for a category."""
        which = slice(start, size) if self.ordered else slice(None)
        return Factor(self.parent, self.expand, which), self.roughness[which]


class Parent:
    """The features of one parent: in a straightened view, and as given if that differs."""

    def __init__(self, position: int, column: Column) -> None:
        self.position, self.values = position, column.values
        self.levels, counts = np.unique(self.values, return_counts=True)
        self.ordered = column.kind != "category" or len(self.levels) <= 2
        self.given: Features | None = None
        self.view: Expansion = standardiser(self.values)
        if not self.ordered:
            shares = counts[:, None] / len(self.values)
            self.smooth = Features(
                position,
                lambda x: (x == self.levels[:, None]) - shares,
                np.ones(len(counts)),
                False,
            )
            return
        linear, bent = self.view, normaliser(self.values)
        if 2 < len(self.levels) <= _FEW_VALUES:
            scores = np.unique(normal_scores(self.values))
            if np.corrcoef(np.interp(self.values, self.levels, scores), self.values)[0, 1] < 0.97:
                self.view = lambda x: np.interp(x, self.levels, scores)
        elif not bent.is_linear:
            self.view = bent
        self.smooth = self._splines(self.view, _CURVE)
        if self.view is not linear:
            self.given = self._splines(linear, _CURVE)

    @cached_property
    def fine(self) -> Features:
        """Enough splines for a mechanism with many turns."""
        return self._splines(self.view, _FINE_CURVE)

    def step(self, threshold: float) -> Factor:
        """Return the indicator of values above a threshold."""
        share = np.mean(self.values > threshold)
        return Factor(self.position, lambda x: (x > threshold)[None] - share, slice(None))

    def _splines(self, view: Expansion, size: int) -> Features:
        basis: Basis = spline_basis(view(self.values), size, evenness=0.5)
        # The line counts as a little smoother than the first curve.
        unit = max(basis.roughness[1], 1e-12) if basis.size > 1 else 1.0
        roughness = np.maximum(basis.roughness / unit, 0.3)
        return Features(
            self.position, lambda x: np.ascontiguousarray(basis.expand(view(x)).T), roughness
        )


class Candidates:
    """The offers for one target's parents. Each is made once, so that terms can be compared."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self.parents = [Parent(position, column) for position, column in enumerate(columns)]
        self.rows = len(columns[0].values)
        self.is_crowded = self.rows < _ROWS_PER_REQUIRED_LINE * len(columns)
        self.offers: dict[Term, Candidate] = {}
        self._made: dict[object, Candidate] = {}
        self._choice = math.log(len(columns))

    def lines(self, required: bool) -> list[Candidate]:
        """Return each parent's straight line, or its levels; required if the rows allow."""
        price = -math.inf if required and not self.is_crowded else 2 + self._choice
        return [self._offer("line", [p.smooth], 1, price) for p in self.parents]

    def main_effects(self, detailed: bool, required: bool) -> list[Candidate]:
        """Return the terms of one parent each: lines, and detailed or gentle curves."""
        offers = self.lines(required)
        size, price = (_CURVE, 1.0) if detailed else (_GENTLE_CURVE, 2.5)
        price += self._choice
        for parent in self.parents:
            if parent.given is not None:
                offers.append(self._offer("line", [parent.given], 1, price))
            for features in (parent.smooth, parent.given):
                if features is not None and parent.ordered and len(features.roughness) > 1:
                    offers.append(self._offer("curve", [features], size, price, start=1))
        return offers

    def refinements(self, terms: Iterable[Term], inputs: Inputs, scores: Floats) -> list[Candidate]:
        """Return finer splines, and the step that the residuals suggest, for curved parents."""
        offers = []
        for position in sorted({min(t.parents) for t in terms if t.kind == "curve"}):
            parent = self.parents[position]
            if len(parent.levels) > _FINE_CURVE:
                offers.append(self._offer("curve", [parent.fine], _FINE_CURVE, 4, 1, screened=True))
            if len(parent.levels) > _CURVE:
                threshold = _sharpest_jump(inputs.columns[position], scores)
                if (key := (position, threshold)) not in self._made:
                    step = Product((parent.step(threshold),), "step")
                    self._made[key] = Candidate(step, np.ones((1, 1)), 3 + math.log(self.rows) / 2)
                offers.append(self.register(self._made[key]))
        return offers

    def interactions(self, terms: Iterable[Term], leading: bool) -> list[Candidate]:
        """Return products of two parents at several resolutions, and of three."""
        offers = []
        price = (2.5 if leading else 4) + math.log(max(math.comb(len(self.parents), 2), 1))
        joined = {term.parents for term in terms}
        for a, b in combinations(self.parents, 2):
            finely = leading and (len(self.parents) <= 4 or {a.position, b.position} in joined)
            for size in _PAIR_SIZES if finely else _PAIR_SIZES[:2]:
                offers.append(self._offer("product", [a.smooth, b.smooth], size, price, 0, True))
            if a.given or b.given:
                as_given = [a.given or a.smooth, b.given or b.smooth]
                offers.append(self._offer("product", as_given, 1, price, 0, True))
        triples = math.comb(len(self.parents), 3)
        for triple in combinations(self.parents, 3) if leading and triples <= _MOST_TRIPLES else ():
            near = any(len(pair & {p.position for p in triple}) > 1 for pair in joined)
            for size in _TRIPLE_SIZES if near and triples <= 20 else _TRIPLE_SIZES[:1]:
                features = [parent.smooth for parent in triple]
                offers.append(
                    self._offer("product", features, size, 4 + math.log(triples), 0, True)
                )
        return list(dict.fromkeys(offers))

    def register(self, offer: Candidate) -> Candidate:
        """Remember the offer behind a term, so that the term can be weighed again."""
        self.offers[offer.term] = offer
        return offer

    def _offer(
        self,
        kind: str,
        features: list[Features],
        size: int,
        price: float,
        start: int = 0,
        screened: bool = False,
    ) -> Candidate:
        key = (
            *((f, min(size, len(f.roughness)) if f.ordered else 0) for f in features),
            start,
            price,
        )
        if key not in self._made:
            factors, roughness = zip(*(f.leading(size, start) for f in features), strict=True)
            # Square roots add as squared frequencies do, which makes the penalty isotropic.
            total = reduce(np.add.outer, map(np.sqrt, roughness)).ravel() ** 2
            total = total / total.min()
            # A second, steeper decay suits analytic functions seen with little noise.
            shapes = np.array([1 / total, total**-2.5] if total.max() > 1 else [total])
            least = _LEAST_FOR_LINE if len(total) == 1 else _LEAST_FOR_LEVELS
            self._made[key] = Candidate(
                Product(factors, kind), shapes, price, screened, least if price < 0 else 0.0
            )
        return self.register(self._made[key])


def _sharpest_jump(values: Floats, scores: Floats) -> float:
    """Return the value at which the scores just above differ most from those just below."""
    order = np.argsort(values, kind="stable")
    ordered, sums = values[order], np.cumsum(scores[:, order], axis=1)
    window = max(len(values) // 40, 3)
    jumps = sums[:, 2 * window :] - 2 * sums[:, window:-window] + sums[:, : -2 * window]
    between = np.diff(ordered)[window : len(values) - window] > 0
    return float(ordered[window + np.argmax((jumps**2).sum(axis=0) * between)])
