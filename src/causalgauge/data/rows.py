"""Where each row stands in time, and so which row lies a given number of steps before it."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import Self

import numpy as np

from causalgauge.numerics.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each row's whole number of steps from the origin, and its recording, counted from 0.

    Rows are sorted by recording, then by tick, and no two have both in common.
    """

    ticks: Ints
    recording: Ints
    _earlier: dict[int, Ints] = field(default_factory=dict, repr=False)

    @classmethod
    def unbroken(cls, rows: int) -> Self:
        """Return the timeline of one recording without gaps."""
        return cls(np.arange(rows), np.zeros(rows, dtype=np.intp))

    def __len__(self) -> int:
        return len(self.ticks)

    @property
    def recordings(self) -> list[slice]:
        """The rows of each recording."""
        edges = [0, *(np.flatnonzero(np.diff(self.recording)) + 1), len(self)]
        return [slice(start, stop) for start, stop in pairwise(edges)]

    def take(self, rows: Ints) -> "Timeline":
        """Return the timeline of these rows, given in order; the others become gaps."""
        return Timeline(self.ticks[rows], self.recording[rows])

    def earlier(self, lag: int) -> Ints:
        """Return the row `lag` steps before each row in the same recording, or -1 for none."""
        if lag not in self._earlier:
            place = self.recording * (self.ticks.max() + lag + 1) + self.ticks
            found = np.searchsorted(place, place - lag)
            self._earlier[lag] = np.where(place[found] == place - lag, found, -1)
        return self._earlier[lag]

    def lagged(self, values: Floats, lag: int, rows: Ints | slice = slice(None)) -> Floats:
        """Return the values `lag` steps before these rows, NaN where nothing was recorded."""
        before = self.earlier(lag)[rows]
        return np.where(before >= 0, values[before], np.nan)

    def changes(self, values: Floats) -> Floats:
        """Return each value less the one a step before it."""
        return values - self.lagged(values, 1)

    def sample(self, most: int) -> Ints:
        """Return up to `most` rows in order, chosen at random so that no cycle is aliased."""
        if len(self) <= most:
            return np.arange(len(self))
        return np.sort(np.random.default_rng(0).choice(len(self), most, replace=False))


def stretches(rows: int, most: int, count: int = 4) -> Ints:
    """Return up to `most` of so many rows, as evenly spread runs of consecutive ones."""
    if rows <= most:
        return np.arange(rows)
    length = most // count
    return (
        np.linspace(0, rows - length, count, dtype=np.intp)[:, None] + np.arange(length)
    ).ravel()
