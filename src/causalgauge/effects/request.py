"""From what the user said, or a search found, to the way in which an effect is estimated."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from causalgauge.analysis import analyze, discover
from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.data.graph import Graph, both_ways, reached
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.table import Table
from causalgauge.discovery.computed import Computed
from causalgauge.discovery.derived.steps import named_alike
from causalgauge.models.fitted import FittedModel
from causalgauge.parallel.workers import Workers
from causalgauge.queries.effects.computed import (
    inputs_of,
    merged,
    other_levels,
    standing_in,
    with_arrows_asked,
)
from causalgauge.queries.effects.exact import follows_cause
from causalgauge.queries.effects.identification import (
    Scenario,
    Strategy,
    comes_after,
    identify,
    instrumented,
    scenarios,
)
from causalgauge.queries.effects.question import Question
from causalgauge.queries.effects.sample import adjustable
from causalgauge.read.graph import as_graph
from causalgauge.results.arrow import Arrow
from causalgauge.results.arrow_results import ArrowResult


@dataclass(frozen=True, eq=False)
class Request:
    """A question about a table, with all that the user said of how to answer it."""

    table: Table
    question: Question
    graph: Any
    knowledge: Knowledge
    adjust: tuple[str, ...] | None
    instruments: tuple[str, ...]
    by: str | None
    model: FittedModel | None
    seed: int
    workers: Workers

    def __post_init__(self) -> None:
        named = (*(self.adjust or ()), *self.instruments, self.by)
        for name in set(self.ends).intersection(named):
            raise InputError(
                f"'{name}' is the cause or the outcome, so it cannot also be adjusted for, an "
                "instrument or a subgroup. Leave it out there."
            )
        if both := set(self.instruments) & {*(self.adjust or ()), self.by}:
            raise InputError(f"{quoted(sorted(both))} cannot be an instrument and be held fixed.")
        if self.instruments and self.question.treated:
            raise InputError(
                "An instrument speaks of the rows that it moves. Leave out population."
            )

    def found_over_time(self, lags: int | str) -> ArrowResult:
        """Return the lagged graph: found afresh, or among the pairs that the user's graph joins."""
        if self.graph is None:
            return discover(self.table, knowledge=self.knowledge, lags=lags, **self._work)
        return analyze(
            self.table, graph=self.graph, knowledge=self.knowledge, lags=lags, **self._work
        )

    @property
    def _work(self) -> dict[str, Any]:
        return {"rng": self.seed, "n_jobs": self.workers.n_jobs, "progress": self.workers.progress}

    @property
    def ends(self) -> tuple[str, str]:
        """The names of the cause and the outcome."""
        return self.question.cause.name, self.question.outcome.name

    @cached_property
    def canonical(self) -> Table:
        """The rows in an order of their own, unless a model was fitted to them as they are."""
        return self.table if self.model is not None else self.table.canonical()

    @property
    def _held(self) -> tuple[str, ...]:
        """The columns that are held fixed whatever the graph says."""
        return (*self.table.exogenous, *filter(None, [self.by]))

    @cached_property
    def _earlier(self) -> tuple[str, ...]:
        """The columns that the cause cannot have changed, by the user's knowledge."""
        known, cause = self.knowledge, self.ends[0]
        roots = (*known.exogenous, *known.randomized, *self.table.exogenous)
        names = (name for name in self.table.names if name not in (*self.ends, *self.instruments))
        return tuple(
            sorted(n for n in names if known.precedes(n, cause) or n in roots or n == self.by)
        )

    def stated(self) -> Strategy | None:
        """Return the strategy that the options settle without a graph, if they do."""
        (cause, outcome), known = self.ends, self.knowledge
        if known.precedes(outcome, cause) or outcome in (*known.exogenous, *known.randomized):
            return Strategy("no path", reason=comes_after(cause, outcome, "in the knowledge"))
        if self.by is not None and known.precedes(cause, self.by):
            raise follows_cause(self.by, cause)
        held = self._earlier
        if self.adjust is not None:
            held = tuple(dict.fromkeys((*self.adjust, *self._held)))
            held = tuple(name for name in held if name not in (*self.ends, *self.instruments))
        if self.instruments and (self.adjust is not None or self.graph is None):
            return Strategy("instrument", held, self.instruments)
        if cause in known.randomized and not self.instruments:
            return Strategy("randomized", held)
        placed = (n in (*self.ends, *held) or known.precedes(cause, n) for n in self.table.names)
        if self.adjust is not None or (self.graph is None and known != Knowledge() and all(placed)):
            return Strategy("adjustment", held)
        return None

    @property
    def was_found(self) -> bool:
        """Whether the graph comes from a search."""
        return self.graph is None or bool(
            self.model.tests if self.model else getattr(self.graph, "tests", 0)
        )

    @property
    def in_doubt(self) -> bool:
        """Whether the graph may lack arrows, or has undecided links."""
        return self.was_found or bool(self.measured_graph.undirected)

    @cached_property
    def _given(self) -> Any:
        if self.graph is not None:
            return self.graph
        traits = self.knowledge.traits
        # A trait of one reading keeps a column out of any other.
        formulas = Computed.of(self.table, self.knowledge, (), True).formulas
        asked = reached(((f.result, name) for f in formulas for name in f.inputs), self.ends)
        taken = {f.result for f in formulas}.union(*traits.values())
        own = {name: [name] for name in asked if name not in taken}
        stated = {n: items for n, items in traits.items() if n not in self.table.names}
        known = replace(self.knowledge, traits=own | stated)
        return discover(self.table, knowledge=known, lags=0, **self._work)

    @cached_property
    def readings(self) -> dict[str, list[str]]:
        """The traits that can be held fixed by way of their columns."""
        traits = (h for h in getattr(self._given, "hidden", ()) if h["kind"] == "trait")
        traits = (h for h in traits if h["name"] not in self.table.names)
        return {h["name"]: h["columns"] for h in traits if not set(h["columns"]) & set(self.ends)}

    @cached_property
    def measured_graph(self) -> Graph:
        """The graph among the usable columns, with the links that the knowledge settles."""
        table, graph = self.table, as_graph(self._given)
        unseen = {*graph.latent, *graph.selection}
        if isinstance(self._given, ArrowResult):
            latent = (n for n in graph.nodes if n not in (*table.names, *graph.selection))
            graph = replace(graph, latent=tuple(n for n in latent if n not in self.readings))
        else:
            for name in {n for a, _, b in graph.edges for n in (a, b)} - unseen:
                table[name]  # Says why, if the column was set aside.
        for name in () if self.was_found else (*self.ends, *self.instruments):
            match_name(name, graph.nodes, "node", "the graph")
        names = (*table.names, *self.readings)
        graph = graph.matched_to(names, table.source).projected()
        allows, lines = self.knowledge.allows, both_ways(graph.undirected)
        known = [(a, b) for a, b in lines if allows(a, b) > allows(b, a) or a in table.exogenous]
        graph = self._with_cause_set(replace(graph, nodes=names, arrows=(*graph.arrows, *known)))
        # A link to an input of the outcome is first taken as the question puts it.
        asked = {(name, self.ends[0]) for name in inputs_of(self.ends[1], self._found)}
        return replace(
            graph, undirected=tuple(e[::-1] if e in asked else e for e in graph.undirected)
        )

    @cached_property
    def _found(self) -> Sequence[Arrow]:
        return self._given.arrows if isinstance(self._given, ArrowResult) else ()

    @cached_property
    def other_levels(self) -> list[str]:
        """The indicators that setting the cause turns off, where a search drew links among them."""
        return other_levels(self.table, self.question) if self.was_found else []

    def _with_cause_set(self, graph: Graph) -> Graph:
        """Return the graph in which a computed cause can be set, as its inputs would not allow."""
        cause, outcome = self.ends
        if self.other_levels:
            return merged(graph, cause, self.other_levels)
        if not (inputs := inputs_of(cause, self._found)) or outcome in inputs:
            return graph
        line = inputs[0], cause
        if len(self.question.values) == 2 and len(inputs) == 1 and not named_alike(*line):
            # A threshold may be a coarser record of a column, or a rule that gives a treatment.
            arrows = tuple(arrow for arrow in graph.arrows if arrow != line)
            return replace(graph, arrows=arrows, undirected=(*graph.undirected, line))
        return standing_in(graph, cause, self._found)

    @cached_property
    def ways(self) -> list[tuple[Scenario, Strategy]]:
        """Each way of the undecided links, with the strategy that it calls for."""
        (cause, outcome), ways = self.ends, []
        for way in scenarios(self.measured_graph, cause, outcome):
            graph = way.graph
            if self.in_doubt:
                graph = with_arrows_asked(graph, cause, outcome, inputs_of(outcome, self._found))
            ways.append((replace(way, graph=graph), self.strategy(graph)))
        return ways

    def strategy(self, graph: Graph) -> Strategy:
        """Return the strategy that a graph calls for, in terms of the table's columns."""
        also = self._earlier if self.was_found else self._held
        if self.instruments:
            strategy = instrumented(graph, *self.ends, self.instruments, also)
        else:
            strategy = identify(graph, *self.ends, also, self.in_doubt)
        if not set(strategy.through) <= set(self.table.names):
            return Strategy.lacking("its way leads through a hidden trait")
        columns = (name for node in strategy.adjust for name in self.readings.get(node, [node]))
        usable = set(self.table.names) - {*self.ends, *strategy.through, *self.other_levels}
        held = tuple(name for name in dict.fromkeys(columns) if name in usable)
        if self.was_found:
            held = adjustable(self.table, self.question, held)
        return replace(strategy, adjust=held)
