"""Causal graphs over named variables, with some edges perhaps undirected."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, TypeAlias

from causalgauge.data.errors import InputError, match_name

Pair: TypeAlias = tuple[str, str]


class Parent(NamedTuple):
    """A cause, and how many steps back it is read."""

    name: str
    lag: int = 0


def as_pairs(arrows: Any, what: str) -> tuple[Pair, ...]:
    """Return a user's list of (cause, effect) names as text pairs."""
    advice = f"{what} must be a list of (cause, effect) pairs, such as [('x', 'y')]"
    if isinstance(arrows, str) or not isinstance(arrows, Iterable):
        raise InputError(f"{advice}, not {arrows!r}.")
    pairs = []
    for arrow in arrows:
        if isinstance(arrow, str | Mapping) or not isinstance(arrow, Collection) or len(arrow) != 2:
            raise InputError(f"{advice}; it holds {arrow!r}.")
        cause, effect = arrow
        pairs.append((str(cause), str(effect)))
    return tuple(pairs)


def causal_order(parents: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """Return the nodes with every cause before its effects, or spell out a cycle."""
    try:
        return tuple(TopologicalSorter(parents).static_order())
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise InputError(
            f"The graph has a cycle: {cycle}. Remove or reverse one of these arrows."
        ) from None


@dataclass(frozen=True)
class Graph:
    """A causal graph. `arrows` are (cause, effect); `undirected` edges have no known direction.

    Nodes that an edge names are added to `nodes`. Only a graph `over_time`, whose arrows join
    whole series, may have cycles. `selection` nodes are marked as deciding which rows were kept.
    """

    arrows: tuple[Pair, ...] = ()
    undirected: tuple[Pair, ...] = ()
    nodes: tuple[str, ...] = ()
    over_time: bool = False
    selection: tuple[str, ...] = field(default=(), compare=False, repr=False)
    source: str = field(default="", compare=False, repr=False)

    def __post_init__(self) -> None:
        arrows = tuple(dict.fromkeys((cause, effect) for cause, effect in self.arrows))
        taken = {frozenset(arrow) for arrow in arrows}
        lines = []
        for a, b in self.undirected:
            if a == b:
                raise InputError(f"The graph joins '{a}' to itself. Remove that edge.")
            if frozenset((a, b)) not in taken:
                taken.add(frozenset((a, b)))
                lines.append((a, b))
        named = (name for edge in (*arrows, *lines) for name in edge)
        object.__setattr__(self, "arrows", arrows)
        object.__setattr__(self, "undirected", tuple(lines))
        object.__setattr__(self, "nodes", tuple(dict.fromkeys((*self.nodes, *named))))
        if not self.over_time:
            causal_order(self.parents)

    @property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """Each node's parents along directed edges."""
        found: dict[str, list[str]] = {node: [] for node in self.nodes}
        for cause, effect in self.arrows:
            found[effect].append(cause)
        return {node: tuple(causes) for node, causes in found.items()}

    def matched_to(self, names: Collection[str], where: str = "") -> "Graph":
        """Return the graph in the spelling of `names`, without the nodes that have no edge."""
        linked = dict.fromkeys(name for edge in self.arrows + self.undirected for name in edge)
        spelling = {node: self._matched(node, names, where) for node in linked}
        return Graph(
            tuple((spelling[a], spelling[b]) for a, b in self.arrows),
            tuple((spelling[a], spelling[b]) for a, b in self.undirected),
            over_time=self.over_time,
            source=self.source,
        )

    def _matched(self, node: str, names: Collection[str], where: str) -> str:
        try:
            return match_name(node, names, where=where)
        except InputError:
            if node not in self.selection:
                raise
        raise InputError(
            f"The graph has the selection node '{node}', which is no column. Its causes are linked "
            "among the rows that were kept: remove the node and join them by undirected edges."
        )
