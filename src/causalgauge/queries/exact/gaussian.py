"""Exact strength in a linear-Gaussian model."""

import math
from collections.abc import Sequence

import numpy as np

from causalgauge.models.exact.linear_gaussian import LinearGaussian
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.queries.cuts import Cuts
from causalgauge.queries.exact.state_order import sign_of
from causalgauge.results.arrow import Strength

INFINITE_NOTE = (
    "An arrow is infinitely strong where a continuous effect follows from its causes without noise."
)


def cut_bits(coefficients: Floats, covariance: Floats, noise_variance: float) -> float:
    """Return the bits lost by cutting some parents of one linear-Gaussian target.

    `coefficients` (k,) and `covariance` (k, k) belong to the cut parents alone. With
    d = sum a_i^2 Sigma_ii and v = a' Sigma a, the strength in nats is

        [ln(1 + d / s2) + (v - d) / (s2 + d)] / 2

    Each cut arrow gets its own copy of its source, as in Definition 1 of Janzing et al. (2013);
    their equations 25 and 26 share one copy. Without noise the strength is infinite.
    """
    a = np.asarray(coefficients, dtype=float)
    apart = float(a**2 @ np.diagonal(covariance))
    together = float(a @ covariance @ a)
    if apart <= 0:
        return 0.0
    if noise_variance <= 0:
        return math.inf
    nats = math.log1p(apart / noise_variance) + (together - apart) / (noise_variance + apart)
    return max(nats * BITS_PER_NAT / 2, 0.0)


class GaussianCuts(Cuts):
    """The arrows of a `LinearGaussian`."""

    def __init__(self, network: LinearGaussian) -> None:
        self.model = self.network = network

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        return [self._cost(target, cut) for cut in cuts]

    def _cost(self, target: str, cut: tuple[str, ...]) -> Strength:
        weights = self.network.weights(cut, target)
        bits = cut_bits(weights, self.network.moments(cut)[1], self.network.noise[target])
        sign = sign_of(weights[0] > 0, weights[0] < 0) if len(cut) == 1 else None
        return Strength(bits, bits, bits, sign, notes=(INFINITE_NOTE,) if math.isinf(bits) else ())
