"""A directed acyclic graph over column positions, held with one of its orders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

from causalgauge.discovery.score import Families

Edge: TypeAlias = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Dag:
    """Each column's parents, and an order of all columns with causes before their effects."""

    order: Sequence[int]
    parents: Families

    @cached_property
    def position(self) -> dict[int, int]:
        """Where each column stands in the order."""
        return {node: place for place, node in enumerate(self.order)}

    @cached_property
    def arrows(self) -> list[Edge]:
        """The (cause, effect) pairs, by the order of their effects and then of their causes."""
        place = self.position.__getitem__
        return [(a, b) for b in self.order for a in sorted(self.parents[b], key=place)]

    @cached_property
    def depth(self) -> dict[int, int]:
        """The number of arrows on the longest path into each column."""
        depth: dict[int, int] = {}
        for node in self.order:
            depth[node] = max((depth[parent] + 1 for parent in self.parents[node]), default=0)
        return depth

    def ancestors(self, node: int) -> set[int]:
        """Return the node and all that have a path to it."""
        found = {node}
        for other in reversed(self.order[: self.position[node] + 1]):
            if other in found:
                found |= self.parents[other]
        return found

    def descendants(self, node: int) -> set[int]:
        """Return the node and all that it has a path to."""
        found = {node}
        for other in self.order[self.position[node] :]:
            if not found.isdisjoint(self.parents[other]):
                found.add(other)
        return found

    def reversals(self, cause: int, effect: int) -> list[list[int]]:
        """Return the nearest orders that put the effect before its cause.

        One lifts the effect with its other ancestors, and one drops the cause with its other
        descendants.
        """
        start, stop = self.position[cause], self.position[effect] + 1
        head, span, tail = self.order[:start], self.order[start:stop], self.order[stop:]
        above, below = self.ancestors(effect), self.descendants(cause)
        lifted, dropped = above - below | {effect}, below - above | {cause}
        first = sorted(span, key=lambda node: node not in lifted)
        second = sorted(span, key=lambda node: node in dropped)
        return [
            [*head, *middle, *tail] for middle in ([first] if first == second else [first, second])
        ]
