"""Whether the rows of a series run forward in time or backward."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from causalgauge.data.errors import InputError, check_choice, quoted
from causalgauge.data.kinds import is_nominal
from causalgauge.data.rows import Timeline, as_generator
from causalgauge.data.table import Column, Table
from causalgauge.kernels.radial import RBF, Log
from causalgauge.numerics.arrays import Floats, Seed
from causalgauge.pairwise.default import decide
from causalgauge.pairwise.fitted_curves import MOST_DRAWN, LazyFits, directed_fit
from causalgauge.pairwise.judgement import Judgement
from causalgauge.pairwise.kcdc import rules as kcdc
from causalgauge.pairwise.kcdc.embedding import Setting
from causalgauge.pairwise.variables import Observations, Variable, columns_of
from causalgauge.pairwise.vote import tally
from causalgauge.parallel.workers import one_thread
from causalgauge.read.table import as_table
from causalgauge.results.direction import DirectedFit, Direction
from causalgauge.series.arrow.time_scores import MOST_SERIES, stretches, time_evidence, time_scores
from causalgauge.series.stationarity.adjust import make_stationary

METHODS = ("auto", "kcdc")

_FEWEST_STEPS = 20
_NAMES = ("earlier rows", "later rows")
_CLAIMS = ("time runs forward, down the rows", "time runs backward, up the rows")
_REVERSIBLE = "the series looks much the same in reverse, as a linear-Gaussian one always does"
# The paper's bandwidths, as multiples of the median distance. It does not state lambda;
# this one did best on simulated series.
_WIDTHS = (1.0, 1.5, 2.0)
_REGULARIZATION = 1e-3


def arrow_of_time(series: Any, *, method: str = "auto", rng: Seed = 0) -> Direction:
    """Say whether the rows are in the order of time ("forward") or in its reverse ("backward").

    `series` is one series or several side by side: a sequence, array, frame, dict, Table or path.
    Seasons, trends and unit roots are taken out first, and a column of times plays no part.
    Reversing the rows exactly flips the score.
    """
    check_choice("method", method, METHODS)
    generator = as_generator(rng)
    table = _numeric(_as_table(series))
    values, timeline = _by_recording(table)
    _require_steps(values, timeline, table.source)
    # Which steps make a series stationary can depend on its direction, so fix one by content.
    backward, _ = _by_recording(_reversed(table))
    sign = _precedence(values, backward)
    values = backward if sign < 0 else values
    with one_thread():
        values, steps = _stationary(values, timeline, table.names)
        rows = _require_steps(values, timeline, table.source)
        values = _with_breaks(values, timeline)
        if method == "auto":
            found = time_scores(values, int(generator.integers(2**32)))
            judgement = decide(tally("time", time_evidence(found)), _REVERSIBLE, _REVERSIBLE)
        else:
            judgement = _by_deviance(values)
    judgement = replace(judgement.signed(sign), notes=(*table.notes, *steps, *judgement.notes))
    fits = LazyFits(_fits, values[:: sign or 1, 0], table.names[0])
    return replace(judgement.result(method, _NAMES, rows, _CLAIMS, fits), source=table.source)


def _as_table(series: Any) -> Table:
    if isinstance(series, str | PathLike | Table | dict) or hasattr(series, "columns"):
        return as_table(series)
    return Table(columns_of(series, "series"), "the series")


def _numeric(table: Table) -> Table:
    """Return the table with only the columns that are varying numbers."""
    usable: list[Column] = []
    unusable: list[Column] = []
    for column in table.columns:
        present = column.take(np.isfinite(column.values))
        varies = len(present.values) and np.ptp(present.values) > 0
        (usable if varies and not is_nominal(present) else unusable).append(column)
    if not usable:
        raise InputError(
            f"{table.source} has no column of numbers that vary: each is constant, a category or "
            "a label. Supply the measured values."
        )
    names = quoted(column.name for column in unusable)
    notes = (f"Left out {names}: constant, or not numbers.",) if unusable else ()
    return replace(table, columns=tuple(usable), notes=table.notes + notes)


def _reversed(table: Table) -> Table:
    return table.take(slice(None, None, -1))


def _by_recording(table: Table) -> tuple[Floats, Timeline]:
    """Return (steps, series) values with each recording's rows together, in their given order."""
    values = np.column_stack([column.values for column in table.columns])
    if table.group is None:
        return values, Timeline.unbroken(len(values))
    _, recording = np.unique(table.group.values, return_inverse=True)
    order = np.argsort(recording, kind="stable")
    recording = recording[order]
    ticks = np.arange(len(order)) - np.searchsorted(recording, recording)
    return values[order], Timeline(ticks, recording)


