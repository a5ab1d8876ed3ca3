"""The effect of a cause that follows a fixed cycle, as weekends and alternating treatments do."""

from dataclasses import replace

import numpy as np

from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Clusters, Timeline
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.effects.estimate import Study
from causalgauge.queries.effects.identification import Strategy
from causalgauge.results.effect import Effect
from causalgauge.series.clock.ordering import in_time_order
from causalgauge.series.stationarity.deterministic import is_deterministic, period_of


def cyclic_effect(study: Study, stated: Strategy | None, fewest: int = 3) -> Effect | None:
    """Return the contrast within cycles, each one piece of evidence, if there are so many."""
    strategy = stated or Strategy("adjustment")
    question, (table, timeline) = study.question, in_time_order(study.table)
    cause, outcome = table[question.cause.name], table[question.outcome.name]
    period = period_of(cause.values, timeline)
    cycles = Clusters.of(timeline.ticks // (period or 1))
    if not period or cycles.units < fewest or is_deterministic(outcome.values, timeline):
        return None
    amounts = {name: table[name].values for name in strategy.adjust if not is_nominal(table[name])}
    amounts[outcome.name] = question.counted(outcome.values)
    columns = tuple(
        Column(c.name, "continuous", _levelled(amounts[c.name], timeline, period))
        if c.name in amounts
        else c
        for c in table.columns
    )
    table = replace(table, columns=columns, groupings=(), related=cycles)
    study = Study(table, replace(question, scores=None), study.by)
    result = study.effect(strategy)
    note = (
        f"'{cause.name}' repeats every {period} steps, so steps were compared within each cycle. "
        "Anything else that keeps the same rhythm, or carries over, counts as its effect."
    )
    return replace(result, notes=(note, *result.notes))


def _levelled(values: Floats, timeline: Timeline, period: int) -> Floats:
    """Return a series less a line from each cycle's level to the next, which takes any drift."""
    known = ~np.isnan(values)
    if not known.any():
        return values
    ticks, recording = timeline.ticks[known], timeline.recording[known]
    # Recordings lie so far apart on this axis that none is drawn toward the next.
    span = 1_000 * (ticks.max() // period + 1)
    cycles, axis = (
        Clusters.of(recording * span + ticks // period),
        recording * span * period + ticks,
    )
    # A cycle with gaps has other phases than the rest, so the pattern goes first.
    rest = values[known] - Clusters.of(ticks % period).means(values[known])
    levelled = values.copy()
    levelled[known] -= np.interp(axis, cycles.unit_means(1.0 * axis), cycles.unit_means(rest))
    return levelled
