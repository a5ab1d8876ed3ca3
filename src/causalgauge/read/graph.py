"""Graphs from files and from other libraries' objects."""

import re
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from typing import Any

from causalgauge.data.errors import blamed_on
from causalgauge.data.graph import Graph, as_pairs
from causalgauge.data.source import Source
from causalgauge.read import graph_languages, graph_libraries
from causalgauge.read.edge_list import parse_edge_list
from causalgauge.read.edges import Edges
from causalgauge.read.text import FilePath, read_pasted
from causalgauge.results.arrow_results import ArrowResult

MAX_GRAPH_BYTES = 64 * 2**20

# Content decides the format, since DAGitty, Tetrad and edge lists all come as .txt.
_OPENINGS: dict[str, Callable[[str], Edges]] = {
    r"(?:\s|//[^\n]*+)*+[{\[]\s*[\"{\[\]}]": graph_languages.parse_result_json,
    r"\s*<(\?xml|!|graphml)": graph_libraries.parse_graphml,
    graph_languages.DAGITTY_OPENING: graph_languages.parse_dagitty,
    graph_languages.DOT_OPENING: graph_libraries.parse_dot,
    graph_languages.GAP + r"((creator|version)\b[^\n]*+\s*)*graph\s*\[": graph_libraries.parse_gml,
    r"([^\n]*+\n){0,20}?[ \t]*graph nodes:": graph_languages.parse_tetrad,
}


def read_graph(path: FilePath) -> Graph:
    """Read an edge list, DOT, GML, GraphML, DAGitty, Tetrad text or a result's JSON."""
    return _parsed(path).graph()


def preloaded(graph: Any) -> Any:
    """Return a graph in a form that `as_graph` can take many times: a pipe reads only once."""
    return _parsed(graph) if isinstance(graph, str | PathLike) else graph


def as_graph(graph: Any, *, over_time: bool = False) -> Graph:
    """Return pairs of names, a networkx or causal-learn graph, a result or a path as a Graph.

    With `over_time` the arrows join series, so they may form cycles.
    """
    graph = preloaded(graph)
    if hasattr(graph, "is_directed") and hasattr(graph, "edges"):
        graph = graph_libraries.from_networkx(graph)
    elif hasattr(own := getattr(graph, "G", graph), "get_graph_edges"):
        # causal-learn's graphs print as Tetrad's text.
        graph = graph_languages.parse_tetrad(str(own))
    if isinstance(graph, Edges):
        graph = replace(graph, over_time=over_time or graph.over_time).graph()
    elif isinstance(graph, ArrowResult):
        graph = graph.graph
    elif not isinstance(graph, Graph):
        return Graph(as_pairs(graph, "graph"), over_time=over_time)
    return replace(graph, over_time=over_time)


def read_lines(path: FilePath) -> str:
    """Return a file's text, with Markdown's fences and Excel's `sep=;` left as blank lines."""
    return re.sub(r"\Asep=. *(?=\n)", "", read_pasted(path, MAX_GRAPH_BYTES))


def _parsed(path: FilePath) -> Edges:
    text = read_lines(path)
    matching = (parse for start, parse in _OPENINGS.items() if re.match(start, text, re.I | re.S))
    with blamed_on(path):
        return replace(next(matching, parse_edge_list)(text), source=Source(str(path)))
