"""Likelihoods of discrete targets in which features act linearly: ordered steps and the softmax."""

import math
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import ndtr, ndtri

from causalgauge.numerics.arrays import Floats, Ints

# Products are sought in this many of a softmax's residuals.
_MOST_RESIDUALS = 3


class Fitted(NamedTuple):
    """Each row's log-likelihood, and what its link needs for the derivatives there.

    Those can then be taken for further features too, as long as their coefficients are zero.
    """

    likelihood: Floats
    state: Floats


class Intervals(NamedTuple):
    """The (2, rows) ends of a probit's noise, its latent mean, and each row's log-likelihood."""

    ends: Floats
    mean: Floats
    likelihood: Floats


class Link(Protocol):
    """A likelihood in which parameters, shape (`own` + features, responses), act linearly.

    The first `own` parameters are the link's intercepts, and the features have no constant.
    """

    own: int
    counts: Floats

    def start(self) -> Floats:
        """Return the link's own parameters when no feature acts."""

    def at(self, parameters: Floats, features: Floats) -> Fitted:
        """Return the rows under these parameters."""

    def residuals(self, fitted: Fitted) -> Floats:
        """Return the (responses, rows) residuals."""

    def gradient(self, fitted: Fitted, features: Floats) -> Floats:
        """Return the gradient of the total log-likelihood."""

    def curvature(self, fitted: Fitted, features: Floats) -> Floats:
        """Return the negative Hessian that all responses share."""


class Steps:
    """The ordered probit: the level says between which thresholds mean + normal noise fell."""

    def __init__(self, codes: Ints, counts: Floats, shares: Floats | None = None) -> None:
        self.codes, self.own, self.counts, self._shares = codes, int(codes.max()), counts, shares
        self._sides = np.array([codes, codes + 1])

    def start(self) -> Floats:
        below = np.cumsum(np.bincount(self.codes, self.counts))
        return ndtri(below[:-1] / below[-1])[:, None]

    def at(self, parameters: Floats, features: Floats) -> Fitted:
        """The state has each row's two ends, and the density at each over the chance between."""
        thresholds = np.concatenate([[-1e3], parameters[: self.own, 0], [1e3]])
        ends, heights = state = np.empty((2, *self._sides.shape))
        np.subtract(thresholds.take(self._sides), parameters[self.own :, 0] @ features, out=ends)
        chance = between(ends)
        np.divide(np.exp(-0.5 * ends**2), math.sqrt(2 * math.pi) * chance, out=heights)
        return Fitted(np.log(chance), state)

    def finest(self, parameters: Floats, features: Floats, fitted: Fitted) -> Intervals:
        """Return the rows' latent intervals, narrowed to where in its step each lies if that pays.

        Between thresholds the latent value is taken as linear in the value's normal score. Without
        this a column would be coarser as an effect than as a cause, which reverses arrows.
        """
        mean = parameters[self.own :, 0] @ features
        whole = Intervals(fitted.state[0], mean, fitted.likelihood)
        if self._shares is None or self.own < 2:
            return whole
        below, upto = self._shares
        borders = np.zeros(self.own + 1)
        np.maximum.at(borders, self.codes, upto)
        scores, thresholds = ndtri(borders[:-1]), parameters[: self.own, 0]
        far = 40 * (thresholds[-1] - thresholds[0]) / (scores[-1] - scores[0])
        ends = np.interp(
            ndtri(self._shares),
            [scores[0] - 40, *scores, scores[-1] + 40],
            [thresholds[0] - far, *thresholds, thresholds[-1] + far],
        )
        share = (upto - below) / np.diff(borders, prepend=0)[self.codes]
        finer = Intervals(ends - mean, mean, np.log(between(ends - mean) / share))
        return max(whole, finer, key=lambda rows: rows.likelihood @ self.counts)

    def _by_threshold(self, lower: Floats, upper: Floats) -> Floats:
        levels = self.own + 1
        sums = np.bincount(self.codes, lower, levels)[1:] + np.bincount(self.codes, upper)[:-1]
        return sums.astype(float)

    def residuals(self, fitted: Fitted) -> Floats:
        return fitted.state[1, :1] - fitted.state[1, 1:]

    def gradient(self, fitted: Fitted, features: Floats) -> Floats:
        lower, upper = fitted.state[1] * self.counts
        own = self._by_threshold(-lower, upper)
        return np.concatenate([own, features @ (lower - upper)])[:, None]

    def curvature(self, fitted: Fitted, features: Floats) -> Floats:
        (low, high), (lower, upper) = fitted.state
        both = -lower * upper * self.counts
        lower = np.maximum(lower * (lower - low), 0) * self.counts
        upper = np.maximum(upper * (upper + high), 0) * self.counts
        beside = np.diag(np.bincount(self.codes, both)[1:-1], 1)
        own = np.diag(self._by_threshold(lower, upper)) + beside + beside.T
        sides = np.zeros((self.own + 2, len(both)))
        sides[self.codes, np.arange(len(both))] = lower + both
        sides[self.codes + 1, np.arange(len(both))] = upper + both
        cross = -sides[1:-1] @ features.T
        weighted = features * np.sqrt(np.maximum(lower + upper + 2 * both, 0))
        return np.vstack([np.hstack([own, cross]), np.hstack([cross.T, weighted @ weighted.T])])


