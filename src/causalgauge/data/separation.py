"""Which nodes a graph implies to be independent, and which of its arrows can be measured."""

from collections.abc import Collection
from dataclasses import replace

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.graph import Graph, Pair


def separated(graph: Graph, a: str, b: str, given: Collection[str] = ()) -> bool:
    """Return whether `given` and the selection nodes block every path between a and b.

    This is m-separation, by way of the moral graph of the ancestors (Richardson 2003). An
    undirected edge counts as an arrow in the order of its ends.
    """
    parents = _parents(graph)
    blocked = {*given, *graph.selection} - {a, b}
    families = [{node, *parents[node]} for node in with_ancestors(parents, [a, b, *blocked])]
    reached = {a}
    while fresh := set().union(*(f for f in families if f & reached)) - blocked - reached:
        reached |= fresh
    return b not in reached


def separator(graph: Graph, a: str, b: str) -> set[str] | None:
    """Return measured nodes that separate a and b, or None if none do.

    They are the parents of one of them where those suffice, and otherwise few of their ancestors.
    """
    parents, unseen = _parents(graph), {a, b, *graph.latent, *graph.selection}
    ancestors = with_ancestors(parents, [a, b, *graph.selection])
    later = a if b in with_ancestors(parents, [a]) else b
    if separated(graph, a, b, given := set(graph.nodes).intersection(parents[later]) - unseen):
        return given
    if not separated(graph, a, b, given := set(graph.nodes).intersection(ancestors) - unseen):
        return None
    for node in sorted(given):
        if separated(graph, a, b, given - {node}):
            given.remove(node)
    return given


def unidentified(graph: Graph) -> tuple[Pair, ...]:
    """Return the edges whose strength a projected graph leaves unknown.

    A strength is known if the effect's fit on its measured causes shows what that cause does: no
    other path may join the two, and the rows must not be selected by the effect.
    """
    if not (graph.bidirected or graph.selection):
        return ()
    edges = [edge for edge in graph.arrows + graph.undirected if edge[1] not in graph.selection]
    selecting = with_ancestors(_parents(graph), graph.selection)

    def known(cause: str, effect: str) -> bool:
        rest = tuple(edge for edge in graph.arrows + graph.undirected if edge != (cause, effect))
        cut = replace(graph, arrows=rest, undirected=(), over_time=True)
        return effect not in selecting and separated(cut, cause, effect, cut.parents[effect])

    return tuple(edge for edge in edges if not known(*edge))


def _parents(graph: Graph) -> dict[str, tuple[str, ...]]:
    """Return each node's parents, with a cause of their own for the ends of a bidirected edge."""
    parents = graph.parents
    for a, b in graph.undirected:
        parents[b] += (a,)
    for number, ends in enumerate(graph.bidirected):
        parents[cause := f"\0{number}"] = ()
        parents |= {end: (*parents[end], cause) for end in ends}
    return parents
