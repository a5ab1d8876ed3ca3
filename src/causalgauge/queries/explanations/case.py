"""The usual rows and the rows in question, side by side, and the stretches of them to replay."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from causalgauge.data.graph import Parent
from causalgauge.data.rows import Rows, Timeline
from causalgauge.data.table import Column
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.numerics.arrays import Bools, Floats, Ints

# A longer stretch is replayed in pieces, each from its own recorded past.
_LONGEST_EPISODE = 1000


@dataclass(frozen=True, eq=False)
class Case:
    """Columns over all rows, of which some are `asked` about. `rows` relates the others.

    A series has a `timeline`, equations that `reach` so many steps back, and causes that are
    sought from `lead` steps before the asked rows. `context` names the columns, such as a season or
    a unit, that are taken as they are and never blamed, and `drifting` those for which it is usual
    to leave their past range. The noise of a `growing` series is in proportion to its level.
    """

    columns: Mapping[str, Column]
    asked: Bools
    rows: Rows
    timeline: Timeline | None = None
    reach: int = 0
    lead: int = 0
    context: frozenset[str] = frozenset()
    drifting: frozenset[str] = frozenset()
    growing: frozenset[str] = frozenset()

    @property
    def is_shift(self) -> bool:
        """Whether the asked rows are enough to be a sample of something that has changed."""
        return bool(self.asked.sum() >= FEWEST_ROWS)

    @property
    def has_forecast(self) -> bool:
        """Whether the past or the context makes the expected outcome differ from the usual mean."""
        return self.timeline is not None or bool(self.context)

    @cached_property
    def usual(self) -> Ints:
        """The rows that are not asked about, nor suspect unless that leaves too few."""
        clear = ~self.suspect
        return np.flatnonzero(clear if 2 * clear.sum() > (~self.asked).sum() else ~self.asked)

    @cached_property
    def related(self) -> Rows:
        """How the usual rows are related."""
        return self.rows if self.timeline is None else self.timeline.take(self.usual)

    @cached_property
    def suspect(self) -> Bools:
        """The rows in which the trouble may have begun."""
        marked = np.flatnonzero(self.asked)
        earlier = [self.back(lag)[marked] for lag in range(self.lead + 1)]
        return np.isin(np.arange(len(self.asked)), earlier)

    def back(self, lag: int) -> Ints:
        """Return the row so many steps before each, or else the first since the last gap."""
        return np.maximum(np.arange(len(self.asked)) - lag, self._starts)

    def recorded(self, parent: Parent) -> Floats:
        """Return what a parent gives each row, with NaN where nothing was recorded."""
        values = self.columns[parent.name].values
        return self.timeline.lagged(values, parent.lag) if self.timeline and parent.lag else values

    @cached_property
    def episodes(self) -> tuple[Ints, Bools]:
        """The (steps, episodes) rows to replay, and which of them keep their recorded values.

        An independent row is an episode of one step. In a series, an unbroken stretch of suspect
        rows is one, after the past that it reads.
        """
        rows = np.flatnonzero(self.suspect)
        if self.timeline is None:
            return rows[None], np.zeros((1, len(rows)), dtype=bool)
        breaks = np.flatnonzero((np.diff(rows) > 1) | (self._starts[rows] == rows)[1:]) + 1
        pieces = (np.array_split(s, len(s) // _LONGEST_EPISODE + 1) for s in np.split(rows, breaks))
        first, last = np.array([piece[[0, -1]] for several in pieces for piece in several]).T
        steps = first + np.arange(-self.reach, (last - first).max() + 1)[:, None]
        start = self._starts[first]
        return steps.clip(start, last), (steps < first) | (steps <= start) | (steps > last)

    @cached_property
    def _starts(self) -> Ints:
        rows = np.arange(len(self.asked))
        if self.timeline is None:
            return rows
        return np.maximum.accumulate(rows * (self.timeline.earlier(1) < 0))
