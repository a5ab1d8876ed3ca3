"""Graphs that networkx or Graphviz reads for us: GML, GraphML, DOT and networkx's own objects."""

import os
import re
from collections.abc import Mapping
from tempfile import TemporaryFile
from typing import Any

from causalgauge.data.errors import InputError
from causalgauge.read.edges import MARKS, Edges
from causalgauge.results.hidden import mark_of

_NO = ("false", "no", "0")
_YES = ("true", "yes", "1")
# Graphviz takes a name that starts with % for one of its own, and loses it.
_PERCENT = "\ue000"


def from_networkx(graph: Any) -> Edges:
    """Return a networkx graph's edges, by their `mark`, or else as a result's rows say them."""
    edges = _with_nodes({node: str(node) for node in graph}, dict(graph.nodes(data=True)))
    for left, right, about in graph.edges(data=True):
        directed = graph.is_directed() and str(about.get("directed")).lower() not in _NO
        plain = mark_of(directed, _says(about, "maybe_confounded"))
        edges.add(str(left), mark if (mark := about.get("mark")) in MARKS else plain, str(right))
    return edges


def _with_nodes(names: Mapping[Any, str], attributes: Mapping[Any, Mapping[str, Any]]) -> Edges:
    edges = Edges(nodes=list(names.values()))
    for node, about in attributes.items():
        if _says(about, "latent") or str(about.get("observed")).lower() in _NO:
            edges.latent.append(names[node])
        elif _says(about, "selection"):
            edges.selection.append(names[node])
        elif _says(about, "reading"):
            edges.readings.append(names[node])
    return edges


def _says(attributes: Mapping[str, Any], key: str) -> bool:
    return str(attributes.get(key)).lower() in _YES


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
    if top.find(".//{*}hyperedge") is not None:
        raise InputError("It has a <hyperedge>, which is not supported. Give each <edge> alone.")
    keys = {key.get("id"): key.get("attr.name") or "" for key in root.iterfind("{*}key")}

    def data(element: Any) -> dict[str, str]:
        found = element.iterfind("{*}data")
        return {keys.get(item.get("key"), ""): (item.text or "").strip() for item in found}

    # networkx's own reader refuses mixed graphs, and expands entities.
    graph, of_nodes, of_edges = nx.MultiDiGraph(), _defaults(root, "node"), _defaults(root, "edge")
    for node in top.iterfind(".//{*}node"):
        # yEd keeps a node's name in its drawing.
        drawn = {"name": "", "label": node.findtext(".//{*}NodeLabel", "")}
        graph.add_nodes_from([(node.get("id", ""), of_nodes | drawn | data(node))])
    for part in (top, *top.iterfind(".//{*}graph")):
        directed = part.get("edgedefault", top.get("edgedefault")) != "undirected"
        for edge in part.iterfind("{*}edge"):
            if not (edge.get("source") and edge.get("target")):
                raise InputError("An <edge> lacks its source or target. Add it.")
            about = {"directed": str(directed)} | of_edges | edge.attrib | data(edge)
            graph.add_edges_from([(edge.get("source"), edge.get("target"), about)])
    return _named_by_label(graph)


def _defaults(root: Any, kind: str) -> dict[str, str]:
    """Return the values that GraphML's keys give to every node, or edge, without its own."""
    keys = (key for key in root.iterfind("{*}key") if key.get("for", "all") in (kind, "all"))
    stated = {key.get("attr.name"): key.findtext("{*}default", "").strip() for key in keys}
    return {name: value for name, value in stated.items() if value}


def _named_by_label(graph: Any) -> Edges:
    import networkx as nx

    names = {node: _label(about) or str(node) for node, about in graph.nodes(data=True)}
    return from_networkx(nx.relabel_nodes(graph, names))


def _label(attributes: Mapping[str, Any]) -> str:
    return str(attributes.get("name") or attributes.get("label") or "")


def parse_dot(text: str) -> Edges:
    """Return the edges of DOT as they are drawn: `dir=none` is undirected, two heads bidirected."""
    graph = _graphviz(text.replace('"%', f'"{_PERCENT}'))
    names = {node: _dot_name(node) for node in graph.nodes()}
    edges = _with_nodes(names, {node: node.attr for node in names})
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
            graph = pygraphviz.AGraph().from_string(text)
        except ValueError:
            graph = None
        finally:
            os.dup2(standard_error, 2)
            os.close(standard_error)
        complaints.seek(0)
        faults = re.findall(r"^Error: *(.*)", complaints.read(), re.M)
    # Where its parser runs out of stack, Graphviz complains and yet returns the graph so far.
    if graph is None or faults:
        fault = "".join(faults[:1]).replace("memory exhausted", "nested or chained too deeply")
        raise InputError(
            f"It is not valid DOT ({fault}). Check its braces, and put names with spaces or "
            "signs in double quotes."
        )
    return graph


def _dot_end(shape: str | None, point: str) -> str:
    return {"none": "-", "odot": "o"}.get(shape or "", point)


def _dot_name(node: Any) -> str:
    """Return a node's name; tools that number their nodes keep it in an attribute."""
    label = _label(node.attr)
    numbered = re.fullmatch(r"n?\d+", node) and label not in ("", r"\N")
    return str(label if numbered else node).replace("\\\\", "\\").replace(_PERCENT, "%")
