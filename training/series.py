"""Simulated stationary series, in the order of time."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.pair import BLOCK_ROWS, unit_variance
from training.ingredients import between, link, pick, plain, recorded

_BURN_IN = 60


def coefficients(rng: Generator, width: int, lags: int) -> Floats:
    """Draw the (width, lags * width) coefficients of a stable autoregression."""
    blocks = rng.normal(size=(lags, width, width)) * 0.7 ** np.arange(lags)[:, None, None]
    if rng.random() < 0.4:
        blocks *= np.maximum(np.eye(width), rng.random(blocks.shape) < 0.4)
    if rng.random() < 0.5:
        blocks[0] += rng.uniform(0.5, 3) * np.eye(width)
    companion = np.eye(lags * width, k=-width)
    companion[:width] = np.hstack(blocks)
    shrink = rng.uniform(0.3, 0.97) / np.abs(np.linalg.eigvals(companion)).max()
    return np.hstack(blocks * shrink ** np.arange(1, lags + 1)[:, None, None])


def run(slopes: Floats, shocks: Floats, step: Callable[..., Floats] | None = None) -> Floats:
    """Return the series whose next value is `step(prediction, shock, last)`, or else their sum."""
    lags = slopes.shape[1] // len(slopes)
    values = shocks.copy()
    for t in range(lags, len(values)):
        predicted = slopes @ values[t - lags : t][::-1].ravel()
        values[t] = step(predicted, shocks[t], values[t - 1]) if step else predicted + shocks[t]
    return values[_BURN_IN:]


def _shocks(rng: Generator, steps: int, width: int, normal: float) -> Floats:
    rows = steps + _BURN_IN
    shocks = plain(rng, rows * width, normal).reshape(rows, width)
    if rng.random() < 0.4:
        shocks = np.column_stack([plain(rng, rows, normal) for _ in range(width)])
    if normal < 1 and rng.random() < 0.1:
        # Calm and stormy periods, shared by the series.
        shocks *= np.exp(np.repeat(rng.normal(0, 0.4, rows), rng.integers(1, 10))[:rows, None])
    return shocks @ (np.eye(width) + rng.choice([0, 0.3, 0.7]) * rng.normal(size=(width, width)))


def _autoregression(rng: Generator, steps: int, width: int, normal: float) -> Floats:
    shocks = _shocks(rng, steps, width, normal)
    if rng.random() < 0.2:
        shocks[1:] += rng.uniform(-0.7, 0.7) * shocks[:-1]
    values = run(coefficients(rng, width, rng.choice([1, 1, 1, 2, 2, 3, 4])), shocks)
    if rng.random() < 0.06:
        values = np.diff(values, axis=0)
    if rng.random() < 0.15:
        values += rng.uniform(0, 0.3) * values.std(axis=0) * rng.normal(size=values.shape)
    return values


def _measured(rng: Generator, values: Floats) -> Floats:
    """Return the series, sometimes on a bent scale or imperfectly recorded."""
    if rng.random() < 0.12:
        values = np.column_stack([link(rng, column) for column in values.T])
    if rng.random() < 0.2:
        values = np.column_stack([recorded(rng, column) for column in values.T])
    return values


def linear(rng: Generator, steps: int, width: int) -> Floats:
    """An autoregression with non-Gaussian shocks, perhaps with a moving average."""
    return _measured(rng, _autoregression(rng, steps, width, normal=0.0))


def nonlinear(rng: Generator, steps: int, width: int) -> Floats:
    """An autoregression with a curved response, a threshold, or a scale that follows the past."""
    gain, offset = between(rng, 1, 4), rng.normal(0, 0.7, width)
    bend = pick(
        rng,
        (2, lambda: lambda p, e, last: gain * np.tanh(p + offset) + e),
        (2, lambda: lambda p, e, last: gain * np.sin(p + offset) + e),
        (2, lambda: lambda p, e, last: np.where(p > offset, p, -p / gain) + e),
        (1, lambda: lambda p, e, last: p + gain * np.exp(-((last - offset) ** 2)) + e),
        (2, lambda: lambda p, e, last: p + e * np.sqrt(1 + gain * np.minimum(last**2, 30) / 6)),
    )
    shocks = between(rng, 0.2, 1.2) * _shocks(rng, steps, width, normal=0.6)
    slopes = coefficients(rng, width, rng.choice([1, 1, 2]))
    return _measured(rng, run(slopes, shocks, lambda *state: bend(*state).clip(-50, 50)))


def reversible(rng: Generator, steps: int, width: int) -> Floats:
    """A series with no arrow: linear and Gaussian, a bent copy of one, or without memory."""
    if rng.random() < 0.12:
        return _measured(rng, _shocks(rng, steps, width, normal=0.1)[_BURN_IN:])
    return _measured(rng, _autoregression(rng, steps, width, normal=1.0))


FAMILIES = {
    "linear": (linear, 0.45),
    "nonlinear": (nonlinear, 0.2),
    "reversible": (reversible, 0.35),
}
SHARES = {name: share for name, (_, share) in FAMILIES.items()}
NO_ARROW = ("reversible",)


def draw(family: str, rng: Generator) -> Floats:
    """Draw standardised (steps, series) values of the family."""
    steps = round(between(rng, 80, 700) if rng.random() < 0.7 else between(rng, 35, BLOCK_ROWS))
    width = rng.choice([1, 2, 3, 4, 5, 6], p=[0.36, 0.2, 0.26, 0.08, 0.05, 0.05])
    return unit_variance(FAMILIES[family][0](rng, steps, width).T).T
