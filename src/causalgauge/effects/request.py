"""From what the user said, or a search found, to the way in which an effect is estimated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from causalgauge.analysis import analyze, discover
from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.data.graph import Graph
from causalgauge.data.knowledge import Knowledge
from causalgauge.data.table import Table
from causalgauge.models.fitted import FittedModel
from causalgauge.parallel.workers import Workers
from causalgauge.queries.effects.estimate import Study
from causalgauge.queries.effects.exact import follows_cause
from causalgauge.queries.effects.identification import (
    Scenario,
    Strategy,
    comes_after,
    descendants,
    identify,
    instrumented,
    on_paths,
    scenarios,
)
from causalgauge.queries.effects.question import Question
from causalgauge.queries.effects.simulation import Simulation, path_effects, simulated_curve
from causalgauge.read.graph import as_graph
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.effect import Contrast, Effect

_FOUND_NOTE = (
    "The graph came from the same data, and the interval takes it as given. What you know is "
    "better: name the common causes with --adjust, or give --graph or --randomized."
)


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

    def effect(self, paths: bool) -> Effect:
        """Return the answer for rows that are not a series."""
        study = Study(self._canonical, self.question, self.by)
        if (stated := self.stated()) is not None:
            result = self._with_conflicts(study.effect(stated))
            return self._with_paths(result, self._ways[0][0].graph) if paths else result
        first, strategy = next((w for w in self._ways if w[1].reason is None), self._ways[0])
        if self.by in descendants(first.graph, self.ends[:1]) and not self._in_doubt:
            raise follows_cause(self.by, self.ends[0])
        plain = not (self._in_doubt or self.question.discrete or first.graph.bidirected)
        if plain and strategy.method == "adjustment":
            simulation, rows = self._simulation(first.graph), len(self.table)
            study = replace(
                study, mechanisms=lambda q: simulated_curve(simulation, q, list(q.values), rows)
            )
        result = study.over(self._ways)
        if self._was_found:
            notes = (*self._if_mistaken(study, result, first.graph), *result.notes, _FOUND_NOTE)
            result = replace(result, notes=notes)
        return self._with_paths(result, first.graph) if paths else result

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
        return self.question.cause.name, self.question.outcome.name

    @cached_property
    def _canonical(self) -> Table:
        return self.table if self.model is not None else self.table.canonical()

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
            held = tuple(
                dict.fromkeys((*self.adjust, *self.table.exogenous, *filter(None, [self.by])))
            )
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
    def _was_found(self) -> bool:
        return self.graph is None or bool(
            self.model.tests if self.model else getattr(self.graph, "tests", 0)
        )

    @property
    def _in_doubt(self) -> bool:
        return self._was_found or bool(self.measured_graph.undirected)

    @cached_property
    def _given(self) -> Any:
        if self.graph is None:
            # A trait of one reading keeps a column out of any other.
            own = {
                n: [n] for n in self.ends if not any(n in t for t in self.knowledge.traits.values())
            }
            stated = {n: t for n, t in self.knowledge.traits.items() if n not in self.table.names}
            known = replace(self.knowledge, traits=own | stated)
            return discover(self.table, knowledge=known, lags=0, **self._work)
        return self.graph

    @cached_property
    def _readings(self) -> dict[str, list[str]]:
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
            graph = replace(graph, latent=tuple(n for n in latent if n not in self._readings))
        else:
            for name in {n for a, _, b in graph.edges for n in (a, b)} - unseen:
                table[name]  # Says why, if the column was set aside.
        for name in () if self._was_found else (*self.ends, *self.instruments):
            match_name(name, graph.nodes, "node", "the graph")
        names = (*table.names, *self._readings)
        graph = graph.matched_to(names, table.source).projected()
        lines = (*graph.undirected, *(edge[::-1] for edge in graph.undirected))
        allows = self.knowledge.allows
        known = [(a, b) for a, b in lines if allows(a, b) > allows(b, a) or a in table.exogenous]
        return replace(graph, nodes=names, arrows=(*graph.arrows, *known))

    @cached_property
    def _ways(self) -> list[tuple[Scenario, Strategy]]:
        """Each way of the undecided links, with the strategy that it calls for."""
        (cause, outcome), ways = self.ends, []
        for way in scenarios(self.measured_graph, cause, outcome):
            graph = way.graph
            # A search misses weak arrows, so the one that is asked about is always measured.
            if self._in_doubt and cause not in descendants(graph, [outcome]):
                graph = replace(graph, arrows=(*graph.arrows, self.ends))
            ways.append((replace(way, graph=graph), self._strategy(graph)))
        return ways

    def _strategy(self, graph: Graph) -> Strategy:
        also = (
            self._earlier if self._was_found else [*filter(None, [self.by]), *self.table.exogenous]
        )
        if self.instruments:
            strategy = instrumented(graph, *self.ends, self.instruments, also)
        else:
            strategy = identify(graph, *self.ends, also, self._in_doubt)
        if not set(strategy.through) <= set(self.table.names):
            return Strategy("not identified", reason="its way leads through a hidden trait")
        columns = (name for node in strategy.adjust for name in self._readings.get(node, [node]))
        usable = set(self.table.names) - {*self.ends, *strategy.through}
        return replace(strategy, adjust=tuple(n for n in dict.fromkeys(columns) if n in usable))

    def _if_mistaken(self, study: Study, result: Effect, graph: Graph) -> list[str]:
        """Give the effect in case a search wrongly put the outcome first or saw a hidden cause."""
        if result.reason is None:
            return []
        (cause, outcome), before = self.ends, with_ancestors(graph.parents, self.ends[:1])
        arrows = (a[::-1] if a[0] == outcome and a[1] in before else a for a in graph.arrows)
        strategy = self._strategy(replace(graph, arrows=(*arrows, self.ends), bidirected=()))
        if (other := study.effect(strategy)).estimate is None:
            return []
        case = f"'{cause}' does come first" if result.method == "no path" else "nothing is hidden"
        return [
            f"That was found in the data, and may be wrong. If {case}, the effect is "
            f"{other.amount(other.estimate)} ({other.amount(other.low)} to "
            f"{other.amount(other.high)}){' percentage points' * (other.level is not None)}."
        ]

    def _with_conflicts(self, result: Effect) -> Effect:
        """Add a note on columns that were adjusted for though they come after the cause."""
        cause = self.ends[0]
        later = set() if self.graph is None else descendants(self.measured_graph, [cause])
        if not (
            wrong := [
                n for n in self.adjust or () if n in later or self.knowledge.precedes(cause, n)
            ]
        ):
            return result
        note = (
            f"{quoted(wrong)} comes after '{cause}', and was adjusted for as you asked. The answer "
            "is then not the total effect."
        )
        return replace(result, notes=(note, *result.notes))

    def _simulation(self, graph: Graph) -> Simulation:
        """Return the mechanisms between cause and outcome: the model's, or else newly fitted."""
        model, between = self.model, on_paths(graph, *self.ends)
        if model is None or any(
            set(model.parents.get(n, ())) != set(graph.parents[n]) for n in between
        ):
            parents = {node: graph.parents[node] for node in sorted(between)}
            roots = {p: () for causes in parents.values() for p in causes}
            model = FittedModel(self._canonical, roots | parents, self.workers)
        table = self._canonical
        # The error of simulating stays a small part of that of the fit.
        size = min(max(len(table) // 2, 1_000), 50_000)
        if self.question.treated:
            table = table.take(table[self.ends[0]].values == self.question.values[1])
        return Simulation.of(model, *self.ends, size, table, self.seed)

    def _with_paths(self, result: Effect, graph: Graph) -> Effect:
        if result.estimate is None or not (between := on_paths(graph, *self.ends)):
            return result
        read = {parent for node in between for parent in graph.parents[node]}
        if read & set(self._readings) or any(between & set(pair) for pair in graph.bidirected):
            note = "The split by path is not identified: a column on the way has a hidden cause."
            return replace(result, notes=(note, *result.notes))
        parts = path_effects(self._simulation(graph), self.question, list(self.question.values))
        if abs(rest := result.estimate - sum(p.estimate or 0 for p in parts)) > 1e-9 * abs(
            result.estimate
        ):
            parts += (Contrast("beyond the fitted mechanisms", rest),)
        note = "The split by path takes the graph and its fitted mechanisms as right."
        return replace(result, paths=parts, notes=(*result.notes, note))
