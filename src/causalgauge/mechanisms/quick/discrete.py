"""The penalised likelihood of a discrete target: a table, ordered steps, or a softmax."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.mechanisms.quick.shrinkage import Layout, shrink
from causalgauge.mechanisms.quick.terms import Parents, Terms
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import whitener

# A table's prior weighs as much as this many rows, or this share of them if that is less.
_PRIOR_ROWS, _PRIOR_SHARE = 16.0, 0.05
# A table that is nearly a rule may take a prior that is this much lighter, for so many nats.
_LIGHTER, _LIGHTER_COST = 0.15, 3.0
# A weak prior on all coefficients, which keeps them finite when levels separate exactly.
_WEAK_PRECISION = 0.01
_MOST_STEPS = 25


def fit_table(codes: Ints, cells: Ints, parents: Iterable[Ints]) -> Fit:
    """Return the BDe score of a target, given its parents' codes and each row's cell among them.

    The prior's rows come from one distribution in which all columns are independent, so Markov
    equivalent graphs score the same under it.
    """
    shares = _prior_shares(codes)
    shape = int(cells.max()) + 1, len(shares)
    counts = np.bincount(cells * shape[1] + codes, minlength=math.prod(shape)).reshape(shape)
    totals, (cell, level) = counts.sum(axis=1), counts.nonzero()
    example = np.zeros(len(counts), np.intp)
    example[cells] = np.arange(len(cells))
    prior = np.full(len(counts), min(_PRIOR_ROWS, _PRIOR_SHARE * len(codes)))
    for parent in parents:
        prior *= _prior_shares(parent)[parent[example]]
    priors = np.outer([1, _LIGHTER], prior)
    each = priors[:, cell] * shares[level]
    usual, lighter = (gammaln(priors) - gammaln(priors + totals)).sum(axis=1) + (
        gammaln(each + counts[cell, level]) - gammaln(each)
    ).sum(axis=1)
    likelihood = np.log(counts[cells, codes] / totals[cells])
    return Fit(likelihood, float(likelihood.sum() - max(usual, lighter - _LIGHTER_COST)))


def _prior_shares(codes: Ints) -> Floats:
    """Return shares between equal ones, which overrate rare levels, and the observed ones, which
    leave a rare level no room to be common in some cell."""
    roots = np.sqrt(np.bincount(codes))
    return roots / roots.sum()


class Link(Protocol):
    """A likelihood in which parameters, shape (`own` + features, responses), act linearly.

    The first `own` parameters are the link's intercepts, and the features have no constant.
    """

    own: int
    counts: Floats

    def start(self) -> Floats:
        """Return the link's own parameters when no feature acts."""

    def evaluate(self, parameters: Floats, features: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's log-likelihood, the total's gradient, and the rows' residuals."""

    def curvature(self, parameters: Floats, features: Floats) -> Floats:
        """Return the negative Hessian that all responses share."""


class Steps:
    """The ordered probit: the level says between which thresholds mean + normal noise fell."""

    def __init__(self, codes: Ints, levels: int, counts: Floats) -> None:
        self.codes, self.own, self.counts = codes, levels - 1, counts
        self._sides = np.array([codes, codes + 1])

    def start(self) -> Floats:
        below = np.cumsum(np.bincount(self.codes, self.counts))
        return ndtri(below[:-1] / below[-1])[:, None]

    def _ends(self, parameters: Floats, features: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's lower and upper end, the density there over the chance between
        them, and that chance."""
        thresholds = np.concatenate([[-1e3], parameters[: self.own, 0], [1e3]])
        ends = thresholds[self._sides] - parameters[self.own :, 0] @ features
        # Mirroring keeps the difference in the left tail, where it is accurate.
        tails = ndtr(ends * np.where(ends[0] > 0, -1.0, 1.0))
        chance = np.abs(tails[1] - tails[0]) * (ends[1] > ends[0]) + 1e-12
        return ends, np.exp(-0.5 * ends**2) / (math.sqrt(2 * math.pi) * chance), chance

    def _by_threshold(self, lower: Floats, upper: Floats) -> Floats:
        levels = self.own + 1
        sums = np.bincount(self.codes, lower, levels)[1:] + np.bincount(self.codes, upper)[:-1]
        return sums.astype(float)

    def evaluate(self, parameters: Floats, features: Floats) -> tuple[Floats, Floats, Floats]:
        _, (lower, upper), chance = self._ends(parameters, features)
        residual = lower - upper
        own = self._by_threshold(-lower * self.counts, upper * self.counts)
        gradient = np.concatenate([own, features @ (residual * self.counts)])
        return np.log(chance), gradient[:, None], residual[None]

    def curvature(self, parameters: Floats, features: Floats) -> Floats:
        (low, high), (lower, upper), _ = self._ends(parameters, features)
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
        return np.block([[own, cross], [cross.T, weighted @ weighted.T]])


class Softmax:
    """The multinomial logit, in coordinates in which the levels' marginal covariance is I."""

    own = 1

    def __init__(self, codes: Ints, levels: int, counts: Floats) -> None:
        self.counts = counts
        self._observed = codes, np.arange(len(codes))
        self._shares = np.bincount(codes, counts) / counts.sum()
        root = np.sqrt(self._shares)
        self._axes = np.linalg.eigh(np.eye(levels) - np.outer(root, root))[1][:, 1:] / root[:, None]

    def start(self) -> Floats:
        return np.zeros((1, len(self._shares) - 1))

    def _chances(self, parameters: Floats, features: Floats) -> Floats:
        slopes = self._axes @ parameters.T
        logits = slopes[:, 1:] @ features + (slopes[:, 0] + np.log(self._shares))[:, None]
        chances = np.exp(logits - logits.max(axis=0))
        return chances / chances.sum(axis=0)

    def evaluate(self, parameters: Floats, features: Floats) -> tuple[Floats, Floats, Floats]:
        chances = self._chances(parameters, features)
        likelihood = np.log(chances[self._observed] + 1e-300)
        chances[self._observed] -= 1
        residuals = -self._axes.T @ chances
        weighted = residuals * self.counts
        return likelihood, np.vstack([weighted.sum(axis=1), features @ weighted.T]), residuals

    def curvature(self, parameters: Floats, features: Floats) -> Floats:
        """Each row weighs by the mean eigenvalue of its covariance, exactly so for two levels."""
        chances = self._chances(parameters, features)
        trace = (1 / self._shares) @ (chances * (1 - chances))
        roots = np.sqrt(trace * self.counts / (len(chances) - 1))
        weighted = np.vstack([roots, features * roots])
        return weighted @ weighted.T


class _Climbed(NamedTuple):
    """A fit, the parameters behind it, and each row's residuals."""

    fit: Fit
    parameters: Floats
    residuals: Floats


def fit_link(link: Link, parents: Parents) -> Fit:
    """Return the fit of the parents' plain terms, and of those curves and products that pay."""
    features, (free, blocks, degrees), _ = additive = parents.additive
    penalised = 1 + parents.plain - free
    layout = Layout(free, blocks[:penalised], degrees[:penalised])
    best = _climb(link, features[1 : 1 + parents.plain], layout, link.start())
    # The first priors were chosen far from the top, so even the same terms are worth a second go.
    if blocks:
        best = _better(link, best, additive)
    if (terms := parents.interacting(best.residuals[:3], link.counts)) is not additive:
        best = _better(link, best, terms)
    return best.fit


def _better(link: Link, known: _Climbed, terms: Terms) -> _Climbed:
    rival = _climb(link, terms.features[1:], terms.layout, known.parameters)
    return max(known, rival, key=lambda one: one.fit.likelihood @ link.counts - one.fit.cost)


def _climb(link: Link, features: Floats, layout: Layout, known: Floats) -> _Climbed:
    """Choose priors by the quadratic approximation at the known parameters, and fit under them."""
    free = link.own + layout.free - 1
    start = np.zeros((link.own + len(features), known.shape[1]))
    start[: len(known)] = known
    gram = link.curvature(start, features)
    ridge = np.zeros((len(gram), 1))
    ridge[link.own :] = _WEAK_PRECISION
    white = whitener(gram + np.diagflat(ridge))
    position = white @ (gram @ start + ridge * start)
    scores = position + white @ (link.evaluate(start, features)[1] - ridge * start)
    kept, occam, _ = shrink((scores**2).sum(axis=1), layout._replace(free=free), start.shape[1])
    # In these coordinates the penalised curvature is I, and a feature that is off stays at 0.
    on = kept > 1e-3
    axes, penalty = white[on].T * np.sqrt(kept[on]), 1 - kept[on, None]

    def height(place: Floats) -> tuple[float, Floats]:
        parameters = axes @ place
        likelihood, gradient, _ = link.evaluate(parameters, features)
        prior = np.vdot(penalty * place, place) + np.vdot(ridge * parameters, parameters)
        slope = axes.T @ (gradient - ridge * parameters) - penalty * place
        return likelihood @ link.counts - prior / 2, slope

    top = _maximise(height, position[on] / np.sqrt(np.maximum(kept[on, None], 0.5)))
    likelihood, _, residuals = link.evaluate(axes @ top, features)
    return _Climbed(Fit(likelihood, occam + np.vdot(penalty * top, top) / 2), axes @ top, residuals)


def _maximise(height: Callable[[Floats], tuple[float, Floats]], position: Floats) -> Floats:
    """Return the top of a concave function whose curvature is near I, by limited-memory BFGS."""
    value, gradient = height(position)
    history: list[tuple[Floats, Floats, float]] = []
    for _ in range(_MOST_STEPS):
        step, shares = gradient, []
        for move, change, bend in reversed(history):
            shares.append(np.vdot(move, step) / bend)
            step = step - shares[-1] * change
        if history:
            step = step * (history[-1][2] / np.vdot(history[-1][1], history[-1][1]))
        for move, change, bend in history:
            step = step + (shares.pop() - np.vdot(change, step) / bend) * move
        if np.vdot(step, gradient) < 0.05 + 2e-5 * abs(value):
            break
        for _ in range(8):
            new_value, new_gradient = height(position + step)
            if new_value > value:
                break
            step = step / 3
        else:
            break
        if (bend := float(np.vdot(step, gradient - new_gradient))) > 0:
            history = [*history[-7:], (step, gradient - new_gradient, bend)]
        position, value, gradient = position + step, new_value, new_gradient
    return position
