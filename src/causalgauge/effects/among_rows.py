"""The answer to a request about rows that are not a series."""

from dataclasses import replace

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import quoted
from causalgauge.data.graph import Graph
from causalgauge.effects.request import Request
from causalgauge.models.fitted import FittedModel
from causalgauge.queries.effects.estimate import Study
from causalgauge.queries.effects.exact import follows_cause
from causalgauge.queries.effects.identification import descendants, on_paths
from causalgauge.queries.effects.simulation import (
    Simulation,
    fits_paths,
    path_effects,
    simulated_curve,
)
from causalgauge.results.effect import Contrast, Effect

_FOUND_NOTE = (
    "The graph came from the same data, and the interval takes it as given. What you know is "
    "better: name the common causes with --adjust, or give --graph or --randomized."
)


def effect_among_rows(request: Request, paths: bool) -> Effect:
    """Return the answer for rows that are not a series."""
    study = Study(request.canonical, request.question, request.by)
    if (stated := request.stated()) is not None:
        result = _with_conflicts(request, study.effect(stated))
        return _with_paths(request, result, request.ways[0][0].graph) if paths else result
    first, strategy = next((w for w in request.ways if w[1].reason is None), request.ways[0])
    if request.by in descendants(first.graph, request.ends[:1]) and not request.in_doubt:
        raise follows_cause(request.by, request.ends[0])
    plain = not (request.in_doubt or request.question.discrete or first.graph.bidirected)
    if plain and strategy.method == "adjustment":
        simulation, rows = _simulation(request, first.graph), len(request.table)
        study = replace(
            study, mechanisms=lambda q: simulated_curve(simulation, q, list(q.values), rows)
        )
    result = study.over(request.ways)
    if request.other_levels:
        note = f"'{request.ends[0]}' is one level of a category, and is compared with all the rest."
        result = replace(result, notes=(note, *result.notes))
    if request.was_found:
        notes = (*_if_mistaken(request, study, result, first.graph), *result.notes, _FOUND_NOTE)
        result = replace(result, notes=notes)
    return _with_paths(request, result, first.graph) if paths else result


def _if_mistaken(request: Request, study: Study, result: Effect, graph: Graph) -> list[str]:
    """Give the effect in case a search wrongly put the outcome first or saw a hidden cause."""
    if result.reason is None:
        return []
    (cause, outcome), before = request.ends, with_ancestors(graph.parents, request.ends[:1])
    arrows = (a[::-1] if a[0] == outcome and a[1] in before else a for a in graph.arrows)
    strategy = request.strategy(replace(graph, arrows=(*arrows, request.ends), bidirected=()))
    if (other := study.effect(strategy)).estimate is None:
        return []
    case = f"'{cause}' does come first" if result.method == "no path" else "nothing is hidden"
    return [
        f"That was found in the data, and may be wrong. If {case}, the effect is {other.in_brief}."
    ]


def _with_conflicts(request: Request, result: Effect) -> Effect:
    """Add a note on columns that were adjusted for though they come after the cause."""
    cause = request.ends[0]
    later = set() if request.graph is None else descendants(request.measured_graph, [cause])
    wrong = [n for n in request.adjust or () if n in later or request.knowledge.precedes(cause, n)]
    if not wrong:
        return result
    note = (
        f"{quoted(wrong)} comes after '{cause}', and was adjusted for as you asked. The answer "
        "is then not the total effect."
    )
    return replace(result, notes=(note, *result.notes))


def _simulation(request: Request, graph: Graph) -> Simulation:
    """Return the mechanisms between cause and outcome: the model's, or else newly fitted."""
    model, between = request.model, on_paths(graph, *request.ends)
    if model is None or not fits_paths(model, graph, between):
        parents = {node: graph.parents[node] for node in sorted(between)}
        roots = {p: () for causes in parents.values() for p in causes}
        model = FittedModel(request.canonical, roots | parents, request.workers)
    table = request.canonical
    # The error of simulating stays a small part of that of the fit.
    size = min(max(len(table) // 2, 1_000), 50_000)
    if request.question.treated:
        table = table.take(table[request.ends[0]].values == request.question.values[1])
    return Simulation.of(model, *request.ends, size, table, request.seed)


def _with_paths(request: Request, result: Effect, graph: Graph) -> Effect:
    if result.estimate is None or not (between := on_paths(graph, *request.ends)):
        return result
    read = {parent for node in between for parent in graph.parents[node]}
    if read & set(request.readings) or any(between & set(pair) for pair in graph.bidirected):
        note = "The split by path is not identified: a column on the way has a hidden cause."
        return replace(result, notes=(note, *result.notes))
    question, error = request.question, ((result.high or 0) - (result.low or 0)) / (2 * 1.96)
    parts = path_effects(_simulation(request, graph), question, list(question.values), error)
    rest = result.estimate - sum(part.estimate or 0 for part in parts)
    if abs(rest) > 1e-9 * abs(result.estimate):
        parts += (Contrast("beyond the fitted mechanisms", rest),)
    note = "The split by path takes the graph and its fitted mechanisms as right."
    return replace(result, paths=parts, notes=(*result.notes, note))
