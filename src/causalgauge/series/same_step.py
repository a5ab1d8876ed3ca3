"""A graph without lags, fitted to rows that turn out to be in time order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.table import Table
from causalgauge.queries.estimated.fitted import FittedModel, estimate_cuts
from causalgauge.results.arrow import Strength
from causalgauge.series.mixing import allowing_for_mixing, is_too_slow

_SERIAL_NOTE = (
    "Arrows join values within one row, and their intervals allow for the order in time. "
    "`fit_series` also finds lags and takes out trends and seasons; lags=0 forces independent rows."
)
_ALL_SLOW_NOTE = (
    "Where cause and effect both drift or cycle, time alone could have produced the link, so the "
    "interval reaches zero."
)


class SameStepModel(FittedModel):
    """Arrows join values of one row, and intervals and tests allow for the rows' dependence."""

    def __init__(self, fitted: FittedModel, table: Table) -> None:
        """Take over the graph of a fit to `table` that had the rows as independent."""
        keys = [key.values for key in (table.clock, table.group) if key is not None]
        rows = np.lexsort([np.arange(len(table)), *keys])
        columns = tuple(table[name].take(rows) for name in fitted.table.names)
        super().__init__(replace(fitted.table, columns=columns), fitted.parents)
        self.columns, self.tests = fitted.columns, fitted.tests
        self.notes = (*fitted.notes, _SERIAL_NOTE)

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        costs = estimate_cuts(*self._family(target), cuts, rng, serial=True)
        return [self._widened(target, *pair) for pair in zip(cuts, costs, strict=True)]

    def _widened(self, target: str, cut: tuple[str, ...], cost: Strength) -> Strength:
        causes = [self.table[name] for name in cut]
        cost = allowing_for_mixing(cost, causes)
        if is_too_slow(self.table[target]) and any(map(is_too_slow, causes)):
            return replace(cost, low=0.0, p_value=1.0, notes=(*cost.notes, _ALL_SLOW_NOTE))
        return cost
