"""Entropy from the spacings of sorted values, and dependence from ranks."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy.special import digamma, ndtri

from causalgauge.data.rows import Independent
from causalgauge.mechanisms.dependence import residual_dependence
from causalgauge.numerics.arrays import Floats, Ints

GAUSSIAN_ENTROPY = 0.5 * np.log(2 * np.pi * np.e)

KERNELS = ("smooth", "fine")
_WAVES = 5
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
    """Return (rows, k) centred functions of rank: Hermite polynomials, then cosines."""
    shares = (np.arange(rows) + 0.5) / rows
    hermite = np.polynomial.hermite_e.hermevander(ndtri(shares), _HERMITE)[:, 1:]
    table = np.column_stack([hermite, np.cos(np.pi * np.outer(shares, np.arange(1, _WAVES + 1)))])
    return table - table.mean(axis=0)


def rank_features(values: Floats) -> tuple[Floats, Floats]:
    """Return (k, rows) functions of the ranks of untied values, for each of `KERNELS`."""
    ranks = np.empty(len(values), np.intp)
    ranks[values.argsort()] = np.arange(len(values))
    features = _rank_table(len(values)).take(ranks, axis=0).T
    return features[:_HERMITE], features[_HERMITE:]


def dependence(first: Sequence[Floats], second: Sequence[Floats]) -> list[float]:
    """Return the log of 1/2 plus each kernel's test statistic over its mean under independence."""
    rows = Independent(first[0].shape[1])
    return [
        math.log(
            1.5
            + residual_dependence(a, b, rows, robust=False).nats * 2 * len(rows) / len(a) / len(b)
        )
        for a, b in zip(first, second, strict=True)
    ]
