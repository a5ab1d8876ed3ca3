"""The rival measures in a linear-Gaussian model, in closed form.

X stands for the cut parents with coefficients a, Z for the kept ones and Y for the target, whose
noise has variance s2.
"""

import math
from collections.abc import Collection, Mapping

import numpy as np

from causalgauge.models.exact.linear_gaussian import CANCELLED, LinearGaussian, generalised_inverse
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.queries.rivals.findings import CONSTANT, ONE_CAUSE, Findings

_ENTROPIES = (
    "The repertoire and the remaining variability of a continuous effect depend on its units; "
    "their difference does not."
)


def gaussian_rivals(
    network: LinearGaussian, covariance: Floats, target: str, cut: tuple[str, ...]
) -> Findings:
    """Return the measures of a target whose parents have this covariance."""
    causes, s2 = network.parents[target], network.noise[target]
    is_cut = np.isin(causes, cut)
    weights = network.weights(causes, target)
    a = weights * is_cut
    v, d = _variance(a, covariance), float(a**2 @ covariance.diagonal())
    unseen = _variance(a, covariance, given=~is_cut)
    total, unexplained = _variance(weights, covariance), _variance(weights, covariance, is_cut)
    explained = max(total - unexplained, 0.0)
    # D(P(Y | Z) || P_S(Y | Z)): both are Gaussian, and their means differ by v - unseen squared.
    remainder = _bits(s2 + d, s2 + unseen) + (BITS_PER_NAT / 2 * (v - d) / (s2 + d) if d else 0.0)
    effects, other_noise = _under_intervention(network, {target: 1.0}, forced=cut)
    slopes = np.array([effects[cause] if cause in cut else 0.0 for cause in causes])
    kept = [cause for cause in causes if cause not in cut]
    _, free = _under_intervention(network, dict(zip(causes, a, strict=True)), forced=kept)
    found = Findings(notes=[_ENTROPIES])
    found.values = {
        "average_causal_effect": effects[cut[0]] if len(cut) == 1 else ONE_CAUSE,
        "anova_fraction": explained / (s2 + total) if s2 + total else CONSTANT,
        "mutual_information": _bits(s2 + unexplained + explained, s2 + unexplained),
        "conditional_mutual_information": _bits(s2 + unseen, s2),
        "information_flow": _bits(other_noise + _variance(slopes, covariance), other_noise),
        "information_flow_do": _bits(s2 + free, s2),
        "source_exclusion": _bits(s2 + v, s2),
        "observed_influence": _bits(s2 + unseen, s2),
        "remainder": max(remainder, 0.0),
        "repertoire": _bits(2 * math.pi * math.e * (s2 + unseen), 1.0),
        "remaining_variability": _bits(2 * math.pi * math.e * s2, 1.0),
    }
    if len(cut) == 1:
        found.notes.append(f"The average causal effect is per unit of {cut[0]}, along all paths.")
    return found


def _bits(variance: float, other: float) -> float:
    """Return half the base-2 logarithm of a ratio of variances, either of which may be 0."""
    if variance == other:
        return 0.0
    if not variance or not other:
        return math.copysign(math.inf, variance - other)
    return (math.log2(variance) - math.log2(other)) / 2


def _variance(weights: Floats, covariance: Floats, given: np.ndarray | None = None) -> float:
    """Return the variance of a weighted sum of the parents, given those that a mask selects."""
    variance = weights @ covariance @ weights
    if given is not None:
        shared = covariance[given] @ weights
        variance -= shared @ generalised_inverse(covariance[np.ix_(given, given)]) @ shared
    return float(variance) if variance > CANCELLED * (weights**2 @ covariance.diagonal()) else 0.0


def _under_intervention(
    network: LinearGaussian, weights: Mapping[str, float], forced: Collection[str]
) -> tuple[dict[str, float], float]:
    """Return each node's total effect on a weighted sum of nodes, and the variance of that sum,
    while the `forced` nodes are held fixed.
    """
    effects = dict.fromkeys(network.order, 0.0) | dict(weights)
    variance = 0.0
    for node in reversed(network.order):
        if node not in forced:
            variance += effects[node] ** 2 * network.noise[node]
            for parent in network.parents[node]:
                effects[parent] += effects[node] * network.coefficients[parent, node]
    return effects, float(variance)
