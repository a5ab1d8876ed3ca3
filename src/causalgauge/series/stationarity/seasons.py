"""Fixed cycles in a series: found in its spectrum, and confirmed against its own past."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft

from causalgauge.data.rows import Timeline
from causalgauge.numerics.arrays import Floats
from causalgauge.numerics.basis import standardised
from causalgauge.series.stationarity.own_past import OwnPast, price
from causalgauge.series.stationarity.trends import Trend

_MOST_CYCLES = 4
# A slower swing is left to the trend.
_FEWEST_REPEATS = 2.5
# Whole periods up to a year of days are tried one by one.
_LONGEST_PROFILE = 366
# A harmonic is used if its power is this many times the background. Those of a short period are
# also tried all together.
_FAINT_LINE, _MOST_HARMONICS, _SHORT_PERIOD = 2.5, 30, 100
# A record too short for its spectrum to show the calendar's periods is tried at those directly.
_CALENDAR, _CALENDAR_REPEATS, _CALENDAR_LEVEL = (4, 7, 12, 24, 52), (1.5, 4), 0.01
# The degrees of the trends that a guessed period must beat.
_BENDING = (2, 3, 4, 5)
# The chance that a series without a cycle is given one.
_LEVEL = 1e-3
# What a parameter must earn to make a richer shape the better one.
_PARAMETER_NATS = 1.5
_LONGEST_SPECTRUM = 2**20
_BACKGROUND_BINS = 31


@dataclass(frozen=True)
class Cycle:
    """A shape that repeats every `period` steps. If it `drifts`, size and phase change slowly.

    A `monthly` one goes by the timeline's codes of the month instead.
    """

    period: float
    harmonics: tuple[int, ...]
    drifts: bool = False
    monthly: bool = False

    def features(self, timeline: Timeline, span: int) -> Floats:
        """Return the sines and cosines that describe the cycle at these steps out of `span`."""
        ticks = timeline.ticks
        places = timeline.month if self.monthly and timeline.month is not None else ticks
        times, at = np.unique(places % self.period, return_inverse=True)
        angles = np.outer(2 * np.pi * times / self.period, self.harmonics)
        # At two steps a wave, the sine is zero on every tick.
        sines = angles[:, 2 * np.array(self.harmonics) != self.period]
        waves = np.hstack([np.cos(angles), np.sin(sines)])[at]
        return np.hstack([waves, waves * (ticks[:, None] / span - 0.5)]) if self.drifts else waves

    @property
    def choice(self) -> float:
        """The nats that it takes to say which harmonics were picked."""
        return math.log(math.comb(max(self.harmonics), len(self.harmonics)))


def find_cycles(values: Floats, past: OwnPast) -> tuple[tuple[Cycle, ...], Floats]:
    """Return the series' cycles, strongest first, and their sum at each row."""
    timeline, rest = past.timeline, past
    span = int(timeline.ticks.max()) + 1
    cycles: list[Cycle] = []
    waves, pattern = [timeline.ticks[:, None] / span], np.zeros(len(values))
    while len(cycles) < _MOST_CYCLES and rest.usable:
        suspects = [*_suspects(values - pattern, timeline), *_of_the_month(timeline)]
        cycle = _best(suspects, rest, span, _LEVEL / span)
        if cycle is None and not cycles:
            cycle = _by_calendar(rest, span)
        if cycle is None:
            break
        cycles.append(cycle)
        waves.append(cycle.features(timeline, span))
        features = np.hstack(waves)
        pattern = features[:, 1:] @ past.component(features)[1:]
        rest = OwnPast(values - pattern, timeline)
    return tuple(cycles), pattern


def main_periods(cycles: Sequence[Cycle]) -> list[float]:
    """Return the periods without those that only refine the shape of an earlier one."""
    periods: list[float] = []
    for cycle in (cycle for cycle in cycles if not cycle.monthly):
        repeats = np.array(periods) / cycle.period
        if not (np.abs(repeats - repeats.round()) < 0.03 * repeats).any():
            periods.append(cycle.period)
    return periods


