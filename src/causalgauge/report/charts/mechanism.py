"""Charts of data: an arrow before and after its cut, and the fits behind a direction.

Unless `show_rows` is set, no mark, label or end of an axis stands for fewer than five rows.
"""

from dataclasses import replace

import numpy as np

from causalgauge.data.privacy import FEWEST_SHOWN, shareable, with_rare_levels_private
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.cuts import PartialDependence
from causalgauge.report.charts.bins import bin_edges, density, in_steps, pooled_bins, top_coded
from causalgauge.report.drawing.axis import Axis, data_axis, level_axis, range_axis
from causalgauge.report.drawing.chart import (
    BLUE,
    GREY,
    INK,
    PALETTE,
    Area,
    Chart,
    Dots,
    Key,
    Line,
    Mark,
    bars,
    short_labels,
    shortened,
)
from causalgauge.results.direction import DirectedFit

_MOST_DOTS = 400
_MOST_LEVEL_LABELS = 10
_CURVE_POINTS = 80
_FEW_VALUES = 12
_BAND, _BARS = 0.18, 0.4
_CUT_COLOUR = PALETTE[1]
# Not 0: the rows were often shuffled with that seed, and the shake would follow their values.
_SHAKE_SEED = 2013
_LABEL_CELLS = 28
_FIT_WIDTH, _FIT_HEIGHT = 420, 280


def dependence_charts(dependence: PartialDependence, show_rows: bool = False) -> list[Chart]:
    """Return the data with the fitted mechanism, the same rows after the cut, and the outcome."""
    cause, effect = _labelled(dependence.cause, dependence.effect)
    dependence = replace(dependence, cause=cause, effect=effect)
    draw = _category_charts if dependence.effect.kind == "category" else _number_charts
    return [*draw(dependence, show_rows), _outcome_chart(dependence, show_rows)]


def fit_charts(fit: DirectedFit, show_rows: bool = False) -> list[Chart]:
    """Return one direction's fit, and its residuals against its input."""
    x, y = _labelled(fit.input, fit.response)
    title = fit.title.replace(fit.input.name, x.name).replace(fit.response.name, y.name)
    fit = replace(fit, input=x, response=y)
    fitted = _joint_chart(shortened(title, 2 * _LABEL_CELLS + 4), x, y, show_rows)
    if fit.response.kind != "category":
        grid, first = np.unique(fit.input.values, return_index=True)
        curve = fit.fitted[first, None] + fit.spread[first, None] * [-1, 0, 1]
        band = _band(*_supported(fit.input, grid, curve, show_rows), fit.input.kind == "category")
        fitted = _beneath(fitted, band, "fit", "spread of the noise")
    residual = Column("residual", "continuous", fit.residual)
    left = _joint_chart("What that fit leaves", fit.input, residual, show_rows)
    left = replace(left, marks=(*left.marks, Line([left.x.low, left.x.high], [0, 0], BLUE)))
    return [replace(chart, width=_FIT_WIDTH, height=_FIT_HEIGHT) for chart in (fitted, left)]


def _labelled(*columns: Column) -> list[Column]:
    """Return columns under names that fit an axis and still differ."""
    short = short_labels((column.name for column in columns), _LABEL_CELLS)
    return [replace(column, name=short[column.name]) for column in columns]


def _number_charts(dependence: PartialDependence, show_rows: bool) -> list[Chart]:
    cause, effect = dependence.cause, dependence.effect
    curve = _supported(cause, dependence.grid, dependence.curve, show_rows)
    before = _joint_chart("The data and the mechanism", cause, effect, show_rows)
    return [
        _beneath(before, _band(*curve, cause.kind == "category"), "fitted median", "middle 80%"),
        _joint_chart("With the arrow cut", cause, effect, show_rows, dependence.after_cut),
    ]


def _joint_chart(
    title: str, x: Column, y: Column, show_rows: bool, drawn: Floats | None = None
) -> Chart:
    """Return two columns as a density or as dots. Values `drawn` from a model replace y's own."""
    axes = _axis(x, show_rows), _axis(y, show_rows)
    y, colour = (y, INK) if drawn is None else (replace(y, values=drawn), _CUT_COLOUR)
    caption = "" if drawn is None else "Drawn from the model."
    if show_rows:
        return Chart(title, *axes, (_scatter(x.values, y.values, colour),), caption=caption)
    tiles, key = density(x, y, axes, GREY if drawn is None else colour)
    return Chart(title, *axes, tuple(tiles), (key,), caption=caption)


def _beneath(chart: Chart, fit: list[Mark], line: str, band: str) -> Chart:
    """Return the chart with a fit over it, whose line and band the legend names."""
    keys = Key(line, BLUE), Key(band, BLUE, "area", opacity=_BAND)
    return replace(chart, marks=(*chart.marks, *fit), keys=(*keys, *chart.keys))


def _category_charts(dependence: PartialDependence, show_rows: bool) -> list[Chart]:
    cause, effect = dependence.cause, dependence.effect
    x, y = (_axis(cause, show_rows), range_axis(f"share of {effect.name}", -0.04, 1.04))
    grid, curve = _supported(cause, dependence.grid, dependence.curve, show_rows)
    aim = 0 if in_steps(cause.values) else len(cause.values) / 12
    groups = list(pooled_bins(cause, bin_edges(cause, x, 2 * _bin_count(cause)), aim))
    middles = [(left + right) / 2 for left, right, _ in groups]
    before: list[Mark] = []
    after: list[Mark] = []
    keys, short = [], short_labels(effect.levels, 20)
    for level, colour in zip(_commonest(effect, show_rows), PALETTE, strict=False):
        fitted = grid, curve[:, level]
        before.append(Line(*(_strips(*fitted) if cause.kind == "category" else fitted), colour, 2))
        for marks, outcome in ((before, effect.values), (after, dependence.after_cut)):
            shares = [np.mean(outcome[rows] == level) for *_, rows in groups]
            marks.append(Dots(middles, shares, colour, 6))
        keys.append(Key(short[effect.levels[level]], colour, "dot"))
    return [
        Chart("The shares (dots) and the mechanism", x, y, tuple(before), tuple(keys)),
        Chart("With the arrow cut", x, y, tuple(after), tuple(keys)),
    ]


