"""Charts that compare amounts: arrows with their intervals, strength by lag, and signed scores."""

from collections.abc import Mapping, Sequence

from causalgauge.queries.rivals.comparison import Measure
from causalgauge.report.charts.estimates import Estimate, estimates_chart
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
from causalgauge.report.drawing.axis import Axis, range_axis
from causalgauge.report.drawing.chart import (
    BLUE,
    GREY,
    INK,
    VERMILION,
    Chart,
    Key,
    Line,
    Mark,
    bars,
    shortened,
)
from causalgauge.results.arrow import Arrow

_MOST_ROWS = 40
_MOST_LAG_CHARTS = 12


def intervals_chart(arrows: Sequence[Arrow]) -> Chart:
    """Return the strongest arrows as dots on their 95% intervals."""
    shown = sorted(arrows, key=lambda arrow: -(arrow.bits or 0.0))[:_MOST_ROWS]
    rows = [
        Estimate(
            _short_name(arrow, 30) + marks_of(arrow),
            arrow.bits or 0.0,
            (arrow.low or 0.0, arrow.high or 0.0),
            colour_of(arrow),
            opacity_of(arrow),
            arrow.directed is False,
            arrow.true_bits,
        )
        for arrow in shown
    ]
    truth = [Key("true strength", width=1.5)] if any(a.true_bits is not None for a in shown) else []
    whole = len(shown) == len(arrows)
    return estimates_chart(
        "Strength of each arrow" if whole else f"The strongest {len(shown)} arrows",
        "bits" if all(arrow.low == arrow.high for arrow in shown) else "bits, with 95% interval",
        rows,
        (*sign_keys(shown), *truth),
        f"{levels_caption(shown)} {marks_caption(shown)}".strip(),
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
    rows = [
        Estimate(name.replace("_", " "), vote, colour=BLUE if vote > 0 else VERMILION)
        for name, vote in votes.items()
    ]
    keys = (
        Key(shortened(backward, 50), VERMILION, "area"),
        Key(shortened(forward, 50), BLUE, "area"),
    )
    return estimates_chart("How each score voted", "vote", rows, keys)


def measures_chart(measures: Sequence[Measure]) -> Chart:
    """Return the measures that are in bits as bars, with the first, causal strength, in colour."""
    rows = [
        Estimate(measure.title, measure.value, colour=GREY if place else BLUE)
        for place, measure in enumerate(measures)
        if measure.unit == "bits" and measure.value is not None
    ]
    return estimates_chart("The measures that are in bits", "bits", rows)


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
