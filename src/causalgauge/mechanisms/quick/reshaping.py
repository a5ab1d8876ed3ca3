"""Skewed, long-tailed or uneven noise behind ordered steps.

A measurement's noise may have any shape. Were that of steps always normal, the reverse of an arrow
into them would fit better whenever it is not.
"""

import math
from typing import NamedTuple

import numpy as np

from causalgauge.mechanisms.quick.density import FEWEST_FOR_SHAPE
from causalgauge.mechanisms.quick.links import Intervals, between
from causalgauge.mechanisms.quick.location_scale import Fit
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.ascent import maximise
from causalgauge.numerics.linear import whitener

# Where the thresholds may bend, in deviations of the latent value.
_KNOTS = np.array([-1.2, 0.0, 1.2])[:, None, None]
_COST = 8.0  # nats, for the scale's slope, the tails, the skew and the bends


class _Shape(NamedTuple):
    """Each row's chance, and the pulls on its terms' sum, its scale, the tails and the skew."""

    chance: Floats
    pull: Floats
    own: Floats


def reshaped(probit: Intervals, counts: Floats) -> Fit | None:
    """Return what rows gain from sinh-arcsinh noise (Jones and Pewsey 2009), if that pays.

    Its scale follows the latent mean. That mean and the thresholds were fitted to normal noise, so
    both may bend.
    """
    ends, rows = probit.ends, counts.sum()
    mean = probit.mean - probit.mean @ counts / rows
    if rows < FEWEST_FOR_SHAPE or not (spread := math.sqrt(mean**2 @ counts / rows)):
        return None
    lean = 2 * np.tanh(mean / (2 * spread))
    by_end = np.concatenate([ends[None], np.tanh((ends + mean) / math.hypot(1, spread) - _KNOTS)])
    by_row = np.array([np.ones_like(mean), mean / spread, lean**2])

    def at(weights: Floats) -> _Shape:
        summed = (weights[: len(by_end)] @ by_end.reshape(len(by_end), -1)).reshape(ends.shape)
        return _shape(summed + weights[len(by_end) : -3] @ by_row, lean, *weights[-3:].tolist())

    def scores(shape: _Shape) -> Floats:
        pull = shape.pull
        return np.vstack([(by_end * pull).sum(axis=1), by_row * pull.sum(axis=0), shape.own])

    start = np.eye(len(by_end) + len(by_row) + 3)[0]
    normal = at(start)
    each = scores(normal)
    # The weights are nearly collinear, and undamped steps overshoot.
    white = whitener((each * counts) @ each.T + 3e-2 * rows * np.eye(len(start)))
    if ((white @ (each @ counts)) ** 2).sum() / 2 < _COST:  # The gain that a score test expects.
        return None

    def height(place: Floats) -> tuple[float, Floats, Floats]:
        shape = at(start + place @ white) if place.any() else normal
        gains = np.log(shape.chance / normal.chance)
        return float(gains @ counts), white @ (scores(shape) @ counts), gains

    gains = maximise(height, np.zeros(len(start)), _COST / 16)
    return Fit(gains, _COST) if gains @ counts > _COST else None


def _shape(ends: Floats, lean: Floats, uneven: float, log_tails: float, skew: float) -> _Shape:
    tails, scale = math.exp(min(max(log_tails, -3), 3)), np.exp(min(max(uneven, -3), 3) * lean)
    noise = ends * scale
    bent = np.arcsinh(noise / tails) * tails
    normal = np.sinh((bent - skew).clip(-4, 4))
    chance = between(normal)
    squares = normal * normal
    on_angle = np.exp(-0.5 * squares) * np.sqrt(1 + squares) / (math.sqrt(2 * math.pi) * chance)
    on_angle[0] *= -1
    on_noise = on_angle / np.sqrt(1 + (noise / tails) ** 2)
    stretch = (on_noise * noise).sum(axis=0)
    own = [stretch * lean, (on_angle * bent).sum(axis=0) - stretch, -on_angle.sum(axis=0)]
    return _Shape(chance, on_noise * scale, np.array(own))
