"""The penalised likelihood of a discrete target: a table, ordered steps, or a softmax."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from causalgauge.mechanisms.quick.counts import Counts
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.mechanisms.quick.shrinkage import Layout, shrink
from causalgauge.mechanisms.quick.terms import Parents, Terms
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.linear import whitener

# A table's prior weighs as much as this many rows, or this share of them if that is less.
_PRIOR_ROWS, _PRIOR_SHARE = 16.0, 0.05
# Multiples of that weight and their costs in nats: lighter suits a near rule, heavier many levels.
_WEIGHTS, _WEIGHT_COSTS = np.array([[1, 0.15, 5, 25], [0, 3, 3, 3]])
# A weak prior on all coefficients, which keeps them finite when levels separate exactly.
_WEAK_PRECISION = 0.01
_MOST_STEPS = 25
# Products are sought in this many of a softmax's residuals.
_MOST_RESIDUALS = 3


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
    priors = np.outer(_WEIGHTS, prior)
    each = priors[:, cell] * shares[level]
    evidence = (gammaln(priors) - gammaln(priors + totals)).sum(axis=1) + (
        gammaln(each + counts[cell, level]) - gammaln(each)
    ).sum(axis=1)
    likelihood = np.log(counts[cells, codes] / totals[cells])
    return Fit(likelihood, float(likelihood.sum() - (evidence - _WEIGHT_COSTS).max()))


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

    def __init__(self, codes: Ints, counts: Floats, shares: Floats | None = None) -> None:
        self.codes, self.own, self.counts, self._shares = codes, int(codes.max()), counts, shares
        self._sides = np.array([codes, codes + 1])

    def start(self) -> Floats:
        below = np.cumsum(np.bincount(self.codes, self.counts))
        return ndtri(below[:-1] / below[-1])[:, None]

    def _ends(self, parameters: Floats, features: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's lower and upper end, the density there over the chance between
        them, and that chance."""
        thresholds = np.concatenate([[-1e3], parameters[: self.own, 0], [1e3]])
        ends = thresholds[self._sides] - parameters[self.own :, 0] @ features
        chance = _between(ends)
        return ends, np.exp(-0.5 * ends**2) / (math.sqrt(2 * math.pi) * chance), chance

    def within_steps(self, parameters: Floats, features: Floats) -> Floats:
        """Return what each row gains from where in its step it lies, if steps pool values.

        Between thresholds the latent value is taken as linear in the value's normal score. Without
        this a column would be coarser as an effect than as a cause, which reverses arrows.
        """
        if self._shares is None or self.own < 2:
            return np.zeros(len(self.codes))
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
        chance = _between(ends - parameters[self.own :, 0] @ features)
        share = (upto - below) / np.diff(borders, prepend=0)[self.codes]
        gains = np.log(chance / (self._ends(parameters, features)[2] * share))
        return gains * (gains @ self.counts > 0)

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


def _between(ends: Floats) -> Floats:
    """Return the normal probability between (2, rows) ends."""
    # Mirroring keeps the difference in the left tail, where it is accurate.
    tails = ndtr(ends * np.where(ends[0] > 0, -1.0, 1.0))
    return np.abs(tails[1] - tails[0]) * (ends[1] > ends[0]) + 1e-12


class Softmax:
    """The multinomial logit, in coordinates in which the levels' marginal covariance is I."""

    own = 1

    def __init__(self, codes: Ints, counts: Floats) -> None:
        self.counts = counts
        self._observed = codes, np.arange(len(codes))
        self._shares = np.bincount(codes, counts) / counts.sum()
        root = np.sqrt(self._shares)
        self._axes = (
            np.linalg.eigh(np.eye(len(root)) - np.outer(root, root))[1][:, 1:] / root[:, None]
        )

    def start(self) -> Floats:
        return np.zeros((1, len(self._shares) - 1))

    def _chances(self, parameters: Floats, features: Floats) -> Floats:
        slopes = self._axes @ parameters.T
        # In place, as with many levels fresh arrays cost more than the arithmetic.
        chances = slopes[:, 1:] @ features
        chances += (slopes[:, 0] + np.log(self._shares))[:, None]
        chances -= chances.max(axis=0)
        np.exp(chances, out=chances)
        chances *= 1 / chances.sum(axis=0)
        return chances

    def evaluate(self, parameters: Floats, features: Floats) -> tuple[Floats, Floats, Floats]:
        chances = self._chances(parameters, features)
        likelihood = np.log(chances[self._observed] + 1e-300)
        chances[self._observed] -= 1
        sums = np.vstack([self.counts, features * self.counts]) @ chances.T
        return likelihood, -sums @ self._axes, -self._axes.T[:_MOST_RESIDUALS] @ chances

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
    features: Floats


