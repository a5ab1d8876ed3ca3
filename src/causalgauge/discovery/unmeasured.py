"""A graph with unmeasured nodes, reduced to what a table can measure."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from causalgauge.data.errors import quoted
from causalgauge.data.graph import Graph, Pair
from causalgauge.data.kinds import is_nominal
from causalgauge.data.separation import unidentified
from causalgauge.data.table import Table
from causalgauge.discovery.traits.batches import BATCH, with_batch
from causalgauge.discovery.traits.nodes import with_nodes
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import ArrowResult

Result = TypeVar("Result", bound=ArrowResult)


@dataclass(frozen=True, eq=False)
class Measured:
    """A `table` with a node for each of the graph's traits, and the `whole` graph over it."""

    table: Table
    whole: Graph
    traits: tuple[dict[str, Any], ...]

    @classmethod
    def of(cls, table: Table, graph: Graph) -> "Measured":
        """Match a graph to a table. A latent node with enough readings of its own is a trait."""
        names = (*table.names, *table.set_aside)
        lone = tuple(node for node in graph.nodes if node in table.names)
        graph = replace(graph, selection=tuple(s for s in graph.selection if s not in table.names))
        graph = graph.matched_to(names, table.source)
        batch: tuple[dict[str, Any], ...] = ()
        if BATCH in graph.latent:
            table, batch = with_batch(table)
            unseen = (node for node in graph.latent if node != BATCH or node not in table.names)
            graph = replace(graph, latent=tuple(unseen))
        readings = {} if graph.over_time else _readings(table, graph)
        fresh = {name: own for name, own in readings.items() if name not in table.names}
        table, traits = with_nodes(table, fresh)
        items = set().union(*readings.values())
        whole = replace(
            graph,
            arrows=tuple(arrow for arrow in graph.arrows if arrow[1] not in items),
            nodes=tuple(node for node in (*lone, *graph.nodes) if node not in items),
            latent=tuple(node for node in graph.latent if node not in readings),
        )
        for node in set(whole.nodes) - {*whole.latent, *whole.selection}:
            table[node]  # Says why, if the column was set aside.
        return cls(table, whole, (*batch, *traits))

    @property
    def graph(self) -> Graph:
        """The arrows and undirected edges among columns."""
        graph, unseen = self.whole.projected(), set(self.whole.selection)
        return replace(
            graph,
            arrows=tuple(edge for edge in graph.arrows if unseen.isdisjoint(edge)),
            undirected=tuple(edge for edge in graph.undirected if unseen.isdisjoint(edge)),
            nodes=tuple(node for node in graph.nodes if node not in unseen),
            bidirected=(),
            selection=(),
        )

    @property
    def unidentified(self) -> tuple[Pair, ...]:
        """The edges whose strength the unmeasured nodes leave unknown."""
        return unidentified(self.whole.projected())

    def restored(self, found: Result) -> Result:
        """Return a result on `graph` with the bidirected edges and unmeasured nodes put back."""
        whole, rows = self.whole, {(a.cause, a.effect): a for a in found.arrows}
        kinds = dict.fromkeys(whole.latent, "latent") | dict.fromkeys(whole.selection, "selection")
        indirect = [arrow for arrow in self.graph.arrows if arrow not in whole.arrows]
        hidden = [
            {
                "name": node,
                "kind": kind,
                "columns": [effect for cause, effect in whole.arrows if cause == node],
                "causes": list(whole.parents[node]),
                "carries": [list(pair) for pair in indirect if node in whole.parents[pair[1]]],
            }
            for node, kind in kinds.items()
        ]
        shared = []
        for a, mark, b in whole.edges:
            if mark == "<->" and not {a, b} & kinds.keys():
                # Beside an arrow it runs the other way, so that each row has its own pair.
                ends = (b, a) if (a, b) in rows else (a, b)
                shared.append(Arrow(*ends, None, False, reason="knowledge", maybe_confounded=True))
            elif mark != "->" and (mark != "--" or {a, b} & kinds.keys()):
                if (b, a) in rows and ">" not in mark:
                    a, mark, b = b, mark[::-1], a
                hidden.append(
                    {"name": f"{a} {mark} {b}", "kind": "edge", "columns": [a, b], "mark": mark}
                )
                if (a, b) in rows:
                    rows[a, b] = replace(rows[a, b], directed=False, reason="undecided")
        arrows = (*rows.values(), *shared)
        return replace(found, arrows=arrows, hidden=(*self.traits, *found.hidden, *hidden))


def _readings(table: Table, graph: Graph) -> dict[str, list[str]]:
    """Return the latent nodes that are traits, with the columns that they alone cause."""
    degree = Counter(end for a, _, b in graph.edges for end in (a, b))
    found: dict[str, list[str]] = {}
    for node in graph.latent:
        own = [b for a, m, b in graph.edges if a == node and m == "->" and degree[b] == 1]
        own = [name for name in own if name not in (*graph.latent, *graph.selection)]
        own = [name for name in own if name in graph.readings] or own
        if node in table.names:
            # The table has its node already, unless that is a column which the graph calls latent.
            own = [name for name in own if name in table.set_aside]
            if own:
                found[node] = own
        elif node not in table.set_aside:
            own = [name for name in own if not is_nominal(table[name])]
            if len(own) > 2 or 2 == len(own) < degree[node] + (own[0] in graph.readings):
                found[node] = own
    return found


def unidentified_note(edges: tuple[Pair, ...]) -> str:
    """Say that these edges have no strength, and why."""
    return (
        f"Not identified, so no strength is given: {quoted(f'{a} -> {b}' for a, b in edges)}. In "
        "the graph, something unmeasured or the selection of rows links the same columns."
    )


def withheld(found: Result, edges: tuple[Pair, ...]) -> Result:
    """Return a result in which these edges have no strength, with a note that says why."""

    def blank(rows: tuple[Arrow, ...]) -> tuple[Arrow, ...]:
        return tuple(
            Arrow(a.cause, a.effect, a.lag, a.directed, reason=a.reason, identified=False)
            if (a.cause, a.effect) in edges
            else a
            for a in rows
        )

    if not edges:
        return found
    notes = tuple(dict.fromkeys((*found.notes, unidentified_note(edges))))
    lagged = found.lagged and blank(found.lagged)
    return replace(found, arrows=blank(found.arrows), lagged=lagged, notes=notes)
