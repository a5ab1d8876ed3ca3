"""Entropy from the spacings of sorted values, and dependence from ranks."""

from functools import lru_cache

import numpy as np
from scipy.special import digamma, ndtri

from causalgauge.numerics.arrays import Floats, Ints

GAUSSIAN_ENTROPY = 0.5 * np.log(2 * np.pi * np.e)

KERNELS = ("smooth", "fine", "tails")
_WAVES = 7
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
def _rank_features(rows: int) -> np.ndarray:
    """Return (rows, k) functions of rank: cosines, then Hermite polynomials for the tails."""
    shares = (np.arange(rows) + 0.5) / rows
    waves = np.cos(np.pi * np.outer(shares, np.arange(1, _WAVES + 1)))
    hermite = np.polynomial.hermite_e.hermevander(ndtri(shares), _HERMITE)[:, 1:]
    features = np.column_stack([waves, hermite])
    features -= features.mean(axis=0)
    return (features / features.std(axis=0)).astype(np.float32)


def _emphases() -> Floats:
    """Return weights on the pairs of rank features: for smooth, fine and tail dependence."""
    order = np.arange(_WAVES)
    none = np.zeros(_HERMITE)
    sides = [
        np.append(np.exp(-order / 1.2), none),
        np.append(np.exp(-order / 6), none),
        np.append(np.zeros(_WAVES), [1, 0.7, 0.3]),
    ]
    return np.column_stack([np.outer(side, side).ravel() / side.sum() ** 2 for side in sides])


_EMPHASES = _emphases()


def dependence(ranks: Ints, orders: Ints) -> Floats:
    """Return HSIC between ranks, under three kernels, over its mean for independent variables.

    `ranks` is (directions, rows), `orders` (directions, m, rows) sorts each of the variables that
    they are compared with, and the result is (directions, m, 3).
    """
    rows = ranks.shape[-1]
    features = _rank_features(rows)
    paired = np.array([own.take(order) for own, order in zip(ranks, orders, strict=True)])
    moments = features.T @ features.take(paired, axis=0)
    return (moments * moments).reshape(*orders.shape[:2], -1) @ _EMPHASES / rows
