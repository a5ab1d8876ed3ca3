"""Effects in time: a switch that comes on at a date, or the response to a change."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from causalgauge.data.graph import Parent
from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters, Timeline
from causalgauge.data.table import NO_LABEL, TIME_ROLE, Clock, Column, Table, as_units
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.queries.effects.confounded import lines
from causalgauge.queries.effects.curve import Curve, NotEstimable, solve_moments
from causalgauge.queries.effects.estimate import (
    Study,
    described,
    measured,
    with_subgroups,
)
from causalgauge.queries.effects.identification import Strategy
from causalgauge.queries.effects.question import subgroups
from causalgauge.queries.effects.response import bends_of, fitted_response
from causalgauge.queries.effects.switches import Switch, interrupted_series, staggered_switch
from causalgauge.read.tabular.timelines import has_wave_name
from causalgauge.results.effect import Effect
from causalgauge.series.clock.ordering import in_time_order
from causalgauge.series.stationarity.adjust import remove_calendar
from causalgauge.series.stationarity.deterministic import is_deterministic
from causalgauge.series.stationarity.seasons import Cycle
from causalgauge.series.stationarity.time_effects import Panel
from causalgauge.series.stationarity.wild import without_wild

# A series that changes on no more than this share of its steps is a staircase.
_SELDOM = 0.1


def switch_effect(study: Study, adjust: Sequence[str], is_series: bool) -> Effect | None:
    """Return the effect of a cause that comes on at a date and stays on, or None for any other."""
    table, question = study.table, study.question
    if (dates := table.group) and table.set_aside.get(dates.name) == TIME_ROLE:
        # Rows that share a date are one step, and no unit that goes on.
        moments = np.array([np.nan if x == NO_LABEL else float(x) for x in dates.levels])
        clock = Clock(dates.name, moments[dates.values.astype(np.intp)], dated=False)
        table = replace(table, groupings=(), clock=clock)
    elif len(table.groupings) == 2 and table.clock is None:
        # Grouping by unit and by year is another way to name a panel.
        unit, period = sorted(table.groupings, key=lambda grouping: has_wave_name(grouping.name))
        if has_wave_name(period.name):
            table = replace(
                table, groupings=(unit,), clock=Clock(period.name, period.values, False)
            )
    wave = table[table.exogenous[0]].values if table.exogenous else None
    times = table.clock.values if table.clock else wave
    if len(question.values) != 2 or (times is None and not is_series):
        return None
    adjust = tuple(name for name in adjust if name not in table.exogenous)
    times = np.arange(len(table), dtype=float) if times is None else times
    whole = table.complete((question.cause.name, question.outcome.name, *adjust)) & ~np.isnan(times)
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
    return _result(study, table, Strategy(method, adjust), within)


def response_effect(
    study: Study, reads: Mapping[str, Sequence[Parent]], known: dict[bytes, Floats] | None = None
) -> Effect:
    """Return the response to a held change, given what the outcome and its mediators read.

    `known` keeps each series' calendar for further questions about the same table.
    """
    known = {} if known is None else known
    question, (table, timeline) = study.question, in_time_order(study.table)
    cause, outcome = question.cause.name, question.outcome.name
    for name in (cause, outcome):
        if name not in table.names or is_deterministic(table[name].values, timeline):
            reason = f"time or the recording fixes '{name}'. For independent rows, give --lags 0"
            return described(question.pair(), Strategy("not identified", reason=reason))
    reads, noted = {name: list(own) for name, own in reads.items()}, len(table.notes)
    table = without_wild(table)
    series = {column.name: column.values for column in table.columns}
    series[outcome], values = question.counted(series[outcome]), question.values[:2]
    forms = [cause]
    for column in (c for c in table.columns if is_nominal(c) and c.name != outcome):
        # A category enters as one indicator a level; the cause's second value keeps its name.
        levels = np.unique(column.values[~np.isnan(column.values)])
        first, second = values if column.name == cause else levels[:2]
        names = {level: f"{column.name} = {level}" for level in levels if level != first}
        names[second] = column.name
        series |= {
            name: (column.values == level) + 0 * column.values for level, name in names.items()
        }
        for name, own in reads.items():
            more = [Parent(n, p.lag) for p in own if p.name == column.name for n in names.values()]
            reads[name] = [*own, *more]
        forms += [name for name in names.values() if name != cause == column.name]
    if is_nominal(question.cause):
        values = np.array([0.0, 1.0])
    elif not _moves_in_steps(series[cause], timeline):
        bends = {f"{cause}: bend {k}": x for k, x in enumerate(bends_of(series[cause], values))}
        series, forms = series | bends, [cause, *bends]

    panel = Panel.of((), timeline)
    shared = panel if panel and panel.is_common(series[cause]) else None
    if panel and not shared:
        series = {name: panel.departures(each) for name, each in series.items()}
    calendar = {} if shared else _calendars(series, cause, reads, timeline, known)

    def within(rows: Bools) -> Curve:
        if shared:
            # Every recording has the same cause, so the evidence is in the steps' means alone.
            means = {name: shared.means(each, rows) for name, each in series.items()}
            clock, steps = shared.clock, np.ones(len(shared.clock), dtype=bool)
            own = _calendars(means, cause, reads, clock, known)
            curve = fitted_response(means, reads, forms, values, clock, own, steps)
        else:
            curve = fitted_response(series, reads, forms, values, timeline, calendar, rows)
        return replace(curve, notes=(*curve.notes, *table.notes[noted:]))

    held = {p.name for own in reads.values() for p in own} & set(table.names) - {cause, *reads}
    return _result(study, table, Strategy("response", tuple(sorted(held))), within)


def instrumented_effect(study: Study, strategy: Strategy) -> Effect:
    """Return an instrument's answer within a step, with recordings and the calendar held fixed."""
    question, (table, timeline) = study.question, in_time_order(study.table)
    outcome, moved = question.outcome.name, [table[name] for name in strategy.through]
    panel, labels = Panel.of((), timeline), {"recording": timeline.recording}
    calendar = [np.zeros((0, len(table)))]
    if panel and not any(panel.is_common(column.values) for column in moved):
        labels["step"] = timeline.ticks
    else:
        for column in (c for c in moved if not is_deterministic(c.values, timeline)):
            series = {outcome: question.counted(table[outcome].values), column.name: column.values}
            calendar += _calendars(series, column.name, [outcome], timeline, {}).values()
    features = enumerate(np.unique(np.vstack(calendar), axis=0))
    controls = {(name := f"(calendar {k})"): Column(name, "continuous", x) for k, x in features}
    units = (as_units(Column(n, "category", x.astype(float))) for n, x in labels.items() if x.any())
    columns = (*table.columns, *controls.values())
    table = replace(table, columns=columns, groupings=tuple(units), related=timeline)
    result = replace(study, table=table, controls=tuple(controls)).effect(strategy)
    note = "This is the effect within a step, beside each recording's level, seasons and trends."
    return replace(result, notes=(*result.notes, note))


