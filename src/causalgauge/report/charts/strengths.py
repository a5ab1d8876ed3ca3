"""Charts that compare amounts: arrows with their intervals, strength by lag, and signed scores."""

import math
from collections.abc import Mapping, Sequence

from causalgauge.queries.rivals.comparison import Measure
from causalgauge.report.charts.axis import Axis, level_axis, range_axis
from causalgauge.report.charts.chart import (
    BLUE,
    FONT_SIZE,
    GREY,
    INK,
    VERMILION,
    Chart,
    Dots,
    Key,
    Label,
    Line,
    Mark,
    bars,
    shortened,
)
from causalgauge.report.charts.style import (
    colour_of,
    glyph_of,
    largest,
    levels_caption,
    marks_caption,
    marks_of,
    opacity_of,
    sign_keys,
)
from causalgauge.results.arrow import Arrow

_MOST_ROWS = 40
_MOST_LAG_CHARTS = 12
_PLOT_WIDTH, _ROW_HEIGHT, _SURROUND = 300.0, 22.0, 66.0


def intervals_chart(arrows: Sequence[Arrow]) -> Chart:
    """Return the strongest arrows as dots on their 95% intervals."""
    shown = sorted(arrows, key=lambda arrow: -(arrow.bits or 0.0))[:_MOST_ROWS]
    end = 1.08 * largest(shown, "bits", "high", "true_bits")
    marks: list[Mark] = []
    for row, arrow in enumerate(shown):
        colour, opacity = colour_of(arrow), opacity_of(arrow)
        if math.isinf(arrow.bits or 0.0):
            marks.append(Line([0, end], [row, row], colour, 2.5))
            marks.append(Label(0.95 * end, row, "∞", size=15, grounded=True))
            continue
        ends = [arrow.low or 0.0, min(arrow.high or 0.0, end)]
        marks.append(Line(ends, [row, row], colour, 2.5, arrow.directed is False, opacity=opacity))
        marks.append(Dots([arrow.bits or 0.0], [row], colour, 8, opacity))
        if arrow.true_bits is not None:
            marks.append(Line([arrow.true_bits] * 2, [row - 0.36, row + 0.36], INK, 1.5))
    truth = [Key("true strength", width=1.5)] if any(a.true_bits is not None for a in shown) else []
    y = level_axis("", [_short_name(arrow, 30) + marks_of(arrow) for arrow in shown], downward=True)
    exact = all(arrow.low == arrow.high for arrow in shown)
    return Chart(
        "Strength of each arrow"
        if len(shown) == len(arrows)
        else f"The strongest {len(shown)} arrows",
        range_axis("bits" if exact else "bits, with 95% interval", -0.02 * end, end),
        y,
        tuple(marks),
        (*sign_keys(shown), *truth),
        *_size(y),
        caption=f"{levels_caption(shown)} {marks_caption(shown)}".strip(),
    )


def lag_charts(lagged: Sequence[Arrow]) -> list[Chart]:
    """Return strength by lag for each of the strongest pairs of series, on common axes."""
    by_pair: dict[tuple[str, str], list[Arrow]] = {}
    for row in lagged:
        by_pair.setdefault((row.cause, row.effect), []).append(row)
    pairs = sorted(by_pair.values(), key=lambda rows: -largest(rows, "bits"))
    # A series' memory of itself is usually the strongest link, and the least interesting.
    pairs = [rows for rows in pairs if rows[0].cause != rows[0].effect] or pairs
    pairs = pairs[:_MOST_LAG_CHARTS]
    lagged = [row for rows in pairs for row in rows]
    lags = [row.lag or 0 for row in lagged]
    x = range_axis("lag", min([1, *lags]) - 0.7, max([2, *lags]) + 0.7, whole=True)
    y = range_axis("bits", 0.0, 1.05 * largest(lagged, "bits", "high"))
    return [_lag_chart(rows, x, y) for rows in pairs]


def votes_chart(votes: Mapping[str, float], forward: str, backward: str) -> Chart:
    """Return each score's vote as a bar: rightward for `forward`, leftward for `backward`."""
    end = 1.1 * max((abs(vote) for vote in votes.values() if math.isfinite(vote)), default=0) or 1.0
    strokes = [
        Line([0, max(-end, min(vote, end))], [row, row], BLUE if vote > 0 else VERMILION, 11)
        for row, vote in enumerate(votes.values())
    ]
    y = level_axis("", [name.replace("_", " ") for name in votes], downward=True)
    return Chart(
        "How each score voted",
        range_axis("vote", -end, end),
        y,
        (*strokes, Line([0, 0], [y.low, y.high], GREY, 1)),
        (
            Key(shortened(backward, 50), VERMILION, "area"),
            Key(shortened(forward, 50), BLUE, "area"),
        ),
        *_size(y),
    )


def measures_chart(measures: Sequence[Measure]) -> Chart:
    """Return the measures that are in bits as bars, with the first, causal strength, in colour."""
    values = {m.title: m.value for m in measures if m.unit == "bits" and m.value is not None}
    finite = [value for value in values.values() if math.isfinite(value)]
    end = 1.08 * max(finite, default=0) or 1.0
    marks: list[Mark] = []
    for row, value in enumerate(values.values()):
        marks.append(Line([0, min(value, end)], [row, row], GREY if row else BLUE, 11))
        if math.isinf(value):
            marks.append(Label(0.95 * end, row, "∞", size=15, grounded=True))
    y = level_axis("", list(values), downward=True)
    x = range_axis("bits", min([0.0, *finite]), end)
    return Chart("The measures that are in bits", x, y, tuple(marks), (), *_size(y))


def _size(rows: Axis) -> tuple[float, float]:
    """Return the width and height of a chart with these rows."""
    return rows.widest(FONT_SIZE) + _PLOT_WIDTH, _SURROUND + _ROW_HEIGHT * len(rows.ticks)


def _lag_chart(rows: Sequence[Arrow], x: Axis, y: Axis) -> Chart:
    marks: list[Mark] = []
    for row in rows:
        lag = row.lag or 0
        bits, low, high = (min(value or 0.0, y.high) for value in (row.bits, row.low, row.high))
        marks.append(bars(lag - 0.3, lag + 0.3, bits, colour_of(row), opacity_of(row)))
        marks.append(Line([lag, lag], [low, high], INK, 1.2))
    return Chart(
        _short_name(max(rows, key=lambda row: row.lag or 0), 18),
        x,
        y,
        tuple(marks),
        tuple(sign_keys(rows)),
        height=180,
        caption=levels_caption(rows),
    )


def _short_name(arrow: Arrow, most: int) -> str:
    return f"{shortened(arrow.cause, most)} {glyph_of(arrow)} {shortened(arrow.effect, most)}"
