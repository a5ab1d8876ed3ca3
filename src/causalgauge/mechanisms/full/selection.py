"""The terms of one predictor and their smoothness, chosen by marginal likelihood.

The log-likelihood is taken as quadratic around the current fit, with outputs independent. One Gram
matrix then answers every question of adding, dropping or smoothing a term (Tipping and Faul 2003).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dtrtrs

from causalgauge.mechanisms.features.levels import LevelEffects
from causalgauge.mechanisms.features.terms import INTERCEPT, Inputs, Predictor, Term
from causalgauge.mechanisms.full.absorption import LevelSums
from causalgauge.mechanisms.full.candidates import Candidate
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import cholesky, solve_factored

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
    squares: Floats | None = None,
) -> Predictor:
    """Return the predictor with the terms that pay their penalty, after one Newton step.

    `candidates` includes those of its present terms. `scores` and `weights` are the (outputs, rows)
    first and negated second derivatives, and `largest` bounds any prior variance. `levels` are the
    effects that add to this predictor. Where a row stands for several, `squares` sums their
    squared scores.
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
    weighed += _shortlist(fresh, inputs, scores, weights, scores**2 if squares is None else squares)
    pool = _Pool(predictor, weighed, inputs, scores, weights, largest, levels)
    priors = dict(predictor.priors)
    absent = [candidate for candidate in weighed if candidate.term not in priors]
    waiting = []
    for size in dict.fromkeys(candidate.size for candidate in absent):
        alike = [candidate for candidate in absent if candidate.size == size]
        waiting += [(*found, c) for found, c in zip(pool.weigh(alike, priors), alike, strict=True)]
    waiting.sort(key=lambda entry: absent.index(entry[2]))
    for odds, prior, candidate in sorted(waiting, key=lambda entry: -round(entry[0], 6)):
        if odds > 0 and len(priors) > len(predictor.priors):
            ((odds, prior),) = pool.weigh([candidate], priors)
        if odds > 0:
            priors[candidate.term] = prior
    # Later terms may have made earlier ones smoother, or needless.
    for candidate in reversed(weighed):
        if candidate.term in priors and not _is_free(candidate, predictor):
            ((odds, priors[candidate.term]),) = pool.weigh([candidate], priors)
            if odds <= 0:
                del priors[candidate.term]
    return replace(predictor, priors=priors, coefficients=pool.solve(priors))


def _is_free(candidate: Candidate, predictor: Predictor) -> bool:
    """Return whether this is a required line, with a prior that is wide enough for its slope."""
    if candidate.penalty > -np.inf or candidate.least < 1 or candidate.term not in predictor.priors:
        return False
    slopes = dict(predictor.pieces())[candidate.term]
    return bool((slopes**2 < predictor.priors[candidate.term]).all())


def _shortlist(
    candidates: list[Candidate], inputs: Inputs, scores: Floats, weights: Floats, squares: Floats
) -> list[Candidate]:
    """Return the candidates whose features, taken one at a time, correlate most with the scores."""
    # The scores' own squares count too, or noise that varies would pass for an effect.
    promise, variances = [], np.vstack([weights, squares])
    for candidate in candidates:
        design = candidate.term.design(inputs)
        chance = (variances @ design.T**2).reshape(2, len(scores), -1)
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
                sums = LevelSums.of(slice(None), members, own, design * own)
                solve = sums.solver(levels.precision)
                self.grams[k] -= sums.cross.T @ solve(sums.cross)
                effects = solve(members @ response[k][:, None])[:, 0]
                response[k] -= own * (effects @ members)
        self.moments = response @ design.T
        self.largest, self._factored = largest, (b"", list[Floats]())
        # The outputs of a softmax sum to nothing, so one of them is counted twice.
        self.share = 1 - 1 / len(weights) if len(weights) > 1 else 1.0

    def weigh(
        self, candidates: Sequence[Candidate], priors: Mapping[Term, Floats]
    ) -> list[tuple[float, Floats]]:
        """Return each term's best gain in log marginal likelihood less its penalty, and that prior.

        The terms have one size, and are each weighed beside the rest of `priors`. Arrays are
        (outputs, terms, ...).
        """
        others = {term: prior for term, prior in priors.items() if term is not candidates[0].term}
        own, rest = np.array([self.places[c.term] for c in candidates]), self._places(others)
        gram = self.grams[:, own[..., None], own[:, None]]
        right = np.dstack([self.grams[:, rest[:, None], own.ravel()], self.moments[:, rest]])
        whitened = self._whitened(others, rest, right).mT
        cross = whitened[:, :-1].reshape(len(gram), *own.shape, -1)
        moments = self.moments[:, own] - (cross @ whitened[:, None, -1, :, None])[..., 0]
        # Rounding leaves noise where the other terms explain a feature fully.
        left = gram * (1 + 1e-10 * np.eye(own.shape[1])) - cross @ cross.mT
        roots = np.sqrt([candidate.shape for candidate in candidates])
        sizes, pulls = left[..., 0] * roots**2, roots * moments
        if own.shape[1] > 1:
            sizes, axes = np.linalg.eigh(roots[..., None] * left * roots[:, None])
            pulls = (pulls[:, :, None] @ axes)[:, :, 0]
        grown = (
            1 + np.maximum(sizes, np.maximum(1e-15 * sizes[..., -1:], 0))[..., None] * _VARIANCES
        )
        gains = (pulls[..., None] ** 2 * _VARIANCES / grown - np.log(grown)).sum(axis=(0, 2))
        found = []
        for candidate, gain in zip(candidates, 0.5 * self.share * gains, strict=True):
            # The bound need only bind the smoothest features, as rough ones have far less variance.
            most = self.largest / max(candidate.shape.min(), 1e-3)
            low, high = _VARIANCES.searchsorted((0.99 * candidate.least, 1.01 * most))
            best = low + gain[low:high].round(6).argmax()
            prior = np.minimum(candidate.shape * _VARIANCES[best], self.largest)
            found.append((gain[best] - candidate.penalty, prior))
        return found

    def solve(self, priors: Mapping[Term, Floats]) -> Floats:
        """Return the posterior mean of these terms' coefficients."""
        places = self._places(priors)
        pairs = zip(self._factors(priors, places), self.moments[:, places], strict=True)
        coefficients = np.array([solve_factored(*pair) for pair in pairs])
        coefficients[:, 0] += self.centre
        return coefficients

    def _places(self, priors: Mapping[Term, Floats]) -> Ints:
        return np.concatenate([self.places[term] for term in priors])

    def _whitened(self, priors: Mapping[Term, Floats], places: Ints, right: Floats) -> Floats:
        pairs = zip(self._factors(priors, places), right, strict=True)
        return np.array([dtrtrs(factor, own, 1)[0] for factor, own in pairs])

    def _factors(self, priors: Mapping[Term, Floats], places: Ints) -> list[Floats]:
        """Return the Cholesky factors of these terms' precision. The last ones are kept."""
        precision = 1 / np.concatenate(list(priors.values()))
        if (key := places.tobytes() + precision.tobytes()) != self._factored[0]:
            matrices = self.grams.take(places, axis=1).take(places, axis=2)
            matrices.reshape(len(matrices), -1)[:, :: len(places) + 1] += precision
            self._factored = key, list(map(cholesky, matrices))
        return self._factored[1]
