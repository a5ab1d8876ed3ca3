"""Which series follow the level of a slowly moving one, so that differencing would lose the link.

Cointegrated series do, and so do stationary ones that are too persistent for a unit root to be
ruled out. The test is that of an error-correction term: the other series' last level must add to
the target's own past and to that series' recent changes.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalgauge.data.rows import Timeline
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import standardised
from causalgauge.series.stationarity.adjust import Adjusted
from causalgauge.series.stationarity.own_past import OwnPast, price
from causalgauge.series.stationarity.trends import Trend

# The chance that any of the series is wrongly found to follow another.
_LEVEL = 0.02
# Beside a unit root a t ratio has a Dickey-Fuller tail, worth about this many more nats.
# The tail is longer still where even the changes wander.
_WALK_NATS, _SMOOTH_WALK_NATS = 2.0, 12.0
_MOST_TESTED = 5
# The degree of the trend that a level must beat, and the nats that each of its terms costs.
_FLEXIBLE_DEGREE, _CURVE_NATS = 12, 2.0
_CHANGE_LAGS = (0, 1, 3, 8)


def find_cointegrated(
    target: Adjusted, slow: Mapping[int, Floats], timeline: Timeline, pairs: int
) -> frozenset[int]:
    """Return those of the `slow` series' levels that the target follows, among `pairs` tested."""
    past = OwnPast(target.levels, timeline)
    if not slow or not past.usable:
        return frozenset()
    test = _Test(past, slow, target.trend, pairs)
    suspects = sorted(slow, key=test.promise, reverse=True)
    suspects = suspects[: min(_MOST_TESTED, max(len(past.rows) // 30, 1))]
    alone = {s for s in suspects if test.profit([s], 1) > 0 or test.profit([s], 3) > 0}
    # A series may follow a sum of others and none of them alone.
    while len(suspects) > 1 and not alone.issuperset(suspects):
        gain, weakest = min((test.beside(s, suspects), s) for s in suspects)
        if gain > 0:
            return frozenset(alone.union(suspects) if test.profit(suspects, 1) > 0 else alone)
        suspects.remove(weakest)
    return frozenset(alone)


@dataclass(frozen=True, eq=False)
class _Test:
    """Regressions of one target on its own past, a trend, and some slow series."""

    past: OwnPast
    slow: Mapping[int, Floats]
    trend: Trend
    pairs: int

    @cached_property
    def _line(self) -> Floats:
        return Trend(1).features(self.past.timeline)[self.past.rows]

    @cached_property
    def _curves(self) -> list[tuple[Floats, float]]:
        """Trends that may explain the target as well as a level does, each with its cost.

        A flexible one is among them even if none was found, since two series with one steep
        trend can each pass for a random walk, and then look cointegrated.
        """
        degree = min(_FLEXIBLE_DEGREE, len(self.past.rows) // 15)
        trends = dict.fromkeys(t for t in (self.trend, Trend(degree)) if t and t != Trend(1))
        matrices = (trend.features(self.past.timeline)[self.past.rows] for trend in trends)
        return [(matrix, _CURVE_NATS * (matrix.shape[1] - 1)) for matrix in matrices]

    def promise(self, source: int) -> float:
        """Return a quick, liberal measure of what a source's level adds."""
        return self.past.evidence(self._levels([source], 2)) if len(self.slow) > 1 else 0.0

    def profit(self, sources: list[int], degree: int) -> float:
        """Return the nats, beyond their price, by which levels beat changes and a trend."""
        levels = self._levels(sources, degree)
        trends = [(self._line, 0.0), *self._curves]
        without = max(self._best(sources, trend) - cost for trend, cost in trends)
        within = max(self._best(sources, trend, levels) - cost for trend, cost in trends)
        return within - without - self._price(sources, degree)

    def beside(self, source: int, sources: list[int]) -> float:
        """Return the nats, beyond its price, that one source's level adds to the others'."""
        others = self._levels([other for other in sources if other != source], 1)
        return self.past.gain(self._levels([source], 1), others, self._line) - self._price(
            [source], 1
        )

    def _price(self, sources: list[int], degree: int) -> float:
        parameters = degree * len(sources)
        changes = [self._lagged(source, 1) - self._lagged(source, 2) for source in sources]
        smooth = any(map(_is_smooth, [self.past.block[:, 0] - self.past.block[:, 1], *changes]))
        walk = _SMOOTH_WALK_NATS if smooth else _WALK_NATS
        return price(parameters, _LEVEL / self.pairs) + walk * parameters

    def _best(self, sources: list[int], *others: Floats) -> float:
        """Return the evidence with the number of lagged changes that is best by BIC."""
        rows = len(self.past.rows)
        counts = [count for count in _CHANGE_LAGS if count * len(sources) <= max(rows / 8, 1)]
        changes = [
            _known(self._lagged(source, lag) - self._lagged(source, lag + 1))
            for lag in range(1, counts[-1] + 1)
            for source in sources
        ]
        return max(
            self.past.evidence(*others, *changes[: count * len(sources)])
            - count * len(sources) * np.log(rows) / 2
            for count in counts
        )

    def _levels(self, sources: list[int], degree: int) -> Floats:
        levels = [standardised(_known(self._lagged(source, 1))) for source in sources]
        return np.column_stack([level**power for level in levels for power in range(1, degree + 1)])

    def _lagged(self, source: int, lag: int) -> Floats:
        return self.past.timeline.lagged(self.slow[source], lag, self.past.rows)


def _is_smooth(changes: Floats) -> bool:
    """Return whether consecutive changes have a correlation above 0.9."""
    changes = _known(changes)
    return bool(np.diff(changes).var() < 0.2 * changes.var())


def _known(values: Floats) -> Floats:
    """Return the values with each missing one at the mean, where it explains nothing."""
    missing = np.isnan(values)
    return np.where(missing, 0.0 if missing.all() else values[~missing].mean(), values)
