"""Causal graphs over named variables, with some edges perhaps undirected."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, product
from typing import Any, NamedTuple, TypeAlias

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, match_name

Pair: TypeAlias = tuple[str, str]
# Two nodes with one of the marks -> -- <-> o-> o-o o-- --o between them.
Edge: TypeAlias = tuple[str, str, str]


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


def both_ways(edges: Collection[Pair]) -> tuple[Pair, ...]:
    """Return the edges as they are written, and then reversed."""
    return (*edges, *((b, a) for a, b in edges))


def reached(arrows: Iterable[Pair], nodes: Iterable[str]) -> list[str]:
    """Return the nodes and all that the arrows lead to from them. The arrows may form cycles."""
    children = defaultdict[str, tuple[str, ...]](tuple)
    for cause, effect in arrows:
        children[cause] += (effect,)
    return with_ancestors(children, nodes)


def _unordered(edges: Iterable[Pair], taken: Iterable[Pair] = ()) -> tuple[Pair, ...]:
    """Return each edge once, whichever end is named first, unless its pair is `taken`."""
    seen, kept = set(map(frozenset, taken)), []
    for a, b in edges:
        if a == b:
            raise InputError(f"The graph joins '{a}' to itself. Remove that edge.")
        if frozenset((a, b)) not in seen:
            seen.add(frozenset((a, b)))
            kept.append((a, b))
    return tuple(kept)


@dataclass(frozen=True)
class Graph:
    """A causal graph. `arrows` are (cause, effect); `undirected` edges have no known direction.

    Nodes that an edge names are added to `nodes`. Only a graph `over_time`, whose arrows join
    whole series, may have cycles. `latent` nodes are not measured, and the ends of a `bidirected`
    edge share a cause that is not. `selection` nodes decided which rows were kept. In a partial
    ancestral graph, (a, b) is among the `circles` if the edge between them has one at a.
    `readings` tell the columns that measure a latent trait from its other effects.
    """

    arrows: tuple[Pair, ...] = ()
    undirected: tuple[Pair, ...] = ()
    nodes: tuple[str, ...] = ()
    over_time: bool = False
    selection: tuple[str, ...] = field(default=(), compare=False, repr=False)
    source: str = field(default="", compare=False, repr=False)
    bidirected: tuple[Pair, ...] = field(default=(), kw_only=True)
    latent: tuple[str, ...] = field(default=(), kw_only=True)
    circles: tuple[Pair, ...] = field(default=(), kw_only=True, repr=False)
    readings: tuple[str, ...] = field(default=(), kw_only=True, compare=False, repr=False)

    def __post_init__(self) -> None:
        arrows = tuple(dict.fromkeys((cause, effect) for cause, effect in self.arrows))
        lines = _unordered(self.undirected, taken=arrows)
        shared = _unordered(as_pairs(self.bidirected, "bidirected"))
        latent = [self.latent] if isinstance(self.latent, str) else self.latent
        named = (
            name for edge in (*arrows, *lines, *shared, latent, self.selection) for name in edge
        )
        object.__setattr__(self, "arrows", arrows)
        object.__setattr__(self, "undirected", lines)
        object.__setattr__(self, "bidirected", shared)
        object.__setattr__(self, "latent", tuple(dict.fromkeys(latent)))
        object.__setattr__(self, "circles", tuple(sorted(set(self.circles))))
        object.__setattr__(self, "nodes", tuple(dict.fromkeys((*self.nodes, *named))))
        if not self.over_time:
            causal_order(self.parents)

    @classmethod
    def of(
        cls,
        edges: Collection[Edge],
        nodes: Iterable[str] = (),
        latent: Iterable[str] = (),
        selection: Iterable[str] = (),
        *,
        over_time: bool = False,
    ) -> "Graph":
        """Return the graph with these marked edges."""
        return cls(
            tuple((a, b) for a, mark, b in edges if mark in ("->", "o->")),
            tuple((a, b) for a, mark, b in edges if not mark.endswith(">")),
            tuple(nodes),
            over_time,
            tuple(selection),
            bidirected=tuple((a, b) for a, mark, b in edges if mark == "<->"),
            latent=tuple(latent),
            circles=(
                *((a, b) for a, mark, b in edges if mark.startswith("o")),
                *((b, a) for a, mark, b in edges if mark.endswith("o")),
            ),
        )

    @property
    def parents(self) -> dict[str, tuple[str, ...]]:
        """Each node's parents along directed edges."""
        found: dict[str, list[str]] = {node: [] for node in self.nodes}
        for cause, effect in self.arrows:
            found[effect].append(cause)
        return {node: tuple(causes) for node, causes in found.items()}

    @property
    def edges(self) -> list[Edge]:
        """Every edge as (a, mark, b)."""

        def marked(a: str, b: str, plain: str) -> Edge:
            left, right = ((a, b) in self.circles, (b, a) in self.circles)
            circled = ("o" if left else "-") + "-" + ("o" if right else plain[-1])
            return a, circled if left or right else plain, b

        return [
            *(marked(a, b, "->") for a, b in self.arrows),
            *(marked(a, b, "--") for a, b in self.undirected),
            *((a, "<->", b) for a, b in self.bidirected),
        ]

    def with_traits(self, traits: Mapping[str, Collection[str]]) -> "Graph":
        """Return the graph in which the nodes that are traits are latent, with their readings."""
        own = {
            name: items for name, items in traits.items() if name in self.nodes and len(items) > 1
        }
        arrows = tuple((name, item) for name, items in own.items() for item in items)
        readings = (*self.readings, *(item for _, item in arrows))
        return replace(
            self, arrows=self.arrows + arrows, latent=(*self.latent, *own), readings=readings
        )

    def projected(self) -> "Graph":
        """Return the graph of the measured nodes alone (Verma's latent projection).

        A path through latent nodes becomes an arrow, and nodes that share a latent cause, or may
        by a circle mark, get a bidirected edge.
        """
        if not (self.latent or self.circles):
            return self
        parents = self.parents
        measured = [node for node in self.nodes if node not in self.latent]
        behind = {node: with_ancestors(parents, parents[node], measured) for node in measured}
        own = {node: {node, *set(behind[node]).intersection(self.latent)} for node in measured}
        open_ended = (line for line in self.undirected if set(line) & set(self.latent))
        joined = set(map(frozenset, (*self.bidirected, *self.circles, *open_ended)))
        return replace(
            self,
            arrows=tuple((a, b) for b in measured for a in behind[b] if a not in self.latent),
            undirected=tuple(e for e in self.undirected if not set(e) & set(self.latent)),
            nodes=tuple(measured),
            bidirected=tuple(
                (a, b)
                for a, b in combinations(measured, 2)
                if own[a] & own[b] or joined.intersection(map(frozenset, product(own[a], own[b])))
            ),
            latent=(),
            circles=(),
        )

    def matched_to(self, names: Collection[str], where: str = "") -> "Graph":
        """Return the graph in the spelling of `names`, without the nodes that have no edge.

        Latent nodes need no name there, and nor do selection nodes.
        """
        linked = dict.fromkeys(name for a, _, b in self.edges for name in (a, b))
        unnamed = {*self.latent, *self.selection}
        spelling = {n: n if n in unnamed else match_name(n, names, where=where) for n in linked}

        def spelled(edges: Iterable[Pair]) -> tuple[Pair, ...]:
            return tuple((spelling[a], spelling[b]) for a, b in edges)

        return replace(
            self,
            arrows=spelled(self.arrows),
            undirected=spelled(self.undirected),
            nodes=(),
            bidirected=spelled(self.bidirected),
            circles=spelled(self.circles),
            readings=tuple(spelling[node] for node in self.readings if node in linked),
            latent=tuple(node for node in self.latent if node in linked),
            selection=tuple(node for node in self.selection if node in linked),
        )
