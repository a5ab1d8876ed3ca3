"""What every search for a formula shares: columns with their rounding, and the answer's type."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalgauge.numerics.arrays import Floats

LEAST_ROWS = 10  # That bear on each input: fewer may fit by chance.
STORAGE = 1e-6  # The relative error of single precision, or of seven printed digits.


@dataclass(frozen=True)
class Formula:
    """A column that was computed from others. `text` is the right side, as "weight / height^2".

    If not `sure`, the columns are tied as stated, but another of them may be the computed one.
    In a series, the inputs are read so many steps back as `lags` says.
    """

    result: str
    inputs: tuple[str, ...]
    text: str
    sure: bool
    lags: tuple[int, ...] = (0,)


@dataclass(frozen=True, eq=False)
class Quantity:
    """A sample of a column. It is `numeric` unless its values only number three or more levels."""

    name: str
    values: Floats
    numeric: bool

    @cached_property
    def distinct(self) -> Floats:
        """The values that occur, in order."""
        return np.unique(self.values[~np.isnan(self.values)])

    @property
    def varies(self) -> bool:
        """Whether the values differ by far more than storing them may have changed them."""
        distinct = self.distinct
        return len(distinct) > 1 and bool(np.ptp(distinct) > 1e3 * STORAGE * np.abs(distinct).max())

    @cached_property
    def extent(self) -> tuple[float, float]:
        """The lowest and highest values, but for a few that may be typos."""
        spare = typos_allowed(len(self.distinct))
        return self.distinct[spare], self.distinct[-1 - spare]

    @cached_property
    def rounding(self) -> Floats:
        """The most by which each value was rounded, to decimal places or to significant digits."""
        powers = 10 ** np.floor(np.log10(np.abs(self.values)))
        mantissas = np.unique((self.values / powers)[powers > 0])
        digits = _step(mantissas) if len(mantissas) > LEAST_ROWS else 0.0
        return np.maximum(_step(self.distinct), digits * powers) / 2


def _step(distinct: Floats) -> float:
    """Return the power of ten, at most 1, of which nearly all values are multiples, or else 0.

    Single precision holds 0.1 as 0.100000001, and a step that fine cannot be told from storage.
    """
    values = distinct[:: len(distinct) // 200 + 1]
    sizes = np.abs(values)
    for step in 10.0 ** -np.arange(16):
        if step < STORAGE * np.median(sizes) and step < 1:
            break
        off = np.abs(values - np.round(values / step) * step)
        if np.count_nonzero(off > np.minimum(sizes * STORAGE / 10, step / 10)) <= len(values) // 50:
            return float(step)
    return 0.0


def typos_allowed(rows: int) -> int:
    """Return how many of these rows may break a formula: about one in a hundred."""
    return rows // 100 + (rows >= 2 * LEAST_ROWS)


def roundest(low: float, high: float) -> float:
    """Return the number with the fewest significant digits in a closed interval."""
    if low <= 0 <= high:
        return 0.0
    middle = (low + high) / 2
    shortened = (float(f"{middle:.{digits}e}") for digits in range(15))
    return next((number for number in shortened if low <= number <= high), middle)
