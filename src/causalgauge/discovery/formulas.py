"""Columns that were computed from others, to within their rounding and a few typos."""

from collections.abc import Iterable, Sequence

import numpy as np

from causalgauge.data.graph import reached
from causalgauge.data.rows import Timeline
from causalgauge.data.table import Table
from causalgauge.discovery.derived.by_level import find_by_level
from causalgauge.discovery.derived.equations import find_equations
from causalgauge.discovery.derived.lags import find_lagged
from causalgauge.discovery.derived.quantity import LEAST_ROWS, Formula, Quantity
from causalgauge.discovery.derived.result import choose_result
from causalgauge.discovery.derived.steps import find_functions, find_interactions
from causalgauge.numerics.arrays import Floats

__all__ = ["Formula", "find_formulas"]

_MOST_ROWS = 2_000
_MOST_COLUMNS = 300  # In one search, whose cost grows with their cube.


def find_formulas(
    table: Table, *, names: bool = True, timeline: Timeline | None = None
) -> list[Formula]:
    """Return the table's formulas: at most one for a column, and after those of its inputs.

    They are judged on a sample of the rows. Without `names`, only the numbers tell which member is
    the result. A very wide table is searched in runs of neighbouring columns. With the `timeline`
    of a series, a formula may read the step before.
    """
    rows = (table.rows if timeline is None else timeline).sample(_MOST_ROWS)
    sampled = (Quantity(c.name, c.values[rows], len(c.levels) <= 2) for c in table.columns)
    quantities = [q for q in sampled if len(rows) >= LEAST_ROWS and q.varies]
    units = [Quantity(c.name, c.values[rows], False) for c in table.groupings]
    found: dict[str, Formula] = {}
    with np.errstate(all="ignore"):  # Logarithms of 0 and the like mark rows that say nothing.
        _add(found, _between_waves(table, names) if timeline is None else ())
        for start in range(0, len(quantities), _MOST_COLUMNS):
            run = sorted(quantities[start : start + _MOST_COLUMNS], key=lambda q: q.name)
            if timeline is not None:
                _add(found, find_lagged(run, timeline.take(rows), names=names))
            run = [q for q in run if q.name not in found]
            _add(found, _equations(run, single=True, names=names))
            # A square or a logarithm would only restate its input's formulas.
            run = [q for q in run if q.name not in found]
            _add(found, _equations(run, single=False, names=names))
            _add(found, find_interactions(run))
            _add(found, find_by_level([q for q in run if q.name not in found], units, names=names))
            # What moves one way in time is a monotone function of all else that does.
            run = [q for q in run if timeline is None or _turns(q.values) >= LEAST_ROWS]
            _add(found, sorted(find_functions(run, names=names), key=lambda f: not f.sure))
    return sorted(found.values(), key=lambda f: (len(_sources(found, f.inputs)), f.result))


def _between_waves(table: Table, names: bool) -> list[Formula]:
    """Return a panel's changes and running totals. An earlier value is a column like any other."""
    if table.group is None or not table.exogenous:
        return []
    keys = np.array([table.group.values, table[table.exogenous[0]].values])
    placed = np.flatnonzero(~np.isnan(keys).any(axis=0))
    rows = placed[np.unique(keys[:, placed], axis=1, return_index=True)[1][:_MOST_ROWS]]
    units, waves = (np.unique(key[rows], return_inverse=True)[1] for key in keys)
    sampled = (Quantity(c.name, c.values[rows], not c.levels) for c in table.columns)
    run = sorted((q for q in sampled if q.varies), key=lambda q: q.name)[:_MOST_COLUMNS]
    found = find_lagged(run, Timeline(waves, units), names=names)
    return [formula for formula in found if formula.lags != (1,)]


def _turns(values: Floats) -> int:
    """Return how often a series turns from rising to falling, or back."""
    moves = np.sign(np.diff(values[~np.isnan(values)]))
    return int(np.count_nonzero(np.diff(moves[moves != 0])))


def _equations(quantities: Sequence[Quantity], *, single: bool, names: bool) -> list[Formula]:
    """Return the formulas that equations give, the plainest and clearest first."""
    chosen = [
        (*choose_result(equation, solutions, names=names), equation.simple)
        for equation, solutions in find_equations(quantities, single=single)
    ]
    results = {formula.result for formula, _, _ in chosen if formula.sure}

    def rank(choice: tuple[Formula, float, bool]) -> tuple[float, ...]:
        formula, lead, simple = choice
        derived = len(results.intersection(formula.inputs))
        return not formula.sure, not simple, len(formula.inputs), derived, -lead

    return [formula for formula, _, _ in sorted(chosen, key=rank)]


def _add(found: dict[str, Formula], formulas: Iterable[Formula]) -> None:
    """Add each formula whose result has none yet and is not behind its own inputs."""
    for formula in formulas:
        if formula.result not in found and formula.result not in _sources(found, formula.inputs):
            found[formula.result] = formula


def _sources(found: dict[str, Formula], inputs: Iterable[str]) -> set[str]:
    """Return the inputs and all that they were computed from."""
    backward = ((formula.result, name) for formula in found.values() for name in formula.inputs)
    return set(reached(backward, inputs))