def _of_the_month(timeline: Timeline) -> list[Cycle]:
    """Return a smooth pattern and a free one, such as paydays or a month's working days make."""
    if timeline.month is None or (period := int(timeline.month.max()) + 1) < 2:
        return []
    counts = dict.fromkeys((min(2, period // 2), period // 2))
    return [Cycle(period, tuple(range(1, count + 1)), monthly=True) for count in counts]


def _by_calendar(past: OwnPast, span: int) -> Cycle | None:
    """Return a cycle of the calendar that repeats only a few times, if there is one.

    Without a calendar the usual periods are guessed, and one must then beat a bending trend.
    """
    known, (fewest, most) = past.timeline.calendar, _CALENDAR_REPEATS
    usual = _CALENDAR if known is None else [period for period in known if period <= _SHORT_PERIOD]
    periods = (period for period in usual if fewest <= span / period <= most)
    cycle = _best([Cycle(period, (1,)) for period in periods], past, span, _CALENDAR_LEVEL)
    if cycle is None or known is not None:
        return cycle
    timeline = past.timeline.take(past.rows)
    seasonal = np.hstack([Trend(1).features(timeline), cycle.features(timeline, span)])
    rivals = seasonal, *(Trend(degree).features(timeline) for degree in _BENDING)
    best = max(rivals, key=lambda terms: past.evidence(terms) - _PARAMETER_NATS * terms.shape[1])
    return cycle if best is seasonal else None


def _best(suspects: list[Cycle], past: OwnPast, span: int, level: float) -> Cycle | None:
    """Return the best of the suspects that gain more than any period would by chance."""
    timeline = past.timeline.take(past.rows)
    # Powers of the last value keep the swings of a nonlinear map from passing for a season.
    last = standardised(past.block[:, 1])
    given = np.column_stack([timeline.ticks, last**2, last**3])

    def profit(cycle: Cycle) -> float:
        if 2 * len(cycle.harmonics) * (1 + cycle.drifts) > len(timeline) / _FEWEST_REPEATS:
            return -np.inf
        waves = cycle.features(timeline, span)
        # A period that is not a whole number is one more fitted parameter.
        fitted = waves.shape[1] + (cycle.period % 1 > 0)
        gain = past.gain(waves, given) - cycle.choice
        passes = gain > price(fitted, level)
        return gain - _PARAMETER_NATS * fitted if passes else -np.inf

    profits = {cycle: profit(cycle) for cycle in suspects}
    best = max(profits, key=profits.__getitem__, default=None)
    if best is None or profits[best] == -np.inf:
        return None
    drifting = replace(best, drifts=True)
    return drifting if profit(drifting) > profits[best] else best


def _suspects(values: Floats, timeline: Timeline) -> list[Cycle]:
    """Return the cycles worth testing: the highest spectral line, and the best whole period."""
    steps = _on_grid(values, timeline)
    if len(steps) < 12 or not steps.any():
        return []
    size = 2 * next_fast_len(len(steps) * (4 if len(steps) < 2**14 else 1), real=True)
    power = np.abs(rfft(steps, size)) ** 2
    excess = power / _background(power, round(_BACKGROUND_BINS * size / len(steps)))
    periods: set[float] = set(_folded_period(excess, len(steps)))

    def is_alike(period: float, other: float) -> bool:
        """Whether two periods drift under half a cycle apart in the whole record."""
        return abs(1 / period - 1 / other) * len(steps) < 0.5

    slowest = int(_FEWEST_REPEATS * size / len(steps))
    peak = slowest + int(excess[slowest:].argmax())
    if excess[peak] > np.log(len(steps)) + 2:
        period = size / _summit(power, peak)
        periods.add(max(period, 2.0))
        if is_alike(period, round(period)):
            periods.add(round(period))
    # A few repeats fix a period only roughly, and the calendar knows better.
    known = [c for c in timeline.calendar or () if len(steps) / c <= _CALENDAR_REPEATS[1]]
    periods = {next((c for c in known if is_alike(p, c)), p) for p in periods}
    cycles = (cycle for period in sorted(periods) for cycle in _shapes(period, excess))
    return list(dict.fromkeys(cycles))


def _shapes(period: float, excess: Floats) -> Iterator[Cycle]:
    """Yield the cycles of one period with the harmonics that stand out, and with all of them."""
    whole = period % 1 == 0
    numbers = np.arange(1, int(min(period / 2, _LONGEST_PROFILE if whole else 8)) + 1)
    lines = excess[np.rint(numbers * 2 * (len(excess) - 1) / period).astype(np.intp)]
    strongest = np.argsort(-lines)[:_MOST_HARMONICS]
    choices = [numbers[strongest[lines[strongest] > k * _FAINT_LINE]] for k in (1, 3)]
    if whole and period <= _SHORT_PERIOD:
        choices.append(numbers)
    for chosen in filter(len, choices):
        # Harmonics 3 and 6 of a period are harmonics 1 and 2 of a third of it.
        common = np.gcd.reduce(chosen)
        yield Cycle(float(period / common), tuple(sorted((chosen // common).tolist())))


def _on_grid(values: Floats, timeline: Timeline) -> Floats:
    """Return the series at every tick, summed over recordings and 0 in gaps.

    Removing what the last value predicts keeps the power of slow swings from leaking everywhere.
    """
    before = timeline.lagged(values, 1)
    known = ~np.isnan(values + before) & (timeline.ticks < _LONGEST_SPECTRUM)
    if not known.any():
        return np.zeros(0)
    now, before = standardised(values[known]), standardised(before[known])
    fresh = now - max(float(np.mean(now * before)), 0.0) * before
    return np.bincount(timeline.ticks[known], fresh).astype(float)


def _background(power: Floats, width: int) -> Floats:
    """Return the local mean of the spectrum without its lines, from medians of blocks."""
    blocks = max(len(power) // width, 1)
    width = len(power) // blocks
    medians = np.median(power[: blocks * width].reshape(blocks, width), axis=1)
    logs = np.log(np.maximum(medians, power.max() * 1e-24) / np.log(2))
    return np.exp(np.interp(np.arange(len(power)), (np.arange(blocks) + 0.5) * width, logs))


def _summit(power: Floats, peak: int) -> float:
    """Return the position, between bins, of the top of the line that `peak` belongs to."""
    start = max(peak - 2, 1)
    peak = start + int(power[start : peak + 3].argmax())
    if peak == len(power) - 1:
        return peak
    left, top, right = power[peak - 1 : peak + 2]
    bend = 2 * top - left - right
    return peak + (float(np.clip((right - left) / (2 * bend), -0.5, 0.5)) if bend > 0 else 0.0)


def _folded_period(excess: Floats, length: int) -> list[int]:
    """Return the whole period whose phases differ most in their means, if any stands out.

    This finds a spiky season whose power is spread over many faint lines. The sum of squares
    between phases is the sum of the whitened autocorrelations at multiples of the period.
    """
    periods = np.arange(2, min(_LONGEST_PROFILE, int(length / _FEWEST_REPEATS)) + 1)
    covariance = irfft(excess)[:length]
    squares = periods * np.array([1 + 2 * covariance[p::p].sum() / covariance[0] for p in periods])
    # Wilson and Hilferty's cube root puts chi-squared values of any degrees on one scale.
    scores = (np.cbrt(squares / periods) - 1 + 2 / (9 * periods)) * np.sqrt(4.5 * periods)
    return [int(periods[scores.argmax()])] if scores.max() > 3 else []
