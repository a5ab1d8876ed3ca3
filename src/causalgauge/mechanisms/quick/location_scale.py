"""The penalised likelihood of a measurement: h(y) = mean(parents) + scale(parents) * noise.

The warp h, curves, products, a varying scale and non-normal noise each enter only where they pay
for themselves. Without them the score is the linear-Gaussian one, which is equal within a Markov
equivalence class.
"""

import math
from typing import NamedTuple

import numpy as np

from causalgauge.mechanisms.features.variable import Warps
from causalgauge.mechanisms.quick.density import FEWEST_FOR_SHAPE, Noise, robust_spread
from causalgauge.mechanisms.quick.shrinkage import Shrunk, regress
from causalgauge.mechanisms.quick.terms import Parents, Terms
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.linear import whitener

_WARP_COST = 2.0  # nats for each of the warp's parameters
_NEWTON_STEPS = 8
# Scales are fitted as under Student's t noise of this many degrees, so that outliers do not steer.
_DEGREES = 5.0
_LOG_SCALE_RANGE = 3.5
# Each of these that the residuals' kurtosis exceeds calls for one robust refit of the mean.
_HEAVY_TAILS = (12.0, 40.0)
# With a log scale of greater variance, a constant one has no chance.
_PLAINLY_VARYING = 0.05


class Fit(NamedTuple):
    """Each row's log-likelihood, the model's cost in nats, and its standardised noise if any.

    It is `uneven` if the size of the mean's errors depends on the parents, warped or not.
    """

    likelihood: Floats
    cost: float
    noise: Floats | None = None
    uneven: bool = False

    @property
    def score(self) -> float:
        """The penalised log-likelihood."""
        return float(self.likelihood.sum()) - self.cost

    def charged(self, nats: float) -> "Fit":
        """Return the fit at a higher cost."""
        return self._replace(cost=self.cost + nats)


class _Mean(NamedTuple):
    """A regression's fitted values and its shrinkage."""

    fitted: Floats
    shrunk: Shrunk


def fit_numeric(warps: Warps, parents: Parents) -> Fit:
    """Return the better of the fits with and without a warp."""
    terms = parents.additive
    if not parents.form.warp:
        own = slice(warps.raw, warps.raw + 1)
        warps = Warps(warps.values[own], warps.slopes[own], 0)
    mean = _regress(warps.values[0], terms)
    options = [(warps.values[0], warps.slopes[0], _WARP_COST * bool(warps.raw), mean)]
    if len(warps.values) > 1 and (weights := _best_warp(warps, terms, mean.shrunk)) is not None:
        values, cost = weights @ warps.values, _WARP_COST * (len(weights) - 1)
        warped = values, weights @ warps.slopes, cost, _regress(values, terms)
        options = [warped] if warps.raw else [*options, warped]
    if warps.raw:
        values = warps.values[warps.raw]
        options.append((values, warps.slopes[warps.raw], 0.0, _regress(values, terms)))
    fits = []
    for values, slopes, cost, mean in options:
        fit = _location_scale(values, parents, mean)
        fits.append(fit._replace(likelihood=fit.likelihood + np.log(slopes), cost=fit.cost + cost))
    return max(fits, key=lambda fit: fit.score)._replace(uneven=any(fit.uneven for fit in fits))


def fit_means(responses: Floats, parents: Parents) -> Fit:
    """Return what additive means gain on (responses, rows) values, with jointly normal noise."""
    means = [_regress(values, parents.additive) for values in responses]
    left = responses - np.reshape([mean.fitted for mean in means], responses.shape)
    gains = _jointly_normal(left) - _jointly_normal(responses - responses.mean(axis=1)[:, None])
    return Fit(gains, sum(mean.shrunk.cost for mean in means))


def _jointly_normal(errors: Floats) -> Floats:
    white = whitener(errors @ errors.T / errors.shape[1] + 1e-4 * np.eye(len(errors)))
    return np.log(white.diagonal()).sum() - ((white @ errors) ** 2).sum(axis=0) / 2


def _regress(values: Floats, terms: Terms, roots: Floats | None = None) -> _Mean:
    """Return the penalised fit, with rows weighted by the squares of `roots` if given."""
    features, layout, white = terms
    if roots is not None:
        features, values = features * roots, values * roots
        white = whitener(features @ features.T)
    total = float(values.dot(values))
    coefficients, shrunk = regress(white, features.dot(values), total, len(values), layout)
    return _Mean(coefficients.dot(terms.features), shrunk)