def _outcome_chart(dependence: PartialDependence, show_rows: bool) -> Chart:
    effect, x = dependence.effect, _axis(dependence.effect, show_rows)
    edges = bin_edges(effect, x, _bin_count(effect))
    outcomes = effect.values, dependence.after_cut
    before, after = (_counts(values, edges, show_rows) / len(values) for values in outcomes)
    left, right = edges[:-1], edges[1:]
    marks: list[Mark]
    if effect.levels:
        marks = [
            bars(left + 0.15, left + 0.49, before, GREY, _BARS),
            bars(right - 0.49, right - 0.15, after, _CUT_COLOUR),
        ]
    else:
        outline = Line(edges.repeat(2), np.pad(after.repeat(2), 1), _CUT_COLOUR, 2)
        marks = [bars(left, right, before, GREY, _BARS), outline]
    return Chart(
        "The outcome, before and after",
        x,
        range_axis("share of rows", 0.0, 1.08 * max(before.max(), after.max()) or 1.0),
        tuple(marks),
        (Key("as observed", GREY, "area", opacity=_BARS), Key("after the cut", _CUT_COLOUR)),
        caption="" if show_rows else f"Bars of under {FEWEST_SHOWN} rows are left out.",
    )


def _axis(column: Column, show_rows: bool) -> Axis:
    label, values = column.name, column.values
    if not column.levels and show_rows:
        return data_axis(label, values)
    if not column.levels:
        # The fewer the rows, the more of their range top-coding takes, which the margin restores.
        return data_axis(label, top_coded(values), margin=3 * FEWEST_SHOWN / len(values))
    levels = (
        column.levels if show_rows else [*map(shareable, with_rare_levels_private(column).levels)]
    )
    axis = level_axis(label, [*map(short_labels(levels, 16).__getitem__, levels)])
    return replace(axis, ticks=axis.ticks[:: -(-len(axis.ticks) // _MOST_LEVEL_LABELS)])


def _supported(x: Column, grid: Floats, curve: Floats, show_rows: bool) -> tuple[Floats, Floats]:
    """Return a curve only where enough rows bear it out, and at places that are no row's own."""
    if x.levels:
        held = np.isin(grid, _commonest(x, show_rows))
        return grid[held], curve[held]
    if len(grid) <= _FEW_VALUES and not show_rows:
        # A fit may give each of a few values its own height.
        held = (x.values == grid[:, None]).sum(axis=1) >= FEWEST_SHOWN
        grid, curve = (grid[held], curve[held]) if held.sum() > 1 else (grid, curve)
    values = x.values if show_rows else top_coded(x.values)
    places = _axis(x, show_rows).steps(_CURVE_POINTS)
    places = places[
        (places >= max(values.min(), grid[0])) & (places <= min(values.max(), grid[-1]))
    ]
    return places, np.column_stack([np.interp(places, grid, part) for part in curve.T])


def _scatter(x: Floats, y: Floats, colour: str) -> Dots:
    """Return an even selection of rows as dots, shaken apart where they share a few values."""
    rows = np.linspace(0, len(x) - 1, min(len(x), _MOST_DOTS)).astype(int)
    shakes = np.random.default_rng(_SHAKE_SEED).uniform(-0.22, 0.22, (2, len(rows)))
    x, y = (v[rows] + shake * in_steps(v) for v, shake in zip((x, y), shakes, strict=True))
    return Dots(x, y, colour, 3.5, 0.3 if colour == INK else 0.55)


def _band(grid: Floats, curve: Floats, strips: bool) -> list[Mark]:
    """Return a middle line within a band, from the three columns of `curve`."""
    low, middle, high = curve.T
    if not strips:
        outline = np.concatenate([grid, grid[::-1]]), np.concatenate([low, high[::-1]])
        return [Area(*outline, BLUE, _BAND), Line(grid, middle, BLUE, 2.2)]
    boxes = [
        Area(at + np.array([-0.35, -0.35, 0.35, 0.35]), [bottom, top, top, bottom], BLUE, _BAND)
        for at, bottom, top in zip(grid, low, high, strict=True)
    ]
    return [*boxes, Line(*_strips(grid, middle), BLUE, 2.2)]


def _strips(places: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """Return the points of a short level line at each place."""
    return (places[:, None] + [-0.35, 0.35, np.nan]).ravel(), heights.repeat(3)


def _commonest(column: Column, show_rows: bool) -> list[int]:
    """Return the levels that may be drawn: those that get a colour first, in their own order."""
    counts = _counts(
        column.values, np.arange(-0.5, len(column.levels), dtype=np.float64), show_rows
    )
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    return sorted(ranked[: len(PALETTE)]) + ranked[len(PALETTE) :]


def _bin_count(column: Column) -> int:
    return int(np.clip(len(column.values) // (1.5 * FEWEST_SHOWN), 2, 18))


def _counts(values: Floats, edges: Floats, show_rows: bool) -> Floats:
    """Return the rows in each bin, and zero where they are too few to show."""
    counts = np.histogram(values, edges)[0]
    return np.where(show_rows | (counts >= FEWEST_SHOWN), counts, 0.0)
