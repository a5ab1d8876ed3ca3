"""Fitting a causal graph to a table."""

from typing import Any

from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Graph
from causalgauge.data.table import Table
from causalgauge.discovery.unmeasured import Measured
from causalgauge.models.causal_model import CausalModel
from causalgauge.models.fitted import FittedModel
from causalgauge.parallel.workers import Workers
from causalgauge.queries.classical.counts import CountsFit
from causalgauge.queries.classical.least_squares import GaussianFit
from causalgauge.queries.classical.neighbours import NeighboursFit
from causalgauge.read.graph import as_graph
from causalgauge.read.later import LaterRows
from causalgauge.read.table import require_enough
from causalgauge.results.arrow_results import ArrowResult, Discovery

_CLASSICAL: dict[str, type[GaussianFit | CountsFit]] = {
    "gaussian": GaussianFit,
    "counts": CountsFit,
    "knn": NeighboursFit,
}
METHODS = ("auto", *_CLASSICAL)
SAME_DATA_NOTE = (
    "The graph came from the same data. The intervals take it as given, and the tests of whether "
    "an arrow differs from zero allow for every pair that the search could have chosen."
)


def fit_rows(table: Table, graph: Any, workers: Workers, method: str = "auto") -> CausalModel:
    """Return the model of one of the `METHODS`, whose arrows join values within a row."""
    given = as_graph(graph)
    require_enough(table)
    seen = Measured.of(table, given)
    table, (directed, notes) = seen.table, _directed(seen.graph, isinstance(graph, ArrowResult))
    model: CausalModel
    if method in _CLASSICAL:
        model = _CLASSICAL[method](table.canonical(), directed.matched_to(table.names).parents)
        if table.groupings or table.weights is not None:
            notes = (*notes, f"Method '{method}' ignores the rows' units and weights. Use 'auto'.")
    else:
        model = FittedModel(table.canonical(), directed.parents, workers)
        model.reader = LaterRows.of(model.table)
    model.columns, model.hidden = table.describe(), seen.traits
    model.bidirected, model.unidentified = seen.whole.projected().bidirected, seen.unidentified
    if isinstance(graph, Discovery) and graph.tests:
        model.tests, notes = graph.tests, (*notes, SAME_DATA_NOTE)
    model.notes = (*model.notes, *notes)
    return model


def _directed(given: Graph, ordered: bool) -> tuple[Graph, tuple[str, ...]]:
    """Return a graph of arrows only, and a note on the edges whose direction was not known."""
    if not given.undirected:
        return given, ()
    if not ordered:
        raise InputError(
            f"Strength needs a direction, and {quoted(f'{a} - {b}' for a, b in given.undirected)} "
            "has none. Give each edge one, or pass the graph to analyze, which orients edges."
        )
    edges = quoted(f"{cause} -> {effect}" for cause, effect in given.undirected)
    note = f"Undecided edges were taken in their likelier order: {edges}."
    return Graph(given.arrows + given.undirected, (), given.nodes), (note,)
