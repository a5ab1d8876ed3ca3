"""Series that were stored as moving means, whose past hides what their effects still show."""

import math

import numpy as np

from causalgauge.data.rows import Clusters, Timeline
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.autocorrelation import autocorrelations
from causalgauge.series.stationarity.own_past import OwnPast, price

# A mean of two values is too like ordinary memory to be told from it.
_SHORTEST_WINDOW, _LONGEST_WINDOW, _FEWEST_WINDOWS = 3, 31, 8
# The changes of a moving mean have a correlation of -1/2 with those one window before.
_ECHO = -0.3


def unsmoothed(values: Floats, timeline: Timeline) -> tuple[Floats, int]:
    """Return the series whose moving mean this is, and the window; or else the series and 0.

    The window trails, unless the rows at both ends are blank as a centred one leaves them.
    """
    known = np.flatnonzero(~np.isnan(values))
    changes = timeline.changes(values)[known][1:]
    longest = min(_LONGEST_WINDOW, len(known) // _FEWEST_WINDOWS)
    if longest < _SHORTEST_WINDOW or np.isnan(changes).any():
        return values, 0
    echoes = autocorrelations(changes)[: longest + 1]
    window = _SHORTEST_WINDOW + int(echoes[_SHORTEST_WINDOW:].argmin())
    if echoes[window] > _ECHO:
        return values, 0
    # A change is the value that enters the window less the one that leaves it, over its length.
    # That fixes the series up to one constant for each phase.
    padded = np.pad(changes, (1, -len(known) % window))
    sums = padded.reshape(-1, window).cumsum(axis=0).ravel()[: len(known)]
    raw = np.full(len(values), np.nan)
    raw[known] = sums - Clusters(np.arange(len(known)) % window).means(sums)
    before, after = (_likelihood(OwnPast(series, timeline)) for series in (values, raw))
    if not after - before > price(window, 1e-3):
        return values, 0
    centred = known[0] > 0 and known[0] + len(values) - 1 - known[-1] == window - 1
    return np.roll(window * raw, centred * (len(values) - 1 - known[-1])) + np.nanmean(
        values
    ), window


def _likelihood(past: OwnPast) -> float:
    if not past.usable:
        return math.nan
    return past.evidence() - len(past.rows) * math.log(past.block[:, 0].std())
