"""Partly directed graphs, and Meek's rules for the arrows that others imply."""

from collections.abc import Iterable
from itertools import combinations

from causalgauge.discovery.search.dag import Edge


class Pattern:
    """A graph whose edges start as lines and become arrows, never closing a cycle."""

    def __init__(self, size: int, edges: Iterable[Edge]) -> None:
        self.neighbours: list[set[int]] = [set() for _ in range(size)]
        self.parents: list[set[int]] = [set() for _ in range(size)]
        self.lines: set[Edge] = set()
        for a, b in edges:
            self.neighbours[a].add(b)
            self.neighbours[b].add(a)
            self.lines |= {(a, b), (b, a)}

    def copy(self) -> "Pattern":
        """Return a pattern that can be oriented apart from this one."""
        twin = Pattern(0, ())
        twin.neighbours, twin.lines = self.neighbours, set(self.lines)
        twin.parents = [set(parents) for parents in self.parents]
        return twin

    def leads(self, source: int, target: int) -> bool:
        """Return whether arrows lead from source to target."""
        found, frontier = {target}, [target]
        while frontier and source not in found:
            fresh = self.parents[frontier.pop()] - found
            found |= fresh
            frontier += fresh
        return source in found

    def orient(self, cause: int, effect: int) -> bool:
        """Turn a line into an arrow, unless that would close a cycle; say whether it was done."""
        if (cause, effect) not in self.lines or self.leads(effect, cause):
            return False
        self.lines -= {(cause, effect), (effect, cause)}
        self.parents[effect].add(cause)
        return True

    def propagate(self, among: Iterable[Edge] | None = None) -> list[Edge]:
        """Draw and return every arrow that the others imply, or only those among these."""
        drawn: list[Edge] = []
        edges = sorted(self.lines if among is None else self.lines.intersection(among))
        while fresh := [
            e for e in edges if e in self.lines and self._implied(*e) and self.orient(*e)
        ]:
            drawn += fresh
        return drawn

    def _implied(self, a: int, b: int) -> bool:
        """Return whether b -> a would force a cycle or a collider that is not there."""
        near_b = self.neighbours[b]
        if self.parents[a] - near_b or self.leads(a, b):
            return True
        beside = [c for c in self.parents[b] if (a, c) in self.lines]
        if any(c not in self.neighbours[d] for c, d in combinations(beside, 2)):
            return True
        return any(
            (a, d) in self.lines and d not in near_b and d != b
            for c in self.parents[b]
            for d in self.parents[c]
        )
