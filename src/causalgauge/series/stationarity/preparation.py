"""From columns in time order to one equation for each, with trends and seasons dealt with."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from causalgauge.data.errors import quoted
from causalgauge.data.rows import Timeline
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.numerics.basis import normal_scores
from causalgauge.parallel.workers import Workers
from causalgauge.series.lags.equation import Equation, Link
from causalgauge.series.stationarity.adjust import Adjusted, make_stationary, remove_calendar
from causalgauge.series.stationarity.cointegration import find_cointegrated
from causalgauge.series.stationarity.own_past import FEWEST_ROWS, OwnPast
from causalgauge.series.stationarity.seasons import main_periods
from causalgauge.series.stationarity.smoothing import unsmoothed
from causalgauge.series.stationarity.time_effects import Panel
from causalgauge.series.stationarity.trends import Trend

# Subtracting a curve from a series with this few values, or with one value this common, would
# stamp that curve on it. The curve joins the series' parents instead.
_FEW_VALUES = 15
_HEAVY_TIE = 0.2
_LEVELS_FOLLOWED = 3
# A stationary series this like its last value can pass a false trend on to its effects.
_PERSISTENT = 0.9


@dataclass(frozen=True, eq=False)
class _Series:
    """One series in both its forms, the controls that its equation needs, and what was found.

    A series that is left as it is has in `held` the pattern that its controls hold fixed. One that
    was stored as a moving mean has the length of its `window`. As a target, one that all recordings
    share leaves out the rows that are `copies`.
    """

    adjusted: Adjusted
    stationary: Column
    levels: Column
    controls: tuple[Column, ...]
    slow: bool
    held: Adjusted | None = None
    window: int = 0
    copies: Bools | None = None


def prepare(
    columns: Sequence[Column], timeline: Timeline, workers: Workers
) -> tuple[list[Equation], list[str]]:
    """Return each column's equation, and notes that say what was done to the series."""
    panel = Panel.of((column.values for column in columns), timeline)
    series = workers.map(_adjust, (timeline, panel), columns, step="Removing trends")
    anchors = workers.map(
        _anchors,
        (series, timeline),
        range(len(series)),
        step="Comparing levels",
    )
    equations = [_equation(k, series, anchors, timeline) for k in range(len(series))]
    return equations, _notes(series, anchors)


def _adjust(shared: tuple[Timeline, Panel | None], column: Column) -> _Series:
    timeline, panel = shared
    if panel and panel.is_common(column.values):
        return _once_a_step(column, panel, timeline)
    counts = np.unique(column.values[~np.isnan(column.values)], return_counts=True)[1]
    few = len(counts) <= min(_FEW_VALUES, counts.sum() / 4)
    few |= column.kind == "count" and float(np.nanmedian(column.values)) < _FEW_VALUES
    if column.kind == "category" or few or counts.max() > _HEAVY_TIE * counts.sum():
        return _left_as_it_is(column, timeline, panel)
    raw, window = unsmoothed(column.values, timeline)
    adjusted = make_stationary(raw, timeline, panel)
    stationary, levels = (
        column if values is column.values else Column(column.name, "continuous", values)
        for values in (adjusted.values, adjusted.levels)
    )
    past = OwnPast(adjusted.values, timeline)
    slow = adjusted.differenced or (
        not adjusted.trend and _is_persistent(adjusted.values, timeline)
    )
    # In a short recording, the mean size of the surprises would give each of them away.
    judged = past.usable and timeline.steps_each >= FEWEST_ROWS
    spread = _calendar(f"{column.name}: spread", _surprises(past), timeline)[0] if judged else ()
    levels = stationary if adjusted.levels is adjusted.values else levels
    return _Series(adjusted, stationary, levels, spread, slow, window=window)


def _once_a_step(column: Column, panel: Panel, timeline: Timeline) -> _Series:
    """Return a series that all recordings share, whose copies are no further evidence."""
    short = replace(column, values=panel.means(column.values).round(12), censored=None)
    if not np.isin(short.values, column.values)[~np.isnan(short.values)].all():
        short = Column(column.name, "continuous", short.values)
    found, at = _adjust((panel.clock, None), short), panel.steps.cluster
    stationary = found.stationary.take(at)
    longest = np.bincount(timeline.recording, ~np.isnan(column.values)).argmax()
    return replace(
        found,
        adjusted=replace(
            found.adjusted, values=found.adjusted.values[at], levels=found.adjusted.levels[at]
        ),
        stationary=stationary,
        levels=found.levels.take(at) if _altered(found) else stationary,
        controls=tuple(control.take(at) for control in found.controls),
        copies=timeline.recording != longest,
    )


def _is_persistent(values: Floats, timeline: Timeline) -> bool:
    changes = timeline.changes(values)
    changes = changes[~np.isnan(changes)]
    return bool(changes.size and np.mean(changes**2) < 2 * (1 - _PERSISTENT) * np.nanvar(values))


def _surprises(past: OwnPast) -> Floats:
    """Return, as normal scores, how far each value lies from its forecast by the series' past."""
    weights = past.weights()
    errors = past.block[:, 0] - past.block[:, 1 : len(weights) + 1] @ weights
    sizes = np.full(len(past.timeline), np.nan)
    sizes[past.rows] = normal_scores(np.abs(errors - np.median(errors)))
    return sizes