def _with_breaks(values: Floats, timeline: Timeline) -> Floats:
    """Return the values with a gap between recordings."""
    return np.insert(values, [rows.start for rows in timeline.recordings[1:]], np.nan, axis=0)


def _require_steps(values: Floats, timeline: Timeline, source: str) -> int:
    """Return the number of complete rows, or refuse too few consecutive ones."""
    needed = max(_FEWEST_STEPS, 5 * min(values.shape[1], MOST_SERIES))
    if (found := len(stretches(_with_breaks(values, timeline), 3))) < needed:
        raise InputError(
            f"{source} has {found} usable steps, and the arrow of time needs at least {needed}. "
            "Supply more complete rows, with one row a step and one column a series."
        )
    return int(np.isfinite(values).all(axis=1).sum())


def _precedence(forward: Floats, backward: Floats) -> int:
    """Return 1 if `forward` is the smaller where they first differ, -1 if not, and 0 if nowhere."""
    first, second = (np.nan_to_num(values, nan=-np.inf).ravel() for values in (forward, backward))
    place = (first != second).argmax()
    return int(first[place] < second[place]) - int(first[place] > second[place])


def _stationary(
    values: Floats, timeline: Timeline, names: tuple[str, ...]
) -> tuple[Floats, list[str]]:
    """Return the series stationary and standardised, with notes on what that took."""
    adjusted = [make_stationary(column, timeline) for column in values.T]
    stories: dict[tuple[str, ...], list[str]] = {}
    for name, each in zip(names, adjusted, strict=True):
        stories.setdefault(each.steps, []).append(name)
    notes = [
        f"For {quoted(who)}, {' and '.join(steps)}." for steps, who in stories.items() if steps
    ]
    stationary = np.column_stack([each.values for each in adjusted])
    centred = stationary - np.nanmean(stationary, axis=0)
    spread = np.nanstd(centred, axis=0)
    # What a pure trend or cycle leaves is rounding error, which has no arrow.
    whole = np.array([np.nanstd(each.levels) for each in adjusted])
    return centred / np.where(spread > 1e-9 * whole, spread, np.inf), notes


def _by_deviance(values: Floats) -> Judgement:
    """Apply KCDC to each step and the next, by majority over the kernels of its section 4.3."""
    runs = stretches(values, 2)
    earlier, later = (
        Variable(name, tuple(Column(name, "continuous", series) for series in runs[..., step].T))
        for step, name in enumerate(_NAMES)
    )
    median = median_distance(runs[..., 0])
    widths = [RBF(width * median) for width in _WIDTHS]
    settings = [
        Setting(inputs, responses, _REGULARIZATION, "none")
        for inputs in (Log(1.0), *widths)
        for responses in widths
    ]
    votes = kcdc.majority(Observations(earlier, later), settings=settings)
    return replace(votes, votes={"kcdc": votes.score})


def median_distance(points: Floats) -> float:
    """Return the median distance between distinct (rows, d) points, from up to 500 of them."""
    sample = points[:: len(points) // 500 + 1]
    distances = np.linalg.norm(sample[:, None] - sample, axis=-1)
    return float(np.median(distances[distances > 0])) if distances.any() else 1.0


def _fits(values: Floats, name: str) -> list[DirectedFit]:
    """Return the first series against its previous value, and against its next."""
    runs = stretches(values[:, None], 2)[:, 0]
    before, after = runs[:: len(runs) // MOST_DRAWN + 1].T
    return [
        directed_fit(
            title, Column(f"{name}, {row}", "continuous", x), Column(name, "continuous", y)
        )
        for title, row, x, y in (
            ("Forward in time", "previous row", before, after),
            ("Backward in time", "next row", after, before),
        )
    ]
