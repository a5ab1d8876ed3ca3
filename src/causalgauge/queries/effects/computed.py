"""Questions about computed columns, whose links a search draws at their inputs."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import compress

from causalgauge.data.graph import Graph, Pair, both_ways, reached
from causalgauge.data.table import Table
from causalgauge.discovery.derived.indicators import exclusive_pairs
from causalgauge.queries.effects.identification import descendants
from causalgauge.queries.effects.question import Question
from causalgauge.results.arrow import Arrow


def inputs_of(name: str, arrows: Iterable[Arrow]) -> list[str]:
    """Return all that a column is surely computed from, directly or not."""
    backward = ((a.effect, a.cause) for a in arrows if a.reason == "formula")
    return [other for other in reached(backward, [name]) if other != name]


def with_arrows_asked(graph: Graph, cause: str, outcome: str, inputs: Sequence[str]) -> Graph:
    """Return the graph with arrows into the outcome and its inputs, unless they come first.

    A search misses weak arrows, so the one that is asked about is always measured. An input that
    was held fixed would hide it.
    """
    later = (name for name in (outcome, *inputs) if cause not in descendants(graph, [name]))
    return replace(graph, arrows=(*graph.arrows, *((cause, name) for name in later)))


def standing_in(graph: Graph, cause: str, found: Sequence[Arrow]) -> Graph:
    """Return the graph in which a computed cause has its inputs' links: setting it moves them.

    An input that causes another, as height does weight, stays apart and is held fixed.
    """
    inputs = inputs_of(cause, found)
    formulas = {(a.cause, a.effect) for a in found if a.reason == "formula"}
    links = [arrow for arrow in graph.arrows if arrow not in formulas]
    moved = {n for n in inputs if len(set(reached(links, [n])).intersection(inputs)) == 1}
    return merged(graph, cause, moved)


def other_levels(table: Table, question: Question) -> list[str]:
    """Return the indicators that code one category with the cause, unless the outcome is one."""
    coded = exclusive_pairs(table, use_names=True)[table.names.index(question.cause.name)]
    names = list(compress(table.names, coded))
    return [] if question.outcome.name in names else names


def merged(graph: Graph, cause: str, moved: Collection[str]) -> Graph:
    """Return the graph in which the cause has the links of the columns that move with it."""

    def renamed(edges: Iterable[Pair]) -> list[Pair]:
        pairs = ((cause if a in moved else a, cause if b in moved else b) for a, b in edges)
        return [(a, b) for a, b in pairs if a != b]

    arrows = renamed(graph.arrows)
    # What lies between two of them would be both before the cause and after it.
    later = reached(arrows, [cause])
    loops = [(a, b) for a, b in arrows if b == cause and a in later]
    return replace(
        graph,
        arrows=tuple(arrow for arrow in arrows if arrow not in both_ways(loops)),
        undirected=(*renamed(graph.undirected), *loops),
        bidirected=tuple(renamed(graph.bidirected)),
    )
