"""A result's unmeasured causes, as a graph and in words."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from causalgauge.data.graph import Edge, Graph
from causalgauge.results.arrow import Arrow

_NODE_KINDS = ("trait", "factor", "batch", "latent", "selection")


def mark_of(directed: bool | None, confounded: bool | None) -> str:
    """Return the mark of a row with these `directed` and `maybe_confounded` fields."""
    return "->" if directed is not False else "<->" if confounded else "--"


def graph_of(
    arrows: Sequence[Arrow],
    hidden: Sequence[Mapping[str, Any]],
    nodes: Iterable[str] = (),
    over_time: bool = False,
) -> Graph:
    """Return the graph of a result's rows together with its `hidden` causes."""
    rows = [(a.cause, mark_of(a.directed, a.maybe_confounded), a.effect) for a in arrows]
    edges, latent, selection = with_hidden(rows, hidden)
    graph = Graph.of(edges, nodes, latent, selection, over_time=over_time)
    return replace(graph, readings=readings_in(hidden))


def readings_in(hidden: Sequence[Mapping[str, Any]]) -> tuple[str, ...]:
    """Return the columns that the traits replace."""
    return tuple(str(name) for entry in hidden if "loadings" in entry for name in entry["columns"])


def with_hidden(
    rows: Sequence[Edge], hidden: Sequence[Mapping[str, Any]]
) -> tuple[list[Edge], list[str], list[str]]:
    """Return all the edges, the latent nodes and the selection nodes.

    An entry of the kind "edge" says what a row cannot, such as a circle mark, and replaces it.
    A latent node replaces the rows that it `carries`, which stand for paths through it.
    """
    marked = [(e["columns"][0], e["mark"], e["columns"][1]) for e in hidden if e["kind"] == "edge"]
    replaced = {frozenset((a, b)) for a, _, b in marked}
    replaced |= {frozenset(pair) for entry in hidden for pair in entry.get("carries", ())}
    edges = [(a, m, b) for a, m, b in rows if m == "<->" or frozenset((a, b)) not in replaced]
    nodes = [entry for entry in hidden if entry["kind"] in _NODE_KINDS]
    # A batch's arrows are all among the rows.
    for node in (node for node in nodes if node["kind"] != "batch"):
        edges += [(cause, "->", node["name"]) for cause in node.get("causes", ())]
        edges += [(node["name"], "->", column) for column in node["columns"]]
    latent = [node["name"] for node in nodes if node["kind"] != "selection"]
    return edges + marked, latent, [node["name"] for node in nodes if node["kind"] == "selection"]


def sensitivity_sentence(cause: str, effect: str, found: Any) -> str:
    """Say how strong a hidden cause must be to explain a link away, from an `Arrow`'s fields."""
    claim = (
        f"To explain this away, an unmeasured cause would have to account for "
        f"{_percent(found.robustness)} of the remaining variation in both '{cause}' and '{effect}'."
    )
    if found.benchmark is None:
        return f"{claim} No other cause of '{effect}' is measured to compare that with."
    return (
        f"{claim} The strongest measured one, '{found.benchmark}', accounts for "
        f"{_percent(found.benchmark_cause)} in '{cause}' and "
        f"{_percent(found.benchmark_effect)} in '{effect}'."
    )


def _percent(share: float) -> str:
    return "under 1%" if share < 0.005 else "over 99%" if share >= 0.995 else f"{share:.0%}"
