"""Strength in a discrete Bayesian network: exact, or sampled where the network is too dense."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from causalgauge.models.exact.discrete_network import DiscreteNetwork
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.queries.classical.margins import interval
from causalgauge.queries.cuts import Cuts
from causalgauge.queries.exact.family import Family
from causalgauge.queries.exact.parent_weights import ParentWeights
from causalgauge.queries.exact.state_order import state_order
from causalgauge.results.arrow import Strength

_JACKKNIFE_GROUPS = 20


class NetworkCuts(Cuts):
    """The arrows of a `DiscreteNetwork`. Each target needs only the marginal of its parents."""

    # Sampled targets share one sample of the network.
    independent_errors = False

    def __init__(self, network: DiscreteNetwork) -> None:
        self.model = self.network = network
        self._weights = ParentWeights(network)
        self._sample: tuple[int, dict[str, NDArray[Any]]] = (-1, {})

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        if (weights := self._weights.of(target)) is None:
            return self._sampled_costs(target, cuts, rng)
        family = Family(weights, self.network.tables[target])
        return [
            Strength.exact(family.strength(self.axes(target, cut)), self._sign(family, target, cut))
            for cut in cuts
        ]

    def family(self, target: str, rng: np.random.Generator) -> Family:
        """Return a target's family, with its parents' distribution sampled if it must be."""
        if (weights := self._weights.of(target)) is None:
            return self._counted(target, self._sampled_rows(target, rng))
        return Family(weights, self.network.tables[target])

    def axes(self, target: str, cut: tuple[str, ...]) -> tuple[int, ...]:
        """Return where some parents stand in the target's table."""
        return tuple(map(self.model.parents[target].index, cut))

    def _sign(self, family: Family, target: str, cut: tuple[str, ...]) -> int | None:
        cause, effect = (state_order(self.network.states[node]) for node in (cut[0], target))
        if len(cut) > 1 or cause is None or effect is None:
            return None
        return family.sign(self.model.parents[target].index(cut[0]), cause, effect)

    def _sampled_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        """Only P(parents) is sampled; the table is known. The error is a grouped jackknife's."""
        rows, groups = self._sampled_rows(target, rng), _JACKKNIFE_GROUPS
        axes = [self.axes(target, cut) for cut in cuts]
        whole, group = self._counted(target, rows), np.arange(len(rows)) % groups
        partial = (self._counted(target, rows[group != left_out]) for left_out in range(groups))
        replicates: Floats = np.array([list(map(family.strength, axes)) for family in partial])
        errors = replicates.std(axis=0) * math.sqrt(groups - 1)
        note = (
            f"Parts of the network are too dense to solve within "
            f"{self.network.memory_limit / 2**20:,.4g} MiB, so the strengths that have an interval "
            f"were estimated from {len(rows):,} sampled rows."
        )
        return [
            Strength(
                **interval(whole.strength(cut_axes), float(error), groups - 1),
                sign=self._sign(whole, target, cut),
                rows=len(rows),
                notes=(note,),
            )
            for cut, cut_axes, error in zip(cuts, axes, errors, strict=True)
        ]

    def _sampled_rows(self, target: str, rng: np.random.Generator) -> Ints:
        """Return the row of the target's table that each sampled case falls in."""
        # Every target is given the same seed, so one sample of the network serves them all.
        seed, (known_seed, drawn) = int(rng.integers(2**63)), self._sample
        if seed != known_seed:
            drawn = self.network.draw(
                self.network.parents, self.network.sample_rows, np.random.default_rng(seed)
            )
            self._sample = seed, drawn
        shape = self.network.tables[target].shape[:-1]
        return np.asarray(
            np.ravel_multi_index([drawn[p] for p in self.model.parents[target]], shape)
        )

    def _counted(self, target: str, rows: Ints) -> Family:
        table = self.network.tables[target]
        counts = np.bincount(rows, minlength=table[..., 0].size)
        return Family(counts.reshape(table.shape[:-1]) / len(rows), table)
