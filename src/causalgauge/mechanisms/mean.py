"""Cross-fitted conditional means on a design's features, for doubly robust estimates.

A mean needs no model of the noise, so one penalised Gram solve serves each fold. Each block of
terms has a Gaussian prior whose size maximises the evidence (MacKay 1992).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.special import expit

from causalgauge.mechanisms.boosting import Trees, boosted, working_response
from causalgauge.mechanisms.features.mean_terms import FOLDS, MeanTerms, weighted_gram
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import solve_positive, whitener

_TUNING_ROWS, _TUNING_STEPS, _NEWTON_STEPS = 20_000, 8, 2
_ROWS_FOR_TREES = 500

# The normal equations of some terms, and the variance of the noise that each term meets.
_Equations: TypeAlias = tuple[Floats, Floats, Floats]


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
class Learner(MeanTerms):
    """The regression on these terms, with boosted `trees` on what they leave."""

    trees: bool = True

    def fit(self, target: Floats, rough: bool = False) -> MeanModel:
        """Return the cross-fitted mean of a target; one of 0 and 1 gets a logistic link.

        A `rough` fit has no trees, and spends less on tuning its priors.
        """
        logistic = bool(((target == 0) | (target == 1)).all())
        centre, spread = (0.0, 1.0) if logistic else (target.mean(), target.std() or 1.0)
        rows, features, _, basis = self.training
        y = (target[rows] - centre) / spread
        kept, fits, freedom = self._logistic(y) if logistic else self._least_squares(y, rough)
        fits = spread * fits + centre * (kept == 0)
        reach = np.ptp(target)
        limits = (-12.0, 12.0) if logistic else (target.min() - reach, target.max() + reach)
        trees = None
        if self.trees and not rough and len(rows) >= _ROWS_FOR_TREES and len(self.inputs) > 1:
            fitted = np.clip(fits @ features[kept], *limits)
            folds, weights = self.folds[rows], self.weights[rows]
            trees = boosted(self.raw(rows), target[rows], fitted, folds, weights, logistic)
        used = basis[kept].any(axis=0)
        plain = fits @ basis[np.ix_(kept, used)]
        return MeanModel(self, self.factors[:, used], plain, logistic, limits, freedom, trees)

    def _least_squares(self, y: Floats, rough: bool) -> tuple[Ints, Floats, float]:
        """Return the terms that are kept, each fold's coefficients, and the cause's freedom."""
        rows, features, grams, _ = self.training
        weighted = self.weights[rows] * y
        moments = (weighted * (self.folds[rows] == np.arange(FOLDS)[:, None])) @ features.T
        gram, moment = grams.sum(axis=0), moments.sum(axis=0)

        def equations(kept: Ints, coefficients: Floats, used: Floats) -> _Equations:
            matrix = gram[kept][:, kept]
            left = weighted @ y - coefficients @ (2 * moment[kept] - matrix @ coefficients)
            noise = max(left / max(gram[0, 0] - used.sum(), 1), 1e-10)
            factors = self.design_effects(kept, lambda: y - coefficients @ features[kept], used)
            return matrix, moment[kept], noise * factors

        kept, ridge, _, freedom = self._tuned(equations, 3 if rough else _TUNING_STEPS)
        others = (gram - grams)[:, kept][:, :, kept] + np.diag(ridge)
        fits = map(solve_positive, others, (moment - moments)[:, kept])
        return kept, np.array(list(fits)), freedom

    def _logistic(self, y: Floats) -> tuple[Ints, Floats, float]:
        """The same, by iteratively reweighted least squares."""
        rows, features, *_ = self.training

        def step(
            kept: Ints, coefficients: Floats, weights: Floats, among: slice
        ) -> tuple[Floats, Floats]:
            own = features[kept, among]
            working, sure = working_response(y[among], coefficients @ own, weights[among], True)
            return weighted_gram(own, sure), own @ (sure * working)

        def equations(kept: Ints, coefficients: Floats, used: Floats) -> _Equations:
            factors = self.design_effects(
                kept, lambda: y - expit(coefficients @ features[kept]), used
            )
            return *step(kept, coefficients, weights, few), factors

        weights, few = self.weights[rows], slice(None, None, len(y) // _TUNING_ROWS + 1)
        kept, ridge, start, freedom = self._tuned(equations)
        fits = np.tile(start, (FOLDS, 1))
        for fold in (*range(FOLDS),) * _NEWTON_STEPS:
            seen = weights * (self.folds[rows] != fold)
            matrix, moments = step(kept, fits[fold], seen, slice(None))
            fits[fold] = solve_positive(matrix + np.diag(ridge), moments)
        return kept, fits, freedom

    def _tuned(
        self, equations: Callable[[Ints, Floats, Floats], _Equations], steps: int = _TUNING_STEPS
    ) -> tuple[Ints, Floats, Floats, float]:
        """Return the terms that earn a place, their ridge, their fit, and the cause's freedom."""
        blocks, shapes = self.priors
        sizes = 0.1 / np.bincount(blocks, shapes) / np.sqrt(blocks.max() + 1)
        kept, (coefficients, used) = np.arange(len(blocks)), np.zeros((2, len(blocks)))
        for _ in range(steps):
            matrix, moments, noise = equations(kept, coefficients, used)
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
