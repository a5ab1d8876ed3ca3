"""The terms that a mechanism may be built from, and what each must earn to be used."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from causalgauge.mechanisms.features.columns import (
    SPLINE_SIZE,
    ColumnFeatures,
    Expansion,
    Spline,
    Step,
)
from causalgauge.mechanisms.features.levels import LevelMeans
from causalgauge.mechanisms.features.terms import Factor, Inputs, Product, Term
from causalgauge.numerics.arrays import Floats

_FINE_CURVE, _GENTLE_CURVE = 40, 6
_PAIR_SIZES = (1, 4, 8)
_MOST_TRIPLES = 300
# A feature's prior variance falls with this power of its roughness.
_DECAY = 1.5
_ROWS_PER_REQUIRED_LINE = 3
# A required line is barely shrunk, or its effect would leak to the parents that resemble it.
_LEAST_FOR_LINE, _LEAST_FOR_LEVELS = 1.0, 1e-4


@dataclass(frozen=True, eq=False)
class Candidate:
    """A term, the relative prior variances of its features, and its penalty.

    It is used if it raises the log marginal likelihood by `penalty` nats, and always if that is
    minus infinity. A `screened` one is weighed only if the residuals point to it. The
    variances are scaled by at least `least`.
    """

    term: Term
    shape: Floats
    penalty: float
    screened: bool = False
    least: float = 0.0

    @property
    def size(self) -> int:
        """The number of features."""
        return len(self.shape)


class Candidates:
    """The candidate terms of one target. Each is made once, so that terms can be compared."""

    def __init__(self, parents: Sequence[ColumnFeatures], inputs: Inputs) -> None:
        self.parents, self.inputs = parents, inputs
        self.is_crowded = is_crowded(inputs.size, len(parents))
        self.by_term: dict[Term, Candidate] = {}
        self._made: dict[object, Candidate] = {}
        self._fine: dict[int, Spline] = {}
        self._choice = math.log(len(parents))

    def lines(self, required: bool) -> list[Candidate]:
        """Return each parent's straight line, or its levels; required if the rows allow."""
        penalty = -math.inf if required and not self.is_crowded else 2 + self._choice
        return [
            self._made_of("line", {k: p.smooth}, 1, penalty) for k, p in enumerate(self.parents)
        ]

    def main_effects(self, detailed: bool, required: bool) -> list[Candidate]:
        """Return the terms of one parent each: lines, and detailed or gentle curves."""
        found = self.lines(required)
        if not required:
            found = [c for c, p in zip(found, self.parents, strict=True) if not p.random_levels]
        size, penalty = (SPLINE_SIZE, 1.0) if detailed else (_GENTLE_CURVE, 2.5)
        penalty += self._choice
        for k, parent in enumerate(self.parents):
            if parent.given is not None:
                found.append(self._made_of("line", {k: parent.given}, 1, penalty))
            for spline in (parent.smooth, parent.given):
                if isinstance(spline, Spline) and spline.basis.size > 1:
                    found.append(self._made_of("curve", {k: spline}, size, penalty, start=1))
        return found

    def refinements(self, terms: Iterable[Term], inputs: Inputs, scores: Floats) -> list[Candidate]:
        """Return finer splines, and the step that the residuals suggest, for curved parents."""
        found = []
        for k in sorted({min(t.parents) for t in terms if t.kind == "curve"}):
            values, smooth = self.inputs.columns[k], self.parents[k].smooth
            levels = len(np.unique(values))
            if levels > _FINE_CURVE and isinstance(smooth, Spline):
                if k not in self._fine:
                    self._fine[k] = Spline.of(values, smooth.transform, _FINE_CURVE)
                found.append(self._made_of("curve", {k: self._fine[k]}, _FINE_CURVE, 4, 1, True))
            if levels > SPLINE_SIZE:
                threshold = _sharpest_jump(inputs.columns[k], scores)
                if (key := (k, threshold)) not in self._made:
                    step = Factor(
                        k, Step(threshold, float(np.mean(values > threshold))), slice(None)
                    )
                    penalty = 3 + math.log(len(values)) / 2
                    self._made[key] = Candidate(Product((step,), "step"), np.ones(1), penalty)
                found.append(self.register(self._made[key]))
        return found

    def interactions(self, terms: Iterable[Term], leading: bool) -> list[Candidate]:
        """Return products of two parents at several resolutions, and of three."""
        found, parents = [], [(k, p) for k, p in enumerate(self.parents) if not p.random_levels]
        penalty = (2.5 if leading else 4) + math.log(max(math.comb(len(parents), 2), 1))
        joined = {term.parents for term in terms}
        for pair in map(dict, combinations(parents, 2)):
            smooth = {k: p.smooth for k, p in pair.items()}
            finely = leading and (len(parents) <= 4 or frozenset(pair) in joined)
            for size in _PAIR_SIZES if finely else _PAIR_SIZES[:2]:
                found.append(self._made_of("product", smooth, size, penalty, screened=True))
            given = {k: p.given or p.smooth for k, p in pair.items()}
            found.append(self._made_of("product", given, 1, penalty, screened=True))
        triples = math.comb(len(parents), 3)
        for triple in combinations(parents, 3) if leading and triples <= _MOST_TRIPLES else ():
            smooth, penalty = {k: p.smooth for k, p in triple}, 4 + math.log(triples)
            found.append(self._made_of("product", smooth, 1, penalty, screened=True))
        return list(dict.fromkeys(found))

    def register(self, candidate: Candidate) -> Candidate:
        """Remember the candidate behind a term, so that the term can be weighed again."""
        self.by_term[candidate.term] = candidate
        return candidate

    def _made_of(
        self,
        kind: str,
        expansions: Mapping[int, Expansion],
        size: int,
        penalty: float,
        start: int = 0,
        screened: bool = False,
    ) -> Candidate:
        """Return the product of each of these parents' leading features."""
        factors = tuple(Factor.leading(k, e, size, start) for k, e in expansions.items())
        key = (*((f.parent, f.expand, len(f.roughness)) for f in factors), start, penalty)
        if key not in self._made:
            # Square roots add as squared frequencies do, which makes the penalty isotropic.
            total = reduce(np.add.outer, (np.sqrt(f.roughness) for f in factors)).ravel() ** 2
            shape = (total / total.min()) ** -_DECAY
            is_line = len(total) == 1 or isinstance(factors[0].expand, LevelMeans)
            least = _LEAST_FOR_LINE if is_line else _LEAST_FOR_LEVELS
            self._made[key] = Candidate(
                Product(factors, kind), shape, penalty, screened, least if penalty < 0 else 0.0
            )
        return self.register(self._made[key])


def is_crowded(rows: int, parents: int) -> bool:
    """Return whether the rows are too few to give every parent a line."""
    return rows < _ROWS_PER_REQUIRED_LINE * parents


def _sharpest_jump(values: Floats, scores: Floats) -> float:
    """Return the value at which the scores just above differ most from those just below."""
    order = np.argsort(values, kind="stable")
    ordered, sums = values[order], np.cumsum(scores[:, order], axis=1)
    window = max(len(values) // 40, 3)
    jumps = sums[:, 2 * window :] - 2 * sums[:, window:-window] + sums[:, : -2 * window]
    between = np.diff(ordered)[window : len(values) - window] > 0
    return float(ordered[window + np.argmax((jumps**2).sum(axis=0) * between)])
