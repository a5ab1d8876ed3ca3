"""What drives an outcome: every column's total effect on it, from a fitted model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError
from causalgauge.data.graph import Graph
from causalgauge.data.kinds import is_nominal
from causalgauge.data.table import Column, Table
from causalgauge.mechanisms.design import Design
from causalgauge.models.causal_model import CausalModel
from causalgauge.numerics.bits import BITS_PER_NAT
from causalgauge.queries.effects.exact import graph_of
from causalgauge.queries.effects.identification import descendants, identify, on_paths
from causalgauge.queries.effects.question import Question, scoring
from causalgauge.queries.effects.simulation import Simulation, simulated_curve
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.effect import value_text

_QUICK_ROWS = 400
_ROLES = ("direct", "indirect", "associated", "consequence", "unrelated")
_FIELDS = ("from_value", "to_value", "effect", "low", "high", "level")


@dataclass(frozen=True)
class TotalEffect:
    """The change in an outcome's mean, or in the chance of its `level`, and its `spread`."""

    from_value: str
    to_value: str
    estimate: float
    level: str | None
    spread: float


def total_effects(model: CausalModel, cause: str) -> dict[str, TotalEffect]:
    """Return a cause's effect on all that follows it, roughly and without fitting anything."""
    table: Table | None = getattr(model, "table", None)
    if table is None or model.reach or cause not in table.names:
        return {}
    simulation, found = Simulation.of(model, cause, None, _QUICK_ROWS, table), {}
    if not (outcomes := [name for name in simulation.equations if name in table.names]):
        return {}
    try:
        question = Question.of(table[cause], table[outcomes[0]]).pair()
    except InputError:
        return {}
    drawn = simulation.run(list(question.values))
    first, second = (value_text(question.shown(value)) for value in question.values)
    for name in outcomes:
        scores, level = scoring(table[name])
        own = replace(question, outcome=table[name], scores=scores, level=level)
        inputs = [drawn[parent.name] for parent in simulation.equations[name].parents]
        values = drawn[name] if scores is None else simulation.outcomes(own, inputs, 2)
        spread = float(np.nanstd(own.counted(table[name].values)))
        found[name] = TotalEffect(
            first, second, float(np.mean(values[1] - values[0])), level, spread
        )
    return found


def drivers(result: ArrowResult, outcome: str, seed: int = 0) -> tuple[dict[str, Any], ...]:
    """Return one row for every other column, the strongest cause of the outcome first.

    `bits` is the strength of the column's own arrow into the outcome, and `total_bits` what the
    outcome would say of the column if that were set at random (Ay and Polani's information flow).
    Undecided links are taken in their likelier order; a row that rests on one is not `decided`.
    """
    model, graph = result.model, result.graph
    graph = replace(graph, latent=tuple(n for n in graph.latent if n not in result.nodes))
    graph = replace(graph.projected(), nodes=result.nodes)
    likelier = Graph((*graph.arrows, *graph.undirected), (), graph.nodes, graph.over_time)
    if model is not None and not graph.over_time:
        likelier = replace(graph_of(model), nodes=graph.nodes)
    bits = {a.cause: a.bits for a in result.arrows if a.effect == outcome}
    rows = []
    for name, role in _roles(graph, likelier, outcome):
        causes = role in _ROLES[:2]
        row = {"column": name, "role": role} | dict.fromkeys(_FIELDS)
        row |= {"bits": bits.get(name, 0.0) if role == "direct" else 0.0}
        row |= {"total_bits": None if causes else 0.0, "decided": _is_decided(graph, name, outcome)}
        if not causes:
            row |= {"effect": 0.0}
        elif model is not None:
            row |= _measured(model, graph, name, outcome, seed)
        rows.append(row)

    def rank(row: dict[str, Any]) -> tuple[Any, ...]:
        return -(row["total_bits"] or row["bits"] or 0.0), _ROLES.index(row["role"]), row["column"]

    return tuple(sorted(rows, key=rank))


def _roles(graph: Graph, likelier: Graph, outcome: str) -> Iterator[tuple[str, str]]:
    parents = likelier.parents
    causes, later = with_ancestors(parents, [outcome]), descendants(likelier, [outcome])
    hidden = [b for pair in graph.bidirected for a, b in (pair, pair[::-1]) if a in causes]
    related = descendants(likelier, [*causes, *hidden])
    members = (parents[outcome], causes, related - later, later, graph.nodes)
    for name in graph.nodes:
        if name not in (outcome, *graph.selection):
            yield name, next(r for r, own in zip(_ROLES, members, strict=True) if name in own)


def _is_decided(graph: Graph, cause: str, outcome: str) -> bool:
    """Return whether no undecided link could change a column's effect."""
    both = (*graph.arrows, *graph.undirected, *(edge[::-1] for edge in graph.undirected))
    between = on_paths(Graph(both, (), graph.nodes, True), cause, outcome)
    if not between or (not graph.over_time and outcome in with_ancestors(graph.parents, [cause])):
        return True
    sure = on_paths(graph, cause, outcome)
    return bool(sure) and not any(cause in edge for edge in graph.undirected)


def _measured(
    model: CausalModel, graph: Graph, cause: str, outcome: str, seed: int
) -> dict[str, Any]:
    table: Table | None = getattr(model, "table", None)
    if table is None or model.reach or not {cause, outcome} <= set(table.names):
        return {}
    if graph.bidirected:
        arrows = replace(graph, arrows=(*graph.arrows, *graph.undirected))
        if identify(arrows, cause, outcome).method not in ("adjustment", "no path"):
            return {"decided": False}
    try:
        question = Question.of(table[cause], table[outcome])
    except InputError:
        return {}
    simulation = Simulation.of(model, cause, outcome, table=table, seed=seed)
    if is_nominal(question.cause):
        # A category is shown by the level that differs most from its reference.
        few = Simulation.of(model, cause, outcome, _QUICK_ROWS, table, seed)
        means = few.effects(question, list(question.values)).mean(axis=1)
        question = replace(
            question, values=question.values[[0, 1 + np.abs(means[1:] - means[0]).argmax()]]
        )
    values = list(question.values[:2])
    found = simulated_curve(simulation, question, values, len(table)).contrast("")
    texts = (value_text(question.shown(value)) for value in values)
    numbers = (*texts, found.estimate, found.low, found.high, question.level)
    return dict(zip(_FIELDS, numbers, strict=True)) | {
        "total_bits": _flow(simulation, table, outcome)
    }


def _flow(simulation: Simulation, table: Table, outcome: str) -> float:
    """Return the information between the outcome and a cause that is set at random."""
    chosen = np.random.default_rng(simulation.seed).permutation(simulation.given[simulation.cause])
    drawn = simulation.run([chosen])[outcome][0]
    if not np.ptp(drawn):
        return 0.0
    ends = ((table[simulation.cause], chosen), (table[outcome], drawn))
    design = Design([Column(c.name, c.kind, values, c.levels) for c, values in ends])
    gain = design.score(1, [0]).score - design.score(1, []).score
    return max(BITS_PER_NAT * gain / len(drawn), 0.0)
