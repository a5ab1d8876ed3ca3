"""A result as a matplotlib figure."""

from typing import Any

from matplotlib.figure import Figure

from causalgauge.data.errors import InputError, check_choice, match_name
from causalgauge.data.graph import Pair, as_pairs
from causalgauge.report.charts.mechanism import dependence_charts
from causalgauge.report.drawing.chart import Chart
from causalgauge.report.drawing.figure import charts_figure
from causalgauge.report.links import link_of
from causalgauge.report.outline import outline_of
from causalgauge.results.arrow_results import ArrowResult

_WIDEST_ROW = 1400


def plot(
    result: Any, *, kind: str = "all", arrow: Pair | None = None, show_rows: bool = False
) -> Figure:
    """Return a figure of a result, with one axes per chart. pyplot does not know of it.

    `kind` picks one part: "graph", "strengths" or "lags" of a result with arrows, and "fits" or
    "votes" of a direction. `arrow=(cause, effect)` shows that arrow's data and fitted mechanism,
    and the outcome before and after its cut. Data are drawn in bins of five rows or more, or with
    `show_rows` as one dot a row.
    """
    outline = outline_of(result, show_rows)
    parts = outline.charts
    if arrow is not None:
        return charts_figure(_arrow_charts(result, arrow, show_rows))
    if not parts:
        raise InputError("This result has nothing to draw. Write it as .html or .json instead.")
    check_choice("kind", kind, ("all", *parts))
    rows: list[list[Chart]] = []
    for name, draw in parts.items():
        if kind in ("all", name):
            rows = _joined(rows, draw())
    # A graph speaks for itself; the pictures of a direction or a cut need their verdict.
    return charts_figure(rows, "" if isinstance(result, ArrowResult) else str(outline.headline))


def _joined(above: list[list[Chart]], below: list[list[Chart]]) -> list[list[Chart]]:
    """Return two parts one above the other or, where both are one small chart, side by side."""
    charts = [chart for row in above + below for chart in row]
    if above and len(charts) == 2 and sum(chart.width for chart in charts) <= _WIDEST_ROW:
        return [charts]
    return above + below


def _arrow_charts(result: Any, arrow: Pair, show_rows: bool) -> list[list[Chart]]:
    if not isinstance(result, ArrowResult):
        raise InputError("arrow= is for a result with arrows, such as that of analyze().")
    cause, effect = (match_name(name, result.nodes) for name in as_pairs([arrow], "[arrow]")[0])
    pairs = [(row.cause, row.effect) for row in result.arrows]
    if (cause, effect) not in pairs:
        raise InputError(f"The result has no arrow {cause} -> {effect}. Check the order.")
    link = link_of(result, pairs.index((cause, effect)))
    if link.forward is None:
        raise InputError(
            f"There are no data to draw for {cause} -> {effect}. Plot a result of analyze(), "
            "or the strengths of a model from fit()."
        )
    return [dependence_charts(way, show_rows) for way in (link.forward, link.backward) if way]
