"""The likelihood of residuals: normal, or a kernel density where that predicts them better."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from causalgauge.numerics.arrays import Floats

_BINS_PER_SPREAD = 48
# The density is estimated for asinh(residual / (_BEND * spread)), so long tails get wide kernels.
_BEND = 2.0
_BINS_PER_UNIT = _BEND * _BINS_PER_SPREAD
# Bandwidths as multiples of Silverman's: one for smooth noise, one for edges and peaks.
_BANDWIDTHS = (1.0, 0.35)
_DENSITY_COST = 3.5  # nats, for the choice of bandwidth and the two ends of the range
# Residuals that miss the normal quantiles by less than this sum of squares, in units of their
# variance, leave a kernel density too little to gain. Normal ones miss by about 2.
_PLAINLY_NORMAL = 4.0
# Below this many rows the noise's shape is more often overfitted than found.
FEWEST_FOR_SHAPE = 50


def robust_spread(sizes: Floats) -> float:
    """Return the standard deviation of normal noise that has this median absolute value."""
    middle = len(sizes) // 2
    return float(np.partition(sizes, middle)[middle]) / 0.6745 + 1e-12


class Noise:
    """Each residual's log density, and the `cost` of that density in nats.

    The kernel density leaves each row out of its own estimate, so its fit needs no other penalty.
    """

    def __init__(self, residuals: Floats) -> None:
        rows = len(residuals)
        variance = residuals.dot(residuals) / rows + 1e-24
        self.likelihood = residuals**2 * (-0.5 / variance) - 0.5 * math.log(2 * math.pi * variance)
        self.cost = 0.0
        if rows < FEWEST_FOR_SHAPE:
            return
        ordered = np.sort(residuals)
        if rows - ordered.dot(_normal_quantiles(rows)) ** 2 / variance < _PLAINLY_NORMAL:
            return
        unit = _BEND * ((ordered[rows * 7 // 8] - ordered[rows // 8]) / 2.3 + 1e-12)
        scaled = (residuals - ordered[rows // 2]) / unit
        stretch = np.sqrt(1 + scaled**2)
        bent = np.arcsinh(scaled)
        bins = ((bent - bent.min()) * _BINS_PER_UNIT).astype(np.intp)
        counts = np.bincount(bins).astype(float)
        density = max((_left_out(counts, kernel) for kernel in _kernels(rows)), key=counts.dot)
        kernel = density[bins] - np.log(stretch * (rows * unit / _BINS_PER_UNIT))
        if kernel.sum() - self.likelihood.sum() > _DENSITY_COST:
            self.likelihood, self.cost = kernel, _DENSITY_COST


@lru_cache(maxsize=8)
def _normal_quantiles(rows: int) -> Floats:
    """Return the expected order statistics of a normal sample, scaled to length 1."""
    quantiles = ndtri((np.arange(rows) + 0.625) / (rows + 0.25))
    return quantiles / np.linalg.norm(quantiles)


@lru_cache(maxsize=64)
def _kernels(rows: int) -> list[Floats]:
    widths = [1.06 * rows**-0.2 * _BINS_PER_SPREAD * multiple for multiple in _BANDWIDTHS]
    kernels = [np.exp(-0.5 * (np.arange(-int(4 * w), int(4 * w) + 1) / w) ** 2) for w in widths]
    return [kernel / kernel.sum() for kernel in kernels]


def _left_out(counts: Floats, kernel: Floats) -> Floats:
    """Return each bin's log count, smoothed, with one of its rows spread over all the bins.

    The counts are mirrored at both ends, so that noise with a sharp edge keeps it.
    """
    reach = len(kernel) // 2
    smooth = np.correlate(counts, kernel, "full")
    others = smooth[reach : reach + len(counts)] - kernel[reach]
    folded = min(reach, len(counts))
    others[:folded] += smooth[:reach][::-1][:folded]
    others[-folded:] += smooth[-reach:][::-1][-folded:]
    return np.log(np.maximum(others, 0) + 1 / len(counts))
