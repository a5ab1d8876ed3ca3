"""Charts of rows of data: an arrow before and after its cut, and the fits behind a direction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Floats
from causalgauge.queries.cuts import PartialDependence
from causalgauge.report.charts.axis import Axis, data_axis, level_axis, range_axis
from causalgauge.report.charts.chart import (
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
    shortened,
)
from causalgauge.results.direction import DirectedFit

_MOST_DOTS = 400
_MOST_LEVEL_LABELS = 10
# A column with no more distinct values than this is drawn in strips, not along a curve.
_FEW_VALUES = 12
_BAND, _BARS = 0.18, 0.4
_CUT_COLOUR = PALETTE[1]
# Not 0: the rows were often shuffled with that seed, and the shake would follow their values.
_SHAKE_SEED = 2013
_LABEL_CELLS = 32
_FIT_SIZE = 420, 280


def portrait_charts(portrait: PartialDependence) -> list[Chart]:
    """Return the data with the fitted mechanism, the same rows after the cut, and the outcome."""
    draw = _category_charts if portrait.effect.kind == "category" else _number_charts
    return [*draw(portrait), _outcome_chart(portrait.effect, portrait.after_cut)]


def fit_charts(fit: DirectedFit) -> list[Chart]:
    """Return one direction's fit, and its residuals against its input."""
    x, y = _axis(fit.input), _axis(fit.response)
    marks: list[Mark] = [_scatter(fit.input.values, fit.response.values)]
    keys: tuple[Key, ...] = ()
    if fit.response.kind != "category":
        grid, first = np.unique(fit.input.values, return_index=True)
        kept = np.unique(np.linspace(0, len(grid) - 1, 80).round().astype(int))
        middle, spread = fit.fitted[first[kept]], fit.spread[first[kept]]
        curve = np.column_stack([middle - spread, middle, middle + spread])
        marks += _band(grid[kept], curve, strips=fit.input.kind == "category")
        keys = (Key("fit", BLUE), Key("spread of the noise", BLUE, "area", opacity=_BAND))
    residuals = _scatter(fit.input.values, fit.residual), Line([x.low, x.high], [0, 0], BLUE)
    return [
        Chart(shortened(fit.title, 52), x, y, tuple(marks), keys, *_FIT_SIZE),
        Chart(
            "What that fit leaves",
            x,
            data_axis("residual", fit.residual),
            residuals,
            (),
            *_FIT_SIZE,
        ),
    ]


def _number_charts(portrait: PartialDependence) -> list[Chart]:
    cause, effect = portrait.cause, portrait.effect
    x, y = _axis(cause), _axis(effect)
    fitted = _band(portrait.grid, portrait.curve, strips=cause.kind == "category")
    keys = Key("fitted median", BLUE), Key("middle 80%", BLUE, "area", opacity=_BAND)
    after = replace(_scatter(cause.values, portrait.after_cut), colour=_CUT_COLOUR, opacity=0.55)
    return [
        Chart(
            "The data and the mechanism",
            x,
            y,
            (_scatter(cause.values, effect.values), *fitted),
            keys,
        ),
        Chart(
            "With the arrow cut", x, y, (after,), (Key("drawn from the model", _CUT_COLOUR, "dot"),)
        ),
    ]


def _category_charts(portrait: PartialDependence) -> list[Chart]:
    cause, effect = portrait.cause, portrait.effect
    x, y = _axis(cause), range_axis(f"share of {shortened(effect.name, 22)}", -0.04, 1.04)
    levels = _commonest(effect.values, len(PALETTE))
    before: list[Mark] = []
    after: list[Mark] = []
    for level, colour in zip(levels, PALETTE, strict=False):
        fitted = portrait.curve[:, level]
        if cause.kind == "category":
            before.append(Line(*_strips(portrait.grid, fitted), colour, 2))
        else:
            before.append(Line(portrait.grid, fitted, colour, 2))
        before.append(Dots(*_shares(cause, effect.values == level), colour, 6))
        after.append(Dots(*_shares(cause, portrait.after_cut == level), colour, 6))
    keys = tuple(
        Key(shortened(effect.levels[level], 20), colour, "dot")
        for level, colour in zip(levels, PALETTE, strict=False)
    )
    return [
        Chart("The data (dots) and the mechanism", x, y, tuple(before), keys),
        Chart("With the arrow cut", x, y, tuple(after), keys),
    ]


def _outcome_chart(effect: Column, after_cut: Floats) -> Chart:
    x = _axis(effect)
    if effect.levels or (_in_steps(effect.values) and x.high - x.low < 30):
        edges = np.arange(np.ceil(x.low), np.floor(x.high) + 2) - 0.5
    else:
        edges = x.steps(18)
    before, after = (np.histogram(v, edges)[0] / len(v) for v in (effect.values, after_cut))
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
        range_axis("share of rows", 0.0, 1.08 * max(before.max(), after.max())),
        tuple(marks),
        (Key("as observed", GREY, "area", opacity=_BARS), Key("after the cut", _CUT_COLOUR)),
    )


def _axis(column: Column) -> Axis:
    label = shortened(column.name, _LABEL_CELLS)
    if not column.levels:
        return data_axis(label, column.values)
    axis = level_axis(label, [shortened(level, 14) for level in column.levels])
    return replace(axis, ticks=axis.ticks[:: -(-len(axis.ticks) // _MOST_LEVEL_LABELS)])


def _scatter(x: Floats, y: Floats) -> Dots:
    """Return an even selection of rows as dots, shaken apart where they share a few values."""
    rows = np.linspace(0, len(x) - 1, min(len(x), _MOST_DOTS)).astype(int)
    shakes = np.random.default_rng(_SHAKE_SEED).uniform(-0.22, 0.22, (2, len(rows)))
    x, y = (v[rows] + shake * _in_steps(v) for v, shake in zip((x, y), shakes, strict=True))
    return Dots(x, y, INK, 3.5, 0.3)


def _in_steps(values: Floats) -> bool:
    """Return whether values are whole numbers close enough for single steps to show."""
    return bool(np.all(values == np.round(values)) and np.ptp(values) <= 4 * _FEW_VALUES)


def _band(grid: Floats, curve: Floats, *, strips: bool) -> list[Mark]:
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


def _commonest(codes: Floats, most: int) -> Sequence[int]:
    levels, counts = np.unique(codes.astype(int), return_counts=True)
    return sorted(levels[np.argsort(-counts, kind="stable")[:most]])


def _shares(cause: Column, hits: np.ndarray) -> tuple[Floats, Floats]:
    """Return where groups of rows lie along the cause, and each group's share of hits."""
    values = cause.values
    if not cause.levels and len(np.unique(values)) > _FEW_VALUES:
        values = np.searchsorted(np.quantile(values, np.arange(1, 8) / 8), values).astype(float)
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.bincount(groups, cause.values) / sizes, np.bincount(groups, hits) / sizes