def _best_warp(warps: Warps, terms: Terms, shrunk: Shrunk) -> Floats | None:
    """Return the increasing mix of the warps under which the noise is most likely normal.

    With R the warps' residual sums of products it maximises -c'Rc / 2 + sum(log(c'slopes)), which
    is concave. Returns None unless that beats the first warp by more than it costs.
    """
    rows = warps.values.shape[1]
    scores = terms.white @ (terms.features @ warps.values.T)
    residual = warps.values @ warps.values.T * (1 + 1e-8) - (scores.T * shrunk.kept) @ scores
    weights = np.zeros(len(residual))
    weights[0] = math.sqrt(rows / max(residual[0, 0], 1e-9))
    slopes, gained, cost = weights @ warps.slopes, 0.0, _WARP_COST * (len(weights) - 1)
    for _ in range(_NEWTON_STEPS):
        ratios, pull = warps.slopes / slopes, residual @ weights
        gradient = ratios.sum(axis=1) - pull
        white = whitener(residual + ratios @ ratios.T)
        step = white @ gradient @ white
        promise = gradient @ step
        if gained + promise < cost:
            return None
        change = step @ ratios
        length = 0.8 / max(-change.min(), 0.8)  # No slope may fall by more than 80% in one step.
        step, growth = length * step, 1 + length * change
        gained += np.log(growth).sum() - step @ (pull + residual @ step / 2)
        weights, slopes = weights + step, slopes * growth
        if promise < 4:
            break
    return weights if gained > cost else None


def _location_scale(values: Floats, parents: Parents, mean: _Mean) -> Fit:
    """Return the fit that starts from this additive mean and adds what else pays."""
    terms = parents.interacting((values - mean.fitted)[None])
    if terms is not parents.additive:
        mean = _regress(values, terms)
    if len(values) < FEWEST_FOR_SHAPE or not parents.variables:
        return _with_noise(values, mean)
    if not parents.form.scale:
        return _constant_scale(values, terms, mean)
    sizes = np.abs(values - mean.fitted)
    scale = _regress(np.log(sizes + 0.2 * robust_spread(sizes)), parents.gentle)
    if not scale.shrunk.occam:
        return _constant_scale(values, terms, mean)
    log_scale = _bounded(scale)
    varying = _varying_scale(values, terms, mean, parents.gentle, log_scale)
    if log_scale.dot(log_scale) > _PLAINLY_VARYING * len(values):
        return varying
    constant = _constant_scale(values, terms, mean)._replace(uneven=True)
    return max(varying, constant, key=lambda fit: fit.score)


def _with_noise(values: Floats, mean: _Mean) -> Fit:
    noise = Noise(residual := values - mean.fitted)
    return Fit(noise.likelihood, mean.shrunk.cost + noise.cost, residual)


def _constant_scale(values: Floats, terms: Terms, mean: _Mean) -> Fit:
    """Least squares follows outliers, so refit where the tails are heavy."""
    for _ in range(_robust_refits(values - mean.fitted)):
        mean = _regress(values, terms, np.sqrt(_trust(values - mean.fitted)))
    return _with_noise(values, mean)


def _varying_scale(
    values: Floats, terms: Terms, mean: _Mean, gentle: Terms, log_scale: Floats
) -> Fit:
    """Refit the mean with weights, then take a step of Fisher scoring for the log scale."""
    roots, residual = np.exp(-log_scale), values - mean.fitted
    refits = _robust_refits(residual * roots)
    for _ in range(max(refits, 1)):
        trusted = roots * np.sqrt(_trust(residual * roots)) if refits else roots
        mean = _regress(values, terms, trusted)
        residual = values - mean.fitted
        share = 1 - _trust(residual * roots)
        total, rows = share.sum(), len(share)
        step = (share - total / rows) * (rows / (2 * (total - share.dot(share)) + 1e-12))
        scale = _regress(log_scale + step, gentle)
        log_scale = _bounded(scale)
        roots = np.exp(-log_scale)
    noise = Noise(residual := residual * roots)
    cost = mean.shrunk.cost + scale.shrunk.cost + noise.cost
    return Fit(noise.likelihood - log_scale, cost, residual, uneven=True)


def _bounded(scale: _Mean) -> Floats:
    """Return the fitted log scale without its level, which the noise's own spread supplies."""
    log_scale = scale.fitted - scale.fitted.sum() / len(scale.fitted)
    return np.minimum(np.maximum(log_scale, -_LOG_SCALE_RANGE), _LOG_SCALE_RANGE)


def _robust_refits(noise: Floats) -> int:
    """Return 0, 1 or 2, by how heavy the tails are."""
    squares = noise * noise
    kurtosis = len(noise) * squares.dot(squares) / (noise.dot(noise) ** 2 + 1e-300)
    return sum(1 for heavy in _HEAVY_TAILS if kurtosis > heavy)


def _trust(noise: Floats) -> Floats:
    """Return the rows' weights under Student's t."""
    squared_width = _DEGREES * robust_spread(np.abs(noise)) ** 2
    return squared_width / (squared_width + noise * noise)
