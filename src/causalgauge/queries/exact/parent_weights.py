"""The joint distribution of each node's parents, with work shared between nodes."""

from functools import reduce

import numpy as np

from causalgauge.models.exact.discrete_network import DiscreteNetwork
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.contraction import TooDense


class ParentWeights:
    """Parents with no ancestor in common are independent, so their own marginals suffice.

    Those are remembered, which makes chains and trees take linear time in all.
    """

    def __init__(self, network: DiscreteNetwork) -> None:
        self._network = network
        self._marginals: dict[str, Floats | None] = {}
        self._independent: dict[str, bool] = {}
        # Each node with its ancestors, as the bits of one integer.
        lineage: dict[str, int] = {}
        for position, node in enumerate(network.order):
            lines = [lineage[parent] for parent in network.parents[node]]
            ancestors = reduce(int.__or__, lines, 0)
            self._independent[node] = ancestors == sum(lines)
            lineage[node] = ancestors | 1 << position

    def of(self, target: str) -> Floats | None:
        """Return P(parents), one axis each, or None if that is past the memory limit."""
        waiting = self._needed(target)
        while waiting:
            if needed := self._needed(waiting[-1]):
                waiting += needed
            elif (node := waiting.pop()) not in self._marginals:
                self._solve(node)
        return self._solve(target)

    def _needed(self, node: str) -> list[str]:
        parents = self._network.parents[node] if self._independent[node] else ()
        return [parent for parent in parents if parent not in self._marginals]

    def _solve(self, node: str) -> Floats | None:
        """Return P(parents), and remember the node's own marginal."""
        weights, table = self._weights(node), self._network.tables[node]
        self._marginals[node] = (
            None if weights is None else np.tensordot(weights, table, weights.ndim)
        )
        return weights

    def _weights(self, node: str) -> Floats | None:
        parents = self._network.parents[node]
        if not self._independent[node]:
            try:
                return self._network.joint(parents)
            except TooDense:
                return None
        weights = np.ones(())
        for parent in parents:
            if (marginal := self._marginals[parent]) is None:
                return None
            weights = np.multiply.outer(weights, marginal)
        return weights