def between(ends: Floats) -> Floats:
    """Return the normal probability between (2, rows) ends."""
    # Mirroring keeps the difference in the left tail, where it is accurate.
    tails = ndtr(ends * np.where(ends[0] > 0, -1.0, 1.0))
    return np.abs(tails[1] - tails[0]) * (ends[1] > ends[0]) + 1e-12


class Softmax:
    """The multinomial logit, in coordinates in which the levels' marginal covariance is I."""

    own = 1

    def __init__(self, codes: Ints, counts: Floats) -> None:
        self.counts = counts
        self._observed = codes * len(codes) + np.arange(len(codes))
        self._shares = np.bincount(codes, counts) / counts.sum()
        root = np.sqrt(self._shares)
        self._axes = (
            np.linalg.eigh(np.eye(len(root)) - np.outer(root, root))[1][:, 1:] / root[:, None]
        )

    def start(self) -> Floats:
        return np.zeros((1, len(self._shares) - 1))

    def at(self, parameters: Floats, features: Floats) -> Fitted:
        """The state has each level's chance in each row, less 1 for the level observed."""
        slopes = self._axes @ parameters.T
        # In place, as with many levels fresh arrays cost more than the arithmetic.
        chances = slopes[:, 1:] @ features
        chances += (slopes[:, 0] + np.log(self._shares))[:, None]
        chances -= chances.max(axis=0)
        np.exp(chances, out=chances)
        chances *= 1 / chances.sum(axis=0)
        observed = chances.take(self._observed)
        chances.put(self._observed, observed - 1)
        return Fitted(np.log(observed + 1e-300), chances)

    def residuals(self, fitted: Fitted) -> Floats:
        return -self._axes.T[:_MOST_RESIDUALS] @ fitted.state

    def gradient(self, fitted: Fitted, features: Floats) -> Floats:
        # The levels' errors sum to 0, so the last one's follow from the others.
        errors = fitted.state[:-1] * self.counts
        sums = np.vstack([errors.sum(axis=1), features @ errors.T])
        return sums @ (self._axes[-1] - self._axes[:-1])

    def curvature(self, fitted: Fitted, features: Floats) -> Floats:
        """Each row weighs by the mean eigenvalue of its covariance, exactly so for two levels."""
        errors = np.abs(fitted.state)
        trace = (1 / self._shares) @ (errors * (1 - errors))
        roots = np.sqrt(trace * self.counts / (len(errors) - 1))
        weighted = np.vstack([roots, features * roots])
        return weighted @ weighted.T
