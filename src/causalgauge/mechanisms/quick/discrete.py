"""The penalised likelihood of a discrete target: a table, ordered steps, or a softmax."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from causalgauge.mechanisms.quick.counts import Counts
from causalgauge.mechanisms.quick.links import Fitted, Link, Steps
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.mechanisms.quick.reshaping import reshaped
from causalgauge.mechanisms.quick.shrinkage import Layout, shrink
from causalgauge.mechanisms.quick.terms import Parents, Terms
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.ascent import maximise
from causalgauge.numerics.linear import whitener

# A table's prior weighs as much as this many rows, or this share of them if that is less.
_PRIOR_ROWS, _PRIOR_SHARE = 16.0, 0.05
# Multiples of that weight and their costs in nats: lighter suits a near rule, heavier many levels.
_WEIGHTS, _WEIGHT_COSTS = np.array([[1, 0.15, 5, 25], [0, 3, 3, 3]])
# A weak prior on all coefficients, which keeps them finite when levels separate exactly.
_WEAK_PRECISION = 0.01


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


class _Climbed(NamedTuple):
    """A fit, the parameters behind it, and its link's state."""

    fit: Fit
    parameters: Floats
    fitted: Fitted
    features: Floats


def fit_link(link: Link, parents: Parents) -> Fit:
    """Return the fit of the parents' plain terms, and of those curves and products that pay."""
    additive = parents.additive
    best = _climb(link, additive.features[1 : 1 + parents.plain], _plain(parents))
    # The first priors were chosen far from the top, so even the same terms are worth a second go.
    if additive.layout.blocks:
        best = _better(link, best, additive)
    if (terms := parents.interacting(link.residuals(best.fitted), link.counts)) is not additive:
        best = _better(link, best, terms)
    if not isinstance(link, Steps):
        return best.fit
    rows = link.finest(best.parameters, best.features, best.fitted)
    fit = best.fit._replace(likelihood=rows.likelihood)
    # At a single threshold, the noise's shape is just another curve in the mean.
    if link.own > 1 and parents.form.scale and (gain := reshaped(rows, link.counts)):
        return Fit(fit.likelihood + gain.likelihood, fit.cost + gain.cost)
    return fit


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
        means, extra = best.fitted.state, 1 - weights.mean()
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
    there = known.fitted if known else link.at(first, features[:0])
    gram = link.curvature(there, features)
    ridge = np.zeros((len(gram), 1))
    ridge[link.own :] = _WEAK_PRECISION
    white = whitener(gram + np.diagflat(ridge))
    position = white @ (gram @ start + ridge * start)
    scores = position + white @ (link.gradient(there, features) - ridge * start)
    kept, occam, _ = shrink((scores**2).sum(axis=1), layout._replace(free=free), start.shape[1])
    # In these coordinates the penalised curvature is I, and a feature that is off stays at 0.
    on = kept > 1e-3
    if known and not (occam or known.fit.cost):
        return known
    axes, penalty = white[on].T * np.sqrt(kept[on]), 1 - kept[on, None]

    def height(place: Floats) -> tuple[float, Floats, _Climbed]:
        parameters = axes @ place
        fitted, cost = link.at(parameters, features), np.vdot(penalty * place, place) / 2
        value = fitted.likelihood @ link.counts - cost - np.vdot(ridge * parameters, parameters) / 2
        slope = axes.T @ (link.gradient(fitted, features) - ridge * parameters) - penalty * place
        return (
            value,
            slope,
            _Climbed(Fit(fitted.likelihood, occam + cost), parameters, fitted, features),
        )

    return maximise(height, position[on] / np.sqrt(np.maximum(kept[on, None], 0.5)))
