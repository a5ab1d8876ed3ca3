"""Strengths from data: the parents of each fitted mechanism are cut."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.rows import Timeline
from causalgauge.mechanisms.full.observations import Observations
from causalgauge.models.fitted import FittedModel
from causalgauge.parallel.workers import one_thread
from causalgauge.queries.cuts import Cuts, PartialDependence
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.queries.estimated.mixing import is_too_slow
from causalgauge.queries.estimated.partial_dependence import partial_dependence
from causalgauge.results.arrow import Strength

_ALL_SLOW_NOTE = (
    "Where cause and effect both drift or cycle, time alone could have produced the link, so the "
    "interval reaches zero."
)


class FittedCuts(Cuts):
    """The arrows of a `FittedModel`."""

    model: FittedModel

    def __init__(self, model: FittedModel) -> None:
        self.model, self.table = model, model.table

    def cut_costs(
        self, target: str, cuts: Sequence[tuple[str, ...]], rng: np.random.Generator
    ) -> list[Strength]:
        costs = self._estimator(target).strengths(cuts, rng)
        if not (isinstance(self.table.rows, Timeline) and is_too_slow(self.table[target])):
            return costs
        return [
            replace(cost, low=0.0, p_value=1.0, notes=(*cost.notes, _ALL_SLOW_NOTE))
            if any(is_too_slow(self.table[cause]) for cause in cut)
            else cost
            for cut, cost in zip(cuts, costs, strict=True)
        ]

    def partial_dependence(self, cause: str, effect: str) -> PartialDependence:
        with one_thread():
            return partial_dependence(self._estimator(effect), cause, np.random.default_rng(0))

    def _estimator(self, target: str) -> Estimator:
        observed = Observations.of(self.table, target, self.model.parents[target])
        return Estimator.on(observed, self.model.mechanisms[target])
