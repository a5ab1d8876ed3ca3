"""Pairs of series that are better explained as two noisy readings of one hidden series.

A cause passes its own noise on to its effect, and a reading does not. So the likelihood of a
dynamic one-factor model (Geweke 1977), which reaches the second series some steps after the first,
is compared with that of the best sparse vector autoregression of the pair.
"""

import math

import numpy as np
from scipy.optimize import minimize

from causalgauge.data.rows import Timeline
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.basis import normal_scores
from causalgauge.series.stationarity.own_past import OwnPast

_LONGEST_DELAY, _FURTHER_LAGS = 12, 4
_FEWEST_ROWS = 100
_FIRM_NATS = 3.0
# A reading with less noise than this share is the driver itself.
_LEAST_NOISE = 0.1


def hidden_lead(first: Floats, second: Floats, timeline: Timeline) -> int | None:
    """Return the steps by which a hidden driver reaches `first` sooner, if there is one."""
    pair = [_scores(first), _scores(second)]
    delays = range(-_LONGEST_DELAY, _LONGEST_DELAY + 1)

    def covariance(delay: int) -> float:
        early, late = pair if delay >= 0 else pair[::-1]
        return float(np.nansum(timeline.lagged(early, abs(delay)) * late))

    delay = max(delays, key=lambda delay: abs(covariance(delay)))
    # Each series now, then each a step back, and so on.
    lags, series = np.divmod(np.arange(2 * (abs(delay) + _FURTHER_LAGS + 1)), 2)
    stack = np.array([timeline.lagged(pair[s], lag) for lag, s in zip(lags, series, strict=True)])
    stack = stack[:, ~np.isnan(stack).any(axis=0)]
    if (rows := stack.shape[1]) < _FEWEST_ROWS:
        return None
    moments = stack @ stack.T / rows + 1e-9 * np.eye(len(stack))
    start = [0.7, 0.7, math.copysign(0.7, covariance(delay)), 0.0, 0.0]
    fit = minimize(
        _factor_loss,
        start,
        (moments, series, lags, delay),
        method="L-BFGS-B",
        bounds=[(-0.995, 0.995)] * len(start),
        options={"maxiter": 40, "ftol": 1e-6},
    )
    # Five parameters, the two variances and the delay.
    nats = rows * (_autoregression_loss(moments, rows) - fit.fun) - 8 * math.log(rows) / 2
    noisy = (1 - fit.x[1:3] ** 2).min() > _LEAST_NOISE
    return delay if noisy and nats > _FIRM_NATS else None


def shares_only_noise(cause: Floats, effect: Floats, timeline: Timeline) -> bool:
    """Return whether correlated surprises fit clearly better than a plain effect within a step.

    They cannot where that effect's noise has the memory of its cause (Hendry and Mizon 1978).
    """
    x, y = (OwnPast(values + 0 * (cause + effect), timeline) for values in (cause, effect))
    if not (x.usable and y.usable):
        return False
    taps = np.append(1.0, -x.weights())
    rest = OwnPast(y.values - x.values * y.component(x.values[:, None]), timeline)
    if not rest.usable:
        return False
    nats = y.evidence(x.block[:, : len(taps)] @ taps[:, None]) - rest.evidence()
    units = len(y.rows) * math.log(y.block[:, 0].std() / rest.block[:, 0].std())
    return nats - units > _FIRM_NATS


def _scores(values: Floats) -> Floats:
    scores, known = values.copy(), ~np.isnan(values)
    scores[known] = normal_scores(values[known])
    return scores / np.nanstd(scores)


def _factor_loss(
    parameters: Floats, moments: Floats, series: Ints, lags: Ints, delay: int
) -> float:
    """Return the loss a row of the present given the past, when driver and noises are AR(1)."""
    memory, loadings, own = parameters[0], parameters[1:3][series], parameters[3:][series]
    reached = lags + delay * series
    model = np.outer(loadings, loadings) * memory ** np.abs(reached[:, None] - reached)
    model += (series[:, None] == series) * (1 - loadings**2) * own ** np.abs(lags[:, None] - lags)
    errors = np.hstack([np.eye(2), -np.linalg.solve(model[2:, 2:], model[2:, :2]).T])
    expected, found = errors @ model @ errors.T, errors @ moments @ errors.T
    return float(np.linalg.slogdet(expected)[1] + np.trace(np.linalg.solve(expected, found))) / 2


def _autoregression_loss(moments: Floats, rows: int) -> float:
    """Return the same loss, with Schwarz's penalty, when either series may cause the other."""
    penalty = math.log(rows) / rows / 2

    def loss(target: int, offered: list[int]) -> float:
        left, paid = moments.copy(), penalty
        while True:
            shares = left[target, offered] ** 2 / (left.diagonal()[offered] + 1e-12)
            best = offered[int(shares.argmax())]
            if shares.max() / left[target, target] < -math.expm1(-2 * penalty):
                return (math.log(left[target, target]) + 1) / 2 + paid
            left, paid = left - np.outer(left[best], left[best]) / left[best, best], paid + penalty

    past = list(range(2, len(moments)))
    return min(loss(cause, past) + loss(1 - cause, [cause, *past]) for cause in (0, 1))
