"""The estimator of Janzing et al. (2013), section 7.1: virtual samples and nearest neighbours."""

import math
from collections.abc import Sequence

import numpy as np

from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import standardised
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.numerics.ties import untied
from causalgauge.queries.classical.least_squares import GaussianFit
from causalgauge.queries.classical.margins import interval
from causalgauge.queries.exact.state_order import sign_of
from causalgauge.results.arrow import Strength

# The paper states neither. The penalty is per row, on standardised columns.
NEIGHBOUR = 5
RIDGE = 1e-6
FEWEST_ROWS = 40
_PARTS = 8
_CAVEAT = (
    "The nearest-neighbour estimator takes every effect to be linear and is biased, most of all "
    "for strong arrows. Its intervals allow for chance but not for that bias."
)


class NeighboursFit(GaussianFit):
    """Ridge regression for each target, and a divergence between real and virtual rows."""

    method, assumption = "knn", _CAVEAT

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        values = standardised(self.family_rows(target, FEWEST_ROWS))
        seed = rng.integers(2**63)
        positions = ([self.parents[target].index(cause) for cause in cut] for cut in cuts)
        return [_cost(values, cut, np.random.default_rng(seed)) for cut in positions]


def neighbour_divergence(sample: Floats, other: Floats, k: int = NEIGHBOUR) -> float:
    """Return D(P || Q) in bits from (rows, d) samples of each without ties (Pérez-Cruz 2008).

    With r and s the distances from a row of P's sample to its k-th neighbour in that sample and
    in Q's, the estimate is d * mean log(s / r) + log(rows of Q / (rows of P - 1)).
    """
    from scipy.spatial import KDTree

    within = KDTree(sample).query(sample, [k + 1])[0]
    between = KDTree(other).query(sample, [k])[0]
    nats = sample.shape[1] * np.log(between / within).mean()
    return float(nats + math.log(len(other) / (len(sample) - 1))) * BITS_PER_NAT


def _cost(values: Floats, cut: list[int], rng: np.random.Generator) -> Strength:
    """The error is the spread of the estimates from disjoint parts of the rows."""
    points = np.column_stack([untied(column, rng) for column in values.T])
    parts = min(_PARTS, 2 * len(values) // FEWEST_ROWS)
    bits = _estimate(values, points, cut, rng)
    replicates = [_estimate(values[i::parts], points[i::parts], cut, rng) for i in range(parts)]
    error = float(np.std(replicates, ddof=1)) / math.sqrt(parts)
    slope = _ridge(values)[cut[0]]
    return Strength(
        **interval(bits, error, parts - 1),
        sign=sign_of(slope > 0, slope < 0) if len(cut) == 1 else None,
        rows=len(values),
        model="linear, nearest neighbours",
    )


def _estimate(values: Floats, points: Floats, cut: list[int], rng: np.random.Generator) -> float:
    """Compare each half of the rows with the other half after the cut, and average.

    The virtual target keeps its residual, and each cut parent is permuted on its own. Only the
    target and its parents are compared, which Theorem 5 allows.
    """
    slopes, virtual = _ridge(values), points.copy()
    halves = np.array_split(np.arange(len(values)), 2)
    for half in halves:
        for parent in cut:
            cause = values[half, parent]
            virtual[half, -1] += slopes[parent] * (rng.permutation(cause) - cause)
    pairs = (halves, halves[::-1])
    return sum(neighbour_divergence(points[real], virtual[other]) for real, other in pairs) / 2


def _ridge(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    moments = centred.T @ centred / len(values)
    return np.linalg.solve(moments[:-1, :-1] + RIDGE * np.eye(len(moments) - 1), moments[:-1, -1])
