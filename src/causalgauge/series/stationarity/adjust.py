"""Trends, seasons and unit roots of one series: found, and taken out."""

from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.rows import Clusters, Timeline
from causalgauge.numerics.arrays import Floats, Ints
from causalgauge.series.stationarity.own_past import OwnPast, price
from causalgauge.series.stationarity.seasons import Cycle, find_cycles, main_periods
from causalgauge.series.stationarity.time_effects import Panel, driven_part
from causalgauge.series.stationarity.trends import Trend, find_trend

# The 5% point of the Dickey-Fuller statistic with a constant.
_DICKEY_FULLER = -2.86
# A short series that returns faster than this to its mean passes that test for want of rows only.
_SLOWEST_REVERSION = -0.2
# Logarithms are taken if the values span this factor and are then fitted this many nats better.
_LOG_RANGE, _LOG_NATS = 2.0, 5.0
# A recording this long can show a trend or a season of its own.
_LONG_RECORDING = 50
_MOST_LONG_RECORDINGS = 200
_NO_TREND = Trend()


@dataclass(frozen=True, eq=False)
class Adjusted:
    """One series made stationary. Every array has one value a row.

    `levels` is the series without its cycles, its recordings' offsets and any `time_effects`, on
    the log scale if `logged`. `values` is `levels` less its trend or, if `differenced`, less its
    previous value.
    """

    values: Floats
    levels: Floats
    logged: bool = False
    cycles: tuple[Cycle, ...] = ()
    trend: Trend = _NO_TREND
    centred: bool = False
    differenced: bool = False
    time_effects: bool = False

    @property
    def patterns(self) -> tuple[str, ...]:
        """What was taken out, in phrases for a note."""
        periods = " and ".join(f"{period:.3g}" for period in main_periods(self.cycles))
        found = {
            "each recording's own mean": self.centred,
            "what hit all recordings at once": self.time_effects,
            f"a seasonal cycle of {periods} steps": bool(periods),
            "the effect of the month's calendar": any(cycle.monthly for cycle in self.cycles),
            "a trend": self.trend.degree > 0,
            "a shift in level": bool(self.trend.shifts),
        }
        return tuple(pattern for pattern, there in found.items() if there)

    @property
    def steps(self) -> tuple[str, ...]:
        """What was done, in phrases for a note."""
        return (
            *["logarithms were taken"] * self.logged,
            *(f"{pattern} was removed" for pattern in self.patterns),
            *["a unit root was removed by differencing"] * self.differenced,
        )

    @property
    def reduced(self) -> bool:
        """Whether anything was taken out."""
        return bool(self.patterns or self.differenced)


def make_stationary(
    values: Floats, timeline: Timeline | None = None, panel: Panel | None = None
) -> Adjusted:
    """Return the series without its seasons, its trend and its unit root, where it has any.

    `values` is in time order and NaN where missing; without a timeline it has no gaps.
    """
    timeline = timeline or Timeline.unbroken(len(values))
    if _grows_in_proportion(values, timeline):
        logs = _without_unit_root(remove_calendar(np.log(values), timeline, panel), timeline)
        # If the logarithms are stationary so is the series, whatever its peaks make it seem.
        return replace(logs, logged=True) if logs.reduced else Adjusted(values, values)
    return _without_unit_root(remove_calendar(values, timeline, panel), timeline)


def remove_calendar(values: Floats, timeline: Timeline, panel: Panel | None = None) -> Adjusted:
    """Return the series without what time alone predicts: offsets, seasons and a trend.

    In a `panel`, any time effects go in place of the last two.
    """
    centred = _centred(values, timeline)
    if panel and _differs_by(timeline.ticks, centred, timeline):
        # Offsets that wandering shocks hid may show now.
        rest = _centred(apart := _without_time_effects(centred, panel), timeline)
        offsets = centred is not values or rest is not apart
        shared = Adjusted(rest, rest, centred=offsets, time_effects=True)
    else:
        shared = replace(_without_pattern(centred, timeline), centred=centred is not values)
    long = [rows for rows in timeline.recordings if rows.stop - rows.start >= _LONG_RECORDING]
    if not timeline.recording.any() or len(long) > _MOST_LONG_RECORDINGS:
        return shared
    rest, levels = shared.values.copy(), shared.levels.copy()
    cycles, trend = shared.cycles, shared.trend
    for rows in long:
        own = _without_pattern(rest[rows].copy(), timeline.lone(rows, timeline.ticks[rows.start]))
        levels[rows] += own.levels - rest[rows]
        rest[rows] = own.values
        cycles, trend = cycles or own.cycles, trend or own.trend
    return replace(shared, values=rest, levels=levels, cycles=cycles, trend=trend)


