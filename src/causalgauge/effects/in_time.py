"""Effects in time: a switch that comes on at a date, or the response to a change."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.data.graph import Graph, Parent
from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters, Timeline
from causalgauge.data.table import Column, Table
from causalgauge.effects.request import Request
from causalgauge.models.causal_model import CausalModel
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.queries.effects.confounded import lines
from causalgauge.queries.effects.curve import Curve, NotEstimable
from causalgauge.queries.effects.estimate import Study, described, measured, with_subgroups
from causalgauge.queries.effects.exact import graph_of, node_named
from causalgauge.queries.effects.identification import Strategy, descendants, on_paths
from causalgauge.queries.effects.question import Question, subgroups
from causalgauge.queries.effects.response import fitted_response, response_curve
from causalgauge.queries.effects.switches import Switch, interrupted_series, staggered_switch
from causalgauge.read.graph import as_graph
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.effect import Effect
from causalgauge.series.autoregression import VectorAutoregression
from causalgauge.series.clock.ordering import in_time_order
from causalgauge.series.stationarity.adjust import remove_calendar

_NO_PATH = Strategy("no path", reason="the graph has no path from the one to the other")


def effect_in_time(request: Request, is_series: bool, lags: int | str) -> Effect | None:
    """Return the effect if the rows are a series or the cause a switch, and otherwise None."""
    table, stated = request.table, request.stated()
    if stated and stated.reason:
        return described(request.question, stated)
    if request.instruments:
        if not (is_series and stated):
            return None
        ordered, timeline = in_time_order(table)
        return Study(replace(ordered, related=timeline), request.question).effect(stated)
    switched = _switch_effect(request, is_series)
    if not is_series:
        return switched if switched and switched.estimate is not None else None
    return switched or _response(request, lags)


def lagged_model_effect(model: CausalModel, cause: str, outcome: str, values: Any) -> Effect:
    """Return the exact response of a vector autoregression."""
    if not isinstance(model, VectorAutoregression):
        raise InputError("Give effect the table of these series, with this result as graph=.")
    cause, outcome = node_named(model, cause), node_named(model, outcome)
    ends = (Column(name, "continuous", np.arange(99.0)) for name in (cause, outcome))
    question = Question.of(next(ends), next(ends), (0, 1) if values is None else values).pair()
    if not (between := on_paths(graph_of(model), cause, outcome)):
        return described(question, _NO_PATH)
    order = [model.names.index(name) for name in (cause, outcome, *sorted(between - {outcome}))]
    curve = response_curve(
        model.weights[:, order][:, :, order], float(np.diff(question.values)[0]), 0
    )
    result = measured(described(question, Strategy("response")), question, curve)
    return replace(result, curve=(), baseline=None)


def _switch_effect(request: Request, is_series: bool) -> Effect | None:
    table, question = request.table, request.question
    wave = table[table.exogenous[0]].values if table.exogenous and table.group else None
    times = table.clock.values if table.clock else wave
    if len(question.values) != 2 or (times is None and not is_series):
        return None
    adjust = tuple(name for name in request.adjust or () if name not in table.exogenous)
    times = np.arange(len(table), dtype=float) if times is None else times
    whole = table.complete((*request.ends, *adjust)) & ~np.isnan(times)
    if table.clock is None and wave is None:
        times = _counted_within(table)
    table, times = table.take(whole), times[whole]
    units = Clusters.of(table.group.values if table.group else np.zeros(len(table))).cluster
    weights = np.ones(len(table)) if table.weights is None else table.weights
    cause, ticks = table[question.cause.name].values, _ticks(times)
    ways = (Switch.found(units, ticks, cause == value, weights) for value in question.values[::-1])
    if not len(table) or (switch := next(filter(None, ways), None)) is None:
        return None
    y = question.counted(table[question.outcome.name].values)
    controls = lines([table[name] for name in adjust], len(table))

    def within(rows: Bools) -> Curve:
        own = switch.take(rows)
        if own.on.all() or not own.on.any():
            raise NotEstimable("the cause does not switch there")
        if own.has_controls:
            curve = staggered_switch(own, y[rows], controls[:, rows])
        else:
            seasons = _seasons_of_mean(own, y[rows])
            curve = interrupted_series(own, y[rows], np.vstack([controls[:, rows], seasons]))
        return curve if cause[switch.on][0] == question.values[1] else _turned(curve)

    method: Any = "staggered switch" if switch.has_controls else "interrupted series"
    return _result(request, table, Strategy(method, adjust), within)


def _response(request: Request, lags: int | str) -> Effect:
    question, (cause, outcome) = request.question, request.ends
    if question.treated:
        raise InputError("population='treated' does not apply to a series. Leave it out.")
    table, timeline = in_time_order(request.table)
    reads, notes = _equations(request, lags)
    if isinstance(reads, Strategy):
        return described(question, reads)
    series = {column.name: column.values for column in table.columns}
    series[outcome], values = question.counted(series[outcome]), question.values[:2]
    for column in (c for c in table.columns if is_nominal(c) and c.name != outcome):
        # A category enters as one indicator a level; the cause's second value keeps its name.
        levels = np.unique(column.values[~np.isnan(column.values)])
        first, second = values if column.name == cause else levels[:2]
        names = {level: f"{column.name} = {level}" for level in levels if level != first}
        names[second] = column.name
        series |= {
            name: (column.values == level) + 0 * column.values for level, name in names.items()
        }
        for own in reads.values():
            own += [Parent(n, p.lag) for p in own if p.name == column.name for n in names.values()]
    values = np.array([0.0, 1.0]) if is_nominal(question.cause) else values
    calendar = {name: _seasons(series[name], timeline) for name in (cause, *reads)}
    calendar = {name: np.vstack([calendar[name], calendar[cause]]) for name in reads}

    def within(rows: Bools) -> Curve:
        own = {
            name: np.where(rows, x, np.nan) if name == outcome else x for name, x in series.items()
        }
        return fitted_response(own, reads, cause, values, timeline, calendar)

    held = {p.name for own in reads.values() for p in own} & set(table.names) - {cause, *reads}
    result = _result(request, table, Strategy("response", tuple(sorted(held))), within)
    return replace(result, notes=(*result.notes, *notes))


def _equations(
    request: Request, lags: int | str
) -> tuple[dict[str, list[Parent]] | Strategy, list[str]]:
    """Return what the outcome and each series on the way to it read, or why there is no need."""
    (cause, outcome), given = request.ends, request.graph
    furthest = lags if isinstance(lags, int) else 1
    if (stated := request.stated()) is not None:
        reads = [Parent(name, lag) for name in (cause, *stated.adjust) for lag in (0, furthest)]
        return {outcome: reads}, ["Within a step, the cause was taken to come before the outcome."]
    if given is not None and not isinstance(given, ArrowResult):
        graph = as_graph(given, over_time=True).matched_to(
            request.table.names, request.table.source
        )
        both = (*graph.arrows, *graph.undirected, *(edge[::-1] for edge in graph.undirected))
        if not on_paths(Graph(both, (), request.ends, True), cause, outcome):
            return _NO_PATH, []
    if not isinstance(given, ArrowResult) or given.lagged is None:
        given = request.found_over_time(lags)
    links = [a for a in given.lagged or () if a.cause != a.effect]
    ends = [a for a in links if not a.lag and {a.cause, a.effect} == {cause, outcome}]
    if any(a.maybe_confounded for a in ends):
        reason = (
            "the two share their surprises within a step, as a hidden common cause would make them"
        )
        return Strategy("not identified", reason=f"{reason}. If there is none, give --adjust"), []
    doubtful = [a for a in ends if a.directed is False]
    links = [a for a in links if a not in doubtful]
    now = Graph(tuple((a.cause, a.effect) for a in links if not a.lag), (), request.ends, True)
    graph = Graph(
        tuple((a.cause, a.effect) for a in links if a.effect != cause), (), request.ends, True
    )
    found = {}
    for name in (outcome, *sorted(on_paths(graph, cause, outcome) - {outcome})):
        own = [
            Parent(a.cause, a.lag or 0)
            for a in given.lagged or ()
            if a.effect == name and (a in links or a.lag)
        ]
        # The cause's own causes are read too, in case the search missed a weak link from them.
        own += [Parent(a.cause, max(a.lag or 0, 1)) for a in links if a.effect == cause]
        first = int(name in now.nodes and cause in descendants(now, [name]))
        found[name] = [*own, Parent(cause, first), Parent(cause, furthest)]
    note = "The data cannot say which of the two comes first within a step; the cause was taken to."
    return found, [note] * bool(doubtful)


def _result(
    request: Request, table: Table, strategy: Strategy, within: Callable[[Bools], Curve]
) -> Effect:
    question = request.question.pair()
    try:
        curve = within(np.ones(len(table), dtype=bool))
    except NotEstimable as reason:
        return described(question, Strategy("not identified", reason=str(reason)))
    result = replace(measured(described(question, strategy), question, curve), curve=())
    if request.by is None:
        return result
    return with_subgroups(result, request.by, subgroups(table[request.by]), within)


def _counted_within(table: Table) -> Floats:
    """Return each row's place among those of its unit."""
    units = table.group.values if table.group else np.zeros(len(table))
    order, places = np.argsort(units, kind="stable"), np.empty(len(table))
    places[order] = np.arange(len(table)) - np.searchsorted(units[order], units[order])
    return places