def _calendars(
    series: Mapping[str, Floats],
    cause: str,
    targets: Collection[str],
    clock: Timeline,
    known: dict[bytes, Floats],
) -> dict[str, Floats]:
    """Return the features of time that each target's equation holds fixed."""

    def calendar_of(values: Floats) -> Floats:
        if (key := values.tobytes()) not in known:
            known[key] = _calendar(values, clock)
        return known[key]

    if _moves_in_steps(moved := series[cause], clock):
        return {name: calendar_of(_beside(series[name], moved, clock)) for name in targets}
    return {name: np.vstack([calendar_of(series[name]), calendar_of(moved)]) for name in targets}


def _result(
    study: Study, table: Table, strategy: Strategy, within: Callable[[Bools], Curve]
) -> Effect:
    question = study.question.pair()
    try:
        curve = within(np.ones(len(table), dtype=bool))
    except NotEstimable as reason:
        return described(question, Strategy("not identified", reason=str(reason)))
    result = replace(measured(described(question, strategy), question, curve), curve=())
    if study.by is None:
        return result
    return with_subgroups(result, study.by, subgroups(table[study.by]), within)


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


def _moves_in_steps(values: Floats, timeline: Timeline) -> bool:
    """Return whether a series seldom changes, as a price or a rate that someone sets does.

    Its shifts in level are then all its variation, and must not be held fixed.
    """
    changes = timeline.changes(values)
    return bool(np.sum(np.abs(changes) > 0) <= _SELDOM * np.sum(~np.isnan(changes)))


def _beside(values: Floats, cause: Floats, timeline: Timeline) -> Floats:
    """Return a series less its slope on the cause, fitted beside a line in time."""
    known = ~np.isnan(values + cause)
    inputs = np.array([cause, timeline.ticks])[:, known]
    inputs -= inputs.sum(axis=1, keepdims=True) / max(known.sum(), 1)
    slopes = solve_moments(values[known], inputs, inputs, np.ones(known.sum()))[0]
    return values - slopes[0] * cause


def _calendar(values: Floats, timeline: Timeline) -> Floats:
    """Return the (features, rows) of a series' cycles, trend and shifts in level."""
    found = remove_calendar(values, timeline)
    return np.vstack([_seasons(found.cycles, timeline), found.trend.features(timeline).T])


def _seasons(cycles: Sequence[Cycle], timeline: Timeline) -> Floats:
    """Return the (features, rows) waves of these cycles."""
    waves = (cycle.features(timeline, int(timeline.ticks.max()) + 1).T for cycle in cycles)
    return np.vstack([np.zeros((0, len(timeline))), *waves])


def _seasons_of_mean(switch: Switch, y: Floats) -> Floats:
    times, at = np.unique(switch.time, return_inverse=True)
    means, clock = np.bincount(at, y) / np.bincount(at), Timeline(times, 0 * times)
    # A season that drifts could take up the switch itself.
    cycles = [replace(cycle, drifts=False) for cycle in remove_calendar(means, clock).cycles]
    return _seasons(cycles, clock)[:, at]


def _turned(curve: Curve) -> Curve:
    """Return a curve with its two values exchanged."""
    steps = (
        replace(s, estimate=-(s.estimate or 0), low=-(s.high or 0), high=-(s.low or 0))
        for s in curve.steps
    )
    return replace(curve, means=curve.means[::-1], steps=tuple(steps))
