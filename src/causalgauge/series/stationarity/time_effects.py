"""Shocks that hit all recordings of a panel at once.

They are only as many as the steps, so those of two series agree by chance at some lag, and every
recording then seems to confirm it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from causalgauge.data.rows import Clusters, Timeline
from causalgauge.mechanisms.features.levels import is_set_by
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.basis import standardised
from causalgauge.series.stationarity.own_past import OwnPast, price

# Steps with so many recordings each can show what hit them all.
_FEWEST_ALONGSIDE = 5
_MOST_LAGS, _MOST_TERMS, _LEVEL = 20, 5, 0.01


@dataclass(frozen=True, eq=False)
class Panel:
    """Each row's step and recording, the steps' `clock`, and on it the series `common` to all."""

    steps: Clusters
    recordings: Clusters
    clock: Timeline
    common: list[Floats]

    @classmethod
    def of(cls, series: Iterable[Floats], timeline: Timeline) -> "Panel | None":
        """Return the panel, if enough recordings run side by side."""
        steps, ticks = Clusters.of(timeline.ticks), np.unique(timeline.ticks)
        if len(steps) < _FEWEST_ALONGSIDE * steps.units:
            return None
        common = [steps.unit_means(own) for own in series if is_set_by(own, steps.cluster)]
        return cls(steps, Clusters.of(timeline.recording), Timeline(ticks, 0 * ticks), common)

    def is_common(self, values: Floats) -> bool:
        """Return whether a series is the same in all recordings."""
        return is_set_by(values, self.steps.cluster)

    def means(self, values: Floats, rows: Bools) -> Floats:
        """Return each step's mean over these rows, whichever recordings happen to have it."""
        values = np.where(rows, values, np.nan)
        if not self.is_common(values):
            values += np.nanmean(values) - self.recordings.means(values)
        return self.steps.unit_means(values)

    def departures(self, values: Floats) -> Floats:
        """Return the values without their step's mean, scaled up by what that mean absorbs."""
        if self.is_common(values):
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