def _left_as_it_is(column: Column, timeline: Timeline, panel: Panel | None) -> _Series:
    known = ~np.isnan(column.values)
    signals = [column.values.copy()]
    # On normal scores a season and a trend add up, where in a count they multiply.
    signals[0][known] = normal_scores(column.values[known])
    if column.kind == "category":
        counts = np.bincount(column.values[known].astype(np.intp))
        commonest = np.argsort(-counts, kind="stable")[: min(len(counts) - 1, _LEVELS_FOLLOWED)]
        signals = [(column.values == level) + 0 * column.values for level in commonest]
    found = [
        _calendar(f"{column.name}: calendar {k}", s, timeline, panel) for k, s in enumerate(signals)
    ]
    controls = tuple(control for controls, _ in found for control in controls)
    held = next((pattern for controls, pattern in found if controls), None)
    slow = len(signals) == 1 and _is_persistent(signals[0], timeline)
    return _Series(Adjusted(signals[0], signals[0]), column, column, controls, slow, held)


def _calendar(
    name: str, signal: Floats, timeline: Timeline, panel: Panel | None = None
) -> tuple[tuple[Column, ...], Adjusted]:
    """Return the part of a signal that time alone predicts, if there is one, and its makeup."""
    adjusted = remove_calendar(signal, timeline, panel)
    control = Column(name, "continuous", (signal - adjusted.values).round(12))
    return (control,) if adjusted.reduced else (), adjusted


def _anchors(shared: tuple[list[_Series], Timeline], target: int) -> frozenset[int]:
    """Return the slow series that a target follows, where that changes how either is taken."""
    series, timeline = shared
    own = series[target]
    slow = {
        k: other.levels.values
        for k, other in enumerate(series)
        if k != target and other.slow and _altered(other) | _altered(own)
    }
    pairs = (len(series) - 1) * sum(other.slow for other in series)
    return find_cointegrated(own.adjusted, slow, timeline, pairs)


def _altered(series: _Series) -> bool:
    return series.stationary is not series.levels


def _equation(
    target: int, series: list[_Series], anchors: list[frozenset[int]], timeline: Timeline
) -> Equation:
    own = series[target]
    in_levels = _tied_to(target, anchors) if anchors[target] else set()
    sources = [one.levels if k in in_levels else one.stationary for k, one in enumerate(series)]
    if own.copies is not None:
        once = np.where(own.copies, np.nan, sources[target].values)
        sources[target] = replace(sources[target], values=once)
    required = frozenset(Link(len(series) + k, 0) for k in range(len(own.controls)))
    sources += own.controls
    name, level = own.levels.name, None
    if in_levels and any(_altered(series[k]) for k in in_levels):
        sources.append(Column(f"{name}: time", "continuous", timeline.ticks.astype(float)))
    elif own.adjusted.differenced:
        # Beside its other causes, a series that seemed to wander may prove to return to its mean.
        level = len(sources)
        sources.append(
            Column(f"{name}: level", "continuous", timeline.lagged(own.levels.values, 1))
        )
    period = next(iter(main_periods((own.held or own.adjusted).cycles)), None)
    changes = frozenset(
        k for k, one in enumerate(series) if one.adjusted.differenced and k not in in_levels
    )
    logged = frozenset(k for k, one in enumerate(series) if one.adjusted.logged)
    return Equation(
        target,
        len(series),
        tuple(sources),
        timeline,
        required,
        period,
        changes,
        logged,
        own.adjusted.centred,
        level,
        own.held is not None,
    )


def _tied_to(target: int, anchors: list[frozenset[int]]) -> set[int]:
    """Return all series joined to the target by anchors, as any may stand in for another."""
    tied, grown = set[int](), {target}
    while grown != tied:
        tied = grown
        grown = tied.union(*({k, *own} for k, own in enumerate(anchors) if tied & {k, *own}))
    return tied


def _notes(series: list[_Series], anchors: list[frozenset[int]]) -> list[str]:
    names: dict[str, list[str]] = {}
    reduced = False
    for one, followed in zip(series, anchors, strict=True):
        done = replace(one.adjusted, trend=Trend(), differenced=False) if followed else one.adjusted
        reduced |= done.reduced
        held = one.held.patterns if one.held else ()
        undone = [f"a moving mean of {one.window} steps was undone"] * bool(one.window)
        undone += ["the recordings hardly differ, and count as one"] * (one.copies is not None)
        for step in (*undone, *done.steps, *(f"{pattern} was allowed for" for pattern in held)):
            names.setdefault(step, []).append(one.levels.name)
    notes = [f"In {quoted(alike)}, {step}." for step, alike in names.items()]
    if reduced:
        notes.append("Strengths are those of what remains of each series after that.")
    if followers := [one.levels.name for one, own in zip(series, anchors, strict=True) if own]:
        notes.append(
            f"The level of {quoted(followers)} follows that of another slowly moving series, as "
            "under cointegration, so those links were measured between levels."
        )
    return notes
