"""What is usual: a table, any mechanisms that were fitted to it, and its graph."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from causalgauge.analysis import discover
from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, quoted
from causalgauge.data.graph import Graph, Pair, Parent, both_ways, causal_order
from causalgauge.data.table import Table
from causalgauge.discovery.discover import orient
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.mechanisms.mechanism import Mechanism
from causalgauge.models.causal_model import CausalModel
from causalgauge.parallel.workers import Workers
from causalgauge.queries.explanations.extension import Family
from causalgauge.queries.explanations.orientations import Parents
from causalgauge.queries.strength import strengths
from causalgauge.read.asked import constants
from causalgauge.read.graph import as_graph, preloaded
from causalgauge.read.knowledge import as_knowledge
from causalgauge.read.table import as_table, require_enough
from causalgauge.read.tabular.choices import among
from causalgauge.read.tabular.sheet import Sheet
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.series.fit import fit_series
from causalgauge.series.structure import for_same_row_arrows, with_order_settled

# Rows that stand for a model which has no table.
_DRAWN_ROWS = 8_000
# The rows in question may yet turn an arrow that is less sure than this.
_SURE = 0.99


@dataclass(frozen=True)
class Structure:
    """Each node's parents, and the chance that each undecided edge points as it does there."""

    parents: Parents
    doubts: dict[Pair, float]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Usual:
    """The usual rows, with the `constant` columns that the table they were `read_from` set aside.

    `arrows` are those of an earlier result, which has settled the `graph`'s lags and doubts.
    """

    table: Table
    read_from: Table
    is_series: bool
    graph: Graph | None
    arrows: Sequence[Arrow] | None = None
    constant: tuple[str, ...] = ()
    mechanisms: Mapping[Family, Mechanism] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def source(self) -> str:
        """The name of the data."""
        return self.read_from.source

    @property
    def is_acyclic(self) -> bool:
        """Whether the graph, if there is one, could hold within a row."""
        try:
            causal_order(self.graph.parents if self.graph else {})
        except InputError:
            return False
        return True

    def without_lags(self) -> "Usual":
        """Return a series as rows whose arrows lie within one step."""
        note = (
            "The steps just before the rows in question are not in the data, so no lags were used "
            "and each row was explained by itself. Include those steps to trace a delayed cause."
        )
        related = for_same_row_arrows(self.table, "auto", "auto").related
        table = replace(self.table, related=related)
        return replace(self, table=table, is_series=False, arrows=None, notes=(*self.notes, note))

    def mechanisms_for(self, both: Table) -> dict[Family, Mechanism]:
        """Return the mechanisms whose columns mean the same beside the rows in question."""
        same = {c.name for c in both.columns if c.kind == self.table[c.name].kind}
        same |= {grouping.name for grouping in both.groupings}
        return {
            (node, parents): mechanism
            for (node, parents), mechanism in self.mechanisms.items()
            if same >= {node, *(parent.name for parent in parents)}
        }

    def structure(
        self, outcome: str, knowledge: Any, lags: int | str, use_names: bool, work: dict[str, Any]
    ) -> Structure:
        """Return the graph as given, with its lags and directions settled, or as discovered."""
        graph, found, notes = self.graph, self.arrows, list[str]()
        if found is None and graph is None:
            table = self._varying(self.table.names)
            result = discover(
                table,
                knowledge=knowledge,
                lags=lags if self.is_series else 0,
                use_names=use_names,
                **work,
            )
            found = result.lagged if self.is_series else result.arrows
            notes += [*result.notes, "No graph was given, so one was discovered in the usual rows."]
        elif found is None and graph is not None:
            found = self._settled(graph, outcome, knowledge, lags, work)
        arrows = [a for a in found or () if {a.cause, a.effect} <= set(self.table.names)]
        reads = {(a.effect, Parent(a.cause, a.lag or 0)) for a in arrows}
        if graph and self.is_acyclic and not (self.is_series and graph.undirected):
            reads |= {(effect, Parent(cause)) for cause, effect in graph.arrows}
        elif graph:
            reads |= {(b, Parent(a)) for a, b in graph.arrows if a in self.constant}
        nodes = {outcome, *(name for node, parent in reads for name in (node, parent.name))}
        parents = {n: tuple(sorted(p for node, p in reads if node == n)) for n in sorted(nodes)}
        doubts = {
            (a.cause, a.effect): a.probability or 0.5
            for a in arrows
            if not a.lag and (a.directed is False or (a.probability or 1.0) < _SURE)
        }
        names = {node: tuple(parent.name for parent in read) for node, read in parents.items()}
        causes = set(with_ancestors(names, [outcome]))
        shared = [(a.cause, a.effect) for a in arrows if a.maybe_confounded]
        shared += graph.bidirected if graph else ()
        if shared := [pair for pair in shared if causes.intersection(pair)]:
            notes.append(
                f"A hidden cause may lie behind {quoted(f'{a} <-> {b}' for a, b in shared)}. A "
                "fault that began there is blamed on these columns."
            )
        if len(causes) == 1 and not any(outcome in edge for edge in doubts):
            notes.append(f"'{outcome}' has no causes in the graph, so it alone can be blamed.")
        return Structure(parents, doubts, tuple(notes))

    def _settled(
        self, graph: Graph, outcome: str, knowledge: Any, lags: int | str, work: dict[str, Any]
    ) -> Sequence[Arrow]:
        """Return the lags of a given graph, or the directions of its undirected edges."""
        lines = both_ways(graph.undirected)
        either = Graph((*graph.arrows, *lines), (), (outcome,), over_time=True)
        table = self._varying(with_ancestors(either.parents, [outcome]))
        edges = (
            tuple(edge for edge in kind if set(edge) <= set(table.names))
            for kind in (graph.arrows, graph.undirected)
        )
        part = Graph(*edges, over_time=self.is_series)  # type: ignore[arg-type,misc]
        if self.is_series and part.nodes:
            return strengths(fit_series(table, graph=part, lags=lags, **work)).lagged or ()
        if not part.undirected:
            return ()
        workers = Workers(work["n_jobs"], work["progress"])
        return orient(table, part, as_knowledge(knowledge), workers).arrows

    def _varying(self, names: Iterable[str]) -> Table:
        kept = set(names) - set(self.constant)
        return replace(self.table, columns=tuple(c for c in self.table.columns if c.name in kept))


