"""How rows are related: not at all, in clusters, or in time.

Every sample of rows, every fold and every standard error goes through a `Rows`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Self, TypeAlias

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.numerics.arrays import Bools, Floats, Ints, Seed, fixed_generator
from causalgauge.numerics.autocorrelation import long_run_ratio

Selection: TypeAlias = Ints | Bools | slice

# A variance from fewer clusters than this is too rough to be worth a second grouping.
_FEWEST_COARSE = 15
# With so many rows at each step of time, each step can have an effect of its own.
ROWS_A_STEP = 5


def as_generator(rng: Seed) -> np.random.Generator:
    """Return a user's `rng` as a generator."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be a whole number from 0 up, or a NumPy Generator, not {rng!r}."
        ) from None


class Rows(ABC):
    """The dependence among some rows, which survives `take`."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def take(self, rows: Selection) -> "Rows":
        """Return the dependence among only these rows."""

    @abstractmethod
    def variance_of_sum(self, influence: Floats) -> Floats:
        """Return the variance of the sum over the last axis, of terms whose mean is zero."""

    @property
    def units(self) -> int:
        """The number of units on which that variance rests: rows, or clusters."""
        return len(self)

    def freedom(self, influence: Floats) -> float:
        """Return the degrees of freedom of one sum's variance, after Satterthwaite (1946).

        They are few if few units carry it, as those of a small arm do.
        """
        squares = self.sums(influence / (np.abs(influence).max() or 1)) ** 2
        rough = float(squares.var()) * len(squares)
        own = 2 * float(squares.sum()) ** 2 / rough if rough else np.inf
        return max(min(own, int(np.sum(squares > 1e-20)) - 2), 1)

    def sums(self, terms: Floats) -> Floats:
        """Return each unit's sum along the last axis."""
        return terms

    def blocks(self, count: int) -> Ints:
        """Return each row's number among `count` nearly independent blocks."""
        return np.arange(len(self)) * count // max(len(self), 1)

    def sample(self, most: int, rng: np.random.Generator | None = None) -> Ints:
        """Return up to `most` rows, in order. Without `rng` they are the same each time."""
        if len(self) <= most:
            return np.arange(len(self))
        return np.sort(self._choose(most, rng or fixed_generator()))

    def _choose(self, count: int, rng: np.random.Generator) -> Ints:
        return rng.choice(len(self), count, replace=False)


@dataclass(frozen=True, eq=False)
class Independent(Rows):
    """Rows that say nothing of each other."""

    size: int

    def __len__(self) -> int:
        return self.size

    def take(self, rows: Selection) -> "Independent":
        return Independent(len(np.empty(self.size, dtype=bool)[rows]))

    def variance_of_sum(self, influence: Floats) -> Floats:
        return np.vecdot(influence, influence)


