"""Which of the methods for time a question calls for, if any."""

from dataclasses import replace
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError
from causalgauge.data.graph import Parent
from causalgauge.data.table import Column, Table
from causalgauge.effects.request import Request
from causalgauge.models.causal_model import CausalModel
from causalgauge.queries.effects.estimate import Study, described, measured
from causalgauge.queries.effects.exact import graph_of, node_named
from causalgauge.queries.effects.identification import NO_PATH, Strategy, may_reach, on_paths
from causalgauge.queries.effects.question import Question
from causalgauge.queries.effects.response import response_curve
from causalgauge.read.graph import as_graph
from causalgauge.results.arrow_results import ArrowResult
from causalgauge.results.effect import Effect
from causalgauge.series.autoregression import VectorAutoregression
from causalgauge.series.effects.cyclic import cyclic_effect
from causalgauge.series.effects.estimates import instrumented_effect, response_effect, switch_effect
from causalgauge.series.effects.lagged import lagged_effect
from causalgauge.series.units.labels import FEWEST_UNITS


def effect_in_time(request: Request, is_series: bool, lags: int | str) -> Effect | None:
    """Return the effect if the rows are a series or the cause a switch, and otherwise None."""
    table, stated = request.table, request.stated()
    if stated and stated.reason:
        return described(request.question, stated)
    study = Study(table, request.question, request.by)
    if request.instruments:
        return instrumented_effect(study, stated) if is_series and stated else None
    if not is_series and request.ends[0] in table.exogenous:
        return None  # The question is what changed from one wave to another.
    switched = switch_effect(study, request.adjust or (), is_series)
    if not (is_series or switched) and lags != 0 and request.graph is None and _is_stepwise(table):
        # One series beside a schedule has no lags to search, but has its memory all the same.
        return cyclic_effect(study, stated, FEWEST_UNITS)
    if not is_series:
        # A few dates without any unit to compare are no series, and may just label two batches.
        return None if switched and switched.estimate is None and table.group is None else switched
    return switched or _response(request, study, lags)


def _is_stepwise(table: Table) -> bool:
    """Return whether each row has a time of its own, and no weight."""
    if table.clock is None or table.group or table.weights is not None:
        return False
    return len(np.unique(table.clock.values)) == len(table)


def lagged_model_effect(model: CausalModel, cause: str, outcome: str, values: Any) -> Effect:
    """Return the exact response of a vector autoregression."""
    if not isinstance(model, VectorAutoregression):
        raise InputError("A changed model of series has no rows. Give effect the fitted one.")
    cause, outcome = node_named(model, cause), node_named(model, outcome)
    ends = (Column(name, "continuous", np.arange(99.0)) for name in (cause, outcome))
    question = Question.of(next(ends), next(ends), (0, 1) if values is None else values).pair()
    if not (between := on_paths(graph_of(model), cause, outcome)):
        return described(question, NO_PATH)
    order = [model.names.index(name) for name in (cause, outcome, *sorted(between - {outcome}))]
    curve = response_curve(model.weights[:, order][:, :, order], float(np.diff(question.values)[0]))
    result = measured(described(question, Strategy("response")), question, curve)
    return replace(result, curve=(), baseline=None)


def _response(request: Request, study: Study, lags: int | str) -> Effect:
    (cause, outcome), given, table = request.ends, request.graph, request.table
    if request.question.treated:
        raise InputError("population='treated' does not apply to a series. Leave it out.")
    furthest = lags if isinstance(lags, int) else 1
    stated = request.stated()
    if stated is None and given is not None and not isinstance(given, ArrowResult):
        graph = as_graph(given, over_time=True).matched_to(table.names, table.source)
        if not may_reach(graph, cause, outcome):
            return described(request.question, NO_PATH)
    if cyclic := cyclic_effect(study, stated):
        return cyclic
    if stated is not None:
        reads = [Parent(name, lag) for name in (cause, *stated.adjust) for lag in (0, furthest)]
        result = response_effect(study, {outcome: reads})
        note = "Within a step, the cause was taken to come before the outcome."
        return replace(result, notes=(*result.notes, note))
    if not isinstance(given, ArrowResult) or given.lagged is None:
        given = request.found_over_time(lags)
    return lagged_effect(study, given.lagged or (), {}, furthest)