def _ticks(times: Floats) -> np.ndarray:
    """Return whole steps from the first time, in which a gap counts for its length."""
    distinct, at = np.unique(times, return_inverse=True)
    if len(distinct) < 2:
        return at
    steps = np.rint(np.diff(distinct) / np.median(np.diff(distinct))).clip(1, len(distinct))
    return np.append(0, steps.cumsum()).astype(np.intp)[at]


def _seasons(values: Floats, timeline: Timeline) -> Floats:
    """Return the (features, rows) waves of a series' fixed cycles."""
    cycles = (replace(cycle, drifts=False) for cycle in remove_calendar(values, timeline).cycles)
    waves = (cycle.features(timeline.ticks, int(timeline.ticks.max()) + 1).T for cycle in cycles)
    return np.vstack([np.zeros((0, len(values))), *waves])


def _seasons_of_mean(switch: Switch, y: Floats) -> Floats:
    times, at = np.unique(switch.time, return_inverse=True)
    return _seasons(np.bincount(at, y) / np.bincount(at), Timeline(times, 0 * times))[:, at]


def _turned(curve: Curve) -> Curve:
    """Return a curve with its two values exchanged."""
    steps = (
        replace(s, estimate=-(s.estimate or 0), low=-(s.high or 0), high=-(s.low or 0))
        for s in curve.steps
    )
    return replace(curve, means=curve.means[::-1], steps=tuple(steps))