def read_usual(
    data: Any, graph: Any, rows: Sheet, outcome: str, lags: int | str, **reading: Any
) -> Usual:
    """Return what a table, a model or an analysis says is usual."""
    if isinstance(data, ArrowResult | CausalModel):
        if graph is not None:
            raise InputError("A model has its own graph. Leave out graph=, or pass the table.")
        return _of_model(data, rows, outcome)
    graph = preloaded(graph)
    given = None if graph is None else as_graph(graph, over_time=True).projected()
    named = (*(given.nodes if given else ()), outcome)
    read = as_table(data, keep=named, **reading)
    fixed = constants(read, named if given else read.set_aside)
    require_enough(read, 2 if given is None else 1 - bool(fixed))
    table, is_series = with_order_settled(read, lags) if len(read.columns) > 1 else (read, False)
    fixed = [column.take(np.zeros(len(table) or FEWEST_ROWS, dtype=np.intp)) for column in fixed]
    constant = tuple(column.name for column in fixed)
    aside = {name: why for name, why in table.set_aside.items() if name not in constant}
    table = replace(table, columns=(*table.columns, *fixed), set_aside=aside)
    notes = []
    if given is not None:
        lost = among(given.nodes, {*rows.columns, *aside} - set(table.names))
        lost = frozenset(name for name in given.nodes if among([name], lost))
        lost -= {name for name in lost if among([name], table.names)}
        given = replace(given, latent=tuple(sorted(lost))).projected()
        given = replace(given.matched_to(table.names, table.source), over_time=is_series)
        notes += [f"Without usual values, and so left out: {quoted(sorted(lost))}."] * bool(lost)
    if given is not None and constant:
        notes.append(f"Kept though they hardly vary, as they may in a fault: {quoted(constant)}.")
    if table.weights is not None:
        notes.append("The weights were not used: every row counts alike.")
    earlier = None
    if isinstance(graph, ArrowResult) and (graph.lagged is not None) == is_series:
        earlier = graph.lagged if is_series else graph.arrows
    return Usual(table, read, is_series, given, earlier, constant, notes=tuple(notes))


def _of_model(data: ArrowResult | CausalModel, rows: Sheet, outcome: str) -> Usual:
    model = data.model if isinstance(data, ArrowResult) else data
    if model is None:
        raise InputError("This result holds no data. Pass the table, with the result as graph=.")
    pairs = tuple((cause, node) for node, causes in model.parents.items() for cause in causes)
    graph = Graph(pairs, over_time=True)
    if isinstance(table := getattr(model, "table", None), Table):
        usual = Usual(table, table, False, graph)
    else:
        drawn = read_usual(model.sample(_DRAWN_ROWS), graph, rows, outcome, model.reach)
        note = f"The usual rows are {_DRAWN_ROWS:,} draws from the model."
        usual = replace(drawn, table=replace(drawn.table, notes=(note,)))
    usual = replace(usual, read_from=replace(usual.read_from, source=model.source))
    if model.reach:
        lagged = data.lagged if isinstance(data, ArrowResult) else strengths(model).lagged
        return replace(usual, is_series=True, arrows=lagged)
    mechanisms = {
        (node, tuple(sorted({*map(Parent, model.parents[node]), *mechanism.parents}))): mechanism
        for node, mechanism in getattr(model, "mechanisms", {}).items()
    }
    arrows = data.arrows if isinstance(data, ArrowResult) else ()
    return replace(usual, arrows=arrows, mechanisms=mechanisms)
