"""Rows of a series, placed in time and explained with their lags, seasons and trends."""

from dataclasses import replace

import numpy as np

from causalgauge.data.ancestry import with_ancestors
from causalgauge.data.errors import InputError
from causalgauge.data.graph import Parent
from causalgauge.data.rows import Timeline
from causalgauge.data.table import Column, Table
from causalgauge.mechanisms.design import FEWEST_ROWS
from causalgauge.mechanisms.features.columns import DENSE_LEVELS
from causalgauge.numerics.arrays import Bools
from causalgauge.queries.explanations.case import Case
from causalgauge.root_causes.usual import Structure, Usual
from causalgauge.series.clock.ordering import in_time_order
from causalgauge.series.stationarity.adjust import make_stationary
from causalgauge.series.stationarity.seasons import main_periods

# No column has these names, as the reader trims them.
_MARK, _TIME, _RECORDING = " asked", " time", " recording"
# A cause is sought this many steps further back than twice the lags add up to, within a limit.
_LEAD, _LONGEST_LEAD = 3, 24


def in_time(both: Table, asked: Bools, usual: Usual) -> tuple[Table, Timeline, Bools] | None:
    """Return the rows in time order, with their timeline and which are in question.

    It is None if those are few and have no recorded past, and can be explained without it.
    """
    notes = ["Contributions are measured against the forecast from the steps before."]
    unplaced = both.group is not None and bool(np.isnan(both.group.values[asked]).any())
    if both.clock is None and asked[-1] and not unplaced:
        notes.append("The rows in question have no times, and were taken to follow the usual ones.")
        if (clock := usual.table.clock) is not None:
            order = np.append(np.argsort(clock.values, kind="stable"), np.flatnonzero(asked))
            both = both.take(order)
    elif both.clock is not None:
        keys = np.column_stack([key.values for key in (both.clock, both.group) if key])
        moments = np.unique(keys, axis=0, return_inverse=True)[1].ravel()
        kept = asked | ~np.isin(moments, moments[asked])
        both, asked = both.take(kept), asked[kept]
    if not unplaced:
        marked = replace(
            both, columns=(*both.columns, Column(_MARK, "continuous", asked.astype(float)))
        )
        table, timeline = in_time_order(marked)
        asked = table[_MARK].values > 0
        past = timeline.earlier(1)[asked] >= 0
        if past.any() and (past.all() or asked.sum() >= FEWEST_ROWS or not usual.is_acyclic):
            return replace(table, notes=(*table.notes, *notes)), timeline, asked
    if usual.is_acyclic:
        return None
    raise InputError(
        "The graph has feedback, so the rows in question need the steps just before them, in the "
        "same recording. Add those steps to either table, with their times."
    )


def series_case(
    table: Table, timeline: Timeline, asked: Bools, structure: Structure, outcome: str
) -> tuple[Case, Structure]:
    """Return the series in their own units, and the parents that they need there.

    Each reads its last value. Its seasons, its trend and its recordings' levels are parents too.
    One with a unit root stays in levels, where lags that were found among changes span one more
    step.
    """
    columns = {name: table[name] for name in structure.parents}
    related, ticks = timeline.take(~asked), timeline.ticks.astype(float)
    usual = {name: c.values[~asked] for name, c in columns.items() if not c.levels}
    patterns = {
        name: make_stationary(values, related)
        for name, values in usual.items()
        if np.nanmax(values) > np.nanmin(values)
    }
    drifting = {name for name, found in patterns.items() if found.differenced or found.trend.degree}
    parents, calendar = {}, dict[str, Column]()
    for name, found in structure.parents.items():
        reads, pattern, terms = {*found, Parent(name, 1)}, patterns.get(name), list[Column]()
        if pattern:
            terms += [_phase(ticks, period) for period in main_periods(pattern.cycles)]
            if timeline.month is not None and any(cycle.monthly for cycle in pattern.cycles):
                terms.append(_category(" month", timeline.month))
            terms += [_category(_RECORDING, timeline.recording)] * pattern.centred
        if pattern and pattern.differenced:
            reads |= {Parent(parent.name, parent.lag + 1) for parent in found}
        elif name in drifting:
            terms.append(Column(_TIME, "continuous", ticks))
        calendar |= {term.name: term for term in terms}
        parents[name] = tuple(sorted(reads | {Parent(term.name) for term in terms}))
    names = {node: tuple(p.name for p in reads) for node, reads in structure.parents.items()}
    delays = sum(
        max((parent.lag for parent in structure.parents[node] if parent.name != node), default=0)
        for node in with_ancestors(names, [outcome])
    )
    case = Case(
        columns | calendar,
        asked,
        related,
        timeline,
        max(parent.lag for reads in parents.values() for parent in reads),
        min(2 * delays + _LEAD, _LONGEST_LEAD),
        frozenset(calendar),
        frozenset({*drifting, _TIME}),
        frozenset(name for name in drifting if patterns[name].logged),
    )
    return case, replace(structure, parents=parents)


def _phase(ticks: np.ndarray, period: float) -> Column:
    name = f" season of {period:.3g}"
    if period % 1 == 0 and period <= DENSE_LEVELS:
        return _category(name, ticks % period)
    return Column(name, "continuous", ticks % period)


def _category(name: str, codes: np.ndarray) -> Column:
    return Column(name, "category", 1.0 * codes, tuple(map(str, range(int(codes.max()) + 1))))
