"""The terms of one predictor and their smoothness, chosen by marginal likelihood.

The log-likelihood is taken as quadratic around the current fit, with outputs independent. One Gram
matrix then answers every question of adding, dropping or smoothing a term (Tipping and Faul 2003).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from causalgauge.mechanisms.features.levels import LevelEffects
from causalgauge.mechanisms.features.terms import INTERCEPT, Inputs, Predictor, Term
from causalgauge.mechanisms.full.absorption import LevelSums
from causalgauge.mechanisms.full.candidates import Candidate
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import solve_positive

_VARIANCES = np.geomspace(1e-14, 1e8, 67)
# Screened candidates are weighed if this many standard deviations from noise, the likeliest first.
# Small ones cost little, and can hide behind terms that they resemble, so they always are.
_PROMISING, _MOST_SCREENED, _SMALL = 3.0, 6, 16


def select_terms(
    predictor: Predictor,
    candidates: Sequence[Candidate],
    inputs: Inputs,
    scores: Floats,
    weights: Floats,
    largest: float,
    levels: LevelEffects | None = None,
) -> Predictor:
    """Return the predictor with the terms that pay their penalty, after one Newton step.

    `candidates` includes those of its present terms. `scores` and `weights` are the (outputs, rows)
    first and negated second derivatives, and `largest` bounds any prior variance. `levels` are the
    effects that add to this predictor.
    """
    fresh = [
        candidate
        for candidate in candidates
        if candidate.screened and candidate.term not in predictor.priors
    ]
    weighed = [
        candidate
        for candidate in candidates
        if not candidate.screened or candidate.term in predictor.priors
    ]
    weighed += _shortlist(fresh, inputs, scores, weights)
    pool = _Pool(predictor, weighed, inputs, scores, weights, largest, levels)
    priors = dict(predictor.priors)
    waiting = [
        (*pool.weigh(candidate, priors), candidate)
        for candidate in weighed
        if candidate.term not in priors
    ]
    for odds, prior, candidate in sorted(waiting, key=lambda entry: -round(entry[0], 6)):
        if odds > 0 and len(priors) > len(predictor.priors):
            odds, prior = pool.weigh(candidate, priors)
        if odds > 0:
            priors[candidate.term] = prior
    # Later terms may have made earlier ones smoother, or needless.
    for candidate in reversed(weighed):
        if candidate.term in priors:
            odds, priors[candidate.term] = pool.weigh(candidate, priors)
            if odds <= 0:
                del priors[candidate.term]
    return replace(predictor, priors=priors, coefficients=pool.solve(priors))


def _shortlist(
    candidates: list[Candidate], inputs: Inputs, scores: Floats, weights: Floats
) -> list[Candidate]:
    """Return the candidates whose features, taken one at a time, correlate most with the scores."""
    promise = []
    for candidate in candidates:
        design = candidate.term.design(inputs)
        # The scores' own squares count too, or noise that varies would pass for an effect.
        chance = (np.vstack([weights, scores**2]) @ design.T**2).reshape(2, len(scores), -1)
        squares = ((scores @ design.T) ** 2 / (chance.max(axis=0) + 1e-300)).sum(axis=0)
        counts = len(scores) * np.arange(1, len(design) + 1)
        excess = squares[np.argsort(-candidate.shape, kind="stable")].cumsum() - counts
        # A large term must show more than the smaller one inside it.
        promise.append((excess / np.sqrt(2 * counts))[len(design) // 3 :].max())
    ranked = np.argsort(-np.round(promise, 6), kind="stable")[:_MOST_SCREENED]
    return [
        candidates[k] for k in ranked if promise[k] > _PROMISING or candidates[k].size <= _SMALL
    ]


class _Pool:
    """The weighted products of all features on offer, with each other and with the response."""

    def __init__(
        self,
        predictor: Predictor,
        candidates: list[Candidate],
        inputs: Inputs,
        scores: Floats,
        weights: Floats,
        largest: float,
        levels: LevelEffects | None,
    ) -> None:
        designs = {term: term.design(inputs) for term in (INTERCEPT, *(o.term for o in candidates))}
        ends = np.cumsum([len(design) for design in designs.values()])
        self.places = {
            t: np.arange(e - len(d), e) for (t, d), e in zip(designs.items(), ends, strict=True)
        }
        design = np.vstack(list(designs.values()))
        self.centre = predictor.centre
        values = predictor.coefficients @ design[self._places(predictor.priors)]
        response = weights * (values - self.centre[:, None]) + scores
        self.grams = np.array([(root := design * np.sqrt(w)) @ root.T for w in weights])
        if levels:
            members = levels.members(np.array([inputs.columns[k] for k in levels.parents]))
            response += weights * (levels.means @ members)
            for k, own in enumerate(weights):
                sums = LevelSums.of(slice(None), members, response[k], own, design * own)
                follow, effects = sums.solved(levels.precision)
                self.grams[k] -= sums.cross.T @ follow
                response[k] -= own * (effects @ members)
        self.moments = response @ design.T
        self.largest = largest
        # The outputs of a softmax sum to nothing, so one of them is counted twice.
        self.share = 1 - 1 / len(weights) if len(weights) > 1 else 1.0

    def weigh(self, candidate: Candidate, priors: Mapping[Term, Floats]) -> tuple[float, Floats]:
        """Return a term's best gain in log marginal likelihood less its penalty, and that prior."""
        others = {term: prior for term, prior in priors.items() if term is not candidate.term}
        own, rest = self.places[candidate.term], self._places(others)
        cross, gram = self.grams[:, rest[:, None], own], self.grams[:, own[:, None], own]
        explained = self._solve(others, cross)
        moments = self.moments[:, own] - np.einsum("kr,kro->ko", self.moments[:, rest], explained)
        left = gram - cross.transpose(0, 2, 1) @ explained
        roots = np.sqrt(candidate.shape)
        # Rounding leaves noise where the other terms explain a feature fully.
        left = left + 1e-10 * gram * np.eye(len(own))
        sizes, axes = np.linalg.eigh(roots[:, None] * left * roots)
        pulls = np.einsum("ko,koa->ka", roots * moments, axes)[..., None] ** 2
        # The bound need only bind the smoothest features, as rough ones have far less variance.
        most = self.largest / max(candidate.shape.min(), 1e-3)
        variances = _VARIANCES[(0.99 * candidate.least <= _VARIANCES) & (1.01 * most >= _VARIANCES)]
        grown = 1 + np.maximum(sizes, 1e-15 * sizes[..., -1:]).clip(0)[..., None] * variances
        gains = 0.5 * self.share * (pulls * variances / grown - np.log(grown)).sum(axis=(0, 1))
        best = gains.round(6).argmax()
        prior = np.minimum(candidate.shape * variances[best], self.largest)
        return gains[best] - candidate.penalty, prior

    def solve(self, priors: Mapping[Term, Floats]) -> Floats:
        """Return the posterior mean of these terms' coefficients."""
        coefficients = self._solve(priors, self.moments[:, self._places(priors), None])[..., 0]
        coefficients[:, 0] += self.centre
        return coefficients

    def _places(self, priors: Mapping[Term, Floats]) -> Ints:
        return np.concatenate([self.places[term] for term in priors])

    def _solve(self, priors: Mapping[Term, Floats], right: Floats) -> Floats:
        places = self._places(priors)
        matrices = self.grams[:, places[:, None], places]
        matrices = matrices + np.diag(1 / np.concatenate(list(priors.values())))
        return np.array([solve_positive(*pair) for pair in zip(matrices, right, strict=True)])