@dataclass(frozen=True, eq=False)
class Clusters(Rows):
    """Rows that may be alike in any way within a cluster. `cluster` counts from 0, without gaps.

    They may be alike as well within the clusters of a second, `crossed` grouping.
    """

    cluster: Ints
    crossed: "Clusters | None" = None

    @classmethod
    def of(cls, labels: np.ndarray, coarser: np.ndarray | None = None) -> "Clusters":
        """Return the clusters of the rows that share a label, or else a coarser one."""
        fine = cls(np.unique(labels, return_inverse=True)[1])
        if coarser is None or (coarse := cls.of(coarser)).units < _FEWEST_COARSE:
            return fine
        return coarse if fine.cells(coarse).units == fine.units else cls(coarse.cluster, fine)

    def cells(self, other: "Clusters") -> "Clusters":
        """Return the clusters of the rows that are together in both groupings."""
        return Clusters.of(self.cluster * other.units + other.cluster)

    def nested_in(self, coarser: "Clusters") -> bool:
        """Return whether each of these clusters lies in one of the others."""
        return self.cells(coarser).units == self.units

    def __len__(self) -> int:
        return len(self.cluster)

    @property
    def units(self) -> int:
        return int(self.cluster.max(initial=-1)) + 1

    def take(self, rows: Selection) -> "Clusters":
        crossed = None if self.crossed is None else self.crossed.take(rows)
        return Clusters(Clusters.of(self.cluster[rows]).cluster, crossed)

    def means(self, values: Floats) -> Floats:
        """Return, at each row, its cluster's mean of the values that are not missing."""
        return np.nan_to_num(self.unit_means(values))[self.cluster]

    def unit_means(self, values: Floats) -> Floats:
        """Return each cluster's mean of the values that are not missing, or NaN if all are."""
        known = ~np.isnan(values)
        counts = np.bincount(self.cluster, known)
        return np.bincount(self.cluster, np.where(known, values, 0.0)) / np.where(
            counts, counts, np.nan
        )

    def sums(self, terms: Floats) -> Floats:
        return np.apply_along_axis(lambda own: np.bincount(self.cluster, own), -1, terms)

    def variance_of_sum(self, influence: Floats) -> Floats:
        """This is the cluster-robust variance of Liang and Zeger (1986).

        For two groupings it is that of Cameron, Gelbach and Miller (2011), no less than either's.
        """
        sums = self.sums(influence)
        own = np.vecdot(sums, sums) * self.units / max(self.units - 1, 1)
        if self.crossed is None:
            return own
        other, both = (
            c.variance_of_sum(influence) for c in (self.crossed, self.cells(self.crossed))
        )
        return np.maximum(own + other - both, np.maximum(own, other))

    def blocks(self, count: int) -> Ints:
        return self.cluster % count

    def _choose(self, count: int, rng: np.random.Generator) -> Ints:
        """Keep each row's cluster whole, unless clusters are so large that few would be left."""
        rows = rng.permutation(len(self))[: count * max(self.units // int(count**0.5), 1)]
        turn = rng.permutation(self.units)[self.cluster[rows]]
        return rows[np.argsort(turn, kind="stable")[:count]]


@dataclass(frozen=True, eq=False)
class Timeline(Rows):
    """Each row's whole number of steps from the origin, and its recording, counted from 0.

    Rows are sorted by recording, then by tick, and no two have both in common. `calendar` has the
    steps in a day, a week and a year, as far as those hold several, if the clock shows them.
    `month` codes what no fixed period follows: a day's place in its month, or a month's weekdays.
    """

    ticks: Ints
    recording: Ints
    calendar: tuple[int, ...] | None = None
    month: Ints | None = None
    _earlier: dict[int, Ints] = field(default_factory=dict, repr=False, init=False)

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

    @cached_property
    def steps(self) -> Clusters:
        """The rows that share a tick."""
        return Clusters.of(self.ticks)

    @property
    def steps_each(self) -> float:
        """The mean number of rows in a recording."""
        return len(self) / (int(np.count_nonzero(np.diff(self.recording))) + 1)

    def take(self, rows: Selection) -> "Timeline":
        """Return the timeline of these rows, given in order; the others become gaps."""
        month = None if self.month is None else self.month[rows]
        return Timeline(self.ticks[rows], self.recording[rows], self.calendar, month)

    def lone(self, rows: Selection, origin: int = 0) -> "Timeline":
        """Return the timeline of these rows as one recording, with ticks from this origin."""
        own = self.take(rows)
        return replace(own, ticks=own.ticks - origin, recording=0 * own.recording)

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

    def variance_of_sum(self, influence: Floats) -> Floats:
        """This is the long-run variance, taken as no less than that of independent rows.

        Recordings side by side may share shocks, so it is also no less than that of the steps'
        sums (Driscoll and Kraay 1998).
        """
        own = np.vecdot(influence, influence) * np.maximum(long_run_ratio(influence), 1)
        if not self.recording.any():
            return own
        steps = self.steps
        if not _FEWEST_COARSE <= steps.units <= len(self) / 2:
            return own
        return np.maximum(
            own, Timeline.unbroken(steps.units).variance_of_sum(steps.sums(influence))
        )

    def _choose(self, count: int, rng: np.random.Generator) -> Ints:
        """Take four evenly spread runs, so that lags and memory survive."""
        length = count // 4
        starts = np.linspace(0, len(self) - length, 4, dtype=np.intp)
        return (starts[:, None] + np.arange(length)).ravel()
