"""Why some rows differ from the usual ones: reading both, and settling the graph."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, match_name, quoted
from causalgauge.data.graph import Parent
from causalgauge.data.rows import Timeline, as_generator
from causalgauge.data.source import Source
from causalgauge.data.table import Column, Table
from causalgauge.data.text import counted
from causalgauge.numerics.arrays import Bools, Seed
from causalgauge.parallel.workers import Progress, Workers
from causalgauge.queries.explanations.case import Case
from causalgauge.queries.explanations.orientations import orientations
from causalgauge.queries.explanations.ranking import rank
from causalgauge.queries.explanations.readings import (
    measured,
    reading_of,
    shown_level,
    traced,
)
from causalgauge.read.asked import joined, repeated
from causalgauge.read.later import asked_sheet
from causalgauge.results.explanation import Explanation
from causalgauge.root_causes.lagged import in_time, series_case
from causalgauge.root_causes.usual import Structure, Usual, read_usual

# Independent rows are compared on at most so many of each kind.
_MOST_ROWS = 20_000


def explain(
    data: Any,
    rows: Any,
    outcome: str,
    *,
    graph: Any = None,
    knowledge: Any = None,
    types: Mapping[str, Any] | None = None,
    lags: int | str = "auto",
    time: str | None = None,
    group: Any = None,
    use_names: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> Explanation:
    """Return the root causes of the outcome in `rows`, with each one's part in its own units.

    `data` holds the usual rows, or is a model or an analysis of them. `rows` is one row or many:
    a frame, a Series, a dict or a file. Without `graph` one is discovered in the usual rows, under
    `knowledge`. Series are recognised as in `analyze`.
    """
    generator, workers, sheet = as_generator(rng), Workers(n_jobs, progress), asked_sheet(rows)
    work: dict[str, Any] = {"rng": generator, "n_jobs": n_jobs, "progress": progress}
    usual = read_usual(data, graph, sheet, outcome, lags, types=types, time=time, group=group)
    outcome = match_name(outcome, (*usual.table.names, *usual.table.set_aside), where=usual.source)
    usual.table[outcome]  # Says why, if the column was set aside.
    match_name(outcome, sheet.columns, where=sheet.source)
    both, asked, usual = _side_by_side(usual, joined(usual.table, sheet, usual.read_from), outcome)
    timed = in_time(both, asked, usual) if usual.is_series else None
    if usual.is_series and timed is None:
        usual = usual.without_lags()
    structure = usual.structure(outcome, knowledge, lags, use_names, work)
    if timed is None:
        case, structure = _independent_case(both, asked, usual.table, structure)
    else:
        case, structure = series_case(*timed, structure, outcome)
    compared = timed[0] if timed else both
    marks = timed[2] if timed else asked
    reading = reading_of(compared[outcome], marks)
    ranking = rank(
        case,
        orientations(structure.parents, structure.doubts, outcome, generator),
        outcome,
        partial(measured, level=shown_level(compared[outcome], marks)),
        (reading.usual, reading.observed),
        usual.mechanisms_for(both),
        generator,
        workers,
    )
    readings, path = traced(compared, marks, ranking.causes, ranking.arrows, outcome)
    notes = (*compared.notes, *usual.notes, *structure.notes, *ranking.notes)
    notes += _unlinked_notes(both, asked, usual)
    return Explanation(
        outcome,
        "shift" if case.is_shift else "rows",
        int(marks.sum()),
        int((~marks).sum()),
        ranking.expected,
        ranking.causes,
        readings,
        ranking.arrows,
        path,
        usual.read_from.describe(),
        tuple(dict.fromkeys(notes)),
        Source(usual.source, graph, knowledge, Source(sheet.source)),
    )


def _side_by_side(usual: Usual, both: Table, outcome: str) -> tuple[Table, Bools, Usual]:
    """Return all rows once each, which of them are in question, and what is then usual."""
    size = len(usual.table)
    asked = np.arange(len(both)) >= size
    if not usual.mechanisms and (found := repeated(both, size)) is not None and found.mean() < 0.8:
        note = "The rows in question are among the data, and were left out of what is usual."
        both = replace(both.take(~asked), clock=usual.table.clock, notes=(*both.notes, note))
        asked, usual = found, replace(usual, table=usual.table.take(~found))
    blank = asked & np.isnan(both[outcome].values)
    if (blank == asked).all():
        raise InputError(
            f"The rows in question have no value of '{outcome}', so there is nothing to explain. "
            "Give rows that have one."
        )
    if blank.any() and not usual.is_series:
        note = f"Left out {counted(int(blank.sum()), 'row')} in question without the outcome."
        # Rows that have the outcome may differ from the rest, so the usual ones need it too.
        kept = ~np.isnan(both[outcome].values)
        usual = replace(usual, table=usual.table.take(kept[~asked]))
        both, asked = replace(both.take(kept), notes=(*both.notes, note)), asked[kept]
    return both, asked, usual


def _independent_case(
    both: Table, asked: Bools, usual: Table, structure: Structure
) -> tuple[Case, Structure]:
    """Return the rows in an order that their content fixes, unless they are in time order.

    Rows of known units are compared with those units' own usual rows.
    """
    units = [g for g in both.groupings if np.isin(g.values[asked], g.values[~asked]).all()]
    columns = (*(c for c in both.columns if c.name in structure.parents), *units)
    parts = [replace(both, columns=columns).take(rows) for rows in (~asked, asked)]
    parts[0] = replace(parts[0], related=usual.rows)
    old, new = (part.canonical() for part in parts)
    if isinstance(usual.rows, Timeline):
        new = parts[1]
    old, new = (part.take(part.rows.sample(_MOST_ROWS)) for part in (old, new))
    stacked = {name: _stacked(old[name], new[name]) for name in sorted(old.names)}
    context = frozenset(unit.name for unit in units)
    marks = np.arange(len(old) + len(new)) >= len(old)
    # Later events always have later dates, which is no fault.
    dates = frozenset(usual.exogenous if usual.group is None else ()).intersection(stacked)
    blamed = {name: own for name, own in structure.parents.items() if name not in dates}
    parents = {name: tuple(sorted((*own, *map(Parent, context)))) for name, own in blamed.items()}
    notes = [f"Each row was compared with the usual ones of its own '{u.name}'." for u in units]
    structure = replace(structure, parents=parents, notes=(*structure.notes, *notes))
    return Case(stacked, marks, old.rows, context=context | dates), structure


def _stacked(old: Column, new: Column) -> Column:
    sides = None if old.censored is None else np.pad(old.censored, (0, len(new.values)))
    return replace(old, values=np.append(old.values, new.values), censored=sides)


def _unlinked_notes(both: Table, asked: Bools, usual: Usual) -> tuple[str, ...]:
    """Name the columns that never varied before, for which discovery can find no arrow."""
    moved = [
        name
        for name in (usual.constant if usual.graph is None else ())
        if np.isin(both[name].values[asked], [*both[name].values[~asked]], invert=True)[
            ~np.isnan(both[name].values[asked])
        ].any()
    ]
    note = (
        f"{quoted(moved)} never varied in the usual rows and changed in these. No arrow can be "
        "discovered for such a column, so look at it yourself, or give a graph that has it."
    )
    return (note,) if moved else ()
