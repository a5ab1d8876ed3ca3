"""One discrete target with the joint distribution of its parents: all that strength depends on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import entr

from causalgauge.models.exact.discrete_network import fed
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.queries.exact.state_order import sign_of

# Differences of entropies and of probabilities below this are rounding.
ROUNDING = 1e-12


def entropy(chances: Floats) -> float:
    """Return the entropy in bits of a joint distribution of any shape."""
    return float(entr(chances).sum()) * BITS_PER_NAT


def excess(larger: float, smaller: float) -> float:
    """Return a difference that cannot be negative, and is exactly 0 but for rounding."""
    return larger - smaller if larger - smaller > ROUNDING else 0.0


@dataclass(frozen=True, eq=False)
class Family:
    """`weights` is P(parents), one axis each; `table` is P(target | parents), with one more.

    Methods take the axes of the cut parents. The other parents are the kept ones.
    """

    weights: Floats
    table: Floats

    @cached_property
    def joint(self) -> Floats:
        """P(parents, target)."""
        return self.weights[..., None] * self.table

    @cached_property
    def variability(self) -> float:
        """H(target | parents) in bits."""
        return float((self.weights * entr(self.table).sum(axis=-1)).sum()) * BITS_PER_NAT

    def marginal(self, axes: Sequence[int]) -> Floats:
        """Return the distribution of some parents; the axes of the others have length 1."""
        others = tuple(axis for axis in range(self.weights.ndim) if axis not in axes)
        return self.weights.sum(axis=others, keepdims=True)

    def strength(self, axes: tuple[int, ...]) -> float:
        """Return the bits lost by feeding each cut parent from its own marginal (Lemma 6)."""
        feeds = {axis: self.marginal([axis]).ravel() for axis in axes}
        return self.divergence(fed(self.table, feeds), axes)

    def divergence(self, replacement: Floats, axes: tuple[int, ...]) -> float:
        """Return E log2 [P(target | parents) / replacement(target | kept parents)]."""
        surprise = -np.log2(np.maximum(replacement, np.finfo(float).tiny))
        return excess(
            float((self.joint.sum(axes, keepdims=True) * surprise).sum()), self.variability
        )

    def sign(self, axis: int, cause_order: Ints, effect_order: Ints) -> int | None:
        """Return which way one parent moves the target, given their states from lowest to highest.

        Distributions are compared by stochastic dominance, in every state of the other parents
        that can occur, over the states of this one that can.
        """
        possible = self.marginal([axis]).ravel() > 0
        table = np.moveaxis(self.table, axis, 0)[cause_order[possible[cause_order]]]
        at_most = table[:, self.weights.sum(axis) > 0][..., effect_order].cumsum(axis=-1)
        change = np.diff(at_most, axis=0)
        return sign_of((change < -ROUNDING).any(), (change > ROUNDING).any())