def fit_link(link: Link, parents: Parents) -> Fit:
    """Return the fit of the parents' plain terms, and of those curves and products that pay."""
    additive = parents.additive
    best = _climb(link, additive.features[1 : 1 + parents.plain], _plain(parents))
    # The first priors were chosen far from the top, so even the same terms are worth a second go.
    if additive.layout.blocks:
        best = _better(link, best, additive)
    if (terms := parents.interacting(best.residuals, link.counts)) is not additive:
        best = _better(link, best, terms)
    if not isinstance(link, Steps):
        return best.fit
    finer = link.within_steps(best.parameters, best.features)
    return best.fit._replace(likelihood=best.fit.likelihood + finer)


def fit_counts(values: Floats, parents: Parents, inflated: bool = False) -> Fit:
    """Return the fit of a log mean that is a sum of the parents' plain terms.

    Steps describe any curve about as well, so what this adds is parsimony. If `inflated`, a share
    of the rows is zero whatever the parents, and EM weighs the zeros (Lambert 1992).
    """
    features, zero = parents.additive.features[1 : 1 + parents.plain], values == 0
    weights = np.where(zero & inflated, 0.2, 1.0)
    means = np.full(len(values), (values @ weights + 1e-9) / weights.sum())
    for _ in range(4 if inflated else 2):
        link = Counts(values, weights, means)
        best = _climb(link, features, _plain(parents))
        means, extra = link.means(best.parameters, features), 1 - weights.mean()
        counted = best.fit.likelihood + math.log1p(-extra)
        likelihood = np.where(zero, np.logaddexp(counted, math.log(extra + 1e-300)), counted)
        weights = np.exp(counted - likelihood)
    return Fit(likelihood, best.fit.cost + inflated * math.log(len(values)) / 2)


def _plain(parents: Parents) -> Layout:
    free, blocks, degrees = parents.additive.layout
    penalised = 1 + parents.plain - free
    return Layout(free, blocks[:penalised], degrees[:penalised])


def _better(link: Link, known: _Climbed, terms: Terms) -> _Climbed:
    rival = _climb(link, terms.features[1:], terms.layout, known)
    return max(known, rival, key=lambda one: one.fit.likelihood @ link.counts - one.fit.cost)


def _climb(link: Link, features: Floats, layout: Layout, known: _Climbed | None = None) -> _Climbed:
    """Choose priors by the quadratic approximation at a known fit, and fit under them."""
    free, first = link.own + layout.free - 1, known.parameters if known else link.start()
    start = np.zeros((link.own + len(features), first.shape[1]))
    start[: len(first)] = first
    gram = link.curvature(start, features)
    ridge = np.zeros((len(gram), 1))
    ridge[link.own :] = _WEAK_PRECISION
    white = whitener(gram + np.diagflat(ridge))
    position = white @ (gram @ start + ridge * start)
    scores = position + white @ (link.evaluate(start, features)[1] - ridge * start)
    kept, occam, _ = shrink((scores**2).sum(axis=1), layout._replace(free=free), start.shape[1])
    # In these coordinates the penalised curvature is I, and a feature that is off stays at 0.
    on = kept > 1e-3
    if known and not (occam or known.fit.cost):
        return known
    axes, penalty = white[on].T * np.sqrt(kept[on]), 1 - kept[on, None]

    def height(place: Floats) -> tuple[float, Floats, _Climbed]:
        parameters = axes @ place
        likelihood, gradient, residuals = link.evaluate(parameters, features)
        cost = np.vdot(penalty * place, place) / 2
        value = likelihood @ link.counts - cost - np.vdot(ridge * parameters, parameters) / 2
        slope = axes.T @ (gradient - ridge * parameters) - penalty * place
        return (
            value,
            slope,
            _Climbed(Fit(likelihood, occam + cost), parameters, residuals, features),
        )

    return _maximise(height, position[on] / np.sqrt(np.maximum(kept[on, None], 0.5)))


def _maximise(
    height: Callable[[Floats], tuple[float, Floats, _Climbed]], position: Floats
) -> _Climbed:
    """Return the top of a concave function whose curvature is near I, by limited-memory BFGS."""
    value, gradient, top = height(position)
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
            new_value, new_gradient, higher = height(position + step)
            if new_value > value:
                break
            step = step / 3
        else:
            break
        if (bend := float(np.vdot(step, gradient - new_gradient))) > 0:
            history = [*history[-7:], (step, gradient - new_gradient, bend)]
        position, value, gradient, top = position + step, new_value, new_gradient, higher
    return top
