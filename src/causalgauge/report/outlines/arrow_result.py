"""The outline of a result with arrows."""

from functools import partial
from typing import Any

from causalgauge.parallel.workers import Workers
from causalgauge.report.charts.graph import graph_chart, overview_chart
from causalgauge.report.charts.strengths import intervals_chart, lag_charts
from causalgauge.report.cuts import ComparedStrengths
from causalgauge.report.drawing.chart import Chart
from causalgauge.report.interactive.corrections import known
from causalgauge.report.interactive.outcomes import outcomes
from causalgauge.report.interactive.panels import links_of, panels
from causalgauge.report.outline import Drawing, Outline
from causalgauge.report.prose.findings import caveats, findings, headline
from causalgauge.results.arrow import records
from causalgauge.results.arrow_results import Analysis, ArrowResult, Discovery
from causalgauge.results.display import arrows_grid, driver_records, drivers_grid, hidden_grid
from causalgauge.results.wording import standing_of

_CHARTS_IN_A_ROW = 3


def outline(result: ArrowResult, show_rows: bool) -> Outline:
    """Return the findings, the graph and the tables of arrows."""
    arrows, lagged, rows = result.arrows, result.lagged or (), records(result.arrows)
    measured = any(arrow.bits is not None for arrow in arrows)
    tables = {"Arrows": arrows_grid(arrows)} if arrows else {}
    # The links themselves show these two kinds.
    unmeasured = [cause for cause in result.hidden if cause["kind"] not in ("edge", "common cause")]
    charts: dict[str, Drawing] = {
        "graph": lambda: [[graph_chart(arrows, result.nodes, unmeasured)]]
    }
    if measured:
        charts["strengths"] = lambda: [[intervals_chart(arrows)]]
    if lagged:
        tables["By lag"] = arrows_grid(lagged)
    if any(row.bits is not None for row in lagged):
        charts["lags"] = lambda: _in_rows(lag_charts(lagged))
    if isinstance(result, ComparedStrengths):
        for row, comparison in zip(rows, result.comparisons, strict=True):
            tables[f"Measures of {row['cause']} -> {row['effect']}"] = comparison.grid()
            row |= {measure.name: measure.value for measure in comparison.measures}
    if result.hidden:
        tables["Unmeasured causes"] = hidden_grid(result.hidden)
    drivers = driver_records(result)
    from_table = isinstance(result, Analysis | Discovery)
    return Outline(
        "Causes and their strengths" if measured else "Causes and effects",
        headline(result),
        rows,
        findings(result),
        tables=tables,
        charts=charts,
        columns=result.columns,
        notes=result.notes,
        source=result.source,
        rows=result.notes[0] if from_table and result.notes else "",
        traits={h["name"]: h["columns"] for h in result.hidden if h["kind"] == "trait"},
        leading={f"What drives {result.outcome}": drivers_grid(drivers)} if drivers else {},
        template="arrows.html",
        context=partial(_page_context, result, show_rows),
    )


def _page_context(result: ArrowResult, show_rows: bool, workers: Workers) -> dict[str, Any]:
    links = links_of(result, workers)
    return {
        "result": result,
        "caveats": caveats(result.arrows),
        "overview": overview_chart(result.arrows),
        "panels": panels(result, links, show_rows),
        "outcomes": outcomes(result, links, workers),
        "standings": {standing_of(arrow) for arrow in result.arrows},
        "known": known(result),
    }


def _in_rows(charts: list[Chart]) -> list[list[Chart]]:
    return [charts[i : i + _CHARTS_IN_A_ROW] for i in range(0, len(charts), _CHARTS_IN_A_ROW)]
