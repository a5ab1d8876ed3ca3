"""Entropy from the spacings of sorted values, and dependence from ranks."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import digamma, ndtri

from causalgauge.data.rows import Independent
from causalgauge.mechanisms.dependence import residual_dependence
from causalgauge.numerics.arrays import Floats, Ints

GAUSSIAN_ENTROPY = 0.5 * np.log(2 * np.pi * np.e)

_HERMITE = 3
# One over the greatest density of a standardised variable.
_RESOLUTION = 1e-3


def entropy(ordered: Floats, reach: int | None = None) -> Floats:
    """Return the differential entropy, in nats, of values sorted along the last axis.

    The density at a value comes from the gap between its neighbours `reach` places away (Vasicek's
    estimate, without its bias). Densities are bounded, so that ties stay finite.
    """
    rows = ordered.shape[-1]
    below, above, factor = _windows(rows, reach or round(rows ** (1 / 3)))
    gaps = (ordered.take(above, axis=-1) - ordered.take(below, axis=-1)) * factor + _RESOLUTION
    # Single precision takes logarithms three times as fast, and its error is far below the noise.
    return np.log(gaps, dtype=np.float32).sum(axis=-1, dtype=float) / rows


@lru_cache(16)
def _windows(rows: int, reach: int) -> tuple[Ints, Ints, Floats]:
    place = np.arange(rows)
    half = np.minimum(place, place[::-1]).clip(1, reach)
    below, above = (place - half).clip(0), (place + half).clip(None, rows - 1)
    return below, above, np.exp(digamma(rows + 1) - digamma(above - below))


@lru_cache(4)
def _rank_table(rows: int) -> Floats:
    """Return (k, rows) centred Hermite polynomials of the normal scores."""
    scores = ndtri((np.arange(rows) + 0.5) / rows)
    table = np.polynomial.hermite_e.hermevander(scores, _HERMITE)[:, 1:]
    return np.ascontiguousarray((table - table.mean(axis=0)).T)


def rank_features(values: Floats) -> Floats:
    """Return (k, rows) smooth functions of the ranks of untied values, the straightest first."""
    ranks = np.empty(len(values), np.intp)
    ranks[values.argsort()] = np.arange(len(values))
    return _rank_table(len(values)).take(ranks, axis=1)


def dependence(first: Floats, second: Floats) -> float:
    """Return the log of 1/2 plus the test statistic over its mean under independence."""
    rows = Independent(first.shape[1])
    nats = residual_dependence(first, second, rows, robust=False).nats
    return math.log(1.5 + 2 * len(rows) * nats / (len(first) * len(second)))
