"""One series as a target, with the lagged sources that may explain it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from causalgauge.data.rows import Timeline
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Ints


class Link(NamedTuple):
    """A parent in one equation: a source, by its position in the equation, so many steps back."""

    source: int
    lag: int


@dataclass(frozen=True, eq=False)
class Equation:
    """One series as a target, and what may explain it.

    The first `size` of `sources` are the series themselves, the target among them, each in levels
    or in changes as suits this target. The rest are controls, which enter at lag 0 and are never
    reported: the `required` ones always, and the others where they help. The sources in `shocked`
    enter at lag 0 by their fresh noise, which is given there, and not by their value. `period` is
    that of the target's strongest season, if it had one. The series in `changes` are differenced
    and those in `logged` on the log scale. A `centred` target has lost each recording's mean. The
    control at `level` is the last level of a differenced target. One that `keeps_pattern` has its
    trend and season as required controls, where others have lost theirs.
    """

    target: int
    size: int
    sources: tuple[Column, ...]
    timeline: Timeline
    required: frozenset[Link] = frozenset()
    period: float | None = None
    changes: frozenset[int] = frozenset()
    logged: frozenset[int] = frozenset()
    centred: bool = False
    level: int | None = None
    keeps_pattern: bool = False
    shocked: Mapping[int, Column] = field(default_factory=dict)

    @property
    def response(self) -> Column:
        """The target's own values."""
        return self.sources[self.target]

    @property
    def rescaled(self) -> bool:
        """Whether the target is not on the scale of its column."""
        return self.centred or self.target in self.changes | self.logged

    def is_cross(self, link: Link) -> bool:
        """Return whether a link comes from another series."""
        return link.source != self.target and link.source < self.size

    def source(self, link: Link) -> Column:
        """Return the column that a link reads, before it is moved in time."""
        shocks = {} if link.lag else self.shocked
        return shocks.get(link.source, self.sources[link.source])

    def column(self, link: Link) -> Column:
        """Return the values that a link carries to each row, named as in "x (t-2)"."""
        source = self.source(link)
        name = f"{source.name} (t-{link.lag})" if link.lag else f"{source.name} (t)"
        return replace(source, name=name, values=self.timeline.lagged(source.values, link.lag))


def on_rows(equations: Sequence[Equation], rows: Ints) -> list[Equation]:
    """Return the equations on these rows, sharing the columns that they shared before."""
    timeline = equations[0].timeline.take(rows)
    distinct = {column for equation in equations for column in equation.sources}
    taken = {column: column.take(rows) for column in distinct}
    return [
        replace(
            equation, sources=tuple(map(taken.__getitem__, equation.sources)), timeline=timeline
        )
        for equation in equations
    ]
