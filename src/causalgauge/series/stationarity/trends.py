"""Trends and level shifts in a series, confirmed against its own past."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from causalgauge.data.rows import Timeline
from causalgauge.numerics.arrays import Floats
from causalgauge.series.stationarity.own_past import OwnPast, price

_DEGREES = (1, 2, 3, 5, 7, 10, 14, 20)
_MOST_SHIFTS = 4
# The chance that a series without a trend is given one.
_LEVEL = 1e-3
# A random walk lends each function of time about this many nats more than white noise does.
_WALK_NATS = 2.0
_DETAIL_NATS = 2.5
# A shift needs this many rows on each side, or it is an outlier.
_SHORTEST_LEVEL = 8


@dataclass(frozen=True)
class Trend:
    """A polynomial in time of this degree, with a jump in level at each of the ticks `shifts`."""

    degree: int = 0
    shifts: tuple[int, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.degree or self.shifts)

    def features(self, timeline: Timeline) -> Floats:
        """Return the Legendre polynomials from degree 1, then the steps, at every row."""
        position = 2 * timeline.ticks / max(timeline.ticks.max(), 1) - 1
        curves = np.polynomial.legendre.legvander(position, self.degree)[:, 1:]
        return np.hstack([curves, timeline.ticks[:, None] >= np.array(self.shifts)])

    def price(self, rows: int) -> float:
        """Return the nats that this trend must earn. A shift pays for the choice of its time."""
        size = self.degree + len(self.shifts)
        walk = _WALK_NATS * (size + (size > 0))
        return price(size, _LEVEL) + walk + 2 * len(self.shifts) * np.log(rows)


def find_trend(past: OwnPast) -> Trend:
    """Return the trend that earns most beyond its price, which is empty if none does."""
    timeline, rows = past.timeline.take(past.rows), len(past.rows)
    longest = max(1, min(rows / 10, past.timeline.ticks.max() / 2))

    @cache
    def gain(trend: Trend) -> float:
        return past.gain(trend.features(timeline)) if trend else 0.0

    def profit(trend: Trend) -> float:
        return gain(trend) - trend.price(rows)

    degrees = [degree for degree in _DEGREES if degree <= longest]
    best = max([Trend(), *map(Trend, degrees)], key=profit)
    shifts: tuple[int, ...] = ()
    while len(shifts) < _MOST_SHIFTS and (shift := _likeliest_shift(past, shifts)) is not None:
        shifts += (shift,)
        best = max([best, Trend(0, shifts), Trend(1, shifts)], key=profit)
        # One shift of a pair that goes up and down again may earn little until it has the other.
        if len(shifts) > 1 and best.shifts != shifts:
            break
    # Once there is a trend, the risk is of leaving part of it, and more detail costs less.
    finer = [Trend(degree, best.shifts) for degree in degrees if best and degree > best.degree]
    return max([best, *finer], key=lambda trend: gain(trend) - _DETAIL_NATS * trend.degree)


def _likeliest_shift(past: OwnPast, known: tuple[int, ...]) -> int | None:
    """Return the tick at which one more step best fits beside a line and the known ones."""
    order = np.argsort(past.timeline.ticks, kind="stable")
    order = order[~np.isnan(past.values[order])]
    given = np.column_stack([np.ones(len(order)), Trend(1, known).features(past.timeline)[order]])
    basis = np.linalg.qr(given)[0]
    rest = past.values[order] - basis @ (basis.T @ past.values[order])
    left = np.arange(1, len(rest) + 1) - (basis.cumsum(axis=0) ** 2).sum(axis=1)
    gains = (rest.cumsum() ** 2 / np.maximum(left, 1))[_SHORTEST_LEVEL - 1 : -_SHORTEST_LEVEL]
    # Even white noise, on which this is a chi-squared statistic, would not pay for less.
    if not gains.size or gains.max() < 2 * np.log(len(rest)) * rest.var():
        return None
    return int(past.timeline.ticks[order[_SHORTEST_LEVEL + gains.argmax()]])
