"""Charts that compare amounts: arrows with their intervals, strength by lag, and signed scores."""

from collections.abc import Mapping, Sequence

from causalgauge.queries.rivals.comparison import Measure
from causalgauge.report.charts.estimates import Estimate, estimates_chart
from causalgauge.report.charts.style import (
    colour_of,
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
    short_labels,
)
from causalgauge.results.arrow import Arrow
from causalgauge.results.wording import standing_of

_MOST_ROWS = 40
_MOST_LAG_CHARTS = 12


def intervals_chart(arrows: Sequence[Arrow]) -> Chart:
    """Return the strongest arrows as dots on their 95% intervals."""
    shown = sorted(arrows, key=lambda arrow: -(arrow.bits or 0.0))[:_MOST_ROWS]
    rows = [
        Estimate(
            name + marks_of(arrow),
            arrow.bits or 0.0,
            (arrow.low or 0.0, arrow.high or 0.0),
            colour_of(arrow),
            opacity_of(arrow),
            arrow.directed is False,
            arrow.true_bits,
        )
        for arrow, name in zip(shown, _short_names(shown, 30), strict=True)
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
    titles = _short_names([max(rows, key=lambda row: row.lag or 0) for rows in pairs], 18)
    return [_lag_chart(title, rows, x, y) for title, rows in zip(titles, pairs, strict=True)]


def votes_chart(votes: Mapping[str, float], forward: str, backward: str) -> Chart:
    """Return each score's vote as a bar: rightward for `forward`, leftward for `backward`."""
    rows = [
        Estimate(name.replace("_", " "), vote, colour=BLUE if vote > 0 else VERMILION)
        for name, vote in votes.items()
    ]
    short = short_labels((forward, backward), 50)
    keys = (Key(short[backward], VERMILION, "area"), Key(short[forward], BLUE, "area"))
    return estimates_chart("How each score voted", "vote", rows, keys)


def measures_chart(measures: Sequence[Measure]) -> Chart:
    """Return the measures that are in bits as bars, with the first, causal strength, in colour."""
    rows = [
        Estimate(measure.title, measure.value, colour=GREY if place else BLUE)
        for place, measure in enumerate(measures)
        if measure.unit == "bits" and measure.value is not None
    ]
    return estimates_chart("The measures that are in bits", "bits", rows)


def _lag_chart(title: str, rows: Sequence[Arrow], x: Axis, y: Axis) -> Chart:
    marks: list[Mark] = []
    for row in rows:
        lag = row.lag or 0
        bits, low, high = (min(value or 0.0, y.high) for value in (row.bits, row.low, row.high))
        marks.append(bars(lag - 0.3, lag + 0.3, bits, colour_of(row), opacity_of(row)))
        marks.append(Line([lag, lag], [low, high], INK, 1.2))
    return Chart(
        title, x, y, tuple(marks), tuple(sign_keys(rows)), height=180, caption=levels_caption(rows)
    )


def _short_names(arrows: Sequence[Arrow], most: int) -> list[str]:
    short = short_labels((name for a in arrows for name in (a.cause, a.effect)), most)
    return [f"{short[a.cause]} {standing_of(a).glyph} {short[a.effect]}" for a in arrows]