def _without_time_effects(values: Floats, panel: Panel) -> Floats:
    """Return the departures from each step's mean, and what common series add to that mean."""
    apart, series = panel.departures(values), (panel.steps.unit_means(values), *panel.common)
    if panel.common:
        means, *common = (_without_pattern(own, panel.clock).values for own in series)
        apart += driven_part(means, common, panel.clock)[panel.steps.cluster]
    return apart


def _without_pattern(values: Floats, timeline: Timeline) -> Adjusted:
    past = OwnPast(values, timeline)
    if not past.usable:
        return Adjusted(values, values)
    cycles, season = find_cycles(values, past)
    levels = values - season
    if cycles:
        past = OwnPast(levels, timeline)
    trend = find_trend(past) if past.usable else Trend()
    features = trend.features(timeline)
    rest = levels - features @ past.component(features) if trend else levels
    return Adjusted(rest, levels, cycles=cycles, trend=trend)


def _centred(values: Floats, timeline: Timeline) -> Floats:
    """Return the series less each recording's mean if those differ, or else the same array."""
    # Random walks seem to differ too, but differencing removes their offsets either way.
    if not _differs_by(timeline.recording, values, timeline):
        return values
    return values - Clusters.of(timeline.recording).means(values)


def _differs_by(labels: Ints, values: Floats, timeline: Timeline) -> bool:
    """Return whether a series has a level for each label, beyond what its own past explains."""
    if not labels.any() or not (past := OwnPast(values, timeline)).usable:
        return False
    groups = Clusters.of(labels[past.rows])
    offsets, rows = groups.units - 1, len(groups)
    if not 0 < offsets < (rows - past.order) / 2:
        return False
    within = np.column_stack([c - groups.means(c) for c in past.block.T])
    squares = [_unexplained(block) for block in (past.block - past.block.mean(axis=0), within)]
    gain = (rows - offsets / 2 - past.order) * np.log(squares[0] / squares[1]) / 2
    return bool(gain > price(offsets, 1e-3))


def _unexplained(block: Floats) -> float:
    """Return the residual sum of squares of the first column on the others, kept above zero."""
    residual = block[:, 0] - block[:, 1:] @ np.linalg.lstsq(block[:, 1:], block[:, 0])[0]
    return max(float(residual @ residual), 1e-300)


def _without_unit_root(adjusted: Adjusted, timeline: Timeline) -> Adjusted:
    past = OwnPast(adjusted.values, timeline)
    if not past.usable:
        return adjusted
    reversion, statistic = past.reversion()
    if statistic < _DICKEY_FULLER or reversion < _SLOWEST_REVERSION:
        return adjusted
    changes = remove_calendar(timeline.changes(adjusted.levels), timeline)
    cycles = adjusted.cycles or changes.cycles
    return replace(
        adjusted, values=changes.values, cycles=cycles, trend=changes.trend, differenced=True
    )


def _grows_in_proportion(values: Floats, timeline: Timeline) -> bool:
    """Return whether a positive series of wide range is clearly better forecast as logarithms."""
    if not np.nanmax(values) > _LOG_RANGE * np.nanmin(values) > 0:
        return False
    plain, logs = OwnPast(values, timeline), OwnPast(np.log(values), timeline)
    if not plain.usable:
        return False
    line, rows = Trend(1).features(timeline)[plain.rows], len(plain.rows)
    nats = [past.evidence(line) - rows * np.log(past.block[:, 0].std()) for past in (plain, logs)]
    return bool(nats[1] - logs.block[:, 0].sum() > nats[0] + _LOG_NATS)
