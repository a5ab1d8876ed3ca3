"""The one rule for what a column's values are like: unordered, discrete, rounded or heaped."""

from dataclasses import dataclass

import numpy as np

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Bools, Floats, Ints

# Spreading ties over their intervals suffices, unless values are this few or one this common.
MOST_STEPS, _HEAVY_TIE = 20, 0.12
_HURDLE_SHARE = 0.2
_MOST_MASSES = 4
# A point mass has this share and number of rows, and this many times those of the values near it.
_MASS_SHARE, _MASS_ROWS, _MASS_RATIO = 0.015, 6, 4
# A density needs this many rows beside the point masses.
_ROWS_BESIDE_MASSES = 15
# Values are discrete if most are tied and one holds this share; finer rounding hardly shows.
_COARSE_SHARE = 0.02


def is_nominal(column: Column) -> bool:
    """Return whether the column's values have no order. Two levels are in order either way."""
    return column.kind == "category" and len(Support.of(column.values).levels) > 2


@dataclass(frozen=True, eq=False)
class Support:
    """The sorted distinct values of a column, their counts, and which of them are point masses."""

    levels: Floats
    counts: Ints
    masses: Bools

    @classmethod
    def of(cls, values: Floats) -> "Support":
        """Return the support of the values that are not missing."""
        levels, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        masses = np.zeros(len(counts), dtype=bool)
        for level in np.argsort(-counts, kind="stable")[: min(_MOST_MASSES, len(counts) - 1)]:
            near = np.append(counts[max(level - 2, 0) : level], counts[level + 1 : level + 3])
            least = max(_MASS_SHARE * counts.sum(), _MASS_ROWS, _MASS_RATIO * np.median(near))
            masses[level] = counts[level] >= least
        return cls(levels, counts, masses)

    @property
    def is_discrete(self) -> bool:
        """Whether each value stands for an interval, as a count does, and has no density."""
        rest = self.counts[~self.masses]
        if rest.sum() < _ROWS_BESIDE_MASSES or len(rest) < 3:
            return True
        return bool(self._tied > 0.5 and rest.max() > _COARSE_SHARE * rest.sum())

    @property
    def is_stepped(self) -> bool:
        """Whether ties matter even after a jitter, so that values stand for ordered steps."""
        rows = self.counts.sum()
        few = len(self.counts) <= min(MOST_STEPS, rows / 4)
        gaps = np.diff(self.levels)
        # A density would find a peak at each of some common values with gaps between them.
        few = few or (rows >= MOST_STEPS * len(gaps) and np.mean(gaps > 1.5 * gaps.min()) > 0.2)
        return bool(few or self.masses.any() or self.counts.max() >= _HEAVY_TIE * rows > 3)

    @property
    def has_hurdle(self) -> bool:
        """Whether one value among many is so common that it may have causes of its own."""
        *rest, second, first = np.sort(self.counts)
        return bool(len(rest) > 4 and first > max(_HURDLE_SHARE * self.counts.sum(), 2 * second))

    @property
    def step(self) -> float:
        """The step to which the values were rounded, or 0 where too few ties show one."""
        return float(np.diff(self.levels[~self.masses]).min()) if self._tied > 0.1 else 0.0

    @property
    def _tied(self) -> float:
        rest = self.counts[~self.masses]
        return float(rest[rest > 1].sum() / rest.sum())
