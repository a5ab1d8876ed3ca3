"""Models of a response as a function of an input and independent noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from causalgauge.numerics.arrays import Floats
from causalgauge.pairwise.measures.smoother import Smooth, Smoother
from causalgauge.pairwise.pair import unit_variance

# Fits take the noise to be Student's t, which outliers do not sway.
_FREEDOM = 6.0
# Noise is never taken to be smaller than this share of the response's spread.
LEAST_NOISE = 1e-4
# The quantiles at which a learned warp may bend.
_BENDS = np.array([0, 0.02, 0.07, 0.17, 0.32, 0.5, 0.68, 0.83, 0.93, 0.98, 1])
_NEWTON_STEPS = 6


@dataclass(frozen=True, eq=False)
class LocationScale:
    """response = mean + exp(log_scale) * noise, each of shape (..., m, rows)."""

    mean: Smooth
    log_scale: Smooth
    noise: Floats


def location_scale(
    features: Floats, smoother: Smoother, responses: Floats, additive: Smooth
) -> LocationScale:
    """Fit mean and scale in turn by Fisher scoring, starting from the additive fit."""
    residuals = responses - additive.predicted
    sizes = np.abs(residuals)
    floor = 0.03 * sizes.mean(axis=-1, keepdims=True) + LEAST_NOISE
    # Half a nat turns the mean log size of t noise into its log scale.
    log_scale = smoother.fit(np.log(sizes + floor)).predicted + 0.5
    variance = np.exp(2 * log_scale)
    weights = 1 / (_FREEDOM * variance + residuals * residuals)
    weights /= weights.mean(axis=-1, keepdims=True)
    robust = Smoother(features[..., None, :, :], weights[..., None, :]).fit(responses[..., None, :])
    mean = Smooth(*(part.squeeze(responses.ndim - 1) for part in vars(robust).values()))
    squares = (responses - mean.predicted) ** 2 + LEAST_NOISE**2
    slope = (_FREEDOM + 1) * squares / (_FREEDOM * variance + squares) - 1
    scale = smoother.fit(log_scale + slope * (_FREEDOM + 3) / (2 * _FREEDOM))
    return LocationScale(mean, scale, (responses - mean.predicted) * np.exp(-scale.predicted))


def learned_warp(smoother: Smoother, responses: Floats, gains: Floats) -> Floats:
    """Return g(response) for the increasing g under which additive Gaussian noise is likeliest.

    g is piecewise linear with rises t, and minimises t' A t / 2 - sum(count * log t), where
    t' A t is what a smooth with these `gains` leaves of g. `responses` is (directions, rows).
    """
    rows = responses.shape[-1]
    places = np.unique((_BENDS * (rows - 1)).round().astype(np.intp))
    knots = np.sort(responses, axis=-1)[:, places, None]
    widths = np.maximum(np.diff(knots, axis=1), 1e-12)
    ramps = ((responses[:, None, :] - knots[:, :-1]) / widths).clip(0, 1)
    ramps -= ramps.mean(axis=-1, keepdims=True)
    explained = ramps @ smoother.components.swapaxes(1, 2)
    left = (1 + LEAST_NOISE**2) * ramps @ ramps.swapaxes(1, 2)
    left -= (explained * gains) @ explained.swapaxes(1, 2)
    counts = np.diff(places)[:, None]
    rises = np.diff(ndtri((places + 0.5) / rows))[None, :, None]
    rises = rises * np.sqrt(rows / (rises.swapaxes(1, 2) @ left @ rises))
    identity = np.eye(len(counts))
    for _ in range(_NEWTON_STEPS):
        step = np.linalg.solve(left + identity * counts / rises**2, counts / rises - left @ rises)
        rises = np.maximum(rises + step, rises / 4)
    return unit_variance((rises.swapaxes(1, 2) @ ramps)[:, 0])
