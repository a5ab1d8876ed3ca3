"""Which links may be drawn, which must be, and what each has to earn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.data.graph import Graph
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.rows import Timeline
from causalgauge.data.table import Table
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools
from causalgauge.series.lags.equation import Equation
from causalgauge.series.stationarity.own_past import price

MOST_LAGS = 500
_LONGEST_DEFAULT = 30
# With many series the default reaches less far: this many lagged sources, but five lags at least.
_DEFAULT_SOURCES = 1_000
_FEWEST_STEPS = 15
# The chance of any false link among independent series. The faults of a model add to it in a long
# record, and in a short one it may rise, as real series then get one in 2 to 6% of tables.
_LEVEL, _LEVEL_IF_SHORT = 0.01, 0.03
_FALSE_DISCOVERIES, _SHORT = 0.1, 200
_FLOOR = 0.0008


@dataclass(frozen=True, eq=False)
class Scope:
    """The longest lag, matrices [cause, effect] over the series, and their number of `steps`.

    `allowed` pairs may be linked, and `required` ones must be; a pair that is `joined` must be
    linked one way or the other. `doubted` pairs are ruled out, but reported if the data want them.
    `lenience` is the level of a pair's tests where other links have shown that links are common,
    and `bias` the correlation that removing the means of short recordings can give a lag.
    """

    lags: int
    allowed: Bools
    required: Bools
    joined: Bools
    doubted: Bools
    steps: int
    lenience: float = 0.0
    bias: float = 0.0
    use_names: bool = True

    @classmethod
    def of(cls, table: Table, lags: int, knowledge: Knowledge, graph: Graph | None) -> "Scope":
        """Return the scope of a search over these series; other names are passed over."""
        names = table.names

        def matrix(pairs: Sequence[tuple[str, str]]) -> Bools:
            listed = set(pairs)
            return np.array([[a != b and (a, b) in listed for b in names] for a in names])

        others = ~np.eye(len(names), dtype=bool)
        allowed = others & np.array([[knowledge.allows(a, b) for b in names] for a in names])
        required, joined = matrix(knowledge.required), np.zeros_like(allowed)
        tested = allowed | allowed.T
        if graph is not None:
            required, joined = required | matrix(graph.arrows), matrix(graph.undirected)
            if (clash := np.argwhere(required & ~allowed | joined & ~tested)).size:
                cause, effect = (names[k] for k in clash[0])
                raise InputError(
                    f"The graph joins '{cause}' to '{effect}', which the knowledge rules out. "
                    "Drop one of the two."
                )
            allowed &= required | joined | joined.T
        return cls(lags, allowed, required, joined, tested & ~allowed, len(table))

    @cached_property
    def instant(self) -> Bools:
        """The links allowed within one step, where a required direction rules out the other."""
        return self.allowed & (self.required | ~self.required.T)

    @cached_property
    def tests(self) -> int:
        """The number of tests that the choice of a link at lag 1 amounts to."""
        shares = sum(1 / lag for lag in range(1, self.lags + 1))
        return math.ceil((self.allowed.sum() + len(self.allowed)) * shares + self.instant.sum() / 2)

    def level(self, lag: int) -> float:
        """Return the level of one link's test. Later lags are less likely and get less of it."""
        lenient = self.lenience / (2 * lag * (lag + 1)) if lag else self.lenience
        family = min(_LEVEL * max(_SHORT / self.steps, 1), _LEVEL_IF_SHORT)
        return max(family / self.tests / max(lag, 1), lenient)

    def knowing(self, linked: int) -> "Scope":
        """Return the scope once so many pairs have passed the strict level.

        In a short record the level then rises with their share, as in Benjamini and Hochberg's
        procedure. Unrelated series still face the strict one.
        """
        pairs = max(np.triu(self.allowed | self.allowed.T).sum(), 1)
        lenience = min(_FALSE_DISCOVERIES * linked / pairs, _LEVEL, _SHORT / self.steps * _LEVEL)
        worthwhile = self.steps <= 2.5 * _SHORT and linked < pairs and lenience > 2 * self.level(0)
        return replace(self, lenience=lenience) if worthwhile else self

    def cost(self, lag: int, rows: int, *, own: bool = False) -> float:
        """Return the nats that a link of one parameter must earn.

        A series' `own` last value is so often a parent that it pays only Schwarz's penalty.
        """
        chance = 0.0 if own and lag == 1 else price(1, self.level(lag))
        biased = -rows * math.log1p(-(self.bias**2)) / 2
        return max(chance, math.log(rows) / 2 + 0.5, floor(lag) * rows, bool(lag) * biased)

    def links(self, equation: Equation, causes: Bools, lags: int | None = None) -> Bools:
        """Return, as [lag, source], the controls and the past of the target and these causes."""
        links = np.zeros(((lags or self.lags) + 1, len(equation.sources)), dtype=bool)
        links[1:, : equation.size] = causes
        links[1:, equation.target] = links[0, equation.size :] = True
        return links


def floor(lag: int) -> float:
    """Return the nats a row that a link must earn, however many rows there are.

    No model is exact: with enough rows any lag, above all a late one, could live off its faults.
    """
    return _FLOOR * max(lag, 1) ** 0.5


def centring_bias(timeline: Timeline) -> float:
    """Return a bound on the false correlation of a lag once means are removed (Nickell 1981)."""
    return min(2 / max(timeline.steps_each - 1, 1), 0.7)


def check_lags(lags: Any) -> int | None:
    """Return the longest lag that the user chose, or None for "auto"."""
    if isinstance(lags, str) and lags == "auto":
        return None
    if isinstance(lags, bool) or not isinstance(lags, Integral) or not 0 < int(lags) <= MOST_LAGS:
        raise InputError(
            f"lags must be 'auto' or a whole number from 1 to {MOST_LAGS}, not {lags!r}. "
            "For independent rows, use analyze with lags=0."
        )
    return int(lags)


def default_lags(timeline: Timeline, size: int) -> int:
    """Return the longest lag that the rows bear: one that most rows have, at twelve rows a lag."""
    longest = min(_LONGEST_DEFAULT, len(timeline) // 12, max(_DEFAULT_SOURCES // size, 5))
    enough = _reached(timeline, 1) / 2
    return max([1, *(lag for lag in range(2, longest + 1) if _reached(timeline, lag) >= enough)])


def is_long_enough(timeline: Timeline, lag: int) -> bool:
    """Return whether enough steps have a row so far before them."""
    return _reached(timeline, lag) >= _needed(lag)


def require_length(timeline: Timeline, lags: int, source: str) -> None:
    """Refuse series that are too short, or too broken up, for their lags."""
    if is_long_enough(timeline, lags):
        return
    reached = _reached(timeline, lags)
    shorter = (lag for lag in range(lags - 1, 0, -1) if is_long_enough(timeline, lag))
    longest = next(shorter, None)
    advice = (
        f"Use --lags {longest} or fewer, or a longer series."
        if longest
        else "Use a longer series, check --time and --group, or take the rows as independent with "
        "--lags 0."
    )
    raise InputError(
        f"The series in {source} are too short for {counted(lags, 'lag')}: {reached} of "
        f"{counted(len(timeline), 'step')} have a row {lags} before them, and {_needed(lags)} are "
        f"needed. {advice}"
    )


def _needed(lag: int) -> int:
    return max(_FEWEST_STEPS, 2 * lag)


def _reached(timeline: Timeline, lag: int) -> int:
    return int((timeline.earlier(lag) >= 0).sum())
