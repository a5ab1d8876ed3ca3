"""A user's graph, matched to the table and reconciled with their knowledge."""

from dataclasses import replace

from causalgauge.data.errors import InputError
from causalgauge.data.graph import Graph
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.table import Table


def matched(graph: Graph, table: Table) -> Graph:
    """Return the graph in the table's spelling; a column that was set aside is refused by name."""
    graph = graph.matched_to((*table.names, *table.set_aside), table.source)
    for name in graph.nodes:
        table[name]
    return graph


def reconciled(graph: Graph, knowledge: Knowledge, table: Table) -> tuple[Graph, Knowledge]:
    """Return the graph with all that the knowledge settles, and knowledge requiring its arrows."""
    knowledge = knowledge.matched_to((*table.names, *table.set_aside), table.source)
    arrows = [*graph.arrows, *(a for a in knowledge.required if set(a) <= set(table.names))]
    for a, b in graph.undirected:
        if not knowledge.allows(b, a):
            arrows.append((a, b))
        elif not knowledge.allows(a, b):
            arrows.append((b, a))
    for cause, effect in arrows:
        if not knowledge.allows(cause, effect):
            raise InputError(
                f"The graph has {cause} -> {effect}, which the knowledge rules out. "
                "Drop one of the two."
            )
    settled = Graph(tuple(arrows), graph.undirected)
    return settled, replace(knowledge, required=settled.arrows)
