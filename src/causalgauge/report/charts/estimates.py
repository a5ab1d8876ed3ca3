"""Charts with one labelled row for each amount: a dot on its interval, or a bar."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from causalgauge.report.drawing.axis import Axis, level_axis, range_axis
from causalgauge.report.drawing.chart import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    Chart,
    Dots,
    Key,
    Label,
    Line,
    Mark,
    short_labels,
)

_LABEL_CELLS = 70
_PLOT_WIDTH, _ROW_HEIGHT, _SURROUND = 300.0, 22.0, 66.0


@dataclass(frozen=True)
class Estimate:
    """One row of a chart. Without an interval it is drawn as a bar from zero."""

    label: str
    value: float
    interval: tuple[float, float] | None = None
    colour: str = BLUE
    opacity: float = 1.0
    dashed: bool = False
    truth: float | None = None


def estimates_chart(
    title: str, unit: str, rows: Sequence[Estimate], keys: Sequence[Key] = (), caption: str = ""
) -> Chart:
    """Return amounts from top to bottom, on an axis that holds zero and all that is finite."""
    reached = [v for row in rows for v in (row.value, *(row.interval or ()), row.truth or 0.0)]
    finite = [0.0, *filter(math.isfinite, reached)]
    low, high = min(finite), max(finite) if any(finite) else 1.0
    x = range_axis(unit, low - 0.04 * (high - low), high + 0.08 * (high - low))
    labels = short_labels((row.label for row in rows), _LABEL_CELLS)
    y = level_axis("", [labels[row.label] for row in rows], downward=True)
    marks = [mark for place, row in enumerate(rows) for mark in _marks(row, place, x)]
    marks += [Line([0, 0], [y.low, y.high], GREY, 1)] if low < 0 else []
    size = y.widest(FONT_SIZE) + _PLOT_WIDTH, _SURROUND + _ROW_HEIGHT * len(rows)
    return Chart(title, x, y, tuple(marks), tuple(keys), *size, caption=caption)


def _marks(row: Estimate, place: int, x: Axis) -> list[Mark]:
    ends = row.interval if row.interval and math.isfinite(row.value) else (0.0, row.value)
    span = [min(max(end, x.low), x.high) for end in ends]
    width = 2.5 if row.interval else 11
    marks: list[Mark] = [
        Line(span, [place] * 2, row.colour, width, row.dashed, opacity=row.opacity)
    ]
    if math.isinf(row.value):
        marks.append(Label(0.95 * span[1], place, "∞", size=15, grounded=True))
    elif row.interval:
        marks.append(Dots([row.value], [place], row.colour, 8, row.opacity))
    if row.truth is not None:
        marks.append(Line([row.truth] * 2, [place - 0.36, place + 0.36], INK, 1.5))
    return marks
