"""Shocks that hit all recordings of a panel at once.

They are only as many as the steps, so those of two series agree by chance at some lag, and every
recording then seems to confirm it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from causalgauge.data.rows import ROWS_A_STEP, Clusters, Timeline
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.basis import standardised
from causalgauge.series.stationarity.own_past import OwnPast, price

# With less of its changes left within steps, a series is one reading of the same thing.
_LEAST_OWN = 0.1
_MOST_LAGS, _MOST_TERMS, _LEVEL = 20, 5, 0.01


@dataclass(frozen=True, eq=False)
class Panel:
    """The rows' `timeline`, the `clock` of its steps, and on that the series `common` to all."""

    timeline: Timeline
    clock: Timeline
    common: tuple[Floats, ...] = ()

    @classmethod
    def of(cls, series: Iterable[Floats], timeline: Timeline) -> "Panel | None":
        """Return the panel, if enough recordings run side by side."""
        one_each = np.unique(timeline.ticks, return_index=True)[1]
        if len(timeline) < ROWS_A_STEP * len(one_each):
            return None
        panel = cls(timeline, timeline.lone(one_each))
        return replace(panel, common=tuple(map(panel.means, filter(panel.is_common, series))))

    @property
    def steps(self) -> Clusters:
        """The rows of each step."""
        return self.timeline.steps

    def is_common(self, values: Floats) -> bool:
        """Return whether a series is all but the same in every recording, as the weather is."""
        if is_set_by(values, self.steps.cluster):
            return True
        changes = self.timeline.changes(values)
        everything = Clusters(0 * self.steps.cluster)
        own, total = (
            np.nansum((changes - c.means(changes)) ** 2) for c in (self.steps, everything)
        )
        return bool(own < _LEAST_OWN * total)

    def means(self, values: Floats, rows: Bools | bool = True) -> Floats:
        """Return each step's mean over these rows, whichever recordings happen to have it."""
        values = np.where(rows, values, np.nan)
        if not is_set_by(values, self.steps.cluster):
            values += np.nanmean(values) - Clusters.of(self.timeline.recording).means(values)
        return self.steps.unit_means(values)

    def departures(self, values: Floats) -> Floats:
        """Return the values without their step's mean, scaled up by what that mean absorbs."""
        if is_set_by(values, self.steps.cluster):
            return 0 * values + np.nanmean(values)
        counts = np.bincount(self.steps.cluster, ~np.isnan(values))[self.steps.cluster]
        scale = np.sqrt(counts / np.where(counts > 1, counts - 1, np.nan))
        return np.nanmean(values) + scale * (values - self.steps.means(values))


def driven_part(means: Floats, common: Sequence[Floats], clock: Timeline) -> Floats:
    """Return the part of the steps' means that lines or cubics in lags of common series explain.

    The terms are chosen among the steps, where each counts once.
    """
    past, lags = OwnPast(means, clock), range(min(_MOST_LAGS, len(clock) // 5) + 1)
    lagged = (clock.lagged(own - np.nanmean(own), lag) for own in common for lag in lags)
    lines = [standardised(np.nan_to_num(own)) for own in lagged]
    terms = [np.vander(line, size)[:, :-1] for line in lines for size in (2, 4)]
    # Beside a wandering mean's own past, a cause shows only with its next lag.
    terms += map(np.column_stack, pairwise(lines))
    chosen = np.zeros((len(means), 0))

    def profit(term: Floats) -> float:
        needed = price(term.shape[1], _LEVEL / len(terms))
        return past.gain(term[past.rows], chosen[past.rows]) - needed

    for _ in range(_MOST_TERMS * past.usable):
        if profit(best := max(terms, key=profit)) <= 0:
            break
        chosen = np.hstack([chosen, best])
    return chosen @ past.component(chosen) if chosen.size else np.zeros(len(means))
