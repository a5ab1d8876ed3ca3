"""Results in other tools' graph formats. `read_graph` reads each back."""

import math
import re
from collections.abc import Callable
from typing import Any

from causalgauge.data.errors import InputError
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import ArrowResult

_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]"


def to_dot(result: ArrowResult) -> str:
    """Return Graphviz's DOT, with undecided edges dashed and without a head."""
    lines = [f"  {_quoted(node)};" for node in result.nodes]
    for arrow in result.arrows:
        looks = ["dir=none", "style=dashed"] if arrow.directed is False else []
        if arrow.bits is not None:
            looks.append(f'label="{arrow.bits:.3g} bits"')
        attributes = f" [{', '.join(looks)}]" if looks else ""
        lines.append(f"  {_quoted(arrow.cause)} -> {_quoted(arrow.effect)}{attributes};")
    return "\n".join(["digraph {", *lines, "}\n"])


def to_dagitty(result: ArrowResult) -> str:
    """Return DAGitty's language: a `pdag` where some edges are undecided."""
    _refuse_names(result, "DAGitty's language", r"[\x00-\x1f\x7f]|^(graph|node)$")
    edges = [
        f"{_quoted(a.cause)} {_mark(a, '->', '--')} {_quoted(a.effect)}" for a in result.arrows
    ]
    kind = "pdag" if any(arrow.directed is False for arrow in result.arrows) else "dag"
    return "\n".join([f"{kind} {{", *map(_quoted, result.nodes), *edges, "}\n"])


def to_tetrad(result: ArrowResult) -> str:
    """Return Tetrad's text, which has no way to quote a name."""
    _refuse_names(result, "Tetrad's format", r"[\s,;]|^(\(.*\)|\[.*\]|[<o@-]?-[>o@-])$")
    edges = [
        f"{number}. {arrow.cause} {_mark(arrow, '-->', '---')} {arrow.effect}"
        for number, arrow in enumerate(result.arrows, 1)
    ]
    return "\n".join(["Graph Nodes:", ";".join(result.nodes), "", "Graph Edges:", *edges, ""])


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
    for node in result.nodes:
        if re.search(unreadable, node):
            raise InputError(f"{form} cannot hold the name {node!r}. Rename it, or write .json.")


def _finite_networkx(result: ArrowResult) -> Any:
    """Return the graph without infinite attributes, which each tool spells its own way."""
    graph = result.to_networkx()
    for *_, about in graph.edges(data=True):
        for key, value in list(about.items()):
            if isinstance(value, float):
                del about[key]
                about |= {key: float(value)} if math.isfinite(value) else {}
    return graph


def _quoted(name: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'


def _mark(arrow: Arrow, directed: str, undirected: str) -> str:
    return undirected if arrow.directed is False else directed


GRAPH_WRITERS: dict[str, Callable[[ArrowResult], str]] = {
    ".dot": to_dot,
    ".gv": to_dot,
    ".gml": to_gml,
    ".graphml": to_graphml,
    ".dagitty": to_dagitty,
    ".tetrad": to_tetrad,
    ".txt": to_tetrad,
}
