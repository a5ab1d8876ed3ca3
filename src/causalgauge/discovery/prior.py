"""Knowledge as matrices over column positions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causalgauge.data.knowledge import Knowledge
from causalgauge.numerics.arrays import Bools


@dataclass(frozen=True, eq=False)
class Constraints:
    """What a graph may and must hold. Every matrix is indexed [cause, effect].

    `allowed` arrows may be added. `linked` pairs are always joined, in whichever direction the
    order of the columns gives, and `before` binds that order.
    """

    allowed: Bools
    linked: Bools
    before: Bools

    @classmethod
    def allowing(cls, allowed: Bools) -> "Constraints":
        """Return the constraints that only limit which arrows may be added."""
        return cls(allowed, np.zeros_like(allowed), np.zeros_like(allowed))

    @classmethod
    def of(cls, knowledge: Knowledge, names: Sequence[str]) -> "Constraints":
        """Return the constraints on these columns; the knowledge may name others too."""
        position = {name: k for k, name in enumerate(names)}
        allowed = np.array([[a != b and knowledge.allows(a, b) for b in names] for a in names])
        before = np.array([[knowledge.precedes(a, b) for b in names] for a in names])
        linked = np.zeros_like(allowed)
        for cause, effect in knowledge.required:
            if cause in position and effect in position:
                a, b = position[cause], position[effect]
                linked[a, b] = linked[b, a] = before[a, b] = True
        return cls(allowed, linked, before)

    @property
    def choices(self) -> int:
        """The number of pairs that may or may not be joined."""
        return int(np.triu((self.allowed | self.allowed.T) & ~self.linked).sum())

    def settles(self, cause: int, effect: int) -> bool:
        """Return whether an edge between these columns could only point this way."""
        one_way = self.allowed[cause, effect] and not self.allowed[effect, cause]
        return bool(self.before[cause, effect] or one_way)
