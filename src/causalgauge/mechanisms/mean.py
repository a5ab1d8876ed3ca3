"""Cross-fitted conditional means on a design's features, for doubly robust estimates.

A mean needs no model of the noise, so one penalised Gram solve serves each fold. Each block of
terms has a Gaussian prior whose size maximises the evidence (MacKay 1992).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.special import expit

from causalgauge.mechanisms.boosting import Trees, boosted, working_response
from causalgauge.mechanisms.features.matrix import FeatureMatrix
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import solve_positive, whitener

FOLDS = 5
# Features are held for this many cells at a time, and priors are tuned on this many rows.
_CELLS, _TUNING_ROWS = 12_000_000, 20_000
_TUNING_STEPS, _NEWTON_STEPS = 8, 2
_MOST_PRODUCTS = 300
_ROWS_FOR_TREES = 500

# The normal equations of some terms, and the variance of the noise.
_Equations: TypeAlias = tuple[Floats, Floats, float]


class _Term(NamedTuple):
    """A product of features, by their rows in the stacked expansions; row 0 is the constant."""

    left: int
    right: int
    block: object
    variance: float = 1.0


@dataclass(frozen=True, eq=False)
class MeanModel:
    """One fit for each fold, of which a row is only ever shown the one that never saw it."""

    learner: "Learner"
    terms: Ints
    coefficients: Floats
    logistic: bool
    limits: tuple[float, float]
    # The degrees of freedom that the curve in the learner's `cause` took.
    freedom: float
    trees: Trees | None = None

    def predict(self, causes: Sequence[float | None] = (None,)) -> Floats:
        """Return the (causes, rows) means with the cause at each value, or as it was for None."""
        found = self._linear(causes)
        if self.trees:
            inputs = self.learner.raw(slice(None))
            seen = inputs[:, 0].copy()
            for row, value in zip(found, causes, strict=True):
                inputs[:, 0] = seen if value is None else value
                row += self.trees.predict(inputs, self.learner.folds)
        found = np.clip(found, *self.limits)
        return expit(found) if self.logistic else found

    def _linear(self, causes: Sequence[float | None]) -> Floats:
        learner = self.learner
        found = np.empty((len(causes), learner.design.size))
        for rows in learner.chunks:
            stacked, own = learner.stacked(rows), self.coefficients[learner.folds[rows]].T
            left, right = self.terms
            moved = (left > 0) & (left <= learner.cause_width)
            still = np.einsum(
                "ij,ij,ij->j", stacked[left[~moved]], stacked[right[~moved]], own[~moved]
            )
            # What multiplies each of the cause's features, in each row.
            gather = left[moved] == np.arange(1, learner.cause_width + 1)[:, None]
            slopes = gather @ (stacked[right[moved]] * own[moved])
            for place, value in enumerate(causes):
                if value is None:
                    features = stacked[1 : learner.cause_width + 1]
                else:
                    features = learner.expanded(learner.inputs[0], np.array([value]))
                found[place, rows] = still + (features * slopes).sum(axis=0)
        return found


@dataclass(frozen=True, eq=False)
class Learner:
    """The terms of some complete columns: lines, curves and products, and then boosted `trees`.

    With `has_cause` the first input may be set to other values, and may change every term.
    """

    design: FeatureMatrix
    inputs: Sequence[int]
    weights: Floats
    has_cause: bool = False
    trees: bool = True

    @cached_property
    def folds(self) -> Ints:
        """Each row's fold. Clusters stay whole."""
        return self.design.rows.blocks(FOLDS)

    @cached_property
    def cause_width(self) -> int:
        """The number of the cause's features, which follow the constant."""
        return len(self._variances(self.inputs[0])) if self.has_cause else 0

    @cached_property
    def chunks(self) -> list[slice]:
        """The rows, in runs whose features fit in memory."""
        step = _CELLS // len(self._terms)
        return [slice(start, start + step) for start in range(0, self.design.size, step)]

    def expanded(self, column: int, values: Floats) -> Floats:
        """Return a column's (features, rows): its line in its own units, then its smooth ones."""
        features = self.design.expansions(column)
        smooth = features.smooth(values)[: self._most_curves if features.ordered else None]
        return smooth if features.given is None else np.vstack([features.given(values)[:1], smooth])

    def stacked(self, rows: Ints | slice) -> Floats:
        """Return the constant and every input's features in these rows."""
        return self._stacked[:, rows] if len(self.chunks) == 1 else self._stack(rows)

    def raw(self, rows: Ints | slice) -> Floats:
        """Return the (rows, inputs) values."""
        return np.column_stack([self.design.columns[k].values[rows] for k in self.inputs])

    def fit(self, target: Floats, rough: bool = False) -> MeanModel:
        """Return the cross-fitted mean of a target; one of 0 and 1 gets a logistic link.

        A `rough` fit has no trees, and spends less on tuning its priors.
        """
        logistic = bool(((target == 0) | (target == 1)).all())
        centre, spread = (0.0, 1.0) if logistic else (target.mean(), target.std() or 1.0)
        rows, features, _ = self._training
        y = (target[rows] - centre) / spread
        kept, fits, freedom = self._logistic(y) if logistic else self._least_squares(y, rough)
        fits = spread * fits + centre * (kept == 0)
        reach = np.ptp(target)
        limits = (-12.0, 12.0) if logistic else (target.min() - reach, target.max() + reach)
        terms = np.array([term[:2] for term in self._terms]).T[:, kept]
        trees = None
        if self.trees and not rough and len(rows) >= _ROWS_FOR_TREES and len(self.inputs) > 1:
            fitted = np.clip(fits @ features[kept], *limits)
            folds, weights = self.folds[rows], self.weights[rows]
            trees = boosted(self.raw(rows), target[rows], fitted, folds, weights, logistic)
        return MeanModel(self, terms, fits, logistic, limits, freedom, trees)

    @cached_property
    def _most_curves(self) -> int:
        return int(np.clip(min(self.design.size / 15, 150 / max(len(self.inputs), 1)), 3, 13))

    def _variances(self, column: int) -> Floats:
        features = self.design.expansions(column)
        smooth = 1 / features.smooth.roughness[: self._most_curves if features.ordered else None]
        return smooth if features.given is None else np.append(smooth[:1], smooth)

    def _stack(self, rows: Ints | slice) -> Floats:
        columns = (self.expanded(k, self.design.columns[k].values[rows]) for k in self.inputs)
        return np.vstack([np.ones(len(self.weights[rows])), *columns])

    @cached_property
    def _stacked(self) -> Floats:
        return self._stack(slice(None))

    @cached_property
    def _terms(self) -> list[_Term]:
        """Return the constant, each input's own terms, and the products that the rows can bear."""
        terms, start, gentlest = [_Term(0, 0, "constant")], 1, []
        for column in self.inputs:
            features, variances = self.design.expansions(column), self._variances(column)
            lines = (1 + (features.given is not None)) * features.ordered
            terms += [
                _Term(start + k, 0, (column, min(k, lines)), variance)
                for k, variance in enumerate(variances)
            ]
            # A category's levels all count as lines.
            degrees = np.arange(len(variances)) - lines + 2 if lines else np.ones(len(variances))
            low = [(start + k, int(d)) for k, d in enumerate(degrees.clip(1)) if d <= 4]
            gentlest.append(low if len(low) <= 20 else [])
            start += len(variances)
        room, few = min(_MOST_PRODUCTS, self.design.size // 2), len(self.inputs) <= 6
        products = []
        for (a, first), (b, second) in combinations(enumerate(gentlest), 2):
            modifies = self.has_cause and a == 0
            for left, i in first:
                for right, j in second:
                    if i + j <= (5 if few else 3 if modifies else 2):
                        block = ("product", (a, b) if few else modifies, i + j > 2)
                        rank = (i + j - modifies, not modifies)
                        products.append((rank, _Term(left, right, block, (i * j) ** -2.0)))
        # A kind of product is used whole or not at all, so that the order of columns is nothing.
        for rank in sorted({rank for rank, _ in products}):
            if len(kind := [term for own, term in products if own == rank]) <= room:
                terms, room = terms + kind, room - len(kind)
        return terms

    @cached_property
    def _training(self) -> tuple[Ints, Floats, Floats]:
        """Return the rows that are fitted, their (terms, rows) features and each fold's Gram."""
        rows = self.design.rows.sample(_CELLS // len(self._terms))
        stacked, (left, right) = self.stacked(rows), np.array([t[:2] for t in self._terms]).T
        features = stacked[left]
        features[right > 0] *= stacked[right[right > 0]]
        held, weights = self.folds[rows] == np.arange(FOLDS)[:, None], self.weights[rows]
        return rows, features, np.array([_gram(features[:, own], weights[own]) for own in held])

    def _least_squares(self, y: Floats, rough: bool) -> tuple[Ints, Floats, float]:
        """Return the terms that are kept, each fold's coefficients, and the cause's freedom."""
        rows, features, grams = self._training
        weighted = self.weights[rows] * y
        moments = (weighted * (self.folds[rows] == np.arange(FOLDS)[:, None])) @ features.T
        gram, moment = grams.sum(axis=0), moments.sum(axis=0)

        def equations(kept: Ints, coefficients: Floats, used: float) -> _Equations:
            matrix = gram[kept][:, kept]
            left = weighted @ y - coefficients @ (2 * moment[kept] - matrix @ coefficients)
            return matrix, moment[kept], max(left / max(gram[0, 0] - used, 1), 1e-10)

        kept, ridge, _, freedom = self._tuned(equations, 3 if rough else _TUNING_STEPS)
        others = (gram - grams)[:, kept][:, :, kept] + np.diag(ridge)
        fits = map(solve_positive, others, (moment - moments)[:, kept])
        return kept, np.array(list(fits)), freedom

    def _logistic(self, y: Floats) -> tuple[Ints, Floats, float]:
        """The same, by iteratively reweighted least squares."""
        rows, features, _ = self._training

        def equations(
            kept: Ints, coefficients: Floats, weights: Floats, among: slice
        ) -> _Equations:
            own = features[kept, among]
            working, sure = working_response(y[among], coefficients @ own, weights[among], True)
            return _gram(own, sure), own @ (sure * working), 1.0

        weights, few = self.weights[rows], slice(None, None, len(y) // _TUNING_ROWS + 1)
        kept, ridge, start, freedom = self._tuned(lambda k, c, _: equations(k, c, weights, few))
        fits = np.tile(start, (FOLDS, 1))
        for fold in (*range(FOLDS),) * _NEWTON_STEPS:
            seen = weights * (self.folds[rows] != fold)
            matrix, moments, _ = equations(kept, fits[fold], seen, slice(None))
            fits[fold] = solve_positive(matrix + np.diag(ridge), moments)
        return kept, fits, freedom

    @cached_property
    def _priors(self) -> tuple[Ints, Floats]:
        numbers = dict[object, int]()
        blocks = np.array([numbers.setdefault(term.block, len(numbers)) for term in self._terms])
        return blocks, np.array([term.variance for term in self._terms])

    def _tuned(
        self, equations: Callable[[Ints, Floats, float], _Equations], steps: int = _TUNING_STEPS
    ) -> tuple[Ints, Floats, Floats, float]:
        """Return the terms that earn a place, their ridge, their fit, and the cause's freedom."""
        blocks, shapes = self._priors
        sizes = 0.1 / np.bincount(blocks, shapes) / np.sqrt(blocks.max() + 1)
        kept, (coefficients, used) = np.arange(len(blocks)), np.zeros((2, len(blocks)))
        for _ in range(steps):
            matrix, moments, noise = equations(kept, coefficients, used.sum())
            ridge = noise / (sizes[blocks] * shapes)[kept] * (kept > 0) + 1e-6
            white = whitener(matrix + np.diag(ridge))
            coefficients = white @ moments @ white
            used = np.maximum(1 - ridge * np.vecdot(white.T, white.T), 1e-9)
            freedom = np.bincount(blocks[kept], used, len(sizes))
            squares = np.bincount(blocks[kept], coefficients**2 / shapes[kept], len(sizes))
            sizes = squares / np.maximum(freedom, 1e-9) + 1e-14
            alive = (freedom[blocks[kept]] > 0.02) | (kept == 0)
            kept, ridge, coefficients, used = (x[alive] for x in (kept, ridge, coefficients, used))
        return kept, ridge, coefficients, float(used[(kept > 0) & (kept <= self.cause_width)].sum())


def _gram(features: Floats, weights: Floats) -> Floats:
    scaled = features * np.sqrt(weights)
    return scaled @ scaled.T
