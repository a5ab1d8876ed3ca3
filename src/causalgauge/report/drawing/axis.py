"""Axes: their range, their ticks and the room that text takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from causalgauge.data.text import cell_width
from causalgauge.numerics.arrays import Floats

_TICKS = 5
_PADDING = 0.04
# Positive values go on a log scale when their upper half is this many times as long as the lower.
_SKEW_FOR_LOG = 3.5

# Widths in ems in DejaVu Sans, the widest font that the charts are likely to be set in.
_EMS = {
    **dict.fromkeys("iljI.,:;'|! ", 0.31),
    **dict.fromkeys("frt()[]-/", 0.41),
    **dict.fromkeys("ABCDGHKNOQRUVXZ", 0.74),
    **dict.fromkeys("mwMW%@…→", 0.95),
}


def text_width(text: str, size: float) -> float:
    """Return about how wide text is, without loading a font."""
    return size * sum(_EMS.get(letter, min(0.62 * cell_width(letter), 1.0)) for letter in text)


@dataclass(frozen=True)
class Axis:
    """A range from `low`, at the left or bottom, to `high`, with labelled positions."""

    label: str
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...] = ()
    log: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """Return how far along the axis values lie, from 0 to 1."""
        scaled, (low, high) = self._scaled(values), self._scaled([self.low, self.high])
        return (scaled - low) / (high - low)

    def steps(self, count: int) -> Floats:
        """Return the edges of `count` bins that look equally wide."""
        return (np.geomspace if self.log else np.linspace)(self.low, self.high, count + 1)

    def widest(self, size: float) -> float:
        """Return the width of the longest tick label."""
        return max((text_width(text, size) for _, text in self.ticks), default=0.0)

    def _scaled(self, values: ArrayLike) -> Floats:
        values = np.asarray(values, dtype=float)
        return np.log(np.maximum(values, self.low / 10)) if self.log else values


def level_axis(label: str, levels: Sequence[str], *, downward: bool = False) -> Axis:
    """Return an axis with level i at position i."""
    ends = (len(levels) - 0.5, -0.5) if downward else (-0.5, len(levels) - 0.5)
    return Axis(label, *ends, tuple(enumerate(levels)))


def range_axis(label: str, low: float, high: float, *, whole: bool = False) -> Axis:
    """Return a linear axis with ticks at round numbers, or only at `whole` ones."""
    if high <= low:
        low, high = low - max(abs(low), 1) / 2, high + max(abs(low), 1) / 2
    power = 10.0 ** math.floor(math.log10((high - low) / _TICKS))
    step = next(power * m for m in (1, 2, 5, 10) if (high - low) / (power * m) <= _TICKS + 0.5)
    step = max(step, 1.0) if whole else step
    places = [i * step for i in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1)]
    return Axis(label, low, high, tuple((place, _tick_text(place, step)) for place in places))


def data_axis(label: str, values: Floats, margin: float = 0.0) -> Axis:
    """Return an axis for a sample: without its far outliers, and logarithmic if it is skewed.

    `margin` adds a share of the range at either end. The ends are round, and so give no value away.
    """
    values = values[np.isfinite(values)]
    if not values.size:
        return range_axis(label, 0.0, 1.0)
    low, lower, middle, upper, high = map(float, np.quantile(values, [0, 0.02, 0.5, 0.98, 1]))
    if low > 0 and upper > 10 * lower and upper - middle > _SKEW_FOR_LOG * (middle - lower):
        return _log_axis(label, low, high, _PADDING + margin / 4)
    if reach := upper - lower:
        low, high = max(low, lower - reach), min(high, upper + reach)
    whole = bool(np.all(values == np.round(values)))
    padding = max((high - low) * (_PADDING + margin), 0.5 if whole else 0.0)
    # Whole numbers keep half a step around them, and a quantity that is positive stops at zero.
    floor = -math.inf if low < 0 else -max(0.5 * whole, (high - low) * _PADDING)
    low, high = max(low - padding, floor), high + padding
    unit = 10.0 ** math.floor(math.log10((high - low) / 3 or 1)) / 2
    return range_axis(label, *_rounded_out(low, high, unit), whole=whole)


def _rounded_out(low: float, high: float, unit: float) -> tuple[float, float]:
    return math.floor(low / unit) * unit, math.ceil(high / unit) * unit


def _log_axis(label: str, low: float, high: float, margin: float) -> Axis:
    padding = margin * math.log10(high / low)
    ends = _rounded_out(math.log10(low) - padding, math.log10(high) + padding, 0.1)
    low, high = 10 ** ends[0], 10 ** ends[1]
    first, last = math.floor(math.log10(low)), math.floor(math.log10(high))
    multiples = (1, 3) if last - first < 3 else (1,)
    powers = range(first, last + 1, math.ceil((last - first + 1) / (_TICKS + 1)))
    places = [m * 10.0**power for power in powers for m in multiples]
    ticks = tuple((place, _tick_text(place, place)) for place in places if low <= place <= high)
    return Axis(f"{label} (log scale)", low, high, ticks, log=True)


def _tick_text(value: float, step: float) -> str:
    """Return a tick's value with just the digits that tell it from its neighbours."""
    if value == 0:
        return "0"
    last_digit = math.floor(math.log10(step) + 1e-9)
    if -4 <= last_digit <= 4:
        return f"{value:,.{max(-last_digit, 0)}f}"
    digits = math.floor(math.log10(abs(value))) - last_digit + 1
    mantissa, exponent = f"{value:.{digits}e}".split("e")
    return f"{mantissa.rstrip('0').rstrip('.')}e{int(exponent)}"
