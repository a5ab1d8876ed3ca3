"""Graphs that networkx or Graphviz reads for us: GML, GraphML, DOT and networkx's own objects."""

import os
import re
from collections.abc import Mapping
from tempfile import TemporaryFile
from typing import Any

from causalgauge.data.errors import InputError
from causalgauge.read.edges import Edges

_NO = ("false", "no", "0")
_YES = ("true", "yes", "1")
# Graphviz takes a name that starts with % for one of its own, and loses it.
_PERCENT = "\ue000"


def from_networkx(graph: Any) -> Edges:
    """Return a networkx graph's edges; one whose `directed` attribute is false is undirected."""
    edges = Edges(nodes=[str(node) for node in graph])
    edges.latent = [str(node) for node, about in graph.nodes(data=True) if _is_latent(about)]
    for left, right, about in graph.edges(data=True):
        directed = graph.is_directed() and str(about.get("directed")).lower() not in _NO
        edges.add(str(left), "->" if directed else "--", str(right))
    return edges


def _is_latent(attributes: Mapping[str, Any]) -> bool:
    said = {key: str(attributes.get(key)).lower() for key in ("observed", "latent")}
    return said["observed"] in _NO or said["latent"] in _YES


def parse_gml(text: str) -> Edges:
    """Return the edges of GML, with nodes named by their label, name or id."""
    import networkx as nx

    try:
        graph = nx.parse_gml(text, label=None)
    except Exception as error:  # networkx raises errors of many kinds on malformed GML
        raise InputError(f"It is not valid GML ({error}). Mend it, or export it again.") from None
    return _named_by_label(graph)


def parse_graphml(text: str) -> Edges:
    """Return the edges of GraphML, which may mix directed and undirected ones."""
    import networkx as nx
    from defusedxml.ElementTree import fromstring

    try:
        root = fromstring(text.lstrip())
    except (SyntaxError, ValueError) as error:
        raise InputError(f"It is not plain, valid XML ({error}). Export it again.") from None
    if (top := root.find("{*}graph")) is None:
        raise InputError("The XML has no <graph> element. Export the graph as GraphML.")
    keys = {key.get("id"): key.get("attr.name") or "" for key in root.iterfind("{*}key")}

    def data(element: Any) -> dict[str, str]:
        found = element.iterfind("{*}data")
        return {keys.get(item.get("key"), ""): (item.text or "").strip() for item in found}

    # networkx's own reader refuses mixed graphs, and expands entities.
    graph = nx.MultiDiGraph()
    for node in top.iterfind(".//{*}node"):
        # yEd keeps a node's name in its drawing.
        drawn = {"label": label} if (label := node.findtext(".//{*}NodeLabel")) else {}
        graph.add_nodes_from([(node.get("id", ""), drawn | data(node))])
    by_default = str(top.get("edgedefault") != "undirected")
    for edge in top.iterfind(".//{*}edge"):
        if not (edge.get("source") and edge.get("target")):
            raise InputError("An <edge> lacks its source or target. Add it.")
        about = {"directed": edge.get("directed", by_default)} | data(edge)
        graph.add_edges_from([(edge.get("source"), edge.get("target"), about)])
    return _named_by_label(graph)


def _named_by_label(graph: Any) -> Edges:
    import networkx as nx

    nodes = graph.nodes(data=True)
    names = {node: str(about.get("name") or about.get("label") or node) for node, about in nodes}
    return from_networkx(nx.relabel_nodes(graph, names))


def parse_dot(text: str) -> Edges:
    """Return the edges of DOT as they are drawn: `dir=none` is undirected, two heads bidirected."""
    graph = _graphviz(text.replace('"%', f'"{_PERCENT}'))
    names = {node: _dot_name(node) for node in graph.nodes()}
    edges = Edges(nodes=list(names.values()))
    edges.latent = [name for node, name in names.items() if _is_latent(node.attr)]
    for edge in graph.edges():
        way = edge.attr.get("dir") or ("forward" if graph.is_directed() else "none")
        tail = _dot_end(edge.attr.get("arrowtail"), "<") if way in ("back", "both") else "-"
        head = _dot_end(edge.attr.get("arrowhead"), ">") if way in ("forward", "both") else "-"
        edges.add(names[edge[0]], f"{tail}-{head}", names[edge[1]])
    return edges


def _graphviz(text: str) -> Any:
    """Return Graphviz's reading. Its C code names a fault's line only on standard error."""
    import pygraphviz

    with TemporaryFile("w+", errors="replace") as complaints:
        standard_error = os.dup(2)
        os.dup2(complaints.fileno(), 2)
        try:
            return pygraphviz.AGraph().from_string(text)
        except ValueError:
            complaints.seek(0)
            fault = complaints.readline().removeprefix("Error:").strip()
            raise InputError(
                f"It is not valid DOT ({fault}). Check its braces, and put names with spaces or "
                "signs in double quotes."
            ) from None
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)


def _dot_end(shape: str | None, point: str) -> str:
    return {"none": "-", "odot": "o"}.get(shape or "", point)


def _dot_name(node: Any) -> str:
    """Return a node's name; tools that number their nodes keep the name in the label."""
    label = node.attr.get("label")
    numbered = re.fullmatch(r"n?\d+", node) and label not in (None, "", r"\N")
    return str(label if numbered else node).replace("\\\\", "\\").replace(_PERCENT, "%")
