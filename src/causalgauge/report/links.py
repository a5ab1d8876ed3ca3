"""A result's links, each with the lag and the fitted mechanisms that its picture is drawn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalgauge.mechanisms.full.observations import Observations
from causalgauge.models.fitted import FittedModel
from causalgauge.parallel.workers import one_thread
from causalgauge.queries.cuts import PartialDependence
from causalgauge.queries.cuttable import cuts_of
from causalgauge.queries.estimated.estimator import Estimator
from causalgauge.queries.estimated.partial_dependence import partial_dependence
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import ArrowResult


@dataclass(frozen=True)
class Link:
    """The arrow at a `position` of a result. In a series, `lags` has its rows, the chief first."""

    position: int
    arrow: Arrow
    lags: Sequence[Arrow] = ()
    forward: PartialDependence | None = None
    backward: PartialDependence | None = None

    @property
    def lag(self) -> int | None:
        """The lag that is pictured."""
        return self.lags[0].lag if self.lags else None


def link_of(result: ArrowResult, position: int, *, pictured: bool = True) -> Link:
    """Return one link. An undecided one is pictured both ways, from the fits that were kept."""
    arrow = result.arrows[position]
    cause, effect, model = arrow.cause, arrow.effect, result.model
    lags = [row for row in result.lagged or () if (row.cause, row.effect) == (cause, effect)]
    # The most bits may be at a lag that only mirrors its neighbour, and is then less sure.
    lags.sort(key=lambda row: (row.significant is False, -(row.low or 0.0), -(row.bits or 0.0)))
    if (
        not pictured
        or model is None
        or arrow.rows is None
        or arrow.identified is False
        or cause not in model.parents.get(effect, ())
    ):
        return Link(position, arrow, lags)
    cuts, at = cuts_of(model), {"lag": lags[0].lag} if lags else {}
    backward = None
    if lags and arrow.directed is False:
        backward = cuts.partial_dependence(effect, cause, **at)
    mechanism = result.reversed_mechanisms.get((cause, effect))
    if mechanism and isinstance(model, FittedModel):
        observed = Observations.of(model.table, cause, (*model.parents[cause], effect))
        turned = Estimator.on(observed, mechanism)
        with one_thread():
            backward = partial_dependence(turned, effect, np.random.default_rng(0))
    return Link(position, arrow, lags, cuts.partial_dependence(cause, effect, **at), backward)
