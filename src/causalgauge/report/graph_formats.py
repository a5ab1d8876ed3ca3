"""Results in other tools' graph formats. `read_graph` reads each back."""

import math
import re
from collections.abc import Callable
from typing import Any

from causalgauge.data.errors import InputError
from causalgauge.data.graph import Graph
from causalgauge.results.arrow_results import ArrowResult

_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"
_DOT_ENDS = {"o": "odot", ">": "normal", "-": "none"}
_DOT_LOOKS = {
    "->": [],
    "--": ["dir=none", "style=dashed"],
    "<->": ["dir=both", "style=dashed"],
    **{
        f"{tail}-{head}": [
            "dir=both",
            f"arrowtail={_DOT_ENDS[tail]}",
            f"arrowhead={_DOT_ENDS[head]}",
        ]
        for tail, head in ("o>", "oo", "o-", "-o")
    },
}


def to_dot(result: ArrowResult) -> str:
    """Return Graphviz's DOT, with undecided edges and unmeasured nodes dashed."""
    graph, bits = result.graph, {(a.cause, a.effect): a.bits for a in result.arrows}
    nodes = _nodes(
        graph,
        _quoted,
        '{} [observed="no", style=dashed]',
        "{} [selection=true, shape=box]",
        "{} [reading=true]",
    )
    lines = [f"  {node};" for node in nodes]
    for a, mark, b in graph.edges:
        looks = _DOT_LOOKS[mark].copy()
        if mark != "<->" and bits.get((a, b)) is not None:
            looks.append(f'label="{bits[a, b]:.3g} bits"')
        attributes = f" [{', '.join(looks)}]" if looks else ""
        lines.append(f"  {_quoted(a)} -> {_quoted(b)}{attributes};")
    return "\n".join(["digraph {", *lines, "}\n"])


def to_dagitty(result: ArrowResult) -> str:
    """Return DAGitty's language: a `pdag` where some edges are undecided, a `pag` with circles."""
    _refuse_names(result, "DAGitty's language", r"[\x00-\x1f\x7f]|^(graph|node)$")
    graph = result.graph
    edges = [f"{_quoted(a)} {mark.replace('o', '@')} {_quoted(b)}" for a, mark, b in graph.edges]
    kind = "pag" if graph.circles else "pdag" if graph.undirected else "dag"
    nodes = _nodes(graph, _quoted, "{} [latent]", "{} [selected]", "{} [reading]")
    return "\n".join([f"{kind} {{", *nodes, *edges, "}\n"])


def to_tetrad(result: ArrowResult) -> str:
    """Return Tetrad's text, which has no way to quote a name."""
    _refuse_names(result, "Tetrad's format", r"[\s,;]|^(\(.*\)|\[.*\]|[<o@-]?-[>o@-])$")
    graph = result.graph
    edges = [f"{n}. {a} {mark:->3} {b}" for n, (a, mark, b) in enumerate(graph.edges, 1)]
    nodes = ";".join(_nodes(graph, str, "({})", "[{}]", "{}"))
    return "\n".join(["Graph Nodes:", nodes, "", "Graph Edges:", *edges, ""])


def _nodes(graph: Graph, spell: Callable[[str], str], *marked: str) -> list[str]:
    """Return each node as spelled, in the pattern for a latent node, selection node or reading."""
    kinds = zip((graph.latent, graph.selection, graph.readings), marked, strict=True)
    patterns = {node: pattern for nodes, pattern in kinds for node in nodes}
    return [patterns.get(node, "{}").format(spell(node)) for node in graph.nodes]


def to_gml(result: ArrowResult) -> str:
    """Return GML; an undecided edge has `directed 0`."""
    import networkx as nx

    return "\n".join([*nx.generate_gml(_finite_networkx(result)), ""])


def to_graphml(result: ArrowResult) -> str:
    """Return GraphML; an undecided edge has a `directed` attribute that is false."""
    import networkx as nx

    _refuse_names(result, "GraphML", _NOT_XML)
    lines = nx.generate_graphml(_finite_networkx(result))
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *lines, ""])


def _refuse_names(result: ArrowResult, form: str, unreadable: str) -> None:
    """Refuse to write a file that the format's own tools would misread."""
    for node in result.graph.nodes:
        if re.search(unreadable, node):
            raise InputError(f"{form} cannot hold the name {node!r}. Rename it, or write .json.")


def _finite_networkx(result: ArrowResult) -> Any:
    """Return the whole graph, without infinite attributes, which each tool spells its own way."""
    graph, whole = result.to_networkx(), result.graph
    graph.remove_edges_from(set(graph.edges) - {(a, b) for a, _, b in whole.edges})
    graph.add_nodes_from(whole.latent, latent=True)
    graph.add_nodes_from(whole.selection, selection=True)
    graph.add_nodes_from(whole.readings, reading=True)
    for a, mark, b in whole.edges:
        if mark != "<->":
            graph.add_edge(a, b, **({} if mark == "->" else {"mark": mark}))
        else:
            graph.add_edge(
                *((b, a) if (a, b) in whole.arrows + whole.undirected else (a, b)), mark=mark
            )
    for *_, about in graph.edges(data=True):
        for key, value in list(about.items()):
            if isinstance(value, float):
                del about[key]
                about |= {key: float(value)} if math.isfinite(value) else {}
    return graph


def _quoted(name: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


GRAPH_WRITERS: dict[str, Callable[[ArrowResult], str]] = {
    ".dot": to_dot,
    ".gv": to_dot,
    ".gml": to_gml,
    ".graphml": to_graphml,
    ".dagitty": to_dagitty,
    ".tetrad": to_tetrad,
    ".txt": to_tetrad,
}
