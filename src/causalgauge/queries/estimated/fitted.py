"""Strengths from data: one mechanism is fitted for each target, and its parents are cut."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from causalgauge.data.table import Column, Table
from causalgauge.models.model import PartialDependence
from causalgauge.parallel.workers import one_thread
from causalgauge.queries.classical.table_fit import TableFit
from causalgauge.queries.estimated.estimator import MOST_ROWS, Estimator
from causalgauge.queries.estimated.partial_dependence import PORTRAIT_ROWS, portray
from causalgauge.results.arrow import Strength


class FittedModel(TableFit):
    """A table and a graph. Nothing is fitted until arrows are cut, so it is cheap to send."""

    def __init__(self, table: Table, parents: Mapping[str, Sequence[str]]) -> None:
        super().__init__(table, parents)
        self._small: dict[str, Estimator] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_small": {}}

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        if len(self.table) <= PORTRAIT_ROWS:
            return _measure(self._small_estimator(target), cuts, rng)
        return estimate_cuts(*self._family(target), cuts, rng)

    def seconds(self, target: str) -> float:
        return (0.03 + 2e-5 * min(len(self.table), MOST_ROWS)) * len(self.parents[target])

    def portrait(self, cause: str, effect: str) -> PartialDependence:
        with one_thread():
            return portray(self._small_estimator(effect), cause, np.random.default_rng(0))

    def _family(self, target: str) -> tuple[Column, list[Column]]:
        """Return the target and its parents, in the table's order and not the graph's."""
        causes = self.parents[target]
        return self.table[target], [c for c in self.table.columns if c.name in causes]

    def _small_estimator(self, target: str) -> Estimator:
        if target not in self._small:
            self._small[target] = Estimator(*self._family(target), most_rows=PORTRAIT_ROWS)
        return self._small[target]


def estimate_cuts(
    target: Column,
    parents: Sequence[Column],
    cuts: Sequence[tuple[str, ...]],
    rng: np.random.Generator,
    *,
    serial: bool = False,
) -> list[Strength]:
    """Return the strength of each set of the target's parents, from one fit of its mechanism.

    With `serial` the rows are in time order, and intervals and p-values allow for that.
    """
    return _measure(Estimator(target, parents, serial=serial), cuts, rng)


def _measure(
    estimator: Estimator, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
) -> list[Strength]:
    # Every cut starts from the same seed, so its answer does not depend on which others are made.
    seed = rng.integers(2**63)
    with one_thread():
        return [estimator.strength(cut, np.random.default_rng(seed)) for cut in cuts]
