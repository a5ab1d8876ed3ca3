"""What is believed of a graph before the data: the arrows that it may and must have, and costs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np
from scipy.special import ndtri

from causalgauge.data.knowledge import Knowledge
from causalgauge.numerics.arrays import Bools

# The chance of any false edge among independent columns.
FAMILY_LEVEL = 0.05
# No model is exact, and with enough rows any column would earn its place by patching the model of
# another. So an edge must earn at least this many nats a row.
FLOOR = 0.002
# An edge that earns so many times its cost needs no test to confirm it.
_SURE = 2.0
# A test's level rises with the links found up to this many, and falls with the rows beyond these.
_MOST_LENIENT, _FEW_ROWS = 4, 100


@dataclass(frozen=True, eq=False)
class GraphPrior:
    """Log prior odds of arrows. Every matrix is indexed [cause, effect].

    `allowed` arrows may be added at a `cost`. `linked` pairs are always joined, in whichever
    direction the order of the columns gives, and `before` binds that order. An edge must earn
    `floor` nats a row, however many rows there are. `sure` may raise, for each column, the multiple
    of its cost at which an edge is beyond doubt. With `use_names`, the columns' names have a say in
    the directions. The `outcome` is likely an effect, and its weak links matter.
    """

    allowed: Bools
    linked: Bools
    before: Bools
    floor: float = FLOOR
    sure: tuple[float, ...] = ()
    use_names: bool = True
    outcome: str | None = None

    @classmethod
    def allowing(cls, allowed: Bools) -> Self:
        """Return the prior that only limits which arrows may be added."""
        return cls(allowed, np.zeros_like(allowed), np.zeros_like(allowed))

    @classmethod
    def of(cls, knowledge: Knowledge, names: Sequence[str]) -> Self:
        """Return the prior on these columns; the knowledge may name others too."""
        position = {name: k for k, name in enumerate(names)}
        allowed = np.array([[a != b and knowledge.allows(a, b) for b in names] for a in names])
        before = np.array([[knowledge.precedes(a, b) for b in names] for a in names])
        linked = np.zeros_like(allowed)
        for cause, effect in knowledge.required:
            if cause in position and effect in position:
                a, b = position[cause], position[effect]
                linked[a, b] = linked[b, a] = before[a, b] = True
        return cls(allowed, linked, before)

    def among(self, places: Sequence[int]) -> Self:
        """Return the prior on only these columns."""
        part = np.ix_(places, places)
        matrices = self.allowed[part], self.linked[part], self.before[part]
        return replace(self, allowed=matrices[0], linked=matrices[1], before=matrices[2])

    @cached_property
    def choices(self) -> int:
        """The number of pairs that may or may not be joined."""
        return int(np.triu((self.allowed | self.allowed.T) & ~self.linked).sum())

    def level(self, links: int, rows: int) -> float:
        """Return the level of one pair's test, if so many links would then be drawn.

        It rises with their number, as in Benjamini and Hochberg's procedure, but never so far that
        an unrelated column has more than the family's chance of a link.
        """
        times = min(links, _MOST_LENIENT, len(self.allowed) / 2)
        return min(FAMILY_LEVEL * times / max(self.choices, 1), pair_level(rows))

    def cost(self, cause: int, effect: int, rows: int) -> float:
        """Return the nats that this arrow must earn if it acts through one parameter."""
        return max(chance_cost(rows, self.choices), self.floor * rows)

    def beyond_doubt(self, cause: int, effect: int, rows: int) -> float:
        """Return the nats from which this arrow needs no test to confirm it."""
        times = min(self.sure[cause], self.sure[effect]) if self.sure else _SURE
        return max(times, _SURE) * self.cost(cause, effect, rows)

    def earlier(self) -> dict[int, list[int]]:
        """Return, for each column, those that must come before it."""
        return {k: np.flatnonzero(own).tolist() for k, own in enumerate(self.before.T)}

    def settles(self, cause: int, effect: int) -> bool:
        """Return whether an edge between these columns could only point this way."""
        one_way = self.allowed[cause, effect] and not self.allowed[effect, cause]
        return bool(self.before[cause, effect] or one_way)


def pair_level(rows: int) -> float:
    """Return the level for a lone pair. On many rows, a dependence that barely shows is nothing."""
    return float(np.clip(_FEW_ROWS / rows, 1 / 5, 1)) * FAMILY_LEVEL


@lru_cache(maxsize=256)
def chance_cost(rows: int, choices: int) -> float:
    """Return the nats that an edge of one parameter must earn to be more than chance.

    That is Bonferroni's bound over the `choices`, or Schwarz's penalty if it is greater.
    """
    return max(float(ndtri(FAMILY_LEVEL / 2 / max(choices, 1))) ** 2, math.log(rows) + 1) / 2
