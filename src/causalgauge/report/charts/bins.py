"""Rows as bins, none of which is drawn if it holds fewer than `FEWEST_SHOWN` of them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from causalgauge.data.privacy import FEWEST_SHOWN
from causalgauge.data.table import Column
from causalgauge.numerics.arrays import Bools, Floats
from causalgauge.report.drawing.axis import Axis
from causalgauge.report.drawing.chart import Area, Key

_PALEST, _DARKEST = 0.06, 0.6
_GUTTER = 0.003


def top_coded(values: Floats) -> Floats:
    """Return the values with the few at either end moved in, so that no extreme sets a range."""
    ordered = np.sort(values[np.isfinite(values)])
    ends = min(FEWEST_SHOWN - 1, (len(ordered) - 1) // 2)
    return np.clip(values, ordered[ends], ordered[-1 - ends]) if ordered.size else values


def in_steps(values: Floats) -> bool:
    """Return whether values are whole numbers close enough for single steps to show."""
    return bool(np.all(values == np.round(values)) and np.ptp(values) <= 48)


def bin_edges(column: Column, axis: Axis, most: int) -> Floats:
    """Return one bin for each level, or else at most `most`, which split no whole number."""
    values = top_coded(column.values)
    if not column.levels and (axis.log or not in_steps(values)):
        return axis.steps(most)
    width = 1 if column.levels else math.ceil((np.ptp(values) + 1) / most)
    # One edge lies just under the lowest values, which are often a floor that many rows share.
    first = values.min() - 0.5 - width * ((values.min() - 0.5 - axis.low) // width)
    return np.arange(first, axis.high + width - 1e-9, width)


def pooled_bins(column: Column, edges: Floats, aim: float) -> Iterator[tuple[float, float, Bools]]:
    """Yield the two edges and the rows of each run of bins that together hold about `aim` rows.

    No run crosses an empty bin, so none reaches out to a row that stands apart.
    """
    places = np.searchsorted(edges, column.values, side="right") - 1
    counts = np.bincount(places + 1, minlength=len(edges) + 1)[1:-1]
    held = np.flatnonzero(counts)
    apart = (np.diff(held) > 1) | (column.kind == "category")
    for stretch in np.split(held, np.flatnonzero(apart) + 1):
        first, taken, left = None, 0, counts[stretch].sum()
        for last in stretch:
            first = last if first is None else first
            taken, left = taken + counts[last], left - counts[last]
            if taken >= FEWEST_SHOWN and (not left or (taken >= aim and left >= FEWEST_SHOWN)):
                yield edges[first], edges[last + 1], (places >= first) & (places <= last)
                first, taken = None, 0


def density(x: Column, y: Column, axes: tuple[Axis, Axis], colour: str) -> tuple[list[Area], Key]:
    """Return a two-way histogram as tiles, darker where rows crowd, and its entry in a legend."""
    most = int(np.clip(math.sqrt(len(x.values)) / 1.5, 8, 20))
    across, up = bin_edges(x, axes[0], max(most, 14)), bin_edges(y, axes[1], most)
    tiles = [
        (_inset(left, right, axes[0]), _inset(bottom, top, axes[1]), rows.sum())
        for left, right, strip in pooled_bins(x, across, min(2 * FEWEST_SHOWN, len(x.values) / 4))
        for bottom, top, rows in pooled_bins(y.take(strip), up, FEWEST_SHOWN)
    ]
    crowding = [n / np.ptp(axes[0].share(xs)) / np.ptp(axes[1].share(ys)) for xs, ys, n in tiles]
    # A handful of tiles would be a heavy block in the darkest shade.
    darkest = min(_DARKEST, 0.25 + 0.01 * len(tiles))
    shades = np.interp(crowding, [0, max(crowding, default=1)], [_PALEST, darkest]).round(2)
    areas = [
        Area(xs.repeat(2), ys[[0, 1, 1, 0]], colour, float(shade))
        for (xs, ys, _), shade in zip(tiles, shades, strict=True)
    ]
    share = sum(n for *_, n in tiles) / len(x.values)
    text = f"{share:.0%} of rows, in bins of {FEWEST_SHOWN} or more"
    return areas, Key(text, colour, "area", opacity=0.35)


def _inset(low: float, high: float, axis: Axis) -> Floats:
    """Return a tile's two sides, moved in to leave a thin gap between neighbours."""
    gutters = math.ceil(np.ptp(axis.share([low, high])) / _GUTTER)
    return replace(axis, low=low, high=high).steps(max(gutters, 10))[[1, -2]]
